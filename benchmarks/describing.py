"""Descriptions: how often they are right on seeded random signals, what is confused with what, and what one costs.

Usage: describing.py [clear] [stock] [weak] [short] [impaired] [strangers] [cost]    all by default

SIGNALS in the environment is how many of each kind are drawn, by default 100. `weak` writes docs/describing.png, and
needs matplotlib. A description is wrong if its modulation or any of its figures is, and unknown if one is missing.
"""

import os
import sys
import time
import zlib
from collections import Counter

import numpy as np
from harness import ROOT, in_turn, noise, report

sys.path.insert(0, str(ROOT / "tests" / "helpers"))

# isort: split
import modulated
import strangers as field
from gnuradio.afterglow import Cut
from scipy import fft

SIGNALS = int(os.environ.get("SIGNALS", 100))
VERDICTS = "right", "unknown", "wrong"
SNRS = 0, 3, 6, 9, 12, 15  # dB in the band


def described(samples):
    return Cut(samples, 1.0, 0.0, 0.0).describe()


def trials(title, makers, count=SIGNALS, **conditions):
    """Each signal's kind, what it was called, and the verdict on its whole description."""
    results = []
    for kind, maker in makers.items():
        for number in range(count):
            sent = modulated.drawn(maker, [number, zlib.crc32(f"{title} {kind}".encode())], **conditions)
            said = described(sent.samples)
            results.append((kind, said.modulation, modulated.verdict(said, sent)))
    return results


def shares(results):
    counts = Counter(verdict for _, _, verdict in results)
    return {verdict: counts[verdict] / len(results) for verdict in VERDICTS}


def summarise(title, results):
    figures = ", ".join(f"{share:.1%} {verdict}" for verdict, share in shares(results).items())
    print(f"{title}: {figures}, of {len(results):,}", flush=True)


def confusions(results):
    """Prints a table in the manual's form: for each kind its verdicts, and what it was wrongly called."""
    print("\n| Sent | Right | Unknown | Wrong | Wrongly called |\n|---|---|---|---|---|")
    for kind in dict.fromkeys(kind for kind, _, _ in results):
        own = [result for result in results if result[0] == kind]
        names = Counter("a wrong figure" if name == kind else name for _, name, verdict in own if verdict == "wrong")
        called = ", ".join(f"{name}: {count}" for name, count in names.most_common())
        print(f"| {kind} | {' | '.join(f'{share:.1%}' for share in shares(own).values())} | {called} |")
    print()


def clear():
    results = trials("clear", modulated.MAKERS)
    summarise("15 dB, 300 to 1000 symbols", results)
    confusions(results)


def stock():
    import stock_modulators

    summarise("15 dB, from GNU Radio's modulators", trials("stock", stock_modulators.MAKERS))


def weak():
    by_snr = {snr: trials(f"{snr} dB", modulated.MAKERS, max(1, SIGNALS // 4), snr=snr) for snr in SNRS}
    for snr, results in by_snr.items():
        summarise(f"{snr} dB", results)
    everything = [result for results in by_snr.values() for result in results]
    summarise("0 to 15 dB", everything)
    confusions(everything)
    draw_curves(by_snr)


def draw_curves(by_snr):
    from matplotlib.figure import Figure

    figure = Figure((9, 4.2), dpi=90, layout="constrained")
    panes = figure.subplots(3, 4, sharex=True, sharey=True)
    for pane, kind in zip(panes.flat, modulated.MAKERS, strict=True):
        own = [shares([result for result in results if result[0] == kind]) for results in by_snr.values()]
        for verdict, colour in (("right", "tab:blue"), ("wrong", "tab:red")):
            pane.plot(SNRS, [100 * each[verdict] for each in own], ".-", color=colour, label=verdict)
        pane.set(title=kind, xticks=SNRS, yticks=[0, 50, 100])
        pane.grid(alpha=0.3)
    panes[0, 2].legend()
    figure.supxlabel("SNR in the signal's band (dB)", fontsize="medium")
    figure.supylabel("Descriptions (%)", fontsize="medium")
    figure.savefig(ROOT / "docs" / "describing.png")


def short():
    summarise("15 dB, 50 symbols", trials("short", modulated.MAKERS, symbols=(50, 50)))


def impaired():
    for impairment in modulated.IMPAIRMENTS:
        results = trials(impairment, modulated.MAKERS, max(1, SIGNALS // 4), snr=20, impairment=impairment)
        summarise(f"20 dB, {impairment}", results)


def strangers():
    """Noise, and signals of other kinds, which must not be given a name that is not theirs."""
    rng = np.random.default_rng(0)
    lengths = [int(modulated.log_uniform(rng, 64, 2**18)) for _ in range(10 * SIGNALS)]
    named = sum(described(modulated.noise(rng, length)).modulation is not None for length in lengths)
    print(f"Noise alone: {named} named, of {len(lengths):,}", flush=True)
    results = [
        field.verdict(stranger, described(field.received(stranger, number, snr=10 + number % 26)))
        for stranger in (*field.UNNAMED, *field.NAMED)
        for number in range(max(1, SIGNALS // 4))
    ]
    summarise("10 to 35 dB, other signals of the field", [(None, None, verdict) for verdict in results])


def milliseconds(work):
    began = time.process_time()
    work()
    return 1e3 * (time.process_time() - began)


def cost():
    """The CPU time of one description, beside that of one FFT of as many samples as it examines at most."""
    cuts = [modulated.drawn(maker, number).samples for maker in modulated.MAKERS.values() for number in range(20)]
    described(cuts[0])  # loads scipy
    times = [min(milliseconds(lambda cut=cut: described(cut)) for _ in range(2)) for cut in cuts]
    median, most, longest = np.percentile(times, [50, 95, 100])
    print(f"One description: {median:.0f} ms at the median, {most:.0f} ms for 95%, {longest:.0f} ms at most")

    sent = modulated.drawn(modulated.MAKERS["4FSK"], 1).samples
    examined = noise(2**18)
    contenders = {"An FFT of 2^18 samples": lambda: milliseconds(lambda: fft.fft(examined))}
    for exponent in (18, 21, 24):
        cut = np.resize(sent, 2**exponent)
        contenders[f"A cut of 2^{exponent} samples"] = lambda cut=cut: milliseconds(lambda: described(cut))
    report("Milliseconds", in_turn(contenders, rounds=5))


PARTS = clear, stock, weak, short, impaired, strangers, cost

if __name__ == "__main__":
    for part in PARTS:
        if part.__name__ in sys.argv[1:] or len(sys.argv) == 1:
            part()
