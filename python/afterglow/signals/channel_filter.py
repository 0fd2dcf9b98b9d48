"""Centres, filters and decimates one channel on the host, by overlap-save.

Unlike the device's down-converter it has nothing to set up, which suits a new channel for every burst.
"""

import math

import numpy as np
import scipy.fft
import scipy.special

from ..core.rounding import divide_up
from ..core.samples import NO_SAMPLES

# The skirts are error functions, so the impulse response is a sinc under a Gaussian.
_SKIRT_SIGMAS = 5.4  # times the square root of 2; that makes the stopband 80 dB, and the passband flat to 0.001 dB
_REACH_CYCLES = 5.0  # of the skirt's width, after which the impulse response is as far down
_MAX_SAMPLE = 1e12  # the square of a larger one could overflow
_MIN_STEP = 512  # outputs of one transform, so that small ones are not mostly overhead
_STEP_PER_REACH = 6  # so that a quarter of each transform at most is overlap


class ChannelFilter:
    """A stream's channel, moved to 0 Hz. Output n is centred on input `n * decimation`, and zeros come before those."""

    def __init__(self, sample_rate: float, center: float, width: float, skirt: float, decimation: int) -> None:
        """The channel is flat over `width` Hz around `center`, and is gone `skirt` Hz further out.

        `center` is counted from the stream's own. A channel that does not fit into the new rate is narrowed.
        """
        self.sample_rate = sample_rate / decimation
        skirt = min(skirt, self.sample_rate / 4)
        width = min(width, self.sample_rate - 2 * skirt)
        self._decimation = decimation
        self._turns = center / self.sample_rate  # of the oscillator, per output
        self._edge = (width + skirt) / 2 / self.sample_rate  # where the gain is a half, as a share of the new rate
        self._skirt = skirt / self.sample_rate
        self._reach = math.ceil(_REACH_CYCLES / self._skirt)  # outputs, to either side
        # The inputs from the next output's reach on.
        self._waiting: np.ndarray = np.zeros(self._reach * decimation, np.complex64)
        self._made = 0  # outputs

    def process(self, samples: np.ndarray = NO_SAMPLES, is_last: bool = False) -> np.ndarray:
        """Returns the complex64 outputs that these inputs complete. After the last input, zeros complete the rest."""
        inputs = np.concatenate([self._waiting, samples], dtype=np.complex64)
        _zero_invalid(inputs)
        count = divide_up(len(inputs), self._decimation) - (1 if is_last else 2) * self._reach
        if count <= 0:
            self._waiting = inputs
            return NO_SAMPLES
        self._waiting = inputs[count * self._decimation :].copy()
        outputs = self._filtered(inputs, count)
        self._made += count
        return outputs

    def _filtered(self, inputs: np.ndarray, count: int) -> np.ndarray:
        """The next `count` outputs. Each frame is transformed, and only the channel's bins are transformed back."""
        decimation = self._decimation
        reach = self._reach
        frame_count = divide_up(count, max(_MIN_STEP, _STEP_PER_REACH * reach))
        step = divide_up(count, frame_count)
        size = scipy.fft.next_fast_len(step + 2 * reach)  # of a frame, in outputs

        padded = np.zeros(((frame_count - 1) * step + size) * decimation, np.complex64)
        padded[: len(inputs)] = inputs
        frames = np.lib.stride_tricks.sliding_window_view(padded, size * decimation)[:: step * decimation]
        spectra = scipy.fft.fft(frames)

        nearest_bin = round(self._turns * size)
        bins = nearest_bin + scipy.fft.ifftshift(np.arange(size) - size // 2)
        distances = np.abs(bins / size - self._turns)
        gains = scipy.special.erfc(_SKIRT_SIGMAS * (distances - self._edge) / self._skirt) / 2 / decimation
        outputs = scipy.fft.ifft(spectra[:, bins % (size * decimation)] * gains.astype(np.float32))

        # Choosing the bins has shifted each frame by a whole number of them, from a phase of 0. This does the rest.
        frame_starts = self._made - reach + step * np.arange(frame_count)
        places = reach + np.arange(step)
        frame_phases = _oscillator(self._turns * frame_starts)
        fine_phases = _oscillator((self._turns - nearest_bin / size) * places)
        return (outputs[:, reach : reach + step] * np.outer(frame_phases, fine_phases)).ravel()[:count]


def _zero_invalid(samples: np.ndarray) -> None:
    """Puts 0 for each sample that is NaN or huge. One of those would spoil its whole frame, and whatever follows."""
    parts = samples.view(np.float32)
    with np.errstate(all="ignore"):
        if not (parts.min(initial=0) > -_MAX_SAMPLE and parts.max(initial=0) < _MAX_SAMPLE):
            samples[~(np.abs(samples) < _MAX_SAMPLE)] = 0


def _oscillator(turns: np.ndarray) -> np.ndarray:
    return np.exp(-2j * np.pi * turns).astype(np.complex64)
