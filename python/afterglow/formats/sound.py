"""Writes sound as a WAV file of 16-bit samples, which appears whole or not at all."""

import uuid
import wave
from collections.abc import Iterable
from contextlib import ExitStack
from pathlib import Path

import numpy as np

from ..core import unfinished

WAV = ".wav"
HEADER_BYTES = 44
SAMPLE_BYTES = 2

_MAX_SAMPLES = (2**32 - HEADER_BYTES) // SAMPLE_BYTES  # the header counts bytes in 32 bits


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
            self._wave.setparams((1, SAMPLE_BYTES, self._sample_rate, 0, "NONE", "not compressed"))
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
