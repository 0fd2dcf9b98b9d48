"""The commands through SoapySDR's real modules for the RTL-SDR and the HackRF, over stand-ins of their libraries."""

import json
import math
import shutil
import sys
import textwrap
from pathlib import Path
from typing import NamedTuple

import pytest
from pytest import approx
from support import HELPERS, run, script, succeed

CARRIERS = {96.3e6: -46, 100.25e6: -42, 103.1e6: -54}  # dBFS at a gain of 0 dB, as in helpers/stand_in_usb.hpp


class Dongle(NamedTuple):
    driver: str
    library: str
    rates: tuple[float, float]  # the first, and the one that it changes to
    gain: float  # dB, that `--gain 30` gives
    full_scale: int  # steps of the converter that the module scales to 1, where the stand-in's full scale is 128
    variables: dict | None = None  # with which SoapySDR loads only its module, and that loads the stand-in

    def level_of(self, carrier):
        """dBFS, in the module's floats."""
        return CARRIERS[carrier] + self.gain + 20 * math.log10(128 / self.full_scale)

    @property
    def arguments(self):
        return [f"driver={self.driver}", "--gain", "30", "--sample-rate", str(self.rates[0])]


DONGLES = [
    Dongle("rtlsdr", "librtlsdr.so.0", (3.2e6, 2.048e6), 32.8, 128),
    Dongle("hackrf", "libhackrf.so.0", (5e6, 2e6), 30, 127),
]


@pytest.fixture(scope="module", params=DONGLES, ids=lambda each: each.driver)
def dongle(request, tmp_path_factory):
    dongle = request.param
    installed = map(Path, pytest.importorskip("SoapySDR").listModules())  # which lists files, and loads none
    modules = [each for each in installed if each.name.lower() == f"lib{dongle.driver}support.so"]
    if not (modules and shutil.which("g++") and sys.platform == "linux"):
        pytest.skip(f"needs Linux, g++ and soapysdr0.8-module-{dongle.driver}")
    drivers = tmp_path_factory.mktemp("drivers")
    (drivers / modules[0].name).symlink_to(modules[0])
    library = tmp_path_factory.mktemp("library") / dongle.library
    options = "-std=c++17", "-O2", "-fPIC", "-shared", "-pthread", f"-Wl,-soname,{dongle.library}"
    succeed("g++", *options, HELPERS / f"stand_in_lib{dongle.driver}.cpp", "-o", library)
    # It is preloaded, so that no search path can lead to the real library, and through that to a real radio.
    variables = {"SOAPY_SDR_PLUGIN_PATH": drivers, "SOAPY_SDR_ROOT": drivers, "LD_PRELOAD": library}
    return dongle._replace(variables=variables)


def with_mishaps(dongle, command, *flags):
    arguments = [command, *dongle.arguments, *flags]
    source = f"""
        from mishaps import run_with_mishaps
        raise SystemExit(run_with_mishaps({arguments}, "{dongle.library}", {dongle.rates[1]}))
    """
    result = run(sys.executable, "-c", textwrap.dedent(source), **dongle.variables)
    assert result.returncode == 0, result.stderr
    assert f"gain {dongle.gain:g} dB" in result.stderr and "overflows" in result.stderr.splitlines()[-1]
    return result.stdout


def test_watch(dongle, tmp_path):
    (tmp_path / "mask.csv").write_text("100.1e6, -30\n101e6, -30\n")
    out = with_mishaps(dongle, "watch", "--mask", str(tmp_path / "mask.csv"), "--no-captures", "--window", "flat-top")
    events = [json.loads(line) for line in out.splitlines()]
    assert len(events) >= 2  # one at each rate
    for event in events:
        assert event["frequency"] == approx(100.25e6, abs=3e3)
        assert event["level"] == approx(dongle.level_of(100.25e6), abs=0.1)


def is_misplaced_buffer(dongle, emitter):
    """SoapyHackRF delivers an old buffer for a new one if its reader is held up in between, as on a busy computer.

    Nothing tells of it. A step of ours that left too little out would show in every pass, and not just once.
    """
    lasts_one_buffer = any(emitter["duration"] == approx(2**17 / rate, rel=0.05) for rate in dongle.rates)
    return dongle.driver == "hackrf" and emitter["count"] == 1 and lasts_one_buffer


def test_survey_of_a_sweep(dongle):
    emitters = json.loads(with_mishaps(dongle, "survey", "--sweep", "96M", "104M", "--json"))["emitters"]
    emitters = [each for each in emitters if not is_misplaced_buffer(dongle, each)]
    assert [each["frequency"] for each in emitters] == approx(list(CARRIERS), abs=1e3)
    assert [each["power"] for each in emitters] == approx(list(map(dongle.level_of, CARRIERS)), abs=0.1)


