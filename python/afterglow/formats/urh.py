"""Universal Radio Hacker's .coco: a compressed tar whose first member is the samples, with no rate or centre."""

from .archive import members_of
from .container import Container
from .file import File
from .sample_format import ALIASES, SampleFormat


def read_coco(archive: File) -> Container:
    members = members_of(archive)
    if not members:
        raise ValueError("it holds no samples")
    # URH writes a temporary name with no extension, and takes any that it does not know for floats.
    data = members[0]
    format_name = ALIASES.get(data.suffix[1:], "cf32_le")
    return Container("URH's archive", data, SampleFormat.named(format_name))
