"""view and live, in their real windows."""

import numpy as np
import pytest
from files import NAME, retuned
from gnuradio.afterglow.cli.transport import Transport
from gnuradio.afterglow.cli.window import Window
from gnuradio.afterglow.ui.qt import QPoint, Qt
from pytest import approx
from screen import QTest, waterfall_levels
from support import flat, noise, script, tone, wait_until


@pytest.fixture
def view(application, command, monkeypatch):
    """Runs the command with `act(widget, transport, until)` in place of the event loop."""

    def play(act, *arguments):
        def run(self, start, stop):
            widget = self.widget

            def until(condition):
                def holds():
                    return widget.state.frame and condition(widget.state.frame)

                wait_until(holds, step=application.processEvents)

            widget.show()
            widget.activateWindow()
            QTest.qWaitForWindowActive(widget)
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
        first = widget.state.update.waterfall.epoch
        QTest.mouseClick(transport.loop, Qt.MouseButton.LeftButton)
        until(lambda frame: widget.state.update.waterfall.epoch != first and frame.spectra == 75)

    view(act, NAME)


def test_pause_seek_and_speed_in_the_files_own_time(view, tmp_path):
    samples = noise(1_000_000, -50)
    samples[700_000:702_000] += tone(2000, 0.25, -10)
    samples.tofile(tmp_path / "long_100M_10k.cf32")

    def act(widget, transport, until):
        player = transport._player
        until(lambda frame: frame.spectra)
        assert widget.state.frame.waterfall_times[0] == 20 and player.position < 600_000
        QTest.keyClick(widget, Qt.Key.Key_Space)
        assert player.paused and not widget.state.frozen
        QTest.mouseClick(
            transport.slider, Qt.MouseButton.LeftButton, pos=QPoint(round(0.65 * transport.slider.width()), 3)
        )
        until(
            lambda _: (
                widget.state.update.waterfall.end == approx(player.position / 1e4 - 0.1, abs=0.02)
                and widget.state.update.waterfall.end > 70
            )
        )
        frame = widget.state.frame
        assert player.position == approx(720_000, abs=1000) and player.paused
        assert frame.waterfall_times[frame.waterfall[:, 768] > -10.1] == approx(70.05, abs=0.07)
        assert "70 s" in [tick.label for tick in widget.state.time_ticks(5, 6)]
        for key in (Qt.Key.Key_Plus,) * 5 + (Qt.Key.Key_Space,):
            QTest.keyClick(widget, key)
        until(lambda _: widget.state.update.waterfall.end > 99.8 and transport.speed.currentText() == "100×")
        QTest.keyClick(widget, Qt.Key.Key_Home)
        until(lambda frame: len(frame.waterfall) and widget.state.update.waterfall.end < 99)

    view(act, "long_100M_10k.cf32", "--start", 20)


def test_a_seek_fires_nothing_in_what_fills_the_waterfall(view, tmp_path):
    samples = noise(1_000_000, -50)
    for start in (700_000, 730_000):
        samples[start : start + 2000] += tone(2000, 0.25, -10)
    samples.tofile(tmp_path / "long_100M_10k.cf32")

    def act(widget, transport, until):
        widget.state.triggering.arm(flat(-30))
        transport._player.seek(720_000)
        until(lambda frame: widget.state.update.waterfall.end > 74 and widget.event_list.events.rowCount())
        assert [event.time for event in widget.event_list.events.report.recent] == approx([73], abs=0.11)

    view(act, "long_100M_10k.cf32", "--speed", 4)


def test_view_follows_a_recordings_retunes_and_time(view, tmp_path):
    def act(widget, transport, until):
        until(lambda frame: frame.settings.center_frequency == 2e8 and frame.spectra == 75)
        frame = widget.state.frame
        assert frame.max_hold.max() == approx(-20, abs=0.01) and set(frame.waterfall_centers) == {1e8, 2e8}
        assert "2027-01-15 08:00:00 UTC" in widget.status.facts

    view(act, retuned(tmp_path))


def test_live(stand_in_radio):
    source = """
        from gnuradio.afterglow.cli.main import main
        from gnuradio.afterglow.cli.window import Window
        from gnuradio.afterglow.cli.tuner import Tuner
        from PyQt5.QtCore import Qt
        from PyQt5.QtTest import QTest
        from PyQt5.QtWidgets import QApplication
        from pytest import approx
        from screen import at
        from support import wait_until

        def run(self, start, stop):
            widget = self.widget
            def until(level, center, rate):
                def holds():
                    if not (frame := widget.state.frame):
                        return False
                    tuning = frame.settings.center_frequency, frame.settings.sample_rate
                    heard = max(-80, frame.live[abs(frame.frequencies - 100.25e6) < 5e3].max())
                    return tuning == approx((center, rate), abs=5e3) and heard == approx(level, abs=1)
                wait_until(holds, step=QApplication.processEvents)

            def enter(field, text):
                field.selectAll()
                QTest.keyClicks(field, text)
                QTest.keyClick(field, Qt.Key.Key_Return)

            widget.show()
            tuner = widget.findChild(Tuner)
            start()
            until(-10, 100e6, 2.048e6)
            enter(tuner.rate, "1000001")
            enter(tuner.rate, "1000002")  # which the radio rounds to the same
            enter(tuner.gain, "10")
            until(-30, 100e6, 1e6)
            assert tuner.rate.text() == "1 MS/s"
            QTest.mouseDClick(widget.spectrum, Qt.MouseButton.LeftButton, pos=at(widget.spectrum, 0.75))
            QTest.mouseClick(tuner.automatic, Qt.MouseButton.LeftButton)
            until(-10, 100.25e6, 1e6)
            enter(tuner.center, "5G")
            assert "24 MHz to 1766 MHz" in widget.status.warnings and tuner.center.text().startswith("100.2")
            QTest.keyClick(tuner.antenna, Qt.Key.Key_Down)
            until(-80, 100.25e6, 1e6)
            assert tuner.warning.text() == ""
            stop()

        Window.run = run
        assert main(["live", "driver=standin", "--gain", "30"]) == 0
    """
    script(source, **stand_in_radio)


def test_live_shows_overflows_and_silence(stand_in_radio):
    source = """
        from gnuradio.afterglow.cli.main import main
        from gnuradio.afterglow.cli.window import Window
        from gnuradio.afterglow.cli.tuner import Tuner
        from gnuradio.afterglow.sources import radio_stream
        from PyQt5.QtWidgets import QApplication
        from support import wait_until

        def run(self, start, stop):
            widget = self.widget
            widget.show()
            start()
            for words in ("Overflows: ", "sends nothing"):
                wait_until(lambda: words in widget.findChild(Tuner).warning.text(), step=QApplication.processEvents)
            stop()

        Window.run, radio_stream._SILENT_SECONDS = run, 1
        assert main(["live", "driver=standin,overflow=1,unplug=1"]) == 0
    """
    script(source, **stand_in_radio)
