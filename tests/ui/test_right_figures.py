"""The window's figures: levels of the past, duties, digits, real samples, and files that it must not lose."""

import json

import numpy as np
import pytest
from air import RATE, Air
from gnuradio import afterglow, blocks, gr
from gnuradio.afterglow.past.database import Database
from gnuradio.afterglow.remote.messages import Packer, Unpacker
from gnuradio.afterglow.remote.reports import ReportDecoder, ReportEncoder
from gnuradio.afterglow.remote.snapshot import Snapshot, status_of
from gnuradio.afterglow.runtime.history_file import HistoryControl
from gnuradio.afterglow.stages.trigger import trigger_report
from gnuradio.afterglow.ui.box import Box
from gnuradio.afterglow.ui.precision import Resolution, length_text, width_text, within
from gnuradio.afterglow.ui.qt import QMessageBox, Qt
from pytest import approx
from screen import at, plot_of, waterfall_levels
from support import flat, noise, tone


def test_rows_keep_the_offset_that_they_were_measured_with(bench):
    shown = bench(waterfall_span=0.4, reference_level=20, db_per_div=15, waterfall_detector="average")
    samples = (tone(200_000, 0.25, -30) + noise(200_000, -70)).astype(np.complex64)
    shown.play(samples)
    shown.sink.set_level_offset(30)
    shown.play(samples)
    widget = shown.widget
    widget.state.set_config(band=(240e3, 260e3))
    shown.settle()
    lines = np.nanmax(np.nan_to_num(waterfall_levels(widget.waterfall), nan=-200), axis=1)
    assert (lines[len(lines) // 4], lines[-len(lines) // 4]) == approx((0, -30), abs=0.7)
    for pane, old, new in ((widget.waterfall, (0.75, 0.75), (0.75, 0.25)), (widget.zero_span, (0.25,), (0.75,))):
        for place, expected in ((old, "\N{MINUS SIGN}30.0 dBFS"), (new, "0.0 dBm")):
            shown.hover(pane, at(pane, *place))
            assert expected in pane.cursor_text
    plot = plot_of(widget.zero_span)
    is_trace = (plot == widget.state.theme.band.getRgb()[:3]).all(axis=2)
    heights = [is_trace[:, int(share * plot.shape[1])].argmax() for share in (0.4, 0.8)]
    assert np.array(heights) / len(plot) == approx(widget.zero_span.viewport.down(np.array([-30, 0])), abs=0.03)


def test_events_keep_the_unit_that_they_were_measured_in(bench, tmp_path):
    path = tmp_path / "night"
    shown = bench(trigger=flat(-10), history_file=path)
    samples = noise(100_000, -90)
    samples[50_000:55_000] += tone(5000, 0.25, -5)
    for offset in (0, 30, 30, 0):
        shown.sink.set_level_offset(offset)
        shown.play(samples.astype(np.complex64))
    shown.sink.set_level_offset(10)
    shown.play(samples.astype(np.complex64))
    events = shown.widget.event_list.events
    assert [events.cells(row)[3].split()[1] for row in range(5)] == ["dBm", "dBFS", "dBm", "dBm", "dBFS"]

    update = shown.sink._session.update()
    decoder = ReportDecoder()
    picture = ReportEncoder({}, 1000).changes(Snapshot(update, status_of(update)), 1e6, 1e6, 0)
    remote = decoder.reports(Unpacker().unpack(Packer().pack(picture)), update.settings)["trigger"]
    shown.sink.set_history_file(None)
    stored = trigger_report(HistoryControl(Database(path)).update())
    for report in (remote, stored):
        assert [report.level_offset_of(number) for number in range(5)] == [0, 30, 30, 0, 10]


def test_the_duty_of_one_burst_falls_while_nothing_else_happens(bench):
    shown = bench(sample_rate=RATE, detector=afterglow.EmissionDetector())
    table = shown.widget.emitter_list
    for samples, expected in ((Air(0.5, 1).tone(0.3, 0.02, 100, 40).samples, "4%"), (Air(0.5, 2).samples, "2%")):
        shown.play(samples)
        assert table.model().cells(0)[4:7] == ["20 ms", "", expected]


def test_figures_have_the_digits_that_the_window_allows():
    resolution = Resolution(0.0213, 94)
    assert [length_text(each, resolution) for each in (0.01, 0.034, 0.234, 12.345)] == [
        *("<30 ms", "~30 ms", "230 ms", "12.3 s")
    ]
    assert [width_text(each, resolution) for each in (180, 347, 7654)] == ["<200 Hz", "~300 Hz", "7.7 kHz"]
    assert (within(0.11324, 0.0041, "s", 4), within(0.0021, 1e-4, "%")) == ("113 ms", "0.0021%")


def test_neither_a_marker_nor_zero_span_reads_a_filters_skirt(bench):
    shown = bench(band=(100e3, 130e3))
    shown.play((tone(100_000, 0.144, -20) + noise(100_000)).astype(np.complex64))
    shown.type(marker="144k")
    assert shown.widget.readouts.markers[0][2] == "\N{EM DASH}"
    shown.widget.state.set_config(band=(143e3, 145e3))
    assert not len(shown.widget.zero_span.series.levels)


def test_a_reference_and_the_scale_leave_out_the_skirts(bench, tmp_path):
    shown = bench(band=(100e3, 130e3))
    shown.play(noise(300_000))
    shown.press(Qt.Key.Key_F4, Qt.Key.Key_R)
    assert shown.sink.settings.db_per_div <= 5
    kept = shown.widget.state.config.reference
    shown.use_file("export_csv", tmp_path / "band.csv")
    shown.use_file("load_reference", tmp_path / "band.csv")
    loaded = shown.widget.state.config.reference
    assert loaded.name == "band" and loaded.levels == approx(kept.levels, abs=0.002)
    assert np.isnan(loaded.at(np.array([89e3, 91e3, 139e3, 141e3]))).tolist() == [True, False, False, True]


@pytest.mark.parametrize(("view", "low"), [(None, 0), ({"colours": "viridis"}, 0), ({"zoom": {}}, -24e3)])
def test_real_samples_open_on_the_upper_half_unless_a_view_says_otherwise(application, tmp_path, view, low):
    path = tmp_path / "view.json"
    path.write_text(json.dumps({"format": "gr-afterglow view", "version": 2} | (view or {})))
    sink = afterglow.qt_sink_f(48e3, view=view and path)
    flowgraph = gr.top_block()
    flowgraph.connect(blocks.vector_source_f(tone(10_000, 0.1).real.tolist()), sink)
    widget = sink.widget()
    widget.show()
    flowgraph.run()
    sink.frame()
    widget.refresh()
    assert (widget.spectrum.viewport.low, widget.spectrum.viewport.high) == approx((low, 24e3), abs=30)
    widget.perform("full_span")
    sink.set_reference_level(-10)
    sink.frame()
    widget.refresh()
    assert widget.spectrum.viewport.low == approx(-24e3, abs=30)
    widget.close()


@pytest.mark.parametrize(
    ("action", "typed", "existing"),
    [
        ("save_box_whole", "night", "night.sigmf-data"),
        ("save_box_whole", "night.sigmf", "night.sigmf-meta"),
        ("export_csv", "cal", "cal.csv"),
    ],
)
def test_no_file_is_replaced_without_asking(bench, tmp_path, action, typed, existing):
    shown = bench(rewind=1)
    shown.play(noise(100_000))
    shown.widget.state.lookback.mark_box(Box(0.02, 0.04, -1e5, 1e5))
    path = tmp_path / existing
    path.write_bytes(b"precious")
    for answer in (QMessageBox.StandardButton.No, QMessageBox.StandardButton.Yes):
        shown.use_file(action, tmp_path / typed)
        (question,) = (each for each in shown.widget.findChildren(QMessageBox) if each.isVisible())
        assert existing in question.text() and path.read_bytes() == b"precious"
        shown.click(question.button(answer))
    assert path.read_bytes() != b"precious"


def test_the_past_is_called_corrected_only_if_it_was(bench):
    shown = bench(waterfall_span=0.2)
    shown.play(noise(200_000))
    shown.sink.set_correction([(-5e5, 10), (5e5, 10)])
    shown.play(noise(200_000))
    for start, is_corrected in ((0.02, False), (0.22, True)):
        shown.widget.state.lookback.show(start, start + 0.1)
        shown.settle()
        assert ("Corrected" in shown.widget.status.facts) == is_corrected
