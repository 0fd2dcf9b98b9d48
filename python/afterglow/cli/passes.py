"""--csv, which writes the passes of a sweep as rtl_power does."""

import argparse
import time
from pathlib import Path

from ..analysis.sweep_report import SweepPass
from ..core.quantities import MIN_DATE
from ..formats.sweep_log import rows_text
from ..sources.source import Source
from . import flags

_MAX_DATE = 2**34  # Unix time, in the year 2514; a later one comes from a wrong clock


def add_arguments(parser: argparse.ArgumentParser) -> None:
    text = "write each pass of a sweep as rtl_power does"
    parser.add_argument("--csv", type=flags.path, metavar="OUT.csv", help=text)


class PassWriter:
    """Writes each whole pass of a source's sweep as it ends. With no path it does nothing."""

    def __init__(self, source: Source, path: Path | None) -> None:
        self._mode = "w"
        self._failure = ""
        if path:
            if not source.settings.sweep:
                raise ValueError("--csv writes the passes of a sweep; pass --sweep LOW HIGH")
            source.session.listen_to_passes(lambda each: self._write(path, each))

    def check(self) -> None:
        """Raises ValueError if a pass could not be written."""
        if self._failure:
            raise ValueError(self._failure)

    def _write(self, path: Path, each: SweepPass) -> None:
        if self._failure:
            return
        moment = each.utc if each.utc is not None and MIN_DATE <= each.utc < _MAX_DATE else time.time()
        try:
            with path.open(self._mode, encoding="ascii") as file:
                file.write(rows_text(moment, each.first, each.step, each.spectra, each.levels))
        except OSError as error:
            self._failure = f"could not write {path}: {error.strerror}"
        self._mode = "a"
