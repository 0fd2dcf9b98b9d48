"""The flags of every source, and the part of a recording that they ask for."""

import argparse
import math
from collections.abc import Iterator
from contextlib import AbstractContextManager, nullcontext, suppress
from dataclasses import replace
from typing import IO, Any

from ..core import quantities
from ..core.samples import SampleBlock
from ..core.settings import (
    Settings,
    band_problem,
    decimation,
    nominal_hop,
    outside_span,
    spectra_per_row,
    spectrum_samples,
    window_samples,
)
from ..core.update import Update
from ..formats.metadata import Flags
from ..formats.sample_format import SampleFormat
from ..runtime.stages import SessionSettings
from ..sources.recording import Recording
from . import flags
from .signals import on_first_signal
from .terminal import Progress, say, wipe

FILE_HELP = "SigMF, WAV, BLUE, .iq.tar, .wv, raw samples and more, also gzip'd; - for a pipe"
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


def warn_of_clipping(samples: int) -> None:
    if samples:
        count = "1 sample is" if samples == 1 else f"{samples:,} samples are"
        say(f"{count} clipped, which makes false signals; the receiver's gain is too high")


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

        timeline = recording.timeline
        origin, skipped = timeline.position_of(first), (options.start or 0) * rate
        length = (2**62 if end is None else timeline.end_of(end)) - origin
        if not 0 <= skipped < length - 0.5:
            raise ValueError(f"--start must be from 0 to under {length / rate:.6g} seconds, not {options.start:g}")
        self.start, self.stop = timeline.sample_at(origin + round(skipped)), end
        if options.duration is not None:
            taken = min(options.duration * rate, length - round(skipped))
            self.stop = timeline.sample_at(origin + round(skipped) + round(taken))
        if (center := self.centers()[0]) != tunings[0].center:
            recording.notes.append(f"the part that is taken begins at a centre of {quantities.hertz_text(center)}")
        if gaps := [missing for sample, missing in timeline.gaps.items() if self.start < sample < (self.stop or 0)]:
            places = "once" if len(gaps) == 1 else f"{len(gaps):,} times"
            recording.notes.append(f"its clock jumps {places}, which leaves gaps of {sum(gaps) / rate:.6g} s in all")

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

    def stretches(self) -> Iterator[tuple[float, float]]:
        """The centre and the length of each run of samples with no retune or gap. A pipe's may be endless."""
        recording, stop = self.recording, math.inf if self.stop is None else self.stop
        first, center = self.start, recording.tuning_of(self.start).center or 0.0
        for tuning in recording.tunings:
            if first < tuning.sample < stop and (tuning.center != center or tuning.sample in recording.timeline.gaps):
                yield center, tuning.sample - first
                first, center = tuning.sample, tuning.center or 0.0
        yield center, stop - first

    def centers(self, min_samples: int = 0) -> list[float]:
        """Each one that is tuned to on the way, for at least that many samples on end."""
        return list(dict.fromkeys(center for center, length in self.stretches() if length >= min_samples))

    def centers_for(self, settings: Settings, min_samples: int | None = None) -> list[float]:
        """Those that hold the band, by default for as long as a spectrum takes."""
        centers = self.centers(spectrum_samples(settings) if min_samples is None else min_samples)
        return [center for center in centers if not outside_span(settings.band, center, settings.sample_rate)]

    def settings(self, **keywords: Any) -> SessionSettings:
        settings = SessionSettings(sample_rate=self.recording.sample_rate, **keywords)
        if not (centers := self.centers_for(settings)) and settings.band and not self.centers_for(settings, 0):
            problem = band_problem(replace(settings, center_frequency=self.centers()[0]))
            raise ValueError(f"{self.recording.name}: {problem}; --band is in absolute Hz")
        rate = settings.sample_rate
        lengths = [length for center, length in self.stretches() if not outside_span(settings.band, center, rate)]
        self.check_length(max(lengths), settings, len(lengths) > 1)
        # The overlap is spelt out, so that it never gives way to a slow device.
        overlap = 1 - nominal_hop(settings) / window_samples(settings)
        return replace(settings, center_frequency=centers[0], overlap=overlap)

    def as_sweep(self, settings: SessionSettings) -> SessionSettings:
        """Several centres make one, unless there is a band or it would have too many bins."""
        centers, reach = self.centers_for(settings), settings.sample_rate / 2
        if len(centers) > 1 and not settings.sweep:
            with suppress(ValueError):
                return replace(settings, sweep=(min(centers) - reach, max(centers) + reach))
        return settings

    def check_length(self, samples: float, settings: Settings, is_interrupted: bool = False) -> None:
        if samples < (needed := spectrum_samples(settings)):
            found = f"{samples} samples" + " between one retune or gap and the next" * is_interrupted
            advice = "; pass a smaller --fft-size" * (samples >= 64)
            if decimation(settings) > 1:
                advice = (
                    f" in so narrow a band, which take {needed / settings.sample_rate:.3g} s; ask for less resolution"
                )
            raise ValueError(f"{self.recording.name}: {found} are too few for {settings.fft_size} points{advice}")

    def check_analysed(self, spectra: int, invalid_spectra: int, clipped_samples: int, update: Update) -> None:
        """Says what was left out, and raises ValueError if that is everything."""
        if not spectra and invalid_spectra:
            raise ValueError(f"{self.recording.name}: all its spectra hold NaN or huge values; is --format right?")
        if not spectra:
            self.check_length(min(update.contiguous_samples, spectrum_samples(update.settings) - 1), update.settings)
        if invalid_spectra:
            say(f"{invalid_spectra:,} spectra hold NaN or huge values, and are left out; is --format right?")
        warn_of_clipping(clipped_samples)
        if (samples := update.unanalysed_samples) >= update.hop:  # fewer are left at the end of any file
            cause = "a retune or a gap comes before they fill a spectrum"
            cause = "they do not hold the band, or " * bool(update.settings.band) + cause
            say(f"{samples:,} samples are left out, since {cause}")

    @property
    def length(self) -> int:
        """In samples, with those that its gaps lack."""
        assert self.stop is not None
        return self.recording.timeline.end_of(self.stop) - self.recording.timeline.position_of(self.start)

    def whole_span(self, settings: Settings) -> float:
        """The `waterfall_span` that holds every row, and no more."""
        hop = nominal_hop(settings)
        spectra = held = (self.length - spectrum_samples(settings)) // hop + 1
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

    def blocks(self, label: str, bounds: tuple[int, int | None] | None = None) -> Iterator[SampleBlock]:
        """As a recording's, with a progress bar. They are its own, or else those between other `bounds`."""
        start, stop = bounds or (self.start, self.stop)
        bar, done = Progress(label, None if stop is None else stop - start), 0
        for block in self.recording.blocks(start, stop):
            yield block
            bar.show(done := done + len(block.samples))
        wipe()
        self.describe()  # what a pipe's end has shown
