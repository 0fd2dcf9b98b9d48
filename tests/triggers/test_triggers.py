"""Events, from both kernel shapes against the model."""

import math

import model
import numpy as np
import pytest
from gnuradio import afterglow
from gnuradio.afterglow.core.samples import SampleBlock
from gnuradio.afterglow.core.settings import FFT_SIZES
from gnuradio.afterglow.opencl import limit_test
from gnuradio.afterglow.runtime.session import Session
from gnuradio.afterglow.runtime.settings import SessionSettings
from gnuradio.afterglow.stages.trigger import learnt_mask
from pytest import approx
from support import analyse, bursts, flat, noise, tone, watch


def check(samples, trigger, cuts=7, seed=0, **settings):
    """A level right at a limit may count on either side, so the limit is nudged until every decision is clear."""
    spectra = model.valid_spectra(samples, **settings)
    for _ in range(200):
        expected, clearance = model.events(spectra, trigger)
        if clearance > 0.006:
            break
        if "mask" in trigger:
            trigger = trigger | {"mask": [(frequency, level + 0.013) for frequency, level in trigger["mask"]]}
        else:
            trigger = trigger | {"levels": np.add(trigger["levels"], 0.013)}
    kind = afterglow.MaskTrigger if "mask" in trigger else afterglow.DensityTrigger
    events = watch(samples, kind(**trigger), cuts, seed, **settings)
    assert [event.sample for event in events] == [sample for sample, _, _ in expected]
    assert [event.time for event in events] == approx([sample / settings["sample_rate"] for sample, _, _ in expected])
    assert [event.frequency for event in events] == [frequency for _, frequency, _ in expected]
    assert [event.level for event in events] == approx([level for _, _, level in expected], abs=0.01)
    assert events == watch(samples, kind(**trigger), 0, **settings)
    return events


@pytest.mark.parametrize("size", FFT_SIZES)
def test_every_size(device, size):
    samples, _ = bursts(5, 2 * size, 7 * size, size, seed=size)
    trigger = dict(mask=[(9.4e6, -45), (10e6, -30), (10.6e6, -50)], holdoff=0, post=3 * size / 1e6)
    assert len(check(samples, trigger, sample_rate=1e6, center_frequency=10e6, fft_size=size, overlap=0.5)) == 5


