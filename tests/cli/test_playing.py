"""view and live, in their real windows."""

import json

import numpy as np
import pytest
from files import NAME, retuned
from gnuradio.afterglow.ui import theme
from gnuradio.afterglow.ui.controls.transport import Transport
from gnuradio.afterglow.ui.main_window import Window
from gnuradio.afterglow.ui.qt import QPoint, Qt
from pytest import approx
from screen import QTest, plot_of, stretches, wait_for_answers, waterfall_levels
from support import ROOT, flat, noise, script, tone, wait_until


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

    view(act, NAME, "--speed", 1)


def test_it_opens_on_the_whole_recording_zooms_anywhere_and_plays_from_there(view, tmp_path, monkeypatch):
    monkeypatch.setattr("gnuradio.afterglow.past.kept._QUICK_BINS", 2**20)  # as for a long one
    samples = noise(2**22, -80)
    for start in (2**18, 2**22 - 2**12):
        samples[start : start + 64] += tone(64, 0.25, -45)
    samples.tofile(tmp_path / "long_100M_64k.cf32")

    def act(widget, transport, until):
        state, lookback = widget.state, widget.state.lookback
        until(lambda frame: lookback.stretch and lookback.stretch.is_complete)
        wait_for_answers(widget)
        assert lookback.view == (0, 65.536)
        until(lambda _: transport.play.text() == "Play")
        assert (state.frame.spectra, state.density.weight) == approx((2**16, 2**16)) and state.frame.density.sum() > 60
        assert -45 < state.settings.reference_level == state.density.settings.reference_level <= -35
        assert (state.frame.waterfall[:, 48] > -45.2).sum() == 2
        lookback.show(4.09, 4.11)
        wait_for_answers(widget)
        assert state.frame.waterfall_times[state.frame.waterfall[:, 48] > -60] == approx([4.096])
        assert state.frame.spectra == 20 and state.frame.max_hold[48] == approx(-45, abs=0.1)
        QTest.keyClick(widget, Qt.Key.Key_Space)
        until(lambda _: not lookback.view and state.update.waterfall.end > 4.09)
        assert 4.09 <= transport.player.position / 64e3 < 30
        QTest.mouseClick(transport.whole, Qt.MouseButton.LeftButton)
        assert transport.player.paused and lookback.view == (0, 65.536)

    view(act, "long_100M_64k.cf32", "--fft-size", 64, "--overlap", 0)


def test_annotations_are_boxes_with_plain_text_and_faulty_ones_are_left_out(view, tmp_path):
    path = tmp_path / retuned(tmp_path)
    meta = json.loads(path.read_text())
    band = {"core:freq_lower_edge": 100.1e6, "core:freq_upper_edge": 100.3e6, "core:label": "<b>a & b</b>"}
    meta["annotations"] = [{"core:sample_start": 2000, "core:sample_count": 4000} | band, 5, {"core:sample_start": "x"}]
    meta["annotations"] += [{"core:sample_start": 10_000, "core:comment": "to the retune"}]
    path.write_text(json.dumps(meta))
    retune = meta["captures"][1]["core:sample_start"] / 2e6

    def act(widget, transport, until):
        until(lambda frame: widget.state.lookback.stretch and frame.spectra)
        wanted = [(0.001, 0.003, 101.1e6, 101.3e6, "<b>a & b</b>"), (0.005, retune, 100e6, 102e6, "to the retune")]
        assert widget.waterfall.shown_annotations() == wanted
        widget.state.lookback.show(0.001, 0.004)
        wait_for_answers(widget)
        assert widget.waterfall.shown_annotations() == wanted[:1]
        assert len(stretches((plot_of(widget.waterfall)[20] == theme.DARK.annotation.getRgb()[:3]).all(axis=1))) == 2

    view(act, path, "--center-frequency", "101M")


def test_a_history_file_shows_with_its_events(view):
    def act(widget, transport, until):
        until(lambda frame: frame.spectra and widget.event_list.events.rowCount())
        assert transport is None and widget.event_list.isVisible() and widget.state.lookback.view == (0, 20)
        assert widget.state.frame.waterfall_times[widget.state.frame.waterfall[:, 40] > -20.1].tolist() == [2]

    view(act, ROOT / "tests" / "stored" / "history-1.afterglow")


def test_pause_seek_and_speed_in_the_files_own_time(view, tmp_path):
    samples = noise(1_000_000, -50)
    samples[700_000:702_000] += tone(2000, 0.25, -10)
    samples.tofile(tmp_path / "long_100M_10k.cf32")

    def act(widget, transport, until):
        player = transport.player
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

    view(act, "long_100M_10k.cf32", "--start", 20, "--speed", 1)


def test_a_seek_fires_nothing_in_what_fills_the_waterfall(view, tmp_path):
    samples = noise(1_000_000, -50)
    for start in (700_000, 730_000):
        samples[start : start + 2000] += tone(2000, 0.25, -10)
    samples.tofile(tmp_path / "long_100M_10k.cf32")

    def act(widget, transport, until):
        widget.state.triggering.arm(flat(-30))
        transport.player.seek(720_000)
        until(lambda frame: widget.state.update.waterfall.end > 74 and widget.event_list.events.rowCount())
        assert [event.time for event in widget.event_list.events.recent] == approx([73], abs=0.11)

    view(act, "long_100M_10k.cf32", "--speed", 4)


def test_view_follows_a_recordings_retunes_and_time(view, tmp_path):
    def act(widget, transport, until):
        until(lambda frame: frame.settings.center_frequency == 2e8 and frame.spectra == 75)
        frame = widget.state.frame
        assert frame.max_hold.max() == approx(-20, abs=0.01) and set(frame.waterfall_centers) == {1e8, 2e8}
        until(lambda _: "2027-01-15 08:00:00 UTC" in widget.status.facts)

    view(act, retuned(tmp_path), "--speed", 1)


def test_live(stand_in_radio):
    source = """
        from gnuradio.afterglow.cli.main import main
        from gnuradio.afterglow.ui.main_window import Window
        from gnuradio.afterglow.ui.controls.tuner import Tuner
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
            for switch in (tuner.remove_dc, tuner.balance_iq):
                QTest.mouseClick(switch, Qt.MouseButton.LeftButton)
            wait_until(lambda: "I/Q balanced" in widget.status.facts, step=QApplication.processEvents)
            assert tuner.remove_dc.isChecked() and "DC removed" in widget.status.facts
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
        from gnuradio.afterglow.ui.main_window import Window
        from gnuradio.afterglow.ui.controls.tuner import Tuner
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


def test_history_memory_reaches_the_session(view, command, tmp_path):
    noise(20_000, -50).tofile(tmp_path / NAME)

    def act(widget, transport, until):
        until(lambda frame: frame.settings.history_memory == 16 * 2**20)

    view(act, NAME, "--history-memory", "16MiB", "--speed", 1)
    assert command("survey", NAME, "--history-memory", "16MiB")[0] == 0
    assert "history_memory must be" in command("watch", NAME, "--mask", 0, "--history-memory", 5)[2]
