"""The waterfall on the device: a ring of the newest rows, of which only the changed ones are read."""

from collections.abc import Callable
from typing import NamedTuple

import numpy as np

from .layout import LINE_PAD, RING_ROWS, Layout
from .program import Program, named_errors


class HistoryRows(NamedTuple):
    """The arrays hold once the program has waited."""

    codes: np.ndarray  # shape (rows, 2, columns): the peak and the mean
    spectra: np.ndarray  # valid ones, per row
    first: int  # the spectrum where the first row begins
    first_analysed: int  # which is later if it begins in a gap
    end: int  # after the last one analysed


class _Rows:
    """One buffer of rows, and which of them are unread."""

    def __init__(self, program: Program, words: int) -> None:
        self._program, self._words, self.buffer = program, words, program.empty(RING_ROWS * words)
        self.first_unread: int | None = None

    def start_read(self, last: int) -> tuple[int, np.ndarray] | None:
        if self.first_unread is None:
            return None
        first, self.first_unread = max(self.first_unread, last + 1 - RING_ROWS), None
        data, slot = np.empty((last + 1 - first, self._words), np.float32), first % RING_ROWS
        self._program.start_read(self.buffer, data[: RING_ROWS - slot], slot * data[0].nbytes)
        if len(wrapped := data[RING_ROWS - slot :]):
            self._program.start_read(self.buffer, wrapped)
        return first, data


class Ring:
    """Spectra are given by their index in the stream. Rows must be read before a gap in it.

    The waterfall needs only the newest rows, as power. The history needs every one, as codes.
    """

    def __init__(self, program: Program, layout: Layout) -> None:
        self._layout = layout
        self._waterfall, self._history = _Rows(program, layout.columns), _Rows(program, layout.columns + LINE_PAD)
        self.buffers = self._waterfall.buffer, self._history.buffer
        self.start(0, 1, None)

    def start(self, first: int, spectra_per_row: int, on_full: Callable[[], None] | None) -> None:
        """Cuts time into rows anew, from spectrum `first` on."""
        self._origin = self._resumed = self._end = first
        self._row_spectra, self._on_full = spectra_per_row, on_full
        self._last_row = -1
        self._waterfall.first_unread = self._history.first_unread = None

    @property
    def max_spectra(self) -> int:
        """Per batch."""
        return (self._layout.max_rows - 1) * self._row_spectra

    def place(self, first: int, spectra: int) -> tuple[int, int, bool, int]:
        """Where the next batch goes: its `row_spectra`, `row_phase`, `row_continues` and `row_slot`."""
        row, into_row = divmod(first - self._origin, self._row_spectra)
        last_row, continues = (first + spectra - 1 - self._origin) // self._row_spectra, row == self._last_row
        unread = self._history.first_unread
        if self._on_full and unread is not None and last_row - unread >= RING_ROWS // 2:
            self._on_full()
        if first != self._end and not continues:
            self._resumed = first
        self._last_row, self._end = last_row, first + spectra
        for rows in (self._waterfall, self._history):
            rows.first_unread = row if rows.first_unread is None else rows.first_unread
        # A row may be longer than 32 bits count. One as long as the batch is cut at the same place.
        length = min(self._row_spectra, spectra)
        return length, length - min(length, self._row_spectra - into_row), continues, row % RING_ROWS

    @named_errors()
    def start_read(self) -> tuple[int, np.ndarray] | None:
        """The rows that changed since the last call and are still held: their first spectrum, and their power.

        The power holds once the program has waited.
        """
        read = self._waterfall.start_read(self._last_row)
        return read and (self._origin + read[0] * self._row_spectra, read[1])

    @named_errors()
    def start_history_read(self) -> HistoryRows | None:
        if not (read := self._history.start_read(self._last_row)):
            return None
        first, data, columns = self._origin + read[0] * self._row_spectra, read[1], self._layout.columns
        codes = data.view(np.uint16)[:, : 2 * columns].reshape(-1, 2, columns)
        return HistoryRows(codes, data[:, columns], first, max(first, self._resumed), self._end)
