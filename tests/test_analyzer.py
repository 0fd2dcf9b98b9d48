"""What the numbers mean, through the public `Analyzer`."""

import json
import math
import signal
import sys

import numpy as np
import pytest
from gnuradio import afterglow
from gnuradio.afterglow.core.windows import WINDOWS
from pytest import approx
from support import TRACES, analyse, assert_matches_model, busy, flat, noise, recording, script, tone


def test_importing_loads_neither_qt_nor_opencl():
    script("""
        import sys
        from gnuradio import afterglow
        afterglow.Analyzer, afterglow.sink_c, afterglow.qt_sink_c
        assert not {"PyQt5", "pyqtgraph", "pyopencl"} & set(sys.modules)
    """)


def test_a_real_recording(device):
    name = "g001_433.92M_250k.cu8"
    samples = ((np.fromfile(recording(name), np.uint8) - np.float32(128)) / 128).view(np.complex64)
    expected = json.loads(recording("expected.json").read_text())["files"][name]
    frame = analyse(samples, 9, sample_rate=250e3, center_frequency=433.92e6, overlap=0)
    assert_matches_model(frame, samples, sample_rate=250e3, overlap=0)
    for trace, peak in ((frame.max_hold, expected["max_hold_peak"]), (frame.average, expected["mean_trace_peak"])):
        assert (trace.argmax(), trace.max()) == (peak["bin"], approx(peak["db"], abs=0.01))


def test_before_the_first_spectrum():
    frame = analyse(tone(1023, 0.1), sample_rate=1e6)
    assert frame.spectra == 0
    assert all((getattr(frame, name) == -200).all() for name in TRACES)
    assert frame.waterfall.shape == (0, 1024)
    assert frame.waterfall_times.shape == frame.waterfall_centers.shape == (0,)
    assert frame.density.shape == (256, 1024) and not frame.density.any()


def test_axes():
    frame = analyse(
        noise(9000), sample_rate=8192, center_frequency=2.4e9, fft_size=8192, reference_level=-20, db_per_div=5
    )
    assert list(frame.frequencies[[0, 4096, 4097]]) == [2.4e9 - 4096, 2.4e9, 2.4e9 + 1]
    assert list(frame.column_frequencies[:2]) == [2.4e9 - 4095.5, 2.4e9 - 4093.5]
    assert list(frame.levels[[0, -1]]) == [-70, -20]
    assert frame.noise_bandwidth == approx(2.0044, abs=1e-4)


@pytest.mark.parametrize("window", WINDOWS)
def test_tones_and_noise_read_what_theory_says(window):
    assert analyse(tone(2048, 0.125), sample_rate=1, window=window, overlap=0).live[640] == approx(0, abs=0.005)
    frame = analyse(noise(2**20, -30), sample_rate=1e6, window=window)
    mean = 10 * np.log10(np.mean(10 ** (frame.average / 10)))
    assert mean == approx(-30 + 10 * math.log10(frame.noise_bandwidth / 1e6), abs=0.03)


def test_a_real_sine_is_two_sided():
    frame = analyse(tone(4096, 0.125).real.astype(float), sample_rate=1e6)
    assert frame.average[[384, 640]] == approx(-6.02, abs=0.01)


def test_a_tone_that_is_on_for_a_tenth_of_the_time():
    is_on = np.arange(2_000_000) % 1_000_000 < 100_000
    samples = np.where(is_on, tone(2_000_000, 0.25), 0)
    frame = analyse(samples, sample_rate=1e6, persistence=math.inf)
    assert frame.average[768] == approx(-10, abs=0.05)
    assert frame.density[-1, 768] == approx(0.1, abs=0.001)


@pytest.mark.parametrize(("rate", "hop"), [(2e6, 256), (30720, 256), (8000, 66), (50, 1)])
def test_automatic_overlap_gives_at_least_120_spectra_a_second(rate, hop):
    assert analyse(noise(10), sample_rate=rate).hop == hop


