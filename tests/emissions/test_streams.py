"""The detector in a stream: calls of any length, changes, gaps, bad samples, and its bounds."""

import dataclasses
import gc

import numpy as np
import pmt
import pytest
from air import BIN, NOISE, RATE, SIZE, WINDOW, Air, check, describe, found_in
from gnuradio import afterglow, blocks, gr
from gnuradio.afterglow import Emission, EmissionDetector, measure
from gnuradio.afterglow.core.samples import SampleBlock
from gnuradio.afterglow.core.update import Parts
from gnuradio.afterglow.opencl.intervals import Intervals
from gnuradio.afterglow.runtime.session import Session
from gnuradio.afterglow.runtime.settings import SessionSettings
from gnuradio.afterglow.stages.detector import emission_report, search
from pytest import approx
from support import noise, quantised, tone


def scene():
    air = Air(0.4, 20).tone(0, 1, -300, 30).wide(0.05, 0.1, 100, 20, 60)
    return air.tone(0.2, 0.004, 7.3, 40).keyed("fsk", 0.25, 0.02, -100, 45, 5000, 20)


def test_every_device_gives_the_same_however_the_stream_is_cut(device):
    air = scene()
    check(air, whole := air.emissions())
    random, pieces = np.random.default_rng(0), []
    with afterglow.Analyzer(RATE, detector=EmissionDetector()) as analyzer:
        for piece in np.split(air.samples, np.sort(random.integers(len(air.samples), size=60))):
            analyzer.feed(piece)
            pieces += analyzer.emissions()
            analyzer.frame()
    assert len(pieces) == 3
    np.testing.assert_allclose(sorted(pieces + analyzer.emissions()), whole, rtol=1e-6, atol=1e-9)
    assert all(type(value) is float for each in whole for value in each)


def test_a_frame_has_those_that_are_on_and_closing_ends_them():
    air = scene()
    analyzer = afterglow.Analyzer(RATE, center_frequency=1e8, level_offset=-20, detector=EmissionDetector())
    assert (analyzer.frame().active_emissions, analyzer.frame().noise_floor) == ([], None)
    analyzer.feed(air.samples[: round(0.14 * RATE)])
    carrier, link = analyzer.frame().active_emissions
    assert (carrier.frequency, link.frequency) == approx((1e8 - 300 * BIN, 1e8 + 100 * BIN), abs=2 * BIN)
    assert (carrier.power, link.start) == (approx(air.truths[0].power - 20, abs=0.2), approx(0.05, abs=WINDOW))
    assert not analyzer.emissions()
    analyzer.close()
    assert [each.stop for each in analyzer.emissions()] == approx([0.14, 0.14], abs=WINDOW)
    assert not analyzer.frame().active_emissions and not analyzer.emissions()


def test_those_that_are_on_follow_new_settings_though_a_frame_has_shown_them():
    with afterglow.Analyzer(RATE, detector=EmissionDetector()) as analyzer:
        analyzer.feed(Air(0.2, 23).tone(0, 1, 50, 40).samples)
        (before,) = analyzer.frame().active_emissions
        analyzer.set_level_offset(20)
        assert [each.power for each in analyzer.frame().active_emissions] == approx([before.power + 20])
        analyzer.set_detector(EmissionDetector(min_snr=before.snr + 1))
        assert not analyzer.frame().active_emissions


def test_an_emission_keeps_the_level_offset_of_its_time_though_it_is_reported_later():
    air = Air(0.3, 22).tone(0.1, 0.02, 50, 40).tone(0.2, 0.02, 50, 40)
    change = round(0.125 * RATE)
    with afterglow.Analyzer(RATE, level_offset=5, detector=EmissionDetector()) as analyzer:
        analyzer.feed(air.samples[:change])
        analyzer.set_level_offset(-30)
        assert not analyzer.emissions()
        analyzer.feed(air.samples[change:])
    power = air.truths[0].power
    assert [each.power for each in analyzer.emissions()] == approx([power + 5, power - 30], abs=0.5)


