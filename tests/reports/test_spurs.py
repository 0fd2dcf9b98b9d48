"""Spurs and the margin under a mask, against transmitters with a known truth."""

import pickle
from dataclasses import replace

import numpy as np
import pytest
from gnuradio import afterglow
from gnuradio.afterglow.core.windows import WINDOWS, noise_bins
from gnuradio.afterglow.measure import margin, spurs
from gnuradio.afterglow.transmitter.spurs import purity_of
from pytest import approx
from transmitters import RATE, frame_of, line, wander, white

COUNT = 2**17
LEAKY = "rectangular", "hamming"  # whose side lobes hide weak spurs all over the span


def on_a_skirt(seed, size, window):
    """Samples of a carrier with phase noise, and the dBc of its spurs by their Hz. They stand 15 to 35 dB out."""
    random = np.random.default_rng(seed)
    count = 256 * size
    width = RATE / size

    def law(offsets):
        return -62 - 10 * np.log10(width) - (20, 30)[seed % 2] * np.log10(np.maximum(offsets / width, 0.25) / 8)

    carrier = random.uniform(-0.2, 0.2) * RATE
    samples = line(count, carrier, -10, phase=wander(count, RATE, law, random))
    samples += white(count, -105 + 10 * np.log10(size), random)
    bins = random.uniform([8, -20, 25, -55], [12, -12, 40, -40])
    if seed % 2:
        bins = 4 * np.rint(bins / 4)  # so that each keeps its phase to the carrier's leakage
    noise = 10 * np.log10((10 ** (law(abs(bins) * width) / 10) * width + 10**-9.5) * noise_bins(window, size))
    truth = dict(zip(carrier + bins * width, noise + random.uniform(15, 35, 4), strict=True))
    for frequency, dbc in truth.items():
        samples += line(count, frequency, dbc - 10, phase=random.uniform(0, 7))
    return samples, truth


@pytest.mark.parametrize(("window", "size"), [*((window, 1024) for window in WINDOWS), ("blackman-harris", 256)])
def test_spurs_on_a_carriers_skirt_are_within_a_third_of_a_decibel_or_known_to_be_hidden(window, size):
    for seed in range(4):
        samples, truth = on_a_skirt(seed, size, window)
        purity = purity_of(frame_of(samples, window=window, fft_size=size, overlap=(0, 0.5, 0.75)[seed % 3]))
        assert purity.carrier.level == approx(-10, abs=0.15)
        assert [spur.dbc for spur in purity.spurs] == sorted((spur.dbc for spur in purity.spurs), reverse=True)
        for spur in purity.spurs:
            nearest = min(truth, key=lambda frequency: abs(frequency - spur.frequency))
            assert spur.frequency == approx(nearest, abs=(0.5 if window in LEAKY else 0.2) * RATE / size)
            assert spur.dbc == approx(truth.pop(nearest), abs=0.3)
        for frequency, dbc in truth.items():
            assert window in LEAKY and dbc - 10 < np.interp(frequency, purity.frequencies, purity.faintest) + 1


@pytest.mark.parametrize("overlap", [0, 0.75])
def test_the_rectangular_window_gives_the_right_figure_or_none(overlap):
    random = np.random.default_rng(2)
    errors = []
    with afterglow.Analyzer(RATE, window="rectangular", overlap=overlap) as analyzer:
        for trial in range(60):
            carrier = random.uniform(-100, 100)
            bins = 4 * random.integers(3, 80) + (trial % 2) * random.uniform(0, 4)  # in step with its leakage, or not
            dbc = random.uniform(-60, -10)
            samples = line(2**15, carrier, 0, 1024) + line(2**15, carrier + bins, dbc, 1024, random.uniform(0, 7))
            analyzer.reset()
            analyzer.feed(samples + white(2**15, -60, random))
            errors += [spur.dbc - dbc for spur in spurs(analyzer.frame())]
    assert len(errors) > 10 and np.abs(errors).max() < 0.3


