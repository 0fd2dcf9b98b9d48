"""History files in the commands: the flags that write one, and opening one in place of a recording."""

import argparse
from typing import Any

from ..formats.detect import is_history_file
from ..runtime.file_archive import FileArchive
from ..stages.history.settings import HistoryFile
from . import flags, sources

_REWIND_SECONDS, _MAX_REWIND_SAMPLES = 3.0, 2**25
_ANALYSIS_FLAGS: tuple[str, ...] = ("sample_rate", "center_frequency", "format", "channel", "swap_iq", "capture")
_ANALYSIS_FLAGS += ("fft_size", "overlap", "window", "level_offset", "gap", "false_alarms", "min_snr")
_ANALYSIS_FLAGS += ("band", "resolution_bandwidth", "correction", "sweep", "sweep_offset", "settle_time")
_ANALYSIS_FLAGS += ("history_memory",)


def add_arguments(parser: argparse.ArgumentParser, rewind: bool = True, file: bool = True) -> None:
    add = parser.add_argument_group("history").add_argument
    if rewind:
        add("--rewind", type=flags.seconds, metavar="SECONDS", help="of samples that are kept (default: up to 3)")
    memory = "that the history may take; past it rows merge sooner (default 256MiB)"
    add("--history-memory", type=flags.count, metavar="BYTES", help=memory)
    if file:
        add("--history-file", type=flags.path, metavar="FILE.afterglow", help="write the history there, or continue it")
        add("--history-interval", type=flags.seconds, metavar="SECONDS", help="per row of that file (default 1)")
        add("--history-max-bytes", type=flags.count, metavar="BYTES", help="past which its oldest rows merge")


def keywords(options: argparse.Namespace, sample_rate: float | None = None) -> dict[str, Any]:
    """Given the `sample_rate`, they have a `rewind`."""
    found = flags.given(options, ["history_memory"])
    if sample_rate:
        default = min(_REWIND_SECONDS, _MAX_REWIND_SAMPLES / sample_rate)
        found["rewind"] = default if options.rewind is None else options.rewind
    details = flags.given(options, ("history_interval", "history_max_bytes"))
    if path := getattr(options, "history_file", None):
        found["history_file"] = HistoryFile(path, **{name.removeprefix("history_"): v for name, v in details.items()})
    else:
        flags.refuse(options, details, "goes with --history-file only")
    return found


def is_history(text: str) -> bool:
    return is_history_file(flags.path(text))


def opened(options: argparse.Namespace, settings: dict[str, Any]) -> tuple[FileArchive, float, float]:
    """The file, and the seconds of it that `--start` and `--duration` ask for."""
    flags.refuse(options, _ANALYSIS_FLAGS, "is not for a history file, which has been analysed already")
    sources.check_duration(options.duration)
    drawn = {keyword: value for keyword, value in settings.items() if keyword not in _ANALYSIS_FLAGS}  # of a saved view
    archive = FileArchive(flags.path(options.file), **drawn)
    first, last = archive.extent()
    if not 0 <= (start := first if options.start is None else options.start) < last:
        raise ValueError(f"--start must be from 0 to under {last:.6g} seconds, not {start:g}")
    return archive, start, last if options.duration is None else min(last, start + options.duration)
