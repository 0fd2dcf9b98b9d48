"""`band` and `resolution_bandwidth`, against the float64 model and against what the manual promises."""

import math
from fractions import Fraction

import model
import numpy as np
import pytest
from assembled import SessionAnalyzer
from gnuradio import afterglow
from gnuradio.afterglow import measure, opencl
from gnuradio.afterglow.core.conversion import Conversion
from gnuradio.afterglow.core.samples import SampleBlock
from gnuradio.afterglow.opencl import converter
from pytest import approx
from support import TRACES, analyse, as_floats, at_a_limit, busy, flat, noise, quantised, tone

RATE, CENTER = 2.4e6, 100e6


def around(offset, width):
    return CENTER + offset - width / 2, CENTER + offset + width / 2


def opened(offset, width, **settings):
    return afterglow.Analyzer(RATE, center_frequency=CENTER, band=around(offset, width), **settings)


def converted(samples, conversion, position=0, cuts=0):
    outputs = []
    reader = opencl.open_pipeline(None, 1024).reader(conversion, position, outputs.append)
    for piece in np.split(samples, np.sort(np.random.default_rng(cuts).integers(len(samples), size=cuts))):
        reader.feed(piece)
        reader.flush()
    return np.concatenate(outputs)


@pytest.mark.parametrize("decimation", [2, 4, 8, 16, 128, 1024])
def test_the_converter_against_the_model(device, decimation, monkeypatch):
    monkeypatch.setattr(converter, "_MAX_LOAD", 2**12)  # so that runs come in several loads, and buffers fill up
    samples = busy(40_000 + 150 * decimation)
    expected, delay = model.down_convert(samples, 0.1234, decimation)
    conversion = Conversion.of(0.1234, 1, decimation)
    assert conversion.delay == delay
    for cuts in (0, 9):
        np.testing.assert_allclose(converted(samples, conversion, cuts=cuts), expected, rtol=0, atol=3e-7)


@pytest.mark.parametrize("dtype", [np.int16, np.int8, np.uint8])
def test_integers_are_converted_and_their_clipping_counted(device, dtype):
    pairs = quantised(3 * busy(150_001), dtype)
    settings = dict(sample_rate=1e6, band=(1e5, 1.5e5), fft_size=1024)
    frame, expected = analyse(pairs, cuts=5, **settings), analyse(as_floats(pairs), **settings)
    assert frame.clipped_samples == at_a_limit(pairs) > 1000 and frame.spectra == expected.spectra
    np.testing.assert_allclose(frame.average, expected.average, atol=0.05)


def test_the_oscillator_is_exact_after_a_week(device):
    position, offset = round(7 * 86400 * RATE) + 12345, 312_345.678
    turns = float(Fraction(offset) / Fraction(RATE) * position % 1)
    samples = (tone(30_000, offset / RATE) * np.exp(2j * np.pi * turns)).astype(np.complex64)
    assert np.abs(converted(samples, Conversion.of(offset, RATE, 64), position) - 1).max() < 2e-6


@pytest.mark.parametrize("halvings", range(1, 9))
def test_the_filters_are_flat_and_let_nothing_from_outside_the_bins_through(halvings):
    frequencies, gain = np.linspace(0, 2**halvings / 2, 2**halvings * 400 + 1), 1  # in units of the new rate
    for stage, taps in enumerate(Conversion(0, 2**halvings).filters):
        gain = gain * np.abs(np.polyval(taps, np.exp(2j * np.pi * frequencies / 2 ** (halvings - stage))))
    levels = 20 * np.log10(gain + 1e-20)
    assert np.abs(levels[frequencies <= 0.4]).max() < 0.001 and levels[frequencies >= 0.5].max() < -96


