"""Makes a viewer's pictures. Each holds what has changed since the last, as finely as the link allows."""

import math
from typing import Any

import numpy as np

from ..core.records import MAX_RECORDS
from ..core.settings import Settings
from .axis import axis_of
from .density_encoder import DensityEncoder, coded_density, density_rate
from .keywords import keywords_for_picture, plain_keywords
from .messages import Array, number, size_of, whole
from .reports import ReportEncoder, figures_of
from .row_encoder import RowEncoder, all_rows
from .snapshot import Coded, Snapshot

_BURST_SECONDS = 0.25  # of the rate, that a picture may take if earlier ones have left it
# Bytes that rows and records may take in any case, for each byte of traces and header, so that neither starves.
_ROWS_PER_FIXED = 1.3
_RECORDS_PER_FIXED = 2.0
_HEADER_BYTES = 200  # of a picture and its packet, roughly


class Encoder:
    """Makes one viewer's pictures.

    A thin link gets fewer pictures, merged rows and a coarser density, but never worse levels or fewer records.
    """

    def __init__(self, cursor: dict[str, Any] | None = None, backlog: int = MAX_RECORDS) -> None:
        """`cursor` says what the viewer has from an earlier connection.

        Where more than `backlog` records of one kind wait, the viewer gets only the newest.
        """
        cursor = cursor or {"epoch": 0, "rows": 0}
        self._reports = ReportEncoder(cursor, backlog)
        self._rows = RowEncoder(whole(cursor["epoch"]), number(cursor["rows"]))
        self._density = DensityEncoder()
        self._sent: dict[str, Any] = {}  # by a picture's field, what it last was made from
        self._keywords: dict[str, Any] = {}
        self._made_at = -math.inf  # the last picture's time
        self._credit = 0.0  # the bytes that it left, or owes

    @property
    def is_behind(self) -> bool:
        """Whether records are still to be sent."""
        return self._reports.is_behind

    def due(self, rate: float) -> float:
        """When the next picture may be made, in seconds by the caller's clock."""
        return self._made_at - self._credit / (rate - density_rate(rate))

    def picture(self, snapshot: Snapshot, rate: float, now: float) -> dict[str, Any]:
        """Returns the next picture, for `rate` bytes a second. It is empty if nothing has changed."""
        unused = min(now - self.due(rate), _BURST_SECONDS)
        seconds = min(now - self._made_at, 1.0)
        self._made_at = now
        for_density = density_rate(rate)
        for_others = rate - for_density
        credit = for_others * unused  # bytes

        picture = self._fixed_part(snapshot)
        fixed = size_of(picture) + _HEADER_BYTES
        picture |= self._reports.changes(snapshot, max(_RECORDS_PER_FIXED * fixed, credit / 2), for_others, seconds)
        credit -= size_of(picture) + _HEADER_BYTES
        allowance = max(_ROWS_PER_FIXED * fixed, credit)
        self._rows.credit = allowance
        picture |= self._rows.changes(snapshot)
        self._credit = credit - allowance + self._rows.credit
        return picture | self._density.changes(snapshot, for_density, seconds)

    def whole_picture(self, snapshot: Snapshot, most_rows: float, detail: int | None) -> dict[str, Any]:
        """Returns the picture of a stretch of the past. Without a `detail` it has no density."""
        picture = self._fixed_part(snapshot) | all_rows(snapshot.update.waterfall, most_rows)
        return picture if detail is None else picture | coded_density(snapshot, detail)

    def limit_traces(self, max_bytes: float) -> None:
        """Forgets the traces that it last sent, if they take more. The next picture then has them whole."""
        if "traces" in self._sent and self._sent["traces"].codes.nbytes > max_bytes:
            del self._sent["traces"]

    def _fixed_part(self, snapshot: Snapshot) -> dict[str, Any]:
        """Returns what has changed of those fields that are sent whatever they cost."""
        picture: dict[str, Any] = {}
        status = snapshot.shared("status", lambda: snapshot.status._asdict() | figures_of(snapshot.update))
        if self._is_new("status", status):
            picture["status"] = status
        if snapshot.radio and self._is_new("radio", snapshot.radio):
            picture["radio"] = snapshot.radio._asdict()
        axis = snapshot.shared("axis", lambda: axis_of(snapshot.update))
        if self._is_new("axis", axis):
            picture["axis"] = axis
        picture |= self._settings(snapshot.update.settings)
        if snapshot.update.traces:
            picture |= self._traces(snapshot)
        return picture

    def _is_new(self, name: str, value: Any) -> bool:
        """Notes what a field is made from, and returns whether that has changed."""
        before = self._sent.get(name)
        self._sent[name] = value
        return bool(before != value)

    def _settings(self, settings: Settings) -> dict[str, Any]:
        if settings is self._sent.get("settings"):
            return {}
        self._sent["settings"] = settings
        before = self._keywords
        self._keywords = plain_keywords(settings)
        changes = {name: value for name, value in self._keywords.items() if name not in before or before[name] != value}
        return {"settings": keywords_for_picture(changes)} if changes else {}

    def _traces(self, snapshot: Snapshot) -> dict[str, Any]:
        """Returns each trace as its changes since the last picture, or at first as its steps from bin to bin."""
        before: Coded | None = self._sent.get("traces")
        now = snapshot.traces()
        self._sent["traces"] = now
        if self._is_new("epoch", snapshot.status.epoch) or not before or before.codes.shape != now.codes.shape:
            steps = snapshot.shared("steps", lambda: [Array(row[None]) for row in np.diff(now.codes, prepend=0)])
            return {"traces": {"steps": steps}}

        def changes() -> list[Array | None]:
            return [Array(row[None]) if row.any() else None for row in now.codes - before.codes]

        found = snapshot.shared(("traces", before.serial), changes)
        return {"traces": {"changes": found}} if any(found) else {}
