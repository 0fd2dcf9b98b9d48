"""The waterfall on the device: a ring of the newest rows, of which only the changed ones are read."""

import numpy as np

from .layout import RING_ROWS, Layout
from .program import Program, named_errors


class Ring:
    """Spectra are given by their index in the stream. Rows must be read before a gap in it."""

    def __init__(self, program: Program, layout: Layout) -> None:
        self._program = program
        self._layout = layout
        self.buffer = program.empty(RING_ROWS * layout.columns)
        self.start(0, 1)

    def start(self, first: int, spectra_per_row: int) -> None:
        """Cuts time into rows anew, from spectrum `first` on."""
        self._origin = first
        self._row_spectra = spectra_per_row
        self._last_row = -1
        self._first_unread: int | None = None

    @property
    def max_spectra(self) -> int:
        """Per batch."""
        return (self._layout.max_rows - 1) * self._row_spectra

    def place(self, first: int, spectra: int) -> tuple[int, int, bool, int]:
        """Where the next batch goes: its `row_spectra`, `row_phase`, `row_continues` and `row_slot`."""
        row, into_row = divmod(first - self._origin, self._row_spectra)
        continues = row == self._last_row
        self._last_row = (first + spectra - 1 - self._origin) // self._row_spectra
        if self._first_unread is None:
            self._first_unread = row
        # A row may be longer than 32 bits count. One as long as the batch is cut at the same place.
        length = min(self._row_spectra, spectra)
        return length, length - min(length, self._row_spectra - into_row), continues, row % RING_ROWS

    @named_errors()
    def start_read(self) -> tuple[int, np.ndarray] | None:
        """The rows that changed since the last call and are still held: their first spectrum, and their power.

        The power holds once the program has waited.
        """
        if self._first_unread is None:
            return None
        first = max(self._first_unread, self._last_row + 1 - RING_ROWS)
        self._first_unread = None
        power = np.empty((self._last_row + 1 - first, self._layout.columns), np.float32)
        slot = first % RING_ROWS
        self._program.start_read(self.buffer, power[: RING_ROWS - slot], slot * power[0].nbytes)
        if len(wrapped := power[RING_ROWS - slot :]):
            self._program.start_read(self.buffer, wrapped)
        return self._origin + first * self._row_spectra, power
