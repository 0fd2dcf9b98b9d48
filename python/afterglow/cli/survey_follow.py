"""--follow, which prints a survey's emissions as they come, and --known, which leaves the usual ones out."""

import json
from collections import deque
from pathlib import Path

import numpy as np

from ..core.emission import Emission, listed, table_of
from ..stages.detector import files
from ..stages.detector.emitters import is_like
from . import terminal

_KNOWN_SLACK = 2  # from one day to the next, an emitter drifts further than within a survey
_LASTING_SECONDS = 0.5  # after which a signal is told though it is still on; packets are over by then
# With a long window the detector lags. It is then enough that a signal began so long ago, and has lasted a while.
_OVERDUE_SECONDS = 0.8
_MIN_OVERDUE_LENGTH = 0.1
_MAX_TOLD = 4096  # signals that are on at once, which is more than the detector follows


class KnownEmitters:
    """The emitters of earlier surveys."""

    def __init__(self, paths: list[Path]) -> None:
        self._bands = np.concatenate([np.empty((0, 2)), *map(files.load_bands, paths)])  # Hz: frequency and width

    def others(self, table: np.ndarray) -> np.ndarray:
        """The emissions of a table that belong to none of them."""
        frequencies = table[:, 4].copy()
        widths = table[:, 3] - table[:, 2]
        is_known = np.zeros(len(table), np.bool_)
        if len(table) < len(self._bands):  # the loop runs over the shorter list
            for row, (frequency, width) in enumerate(zip(frequencies, widths, strict=True)):
                is_known[row] = is_like(self._bands[:, 0], self._bands[:, 1], frequency, width, _KNOWN_SLACK).any()
        else:
            for frequency, width in self._bands:
                is_known |= is_like(frequencies, widths, frequency, width, _KNOWN_SLACK)
        return np.asarray(table[~is_known])


class Follower:
    """Prints emissions as lines of JSON, each at once."""

    def __init__(self, known: KnownEmitters) -> None:
        self._known = known
        self._told: deque[Emission] = deque(maxlen=_MAX_TOLD)  # as they were when they were printed

    def tell_ended(self, table: np.ndarray) -> None:
        """Prints a table of emissions that have ended, and forgets those of them that were told while they were on."""
        for emission in listed(table):
            _print(emission._asdict())
            for told in [told for told in self._told if _is_end_of(told, emission)]:
                self._told.remove(told)

    def tell_lasting(self, active: tuple[Emission, ...], now: float) -> None:
        """Prints, once and with no `stop`, each new signal that stays on. A carrier may never end."""
        lasting = table_of(each for each in active if _is_lasting(each, now))
        for emission in listed(self._known.others(lasting)):
            if not any(_goes_on(told, emission) for told in self._told):
                self._told.append(emission)
                _print(emission._asdict() | {"stop": None})


def _is_lasting(emission: Emission, now: float) -> bool:
    """Whether a signal that is still on has lasted long enough to be told. `now` is the stream's time in seconds."""
    is_overdue = now - emission.start >= _OVERDUE_SECONDS
    return emission.stop - emission.start >= (_MIN_OVERDUE_LENGTH if is_overdue else _LASTING_SECONDS)


def _goes_on(told: Emission, emission: Emission) -> bool:
    """Whether an emission is one that was told earlier, as it is now."""
    return emission.start < told.stop and emission.low <= told.frequency <= emission.high


def _is_end_of(told: Emission, ended: Emission) -> bool:
    """Whether an emission that has ended is one that was told earlier, and not a later burst that lay over it."""
    middle = (told.start + told.stop) / 2
    return _goes_on(told, ended) and ended.start < middle and ended.stop >= told.stop


def _print(fields: dict[str, float | None]) -> None:
    terminal.wipe()
    print(json.dumps(fields), flush=True)
