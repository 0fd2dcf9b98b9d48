"""`remove_dc` and `balance_iq`: the manual's figures, both shapes against the model, and each rule of the learning."""

import json

import model
import numpy as np
import pytest
from gnuradio import afterglow
from gnuradio.afterglow.ui.config import DisplayConfig
from gnuradio.afterglow.ui.view_file import load_view, view_text
from pytest import approx
from support import analyse, as_floats, assert_matches_model, busy, noise, quantised, tone

RATE = 1e6
BOTH = dict(remove_dc=True, balance_iq=True)
OFFSET = 0.06 - 0.08j  # -20 dBFS
IMBALANCE = 10 ** (-25 / 20) * np.exp(1j)
CENTER = 512


def cheap(samples, offset=OFFSET, imbalance=IMBALANCE):
    """What a cheap radio makes of a signal."""
    return (samples + imbalance * samples.conj() + offset).astype(np.complex64)


def after(earlier, later, **settings):
    """The frame of `later` alone, from an analyser that has had `earlier` before it."""
    with afterglow.Analyzer(RATE, overlap=0.25, **settings) as analyzer:
        analyzer.feed(earlier)
        analyzer.set_overlap(0)  # which resets the traces
        analyzer.feed(later)
        return analyzer.frame()


def image_after(earlier, imbalance=0):
    """The dBc of the image of a tone that comes too soon after `earlier` to be learnt from."""
    frame = after(earlier, cheap(tone(1024, 1 / 8, -10), 0, imbalance), balance_iq=True)
    return frame.average[CENTER - 128] - frame.average[CENTER + 128]


def test_the_model_by_hand():
    """A tone has the image that it was given. Its first probes have too few spectra to show that."""
    changes = model.Learner(1024).feed(cheap(tone(20_000, 1 / 8)))
    assert [index for index, *_ in changes[:3]] == [0, 1023, 1023 + int(512 * (1 - 0.618 / 2)) + 2048]
    assert changes[0][1:] == (None, 0) and changes[1][1:] == (approx(OFFSET), 0)
    assert changes[-1][1:] == approx((OFFSET, IMBALANCE))


@pytest.mark.parametrize("dtype", [None, np.int16, np.int8, np.uint8])
@pytest.mark.parametrize("size", [64, 1024, 8192])
def test_spectra_match_the_model(device, size, dtype):
    samples = cheap(busy(max(30_000, 12 * size)))
    fed = quantised(samples, dtype) if dtype else samples
    settings = dict(sample_rate=RATE, fft_size=size, overlap=0.5, **BOTH)
    assert_matches_model(analyse(fed, 5, **settings), as_floats(fed) if dtype else samples, **settings)


def test_spectra_in_parts_match_the_model(device):
    samples = cheap(busy(5 * 2**16))
    settings = dict(sample_rate=RATE, fft_size=2**16, overlap=0, **BOTH)
    assert_matches_model(analyse(samples, **settings), samples, **settings)


@pytest.mark.parametrize(("band", "decimation"), [((-4e4, 14e4), 4), ((-2e3, 2e4), 32)])
@pytest.mark.parametrize("dtype", [None, np.uint8])
def test_a_band_matches_the_model(device, band, decimation, dtype):
    samples = cheap(busy(200_000) + tone(200_000, -0.01, -10))
    fed = quantised(samples, dtype) if dtype else samples
    values = as_floats(fed) if dtype else samples
    frame = analyse(fed, 9, sample_rate=RATE, band=band, overlap=0.5, **BOTH)
    changes = model.settled(model.Learner(1024 * decimation).feed(values), 1024 * decimation)
    converted, _ = model.down_convert(values, sum(band) / 2 / RATE, decimation, changes=changes)
    expected = model.analyse(converted, RATE / decimation, 0.5)
    assert frame.spectra == expected.spectra
    for name in ("average", "max_hold"):
        np.testing.assert_allclose(getattr(frame, name)[110:-110], getattr(expected, name)[110:-110], atol=0.01)


