"""Looking back in the real widget: scrolling and zooming in time, the overview, the box and its samples."""

import gc
import re
import weakref

import numpy as np
import pytest
from gnuradio.afterglow.core.samples import SampleBlock
from gnuradio.afterglow.ui import theme
from gnuradio.afterglow.ui.config import Marker
from gnuradio.afterglow.ui.qt import QApplication, QMessageBox, QPoint, QPointF, Qt, QWheelEvent
from gnuradio.afterglow.ui.ticks import utc_ticks
from pytest import approx
from screen import QTest, as_array, at, stretches, waterfall_levels
from support import flat, noise, tone

KEY, RIGHT = Qt.Key, Qt.MouseButton.RightButton
SETTINGS = dict(sample_rate=64e3, center_frequency=1e6, fft_size=64, overlap=0, waterfall_span=4)


def scene(seconds=20, bursts=(3.0, 19.0)):
    """Each burst is 2 ms of -20 dBFS at 1.016 MHz."""
    samples = noise(64_000 * seconds, -60)
    for burst in bursts:
        samples[round(64_000 * burst) :][:128] += tone(128, 0.25, -20)
    return samples


def wheel(shown, pane, point, notches, keys=Qt.KeyboardModifier.NoModifier):
    places = QPointF(point), QPointF(pane.mapToGlobal(point))
    rest = Qt.MouseButton.NoButton, keys, Qt.ScrollPhase.NoScrollPhase, False
    QApplication.sendEvent(pane, QWheelEvent(*places, QPoint(), QPoint(0, 120 * notches), *rest))
    shown.settle()


def drag_box(shown, start, stop):
    pane = shown.widget.waterfall
    QTest.mousePress(pane, RIGHT, pos=at(pane, *start))
    shown.hover(pane, at(pane, *stop), RIGHT)
    QTest.mouseRelease(pane, RIGHT, pos=at(pane, *stop))
    shown.settle()
    return " ".join(shown.widget.readouts.box).replace("\N{MINUS SIGN}", "-")


def burst_times(shown):
    """By the pixels."""
    pane = shown.widget.waterfall
    lines = stretches(np.nan_to_num(waterfall_levels(pane)[:, int(0.76 * pane.plot.width())], nan=-200) > -21)
    return shown.widget.state.update.waterfall.end - lines / pane.plot.height() * pane.viewport.seconds


def test_keys_scroll_and_zoom_and_one_returns_to_now(bench):
    shown = bench(**SETTINGS)
    widget, state = shown.widget, shown.widget.state
    shown.press(KEY.Key_Home, KEY.Key_PageUp)
    shown.play(scene())
    assert not widget.overview.isVisible() and burst_times(shown) == approx([19], abs=0.05)
    shown.press(KEY.Key_PageUp)
    assert state.lookback.view == approx((12.8, 16.8)) and not len(burst_times(shown)) and widget.overview.isVisible()
    assert state.frame.max_hold.max() < -60 and "Looking back" in widget.status.warnings
    shown.press(*[KEY.Key_PageUp] * 9)
    assert state.lookback.view == approx((0, 4)) and burst_times(shown) == approx([3], abs=0.05)
    shown.press(KEY.Key_Home)
    assert burst_times(shown) == approx([19, 3], abs=0.2)
    shown.press(KEY.Key_8, KEY.Key_8)
    shown.play(scene(2, [1]))  # the analysis goes on, and the picture stays
    assert state.lookback.view == approx((7.5, 12.5)) and not len(burst_times(shown))
    shown.press(KEY.Key_End)
    assert burst_times(shown) == approx([21, 19], abs=0.05) and not widget.overview.isVisible()
    shown.press(KEY.Key_PageUp, KEY.Key_PageDown, KEY.Key_PageDown)
    assert state.lookback.view is None


