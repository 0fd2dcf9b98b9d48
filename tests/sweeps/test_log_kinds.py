"""Each tool's log, NumPy arrays, SigMF collections, and the cases that were made after public reports."""

import json
import struct

import numpy as np
import pytest
from gnuradio import afterglow
from gnuradio.afterglow.formats.sweep_log import SweepLog
from pytest import approx
from support import ROOT, tone

FOLDER = ROOT.parent / "shared" / "field-files" / "cases"
CASES = json.loads((FOLDER / "expected.json").read_text("utf-8")) if FOLDER.is_dir() else {}
STAMP = "2024-05-01, 12:00:00"
# Each with the Hz of its one level of -5 dB.
LOGS = {
    "cropped": (f"{STAMP}, 850, 1150, 100.00, 9, -40, -40, -40, -5, -5\n", 1100),
    "decimal commas": (f"{STAMP}, 1000, 1200, 100,00, 9, -40,50, -5,00\n", 1100),
    "a spreadsheet's": ("1.5.2024;12:00:00;1000;1200;100,00;9;-40,5;-5\r", 1100),
    "old hackrf_sweep": (f"{STAMP}, 0, 5000000, 1000000.00, 20, -40, -5, -40, -40, -41\n", 1.5e6),
    "powers": ("2024-05-01T12:00:00.25Z, 1000, 1200, 100, 3, -40, -40, -5,\n", 1200),
    "rtl_power_fftw": ("# rtl-power-fftw output\n1.0e3 -40\n1.1e3 -5\n\n", 1100),
    "a scan": ("Trace 1\nFrequency (kHz),dBm\n1.0,-40\n1.1,-5\n1.2,-40\n", 1100),
    "hackrf_sweep -B": (struct.pack("<IQQ2f", 24, 0, 5_000_000, -40, -5), 3.75e6),
}


@pytest.mark.parametrize("name", CASES)
def test_a_field_case(command, monkeypatch, name):
    case = CASES[name]
    monkeypatch.chdir(FOLDER)
    status, out, errors = command(*case["arguments"].split(), "--json")
    if "refusal_names" in case:
        assert status == 1 and all(word in errors for word in case["refusal_names"]), errors
        return
    assert status == 0, errors
    report = json.loads(out)
    peak = report["max_hold_peaks"][0]
    assert peak["frequency"] == approx(case["peak"]["frequency"], abs=case["peak"]["within_hz"])
    assert peak["level"] == approx(case["peak"]["level"], abs=0.15)
    assert "sweeps" not in case or report["sweeps"] == case["sweeps"]


@pytest.mark.parametrize("kind", LOGS)
def test_a_level_is_at_its_true_frequency(kind):
    data, frequency = LOGS[kind]
    log = SweepLog([data if isinstance(data, bytes) else data.encode()])
    (only,) = log.passes()
    assert np.nanmax(only.levels) == -5
    assert log.first + np.nanargmax(only.levels) * log.step == approx(frequency)


def test_text_that_is_not_ascii_is_never_taken_for_samples(command, tmp_path):
    (tmp_path / "a.dat").write_text("1;\N{MINUS SIGN}5\n2;\N{MINUS SIGN}6\n3;\N{MINUS SIGN}7\n", "utf-8")
    assert "pass --frequency-unit" in command("measure", "a.dat")[2]


def test_linear_power_is_asked_about_and_an_offset_is_added(tmp_path):
    path = tmp_path / "a.csv"
    path.write_text(f"{STAMP}, 1000, 1300, 100, 9, 1e-4, 0.1, 1e-4\n")
    with pytest.raises(ValueError, match="pass unit power"):
        afterglow.open_recording(path)
    frame = afterglow.open_recording(path, unit="power", frequency_offset=1e6).frame()
    assert frame.max_hold.max() == approx(-10, abs=0.01)
    assert frame.frequencies[frame.max_hold.argmax()] == approx(1_001_100, abs=50)


