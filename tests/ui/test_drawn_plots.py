"""The plot that the device draws: against the model, against Qt's, and on its way to the window."""

import time
from dataclasses import replace

import model
import numpy as np
import pytest
from gnuradio import blocks, gr
from gnuradio.afterglow.core.commands import Clear
from gnuradio.afterglow.core.drawing import PlotRequest
from gnuradio.afterglow.core.geometry import bins_of
from gnuradio.afterglow.core.samples import SampleBlock
from gnuradio.afterglow.frame import frame_of
from gnuradio.afterglow.runtime.session import Session
from gnuradio.afterglow.runtime.settings import SessionSettings
from gnuradio.afterglow.ui import theme
from gnuradio.afterglow.ui.config import DisplayConfig, Zoom
from gnuradio.afterglow.ui.frame_queue import FrameQueue
from gnuradio.afterglow.ui.panes.plot import Plot
from gnuradio.afterglow.ui.qt import QApplication, QColor, QImage, QPainter, Qt, image_of
from gnuradio.afterglow.ui.viewport import Viewport
from scipy.ndimage import uniform_filter
from screen import QTest, as_array, plot_of, stretches
from support import TRACES, busy, noise, tone, wait_until

WHOLE = Zoom()
RED = QColor("#ff0000")  # no colour of the density is as pure


def analysed(samples, **settings):
    session = Session(SessionSettings(sample_rate=1e6, **settings)).open()
    session.feed(SampleBlock(samples))
    return session


def plot_for(session, width, height, zoom=WHOLE, thickness=1, colours="afterglow"):
    viewport = Viewport.of(session.settings, session.settings, DisplayConfig(colours=colours), zoom, theme.DARK)
    return Plot(viewport, width, height, ticks=(0.1, 0.5, 0.93), thickness=thickness)


def draw(session, layout, is_last_unseen=False):
    drawn = session._runner.run(lambda engine: engine.draw(PlotRequest(layout, is_last_unseen)))
    return as_array(image_of(drawn.pixels))


def paint(session, plot, traces):
    update = session.update()
    image = QImage(plot.width, plot.height, QImage.Format.Format_RGB32)
    with QPainter(image) as painter:
        plot.paint_density(painter, update.density)
        plot.paint_grid(painter)
        for name, colour in traces:
            levels = getattr(frame_of(update), name)
            plot.paint_trace(painter, levels, bins_of(update.settings), colour, lowest=name == "min_hold")
    return as_array(image)


VIEWS = [
    (1024, 1173, 371, WHOLE, 1),
    (1024, 300, 100, WHOLE, 1),  # several cells to a pixel, both ways
    (1024, 1400, 700, Zoom(0.55, 0.11), 2),
    (64, 500, 300, WHOLE, 1),
    (8192, 901, 333, Zoom(0.3, 0.6), 1),  # several bins to a column
]


