"""Traces, density and the open waterfall row of a span whose bins are each updated in their own time."""

import math

import numpy as np

from ..core.geometry import bin_count, bins_per_column, column_count
from ..core.settings import Settings
from ..core.summary import Summary, Terms, column_peaks
from ..core.update import TRACES
from ..core.waterfall import to_dbfs
from .panorama_density import ColumnDensity

_FASTEST_FADE = 200.0  # halvings per spectrum; beyond float32's range already


class PanoramaTraces:
    """All in linear power. A bin fades by the time between its own spectra, and stays as it is meanwhile."""

    def __init__(self, settings: Settings) -> None:
        count = bin_count(settings)
        self._width, self.density = bins_per_column(count), ColumnDensity(column_count(count))
        self._sums, self._counts, self._times = np.zeros((3, count))
        self._live, self._live_weights, self._peak, self._max_hold = np.zeros((4, count), np.float32)
        self._min_hold = np.full(count, np.inf, np.float32)
        self._row_peak, self._row_sums, self._row_counts = np.zeros((3, count), np.float32)
        self._levels, self._stale = np.empty((len(TRACES), count), np.float32), (0, count)
        self.configure(settings)

    def configure(self, settings: Settings) -> None:
        self._settings = settings
        self.density.configure(settings)

    def clear(self, bins: slice) -> None:
        for values in (self._sums, self._counts, self._live, self._live_weights, self._peak, self._max_hold):
            values[bins] = 0
        self._min_hold[bins], (first, end, _) = np.inf, bins.indices(len(self._sums))
        self.density.clear(slice(-(-first // self._width), end // self._width if end < len(self._sums) else None))
        self._touch(first, end)

    def clear_row(self, bins: slice) -> None:
        self._row_peak[bins] = self._row_sums[bins] = self._row_counts[bins] = 0

    def terms(self, bins: slice, own: slice, step: float) -> Terms:
        """For spectra `step` seconds apart, whose bins `own` are the panorama's `bins`."""
        times = self._settings.average_time, self._settings.persistence
        live_rate, fade_rate = (min(_FASTEST_FADE, step / math.log(2) / each) for each in times)
        return Terms(own, bins.start % self._width, self._width, live_rate, fade_rate, *self.density.scale)

    def add(self, bins: slice, summary: Summary, time: float) -> None:
        """`time` is that of the last spectrum."""
        (sums, live, peak, highest, lowest), settings = summary.traces, self._settings
        elapsed = np.maximum(time - self._times[bins], 0) * (highest > 0)
        self._times[bins] += elapsed
        kept, faded = (
            np.exp(elapsed * (-1 / each), dtype=np.float32) for each in (settings.average_time, settings.persistence)
        )
        self._live[bins] = self._live[bins] * kept + live
        self._live_weights[bins] = self._live_weights[bins] * kept + summary.live_weights
        np.maximum(self._peak[bins] * faded, peak, out=self._peak[bins])
        np.minimum(self._min_hold[bins], lowest, out=self._min_hold[bins])
        for totals, counts, hold in (
            (self._sums, self._counts, self._max_hold),
            (self._row_sums, self._row_counts, self._row_peak),
        ):
            totals[bins] += sums
            counts[bins] += summary.counts
            np.maximum(hold[bins], highest, out=hold[bins])
        self.density.add(bins.start // self._width, summary, time)
        self._touch(bins.start, bins.stop)

    def levels(self) -> np.ndarray:
        """dBFS, of shape (traces, bins), which later calls overwrite."""
        bins, self._stale = slice(*self._stale), (len(self._sums), 0)
        is_seen = self._counts[bins] > 0
        power = {
            "average": self._sums[bins] / np.maximum(self._counts[bins], 1),
            "live": self._live[bins] / np.maximum(self._live_weights[bins], 1e-30),
            "peak": self._peak[bins],
            "max_hold": self._max_hold[bins],
            "min_hold": np.where(is_seen, self._min_hold[bins], 0),
        }
        for levels, name in zip(self._levels, TRACES, strict=True):
            levels[bins] = to_dbfs(power[name])
        return self._levels

    @property
    def row_mean(self) -> np.ndarray:
        """Per bin, and 0 where the open row has no spectrum."""
        return np.asarray(self._row_sums / np.maximum(self._row_counts, 1))

    def row(self) -> np.ndarray:
        """The open row's peak and mean, of shape (2, columns)."""
        return column_peaks(np.stack([self._row_peak, self.row_mean]), 0, self._width)

    def _touch(self, first: int, end: int) -> None:
        self._stale = min(first, self._stale[0]), max(end, self._stale[1])
