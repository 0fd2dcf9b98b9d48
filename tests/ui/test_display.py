"""The real widget, driven with mouse and key events, and judged by its pixels."""

import itertools
import math
import os

import numpy as np
import pmt
import pytest
from gnuradio import blocks
from gnuradio.afterglow.sources import scene
from gnuradio.afterglow.ui import theme
from gnuradio.afterglow.ui.qt import QApplication, QImage, QPoint, QPointF, Qt, QWheelEvent
from pytest import approx
from screen import QTest, as_array, at, plot_of, stretches, waterfall_levels
from support import ROOT, noise, tone, wait_until

SMOOTH = Qt.AspectRatioMode.IgnoreAspectRatio, Qt.TransformationMode.SmoothTransformation


@pytest.mark.parametrize("name", ["whole", "zoomed"])
def test_reference_pictures(bench, name):
    """Set AFTERGLOW_NEW_PICTURES=1 to draw them anew. The plots alone are compared, since fonts differ."""
    shown = bench(
        sample_rate=scene.SAMPLE_RATE, center_frequency=scene.CENTER_FREQUENCY, overlap=0.5, waterfall_span=0.7
    )
    shown.play(np.concatenate(list(itertools.islice(scene.arrays(), 30, 50))))
    if name == "zoomed":
        shown.press(Qt.Key.Key_S, Qt.Key.Key_S, Qt.Key.Key_S, Qt.Key.Key_Up, Qt.Key.Key_3, Qt.Key.Key_4)
    for part in ("spectrum", "waterfall"):
        pane = getattr(shown.widget, part)
        pane.setFixedSize(pane.width() - pane.plot.width() + 512, pane.height() - pane.plot.height() + 192)
        shown.settle()
        picture = pane.grab(pane.plot).toImage().scaled(128, 48, *SMOOTH)
        path = ROOT / "tests" / "ui" / "pictures" / f"{name}-{part}.png"
        if os.environ.get("AFTERGLOW_NEW_PICTURES"):
            picture.save(str(path))
        difference = np.abs(as_array(picture) - as_array(QImage(str(path))))
        assert difference.mean() < 1 and difference.max() < 40, part


@pytest.mark.parametrize("size", [(640, 400), (1900, 1100)])
@pytest.mark.parametrize("fft_size", [1024, 8192])
def test_every_burst_reaches_the_pixels(bench, size, fft_size):
    shown = bench(size, fft_size=fft_size, waterfall_span=4.2, persistence=math.inf, traces=())
    random, length = np.random.default_rng(5), fft_size * 5 // 4
    bins = np.rint(fft_size * (np.linspace(-0.45, 0.45, 30))) + random.integers(-2, 3, 30)
    samples = noise(4_000_000, -70)
    for slot, place in zip(random.permutation(30), bins, strict=True):
        start = slot * 133_000 + random.integers(40_000)
        samples[start : start + length] += tone(length, place / fft_size, -15)
    shown.play(samples)

    full = waterfall_levels(shown.widget.waterfall) > -15.5
    assert len(stretches(full.any(axis=0))) == len(stretches(full.any(axis=1))) == 30
    density = plot_of(shown.widget.spectrum)
    lit = density[round(0.135 * len(density)) : round(0.16 * len(density)), :, 2] > 150
    assert len(stretches(lit.any(axis=0))) == 30


