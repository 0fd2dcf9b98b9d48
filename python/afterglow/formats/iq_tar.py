"""Rohde & Schwarz's .iq.tar: an XML file, and the samples of all channels, interleaved and little-endian."""

from contextlib import suppress
from pathlib import PureWindowsPath
from typing import NoReturn
from xml.etree.ElementTree import Element, TreeBuilder
from xml.parsers import expat

from ..core import quantities
from ..core.checks import refuse, require
from .container import MAX_NUMBER, Container, RecordedTuning
from .file import File
from .sample_format import SampleFormat

_ROOT = "RS_IQ_TAR_FileFormat"
_MAX_TAGS = 10**6
_TYPES = {"int8": ("i", 1), "int16": ("i", 2), "int32": ("i", 4), "float32": ("f", 4), "float64": ("f", 8)}


def read_members(members: list[File]) -> Container | None:
    """Reads the recording in an archive's members. None if the archive is of another kind."""
    xml = next((member for member in members if member.suffix == ".xml"), None)
    if not xml:
        return None
    root = _parse(xml.read_metadata("XML"))
    if root.tag != _ROOT:
        return None
    data = _data_member(root, members)
    sample_format = _sample_format(root)

    container = Container("the iq.tar's XML", data, sample_format)
    container.sample_rate = _number(root.find("Clock")) or None
    container.channels = _count(root, "NumberOfChannels") or 1
    samples = _count(root, "Samples")
    if samples is not None:
        container.take(0, samples * container.channels * sample_format.size)
    centers = (_number(element) for element in root.iterfind("UserData//CenterFrequency"))
    center = next((center for center in centers if center), None)
    container.tunings = [RecordedTuning(0, center)]  # with no date, since the file's DateTime names no time zone
    container.notes.append("its samples are in volts, so 0 dBFS stands for 1 V")
    return container


def _data_member(root: Element, members: list[File]) -> File:
    """The member that the XML names, or else the only one that can hold samples."""
    name = PureWindowsPath(root.findtext("DataFilename", "").strip()).name
    candidates = [member for member in members if member.suffix not in (".xml", ".xslt")]
    named = [member for member in candidates if member.path.name.lower() == name.lower()]
    found = named or candidates
    if len(found) != 1:
        raise ValueError(f"its samples are missing: the archive holds no {name!r}")
    return found[0]


def _parse(data: bytes) -> Element:
    def refuse_doctype(*_: object) -> NoReturn:
        """Refuses a DOCTYPE, which can declare entities that fill the memory."""
        raise ValueError("its XML has a DOCTYPE, which no instrument writes")

    if data.count(b"<") > _MAX_TAGS:
        raise ValueError(f"its XML has more than {_MAX_TAGS:,} tags")
    tree = TreeBuilder()
    parser = expat.ParserCreate()
    parser.StartDoctypeDeclHandler = refuse_doctype
    parser.StartElementHandler = tree.start
    parser.EndElementHandler = tree.end
    parser.CharacterDataHandler = tree.data
    try:
        parser.Parse(data, True)
    except (expat.ExpatError, LookupError) as error:
        raise ValueError(f"its XML is damaged: {error}") from None
    return tree.close()


def _sample_format(root: Element) -> SampleFormat:
    layout = root.findtext("Format", "").strip().lower()
    data_type = root.findtext("DataType", "").strip().lower()
    require(layout in ("complex", "real", "polar"), "its Format", "complex, real or polar", layout)
    require(data_type in _TYPES, "its DataType", f"one of {', '.join(_TYPES)}", data_type)
    kind, width = _TYPES[data_type]
    require(kind == "f" or layout != "polar", "the DataType of polar samples", "a float", data_type)
    volts = _number(root.find("ScalingFactor"))  # that a stored value of 1 stands for
    require(volts is None or volts > 0, "its ScalingFactor", "above 0", volts)
    full_scale = 1 if kind == "f" else 2 ** (8 * width - 1)
    scale = (volts or 1.0) * full_scale
    return SampleFormat(layout != "real", kind, width, scale=scale, is_polar=layout == "polar")


def _number(element: Element | None) -> float | None:
    """The number in an element, in Hz if it has a unit such as MHz. None if it is missing or empty."""
    if element is None:
        return None
    text = (element.text or "").strip()
    if not text:
        return None
    unit = element.get("unit", "")
    with suppress(ValueError):
        value = quantities.hertz(text + unit) if unit.endswith("Hz") else float(text)
        if abs(value) <= MAX_NUMBER:
            return value
    refuse(f"its {element.tag}", "a number", text)


def _count(root: Element, tag: str) -> int | None:
    value = _number(root.find(tag))
    if value is None:
        return None
    require(value >= 0 and value % 1 == 0, f"its {tag}", "a whole number from 0 up", value)
    return int(value)
