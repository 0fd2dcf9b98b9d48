"""A SigMF pair that can be opened at any moment while it is written, and so also after a kill."""

import itertools
import json
import os
import textwrap
import weakref
from collections.abc import Iterator
from contextlib import ExitStack, suppress
from pathlib import Path
from typing import Any, BinaryIO

import numpy as np

from .capture import CaptureList, Segment, files_of_pair, new_metadata, pair_of

# The captures come last in the metadata, so that one more only has to replace this end of the file.
_END = b"\n  ]\n}\n"
_INDENT = 2
_INTEGER_DATATYPES = {"int16": "ci16_le", "int8": "ci8", "uint8": "cu8"}


def datatype_of(samples: np.ndarray) -> str:
    """SigMF's name for one of SAMPLE_TYPES, or for real float32."""
    if samples.ndim == 2:
        return _INTEGER_DATATYPES[samples.dtype.name]
    return "cf32_le" if samples.dtype.kind == "c" else "rf32_le"


def is_taken(path: Path) -> bool:
    """Whether a pair at that path would replace or hide a file."""
    return any(os.path.lexists(file) for file in files_of_pair(path))


def free_paths(path: Path) -> Iterator[Path]:
    """The metadata's paths that are not taken: that of `path` itself, and then those with _2, _3 and so on."""
    first, _ = pair_of(path)
    numbered = (first.with_stem(f"{first.stem}_{number}") for number in itertools.count(2))
    return (each for each in itertools.chain([first], numbered) if not is_taken(each))


class GrowingPair:
    """Writes segments of one type and rate under the pair's final names. Nothing is buffered.

    A capture is listed before its samples are written, so no sample is ever on disk under the wrong tuning.
    """

    def __init__(self, path: Path, datatype: str, sample_rate: float) -> None:
        """Raises FileExistsError if either name is taken."""
        self.path, self._data_path = pair_of(path)
        self.datatype = datatype
        self.sample_rate = sample_rate
        self.captures = CaptureList()
        self.count = 0  # of the samples on disk
        self.size = 0  # their bytes
        self._listed_to = 0  # the offset of `_END` in the metadata
        # If the second file cannot be made, `undo` removes the first and `files` closes it.
        with ExitStack() as files, ExitStack() as undo:
            self._data = files.enter_context(self._data_path.open("xb", buffering=0))
            undo.callback(self._data_path.unlink)
            self._meta = files.enter_context(self.path.open("xb", buffering=0))
            undo.pop_all()
            # A flowgraph may always start again, so nothing tells a sink when its last sample has come.
            # The files are therefore also closed when the pair is collected.
            self._close_files = weakref.finalize(self, files.pop_all().close)
        self._close_files.atexit = False  # at the exit, the queued samples are still to be written

    def append(self, segment: Segment) -> None:
        """Writes samples. After an OSError the pair holds the whole samples that fitted."""
        entry = self.captures.add(segment)
        if entry:
            self._list(entry)
        samples = np.ascontiguousarray(segment.samples, segment.samples.dtype.newbyteorder("<"))
        sample_size = samples.nbytes // len(samples)
        try:
            _write_all(self._data, samples.reshape(-1).view(np.uint8).data)
        except OSError:
            partial_bytes = self._data.tell() % sample_size  # of a last sample that did not fit
            self._data.seek(-partial_bytes, os.SEEK_CUR)
            self._data.truncate()
            raise
        finally:
            self.size = self._data.tell()
            self.count = self.size // sample_size

    def sync(self) -> None:
        """Waits until the disk itself has both files."""
        os.fsync(self._data.fileno())
        os.fsync(self._meta.fileno())

    def close(self) -> None:
        """Closes both files, and removes them if they have got no sample."""
        self._close_files()
        if not self.count:
            self._data_path.unlink(missing_ok=True)
            self.path.unlink(missing_ok=True)

    def _list(self, entry: dict[str, Any]) -> None:
        """Adds a capture to the metadata in a single write, whose cost does not grow with their number."""
        lead = "," if self._listed_to else self._head()
        text = textwrap.indent(json.dumps(entry, indent=_INDENT), 2 * _INDENT * " ")
        added = f"{lead}\n{text}".encode()
        try:
            self._end_metadata_with(added)
        except OSError:
            with suppress(OSError):
                self._end_metadata_with(b"")  # as it was, which needs no more room
            raise
        self._listed_to += len(added)

    def _head(self) -> str:
        """The metadata up to the bracket that opens the captures."""
        metadata = new_metadata(self.datatype, self.sample_rate, [])
        metadata["captures"] = metadata.pop("captures")
        return json.dumps(metadata, indent=_INDENT).removesuffix("]\n}")

    def _end_metadata_with(self, added: bytes) -> None:
        """Replaces all after the captures that are listed by `added` and the closing brackets."""
        self._meta.seek(self._listed_to)
        _write_all(self._meta, memoryview(added + _END))
        self._meta.truncate()


def _write_all(file: BinaryIO, data: memoryview) -> None:
    """Writes all of `data`. An unbuffered file may take a part only, and tells why at the next call."""
    while data:
        data = data[file.write(data) :]
