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
from .container import MAX_NUMBER, Container, Extents, Label, RecordedTuning
from .file import File, open_file, unpacked_path
from .sample_format import SampleFormat

META = ".sigmf-meta"
DATA = ".sigmf-data"
MAX_ENTRIES = 500_000  # captures and annotations together
LOWER_EDGE = "core:freq_lower_edge"
UPPER_EDGE = "core:freq_upper_edge"
IS_REAL = "afterglow:real"  # true where every Q is 0, so that real samples stay real in a cut or a capture

_OTHER_OBJECTS = 1000  # room for the global one, and extensions
_NOT_SAMPLES = (META, ".png", ".jpg", ".txt", ".md", ".json", ".csv", ".pdf", ".hdr", ".log", ".bak")
# The fields that speak of one very file, or of where its samples lie. A copy has its own, and inherits all others.
_OWN_GLOBAL_FIELDS = {
    "core:collection",
    "core:data_doi",
    "core:dataset",
    "core:datatype",
    "core:meta_doi",
    "core:metadata_only",
    "core:num_channels",
    "core:offset",
    "core:recorder",
    "core:sample_rate",
    "core:sha512",
    "core:trailing_bytes",
    "core:version",
    IS_REAL,
}
_OWN_CAPTURE_FIELDS = {
    "core:datetime",
    "core:frequency",
    "core:global_index",
    "core:header_bytes",
    "core:length",
    "core:sample_start",
    "sdrangel:sample_rate",
}
_OWN_ANNOTATION_FIELDS = {"core:sample_start", "core:sample_count", LOWER_EDGE, UPPER_EDGE}
# Python 3.10's own parser reads neither a Z, nanoseconds, nor an offset without a colon.
_DATETIME = re.compile(r"(?P<whole>.{19})(?P<fraction>\.\d+)? ?(?:[Zz]|UTC|(?P<hours>[-+]\d\d):?(?P<minutes>\d\d)?)?")


def read_meta(given: SampleFormat | None, meta: File) -> Container:
    """Reads a recording that is named by its metadata. A format that is given beats the metadata's."""
    metadata = load(meta)
    data = _dataset(meta, metadata) or _only_namesake(meta)
    if not data:
        wanted = _dataset_name(metadata) or meta.path.stem + DATA
        raise ValueError(f"its samples are missing: put {wanted!r} beside it, or name their file")
    return _described(metadata, given, data, meta)


def read_beside(given: SampleFormat | None, data: File) -> Container | None:
    """Reads the metadata beside some samples. None if there is none, or it is about another file."""
    meta = data.beside(data.path.stem + META)
    if not meta:
        return None
    metadata = load(meta)
    own = _dataset(meta, metadata)
    if own and own.path.name.lower() != data.path.name.lower() and own.path.resolve() != data.path.resolve():
        return None
    return _described(metadata, given, data, meta)


def read_members(given: SampleFormat | None, members: list[File]) -> Container | None:
    """Reads the first recording in an archive's members. None if the archive is of another kind."""
    metas = _by_stem(members, META)
    datas = _by_stem(members, DATA)
    pairs = [(meta, datas[stem]) for stem, meta in metas.items() if stem in datas]
    if not pairs and len(metas) == len(datas) == 1:  # a lone pair's names need not agree
        pairs = list(zip(metas.values(), datas.values(), strict=True))
    if not pairs:
        return None
    meta, data = pairs[0]
    container = _described(load(meta), given, data)
    if len(pairs) > 1:
        advice = "unpack it to get at the others"
        container.notes.append(f"it holds {len(pairs)} recordings, and {data.path} is taken; {advice}")
    return container


def _by_stem(members: list[File], suffix: str) -> dict[str, File]:
    return {str(member.path.with_suffix("")).lower(): member for member in members if member.suffix == suffix}


def _only_namesake(meta: File) -> File | None:
    """The file beside the metadata that has its stem and may hold samples, if there is just one."""
    namesakes = []
    for path in meta.path.parent.iterdir():
        name = unpacked_path(path)
        if name.stem == meta.path.stem and name.suffix.lower() not in _NOT_SAMPLES and path.is_file():
            namesakes.append(path)
    return open_file(namesakes[0]) if len(namesakes) == 1 else None


def _dataset_name(metadata: dict[str, Any]) -> str:
    name = metadata["global"].get("core:dataset")
    return PureWindowsPath(name).name if isinstance(name, str) else ""


def _dataset(meta: File, metadata: dict[str, Any]) -> File | None:
    """The data file that the metadata names, or else the usual one."""
    named = _dataset_name(metadata)
    usual = meta.path.stem + DATA
    return meta.beside(named, usual) if named else meta.beside(usual)


def load(meta: File) -> dict[str, Any]:
    """Parses a metadata file. Raises ValueError."""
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
    value = fields.get(key)
    if value is None:
        return None
    with suppress(ValueError):
        value = float(value) if isinstance(value, str) else value
    require(is_number(value, -MAX_NUMBER, MAX_NUMBER), key, "a number", value)
    return float(value)


def _whole(fields: dict[str, Any], key: str) -> int:
    """A count or an index, which is 0 if it is missing."""
    value = _number(fields, key) or 0.0
    require(value >= 0 and value % 1 == 0, key, "a whole number from 0 up", value)
    return int(value)


