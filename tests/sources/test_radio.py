"""Radios, through the stand-in driver."""

import json
import sys
import textwrap

import pytest
from pytest import approx
from support import AFTERGLOW, run, script


def test_a_retune_fires_nothing_while_the_radio_settles(stand_in_radio):
    source = """
        from gnuradio import afterglow
        from gnuradio.afterglow.sources.radio import Radio
        from gnuradio.afterglow.blocks.sink import new_session
        from gnuradio.afterglow.runtime.adapter import Adapter
        from support import wait_until

        radio, trigger = Radio("driver=standin", 1e6, 90e6), afterglow.MaskTrigger([(80e6, -40), (110e6, -40)])
        session = new_session(1e6, center_frequency=90e6, follow_tags=True, trigger=trigger).open()
        sink, events = Adapter(session), []
        radio.stream.connect(session)
        radio.stream.start()
        wait_until(lambda: sink.frame().spectra)
        radio.set_center(100e6)
        wait_until(lambda: events.extend(sink.events()) or events)
        frame, event = sink.frame(), events[0]
        radio.stream.stop()
        print(event.time - frame.waterfall_times[frame.waterfall_centers == 100e6].min())
    """
    # Samples that were on their way add to it.
    assert 0.29 < float(script(source, **stand_in_radio)) < 1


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


def test_the_old_band_in_a_long_buffer_fires_nothing(stand_in_radio):
    """The carrier lies at +50 kHz in the old band, and the mask is there in the new one."""
    source = f"""{STREAM}
        trigger = afterglow.MaskTrigger([(90.04e6, -40), (90.06e6, -40)])
        sink = started(radio := Radio("driver=standin,buffer=131072", 250e3, 100.2e6), trigger=trigger)
        wait_until(lambda: sink.frame().spectra)
        radio.set_center(90e6)
        wait_until(lambda: sink.frame().spectra > 1500)
        radio.stream.stop()
        assert sink.frame().max_hold.max() > -12 and not sink.events()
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


def test_gnu_radios_log_stays_out_of_the_results(stand_in_radio):
    source = """
        from gnuradio.afterglow.cli.main import main
        main(["survey", "driver=standin", "--duration", "0.2", "--json"])
        from gnuradio import gr
        gr.logger("a block").error("a remark")
    """
    assert "emitters" in json.loads(script(source, **stand_in_radio))
