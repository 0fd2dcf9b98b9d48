"""Reads a recording as the commands do, and compares it with the samples that `files` writes."""

import os
import threading
from contextlib import suppress
from pathlib import Path

import numpy as np
from files import SAMPLES
from gnuradio.afterglow.core.samples import widened
from gnuradio.afterglow.formats.metadata import Flags
from gnuradio.afterglow.sources.recording import Recording


def read(path, start=0, **flags):
    recording = Recording(Path(path), Flags(**flags))
    return recording, np.concatenate([widened(block.samples).copy() for block in recording.blocks(start, None, 700)])


def check(path, rate=2e6, center=0, samples=SAMPLES, note=None, rtol=0, **flags):
    recording, got = read(path, **flags)
    assert (recording.sample_rate, recording.tunings[0].center, recording.samples) == (rate, center, len(samples))
    np.testing.assert_allclose(got, samples, rtol=rtol)
    np.testing.assert_array_equal(read(path, 1234, **flags)[1], got[1234:])
    others = [each for each in recording.notes[1:] if "so it is 0" not in each and "in volts" not in each]
    assert [note in each for each in others] == [True] if note else not others
    return recording


def read_piped(path, data, **flags):
    def send():
        with suppress(BrokenPipeError):
            path.write_bytes(data)

    os.mkfifo(path)
    (writer := threading.Thread(target=send)).start()
    try:
        return read(path, **flags)[1]
    finally:
        writer.join()
        path.unlink()