def test_a_carrier_that_might_be_a_spur_is_reported_within_a_second_of_its_end():
    air = Air(1.3, 21).tone(0, 0.3, 100, 22)
    with afterglow.Analyzer(RATE, detector=EmissionDetector()) as analyzer:
        analyzer.feed(air.samples)
        check(air, analyzer.emissions(), seconds=0.002)


def test_integers_give_what_floats_give():
    air = Air(0.2, 21, noise=1e-5).tone(0.05, 0.01, 50, 50)
    check(air, found_in(quantised(air.samples, np.int16)))


def test_it_can_be_switched_on_changed_and_switched_off():
    air = Air(0.6, 22).tone(0, 1, 200, 30)
    for start in (0.05, 0.2, 0.21, 0.4, 0.41, 0.55):
        air.tone(start, 0.004, -50, 40)
    with afterglow.Analyzer(RATE) as analyzer:
        for detector, piece in zip(
            (None, EmissionDetector(), EmissionDetector(gap=0.01), None),
            np.split(air.samples, (np.array([0.1, 0.35, 0.5]) * RATE).astype(int)),
            strict=True,
        ):
            analyzer.set_detector(detector)
            analyzer.feed(piece)
    expected = [(0.1, 0.5), (0.2, 0.204), (0.21, 0.214), (0.4, 0.414)]
    np.testing.assert_allclose([each[:2] for each in analyzer.emissions()], expected, atol=WINDOW)


def test_a_retune_ends_all_and_a_reset_starts_the_time_again():
    air = Air(0.1, 23).tone(0, 1, 100, 30)
    with afterglow.Analyzer(RATE, detector=EmissionDetector()) as analyzer:
        for center in range(30):
            analyzer.set_center_frequency(1e7 * center)
            analyzer.feed(air.samples[: 20_000 if center else None])
        analyzer.reset()
        assert [round(each.frequency / 1e7) for each in analyzer.emissions()] == list(range(30))
        analyzer.feed(air.samples)
    assert analyzer.emissions()[0][:2] == approx((0, 0.1), abs=WINDOW)


def test_a_step_that_is_left_at_once_after_a_restart_does_not_keep_its_part_of_the_sweep():
    samples = noise(40_000, -60)
    for frequency in (0.1, -0.25):  # of the sample rate; the second lies in another step's part
        samples[20_000:30_000] += tone(10_000, frequency, -20)
    sweep = dict(center_frequency=99.963e6, sweep=(99.955e6, 100.07e6), sweep_offset=1e4)
    with afterglow.Analyzer(1e5, detector=EmissionDetector(), **sweep) as analyzer:
        analyzer.feed(noise(20_000, -60))
        analyzer.set_window("hann")
        analyzer.set_center_frequency(100e6)
        analyzer.feed(samples)
    assert [each.frequency for each in analyzer.emissions()] == approx([100.01e6], abs=200)


def test_closing_frees_the_intervals_on_the_device():
    def intervals():
        gc.collect()
        return sum(type(each) is Intervals for each in gc.get_objects())

    before = intervals()
    with afterglow.Analyzer(RATE, detector=EmissionDetector()) as analyzer:
        analyzer.feed(Air(0.1, 23).tone(0, 1, 100, 30).samples)
        assert intervals() > before
    assert intervals() <= before and len(analyzer.emissions()) == 1


@pytest.mark.parametrize(("missing", "count"), [(0.01, 1), (5, 2)])
def test_a_short_gap_is_bridged_and_times_count_it(missing, count):
    air = Air(0.3, 24).tone(0, 1, 100, 30).tone(0.2, 0.005, -100, 30)
    session = Session(SessionSettings(sample_rate=RATE, detector=EmissionDetector())).open()
    session.feed(SampleBlock(air.samples[:250_001]))
    session.feed(SampleBlock(air.samples[250_001:], gap=round(missing * RATE)))
    session.stop()
    *carriers, burst = session.collect("detector")
    assert (len(carriers), carriers[-1].stop, burst.start) == approx((count, 0.3 + missing, 0.2 + missing), abs=WINDOW)


