"""The waterfall on the device: a ring of the newest rows, of which only the changed ones are read."""

from collections.abc import Callable
from typing import NamedTuple

import numpy as np

from .layout import LINE_PAD, RING_ROWS, Layout
from .program import Program, named_errors


class RingRows(NamedTuple):
    """The arrays hold once the program has waited. Spectra are given by their index in the stream."""

    power: np.ndarray  # shape (rows, 2, columns): the peak and the sum
    spectra: np.ndarray  # valid ones, per row
    first: int  # where the first row begins
    first_analysed: int  # which is later if it begins in a gap
    end: int  # after the last one analysed


class Ring:
    """Rows must be read before a gap in the stream."""

    def __init__(self, program: Program, layout: Layout) -> None:
        self._program = program
        self._layout = layout
        self._row_size = 2 * layout.columns + LINE_PAD  # the kernel's RING_ROW
        self.buffer = program.empty(RING_ROWS * self._row_size)
        self.start(0, 1, None)

    def start(self, first: int, spectra_per_row: int, on_full: Callable[[], None] | None) -> None:
        """Cuts time into rows anew, from spectrum `first` on."""
        self._origin = self._resumed = self._end = first
        self._row_spectra, self._on_full = spectra_per_row, on_full
        self._last_row = -1
        self._first_unread: int | None = None

    @property
    def max_spectra(self) -> int:
        """Per batch."""
        return (self._layout.max_rows - 1) * self._row_spectra

    def place(self, first: int, spectra: int) -> tuple[int, int, bool, int]:
        """Where the next batch goes: its `row_spectra`, `row_phase`, `row_continues` and `row_slot`."""
        row, into_row = divmod(first - self._origin, self._row_spectra)
        last_row, continues = (first + spectra - 1 - self._origin) // self._row_spectra, row == self._last_row
        # Reading well before the ring is full keeps what is read within the processor's cache.
        if self._on_full and self._first_unread is not None and last_row - self._first_unread >= RING_ROWS // 2:
            self._on_full()
        if first != self._end and not continues:
            self._resumed = first
        self._last_row, self._end = last_row, first + spectra
        if self._first_unread is None:
            self._first_unread = row
        # A row may be longer than 32 bits count. One as long as the batch is cut at the same place.
        length = min(self._row_spectra, spectra)
        return length, length - min(length, self._row_spectra - into_row), continues, row % RING_ROWS

    @named_errors()
    def start_read(self) -> RingRows | None:
        """The rows that changed since the last call."""
        if self._first_unread is None:
            return None
        row = max(self._first_unread, self._last_row + 1 - RING_ROWS)
        self._first_unread = None
        data = np.empty((self._last_row + 1 - row, self._row_size), np.float32)
        slot, first, columns = row % RING_ROWS, self._origin + row * self._row_spectra, self._layout.columns
        self._program.start_read(self.buffer, data[: RING_ROWS - slot], slot * data[0].nbytes)
        if len(wrapped := data[RING_ROWS - slot :]):
            self._program.start_read(self.buffer, wrapped)
        power = data[:, : 2 * columns].reshape(-1, 2, columns)
        return RingRows(power, data[:, 2 * columns], first, max(first, self._resumed), self._end)
