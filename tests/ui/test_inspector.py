"""The inspector in the real widget: on a stream's kept samples, a recording and a sensor."""

import json
import re

import numpy as np
import pytest
from gnuradio import afterglow
from gnuradio.afterglow.ui.box import Box
from gnuradio.afterglow.ui.controls.help_sheet import entries
from gnuradio.afterglow.ui.main_window import Window
from gnuradio.afterglow.ui.qt import QApplication, QFileDialog, QLineEdit, QPoint, Qt, delete
from gnuradio.afterglow.ui.theme import DARK
from packets import BAUD, RATE, fsk, in_noise, qpsk
from pytest import approx
from screen import QTest, as_array, at, wait_for_answers
from support import recording, tone, wait_until

LEFT, RIGHT = Qt.MouseButton.LeftButton, Qt.MouseButton.RightButton
SETTINGS = dict(center_frequency=433e6, waterfall_span=0.1, rewind=1)
PACKET, BITS = fsk(300)
SAMPLES = in_noise(PACKET, 200e3, margin=35_000)  # the packet lasts from 35 to 65 ms
SAID = "2FSK, 10 kBd, ±20 kHz"


def drag_box(shown, start=(0.62, 0.25), stop=(0.78, 0.75)):
    pane = shown.widget.waterfall
    QTest.mousePress(pane, RIGHT, pos=at(pane, *start))
    shown.hover(pane, at(pane, *stop), RIGHT)
    QTest.mouseRelease(pane, RIGHT, pos=at(pane, *stop))
    shown.settle()
    return shown.widget.inspector_tab.inspector


def point(inspector, time):
    return QPoint(round(float(inspector.plots.x_of(time))), round(inspector.plots.area.center().y()))


def bits_by_the_pixels(inspector):
    """The side of the frequency plot on which each of the clock's dots lies, from left to right."""
    plot = inspector.plots.plots()["frequency"].toRect()
    plot.setTop(plot.top() + inspector.plots.fontMetrics().height())  # under the row of digits
    is_dot = (as_array(inspector.plots.grab(plot).toImage()) == DARK.marker.getRgb()[:3]).all(axis=2)
    columns = np.flatnonzero(np.diff(is_dot.any(axis=0).astype(int), prepend=0) == 1)
    return "".join("1" if is_dot[:, column].argmax() < plot.height() / 2 else "0" for column in columns)


@pytest.mark.parametrize("size", [(800, 600), (1280, 800)])
def test_a_dragged_box_opens_it_on_the_signals_name_and_bits(bench, size):
    shown = bench(size, **SETTINGS)
    shown.play(SAMPLES)
    assert shown.widget.inspector_tab.inspector is None
    inspector = drag_box(shown)
    assert shown.widget.state.tab == "inspector" and inspector.title.text() == SAID
    bits = bits_by_the_pixels(inspector)
    assert len(bits) > 40 and bits in "".join("01"[bit > 0] for bit in BITS[:80].tolist())
    assert bits[1:-1] in "".join(digit for _, digit in inspector.plots.written_bits())
    assert inspector.facts.text().startswith("30 ms long")
    assert shown.widget.panel.parentWidget().widget(0).height() >= size[1] / 2
    assert inspector.plots.plots()["frequency"].height() > 70 and (shown.widget.width(), shown.widget.height()) == size
    assert all(inspector.rect().contains(part.geometry()) for part in (inspector.plots, inspector.scroll_bar))


def test_a_short_burst_opens_whole_with_every_bit_and_the_help_finds_bits(bench):
    packet, bits = fsk(72)
    shown = bench((1280, 800), **SETTINGS)
    shown.play(in_noise(packet, 200e3, margin=46_400))
    inspector = drag_box(shown, (0.62, 0.4), (0.78, 0.6))
    start, stop = inspector.inspection.view
    assert 0.046 < start < 0.0464 and 0.0536 < stop < 0.054
    written = "".join(digit for _, digit in inspector.plots.written_bits())
    assert len(written) > 60 and written in "".join("01"[bit > 0] for bit in bits.tolist())
    assert any("bits" in entry.text for entry in entries(shown.widget.state))


