"""Cuts a band out of samples: through the down-converter, with its delay taken out."""

import itertools
from collections.abc import Iterable, Iterator

import numpy as np

from .. import opencl
from ..core.conversion import Conversion, decimation_for
from ..core.geometry import outside_span
from ..core.rounding import divide_up
from ..core.settings import Settings, checked_band
from ..formats.capture import Segment
from .spare_pipeline import SparePipeline

_ZEROS = np.zeros(2**20, np.complex64)
_SAMPLE_AND_ZERO = np.array([2, 0], np.float32)  # doubled, since the zeros halve the amplitude


class BandCut:
    """Centres and decimates one band. The oscillator's phase is 0 at the stream's first sample."""

    def __init__(self, band: tuple[float, float], settings: Settings, spare: SparePipeline | None = None) -> None:
        """`settings` give the stream's rate and the device."""
        self._band = checked_band(band, settings.sample_rate, "low and high")
        self._settings = settings
        self._spare = spare or SparePipeline()
        low, high = self._band
        self._decimation = decimation_for(high - low, settings.sample_rate)
        # A band too wide to be decimated still needs the filter. So a zero goes after each sample, and is halved away.
        self._stuffing = 2 if self._decimation == 1 else 1
        self.center = (low + high) / 2
        self.sample_rate = settings.sample_rate / self._decimation
        self.margin = self._conversion(self.center).inputs_for(1)  # samples, which its filters reach to either side

    def problem(self, center: float) -> str:
        """Why a stream with that centre does not hold the band, if it does not."""
        return outside_span(self._band, center, self._settings.sample_rate)

    def outputs_for(self, inputs: int) -> int:
        return divide_up(inputs, self._decimation)

    def segments(self, segments: Iterable[Segment], start: int, end: float) -> Iterator[Segment]:
        """Yields the band's samples for the positions from `start` up to `end`. Zeros stand in for missing input."""
        with self._spare.borrowed(self._settings.device, self._settings.fft_size) as pipeline:
            for unbroken in _split_at_breaks(segments):
                yield from self._convert(pipeline, unbroken, start, end)

    def _conversion(self, center: float) -> Conversion:
        low, high = self._band
        input_rate = self._stuffing * self._settings.sample_rate
        band_share = (high - low) / self.sample_rate
        return Conversion.of(self.center - center, input_rate, self._stuffing * self._decimation, band_share)

    def _convert(
        self, pipeline: "opencl.Pipeline", segments: Iterator[Segment], start: int, end: float
    ) -> Iterator[Segment]:
        """Yields the band of segments with no gap or retune among them, and then an empty segment to mark the break."""
        first = next(segments)
        if not len(first.samples) or self.problem(first.center):
            return
        conversion = self._conversion(first.center)
        stuffing = self._stuffing
        decimation = self._decimation
        position = max(start, first.first + (start - first.first) % decimation)  # that the next output is centred on
        origin = stuffing * position - conversion.delay  # the first input, counted with the stuffed zeros
        input_end = first.first  # the position after the samples that have been fed
        outputs: list[np.ndarray] = []
        reader = pipeline.reader(conversion, origin, outputs.append)

        def feed_zeros(up_to: int) -> None:
            while origin + reader.samples < up_to:
                reader.feed(_ZEROS[: up_to - origin - reader.samples])

        def converted() -> Iterator[Segment]:
            nonlocal position
            reader.flush()
            while outputs:
                wanted = max(0, self.outputs_for(int(min(end, input_end)) - position))
                samples = outputs.pop(0)[:wanted]
                if len(samples):
                    utc = first.utc and first.utc + (position - first.first) / self._settings.sample_rate
                    yield Segment(samples, position // decimation, self.center, utc)
                    position += len(samples) * decimation

        feed_zeros(stuffing * first.first)
        for segment in itertools.chain([first], segments):
            stuffed = np.kron(segment.samples, _SAMPLE_AND_ZERO) if stuffing > 1 else segment.samples
            too_early = max(0, origin - stuffing * input_end)
            reader.feed(np.ascontiguousarray(stuffed[too_early:]))
            input_end += len(segment.samples)
            yield from converted()
        feed_zeros(stuffing * input_end + conversion.inputs_for(1) - conversion.delay)
        yield from converted()
        yield first._replace(samples=_ZEROS[:0])


def _split_at_breaks(segments: Iterable[Segment]) -> Iterator[Iterator[Segment]]:
    """Groups segments that follow each other at one centre. An empty segment is a break, and a group of its own."""
    breaks = 0
    expected = None  # the position and the centre of a segment that would go on from the last

    def breaks_before(segment: Segment) -> int:
        nonlocal breaks, expected
        count = len(segment.samples)
        if not count or (segment.first, segment.center) != expected:
            breaks += 1
        expected = (segment.first + count, segment.center) if count else None
        return breaks

    for _, group in itertools.groupby(segments, breaks_before):
        yield group
