"""The toolbar's values, the panel and its tabs, the right click's menu, and the help."""

import numpy as np
import pytest
from gnuradio import afterglow
from gnuradio.afterglow.ui import span
from gnuradio.afterglow.ui.controls.actions import ACTIONS
from gnuradio.afterglow.ui.controls.help_sheet import entries
from gnuradio.afterglow.ui.controls.panel import Tab
from gnuradio.afterglow.ui.qt import QApplication, QEvent, QLabel, QObject, Qt
from pytest import approx
from screen import QTest, at
from support import noise, tone

KEY = Qt.Key
SHIFT = Qt.KeyboardModifier.ShiftModifier
SETTINGS = dict(center_frequency=1e8, waterfall_span=0.5, overlap=0.75, rewind=1)


def scene():
    """Half a second: a steady tone at -200 kHz, and at 250 kHz a weak burst of 20 ms and a stronger one of 30 ms."""
    samples = noise(500_000, -50) + tone(500_000, -0.2, -10)
    samples[100_000:120_000] += tone(20_000, 0.25, -40)
    samples[300_000:330_000] += tone(30_000, 0.25, -30)
    return samples


@pytest.fixture
def shown(bench):
    shown = bench((1280, 800), **SETTINGS)
    shown.play(scene())
    return shown


def texts(shown):
    return [field.text() for field in shown.widget.toolbar.fields.values()]


def test_centre_span_and_rbw_are_typed_and_turned_where_they_stand(shown):
    fields = shown.widget.toolbar.fields
    assert texts(shown) == ["100 MHz", "1 MHz", "1.96 kHz", "0 dBFS", "10 dB/div"]
    assert shown.widget.state.lookback.live.device not in shown.widget.status.facts
    shown.turn_wheel(fields["center"], 1)
    assert "zoom in first" in shown.widget.status.warnings
    shown.turn_wheel(fields["span"], -2)
    shown.turn_wheel(fields["center"], 3)
    shown.turn_wheel(fields["reference_level"], -1)
    shown.turn_wheel(fields["db_per_div"], -1)
    assert texts(shown) == ["100.06 MHz", "200 kHz", "1.96 kHz", "-10 dBFS", "5 dB/div"]
    fields["center"].selectAll()
    QTest.keyClicks(fields["center"], "99.8M\r")
    assert span.edges(shown.widget.state) == approx((99.7e6, 99.9e6)) and shown.sink.settings.band is None
    shown.turn_wheel(fields["resolution"], 1)
    assert shown.sink.settings.fft_size == 512


def test_keys_that_are_typed_into_a_field_are_no_commands(shown):
    field = shown.widget.toolbar.fields["span"]
    before = shown.widget.state.config
    field.selectAll()
    QTest.keyClicks(field, "6 m")
    for key in (KEY.Key_Up, KEY.Key_PageUp, KEY.Key_Escape):
        QTest.keyClick(field, key)
    assert field.text() == "1 MHz" and shown.widget.state.config == before
    assert shown.sink.settings.reference_level == 0 and not shown.widget.state.lookback.view


def test_the_panel_opens_for_what_there_is_to_read_and_closes_after_it(shown):
    widget = shown.widget
    state = widget.state
    assert widget.panel.isHidden()
    shown.press(KEY.Key_P)
    assert state.tab == "markers" and widget.readouts.isVisible() and "M1" not in widget.status.facts
    shown.press(KEY.Key_6)
    assert state.tab == "emitters" and widget.status.facts.startswith("M1  99.80000 MHz")
    shown.press(KEY.Key_6)
    assert state.tab == "markers"
    shown.click(widget.panel.close_button)
    shown.press(KEY.Key_M)
    assert widget.panel.isHidden()  # the user's choice stands
    shown.press(KEY.Key_F8, KEY.Key_Backspace)
    assert widget.panel.isHidden() and not state.config.markers


