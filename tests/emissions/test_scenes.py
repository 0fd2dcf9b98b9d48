"""The detector on signals whose truth is known."""

import itertools

import numpy as np
import pytest
from air import BIN, FLOOR, FLOORS, NOISE, RATE, SIZE, WINDOW, Air, check, describe, found_in, random_scene
from gnuradio import afterglow


@pytest.mark.parametrize("floor", FLOORS)
def test_noise_alone_gives_nothing_and_its_floor(floor):
    air = Air(0.5, 1, FLOORS[floor])
    with afterglow.Analyzer(RATE, detector=afterglow.EmissionDetector(), level_offset=7) as analyzer:
        analyzer.feed(air.samples)
    assert not (found := analyzer.emissions()), describe(found)
    places = np.linspace(-1, 1, SIZE, endpoint=False)
    errors = analyzer.frame().noise_floor - 7 - 10 * np.log10(FLOOR) - (FLOORS[floor](places) if FLOORS[floor] else 0)
    assert abs(errors[abs(places) < 0.8]).max() < 0.5


@pytest.mark.parametrize("snr", [20, 40, 60, 90])
@pytest.mark.parametrize("seconds", [50e-6, WINDOW, 4 * WINDOW, 0.02, 0.15])
def test_a_burst_with_sudden_edges_is_one_emission(snr, seconds):
    air = Air(0.45, 2)
    for start, place in ((0.01, 100.3), (0.0647, -250.5), (0.25, 7)):
        air.tone(start, seconds, place, snr + 14 * (seconds < WINDOW))
    check(air, air.emissions(), bins=0.5 if seconds > WINDOW else 12)


@pytest.mark.parametrize("snr", [35, 55, 80])
@pytest.mark.parametrize(
    ("kind", "baud", "shift"),
    [
        *(("ook", 2000, 0), ("ook", 20_000, 0), ("psk", 2000, 0), ("psk", 30_000, 0)),
        *(("fsk", 1000, 12), ("fsk", 1000, 60), ("fsk", 10_000, 40), ("fsk", 20_000, 200)),
        *(("am", 20_000, 0), ("am", 100_000, 0), ("fm", 300, 60), ("fm", 15_000, 60)),
        *(("chirp", 0, 30), ("chirp", 0, 400)),
    ],
)
def test_a_keyed_signal_is_one_emission(kind, baud, shift, snr):
    air = Air(0.3, 3).keyed(kind, 0.02, 0.025, 50, snr, baud, shift).keyed(kind, 0.1, 0.13, -120.4, snr, baud, shift)
    check(air, air.emissions(gap=0.008))


@pytest.mark.parametrize("weaker", [0, 20, 40])
@pytest.mark.parametrize(("start", "seconds"), [(0.045, 0.03), (0.055, 0.005), (0.03, 0.06)])
def test_two_signals_30_bins_apart_are_two(start, seconds, weaker):
    air = Air(0.2, 4).tone(0.05, 0.02, 100.2, 65).tone(start, seconds, 130.2, 65 - weaker)
    check(air, air.emissions(), bins=0.5)


@pytest.mark.parametrize("later", [0.008, 0.018, 0.029])
def test_two_keyed_signals_whose_skirts_meet_are_two(later):
    air = Air(0.2, 4).keyed("psk", 0.05, 0.04, 100, 50, 4000).keyed("psk", 0.05 + later, 0.04, 130, 48, 4000)
    check(air, air.emissions())


@pytest.mark.parametrize("seed", range(3))
def test_bursts_between_many_carriers(seed):
    air = Air(0.25, seed, list(FLOORS.values())[seed])
    for place in range(-390, 390, 80):
        air.tone(0, 1, place + air.random.uniform(-2, 2), air.random.uniform(15, 60))
    for place, start in itertools.product(range(-350, 390, 80), (0.01, 0.09, 0.17)):
        air.tone(
            start + air.random.uniform(0, 0.04), air.random.uniform(0.003, 0.03), place, air.random.uniform(25, 55)
        )
    check(air, air.emissions())


def test_signals_that_merely_come_and_go_together_stay_apart():
    air = Air(0.2, 5)
    for index in range(20):
        air.tone(0.05, 0.01, 30 * index - 480, 40 - index % 3)
    air.wide(0.05, 0.01, 200, 25, 50).wide(0.05, 0.01, 280, 25, 50)
    check(air, air.emissions())


