"""A SigMF collection, whose recordings are taken as channels, in their order."""

import json
from contextlib import suppress
from pathlib import Path, PureWindowsPath
from typing import Any

from . import sigmf
from .container import Container
from .file import File, find_packed_or_not, open_file
from .sample_format import SampleFormat

SUFFIX = ".sigmf-collection"


def read_collection(given: SampleFormat | None, channel: int, collection: File) -> Container:
    """Reads the recording that holds that channel. A format that is `given` overrules the metadata's."""
    stems = _stems(collection)
    first_channel = 0
    for stem in stems:
        meta = find_packed_or_not(stem.parent, stem.name + sigmf.META)
        if not meta:
            raise ValueError(f"one of its recordings is missing: put {stem.name + sigmf.META!r} beside it")
        container = sigmf.read_meta(given, open_file(meta))
        if channel < first_channel + container.channels:
            container.first_channel = first_channel
            container.companions = [Path(f"{each}{end}") for each in stems for end in (sigmf.META, sigmf.DATA)]
            container.notes.append(f"it lists {len(stems)} recordings, and {stem.name} is taken; --channel picks one")
            return container
        first_channel += container.channels
    raise ValueError(f"it has no channel {channel}: --channel counts from 0, and it has {first_channel}")


def _stems(collection: File) -> list[Path]:
    """The path of each recording that a collection lists, without its suffix."""
    data = collection.read_metadata("SigMF collection")
    try:
        metadata = json.loads(data.decode(json.detect_encoding(data), "replace"))
    except (ValueError, RecursionError) as error:
        raise ValueError(f"it is not JSON, as a SigMF collection must be: {error}") from None
    with suppress(LookupError, TypeError):
        streams = metadata["collection"]["core:streams"]
        if streams and isinstance(streams, list):
            return [collection.path.parent / _stem(stream) for stream in streams]
    raise ValueError("it is no SigMF collection that names its recordings under core:streams")


def _stem(stream: Any) -> Path:
    """A recording's path without its suffix. A path that would leave the collection's folder is cut to its name.

    `stream` is an entry of core:streams: an object with a name, or before SigMF 1.1 the pair [name, hash].
    """
    name = PureWindowsPath(stream["name"] if isinstance(stream, dict) else stream[0])  # which splits at / and \
    parts = [name.name] if name.anchor or ".." in name.parts else name.parts
    stem = Path("/".join(parts).removesuffix(sigmf.META).removesuffix(sigmf.DATA))
    if not stem.name:  # which would stand for the folder itself
        raise ValueError("one of its recordings has an empty name")
    return stem