@pytest.mark.parametrize(("size", "width", "height", "zoom", "thickness"), VIEWS)
def test_the_device_and_qt_draw_the_same(application, device, size, width, height, zoom, thickness):
    session = analysed(busy(200 * size), fft_size=size, level_offset=7, reference_level=10)
    plot = plot_for(session, width, height, zoom, thickness, colours="viridis" if size == 64 else "afterglow")
    drawn, painted = draw(session, plot.layout(session.settings, [])), paint(session, plot, [])
    assert np.mean(np.abs(drawn - painted).max(axis=2) <= 1) > 0.98
    # Qt's scaling may put a cell's edge into the next pixel.
    near = [np.abs(drawn - np.roll(painted, (down, across), (0, 1))) for down in (-1, 0, 1) for across in (-1, 0, 1)]
    is_grid = np.zeros((height, width), bool)
    is_grid[:, [int(share * width) for share in plot.ticks]] = is_grid[np.arange(10) * height // 10] = True
    assert np.max(near, axis=3).min(axis=0)[~is_grid][width:-width].max() <= 1

    traces = [(name, theme.DARK.traces[name]) for name in TRACES]
    difference = draw(session, plot.layout(session.settings, traces)) - paint(session, plot, traces)
    as_seen = np.abs(uniform_filter(difference.astype(float), (5, 5, 1)))  # the two smooth their lines differently
    assert as_seen.mean() < 1.5
    assert np.percentile(as_seen, 99.5) < 40


@pytest.mark.parametrize("name", TRACES)
def test_each_trace_lies_at_the_levels_of_the_model(application, device, name):
    samples = busy(20_000)
    samples[5000] = np.nan  # invalid spectra are in no mean
    settings = dict(fft_size=64, overlap=0.5, reference_level=0, db_per_div=12)
    session = analysed(samples, **settings)
    plot = plot_for(session, 64 * 61, 480)
    layout = plot.layout(session.settings, [(name, RED)])
    bare = draw(session, plot.layout(session.settings, []))
    to_red = np.array([255, 0, 0]) - bare
    cover = ((draw(session, layout) - bare) * to_red).sum(axis=2) / (to_red**2).sum(axis=2)
    at_bins = cover[:, 30::61]
    levels = -120 / 480 * (np.arange(480) + 0.5) @ at_bins / at_bins.sum(axis=0)
    expected = getattr(model.analyse(samples, sample_rate=1e6, **settings), name)
    assert np.abs(levels - expected).max() < 0.4
    assert np.median(np.abs(levels - expected)) < 0.02


def test_no_burst_is_lost_in_a_small_plot(application, device):
    samples = noise(100 * 4096, -70)
    for number in range(100):
        samples[number * 4096 :][:1024] += tone(1024, (10 * number - 500) / 1024, -10 - 0.37 * (number % 20))
    session = analysed(samples, overlap=0, window="rectangular", reference_level=0, db_per_div=10)
    plot = plot_for(session, 310, 60)._replace(ticks=())
    upper = draw(session, plot.layout(session.settings, []))[:14]
    assert len(stretches((upper != upper[:, :1]).any(axis=(0, 2)))) == 100


@pytest.mark.parametrize("is_last_unseen", [False, True])
def test_a_plot_keeps_the_peaks_of_one_that_was_never_seen(application, device, is_last_unseen):
    session = analysed(tone(4096, 0.25, -10), persistence=1e-3, reference_level=0, db_per_div=10)
    layout = plot_for(session, 1024, 200).layout(session.settings, [("peak", RED)])
    draw(session, layout)
    for _ in range(2):
        session.feed(SampleBlock(noise(100_000, -70)))
        pixels = draw(session, layout, is_last_unseen)
    assert (pixels[19:24, 767:770, 0] > 120).any() == is_last_unseen


def test_an_unseen_plot_leaves_no_peaks_after_a_clear(application, device):
    session = analysed(tone(4096, 0.25, -10), overlap=0, reference_level=0, db_per_div=10)
    layout = plot_for(session, 1024, 200).layout(session.settings, [("peak", RED)])
    draw(session, layout)
    session.apply(Clear())
    session.feed(SampleBlock(noise(4096, -70)))
    assert draw(session, layout, is_last_unseen=True)[:100, :, 0].max() < 120


def test_an_update_with_no_plot_keeps_the_peaks_of_a_plot_that_was_never_seen(application, device):
    session = analysed(noise(4096, -70), persistence=1e-3, level_offset=4)
    frames = FrameQueue()
    frames.plot_request.layout = plot_for(session, 100, 100).layout(session.settings, [])
    before = session.update()
    session.feed(SampleBlock(tone(4096, 0.25, -10)))
    drawn = session._runner.run(lambda engine: engine.draw(frames.plot_request))
    frames.put(replace(before, plot=drawn, is_whole=False))
    session.feed(SampleBlock(noise(100_000, -70)))
    frames.put(session.update())
    assert frame_of(frames.get()[0]).peak[768] == pytest.approx(-6, abs=0.01)


def test_pixels_are_not_used_again_while_their_plot_is_held(application, device):
    session = analysed(tone(4096, 0.25, -10))
    request = PlotRequest(plot_for(session, 200, 100).layout(session.settings, [("live", RED)]))
    held = session._runner.run(lambda engine: engine.draw(request))
    before = held.pixels.copy()
    addresses = set()
    for seed in range(5):
        session.feed(SampleBlock(noise(4096, seed=seed)))
        addresses.add(session._runner.run(lambda engine: engine.draw(request)).pixels.ctypes.data)
    assert np.array_equal(held.pixels, before)
    assert len(addresses) == 2  # one is drawn on while the one before is kept


@pytest.fixture
def streaming(bench):
    """A window on a stream that goes on, once the device draws its plot."""
    shown = bench()
    flowgraph = gr.top_block()
    shown.flowgraph.disconnect_all()
    shown.source = blocks.vector_source_c(busy(50_000).tolist(), True)
    shown.gain = blocks.multiply_const_cc(1)
    flowgraph.connect(shown.source, shown.gain, blocks.throttle(8, 1e6), shown.sink)
    flowgraph.start()
    run_until(lambda: shown.widget.state.update.plot)
    yield shown
    flowgraph.stop()
    flowgraph.wait()


def run_until(condition):
    wait_until(condition, step=QApplication.processEvents)


def test_the_window_shows_the_drawn_plot_and_its_figures_go_on(streaming):
    state = streaming.widget.state
    pane = streaming.widget.spectrum
    run_until(lambda: state.update.plot and state.update.plot.layout is pane.device_layout)
    assert np.array_equal(plot_of(pane), as_array(image_of(state.update.plot.pixels)))
    spectra = state.frame.spectra
    run_until(lambda: state.update.plot and state.frame.spectra > spectra)


def test_a_frozen_picture_has_everything_up_to_its_last_row(streaming, monkeypatch):
    monkeypatch.setattr("gnuradio.afterglow.runtime.publisher._WHOLE_SECONDS", 1000)
    state = streaming.widget.state
    run_until(lambda: not state.update.is_whole)
    streaming.gain.set_k(10)
    changed_at = state.update.waterfall.end
    run_until(lambda: state.update.waterfall.end > changed_at + 0.6)  # past all that the buffers held
    QTest.keyClick(streaming.widget, Qt.Key.Key_Space)
    run_until(lambda: state.update.is_whole)
    frozen = state.update
    assert state.frame.max_hold.max() > 5
    assert frozen.time == pytest.approx(frozen.waterfall.end, abs=2e-3)
    end = time.monotonic() + 0.3
    run_until(lambda: time.monotonic() > end)
    assert state.update is frozen


@pytest.mark.parametrize("change", ["zoom", "size", "trace", "scale"])
def test_the_device_follows_a_change_of_the_view(streaming, change):
    widget = streaming.widget
    state = widget.state
    old = state.update.plot.layout
    {
        "zoom": lambda: state.scale_zoom(0.5),
        "size": lambda: widget.resize(700, 500),
        "trace": lambda: state.toggle_trace("max_hold"),
        "scale": lambda: state.configure(db_per_div=5),
    }[change]()
    run_until(lambda: state.update.plot and state.update.plot.layout is not old)
    new = state.update.plot.layout
    pane = widget.spectrum
    assert (new.width, new.top, new.bottom) == (pane.plot.width(), pane.viewport.top, pane.viewport.bottom)
    assert {name for name, _ in new.traces} == set(state.traces)
    assert len(new.bins.centres) <= 516 or change != "zoom"