def test_a_low_panel_shows_the_one_trace_that_is_chosen(bench):
    shown = bench((800, 600), **SETTINGS)
    shown.play(SAMPLES)
    inspector = drag_box(shown)
    assert list(inspector.plots.plots()) == ["frequency"]
    shown.click(inspector.trace_buttons["phase"])
    assert list(inspector.plots.plots()) == ["phase"]
    shown.widget.resize(1280, 800)
    wait_until(lambda: len(inspector.plots.plots()) == 3, step=shown.settle)
    assert not inspector.trace_buttons["phase"].isVisible()


def test_it_saves_the_samples_that_it_shows_and_names_their_rate(bench, tmp_path):
    shown = bench((1280, 800), **SETTINGS)
    shown.play(SAMPLES)
    inspector = drag_box(shown, (0.67, 0.25), (0.73, 0.75))
    shown.click(inspector.save)
    name = inspector.findChild(QFileDialog).findChild(QLineEdit, "fileNameEdit")
    name.setText(str(tmp_path / "packet"))
    QTest.keyClick(name, Qt.Key.Key_Return)
    shown.settle()
    traces = inspector.inspection.traces
    rate = json.loads((tmp_path / "packet.sigmf-meta").read_text())["global"]["core:sample_rate"]
    assert f"{rate / 1e3:g} kS/s" in inspector.facts.text()
    assert f"Saved packet.sigmf-meta at {rate / 1e3:g} kS/s" in shown.widget.status.warnings
    np.testing.assert_allclose(abs(np.fromfile(tmp_path / "packet.sigmf-data", "c8")), traces.amplitude, atol=1e-6)


def test_two_cursors_read_a_length_a_shift_and_a_rate(bench):
    shown = bench((1280, 800), **SETTINGS)
    shown.play(SAMPLES)
    inspector = drag_box(shown)
    first = 5 + np.flatnonzero(BITS[5:] < 0)[0]
    second = 35 + np.flatnonzero(BITS[35:] > 0)[0]
    for number in (first, second):
        QTest.mouseClick(inspector.plots, LEFT, pos=point(inspector, 0.035 + (number + 0.5) / BAUD))
    length, shift = re.fullmatch(r"A to B: (\S+) ms, \+(\S+) kHz", inspector.reading.text()).groups()
    assert (float(length), float(shift)) == (approx((second - first) / 10, abs=0.02), approx(40, abs=2))
    assert inspector.symbols.value() == second - first
    inspector.symbols.setValue(2 * (second - first))
    assert float(re.fullmatch(r"symbols: (\S+) kBd", inspector.rate.text())[1]) == approx(20, rel=0.01)

    view = inspector.inspection.view
    held = point(inspector, inspector.inspection.cursors[1])
    shown.drag(inspector.plots, held, held + QPoint(70, 0))
    assert inspector.inspection.view == view and inspector.inspection.length == approx(
        float(length) / 1e3 + 1e-3, abs=5e-5
    )
    QTest.mouseClick(inspector.plots, RIGHT, pos=held)
    assert inspector.inspection.cursors == [] and not inspector.symbols.isVisible()


def test_it_zooms_from_the_whole_down_to_single_samples_and_pans(bench):
    shown = bench((1280, 800), **SETTINGS)
    shown.play(SAMPLES)
    inspector = drag_box(shown)
    inspection = inspector.inspection
    symbols = inspection.view
    shown.drag(inspector.plots, QPoint(400, 100), QPoint(330, 100))
    assert inspection.view[0] - symbols[0] == approx(10 / BAUD, rel=0.02) and not inspection.cursors
    shown.click(inspector.whole)
    assert inspection.view == approx(inspection.traces.extent)
    shown.turn_wheel(inspector.plots, 25)
    start, stop = inspection.view
    assert stop - start == approx(8 * inspection.traces.step) and 0.04 < start < 0.055
    inspector.scroll_bar.setValue(0)
    assert inspection.view[0] == approx(inspection.traces.extent[0])


