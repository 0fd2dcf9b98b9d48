"""`correction`, in every level."""

import json

import model
import numpy as np
import pytest
from gnuradio import afterglow
from pytest import approx
from support import TRACES, analyse, busy, flat, noise, tone

POINTS = [(-2e5, -10), (0, 5), (1e5, 5), (1e5, 20), (3e5, 12)]


@pytest.mark.parametrize("size", [64, 1024, 8192])
def test_traces_rows_and_density(device, size):
    samples = busy(30 * size)
    settings = dict(sample_rate=1e6, fft_size=size, overlap=0.5, reference_level=20)
    frame = analyse(samples, 3, correction=POINTS, **settings)
    expected = model.analyse(samples, **settings)
    added = np.interp(frame.frequencies, *np.array(POINTS).T)
    for name in set(TRACES) - {"min_hold"}:
        np.testing.assert_allclose(getattr(frame, name), getattr(expected, name) + added, atol=0.012)
    levels = model.decibels(model.power_spectra(samples, size, size // 2, "blackman-harris")) + added
    columns = levels.reshape(len(levels), min(size, 4096), -1).max(axis=2)
    np.testing.assert_allclose(frame.waterfall.max(axis=0), columns.max(axis=0), atol=0.012)
    strongest = columns.mean(axis=0).argmax()
    assert frame.levels @ frame.density[:, strongest] == approx(columns[:, strongest].mean(), abs=0.3)


def test_silence_stays_at_the_floor_and_huge_levels_stay_valid(device):
    assert (analyse(np.zeros(2048), sample_rate=1e6, correction=[(0, 100)]).max_hold == -200).all()
    frame = analyse(np.full(2048, 1e9), sample_rate=1e6, correction=[(0, 100)])
    assert frame.invalid_spectra == 0 and frame.max_hold.max() == approx(200, abs=0.01)


def test_it_stays_at_its_frequencies_through_a_retune_and_a_band():
    with afterglow.Analyzer(1e6, correction=[(1e6, 0), (0, 10)], level_offset=-30) as analyzer:
        for change, value, expected in (
            ("center_frequency", 25e4, 5),
            ("band", (49e4, 52e4), 5),
            ("correction", None, 0),
        ):
            getattr(analyzer, f"set_{change}")(value)
            analyzer.feed(tone(50_000, 0.25, -20))
            assert afterglow.measure.peaks(analyzer.frame(), 1)[0].level == approx(expected - 50, abs=0.01)


def test_masks_history_and_emissions(device):
    """Its steps are no emissions."""
    samples = noise(400_000, -50)
    for first, cycles in ((200_000, 0.25), (300_000, -0.25)):
        samples[first:][:20_000] += tone(20_000, cycles, -30)
    stages = dict(trigger=flat(-25), detector=afterglow.EmissionDetector())
    with afterglow.Analyzer(1e6, correction=POINTS, **stages) as analyzer:
        analyzer.feed(samples)
        floor = analyzer.frame().noise_floor
    assert [event[2:4] for event in analyzer.events()] == [approx((25e4, -16), abs=0.1)]
    assert [each.power for each in analyzer.emissions()] == approx([-16, -40], abs=0.2)
    assert analyzer.spectrogram(0, 0.4, 1).levels[0, [256, 768]] == approx([-40, -16], abs=0.1)
    assert floor[[256, 768]] == approx([-87.1, -63.1], abs=0.5)


def test_a_file_and_the_flag(command, tmp_path):
    (tmp_path / "antenna.csv").write_text(
        "Frequency (MHz);Antenna factor (dB/m)\r\n99,5;12,5\r\n100,5;14,5\r\n", "utf-8-sig"
    )
    assert afterglow.Analyzer(1e6, correction=tmp_path / "antenna.csv").settings.correction == (
        (99.5e6, 12.5),
        (100.5e6, 14.5),
    )
    tone(9000, 0.25, -20).tofile(tmp_path / "a.cf32")
    arguments = "measure", "a.cf32", "--sample-rate", "1M", "--center-frequency", "100M", "--correction", "antenna.csv"
    report = json.loads(command(*arguments, "--json")[1])
    assert report["corrected"] and report["peaks"][0]["level"] == approx(-6, abs=0.01)
    assert "with the correction" in command(*arguments)[1]


@pytest.mark.parametrize(
    ("value", "words"),
    [
        (3, "correction must be"),
        ([(0, 101)], "correction point 1 must"),
        ("nowhere.csv", "correction nowhere.csv cannot"),
    ],
)
def test_a_bad_one_is_refused(value, words):
    with pytest.raises(ValueError, match=words):
        afterglow.Analyzer(1e6, correction=value)
