"""Radios, through the stand-in driver."""

import json
import sys
import textwrap

import pytest
from pytest import approx
from support import AFTERGLOW, run, script


def test_a_retune_leaves_out_what_a_driver_may_hide(stand_in_radio):
    """The driver holds back 0.2 s. The carrier lies at +50 kHz in the old band, and the mask is there in the new."""
    source = f"""{STREAM}
        trigger = afterglow.MaskTrigger([(90.04e6, -50), (90.06e6, -50)])
        radio = Radio("driver=standin,like=pluto,queue=6", 250e3, 100.2e6)
        radio.set_gain(30)
        sink = started(radio, trigger=trigger)
        wait_until(lambda: hears_the_carrier(sink))
        radio.set_center(90e6)
        wait_until(lambda: sink.frame().spectra > 300)
        radio.stream.stop()
        assert sink.frame().max_hold.max() < -60 and not sink.events()
    """
    script(source, **stand_in_radio)


def test_the_only_radio_is_taken(stand_in_radio):
    result = run(*AFTERGLOW, "live", "--duration", "0.3", **stand_in_radio)
    assert result.returncode == 0 and "driver=standin,serial=0: 2.048 MS/s, centre 100 MHz" in result.stderr


@pytest.mark.parametrize(
    ("radios", "arguments", "words"),
    [
        (0, "live", "soapysdr-module-rtlsdr"),
        (2, "live", "driver=standin,serial=1 (Stand-in radio 1)"),
        (1, "live driver=nothing", "cannot open the radio"),
        (1, "live driver=standin --sample-rate 500k", "225.001 kS/s to 300 kS/s, 900.001 kS/s to 3.2 MS/s"),
        (1, "live driver=standin,like=uhd --sample-rate 70M", "one of 256 from 31.25 kS/s to 16 MS/s, such as 16 MS/s"),
        (1, "live driver=standin,like=uhd,master_clock_rate=32e6 --sample-rate 10M", "such as 8 MS/s or 10.66"),
        (1, "live driver=standin --frequency-offset 9750M --center-frequency 1G", "9774 MHz to 11516 MHz"),
        (1, "live driver=standin --gain 99", "0 dB to 40 dB"),
        (1, "watch driver=standin --mask -9 --antenna TX", "one of RX, LOAD"),
        (1, "watch driver=standin --mask -9 --start 3", "--start is not for a radio"),
        (1, "live driver=standin --setting bias=true", "no setting 'bias'; it has direct_samp, biastee"),
        (1, "live driver=standin --setting biastee=maybe", "true or false"),
        (1, "live driver=standin,direct_samp=3", "0 (Off), 1 (I-ADC), 2 (Q-ADC)"),
        (1, "live driver=standin,like=airspy --bandwidth 1M", "bandwidth cannot be set"),
        (1, "live driver=standin --frequency-correction nan", "-999 ppm to 999 ppm"),
    ],
)
def test_trouble_with_a_radio_gets_one_line(stand_in_radio, radios, arguments, words):
    result = run(*AFTERGLOW, *arguments.split(), STAND_IN_RADIOS=radios, **stand_in_radio)
    assert result.returncode == 1 and words in result.stderr and result.stderr.count("\n") == 1


def test_two_plutos_are_told_apart(stand_in_radio):
    result = run(*AFTERGLOW, "live", STAND_IN_RADIOS=2, STAND_IN_URIS=1, **stand_in_radio)
    assert "driver=standin,uri=usb:1.0 (" in result.stderr and "driver=standin,uri=usb:1.1 (" in result.stderr


def test_watch_a_radio_that_overflows_and_is_unplugged(stand_in_radio, tmp_path):
    arguments = ["watch", "driver=standin,overflow=1,unplug=2.2", "--sample-rate", "1M", "--learn", "0.1"]
    result = run(*AFTERGLOW, *arguments, cwd=tmp_path, **stand_in_radio)
    events = [json.loads(line) for line in result.stdout.splitlines()]
    assert [event["time"] for event in events][-3:] == approx([0.998, 1.498, 1.998], abs=0.002)
    assert [event["frequency"] for event in events] == approx([99.7e6] * len(events), abs=1e3)
    assert len(list(tmp_path.glob("captures/*.sigmf-meta"))) == len(events)
    assert result.returncode == 1 and "overflows" in result.stderr and "stopped sending" in result.stderr


