"""Measures a radio's I/Q imbalance from pairs of bins at opposite frequencies.

If a radio makes x + w conj(x) of a signal x, a pair's product averages w / (1 + |w|²) times the sum of its powers.
That share is called the ratio here. docs/contributing/compensation.md has the reasons for each rule.
"""

import math
from typing import NamedTuple

import numpy as np

from ..core.windows import window_taps
from .probes import PART, ProbePart, Probes

_POINTS = 256  # of the spectra that a probe is cut into
_WINDOW = window_taps("blackman-harris", _POINTS).astype(complex)
# The pairs' bins. Those nearer to the centre or the edges share the window's main lobe with their partners.
_UPPER = slice(5, 124)
_LOWER = slice(-5, -124, -1)
_PAIRS = _UPPER.stop - _UPPER.start
_SHORTEST_PROBE = 4 * _POINTS
# A pause may last for the longer of these two. An imbalance changes slowly, and its probes cost more than the offset's.
_PAUSE_SAMPLES = 2**26
_PAUSE_SECONDS = 4.0
_MEMORY = 0.95  # what each probe leaves of those before it
_MAX_VALUE = 1e10  # of I or Q, past which a spectrum is invalid

_ONE_SIDED = 30.0  # a pair's greater power over its lesser: 15 dB. AM or BPSK at the centre has equal sides.
_MIN_COHERENCE = 0.1  # the image's share of the weaker sides. Under a one-sided signal, BPSK can pass for 1/30.
_MAX_RATIO = 0.18  # that of an image at -15 dBc. Real samples have 0.5.
_SIGNIFICANT = 40.0  # a sum's square over its variance. Chance gives that once in a million, as neighbours are alike.
_OUTLIER = 20.0  # the same for one pair
_LEAKAGE = 1e-8  # of all the power; the window's side lobes put less into any pair

_PRECISE = 3e-8  # a ratio's variance that leaves images near -70 dBc
_REFINING_PROBES = 120  # in all, which is nearly 2**21 samples
_PROBES_PER_UPDATE = 8  # while refining


class _Estimate(NamedTuple):
    """A ratio that the pairs show beyond doubt."""

    ratio: complex
    variance: float  # 0 if the whole band could not refine it


class _Pairs:
    """Fading sums over spectra, with a value for each pair."""

    def __init__(self) -> None:
        self._upper = np.zeros(_PAIRS)  # power
        self._lower = np.zeros(_PAIRS)
        self._products = np.zeros(_PAIRS, complex)
        self._variances = np.zeros(_PAIRS)  # of `_products`, if the phases were random

    def add(self, samples: np.ndarray) -> None:
        spectra = np.fft.fft(samples.reshape(-1, _POINTS) * _WINDOW)
        power = (spectra * spectra.conj()).real
        upper = power[:, _UPPER]
        lower = power[:, _LOWER]
        self._upper = _MEMORY * self._upper + upper.sum(axis=0)
        self._lower = _MEMORY * self._lower + lower.sum(axis=0)
        self._products = _MEMORY * self._products + (spectra[:, _UPPER] * spectra[:, _LOWER]).sum(axis=0)
        variances = (upper * lower).sum(axis=0) + (_LEAKAGE * power.sum()) ** 2
        self._variances = _MEMORY**2 * self._variances + variances

    def estimate(self, present: complex) -> _Estimate:
        """The ratio of the images of one-sided signals, or else that of the noise, or else 0."""
        return self._from_images() or (self._from_noise(present) if self._are_alike() else _Estimate(0j, 0.0))

    def _from_images(self) -> _Estimate | None:
        stronger = np.maximum(self._upper, self._lower)
        weaker = np.minimum(self._upper, self._lower)
        pairs = stronger > _ONE_SIDED * weaker
        product = self._products[pairs].sum()
        variance = self._variances[pairs].sum()
        if abs(product) ** 2 <= _SIGNIFICANT * variance:
            return None
        coherence = abs(product) ** 2 / (stronger[pairs].sum() * weaker[pairs].sum())
        if coherence <= _MIN_COHERENCE:
            return None
        powers = stronger + weaker
        ratio = complex(product / powers[pairs].sum())
        # Noise that is added behind the mixer has no imbalance, and would dilute that of the whole band.
        others = self._products[~pairs].sum() - ratio * powers[~pairs].sum()
        if abs(others) ** 2 > _SIGNIFICANT * self._variances[~pairs].sum():
            return _Estimate(ratio, 0.0)
        return _Estimate(ratio, variance * (1 - coherence) / powers[pairs].sum() ** 2)

    def _are_alike(self) -> bool:
        """Whether all pairs have one small ratio, as noise gives. AM or BPSK at the centre gives some a larger one."""
        powers = self._upper + self._lower
        if not powers.any():
            return False
        ratio = self._products.sum() / powers.sum()
        deviations = abs(self._products - ratio * powers) ** 2
        return abs(ratio) < _MAX_RATIO and bool((deviations < _OUTLIER * self._variances).all())

    def _from_noise(self, present: complex) -> _Estimate:
        """The ratio of all pairs. The present one stays if chance could explain them both with it and with none."""
        power = self._upper.sum() + self._lower.sum()
        ratio = complex(self._products.sum() / power)
        variance = self._variances.sum() / power**2
        if max(abs(ratio), abs(ratio - present)) ** 2 > _SIGNIFICANT * variance:
            return _Estimate(ratio, variance)
        return _Estimate(present, 0.0)


