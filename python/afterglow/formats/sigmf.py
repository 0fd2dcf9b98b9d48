"""SigMF pairs and archives.

The sigmf library is in neither Debian nor conda-forge, and misreads `core:header_bytes` and data files with other
names. What is left to do without it is JSON.
"""

import functools
import json
import re
from collections.abc import Iterator
from contextlib import suppress
from datetime import datetime, timezone
from pathlib import PureWindowsPath
from typing import Any

from ..core.checks import is_number, refuse, require
from .container import Container, Extents, Label, RecordedTuning
from .file import File, open_file, unpacked_path
from .sample_format import SampleFormat

META, DATA = ".sigmf-meta", ".sigmf-data"
MAX_ENTRIES = 500_000  # captures and annotations together
LOWER_EDGE = "core:freq_lower_edge"
UPPER_EDGE = "core:freq_upper_edge"
IS_REAL = "afterglow:real"  # true where every Q is 0, so that real samples stay real in a cut or a capture

_OTHER_OBJECTS = 1000  # room for the global one, and extensions
_NOT_SAMPLES = (META, ".png", ".jpg", ".txt", ".md", ".json", ".csv", ".pdf", ".hdr", ".log", ".bak")
# The fields that speak of one very file, or of where its samples lie. A copy has its own, and inherits all others.
_OWN_GLOBAL_FIELDS = {
    *("core:version", "core:datatype", "core:sample_rate", "core:num_channels", "core:recorder", IS_REAL),
    *("core:dataset", "core:offset", "core:trailing_bytes", "core:metadata_only", "core:collection"),
    *("core:sha512", "core:data_doi", "core:meta_doi"),
}
_OWN_CAPTURE_FIELDS = {
    *("core:sample_start", "core:global_index", "core:header_bytes", "core:length"),
    *("core:frequency", "core:datetime", "sdrangel:sample_rate"),
}
_OWN_ANNOTATION_FIELDS = {"core:sample_start", "core:sample_count", LOWER_EDGE, UPPER_EDGE}


def read_meta(given: SampleFormat | None, meta: File) -> Container:
    """A format that is given beats the metadata's."""
    metadata, stem = load(meta), meta.path.stem
    if not (data := _dataset(meta, metadata)):
        paths = {path: unpacked_path(path) for path in meta.path.parent.iterdir()}
        others = [path for path, name in paths.items() if name.stem == stem and name.suffix.lower() not in _NOT_SAMPLES]
        if len(others := [path for path in others if path.is_file()]) != 1:
            wanted = _dataset_name(metadata) or stem + DATA
            raise ValueError(f"its samples are missing: put {wanted!r} beside it, or name their file")
        data = open_file(others[0])
    return _described(metadata, given, data, meta)


def read_beside(given: SampleFormat | None, data: File) -> Container | None:
    """None if there is no metadata, or it is about another file."""
    if not (meta := data.beside(data.path.stem + META)):
        return None
    own = _dataset(meta, metadata := load(meta))
    if own and own.path.name.lower() != data.path.name.lower() and own.path.resolve() != data.path.resolve():
        return None
    return _described(metadata, given, data, meta)


def read_members(given: SampleFormat | None, members: list[File]) -> Container | None:
    """None if the archive is of another kind. A lone pair's names need not agree."""
    metas, datas = (
        {str(each.path.with_suffix("")).lower(): each for each in members if each.suffix == end} for end in (META, DATA)
    )
    pairs = [(meta, datas[stem]) for stem, meta in metas.items() if stem in datas]
    if not pairs and len(metas) == len(datas) == 1:
        pairs = list(zip(metas.values(), datas.values(), strict=True))
    if not pairs:
        return None
    meta, data = pairs[0]
    container = _described(load(meta), given, data)
    if (count := len(pairs)) > 1:
        container.notes.append(f"it holds {count} recordings, and {data.path} is taken; unpack it to get at the others")
    return container


def _dataset_name(metadata: dict[str, Any]) -> str:
    name = metadata["global"].get("core:dataset")
    return PureWindowsPath(name).name if isinstance(name, str) else ""


def _dataset(meta: File, metadata: dict[str, Any]) -> File | None:
    return meta.beside(*filter(None, (_dataset_name(metadata), meta.path.stem + DATA)))


def load(meta: File) -> dict[str, Any]:
    data = meta.read_metadata("SigMF metadata")
    if data.count(b"{") > MAX_ENTRIES + _OTHER_OBJECTS:  # ahead of parsing, which is what takes time and memory
        raise ValueError(f"its SigMF metadata has more captures and annotations than the limit of {MAX_ENTRIES:,}")
    try:
        metadata = json.loads(data.decode(json.detect_encoding(data), "replace"))
    except (ValueError, RecursionError) as error:
        raise ValueError(f"its SigMF metadata is not JSON: {error}") from None
    if not (isinstance(metadata, dict) and isinstance(metadata.get("global"), dict)):
        raise ValueError('its SigMF metadata has no "global" object')
    return metadata


def _number(fields: dict[str, Any], key: str) -> float | None:
    if (value := fields.get(key)) is None:
        return None
    with suppress(ValueError):
        value = float(value) if isinstance(value, str) else value
    require(is_number(value, -1e15, 1e15), key, "a number", value)
    return float(value)


def _whole(fields: dict[str, Any], key: str) -> int:
    value = _number(fields, key) or 0.0
    require(value >= 0 and value % 1 == 0, key, "a whole number from 0 up", value)
    return int(value)


