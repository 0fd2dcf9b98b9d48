"""An event. The trigger makes them, and files, viewers and the display pass them on."""

from pathlib import Path
from typing import NamedTuple

from .records import RecordKind


class Event(NamedTuple):
    """A trigger has fired."""

    sample: int  # the first of the spectrum that fired, counted from the start of the stream; None in an old file
    time: float  # seconds, of that sample
    frequency: float  # Hz, of the bin furthest over its limit
    level: float  # dB, of that bin
    path: Path | None = None  # the capture's .sigmf-meta


EVENTS = RecordKind("events", port="trigger", type=Event, times=("time",), position="sample")
