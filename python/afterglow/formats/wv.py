"""Rohde & Schwarz's waveforms (.wv): tags of text, {NAME:value}, and of bytes, {NAME-length:#...}."""

import re
from contextlib import suppress

from ..core.checks import refuse
from .container import MAX_NUMBER, Container, RecordedTuning
from .file import MAX_METADATA_BYTES, File
from .sample_format import SampleFormat

MAGIC = rb"\{TYPE: ?[A-Z]{2}"

_TAG = re.compile(
    rb"\s*\{(?:(?P<binary>[^:{}]{1,80})-(?P<length>\d{1,15}): ?#|(?P<name>[^:{}]{1,80}):(?P<text>[^}]*)\})"
)
_MAX_TAGS = 10_000
_READ_BYTES = 2**16


def read_wv(file: File) -> Container:
    texts, binaries = _tags(file)
    kind = texts.get("TYPE", "").partition(",")[0].strip()
    if "WWAVEFORM" in binaries:
        raise ValueError("it is a Rohde & Schwarz waveform that is encrypted")
    if kind not in ("SMU-WV", "SMU-MWV"):  # older generators' samples are unsigned, and lists have none
        raise ValueError(f"it is a Rohde & Schwarz file of type {kind[:20]!r}; only SMU-WV and SMU-MWV can be read")
    if "WAVEFORM" not in binaries:
        raise ValueError("its Rohde & Schwarz header is damaged: there is no WAVEFORM tag")
    container = Container("the waveform's tags", file, SampleFormat.named("ci16_le"), is_baseband=True)
    container.take(*binaries["WAVEFORM"])
    clocks = _numbers(texts, "CLOCK")
    if texts.get("MWV_SEGMENT_CLOCK_MODE", "UNCHANGED") == "UNCHANGED":  # in other modes they were resampled
        clocks = _numbers(texts, "MWV_SEGMENT_CLOCK") or clocks
    container.set_rates(clocks)
    container.tunings = [RecordedTuning(int(start)) for start in _numbers(texts, "MWV_SEGMENT_START")]
    return container


def _tags(file: File) -> tuple[dict[str, str], dict[str, tuple[int, int]]]:
    """The values of the tags of text, and the offset and length of those of bytes, up to whatever is no tag."""
    texts: dict[str, str] = {}
    binaries: dict[str, tuple[int, int]] = {}
    offset = 0  # of the next tag
    data = bytearray()  # what has been read from there on
    with file.open() as stream:

        def next_tag() -> re.Match[bytes] | None:
            """Reads on until `data` begins with a whole tag."""
            while True:
                match = _TAG.match(data)
                count = min(max(_READ_BYTES, len(data)), file.size - offset - len(data))
                if match or count <= 0 or len(data) >= MAX_METADATA_BYTES:
                    return match
                stream.seek(offset + len(data))
                more = stream.read(count)
                if not more:
                    return None
                data.extend(more)

        for _ in range(_MAX_TAGS):
            tag = next_tag()
            if not tag:
                return texts, binaries
            length = tag.end()
            if tag["binary"]:
                stated = int(tag["length"])  # which counts the # too, and so is that of the bytes and the closing }
                binaries[tag["binary"].decode("latin-1")] = offset + length, stated - 1
                length += stated
            else:
                name = tag["name"].decode("latin-1").strip().upper()
                texts[name] = tag["text"].decode("latin-1").strip()
            offset += length
            del data[:length]
    raise ValueError(f"its Rohde & Schwarz header has more than {_MAX_TAGS:,} tags")


def _numbers(texts: dict[str, str], name: str) -> list[float]:
    """The numbers in a tag, or none if it is missing. CLOCK has just one."""
    if name not in texts:
        return []
    is_list = name != "CLOCK"
    with suppress(ValueError):
        numbers = [float(text) for text in texts[name].split(",")]
        if all(0 <= number <= MAX_NUMBER for number in numbers) and (is_list or len(numbers) == 1):
            return numbers
    refuse(f"its {name} tag", "a list of numbers" if is_list else "a number", texts[name])
