"""Tells the rows of one tuning from those of a sweep, in a history file of version 1.

That version wrote both alike, as if the whole band had been watched for a row's whole time. But a sweep's mean levels
are over its visits alone. So its rows hold more energy than their emissions, by the factor by which it was away.
"""

from collections.abc import Callable, Iterable

import numpy as np

from ..core.emission import Emission, listed
from ..core.rows import Rows, power_of

_PROBES = 5  # emissions, around each of which the energies are compared
_MAX_RATIO = 1.5  # of the rows' energy to the emissions', either way; one tuning gives 1, and two steps give 2
_FLOOR_COLUMNS = 16  # to each side of a band, whose median is the noise under it
_MIN_ENERGY = 0.1  # of that noise's; rows have steps of 0.1 dB, so less is lost in their rounding


def is_one_tuning(emissions: np.ndarray, longest_row: float, rows_at: Callable[[float, float], Iterable[Rows]]) -> bool:
    """Whether a table of emissions shows that they came from no sweep. Faint ones in long rows cannot show that.

    `rows_at` gives the rows of their analysis that touch the time from a start to a stop, in seconds.
    """
    starts, stops, *_, snrs = emissions.T
    lengths = stops - starts
    if (lengths > longest_row).any():  # a sweep's emissions end with their visit, and no pass outlasts the longest row
        return True
    clearest = np.argsort(-lengths * 10 ** (snrs / 10), kind="stable")[:_PROBES]
    ratios = []
    for probe in listed(emissions[clearest]):
        # A short row was shared out among the file's rows that it crossed, so those to each side count too.
        groups = list(rows_at(probe.start - longest_row, probe.stop + longest_row))
        explained = sum(_energy_of_emissions(emissions, rows, probe) for rows in groups)
        total, noise = sum((_energies_of_rows(rows, probe) for rows in groups), np.zeros(2))
        if explained > _MIN_ENERGY * noise:
            ratios.append((total - noise) / explained)
    return bool(ratios) and bool(1 / _MAX_RATIO < np.median(ratios) < _MAX_RATIO)


def _energies_of_rows(rows: Rows, probe: Emission) -> np.ndarray:
    """Power times seconds in the probe's band: all of it, and the noise's part."""
    header = rows.header
    centers = header.low + header.column_width * (np.arange(header.columns) + 0.5)
    distances = np.maximum(probe.low - centers, centers - probe.high) / header.column_width  # columns, from the band
    is_in_band = distances < 0.5
    is_beside = ~is_in_band & (distances < _FLOOR_COLUMNS)
    # A column of several bins has their highest level, so there a tone reads high, and is taken for a sweep's.
    scale = header.fft_size / header.columns / header.noise_bins * 10 ** (header.level_offset / 10)
    energies = scale * np.einsum("r,rc->c", rows.weights, power_of(rows.mean))  # of each column
    floor = np.median(energies[is_beside]) if is_beside.any() else 0.0
    return np.array([energies[is_in_band].sum(), floor * is_in_band.sum()])


def _energy_of_emissions(emissions: np.ndarray, rows: Rows, probe: Emission) -> float:
    """Power times seconds of the emissions whose centres lie in the probe's band, within these rows' time."""
    starts, stops, _, _, frequencies, levels, _ = emissions.T
    seconds = stops.clip(rows.start, rows.stop) - starts.clip(rows.start, rows.stop)
    is_inside = (frequencies >= probe.low) & (frequencies <= probe.high)
    return float(seconds[is_inside] @ 10 ** (levels[is_inside] / 10))
