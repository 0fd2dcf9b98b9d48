"""Emissions in the real widget: the key, the boxes, the table and its exports."""

import csv
import re

import numpy as np
import pytest
from air import BIN, RATE, WINDOW, Air
from gnuradio import afterglow
from gnuradio.afterglow.formats.metadata import Flags
from gnuradio.afterglow.runtime.settings import SessionSettings
from gnuradio.afterglow.sources.recording import Recording
from gnuradio.afterglow.sources.recording_past import RecordingPast
from gnuradio.afterglow.ui.qt import QPoint, Qt
from pytest import approx
from screen import QTest, as_array, at
from support import wait_until

KEY = Qt.Key


def scene():
    air = Air(0.6, 50).tone(0, 1, -256, 30)
    for index in range(3):
        air.wide(0.1 + 0.15 * index, 0.03, 256, 30, 64)
    return air


@pytest.fixture
def shown(bench):
    shown = bench(sample_rate=RATE, center_frequency=1e8, waterfall_span=0.6, overlap=0.75, rewind=1)
    assert shown.widget.panel.isHidden() and "Emissions" not in shown.widget.status.facts
    shown.press(KEY.Key_6)
    shown.play(scene().samples)
    return shown


def rows(shown):
    model = shown.widget.emitter_list.model()
    return [[model.index(row, column).data() for column in (0, 3)] for row in range(model.rowCount())]


def test_one_key_boxes_and_lists_them_and_takes_them_away(shown):
    pane = shown.widget.waterfall
    assert [(text[:5], count) for text, count in rows(shown)] == [("99.50", "1"), ("100.5", "3")]
    assert "Emissions: 4" in shown.widget.status.facts
    found = sorted(
        (box.center().y() / 600, box.height() / 600, box.center().x() / 1024)
        for box in pane.emission_rectangles(1024, 600)
    )
    expected = [(0.185 / 0.6, 0.053, 0.75), (0.5, 1, 0.25), (0.335 / 0.6, 0.053, 0.75), (0.485 / 0.6, 0.053, 0.75)]
    np.testing.assert_allclose(found, expected, atol=0.005)
    shown.hover(pane, at(pane, 0.75, 0.335 / 0.6))
    assert re.search(r"Emission of (29.9|30) ms × 12\d kHz, .42.0 dBFS, SNR 30 dB", pane.cursor_text)

    def edge():
        point = at(pane, 0.75, 0.17 / 0.6)
        return as_array(pane.grab().toImage())[point.y() - 3 : point.y() + 3, point.x()]

    boxed = edge()
    shown.choose("gap=0.01")
    shown.press(KEY.Key_6)
    assert shown.widget.panel.isHidden() and not pane.emission_rectangles(9, 9)
    assert shown.sink.settings.detector is None and boxed.shape == edge().shape
    shown.press(KEY.Key_6)
    assert shown.sink.settings.detector == afterglow.EmissionDetector(gap=0.01) and (boxed == edge()).all()


def test_a_box_shows_on_a_signal_that_is_as_bright_as_its_outline(shown):
    shown.sink.set_reference_level(-140)  # so that everything has the brightest colour
    shown.sink.set_waterfall_span(0.3)
    shown.settle()
    pane = shown.widget.waterfall
    point = at(pane, 0.75, 0.185 / 0.3)
    brightness = as_array(pane.grab().toImage())[point.y(), point.x() : point.x() + 60].mean(axis=1)
    assert np.median(brightness) > 230 and brightness.min() < 110


def test_sorting_going_to_the_last_one_and_saving_it(shown, tmp_path):
    table = shown.widget.emitter_list
    header = table.horizontalHeader()
    for _ in range(2):
        QTest.mouseClick(header.viewport(), Qt.MouseButton.LeftButton, pos=QPoint(header.sectionPosition(3) + 20, 5))
    assert [count for _, count in rows(shown)] == ["3", "1"]
    QTest.mouseClick(table.viewport(), Qt.MouseButton.LeftButton, pos=QPoint(20, 5))
    shown.settle()
    lookback = shown.widget.state.lookback
    assert lookback.box[:2] == approx((0.4, 0.43), abs=2 * WINDOW) and lookback.view[0] < 0.4 < 0.43 < lookback.view[1]
    assert lookback.box.high - lookback.box.low == approx(64 * BIN, rel=0.05)
    assert len(shown.widget.waterfall.emission_rectangles(100, 100)) in (2, 3)
    shown.use_file("save_box_whole", tmp_path / "last.sigmf-meta")
    saved = np.fromfile(tmp_path / "last.sigmf-data", np.complex64).tobytes()
    assert scene().samples[round(0.4 * RATE) : round(0.43 * RATE)].tobytes() in saved


