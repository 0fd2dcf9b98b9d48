"""The run's history in memory: rows against the model, merging with age, and what lies between tunings."""

import numpy as np
import pytest
from gnuradio import afterglow
from gnuradio.afterglow.core.rows import RowHeader, Rows, count_rows
from gnuradio.afterglow.core.samples import SampleBlock
from gnuradio.afterglow.past.memory import History
from gnuradio.afterglow.runtime.session import Session
from gnuradio.afterglow.runtime.settings import SessionSettings
from pytest import approx
from support import analyse, busy, noise, tone

# A spectrum and a row take a millisecond each.
FAST = dict(sample_rate=64e3, fft_size=64, overlap=0, waterfall_span=1)


def fed(samples, cuts=0, **settings):
    analyzer = afterglow.Analyzer(**settings)
    for piece in np.split(samples, np.sort(np.random.default_rng(cuts).integers(0, len(samples), cuts))):
        analyzer.feed(piece)
        if len(piece) % 2:
            analyzer.frame()
    return analyzer


def model_power(samples, size):
    """Of each spectrum, with a Hann window and no overlap."""
    taps = np.hanning(size + 1)[:-1]
    return np.abs(np.fft.fftshift(np.fft.fft(samples.reshape(-1, size).astype(complex) * taps / taps.sum()), 1)) ** 2


