"""Finds bare carriers that are too faint for one interval, in a running mean over several."""

import math

import numpy as np

from .parts import Parts
from .scales import CARRIER
from .spectra import Spectra
from .statistics import NoiseModel, with_margin
from .steady import Steady
from .tables import Curves, Spans, limited

LONGEST = 1024  # lines that the mean is worth, as many as the device's longest cell has

_REACH = 2  # bins to each side of a bare carrier that hold its power
_SIDE = 6  # bins from a carrier to those that it must stand out from
_MAX_LEAD = 16  # times the lines that a signal needs to stand clear of the noise
_SURPRISE = 4.0  # standard deviations from the mean; an interval that is further off shows that something has switched


class FaintCarriers:
    """The running mean of each bin, and the carriers in it. Powers are over the noise, as a share of it."""

    def __init__(self, model: NoiseModel, length: int) -> None:
        """An interval has `length` lines, fewer than LONGEST."""
        self._model = model
        self._length = length
        self._mean: np.ndarray = np.zeros(model.size)
        self._lines = 0  # that have gone into it
        self._lead: np.ndarray = np.zeros(model.size)  # the lines for which each bin has been over the noise
        self._is_passed_over = False  # whether the latest interval was
        self._is_found = np.zeros(model.size, bool)  # whether it has reached the threshold since

    @property
    def has_any(self) -> bool:
        return bool(self._is_found.any())

    def add(self, power: np.ndarray, chance: float, floor_error: float) -> None:
        """Adds an interval's mean spectrum. `chance` is that of a false alarm per bin."""
        self._lines += self._length
        self._is_passed_over = False
        weight = max(self._length / self._lines, 2 / (LONGEST / self._length + 1))
        surprise = _SURPRISE * math.sqrt(self._model.variance(self._length, 1)) * (1 + self._mean)
        self._mean = np.where(abs(power - self._mean) > surprise, 0, self._mean + weight * (power - self._mean))
        threshold = with_margin(self._model.threshold(min(self._lines, LONGEST), 1, chance), floor_error) - 1
        self._lead = np.where(self._mean > 0, self._lead + self._length, 0)
        self._is_found &= self._mean > 0
        tops = np.flatnonzero(self._mean > threshold)
        if len(tops):
            near = limited(tops[:, None] + np.arange(-_SIDE, _SIDE + 1), 0, len(self._mean) - 1)
            around = self._mean[near]
            is_peak = (around.argmax(axis=1) == _SIDE) & (self._mean[tops] > 3 * around[:, [0, -1]].max(axis=1))
            self._is_found[tops[is_peak & ~self._is_found[near].any(axis=1)]] = True

    def pass_over(self) -> None:
        """Notes an interval that is not fit for the mean. A faint carrier may have been on in it."""
        self._lead += self._length
        self._is_passed_over = True

    def added_to(self, steady: Steady | None, spectra: Spectra) -> Steady | None:
        """Returns an interval's steady signals and the faint carriers. Each is told for how long it has been on."""
        if steady:  # a peak within a wider signal, or on its flank, is no carrier
            wide = steady.parts[steady.parts.width > CARRIER]
            covered = Spans(np.maximum(wide.low - CARRIER, 0), np.minimum(wide.high + CARRIER, len(self._mean))).places
            self._is_found[covered] = False
            self._mean[covered] = 0
        faint = self._find(spectra, steady.parts if steady else None) if self.has_any else None
        steady = steady.plus(faint) if steady else faint
        if steady and not self._is_passed_over:  # what appears among skirts has no past of its own
            parts = steady.parts
            lead = self._lead[parts.middle.astype(int)] - self._length
            parts.since = parts.start - limited(lead, 0, _MAX_LEAD * parts.vagueness)
        return steady

    def _find(self, spectra: Spectra, known: Parts | None) -> Steady | None:
        """Returns the carriers that are not among the `known` steady signals."""
        # On a filter's steep edge the floor is not known well enough.
        tops = np.flatnonzero(self._is_found & (spectra.searched_shape <= spectra.shape))
        if known:
            is_near = (tops[:, None] >= known.low - _SIDE) & (tops[:, None] < known.high + _SIDE)
            tops = tops[~is_near.any(axis=1)]
        if not len(tops):
            return None
        bins = Spans(np.maximum(tops - _REACH, 0), np.minimum(tops + _REACH + 1, len(self._mean)))
        values = spectra.usual_gain * (self._mean * spectra.shape)[bins.places].clip(0)
        zeros = np.zeros(len(tops))
        parts = Parts(
            start=zeros,
            stop=zeros + spectra.lines,
            earliest=zeros,
            latest=zeros + spectra.lines,
            since=zeros,
            vagueness=zeros + LONGEST,
            low=bins.starts,
            high=bins.stops,
            power=bins.sum(values),
            peak=bins.sum(values),
            roughness=zeros,
            noise=spectra.usual_gain * spectra.shape[tops],
            pedestal=zeros,
            under=zeros,
            is_steady=np.ones(len(tops), bool),
            may_be_spur=np.ones(len(tops), bool),
            is_spur=np.zeros(len(tops), bool),
            signal=np.zeros(len(tops), int),
            shift=zeros,
        )
        return Steady(parts, Curves(bins, values))
