"""What a page may ask. It gets the past as pictures and the emitters as text, but no samples and no control."""

import itertools
import math
import time
from typing import Any

import numpy as np

from ..core.emission import EMISSIONS
from ..core.update import Parts
from ..remote.answers import Answers
from ..remote.host import Host
from ..remote.messages import Array, number
from ..stages.detector import emission_report
from .emitter_table import EmitterTable

_MAX_BOXES = 1000  # in one answer; more would hide the waterfall
_TABLE_SECONDS = 0.5  # for which one table of emitters serves all pages, at least
_TABLE_LOAD = 0.1  # of the time, that making tables may take
_START = EMISSIONS.columns.index("start")
_STOP = EMISSIONS.columns.index("stop")
_POWER = EMISSIONS.columns.index("power")

# No version is used twice in a process, since a page keeps its table when `web` changes and this object is replaced.
_new_table_version = itertools.count(1).__next__


class PageAnswers(Answers):
    """Answers all pages that show one input."""

    names = "stretch", "emissions", "emitters"

    def __init__(self, host: Host, input: int) -> None:
        super().__init__(host, input, allow_control=False)
        self._host = host
        self._input = input
        self._table_maker = EmitterTable()
        self._table: dict[str, Any] = {}
        self._table_version = 0
        self._table_due = -math.inf  # when it may be made again, by the monotonic clock

    def emissions(self, start: float, stop: float) -> dict[str, Any]:
        """The emissions in some seconds, with those that are still on. Of too many, the strongest."""
        table = emission_report(self._host.update(self._input, Parts.NONE)).with_active()
        table = table[(table[:, _START] <= number(stop)) & (table[:, _STOP] >= number(start))]
        strongest = np.argsort(-table[:, _POWER], kind="stable")[:_MAX_BOXES]
        return {"table": Array(table[strongest])}

    def emitters(self, version: int) -> dict[str, Any]:
        """The table of emitters with its version, or nothing if that is the `version` that the page has."""
        if time.monotonic() >= self._table_due:
            self._renew_table()
        return {} if version == self._table_version else self._table | {"version": self._table_version}

    def _renew_table(self) -> None:
        began = time.thread_time()
        update = self._host.update(self._input, Parts.NONE)
        table = self._table_maker.of(update, self._host.past(self._input))
        worked = time.thread_time() - began
        self._table_due = time.monotonic() + max(_TABLE_SECONDS, worked / _TABLE_LOAD)
        if table != self._table:
            self._table = table
            self._table_version = _new_table_version()
