"""A history file, as scripts read it."""

import os
from pathlib import Path

from .database import Database
from .spectrogram import SLICES, Raster, Spectrogram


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
        if not (band := database.band):
            raise ValueError(f"{database.path} holds no rows yet")
        raster = Raster.of(band, start, stop, rows, low, high, detector)
        blocks = database.blocks(start, stop, (stop - start) / max(rows, SLICES), detector)
        return raster.spectrogram(raster.codes(blocks), database.level_offset)

    def close(self) -> None:
        self._database.close()

    def __enter__(self) -> "HistoryReader":
        return self

    def __exit__(self, *exception: object) -> None:
        self.close()


def open_history(path: str | os.PathLike[str]) -> HistoryReader:
    """Opens a history file for reading, also while it is written. Raises ValueError for any other file."""
    return HistoryReader(Path(path).expanduser())