@pytest.mark.parametrize("size", [64, 8192])
@pytest.mark.parametrize("shown", ["peak", "average"])
def test_peak_and_mean_are_those_of_the_spectra(device, size, shown):
    samples, settings = busy(120 * size), dict(fft_size=size, overlap=0, window="hann", level_offset=7)
    analyzer = fed(samples, 5, sample_rate=1000 * size, waterfall_span=3, waterfall_detector=shown, **settings)
    power = model_power(samples, size).reshape(10, 4, 3, -1, max(1, size // 4096))  # 3 spectra to a row
    for detector, expected in (("peak", power.max(axis=(1, 2, 4))), ("average", power.mean(2).max(3).mean(1))):
        picture = analyzer.spectrogram(0, 0.12, 10, detector=detector)
        assert picture.levels == approx(10 * np.log10(expected) + 7, abs=0.02) and picture.seen.all()
    assert picture.times == approx(0.012 * np.arange(10))
    assert picture.frequencies == approx(analyzer.frame().column_frequencies)


@pytest.mark.parametrize("cuts", [0, 40])
def test_the_newest_16000_rows_stay_as_they_were(cuts):
    samples = noise(64 * 30_000)
    picture = fed(samples, cuts, window="hann", **FAST).spectrogram(14, 30, 16_000)
    expected = 10 * np.log10(model_power(samples, 64)[-16_000:])
    assert np.abs(picture.levels - expected)[expected > -100].max() < 0.02


def test_a_burst_keeps_its_level_and_frequency_and_the_mean_its_energy(device):
    samples, places = noise(64 * 150_000, -70), {5: 3, 40_001: -20, 99_999: 11, 133_000: 25}
    for spectrum, place in places.items():
        samples[64 * spectrum :][:64] += tone(64, place / 64, -20)
    analyzer = fed(samples, 3, center_frequency=1e6, **FAST)
    picture = analyzer.spectrogram(0, 150, 15_000)
    for spectrum, place in places.items():
        column, time = picture.levels[:, 32 + place], spectrum / 1000
        assert (column.max(), picture.frequencies[32 + place]) == approx((-20, 1e6 + 1000 * place), abs=0.05)
        showing = picture.times[column > -21]
        assert showing[0] <= time < showing[-1] + 0.01 and np.ptp(showing) <= (150 - time) / 500 + 0.01
    assert analyzer.spectrogram(0, 150, 1, detector="average").levels[0] == approx(analyzer.frame().average, abs=0.03)


def test_it_spans_retunes_sizes_and_rates():
    with afterglow.Analyzer(1e6, center_frequency=100e6, overlap=0) as analyzer:
        analyzer.feed(tone(2**17, 0.25, -10))
        analyzer.set_center_frequency(100.5e6)
        analyzer.feed(tone(2**17, 0.25, -20))
        analyzer.set_fft_size(64)
        analyzer.set_sample_rate(2e6)
        analyzer.feed(tone(2**18, -0.25, -30))
        analyzer.set_fft_size(1024)
    picture = analyzer.spectrogram(0, 4 * 0.131072, 4, low=99e6, high=102e6)
    assert picture.levels.max(axis=1) == approx([-10, -20, -30, -200], abs=0.01)
    strongest = [picture.frequencies[row > row.max() - 0.1].mean() for row in picture.levels[:3]]
    assert strongest == approx([100.25e6, 100.75e6, 100e6], abs=2e3)
    edges = [picture.frequencies[row][[0, -1]] for row in picture.seen[:3]]
    assert np.ravel(edges) == approx([99.5e6, 100.5e6, 100e6, 101e6, 99.485e6, 101.485e6], abs=4e3)
    assert (picture.levels[~picture.seen] == -200).all()
    assert analyzer.spectrogram(0, 1).frequencies == approx(analyzer.frame().frequencies)


def test_gaps_and_invalid_spectra_are_unseen_and_silence_is_seen():
    session = Session(SessionSettings(**FAST | {"waterfall_span": 10})).open()
    for block in (
        SampleBlock(np.zeros(6400)),
        SampleBlock(np.ones(6400), gap=6720),
        SampleBlock(np.full(6400, np.nan)),
    ):
        session.feed(block)
    picture = session.past.spectrogram(session.settings, 0, 0.4, 80)
    assert np.flatnonzero(picture.seen[:, 32]).tolist() == [*range(20), *range(41, 62)]
    assert picture.levels[[0, 50], 32] == approx([-200, 0], abs=0.01)


def test_a_reset_forgets_it_and_the_frames_waterfall_keeps_its_length():
    analyzer = fed(noise(64 * 5000), **FAST)
    assert analyzer.frame().waterfall == approx(analyse(noise(64 * 5000), 9, **FAST).waterfall)
    assert len(analyzer.frame().waterfall) == 1000 and analyzer.spectrogram(0, 5).seen.all()
    analyzer.reset()
    assert not analyzer.spectrogram(0, 5).seen.any()


@pytest.mark.parametrize(
    ("arguments", "name"),
    [
        ({"stop": 0}, "stop"),
        ({"start": np.nan}, "start"),
        ({"rows": 0}, "rows"),
        ({"rows": 2.5}, "rows"),
        ({"rows": 10**9}, "rows"),
        ({"low": 5, "high": 5}, "high"),
        ({"low": "a"}, "low"),
        ({"detector": "rms"}, "detector"),
    ],
)
def test_bad_arguments_are_named(arguments, name):
    with pytest.raises(ValueError, match=f"^{name} must be"):
        afterglow.Analyzer(**FAST).spectrogram(**{"start": 0, "stop": 1} | arguments)


def test_a_very_wide_or_narrow_band_loses_no_tone():
    analyzer = fed(tone(6400, 0.25, -10), **FAST)
    for low, high in ((-1e15, 1e15), (16_100, 16_101), (15e3, None)):
        assert analyzer.spectrogram(0, 0.1, 2, low=low, high=high).levels.max() == approx(-10, abs=0.01)


def rows(start, count, seconds, center=0.0, code=20_000):
    edges, codes = start + seconds * np.arange(count + 1), np.full((count, 64), code, np.uint16)
    return Rows(RowHeader(center, 64e3, 64, "hann", 64), edges[:-1], edges[1:], np.diff(edges), codes, codes)


def test_ten_days_take_few_rows_and_none_outlasts_a_500th_of_its_age():
    history, now = History(), 0.0
    for count, seconds in [(1000, 20.0)] * 43 + [(1000, 0.25)] * 16 + [(1000, 0.005)] * 60:
        history.add(block := rows(now, count, seconds))
        now = block.stops[-1]
    blocks = history.groups(0, now)
    starts, stops = (np.concatenate([getattr(block, name) for block in blocks]) for name in ("starts", "stops"))
    assert (starts[0], stops[-1]) == (0, now) and starts[1:] == approx(stops[:-1], abs=1e-6)
    is_merged = ~np.isclose((stops - starts)[:, None], [20, 0.25, 0.005]).any(axis=1)
    assert ((stops - starts) <= (now - stops) / 500)[is_merged].all()
    assert 16_000 < count_rows(blocks) < 2**27 // 4096  # which is 128 MiB at 1024 points


def test_a_drifting_centre_takes_bounded_memory_and_keeps_its_frequencies():
    history = History(recent_rows=500)
    for step in range(3001):
        block = rows(step * 1e-3, 1, 1e-3, center=1e6 + 7.3 * step)
        block.peak[0, 40] += 5000 * (step == 100)
        history.add(block)
    for step in range(6):
        history.add(rows(1e4 * (1 + step), 300, 1e-3))
    old = history.groups(0, 2.5)
    assert count_rows(old) <= 4
    (block,) = (block for block in old if block.peak.max() == 25_000)
    assert block.header.center + 1000 * (block.peak.argmax() % 64 - 32) == approx(1e6 + 730 + 8000, abs=500)
    assert np.median(block.mean[block.mean > 0]) == 20_000 and not block.mean.all()


@pytest.mark.parametrize("rows", [1, 3, 1000])
@pytest.mark.parametrize(("start", "stop"), [(0.03, 0.27), (0.029996, 0.269004), (0.03, 0.04)])
def test_rows_that_reach_out_of_a_stretch_bring_in_no_burst_while_samples_are_kept(rows, start, stop):
    samples = noise(32_000, -60)
    for first in (20 * 64, 280 * 64):  # in the first and the last of the rows, which last 50 ms
        samples[first : first + 64] += tone(64, 0.25, -10)
    samples[35 * 64 : 36 * 64] += tone(64, 0.25, -30)
    analyzer = fed(samples, **FAST | dict(waterfall_span=50, rewind=1))
    picture = analyzer.spectrogram(start, stop, rows)
    assert picture.levels.max() == approx(-30, abs=0.2) and picture.seen.all()
    assert analyzer.spectrogram(start, stop, rows, detector="average").seen.all()
