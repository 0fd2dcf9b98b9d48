"""What `plot()` draws, down to its pixels, and results that are pickled."""

import dataclasses
import pickle

import numpy as np
import pytest
from files import NAME
from gnuradio import afterglow
from matplotlib import pyplot
from matplotlib.backends.backend_agg import FigureCanvasAgg
from matplotlib.figure import Figure
from pytest import approx
from support import flat, noise, script, tone

RATE = 1e6  # as NAME says
CENTER = 100e6
BURST = 100.25e6  # Hz; at -20 dBFS, for 10 ms from 0.05, 0.15 and 0.25 s
KINDS = "frame", "spectrogram", "cut"


@pytest.fixture(scope="module")
def recording(tmp_path_factory):
    samples = noise(300_000, -50)
    for first in (50_000, 150_000, 250_000):
        samples[first : first + 10_000] += tone(10_000, 0.25, -20)
    path = tmp_path_factory.mktemp("plots") / NAME
    samples.tofile(path)
    with afterglow.open_recording(path) as recording:
        yield recording


@pytest.fixture(scope="module")
def results(recording):
    return {"frame": recording.frame(), "spectrogram": recording.spectrogram(0, 0.3), "cut": recording.cut(0.1, 0.2)}


def small_axes(dpi=100):
    return FigureCanvasAgg(Figure(figsize=(3, 2), dpi=dpi)).figure.add_subplot()


def pixels(ax):
    """The red, green and blue of the axes' figure, of shape (y, x, 3). Row 0 is the lowest, as in `transData`."""
    ax.figure.canvas.draw()
    return np.array(ax.figure.canvas.buffer_rgba())[::-1, :, :3].astype(int)


def around(ax, picture, point, reach=2):
    """The pixels within reach of a point of the data, less those outside of the axes."""
    x, y = ax.transData.transform(point).astype(int)
    left, bottom, right, top = np.rint(ax.bbox.extents).astype(int)
    return picture[max(bottom, y - reach) : min(top, y + reach + 1), max(left, x - reach) : min(right, x + reach + 1)]


@pytest.mark.parametrize("kind", KINDS)
def test_a_pickled_result_has_the_same_values_and_the_same_plot(results, kind):
    result = results[kind]
    copy = pickle.loads(pickle.dumps(result))
    for name in dir(result):
        if not name.startswith("_") and not callable(getattr(result, name)):
            np.testing.assert_equal(getattr(copy, name), getattr(result, name), err_msg=name)
    assert np.array_equal(pixels(copy.plot(small_axes())), pixels(result.plot(small_axes())))


def test_records_survive_pickling(recording, tmp_path):
    with afterglow.Analyzer(RATE, center_frequency=CENTER, trigger=flat(-30, directory=tmp_path)) as analyzer:
        analyzer.feed(recording.cut(0, 0.3).samples)
    events = analyzer.events()
    emissions = recording.emissions()
    emitters = afterglow.measure.emitters(emissions)
    assert events[0].path
    for records, kind in ((events, afterglow.Event), (emissions, afterglow.Emission), (emitters, afterglow.Emitter)):
        copies = pickle.loads(pickle.dumps(records))
        assert copies == records
        assert {type(each) for each in copies} == {kind}
    assert emitters[0].duty == approx(0.1, abs=0.02)
    assert afterglow.measure.emitters(pickle.loads(pickle.dumps(emissions))) == emitters


@pytest.mark.parametrize(
    ("kind", "labels"),
    [
        ("frame", ("Frequency (MHz)", "Level (dBFS)")),
        ("spectrogram", ("Frequency (MHz)", "Time (ms)")),
        ("cut", ("Time (ms)", "Amplitude")),
    ],
)
def test_a_plot_returns_the_given_axes_or_those_of_a_new_figure(results, kind, labels):
    pyplot.switch_backend("agg")
    given = small_axes()
    assert results[kind].plot(ax=given) is given
    assert not pyplot.get_fignums()
    new = results[kind].plot()
    assert pyplot.get_fignums() == [new.figure.number]
    pyplot.close(new.figure)
    for ax in (given, new):
        assert (ax.get_xlabel(), ax.get_ylabel()) == labels
        assert ax.has_data()


