"""The detector's kernels against the model, and its thresholds against noise."""

import math

import model
import numpy as np
import pytest
from gnuradio import afterglow
from gnuradio.afterglow.core.interval import BoxLimits
from gnuradio.afterglow.stages.detector import finder
from gnuradio.afterglow.stages.detector.statistics import NoiseModel
from pytest import approx
from support import noise, tone


def test_the_model_on_a_cell_worked_by_hand():
    lines, thresholds = np.ones((4, 64)), np.full((1, 2, 5), 3.0)
    lines[2, 17], lines[:, 48:] = 9, 3.5
    thresholds[0, :, :2] = 5
    kinds, powers = model.candidates(lines, np.ones(64), np.ones(1), thresholds)
    assert (kinds.tolist(), powers.tolist()) == ([[-1, 0, -1, 2]], [[0, 9, 0, 3.5]])


def check_box_sums(interval, lines, random, tolerance):
    """Boxes at random, and those that hold all, only the first value, and only the last."""
    length, size = lines.shape
    limits = [(0, length, 0, size), (0, 1, 0, 1), (length - 1, length, size - 1, size)]
    for _ in range(40):
        limits.append([end for whole in lines.shape for end in np.sort(random.choice(whole + 1, 2, replace=False))])
    boxes = [lines[start:stop, low:high] for start, stop, low, high in limits]
    weights = [random.random(len(box)) for box in boxes]
    columns = BoxLimits(*np.transpose(limits))
    across = np.concatenate([box.sum(axis=1) for box in boxes])
    along = np.concatenate([weight @ box for weight, box in zip(weights, boxes, strict=True)])
    np.testing.assert_allclose(interval.sums_across(columns), across, **tolerance)
    np.testing.assert_allclose(interval.sums_along(columns, np.concatenate(weights)), along, **tolerance)


@pytest.mark.parametrize(
    ("size", "hop", "length"), [(64, 16, 1024), (128, 128, 64), (1024, 256, 1024), (1024, 32, 256), (8192, 2048, 64)]
)
def test_intervals_and_candidates(device, monkeypatch, size, hop, length):
    """Four whole intervals and part of a fifth, fed in pieces, with an invalid sample."""
    random, stride = np.random.default_rng(size + hop), max(1, size // 8 // hop)
    step, seen = hop * stride, []
    samples = noise(size + round(4.3 * length) * step, -40, seed=size)
    samples += tone(len(samples), 0.21, -40 - 10 * math.log10(size) + 3)
    samples[(3 * length + 40) * step :][: 2 * size] += tone(2 * size, -0.3, -10)
    samples[20 * step : 60 * step] *= 1.2
    samples[length * step + 9 * size] = np.nan
    lines = np.nan_to_num(model.power_spectra(samples, size, step, "blackman-harris"))
    floor = 2e-4 / size * np.linspace(0.9, 1.1, size)

    def check(_, interval):
        expected = np.zeros((length, size))
        expected[: interval.filled] = lines[len(seen) * length :][: interval.filled]
        tolerance = dict(rtol=0.003, atol=1e-3 * floor[0])
        check_box_sums(interval, expected, random, tolerance)
        np.testing.assert_allclose(interval.blocks, expected.reshape(16, -1, size).mean(axis=1), **tolerance)
        np.testing.assert_allclose(interval.shares, expected.any(axis=1).reshape(16, -1).mean(axis=1), atol=1e-6)

        gains = random.uniform(0.95, 1.05, sum(interval.levels) // 4)
        thresholds = NoiseModel("blackman-harris", size, step).thresholds(len(interval.levels), 1e-2)
        words = interval.candidates(floor, gains, thresholds)
        kinds, powers = model.candidates(expected, floor, gains, thresholds)
        words = np.zeros(kinds.shape, np.uint32) if words is None else words
        # Rounding decides between cells that are all but level.
        agrees = np.where(words, words.astype(int) & 15, -1) == kinds
        assert (~agrees).sum() <= 0.03 * (kinds >= 0).sum() + 1
        np.testing.assert_allclose(words.view(np.float32)[agrees], powers[agrees], rtol=0.003)
        # A search that finds nothing is repeated three intervals on. Only the burst is over these thresholds.
        assert interval.is_quiet == (len(seen) == 4)
        assert (interval.candidates(floor, gains, np.full(thresholds.shape, 1e3)) is None) == (len(seen) != 3)
        seen.append(kinds)
        return []

    monkeypatch.setattr(finder.EmissionFinder, "add", check)
    settings = dict(fft_size=size, overlap=1 - hop / size, detector=afterglow.EmissionDetector())
    with afterglow.Analyzer(length * step / finder.INTERVAL_SECONDS, **settings) as analyzer:
        for piece in np.split(samples, np.sort(random.integers(len(samples), size=5))):
            analyzer.feed(piece)
    assert len(seen) == 5 and len(np.unique(np.concatenate(seen))) >= 5


@pytest.mark.parametrize(
    ("window", "hop"), [("blackman-harris", 16), ("hann", 32), ("flat-top", 8), ("rectangular", 64)]
)
def test_noise_crosses_a_threshold_no_more_often_than_stated_nor_far_less(window, hop):
    size, chance = 64, 1e-4
    theory = NoiseModel(window, size, hop)
    power = model.power_spectra(noise(size + hop * (2**16 - 1), 0, seed=hop), size, hop, window)
    power /= power.mean()
    crossings = expected = 0
    for lines, bins in ((1, 1), (1, 4), (4, 1), (4, 4), (1, 16), (16, 1)):
        means = power.reshape(-1, lines, size // bins, bins).mean(axis=(1, 3))
        assert means.var() == approx(theory.variance(lines, bins), rel=0.05)
        count = (means > theory.threshold(lines, bins, chance)).sum()
        assert count < chance * means.size + 5 * math.sqrt(chance * means.size)
        crossings, expected = crossings + count, expected + chance * means.size
    assert 0.25 * expected < crossings < 1.15 * expected
