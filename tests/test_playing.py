"""view and live, in their real windows."""

import json

import numpy as np
import pytest
from files import NAME, retuned
from gnuradio.afterglow.cli.window import Window
from gnuradio.afterglow.ui.transport import Transport
from PyQt5.QtCore import QPoint, Qt
from PyQt5.QtTest import QTest
from pytest import approx
from screen import waterfall_levels
from support import AFTERGLOW, flat, noise, run, script, tone, wait_until


@pytest.fixture
def view(application, command, monkeypatch):
    """Runs the command with `act(widget, transport, until)` in place of the event loop."""

    def play(act, *arguments):
        def run(self, widget, start, stop):
            def until(condition):
                def holds():
                    return widget.desk.frame and condition(widget.desk.frame)

                wait_until(holds, step=application.processEvents)

            widget.show()
            application.setActiveWindow(widget)
            start()
            try:
                act(widget, widget.findChild(Transport), until)
            finally:
                stop()
                widget.close()

        monkeypatch.setattr(Window, "run", run)
        assert command("view", *arguments)[0] == 0

    return play


def test_a_short_file_fills_the_waterfall_and_stays(view, tmp_path):
    (noise(20_000, -50) + tone(20_000, 0.25, -10)).tofile(tmp_path / NAME)

    def act(widget, transport, until):
        until(lambda frame: frame.spectra == 75 and transport.play.text() == "Play")
        assert np.nanmax(waterfall_levels(widget.waterfall), axis=1) == approx(-10, abs=0.5)
        assert transport.clock.text() == "0.02000 s / 0.02000 s"
        first = widget.desk.frame._history.lineage
        QTest.mouseClick(transport.loop, Qt.LeftButton)
        until(lambda frame: frame._history.lineage is not first and frame.spectra == 75)

    view(act, NAME)


def test_pause_seek_and_speed_in_the_files_own_time(view, tmp_path):
    samples = noise(1_000_000, -50)
    samples[700_000:702_000] += tone(2000, 0.25, -10)
    samples.tofile(tmp_path / "long_100M_10k.cf32")

    def act(widget, transport, until):
        player = transport._player
        until(lambda frame: frame.spectra)
        assert widget.desk.frame.waterfall_times[0] == 20 and player.position < 600_000
        QTest.keyClick(widget, Qt.Key_Space)
        assert player.paused and not widget.desk.frozen
        QTest.mouseClick(transport.slider, Qt.LeftButton, pos=QPoint(round(0.65 * transport.slider.width()), 3))
        until(lambda _: widget.desk.now == approx(player.position / 1e4 - 0.1, abs=0.02) and widget.desk.now > 70)
        frame = widget.desk.frame
        assert player.position == approx(720_000, abs=1000) and player.paused
        assert frame.waterfall_times[frame.waterfall[:, 768] > -10.1] == approx(70.05, abs=0.07)
        assert "70 s" in [tick.label for tick in widget.desk.time_ticks(5, 6)]
        for key in (Qt.Key_Plus,) * 5 + (Qt.Key_Space,):
            QTest.keyClick(widget, key)
        until(lambda _: widget.desk.now > 99.8 and transport.speed.currentText() == "100×")
        QTest.keyClick(widget, Qt.Key_Home)
        until(lambda frame: len(frame.waterfall) and widget.desk.now < 99)

    view(act, "long_100M_10k.cf32", "--start", 20)


def test_a_seek_fires_nothing_in_what_fills_the_waterfall(view, tmp_path):
    samples = noise(1_000_000, -50)
    for start in (700_000, 730_000):
        samples[start : start + 2000] += tone(2000, 0.25, -10)
    samples.tofile(tmp_path / "long_100M_10k.cf32")

    def act(widget, transport, until):
        widget.desk.arming.arm(flat(-30))
        transport._player.seek(720_000)
        until(lambda frame: widget.desk.now > 74)
        assert [event.time for event in widget.desk.frame._triggered.recent] == approx([73], abs=0.11)

    view(act, "long_100M_10k.cf32", "--speed", 4)