def test_time_runs_down_a_spectrogram_as_it_does_a_rendered_file(results):
    spectrogram = results["spectrogram"]
    levels = np.full(spectrogram.levels.shape, -80, np.float32)
    levels[: len(levels) // 4] = -20
    ax = dataclasses.replace(spectrogram, levels=levels).plot(small_axes())
    picture = pixels(ax)
    (x, bottom), (_, top) = ax.transAxes.transform([(0.5, 0.1), (0.5, 0.9)]).astype(int)
    assert ax.get_ylim() == approx((0.3, 0)) and picture[top, x].sum() > picture[bottom, x].sum()


@pytest.mark.parametrize("dpi", [47, 100])
def test_a_burst_of_one_cell_keeps_its_colour_in_a_small_picture(results, dpi):
    spectrogram = results["spectrogram"]
    cells = [(0, 0), (999, 1023), (0, 1023), (999, 0), *((101 * step, 97 * step) for step in range(1, 10))]
    levels = np.random.default_rng(0).uniform(-81, -79, (1000, 1024)).astype(np.float32)
    levels[tuple(np.transpose(cells))] = -20
    ax = dataclasses.replace(spectrogram, levels=levels, seen=np.ones(levels.shape, bool)).plot(small_axes(dpi))
    picture = pixels(ax)
    assert max(ax.bbox.size) < 250
    for row, column in cells:
        near = around(ax, picture, (spectrogram.frequencies[column], spectrogram.times[row]))
        assert (near == (255, 255, 238)).all(axis=2).any(), (row, column)  # the top of the colour map
    assert around(ax, picture, (99.7e6, 0.25)).max() < 100


def test_a_peak_of_one_bin_or_one_sample_keeps_its_height(results):
    frame = results["frame"]
    max_hold = frame.max_hold.copy()
    max_hold[301] = -10
    ax = dataclasses.replace(frame, max_hold=max_hold).plot(small_axes())
    ax.grid(False)
    ax.get_legend().remove()
    picture = pixels(ax)
    assert around(ax, picture, (frame.frequencies[301], -11)).min() < 150
    assert around(ax, picture, (frame.frequencies[351], -11)).min() == 255

    samples = np.zeros(100_000, np.complex64)
    samples[33_333] = 0.5j
    ax = dataclasses.replace(results["cut"], samples=samples).plot(small_axes())
    ax.grid(False)
    picture = pixels(ax)
    assert around(ax, picture, (0.133333, 0.49)).min() < 150
    assert around(ax, picture, (0.15, 0.49)).min() == 255


def test_boxes_lie_around_their_emissions_and_hide_none(recording, results):
    emissions = recording.emissions()
    plain = pixels(results["spectrogram"].plot(small_axes(200)))
    ax = results["spectrogram"].plot(small_axes(200), emissions=emissions)
    boxed = pixels(ax)
    corners = [tuple(box.get_bbox().extents) for box in ax.patches]
    assert corners == [approx((each.low, each.start, each.high, each.stop), rel=1e-12) for each in emissions]
    for middle in ((BURST, 0.055), (BURST, 0.155), (BURST, 0.255)):
        assert np.array_equal(around(ax, boxed, middle), around(ax, plain, middle))
        assert (around(ax, boxed, middle, reach=12) == (120, 255, 225)).all(axis=2).any()
    with pytest.raises(TypeError, match="must each have a start, a stop, a low and a high"):
        results["spectrogram"].plot(small_axes(), emissions=afterglow.measure.emitters(emissions))


def test_a_box_stands_out_from_a_bright_signal(results):
    levels = np.full((1000, 1024), -20, np.float32)
    levels[:, :200] = np.linspace(-81, -79, 200)
    emission = afterglow.Emission(0.1, 0.2, 100.1e6, 100.3e6, 100.2e6, -20, 60)
    ax = dataclasses.replace(results["spectrogram"], levels=levels).plot(small_axes(), emissions=[emission])
    brightness = around(ax, pixels(ax), (100.1e6, 0.15), reach=6).mean(axis=2)
    assert brightness.max() > 240
    assert brightness.min() < 80


def test_the_density_of_a_quiet_recording_fills_its_plot(tmp_path):
    (noise(100_000, -90) + tone(100_000, 0.25, -70)).tofile(tmp_path / NAME)
    recording = afterglow.open_recording(tmp_path / NAME)
    frame = recording.frame()
    assert frame.levels[0] < np.median(frame.average) - 10 < -120
    assert frame.levels[-1] > -70
    assert frame.plot(small_axes()).get_ylim()[0] >= frame.levels[0]
    chosen = recording.frame(reference_level=-25, db_per_div=10)
    assert chosen.levels[[0, -1]] == approx([-125, -25], abs=1)
    assert chosen.plot(small_axes()).get_ylim()[0] == approx(chosen.levels[0])
    too_high = recording.frame(reference_level=0, db_per_div=10)
    assert too_high.plot(small_axes()).get_ylim()[0] < too_high.average.min()


def test_the_density_reaches_down_a_filters_skirts(tmp_path):
    spectrum = np.fft.fft(noise(100_000, -20))
    spectrum[abs(np.fft.fftfreq(100_000)) > 0.47] *= 1e-3  # 6% of the bins lie 60 dB lower
    np.fft.ifft(spectrum).astype(np.complex64).tofile(tmp_path / NAME)
    frame = afterglow.open_recording(tmp_path / NAME).frame()
    assert frame.levels[0] <= frame.plot(small_axes()).get_ylim()[0] < frame.average.min() < -100


def test_a_frame_with_a_trigger_captures_each_burst_once(recording, tmp_path):
    recording.frame(trigger=flat(-30, directory=tmp_path, holdoff=0.05, pre=0, post=0.001))
    assert len(list(tmp_path.glob("*.sigmf-meta"))) == 3


def test_a_band_is_plotted_and_no_more(recording):
    band = 100.235e6, 100.265e6
    for result in (recording.frame(band=band), recording.spectrogram(0, 0.3, band=band)):
        assert result.plot(small_axes()).get_xlim() == approx(band, abs=100)


@pytest.mark.parametrize(("level_offset", "label"), [(0, "Level (dB)"), (-30, "Level (dBm)")])
def test_a_sweep_logs_levels_are_not_called_dbfs(tmp_path, level_offset, label):
    rows = [f"2024-01-02, 03:04:0{second}, 1000, 1004, 1, 9, -50, -50, -40, -50\n" for second in range(5)]
    (tmp_path / "log.csv").write_text("".join(rows))
    log = afterglow.open_recording(tmp_path / "log.csv")
    assert log.frame(level_offset=level_offset).plot(small_axes()).get_ylabel() == label
    _, colour_bar = log.spectrogram(0, 5, level_offset=level_offset).plot(small_axes()).figure.axes
    assert colour_bar.get_ylabel() == label


def test_only_plot_needs_matplotlib_and_says_so(recording, tmp_path):
    recording.cut(0, 0.01).samples.tofile(tmp_path / NAME)
    source = f"""
        import sys
        from gnuradio import afterglow

        recording = afterglow.open_recording({NAME!r})
        results = recording.frame(), recording.spectrogram(0, 0.01), recording.cut(0, 0.01)
        assert not {{"matplotlib", "scipy"}} & sys.modules.keys()
        sys.modules["matplotlib"] = None  # as if it were not installed
        for result in results:
            try:
                result.plot()
            except ModuleNotFoundError as error:
                print(error)
    """
    messages = script(source, cwd=tmp_path).splitlines()
    assert [message.partition(":")[0] for message in messages] == ["plot() needs the package matplotlib"] * 3
