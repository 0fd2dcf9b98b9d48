"""Choosing a device, and what users see when OpenCL lets them down."""

import dataclasses
import json

import pytest
from gnuradio import afterglow
from gnuradio.afterglow.cli.main import main
from gnuradio.afterglow.opencl import devices, pipeline, program
from support import AFTERGLOW, analyse, run, script, succeed, tone


@pytest.fixture
def machine(monkeypatch):
    real = devices.candidates()[0]

    def made(index, name, kind, units, shared, problem=None):
        about = dict(kind=kind, compute_units=units, shares_host_memory=shared, problem=problem)
        return dataclasses.replace(real, index=index, name=name, platform="Mock", **about)

    present = (
        made("0:0", "Big CPU", "cpu", 64, True),
        made("0:1", "Integrated", "gpu", 96, True),
        made("0:2", "Card", "gpu", 20, False),
        made("0:3", "Old card", "gpu", 40, False, "its driver has no compiler"),
    )
    monkeypatch.setattr(devices, "list_platforms", lambda: [devices.Platform(0, "Mock", "1.2", present, None)])
    monkeypatch.delenv("AFTERGLOW_DEVICE", raising=False)


@pytest.mark.parametrize(
    ("wanted", "indices"),
    [(None, ["0:2", "0:1", "0:0"]), ("cpu", ["0:0"]), ("GPU", ["0:2", "0:1"]), ("0:1", ["0:1"]), ("big", ["0:0"])],
)
def test_ranking_and_choice(machine, wanted, indices):
    assert [device.index for device in devices.candidates(wanted)] == indices


def test_the_keyword_beats_the_environment(machine, monkeypatch):
    monkeypatch.setenv("AFTERGLOW_DEVICE", "cpu")
    assert [devices.candidates(wanted)[0].name for wanted in (None, "card")] == ["Big CPU", "Card"]


def test_an_unusable_device_says_why(machine):
    with pytest.raises(RuntimeError, match="Old card: its driver has no compiler"):
        devices.candidates("0:3")


@pytest.fixture
def best_device_cannot_build(use_device, monkeypatch):
    real, source = devices.candidates()[0], program._source
    other = "gpu" if real.shape == "cpu" else "cpu"
    monkeypatch.setattr(program, "_source", lambda shape: "not_a_type x;" if shape == other else source(shape))
    monkeypatch.delenv("AFTERGLOW_DEVICE", raising=False)
    program.forget_contexts()
    use_device(dataclasses.replace(real, name="Broken", shape=other), real)


def test_the_next_device_takes_over_with_a_warning(best_device_cannot_build):
    with pytest.warns(RuntimeWarning, match="failure on Broken"):
        assert analyse(tone(1024, 0), sample_rate=1e6).spectra == 1


def test_a_driver_that_does_not_know_the_processor(monkeypatch):
    monkeypatch.setattr(program, "_source", lambda _: "#error unknown target CPU 'generic'")  # as PoCL 1.3 on a Zen 4
    program.forget_contexts()
    with pytest.raises(RuntimeError, match="install a newer PoCL"):
        afterglow.Analyzer(1e6)


def test_a_named_device_fails_with_its_build_log(best_device_cannot_build):
    with pytest.raises(RuntimeError, match=r"(?s)BUILD_PROGRAM_FAILURE.*not_a_type"):
        afterglow.Analyzer(1e6, device="Broken")


@pytest.mark.parametrize(
    ("breakage", "cure"),
    [
        ("sys.modules['pyopencl'] = None", "python3-pyopencl"),
        ("import pyopencl as cl; cl.get_platforms = lambda: cl.Context([])", "pocl-opencl-icd"),
        ("import pyopencl as cl; cl.get_platforms = list", "pocl-opencl-icd"),
    ],
)
def test_without_opencl(breakage, cure):
    script(f"""
        import sys; {breakage}
        import pytest
        from gnuradio import afterglow, blocks, gr
        from gnuradio.afterglow.cli.main import main
        from PyQt5.QtWidgets import QApplication
        for make in (afterglow.Analyzer, afterglow.sink_c):
            with pytest.raises(RuntimeError, match="{cure}"):
                make(1e6)
        assert main(["devices"]) == 1

        application, flowgraph = QApplication([]), gr.top_block()
        sink = afterglow.qt_sink_c(1e6)
        flowgraph.connect(blocks.null_source(8), blocks.head(8, 10**7), sink)
        flowgraph.run()
        sink.widget().show()
        application.processEvents()
        assert "{cure}" in sink.widget().spectrum.notice
    """)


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
