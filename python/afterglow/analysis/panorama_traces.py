"""Traces, density and the open waterfall row of a span whose bins are each updated in their own time."""

import math

import numpy as np

from ..core.geometry import bin_count, bins_per_column, column_count
from ..core.rounding import divide_up
from ..core.settings import Settings
from ..core.summary import Summary, Terms, column_peaks
from ..core.update import TRACES
from ..core.waterfall import to_dbfs
from .panorama_density import ColumnDensity

_FASTEST_FADE = 200.0  # halvings per spectrum; beyond float32's range already


class PanoramaTraces:
    """A sweep's traces, in linear power. A bin fades by the time between its own spectra, and stands meanwhile."""

    def __init__(self, settings: Settings) -> None:
        count = bin_count(settings)
        self.density = ColumnDensity(column_count(count))
        self._width = bins_per_column(count)
        # Each of these has a value per bin.
        self._times = np.zeros(count)  # seconds, of the last spectrum
        self._sums = np.zeros(count)
        self._counts = np.zeros(count)
        self._live = np.zeros(count, np.float32)  # a weighted sum
        self._live_weights = np.zeros(count, np.float32)
        self._peak = np.zeros(count, np.float32)
        self._max_hold = np.zeros(count, np.float32)
        self._min_hold = np.full(count, np.inf, np.float32)
        self._row_peak = np.zeros(count, np.float32)
        self._row_sums = np.zeros(count, np.float32)
        self._row_counts = np.zeros(count, np.float32)

        self._levels = np.empty((len(TRACES), count), np.float32)  # dBFS, as `levels` last gave them
        self._stale = 0, count  # the first and the end of the bins that have changed since
        self.configure(settings)

    def configure(self, settings: Settings) -> None:
        self._settings = settings
        self.density.configure(settings)

    def clear(self, bins: slice) -> None:
        for values in (self._sums, self._counts, self._live, self._live_weights, self._peak, self._max_hold):
            values[bins] = 0
        self._min_hold[bins] = np.inf
        count = len(self._sums)
        first, end, _ = bins.indices(count)
        # Only the columns that lie wholly in those bins. The last column may be a narrow one.
        first_column = divide_up(first, self._width)
        end_column = end // self._width if end < count else None
        self.density.clear(slice(first_column, end_column))
        self._touch(first, end)

    def clear_row(self, bins: slice) -> None:
        for values in (self._row_peak, self._row_sums, self._row_counts):
            values[bins] = 0

    def terms(self, bins: slice, own: slice, step: float) -> Terms:
        """The terms for spectra `step` seconds apart, whose bins `own` are the panorama's `bins`."""
        halvings = step / math.log(2)  # per spectrum, with a time constant of 1 s
        live_rate = min(_FASTEST_FADE, halvings / self._settings.average_time)
        fade_rate = min(_FASTEST_FADE, halvings / self._settings.persistence)
        return Terms(own, bins.start % self._width, self._width, live_rate, fade_rate, *self.density.scale)

    def add(self, bins: slice, summary: Summary, time: float) -> None:
        """Takes in the spectra of a summary, the last of which is at `time` seconds."""
        sums, live, peak, highest, lowest = summary.traces
        is_known = highest > 0
        elapsed = np.where(is_known, np.maximum(time - self._times[bins], 0), 0)
        self._times[bins] += elapsed
        kept = np.exp(elapsed * (-1 / self._settings.average_time), dtype=np.float32)
        faded = np.exp(elapsed * (-1 / self._settings.persistence), dtype=np.float32)
        self._live[bins] = self._live[bins] * kept + live
        self._live_weights[bins] = self._live_weights[bins] * kept + summary.live_weights
        np.maximum(self._peak[bins] * faded, peak, out=self._peak[bins])
        np.minimum(self._min_hold[bins], lowest, out=self._min_hold[bins])
        np.maximum(self._max_hold[bins], highest, out=self._max_hold[bins])
        self._sums[bins] += sums
        self._counts[bins] += summary.counts

        np.maximum(self._row_peak[bins], highest, out=self._row_peak[bins])
        self._row_sums[bins] += sums
        self._row_counts[bins] += summary.counts

        self.density.add(bins.start // self._width, summary, time)
        self._touch(bins.start, bins.stop)

    def levels(self) -> np.ndarray:
        """The traces in dBFS, of shape (traces, bins), which later calls overwrite."""
        bins = slice(*self._stale)
        self._stale = len(self._sums), 0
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
        """The open row's mean per bin, which is 0 where it has no spectrum."""
        return np.asarray(self._row_sums / np.maximum(self._row_counts, 1))

    def row(self) -> np.ndarray:
        """The open row's peak and mean, of shape (2, columns)."""
        return column_peaks(np.stack([self._row_peak, self.row_mean]), 0, self._width)

    def _touch(self, first: int, end: int) -> None:
        """Notes that those bins have changed."""
        self._stale = min(first, self._stale[0]), max(end, self._stale[1])
