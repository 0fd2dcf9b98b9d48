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
