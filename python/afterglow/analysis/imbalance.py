"""Measures a radio's I/Q imbalance from pairs of bins at opposite frequencies.

A radio with the imbalance w turns a signal x into x + w conj(x). The product X(f) X(-f) of a pair of bins then averages
w / (1 + |w|²) times the sum of their powers. That factor is called the ratio here.
docs/contributing/compensation.md has the reasons for each rule.
"""

import math
from typing import NamedTuple

import numpy as np

from ..core.windows import window_taps
from .probes import PART, ProbePart, Probes

_POINTS = 256  # of the spectra that a probe is cut into
_WINDOW = window_taps("blackman-harris", _POINTS).astype(complex)
# The pairs' bins, at +f and at -f. Bins near the centre or the edges are left out, because the window's main lobe
# would reach from one partner to the other.
_UPPER = slice(5, 124)
_LOWER = slice(-5, -124, -1)
_PAIRS = _UPPER.stop - _UPPER.start
_SHORTEST_PROBE = 4 * _POINTS
# The longest pause is the longer of these two. An imbalance changes slowly, and its probes cost more than the offset's.
_PAUSE_SAMPLES = 2**26
_PAUSE_SECONDS = 4.0
_MEMORY = 0.95  # the factor by which the pairs' sums fade with each probe that is added
_MAX_VALUE = 1e10  # of I or Q, past which a spectrum is invalid

# A pair is one-sided if one bin has this many times the other's power: 15 dB. AM or BPSK at the centre has equal sides.
_ONE_SIDED = 30.0
# Images must explain this share of the power in the one-sided pairs' weaker bins. BPSK at the centre that lies under a
# one-sided signal can seem to explain up to 1/30.
_MIN_COHERENCE = 0.1
_MAX_RATIO = 0.18  # the ratio of an image at -15 dBc. Real-valued samples have 0.5.
# A sum over pairs is significant if its square is this many times its variance. Neighbouring bins are correlated, which
# the variance leaves out, so chance still gets that far once in a million.
_SIGNIFICANT = 40.0
_OUTLIER = 20.0  # one pair is an outlier if its squared deviation is this many times its variance
_LEAKAGE = 1e-8  # the window's side lobes put less than this share of all the power into any pair

_MAX_PRECISE_VARIANCE = 3e-8  # a ratio with more variance is rough. This much leaves images near -70 dBc.
_REFINING_PROBES = 120  # in a meter's life, which is nearly 2**21 samples; a multiple of _PROBES_PER_UPDATE
_PROBES_PER_UPDATE = 8  # while refining; at other times every probe updates the ratio


class _Estimate(NamedTuple):
    """The ratio that the pairs give."""

    ratio: complex
    variance: float  # of the ratio. It is given as 0 for a ratio that `_Moments` must not refine.


