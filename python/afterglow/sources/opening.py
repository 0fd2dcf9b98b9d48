"""Finds out what kind of source a name stands for, and refuses the uses and the flags that are not for it."""

import os
from collections.abc import Callable
from contextlib import suppress
from functools import partial
from pathlib import Path

from ..formats import sigmf
from ..formats.detect import DAMAGE, is_history_file, is_sweep_log, open_pipe
from ..formats.file import File, open_file
from ..formats.pipe import Pipe
from ..remote.settings import is_address
from .demo_source import DEMO, DemoSource, recorded_demo
from .history_source import HistorySource
from .log_source import LogSource
from .options import SourceOptions, Use
from .radio_source import RadioSource
from .recording import display_name, named_errors
from .recording_source import RecordingSource
from .reporter import Reporter
from .sensor_source import SensorSource
from .source import Source

# A kind of source, and what opens one.
_Found = tuple[type[Source], Callable[[SourceOptions, Reporter], Source]]


def open_source(name: str | Path, use: Use | None, options: SourceOptions, reporter: Reporter) -> Source:
    """Opens a file, a pipe (-), a radio (driver=…), a sensor (tcp://…) or the demo. A Path is a file or a pipe.

    Raises ValueError if that kind of source is not for that `use`, or for one of the options' flags.
    """
    if isinstance(name, Path):
        found = _find_file(name)
    elif is_address(name):
        found = SensorSource, partial(SensorSource, name)
    elif _names_a_file(name):
        found = _find_file(Path(name).expanduser() if name.startswith("~/") else Path(name))
    elif name == DEMO:
        return open_demo(use, options, reporter)
    elif "=" in name:
        found = RadioSource, partial(RadioSource, name)
    else:
        raise ValueError(f"{name}: there is no such file; a radio is named as in driver={name}")
    return _opened(found, name, use, options, reporter)


def open_radio(arguments: str, use: Use, options: SourceOptions, reporter: Reporter) -> Source:
    """Opens a radio, whatever files there are. With no `arguments` it is the only one there is."""
    return _opened((RadioSource, partial(RadioSource, arguments)), arguments, use, options, reporter)


def open_demo(use: Use | None, options: SourceOptions, reporter: Reporter) -> Source:
    """Opens the demo, whatever files there are. Unless it plays in real time, it is a recording of some seconds."""
    make = DemoSource if use in (Use.SHOW, Use.SERVE) else recorded_demo
    return _opened((DemoSource, make), DEMO, use, options, reporter)


def _opened(found: _Found, name: str | Path, use: Use | None, options: SourceOptions, reporter: Reporter) -> Source:
    kind, make = found
    kind.check_use("the pipe" if name == "-" else str(name), use, options)
    return make(options, reporter)


def _names_a_file(name: str) -> bool:
    """Whether it does, or is meant to. A SigMF recording can be named by its stem."""
    if any(os.path.exists(name + end) for end in ("", sigmf.META, ".sigmf")):
        return True
    if name == DEMO:
        return False
    if "=" in name:
        key = name.partition("=")[0]
        return "." in key or "/" in key
    return not name.isalnum() or any(each.lower().startswith(name.lower()) for each in os.listdir())


def _find_file(path: Path) -> _Found:
    if is_history_file(path):
        return HistorySource, partial(HistorySource, path)
    name = display_name(path)
    with named_errors(name):
        pipe = open_pipe(path)
        log = _as_log(path, pipe)
    if log:
        return LogSource, partial(LogSource, name, log)
    return RecordingSource, partial(RecordingSource.open, path, pipe)


def _as_log(path: Path, pipe: Pipe | None) -> File | Pipe | None:
    """The file or the pipe, if it holds a sweep log."""
    if pipe:
        return pipe if is_sweep_log(pipe.peek) else None
    if path.is_file():
        with suppress(*DAMAGE):  # reading it as a recording tells the cause
            file = open_file(path)
            return file if is_sweep_log(partial(file.read, 0), file.suffix) else None
    return None