def _sample_format(about: dict[str, Any], given: SampleFormat | None) -> SampleFormat | None:
    try:
        found = given or (SampleFormat.named(str(about["core:datatype"])) if "core:datatype" in about else None)
    except ValueError as error:
        raise ValueError(f"its core:datatype {error}, so it needs --format") from None
    # Whatever its rx_bits, SDRangel fills 24 bits of 32, and all of 16 or 8.
    if found and (found.kind, found.width) == ("i", 4) and about.keys() & {"sdrangel:rx_bits", "sdrangel:version"}:
        return found._replace(bits=24)
    return found


def _utc(text: Any) -> float | None:
    """Python 3.10 reads neither a Z, nanoseconds, nor an offset without a colon."""
    if match := re.fullmatch(r"(.{19})(\.\d+)? ?(?:[Zz]|UTC|([-+]\d\d):?(\d\d)?)?", str(text).strip()):
        with suppress(ValueError, OverflowError):
            moment = datetime.fromisoformat(match[1] + (f"{match[3]}:{match[4] or '00'}" if match[3] else ""))
            return moment.replace(tzinfo=moment.tzinfo or timezone.utc).timestamp() + float(match[2] or 0)
    return None


def _starts(captures: list[dict[str, Any]]) -> list[int]:
    """SDRangel leaves out a start of 0. Only the first capture can do without one."""
    for index, capture in enumerate(captures):
        if index and capture.get("core:sample_start") is None:
            raise ValueError(f"capture {index} of its SigMF metadata has no core:sample_start")
    return [_whole(capture, "core:sample_start") for capture in captures]


def _labels(annotations: Any, first: int) -> Iterator[Label]:
    """A faulty one is left out, since the samples are good without it."""
    for each in annotations if isinstance(annotations, list) else ():
        with suppress(ValueError, AttributeError):
            count = None if each.get("core:sample_count") is None else _whole(each, "core:sample_count")
            edges = _number(each, LOWER_EDGE), _number(each, UPPER_EDGE)
            texts = (each.get(f"core:{key}") for key in ("label", "description", "comment"))
            sample = max(0, _whole(each, "core:sample_start") - first)
            text = str(next(filter(None, texts), ""))
            yield Label(sample, count, *edges, text, _without(each, _OWN_ANNOTATION_FIELDS))


def _without(fields: dict[str, Any], keys: set[str]) -> dict[str, Any]:
    return {key: value for key, value in fields.items() if key not in keys}


def _global_index(value: Any) -> int | None:
    """None if it is no index. One may count from 1970, so it can have more digits than a float holds."""
    with suppress(ValueError):
        value = int(value) if isinstance(value, str) else value
    if isinstance(value, float) and value.is_integer():
        value = int(value)
    return value if type(value) is int and 0 <= value < 2**64 else None


def _tuning(capture: dict[str, Any], sample: int, container: Container) -> RecordedTuning:
    """A faulty date or index is left aside, and the first such is noted, since the samples are good without it."""
    date = capture.get("core:datetime")
    utc = _utc(date) if date else None
    if date and utc is None and not container.notes:
        container.notes.append(f"its core:datetime {str(date)[:40]!r} is no ISO 8601 time, and is left aside")

    stated = capture.get("core:global_index")
    index = _global_index(stated)
    if stated is not None and index is None and not container.notes:
        container.notes.append(f"its core:global_index {str(stated)[:40]!r} is no sample's number, and is left aside")
    if stated is None and not container.tunings:  # as SigMF says; a later capture goes on from the one before
        index = _whole(capture, "core:sample_start")
    return RecordedTuning(
        sample, _number(capture, "core:frequency"), utc, index, _without(capture, _OWN_CAPTURE_FIELDS)
    )


def first_index(metadata: dict[str, Any]) -> int:
    """Indices count from `core:offset`, which some writers forget."""
    starts = _starts(metadata.get("captures") or [])
    return min(_whole(metadata["global"], "core:offset"), *starts) if starts else 0


def _described(metadata: dict[str, Any], given: SampleFormat | None, data: File, meta: File | None = None) -> Container:
    about, captures = metadata["global"], metadata.get("captures") or []
    if not (isinstance(captures, list) and all(isinstance(capture, dict) for capture in captures)):
        refuse("captures", "a list of objects", captures)
    container = Container("the SigMF metadata", data, _sample_format(about, given), header=meta)
    container.fields = _without(about, _OWN_GLOBAL_FIELDS)
    container.is_real = about.get(IS_REAL) is True
    container.metadata_path = meta.path if meta and meta.path.suffix.lower() == META else None
    container.channels = _whole(about, "core:num_channels") or 1
    container.sample_rate = _number(about, "core:sample_rate") or None
    container.set_rates([_number(capture, "sdrangel:sample_rate") or 0 for capture in captures])

    starts, first = _starts(captures), first_index(metadata)
    container.labels = functools.partial(_labels, metadata.get("annotations"), first)
    frame_size = container.channels * (container.format.size if container.format else 1)
    offset, end = 0, data.size - _whole(about, "core:trailing_bytes")
    container.extents = extents = Extents()
    for start, capture in sorted(zip(starts, captures, strict=True), key=lambda pair: pair[0]):
        sample = start - first
        container.tunings.append(_tuning(capture, sample, container))
        if header := _whole(capture, "core:header_bytes"):
            length = min(sample * frame_size - extents.size, end - offset)
            extents.add(offset, length)
            offset += max(0, length) + header
    extents.add(offset, end - offset)
    return container
