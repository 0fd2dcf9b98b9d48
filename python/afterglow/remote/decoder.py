"""Turns a sensor's pictures back into updates. It trusts nothing in them."""

from dataclasses import replace
from typing import Any

import numpy as np

from ..analysis.sweep_report import SweepReport
from ..core.checks import require
from ..core.records import RecordLog
from ..core.settings import bin_count, column_count
from ..core.tuning import RadioReport
from ..core.update import TRACES, Density, Traces, Update
from ..core.waterfall import Waterfall, new_epoch, read_only
from ..past.stretch import no_density
from ..stages.detector.coverage import COLUMNS, NO_COVERAGE
from ..stages.detector.emission import Emission, EmissionReport, listed
from ..stages.history.stage import HistoryReport
from ..stages.trigger.event import RECENT_EVENTS, Event, TriggerReport, events_of
from . import density, rows
from .keywords import SensorSettings, keywords_from_picture
from .levels import TRACE_STEP, levels_of, trace_levels
from .messages import number, record, table, whole
from .snapshot import Status


def _numbers(values: Any, columns: int) -> np.ndarray:
    return np.nan_to_num(table(values, "f", columns).astype(float)).clip(-1e18, 1e18)


class Decoder:
    """For one run of a sensor, over any number of connections."""

    settings: SensorSettings

    def __init__(self) -> None:
        self.status = Status()
        self.radio: RadioReport | None = None
        self.logs = {"events": RecordLog(len(Event._fields) - 1), "emissions": RecordLog(len(Emission._fields))}
        self._keywords: dict[str, Any] = {}
        self._waterfall, self._row_epoch, self._epoch = Waterfall(), 0, 0
        self._recent: tuple[Event, ...] = ()
        self.begin_connection()

    def begin_connection(self) -> None:
        self._codes: np.ndarray | None = None  # of the traces
        self._steps: np.ndarray | None = None  # of the density
        self._floor: np.ndarray | None = None
        self._density: Density | None = None
        self._active: tuple[Emission, ...] = ()
        self._coverage = NO_COVERAGE

    @property
    def cursor(self) -> dict[str, Any]:
        """What a new connection need not send again."""
        groups, counts = self._waterfall.groups, {name: log.records.count for name, log in self.logs.items()}
        return counts | {"epoch": self._row_epoch, "rows": float(groups[-1].times[-1]) if groups else 0}

    def update(self, picture: dict[str, Any]) -> Update:
        """Raises one of DAMAGE, after which the connection has to begin anew."""
        if "settings" in picture:
            keywords = self._keywords | keywords_from_picture(picture["settings"])
            self.settings = SensorSettings(**keywords)
            self._keywords = keywords
        if "status" in picture:
            before, self.status = self.status, record(Status, picture["status"])
            self._epoch = self._epoch if self._epoch and before.epoch == self.status.epoch else new_epoch()
        if "radio" in picture:
            self.radio = record(RadioReport, picture["radio"])
        if "rows" in picture:
            self._waterfall = rows.spliced(self._waterfall, picture["rows"], self.settings.level_offset)
            self._row_epoch = whole(picture["rows"]["epoch"])
        self._take_records(picture)
        status, traces = self.status, self._traces(picture)
        about = {
            name: getattr(status, name)
            for name in ("device", "problem", "remark", "building", "time", "utc_origin", "is_real")
        }
        stream = {
            "hop": max(1, status.hop),
            "contiguous_samples": status.contiguous_samples,
            "waterfall": self._waterfall,
        }
        update = Update(self.settings, **about, **stream, reports=self._reports(picture))  # type: ignore[arg-type]
        return replace(update, traces=traces, density=self._take_density(picture)) if traces else update

    def _traces(self, picture: dict[str, Any]) -> Traces | None:
        status, bins = self.status, bin_count(self.settings)
        if "steps" in (found := picture.get("traces", {})):
            self._codes = np.concatenate([table(row, "i", bins) for row in found["steps"]]).cumsum(1, dtype=np.int16)
        elif found:
            changes = [
                np.zeros((1, bins), np.int16) if row is None else table(row, "i", bins) for row in found["changes"]
            ]
            self._codes = self._codes + np.concatenate(changes)
        if self._codes is None or not status.epoch:
            return None
        levels = trace_levels(table(self._codes, "i", bins), self.settings.level_offset)
        require(len(levels) == len(TRACES), "traces", f"{len(TRACES)}", len(levels))
        levels[(self._codes == -1) & (np.array(TRACES) == "min_hold")[:, None]] = np.nan  # which rows do not give
        counts = status.spectra, status.invalid_spectra, status.skipped_samples, status.clipped_samples
        return Traces(read_only(levels), *counts, self._epoch)

    def _take_density(self, picture: dict[str, Any]) -> Density:
        if found := picture.get("density"):
            self._steps = density.unpacked_steps(found, self._steps, self.settings)
            self._density = density.density_of(self._steps, found, self.settings)
        is_usable = self._density and self._density.codes.shape[1] == column_count(bin_count(self.settings))
        return self._density if self._density and is_usable else no_density(self.settings)

    def _take_records(self, picture: dict[str, Any]) -> None:
        for name, log in self.logs.items():
            if found := picture.get(name):
                values, run_start = _numbers(found["table"], log.records.table.shape[1]), whole(found["run_start"])
                if (first := whole(found["first"])) != log.records.count:
                    log.skip_to(first)
                log.add(values)
                log.begin_run(run_start)
        if "events" in picture:
            self._recent = tuple(events_of(self.logs["events"].records.of_run[-RECENT_EVENTS:]))

    def _reports(self, picture: dict[str, Any]) -> dict[str, Any]:
        status, (events, emissions) = self.status, (log.records for log in self.logs.values())
        if "active" in picture:
            self._active = tuple(listed(_numbers(picture["active"], len(Emission._fields))))
        if "coverage" in picture:
            self._coverage = _numbers(picture["coverage"], len(COLUMNS))
        if "noise_floor" in picture:
            self._floor = None
            if (steps := picture["noise_floor"]) is not None:
                codes = table(steps, "i", steps.shape[1])[0].cumsum(dtype=np.int16)
                self._floor = levels_of(codes, TRACE_STEP, self.settings.level_offset)
        floor = self._floor if self._floor is not None and len(self._floor) == bin_count(self.settings) else None
        trigger = TriggerReport(self._recent, events.count, status.captures, status.lost_captures, log=events)
        return {
            "trigger": trigger._replace(violated=status.violated, problem=status.trigger_problem),
            "detector": EmissionReport(
                emissions.of_run,
                self._active,
                floor,
                emissions.count,
                0,
                status.overloads,
                log=emissions,
                coverage=self._coverage,
            ),
            "history_file": HistoryReport(status.history_problem),
            "sweep": SweepReport(status.passes, number(status.pass_seconds, 0), status.watched),
        }
