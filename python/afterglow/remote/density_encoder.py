"""Chooses when a viewer gets the density, and how finely."""

import math
import weakref
from typing import Any

import numpy as np

from ..core.geometry import DENSITY_LEVELS
from ..core.update import Density
from .density import MAX_DETAIL
from .messages import Array, size_of
from .snapshot import Coded, Snapshot

_SHARE = 0.08  # of the pictures' rate, which the density gets
_BYTES = 3000  # a second, that it gets besides, so that a thin link still has one
_MAX_SHARE = 0.3
_WAVER = 0.3  # details by which the wanted one may stray, or a wavering rate would keep changing it
_CELLS_PER_BYTE = 14  # for each byte a second that it has; it then changes about twice a second


def density_rate(rate: float) -> float:
    """Returns the density's part of the pictures' bytes a second."""
    return min(_SHARE * rate + _BYTES, _MAX_SHARE * rate)


def coded_density(snapshot: Snapshot, detail: int, before: Coded | None = None) -> dict[str, Any]:
    """Returns a picture's field for the density: its changes since `before`, or else all of it."""
    assert snapshot.update.density
    now = snapshot.density(detail)
    about = {"detail": detail, "weight": snapshot.update.density.weight}
    if not before or before.codes.shape != now.codes.shape:
        steps = snapshot.shared(now.serial, lambda: Array(np.diff(now.codes, prepend=np.int8(0))))
        return {"density": about | {"steps": steps}}

    def changes() -> Array | None:
        found = now.codes - before.codes
        return Array(found) if found.any() else None

    array = snapshot.shared((before.serial, now.serial), changes)
    return {"density": about | {"changes": array}} if array else {}


class DensityEncoder:
    """Knows which density one viewer has, and how many bytes the next may take."""

    def __init__(self) -> None:
        self._grid: object = None
        self._source: weakref.ref[Density] | None = None  # weak, or each stalled viewer would keep its own
        self._sent: Coded | None = None
        self._detail = MAX_DETAIL
        self._credit = 0.0  # bytes

    def changes(self, snapshot: Snapshot, rate: float, seconds: float) -> dict[str, Any]:
        """Returns the density's field, if `seconds` more at `rate` bytes a second pay for it, or its grid is new."""
        density = snapshot.update.density
        self._credit = min(self._credit + rate * seconds, rate / 4)
        is_anew = snapshot.grid != self._grid
        self._grid = snapshot.grid
        is_sent = self._source is not None and self._source() is density
        if not (density and (is_anew or (self._credit > 0 and not is_sent))):
            return {}
        wanted = math.log2(DENSITY_LEVELS * density.codes.shape[1] / (_CELLS_PER_BYTE * rate))
        if not self._detail - 1 - _WAVER < wanted <= self._detail + _WAVER:
            self._detail = min(max(0, math.ceil(wanted)), MAX_DETAIL)
        found = coded_density(snapshot, self._detail, None if is_anew else self._sent)
        self._source = weakref.ref(density)
        self._sent = snapshot.density(self._detail)
        self._credit = max(self._credit - size_of(found), -rate)
        return found
