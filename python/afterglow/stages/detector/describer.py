"""Describes the emitters of a live table on a thread, so that neither the analysis nor a display waits."""

import logging
import math
import threading
import time

import numpy as np

from ...core.emission import EMISSIONS
from ...past.interface import Past
from ...signals.description import Description, description_text
from .descriptions import EmitterDescriptions
from .emitters import Emitter

_STOP = EMISSIONS.columns.index("stop")

_ROUND_SECONDS = 0.15  # of work, after which the thread ends
_PAUSE_SECONDS = 0.35  # between rounds, so that describing takes less than a third of one core

_log = logging.getLogger(__name__)


class BackgroundDescriber:
    """Follows a table of emissions as it grows. `version` rises whenever `of` may give something new."""

    def __init__(self) -> None:
        self.version = 0
        self._emitters = EmitterDescriptions()
        self._due = 0.0  # when the next round may begin; never while one is under way
        self._has_more = False  # whether the last round ran out of time

    @property
    def is_ready(self) -> bool:
        return time.monotonic() >= self._due

    @property
    def has_more(self) -> bool:
        """Whether `follow` has work left even on the table that it last had."""
        return self._has_more

    def of(self, emitter: Emitter) -> Description:
        return self._emitters.of(emitter)

    def text_of(self, emitter: Emitter) -> str:
        """An emitter's description for a table: "" until it has been examined, and "unknown" if that told nothing."""
        text = description_text(self.of(emitter))
        if not text and self._emitters.said_of(emitter):
            return "unknown"
        return text

    def forget(self) -> None:
        """Begins anew, as after a reset."""
        self._emitters = EmitterDescriptions()
        self.version += 1

    def follow(self, past: Past, table: np.ndarray, since: float = -math.inf) -> None:
        """Starts a round, if it `is_ready`. The past has the samples from the second `since` on."""
        if self.is_ready:
            self._due = math.inf
            kept = table[table[:, _STOP] > since]
            # It is no daemon, since a program must not end while a thread is inside the driver.
            threading.Thread(target=self._round, args=(past, kept), name="afterglow describer", daemon=False).start()

    def _round(self, past: Past, table: np.ndarray) -> None:
        """Describes the table's best emissions until its time is up. It is the whole life of one thread."""
        emitters = self._emitters  # which `forget` may replace meanwhile
        until = time.monotonic() + _ROUND_SECONDS
        self._has_more = False
        try:
            for emission in emitters.choose(table):
                describe = past.describer(emission)
                emitters.note(emission, describe())
                self.version += 1
                if time.monotonic() > until or not threading.main_thread().is_alive():
                    self._has_more = True
                    break
        except (RuntimeError, ValueError, OSError, ReferenceError) as error:  # the display tells of those itself
            _log.debug("an emission could not be described: %s", error)
        finally:
            self._due = time.monotonic() + _PAUSE_SECONDS
