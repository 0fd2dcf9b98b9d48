"""What the benchmarks share: inputs, taking turns, and medians with their spread."""

import os
import statistics
import sys
import time
from pathlib import Path

import numpy as np

ROOT = Path(__file__).resolve().parents[1]
sys.path.insert(0, os.environ.get("CHECKOUT", str(ROOT)) + "/python")  # the one that is measured


def noise(count):
    return np.float32(0.01) * np.random.default_rng(0).standard_normal(2 * count, np.float32).view(np.complex64)


def inputs(count):
    """A tone and silence send every count to the same few cells. Denormals slow some processors down."""
    return {
        "noise": noise(count),
        "tone": np.resize(np.exp(2j * np.pi * 0.125 * np.arange(8)).astype(np.complex64), count),
        "silence": np.full(count, 0, np.complex64),
        "denormals": noise(count) * np.float32(1e-38),
        "NaN": np.full(count, np.nan, np.complex64),
    }


def timed(work, amount):
    """A contender that gives `amount` per second of `work`, in millions."""

    def rate():
        started = time.perf_counter()
        work()
        return amount / (time.perf_counter() - started) / 1e6

    return rate


def in_turn(contenders, rounds, warm_up=True):
    """Runs each contender once per round, so that all see the same drift of the machine. Returns their figures."""
    figures = {name: [] for name in contenders}
    for _ in range(rounds + warm_up):
        for name, contender in contenders.items():
            figures[name].append(contender())
    return {name: values[warm_up:] for name, values in figures.items()}


def report(title, figures):
    """Prints each median with the least and the most, and returns the medians."""
    print(f"\n{title}")
    for name, values in figures.items():
        median, minimum, maximum = (
            f"{figure(values):.4g}" if figure(values) < 1e4 else f"{figure(values):.0f}"
            for figure in (statistics.median, min, max)
        )
        print(f"  {name:<46}{median:>9}   ({minimum} to {maximum})", flush=True)
    return {name: statistics.median(values) for name, values in figures.items()}


def paired(figures, others):
    """The median of each round's ratio. A machine that flips between two speeds upsets a ratio of medians."""
    return np.median(np.divide(figures, others))


def ratio(name, value):
    print(f"  => {name}: {value:.3g}", flush=True)
