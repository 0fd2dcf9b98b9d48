"""The emission detector: its score on real air, its cost, its false alarms, and how weak a signal it finds.

Usage: emissions.py [recordings] [speed] [bursts] [false_alarms] [detection] [scenes]    all by default

`recordings` scores the folder that AFTERGLOW_AIR names; scoring.py says what that must hold.
`false_alarms` analyses SAMPLES from the environment, by default 1e11, which takes a GPU some minutes.
`detection` writes docs/detection.png, and needs matplotlib.
"""

import math
import os
import sys
from pathlib import Path

import numpy as np
from harness import ROOT, in_turn, noise, paired, ratio, report, timed

# isort: split
from gnuradio import afterglow

sys.path.insert(0, str(ROOT / "tests" / "helpers"))

AIR = Path(os.environ.get("AFTERGLOW_AIR", ROOT.parent / "shared" / "air"))
BURSTS_RATE = 20e6  # samples a second
BURSTS_PER_SECOND = 250, 500, 1000, 2000, 5000, 10_000
CHANNELS = (np.arange(40) - 19.7) / 44  # of the bursts, in turns per sample
MIN_FOUND = 0.99  # of the bursts, for a detector that keeps up

# Sample n comes from the nth output of SplitMix64, by Box and Muller's method.
NOISE_KERNEL = """
__kernel void noise(const ulong first, __global float2 *samples)
{
    ulong bits = (first + get_global_id(0) + 1) * 0x9E3779B97F4A7C15UL;
    bits = (bits ^ bits >> 30) * 0xBF58476D1CE4E5B9UL;
    bits = (bits ^ bits >> 27) * 0x94D049BB133111EBUL;
    bits ^= bits >> 31;
    const float radius = 0.01f * sqrt(-log(((uint)(bits >> 32) + 0.5f) * 0x1p-32f)), turns = (uint)bits * 0x1p-31f;
    samples[get_global_id(0)] = radius * (float2)(cospi(turns), sinpi(turns));
}
"""


def feeder(samples, rate, **settings):
    analyzer = afterglow.Analyzer(rate, **settings)
    return analyzer, timed(lambda: (analyzer.feed(samples), analyzer.frame()), len(samples))


def recordings():
    from scoring import scores

    if not (AIR / "truth.json").exists():
        print(f"\nNo real recordings are scored, since {AIR} has no truth.json; set AFTERGLOW_AIR")
        return
    print("\nReal recordings, with no flags but those that a file needs")
    results = []
    for name, score in scores(AIR):
        results.append(score)
        print(f"  {name[:44]:<46}found {score.found:4.0%}, clutter {score.clutter:3}", flush=True)
    ratio("found, the mean over the files", np.mean([score.found for score in results]))
    print(f"  => clutter: {sum(score.clutter for score in results)}")
    print(f"  => clean files: {sum(score.is_clean for score in results)} of {len(results)}")


def speed():
    samples = noise(2**24)
    detector = afterglow.EmissionDetector()
    for rate, overlap in ((2e6, "auto"), (20e6, "auto"), (200e6, "auto"), (200e6, 0)):
        feeds = {
            name: feeder(samples, rate, overlap=overlap, detector=each)[1]
            for name, each in (("without", None), ("with", detector))
        }
        in_turn(feeds, 8)  # in which it learns the floor
        figures = in_turn(feeds, 21)
        report(f"Analyzer.feed of noise, set to {rate / 1e6:g} MS/s with overlap={overlap!r}: MS/s", figures)
        ratio("with the detector over without, median of rounds", paired(figures["with"], figures["without"]))


def with_bursts(quiet, per_second):
    """Noise with bursts of 0.1 to 0.4 ms, from 20 to 50 dB over the noise in a bin. Also their starts and channels."""
    random = np.random.default_rng(1)
    samples = quiet.copy()
    starts = np.arange(1000, len(samples) - 20_000, round(BURSTS_RATE / per_second))
    channels = 7 * np.arange(len(starts)) % len(CHANNELS)
    for start, channel in zip(starts, channels, strict=True):
        turns = CHANNELS[channel] * np.arange(random.integers(2000, 8000))
        amplitude = 6.3e-4 * 10 ** random.uniform(1, 2.5)
        samples[start : start + len(turns)] += amplitude * np.exp(2j * np.pi * turns)
    return samples, starts, channels


def share_found(emissions, starts, channels):
    """The share of the bursts for which an emission begins in their channel, within two windows of their start."""
    found_starts = BURSTS_RATE * np.array([emission.start for emission in emissions])
    found_turns = np.array([emission.frequency for emission in emissions]) / BURSTS_RATE
    found = 0
    for channel, turns in enumerate(CHANNELS):
        own = np.sort(found_starts[abs(found_turns - turns) < (CHANNELS[1] - CHANNELS[0]) / 2])
        wanted = starts[channels == channel]
        found += np.count_nonzero(own.searchsorted(wanted - 2048) < own.searchsorted(wanted + 2048))
    return found / len(starts)


