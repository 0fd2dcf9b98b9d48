"""A history file, as scripts read it."""

import itertools
import os
from pathlib import Path
from typing import NamedTuple

from ..core.correction import Correction
from .database import Database
from .spectrogram import SLICES, Canvas, Raster, Spectrogram


class Calibration(NamedTuple):
    """What was added to the levels of a stretch of time."""

    start: float  # seconds
    stop: float
    level_offset: float  # dB
    correction: tuple[tuple[float, float], ...] | None  # (Hz, dB) points; empty for none, and None if not known


class HistoryReader:
    """What `open_history` returns. It sees what is written meanwhile."""

    def __init__(self, path: Path) -> None:
        self._database = Database(path)

    @property
    def start(self) -> float:
        """Seconds, at which the oldest row begins."""
        return self._database.start

    @property
    def stop(self) -> float:
        """Seconds, at which the newest row ends."""
        return self._database.stop

    def spectrogram(
        self,
        start: float,
        stop: float,
        rows: int = 1000,
        *,
        low: float | None = None,
        high: float | None = None,
        detector: str = "peak",
    ) -> Spectrogram:
        """As the analyser's. Without `low` and `high` the columns are those of the newest row."""
        database = self._database
        with database.reading() as tables:
            header = tables.newest_header
        if not header:
            raise ValueError(f"{database.path} holds no rows yet")
        canvas = Canvas(Raster.of(header, start, stop, rows, low, high, detector))
        for group in database.groups(start, stop, (stop - start) / max(rows, SLICES), detector):
            canvas.add(group)
        return canvas.spectrogram(header.level_offset)

    def calibrations(self) -> list[Calibration]:
        """The `level_offset` and the `correction` that each stretch of the file was measured with, oldest first."""
        stretches: list[Calibration] = []
        with self._database.reading() as tables:
            alike = itertools.groupby(tables.headers(), lambda row: (row[2].level_offset, row[2].correction))
            for (level_offset, packed), rows in alike:
                start, stop, _ = next(rows)
                stop = max(stop, max((row[1] for row in rows), default=stop))
                points = None if packed is None else tuple(Correction.unpacked(packed))
                stretches.append(Calibration(start, stop, level_offset, points))
        return stretches

    def close(self) -> None:
        """Nothing stays open between two questions, so there is nothing to let go of."""

    def __enter__(self) -> "HistoryReader":
        return self

    def __exit__(self, *exception: object) -> None:
        self.close()


def open_history(path: str | os.PathLike[str]) -> HistoryReader:
    """Opens a history file for reading, also while it is written. Raises ValueError for any other file."""
    return HistoryReader(Path(path).expanduser())
