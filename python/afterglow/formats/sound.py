"""Writes sound as a WAV file of 16-bit samples, which appears whole or not at all."""

import itertools
import os
import uuid
import wave
from collections.abc import Iterable
from contextlib import ExitStack
from pathlib import Path

import numpy as np

from ..core import unfinished
from .capture import CapReached

WAV = ".wav"
_HEADER_BYTES = 44
_SAMPLE_BYTES = 2

_MAX_SAMPLES = (2**32 - _HEADER_BYTES) // _SAMPLE_BYTES  # the header counts bytes in 32 bits


class SoundWriter:
    """Writes one file, a piece at a time. Use it in a `with` block, whose end removes a file that is not committed."""

    def __init__(self, folder: Path, sample_rate: int) -> None:
        self.count = 0  # of the samples so far
        self._sample_rate = sample_rate
        self._part = folder / f".{uuid.uuid4().hex}.part"

    def __enter__(self) -> "SoundWriter":
        with ExitStack() as stack:
            self._file = stack.enter_context(unfinished.temporary_file(self._part))
            self._wave = stack.enter_context(wave.open(self._file, "wb"))
            self._wave.setparams((1, _SAMPLE_BYTES, self._sample_rate, 0, "NONE", "not compressed"))
            self._cleanup = stack.pop_all()
        return self

    def __exit__(self, *exception: object) -> None:
        self._cleanup.close()

    def append(self, sound: np.ndarray) -> None:
        """Writes samples from -1 to 1."""
        if self.count + len(sound) > _MAX_SAMPLES:
            raise ValueError(f"a WAV file holds at most {_MAX_SAMPLES / self._sample_rate / 3600:.1f} hours of sound")
        self._wave.writeframes(np.rint(sound * 32767).astype(np.int16).tobytes())
        self.count += len(sound)

    def commit(self, path: Path) -> None:
        """Gives the file its name, which must be in the same folder."""
        self._wave.close()
        self._file.close()
        with unfinished.lock:
            self._part.replace(path)


def save_sound(path: Path, pieces: Iterable[np.ndarray], sample_rate: int) -> float:
    """Writes or replaces a file, and returns its length in seconds."""
    target = path.resolve()
    if target.exists() and not target.is_file():
        raise ValueError(f"{path} must be a file, since a WAV's header is written last")
    try:
        with SoundWriter(target.parent, sample_rate) as writer:
            for sound in pieces:
                writer.append(sound)
            writer.commit(target)
    except OSError as error:
        raise OSError(f"Could not write {path}: {error.strerror}") from error
    return writer.count / sample_rate


class SoundDirectory:
    """Where WAV files go, several at a time, and how much it has taken."""

    def __init__(self, path: Path, sample_rate: int, max_files: int | None, max_bytes: int | None) -> None:
        self.path = path
        self.files = 0  # that have their names
        self._sample_rate = sample_rate
        self._max_files = max_files
        self._max_bytes = max_bytes
        self._begun = 0  # files
        self._bytes = 0

    def new_writer(self) -> SoundWriter:
        """A writer for `append` and `commit`. Raises CapReached."""
        if self._max_files is not None and self._begun >= self._max_files:
            raise CapReached(f"no more sound is kept: the cap of {self._max_files:,} is reached")
        self._take(_HEADER_BYTES)
        self._begun += 1
        return SoundWriter(self.path, self._sample_rate)

    def append(self, writer: SoundWriter, sound: np.ndarray) -> None:
        """Writes more of a file. Raises CapReached."""
        self._take(_SAMPLE_BYTES * len(sound))
        writer.append(sound)

    def commit(self, writer: SoundWriter, stem: str) -> None:
        """Gives a file its name, with a number after that if it is taken. One that is empty gets none."""
        if not writer.count:
            return
        stems = itertools.chain([stem], (f"{stem}_{number}" for number in itertools.count(2)))
        paths = (self.path / (each + WAV) for each in stems)
        writer.commit(next(path for path in paths if not os.path.lexists(path)))
        self.files += 1

    def _take(self, size: int) -> None:
        if self._max_bytes is not None and self._bytes + size > self._max_bytes:
            raise CapReached(f"no more sound is kept: the cap of {self._max_bytes:,} bytes is reached")
        self._bytes += size