def test_live_never_shows_or_lists_the_old_band_at_the_new_frequency(dongle):
    """The first retune comes while GNU Radio's buffer and the driver's queue are full of the old band."""
    source = f"""
        import json
        from gnuradio.afterglow import measure
        from gnuradio.afterglow.cli import main, window
        from gnuradio.afterglow.ui.main_window import Window
        from gnuradio.afterglow.ui.qt import QApplication
        from gnuradio.afterglow.sources.radio import Radio
        from mishaps import instances_of, stall
        from support import wait_until

        show = window.show
        radios = instances_of(Radio)
        sources = []
        window.show = lambda shown, *others: sources.append(shown.source) or show(shown, *others)

        def run(self, start, stop):
            (source,) = sources
            (radio,) = radios
            state = self.widget.state
            emissions = []
            def strongest(center, rate):
                def is_shown():
                    frame = state.frame
                    tuning = frame and (frame.settings.center_frequency, frame.settings.sample_rate)
                    return tuning == (center, rate) and frame.spectra > 500
                wait_until(is_shown, step=QApplication.processEvents)
                frame = state.frame
                beside_dc = abs(frame.frequencies - center) > 20e3
                away = beside_dc & (abs(frame.frequencies[:, None] - {list(CARRIERS)}).min(axis=1) > 30e3)
                return measure.peaks(frame, 1)[0], float(frame.max_hold[away].max())
            first, second = {dongle.rates}
            self.widget.show()
            start()
            source.session.listen("detector", emissions.append)
            seen = [strongest(100e6, first)]
            with radio.stream.held():
                stall(radio, "{dongle.library}")
                self.widget.frequency_picked.emit(103.4e6)
            seen.append(strongest(103.4e6, first))
            # That overflow's tag may have been the retune's too. This one has its own.
            before = source.tuner.report().overflows
            stall(radio, "{dongle.library}")
            wait_until(lambda: source.tuner.report().overflows > before, step=QApplication.processEvents)
            source.tuner.tune("sample_rate", second)
            seen.append(strongest(103.4e6, second))
            self.widget.frequency_picked.emit(96e6)
            seen.append(strongest(96e6, second))
            stop()
            print(json.dumps([seen, [each.frequency for each in emissions], source.tuner.report().overflows]))
        Window.run = run
        assert main.main(["live", *{dongle.arguments}, "--emissions"]) == 0
    """
    seen, listed, overflows = json.loads(script(source, **dongle.variables))
    for ((frequency, level), elsewhere), carrier in zip(seen, (100.25e6, 103.1e6, 103.1e6, 96.3e6), strict=True):
        assert (frequency, level) == (approx(carrier, abs=100), approx(dongle.level_of(carrier), abs=0.1))
        assert elsewhere < -50
    dc_spikes = {100e6, 103.4e6, 96e6}
    assert {round(each, -4) for each in listed} - dc_spikes == set(CARRIERS) and overflows >= 1


def test_the_gain_that_is_reported_is_the_one_in_force(dongle):
    source = f"""
        import ctypes
        from gnuradio.afterglow.sources.radio import Radio

        in_force = ctypes.CDLL("{dongle.library}").stand_in_gain
        in_force.restype = ctypes.c_double
        radio = Radio("driver={dongle.driver}", None, None)
        radio.set_default_gain()
        assert radio.gain in (None, in_force()), (radio.gain, in_force())
        for tenths in range(0, {1161 if dongle.driver == "hackrf" else 497}, 4):
            radio.set_gain(tenths / 10)
            assert radio.gain == in_force() and -1 <= radio.gain - tenths / 10 < 4, (tenths, radio.stage_gains)
    """
    script(source, **dongle.variables)


@pytest.mark.parametrize("dongle", DONGLES[:1], indirect=True, ids=["rtlsdr"])
def test_an_rtl_sdrs_step_leaves_out_under_20_ms_besides_its_backlog(dongle):
    source = """
        from gnuradio.afterglow.blocks.sink import new_session
        from gnuradio.afterglow.sources.radio import Radio
        from gnuradio.afterglow.sources.radio_lag import LagMeter

        LagMeter.backlog = lambda *_: 0
        radio = Radio("driver=rtlsdr", None, None, sweeps=True)
        radio.stream.connect(new_session(radio.sample_rate, center_frequency=radio.center, follow_tags=True).open())
        radio.stream.start()
        print(radio.stream._stale_samples(0, radio.sample_rate, is_step=True, settle_time=None) / radio.sample_rate)
        radio.stream.stop()
    """
    assert 0.01 < float(script(source, **dongle.variables)) < 0.02
