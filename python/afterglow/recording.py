"""A recording, as scripts read it."""

import math
import os
from dataclasses import replace
from pathlib import Path
from typing import Any

from .core.rows import RowHeader
from .core.settings import nominal_hop
from .formats.metadata import Flags
from .formats.sample_format import SampleFormat
from .frame import Frame, frame_of
from .past.cut import Cut
from .past.spectrogram import Canvas, Raster, Spectrogram
from .runtime.reanalysis import Reanalysis, replays_of
from .runtime.session import Session
from .runtime.spare_pipeline import SparePipeline
from .runtime.stages import SessionSettings
from .sources.excerpt import Excerpt
from .sources.recording import Recording
from .sources.recording_archive import RecordingArchive, RecordingSamples
from .stages.detector.emission import Emission
from .stages.detector.settings import EmissionDetector


class RecordingReader:
    """What `open_recording` returns. Times are seconds from the recording's first sample."""

    def __init__(self, recording: Recording) -> None:
        self._recording = recording
        self._samples = recording.samples or 0
        self.sample_rate = recording.sample_rate
        self.center_frequency = recording.tunings[0].center or 0.0
        self.duration = recording.timeline.end_of(self._samples) / recording.sample_rate
        self.annotations = list(recording.annotations())

    def frame(self, start: float | None = None, stop: float | None = None, **keywords: Any) -> Frame:
        """The traces, the density and the waterfall of that time, in which nothing fades."""
        excerpt = self._excerpt(start, stop)
        settings = excerpt.settings(**{"persistence": math.inf, "average_time": math.inf} | keywords)
        session = Session(excerpt.as_sweep(replace(settings, waterfall_span=excerpt.whole_span(settings)))).open()
        for block in self._recording.blocks(excerpt.start, excerpt.stop):
            session.feed(block)
        session.stop()
        return frame_of(session.update())

    def emissions(
        self, start: float | None = None, stop: float | None = None, detector: EmissionDetector | None = None
    ) -> list[Emission]:
        """The emissions of that time, by their start."""
        excerpt = self._excerpt(start, stop)
        session = Session(excerpt.settings(detector=detector or EmissionDetector(), waterfall_span=1e9)).open()
        found = []
        for block in self._recording.blocks(excerpt.start, excerpt.stop):
            session.feed(block)
            found += session.collect("detector")
        session.stop()
        return sorted(found + session.collect("detector"))

    def spectrogram(
        self,
        start: float,
        stop: float,
        rows: int = 1000,
        *,
        low: float | None = None,
        high: float | None = None,
        detector: str = "peak",
    ) -> Spectrogram:
        """That time as `rows` equal slices."""
        settings = self._excerpt(None, None).settings()
        raster = Raster.of(RowHeader.of(settings, nominal_hop(settings)), start, stop, rows, low, high, detector)
        kept = RecordingSamples(self._recording, 0, self._samples, settings)
        canvas = Canvas(raster)
        reanalysis = Reanalysis(kept, SparePipeline(), settings.device, raster.slice_seconds / 2)
        for replay in replays_of(kept.extents, start, stop):
            reanalysis.run(replay, canvas.add)
        return canvas.spectrogram(settings.level_offset)

    def cut(self, start: float, stop: float, low: float | None = None, high: float | None = None) -> Cut:
        """The samples from `start` up to `stop` seconds, and only from `low` to `high` Hz if those are given."""
        settings = SessionSettings(sample_rate=self.sample_rate)
        return RecordingArchive(self._recording, 0, self._samples, settings).cut(start, stop, low, high)

    def close(self) -> None:
        """Nothing stays open between two questions."""

    def __enter__(self) -> "RecordingReader":
        return self

    def __exit__(self, *exception: object) -> None:
        self.close()

    def _excerpt(self, start: float | None, stop: float | None) -> Excerpt:
        return Excerpt.of(self._recording, start, None if stop is None else stop - (start or 0), None)


def open_recording(
    path: str | os.PathLike[str],
    *,
    format: str | None = None,
    sample_rate: float | None = None,
    center_frequency: float | None = None,
    channel: int | None = None,
    swap_iq: bool = False,
) -> RecordingReader:
    """Opens any recording that the commands read. The keywords overrule its header and its name."""
    named = SampleFormat.named(format) if format else None
    flags = Flags(named, sample_rate, center_frequency, channel, swap_iq)
    return RecordingReader(Recording(Path(path).expanduser(), flags))