def bursts():
    """Raises the number of bursts a second until the detector misses some, or falls behind real time."""
    quiet = noise(2**24)
    rounds = 5
    kept_up_with = 0
    for per_second in BURSTS_PER_SECOND:
        samples, starts, channels = with_bursts(quiet, per_second)
        analyzer, feed = feeder(samples, BURSTS_RATE, detector=afterglow.EmissionDetector())
        with analyzer:
            analyzer.feed(quiet)  # from which it learns the floor
            figures = in_turn({"Analyzer.feed": feed}, rounds, warm_up=False)
        title = f"{per_second} bursts a second at {BURSTS_RATE / 1e6:g} MS/s, with the defaults: MS/s"
        medians = report(title, figures)
        over_real_time = medians["Analyzer.feed"] * 1e6 / BURSTS_RATE
        all_starts = np.concatenate([starts + number * len(samples) for number in range(1, rounds + 1)])
        found = share_found(analyzer.emissions(), all_starts, np.tile(channels, rounds))
        ratio("over real time", over_real_time)
        ratio("share found", found)
        if over_real_time < 1 or found < MIN_FOUND:
            break
        kept_up_with = per_second
    print(f"\nBursts a second that are kept up with: {kept_up_with or f'under {BURSTS_PER_SECOND[0]}'}")


def false_alarms():
    import pyopencl as cl
    from gnuradio.afterglow import opencl

    context, rate, piece = cl.Context([opencl.candidates()[0].handle]), 20e6, np.empty(2**25, np.complex64)
    queue, kernel = cl.CommandQueue(context), cl.Kernel(cl.Program(context, NOISE_KERNEL).build(), "noise")
    buffer = cl.Buffer(context, cl.mem_flags.WRITE_ONLY, piece.nbytes)
    analyzers = {each: afterglow.Analyzer(rate, detector=afterglow.EmissionDetector(each)) for each in (1, 100, 10_000)}
    firsts = range(0, int(float(os.environ.get("SAMPLES", 1e11))), len(piece))
    for first in firsts:
        kernel.set_args(np.uint64(first), buffer)
        cl.enqueue_nd_range_kernel(queue, kernel, piece.shape, None)
        cl.enqueue_copy(queue, piece, buffer)
        for analyzer in analyzers.values():
            analyzer.feed(piece)
    hours = len(firsts) * len(piece) / rate / 3600
    print(f"\n{len(firsts) * len(piece):.4g} samples of noise, or {hours:.3g} hours at 20 MS/s")
    for allowed, analyzer in analyzers.items():
        analyzer.close()
        count = len(analyzer.emissions()) + analyzer.frame().lost_emissions
        print(f"  false_alarms={allowed}: {count} emissions, or {count / hours:.3g} an hour", flush=True)


def ideal_detection(samples, snr, is_tone, chance):
    """The share that an energy detector finds, if it sums just the signal's independent samples and knows the noise."""
    terms = np.arange(samples)
    factorials = np.append(0, np.log(terms[1:]).cumsum())
    low, high = samples, 3.0 * samples + 100
    for _ in range(50):
        middle = (low + high) / 2
        tail = np.exp(terms * math.log(middle) - middle - factorials).sum()
        low, high = (middle, high) if tail > chance else (low, middle)
    random = np.random.default_rng(0)
    sums = (
        random.noncentral_chisquare(2, 2 * snr, 10**5) / 2 if is_tone else (1 + snr) * random.gamma(samples, 1, 10**5)
    )
    return (sums > high).mean()


def detection():
    import matplotlib.pyplot as plt
    from air import BIN, NOISE, RATE, Air

    cases = {"Tone of 50 µs": (50e-6, 0), "Tone of 4 ms": (0.004, 0), "Noise of 200 bins and 30 ms": (0.03, 200)}
    figure, panes = plt.subplots(1, 3, figsize=(11, 3.3), sharey=True, layout="constrained")
    for pane, (title, (seconds, bins)) in zip(panes, cases.items(), strict=True):
        band = bins * BIN or 1 / seconds
        levels, shares = np.arange(-16, -0.9, 0.5) if bins else np.arange(10, 24.1, 0.5), []
        for seed, level in enumerate(levels):
            air, power = Air(8.2, seed), NOISE * band / RATE * 10 ** (level / 10)
            for start in np.arange(0.2, 8.15, 0.16) + air.random.uniform(0, 0.01, 50):
                place = air.random.uniform(-300, 300)
                air.wide(start, seconds, place, level, bins) if bins else air.add(start, seconds, place, power, np.ones)
            found = air.emissions()
            is_found = (
                any(
                    e.start < t.stop + 1e-3
                    and e.stop > t.start - 1e-3
                    and abs(e.frequency - t.frequency) < band + 4 * BIN
                    for e in found
                )
                for t in air.truths
            )
            shares.append(np.mean(list(is_found)))
        samples = round(band * seconds)
        ideal = [ideal_detection(samples, 10 ** (level / 10), not bins, samples / RATE / 3600) for level in levels]
        needed = [np.interp(0.9, np.maximum.accumulate(each), levels, right=np.nan) for each in (shares, ideal)]
        print(f"{title}: nine in ten are found at {needed[0]:.1f} dB, and ideally at {needed[1]:.1f} dB", flush=True)
        pane.plot(levels, ideal, "--", color="gray", label="Ideal energy detector")
        pane.plot(levels, shares, "o-", markersize=3, label="gr-afterglow")
        pane.set(title=title, xlabel="SNR in its own band, dB")
        pane.grid(alpha=0.3)
    panes[0].set_ylabel("Share found")
    panes[0].legend(loc="lower right")
    figure.savefig(ROOT / "docs" / "detection.png", dpi=90)


def scenes():
    from air import check, random_scene

    right = signals = 0
    for seed in range(2000, 2300):  # which neither the tests nor the work on the rules have used
        air = random_scene(seed)
        signals += len(air.truths)
        try:
            check(air, air.emissions(gap=0.004))
            right += 1
        except AssertionError:
            pass
    print(f"\nOf 300 random scenes with {signals} signals, {right} come out right in every way")


if __name__ == "__main__":
    for part in sys.argv[1:] or ("recordings", "speed", "bursts", "false_alarms", "detection", "scenes"):
        globals()[part]()
