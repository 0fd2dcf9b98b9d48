"""The host's side of kernels/trigger.cl: a trigger's limits go to the device, and a verdict per spectrum comes back."""

from collections.abc import Callable

import numpy as np

from ..triggers.verdicts import Limits, Verdicts
from .layout import Layout
from .program import Program

Listener = Callable[[Verdicts], None]

_BATCHES = 16  # between two looks at the verdicts, each of which waits for the device
_MOST_VERDICTS = 2**20


class Judge:
    def __init__(self, program: Program, layout: Layout) -> None:
        self._program, self._layout = program, layout
        self._room = min(_MOST_VERDICTS, _BATCHES * layout.most_spectra)
        self.limits = program.empty(layout.bins)
        self.verdicts = program.zeros(1 + self._room)
        self._listener: Listener | None = None
        self._ceiling = self._first = self._count = 0

    def arm(self, limits: Limits | None, listener: Listener | None) -> None:
        self._listener = listener if limits else None
        if limits:
            self._ceiling = limits.ceiling
            self._program.write(self.limits, limits.codes.reshape(-1, self._layout.planes).T)

    def place(self, first: int, spectra: int) -> tuple[int, int]:
        """Makes room for the next batch, and returns its `first_verdict` and `ceiling`."""
        if not self._listener:
            return 0, 0
        if self._count + spectra > self._room:
            self.deliver()
        self._first = first - self._count
        self._count += spectra
        return 1 + first - self._first, self._ceiling

    def deliver(self) -> None:
        count, self._count = self._count, 0
        if not (count and self._listener):
            return
        words = None
        if self._program.read(self.verdicts, np.empty(1, np.uint32))[0]:
            words = self._program.read(self.verdicts, np.empty(1 + count, np.uint32))[1:]
            self._program.zero(self.verdicts, 1 + count)
            if self._layout.planes > 1:
                plane, column = np.divmod(words & 0xFFFF, self._layout.columns)
                words = np.where(words >> 16, words >> 16 << 16 | column * self._layout.planes + plane, words)
        self._listener(Verdicts(self._first, count, words))