class _Pairs:
    """Fading sums over spectra, with a value for each pair."""

    def __init__(self) -> None:
        self._upper = np.zeros(_PAIRS)  # the power at +f
        self._lower = np.zeros(_PAIRS)  # the power at -f
        self._products = np.zeros(_PAIRS, complex)  # X(f) X(-f)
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
        """The ratio of the images of one-sided signals, or else that of the noise, or else 0.

        `present` is the ratio now in use.
        """
        from_images = self._from_images()
        if from_images is not None:
            return from_images
        if self._are_alike():
            return self._from_noise(present)
        return _Estimate(0j, 0.0)

    def _from_images(self) -> _Estimate | None:
        """The ratio of the one-sided pairs, or None unless their weaker bins clearly hold images of the stronger."""
        stronger = np.maximum(self._upper, self._lower)
        weaker = np.minimum(self._upper, self._lower)
        one_sided = stronger > _ONE_SIDED * weaker
        product = self._products[one_sided].sum()
        variance = self._variances[one_sided].sum()
        if abs(product) ** 2 <= _SIGNIFICANT * variance:
            return None
        coherence = abs(product) ** 2 / (stronger[one_sided].sum() * weaker[one_sided].sum())
        if coherence <= _MIN_COHERENCE:
            return None
        powers = stronger + weaker
        ratio = complex(product / powers[one_sided].sum())
        # If the other pairs contradict this ratio, the whole band must not refine it. For example, noise that is added
        # after the mixer has no imbalance, and would dilute the whole band's ratio.
        others_deviation = self._products[~one_sided].sum() - ratio * powers[~one_sided].sum()
        if abs(others_deviation) ** 2 > _SIGNIFICANT * self._variances[~one_sided].sum():
            return _Estimate(ratio, 0.0)
        return _Estimate(ratio, variance * (1 - coherence) / powers[one_sided].sum() ** 2)

    def _are_alike(self) -> bool:
        """Whether all pairs have one small ratio, as noise gives. AM or BPSK at the centre gives some a larger one."""
        powers = self._upper + self._lower
        if not powers.any():
            return False
        ratio = self._products.sum() / powers.sum()
        deviations = abs(self._products - ratio * powers) ** 2
        return abs(ratio) < _MAX_RATIO and bool((deviations < _OUTLIER * self._variances).all())

    def _from_noise(self, present: complex) -> _Estimate:
        """The ratio of all pairs together, if it differs significantly from 0 or from `present`. Else `present`."""
        power = self._upper.sum() + self._lower.sum()
        ratio = complex(self._products.sum() / power)
        variance = self._variances.sum() / power**2
        if max(abs(ratio), abs(ratio - present)) ** 2 > _SIGNIFICANT * variance:
            return _Estimate(ratio, variance)
        return _Estimate(present, 0.0)


class _Moments:
    """Estimates the ratio of the whole band at once, as E[z²] / (2 E[|z|²]) of the samples z less their mean.

    That costs little enough to run on every sample, but AM or BPSK at the centre fools it.
    """

    def __init__(self) -> None:
        self.probe_count = 0
        self._squares = 0j
        self._energy = 0.0

    @property
    def ratio(self) -> complex:
        return self._squares / (2 * self._energy) if self._energy else 0j

    def add(self, samples: np.ndarray) -> None:
        centred = samples - samples.mean()
        self.probe_count += 1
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
        self._is_rough = False  # whether the variance of the pairs' last estimate was over _MAX_PRECISE_VARIANCE

    @property
    def imbalance(self) -> complex:
        """The imbalance w, from solving ratio = w / (1 + |w|²)."""
        return 2 * self._ratio / (1 + math.sqrt(1 - 4 * abs(self._ratio) ** 2))

    @property
    def _is_refining(self) -> bool:
        return self._is_rough and self._moments.probe_count < _REFINING_PROBES

    def add(self, probe: ProbePart) -> None:
        """Takes a whole probe, and ignores one with invalid samples, or with a stretch of real ones."""
        is_valid = abs(probe.samples.view(np.float32)).max() <= _MAX_VALUE  # false for NaN too
        has_q_throughout = probe.samples.imag.reshape(-1, _POINTS).any(axis=1).all()
        if not (is_valid and has_q_throughout):
            return
        if self._is_refining:
            self._moments.add(probe.samples)
        # Refining only ever ends at an update, so at other times the count rests on a multiple and this is true.
        if self._moments.probe_count % _PROBES_PER_UPDATE == 0:
            self._update(probe.samples)
        if self._is_refining:
            self.probes.pause = 0

    def _update(self, samples: np.ndarray) -> None:
        """Adds a probe to the pairs, and takes their ratio. If that is rough, the moments' is taken if it agrees."""
        self._pairs.add(samples)
        ratio, variance = self._pairs.estimate(self._ratio)
        self._is_rough = variance > _MAX_PRECISE_VARIANCE
        refined = self._moments.ratio
        agrees = abs(refined - ratio) ** 2 < _SIGNIFICANT * variance and 0 < abs(refined) < _MAX_RATIO
        self._ratio = refined if self._is_rough and agrees else ratio
