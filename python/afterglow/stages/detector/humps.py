"""Parts a spectrum at its valleys: a watershed."""

import numpy as np

from .scales import ALIKE
from .tables import Spans


def humps(places: np.ndarray, levels: np.ndarray) -> Spans:
    """Returns the humps as ranges of `levels`, which are positive. A jump in their `places` always parts two."""
    is_apart = np.ones(len(places), bool)
    is_apart[1:] = places[1:] != places[:-1] + 1
    is_border = is_apart.copy()
    is_border[1:-1] |= (levels[1:-1] < levels[:-2]) & (levels[1:-1] <= levels[2:])
    starts = np.flatnonzero(is_border)
    dips = np.where(is_apart[starts], 0, levels[starts])  # before each hump
    peaks = np.maximum.reduceat(levels, starts)
    while True:
        dips_after = np.concatenate([dips[1:], dips[:1]])  # the first is 0
        slight = np.flatnonzero(peaks < ALIKE * np.maximum(dips, dips_after))
        if not len(slight):
            return Spans(starts, np.concatenate([starts[1:], [len(levels)]])[: len(starts)])
        # Each slight hump runs into the neighbour beyond its higher dip.
        is_kept = np.ones(len(starts), bool)
        is_kept[slight + (dips_after[slight] > dips[slight])] = False
        peaks = np.maximum.reduceat(peaks, np.flatnonzero(is_kept))
        starts = starts[is_kept]
        dips = dips[is_kept]
