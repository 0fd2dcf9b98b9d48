"""The rows on the device: a ring of the newest, of which only the changed ones are read."""

from collections.abc import Callable
from typing import NamedTuple

import numpy as np

from .layout import LINE_PAD, RING_ROWS, Layout
from .program import Program, named_errors


class RowPlace(NamedTuple):
    """Where a batch's spectra lie among the rows. The kernels' Batch describes the fields."""

    row_spectra: int
    row_phase: int
    row_continues: bool
    row_slot: int


class RingRead(NamedTuple):
    """Rows as the device has them. The arrays hold once the program has waited."""

    peak: np.ndarray  # codes, shape (rows, columns)
    mean: np.ndarray
    spectra: np.ndarray  # valid ones, per row
    first: int  # the spectrum where the first row begins
    first_analysed: int  # which is later if it begins in a gap
    end: int  # after the last one analysed


class Ring:
    """Places spectra in rows, by their index in the stream. Rows must be read before a gap in it."""

    def __init__(self, program: Program, layout: Layout) -> None:
        self._program = program
        self._layout = layout
        self._row_words = layout.columns + LINE_PAD  # two codes per column, and then the count of valid spectra
        self.buffer = program.empty(RING_ROWS * self._row_words)
        self.start(0, 1, None)

    def start(self, first: int, spectra_per_row: int, on_full: Callable[[], None] | None) -> None:
        """Cuts time into rows anew, from spectrum `first` on."""
        self._origin = first
        self._resumed = first  # the first spectrum of the last row that began in a gap
        self._end = first
        self._row_spectra = spectra_per_row
        self._on_full = on_full
        self._last_row = -1
        self._first_unread: int | None = None  # row

    @property
    def max_spectra(self) -> int:
        """The most spectra that a batch may have."""
        return (self._layout.max_rows - 1) * self._row_spectra

    def place(self, first: int, spectra: int) -> RowPlace:
        """Notes the next batch, and says where it goes."""
        row, into_row = divmod(first - self._origin, self._row_spectra)
        last_row = (first + spectra - 1 - self._origin) // self._row_spectra
        continues = row == self._last_row
        if self._on_full and self._first_unread is not None and last_row - self._first_unread >= RING_ROWS // 2:
            self._on_full()
        if first != self._end and not continues:
            self._resumed = first
        self._last_row = last_row
        self._end = first + spectra
        if self._first_unread is None:
            self._first_unread = row
        # A row may be longer than 32 bits count. One as long as the batch is cut at the same place.
        length = min(self._row_spectra, spectra)
        phase = length - min(length, self._row_spectra - into_row)
        return RowPlace(length, phase, continues, row % RING_ROWS)

    @named_errors()
    def start_read(self) -> RingRead | None:
        """Begins to read the rows that changed since the last call and are still held."""
        if self._first_unread is None:
            return None
        first_row = max(self._first_unread, self._last_row + 1 - RING_ROWS)
        self._first_unread = None
        words = np.empty((self._last_row + 1 - first_row, self._row_words), np.float32)
        slot = first_row % RING_ROWS
        self._program.start_read(self.buffer, words[: RING_ROWS - slot], slot * words[0].nbytes)
        wrapped = words[RING_ROWS - slot :]
        if len(wrapped):
            self._program.start_read(self.buffer, wrapped)

        columns = self._layout.columns
        codes = words.view(np.uint16)
        codes.flags.writeable = False
        first = self._origin + first_row * self._row_spectra
        return RingRead(
            peak=codes[:, :columns],
            mean=codes[:, columns : 2 * columns],
            spectra=words[:, columns],
            first=first,
            first_analysed=max(first, self._resumed),
            end=self._end,
        )