@pytest.mark.parametrize("seed", range(16))
def test_random_masks_holdoffs_and_invalid_spectra(device, seed):
    random = np.random.default_rng(seed)
    size = int(random.choice([64, 1024, 8192]))
    hop = int(random.choice([size // 64, size // 4, size - 1]))
    samples, _ = bursts(12, int(random.integers(size, 3 * size)), 5 * size, size, seed)
    samples[random.integers(len(samples), size=seed % 4)] = np.nan
    offset = float(random.choice([0, -13.7]))
    mask = list(zip(np.sort(random.uniform(-6e5, 6e5, 6)), offset + random.uniform(-55, -25, 6), strict=True))
    holdoff, post = random.choice([0, 0.3, 2, 6, 11], 2) * size / 1e6
    settings = dict(sample_rate=1e6, fft_size=size, overlap=1 - hop / size, level_offset=offset)
    assert check(samples, dict(mask=mask, holdoff=holdoff, post=post), 30, seed, **settings)


def test_noise_that_keeps_crossing_the_mask_over_many_batches(device, monkeypatch):
    monkeypatch.setattr(limit_test, "_BATCHES", 1)
    settings = dict(sample_rate=1e6, fft_size=64, overlap=63 / 64, waterfall_span=1e-3)
    events = watch(samples := noise(150_000), trigger := flat(-46, holdoff=2e-4, post=1e-5), 0, **settings)
    assert len(events) > 100 and events == watch(samples, trigger, 50, **settings)


@pytest.mark.parametrize("overlap", [0, 0.75])
def test_bursts_of_the_intercept_time_beside_a_louder_carrier(device, overlap):
    hop = round(1024 * (1 - overlap))
    samples, starts = bursts(150, 1024 + hop - 1, 6000, 1024, seed=5, cycles=(-0.45, 0.1), levels=(-30, -30))
    carrier = tone(len(samples), 0.25, -3)
    mask = [(-5e5, -31.2), (2e5, -31.2), (2e5, 0), (3e5, 0), (3e5, -31.2), (5e5, -31.2)]
    events = check(samples + carrier, dict(mask=mask, holdoff=0, post=0.005), sample_rate=1e6, overlap=overlap)
    assert [event.sample for event in events] == approx(starts, abs=1024)
    assert not watch(noise(len(samples), -60) + carrier, afterglow.MaskTrigger(mask), sample_rate=1e6, overlap=overlap)


def gated(*pattern):
    """A spectrum of 64 samples per value, which is a tone's dB or None."""
    return np.concatenate([np.zeros(64) if level is None else tone(64, 0.25, level) for level in pattern])


SLOW = dict(sample_rate=64, fft_size=64, overlap=0)  # a spectrum a second


@pytest.mark.parametrize(
    ("pattern", "holdoff", "post", "expected"),
    [
        ((-9, -5, None, -7), 0, 9, [(0, -5), (3, -7)]),
        ((-9, -8, -7, -5, -1), 0, 1, [(0, -5)]),  # post counts as three spectra
        ((-9, None, -8, None, -7), 4, 0, [(0, -9), (4, -7)]),
        ((-9, None, -1, -8, -7, -6), 4, 0, [(0, -9), (4, -6)]),
        ((-9, -9, -9, -9, -9), 2, 0, [(0, -9)]),
        ((-9, math.nan, -3, None, math.nan), 0, 9, [(0, -3)]),
    ],
)
def test_cases_worked_by_hand(pattern, holdoff, post, expected):
    events = watch(gated(*pattern), flat(-20, holdoff=holdoff, post=post), 3, **SLOW)
    assert [(event.time, round(event.level, 1)) for event in events] == expected
    assert {(event.frequency, event.path) for event in events} == {(16, None)}


def test_a_level_at_the_mask_passes_and_one_step_more_fires(device):
    assert [len(watch(gated(level), flat(0), **SLOW)) for level in (0, 0.0063)] == [0, 1]


def test_an_event_waits_for_its_level_and_no_longer():
    with afterglow.Analyzer(trigger=flat(-20, holdoff=0, post=3), **SLOW) as analyzer:
        handed_out = []
        for level in (-9, -5, -7, -6, -1, None, -3, None, -4):
            analyzer.feed(gated(level))
            handed_out.append([round(event.level) for event in analyzer.events()])
    assert handed_out == [[], [], [], [-5], [], [], [], [-3], []]
    assert [event.sample for event in analyzer.events()] == [8 * 64]
    assert analyzer.events() == []


def test_reset_counts_from_zero_and_loses_no_event():
    with afterglow.Analyzer(trigger=flat(-20, holdoff=100, post=9), **SLOW) as analyzer:
        analyzer.feed(gated(None, None, -3))
        analyzer.reset()
        analyzer.feed(gated(None, -4))
    assert [event.sample for event in analyzer.events()] == [128, 64]


def test_the_holdoff_lasts_through_a_retune():
    with afterglow.Analyzer(trigger=flat(-20, holdoff=3, post=0), **SLOW) as analyzer:
        analyzer.feed(gated(-3))
        analyzer.set_center_frequency(1000)
        analyzer.feed(gated(-3, -3, -3, -3))
    assert [event.time for event in analyzer.events()] == [0, 3]


def test_a_signal_fires_again_after_a_gap():
    session = Session(SessionSettings(trigger=flat(-20), **SLOW)).open()
    for gap in (0, 64):
        session.feed(SampleBlock(gated(-3, -3), gap=gap))
    session.finish()
    assert [event.time for event in session.collect("trigger")] == [0, 3]


def test_a_learnt_mask_lets_a_signal_drift_by_two_bins():
    frame = analyse(tone(1024, 0.25) + noise(1024, -40), sample_rate=1024, window="rectangular")
    trigger = afterglow.MaskTrigger(learnt_mask(frame.frequencies, frame.max_hold, 3))
    fired = [watch(tone(1024, (256 + n) / 1024), trigger, sample_rate=1024, window="rectangular") for n in range(-3, 4)]
    assert [len(events) for events in fired] == [1, 0, 0, 0, 0, 0, 1]


def test_events_that_nobody_collects_are_bounded_and_counted(monkeypatch, caplog):
    monkeypatch.setattr("gnuradio.afterglow.core.records.MAX_RECORDS", 10)
    with afterglow.Analyzer(trigger=flat(-20), **SLOW) as analyzer:
        analyzer.feed(gated(*[0, None] * 25))
    assert [event.time for event in analyzer.events()] == list(range(30, 50, 2))
    assert (analyzer.frame().lost_events, len(caplog.records)) == (15, 1)


def test_a_mask_in_the_wrong_unit_gets_a_warning(caplog):
    afterglow.Analyzer(1e6, center_frequency=433.92e6, trigger=afterglow.MaskTrigger([(433, -60), (435, -60)])).close()
    assert "cannot fire" in caplog.text


@pytest.mark.parametrize(("size", "overlap", "duration"), [(64, 0.9, 0.002), (1024, 0.5, 0.02), (8192, 0.75, 0.05)])
def test_the_density_trigger_finds_a_carrier_under_a_louder_signal(device, size, overlap, duration):
    count = round(20 * duration * 1e6)
    time = np.arange(count) / count
    hidden = tone(count, 0.125, -60) * (((time > 0.3) & (time < 0.5)) | (time > 0.8))
    samples = noise(count, -75) + hidden + tone(count, 0.125, -10) * (np.arange(count) // (4 * size) % 3 == 0)
    samples[count // 10] = np.inf
    trigger = dict(frequencies=(124.99e3, 125.01e3), levels=(-63, -57), share=0.35, duration=duration)
    trigger |= dict(holdoff=duration * 8, post=0.001)
    events = check(samples, trigger, 40, sample_rate=1e6, fft_size=size, overlap=overlap)
    assert [event.sample / count for event in events] == approx([0.33, 0.83], abs=0.025)


def test_the_density_trigger_fires_on_the_spectrum_that_exceeds_the_share():
    trigger = afterglow.DensityTrigger((15, 17), (-12, -8), share=0.5, duration=4, holdoff=0, post=0)
    pattern = (-10, -10, None, -9, 0, 0, 0, -10, -10, -11)
    assert [(event.time, round(event.level)) for event in watch(gated(*pattern), trigger, 4, **SLOW)] == [
        (3, -9),
        (9, -11),
    ]


def test_a_box_between_two_bins_centres_holds_the_bin_that_it_lies_in():
    trigger = afterglow.DensityTrigger((16.2, 16.4), (-12, -8), duration=1)
    assert [event.frequency for event in watch(gated(-10), trigger, **SLOW)] == [16]


def test_hits_leave_the_density_triggers_window_also_in_calls_that_have_none():
    trigger = afterglow.DensityTrigger((15, 17), (-12, -8), share=0.5, duration=4, holdoff=0, post=0)
    with afterglow.Analyzer(trigger=trigger, **SLOW) as analyzer:
        for pattern in ([-10] * 2, [None] * 4, [-10] * 3):
            analyzer.feed(gated(*pattern))
            analyzer.frame()
    assert [event.time for event in analyzer.events()] == [8]


@pytest.mark.parametrize(
    ("keywords", "words"),
    [
        (dict(mask=None), "mask must"),
        (dict(mask=[(1, -3)]), "two or more"),
        (dict(mask=[(1, -3), (1, -9)]), "two or more"),
        (dict(mask=[(1, -3), (2, math.nan)]), "mask point 2"),
        (dict(mask=[(-60, 1e6), (-60, 2e6)]), "mask point 1"),
        (dict(mask=[1, 2]), "mask point 1"),
        (dict(mask=iter(lambda: (1, 2), None)), "at most 131,072"),
        (dict(mask="no such file.csv"), "no such file.csv"),
        (dict(holdoff=-1), "holdoff must"),
        (dict(pre=math.inf), "pre must be from 0 to 600 s"),
        (dict(post="1"), "post must"),
        (dict(directory=""), "directory must"),
        (dict(max_bytes=1.5), "max_bytes must"),
        (dict(pre=40, post=40, directory="x"), "pre and post must together be at most 67,108,864 samples"),
        (dict(frequencies=(1, 1)), "frequencies must"),
        (dict(levels=5), "levels must"),
        (dict(share=1), "share must"),
        (dict(duration=1e5), "duration must be at most 67,108,864 spectra"),
    ],
    ids=lambda value: value if isinstance(value, str) else "",
)
def test_a_bad_value_is_refused_at_once(keywords, words):
    with pytest.raises(ValueError, match=words):
        if keywords.keys() & {"frequencies", "levels", "share", "duration"}:
            trigger = afterglow.DensityTrigger(**dict(frequencies=(0, 1), levels=(-9, 0)) | keywords)
        else:
            trigger = afterglow.MaskTrigger(**dict(mask=[(0, 0), (1, 0)]) | keywords)
        afterglow.Analyzer(1e6, trigger=trigger)


def test_a_mask_may_be_an_array_in_any_order():
    points = [(1, -9), (2, -9), (2, -3), (3, -3)]
    trigger = afterglow.MaskTrigger(points)
    assert afterglow.MaskTrigger(np.array(points[::-1])) == afterglow.MaskTrigger(points[3:] + points[:3]) == trigger
