"""Times packets from the power of the samples themselves, where the FFT's window is too slow to part them."""

import functools
import math

import numpy as np

from ...core.batcher import Grid
from ...core.geometry import window_samples
from ...core.samples import widened
from .figures import Pieces

SLOW_WINDOW = 0.002  # seconds; with a shorter one the samples come too fast to be read again on the host

_CELLS_PER_WINDOW = 64
_MIN_CELL_SAMPLES = 16  # so that a noise-like signal's own power never dips as far as _OFF
_KEPT_CELLS = 2**20
_OFF = 0.03  # of a signal's usual power, under which it pauses
_MAX_OTHER_POWER = 1.4  # of the whole band's power over the signal's, for the envelope to be the signal's own
_MIN_SYMBOLS = 30  # length times bandwidth of a packet; a pulse of on-off keying has about 1


class Envelope:
    """The mean power of the latest samples, in cells much shorter than the window."""

    def __init__(self, grid: Grid) -> None:
        self._grid = grid
        self._cell_samples = max(_MIN_CELL_SAMPLES, window_samples(grid.settings) // _CELLS_PER_WINDOW)
        self._energies = np.zeros(_KEPT_CELLS)  # a ring; a cell lies at its number modulo the length
        self._end = 0  # the cell after the newest

    def add(self, samples: np.ndarray, position: int) -> None:
        offset = position - self._grid.sample
        first = offset // self._cell_samples
        power = np.square(abs(widened(samples)), dtype=float)
        edges = np.arange(-(offset % self._cell_samples), len(power), self._cell_samples)
        energies = np.add.reduceat(power, edges.clip(0))
        end = first + len(energies)
        self._energies[np.arange(max(self._end, end - _KEPT_CELLS), end) % _KEPT_CELLS] = 0
        self._energies[np.arange(first, end)[-_KEPT_CELLS:] % _KEPT_CELLS] += energies[-_KEPT_CELLS:]
        self._end = end

    def split(self, pieces: Pieces) -> tuple[Pieces, Pieces | None]:
        """Returns the pieces that stay whole, and the packets that the others consist of."""
        # Only a piece with room for two packets and a pause is looked at.
        rows = np.flatnonzero(pieces.length * pieces.bandwidth > 3 * _MIN_SYMBOLS)
        found = {row: self._packets(pieces[np.array([row])]) for row in rows.tolist()}
        split = {row: packets for row, packets in found.items() if packets}
        if not split:
            return pieces, None
        return pieces[~np.isin(np.arange(len(pieces)), list(split))], functools.reduce(Pieces.plus, split.values())

    def _packets(self, piece: Pieces) -> Pieces | None:
        """Returns the packets of a single piece, if the envelope shows several."""
        cell_seconds = self._cell_samples / self._grid.settings.sample_rate
        cell_symbols = cell_seconds * piece.bandwidth[0]
        first = max(0, math.ceil((piece.start[0] - self._grid.time) / cell_seconds))
        end = math.floor((piece.stop[0] - self._grid.time) / cell_seconds)
        if not self._end - _KEPT_CELLS <= first < end:
            return None
        power = self._energies[np.arange(first, end) % _KEPT_CELLS] / self._cell_samples
        if not 0 < power.mean() < _MAX_OTHER_POWER * piece.raw_power[0]:
            return None

        is_on = power > _OFF * np.quantile(power, 0.9)
        starts, stops = np.flatnonzero(np.diff(is_on, prepend=False, append=False)).reshape(-1, 2).T
        if len(starts) < 2 or np.median(stops - starts) * cell_symbols < _MIN_SYMBOLS:
            return None
        # A packet's own modulation or a fade may dip as deep, but only for a few symbols.
        is_pause = (starts[1:] - stops[:-1]) * cell_symbols >= _MIN_SYMBOLS
        if not is_pause.any():
            return None
        starts = starts[np.append(True, is_pause)]
        stops = stops[np.append(is_pause, True)]

        gains = np.add.reduceat(np.where(is_on, power, 0), starts) / (stops - starts) / power.mean()
        packets = piece[np.zeros(len(starts), int)]
        packets.start = self._grid.time + (first + starts) * cell_seconds
        packets.stop = self._grid.time + (first + stops) * cell_seconds
        packets.power += 10 * np.log10(gains)
        packets.snr += 10 * np.log10(gains)
        packets.raw_power *= gains
        return packets
