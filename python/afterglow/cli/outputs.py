"""Keeps every command from writing over one of its inputs, or over a recording or a history file without --force.

Each argument that names a file is in INPUTS or in OUTPUTS, under its name in the parsed options.
"""

import argparse
import itertools
from collections.abc import Callable, Iterable
from enum import Enum, auto
from pathlib import Path
from typing import Any, NamedTuple

from ..core.files import check_writable, is_same_file
from ..formats.capture import files_of_pair
from ..formats.detect import files_of, is_history_file, is_recording
from ..formats.points import path_and_column
from ..formats.sigmf import META
from ..formats.sound import WAV
from . import flags

_STDIN = Path("/dev/stdin")
_STDOUT = Path("/dev/stdout")
_SOURCE_WORDS = "the recording itself"  # how errors name the source
_REPLACING_COMMANDS = "demo", "live", "render", "measure", "survey", "watch", "cut", "describe", "serve"


class Writing(Enum):
    """What writing an output does to a file that is there."""

    REPLACES = auto()
    CONTINUES = auto()  # appends to a history file, and refuses any other kind
    ANNOTATES = auto()  # rewrites the source's own metadata; `Annotator` refuses any other file, unless it is forced
    ADDS = auto()  # makes new files only, and never replaces one


class Output(NamedTuple):
    """An argument that names a file to be written."""

    flag: str
    writing: Writing = Writing.REPLACES
    suffix: str | None = None  # that its name must have
    is_pair: bool = False  # whether it stands for both files of a SigMF recording

    def files(self, path: Path) -> list[Path]:
        return files_of_pair(path) if self.is_pair else [path]


def _key_files(paths: list[Path]) -> Iterable[Path]:
    from ..remote.keys import key_files

    return key_files(paths)


def _table_files(names: list[Path]) -> Iterable[Path]:
    return [path_and_column(name)[0] for name in names]


SOURCE = "source"  # the argument that names the recording; "-" is standard input
# The other inputs. Each has a function from the argument's value to the files that it names.
INPUTS: dict[str, Callable[[Any], Iterable[Path]]] = {
    "correction": _table_files,
    "response": _table_files,
    "view": lambda path: [path],
    "key": lambda path: [path],
    "certificate": lambda path: [path],
    "certificate_key": lambda path: [path],
    "sensor_key": lambda path: [path],
    "mask": lambda mask: _table_files([mask.path]) if mask.path else [],
    "known": list,
    "viewers": _key_files,
}
OUTPUTS = {
    "output": Output("-o", suffix=".png"),
    "pair": Output("-o", is_pair=True),
    "save": Output("--save", is_pair=True),
    "picture": Output("--picture"),
    "report": Output("--report"),
    "csv": Output("--csv", suffix=".csv"),
    "save_mask": Output("--save-mask", suffix=".csv"),
    "annotate": Output("--annotate", Writing.ANNOTATES, META, is_pair=True),
    "history_file": Output("--history-file", Writing.CONTINUES),
    "record": Output("--record", Writing.ADDS, is_pair=True),
    "directory": Output("--directory", Writing.ADDS),
    "name": Output("NAME", Writing.ADDS),
}


def add_force(parser: argparse.ArgumentParser, command: str) -> None:
    if command in _REPLACING_COMMANDS:
        text = "let an output replace a recording or a history file; never one of the inputs"
        parser.add_argument("--force", action="store_true", help=text)


def check(options: argparse.Namespace) -> None:
    """Raises ValueError if running the command would lose a file. It comes before any work, and changes nothing."""
    outputs = {_output(name, path, options): path for name, path in flags.given(options, OUTPUTS).items()}
    for output, path in outputs.items():
        if output.writing in (Writing.REPLACES, Writing.ANNOTATES):
            check_writable(path, output.flag, output.suffix)
        elif output.writing is Writing.CONTINUES and is_recording(path):
            raise ValueError(f"{output.flag} cannot continue {path}: it is not a history file, but a recording")
    written = [(output, file) for output, path in outputs.items() for file in output.files(path)]
    _check_inputs(options, written)
    _check_apart(written)
    for output, file in written:
        if output.writing is Writing.REPLACES and not options.force:
            _check_replaceable(output, file)


def _output(name: str, path: Path, options: argparse.Namespace) -> Output:
    """What the argument of that name writes. --audio makes a pair into a WAV file, which a pair cannot be named as."""
    output = OUTPUTS[name]
    if not output.is_pair or output.suffix:
        return output
    if getattr(options, "audio", None):
        return Output(output.flag, suffix=WAV)
    if path.suffix.lower() == WAV:
        raise ValueError(f"{output.flag} writes samples as SigMF, and not {path}; cut --audio MODE saves their sound")
    return output


def _check_inputs(options: argparse.Namespace, written: list[tuple[Output, Path]]) -> None:
    """Refuses an output, or a redirected standard output, that is one of the files that the command reads."""
    read = [
        (f"the file of --{name.replace('_', '-')}", file)
        for name, value in flags.given(options, INPUTS).items()
        for file in INPUTS[name](value)
    ]
    source = getattr(options, SOURCE, None)
    if source == "-":
        read.append((_SOURCE_WORDS, _STDIN))
    elif source:
        read += [(_SOURCE_WORDS, file) for file in _source_files(options, flags.path(source), written)]

    for what, input_file in read:
        if _STDOUT.is_file() and is_same_file(_STDOUT, input_file):
            raise ValueError(f"standard output must not go to {what}, {input_file}")
        may_be_annotated = what == _SOURCE_WORDS and input_file != _STDIN
        for output, file in written:
            is_allowed = may_be_annotated and output.writing is Writing.ANNOTATES
            if input_file.is_file() and is_same_file(file, input_file) and not is_allowed:
                raise ValueError(f"{output.flag} must not name {what}, which {file} would replace")


def _source_files(options: argparse.Namespace, path: Path, written: list[tuple[Output, Path]]) -> list[Path]:
    """The source's files. Finding all of them may unpack it, so that is done only if some output exists already."""
    if any(file.is_file() for _, file in written):
        return files_of(path, options.format)
    return [path]


def _check_apart(written: list[tuple[Output, Path]]) -> None:
    """Refuses two outputs that name the same file."""
    named = [(output.flag, file) for output, file in written]
    if _STDOUT.is_file():
        named.append(("standard output", _STDOUT))
    for (flag, file), (other_flag, other_file) in itertools.combinations(named, 2):
        if flag != other_flag and is_same_file(file, other_file):
            raise ValueError(f"{flag} and {other_flag} both name {file}; give each a file of its own")


def _check_replaceable(output: Output, file: Path) -> None:
    """Refuses to replace a recording or a history file."""
    if is_history_file(file):
        kind = "history file"
    elif is_recording(file):
        kind = "recording"
    else:
        return
    raise ValueError(f"{output.flag} would replace the {kind} {file}; choose another name, or pass --force")
