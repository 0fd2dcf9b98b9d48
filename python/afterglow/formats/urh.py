"""Universal Radio Hacker's .coco: a compressed tar whose first member is the samples, with no rate or centre."""

from .archive import members_of
from .container import Container
from .file import File
from .sample_format import ALIASES, SampleFormat


def read_coco(archive: File) -> Container:
    if not (members := members_of(archive)):
        raise ValueError("it holds no samples")
    # URH writes a temporary name with no extension, and takes any that it does not know for floats.
    return Container("URH's archive", members[0], SampleFormat.named(ALIASES.get(members[0].suffix[1:], "cf32_le")))
