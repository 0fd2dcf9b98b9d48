"""Measures a radio's I/Q imbalance from pairs of bins at opposite frequencies.

If a radio makes x + w conj(x) of a signal x, a pair's product averages w / (1 + |w|²) times the sum of its powers.
That share is called the ratio here. docs/contributing/compensation.md has the reasons for each rule.
"""

import math

import numpy as np

from ..core.windows import window_taps
from .probes import PART, Part, Probes

_POINTS = 256  # of the spectra that a probe is cut into
_PAIRS = np.arange(5, _POINTS // 2 - 4)  # the upper bins. The others share the window's main lobe with their partners.
_SHORTEST_PROBE = 4 * _POINTS
_MAX_PAUSE = 2**25  # samples. The host's work is then a few per cent on a GPU.
_MEMORY = 0.95  # what each probe leaves of those before it
_MAX_POWER = 1e20  # of a bin, past which a spectrum is invalid

_ONE_SIDED = 30.0  # a pair's greater power over its lesser: 15 dB. AM or BPSK at the centre has equal sides.
_MIN_COHERENCE = 0.1  # the image's share of the weaker sides. Under a one-sided signal, BPSK can pass for 1/30.
_MAX_RATIO = 0.18  # that of an image at -15 dBc. Real samples have 0.5.
_SIGNIFICANT = 40.0  # a sum's square over its variance. Chance gives that once in a million, as neighbours are alike.
_OUTLIER = 20.0  # the same for one pair
_RIPPLE = 0.25  # by this share a radio's ratio may differ from pair to pair
_LEAKAGE = 1e-8  # of all the power; the window's side lobes put less into any pair


class ImbalanceMeter:
    """Follows the imbalance of one tuning. It stays 0 until the stream shows one beyond doubt."""

    def __init__(self) -> None:
        self.probes = Probes(_SHORTEST_PROBE, PART, _MAX_PAUSE)
        self._ratio = 0j
        # Fading sums over spectra, with a value for each pair.
        self._upper = np.zeros(len(_PAIRS))  # power
        self._lower = np.zeros(len(_PAIRS))
        self._products = np.zeros(len(_PAIRS), complex)
        self._variances = np.zeros(len(_PAIRS))  # of `_products`, if the phases were random

    @property
    def imbalance(self) -> complex:
        return 2 * self._ratio / (1 + math.sqrt(1 - 4 * abs(self._ratio) ** 2))

    def add(self, probe: Part) -> None:
        """Takes a whole probe, and ignores one with invalid samples."""
        with np.errstate(all="ignore"):
            spectra = np.fft.fft(probe.samples.reshape(-1, _POINTS) * window_taps("blackman-harris", _POINTS))
            power = spectra.real**2 + spectra.imag**2
        if not power.max() <= _MAX_POWER:
            return
        upper = power[:, _PAIRS]
        lower = power[:, -_PAIRS]
        self._upper = _MEMORY * self._upper + upper.sum(axis=0)
        self._lower = _MEMORY * self._lower + lower.sum(axis=0)
        self._products = _MEMORY * self._products + (spectra[:, _PAIRS] * spectra[:, -_PAIRS]).sum(axis=0)
        variances = (upper * lower).sum(axis=0) + (_LEAKAGE * power.sum()) ** 2
        self._variances = _MEMORY**2 * self._variances + variances
        self._ratio = self._next_ratio()

    def _next_ratio(self) -> complex:
        """The ratio of the images of one-sided signals, or else that of the noise, or else 0."""
        stronger = np.maximum(self._upper, self._lower)
        weaker = np.minimum(self._upper, self._lower)
        pairs = stronger > _ONE_SIDED * weaker
        product = self._products[pairs].sum()
        is_coherent = abs(product) ** 2 > _MIN_COHERENCE * stronger[pairs].sum() * weaker[pairs].sum()
        if is_coherent and abs(product) ** 2 > _SIGNIFICANT * self._variances[pairs].sum():
            return complex(product / (stronger + weaker)[pairs].sum())
        return self._ratio_of_noise() if self._are_pairs_alike() else 0j

    def _are_pairs_alike(self) -> bool:
        """Whether all pairs have one small ratio, as noise gives. AM or BPSK at the centre gives some a larger one."""
        powers = self._upper + self._lower
        if not powers.any():
            return False
        ratio = self._products.sum() / powers.sum()
        expected = ratio * powers
        allowed = _OUTLIER * self._variances + abs(_RIPPLE * expected) ** 2
        return abs(ratio) < _MAX_RATIO and bool((abs(self._products - expected) ** 2 < allowed).all())

    def _ratio_of_noise(self) -> complex:
        """The ratio of all pairs. The present one stays if chance could explain them both with it and with none."""
        product = self._products.sum()
        power = self._upper.sum() + self._lower.sum()
        deviation = max(abs(product), abs(product - self._ratio * power))
        if deviation**2 > _SIGNIFICANT * self._variances.sum():
            return complex(product / power)
        return self._ratio