def test_a_click_on_an_emitter_shows_psk_with_its_constellation_beside_a_stronger_neighbour(bench):
    shown = bench((1280, 800), **SETTINGS, detector=afterglow.EmissionDetector())
    shown.play(in_noise(qpsk(500), 200e3, margin=35_000) + tone(120_000, 0.216, -20))
    table = shown.widget.emitter_list
    QTest.mouseClick(table.viewport(), LEFT, pos=table.visualRect(table.model().index(0, 0)).center())
    shown.settle()
    inspector = shown.widget.inspector_tab.inspector
    assert inspector.title.text() == "QPSK, 10 kBd" and inspector.constellation.isVisible()
    assert abs((inspector.constellation.points**4).mean()) > 0.8


def test_of_a_box_that_reaches_beyond_rewind_the_kept_part_shows(bench):
    shown = bench((1280, 800), **SETTINGS | {"rewind": 0.05})
    shown.play(SAMPLES)
    inspector = drag_box(shown)
    assert inspector.title.text() == SAID and "of the box" in inspector.facts.text()
    assert inspector.inspection.traces.extent[0] == approx(0.05, abs=1e-5)


def test_with_no_samples_it_opens_only_when_asked_and_says_how_to_have_them(bench):
    shown = bench((1280, 800), **SETTINGS | {"rewind": 0})
    shown.play(SAMPLES)
    assert drag_box(shown) is None and shown.widget.state.tab == "markers"
    QTest.keyClick(shown.widget, Qt.Key.Key_I, Qt.KeyboardModifier.ControlModifier)
    shown.settle()
    assert re.search("not kept.*rewind", shown.widget.inspector_tab.inspector.facts.text())


@pytest.fixture
def view(command, bench, monkeypatch):
    """Runs `afterglow view`, and returns what `use(widget)` does."""

    def run(use, *arguments):
        results = []

        def instead(window, start, stop):
            window.widget.resize(1280, 800)
            window.widget.show()
            start()
            try:
                results.append(use(window.widget))
            finally:
                window.widget.close()
                stop()
                delete(window.widget)  # or the collector might, on a thread that Qt does not allow

        monkeypatch.setattr(Window, "run", instead)
        status, _, errors = command("view", *arguments)
        assert status == 0, errors
        return results[0]

    return run


def test_two_clicks_lead_from_a_real_recording_to_its_name_and_its_bits(view):
    def use(widget):
        lookback = widget.state.lookback
        wait_until(lambda: lookback.stretch and lookback.stretch.is_complete, step=QApplication.processEvents)
        wait_for_answers(widget)
        QTest.mouseClick(widget.waterfall, RIGHT, pos=at(widget.waterfall, 0.47, 0.3))
        menu = QApplication.activePopupWidget()
        (item,) = (each for each in menu.actions() if each.objectName() == "inspect")
        QTest.mouseClick(menu, LEFT, pos=menu.actionGeometry(item).center())
        QApplication.processEvents()
        wait_for_answers(widget)
        return widget.inspector_tab.inspector.title.text(), bits_by_the_pixels(widget.inspector_tab.inspector)

    said, bits = view(use, recording("homematic.complex32s"), "--sample-rate", "1M")
    assert said == "2FSK, 10 kBd, ±19 kHz"
    assert "10" * 12 + f"{0xE9CA:016b}" in bits  # HomeMatic's preamble and sync word


def test_it_looks_into_a_sensors_samples(view, serve):
    analyzer, address = serve(RATE, center_frequency=433e6, rewind=1)
    analyzer.feed(SAMPLES)

    def use(widget):
        wait_until(lambda: widget.state.lookback.past.extent()[1] > 0.09, step=QApplication.processEvents)
        widget.state.lookback.mark_box(Box(0.03, 0.07, 433.15e6, 433.25e6))
        widget.perform("inspect")
        wait_for_answers(widget)
        return widget.inspector_tab.inspector.title.text()

    assert view(use, address) == SAID