@pytest.mark.parametrize("key", [KEY.Key_Space, KEY.Key_Home, KEY.Key_F7])
def test_a_button_leads_back_to_now_while_the_picture_does_not_follow(shown, key):
    widget = shown.widget
    button = widget.status.now_button
    height = widget.status.height()
    assert not button.isVisible()
    shown.press(key)
    assert button.isVisible() and widget.status.height() == height
    shown.click(button)
    assert not (button.isVisible() or widget.state.frozen or widget.state.lookback.view)


def test_the_intercept_time_is_explained_under_the_pointer(shown):
    status = shown.widget.status
    before, _, _ = status.facts.partition("Intercept")
    assert status.tip_at(status.fontMetrics().horizontalAdvance(before) + 20).startswith("The shortest burst")
    assert status.tip_at(status.width() - 1) == ""


def test_the_plots_stay_put_during_a_drag(shown):
    pane = shown.widget.spectrum
    width = pane.width()
    QTest.mousePress(pane, Qt.MouseButton.LeftButton, SHIFT, at(pane, 0.2))
    shown.hover(pane, at(pane, 0.4), Qt.MouseButton.LeftButton)
    width_while_dragging = pane.width()
    QTest.mouseRelease(pane, Qt.MouseButton.LeftButton, SHIFT, at(pane, 0.4))
    shown.settle()
    assert width_while_dragging == width and pane.width() < width


@pytest.mark.parametrize("size", [(800, 600), (660, 400), (1100, 500), (1600, 1000)])
def test_the_plots_keep_half_of_the_window(bench, size):
    shown = bench(size, **SETTINGS, detector=afterglow.EmissionDetector())
    widget = shown.widget
    tones = sum(tone(500_000, frequency, -30) for frequency in np.linspace(-0.45, 0.45, 12))
    shown.play(noise(500_000, -50) + tones)
    shown.drag(widget.spectrum, at(widget.spectrum, 0.2), at(widget.spectrum, 0.3), SHIFT)
    assert widget.emitter_list.model().rowCount() >= 12
    splitter = widget.panel.parentWidget()
    for tab in ("markers", "values", "emitters"):
        widget.state.show_tab(tab)
        shown.settle()
        if tab == "emitters":
            splitter.moveSplitter(1, 1)  # as far as the user can drag it
            shown.settle()
        is_beside = widget.panel.x() > 0
        assert is_beside == (size[0] >= 1100) and (widget.width(), widget.height()) == size
        assert widget.splitter.width() >= size[0] / 2 and widget.splitter.height() >= size[1] / 2
        assert all(field.isVisible() for field in widget.toolbar.fields.values())


def test_the_tabs_stay_under_the_pointer_and_the_panel_does_not_narrow(bench):
    shown = bench((1600, 1000), **SETTINGS, detector=afterglow.EmissionDetector())
    shown.play(scene())
    panel = shown.widget.panel
    places = set()
    widths = []
    for tab in ("", "values", "emitters", "markers"):
        shown.widget.state.show_tab(tab)
        shown.settle()
        if tab:
            places.add(panel.x() + panel.tab_bar.x())
            widths.append(panel.width())
    assert len(places) == 1 and widths[0] < widths[1] == widths[2]


def test_a_table_takes_the_room_that_its_rows_need(bench):
    shown = bench((800, 600), **SETTINGS, detector=afterglow.EmissionDetector())
    shown.play(scene())
    table = shown.widget.emitter_list
    spare = table.viewport().height() - table.model().rowCount() * table.rowHeight(0)
    assert table.model().rowCount() >= 2 and 0 <= spare < table.rowHeight(0)


