"""A frame: an update as users see it."""

import math
from dataclasses import dataclass, field
from functools import cached_property
from typing import Any

import numpy as np

from .core.emission import Emission
from .core.geometry import (
    bin_frequencies,
    bin_width,
    bins_per_column,
    columns_of,
    density_levels,
    spectrum_samples,
    stream_rate,
)
from .core.measurable import is_one_fft
from .core.settings import Settings
from .core.update import TRACES, Density, Update
from .core.waterfall import Waterfall
from .core.windows import noise_bins
from .stages.detector.emission import emission_report
from .stages.trigger.report import trigger_report


@dataclass(frozen=True, eq=False)
class Frame:
    """Traces, density and waterfall. Levels are dBFS + `level_offset`. See docs/reference/numbers.md."""

    settings: Settings
    hop: int  # samples from one spectrum to the next
    spectra: int  # valid ones
    invalid_spectra: int
    skipped_samples: int
    clipped_samples: int  # with I or Q at a limit of their integer type
    lost_captures: int  # events whose samples were not kept: the disk was too slow or failed, or a cap was reached
    lost_events: int  # that made way for newer ones, because nobody collected them
    lost_emissions: int  # that made way for newer ones
    active_emissions: list[Emission] = field(repr=False)  # still on, and measured so far
    noise_floor: np.ndarray | None = field(repr=False)  # dB per bin, once the detector has learnt it
    live: np.ndarray = field(repr=False)  # dB per bin, as are the next four
    peak: np.ndarray = field(repr=False)
    average: np.ndarray = field(repr=False)
    max_hold: np.ndarray = field(repr=False)
    min_hold: np.ndarray = field(repr=False)
    _density: Density = field(repr=False)
    _waterfall: Waterfall = field(repr=False)
    _is_real: bool = field(default=False, repr=False)

    @cached_property
    def frequencies(self) -> np.ndarray:
        """Hz, one per bin, ascending."""
        return bin_frequencies(self.settings)

    @cached_property
    def column_frequencies(self) -> np.ndarray:
        """Hz, one per column: the middle of the bins that share it."""
        width = bins_per_column(len(self.frequencies))
        return self.frequencies[::width] + (width - 1) / 2 * bin_width(self.settings)

    @property
    def noise_bandwidth(self) -> float:
        """The noise bandwidth of one bin with this window, in Hz."""
        return noise_bins(self.settings.window, self.settings.fft_size) * bin_width(self.settings)

    @cached_property
    def density(self) -> np.ndarray:
        """The share of spectra in each cell, shape (levels, columns)."""
        return self._density.cells[:-1] / np.float32(self._density.weight or 1)

    @cached_property
    def levels(self) -> np.ndarray:
        """Each density row's centre in dB, ascending."""
        return density_levels(self._density.settings)

    @cached_property
    def waterfall(self) -> np.ndarray:
        """dB, shape (rows, columns), oldest first, the unfinished row included."""
        _, _, bins = columns_of(self.settings)
        return self._waterfall.levels(bins)

    @cached_property
    def waterfall_times(self) -> np.ndarray:
        """Each row's start in seconds."""
        return np.concatenate([np.empty(0), *(group.starts for group in self._waterfall.groups)])

    @cached_property
    def waterfall_centers(self) -> np.ndarray:
        """Hz, one per row: the centre of the band that it was taken in."""
        return np.array([group.header.center for group in self._waterfall.groups for _ in group.starts], float)

    @cached_property
    def waterfall_spans(self) -> np.ndarray:
        """Hz, one per row: the width of that band."""
        return np.array([group.header.span for group in self._waterfall.groups for _ in group.starts], float)

    def plot(self, ax: Any = None) -> Any:
        """Draws the average and the max hold over the density, on `ax` or a new figure. Returns Matplotlib's axes."""
        from .plot.spectrum import plot_spectrum

        return plot_spectrum(
            self.settings,
            average=self.average,
            max_hold=self.max_hold,
            density=self.density,
            density_levels=self.levels,
            is_real=self._is_real,
            ax=ax,
        )


def frame_of(update: Update) -> Frame:
    """The frame of an update that has all its parts. Its arrays are its own, so users may change them."""
    traces = update.traces
    assert traces and update.density
    trigger = trigger_report(update)
    detector = emission_report(update)
    levels = dict(zip(TRACES, traces.levels.copy(), strict=True))
    return Frame(
        settings=update.settings,
        hop=update.hop,
        spectra=traces.spectra,
        invalid_spectra=traces.invalid_spectra,
        skipped_samples=traces.skipped_samples,
        clipped_samples=traces.clipped_samples,
        lost_captures=trigger.lost_captures,
        lost_events=trigger.lost_events,
        lost_emissions=detector.lost,
        active_emissions=list(detector.active),
        noise_floor=None if detector.noise_floor is None else detector.noise_floor.copy(),
        **levels,
        _density=update.density,
        _waterfall=update.waterfall,
        _is_real=update.is_real,
    )


def is_mirrored(frame: Frame) -> bool:
    """Whether the frame's spectrum is the same on both sides of the centre, as that of real samples is."""
    return frame._is_real and is_one_fft(frame.settings)


def trace_levels(frame: Frame, trace: str) -> np.ndarray:
    """A trace of the frame, in dB as float64. Raises ValueError if there is nothing to measure."""
    if trace not in TRACES:
        raise ValueError(f"trace must be one of {', '.join(map(repr, TRACES))}, not {trace!r}")
    if not frame.spectra:
        needed = spectrum_samples(frame.settings)
        raise ValueError(f"the frame has no spectra to measure; one takes {needed} valid samples")
    return getattr(frame, trace).astype(float)


def independent_spectra(frame: Frame, trace: str) -> float:
    """How many independent spectra a trace averages, at least. A hold counts as one."""
    if trace not in ("average", "live"):
        return 1
    settings = frame.settings
    count = float(frame.spectra)
    if trace == "live":
        # So many equal weights would average as well as its exponential ones.
        fading = frame.hop / stream_rate(settings) / settings.average_time / 2
        if fading:
            count = math.tanh(count * fading) / math.tanh(fading)
    spectra_per_bin = count / max(1, len(frame.frequencies) / settings.fft_size)  # a spectrum may fill only some bins
    novelty = min(1, frame.hop * frame.noise_bandwidth / stream_rate(settings))  # under 1 where spectra overlap
    return 1 + max(0, spectra_per_bin - 1) * novelty
