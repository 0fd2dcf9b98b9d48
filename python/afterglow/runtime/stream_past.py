"""The past of a session: the rows and the samples that its history stage keeps, and its stages' records."""

from collections import deque
from collections.abc import Callable, Iterator
from typing import Any, Protocol

from ..core.geometry import bins_of
from ..core.records import RecordKind
from ..core.rows import Rows
from ..core.sample_ring import KeptSamples
from ..core.settings import Settings, band_of
from ..core.update import Parts, Update
from ..past.interface import FoundRecords, records_in
from ..past.kept import KeptPast
from ..past.memory import History
from ..past.merging import are_coarser
from ..past.spectrogram import SLICES
from ..past.stores import RecordStore, RowStore, SampleStore
from ..stages.history.stage import HistoryStage
from .engine import Engine
from .reanalysis import Reanalyser

_COARSE_SLICES = 4  # of a picture; a row that lasts longer looks like a stripe


class _Runner(Protocol):
    """What runs the session's engine."""

    def run(self, job: Callable[[Engine], Any], /) -> Any: ...

    def update(self, parts: Parts, /) -> Update: ...


def stream_past(stage: HistoryStage, runner: _Runner, reanalyser: Reanalyser) -> KeptPast:
    """A session's past. Each that this returns has a hold of its own on the samples."""
    return KeptPast(_StreamRows(stage, runner), _StreamSamples(stage), _StreamRecords(runner), reanalyser)


class _StreamRows(RowStore):
    """The rows since the last reset."""

    def __init__(self, stage: HistoryStage, runner: _Runner) -> None:
        self._stage = stage
        self._runner = runner

    @property
    def is_real(self) -> bool:
        return self._stage.history.is_real

    def extent(self) -> tuple[float, float]:
        history = self._stage.history
        return history.start, history.stop

    def utc_origin(self, time: float) -> float | None:
        return self._stage.history.utc_origin(time)

    def groups(self, start: float, stop: float, width: float, detector: str = "") -> Iterator[Rows]:
        """Lets go of each group as it is taken, so that a slow question keeps no rows alive that have since merged."""
        groups = deque(self._stage.history.groups(start, stop))
        return (groups.popleft() for _ in range(len(groups)))

    def catch_up(self) -> None:
        self._runner.run(Engine.read_rows)

    def suffice(self, groups: list[Rows], start: float, stop: float, settings: Settings) -> bool:
        """Whether the rows look fine and have the band. Analysing afresh takes from the stream's share of a device."""
        others = [group.header for group in groups if group.header.band != bins_of(settings)]
        lacks_band = any(band_of(settings) or header.span < settings.sample_rate for header in others)
        return not (lacks_band or are_coarser(groups, _COARSE_SLICES * (stop - start) / SLICES))


class _StreamSamples(SampleStore):
    """The samples of the last `rewind` seconds, and a copy of those that a display holds."""

    advice = "To keep more samples, choose Setup > Samples kept, or raise --rewind or the block's Rewind"

    def __init__(self, stage: HistoryStage) -> None:
        self._stage = stage
        self._held: tuple[History, KeptSamples] | None = None  # a reset replaces the history, and voids the samples

    def kept(self) -> KeptSamples:
        return self._stage.ring.kept()

    def hold(self, wanted: bool) -> tuple[float, float] | None:
        self._held = None  # before the next copy takes its memory
        if not wanted:
            return None
        held = self._stage.ring.kept().copy()
        self._held = self._stage.history, held
        return (held.extents[0].times[0], held.extents[-1].times[1]) if held.extents else None

    def held(self, start: float, stop: float) -> KeptSamples:
        def overlap(samples: KeptSamples) -> float:
            return min(stop, samples.extents[-1].times[1]) - max(start, samples.extents[0].times[0])

        kept = self.kept()
        history, held = self._held or (None, kept)
        choices = [held, kept] if history is self._stage.history else [kept]
        return max((each for each in choices if each.extents), key=overlap, default=kept)


class _StreamRecords(RecordStore):
    """The records that the stages' logs keep."""

    def __init__(self, runner: _Runner) -> None:
        self._runner = runner

    def records(self, kind: RecordKind, start: float, stop: float) -> FoundRecords:
        return records_in(self._runner.update(Parts.NONE).reports, kind, start, stop)
