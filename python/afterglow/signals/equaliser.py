"""A blind equaliser for PSK and QAM. Without it, QPSK with an echo would look like 16-QAM."""

import numpy as np
from numpy.lib.stride_tricks import sliding_window_view
from scipy.linalg import cho_factor, cho_solve

from .arithmetic import power_of

_MAX_REACH = 6  # taps to either side, half a symbol apart
_SYMBOLS_PER_TAP = 16  # with fewer, it would fit the noise
_ROUNDS = 6
_LOADING = 1e-3  # of the power, added to each tap's, since half of the taps' band is empty
_MIN_GAIN = 0.85  # it is used only if it leaves less than this share of the amplitude's scatter


def equalised(symbols: np.ndarray, between: np.ndarray) -> np.ndarray:
    """The symbols, less what echoes and the pulse's shape add from their neighbours. `between` lie midway after them.

    The taps are fitted by least squares so that the amplitude becomes constant (the constant modulus algorithm).
    """
    reach = min(_MAX_REACH, len(symbols) // _SYMBOLS_PER_TAP // 2)
    if not reach:
        return symbols
    halves = np.pad(np.column_stack([symbols, between]).ravel(), reach)
    inputs = np.array(sliding_window_view(halves, 2 * reach + 1)[::2].T, complex, order="C")  # (taps, symbols)
    conjugates = inputs.conj()
    products = np.einsum("is,js->ij", conjugates, inputs)
    energy = max(len(symbols), products.diagonal().real.mean())  # which keeps the sum positive definite in any case
    factor = cho_factor(products + _LOADING * energy * np.eye(2 * reach + 1))
    outputs = symbols
    for _ in range(_ROUNDS):
        wanted = outputs / np.maximum(np.abs(outputs), 1e-9)
        taps = cho_solve(factor, np.einsum("ts,s->t", conjugates, wanted))
        outputs = np.einsum("ts,t->s", inputs, taps)
    outputs = outputs / np.sqrt(np.mean(power_of(outputs)))
    is_better = np.var(np.abs(outputs)) < _MIN_GAIN * np.var(np.abs(symbols))
    return np.asarray(outputs if is_better else symbols)
