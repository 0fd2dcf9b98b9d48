"""Follows one stream for its history: keeps its rows, its newest samples and its clock."""

import time
from collections.abc import Mapping
from contextlib import AbstractContextManager
from dataclasses import dataclass
from typing import ClassVar

import numpy as np

from ...core.batcher import Grid
from ...core.coverage import CoverageLog
from ...core.quantities import MIN_DATE
from ...core.records import RecordKind
from ...core.report import Report
from ...core.rows import Rows
from ...core.sample_ring import KeptSamples, SampleRing
from ...core.samples import SampleBlock
from ...core.settings import Settings
from ...core.stage import Setup, Stage
from ...past.memory import History
from .settings import HistoryFile, HistorySettings, memory_of, rewind_of
from .writer import HistoryWriter

_MAX_LAG = 1.0  # seconds; a flowgraph's buffers delay samples by less


@dataclass(frozen=True, eq=False)
class HistoryReport(Report):
    """The history's part of an update. Its `problem` says why the history file is no longer written."""

    keyword = "history_file"
    figures: ClassVar[Mapping[str, str]] = {"problem": "history_problem"}


history_report = HistoryReport.of


def _file_of(settings: Settings) -> HistoryFile | None:
    return settings.history_file if isinstance(settings, HistorySettings) else None


class HistoryStage(Stage):
    """Keeps the rows and the recent samples. It runs after the trigger, which says how many it needs."""

    output: HistoryWriter
    _grid: Grid

    def __init__(self, ring: SampleRing) -> None:
        self.output = HistoryWriter()
        self.ring = ring
        self.needs_rows = False  # after every block, as a file does
        self.block_utc = 0.0  # Unix time of the last block's first sample: by the source's clock, or else by this one
        self.reset()

    def changing_to(self, settings: Settings) -> AbstractContextManager[None]:
        return self.output.changing_to(_file_of(settings))

    def resume(self, settings: Settings) -> None:
        try:
            with self.changing_to(settings):
                pass
        except ValueError as error:
            self.output.fail(str(error))

    def close(self) -> None:
        with self.output.changing_to(None):
            pass

    def drain(self) -> None:
        self.output.drain()

    def reset(self) -> None:
        self.history = History()
        self.ring.reset()
        self.output.begin_run()
        self._seen = 0
        self._clock_origin: float | None = None  # Unix time at signal time 0, by this computer's clock
        self._utc_origin = 0.0  # the same by the source's, if it has one

    def configure(self, setup: Setup) -> None:
        grid = setup.grid
        self._grid = grid
        self.needs_rows = _file_of(grid.settings) is not None
        self.history.limit_to(memory_of(grid.settings))
        self.ring.reserve(rewind=round(rewind_of(grid.settings) * grid.settings.sample_rate))

    def before_block(self, block: SampleBlock) -> None:
        first = block.position or 0
        now = self._grid.time_of(first)
        self._seen = first + len(block.samples)
        self.history.is_real = block.is_real
        if self._clock_origin is None:
            self._clock_origin = time.time() - now
            self._utc_origin = self._clock_origin
        if block.utc is not None and block.utc >= MIN_DATE:
            origin = block.utc - now
            self._utc_origin = origin
        else:  # samples keep their spacing, but the history's clock follows a stream that falls behind
            origin = self._clock_origin
            current = max(origin, time.time() - now)
            if abs(current - self._utc_origin) > _MAX_LAG:
                self._utc_origin = current
        self.history.set_clock(now, self._utc_origin)
        self.block_utc = origin + now
        self.ring.append(block.samples, first, self._grid, origin, block.compensation)

    def after_block(self) -> None:
        self.ring.retain()

    def add_rows(self, rows: Rows) -> None:
        self.history.add(rows)
        if self.needs_rows:
            self.output.add_rows(rows, self._utc_origin, self.history.is_real)

    def add_records(self, kind: RecordKind, table: np.ndarray) -> None:
        if self.needs_rows:
            self.output.add_records(kind, table)

    def add_coverage(self, coverage: CoverageLog) -> None:
        if self.needs_rows:
            self.output.set_coverage(coverage)

    def skip_to(self, position: int) -> None:
        if position == self._seen:  # nobody knows how many are missing, so only the clock can tell the time
            self._clock_origin = None
        self._seen = position
        self.ring.after_gap = True

    def kept(self) -> KeptSamples | None:
        return None if self.ring.after_gap else self.ring.kept()

    def report(self) -> HistoryReport:
        return HistoryReport(problem=self.output.problem)
