"""cut, and history files in the commands."""

import json
import sqlite3

import numpy as np
import pytest
from files import NAME, retuned
from gnuradio import afterglow
from gnuradio.afterglow.ui.qt import QImage
from pytest import approx
from support import ROOT, as_floats, noise, quantised, tone

STORED = ROOT / "tests" / "stored" / "history-1.afterglow"


def test_cut_gives_the_very_samples(command, tmp_path):
    (pairs := quantised(noise(3_000_000, -10), np.uint8)).tofile(tmp_path / "a_433M_1000k.cu8")
    status, _, err = command(
        "cut", "a_433M_1000k.cu8", "--start", "0.5000004", "--duration", "2.1s", "-o", "b.sigmf-meta"
    )
    assert status == 0 and "2,100,000 samples" in err
    assert (np.fromfile(tmp_path / "b.sigmf-data", np.complex64) == as_floats(pairs[500_000:2_600_000])).all()
    meta = json.loads((tmp_path / "b.sigmf-meta").read_text())
    assert meta["global"]["core:sample_rate"] == 1e6
    assert meta["captures"] == [{"core:sample_start": 0, "core:global_index": 500_000, "core:frequency": 433e6}]
    assert "has no more" in command("cut", "b.sigmf-meta", "--start", 2, "--duration", 1, "-o", "c")[2]


def test_cut_keeps_retunes_and_dates(command, tmp_path):
    source = json.loads((tmp_path / (name := retuned(tmp_path))).read_text())["captures"]
    assert command("cut", name, "--start", "1ms", "-o", "b.sigmf-meta")[0] == 0
    captures = json.loads((tmp_path / "b.sigmf-meta").read_text())["captures"]
    assert [each["core:frequency"] for each in captures] == [each["core:frequency"] for each in source]
    assert captures[1]["core:sample_start"] == source[1]["core:sample_start"] - 2000
    assert captures[1]["core:datetime"].startswith("2027-01-15T08:00:00")


@pytest.mark.parametrize(
    ("flags", "cause"),
    [
        (["-o", "scan.sigmf-data"], "recording itself"),
        (["-o", "scan"], "recording itself"),
        (["-o", "b", "--start", 99], "--start must be"),
        (["-o", "b", "--duration", "1ns"], "at least one sample"),
        (["-o", "no/b"], "folder that exists"),
    ],
)
def test_cut_refuses_and_leaves_nothing(command, tmp_path, flags, cause):
    name = retuned(tmp_path)
    before = {path: path.read_bytes() for path in tmp_path.iterdir()}
    status, _, err = command("cut", name, *flags)
    assert status == 1 and cause in err and {path: path.read_bytes() for path in tmp_path.iterdir()} == before


def test_watch_writes_a_history_that_render_draws(command, tmp_path, application):
    samples = noise(2_000_000, -50)
    samples[1_234_000:1_236_000] += tone(2000, 0.25, -10)
    samples.tofile(tmp_path / NAME)
    flags = "--mask", -30, "--no-captures", "--history-file", "night", "--history-interval", "100ms"
    assert command("watch", NAME, *flags)[0] == 0
    assert {path.name for path in tmp_path.iterdir()} == {NAME, "night"}
    with afterglow.open_history("night") as history:
        assert np.flatnonzero(history.spectrogram(0, 2, 20).levels[:, 768] > -10.1).tolist() == [12]
    for times, fits in ((), True), (("--start", 1.4, "--duration", 0.3), False):
        assert command("render", "night", "-o", "a.png", *times)[0] == 0
        about = json.loads(QImage("a.png").text("Description"))
        assert (about["reference_level"] > -10) == fits and about["waterfall_span"] == approx(2 if fits else 0.3, 0.01)


def test_what_a_history_file_is_not_for(command, tmp_path):
    sqlite3.connect(tmp_path / "other.db").execute("CREATE TABLE a (b)").connection.close()
    noise(9999).tofile(tmp_path / NAME)
    lines = {
        ("cut", STORED, "-o", "a"): "it is a history file, which holds no samples",
        ("render", STORED, "-o", "a.png", "--fft-size", 256): "--fft-size is not for a history file",
        ("render", STORED, "-o", "a.png", "--start", 21): "--start must be",
        ("view", STORED, "--loop"): "--loop is not for a history file",
        ("view", "other.db"): "other.db as a history file: it is not a history file",
        ("watch", NAME, "--mask", 0, "--history-file", NAME): "it is not a history file",
        ("watch", NAME, "--mask", 0, "--history-interval", 5): "goes with --history-file",
    }
    for line, cause in lines.items():
        status, _, err = command(*line)
        assert status == 1 and cause in err
