"""Rohde & Schwarz's .iq.tar: an XML file, and the samples of all channels, interleaved and little-endian."""

from contextlib import suppress
from pathlib import PureWindowsPath
from typing import NoReturn
from xml.etree.ElementTree import Element, TreeBuilder
from xml.parsers import expat

from ..core import quantities
from ..core.checks import refuse, require
from .container import Container, RecordedTuning
from .file import File
from .sample_format import SampleFormat

_ROOT = "RS_IQ_TAR_FileFormat"
_MAX_TAGS = 10**6
_TYPES = {"int8": ("i", 1), "int16": ("i", 2), "int32": ("i", 4), "float32": ("f", 4), "float64": ("f", 8)}


def read_members(members: list[File]) -> Container | None:
    """None if the archive is of another kind."""
    xml = next((member for member in members if member.suffix == ".xml"), None)
    if not xml or (root := _parse(xml.read_metadata("XML"))).tag != _ROOT:
        return None
    name = PureWindowsPath(root.findtext("DataFilename", "").strip()).name
    others = [member for member in members if member.suffix not in (".xml", ".xslt")]
    named = [member for member in others if member.path.name.lower() == name.lower()]
    if len(found := named or others) != 1:
        raise ValueError(f"its samples are missing: the archive holds no {name!r}")

    container = Container("the iq.tar's XML", found[0], sample_format := _sample_format(root))
    container.sample_rate = _number(root.find("Clock")) or None
    container.channels = _count(root, "NumberOfChannels") or 1
    if (samples := _count(root, "Samples")) is not None:
        container.take(0, samples * container.channels * sample_format.size)
    centers = (_number(element) for element in root.iterfind("UserData//CenterFrequency"))
    container.tunings = [RecordedTuning(0, next(filter(None, centers), None))]  # its DateTime is local
    container.notes.append("its samples are in volts, so 0 dBFS stands for 1 V")
    return container


def _parse(data: bytes) -> Element:
    def refuse_doctype(*_: object) -> NoReturn:
        raise ValueError("its XML has a DOCTYPE, which no instrument writes")  # and whose entities can fill memory

    if data.count(b"<") > _MAX_TAGS:
        raise ValueError(f"its XML has more than {_MAX_TAGS:,} tags")
    parser, tree = expat.ParserCreate(), TreeBuilder()
    parser.StartDoctypeDeclHandler = refuse_doctype
    parser.StartElementHandler, parser.EndElementHandler, parser.CharacterDataHandler = tree.start, tree.end, tree.data
    try:
        parser.Parse(data, True)
    except (expat.ExpatError, LookupError) as error:
        raise ValueError(f"its XML is damaged: {error}") from None
    return tree.close()


def _sample_format(root: Element) -> SampleFormat:
    layout, data_type = (root.findtext(tag, "").strip().lower() for tag in ("Format", "DataType"))
    require(layout in ("complex", "real", "polar"), "its Format", "complex, real or polar", layout)
    require(data_type in _TYPES, "its DataType", f"one of {', '.join(_TYPES)}", data_type)
    kind, width = _TYPES[data_type]
    require(kind == "f" or layout != "polar", "the DataType of polar samples", "a float", data_type)
    volts = _number(root.find("ScalingFactor"))  # of a value of 1
    require(volts is None or volts > 0, "its ScalingFactor", "above 0", volts)
    scale = (volts or 1.0) * (1 if kind == "f" else 2 ** (8 * width - 1))
    return SampleFormat(layout != "real", kind, width, scale=scale, is_polar=layout == "polar")


def _number(element: Element | None) -> float | None:
    if element is None or not (text := (element.text or "").strip()):
        return None
    unit = element.get("unit", "")
    with suppress(ValueError):
        if abs(value := quantities.hertz(text + unit) if unit.endswith("Hz") else float(text)) <= 1e15:
            return value
    refuse(f"its {element.tag}", "a number", text)


def _count(root: Element, tag: str) -> int | None:
    if (value := _number(root.find(tag))) is None:
        return None
    require(value >= 0 and value % 1 == 0, f"its {tag}", "a whole number from 0 up", value)
    return int(value)
