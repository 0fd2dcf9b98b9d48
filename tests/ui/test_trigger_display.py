"""Triggers in the display, by mouse and keys."""

import itertools

import numpy as np
from gnuradio import afterglow
from gnuradio.afterglow.ui.qt import QMessageBox, Qt
from gnuradio.afterglow.ui.trigger_state import TriggerState
from pytest import approx
from screen import QTest, at, plot_of
from support import flat, noise, tone

CARRIER = noise(200_000, -50) + tone(200_000, 0.25, -10)


def with_burst(samples, start=100_000):
    samples = samples.copy()
    samples[start : start + 3000] += tone(3000, -0.25, -30)
    return samples


def lime(pane):
    """The rows and columns of the pixels in the trigger's colour."""
    red, green, blue = plot_of(pane).transpose(2, 0, 1)
    return np.nonzero((green > 120) & (np.abs(red / (green + 1) - 0.77) < 0.04) & (blue < 0.45 * green))


def mask_of(shown):
    """In shares of the plot."""
    view = shown.widget.spectrum.viewport
    return np.array([(view.across(hertz), view.down(level)) for hertz, level in shown.sink.settings.trigger.mask])


def test_a_mask_is_drawn_dragged_and_removed(bench):
    shown = bench(center_frequency=1e9)
    pane = shown.widget.spectrum
    shown.press(Qt.Key.Key_G)
    shown.drag(pane, at(pane, 0.3, 0.4), at(pane, 0.3, 0.6))
    assert mask_of(shown) == approx(np.array([(0, 0.6), (1, 0.6)]), abs=0.01)
    rows, columns = lime(pane)
    assert np.median(rows) / pane.plot.height() == approx(0.6, abs=0.02) and np.ptp(columns) > 700

    shown.drag(pane, at(pane, 0.5, 0.3), at(pane, 0.5, 0.3))
    shown.press(Qt.Key.Key_G)
    shown.drag(pane, at(pane, 0.5, 0.3), at(pane, 0.8, 0.2))
    assert mask_of(shown) == approx(np.array([(0, 0.6), (0.8, 0.2), (1, 0.6)]), abs=0.01)
    shown.drag(pane, at(pane, 0.4, 0.4), at(pane, 0.1, 0.5))  # the line
    assert mask_of(shown) == approx(np.array([(0, 0.7), (0.8, 0.3), (1, 0.7)]), abs=0.01)

    QTest.mouseClick(pane, Qt.MouseButton.RightButton, pos=at(pane, 0.8, 0.3))
    assert len(mask_of(shown)) == 2
    shown.press(Qt.Key.Key_U)
    assert shown.sink.settings.trigger is None and not len(lime(pane)[0])


def test_a_dragged_point_stops_at_its_neighbour(bench):
    shown = bench(trigger=afterglow.MaskTrigger([(-4e5, -50), (0, -50), (2e5, -50), (4e5, -50)]))
    pane = shown.widget.spectrum
    shown.drag(pane, at(pane, 0.5), at(pane, 0.8, 0.2))
    assert mask_of(shown) == approx(np.array([(0.1, 0.5), (0.7, 0.2), (0.7, 0.5), (0.9, 0.5)]), abs=0.01)


def test_a_drag_arms_nothing_until_it_ends(bench):
    shown = bench((1280, 800), trigger=flat(-50))
    pane = shown.widget.spectrum
    QTest.mousePress(pane, Qt.MouseButton.LeftButton, pos=at(pane, 0.5))
    shown.hover(pane, at(pane, 0.5, 0.9), Qt.MouseButton.LeftButton)
    assert shown.sink.settings.trigger == flat(-50)
    assert np.median(lime(pane)[0]) / pane.plot.height() == approx(0.9, abs=0.02)


def test_another_thread_may_change_the_trigger_at_any_moment(bench, monkeypatch):
    shown = bench()
    pane, box = shown.widget.spectrum, afterglow.DensityTrigger((0, 1e5), (-50, -20))
    triggers = itertools.cycle([None, box, None, flat(-50), box])
    monkeypatch.setattr(TriggerState, "trigger", property(lambda _: next(triggers)))
    assert {bool(len(lime(pane)[0])) for _ in range(10)} == {True, False}
    for _ in range(10):
        shown.drag(pane, at(pane, 0.5), at(pane, 0.6, 0.6))
        QTest.mouseClick(pane, Qt.MouseButton.RightButton, pos=at(pane, 0.5))


