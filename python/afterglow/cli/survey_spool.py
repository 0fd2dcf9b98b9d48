"""Holds a survey's emissions in a temporary file, so that memory does not grow with its length."""

import heapq
import tempfile
from collections.abc import Iterator
from operator import attrgetter

import numpy as np

from ..core.emission import EMISSIONS, Emission, listed
from ..core.records import MAX_RECORDS

_BATCH_ROWS = MAX_RECORDS  # as many as the display groups at once, so that both find the same emitters
_ROW_BYTES = 8 * len(EMISSIONS.columns)
_MERGED_ROWS = 256  # of each batch that are in memory while the batches are merged


class Spool:
    """Takes emissions as they end, and gives them back in batches or by their start. A short list stays in memory."""

    def __init__(self) -> None:
        self.count = 0
        self._file = tempfile.SpooledTemporaryFile(_BATCH_ROWS * _ROW_BYTES)  # noqa: SIM115

    def add(self, table: np.ndarray) -> None:
        self._write(self.count, table)
        self.count += len(table)

    def batches(self) -> Iterator[np.ndarray]:
        """Tables of emissions, the oldest batch first. Each is sorted by start."""
        for rows in self._batch_rows():
            table = self._read(rows)
            yield table[np.argsort(table[:, 0], kind="stable")]

    def __iter__(self) -> Iterator[Emission]:
        """All the emissions, by their start."""
        # Each batch is sorted where it lies in the file, and then they are merged.
        for rows, table in zip(self._batch_rows(), self.batches(), strict=True):
            self._write(rows.start, table)
        return heapq.merge(*map(self._emissions, self._batch_rows()), key=attrgetter("start"))

    def close(self) -> None:
        self._file.close()

    def _batch_rows(self) -> list[range]:
        """The numbers of each batch's rows in the file."""
        return [range(self.count)[first : first + _BATCH_ROWS] for first in range(0, self.count, _BATCH_ROWS)]

    def _emissions(self, rows: range) -> Iterator[Emission]:
        for first in range(0, len(rows), _MERGED_ROWS):
            yield from listed(self._read(rows[first : first + _MERGED_ROWS]))

    def _read(self, rows: range) -> np.ndarray:
        self._file.seek(rows.start * _ROW_BYTES)
        return EMISSIONS.table(np.frombuffer(self._file.read(len(rows) * _ROW_BYTES)))

    def _write(self, row: int, table: np.ndarray) -> None:
        self._file.seek(row * _ROW_BYTES)
        self._file.write(table.tobytes())
