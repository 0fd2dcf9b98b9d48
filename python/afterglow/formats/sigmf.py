"""SigMF pairs and archives.

The sigmf library is in neither Debian nor conda-forge, and misreads `core:header_bytes` and data files with other
names. What is left to do without it is JSON and tar.
"""

import functools
import json
import re
import tarfile
import zipfile
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from datetime import datetime, timezone
from pathlib import Path, PurePosixPath, PureWindowsPath
from typing import Any

from ..core.checks import is_number, refuse, require
from .container import Container, Extents, Opener, Tuning
from .sample_format import SampleFormat

META, DATA = ".sigmf-meta", ".sigmf-data"
ARCHIVES = (".sigmf", ".sigmf.gz", ".sigmf.xz", ".sigmf.zip", ".sigmf.tar")
MAX_METADATA_BYTES = 2**25

_MAX_MEMBERS = 10_000
_NOT_SAMPLES = (META, ".png", ".jpg", ".txt", ".md", ".json", ".csv", ".pdf", ".hdr", ".log", ".bak")


def beside(path: Path, name: str) -> Path | None:
    """The file of that name in the same folder. Its case may differ, as after a copy from a memory card."""
    if (exact := path.parent / name).is_file():
        return exact
    with suppress(OSError):
        return next((each for each in path.parent.iterdir() if each.name.lower() == name.lower()), None)
    return None


def read_pair(meta: Path, given: SampleFormat | None, data: Path | None = None) -> Container | None:
    """None if the metadata is about another file than `data`. A format that is given beats the metadata's."""
    metadata = _load(functools.partial(meta.open, "rb"))
    dataset = metadata["global"].get("core:dataset")
    named = beside(meta, PureWindowsPath(dataset).name) if isinstance(dataset, str) and dataset else None
    own = named or beside(meta, meta.stem + DATA)
    if data and own and not data.samefile(own):
        return None
    if not (data := data or own):
        others = [each for each in meta.parent.iterdir() if each.stem == meta.stem and each.is_file()]
        if len(others := [each for each in others if each.suffix.lower() not in _NOT_SAMPLES]) != 1:
            wanted = dataset or meta.stem + DATA
            raise ValueError(f"its samples are missing: put {wanted} beside it, or name their file")
        data = others[0]
    return _described(metadata, given, functools.partial(data.open, "rb"), data.stat().st_size)


def read_archive(path: Path, given: SampleFormat | None) -> Container:
    """Members are found by their extension, since their names need not be the archive's."""
    members: dict[str, tuple[Opener, int]] = {}
    for count, (name, opener, size) in enumerate(_members(path)):
        if count == _MAX_MEMBERS:
            raise ValueError(f"the archive has more than {_MAX_MEMBERS:,} members")
        if not PurePosixPath(name).name.startswith("._"):  # which macOS adds
            members[name.lower()] = opener, size
    metas, datas = ([name for name in members if name.endswith(end)] for end in (META, DATA))
    pairs = [(meta, meta.removesuffix(META) + DATA) for meta in metas if meta.removesuffix(META) + DATA in members]
    if not (pairs := pairs or (list(zip(metas, datas, strict=True)) if len(metas) == len(datas) == 1 else [])):
        raise ValueError(f"the archive holds no pair of {META} and {DATA}")
    meta, data = pairs[0]
    container = _described(_load(members[meta][0]), given, *members[data])
    if len(pairs) > 1:
        container.notes.append(f"it holds {len(pairs)} recordings, and {data} is taken; unpack it to get at the others")
    return container