def test_one_spectrum_in_a_million_is_plain_to_see(bench):
    shown = bench(fft_size=64, overlap=0, persistence=math.inf, traces=())
    shown.play(tone(64, 0.25, -25))
    shown.flowgraph.disconnect_all()
    shown.flowgraph.connect(blocks.null_source(8), blocks.head(8, 64_000_000), shown.sink)
    shown.flowgraph.run()
    shown.settle()
    assert shown.sink.frame().density.max() == approx(1e-6, rel=0.01)
    pixels = plot_of(shown.widget.spectrum)
    row, column = np.unravel_index(pixels[: len(pixels) * 26 // 100, :, 2].argmax(), pixels.shape[:2])
    assert pixels[row, column, 2] > 180
    assert (row / pixels.shape[0], column / pixels.shape[1]) == approx((0.25, 0.757), abs=0.012)


def test_the_waterfall_drawn_bit_by_bit_equals_one_drawn_at_once(bench):
    shown, random = bench(sample_rate=1e5, waterfall_span=2), np.random.default_rng(2)
    for step in range(40):
        shown.play(noise(int(random.integers(1, 20_000)), random.uniform(-60, 0), step))
    gradual = plot_of(shown.widget.waterfall)
    shown.press(Qt.Key.Key_Up)
    shown.press(Qt.Key.Key_Down)
    np.testing.assert_array_equal(plot_of(shown.widget.waterfall)[:-2], gradual[:-2])


def test_a_row_of_several_lines_is_redrawn_until_it_is_finished(bench):
    shown = bench((4000, 400), sample_rate=64, fft_size=64, overlap=0, waterfall_span=4000)  # four spectra to a row
    shown.choose("direction=left")
    for samples in (noise(192), tone(64, 0.25)):
        shown.play(samples)
        levels = waterfall_levels(shown.widget.waterfall)
    lines = levels[:, np.isfinite(levels).any(axis=0)]
    assert lines.shape[1] >= 3 and (np.nanmax(lines, axis=0) > -1).all()


def test_old_rows_stay_at_their_own_frequency_and_time(bench):
    shown = bench(center_frequency=100e6, waterfall_span=1)
    shown.play(tone(250_000, 0.25))
    shown.sink.set_center_frequency(100.5e6)
    shown.play(noise(500_000))
    levels = waterfall_levels(shown.widget.waterfall)
    rows, columns = np.nonzero(levels > -1) / np.array(levels.shape)[:, None]
    assert (rows.min(), rows.max(), columns.mean()) == approx((0.5, 0.75, 0.25), abs=0.012)
    assert np.isnan(levels[len(levels) * 6 // 10, -10])


def test_a_new_level_offset_keeps_the_waterfall_and_leaves_no_density_at_the_old_level(bench):
    shown = bench(waterfall_span=0.02)
    shown.play(tone(20_000, 0.25, -20))
    shown.sink.set_level_offset(-30)
    shown.settle()
    assert np.nanmax(waterfall_levels(shown.widget.waterfall)) == approx(-20, abs=0.5)
    assert not shown.widget.state.density.cells.any()


def test_a_reset_empties_the_waterfall(bench):
    shown = bench(waterfall_span=0.05)
    shown.play(tone(20_000, 0.25))
    shown.sink.reset()
    shown.play(noise(30_000))
    assert np.nanmax(waterfall_levels(shown.widget.waterfall)) < -50


def test_power_against_time_leaves_out_rows_that_miss_the_band(bench):
    shown = bench(waterfall_span=0.1)
    shown.play(noise(10_000))
    shown.sink.set_center_frequency(3e5)
    shown.play(noise(10_000))
    pane = shown.widget.spectrum
    shown.drag(pane, at(pane, 0.6), at(pane, 0.8), Qt.KeyboardModifier.ShiftModifier)  # half in the first band
    assert shown.widget.zero_span.series.starts[0] == approx(0.01)


def test_keys_and_controls_change_the_scale(bench):
    shown = bench()
    shown.press(Qt.Key.Key_Up, Qt.Key.Key_Up, Qt.Key.Key_Left, Qt.Key.Key_Down)
    assert (shown.sink.settings.reference_level, shown.sink.settings.db_per_div) == (-15, 5)
    field = shown.widget.toolbar.fields["reference_level"]
    assert field.text() == "-15 dBFS"
    field.selectAll()
    QTest.keyClicks(field, "-42\r")
    assert shown.sink.settings.reference_level == -42
    shown.choose("window=hann")
    assert shown.sink.settings.window == "hann"


def test_automatic_scale_and_the_warning_that_calls_for_it(bench):
    shown = bench()
    shown.play(tone(50_000, 0.25, 23) + noise(50_000, 25))
    assert "dB above the scale" in shown.widget.status.warnings
    shown.click(shown.widget.toolbar.buttons["fit"])
    assert (shown.sink.settings.reference_level, shown.sink.settings.db_per_div) == (25, 5)
    assert shown.widget.status.warnings == ""
    assert shown.widget.state.density.cells[:-1].any()


def test_wheel_drag_and_double_click(bench):
    shown, store = bench(center_frequency=2.4e9), blocks.message_debug()
    shown.flowgraph.msg_connect(shown.sink, "freq", store, "store")
    shown.play(noise(2000))
    pane = shown.widget.waterfall
    quarter = QPoint(pane.plot.left() + pane.plot.width() // 4, pane.plot.center().y())
    plain = Qt.MouseButton.NoButton, Qt.KeyboardModifier.NoModifier, Qt.ScrollPhase.NoScrollPhase, False
    wheel = QWheelEvent(QPointF(quarter), QPointF(quarter), QPoint(), QPoint(0, 600), *plain)
    QApplication.sendEvent(pane, wheel)
    assert shown.widget.spectrum.viewport.span == approx(1e6 * 0.8**5)

    moved = quarter + QPoint(100, 0)
    shown.drag(pane, quarter, moved)
    QTest.mouseDClick(pane, Qt.MouseButton.LeftButton, pos=moved)
    key, hertz = pmt.to_python(store.delete_head_nowait(pmt.intern("store")))
    assert (key, hertz) == ("freq", approx(2.4e9 - 250e3, abs=1500))
    shown.choose("full_span")
    assert pane.viewport.span == 1e6


def test_freeze_holds_the_picture_and_loses_nothing(bench):
    shown = bench(persistence=0.001)
    shown.play(noise(20_000))
    shown.press(Qt.Key.Key_Space)
    frozen = plot_of(shown.widget.spectrum)
    shown.play(tone(3000, 0.25))
    shown.play(noise(200_000))
    np.testing.assert_array_equal(plot_of(shown.widget.spectrum), frozen)
    assert "Frozen" in shown.widget.status.warnings
    shown.press(Qt.Key.Key_Space)
    assert np.nanmax(waterfall_levels(shown.widget.waterfall)) > -0.5
    assert shown.widget.spectrum.frame.peak[768] > -1 > shown.sink.frame().peak[768]


def test_a_hidden_display_paints_nothing_and_keeps_the_burst(bench):
    shown = bench()
    shown.widget.hide()
    before = shown.widget.waterfall.frame
    shown.sources[0].set_data(np.concatenate([tone(2000, 0.25), noise(500_000)]).tolist())
    shown.flowgraph.run()
    QTest.qWait(50)
    assert shown.widget.waterfall.frame is before
    shown.widget.show()
    wait_until(lambda: np.any(waterfall_levels(shown.widget.waterfall) > -0.5), step=QApplication.processEvents)


@pytest.mark.parametrize("leave", ["hide", "showMinimized"])
def test_no_frames_are_made_for_a_display_out_of_sight(bench, leave):
    shown = bench()
    shown.sources[0].set_data(tone(4096, 0.25).tolist())
    shown.sources[0].set_repeat(True)
    getattr(shown.widget, leave)()
    QApplication.processEvents()
    shown.flowgraph.start()
    try:
        wait_until(lambda: shown.sink.nitems_read(0) > 3e7)
        assert shown.widget.state.inputs[0].frames.get()[0] is None
        shown.widget.showNormal()
        wait_until(lambda: shown.widget.state.update.position > 3e7, step=QApplication.processEvents)
        assert len(shown.widget.state.frame.waterfall) > 900
    finally:
        shown.flowgraph.stop()
        shown.flowgraph.wait()


def test_clear_forgets_the_holds_and_keeps_the_waterfall(bench):
    shown = bench()
    shown.play(tone(5000, 0.25))
    shown.press(Qt.Key.Key_C)
    frame = shown.widget.spectrum.frame
    assert frame.max_hold.max() == frame.peak.max() == -200 and frame.waterfall.max() > -1


def test_traces_and_the_split_have_keys(bench):
    shown = bench(traces=["max_hold"])
    shown.play(noise(5000))
    colour = theme.DARK.traces["min_hold"].getRgb()[:3]

    def has_min_hold():
        return (np.abs(plot_of(shown.widget.spectrum) - colour).sum(axis=2) < 40).sum() > 50

    assert not has_min_hold()
    height = shown.widget.spectrum.height()
    shown.press(Qt.Key.Key_5, Qt.Key.Key_Q)
    assert has_min_hold() and shown.widget.spectrum.height() > height


def test_what_the_display_says(bench):
    shown = bench(sample_rate=2e6)
    assert shown.widget.spectrum.notice == "Waiting for samples"
    shown.play(noise(1000))
    assert shown.widget.spectrum.notice == "Too few samples for a spectrum: 1000 of 1024"
    shown.play(noise(24))  # another run, so not the same spectrum
    assert shown.widget.spectrum.notice == "Too few samples for a spectrum: 24 of 1024"
    shown.play(np.full(1024, np.nan, complex))
    assert shown.widget.spectrum.notice == ""
    assert shown.widget.status.warnings == "1 invalid spectra"
    assert shown.widget.status.facts.split("   ·   ") == ["Overlap 75%", "Intercept 640 µs"]
    assert shown.widget.toolbar.fields["resolution"].text() == "3.91 kHz"


@pytest.mark.parametrize(
    "settings",
    [
        dict(sample_rate=1e-6, center_frequency=1e15, waterfall_span=1e-9),
        dict(sample_rate=1e15, waterfall_span=1e12, persistence=1e-9, db_per_div=0.01),
        dict(sample_rate=1, reference_level=-1000, level_offset=1000, db_per_div=100),
    ],
)
def test_settings_at_their_limits_still_paint(bench, settings):
    shown = bench(**settings)
    shown.play(noise(5000))
    shown.press(
        Qt.Key.Key_Up, Qt.Key.Key_R, Qt.Key.Key_P, Qt.Key.Key_O, Qt.Key.Key_X, Qt.Key.Key_Z, *[Qt.Key.Key_S] * 20
    )
    shown.drag(shown.widget.spectrum, QPoint(100, 80), QPoint(200, 80), Qt.KeyboardModifier.ShiftModifier)
    for pane in (shown.widget.spectrum, shown.widget.waterfall, shown.widget.zero_span):
        shown.hover(pane, pane.plot.topLeft())
    assert plot_of(shown.widget.waterfall).size
