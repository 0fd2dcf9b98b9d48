"""A radio's sweep, through the stand-in driver."""

import json

import numpy as np
import pytest
from gnuradio.afterglow.sources.stepper import plan
from pytest import approx
from support import AFTERGLOW, run, script

STATIONS = {88.1e6: -20, 91.2345e6: -35, 95.5e6: -10, 99.99e6: -50, 104.3007e6: -28, 107.9e6: -15}
SWEEP = ["--gain", "40", "--sweep", "88M", "108M", "--dwell", "10ms"]


@pytest.mark.parametrize(("high", "usable"), [(1700e6, 2.048e6), (24.1e6, 2.048e6), (108e6, 1.75e6)])
def test_the_plan_covers_the_sweep_between_the_dc_spike_and_the_edge(high, usable):
    offset, centers = plan((24e6, high), 2000, usable)
    edges = np.concatenate([[24e6], np.convolve(centers, [0.5, 0.5], "valid") + offset, [high]])
    assert (edges[:-1] - centers).min() > 0.02 * usable and (edges[1:] - centers).max() < 0.4 * usable
    assert len(centers) >= 2 and not (np.array(centers) % 2000).any()


@pytest.mark.parametrize("habit", ["like=rtlsdr", "like=lime,queue=20,buffer=4096"])
def test_live_gives_one_panorama_stops_on_a_double_click_and_resumes(stand_in_radio, tmp_path, habit):
    source = f"""
        import json
        import numpy as np
        from gnuradio.afterglow import measure
        from gnuradio.afterglow.cli import main
        from gnuradio.afterglow.ui import main_window as window
        from gnuradio.afterglow.ui.controls import tuner
        from gnuradio.afterglow.analysis.sweep_report import sweep_report
        from gnuradio.afterglow.ui.qt import QApplication, Qt
        from screen import QTest, at
        from support import wait_until

        def run(self, start, stop):
            widget, state = self.widget, self.widget.state
            def until(condition):
                wait_until(lambda: state.frame and condition(), step=QApplication.processEvents)
            def found():
                return measure.peaks(state.frame, 6) + measure.peaks(state.frame, 7, trace="max_hold")[6:]
            widget.show()
            start()
            until(lambda: "a pass" in widget.status.facts)
            peaks = found()
            QTest.mouseDClick(widget.spectrum, Qt.MouseButton.LeftButton, pos=at(widget.spectrum, 0.375))
            until(lambda: not state.frame.settings.sweep and state.update.contiguous_samples > 2e6)
            parked = measure.peaks(state.frame, 1, trace="live")
            rows = state.frame.waterfall[state.frame.waterfall_spans < 3e6]
            assert np.ptp(rows, axis=0).max() < 25
            widget.findChild(tuner.Tuner).sweep.click()
            until(lambda: state.frame.settings.sweep and sweep_report(state.update).passes)
            print(json.dumps([peaks, parked, found()]))
            stop()
        window.Window.run = run
        main.main(["live", "driver=standin,stations=1,{habit}", *{SWEEP}, "--csv", "a.csv"])
    """
    first, (parked,), second = json.loads(script(source, cwd=tmp_path, **stand_in_radio))
    for *stations, other in (first, second):
        assert [hertz for hertz, _ in sorted(stations)] == approx(list(STATIONS), abs=20) and other[1] < -75
        assert [level for _, level in sorted(stations)] == approx(list(STATIONS.values()), abs=0.1)
    assert parked == approx([95.5e6, -10], rel=0.01) and (tmp_path / "a.csv").read_text().count(", 88000000, ") >= 2


def test_survey_lists_the_stations(stand_in_radio):
    result = run(*AFTERGLOW, "survey", "driver=standin,stations=1", *SWEEP, "--duration", 6, "--json", **stand_in_radio)
    emitters = json.loads(result.stdout)["emitters"]
    assert [each["frequency"] for each in emitters] == approx(list(STATIONS), abs=200)
    assert [each["power"] for each in emitters] == approx(list(STATIONS.values()), abs=0.3)
    assert all(each["period"] is None and each["duty"] > 0.3 for each in emitters) and emitters[0]["count"] > 1


def test_a_step_asks_the_driver_nothing_after_the_first_pass(stand_in_radio):
    """SoapySDR's own setter calls a getter once for each of the six steps."""
    source = """
        import ctypes, os
        from gnuradio.afterglow.blocks.sink import new_session
        from gnuradio.afterglow.sources.radio import Radio
        from gnuradio.afterglow.sources.stepper import Stepper

        radio = Radio("driver=standin,like=pluto", 1e6, None)
        session = new_session(1e6, sweep=(88e6, 90e6), follow_tags=True).open()
        stepper = Stepper(radio, session.settings, None, None)
        radio.stream.connect(session)
        stepper.connect(session)
        calls = ctypes.CDLL(os.environ["SOAPY_SDR_ROOT"] + "/standin.so").stand_in_waiting_calls
        for _ in range(2):
            before = calls()
            centers = set()
            for _ in stepper.centers:
                radio.stream.on_samples(10**9)
                centers.add(radio.center)
            print(len(centers), calls() - before)
    """
    assert script(source, **stand_in_radio).splitlines() == ["6 12", "6 6"]


@pytest.mark.parametrize(
    ("arguments", "words"),
    [
        ("--sweep 1M 30M", "24 MHz to 1766 MHz"),
        ("--dwell 1", "goes with --sweep only"),
        ("--sweep 88M 90M --dwell 0", "--dwell must"),
    ],
)
def test_what_is_refused(stand_in_radio, arguments, words):
    result = run(
        *AFTERGLOW, "watch", "driver=standin", "--mask", -9, "--no-captures", *arguments.split(), **stand_in_radio
    )
    assert result.returncode == 1 and words in result.stderr