@pytest.mark.parametrize(
    "settings",
    [
        {},
        dict(window="rectangular", overlap=0),
        dict(window="hann", fft_size=8192),
        dict(band=(-2e4, 2e4), window="hann"),
        dict(sweep=(-RATE / 2, RATE / 2), window="hann"),
    ],
    ids=str,
)
def test_the_offset_is_40_db_down_in_every_spectrum_and_a_tone_3_bins_off_stays(settings):
    frequencies = analyse(np.zeros(0), sample_rate=RATE, **settings).frequencies
    middle = len(frequencies) // 2
    signal = noise(400_000, -70) + tone(400_000, frequencies[middle + 3] / RATE, -30)
    frame = analyse(cheap(signal, imbalance=0), sample_rate=RATE, remove_dc=True, **settings)
    assert frame.max_hold[middle] < -60
    assert [frame.min_hold[middle + 3], frame.max_hold[middle + 3]] == approx([-30, -30], abs=0.1)


@pytest.mark.parametrize("band", [None, (-14e4, 14e4)])
@pytest.mark.parametrize("signal", ["tone", "wide", "beside AM"])
def test_an_image_is_60_db_down_after_2_to_the_21(signal, band):
    count = 2**21 + 2**15
    wanted = tone(count, 0.1, -10)
    if signal == "wide":
        wanted *= np.exp(40j * np.sin(2e-3 * np.arange(count)))  # FM, 13 kHz to either side
    elif signal == "beside AM":
        wanted += 0.3 + 0.2 * tone(count, 0.05).real
    samples = cheap(wanted + noise(count, -70))
    frame = after(samples[: 2**21], samples[2**21 :], band=band, balance_iq=True)
    own = afterglow.measure.band_power(frame, 8e4, 12e4)
    assert own == approx(-10, abs=0.01)
    assert afterglow.measure.band_power(frame, -12e4, -8e4) < own - 60


@pytest.mark.parametrize("level", [-200, -40], ids=["noise", "a weak tone"])
def test_it_is_as_far_down_for_a_signal_that_comes_only_then(level):
    assert image_after(cheap(noise(2**21) + tone(2**21, 0.3, level)), IMBALANCE) < -60


def test_noise_from_behind_the_mixer_does_not_dilute_it():
    assert image_after(cheap(tone(2**21, 0.3, -30)) + noise(2**21, seed=3), IMBALANCE) < -50