@pytest.mark.parametrize(("rate", "size"), [(8e3, 1024), (48e3, 64), (1e6, 8192)])
def test_pulses_a_second_apart(rate, size):
    count = int(3.5 * rate)
    is_on = (np.arange(count) - 0.2 * rate) % rate < size
    frame = analyse(np.where(is_on, tone(count, 0.25), 0), sample_rate=rate, fft_size=size)
    column = frame.waterfall.max(axis=1)
    times = frame.waterfall_times
    peaks = [times[np.argmax(np.where(np.abs(times - 0.2 - n) < 0.4, column, -300))] for n in range(3)]
    assert np.diff(peaks) == approx(1, abs=1.001 * (times[1] - times[0]))


def test_the_caller_may_reuse_its_array_and_change_a_frame():
    samples = busy(600_000)
    settings = dict(sample_rate=1e6, overlap=0.5)
    with afterglow.Analyzer(**settings) as analyzer:
        for piece in np.split(samples.copy(), [100, 300_000]):
            analyzer.feed(piece)
            piece[:] = np.nan
            early = analyzer.frame()
            early.waterfall[:] = early.density[:] = early.max_hold[:] = 77
    assert_matches_model(analyzer.frame(), samples, **settings)


def test_any_array_of_numbers_will_do():
    samples = busy(200_000)
    wanted = analyse(samples, sample_rate=1e6).max_hold
    read_only = np.frombuffer(samples.tobytes(), np.complex64)
    for form in (samples.astype(complex), samples.astype(">c8"), np.repeat(samples, 2)[::2], read_only):
        np.testing.assert_array_equal(analyse(form, sample_rate=1e6).max_hold, wanted)


def test_reset_starts_time_again():
    samples = busy(30_000)
    settings = dict(sample_rate=1e5, overlap=0.5)
    with afterglow.Analyzer(**settings) as analyzer:
        analyzer.feed(tone(7777, 0.2, 20))
        analyzer.reset()
        analyzer.feed(samples)
        assert_matches_model(analyzer.frame(), samples, **settings)


def test_a_setter_applies_from_the_next_sample():
    samples = busy(30_000)
    settings = dict(sample_rate=2e5, overlap=0.5, fft_size=64, window="hann")
    with afterglow.Analyzer(1e5, center_frequency=5e6, overlap=0) as analyzer:
        analyzer.feed(tone(5000, 0.25, 20))
        for keyword, value in settings.items():
            getattr(analyzer, f"set_{keyword}")(value)
        with pytest.raises(ValueError, match=r"^fft_size must"):
            analyzer.set_fft_size(1000)
        analyzer.feed(samples[:10_000])
        analyzer.set_trigger(flat(-100))  # which resets nothing
        analyzer.feed(samples[10_000:])
    frame = analyzer.frame()
    (event,) = analyzer.events()
    assert isinstance(frame, afterglow.Frame) and isinstance(event, afterglow.Event)
    assert frame.average == approx(analyse(samples, **settings).average, abs=0.001)
    assert list(frame.waterfall_spans[3:5]) == [1e5, 2e5] and frame.waterfall_times[4] == approx(0.05)
    # The first spectrum that was not yet complete when the trigger came.
    assert (event.sample, event.time) == (5000 + 9952, approx(0.05 + 9952 / 2e5))


def test_a_new_detector_leaves_the_unfinished_row_as_it_was():
    with afterglow.Analyzer(1024, overlap=0, waterfall_span=4000) as analyzer:  # four spectra to a row
        analyzer.feed(tone(2048, 0.25, -10))
        analyzer.set_waterfall_detector("average")
        analyzer.feed(np.append(tone(1024, 0.25, -30), np.zeros(1024)))
        assert analyzer.frame().waterfall[:, 768] == approx([-10, -33.01], abs=0.01)


def test_a_shorter_span_drops_old_rows_at_once():
    with afterglow.Analyzer(1024, overlap=0) as analyzer:
        analyzer.feed(noise(5120))
        analyzer.set_waterfall_span(2)
        assert list(analyzer.frame().waterfall_times) == [3, 4]