def test_learning_marking_listing_and_capturing(bench, tmp_path):
    shown = bench(center_frequency=100e6, waterfall_span=1)
    shown.press(Qt.Key.Key_L)
    assert "no max hold" in shown.widget.status.warnings
    shown.play(CARRIER)
    shown.use_file("choose_directory", tmp_path)
    shown.choose("post=0.02")
    shown.press(Qt.Key.Key_L)
    shown.play(with_burst(CARRIER))

    (event,) = shown.sink.events()
    assert event.path.parent == tmp_path and event.path.with_suffix(".sigmf-data").stat().st_size == 8 * 21_000
    assert shown.widget.event_list.isVisible() and "1 fired, 1 captured" in shown.widget.status.facts
    number, time, frequency, level, _ = shown.widget.event_list.events.cells(0)
    assert (number, time, frequency) == ("1", f"{event.time:.4f} s", "99.7500 MHz") and level.startswith(
        ("−30.0", "−29.9")
    )
    pane = shown.widget.waterfall
    rows, columns = lime(pane)
    ring = columns > 20
    assert (rows[ring].mean() / pane.plot.height(), columns[ring].mean() / pane.plot.width()) == approx(
        (0.1, 0.25), abs=0.015
    )


def test_single_shot_holds_the_event_however_late_the_display_looks(bench):
    shown = bench(trigger=flat(-40), waterfall_span=0.1, single_shot=True)
    quiet = noise(200_000, -50)
    for shot in (1, 2):
        for samples in (with_burst(quiet, 190_000), quiet, with_burst(quiet)):
            shown.sources[0].set_data(samples.tolist())
            shown.flowgraph.run()
        shown.settle()
        frame = shown.widget.state.frame
        assert shown.widget.state.frozen and shown.widget.event_list.events.rowCount() == 2 * shot - 1
        assert frame.waterfall[:, 256].max() == approx(-30, abs=0.1)
        shown.press(Qt.Key.Key_Space)
        assert not shown.widget.state.frozen and shown.widget.event_list.events.rowCount() == 2 * shot


def test_a_density_box(bench):
    shown = bench()
    pane = shown.widget.spectrum
    shown.choose("share=0.25")
    shown.press(Qt.Key.Key_H)
    shown.drag(pane, at(pane, 0.7, 0.05), at(pane, 0.72, 0.2))
    shown.drag(pane, at(pane, 0.72, 0.2), at(pane, 0.8, 0.15))
    trigger = shown.sink.settings.trigger
    assert (trigger.frequencies, trigger.levels) == (approx((2e5, 3e5), abs=3e3), approx((-15, -5), abs=0.6))
    shown.play(CARRIER)
    assert [event.time for event in shown.sink.events()] == approx([0.025], abs=0.001)


def test_masks_are_saved_and_loaded(bench, tmp_path):
    mask = afterglow.MaskTrigger([(-1e5, -40.25), (0, -3), (1e5 / 3, -50)]).mask
    bench(trigger=afterglow.MaskTrigger(mask)).use_file("save_mask", tmp_path / "mine")
    shown = bench(trigger=flat(0, holdoff=3))
    shown.use_file("load_mask", tmp_path / "mine.csv")
    assert shown.sink.settings.trigger == afterglow.MaskTrigger(mask, holdoff=3)
    (tmp_path / "bad.csv").write_text("1,2\n3,x")
    shown.use_file("load_mask", tmp_path / "bad.csv")
    assert "line 2" in shown.widget.findChild(QMessageBox).text()


def test_what_the_display_says_of_trouble(bench, tmp_path):
    (tmp_path / "file").touch()
    shown = bench(trigger=afterglow.MaskTrigger([(0, -40), (4e5, -40)], directory=tmp_path / "file" / "captures"))
    shown.play(CARRIER)
    assert "Cannot write captures" in shown.widget.spectrum.notice and "1 not captured" in shown.widget.status.warnings
    assert "limit exceeded" in shown.widget.status.warnings
    shown.sink.set_center_frequency(1e9)
    shown.settle()
    assert "cannot fire" in shown.widget.spectrum.notice