def test_exports(shown, tmp_path):
    found = shown.sink.emissions()
    for name, expected in (("emissions", found), ("emitters", afterglow.measure.emitters(found))):
        shown.use_file(f"export_{name}", path := tmp_path / f"{name}.csv")
        with path.open(newline="") as file:
            saved = [{key: float(text) if text else None for key, text in row.items()} for row in csv.DictReader(file)]
        assert saved == [each._asdict() for each in expected]


def test_a_recording_is_searched_whole_and_again_when_the_detector_changes(tmp_path):
    scene().samples.tofile(path := tmp_path / "air_100M_2000k.cf32")
    recording, settings = Recording(path, Flags()), SessionSettings(sample_rate=RATE, overlap=0.75)
    past = RecordingPast(recording, 0, recording.samples, settings)
    past.open()
    assert not past.reports(settings)["detector"].found
    for gap, count in ((0.002, 4), (0.2, 2)):
        wanted = SessionSettings(sample_rate=RATE, overlap=0.75, detector=afterglow.EmissionDetector(gap=gap))
        wait_until(lambda wanted=wanted: past.reports(wanted)["detector"].progress == 1)
        assert past.reports(wanted)["detector"].found == count
    past.close()
    assert not past.failure


def test_a_single_steady_line_is_sorted_among_the_transmitters(bench):
    shown = bench(sample_rate=RATE, center_frequency=1e8, detector=afterglow.EmissionDetector())
    shown.play(Air(0.6, 3).tone(0, 1, 100, 14).tone(0, 1, -200, 35).wide(0.3, 0.03, 280, 30, 40).samples)
    assert [text[:5] for text, _ in rows(shown)] == ["99.60", "100.1", "100.5"]


def test_weak_steady_lines_are_one_row_that_opens_and_stays_last(bench, tmp_path):
    shown = bench(sample_rate=RATE, center_frequency=1e8, detector=afterglow.EmissionDetector())
    air = Air(0.6, 3).tone(0, 1, -400, 12).tone(0, 1, 100, 14).tone(0, 1, -200, 35).wide(0.3, 0.03, 280, 30, 40)
    shown.play(air.samples)
    table = shown.widget.emitter_list

    def names():
        return [text.strip()[:5] for text, _ in rows(shown)]

    def click_row(row):
        middle = table.visualRect(table.model().index(row, 0)).center()
        QTest.mouseClick(table.viewport(), Qt.MouseButton.LeftButton, pos=middle)
        shown.settle()

    assert names() == ["99.60", "100.5", "▸ 2 s"] and table.columnSpan(2, 0) == 8
    shown.use_file("export_emitters", tmp_path / "emitters.csv")
    assert len((tmp_path / "emitters.csv").read_text().splitlines()) == 1 + 4
    table.setFixedHeight(table.horizontalHeader().height() + 3 * table.rowHeight(0) + 2)
    click_row(2)
    assert names() == ["99.60", "100.5", "▾ 2 s", "99.21", "100.1"] and not shown.widget.state.lookback.box
    assert table.rowAt(0) > 0 and table.rowViewportPosition(4) < table.viewport().height()  # it scrolls to the lines
    table.sortByColumn(0, Qt.SortOrder.DescendingOrder)
    assert names() == ["100.5", "99.60", "▾ 2 s", "100.1", "99.21"]
    click_row(3)
    assert shown.widget.state.lookback.box.low == approx(1e8 + 100 * BIN, abs=4 * BIN)
    click_row(2)
    assert names() == ["100.5", "99.60", "▸ 2 s"]
