"""Groups emissions by their frequency and their width."""

from collections.abc import Iterable
from typing import NamedTuple

import numpy as np

from ...core.coverage import NO_COVERAGE, CoverageLog, between, level_offsets, visits_to
from ...core.emission import Emission, span_of, table_of
from .timing import Sighting, duty_of, period_of

_MAX_OFFSET = 0.25  # of the wider band, between the centres of one emitter's emissions
_MAX_RATIO = 3.0  # of their widths
_STRAY_SNR = 6.0  # dB
_STRAY_DEPTH = 20.0  # dB


class Emitter(NamedTuple):
    """Emissions of like frequency and width."""

    frequency: float  # Hz; the median, as are bandwidth and duration
    bandwidth: float
    count: int  # type: ignore[assignment]
    duration: float  # seconds
    period: float | None  # from one start to the next; None unless the starts are regular
    duty: float | None  # the share of the watched time that it is on; None if that cannot be told
    power: float  # dB, its mean while it is on, with the level offset of its last emission


def emitters(emissions: Iterable[Emission]) -> list[Emitter]:
    """The emitters that these emissions belong to, by frequency."""
    emissions = list(emissions)
    runs, coverages = runs_of(emissions)
    return [emitter for emitter, _ in _emitters(table_of(emissions), runs, coverages)]


def grouped(table: np.ndarray, coverage: np.ndarray) -> list[tuple[Emitter, np.ndarray]]:
    """Each emitter of one run's table of emissions, with its rows by their start."""
    return _emitters(table, np.zeros(len(table), int), [coverage])


def is_like(
    frequencies: np.ndarray, widths: np.ndarray, frequency: float, width: float, slack: float = 1
) -> np.ndarray:
    """Which of these bands are like that one."""
    wider = np.maximum(widths, width)
    narrower = np.minimum(widths, width)
    return (abs(frequencies - frequency) <= slack * _MAX_OFFSET * wider) & (wider <= slack * _MAX_RATIO * narrower)


def runs_of(emissions: list[Emission]) -> tuple[np.ndarray, list[np.ndarray]]:
    """The number of each emission's run, and each run's coverage. Run 0 is for those that know of none.

    A run counts from the first of the lists that its emissions came in, to the last.
    """
    numbers: dict[int, int] = {}
    logs: dict[int, set[CoverageLog]] = {}  # several, if they were pickled apart
    runs = np.zeros(len(emissions), int)
    times = np.zeros((len(emissions), 2))
    for index, emission in enumerate(emissions):
        span = span_of(emission)
        if span:
            number = numbers.setdefault(span.log.run, len(numbers) + 1)
            logs.setdefault(number, set()).add(span.log)
            runs[index] = number
            times[index] = min(span.start, emission.start), max(span.stop, emission.stop)
    coverages = [NO_COVERAGE]
    for number, copies in logs.items():
        newest = max(copies, key=lambda log: log.end)
        own = times[runs == number]
        coverages.append(between(newest.table, own.min(), own.max()))
    return runs, coverages


def _emitters(table: np.ndarray, runs: np.ndarray, coverages: list[np.ndarray]) -> list[tuple[Emitter, np.ndarray]]:
    found = [(emitter_of(table[rows], runs[rows], coverages), rows) for rows in _groups(table)]
    return sorted(found, key=lambda pair: pair[0][:2])


def _groups(table: np.ndarray) -> list[np.ndarray]:
    """Each emitter's rows, by their start."""
    groups = []
    for rows in alike(table):
        is_under = is_under_another(table[rows, 1])
        groups += [each for each in (rows[is_under], rows[~is_under]) if len(each)]
    return groups


def _is_stray(table: np.ndarray) -> np.ndarray:
    """Which emissions are near the noise and far weaker than the rest. Their widths may be alike only by chance."""
    *_, power, snr = table.T
    return np.asarray((snr < _STRAY_SNR) & (power < np.median(power) - _STRAY_DEPTH))


def is_under_another(stops: np.ndarray) -> np.ndarray:
    """Which emissions are on throughout another, as a link is under a burst. They have another source.

    `stops` are those of emissions of like frequency and width, by their start.
    """
    return np.asarray(stops > np.minimum.accumulate(stops[::-1])[::-1])


def alike(table: np.ndarray) -> list[np.ndarray]:
    """The rows of each set of emissions of like frequency and width, by their start."""
    if not len(table):
        return []
    order = np.argsort(table[:, 4], kind="stable")
    _, _, lows, highs, frequencies, _, _ = table[order].T.copy()
    widths = highs - lows
    is_left = np.ones(len(table), bool)  # whether each is in no group yet
    groups = []

    def members_like(frequency: float, width: float) -> np.ndarray:
        reach = _MAX_OFFSET * _MAX_RATIO * width
        near = slice(frequencies.searchsorted(frequency - reach), frequencies.searchsorted(frequency + reach, "right"))
        return near.start + np.flatnonzero(is_like(frequencies[near], widths[near], frequency, width) & is_left[near])

    # Those with many neighbours are typical of their emitter. Wide ones have many for their width alone.
    firsts = frequencies.searchsorted(frequencies - _MAX_OFFSET * widths)
    ends = frequencies.searchsorted(frequencies + _MAX_OFFSET * widths)
    for seed in np.argsort(-(ends - firsts) / np.maximum(widths, 1e-9), kind="stable").tolist():
        if is_left[seed]:
            members = np.union1d(members_like(frequencies[seed], widths[seed]), [seed])
            if len(members) > 1:
                members = np.union1d([seed], members_like(np.median(frequencies[members]), np.median(widths[members])))
            is_left[members] = False
            rows = order[members][np.argsort(table[order[members], 0], kind="stable")]
            is_stray = _is_stray(table[rows])
            groups += [rows[~is_stray], rows[is_stray]] if is_stray.any() else [rows]
    return groups


def emitter_of(table: np.ndarray, runs: np.ndarray, coverages: list[np.ndarray]) -> Emitter:
    """The emitter of a table of emissions by their start. `runs` has the number of each one's coverage."""
    start, stop, low, high, frequency, power, _ = table.T
    lengths = stop - start
    has_last_offset = _has_last_offset(stop, runs, coverages)
    level = _mean_level(power[has_last_offset], lengths[has_last_offset])
    center, width, length = np.median([frequency, high - low, lengths], axis=1).tolist()
    sightings = [
        Sighting(start[runs == run], stop[runs == run], visits_to(coverage, center, width))
        for run, coverage in enumerate(coverages)
    ]
    period = period_of(sightings)
    return Emitter(center, width, len(table), length, period, duty_of(sightings, period), level)


def _has_last_offset(stops: np.ndarray, runs: np.ndarray, coverages: list[np.ndarray]) -> np.ndarray:
    """Which emissions have the level offset of the last one. Where an offset is not known, it counts as the same.

    The others cannot be converted: a new offset may calibrate the same signal, or make up for a new gain.
    """
    offsets = np.empty(len(stops))
    for run, coverage in enumerate(coverages):
        offsets[runs == run] = level_offsets(coverage, stops[runs == run])
    last = offsets[np.lexsort((stops, runs))[-1]]
    return np.asarray((offsets == last) | np.isnan(offsets) | np.isnan(last))


def _mean_level(levels: np.ndarray, seconds: np.ndarray) -> float:
    """The mean power over time, in dB."""
    weights = seconds if seconds.any() else None
    highest = levels.max()
    return float(highest + 10 * np.log10(np.average(10 ** ((levels - highest) / 10), weights=weights)))
