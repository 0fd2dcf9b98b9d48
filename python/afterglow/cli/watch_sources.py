"""What `watch` and `survey` watch: a recording or a radio, behind one interface."""

import argparse
import itertools
import math
import os
import time
from collections.abc import Iterator
from typing import Any

from ..core.samples import SampleBlock
from ..core.settings import nominal_hop, spectrum_samples
from ..core.update import Parts
from ..runtime.session import Session
from ..sources.timeline import Timeline
from . import flags, history_files, radios, sources, terminal

SOURCE_HELP = "a recording, - for a pipe, or a radio as in driver=rtlsdr"

_POLL_SECONDS = 0.05
_MAX_STEP_SPECTRA = 2**15  # so that their events fit among those that wait to be collected


def _keywords(options: argparse.Namespace) -> dict[str, Any]:
    """Rows are needed only for a history file, and then there are at least fifty to each of its own."""
    history = history_files.keywords(options)
    file = history.get("history_file")
    rows = {"waterfall_span": 20 * min(1, file.interval)} if file else sources.NO_WATERFALL
    return flags.given(options) | history | rows


class WatchedRecording:
    overflows = 0
    earlier_clipped_samples = 0  # at other centres, which the session has forgotten

    def __init__(self, options: argparse.Namespace) -> None:
        self.excerpt = excerpt = sources.Excerpt(options.source, options)
        self.session = Session(excerpt.settings(**_keywords(options))).open()
        self.centers, self.timeline, self.stop = excerpt.centers(), excerpt.recording.timeline, self.session.stop

    def steps(self, learn: float | None = None, max_step: int = 2**62) -> Iterator[bool]:
        """Analyses up to `max_step` samples at a time, and says after each whether `learn` seconds have passed."""
        session, settings = self.session, self.session.settings
        self.excerpt.describe()
        unlearnt = max(spectrum_samples(settings), round((learn or 0) * settings.sample_rate))  # samples
        for block in self.excerpt.blocks("Watching"):
            is_retune = block.center_frequency not in (None, session.settings.center_frequency)
            if is_retune and not settings.sweep and (traces := session.update(Parts.TRACES).traces):
                self.earlier_clipped_samples += traces.clipped_samples
            session.feed(block.metadata)
            count = len(block.samples)
            cuts = {
                *range(0, count, min(max_step, _MAX_STEP_SPECTRA * nominal_hop(settings))),
                min(max(0, unlearnt), count),
            }
            for first, end in itertools.pairwise([*sorted(cuts), count]):
                unlearnt -= session.feed(SampleBlock(block.samples[first:end]))
                yield unlearnt <= 0


class WatchedRadio:
    timeline = Timeline([], 1)  # its samples have no numbers but the stream's
    earlier_clipped_samples = 0

    def __init__(self, options: argparse.Namespace) -> None:
        sources.check_duration(options.duration)
        self._duration = options.duration or math.inf
        self._radio = radio = radios.open_radio(options.source, options)
        settings, stepper = radios.radio_settings(radio, options, **_keywords(options))
        self.session, self.centers = Session(settings, real_time=True).open(), [radio.center]
        self.stop = radio.stream.stop
        radios.connect(radio, stepper, self.session)

    @property
    def overflows(self) -> int:
        return self._radio.stream.overflows

    def steps(self, learn: float | None = None, max_step: int = 0) -> Iterator[bool]:
        radios.describe_radio(self._radio)
        self._radio.stream.start()
        warned = clips = False
        # An update raises the cause if the device has failed.
        while (update := self.session.update(Parts.TRACES)).time < self._duration:
            radios.check_sending(self._radio)
            if not warned and (warned := self._radio.stream.overflows > 0):
                terminal.say("the radio overflows, so samples are being lost; try a lower --sample-rate")
            if not clips and (clips := bool(update.traces and update.traces.clipped_samples)):
                terminal.say("the radio clips, which makes false signals; try a lower --gain")
            yield update.time >= (learn or 0)
            time.sleep(_POLL_SECONDS)


Watched = WatchedRecording | WatchedRadio


def opened(options: argparse.Namespace) -> Watched:
    return WatchedRadio(options) if is_radio(options) else WatchedRecording(options)


def is_radio(options: argparse.Namespace) -> bool:
    """Refuses the flags of the other kind of source."""
    source = options.source
    if "=" in source and not os.path.exists(source) and "." not in source.split("=")[0]:
        flags.refuse(options, sources.FILE_FLAGS, "is not for a radio")
        return True
    if source.isalnum() and not any(name.lower().startswith(source.lower()) for name in os.listdir()):
        raise ValueError(f"there is no file {source}; a radio is named as in driver={source}")
    flags.refuse(options, radios.FLAGS, "is not for a recording")
    return False