def _sample_format(about: dict[str, Any], given: SampleFormat | None) -> SampleFormat | None:
    found = given
    if not found and "core:datatype" in about:
        try:
            found = SampleFormat.named(str(about["core:datatype"]))
        except ValueError as error:
            raise ValueError(f"its core:datatype {error}, so it needs --format") from None
    # Whatever its rx_bits, SDRangel fills 24 bits of 32, and all of 16 or 8.
    is_from_sdrangel = "sdrangel:rx_bits" in about or "sdrangel:version" in about
    if is_from_sdrangel and found and found.kind == "i" and found.width == 4:
        return found._replace(bits=24)
    return found


def _utc(text: Any) -> float | None:
    """The Unix time of an ISO 8601 text, or None. Without an offset it is taken for UTC."""
    match = _DATETIME.fullmatch(str(text).strip())
    if not match:
        return None
    offset = f"{match['hours']}:{match['minutes'] or '00'}" if match["hours"] else ""
    try:
        moment = datetime.fromisoformat(match["whole"] + offset)
        return moment.replace(tzinfo=moment.tzinfo or timezone.utc).timestamp() + float(match["fraction"] or 0)
    except (ValueError, OverflowError):
        return None


def _starts(captures: list[dict[str, Any]]) -> list[int]:
    """Each capture's first sample. SDRangel leaves out a start of 0, so the first capture can do without one."""
    for index, capture in enumerate(captures):
        if index and capture.get("core:sample_start") is None:
            raise ValueError(f"capture {index} of its SigMF metadata has no core:sample_start")
    return [_whole(capture, "core:sample_start") for capture in captures]


def _labels(annotations: Any, first: int) -> Iterator[Label]:
    """The annotations, counted from sample `first`. Faulty ones are left out: the samples are good without them."""
    if not isinstance(annotations, list):
        return
    for annotation in annotations:
        if isinstance(annotation, dict):
            with suppress(ValueError):
                yield _label(annotation, first)


def _label(annotation: dict[str, Any], first: int) -> Label:
    has_count = annotation.get("core:sample_count") is not None
    text = annotation.get("core:label") or annotation.get("core:description") or annotation.get("core:comment")
    return Label(
        sample=max(0, _whole(annotation, "core:sample_start") - first),
        samples=_whole(annotation, "core:sample_count") if has_count else None,
        low=_number(annotation, LOWER_EDGE),
        high=_number(annotation, UPPER_EDGE),
        text=str(text or ""),
        fields=_without(annotation, _OWN_ANNOTATION_FIELDS),
    )


def _without(fields: dict[str, Any], keys: set[str]) -> dict[str, Any]:
    return {key: value for key, value in fields.items() if key not in keys}


def _global_index(value: Any) -> int | None:
    """A core:global_index, or None. It may count from 1970, so it can have more digits than a float holds."""
    with suppress(ValueError):
        value = int(value) if isinstance(value, str) else value
    if isinstance(value, float) and value.is_integer():
        value = int(value)
    return value if type(value) is int and 0 <= value < 2**64 else None


def _tuning(capture: dict[str, Any], sample: int, container: Container) -> RecordedTuning:
    """Reads a capture. A faulty date or index is left aside, with a note on the first such."""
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
    """The index of the file's first sample. That is `core:offset`, unless its writer forgot to count from there."""
    starts = _starts(metadata.get("captures") or [])
    return min(_whole(metadata["global"], "core:offset"), *starts) if starts else 0


def _described(metadata: dict[str, Any], given: SampleFormat | None, data: File, meta: File | None = None) -> Container:
    """The container of `data`, as the metadata describes it. `meta` is its file, unless that is in an archive."""
    about = metadata["global"]
    captures = metadata.get("captures") or []
    if not (isinstance(captures, list) and all(isinstance(capture, dict) for capture in captures)):
        refuse("captures", "a list of objects", captures)
    container = Container("the SigMF metadata", data, _sample_format(about, given), header=meta)
    container.fields = _without(about, _OWN_GLOBAL_FIELDS)
    container.is_real = about.get(IS_REAL) is True
    container.metadata_path = meta.path if meta and meta.path.suffix.lower() == META else None
    container.channels = _whole(about, "core:num_channels") or 1
    container.sample_rate = _number(about, "core:sample_rate") or None
    container.set_rates([_number(capture, "sdrangel:sample_rate") or 0 for capture in captures])

    starts = _starts(captures)
    first = first_index(metadata)
    container.labels = functools.partial(_labels, metadata.get("annotations"), first)
    frame_size = container.channels * (container.format.size if container.format else 1)
    extents = Extents()
    offset = 0  # in the data file, of the first byte that is not yet accounted for
    end = data.size - _whole(about, "core:trailing_bytes")
    for start, capture in sorted(zip(starts, captures, strict=True), key=lambda pair: pair[0]):
        sample = start - first
        container.tunings.append(_tuning(capture, sample, container))
        header_bytes = _whole(capture, "core:header_bytes")
        if header_bytes:  # they lie ahead of the capture's samples, and end the piece before
            length = min(sample * frame_size - extents.size, end - offset)
            extents.add(offset, length)
            offset += max(0, length) + header_bytes
    container.extents = extents.add(offset, end - offset)
    return container
