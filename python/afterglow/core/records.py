"""Events or emissions as a table that only grows, so that every update shares it for free."""

from dataclasses import dataclass, field

import numpy as np
from numpy.typing import ArrayLike

MAX_RECORDS = 100_000  # that are kept, at least


@dataclass(frozen=True, eq=False)
class Records:
    """They are numbered from 0 over the analyser's whole life."""

    table: np.ndarray = field(repr=False)  # the newest ones, float64, one per row
    count: int = 0
    run_start: int = 0  # the number of the first since the last reset

    @property
    def oldest(self) -> int:
        """The number of the first that is kept."""
        return self.count - len(self.table)

    def since(self, number: int) -> np.ndarray:
        return self.table[max(0, number - self.oldest) :]

    @property
    def of_run(self) -> np.ndarray:
        return self.since(self.run_start)


class RecordLog:
    """One thread adds; any may take `records`."""

    def __init__(self, columns: int) -> None:
        self._buffer: np.ndarray = np.empty((0, columns))
        self.records = Records(self._buffer)

    def add(self, rows: ArrayLike) -> None:
        old, new = self.records, np.asarray(rows, float).reshape(-1, self._buffer.shape[1])
        if (used := len(old.table)) + len(new) > len(self._buffer):
            used = len(kept := old.table[-MAX_RECORDS:])
            self._buffer = np.concatenate([kept, np.empty((used // 4 + len(new), kept.shape[1]))])
        self._buffer[used : used + len(new)] = new
        self.records = Records(self._buffer[: used + len(new)], old.count + len(new), old.run_start)

    def skip_to(self, number: int) -> None:
        """Those in between are missing, so the older ones go too."""
        self._buffer = self._buffer[:0]
        self.records = Records(self._buffer, number, self.records.run_start)

    def begin_run(self, number: int | None = None) -> None:
        """By default with the next one."""
        old = self.records
        self.records = Records(old.table, old.count, old.count if number is None else number)
