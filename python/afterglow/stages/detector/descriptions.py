"""Says what each emitter is, from the descriptions of a few of its best emissions."""

import itertools
import math
import statistics
from collections import Counter
from collections.abc import Iterator

import numpy as np

from ...core.emission import EMISSIONS, Emission, listed
from ...past.describing import MAX_CELLS
from ...signals.description import UNKNOWN, Description
from .emitters import Emitter, is_like

_SNR = EMISSIONS.columns.index("snr")

_TRIED = 3  # emissions of each emitter, and later any that is clearly better than those
_CLEARLY_BETTER = 3.0  # dB of merit
_GROWTH = 2  # an emission that goes on is described again whenever it has become so many times as long
_HEEDED = 5  # of an emitter's descriptions: those of the most merit, and among equals the newest
_MAX_NOTES = 4096  # past that the oldest are forgotten
_MAX_LENGTH_RATIO = 20  # of emissions that count as one emitter's
_MIN_SNR = 3.0  # dB; hardly anything weaker can be described

# By how much the figures of an emitter's emissions may differ from their median, as a share of it.
_RATE_TOLERANCE = 0.1
_DEVIATION_TOLERANCE = 0.25


def merit_of(table: np.ndarray) -> np.ndarray:
    """How well each emission of a table is likely to be described, in dB: by its SNR, and less so by its length."""
    return np.asarray(table[:, _SNR] + 5 * np.log10(_cells_of(table)))


class EmitterDescriptions:
    """Chooses the emissions that are worth describing, and keeps what was said of them. It does no describing itself.

    An emitter's figures change as its emissions come and go, so each note is matched to emitters by band and length.
    """

    def __init__(self) -> None:
        self._emissions = EMISSIONS.table([])  # that have been chosen
        self._said: dict[Emission, Description] = {}

    def choose(self, table: np.ndarray) -> Iterator[Emission]:
        """Yields the emissions of a table that are to be described: each emitter's best, then their second best.

        A long one comes in parts. The caller may stop at any point, and a later call goes on from there.
        """
        by_merit = _best_first(table[table[:, _SNR] >= _MIN_SNR])
        for rank in range(1, _TRIED + 1):
            left = by_merit
            while len(left):
                emission = Emission(*left[0].tolist())
                left = left[1:]
                parts = _parts_of(emission)
                new_parts = [part for part in parts if not self._was_chosen(part)]
                if not new_parts:
                    continue
                is_begun = len(new_parts) < len(parts)
                if not (is_begun or self._is_among_best(emission, rank) or self._has_grown(emission)):
                    left = left[~_are_like(left, emission)]  # no lesser one of its emitter is wanted either
                    continue
                for part in new_parts:
                    self._emissions = np.concatenate([self._emissions[-_MAX_NOTES:], EMISSIONS.table([part])])
                    yield part

    def note(self, emission: Emission, description: Description | None) -> None:
        """Takes what was said of an emission that was chosen, which is None if its samples had gone."""
        if description is not None:
            self._said[emission] = description
        if len(self._said) > _MAX_NOTES:
            del self._said[next(iter(self._said))]

    def of(self, emitter: Emitter) -> Description:
        """What the emitter's best emissions agree on."""
        return agreed(self.said_of(emitter)[:_HEEDED])

    def said_of(self, emitter: Emitter) -> list[Description]:
        """The descriptions of those of the emitter's emissions that have been examined, best first."""
        # Only its length, its width and its frequency are compared.
        typical = Emission(0, emitter.duration, 0, emitter.bandwidth, emitter.frequency, emitter.power, 0)
        chosen = self._emissions  # which another thread may replace meanwhile
        newest_first = chosen[_are_like(chosen, typical)][::-1]
        said = [self._said.get(emission) for emission in listed(_best_first(newest_first))]
        return [description for description in said if description is not None]

    def _was_chosen(self, part: Emission) -> bool:
        return bool((self._emissions == part).all(axis=1).any())

    def _has_grown(self, emission: Emission) -> bool:
        """Whether an emission has gone on for long since it was last chosen. A voice may have begun with silence."""
        starts, stops, *_ = self._emissions[_are_like(self._emissions, emission)].T
        is_part = (starts < emission.stop) & (stops > emission.start)
        if not is_part.any():
            return False
        described_length = stops[is_part].max() - emission.start
        return bool(emission.stop - emission.start > _GROWTH * described_length)

    def _is_among_best(self, emission: Emission, rank: int) -> bool:
        """Whether an emission would clearly be among the best `rank` that have been chosen of its emitter."""
        alike = self._emissions[_are_like(self._emissions, emission)]
        if len(alike) < rank:
            return True
        (merit,) = merit_of(EMISSIONS.table([emission]))
        return bool(merit > np.sort(merit_of(alike))[-rank] + _CLEARLY_BETTER)


