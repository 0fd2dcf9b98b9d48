"""Each command takes every source that makes sense for it, and refuses the others with the cause."""

import json

import numpy as np
import pytest
from gnuradio import afterglow
from gnuradio.afterglow.ui.qt import QImage
from pytest import approx
from support import AFTERGLOW, ROOT, noise, run, succeed, tone

HISTORY = ROOT / "tests" / "stored" / "5d004ca" / "history.afterglow"  # bursts at 0.25, 0.5 and 0.75 s
LOG = "".join(
    f"2024-01-02, 03:04:0{second}, 1000, 1004, 1, 9, -50, -50, {-20 if second == 6 else -50}, -50\n"
    for second in range(10)
)


def printed(command, *arguments):
    status, out, errors = command(*arguments, "--json")
    assert status == 0, errors
    return json.loads(out)


def test_a_history_file_is_surveyed_and_measured(command):
    survey = printed(command, "survey", HISTORY)
    assert [each["start"] for each in survey["emissions"]] == approx([0.25, 0.5, 0.75], abs=0.001)
    assert [each["period"] for each in survey["emitters"]] == approx([0.25], abs=0.001)
    part = printed(command, "survey", HISTORY, "--start", 0.4, "--duration", 0.2)
    assert [each["start"] for each in part["emissions"]] == approx([0.5], abs=0.001)
    strongest = printed(command, "measure", HISTORY)["max_hold_peaks"][0]
    assert strongest == {"frequency": approx(1.008e6, abs=100), "level": approx(-30, abs=0.1)}


def test_a_sweep_log_is_watched(command, tmp_path):
    (tmp_path / "log.csv").write_text(LOG)
    for trigger in (["--mask", -30], ["--learn", 3, "--no-captures"]):
        status, out, errors = command("watch", "log.csv", *trigger)
        assert status == 0 and not (tmp_path / "captures").exists(), errors
        event = json.loads(out)
        assert (event["time"], event["frequency"], event["level"]) == approx((6, 1002, -20), abs=0.01)


def test_the_levels_of_a_sweep_log_are_plain_db(command, tmp_path):
    (tmp_path / "log.csv").write_text(LOG)
    assert printed(command, "measure", "log.csv")["level_unit"] == "dB"
    assert printed(command, "measure", "log.csv", "--level-offset", 3)["level_unit"] == "dBm"


def test_a_sensor_is_measured_drawn_and_surveyed(command, serve, application):
    analyzer, address = serve(detector=afterglow.EmissionDetector())
    samples = noise(400_000, -50)
    samples[200_000:205_000] += tone(5000, 0.25, -20)
    analyzer.feed(samples)
    assert printed(command, "measure", address)["max_hold_peaks"][0]["level"] == approx(-20, abs=0.1)
    assert command("render", address, "-o", "a.png", "--size", "640x480")[0] == 0
    assert QImage("a.png").width() == 640
    (emission,) = printed(command, "survey", address, "--duration", 0.1)["emissions"]
    assert emission["start"] == approx(0.2, abs=0.001)
    analyzer.set_detector(None)
    assert "looks for no emissions" in command("survey", address)[2]


def test_a_radio_is_measured_and_drawn(stand_in_radio, tmp_path):
    radio = "driver=standin", "--gain", 30, "--duration", 0.5
    report = json.loads(succeed(*AFTERGLOW, "measure", *radio, "--json", **stand_in_radio))
    assert report["peaks"][0] == {"frequency": approx(100.25e6, abs=100), "level": approx(-10, abs=0.1)}
    assert run(*AFTERGLOW, "render", *radio, "-o", tmp_path / "a.png", **stand_in_radio).returncode == 0
    assert (tmp_path / "a.png").exists()


def test_the_demo_saves_the_scene_that_other_commands_see(command, tmp_path):
    assert command("demo", "--scene", "packets", "--save", "a.sigmf-meta")[0] == 0
    remote, sensor = printed(command, "survey", "a.sigmf-meta")["emitters"]
    assert (remote["frequency"], sensor["frequency"]) == approx((433.87e6, 433.99e6), abs=1e3)
    assert (remote["count"], remote["period"], sensor["count"], sensor["period"]) == approx((8, 0.25, 3, 0.75), 0.01)
    assert "pass --force" in command("demo", "--save", "a.sigmf-meta")[2]

    assert command("demo", "--save", "b.sigmf-meta", "--duration", "20ms")[0] == 0
    assert len(np.fromfile(tmp_path / "b.sigmf-data", np.complex64)) == 200_000
    saved = printed(command, "measure", "b.sigmf-meta")
    direct = printed(command, "measure", "demo", "--duration", "20ms")
    for key in ("peaks", "max_hold_peaks"):  # float32 sums round by how the samples are cut into pieces
        for one, other in zip(saved.pop(key), direct.pop(key), strict=True):
            assert one["frequency"] == approx(other["frequency"], abs=1)
            assert one["level"] == approx(other["level"], abs=0.001)
    assert saved == direct


def test_a_file_comes_before_a_name_that_could_be_another_source(command, tmp_path):
    for name in ("demo", "gain=3"):
        noise(5000).tofile(tmp_path / name)
        assert printed(command, "measure", name, "--format", "cf32", "--sample-rate", "1M")["samples"] == 5000


@pytest.mark.parametrize(
    ("line", "cause"),
    [
        ("cut log.csv -o a", "holds levels, not samples; view, render, measure, watch and serve open it"),
        ("watch log.csv --mask 0 --directory captures", "--directory is not for a sweep log"),
        ("watch HISTORY --mask 0", "holds no samples; view, render, measure and survey open it"),
        ("serve HISTORY", "it is a history file"),
        ("survey HISTORY --gap 1", "--gap is not for a history file, which has been analysed already"),
        ("survey HISTORY --directory kept", "--directory is not for a history file, which holds no samples"),
        ("measure HISTORY --csv a.csv", "--csv is not for a history file"),
        ("cut driver=standin -o a", "it is a radio"),
        ("watch ipc://nobody --mask 0", "it is a sensor, which does its own analysis"),
        ("measure ipc://nobody --window hann", "--window is not for a sensor"),
        ("measure demo --gain 3", "--gain is not for the demo"),
        ("demo --save a --fft-size 64", "--fft-size is for the window"),
        ("measure rtlsdr", "a radio is named as in driver=rtlsdr"),
    ],
)
def test_what_makes_no_sense_is_refused_with_the_cause(command, tmp_path, line, cause):
    (tmp_path / "log.csv").write_text(LOG)
    status, out, errors = command(*(HISTORY if word == "HISTORY" else word for word in line.split()))
    assert (status, out) == (1, "")
    assert cause in errors
    assert [path.name for path in tmp_path.iterdir()] == ["log.csv"]