@pytest.mark.parametrize(
    ("arguments", "frequency", "level", "words"),
    [
        (
            "ppm=50 --frequency-correction 50.2ppm",
            *(100.25e6, -10, "100 MHz, automatic gain, bandwidth 2.048 MHz, corrected by 50 ppm"),
        ),
        (
            "like=hackrf,ppm=-30 --frequency-correction -30",
            *(100.25e6, -8, "1.99994 MS/s, centre 100 MHz, gain 32 dB (LNA 16, AMP 0, VGA 16)"),
        ),
        ("like=sdrplay --gain 38", 100.25e6, -10, "gain 38 dB (IFGR 30, RFGR 0)"),
        (
            "like=lime --gain 30 --frequency-offset -90M --center-frequency 10M",
            *(10.25e6, -10, "centre 10 MHz, gain 30 dB, offset by -90 MHz"),
        ),
        ("like=uhd", 100.25e6, -40, "centre 100 MHz, gain 0 dB"),
        ("like=uhd --gain auto --bandwidth 1.5M", 100.25e6, -10, "automatic gain, bandwidth 1.5 MHz"),
        (
            "biastee=1 --gain 10 --setting direct_samp=q-adc --center-frequency 7M",
            *(7.1e6, -24, "biastee=true, direct_samp=2"),
        ),
    ],
)
def test_what_is_set_is_in_force_and_is_said(stand_in_radio, arguments, frequency, level, words):
    line = f"watch driver=standin,{arguments} --mask -45 --no-captures --duration 0.1 --fft-size 16384"
    result = run(*AFTERGLOW, *line.split(), "--window", "flat-top", **stand_in_radio)
    assert result.returncode == 0 and words in result.stderr
    event = json.loads(result.stdout.splitlines()[0])
    assert (event["frequency"], event["level"]) == (approx(frequency, abs=200), approx(level, abs=0.1))


STREAM = """
        from gnuradio import afterglow
        from gnuradio.afterglow.blocks.sink import Sink, new_session
        from gnuradio.afterglow.runtime.adapter import Adapter
        from gnuradio.afterglow.sources.radio import Radio
        from pytest import approx
        from support import wait_until

        def started(radio, **settings):
            session = new_session(radio.sample_rate, center_frequency=radio.center, follow_tags=True, **settings).open()
            radio.stream.connect(session)
            radio.stream.start()
            return Adapter(session)

        def hears_the_carrier(sink):
            frame = sink.frame()
            return frame.spectra > 300 and frame.frequencies[frame.live.argmax()] == approx(100.25e6, abs=1.5e3)
"""


@pytest.mark.parametrize(("gain", "clips"), [(38, False), (40, True)])
def test_a_radios_floats_clip_near_full_scale(stand_in_radio, gain, clips):
    source = f"""{STREAM}
        (radio := Radio("driver=standin", 1e6, 100e6)).set_gain({gain})
        sink = started(radio)
        wait_until(lambda: hears_the_carrier(sink))
        radio.stream.stop()
        assert (sink.frame().clipped_samples > 0) == {clips}
    """
    script(source, **stand_in_radio)


@pytest.mark.parametrize("tags", [True, False], ids=["tags", "none, as before 3.10.5"])
def test_the_axis_follows_every_retune_which_is_no_loss_and_keeps_the_correction(stand_in_radio, tags):
    source = f"""{STREAM}
        if not {tags}:
            Sink.get_tags_in_window = lambda *_: []
        sink = started(radio := Radio("driver=standin,ppm=80", 1e6, 100e6, correction=80))
        for center, rate in ((100.1e6, 1e6), (100.1e6, 1.2e6), (100.4e6, 1.2e6)):
            wait_until(lambda: hears_the_carrier(sink))
            radio.set_center(center)
            radio.set_sample_rate(rate)
            assert (sink.settings.center_frequency, sink.settings.sample_rate) == (center, rate)
        wait_until(lambda: hears_the_carrier(sink))
        radio.stream.stop()
        assert (sink.frame().skipped_samples, radio.stream.overflows) == (0, 0)
    """
    script(source, **stand_in_radio)


def test_the_old_band_in_a_long_buffer_is_not_shown(stand_in_radio):
    """The carrier lies at +50 kHz in the old band, and the mask is there in the new one."""
    source = f"""{STREAM}
        trigger = afterglow.MaskTrigger([(90.04e6, -40), (90.06e6, -40)])
        sink = started(radio := Radio("driver=standin,buffer=131072", 250e3, 100.2e6), trigger=trigger)
        wait_until(lambda: sink.frame().spectra)
        radio.set_center(90e6)
        wait_until(lambda: sink.frame().spectra > 300)
        radio.stream.stop()
        assert sink.frame().max_hold.max() < -60 and not sink.events()
    """
    script(source, **stand_in_radio)


