"""Finds the parts of signals in one interval: first the steady ones, and then the bursts on top of those."""

import numpy as np

from ...core.interval import BLOCKS, WIDTHS, Interval
from .bursts import burst_parts, burst_spectra
from .faint import LONGEST, FaintCarriers
from .floor import NoiseFloor
from .parts import Parts, Timed
from .pauses import Gap
from .regions import regions_in
from .spectra import Spectra
from .spread import Spread
from .statistics import NoiseModel, with_margin
from .steady import Steady, steady_signals, steady_spectrum
from .tables import Curves, Spans

MAX_SIGNALS = 500  # steady ones in an interval, and likewise regions; beyond that the weakest are left out

_SPREAD_FIRST = 8  # intervals whose spread is all measured
_SPREAD_EVERY = 16  # intervals, after those
_STEADY_MARGIN = 2.0  # times their mean spectrum, that steady signals count for in the device's search


class Found:
    """The parts of one interval. The steady ones come first."""

    def __init__(
        self,
        spectra: Spectra,
        steady: Steady | None,
        bursts: tuple[Parts, Timed] | None,
        under: np.ndarray,
        is_cut_short: bool,
    ) -> None:
        tables = [each[0] for each in (steady, bursts) if each]
        self.parts = tables[0].plus(tables[1]) if len(tables) > 1 else tables[0]
        self.spectra = spectra
        self.is_cut_short = is_cut_short  # whether there were more than MAX_SIGNALS
        self._steady = steady
        self._bursts = bursts
        self._under = under

    def means(self, rows: np.ndarray, lows: np.ndarray, highs: np.ndarray) -> Curves:
        """Returns the mean spectra of those parts, within these bins. Bursts are not measured before this."""
        count = len(self._steady.parts) if self._steady else 0
        is_burst = rows >= count
        means = []
        if self._steady and not is_burst.all():
            curves = self._steady.means[rows[~is_burst]]
            means.append(Curves(curves.spans, curves.values * curves.spans.holds(lows[~is_burst], highs[~is_burst])))
        if self._bursts and is_burst.any():
            parts, timed = self._bursts
            own = rows[is_burst] - count
            room = Spans(lows[is_burst], highs[is_burst])
            means.append(burst_spectra(self.spectra, parts[own], timed[own], self._under, room))
        return means[0].plus(means[1]) if len(means) > 1 else means[0]


class Search:
    """Searches one interval after another. An argument `chance` is the chance of a false alarm in one line."""

    def __init__(self, model: NoiseModel, floor: NoiseFloor, length: int) -> None:
        self._model = model
        self._floor = floor
        self._length = length  # lines of an interval
        self._spread = Spread(model)
        self._searches = 0
        self.restart()

    def restart(self) -> None:
        """Forgets the signals, but not the noise."""
        self._faint = FaintCarriers(self._model, self._length) if self._length < LONGEST else None

    def find(self, spectra: Spectra, expected: Parts | None, gap: Gap, chance: float) -> Found | None:
        """Returns an interval's parts, if it has any. Steady signals are `expected` where they have been before."""
        interval = spectra.interval
        spectrum = steady_spectrum(spectra)
        bin_chance = self._chance_per_bin(interval, chance)
        steady, under = steady_signals(spectra, spectrum, expected, gap, bin_chance, MAX_SIGNALS)

        background = spectra.searched_shape + _STEADY_MARGIN * under
        regions = regions_in(interval, background, spectra.highest_gains, self._thresholds(interval, chance))
        is_cut_short = max(len(steady.parts) if steady else 0, len(regions) if regions else 0) > MAX_SIGNALS
        if regions and len(regions) > MAX_SIGNALS:
            regions = regions[np.argsort(-regions.peak)[:MAX_SIGNALS]]
        bursts = burst_parts(spectra, regions, under, gap) if regions else None

        if self._faint:
            # The skirts of strong signals would leave ghosts in a long mean.
            has_skirts = any((each[0].pedestal > each[0].noise).any() for each in (steady, bursts) if each)
            if has_skirts or interval.shares.min() < 1:
                self._faint.pass_over()
            else:
                self._faint.add(spectrum / spectra.shape, bin_chance, spectra.floor_error)
            steady = self._faint.added_to(steady, spectra)
        return Found(spectra, steady, bursts, under, is_cut_short) if steady or bursts else None

    def stays_empty(self, interval: Interval, chance: float) -> bool:
        """Whether a calm interval holds nothing. The device has repeated the last search in it, unasked."""
        floor = self._floor
        if self._faint and interval.is_quiet and floor.shape is not None:
            power = interval.blocks.sum(axis=0) / (floor.shape * floor.gains[:BLOCKS].sum()) - 1
            self._faint.add(power, self._chance_per_bin(interval, chance), floor.error)
            return not self._faint.has_any
        return interval.is_quiet

    def _chance_per_bin(self, interval: Interval, chance: float) -> float:
        """Returns the chance of a false steady signal in one bin of an interval."""
        return chance / _kinds(interval) * interval.length / self._model.size

    def _thresholds(self, interval: Interval, chance: float) -> np.ndarray:
        """Returns the thresholds of the device's cells, for the noise as it has been measured."""
        white = self._model.thresholds(len(interval.levels), chance / _kinds(interval))
        if self._searches < _SPREAD_FIRST or self._searches % _SPREAD_EVERY == 0:
            self._spread.measure(interval, self._floor, white[0, 0])
        self._searches += 1
        return self._spread.raised(np.asarray(with_margin(white, self._floor.error)))


def _kinds(interval: Interval) -> int:
    """Returns how many tests share the false alarms: each kind of cell, steady signals, and faint carriers."""
    return 2 * len(interval.levels) * len(WIDTHS) + 2
