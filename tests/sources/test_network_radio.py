"""`live` and `watch` through a real driver: SoapySDR's for the Red Pitaya, which dials only the address it is given."""

import json
from pathlib import Path

import pytest
from pytest import approx
from red_pitaya import RedPitaya
from support import AFTERGLOW, script, succeed


@pytest.fixture
def driver(tmp_path):
    """The variables with which SoapySDR loads no other driver, since some search the network."""
    modules = [Path(each) for each in pytest.importorskip("SoapySDR").listModules() if "RedPitaya" in Path(each).name]
    if not (modules and Path("/proc/net/tcp").exists()):
        pytest.skip("needs Linux and soapysdr0.8-module-redpitaya")
    (folder := tmp_path / "drivers").mkdir()
    (folder / modules[0].name).symlink_to(modules[0])
    return {"SOAPY_SDR_PLUGIN_PATH": folder, "SOAPY_SDR_ROOT": folder}


def test_watch(driver, tmp_path):
    arguments = "--sample-rate 20k --center-frequency 10M --fft-size 128 --mask -15 --duration 0.25"
    out = succeed(*AFTERGLOW, "watch", RedPitaya().arguments, *arguments.split(), cwd=tmp_path, **driver)
    events = [json.loads(line) for line in out.splitlines()[:2]]
    assert [event["time"] for event in events] == approx([0.08, 0.18], abs=0.0064)
    for event in events:
        assert (event["frequency"], event["level"]) == (approx(9.995e6, abs=200), approx(-6, abs=1.5))
        assert (tmp_path / event["path"]).exists()


def test_live(driver):
    radio = RedPitaya()
    source = f"""
        from gnuradio.afterglow.cli.main import main
        from gnuradio.afterglow.ui.controls.tuner import Tuner
        from gnuradio.afterglow.ui.main_window import Window
        from PyQt5.QtWidgets import QApplication
        from support import wait_until

        def run(self, start, stop):
            def shows_the_carrier(center):
                frame = self.widget.state.frame
                is_tuned = frame and frame.settings.center_frequency == center
                return is_tuned and abs(frame.live[abs(frame.frequencies - 10.004e6) < 100].max() + 20) < 1

            self.widget.show()
            start()
            wait_until(lambda: shows_the_carrier(10e6), step=QApplication.processEvents)
            self.widget.frequency_picked.emit(10.003e6)
            wait_until(lambda: shows_the_carrier(10.003e6), step=QApplication.processEvents)
            assert self.widget.findChild(Tuner).warning.text() == ""
            stop()

        Window.run = run
        assert main(["live", "{radio.arguments}", "--sample-rate", "20k", "--center-frequency", "10M"]) == 0
    """
    script(source, **driver)
    assert (radio.center, radio.rate) == (10.003e6, 20e3)
