"""Rohde & Schwarz's waveforms (.wv): tags of text, {NAME:value}, and of bytes, {NAME-length:#...}."""

import re
from contextlib import suppress

from ..core.checks import refuse
from .container import Container, RecordedTuning
from .file import MAX_METADATA_BYTES, File
from .sample_format import SampleFormat

MAGIC = rb"\{TYPE: ?[A-Z]{2}"

_TAG = re.compile(rb"\s*\{(?:([^:{}]{1,80})-(\d{1,15}): ?#|([^:{}]{1,80}):([^}]*)\})")
_MAX_TAGS = 10_000
_READ_BYTES = 2**16


def read_wv(file: File) -> Container:
    tags, pieces = _tags(file)
    kind = tags.get("TYPE", "").partition(",")[0].strip()
    if "WWAVEFORM" in pieces:
        raise ValueError("it is a Rohde & Schwarz waveform that is encrypted")
    if kind not in ("SMU-WV", "SMU-MWV"):  # older generators' samples are unsigned, and lists have none
        raise ValueError(f"it is a Rohde & Schwarz file of type {kind[:20]!r}; only SMU-WV and SMU-MWV can be read")
    if "WAVEFORM" not in pieces:
        raise ValueError("its Rohde & Schwarz header is damaged: there is no WAVEFORM tag")
    container = Container("the waveform's tags", file, SampleFormat.named("ci16_le"), is_baseband=True)
    container.take(*pieces["WAVEFORM"])
    clocks = _numbers(tags, "CLOCK")
    if tags.get("MWV_SEGMENT_CLOCK_MODE", "UNCHANGED") == "UNCHANGED":  # in other modes they were resampled
        clocks = _numbers(tags, "MWV_SEGMENT_CLOCK") or clocks
    container.set_rates(clocks)
    container.tunings = [RecordedTuning(int(start)) for start in _numbers(tags, "MWV_SEGMENT_START")]
    return container


def _tags(file: File) -> tuple[dict[str, str], dict[str, tuple[int, int]]]:
    """The text of some, and the offset and length of the others. They end where anything else follows."""
    texts: dict[str, str] = {}
    pieces: dict[str, tuple[int, int]] = {}
    offset, data = 0, bytearray()  # what has been read from there on
    with file.open() as stream:
        for _ in range(_MAX_TAGS):
            while not (match := _TAG.match(data)):
                count = min(max(_READ_BYTES, len(data)), file.size - offset - len(data))
                if count <= 0 or len(data) >= MAX_METADATA_BYTES:
                    return texts, pieces
                stream.seek(offset + len(data))
                if not (more := stream.read(count)):
                    return texts, pieces
                data += more
            length = match.end()
            if match[1]:
                pieces[match[1].decode("latin-1")] = offset + length, int(match[2]) - 1  # which counts the #
                length += int(match[2])
            else:
                texts[match[3].decode("latin-1").strip().upper()] = match[4].decode("latin-1").strip()
            offset += length
            del data[:length]
    raise ValueError(f"its Rohde & Schwarz header has more than {_MAX_TAGS:,} tags")


def _numbers(tags: dict[str, str], name: str) -> list[float]:
    if name not in tags:
        return []
    with suppress(ValueError):
        numbers = [float(text) for text in tags[name].split(",")]
        if all(0 <= number <= 1e15 for number in numbers) and (name != "CLOCK" or len(numbers) == 1):
            return numbers
    refuse(f"its {name} tag", "a number" if name == "CLOCK" else "a list of numbers", tags[name])
