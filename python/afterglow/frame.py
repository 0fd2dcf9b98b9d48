"""A frame: the results of an analysis at one moment."""

from dataclasses import dataclass, field
from functools import cached_property

import numpy as np

from .history import History
from .settings import FLOOR, Settings, bin_frequencies, column_count, density_levels
from .triggers.event import Triggered
from .windows import noise_bins

TRACES = ("average", "live", "peak", "max_hold", "min_hold")  # in the order of kernels/traces.cl


def to_dbfs(power: np.ndarray) -> np.ndarray:
    """Linear power as float32 dB, never under the floor."""
    return np.maximum(np.float32(10) * np.log10(np.maximum(power, 1e-30, dtype=np.float32)), np.float32(FLOOR))


@dataclass(frozen=True, eq=False)
class Frame:
    """Traces, density and waterfall. Levels are dBFS + `level_offset`; docs/numbers.md defines each term."""

    settings: Settings
    hop: int  # samples from one spectrum to the next
    spectra: int  # valid ones
    invalid_spectra: int
    skipped_samples: int
    live: np.ndarray = field(repr=False)  # dB per bin, as are the next four
    peak: np.ndarray = field(repr=False)
    average: np.ndarray = field(repr=False)
    max_hold: np.ndarray = field(repr=False)
    min_hold: np.ndarray = field(repr=False)
    _cells: np.ndarray = field(repr=False)  # faded spectra, shape (levels + 1, columns); the last row is off the scale
    _history: History = field(repr=False)
    _epoch: object = field(repr=False)  # the same until the traces are reset
    _triggered: Triggered = field(default=Triggered(), repr=False)

    @property
    def lost_captures(self) -> int:
        """Events whose samples were wanted but not kept: the disk was too slow or failed, or a cap was reached."""
        return self._triggered.lost_captures

    @property
    def lost_events(self) -> int:
        """Events that made way for newer ones, because nobody collected them."""
        return self._triggered.lost_events

    @cached_property
    def frequencies(self) -> np.ndarray:
        """Hz, one per bin, ascending."""
        return bin_frequencies(self.settings)

    @cached_property
    def column_frequencies(self) -> np.ndarray:
        """Hz, one per column: the middle of the bins that share it."""
        return self.frequencies.reshape(column_count(self.settings.fft_size), -1).mean(axis=1)

    @property
    def noise_bandwidth(self) -> float:
        """Hz, of one bin with this window."""
        settings = self.settings
        return noise_bins(settings.window, settings.fft_size) * settings.sample_rate / settings.fft_size

    @cached_property
    def density(self) -> np.ndarray:
        """The share of spectra in each cell, shape (levels, columns)."""
        return self._cells[:-1] / np.float32(self._weight or 1)

    @cached_property
    def _weight(self) -> float:
        """Faded spectra in all. Every column adds up to it."""
        return float(self._cells[:, 0].sum(dtype=float))

    @cached_property
    def levels(self) -> np.ndarray:
        """Each density row's centre in dB, ascending."""
        return density_levels(self.settings)

    @cached_property
    def waterfall(self) -> np.ndarray:
        """dB, shape (rows, columns), oldest first, the unfinished row included."""
        size = self.settings.fft_size
        no_rows = np.empty((0, column_count(size)), np.float32)
        rows = np.concatenate([no_rows, *(run.resampled(size) for run in self._history.runs)])
        rows += self.settings.level_offset
        return rows

    @cached_property
    def waterfall_times(self) -> np.ndarray:
        """Each row's start in seconds."""
        return np.concatenate([np.empty(0), *(run.times for run in self._history.runs)])

    @cached_property
    def waterfall_centers(self) -> np.ndarray:
        """Hz, one per row: the centre of the band that it was taken in."""
        return np.array([run.center for run in self._history.runs for _ in run.times], float)

    @cached_property
    def waterfall_spans(self) -> np.ndarray:
        """Hz, one per row: the width of that band."""
        return np.array([run.span for run in self._history.runs for _ in run.times], float)