@pytest.mark.parametrize("length", [1, 3000, 200_000])
def test_invalid_samples_neither_make_nor_part_an_emission(length):
    air = Air(0.6, 25).tone(0, 1, 100, 30).tone(0.5, 0.005, -100, 30)
    air.samples[:50] = air.samples[300_000 : 300_000 + length] = np.nan
    air.samples[700_000] = np.inf
    check(air, air.emissions(), seconds=2 * WINDOW)


@pytest.mark.parametrize("value", [0, np.nan, 1e-30])
def test_a_stream_of_nothing(value):
    assert not found_in(np.full(300_000, value, np.complex64))


def test_a_saturated_receiver_does_not_flood_the_list():
    air = Air(0.5, 26).wide(0.1, 0.3, 50, 75, 100).tone(0.1, 0.3, -200, 85)
    found = found_in(np.clip(air.samples.view(np.float32), -0.05, 0.05).view(np.complex64))
    assert 1 <= len(found) <= 10 and all(0.09 < each.start < each.stop < 0.41 for each in found), describe(found)


def test_packets_with_hardly_a_pause_are_not_taken_for_the_floor():
    air = Air(0.3, 27)
    for start in np.arange(0, 0.3, 0.002):
        air.wide(start, 0.0012, 0, 25, 850)
    assert [each.start for each in air.emissions()] == approx([each.start for each in air.truths], abs=WINDOW)
    (found,) = air.emissions(gap=0.002)
    assert (found.start, found.stop, (found.high - found.low) / BIN) == approx((0, 0.3, 850), rel=0.05, abs=WINDOW)


@pytest.mark.parametrize("seed", range(12))
def test_whatever_comes_every_emission_is_well_formed(seed):
    air = Air(0.15, seed, noise=(NOISE, 0)[seed % 2])
    random = air.random
    for _ in range(random.integers(1, 20)):
        where = random.uniform(0, 0.14), 10 ** random.uniform(-4.3, 0), random.uniform(-512, 512), random.uniform(0, 90)
        kind = random.choice(["ook", "psk", "fsk", "am", "fm", "chirp"])
        air.keyed(kind, *where, 10 ** random.uniform(2.5, 5), random.uniform(2, 300))
    for factor in (0, np.nan, 1e12, 0.01):
        air.samples[random.integers(len(air.samples)) :][: int(10 ** random.uniform(0, 5))] *= factor
    settings = dict(fft_size=int(random.choice([64, 1024, 4096])), overlap=random.choice([0, 0.75, 0.9]))
    found = np.array(found_in(air.samples, settings=settings, gap=random.choice([0, 0.002, 0.05])))
    start, stop, low, high = found.T[:4]
    assert np.isfinite(found).all() and ((start >= 0) & (start < stop) & (stop <= 0.15) & (low < high)).all()


def test_a_calm_band_still_notices_a_weak_burst_and_a_fall_of_the_floor():
    air = Air(1.2, 28).wide(0.6, 0.03, 100, -2.3, 200)
    air.samples[round(0.8 * RATE) :] *= 0.1
    check(air.tone(0.9, 0.005, -200, 0), air.emissions(), seconds=0.003)


def test_noise_makes_no_more_false_alarms_than_stated():
    samples = Air(3, 29).samples
    counts = [len(found_in(samples, false_alarms=3600 * each / 3)) for each in (0.01, 300, 3000)]
    assert counts[0] == 0 and counts[1] <= 300 and 30 <= counts[2] <= 3000


def test_what_nobody_collects_and_what_cannot_be_followed_is_counted(monkeypatch, caplog):
    monkeypatch.setattr("gnuradio.afterglow.core.records.MAX_RECORDS", 8)
    monkeypatch.setattr(search, "MAX_SIGNALS", 20)
    air = Air(0.7, 30)
    for index in range(30):
        air.tone(0.01 + 0.012 * index, 0.002, 50, 40)
    for index in range(24):
        air.tone(0.5, 0.1, 40 * index - 480, 40)
    session = Session(SessionSettings(sample_rate=RATE, detector=EmissionDetector())).open()
    session.feed(SampleBlock(air.samples[: round(0.49 * RATE)]))
    report = emission_report(session.update(Parts.NONE))
    assert (report.found, report.lost, report.overloads) == (30, 22, 0) and len(report.recent) == 8
    assert [each.start for each in session.collect("detector")] == approx(0.01 + 0.012 * np.arange(22, 30), abs=WINDOW)
    assert caplog.text.count("lost_emissions") == 1
    session.feed(SampleBlock(air.samples[round(0.49 * RATE) :]))
    assert emission_report(session.update(Parts.NONE)).overloads


