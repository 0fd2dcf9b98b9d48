"""Changes a stream's rate by any ratio, which may drift."""

import math

import numpy as np

_ZERO_CROSSINGS = 16  # of the sinc, to either side; it is flat to 0.42 of the lower rate
_KAISER_BETA = 8.0  # for a stopband of 80 dB
_PHASES = 2048  # between two inputs; taking the nearest leaves an error under -60 dB
_MAX_OUTPUTS = 4096  # at a time, since each takes a copy of its inputs


class Resampler:
    """Interpolates with a windowed sinc. The first output is centred on the first input, and zeros come before that."""

    def __init__(self, step: float) -> None:
        """`step` is the inputs per output. It may be changed by a per cent or so between two calls."""
        self.step = step
        stretch = max(1.0, step)
        self._reach = math.ceil(_ZERO_CROSSINGS * stretch)  # inputs, to either side
        # For each phase, the distance of each input from the output: shape (_PHASES + 1, 2 * reach).
        distances = np.arange(1 - self._reach, self._reach + 1) - np.linspace(0, 1, _PHASES + 1)[:, np.newaxis]
        taps = np.sinc(distances / stretch) * np.i0(_KAISER_BETA * np.sqrt(1 - (distances / self._reach) ** 2))
        self._taps = (taps / taps.sum(axis=1, keepdims=True)).astype(np.float32)
        self._waiting: np.ndarray = np.zeros(self._reach - 1, np.float32)
        self._place = 0.0  # of the next output, in inputs after `_waiting[reach - 1]`

    def process(self, samples: np.ndarray, is_last: bool = False) -> np.ndarray:
        """Returns the outputs that these float32 or complex64 inputs complete. After the last, zeros do the rest."""
        ending = np.zeros(self._reach if is_last else 0, np.float32)
        inputs = np.concatenate([self._waiting, samples, ending])
        window_count = len(inputs) - 2 * self._reach + 1
        places = self._place + self.step * np.arange(max(0, math.ceil((window_count - self._place) / self.step)))
        places = places[places < window_count]  # rounding may have added one
        outputs = np.empty(len(places), inputs.dtype)
        for first in range(0, len(places), _MAX_OUTPUTS):
            outputs[first : first + _MAX_OUTPUTS] = self._interpolated(inputs, places[first : first + _MAX_OUTPUTS])

        next_place = self._place + self.step * len(places)
        used = min(int(next_place), len(inputs))
        self._waiting = inputs[used:]
        self._place = next_place - used
        return outputs

    def _interpolated(self, inputs: np.ndarray, places: np.ndarray) -> np.ndarray:
        windows = np.lib.stride_tricks.sliding_window_view(inputs, 2 * self._reach)
        wholes = places.astype(int)
        phases = np.rint((places - wholes) * _PHASES).astype(int)
        return np.einsum("ij,ij->i", windows[wholes], self._taps[phases])