@pytest.mark.parametrize("window", WINDOWS)
def test_noise_side_lobes_and_rounding_give_none(window):
    random = np.random.default_rng(1)
    with afterglow.Analyzer(RATE, window=window) as analyzer:
        for count in (1024, 5000, 50_000):
            for level, noise in ((-10, -300), (-10, -100), (-10, -60), (-10, -25), (-300, -40)):
                analyzer.reset()
                analyzer.feed(line(count, random.uniform(-0.5, 0.5) * RATE, level) + white(count, noise, random))
                purity = purity_of(analyzer.frame())
                assert (purity.spurs, bool(purity.carrier)) == ([], level > noise)


@pytest.mark.parametrize("window", WINDOWS)
def test_the_image_and_dc_are_named_with_every_window(window):
    lines = {100.3e3: -10, 311e3: -20, 0: -25, -100.3e3: -30}
    samples = sum(line(COUNT, *each) for each in lines.items()) + white(COUNT, -60, np.random.default_rng(0))
    found = pickle.loads(pickle.dumps(spurs(frame_of(samples, window=window, center_frequency=1e8, level_offset=7))))
    assert [spur.kind for spur in found] == [None, "DC", "image"]
    assert [spur.frequency - 1e8 for spur in found] == approx([311e3, 0, -100.3e3], abs=50)
    np.testing.assert_allclose([spur[1:] for spur in found], [(-13, -10), (-18, -15), (-23, -20)], atol=0.3)


def test_real_samples_have_harmonics_once_and_their_dc_is_no_carrier():
    lines = {130.3e3: -20, 260.6e3: -50, 390.9e3: -60, 651.5e3: -70}
    samples = sum(line(COUNT, *each) for each in lines.items()) + white(COUNT, -70, np.random.default_rng(0))
    found = spurs(frame_of(samples.real + 0.5))
    assert [spur.kind for spur in found] == ["DC", "harmonic 2", "harmonic 3", "harmonic 5"]
    assert [spur.dbc for spur in found[1:]] == approx([-30, -40, -50], abs=0.3)
    assert found[-1].frequency == approx(348.5e3, abs=50)


@pytest.mark.parametrize("duty", [1, 0.02])
def test_dbc_are_of_all_of_a_modulated_carrier_and_its_ripples_are_no_lines(duty):
    random = np.random.default_rng(0)
    signal = np.fft.ifft(np.fft.fft(white(COUNT, 0, random)) * (abs(np.fft.fftfreq(COUNT) - 0.1) < 0.05))
    signal *= np.roll(np.arange(COUNT) < duty * COUNT, 5000)
    power = 10 * np.log10(np.mean(abs(signal) ** 2))
    samples = signal + line(COUNT, 0, power - 10) + line(COUNT, -3e5, power - 45) + white(COUNT, power - 50, random)
    assert [spur.dbc for spur in spurs(frame_of(samples))] == approx([-10, -45], abs=0.3)


def test_a_carrier_that_drifts_over_many_bins_keeps_its_power():
    drifting = line(COUNT, 1e5, -10, phase=np.pi * 0.03 * np.arange(COUNT) ** 2 / COUNT)
    samples = drifting + line(COUNT, -2e5, -60) + white(COUNT, -60, np.random.default_rng(0))
    assert [spur.dbc for spur in spurs(frame_of(samples))] == approx([-50], abs=0.3)


