"""Sweep logs in the commands: reading one in place of a recording, and writing one."""

import argparse
import math
import time
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import Any

import numpy as np

from ..analysis.sweep_report import SweepPass
from ..core.quantities import MIN_DATE
from ..core.samples import SampleBlock
from ..core.settings import DIVISIONS
from ..formats.sweep_log import SweepLogFound, rows_text
from ..runtime.session import Session
from ..runtime.stages import SessionSettings
from ..sources.log_source import LogSource
from ..ui.autoscale import DIVISION_STEPS
from ..ui.config import view_settings
from . import flags, sources, terminal

_NOT_FOR_A_LOG = {"sample_rate", "center_frequency", "format", "channel", "swap_iq", "capture", "speed", "loop", "csv"}
_NOT_FOR_A_LOG |= {*flags.ANALYSIS, "rewind", "emissions", "gap", "false_alarms", "min_snr"}
_NOT_FOR_A_LOG -= {"level_offset", "correction"}
_LIVE_PASSES = 300  # in the waterfall


def opened(found: SweepLogFound, options: argparse.Namespace) -> LogSource:
    refused = [name for name in _NOT_FOR_A_LOG if getattr(options, name, None) not in (None, False)]
    flags.refuse(options, refused, "is not for a sweep log, which holds levels and says where they are")
    sources.check_duration(options.duration)
    with _named(found):
        return LogSource(found.source, options.start or 0, options.duration or math.inf)


def settings_for(source: LogSource, given: dict[str, Any]) -> SessionSettings:
    """By default the whole log is in the waterfall, nothing fades, and the scale fits its first passes."""
    levels = np.concatenate([each.levels for each in source.first_passes]) + given.get("level_offset", 0)
    low, high = np.nanpercentile(levels, (1, 100)).clip(-900, 900) if np.isfinite(levels).any() else (-90, -10)
    top = 5 * math.ceil(high / 5 + 1)
    step = next((step for step in DIVISION_STEPS if top - DIVISIONS * step < low - 3), DIVISION_STEPS[-1])
    fitted: dict[str, Any] = {
        "reference_level": top,
        "db_per_div": step,
        "waterfall_span": source.seconds or _LIVE_PASSES * source.period,
    }
    times = (math.inf, math.inf) if source.seconds else (max(1, 30 * source.period), max(0.1, source.period))
    fitted |= {"persistence": times[0], "average_time": times[1]}
    return SessionSettings(**fitted | view_settings(given, source.keywords) | source.keywords)


def feed(found: SweepLogFound, source: LogSource, session: Session) -> Iterator[None]:
    """A block per step. At the end it says what was left out."""
    with _named(found):
        for block in source.blocks():
            session.feed(block.metadata._replace(has_holes=False))
            rest = block.samples
            while len(rest):
                rest = rest[session.feed(SampleBlock(rest, has_holes=True)) :]
            yield
    log = source.log
    for count, what in ((log.skipped_lines, "lines are no whole rows"), (log.stray_rows, "rows are of another range")):
        if count:
            terminal.say(f"{found.name}: {count:,} {what}, and are left out")


@contextmanager
def _named(found: SweepLogFound) -> Iterator[None]:
    try:
        yield
    except (ValueError, OSError, EOFError) as error:
        raise ValueError(f"{found.name}: {error}") from error


def add_arguments(parser: argparse.ArgumentParser) -> None:
    parser.add_argument(
        "--csv", type=flags.path, metavar="OUT.csv", help="write each pass of a sweep as rtl_power does"
    )


class PassWriter:
    """Counts a sweep's whole passes, and writes each as it ends if there is a path."""

    def __init__(self, session: Session, path: Path | None) -> None:
        if path and not session.settings.sweep:
            raise ValueError("--csv writes the passes of a sweep; pass --sweep LOW HIGH")
        self.passes, self._path, self.failure = 0, path, ""
        session.listen_to_passes(self._write)

    def check(self) -> None:
        if self.failure:
            raise ValueError(self.failure)

    def _write(self, each: SweepPass) -> None:
        self.passes += 1
        if self._path and not self.failure:
            moment = each.utc if each.utc is not None and MIN_DATE <= each.utc < 2**34 else time.time()
            try:
                with self._path.open("a" if self.passes > 1 else "w", encoding="ascii") as file:
                    file.write(rows_text(moment, *each[1:]))
            except OSError as error:
                self.failure = f"could not write {self._path}: {error.strerror}"