def test_a_new_rate_keeps_the_bandwidth(stand_in_radio):
    source = f"""{STREAM}
        radio = Radio("driver=standin,like=hackrf", 1e6, None)
        radio.set_bandwidth(2.5e6)
        radio.set_sample_rate(2e6)
        assert radio.bandwidth == 2.5e6
    """
    script(source, **stand_in_radio)


def test_a_b200_gets_a_clock_for_its_rate(stand_in_radio):
    source = f"""{STREAM}
        for rate in (10e6, 20e6, 56e6, 2.048e6, 8e6):
            assert Radio("driver=standin,like=uhd", rate, None).sample_rate == rate
        radio = Radio("driver=standin,like=uhd", None, None)
        radio.set_sample_rate(5.333333e6)
        assert radio.sample_rate == 16e6 / 3
    """
    script(source, **stand_in_radio)


@pytest.mark.parametrize("like", ["pluto", "lime"])
def test_a_loss_that_is_not_reported_is_counted_once(stand_in_radio, like):
    """The driver loses 0.5 s once. On this clock the computer is never late. A LimeSDR's stamps show it too."""
    source = f"""{STREAM}
        from types import SimpleNamespace
        from gnuradio import soapy
        from gnuradio.afterglow.sources import radio_stream

        blocks, make_block = [], soapy.source
        def noted_block(*arguments):
            blocks.append(make_block(*arguments))
            return blocks[-1]
        soapy.source = noted_block
        radio = Radio("driver=standin,like={like},overflow=1,lose=8,buffer=16384,unplug=3", 262100, None)
        def delivered():
            return blocks[-1].nitems_written(0) if blocks[-1].detail() else 0
        def now():
            samples = delivered()
            return (samples + (8 * 16384 if samples > 19 * 16384 else 0)) / 262100
        radio_stream.time = SimpleNamespace(monotonic=now)
        radio_stream.half_buffer = lambda _: 2**30
        sink = started(radio)
        wait_until(lambda: sink.frame().skipped_samples or delivered() > 37 * 16384)
        radio.set_sample_rate(262100)  # at which the source may tag the time
        wait_until(lambda: delivered() > 37 * 16384)
        radio.stream.stop()
        assert (radio.stream.overflows, sink.frame().skipped_samples) == (1, approx(8 * 16384, rel=0.01))
    """
    script(source, **stand_in_radio)


@pytest.mark.parametrize(("like", "lost_each"), [("uhd", 3 * 8192), ("rtlsdr", 0), ("hackrf", 0)])
def test_only_a_true_clock_counts_what_an_overflow_lost(stand_in_radio, like, lost_each):
    source = f"""{STREAM}
        sink = started(radio := Radio("driver=standin,like={like},overflow=1,lose=3", 1e6, None))
        wait_until(lambda: radio.stream.overflows >= 4)
        radio.stream.stop()
        assert sink.frame().skipped_samples == radio.stream.overflows * {lost_each}
    """
    script(source, **stand_in_radio)


def test_a_radio_that_fails_to_start_does_not_hang(stand_in_radio):
    source = """
        from gnuradio.afterglow.cli.main import main
        from gnuradio.afterglow.sources import radio_stream
        radio_stream._START_SECONDS = 1
        assert main(["watch", "driver=standin,absent=1", "--mask", "0", "--no-captures"]) == 1
    """
    result = run(sys.executable, "-c", textwrap.dedent(source), **stand_in_radio)
    assert result.returncode == 0 and "did not start" in result.stderr


def test_a_flowgraph_that_fails_to_start_gets_its_cause(stand_in_radio):
    source = """
        from gnuradio import gr
        from gnuradio.afterglow.cli.main import main
        def start(_):
            raise MemoryError("std::bad_alloc")
        gr.top_block.start = start
        assert main(["watch", "driver=standin", "--mask", "0", "--no-captures"]) == 1
    """
    result = run(sys.executable, "-c", textwrap.dedent(source), **stand_in_radio)
    assert result.returncode == 0 and result.stderr.splitlines()[1:] == [
        "afterglow: the radio driver=standin did not start, since GNU Radio failed: std::bad_alloc"
    ]


def test_gnu_radios_log_stays_out_of_the_results(stand_in_radio):
    source = """
        from gnuradio.afterglow.cli.main import main
        main(["survey", "driver=standin", "--duration", "0.2", "--json"])
        from gnuradio import gr
        gr.logger("a block").error("a remark")
    """
    assert "emitters" in json.loads(script(source, **stand_in_radio))