def _members(path: Path) -> Iterator[tuple[str, Opener, int]]:
    @contextmanager
    def opened(member: zipfile.ZipInfo | tarfile.TarInfo) -> Iterator[Any]:
        if isinstance(member, zipfile.ZipInfo):
            with zipfile.ZipFile(path) as zipped, zipped.open(member) as file:
                yield file
        else:
            with tarfile.open(path) as tar:
                yield tar.extractfile(member)

    if path.suffix.lower() == ".zip":
        with zipfile.ZipFile(path) as zipped:
            yield from ((each.filename, functools.partial(opened, each), each.file_size) for each in zipped.infolist())
        return
    try:
        tar = tarfile.open(path)  # noqa: SIM115
    except tarfile.ReadError:  # its message has a line for each compression that was tried
        raise ValueError("it is not a tar file, as a SigMF archive is") from None
    with tar:
        yield from ((each.name, functools.partial(opened, each), each.size) for each in tar if each.isfile())


def _load(opener: Opener) -> dict[str, Any]:
    with opener() as file:
        data = file.read(MAX_METADATA_BYTES + 1)
    if len(data) > MAX_METADATA_BYTES:
        raise ValueError(f"its SigMF metadata is longer than the limit of {MAX_METADATA_BYTES // 2**20} MiB")
    try:
        metadata = json.loads(data.decode(json.detect_encoding(data), "replace"))
    except (ValueError, RecursionError) as error:
        raise ValueError(f"its SigMF metadata is not JSON: {error}") from None
    if not (isinstance(metadata, dict) and isinstance(metadata.get("global"), dict)):
        raise ValueError('its SigMF metadata has no "global" object')
    return metadata


def _number(fields: dict[str, Any], key: str) -> float | None:
    if (value := fields.get(f"core:{key}")) is None:
        return None
    with suppress(ValueError):
        value = float(value) if isinstance(value, str) else value
    require(is_number(value, -1e15, 1e15), f"core:{key}", "a number", value)
    return float(value)


def _whole(fields: dict[str, Any], key: str) -> int:
    value = _number(fields, key) or 0.0
    require(value >= 0 and value % 1 == 0, f"core:{key}", "a whole number from 0 up", value)
    return int(value)


def _datatype(about: dict[str, Any]) -> SampleFormat | None:
    try:
        return SampleFormat.named(str(about["core:datatype"])) if "core:datatype" in about else None
    except ValueError as error:
        raise ValueError(f"its core:datatype {error}, so it needs --format") from None


def _utc(text: Any) -> float | None:
    """Python 3.10 reads neither a Z nor nanoseconds."""
    if match := re.fullmatch(r"(.{19})(\.\d+)?(?:Z|([-+]\d\d:\d\d))?", str(text)):
        with suppress(ValueError, OverflowError):
            moment = datetime.fromisoformat(match[1] + (match[3] or ""))
            return moment.replace(tzinfo=moment.tzinfo or timezone.utc).timestamp() + float(match[2] or 0)
    return None


def _described(metadata: dict[str, Any], given: SampleFormat | None, opener: Opener, size: int) -> Container:
    about, captures = metadata["global"], metadata.get("captures") or []
    if not (isinstance(captures, list) and all(isinstance(capture, dict) for capture in captures)):
        refuse("captures", "a list of objects", captures)
    container = Container("the SigMF metadata", opener, Extents())
    container.format = given or _datatype(about)
    container.channels = _whole(about, "num_channels") or 1
    container.sample_rate = _number(about, "sample_rate") or None

    captures = sorted(captures, key=lambda capture: _whole(capture, "sample_start"))
    # Indices count from `core:offset`, which some writers forget.
    first = min(_whole(about, "offset"), _whole(captures[0], "sample_start")) if captures else 0
    frame_size = container.channels * (container.format.size if container.format else 1)
    offset, end = 0, size - _whole(about, "trailing_bytes")
    for capture in captures:
        sample = _whole(capture, "sample_start") - first
        container.tunings.append(Tuning(sample, _number(capture, "frequency"), _utc(capture.get("core:datetime"))))
        if header := _whole(capture, "header_bytes"):
            length = min(sample * frame_size - container.extents.size, end - offset)
            container.extents.add(offset, length)
            offset += max(0, length) + header
    container.extents.add(offset, end - offset)
    return container
