"""Turns a sensor's pictures back into updates. It trusts nothing in them."""

from typing import Any

import numpy as np

from ..analysis.sweep_report import SweepReport
from ..core.checks import require
from ..core.geometry import bin_count, column_count
from ..core.tuning import RadioReport
from ..core.update import TRACES, Density, Traces, Update
from ..core.waterfall import Waterfall, new_epoch, read_only
from ..past.stretch import no_density
from . import density, rows
from .keywords import SensorSettings, keywords_from_picture
from .levels import trace_levels
from .messages import number, record, table, whole
from .reports import ReportDecoder
from .snapshot import Status


class Decoder:
    """Decodes the pictures of one run of a sensor, over any number of connections."""

    settings: SensorSettings

    def __init__(self) -> None:
        self.status = Status()
        self.radio: RadioReport | None = None
        self._reports = ReportDecoder()
        self.logs = self._reports.logs  # by the names of their records
        self._keywords: dict[str, Any] = {}
        self._waterfall = Waterfall()
        self._row_epoch = 0  # the sensor's
        self._epoch = 0  # of the traces, in this process
        self.begin_connection()

    def begin_connection(self) -> None:
        """Forgets what each connection sends anew."""
        self._codes: np.ndarray | None = None  # of the traces
        self._steps: np.ndarray | None = None  # of the density
        self._density: Density | None = None
        self._reports.begin_connection()

    @property
    def cursor(self) -> dict[str, Any]:
        """What a new connection need not send again."""
        groups = self._waterfall.groups
        counts = {name: log.records.count for name, log in self.logs.items()}
        return counts | {"epoch": self._row_epoch, "rows": float(groups[-1].starts[-1]) if groups else 0}

    def update(self, picture: dict[str, Any]) -> Update:
        """Returns the update after a picture. Raises one of DAMAGE, after which the connection has to begin anew."""
        if "settings" in picture:
            keywords = self._keywords | keywords_from_picture(picture["settings"])
            self.settings = SensorSettings(**keywords)
            self._keywords = keywords
        if "status" in picture:
            self._take_status(record(Status, picture["status"]))
        if "radio" in picture:
            self.radio = record(RadioReport, picture["radio"])
        if "rows" in picture:
            self._waterfall = rows.spliced(self._waterfall, picture["rows"], self.settings.level_offset)
            self._row_epoch = whole(picture["rows"]["epoch"])
        status = self.status
        reports: dict[str, Any] = self._reports.reports(picture, self.settings)
        reports["sweep"] = SweepReport(status.passes, number(status.pass_seconds, 0), status.watched)
        traces = self._traces(picture)
        return Update(
            self.settings,
            device=status.device,
            hop=max(1, status.hop),
            contiguous_samples=status.contiguous_samples,
            time=status.time,
            utc_origin=status.utc_origin,
            is_real=status.is_real,
            traces=traces,
            density=self._take_density(picture) if traces else None,
            waterfall=self._waterfall,
            reports=reports,
            problem=status.problem,
            building=status.building,
            remark=status.remark,
        )

    def _take_status(self, status: Status) -> None:
        if not self._epoch or status.epoch != self.status.epoch:
            self._epoch = new_epoch()
        self.status = status

    def _traces(self, picture: dict[str, Any]) -> Traces | None:
        status = self.status
        bins = bin_count(self.settings)
        found = picture.get("traces", {})
        if "steps" in found:
            self._codes = np.concatenate([table(row, "i", bins) for row in found["steps"]]).cumsum(1, dtype=np.int16)
        elif found:
            unchanged = np.zeros((1, bins), np.int16)
            changes = [unchanged if row is None else table(row, "i", bins) for row in found["changes"]]
            self._codes = self._codes + np.concatenate(changes)
        if self._codes is None or not status.epoch:
            return None
        levels = trace_levels(table(self._codes, "i", bins), self.settings.level_offset)
        require(len(levels) == len(TRACES), "traces", f"{len(TRACES)}", len(levels))
        min_hold = TRACES.index("min_hold")
        levels[min_hold, self._codes[min_hold] == -1] = np.nan  # which rows do not give
        return Traces(
            read_only(levels),
            status.spectra,
            status.invalid_spectra,
            status.skipped_samples,
            status.clipped_samples,
            self._epoch,
        )

    def _take_density(self, picture: dict[str, Any]) -> Density:
        found = picture.get("density")
        if found:
            self._steps = density.unpacked_steps(found, self._steps, self.settings)
            self._density = density.density_of(self._steps, found, self.settings)
        if self._density and self._density.codes.shape[1] == column_count(bin_count(self.settings)):
            return self._density
        return no_density(self.settings)
