"""Random scenarios through the public API, against the float64 model. scenario.py runs them for longer."""

from draws import VALUES
from rules import RULES, Tally
from scenario import public_keywords, run, shrunk

SEEDS = range(30)


def test_every_keyword_takes_part():
    assert public_keywords() == set(VALUES)


def test_random_scenarios_keep_every_rule():
    tally = Tally()
    for seed in SEEDS:
        scenario = run(seed, tally)
        assert not scenario.violation, f"\n{shrunk(scenario)}"
    unused = [rule for rule in RULES if not tally.counts[rule]]
    assert not unused, "no scenario came to these rules, so draws.py has to favour them, or SEEDS be others"
