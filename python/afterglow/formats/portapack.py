"""PortaPack's captures: bare samples in a .C16 or .C8 file, and their rate and centre in a .TXT file."""

import re

from .container import Container, RecordedTuning
from .file import File
from .sample_format import SampleFormat

MAGIC = rb"(?:\xef\xbb\xbf)?(?:center_frequency|sample_rate) *="  # of the .TXT

_SUFFIXES = (".C16", ".C8")
_MAX_TEXT_BYTES = 2**16
_KEY_AND_NUMBER = re.compile(r"(?m)^ *(\w+) *= *(\d{1,15}(?:\.\d*)?)[ \t\r]*$")


def read_text(text: File) -> Container:
    """Reads a capture that is named by its .TXT file."""
    data = text.beside(*(text.path.stem + suffix for suffix in _SUFFIXES))
    if not data:
        raise ValueError(f"it describes a PortaPack capture; put {text.path.stem}.C16 beside it")
    return _described(data, text)


def read_beside(data: File) -> Container | None:
    """Reads the .TXT file of bare samples, if they have one."""
    text = data.beside(data.path.stem + ".TXT") if data.suffix.upper() in _SUFFIXES else None
    return _described(data, text) if text else None


def _described(data: File, text: File) -> Container:
    lines = text.read(0, _MAX_TEXT_BYTES).decode("utf-8-sig", "replace")
    values = {key: float(value) for key, value in _KEY_AND_NUMBER.findall(lines)}
    container = Container("PortaPack's .TXT", data, SampleFormat.named(data.suffix[1:]), header=text)
    container.sample_rate = values.get("sample_rate") or None
    container.tunings = [RecordedTuning(0, values.get("center_frequency"))]
    return container
