"""`afterglow serve` in a process of its own, and the real widget on it."""

import json
import signal
import subprocess
import sys
from contextlib import contextmanager

import numpy as np
import pytest
from assembled import sensor_and_link
from gnuradio import afterglow
from gnuradio.afterglow.ui.box import Box
from gnuradio.afterglow.ui.controls.actions import ACTIONS
from gnuradio.afterglow.ui.controls.tuner import Tuner
from gnuradio.afterglow.ui.main_window import Window
from gnuradio.afterglow.ui.qt import QApplication, Qt
from pytest import approx
from relay import Relay, free_address
from screen import QTest, at, plot_of, waterfall_levels
from support import environment, flat, noise, tone, wait_until

# Any import of Qt fails.
WITHOUT_QT = (
    "import sys; sys.modules.update(PyQt5=None, PyQt6=None, pyqtgraph=None); import gnuradio.afterglow.__main__"
)


@contextmanager
def serving(*arguments, **variables):
    command = [sys.executable, "-c", WITHOUT_QT, "serve", *map(str, arguments), "--listen", address := free_address()]
    with subprocess.Popen(command, env=environment(**variables), stderr=subprocess.PIPE, text=True) as process:
        try:
            assert any("serving on" in line for line in process.stderr)
            yield address
        finally:
            process.send_signal(signal.SIGTERM)
        assert "Traceback" not in process.communicate(timeout=60)[1] and process.returncode == 0


@pytest.fixture
def view(command, bench, monkeypatch):
    """Runs `afterglow view`, and `use(widget, until)` in place of the user."""

    def run(use, *arguments):
        def instead(window, start, stop):
            (widget := window.widget).show()
            try:
                use(widget, lambda condition: wait_until(condition, step=QApplication.processEvents))
            finally:
                widget.close()

        monkeypatch.setattr(Window, "run", instead)
        status, _, errors = command("view", *arguments)
        assert status == 0, errors

    return run


def burst():
    samples = noise(400_000, -50)
    samples[200_000:205_000] += tone(5000, 0.25, -20)
    return samples


def test_a_loud_sensor_opens_with_a_dark_waterfall(serve, view):
    analyzer, address = serve(waterfall_span=0.3)
    analyzer.feed(noise(400_000, 0))

    def use(widget, until):
        until(lambda: widget.state.config.contrast != (0, 1))
        assert np.median(plot_of(widget.waterfall)[..., 0]) < 60 and analyzer.settings.reference_level == 0

    view(use, address)


def test_the_table_of_emitters_has_the_sensors_descriptions(serve, view):
    analyzer, address = serve(rewind=1, detector=afterglow.EmissionDetector())
    analyzer.feed(burst())

    def use(widget, until):
        model = widget.emitter_list.model()
        until(lambda: model.rowCount() and model.cells(0)[-1])
        assert model.cells(0)[-1] == "carrier"

    view(use, address)


def test_a_viewer_that_only_looks(serve, view, tmp_path):
    analyzer, address = serve(rewind=1, trigger=flat(-40), detector=afterglow.EmissionDetector(), waterfall_span=0.1)
    analyzer.feed(samples := burst())
    before = analyzer.settings

    def use(widget, until):
        state, lookback = widget.state, widget.state.lookback
        until(lambda: "1 fired" in widget.status.facts and "Emissions: 1" in widget.status.facts)
        assert state.settings.reference_level == -10 and np.nanmax(waterfall_levels(widget.waterfall)) < -60
        assert plot_of(widget.spectrum)[-100:].max(axis=2).mean() > 60  # the density

        QTest.mouseClick(
            (events := widget.event_list).viewport(),
            Qt.MouseButton.LeftButton,
            pos=events.visualRect(events.model().index(0, 0)).center(),
        )
        until(lambda: lookback.stretch and lookback.stretch.is_exact and lookback.overview and not lookback.is_busy)
        assert np.nanmax(waterfall_levels(widget.waterfall)) == approx(-20, abs=1) and state.density.weight > 100
        analyzer.feed(noise(2_000_000))  # which overwrites all but the samples that are held
        lookback.mark_box(Box(0.2, 0.205, 0, 3e5))
        lookback.save_box(tmp_path / "box", whole_band=True)
        until(lambda: "Saved box" in widget.status.warnings)
        assert (tmp_path / "box.sigmf-data").read_bytes() == samples[200_000:206_024].tobytes()

        for name in ("clear", "emissions", "disarm"):
            state.notified.emit("")
            widget.perform(name)
            assert "may only look" in widget.status.warnings
        for name in [name for name, action in ACTIONS.items() if action.run]:
            widget.perform(name)
            QApplication.processEvents()
        state.go_to_now()
        relay.cut(1)
        until(lambda: "link is down" in widget.spectrum.notice)
        until(lambda: not widget.spectrum.notice)

    with Relay(address) as relay:
        view(use, relay.address, "--reference-level", -10, "--max-bit-rate", "20Mbit/s")
    assert analyzer.settings is before