@pytest.mark.parametrize("change", [("reference_level", 20), ("db_per_div", 5), ("level_offset", 20)])
def test_a_new_scale_leaves_no_ghost_in_the_density(change):
    with afterglow.Analyzer(1e6) as analyzer:
        analyzer.feed(tone(4096, 0.25, -40))
        getattr(analyzer, f"set_{change[0]}")(change[1])
        analyzer.feed(tone(4096, 0.25, -40))
    frame = analyzer.frame()
    assert frame.levels[frame.density[:, 768] > 0] == approx([frame.live[768]], abs=0.2)


def assert_right_or_refused(analyzer, samples):
    """Feeds a tone of -20 dBFS, which must read right or be refused. Returns whether a reset was needed."""
    try:
        analyzer.feed(samples)
        refused = False
    except RuntimeError as error:
        assert "reset()" in str(error)
        with pytest.raises(RuntimeError, match=r"reset\(\)"):
            analyzer.frame()
        analyzer.reset()
        analyzer.feed(samples)
        refused = True
    frame = analyzer.frame()
    assert [getattr(frame, name)[768] for name in TRACES] == approx([-20] * 5, abs=0.01)
    assert frame.density[:, 768].sum() == approx(1, abs=1e-3)
    return refused


def test_ctrl_c_at_any_line_of_a_feed_gives_no_wrong_result(device):
    samples = tone(2**17, 0.25, -20)
    refusals = []

    def trace(frame, event, _):
        nonlocal lines_left
        if event == "line":
            lines_left -= 1
            if lines_left == 0:
                raise KeyboardInterrupt
        return trace if "afterglow" in frame.f_globals.get("__name__", "") else None

    with afterglow.Analyzer(1e6, overlap=0) as analyzer:
        for lines_left in range(1, 10_000, 5):  # noqa: B007  `trace` counts it down
            sys.settrace(trace)
            try:
                analyzer.feed(samples)
                break
            except KeyboardInterrupt:
                pass
            finally:
                sys.settrace(None)
            refusals.append(assert_right_or_refused(analyzer, samples))
    assert sum(refusals) > 10 and not refusals[0]


def test_ctrl_c_from_a_timer():
    samples = tone(2**21, 0.25, -20)
    before = signal.signal(signal.SIGALRM, signal.default_int_handler)
    try:
        with afterglow.Analyzer(1e6) as analyzer:
            for delay in np.random.default_rng(0).uniform(0.001, 0.03, 20):
                with pytest.raises(KeyboardInterrupt):
                    signal.setitimer(signal.ITIMER_REAL, delay)
                    while True:
                        analyzer.feed(samples)
                assert_right_or_refused(analyzer, samples[:4096])
    finally:
        signal.signal(signal.SIGALRM, before)


def test_misuse_is_named():
    with afterglow.Analyzer(1e6) as analyzer:
        for wrong in (np.zeros((4, 2)), "text", b"bytes", 3):
            with pytest.raises(ValueError, match="one-dimensional array of numbers"):
                analyzer.feed(wrong)
    with pytest.raises(ValueError, match="closed"):
        analyzer.feed([0])


@pytest.mark.parametrize(
    ("keyword", "values"),
    {
        "sample_rate": [0, -1, math.nan, math.inf, "1e6", None, True],
        "center_frequency": [math.nan, math.inf, 1j],
        "fft_size": [32, 1000, 131072, 1024.5, "1024"],
        "overlap": [1, -0.1, 75, math.nan, "half", None],
        "window": ["bartlett", None, ["hann"]],
        "db_per_div": [0, -10],
        "persistence": [0, math.nan],
        "average_time": [-1],
        "waterfall_span": [0, math.inf],
        "waterfall_detector": ["min"],
        "device": [0, "no such device", "9:9"],
        "frame_rate": [0],
        "on_overload": ["drop"],
        "follow_tags": ["no"],
    }.items(),
)
def test_a_bad_value_is_refused_by_name(keyword, values):
    for value in values:
        with pytest.raises(ValueError, match=f"^{keyword} must "):
            afterglow.Analyzer(**{"sample_rate": 1e6, keyword: value})
