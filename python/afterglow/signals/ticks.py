"""Marks the symbols of a long signal from its start, of which an examination reads only some."""

import math

import numpy as np

from .examination import Examination, examine

# A part has at most so many symbols, and seconds times Hz. An examination reads more of both.
_PART_SYMBOLS = 800
_PART_CELLS = 3000
_OVERLAP_SYMBOLS = 30  # to either side of a part, since an examination leaves out the edges
_MAX_PARTS = 12
_RATE_TOLERANCE = 0.01  # within which a part has the same clock


def ticks_of(signal: np.ndarray, is_off: np.ndarray, rate: float, time: float, examination: Examination) -> np.ndarray:
    """The second of each symbol's middle. `signal` has `rate` samples a second from `time` on, and `is_off` as many."""
    symbol_rate = examination.description.symbol_rate
    known = examination.ticks
    if known is None or not symbol_rate:
        return np.empty(0)
    onset = time + is_off.argmin() / rate
    ending = time + (len(is_off) - is_off[::-1].argmin()) / rate
    overlap = _OVERLAP_SYMBOLS / symbol_rate
    if known[-1] - known[0] > ending - onset - overlap:
        return known

    length = min(_PART_SYMBOLS / symbol_rate, _PART_CELLS / (examination.high - examination.low))
    parts: list[np.ndarray] = []
    for start in np.arange(onset, ending, length)[:_MAX_PARTS].tolist():
        first = max(0, round((min(start, ending - length) - overlap - time) * rate))
        end = round((start + length + overlap - time) * rate)
        part = examine(signal[first:end], rate, time=time + first / rate)
        is_same_clock = math.isclose(part.description.symbol_rate or 0, symbol_rate, rel_tol=_RATE_TOLERANCE)
        ticks = part.ticks if part.ticks is not None and is_same_clock else known
        after = parts[-1][-1] + 0.5 / symbol_rate if parts else -math.inf
        ticks = ticks[(after < ticks) & (ticks < start + length)]
        if len(ticks):
            parts.append(ticks)
    return np.concatenate(parts) if parts else known