@pytest.mark.parametrize("floor", FLOORS)
def test_a_band_that_is_busy_from_its_first_sample(floor):
    air = Air(0.6, 6, FLOORS[floor]).wide(0, 1, 120, 18, 300).tone(0, 1, -200.5, 50).tone(0, 1, 0 - 330, 30)
    air.tone(0, 0.01, -100, 40).tone(0.3, 0.004, -260, 30).wide(0.1, 0.002, 350, 30, 20)
    check(air, air.emissions())


def test_a_burst_on_top_of_a_steady_signal_is_its_own():
    air = Air(0.5, 7).wide(0, 1, 120, 15, 100).tone(0, 1, 0, 25)
    air.tone(0.01, 0.003, 110, 55).tone(0.2, 0.003, 140, 55).wide(0.02, 0.01, 3, 35, 40).wide(0.3, 0.1, -2, 35, 40)
    check(air, air.emissions())


@pytest.mark.parametrize("seed", range(4))
def test_weak_signals_are_found_by_their_length_and_width(seed):
    air = Air(1.0, seed).tone(0, 2, -300.3, 0).wide(0.02 + 0.21 * seed, 0.03, 150, 10 * np.log10(10**0.2 - 1), 200)
    check(air, air.emissions(), seconds=0.15, decibels=2)


@pytest.mark.parametrize("step", [-20, -6, 3, 10, 30])
def test_a_step_of_gain_is_no_emission(step):
    air = Air(0.6, 8, FLOORS["rolled off"]).tone(0, 1, 200, 30).tone(0.1, 0.005, -50, 25).tone(0.45, 0.005, -50, 25)
    air.samples[round(0.3123 * RATE) :] *= 10 ** (step / 20)
    check(air, air.emissions(), decibels=abs(step) + 1)


def test_a_drifting_floor_is_followed():
    air = Air(1.0, 9)
    air.samples *= np.geomspace(1, 3, len(air.samples), dtype=np.float32)
    check(air, air.emissions())


@pytest.mark.parametrize("snr", [20, 60])
@pytest.mark.parametrize(("pause", "count"), [(0.004, 1), (0.005, 1), (0.0056, 8)])
def test_pauses_up_to_the_gap_are_bridged(pause, count, snr):
    air = Air(0.2, 10)
    for index in range(8):
        air.tone(0.02 + index * (0.001 + pause), 0.001, 77, snr + 3)
    assert len(found := air.emissions(gap=0.005)) == count, describe(found)
    assert abs(found[-1].stop - air.truths[-1].stop) < WINDOW


@pytest.mark.parametrize("noise", [0, 1e-14])
def test_a_transmitter_with_no_noise_at_all(noise):
    air = Air(0.4, 11, noise=noise)
    for index in range(10):
        air.tone(0.01 + 0.03 * index, 0.004, 51.2, 80)
    check(air, air.emissions(), bins=0.5)
    steady = Air(0.2, 11, noise=noise).tone(0, 1, 51.2, 80)
    check(steady, steady.emissions(), bins=0.1)


def test_the_band_holds_99_per_cent_and_the_snr_is_that_of_the_band():
    (found,) = Air(0.2, 12).wide(0.05, 0.05, -100, 20, 200).emissions()
    assert (found.low / BIN, found.high / BIN, found.snr) == pytest.approx((-199, -1, 20), abs=1)


def test_min_snr_leaves_out_weaker_ones():
    (found,) = Air(0.2, 13).wide(0.05, 0.05, -100, 20, 50).wide(0.07, 0.05, 100, 10, 50).emissions(min_snr=15)
    assert found.frequency < 0


def test_a_burst_that_fills_the_band():
    air = Air(0.3, 14)
    air.add(0.1, 0.01, 0, 1000 * NOISE, air.white).add(0.2, 0.02, 0, 10 * NOISE, air.white)
    check(air, air.emissions())


@pytest.mark.parametrize(
    "settings",
    [
        *({"overlap": 0}, {"overlap": 0.5}, {"overlap": 0.99}, {"fft_size": 64}, {"fft_size": 256}, {"fft_size": 8192}),
        *({"window": "hann"}, {"window": "flat-top"}, {"window": "rectangular"}, {"window": "hamming"}),
    ],
    ids=str,
)
def test_other_sizes_windows_and_overlaps(settings):
    air = Air(0.3, 15).tone(0.03, 0.03, 200.4, 50).wide(0.1, 0.04, -200, 25, 100).tone(0.2, 0.02, 0, 40)
    check(air, found_in(air.samples, settings=settings), seconds=settings.get("fft_size", SIZE) / RATE)


@pytest.mark.parametrize("seed", range(10))
def test_random_scenes(seed):
    air = random_scene(seed)
    check(air, air.emissions(gap=0.004))
