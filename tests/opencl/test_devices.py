"""Choosing a device, and what users see when OpenCL lets them down."""

import dataclasses

import pyopencl as cl
import pytest
from gnuradio import afterglow
from gnuradio.afterglow.opencl import devices, pipeline, program
from support import analyse, script, tone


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


def test_pocl_comes_before_intels_driver_for_the_same_processor(machine, monkeypatch):
    cpu = devices.candidates("cpu")[0]
    names = ("Intel(R) OpenCL", "Portable Computing Language")
    both = [devices.Platform(0, name, "3.0", (dataclasses.replace(cpu, platform=name),), None) for name in names]
    monkeypatch.setattr(devices, "list_platforms", lambda: both)
    assert [device.platform for device in devices.candidates()] == list(names[::-1])


def test_the_keyword_beats_the_environment(machine, monkeypatch):
    monkeypatch.setenv("AFTERGLOW_DEVICE", "cpu")
    assert [devices.candidates(wanted)[0].name for wanted in (None, "card")] == ["Big CPU", "Card"]


def test_an_unusable_device_says_why(machine):
    with pytest.raises(RuntimeError, match="Old card: its driver has no compiler"):
        devices.candidates("0:3")


@pytest.fixture
def change_source(monkeypatch):
    """Takes a function, which from then on changes the kernels' source on its way to the driver."""
    create = cl.Program.__init__

    def install(change):
        monkeypatch.setattr(cl.Program, "__init__", lambda self, context, source: create(self, context, change(source)))
        program.forget_contexts()

    return install


@pytest.fixture
def best_device_cannot_build(use_device, change_source, monkeypatch):
    real = devices.candidates()[0]
    other = "gpu" if real.shape == "cpu" else "cpu"
    change_source(lambda source: "not_a_type x;" if f'"{other}.cl"' in source else source)
    monkeypatch.delenv("AFTERGLOW_DEVICE", raising=False)
    use_device(dataclasses.replace(real, name="Broken", shape=other), real)


def test_the_next_device_takes_over_with_a_warning(best_device_cannot_build):
    with pytest.warns(RuntimeWarning, match="failure on Broken"):
        assert analyse(tone(1024, 0), sample_rate=1e6).spectra == 1


def test_a_driver_that_does_not_know_the_processor(change_source):
    change_source(lambda _: "#error unknown target CPU 'generic'")  # as PoCL 1.3 on a Zen 4
    with pytest.raises(RuntimeError, match="install a newer PoCL"):
        afterglow.Analyzer(1e6)


def test_a_device_that_computes_wrongly_is_refused(monkeypatch):
    real = pipeline.window_taps
    monkeypatch.setattr(pipeline, "window_taps", lambda *arguments: 1.02 * real(*arguments))
    with pytest.raises(RuntimeError, match="wrong result for a test tone"):
        afterglow.Analyzer(1e6)


def test_a_named_device_fails_with_its_build_log(best_device_cannot_build):
    with pytest.raises(RuntimeError, match=r"(?s)BUILD_PROGRAM_FAILURE.*not_a_type"):
        afterglow.Analyzer(1e6, device="Broken")


@pytest.mark.parametrize(
    ("breakage", "advice"),
    [
        ("sys.modules['pyopencl'] = None", "python3-pyopencl"),
        ("import pyopencl as cl; cl.get_platforms = lambda: cl.Context([])", "pocl-opencl-icd"),
        ("import pyopencl as cl; cl.get_platforms = list", "pocl-opencl-icd"),
    ],
)
def test_without_opencl(breakage, advice):
    script(f"""
        import sys; {breakage}
        import pytest
        from gnuradio import afterglow, blocks, gr
        from gnuradio.afterglow.cli.main import main
        from PyQt5.QtWidgets import QApplication
        for make in (afterglow.Analyzer, afterglow.sink_c):
            with pytest.raises(RuntimeError, match="{advice}"):
                make(1e6)
        assert main(["devices"]) == 1

        application, flowgraph = QApplication([]), gr.top_block()
        sink = afterglow.qt_sink_c(1e6)
        flowgraph.connect(blocks.null_source(8), blocks.head(8, 10**7), sink)
        flowgraph.run()
        sink.widget().show()
        application.processEvents()
        assert "{advice}" in sink.widget().spectrum.notice
    """)


@pytest.mark.parametrize(("platform", "shape"), [("rusticl", "gpu"), (devices.POCL, "cpu"), ("Intel(R) OpenCL", "cpu")])
def test_a_processor_under_rusticl_gets_the_shape_that_it_can_build(platform, shape, monkeypatch):
    monkeypatch.setattr(cl.Platform, "name", platform)
    monkeypatch.setattr(cl.Device, "type", cl.device_type.CPU)
    assert {device.shape for device in devices.candidates("cpu")} == {shape}
