"""A recording of real samples is analysed as one."""

import json
from pathlib import Path

import numpy as np
import pytest
from files import chunk, fmt, metadata, riff, validated, write
from gnuradio.afterglow.formats.metadata import Flags
from gnuradio.afterglow.formats.sample_format import SampleFormat
from gnuradio.afterglow.runtime.session import Session
from gnuradio.afterglow.runtime.settings import SessionSettings
from gnuradio.afterglow.sources.recording import Recording
from gnuradio.afterglow.sources.recording_past import RecordingPast
from pytest import approx
from reading import read_piped

RATE = 2e6
COSINE = (0.5 * np.cos(2 * np.pi * 0.125 * np.arange(40_000))).astype("<f4")  # two lines of -12.04 dBFS
INTEGERS = np.round(COSINE * 2**15).astype("<i2")


def recorded(folder, kind):
    if kind == "wav":
        return write(folder / "a.wav", riff(fmt(channels=1), chunk(b"data", INTEGERS.tobytes())))
    write(folder / "a.sigmf-data", (COSINE if kind == "rf32_le" else INTEGERS).tobytes())
    return write(folder / "a.sigmf-meta", metadata(datatype=kind))


def is_analysed_as_real(path):
    recording = Recording(Path(path), Flags())
    session = Session(SessionSettings(sample_rate=recording.sample_rate)).open()
    for block in recording.blocks(0, None):
        session.feed(block)
    return session.update().is_real


@pytest.mark.parametrize("kind", ["wav", "rf32_le", "ri16_le"])
def test_the_session_knows_them_for_real(tmp_path, kind):
    assert is_analysed_as_real(recorded(tmp_path, kind))


def test_a_pipe_gives_real_samples_too(tmp_path):
    samples = read_piped(tmp_path / "pipe", COSINE.tobytes(), format=SampleFormat.named("rf32_le"), sample_rate=RATE)
    assert samples.dtype == np.float32
    np.testing.assert_array_equal(samples, COSINE)


def test_a_part_is_analysed_afresh_and_cut(tmp_path):
    recording = Recording(recorded(tmp_path, "rf32_le"), Flags())
    settings = SessionSettings(sample_rate=RATE, center_frequency=1e8)
    past = RecordingPast(recording, 0, len(COSINE), settings)
    *_, stretch = past.stretches(0.005, 0.01, settings)
    assert stretch.update.is_real
    assert stretch.update.traces.levels.max() == approx(-12.04, abs=0.02)
    np.testing.assert_array_equal(past.cut(0.005, 0.01).samples, COSINE[10_000:20_000])


def test_a_band_is_cut_out_of_them(command, tmp_path):
    assert command("cut", recorded(tmp_path, "ri16_le"), "--band", "100.2M", "100.3M", "-o", "b")[0] == 0
    peak = json.loads(command("measure", "b.sigmf-meta", "--json", "--fft-size", 256)[1])["peaks"][0]
    assert peak == approx({"frequency": 100.25e6, "level": -12.04}, abs=0.05, rel=1e-6)


def test_cuts_and_captures_of_them_stay_real(command, tmp_path):
    source = recorded(tmp_path, "wav")
    assert command("cut", source, "-o", "b")[0] == 0
    assert validated("b.sigmf-meta").get_global_field("core:datatype") == "cf32_le"
    capture = json.loads(command("watch", source, "--mask", -30)[1].splitlines()[0])["path"]
    assert is_analysed_as_real("b") and is_analysed_as_real(capture)
    assert command("cut", "b", "--band", "200k", "300k", "-o", "c")[0] == 0
    assert not is_analysed_as_real("c")


def test_measure_lists_each_signal_once_also_in_a_cut(command, tmp_path):
    source = recorded(tmp_path, "wav")
    assert command("cut", source, "-o", "b")[0] == 0
    for path in (source, "b"):
        peaks = json.loads(command("measure", path, "--json")[1])["peaks"]
        assert [each["frequency"] for each in peaks if each["level"] > -60] == approx([250e3], abs=20)
