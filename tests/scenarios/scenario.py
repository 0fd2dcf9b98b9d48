"""Runs random scenarios against the model, and shrinks one that fails to a short program.

To run them for an hour, from seed 1000 on:

    PYTHONPATH=python:tests/helpers /usr/bin/python3 tests/scenarios/scenario.py --seed 1000 --minutes 60
"""

import argparse
import itertools
import logging
import sys
import time
import traceback
from collections import Counter
from dataclasses import dataclass, field

from bench import Bench, is_supported
from draws import Dice
from gnuradio import afterglow
from keywords import Settings
from rules import RULES, Tally, Violation

CALLS_PER_SCENARIO = 40


def public_keywords():
    return {name.removeprefix("set_") for name in dir(afterglow.Analyzer) if name.startswith("set_")}


@dataclass
class Scenario:
    seed: int
    kind: str
    keywords: dict
    calls: list = field(default_factory=list)
    violation: Violation | None = None

    def __str__(self):
        """What failed, and a program that fails in the same way when it is run in this folder."""
        opening = f"with Bench({self.seed}, {self.kind!r}, {self.keywords!r}) as bench:"
        lines = [
            f"# Seed {self.seed}: {self.violation}",
            "from math import inf, nan",
            "from bench import Bench",
            opening,
        ]
        return "\n".join(lines + [f"    {call}" for call in self.calls or ["pass"]])


def run(seed, tally):
    """Draws a scenario and runs it, until its end or its first violation."""
    dice = Dice(seed, keywords=public_keywords())
    scenario = Scenario(seed, dice.kind, dice.first_keywords())
    return _perform(scenario, lambda bench: dice.calls(bench, CALLS_PER_SCENARIO), tally)


def _perform(scenario, calls_for, tally):
    try:
        with Bench(scenario.seed, scenario.kind, scenario.keywords, tally) as bench:
            for call in calls_for(bench):
                scenario.calls.append(call)
                getattr(bench, call.name)(*call.arguments, **call.keywords)
                tally.counts["call"] += 1
    except Violation as violation:
        scenario.violation = violation
    except Exception:
        scenario.violation = Violation("call", traceback.format_exc().replace("\n", "\n# "))
    return scenario


def shrunk(scenario, ignored=()):
    """The scenario without the calls and keywords that its violation does not need."""

    def if_failing(keywords, calls):
        trial = _perform(Scenario(scenario.seed, scenario.kind, keywords), lambda _: calls, Tally(ignored))
        return trial if trial.violation and trial.violation.rule == scenario.violation.rule else None

    for length in (8, 3, 1):
        for end in range(len(scenario.calls), 0, -length):
            calls = scenario.calls[: max(0, end - length)] + scenario.calls[end:]
            scenario = if_failing(scenario.keywords, calls) or scenario
    for name in sorted(scenario.keywords.keys() - {"sample_rate", "center_frequency", "follow_tags"}):
        keywords = {keyword: value for keyword, value in scenario.keywords.items() if keyword != name}
        if is_supported(Settings(**keywords)):
            scenario = if_failing(keywords, scenario.calls) or scenario
    return scenario


def main():
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter)
    parser.add_argument("--seed", type=int, default=0, help="the first scenario's; the others count up from it")
    parser.add_argument("--minutes", type=float, default=0, help="how long to go on; 0 runs one scenario")
    parser.add_argument("--ignore", nargs="+", default=(), choices=RULES, metavar="RULE", help="rules that may fail")
    parser.add_argument("--shrink", type=int, default=1, metavar="N", help="shrink the first N failures of each rule")
    options = parser.parse_args()
    logging.disable(logging.WARNING)  # such as that a mask covers no bin

    tally = Tally(options.ignore)
    failures = Counter()
    deadline = time.monotonic() + 60 * options.minutes
    for seed in itertools.count(options.seed):
        scenario = run(seed, tally)
        if scenario.violation:
            failures[scenario.violation.rule] += 1
            if failures[scenario.violation.rule] <= options.shrink:
                print(shrunk(scenario, options.ignore), end="\n\n", flush=True)
            else:
                print(f"# Seed {seed}: {scenario.violation}\n", flush=True)
        if time.monotonic() > deadline:
            break

    print(f"{'rule':16}{'checks':>10}{'failures':>10}")
    for rule in RULES:
        print(f"{rule:16}{tally.counts[rule]:10,}{failures[rule]:10,}")
    calls = tally.counts.pop("call", 0)
    runs = f"{seed + 1 - options.seed:,} scenarios (seeds {options.seed} to {seed})"
    print(f"{runs}, {calls:,} calls, {tally.counts.total():,} checks, {failures.total():,} failures")
    return 1 if failures else 0


if __name__ == "__main__":
    sys.exit(main())
