"""Cuts a band out of samples: through the down-converter, with its delay taken out."""

import itertools
from collections.abc import Iterable, Iterator

import numpy as np

from .. import opencl
from ..core.conversion import Conversion, decimation_for
from ..core.geometry import outside_span
from ..core.settings import Settings, checked_band
from ..formats.capture import Segment
from .spare_pipeline import SparePipeline

_ZEROS = np.zeros(2**20, np.complex64)


class BandCut:
    """The band's middle becomes 0 Hz. The oscillator's phase is 0 at the stream's first sample."""

    def __init__(self, band: tuple[float, float], settings: Settings, spare: SparePipeline | None = None) -> None:
        """`settings` give the stream's rate and the device."""
        low, high = self._band = checked_band(band, settings.sample_rate, "low and high")
        self._settings, self._factor = settings, decimation_for(high - low, settings.sample_rate)
        self._spare = spare or SparePipeline()
        self.center, self.sample_rate = (low + high) / 2, settings.sample_rate / self._factor
        # A band too wide to be decimated still needs the filter. So a zero goes after each sample, and is halved away.
        self._stuffing = 1 + (self._factor == 1)
        self.margin = self._conversion(self.center).inputs_for(1)  # samples, which its filters reach to either side

    def problem(self, center: float) -> str:
        """Why a stream with that centre does not hold the band, if it does not."""
        return outside_span(self._band, center, self._settings.sample_rate)

    def outputs_for(self, inputs: int) -> int:
        return -(-inputs // self._factor)

    def segments(self, segments: Iterable[Segment], start: int, end: float) -> Iterator[Segment]:
        """Of the positions from `start` up to `end`. Zeros stand in for samples that its filters lack."""
        expected, count = None, 0

        def run_of(segment: Segment) -> int:
            nonlocal expected, count
            count += (segment.first, segment.center) != expected or not len(segment.samples)
            expected = (segment.first + len(segment.samples), segment.center) if len(segment.samples) else None
            return count

        with self._spare.borrowed(self._settings.device, self._settings.fft_size) as pipeline:
            for _, run in itertools.groupby(segments, run_of):
                yield from self._run(pipeline, run, start, end)

    def _conversion(self, center: float) -> Conversion:
        stuffed = self._stuffing * self._settings.sample_rate, self._stuffing * self._factor
        return Conversion.of(self.center - center, *stuffed, (self._band[1] - self._band[0]) / self.sample_rate)

    def _run(self, pipeline: "opencl.Pipeline", run: Iterator[Segment], start: int, end: float) -> Iterator[Segment]:
        """Of segments with no gap or retune among them. An empty one ends it."""
        if not len((first := next(run)).samples) or self.problem(first.center):
            return
        conversion, stuffing, factor = self._conversion(first.center), self._stuffing, self._factor
        position = max(start, first.first + (start - first.first) % factor)  # that the next output is centred on
        origin, outputs = stuffing * position - conversion.delay, list[np.ndarray]()
        reader, seen = pipeline.reader(conversion, origin, outputs.append), first.first

        def feed_zeros(up_to: int) -> None:
            while (missing := up_to - origin - reader.samples) > 0:
                reader.feed(_ZEROS[:missing])

        def converted() -> Iterator[Segment]:
            nonlocal position
            reader.flush()
            while outputs:
                if len(samples := outputs.pop(0)[: max(0, -((position - int(min(end, seen))) // factor))]):
                    utc = first.utc and first.utc + (position - first.first) / self._settings.sample_rate
                    yield Segment(samples, position // factor, self.center, utc)
                    position += len(samples) * factor

        feed_zeros(stuffing * first.first)
        for samples, *_ in itertools.chain([first], run):
            stuffed = np.kron(samples, np.array([2, 0], np.float32)) if stuffing > 1 else samples
            reader.feed(np.ascontiguousarray(stuffed[max(0, origin - stuffing * seen) :]))
            seen += len(samples)
            yield from converted()
        feed_zeros(stuffing * seen + conversion.inputs_for(1) - conversion.delay)
        yield from converted()
        yield first._replace(samples=_ZEROS[:0])
