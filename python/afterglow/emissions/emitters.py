"""Groups emissions by their frequency and their width."""

from collections.abc import Iterable
from typing import NamedTuple

import numpy as np

from .emission import Emission, table_of

_MAX_OFFSET = 0.25  # of the wider band, between the centres of one emitter's emissions
_MAX_RATIO = 3.0  # of their widths


class Emitter(NamedTuple):
    """Emissions of like frequency and width. docs/emissions.md has the details."""

    frequency: float  # Hz; the median, as are bandwidth, duration and period
    bandwidth: float
    count: int  # type: ignore[assignment]
    duration: float  # seconds
    period: float | None  # from one start to the next; None under three emissions
    duty: float  # the share of the time that it is on
    power: float  # dB, its mean while it is on


def emitters(emissions: Iterable[Emission]) -> list[Emitter]:
    """By frequency."""
    return [emitter for emitter, _ in grouped(table_of(emissions))]


def as_swept(emitter: Emitter, watched: float) -> Emitter:
    """A sweep looks only now and then, for the share `watched` of the time. It cannot tell a period."""
    return emitter._replace(period=None, duty=min(1.0, emitter.duty / watched))


def is_like(
    frequencies: np.ndarray, widths: np.ndarray, frequency: float, width: float, slack: float = 1
) -> np.ndarray:
    """Which of these bands are like that one."""
    wider, narrower = np.maximum(widths, width), np.minimum(widths, width)
    return (abs(frequencies - frequency) <= slack * _MAX_OFFSET * wider) & (wider <= slack * _MAX_RATIO * narrower)


def grouped(table: np.ndarray) -> list[tuple[Emitter, np.ndarray]]:
    """Each emitter of a table of emissions, with its rows by their start."""
    if not len(table):
        return []
    order = np.argsort(table[:, 4], kind="stable")
    frequencies, widths = table[order, 4], table[order, 3] - table[order, 2]
    is_left, groups = np.ones(len(table), bool), []

    def members_like(frequency: float, width: float) -> np.ndarray:
        reach = _MAX_OFFSET * _MAX_RATIO * width
        near = slice(frequencies.searchsorted(frequency - reach), frequencies.searchsorted(frequency + reach, "right"))
        return near.start + np.flatnonzero(is_like(frequencies[near], widths[near], frequency, width) & is_left[near])

    # Those with many neighbours are typical of their emitter. Wide ones have many for their width alone.
    firsts, ends = (frequencies.searchsorted(frequencies + side * _MAX_OFFSET * widths) for side in (-1, 1))
    for seed in np.argsort(-(ends - firsts) / np.maximum(widths, 1e-9), kind="stable").tolist():
        if is_left[seed]:
            members = np.union1d(members_like(frequencies[seed], widths[seed]), [seed])
            if len(members) > 1:
                members = np.union1d([seed], members_like(np.median(frequencies[members]), np.median(widths[members])))
            is_left[members] = False
            rows = order[members][np.argsort(table[order[members], 0], kind="stable")]
            # One that is on throughout another, as a link is under a burst, has another source.
            stops = table[rows, 1]
            is_under = stops > np.minimum.accumulate(stops[::-1])[::-1]
            groups += [each for each in (rows[is_under], rows[~is_under]) if len(each)]
    span = table[:, 1].max() - table[:, 0].min()
    return sorted(((_emitter(table[rows], span), rows) for rows in groups), key=lambda pair: pair[0][:2])


def _emitter(table: np.ndarray, span: float) -> Emitter:
    """`span` is the seconds that all emissions cover, which stand in for a period that is not known."""
    start, stop, low, high, frequency, power, _ = table.T
    lengths = stop - start
    period = float(np.median(np.diff(start))) if len(table) > 2 else None
    on, whole = (lengths.sum(), span) if period is None else (lengths[:-1].sum(), start[-1] - start[0])
    weights = lengths if lengths.any() else None
    level = power.max() + 10 * np.log10(np.average(10 ** ((power - power.max()) / 10), weights=weights))
    center, width, length = np.median([frequency, high - low, lengths], axis=1).tolist()
    return Emitter(center, width, len(table), length, period, float(min(1, on / whole)) if whole else 1.0, float(level))
