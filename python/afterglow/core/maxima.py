"""The local maxima of a trace, and the tones between its bins that would make them."""

import functools
from typing import NamedTuple

import numpy as np

from .geometry import FLOOR
from .measurable import is_one_fft, is_window_known
from .settings import Settings
from .windows import window_taps

_OFFSETS = np.linspace(-0.75, 0.75, 301)  # bins; past a half, since a flat top's ripple can pick the other bin
_MAX_OFFSET = 0.55  # bins; noise could tilt a maximum's neighbours by any amount
_LOBE_SIZE = 256  # of the FFT whose main lobe stands for all; its shape, in bins, hardly depends on the size
_FLOOR_ROUNDING = 0.01  # dB over the floor, up to which a bin is one that was never seen
_MAX_MISFIT = 0.15  # of the top's amplitude, by which a rectangular window's smaller neighbour may miss a tone's


class Maxima(NamedTuple):
    """A trace's local maxima, in rising frequency."""

    bins: np.ndarray
    offsets: np.ndarray  # bins, from each one's bin to its tone
    levels: np.ndarray  # dB, of the tones

    @property
    def places(self) -> np.ndarray:
        """Where the tones lie, in bins."""
        return self.bins + self.offsets


def find_maxima(levels: np.ndarray, settings: Settings) -> Maxima:
    """The local maxima of a trace in dB. A flat top counts once, at its first bin."""
    floor = FLOOR + settings.level_offset
    before = np.roll(levels, 1)
    after = np.roll(levels, -1)
    if not is_one_fft(settings):  # the two ends are no neighbours
        before[0] = floor
        after[-1] = floor
    bins = np.flatnonzero((levels > before) & (levels >= after))
    offsets, losses = _between_bins(settings.window, before[bins], levels[bins], after[bins])
    if not is_one_fft(settings):
        # Beside a bin that is not known, or with a window that is not, a tone is taken to lie on its bin.
        are_neighbours_known = np.minimum(before[bins], after[bins]) > floor + _FLOOR_ROUNDING
        is_between = are_neighbours_known & is_window_known(settings)
        offsets = np.where(is_between, offsets, 0)
        losses = np.where(is_between, losses, 0)
    return Maxima(bins, offsets, levels[bins] + losses)


def excursions(levels: np.ndarray) -> np.ndarray:
    """The dB that the trace falls on both sides of each bin, before it rises higher or has come full circle."""
    return np.minimum(_falls_to_the_left(levels), _falls_to_the_left(levels[::-1])[::-1])


def _falls_to_the_left(levels: np.ndarray) -> np.ndarray:
    falls: list[float] = []
    stack: list[tuple[float, float]] = []  # a level, and the least since the higher one before it
    for level in levels.tolist() * 2:  # in the second round, every bin has a full circle on its left
        least = level
        while stack and stack[-1][0] <= level:
            least = min(least, stack.pop()[1])
        stack.append((level, least))
        falls.append(level - least)
    return np.array(falls[len(levels) :])


@functools.cache
def _main_lobe(window: str) -> tuple[np.ndarray, np.ndarray]:
    """Two tables of dB, for a tone at each of `_OFFSETS` from a bin: the tilt of its neighbours, and its loss.

    The tilt is the bin above less the bin below.
    """

    def response(offsets: np.ndarray) -> np.ndarray:
        turns = np.outer(offsets, np.arange(_LOBE_SIZE) / _LOBE_SIZE)
        amplitudes = np.einsum("ot,t->o", np.exp(2j * np.pi * turns), window_taps(window, _LOBE_SIZE))
        return np.asarray(20 * np.log10(np.abs(amplitudes) + 1e-30))

    return response(_OFFSETS - 1) - response(_OFFSETS + 1), -response(_OFFSETS)


def _between_bins(window: str, before: np.ndarray, top: np.ndarray, after: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """The bins from `top` to the tone, and the dB that it loses there. A parabola would fit no window exactly."""
    tilts, losses = _main_lobe(window)
    if window == "rectangular":
        offsets = _rectangular_offsets(before, top, after)
    else:
        offsets = np.interp(after - before, tilts, _OFFSETS)
    offsets = np.clip(offsets, -_MAX_OFFSET, _MAX_OFFSET)
    return offsets, np.interp(offsets, _OFFSETS, losses)


def _rectangular_offsets(before: np.ndarray, top: np.ndarray, after: np.ndarray) -> np.ndarray:
    """The bins from `top` to the tone. This window's tilt does not grow steadily, but its larger neighbour does."""
    smaller = 10 ** ((np.minimum(before, after) - top) / 20)
    larger = 10 ** ((np.maximum(before, after) - top) / 20)
    distance = larger / (1 + larger)
    # A tone also fixes the smaller one. Noise, which is flat, would read as a tone between two bins.
    is_tone = np.abs(smaller - distance / (1 + distance)) < _MAX_MISFIT
    return np.where(is_tone, np.sign(after - before) * distance, 0)
