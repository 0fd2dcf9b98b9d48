"""devices and bench, and flags that no command accepts."""

import json

import pytest
from gnuradio.afterglow.cli.main import main
from gnuradio.afterglow.opencl import devices, pipeline
from support import AFTERGLOW, run, succeed


def test_the_devices_command():
    report = json.loads(succeed(*AFTERGLOW, "devices", "--json"))
    (chosen,) = (device for device in report["devices"] if device["chosen"])
    assert chosen["usable"] and chosen["index"] == report["chosen"] == devices.candidates()[0].index
    assert f"* {chosen['index']}  {chosen['name']}" in succeed(*AFTERGLOW, "devices")


@pytest.mark.parametrize(
    ("arguments", "words"),
    [
        ([], "COMMAND"),
        (["devices", "--device", "abacus"], "device must match one of"),
        (["demo", "--duration", "soon"], "'soon' is not a number"),
        (["demo", "--duration", "0"], "--duration must be above 0"),
        (["demo"], "no display"),
        (["demo", "--picture", "no/such/folder.png"], "folder that exists"),
    ],
)
def test_bad_input_gets_one_line(arguments, words):
    result = run(*AFTERGLOW, *arguments, DISPLAY=None, WAYLAND_DISPLAY=None, QT_QPA_PLATFORM=None)
    assert result.returncode and words in result.stderr and result.stderr.count("\n") == 1


def test_the_bench_command():
    report = json.loads(succeed(*AFTERGLOW, "bench", "--json"))
    assert report["largest_error_db"] < 0.01
    assert {"copy", "upload", "merge", "readback", "painting"} < set(report["stage_seconds"])
    assert [row["hop"] for row in report["sustained"]] == [1024, 512, 256, 64, 1]


def test_the_bench_command_notices_wrong_results(monkeypatch, capsys):
    """With an error too small for the test tone at the start."""
    taps = pipeline.window_taps
    monkeypatch.setattr(pipeline, "window_taps", lambda *arguments: 1.003 * taps(*arguments))
    assert main(["bench"]) == 1
    assert "wrong results" in capsys.readouterr().err