def test_every_command_with_control(serve, view):
    analyzer, address = serve(allow_control=True, rewind=1)
    analyzer.feed(burst())

    def use(widget, until):
        for name in [name for name, action in ACTIONS.items() if action.run and "size" not in name]:
            widget.perform(name)
            QApplication.processEvents()
        widget.state.configure(window="hann", db_per_div=3)
        until(lambda: analyzer.settings.window == "hann")
        assert analyzer.settings.db_per_div == 10 and widget.state.settings.db_per_div == 3

    view(use, address)


def test_a_recording_in_a_loop(tmp_path):
    burst().tofile(path := tmp_path / "a.cf32")
    flags = "--sample-rate", "1M", "--mask", -40, "--emissions", "--directory", tmp_path / "kept", "--max-captures", 1
    with serving(path, "--loop", *flags) as address, afterglow.connect(address) as sensor:
        events = []
        wait_until(lambda: events.extend(sensor.events()) or len(events) >= 3)
        assert [event.time for event in events[:3]] == approx([0.2, 0.6, 1.0], abs=0.002)
        assert sensor.emissions()[0].power == approx(-20, abs=1) and len(list(tmp_path.glob("kept/*meta"))) == 1
        assert sensor.cut(events[-1].time, events[-1].time + 0.002).sample_rate == 1e6


def test_a_refused_change_does_not_tune_the_radio(stand_in_radio):
    flags = "--center-frequency", "95M", "--allow-control"
    with serving("driver=standin", *flags, **stand_in_radio) as address, sensor_and_link(address) as (sensor, link):
        before = sensor.settings, link.decoder.radio[:2]
        for changes in (
            dict(center_frequency=96e6, fft_size=1000),
            dict(center_frequency=96e6, device="abacus"),
            dict(sample_rate=1.024e6, center_frequency=5e9, fft_size=64),
        ):
            with pytest.raises(ValueError, match=r"fft_size|abacus|24 MHz to 1766 MHz"):
                link.ask("configure", changes=changes)
        sensor.reset()  # which returns once a new picture has come
        assert (sensor.settings, link.decoder.radio[:2]) == before
        link.ask("configure", changes=dict(sample_rate=1.024e6, center_frequency=96e6, fft_size=64))
        wait_until(lambda: (sensor.settings.sample_rate, sensor.settings.center_frequency) == (1.024e6, 96e6))
        assert sensor.settings.fft_size == 64


def test_a_radio_is_tuned_from_afar_and_others_see_it(stand_in_radio, view, tmp_path):
    def use(widget, until):
        tuner, state = widget.findChild(Tuner), widget.state
        until(lambda: "a pass" in widget.status.facts)
        QTest.mouseDClick(widget.spectrum, Qt.MouseButton.LeftButton, pos=at(widget.spectrum, 0.75))
        until(lambda: not (other.settings.sweep or tuner.sweep.isChecked()) and tuner.center.text())
        other.set_center_frequency(95e6)
        until(lambda: tuner.center.text() == "95 MHz" and state.frame.settings.center_frequency == 95e6)
        until(lambda: state.frame.live[abs(state.frame.frequencies - 95.5e6).argmin()] == approx(-20, abs=0.1))
        tuner.tune(5e9)
        until(lambda: "24 MHz to 1766 MHz" in widget.status.warnings)
        other.set_trigger(flat(-30))
        until(lambda: list(tmp_path.glob("kept/*meta")) and "captured" in widget.status.facts)
        tuner.sweep.click()
        until(lambda: other.settings.sweep and tuner.sweep.isChecked())

    flags = "--sweep", "94M", "97M", "--allow-control", "--directory", tmp_path / "kept", "--max-captures", 1
    with serving("driver=standin,stations=1", *flags, **stand_in_radio) as address, afterglow.connect(address) as other:
        view(use, address)
    assert json.loads(next(tmp_path.glob("kept/*meta")).read_text())["captures"][0]["core:frequency"] == 95e6


@pytest.mark.parametrize(
    ("arguments", "words"),
    [
        ("serve a.cf32 --listen 5590", "tcp://HOST:PORT"),
        ("serve a.cf32 --key k.key_secret", "the viewers' keys"),
        ("serve a.cf32 --pre 1", "--pre goes with --mask or --box only"),
        ("serve driver=standin --loop", "--loop is not for a radio"),
        ("view tcp://127.0.0.1:1 --fft-size 64", "--fft-size is not for a sensor"),
        ("view tcp://127.0.0.1:1 --max-bit-rate 1k", "from 16000"),
        ("view a.cf32 --key k.key_secret", "--key is for a sensor"),
    ],
)
def test_refusals(command, arguments, words):
    status, _, errors = command(*arguments.split())
    assert status == 1 and words in errors