@pytest.mark.parametrize("keywords", [{"gap": -1}, {"gap": 61}, {"false_alarms": 0}, {"min_snr": "3"}, {"gap": np.nan}])
def test_bad_settings_are_named(keywords):
    with pytest.raises(ValueError, match=next(iter(keywords))):
        EmissionDetector(**keywords)
    with pytest.raises(ValueError, match="detector must be"):
        afterglow.Analyzer(RATE, detector=True)
    with pytest.raises(dataclasses.FrozenInstanceError):
        EmissionDetector().gap = 1


@pytest.mark.parametrize("make", [afterglow.sink_c, afterglow.qt_sink_c])
def test_the_port_sends_each_up_to_the_very_last(make):
    air, flowgraph, store = scene().tone(0.395, 0.003, 300, 40), gr.top_block(), blocks.message_debug()
    sink = make(RATE, overlap=0.75, detector=EmissionDetector())
    flowgraph.connect(blocks.vector_source_c(air.samples.tolist()), sink)
    flowgraph.msg_connect(sink, "emission", store, "store")
    flowgraph.run()
    sent = sorted(Emission(**pmt.to_python(store.get_message(index))) for index in range(store.num_messages()))
    check(air, sent)
    assert sent == sink.emissions() and sink.frame().spectra == (len(air.samples) - SIZE) // 256 + 1


def burst(start, length=1.0, frequency=1e6, width=1e4, power=-20.0):
    return Emission(start, start + length, frequency - width / 2, frequency + width / 2, frequency, power, 20.0)


def test_emitters_are_grouped_by_frequency_and_width():
    regular = [burst(10 * n, 2, 1e6 + 300 * n, 1e4 + 900 * n, -20 - 10 * (n == 4)) for n in range(5)]
    others = [burst(0, 50, width=1.1e4), burst(3, width=1e5), burst(13, 3, width=1e5), burst(5, frequency=1.01e6)]
    link, wide, sensor, neighbour = measure.emitters(iter(regular + others))
    assert sensor == approx((1e6 + 600, 11_800, 5, 2, 10, 0.2, -20 + 10 * np.log10(0.82)))
    assert (link.count, wide.count, wide.period, neighbour.count) == (1, 2, None, 1)
    assert link.duty is wide.duty is None  # nothing tells for how long these were watched
    assert measure.emitters([]) == []


def test_a_blip_in_the_noise_does_not_spoil_a_strong_emitters_period():
    regular = [burst(10 * n) for n in range(5)]
    blips = [burst(start, power=-50)._replace(snr=2) for start in (3, 14)]
    assert sorted((each.count, each.period) for each in measure.emitters(regular + blips)) == [(2, None), (5, 10)]


def test_a_saturated_band_stays_current_and_says_that_some_are_left_out():
    """Bursts of 2 ms fill 60 channels, 30,000 in a second. The work on an interval and what waits are bounded."""
    air = Air(0.5, 31)
    for start in np.arange(0, 0.495, 0.003):
        for place in range(-480, 480, 16):
            air.tone(start + air.random.uniform(0, 0.0005), 0.001, place + 8, air.random.uniform(25, 60))
    session = Session(SessionSettings(sample_rate=RATE, detector=EmissionDetector(gap=0))).open()
    for piece, now in zip(np.split(air.samples, 2), (0.25, 0.5), strict=True):
        session.feed(SampleBlock(piece))
        report = emission_report(session.update(Parts.NONE))
        assert max(each.stop for each in session.collect("detector")) > now - 0.2
        assert report.overloads and len(report.active) < 2 * search.MAX_SIGNALS