def bpsk(count, samples_per_symbol):
    symbols = np.random.default_rng(1).choice([-0.1, 0.1], count // samples_per_symbol)
    return np.repeat(symbols, samples_per_symbol) * np.exp(0.7j)


def clicks(count):
    samples = noise(count, -80)
    samples[100:120] += noise(20, 0, seed=4)
    return samples


CLEAN = {
    "noise": lambda count: noise(count),
    "silence": lambda count: np.zeros(count),
    "real samples": lambda count: busy(count).real,
    "AM at the centre": lambda count: 0.3 + 0.2 * tone(count, 0.05).real + noise(count),
    "BPSK at the centre": lambda count: bpsk(count, 64) + noise(count, -50),
    "weak BPSK at the centre": lambda count: bpsk(count, 8) + noise(count, -10),
    "tones on BPSK": lambda count: bpsk(count, 1) + sum(tone(count, each / 64, -23) for each in range(3, 30, 2)),
    "a click": clicks,
    "a pure tone near the centre": lambda count: tone(count, 6 / 1024),
    "invalid samples": lambda count: np.where(np.arange(count) % 5000 == 7, np.nan, noise(count)),
}


@pytest.mark.parametrize("name", CLEAN)
def test_a_clean_stream_teaches_no_imbalance(name):
    assert image_after(CLEAN[name](256_000)) < -120


def test_a_stretch_of_real_samples_does_not_undo_what_has_been_learnt():
    samples = cheap(tone(2**18, 0.2, -10) + noise(2**18, -70), 0)
    samples[2**16 :] = samples[2**16 :].real
    assert image_after(samples, IMBALANCE) < -45


def test_a_click_does_not_undo_what_has_been_learnt():
    samples = cheap(tone(2**18, 0.2, -40) + noise(2**18, -80), 0)
    samples[2**16 :: 2**14] += 30
    samples[2**16 + 1 :: 2**14] += 30j
    samples[2**16 + 3 :: 2**14] -= 20
    assert image_after(samples, IMBALANCE) < -45


@pytest.mark.parametrize("value", [np.nan, 1e15])
def test_learning_goes_on_after_invalid_samples(value):
    samples = cheap(tone(2**18, 0.2, -10) + noise(2**18, -70))
    samples[100] = value
    frame = after(samples, cheap(tone(1024, 1 / 8, -10)), **BOTH)
    assert frame.average[[CENTER - 128, CENTER]].max() < -70


def test_what_is_left_of_the_offset_lies_far_under_the_noise_of_a_long_window():
    """The noise stops, so that the frame shows it."""
    size = 2**16
    frame = after(cheap(noise(2**22), imbalance=0), np.full(size, OFFSET), fft_size=size, remove_dc=True)
    noise_in_a_bin = -40 + 10 * np.log10(2 / size)
    assert frame.average[size // 2] < noise_in_a_bin - 14


def test_no_hole_or_line_is_left_at_the_centre():
    signal = noise(2**21)
    clean = analyse(signal, sample_rate=RATE).average
    for samples in (signal, cheap(signal, imbalance=0)):
        np.testing.assert_allclose(analyse(samples, sample_rate=RATE, remove_dc=True).average, clean, atol=0.3)


def test_bursts_across_the_centre_leave_no_line_behind():
    count = 2**21
    is_burst = np.arange(count) % 150_000 < 75_000
    samples = cheap(noise(count, -70) + is_burst * noise(count, -10, seed=1), 0.003, 0)
    frame = after(samples, cheap(noise(2**16, -70, seed=2), 0.003, 0), remove_dc=True)
    assert frame.average[CENTER] < frame.average[100] + 3


def test_a_carrier_that_was_on_the_centre_leaves_no_line_behind():
    count = 2**21
    is_on = np.arange(count) % 150_000 < 75_000
    samples = cheap(noise(count, -70) + is_on * tone(count, 20 / RATE, -10), 0.003, 0)
    frame = after(samples, cheap(noise(2**16, -70, seed=2), 0.003, 0), remove_dc=True)
    assert frame.average[CENTER] < frame.average[100] + 3


def test_a_carrier_beside_the_centre_is_not_taken_for_an_offset():
    """It is 20 Hz off, so that each probe finds it steady."""
    samples = tone(2**22, 20 / RATE, -10) + noise(2**22)
    frame = after(samples[: 2**20], samples[2**20 :], remove_dc=True)
    assert [frame.min_hold[CENTER], frame.max_hold[CENTER]] == approx([-10, -10], abs=0.1)


def test_a_step_of_the_offset_is_followed_from_the_next_probe():
    """A strong signal makes it, as on real air."""
    quiet = cheap(noise(2**21, -60), 0.003, 0)
    loud = cheap(noise(2**20, -60) + tone(2**20, 0.1, -3), 0.003j, 0)
    assert after(np.append(quiet, loud), loud[: 2**15], remove_dc=True).average[CENTER] < -85


@pytest.mark.parametrize("settings", [{}, dict(band=(-2e4, 2e4))], ids=str)
def test_the_cuts_of_the_stream_make_no_difference(settings):
    samples = cheap(busy(300_000))
    whole = analyse(samples, sample_rate=RATE, **BOTH, **settings)
    cut = analyse(samples, 300, sample_rate=RATE, **BOTH, **settings)
    assert cut.spectra == whole.spectra
    np.testing.assert_allclose(cut.average[110:-110], whole.average[110:-110], atol=0.007)


@pytest.mark.parametrize("step", [1e6, 1e6 + 300], ids=["on the bins", "between them"])
def test_each_tuning_of_a_sweep_keeps_its_own(step):
    """A visit is too short to learn the imbalance from."""
    faults = {0: (OFFSET, IMBALANCE), step: (-OFFSET, 1j * IMBALANCE)}
    with afterglow.Analyzer(RATE, sweep=(-5e5, 15e5), **BOTH) as analyzer:
        for turn in range(12):
            if turn == 11:
                analyzer.set_overlap(0.5)  # which resets the traces
            for center, fault in faults.items():
                analyzer.set_center_frequency(center)
                analyzer.feed(cheap(tone(3000, 1 / 8, -10) + noise(3000, -70, turn), *fault))
        levels = analyzer.frame().max_hold.reshape(2, -1)
    assert levels[:, CENTER + 128] == approx([-10, -10], abs=0.4)
    assert levels[:, [CENTER - 128, CENTER]].max() < -70


@pytest.mark.parametrize("settings", [{}, dict(band=(-2e4, 14e4))], ids=str)
def test_the_past_afresh_is_what_was_shown_and_its_samples_are_as_they_came(tmp_path, settings):
    samples = cheap(busy(2**19))
    samples.tofile(tmp_path / "cheap.cf32")
    settings = dict(overlap=0, **BOTH, **settings)
    with afterglow.Analyzer(RATE, waterfall_span=0.6, **settings) as analyzer:
        analyzer.feed(samples)
        shown = analyzer.frame()
    times = shown.waterfall_times[-41], shown.waterfall_times[-1], 40
    with afterglow.Analyzer(RATE, rewind=0.3, waterfall_span=100, **settings) as analyzer:
        analyzer.feed(samples)
        rewound = analyzer.spectrogram(*times)
        assert np.array_equal(analyzer.cut(0.4, 0.5).samples, samples[400_000:500_000])
    with afterglow.open_recording(tmp_path / "cheap.cf32", sample_rate=RATE) as recording:
        recorded = recording.spectrogram(*times, **settings)
    for picture in (rewound, recorded):
        np.testing.assert_allclose(picture.levels[:, 110:-110], shown.waterfall[-41:-1, 110:-110], atol=0.02)


def test_a_new_band_is_filled_with_compensated_samples_only():
    samples = cheap(noise(2**18, -70))
    with afterglow.Analyzer(RATE, rewind=1) as analyzer:
        analyzer.feed(samples)
        analyzer.set_remove_dc(True)
        analyzer.feed(samples)
        analyzer.set_band((-2e4, 2e4))
        frame = analyzer.frame()
    assert frame.spectra > 50 and frame.max_hold.max() < -80


def test_the_flags(command, tmp_path):
    cheap(tone(2**17, 0.1, -10) + noise(2**17, -70)).tofile(tmp_path / "a.cf32")
    arguments = "measure", "a.cf32", "--sample-rate", "1M", "--remove-dc", "--balance-iq"
    report = json.loads(command(*arguments, "--json")[1])
    assert report["remove_dc"] and report["balance_iq"]
    assert all(abs(peak["frequency"]) > 5e3 for peak in report["peaks"] if peak["level"] > -70)
    assert "DC removed, I/Q balanced" in command(*arguments)[1]


def test_a_view_keeps_only_those_that_are_on(tmp_path):
    settings = afterglow.Analyzer(RATE, remove_dc=True).settings
    (tmp_path / "view.json").write_text(view_text(DisplayConfig(), settings))
    _, saved = load_view(tmp_path / "view.json")
    assert saved["remove_dc"] and "balance_iq" not in saved


@pytest.mark.parametrize("keyword", BOTH)
def test_ready_made_spectra_refuse_them(keyword):
    with pytest.raises(ValueError, match=f"{keyword} needs samples"):
        afterglow.sink_vf(RATE, spectrum_rate=10, **{keyword: True})
