"""What a retune costs in a sweep, and how fast and in how much memory a large sweep log is read.

Usage: sweeps.py [retunes] [log]    both by default
"""

import itertools
import os
import subprocess
import sys
import tempfile
import time

import numpy as np
from harness import ROOT, in_turn, noise, paired, ratio, report, timed

# isort: split
from gnuradio import afterglow

RATE, STEP, TUNINGS = 20e6, 15e6, 50


def retunes():
    def contender(per_second, **settings):
        """Half a second of signal, with a frame after it."""
        analyzer, samples = afterglow.Analyzer(RATE, **settings), noise(round(RATE / per_second))
        centers = itertools.cycle(STEP * (np.arange(TUNINGS) + 0.5) * ("sweep" in settings))

        def work():
            for center in itertools.islice(centers, per_second // 2):
                analyzer.set_center_frequency(center)
                analyzer.feed(samples)
            analyzer.frame()

        return timed(work, RATE / 2)

    sweep = dict(sweep=(0, STEP * TUNINGS))
    feeds = {
        "fixed": contender(100),
        "100 a second": contender(100, **sweep),
        "1000 a second": contender(1000, **sweep),
    }
    figures = in_turn(feeds, 15)
    rates = report(f"Analyzer.feed at 20 MS/s with the defaults, over {TUNINGS} tunings: MS/s", figures)
    ratio("100 tunings a second over a fixed band", paired(figures["100 a second"], figures["fixed"]))
    ratio("1000 a second over real time", rates["1000 a second"] / 20)


def log():
    values = ", ".join(f"{level:.2f}" for level in np.random.default_rng(0).normal(-40, 2, 1025))
    rows = [f"{low}, {low + 2_048_000}, 2000.00, 64, {values}\n" for low in range(24_000_000, 1_700_000_000, 2_048_000)]
    for megabytes in (100, 1000):
        with tempfile.NamedTemporaryFile("w", suffix=".csv") as file:
            for turn in range(megabytes * 10**6 // len("".join(rows))):
                stamp = time.strftime("%Y-%m-%d, %H:%M:%S, ", time.gmtime(1.7e9 + 60 * turn))
                file.write("".join(stamp + row for row in rows))
            file.flush()
            command, started = [sys.executable, "-m", "gnuradio.afterglow", "measure", file.name], time.perf_counter()
            variables = os.environ | {"PYTHONPATH": str(ROOT / "python")}
            _, status, usage = os.wait4(subprocess.Popen(command, env=variables, stdout=subprocess.DEVNULL).pid, 0)
            assert status == 0
            print(f"measure on {megabytes} MB: {time.perf_counter() - started:.1f} s, {usage.ru_maxrss / 1024:.0f} MiB")


if __name__ == "__main__":
    for part in sys.argv[1:] or ("retunes", "log"):
        globals()[part]()
