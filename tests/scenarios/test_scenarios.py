"""Random scenarios through the public API, against the float64 model. scenario.py runs them for longer."""

from bench import Bench
from draws import VALUES
from rules import RULES, Tally
from scenario import public_keywords, run, shrunk

SEEDS = range(30)


def test_every_keyword_takes_part():
    assert public_keywords() == set(VALUES)


def test_a_step_with_few_spectra_has_no_false_spurs():
    with Bench(201025, "Analyzer", dict(sample_rate=1e5, center_frequency=100_018_000.0, fft_size=256)) as bench:
        bench.feed(69, "uint8")
        bench.set("sweep", (99_934_000.0, 100_070_000.0))
        bench.feed(659, "uint8")
        bench.retune(100e6, 5004)


def test_a_short_visit_among_long_ones_has_no_false_spurs():
    with Bench(
        203014, "Analyzer", dict(sample_rate=250e3, center_frequency=100e6, sweep=(99_967e3, 100_070e3))
    ) as bench:
        visits = (99_998e3, 20), (100_041e3, 9199), (99_963e3, 4196), (99_983e3, 2736), (100_041e3, 6107)
        for center, count in (*visits, (99_981e3, 1774)):
            bench.retune(center, count)


def test_tunings_on_one_bin_of_a_sweep_count_as_one():
    keywords = dict(sample_rate=1e5, center_frequency=100_042e3, fft_size=64, sweep=(99_910e3, 100_070e3))
    with Bench(209009, "Analyzer", keywords) as bench:
        bench.feed(12470)
        bench.retune(100_041e3, 3362)


def test_an_emission_that_a_gap_in_a_sweep_ends_does_not_wait_for_the_next_step():
    keywords = dict(sample_rate=1e5, center_frequency=100e6, fft_size=256, sweep=(99_928e3, 100_070e3))
    with Bench(208016, "sink_c", keywords | dict(detector={"gap": 0.01})) as bench:
        bench.feed(14740)
        bench.gap(2963)
        bench.feed(40000)
        bench.frame()
        bench.collect()
        _, emissions = bench.records[bench.stream]
        assert any(0.146 < each.stop < 0.148 for each in emissions)


def test_a_nan_that_meets_only_zeros_of_a_bands_filter_spoils_no_spectrum():
    with Bench(
        0, "Analyzer", dict(sample_rate=1e5, center_frequency=100e6, fft_size=256, band=(100e6, 100.019e6))
    ) as bench:
        bench.feed(5000, invalid=(5, 6))
        assert bench.analyzer.frame().invalid_spectra == 0


def test_a_burst_that_a_reset_ends_is_sent():
    keywords = dict(sample_rate=1e5, center_frequency=100e6, detector={"gap": "auto"}, on_overload="skip")
    with Bench(211049, "sink_c", keywords) as bench:
        bench.feed(13640, "complex64")
        bench.reset()


def test_random_scenarios_keep_every_rule():
    tally = Tally()
    for seed in SEEDS:
        scenario = run(seed, tally)
        assert not scenario.violation, f"\n{shrunk(scenario)}"
    unused = [rule for rule in RULES if not tally.counts[rule]]
    assert not unused, "no scenario came to these rules, so draws.py has to favour them, or SEEDS be others"