def test_cursor_markers_and_band_read_the_stretch(bench):
    shown = bench(**SETTINGS, level_offset=10)
    widget, state = shown.widget, shown.widget.state
    shown.play(scene(bursts=[3]))
    state.set_config(markers=(Marker(1.016e6),), band=(1.01e6, 1.022e6), zero_span=False, measured="peak")
    state.lookback.show(2, 4)
    shown.settle()
    assert widget.spectrum.traces == ("average", "max_hold")
    assert -float(widget.readouts.markers[0][2][1:-4]) == approx(-10, abs=0.03)
    state.set_config(measured="live")
    assert re.fullmatch("Power \N{MINUS SIGN}39.9\\d dBm", widget.readouts.band[1])  # a thousandth of the time
    state.set_config(measured="min_hold", traces=("min_hold",))
    shown.settle()
    assert widget.readouts.markers[0][2] == widget.readouts.band[1][-1] == "\N{EM DASH}"
    texts = [widget.waterfall.read_out(0.76, down / 1000) for down in range(490, 505)]
    assert any(text[1] == "\N{MINUS SIGN}10.0 dBm" and text[2].startswith("at 3.00") for text in texts)


def test_the_wheel_goes_down_to_single_spectra_and_a_drag_scrolls(bench):
    shown = bench(**SETTINGS, rewind=5)
    pane, lookback = shown.widget.waterfall, shown.widget.state.lookback
    shown.play(scene())
    wheel(shown, pane, at(pane, 0.5), -1, Qt.KeyboardModifier.ShiftModifier)
    assert lookback.view == approx((15.2, 19.2))
    shown.drag(pane, at(pane, 0.5, 0.4), at(pane, 0.5, 0.5))
    assert lookback.view == approx((15.6, 19.6), abs=0.03)
    lookback.go_to(19)
    shown.settle()
    wheel(shown, pane, at(pane, 0.5, 0.25), 5, Qt.KeyboardModifier.ControlModifier)
    assert np.diff(lookback.view) == approx(0.125) and lookback.stretch.is_exact
    lookback.go_to(19.001)
    shown.press(*[KEY.Key_8] * 9)
    assert lookback.view == approx((18.997, 19.005))
    shown.hover(pane, QPoint())
    is_on = waterfall_levels(pane)[:, int(0.76 * pane.plot.width())] > -21

    assert is_on.mean() == approx(0.25, abs=0.02) and shown.widget.state.density.weight == approx(8, abs=1)


def test_the_window_lets_go_of_pictures_that_it_shows_no_more(bench):
    shown = bench(**SETTINGS, trigger=flat(-30))
    state = shown.widget.state
    shown.press(KEY.Key_Z)
    shown.play(scene())
    pictures = [weakref.ref(state.update.waterfall)]
    shown.press(KEY.Key_Home)
    shown.widget.grab()
    pictures += [weakref.ref(state.update), weakref.ref(state.lookback.overview)]
    shown.press(KEY.Key_Z, KEY.Key_End)
    shown.play(scene(5, bursts=[]))
    shown.widget.grab()
    gc.collect()
    assert [picture() for picture in pictures] == [None] * 3


def test_a_click_on_an_event_or_the_overview_goes_there(bench):
    shown = bench(**SETTINGS, trigger=flat(-30))
    table, overview, lookback = shown.widget.event_list, shown.widget.overview, shown.widget.state.lookback
    shown.play(scene(bursts=[3, 12, 19]))
    cell = table.visualRect(table.events.index(1, 1)).center()
    QTest.mouseClick(table.viewport(), Qt.MouseButton.LeftButton, pos=cell)
    shown.settle()
    assert lookback.view == approx((10, 14)) and len(shown.widget.waterfall.event_places(100, 100)) == 1
    marks = stretches((as_array(overview.grab().toImage())[1] == theme.DARK.trigger.getRgb()[:3]).all(axis=1))
    assert (marks - overview.strip.left()) / overview.strip.width() == approx([0.15, 0.6, 0.95], abs=0.005)
    QTest.mouseClick(overview, Qt.MouseButton.LeftButton, pos=QPoint(marks[0] + 3, 2))
    assert lookback.view == approx((1, 5))
    QTest.mouseClick(overview, Qt.MouseButton.LeftButton, pos=overview.strip.center())
    assert lookback.view == approx((8, 12), abs=0.1)