def test_passes_shorter_than_their_stamps_keep_the_logs_length(tmp_path):
    seconds = [int(0.7 * turn) for turn in range(857)]
    rows = [f"2024-05-01, 12:{each // 60:02}:{each % 60:02}, 1000, 1200, 100, 9, -40, -41\n" for each in seconds]
    (tmp_path / "a.csv").write_text("".join(rows))
    log = afterglow.open_recording(tmp_path / "a.csv")
    assert log.duration == approx(600, abs=1)
    assert log.spectrogram(0, 599, rows=200).levels.max(axis=1) == approx(np.full(200, -40), abs=0.1)


@pytest.mark.parametrize("form", ["c8", ">c16", "pairs"])
def test_a_numpy_array(tmp_path, form):
    samples = tone(4096, 0.25, -20).astype(np.complex64)
    np.save(tmp_path / "a.npy", samples.view("f4").reshape(-1, 2) if form == "pairs" else samples.astype(form))
    cut = afterglow.open_recording(tmp_path / "a.npy", sample_rate=4096).cut(0, 1)
    np.testing.assert_array_equal(cut.samples, samples)


def test_a_collections_recordings_are_its_channels(tmp_path):
    for name, center in (("a", 1e6), ("b", 2e6)):
        tone(4096, 0.25, -20).astype(np.complex64).tofile(tmp_path / f"{name}.sigmf-data")
        about = {"core:datatype": "cf32_le", "core:sample_rate": 1e6}
        metadata = {"global": about, "captures": [{"core:frequency": center}]}
        (tmp_path / f"{name}.sigmf-meta").write_text(json.dumps(metadata))
    path = tmp_path / "both.sigmf-collection"
    path.write_text(json.dumps({"collection": {"core:streams": [["a", "hash"], {"name": "b"}]}}))
    assert [afterglow.open_recording(path, channel=each).center_frequency for each in (0, 1)] == [1e6, 2e6]
    with pytest.raises(ValueError, match="no channel 2"):
        afterglow.open_recording(path, channel=2)


def test_no_power_is_summed_over_ranges_with_different_steps(command, tmp_path):
    """The coarse range is repeated on four bins each, which would read 6 dB high."""
    fine = f"{STAMP}, 1000, 1400, 100.00, 9, -40, -40, -40, -40, -40\n"
    coarse = f"{STAMP}, 2000, 3600, 400.00, 9, -40, -5, -40, -40, -40\n"
    (tmp_path / "a.csv").write_text(2 * (fine + coarse))
    assert json.loads(command("measure", "a.csv", "--json")[1])["peaks"][0]["level"] == approx(-5, abs=0.01)
    status, out, errors = command("measure", "a.csv", "--band-power", 2100, 2900)
    assert (status, out) == (1, "") and "different steps" in errors


@pytest.mark.parametrize(
    ("text", "whole"),
    [
        ("Frequency (kHz),dBm\n1.0,-40\n1.0,-41\n1.1,-5\n1.2,-40\n", [True]),  # its first frequency twice
        ("Frequency (kHz),dBm\n1.0,-40\n1.1,-5\n1.2,-40\nRBW,10,20\n", [True]),  # a setting under it
        ("# rtl-power-fftw output\n1.0e3 -40\n1.1e3 -5\n1.2e3 -40\n\n1.0e3 -40\n1.1e3 -5\n", [True, False]),
    ],
)
def test_which_passes_are_whole(text, whole):
    assert [each.is_whole for each in SweepLog([text.encode()]).passes()] == whole


@pytest.mark.parametrize(
    ("streams", "words"), [('{"name": "a"},', "not JSON.* line 1"), ('{"name": ""}', "empty name"), ("{}", "names its")]
)
def test_a_broken_collection_is_refused_with_its_cause(tmp_path, streams, words):
    path = tmp_path / "both.sigmf-collection"
    path.write_text('{"collection": {"core:streams": [' + streams + "]}}")
    with pytest.raises(ValueError, match=words):
        afterglow.open_recording(path)
