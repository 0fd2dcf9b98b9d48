"""The flags of every source, and the part of a recording that they ask for."""

import argparse
import math
from collections.abc import Iterator
from contextlib import AbstractContextManager, nullcontext
from dataclasses import replace
from typing import IO, Any

from ..core import quantities
from ..core.commands import Reset
from ..core.samples import SampleBlock
from ..core.settings import Settings, nominal_hop, spectra_per_row
from ..core.update import Update
from ..formats.metadata import Flags
from ..formats.sample_format import SampleFormat
from ..frame import Frame
from ..runtime.session import Session
from ..runtime.stages import SessionSettings
from ..sources.recording import Recording
from . import flags
from .signals import on_first_signal
from .terminal import Progress, say, wipe

FILE_HELP = "SigMF, WAV, GNU Radio's file meta or raw samples; - for a pipe"
FILE_FLAGS = ("format", "channel", "swap_iq", "capture", "start")
NO_WATERFALL = {"waterfall_span": 1e9}  # rows so long that they cost nothing


def add_arguments(parser: argparse.ArgumentParser, files: bool = True) -> None:
    add = parser.add_argument_group("source").add_argument
    add("--sample-rate", type=flags.hertz, metavar="HZ", help="such as 2.4M" + "; beats header and name" * files)
    add("--center-frequency", type=flags.hertz, metavar="HZ", help="such as 433.92M")
    add("--duration", type=flags.seconds, metavar="SECONDS", help="take no more than this")
    if files:
        add("--start", type=flags.seconds, metavar="SECONDS", help="begin this far into the recording")
        add("--format", type=flags.typed(SampleFormat.named), help="of raw samples: cu8, ci8, ci16_le, cf32_le, ...")
        add("--swap-iq", action="store_const", const=True, help="exchange I and Q, which mirrors the spectrum")
        add("--channel", type=flags.count, metavar="N", help="of several, from 0 (the default)")
        add("--capture", type=flags.count, metavar="N", help="only this one of a recording's captures, from 0")


def check_duration(duration: float | None) -> None:
    if duration is not None and not duration > 0:
        raise ValueError(f"--duration must be above 0 seconds, not {duration:g}")


class Excerpt:
    """The part of a recording that the flags ask for: from sample `start` up to `stop`, which a pipe may lack."""

    def __init__(self, text: str, options: argparse.Namespace) -> None:
        check_duration(options.duration)
        self.recording = recording = Recording(flags.path(text), Flags(**flags.given(options, Flags._fields)))
        rate, tunings = recording.sample_rate, recording.tunings
        ends = [*(tuning.sample for tuning in tunings[1:]), recording.samples]
        if (capture := options.capture) is not None and capture >= len(tunings):
            raise ValueError(f"there is no capture {capture}: --capture counts from 0, and it has {len(tunings)}")
        first, end = (0, ends[-1]) if capture is None else (tunings[capture].sample, ends[capture])

        skipped, length = (options.start or 0) * rate, (2**62 if end is None else end) - first
        if not 0 <= skipped < length - 0.5:
            raise ValueError(f"--start must be from 0 to under {length / rate:.6g} seconds, not {options.start:g}")
        self.start, self.stop = first + round(skipped), end
        if options.duration is not None:
            self.stop = self.start + round(min(options.duration * rate, length - round(skipped)))
        if (center := self.centers[0]) != tunings[0].center:
            recording.notes.append(f"the part that is taken begins at a centre of {quantities.hertz_text(center)}")

    def ending_on_signal(self) -> AbstractContextManager[None]:
        """A radio's pipe never ends, so Ctrl-C asks for the result so far."""
        if self.stop is not None:
            return nullcontext()
        say("reading until the pipe ends or you press Ctrl-C; --duration sets a length")
        return on_first_signal(self.recording.end_pipe)

    def spool(self, file: IO[bytes]) -> None:
        self.recording.spool(file, self.stop)
        assert self.recording.samples is not None
        self.stop = max(self.start, min(self.recording.samples, 2**62 if self.stop is None else self.stop))

    @property
    def centers(self) -> list[float]:
        """Each one that is tuned to on the way."""
        later = (each for each in self.recording.tunings if self.start < each.sample < (self.stop or math.inf))
        return list(dict.fromkeys(each.center or 0.0 for each in (self.recording.tuning_of(self.start), *later)))

    def settings(self, **keywords: Any) -> SessionSettings:
        settings = SessionSettings(sample_rate=self.recording.sample_rate, center_frequency=self.centers[0], **keywords)
        if self.stop is not None:
            self.check_length(self.stop - self.start, settings)
        # Spelt out, so that it never gives way to a slow device.
        return replace(settings, overlap=1 - nominal_hop(settings) / settings.fft_size)

    def check_length(self, samples: int, settings: Settings) -> None:
        if samples < (size := settings.fft_size):
            advice = "; pass a smaller --fft-size" * (samples >= 64)
            raise ValueError(f"{self.recording.name}: {samples} samples are too few for {size} points{advice}")

    def check_valid(self, frame: Frame) -> None:
        if not frame.spectra:
            raise ValueError(f"{self.recording.name}: all its spectra hold NaN or huge values; is --format right?")
        if frame.invalid_spectra:
            say(f"{frame.invalid_spectra:,} spectra hold NaN or huge values, and are left out; is --format right?")

    def whole_span(self, settings: Settings) -> float:
        """The `waterfall_span` that holds every row, and no more."""
        assert self.stop is not None
        hop = nominal_hop(settings)
        spectra = held = (self.stop - self.start - settings.fft_size) // hop + 1
        while True:  # whole rows, whose length depends on the span
            span = held * hop / settings.sample_rate
            per_row = spectra_per_row(replace(settings, waterfall_span=span), hop)
            if held >= (needed := -(-spectra // per_row) * per_row):
                return span
            held = needed

    def describe(self) -> None:
        for note in self.recording.notes:
            say(f"{self.recording.name}: {note}")
        self.recording.notes.clear()

    def blocks(self, label: str, session: Session) -> Iterator[SampleBlock]:
        """As a recording's, with a progress bar. The session's device helps to decode them."""
        bar, done = Progress(label, None if self.stop is None else self.stop - self.start), 0
        for block in self.recording.blocks(self.start, self.stop, widen=session.widen):
            yield block
            bar.show(done := done + len(block.samples))
        wipe()
        self.describe()  # what a pipe's end has shown

    def analyse(self, label: str, session: Session) -> Update:
        """All of it from a clean start, as if it stayed at the session's centre."""
        session.apply(Reset())
        for block in self.blocks(label, session):
            session.feed(block._replace(center_frequency=None))
        return session.update()