@pytest.mark.parametrize("direction", ["down", "up", "left"])
def test_a_box_is_measured_and_saved_also_after_the_stream_has_moved_on(bench, tmp_path, direction):
    shown, samples = bench(**SETTINGS, rewind=4), scene()
    shown.widget.state.set_config(direction=direction)
    shown.play(samples)
    corners = {  # shares across and down the plot, for 65% to 85% of the band and 12.5% to 37.5% of the ages
        "down": [(0.65, 0.125), (0.85, 0.375)],
        "up": [(0.65, 0.875), (0.85, 0.625)],
        "left": [(0.875, 0.35), (0.625, 0.15)],
    }[direction]
    text = drag_box(shown, *corners)
    box = shown.widget.state.lookback.box
    assert box[:2] == approx((18.5, 19.5), abs=0.03) and box[2:] == approx((1.0091e6, 1.0219e6), abs=300)
    assert float(re.search(r"Power (\S+)", text)[1]) == approx(-47, abs=0.2) and "Peak -20.0" in text

    shown.play(scene(10, []))
    shown.use_file("save_box_whole", tmp_path / "burst")
    saved = np.fromfile(tmp_path / "burst.sigmf-data", np.complex64)
    assert (saved == samples[round(64e3 * box.start) : round(64e3 * box.stop + 64)]).all()
    assert "Saved burst.sigmf-meta" in shown.widget.status.warnings
    shown.press(KEY.Key_End)
    assert not (shown.widget.state.frozen or shown.widget.readouts.box)


def test_without_samples_a_box_says_how_to_keep_them(bench):
    shown = bench(**SETTINGS)
    shown.play(scene())
    assert "Peak -20.0" in drag_box(shown, (0.65, 0.2), (0.85, 0.3))
    shown.press(KEY.Key_J)
    assert "Setup > Samples kept, or raise --rewind" in shown.widget.findChild(QMessageBox).text()


def test_a_stretch_is_shown_in_the_band_that_it_was_taken_in(bench):
    shown = bench(**SETTINGS)
    shown.play(scene(6, [3]))
    shown.sink.set_center_frequency(5e6)
    shown.sink.set_fft_size(1024)
    shown.play(scene(6, []))
    shown.widget.state.lookback.show(1, 7)
    shown.settle()
    frame = shown.widget.state.frame
    assert frame.frequencies[frame.max_hold.argmax()] == 1.016e6 and burst_times(shown) == approx([3], abs=0.05)


def test_the_time_axis_shows_the_clock(bench, monkeypatch):
    monkeypatch.setattr("time.time", lambda: 1_800_000_000.0)  # 08:00:00
    shown = bench(**SETTINGS)
    shown.play(scene())
    shown.press(KEY.Key_7)
    assert [tick.label for tick in shown.widget.state.time_ticks(4, 2)] == ["08:00:16", "08:00:18", "08:00:20"]
    monkeypatch.setattr("time.time", lambda: 1_800_003_600.0)  # the stream has stood still
    shown.session.feed(SampleBlock(scene(4, [])))
    shown.settle()
    assert shown.widget.state.time_ticks(4, 2)[-1].label == "09:00:04"
    shown.press(KEY.Key_PageUp, KEY.Key_PageUp)
    assert shown.widget.state.time_ticks(4, 2)[-1].label == "08:00:16"


@pytest.mark.parametrize(
    ("now", "span", "labels"),
    [(86400, 86400, ["12:00", "2027-01-16"]), (3, 2e-5, ["08:00:03.24998", "08:00:03.24999", "08:00:03.25000"])],
)
def test_clock_ticks(now, span, labels):
    assert [tick.label for tick in utc_ticks(1_800_000_000.25, now, span, 2)] == labels