def test_a_retune_fires_nothing_while_the_radio_settles(stand_in_radio):
    source = """
        from gnuradio import afterglow
        from gnuradio.afterglow.blocks.radio import Radio
        from support import wait_until

        radio, trigger = Radio("driver=standin", 1e6, 90e6), afterglow.MaskTrigger([(80e6, -40), (110e6, -40)])
        sink = afterglow.sink_c(1e6, center_frequency=90e6, follow_tags=True, trigger=trigger)
        (flowgraph := radio.connect(sink)).start()
        wait_until(lambda: sink.frame().spectra)
        radio.set_center(100e6)
        wait_until(lambda: sink.frame()._triggered.events)
        frame, event = sink.frame(), sink.events()[0]
        flowgraph.stop()
        flowgraph.wait()
        print(event.time - frame.waterfall_times[frame.waterfall_centers == 100e6].min())
    """
    assert float(script(source, **stand_in_radio)) == approx(0.3, abs=0.01)


def test_view_follows_a_recordings_retunes_and_time(view, tmp_path):
    def act(widget, transport, until):
        until(lambda frame: frame.settings.center_frequency == 2e8 and frame.spectra == 75)
        frame = widget.desk.frame
        assert frame.max_hold.max() == approx(-20, abs=0.01) and set(frame.waterfall_centers) == {1e8, 2e8}
        assert "2027-01-15 08:00:00 UTC" in widget.status.facts

    view(act, retuned(tmp_path))


def test_live(stand_in_radio):
    source = """
        from gnuradio.afterglow.cli.main import main
        from gnuradio.afterglow.cli.window import Window
        from gnuradio.afterglow.ui.tuner import Tuner
        from PyQt5.QtCore import Qt
        from PyQt5.QtTest import QTest
        from PyQt5.QtWidgets import QApplication
        from pytest import approx
        from screen import at
        from support import wait_until

        def run(self, widget, start, stop):
            def until(level, center, rate):
                def holds():
                    if not (frame := widget.desk.frame):
                        return False
                    tuning = frame.settings.center_frequency, frame.settings.sample_rate
                    heard = max(-80, frame.live[abs(frame.frequencies - 100.25e6) < 5e3].max())
                    return tuning == approx((center, rate), abs=5e3) and heard == approx(level, abs=1)
                wait_until(holds, step=QApplication.processEvents)

            def enter(field, text):
                field.selectAll()
                QTest.keyClicks(field, text)
                QTest.keyClick(field, Qt.Key_Return)

            widget.show()
            tuner = widget.findChild(Tuner)
            start()
            until(-10, 100e6, 2.048e6)
            enter(tuner.rate, "1000001")
            enter(tuner.rate, "1000002")  # which the radio rounds to the same
            enter(tuner.gain, "10")
            until(-30, 100e6, 1e6)
            assert tuner.rate.text() == "1 MS/s"
            QTest.mouseDClick(widget.spectrum, Qt.LeftButton, pos=at(widget.spectrum, 0.75))
            QTest.mouseClick(tuner.automatic, Qt.LeftButton)
            until(-10, 100.25e6, 1e6)
            enter(tuner.center, "5G")
            assert "24 MHz to 1766 MHz" in widget.status.warnings and tuner.center.text().startswith("100.2")
            QTest.keyClick(tuner.antenna, Qt.Key_Down)
            until(-80, 100.25e6, 1e6)
            assert tuner.trouble.text() == ""
            stop()

        Window.run = run
        assert main(["live", "driver=standin", "--gain", "30"]) == 0
    """
    script(source, **stand_in_radio)


def test_live_shows_overflows_and_silence(stand_in_radio):
    source = """
        from gnuradio.afterglow.cli.main import main
        from gnuradio.afterglow.cli.window import Window
        from gnuradio.afterglow.ui.tuner import Tuner
        from PyQt5.QtWidgets import QApplication
        from support import wait_until

        def run(self, widget, start, stop):
            widget.show()
            start()
            for words in ("Overflows: ", "sends nothing"):
                wait_until(lambda: words in widget.findChild(Tuner).trouble.text(), step=QApplication.processEvents)
            stop()

        Window.run = run
        assert main(["live", "driver=standin,overflow=1,unplug=1"]) == 0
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
