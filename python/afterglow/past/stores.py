"""Where a past's rows, samples and records are, and what analyses its samples afresh. Any thread may use these."""

from abc import ABC, abstractmethod
from collections.abc import Callable, Iterable, Iterator, Mapping
from pathlib import Path
from typing import Any, NamedTuple, Protocol

from ..core.records import RecordKind
from ..core.rows import Rows
from ..core.sample_ring import Extent, KeptSamples, SampleRing
from ..core.settings import Settings
from ..core.update import Annotation, Update
from ..formats.capture import Segment
from .interface import FoundRecords, Saver, records_in
from .replay import Replay


class RowStore(ABC):
    """A past's rows, and its clock."""

    @property
    @abstractmethod
    def is_real(self) -> bool:
        """Whether the samples were real."""

    @abstractmethod
    def extent(self) -> tuple[float, float]:
        """The first and the last second of the past."""

    @abstractmethod
    def utc_origin(self, time: float) -> float | None:
        """The Unix time at signal time 0, as it stood at `time`."""

    @abstractmethod
    def groups(self, start: float, stop: float, width: float, detector: str = "") -> Iterable[Rows]:
        """The rows that touch that time. They may come merged to `width` seconds, and with one detector's codes."""

    def analysed_to(self) -> float:
        """The second up to which there are rows."""
        return self.extent()[1]

    def catch_up(self) -> None:  # noqa: B027
        """Waits until the rows hold every sample so far."""

    def summary(self, start: float, stop: float, settings: Settings) -> Update | None:
        """An update with the traces and the density of just that time, if one is at hand."""
        return None

    def suffice(self, groups: list[Rows], start: float, stop: float, settings: Settings) -> bool:
        """Whether these rows show that time so well that its samples are not worth a long analysis."""
        return True


class SampleStore:
    """A past's samples. This base class has none."""

    advice = ""  # on how to have samples, for when they are missing
    # A stream's past keeps the offset and the correction that it was measured with. A recording has none of its own.
    has_calibration = True
    files: tuple[Path, ...] = ()  # that hold the samples, and that no cut may replace

    def kept(self) -> KeptSamples:
        return SampleRing().kept()

    def hold(self, wanted: bool) -> tuple[float, float] | None:
        """Holds on to the samples that are kept now, and returns their first and last second, or lets them go."""
        return None

    def held(self, start: float, stop: float) -> KeptSamples:
        """The held samples, unless the kept ones have more of that time."""
        return self.kept()

    def saver(self, extent: Extent, band: tuple[float, float] | None) -> Saver | None:
        """A way of its own to save those samples, if the store knows more about them than a cut does."""
        return None


class RecordStore:
    """A past's events, emissions and annotations. This base class has none."""

    @property
    def annotations(self) -> tuple[Annotation, ...]:
        return ()

    def reports(self, settings: Settings) -> Mapping[str, Any]:
        """The stages' reports on all of the time, if a display's updates lack them. It does not wait."""
        return {}

    def records(self, kind: RecordKind, start: float, stop: float) -> FoundRecords:
        """The records that touch that time. A recording has none until its samples are analysed."""
        return records_in({}, kind, start, stop)


class NarrowedSamples(NamedTuple):
    """A band of some samples, centred and decimated."""

    segments: Iterator[Segment]  # which are made as they are asked for
    length: int  # samples, at most
    sample_rate: float  # Hz
    center_frequency: float


class Reanalysis(Protocol):
    """The work on samples that takes a device. It is handed in from runtime/, which has the engine."""

    def run(
        self,
        kept: KeptSamples,
        replay: Replay,
        on_rows: Callable[[Rows], None],
        device: str | None,
        row_seconds: float,
        is_cancelled: Callable[[], bool] = ...,
    ) -> Update:
        """Analyses a replay with nothing fading, into rows of at most `row_seconds` or else of one spectrum.

        Gives each row to `on_rows` once, and returns the last update. Raises CancelledError and SamplesGone.
        """

    def narrowed(self, kept: KeptSamples, extent: Extent, low: float, high: float) -> NarrowedSamples:
        """An extent's samples from `low` to `high` Hz. Raises ValueError if the stream did not hold that band."""
