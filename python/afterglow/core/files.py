"""Output files, which appear whole or not at all."""

import os
import uuid
from collections.abc import Iterable
from pathlib import Path

from . import unfinished


def check_writable(path: Path, flag: str, suffix: str | None = None) -> None:
    """Refuses an output that cannot be written, or that would replace a file of another kind than `suffix`.

    Call it before long work, so that the result is not lost at the end. `flag` names the output in the error.
    """
    if suffix and path.suffix.lower() != suffix and (path.suffix or path.is_file()):
        raise ValueError(f"{flag} must name a {suffix} file, not {path}")
    if not path.parent.is_dir():
        raise ValueError(f"{flag} needs a folder that exists, and {path.parent} does not")
    if path.is_dir() or not os.access(path.parent, os.W_OK):
        raise ValueError(f"{flag} needs a file in a folder that can be written to, which {path} is not")


def is_same_file(path: Path, other: Path) -> bool:
    """Whether two paths lead to one file, by any link or spelling, or would once it is made."""
    try:
        return path.samefile(other)
    except OSError:
        return os.path.realpath(path) == os.path.realpath(other)


def write_whole(path: Path, data: bytes | Iterable[bytes]) -> None:
    """Writes a temporary file beside `path`, and then gives it that name. The data may come in pieces."""
    pieces = [data] if isinstance(data, bytes) else data
    target = path.resolve()
    part = target.with_name(f".{uuid.uuid4().hex}.part")
    try:
        if path.exists() and not path.is_file():  # a device or a pipe must not be replaced
            with path.open("wb") as device:
                device.writelines(pieces)
        else:
            with unfinished.temporary_file(part) as file:
                with file:
                    file.writelines(pieces)
                with unfinished.lock:
                    part.replace(target)
    except OSError as error:
        raise OSError(f"Could not write {path}: {error.strerror}") from error