def _best_first(table: np.ndarray) -> np.ndarray:
    return np.asarray(table[np.argsort(-merit_of(table), kind="stable")])


def _cells_of(table: np.ndarray) -> np.ndarray:
    """How many independent samples of each emission would be described."""
    starts, stops, lows, highs, *_ = table.T
    return np.asarray(np.clip((stops - starts) * (highs - lows), 1, MAX_CELLS))


def _are_like(table: np.ndarray, emission: Emission) -> np.ndarray:
    """Which emissions are like that one in band, and roughly in length. Short bursts on a steady link are another's."""
    _, _, lows, highs, frequencies, _, _ = table.T
    ratios = _cells_of(table) / _cells_of(EMISSIONS.table([emission]))
    has_band = is_like(frequencies, highs - lows, emission.frequency, emission.high - emission.low)
    return np.asarray(has_band & (ratios < _MAX_LENGTH_RATIO) & (ratios > 1 / _MAX_LENGTH_RATIO))


def _parts_of(emission: Emission) -> list[Emission]:
    """An emission, or equal parts of it if it is far longer than what is described. Speech has pauses."""
    cells = (emission.stop - emission.start) * (emission.high - emission.low)
    count = min(_TRIED, math.floor(cells / MAX_CELLS))
    if count < 2:
        return [emission]
    edges = np.linspace(emission.start, emission.stop, count + 1).tolist()
    return [emission._replace(start=start, stop=stop) for start, stop in itertools.pairwise(edges)]


def agreed(descriptions: list[Description]) -> Description:
    """What most of the descriptions say that name a modulation. A figure that they differ in is None."""
    # Any transmitter is a carrier while it is keyed up but silent. So that is believed only if it is all that is said.
    if descriptions and all(each.modulation == "carrier" for each in descriptions):
        return descriptions[0]
    modulated = [each for each in descriptions if each.modulation not in (None, "carrier")]
    if not modulated:
        return UNKNOWN
    ((modulation, votes),) = Counter(each.modulation for each in modulated).most_common(1)
    if 2 * votes <= len(modulated):
        return UNKNOWN
    majority = [each for each in modulated if each.modulation == modulation]
    _, rates, deviations, frequencies = zip(*majority, strict=True)
    if modulation == "FM":  # whose deviation is that of its loudest moment
        deviation = max(filter(None, deviations), default=None)
    else:
        deviation = _common_figure(deviations, _DEVIATION_TOLERANCE)
    return Description(modulation, _common_figure(rates, _RATE_TOLERANCE), deviation, statistics.median(frequencies))


def _common_figure(figures: tuple[float | None, ...], tolerance: float) -> float | None:
    """The median of the figures that were told, if most of them are near it."""
    told = [figure for figure in figures if figure is not None]
    if not told:
        return None
    median = statistics.median_low(told)
    near = [figure for figure in told if abs(figure - median) <= tolerance * median]
    return statistics.median(near) if 2 * len(near) > len(told) else None