def test_only_the_tab_on_show_is_presented_and_what_stays_the_same_is_not_painted(shown):
    class Counter(QLabel):
        count = 0

        def present(self):
            self.count += 1

    class PaintWatcher(QObject):
        def eventFilter(self, watched, event):
            if event.type() == QEvent.Type.Paint:
                painted.append(watched)
            return False

    widget = shown.widget
    counter = Counter()
    widget.panel.add("count", Tab("Count", counter))
    shown.press(KEY.Key_P)
    painted = []
    watcher = PaintWatcher()
    for part in (widget.readouts, widget.status, widget.panel.tab_bar, *widget.toolbar.fields.values()):
        part.installEventFilter(watcher)
    widget.state.changed.emit()
    shown.settle()
    assert counter.count == 0 and painted == []
    widget.state.show_tab("count")
    assert counter.count and counter.isVisible()


def test_a_right_click_boxes_the_signal_and_offers_what_can_be_done_with_it(shown):
    pane = shown.widget.waterfall
    state = shown.widget.state
    items = shown.right_click(pane, at(pane, 0.75, 0.78))
    assert {"save_box", "zoom_to_box", "marker_here"} <= items.keys() and state.frozen
    assert state.lookback.box[:2] == approx((0.1, 0.12), abs=0.002)
    assert state.lookback.box[2:] == approx((100.25e6, 100.25e6), abs=5e3)
    shown.click_item(items["zoom_to_box"])
    assert state.lookback.view == approx((0.055, 0.165), abs=0.01) and state.viewport().span < 50e3

    items = shown.right_click(pane, at(pane, 0.05, 0.05))
    assert "save_box" not in items and state.lookback.box is None
    shown.click_item(items["marker_here"])
    assert state.marker.frequency == approx(state.viewport().low + 0.05 * state.viewport().span, abs=200)


def test_a_right_click_on_the_spectrum_offers_its_frequency(shown):
    pane = shown.widget.spectrum
    shown.click_item(shown.right_click(pane, at(pane, 0.75))["center_here"])
    assert shown.widget.state.viewport().center == approx(100.25e6, abs=2e3) and not shown.widget.state.frozen


def test_the_strongest_burst_is_not_the_stronger_steady_tone(shown):
    shown.press(KEY.Key_F7)
    assert shown.widget.state.lookback.box[:2] == approx((0.3, 0.33), abs=0.002) and shown.widget.readouts.isVisible()


def test_a_burst_that_is_shorter_than_a_row_gets_its_own_length(bench):
    shown = bench(waterfall_span=20, rewind=1, fft_size=64)
    samples = noise(1_000_000, -50)
    samples[700_000:702_000] += tone(2000, 0.25, -20)
    shown.play(samples)
    shown.press(KEY.Key_F7)
    assert shown.widget.state.lookback.box[:2] == approx((0.7, 0.702), abs=1e-4)
    assert shown.widget.readouts.box[0].startswith("Box 2.0")


def test_noise_has_no_strongest_burst(bench):
    shown = bench(**SETTINGS)
    shown.play(noise(100_000, -50))
    shown.press(KEY.Key_F7)
    assert "Nothing in view stands out" in shown.widget.status.warnings and not shown.widget.state.frozen


def test_the_help_leads_with_ten_things_fits_the_window_and_is_searched(bench):
    shown = bench((800, 600))
    shown.press(KEY.Key_Question)
    sheet = QApplication.activePopupWidget()
    rows = entries(shown.widget.state)
    assert shown.widget.geometry().contains(sheet.geometry())
    assert 8 <= sum(row.group == rows[0].group for row in rows) <= 10
    keys = {action.key for action in ACTIONS.values() if action.applies(shown.widget.state)}
    assert keys <= {row.gesture for row in rows}
    QTest.keyClicks(sheet.search, "WINDOW hann")
    assert sheet.page.toPlainText().split()[:2] == ["Analysis", "Window:"] and "Marker" not in sheet.page.toPlainText()
    QTest.keyClick(sheet.search, KEY.Key_Escape)
    assert not QApplication.activePopupWidget()


def test_no_key_has_two_actions():
    keys = [action.key for action in ACTIONS.values() if action.key]
    assert len(keys) == len(set(keys))
