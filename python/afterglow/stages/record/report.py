"""What is known of the present recording, or else of the last one."""

from dataclasses import dataclass
from pathlib import Path

from ...core.report import Report
from ...core.update import Update

_SIZE_UNITS = "bytes", "kB", "MB", "GB", "TB"


@dataclass(frozen=True, eq=False)
class RecordReport(Report):
    """The recording's part of an update. Its `problem` says why nothing more is written."""

    keyword = "record"

    wanted: Path | None = None  # the value of `record` that it is for
    paths: tuple[Path, ...] = ()  # of the metadata of each pair so far
    seconds: float = 0.0  # of the samples on disk
    size: int = 0  # their bytes
    lost_samples: int = 0  # for which the disk was too slow
    has_ended: bool = False  # whether its files are closed

    @property
    def amount(self) -> str:
        """Its length and its size, such as "12.3 s, 98.4 MB"."""
        minutes, seconds = divmod(round(self.seconds, 1), 60)
        length = f"{minutes:.0f} min {int(seconds)} s" if minutes else f"{seconds:.1f} s"
        return f"{length}, {_size_text(self.size)}"

    @property
    def summary(self) -> str:
        """What has been recorded, and where to."""
        if not self.paths:
            return "no sample came, so nothing was recorded"
        first, *others = self.paths
        more = f" and {len(others):,} more" if others else ""
        lost = f"; the disk was too slow for {self.lost_samples:,} samples" if self.lost_samples else ""
        return f"recorded {self.amount} as {first.name}{more} in {first.parent}{lost}"


def record_report(update: Update) -> RecordReport:
    return RecordReport.of(update)


def _size_text(size: float) -> str:
    """A number of bytes to three digits."""
    *smaller, largest = _SIZE_UNITS
    for unit in smaller:
        if round(size) < 1000:
            return f"{size:.3g} {unit}"
        size /= 1000
    return f"{size:.3g} {largest}"
