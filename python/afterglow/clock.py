"""Unix time as a date."""

from datetime import datetime, timedelta, timezone

_EPOCH = datetime(1970, 1, 1, tzinfo=timezone.utc)
_CALENDAR_SECONDS = 2**34  # five hundred years; a radio that says more means no date


def utc_datetime(seconds: float) -> datetime | None:
    return _EPOCH + timedelta(seconds=seconds) if abs(seconds) < _CALENDAR_SECONDS else None
