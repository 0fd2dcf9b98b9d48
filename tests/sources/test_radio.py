"""Radios, through the stand-in driver."""

import json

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
        radio.connect(session)
        radio.start()
        wait_until(lambda: sink.frame().spectra)
        radio.set_center(100e6)
        wait_until(lambda: events.extend(sink.events()) or events)
        frame, event = sink.frame(), events[0]
        radio.stop()
        print(event.time - frame.waterfall_times[frame.waterfall_centers == 100e6].min())
    """
    assert float(script(source, **stand_in_radio)) == approx(0.3, abs=0.01)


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
