"""What `watch` watches: a recording or a radio, behind one interface."""

import argparse
import itertools
import math
import time
from collections.abc import Iterator
from dataclasses import replace
from typing import Any

from ..engine import Engine
from ..frame import Frame
from ..opencl import open_pipeline
from ..triggers.event import Event
from . import flags, sources

_POLL_SECONDS = 0.05
_MOST_STEP = 2**15  # spectra, so that their events fit the outlet


class WatchedRecording:
    def __init__(self, options: argparse.Namespace) -> None:
        self._excerpt = excerpt = sources.Excerpt(options.source, options)
        self.settings, self.centers, self.describe = (
            excerpt.settings(**flags.given(options), **sources.NO_WATERFALL),
            excerpt.centers,
            excerpt.describe,
        )
        self.troubles: dict[str, int] = {}
        self._engine = Engine(self.settings, open_pipeline(self.settings.device, self.settings.fft_size))
        self._engine.reset(excerpt.start)

    def steps(self, learn: float | None) -> Iterator[bool]:
        """Analyses a little at a time, and says after each whether `learn` seconds have passed."""
        engine, recording, tuning = self._engine, self._excerpt.recording, None
        learnt_at = self._excerpt.start + max(self.settings.fft_size, round((learn or 0) * recording.sample_rate))
        for sample, block in self._excerpt.blocks("Watching", engine.pipeline):
            if tuning is not (tuning := recording.tuning_of(sample)):
                engine.configure(replace(engine.settings, center_frequency=tuning.center or 0.0))
                utc = recording.utc_at(sample)
                engine.utc_origin = None if utc is None else utc - engine.time
            cuts = {*range(0, len(block), _MOST_STEP * engine.hop), min(max(0, learnt_at - sample), len(block))}
            for first, end in itertools.pairwise([*sorted(cuts), len(block)]):
                engine.feed(block[first:end])
                engine.flush()
                yield engine.sample >= learnt_at

    def arm(self, trigger: Any) -> None:
        self._engine.configure(replace(self._engine.settings, trigger=trigger))

    def frame(self) -> Frame:
        return self._engine.frame()

    def events(self) -> list[Event]:
        return self._engine.outlet.collect()

    def finish(self) -> None:
        self._engine.end_stream()


class WatchedRadio:
    def __init__(self, options: argparse.Namespace) -> None:
        from ..blocks.sink import sink_c

        sources.check_duration(options.duration)
        self._duration = options.duration or math.inf
        self._radio = radio = sources.open_radio(options.source, options)
        self._sink = sink = sink_c(**sources.radio_settings(radio), **flags.given(options), **sources.NO_WATERFALL)
        self.settings, self.centers = sink.settings, [radio.center]
        self.arm, self.frame, self.events = sink.set_trigger, sink.frame, sink.events
        self._flowgraph = radio.connect(sink)

    @property
    def troubles(self) -> dict[str, int]:
        return {"overflows": self._radio.overflows}

    def describe(self) -> None:
        sources.describe_radio(self._radio)

    def steps(self, learn: float | None) -> Iterator[bool]:
        self._flowgraph.start()
        told = False
        while (seconds := self._sink._tags.samples / self.settings.sample_rate) < self._duration:
            if self._radio.is_silent:
                raise ValueError(f"the radio {self._radio.name} has stopped sending; is it still plugged in?")
            if not self._sink._worker.supervisor.engine:
                self.frame()  # raises the cause
            if not told and (told := self._radio.overflows > 0):
                sources.say("the radio overflows, so samples are being lost; try a lower --sample-rate")
            yield seconds >= (learn or 0)
            time.sleep(_POLL_SECONDS)

    def finish(self) -> None:
        self._flowgraph.stop()
        self._flowgraph.wait()


Watched = WatchedRecording | WatchedRadio
