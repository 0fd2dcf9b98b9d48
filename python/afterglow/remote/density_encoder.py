"""Chooses when a viewer gets the density, and how finely."""

import math
import weakref
from typing import Any

import numpy as np

from ..core.settings import DENSITY_LEVELS
from ..core.update import Density
from .density import MAX_DETAIL
from .messages import Array, size_of
from .snapshot import Coded, Snapshot

_SHARE, _BYTES, _MAX_SHARE = 0.08, 3000, 0.3  # of the pictures' rate, plus so many a second
_CELLS_PER_BYTE = 14  # for each byte a second that it has; it then changes about twice a second


def density_rate(rate: float) -> float:
    """Its part of the pictures' bytes a second."""
    return min(_SHARE * rate + _BYTES, _MAX_SHARE * rate)


def coded_density(snapshot: Snapshot, detail: int, before: Coded | None = None) -> dict[str, Any]:
    assert snapshot.update.density
    now, about = snapshot.density(detail), {"detail": detail, "weight": snapshot.update.density.weight}
    if not before or before.codes.shape != now.codes.shape:
        steps = snapshot.shared(now.serial, lambda: Array(np.diff(now.codes, prepend=np.int8(0))))
        return {"density": about | {"steps": steps}}

    def changes() -> Array | None:
        return Array(found) if (found := now.codes - before.codes).any() else None

    array = snapshot.shared((before.serial, now.serial), changes)
    return {"density": about | {"changes": array}} if array else {}


class DensityEncoder:
    def __init__(self) -> None:
        self._grid: object = None
        self._source: weakref.ref[Density] | None = None  # weak, or each stalled viewer would keep its own
        self._sent: Coded | None = None
        self._detail, self._credit = MAX_DETAIL, 0.0  # bytes

    def changes(self, snapshot: Snapshot, rate: float, seconds: float) -> dict[str, Any]:
        """It has had `rate` bytes a second for the `seconds` since the last call. A new grid does not wait."""
        density, self._credit = snapshot.update.density, min(self._credit + rate * seconds, rate / 4)
        is_anew, self._grid = snapshot.grid != self._grid, snapshot.grid
        is_sent = self._source is not None and self._source() is density
        if not (density and (is_anew or (self._credit > 0 and not is_sent))):
            return {}
        wanted = math.log2(DENSITY_LEVELS * density.codes.shape[1] / (_CELLS_PER_BYTE * rate))
        if not self._detail - 1.3 < wanted <= self._detail + 0.3:  # or a wavering rate would keep changing it
            self._detail = min(max(0, math.ceil(wanted)), MAX_DETAIL)
        found = coded_density(snapshot, self._detail, None if is_anew else self._sent)
        self._source = weakref.ref(density)
        self._sent = snapshot.density(self._detail)
        self._credit = max(self._credit - size_of(found), -rate)
        return found