def test_the_tones_of_fsk_are_its_carrier():
    random = np.random.default_rng(0)
    steps = np.repeat(random.choice([-0.05, 0.05], COUNT // 256), 256)
    samples = line(COUNT, 2e5, -10, phase=np.cumsum(steps)) + line(COUNT, -3e5, -50) + white(COUNT, -50, random)
    assert [spur.dbc for spur in spurs(frame_of(samples)) if spur.dbc > -45] == approx([-40], abs=0.3)


def test_a_comb_is_listed_whole():
    teeth = 6.3 * RATE / 1024 * np.arange(1, 40)
    samples = line(COUNT, 0, -10) + sum(line(COUNT, each, -50, phase=each) for each in teeth)
    found = spurs(frame_of(samples + white(COUNT, -60, np.random.default_rng(0))))
    assert sorted(spur.frequency for spur in found) == approx(teeth, abs=100)
    assert [spur.dbc for spur in found] == approx([-40] * 39, abs=0.3)


def test_a_band_and_a_sweep_have_their_own_spurs():
    random = np.random.default_rng(0)
    samples = line(2**20, 1e5, -10) + line(2**20, 103e3, -70) + line(2**20, 112e3, -40) + white(2**20, -50, random)
    assert [spur.dbc for spur in spurs(frame_of(samples, band=(90e3, 110e3)))] == approx([-60], abs=0.3)
    with afterglow.Analyzer(RATE, sweep=(-0.5e6, 3e6)) as analyzer:  # whose top is never visited
        for center, level in ((0, -10), (1e6, -55)):
            analyzer.set_center_frequency(center)
            analyzer.feed(line(COUNT, 1.234e5, level) + white(COUNT, -60, random))
        (spur,) = spurs(analyzer.frame())
    assert spur == approx((1.1234e6, -55, -45), rel=1e-4, abs=0.3)


@pytest.mark.parametrize("window", WINDOWS)
def test_a_tone_between_two_bins_does_not_slip_under_a_mask(window):
    least = margin(frame_of(line(2**14, 100.45 * RATE / 1024, -20), window=window), [(0, -20.1), (2e5, -20.1)])
    assert least.db == approx(-0.1, abs=0.03)


def test_the_margin_is_the_least_under_a_mask_or_its_file(tmp_path):
    samples = line(COUNT, 125e3, -20) + line(COUNT, -250e3, -50) * (np.arange(COUNT) < COUNT / 10)
    frame = frame_of(samples)
    mask = [(-4e5, -54), (0, -54), (0, -20), (250e3, 0)]
    assert margin(frame, mask) == approx((6, -250e3), abs=0.3)
    assert margin(frame, mask, trace="max_hold") == approx((-4, -250e3), abs=0.01)
    (tmp_path / "mask.csv").write_text("0,-20\n250k,0\n")
    assert margin(frame, tmp_path / "mask.csv") == approx((10, 125e3), abs=0.01)
    with pytest.raises(ValueError, match="covers no bin"):
        margin(frame, [(1e8, 0), (2e8, 0)])


def test_one_deep_fade_in_a_sweeps_last_bin_does_not_lower_the_faintest_spur():
    random = np.random.default_rng(0)
    with afterglow.Analyzer(RATE, sweep=(-0.5e6, 1.2e6)) as analyzer:
        for center, count in ((0, 200_000), (1e6, 5000)):
            analyzer.set_center_frequency(center)
            analyzer.feed(line(count, -1.234e5, -10) + white(count, -60, random))
        frame = analyzer.frame()
    min_hold = frame.min_hold.copy()
    min_hold[-1] -= 40
    faded = purity_of(replace(frame, min_hold=min_hold))
    assert faded.faintest[-3:] == approx(purity_of(frame).faintest[-3:], abs=2)  # the median moves by a rank


@pytest.mark.parametrize(
    ("rises", "count"), [(np.linspace(0, 7, 13), 0), ([1, 8, 16, 19], 1)], ids=["splatter", "half of a tone"]
)
def test_what_a_sweeps_seam_cuts_off_is_a_spur_only_if_it_has_a_tones_flank(rises, count):
    random = np.random.default_rng(1)
    with afterglow.Analyzer(RATE, sweep=(-0.5e6, 1.2e6)) as analyzer:
        for center in (0, 1e6):
            analyzer.set_center_frequency(center)
            analyzer.feed((center == 0) * line(200_000, -1.234e5, -10) + white(200_000, -60, random))
        frame = analyzer.frame()
    seam = frame.frequencies.searchsorted(0.5e6)
    raised = np.zeros(len(frame.frequencies), np.float32)  # dB
    raised[seam - len(rises) : seam] = rises
    traces = {name: getattr(frame, name) + raised for name in ("average", "max_hold", "min_hold")}
    assert len(spurs(replace(frame, **traces))) == count