class _Moments:
    """The ratio of the whole band at once. It costs little enough for every sample, but any AM or BPSK fools it."""

    def __init__(self) -> None:
        self.probes = 0
        self._squares = 0j
        self._energy = 0.0

    @property
    def ratio(self) -> complex:
        return self._squares / (2 * self._energy) if self._energy else 0j

    def add(self, samples: np.ndarray) -> None:
        centred = samples - samples.mean()
        self.probes += 1
        self._squares += complex(np.square(centred).sum())
        self._energy += float(np.square(centred.view(np.float32)).sum())


class ImbalanceMeter:
    """Follows the imbalance of one tuning. It stays 0 until the pairs show one beyond doubt.

    If they show it only roughly, as noise does, probes follow without a pause, and their moments refine it.
    """

    def __init__(self, sample_rate: float) -> None:
        max_pause = max(_PAUSE_SAMPLES, round(_PAUSE_SECONDS * sample_rate))
        self.probes = Probes(_SHORTEST_PROBE, PART, max_pause)
        self._pairs = _Pairs()
        self._moments = _Moments()
        self._ratio = 0j
        self._is_rough = False  # whether the pairs' last estimate was

    @property
    def imbalance(self) -> complex:
        return 2 * self._ratio / (1 + math.sqrt(1 - 4 * abs(self._ratio) ** 2))

    @property
    def _is_refining(self) -> bool:
        return self._is_rough and self._moments.probes < _REFINING_PROBES

    def add(self, probe: ProbePart) -> None:
        """Takes a whole probe, and ignores one with invalid samples."""
        if not abs(probe.samples.view(np.float32)).max() <= _MAX_VALUE:
            return
        if self._is_refining:
            self._moments.add(probe.samples)
        if self._moments.probes % _PROBES_PER_UPDATE == 0:
            self._update(probe.samples)
        if self._is_refining:
            self.probes.pause = 0

    def _update(self, samples: np.ndarray) -> None:
        self._pairs.add(samples)
        ratio, variance = self._pairs.estimate(self._ratio)
        self._is_rough = variance > _PRECISE
        refined = self._moments.ratio
        agrees = abs(refined - ratio) ** 2 < _SIGNIFICANT * variance and 0 < abs(refined) < _MAX_RATIO
        self._ratio = refined if self._is_rough and agrees else ratio
