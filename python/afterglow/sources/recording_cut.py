"""Saves a part of a recording as SigMF, with its annotations, or as sound."""

import math
from collections.abc import Iterable, Iterator
from pathlib import Path

from ..core.samples import SampleBlock
from ..core.settings import Settings
from ..formats.capture import Segment, refuse_replacing, save_segments
from ..formats.sound import save_sound
from ..runtime.band_cut import BandCut
from ..signals.audio_modes import AUDIO_RATE
from .inheritance import Inheritance
from .recording import Recording


class RecordingCut:
    """The samples from `start` up to `stop`, which a pipe may lack. With a `band`, only that, centred and decimated."""

    def __init__(
        self,
        recording: Recording,
        start: int,
        stop: int | None,
        band: tuple[float, float] | None = None,
        device: str | None = None,
    ) -> None:
        self._recording = recording
        self._start = start
        self._stop = stop
        self.band_cut = BandCut(band, Settings(sample_rate=recording.sample_rate, device=device)) if band else None
        self.sample_rate = self.band_cut.sample_rate if self.band_cut else recording.sample_rate
        margin = self.band_cut.margin if self.band_cut else 0
        self.needed = max(0, start - margin), None if stop is None else stop + margin  # a band's filters reach further
        self.saved_samples = 0
        self._inheritance = Inheritance(recording, start, stop, band, round(recording.sample_rate / self.sample_rate))

    def save(self, path: Path, blocks: Iterable[SampleBlock] | None = None) -> Path:
        """Writes or replaces a pair, and returns the metadata's path. `blocks` are the recording's `needed` ones."""
        recording = self._recording
        refuse_replacing(path, recording.files)
        segments = self._segments(recording.blocks(*self.needed) if blocks is None else blocks)
        return save_segments(path, segments, self.sample_rate, self._inheritance.add_to)

    def save_sound(self, path: Path, mode: str, blocks: Iterable[SampleBlock]) -> None:
        """Writes or replaces a WAV file of the signal at the centre. Gaps take no time in it."""
        from ..signals.audio import Demodulator, demodulated  # scipy takes long to load

        arrays = (segment.samples for segment in self._segments(blocks))
        save_sound(path, demodulated(Demodulator(mode, self.sample_rate), arrays), AUDIO_RATE)

    def _segments(self, blocks: Iterable[SampleBlock]) -> Iterator[Segment]:
        recording = self._recording
        segments = recording.segments(blocks, self.needed[0])
        if self.band_cut:
            first = recording.timeline.position_of(self._start)
            end = math.inf if self._stop is None else recording.timeline.end_of(self._stop)
            segments = self.band_cut.segments(segments, first, end)
        self.saved_samples = 0
        for segment in segments:
            yield segment
            self.saved_samples += len(segment.samples)
        if not self.saved_samples:
            raise ValueError(f"{recording.name} ended before --start")
