"""An emitter's duty is of the time that was watched, and it has a period only if its starts are regular."""

import json
import pickle

import numpy as np
import pytest
from air import RATE, Air, found_in
from gnuradio import afterglow
from gnuradio.afterglow import Emission, EmissionDetector, measure
from gnuradio.afterglow.core.coverage import CoverageLog, Visit, level_offsets, merged, visits_to
from gnuradio.afterglow.core.samples import SampleBlock
from gnuradio.afterglow.runtime.session import Session
from gnuradio.afterglow.runtime.settings import SessionSettings
from pytest import approx
from support import noise, recording, tone


@pytest.fixture(scope="module")
def one_burst():
    """A burst of 20 ms in 1 s."""
    return Air(1, 1).tone(0.3, 0.02, 100, 40).samples


@pytest.fixture
def analyzer():
    with afterglow.Analyzer(RATE, detector=EmissionDetector()) as analyzer:
        yield analyzer


def duty(emissions):
    (emitter,) = measure.emitters(emissions)
    return emitter.duty


def period(starts):
    (emitter,) = measure.emitters(Emission(start, start + 1e-3, -5, 5, 0, -20, 20) for start in sorted(starts))
    return emitter.period


def test_one_burst_in_a_second(one_burst, analyzer, command):
    analyzer.feed(one_burst)
    assert duty(analyzer.emissions()) == approx(0.02, abs=0.0005)
    one_burst.tofile("air_100M_2000k.cf32")
    assert "2%" in command("survey", "air_100M_2000k.cf32")[1].split()
    (emitter,) = json.loads(command("survey", "air_100M_2000k.cf32", "--json")[1])["emitters"]
    assert emitter["duty"] == approx(0.02, abs=0.0005)


def test_lists_can_be_added_up_filtered_and_pickled(analyzer):
    air = Air(1, 2).tone(0, 1, -200, 30).tone(0.3, 0.02, 100, 40).tone(0.6, 0.02, 100, 40)
    found = []
    for piece in np.split(air.samples, 50):
        analyzer.feed(piece)
        found += analyzer.emissions()
    assert duty(analyzer.frame().active_emissions) == approx(1, abs=0.01)
    analyzer.close()
    found += analyzer.emissions()
    copies = [pickle.loads(pickle.dumps(each)) for each in found]
    assert copies == found == [tuple(each) for each in found] and {type(each) for each in copies} == {Emission}
    for emissions in (found, copies):
        assert [each.duty for each in measure.emitters(emissions)] == approx([1, 0.04], abs=0.001)
        assert duty(each for each in emissions if each.frequency > 0) == approx(0.04, abs=0.001)


def test_each_list_has_its_own_time_and_each_run_its_own(one_burst, analyzer):
    analyzer.feed(one_burst)
    first = analyzer.emissions()
    analyzer.feed(one_burst[:1_000_000])
    analyzer.reset()
    analyzer.feed(one_burst)
    rest = analyzer.emissions()
    assert [duty(each) for each in (first, rest, first + rest)] == approx([0.02, 0.04 / 1.5, 0.06 / 2.5], rel=0.03)


@pytest.mark.parametrize(
    ("away", "back"),
    [
        ({"center_frequency": 1e8}, {"center_frequency": 0}),
        ({"detector": None}, {"detector": EmissionDetector()}),
        ({"band": (-3e5, -2e5)}, {"band": None}),
    ],
    ids=["another tuning", "detector off", "another band"],
)
def test_time_spent_elsewhere_does_not_count(one_burst, analyzer, away, back):
    for changes, samples in (({}, one_burst[:1_000_000]), (away, Air(0.5, 3).samples), (back, one_burst[1_000_000:])):
        for keyword, value in changes.items():
            getattr(analyzer, f"set_{keyword}")(value)
        analyzer.feed(samples)
    assert duty(analyzer.emissions()) == approx(0.02, abs=0.0005)


def test_settling_and_invalid_samples_do_not_count(one_burst, analyzer):
    analyzer.set_settle_time(0.25)
    analyzer.set_center_frequency(1e8)
    for samples in (Air(0.25, 3).samples, one_burst[:1_000_000], np.full(500_000, np.nan), one_burst[1_000_000:]):
        analyzer.feed(samples.astype(np.complex64))
    assert duty(analyzer.emissions()) == approx(0.02, abs=0.0005)


