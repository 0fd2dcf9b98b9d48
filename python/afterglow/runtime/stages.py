"""The stages of one session, joined to each other and to the history."""

from ..analysis.interface import Consumers
from ..core.records import Cursor, RecordLog
from ..core.sample_ring import SampleRing
from ..core.stage import StageContext, Stages
from ..stages import catalog
from ..stages.burst_cutter import BurstCutter
from ..stages.history.stage import HistoryStage
from ..stages.record.stage import RecordStage
from .zoom import ZoomStage


def new_stages(is_collected: bool, real_time: bool) -> tuple[Consumers, HistoryStage, RecordStage]:
    """Returns all stages in the order of their turns, and the history and the recording among them."""
    history = HistoryStage(SampleRing())
    context = StageContext(history.ring, is_collected, history.add_coverage)
    stages: Stages = {}
    logs: dict[str, RecordLog] = {}
    for stage_type in catalog.STAGES:
        stage = stage_type(context)
        stages[stage.report_type.keyword] = stage
        logs[stage.report_type.keyword] = stage.log
        _copy_to_history(stage.log, history)
    zoom = ZoomStage(history.kept)
    burst = BurstCutter(history.ring, logs["detector"])
    record = RecordStage(history, real_time)
    consumers = Consumers(
        stages=stages | {"zoom": zoom, "history_file": history, "burst": burst, "record": record},
        on_request=zoom.follow,
        on_rows=history.add_rows,
        needs_rows=lambda: history.needs_rows,
        kept_samples=history.kept,
    )
    return consumers, history, record


def _copy_to_history(log: RecordLog, history: HistoryStage) -> None:
    cursor = Cursor(log)

    def copy() -> None:
        table = cursor.take_table()
        if len(table):
            history.add_records(log.kind, table)

    log.listeners.append(copy)
