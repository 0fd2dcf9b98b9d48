"""Tracks standing signals: those that stay over a trigger's mask.

Their bins are *set aside*: they cannot fire the trigger, so that the other bins, which stay *armed*, still can.
"""

import numpy as np

# A modulated signal does not fill all of its bins at every moment, so a bin counts as its own for this long.
MEMORY_SECONDS = 0.5
# A signal's edges lie near the mask and would keep crossing it, so a *guard* is set aside too, on either side.
_GUARD_BINS = 4  # half of the default window's main lobe
_GUARD_SHARE = 0.1  # of the signal's width


class StandingSignals:
    """Decides which bins are set aside. Each run of neighbouring ones is one signal."""

    def __init__(self, aside: np.ndarray) -> None:
        """`aside` has a boolean for each bin, and is changed in place."""
        self._aside = aside
        # For how long each bin has been watched since it was last over the mask.
        self._clear_seconds = np.full(len(aside), np.inf, np.float32)

    def follow(self, bins: slice, is_over: np.ndarray, seconds: float, is_violated: bool) -> None:
        """Takes which of the `bins` were over the mask in the last `seconds`, and whether a violation is going on.

        What is set aside moves with a signal that drifts, and is armed again as soon as the signal has gone.
        """
        aside = self._aside[bins]
        clear_seconds = self._clear_seconds[bins]
        clear_seconds += seconds
        # These stay aside whatever follows. Armed now, they would fire again for a burst that has fired already.
        still_over = aside & is_over
        if (is_over & ~aside).any():
            # A burst in the armed bins may reach into a guard. That must not pass for a drift of the standing signal,
            # so of the bins that are aside, only those count that were the signal's already.
            is_over = is_over & (~aside | (clear_seconds < MEMORY_SECONDS))
        clear_seconds[is_over] = 0

        # A signal is the bins that were lately over the mask, in a run of bins aside of which some are over it now.
        is_signal = _runs_with(aside, is_over) & (clear_seconds < MEMORY_SECONDS)
        clear_seconds[aside & ~is_signal] = np.inf
        if not is_violated:  # the armed bins' times are needed only for `set_violation_aside`
            clear_seconds[~aside] = np.inf
        aside[:] = _with_guards(is_signal) | still_over

    def set_violation_aside(self, bins: slice) -> None:
        """Sets aside those of the `bins` that have lately been over the mask. A guard reaches into the next tuning."""
        wider = slice(max(0, bins.start - _GUARD_BINS), bins.stop + _GUARD_BINS)
        self._aside[wider] |= _with_guards(self._clear_seconds[wider] < MEMORY_SECONDS)


def _runs(flags: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """The first index of each run of true flags, and its end."""
    edges = np.flatnonzero(np.diff(flags, prepend=False, append=False))
    return edges[::2], edges[1::2]


def _covered(firsts: np.ndarray, ends: np.ndarray, count: int) -> np.ndarray:
    """Which of `count` indices lie in any of those runs, which may overlap and reach outside."""
    steps = np.bincount(firsts.clip(0, count), minlength=count + 1)
    steps -= np.bincount(ends.clip(0, count), minlength=count + 1)
    return np.cumsum(steps[:-1]) > 0


def _runs_with(flags: np.ndarray, marks: np.ndarray) -> np.ndarray:
    """The runs of `flags` that hold any of the `marks`."""
    firsts, ends = _runs(flags)
    marks_before = np.append(0, np.cumsum(marks))
    is_marked = marks_before[ends] > marks_before[firsts]
    return _covered(firsts[is_marked], ends[is_marked], len(flags))


def _with_guards(is_signal: np.ndarray) -> np.ndarray:
    """The signals' bins with their guards: _GUARD_BINS on either side, and a share of each signal's width more."""
    count = len(is_signal)
    firsts, ends = _runs(is_signal)
    # Widening joins runs that lie close together, so a signal with holes counts as one.
    firsts, ends = _runs(_covered(firsts - _GUARD_BINS, ends + _GUARD_BINS, count))
    widths = np.maximum(0, ends - firsts - 2 * _GUARD_BINS)
    guards = (_GUARD_SHARE * widths).astype(int)
    return _covered(firsts - guards, ends + guards, count)