def test_a_gap_counts_neither_as_watched_nor_as_on():
    samples = Air(1, 4).tone(0.4, 0.2, 100, 40).samples
    session = Session(SessionSettings(sample_rate=RATE, detector=EmissionDetector())).open()
    session.feed(SampleBlock(samples[:1_000_000]))
    session.feed(SampleBlock(samples[1_000_000:], gap=1_000_000))
    session.finish()
    assert duty(session.collect("detector")) == approx(0.2, abs=0.005)


@pytest.mark.parametrize(
    ("sweep", "centers"),
    [((-1e6, 5e6), (0, 2e6, 4e6)), (None, (0, 2e6, 4e6)), (None, (0, 1e5))],
    ids=["sweep", "scan", "scan whose tunings all hold it"],
)
def test_a_carrier_does_not_get_the_receivers_period(sweep, centers):
    with afterglow.Analyzer(RATE, sweep=sweep, settle_time=1e-3 * bool(sweep), detector=EmissionDetector()) as analyzer:
        for seed, center in enumerate(centers * 6):
            analyzer.set_center_frequency(center)
            analyzer.feed(noise(40_000, -50, seed) + tone(40_000, (3e5 - center) / RATE, -20 if center < 1e6 else -200))
    (emitter,) = measure.emitters(analyzer.emissions())
    assert emitter.count >= 6 and emitter.period is None and emitter.duty == approx(1, abs=0.02)


def test_bursts_at_random_times_have_no_period():
    air = Air(2, 5)
    for start in np.cumsum(0.005 + air.random.exponential(0.008, 137)):
        air.tone(start, 0.001, 100, 40)
    (emitter,) = measure.emitters(found_in(air.samples))
    assert emitter.count == 137 and emitter.period is None
    for seed in range(100):
        assert period(np.random.default_rng(seed).uniform(0, 100, 12)) is None


def test_a_train_keeps_its_period_through_jitter_and_a_few_missed_or_extra_bursts():
    train = 0.5 * np.arange(20) + np.random.default_rng(0).uniform(0, 0.01, 20)
    for starts in (train[:3], train, np.delete(train, [3, 9, 10]), [*train, 1.2, 4.35, 7.1]):
        assert period(starts) == approx(0.5, abs=0.005)
    assert period([0, 0.5, 1.3]) is period([0, 0.5]) is None


def test_a_period_that_is_only_a_few_windows_long(command):
    path = recording("dmr_call_48k.sigmf-meta")
    call = max(json.loads(command("survey", path, "--json")[1])["emitters"], key=lambda each: each["count"])
    assert call["period"] == approx(0.06, abs=0.0005)
    # The bursts last 28.8 ms, and the window 21 ms.
    assert "~30 ms" in command("survey", path)[1]


def test_the_record_of_a_long_sweep_stays_small_and_keeps_its_totals():
    log = CoverageLog()
    for step in range(30_000):
        log.add(Visit(step, step + 0.5, step % 100, step % 100 + 1, 0.5, 0.01))
    assert len(log.table) <= 4100
    assert visits_to(log.table, 42.5, 0.1)[:, 4].sum() == approx(150)


def test_an_emitters_power_does_not_mix_level_offsets(command):
    """One burst that is gone before the offset changes, and one that comes with each offset."""
    with afterglow.Analyzer(RATE, detector=EmissionDetector(), history_file="run.afterglow") as analyzer:
        for offset in (0, -10, -30):
            air = Air(0.4, -offset).tone(0.2, 0.02, 100, 40)
            if not offset:
                air.tone(0.25, 0.02, -200, 40)
            analyzer.set_level_offset(offset)
            analyzer.feed(air.samples)
    level = air.truths[0].power
    assert [each.power for each in measure.emitters(analyzer.emissions())] == approx([level, level - 30], abs=0.3)
    _, gone, staying = (line.split() for line in command("survey", "run.afterglow")[1].splitlines())
    assert (float(gone[4]), float(staying[4])) == approx((level, level - 30), abs=0.3)
    assert (gone[5:7], staying[5:7]) == (["dBFS", "1"], ["dBm", "3"])


def test_merged_visits_keep_each_change_of_the_level_offset():
    offsets = np.repeat([0, 10, 0], 20)
    coverage = np.array([Visit(step, step + 0.5, 0, 1, 0.5, 0.01, offset) for step, offset in enumerate(offsets)])
    few = merged(coverage, 4)
    assert len(few) <= 4 and level_offsets(few, coverage[:, 1]).tolist() == offsets.tolist()