@pytest.mark.parametrize(("decimation", "size", "overlap"), [(2, 1024, 0), (8, 1024, 0.75), (64, 64, 0.9)])
def test_a_frame_against_the_model(device, decimation, size, overlap):
    samples, width = busy(40 * size * decimation), 0.7 * RATE / decimation
    samples[len(samples) // 2] = np.nan
    settings = dict(fft_size=size, overlap=overlap, waterfall_span=0.2, persistence=0.01)
    frame = analyse(samples, 7, sample_rate=RATE, center_frequency=CENTER, band=around(290e3, width), **settings)
    narrow, delay = model.down_convert(samples, 290e3 / RATE, decimation)
    expected = model.analyse(narrow, RATE / decimation, **settings)
    assert (frame.hop, frame.spectra) == (expected.hop * decimation, expected.spectra)
    assert frame.invalid_spectra == expected.invalid_spectra > 0 and frame.settings.sample_rate == RATE
    inside = slice(size // 10, -size // 10)
    for name in ("average", "live", "peak", "max_hold"):
        np.testing.assert_allclose(getattr(frame, name)[inside], getattr(expected, name)[inside], atol=0.02)
    np.testing.assert_allclose(frame.waterfall_times, expected.waterfall_times + delay / RATE)
    assert frame.frequencies == approx(CENTER + 290e3 + np.fft.fftshift(np.fft.fftfreq(size, decimation / RATE)))
    assert (frame.waterfall_centers[0], frame.waterfall_spans[0]) == (CENTER + 290e3, RATE / decimation)


def test_two_tones_five_hertz_apart_beside_a_strong_one(device):
    count = round(2.2 * RATE)
    samples = sum(tone(count, hertz / RATE, level) for hertz, level in ((300e3, -40), (300_005, -46), (303e3, -3)))
    with opened(300_017.3, 400) as analyzer:
        analyzer.feed(samples)
    first, second, third = measure.peaks(frame := analyzer.frame(), 3)
    assert (first.frequency, second.frequency) == approx((CENTER + 300e3, CENTER + 300_005), abs=0.02)
    assert (first.level, second.level) == approx((-40, -46), abs=0.02) and third.level < -120
    assert frame.noise_bandwidth == approx(1.147, abs=0.001)


def test_decimation_by_2_to_the_17():
    period = tone(2**20, 0.25, -10)
    with opened(RATE / 4 + 1, 12, fft_size=64) as analyzer:
        for _ in range(18):
            analyzer.feed(period)
    assert analyzer.frame().hop == 2**17
    assert measure.peaks(analyzer.frame(), 1)[0] == approx((CENTER + RATE / 4, -10), abs=0.01)


@pytest.mark.parametrize("share", [1, 0.9, 0.41, 0.4, 0.21, 0.2, 0.01, 1e-6])
def test_the_bins_cover_the_band_and_at_most_two_and_a_half_times_it(share):
    low, high = around((1 - share) * RATE / 2, share * RATE)
    with afterglow.Analyzer(RATE, center_frequency=CENTER, band=[low, high]) as analyzer:
        frequencies = analyzer.frame().frequencies
    step = (frequencies[-1] - frequencies[0]) / 1023
    assert frequencies[0] <= low and high <= frequencies[-1] + 1.001 * step
    assert 1 - 1e-6 <= 1024 * step / (high - low) <= 2.5


def test_no_spectrum_spans_a_gap():
    samples, hop = tone(400_000, 0.1, -20), 256 * 16
    with SessionAnalyzer(RATE, center_frequency=CENTER, band=around(240e3, 100e3), fft_size=256, overlap=0) as analyzer:
        analyzer.feed(samples[:100_000])
        analyzer.session.feed(SampleBlock(-samples[100_333:], gap=333))
    frame, window = analyzer.frame(), Conversion(0, 16).inputs_for(256)
    starts = np.arange(0, 400_000 - window + 1, hop)
    assert frame.spectra == ((starts + window <= 100_000) | (starts >= 100_333)).sum()
    assert np.delete(frame.max_hold, range(123, 134)).max() < -105 and frame.skipped_samples == 333


def test_a_retune_keeps_the_band_where_it_is_and_waits_while_it_is_outside():
    with opened(300e3, 20e3) as analyzer:
        analyzer.set_center_frequency(CENTER + 500e3)
        analyzer.feed(tone(200_000, -199e3 / RATE, -20))
        assert measure.peaks(analyzer.frame(), 1)[0] == approx((CENTER + 301e3, -20), abs=0.1)
        analyzer.set_center_frequency(CENTER + 300e3 + RATE)  # where its alias would lie at 0 Hz
        analyzer.feed(np.ones(200_000))
        assert analyzer.frame().spectra == 0
        analyzer.set_center_frequency(CENTER)
        analyzer.feed(tone(200_000, 301e3 / RATE, -30))
        assert analyzer.frame().waterfall_times[-1] > 400_000 / RATE and analyzer.frame().average.max() > -31


@pytest.mark.parametrize(
    ("band", "words"),
    [
        ((2, 1), "band must be None or two rising"),
        ((1, 1), "band must be None or two rising"),
        (5, "band must be None or two rising"),
        ((0, math.nan), "band must be None or two rising"),
        ((CENTER, CENTER + 0.01), "at least 0.114 Hz wide"),
        ((0, 1000), "the band 0 Hz to 1 kHz reaches outside the stream, which holds 98.8 MHz to 101.2 MHz"),
        (around(1.2e6, 10), "reaches outside"),
    ],
)
def test_a_bad_band_is_refused(band, words):
    with pytest.raises(ValueError, match=words):
        afterglow.Analyzer(RATE, center_frequency=CENTER, band=band)
    with opened(0, 1e3) as analyzer, pytest.raises(ValueError, match=words):
        analyzer.set_band(band)
    assert analyzer.settings.band == around(0, 1e3)


def test_triggers_history_and_emissions_are_in_absolute_hertz_and_stream_time(tmp_path):
    samples = noise(round(3 * RATE), -40) + tone(round(3 * RATE), -0.2, -5)
    samples[round(1.5 * RATE) :][: round(0.3 * RATE)] += tone(round(0.3 * RATE), 301e3 / RATE, -30)
    stages = dict(trigger=flat(-40, directory=tmp_path, holdoff=1), detector=afterglow.EmissionDetector())
    with opened(300e3, 10e3, history_file=afterglow.HistoryFile(tmp_path / "h", 0.05), **stages) as analyzer:
        for piece in np.array_split(samples, 50):
            analyzer.feed(piece)
    window, (event,), (emission,) = 1024 * 128 / RATE, analyzer.events(), analyzer.emissions()
    assert 1.5 - window < event.time == approx(event.sample / RATE) and event.time < 1.5
    assert (event.frequency, emission.frequency) == approx((CENTER + 301e3,) * 2, abs=20)
    assert (emission.start, emission.stop) == approx((1.5, 1.8), abs=window / 4) and emission.power == approx(
        -30, abs=1
    )
    saved = np.fromfile(event.path.with_suffix(".sigmf-data"), np.complex64)
    assert np.array_equal(saved, samples[event.sample - 2400 : event.sample + 2 * 1024 * 128 + analyzer.frame().hop])
    with afterglow.open_history(tmp_path / "h") as history:
        for picture in (analyzer.spectrogram(0, 3, 30), history.spectrogram(0, 3, 30)):
            row, column = np.unravel_index(picture.levels.argmax(), picture.levels.shape)
            assert 1.4 <= picture.times[row] < 1.8 and picture.frequencies[column] == approx(CENTER + 301e3, abs=20)
            assert picture.levels.max() == approx(-30, abs=0.9)


@pytest.mark.parametrize("size", [64, 1024])
def test_a_bands_edges_are_no_emissions(size):
    with opened(0, 0.8 * RATE / 4, fft_size=size, detector=afterglow.EmissionDetector()) as analyzer:
        analyzer.feed(noise(2**22) + tone(2**22, 0.115, -30))
    assert analyzer.emissions() == []


def test_with_rewind_a_new_band_fills_at_once_and_nothing_fires_twice():
    samples = noise(round(2 * RATE), -60)
    samples[round(RATE) :][:240_000] += tone(240_000, 301e3 / RATE, -20)
    with afterglow.Analyzer(RATE, center_frequency=CENTER, rewind=3, trigger=flat(-40)) as analyzer:
        analyzer.feed(samples)
        assert len(analyzer.events()) == 1
        analyzer.set_band(around(300e3, 10e3))
        frame, afresh = (
            analyzer.frame(),
            analyse(samples, sample_rate=RATE, center_frequency=CENTER, band=around(300e3, 10e3)),
        )
        for name in (*TRACES, "waterfall", "waterfall_times"):
            np.testing.assert_allclose(
                getattr(frame, name)[..., 100:-100], getattr(afresh, name)[..., 100:-100], atol=0.05
            )
        assert frame.spectra == afresh.spectra > 100 and analyzer.events() == []
        analyzer.feed(samples)
        assert [event.time for event in analyzer.events()] == approx([3 - 0.03], abs=0.03)
        analyzer.set_band(None)
        assert analyzer.frame().waterfall_times[-1] == approx(4, abs=0.01) and analyzer.frame().max_hold.max() > -21
        assert analyzer.spectrogram(0, 4, 4).seen.any(axis=1).all()


class TestResolutionBandwidth:
    @pytest.mark.parametrize("window", ["blackman-harris", "flat-top", "rectangular"])
    @pytest.mark.parametrize("wanted", [9e3, 10, 0.5])
    def test_it_is_the_coarsest_that_will_do(self, wanted, window):
        frame = afterglow.Analyzer(RATE, resolution_bandwidth=wanted, window=window).frame()
        assert wanted / 2 < frame.noise_bandwidth <= wanted * 1.005
        assert (np.ptp(frame.frequencies) > 0.99 * RATE) == (wanted == 9e3)

    def test_it_follows_the_band_until_a_size_is_set(self):
        with afterglow.Analyzer(RATE, resolution_bandwidth=4.7e3) as analyzer:
            assert analyzer.settings.fft_size == 1024
            analyzer.set_band((0, 100e3))
            assert analyzer.settings.fft_size == 64 and analyzer.frame().noise_bandwidth == approx(4.7e3, rel=0.01)
            analyzer.set_fft_size(1024)
            assert (analyzer.settings.fft_size, analyzer.settings.resolution_bandwidth) == (1024, None)
            with pytest.raises(ValueError, match="resolution_bandwidth must"):
                analyzer.set_resolution_bandwidth(0)
