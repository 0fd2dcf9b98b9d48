"""Unix time as a date."""

from datetime import datetime, timedelta, timezone

_EPOCH = datetime(1970, 1, 1, tzinfo=timezone.utc)
_CALENDAR_SECONDS = 2**34  # five hundred years; a radio that says more means no date
# A radio or a flowgraph that knows no date counts from its own start, and has not run for thirty years.
MIN_DATE = 1e9


def utc_datetime(seconds: float) -> datetime | None:
    return _EPOCH + timedelta(seconds=seconds) if abs(seconds) < _CALENDAR_SECONDS else None
