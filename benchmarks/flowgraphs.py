"""The blocks in real flowgraphs, beside gr-fosphor and GNU Radio's own Qt sinks. On a CPU it needs an X display.

Usage: flowgraphs.py [OTHER_CHECKOUT]    whose sinks take turns too
"""

import json
import os
import subprocess
import sys

import numpy as np
from harness import ROOT, in_turn, paired, ratio, report

# isort: split
from gnuradio.afterglow.opencl import candidates

DEVICE = candidates()[0]
OTHER = sys.argv[1] if len(sys.argv) > 1 else None


def trial(arguments, checkout=ROOT):
    def contender():
        command = [sys.executable, ROOT / "benchmarks" / "trial.py", "--seconds", "2", *arguments.split()]
        # Python's copy of the environment: an OpenCL loader may have cut OCL_ICD_FILENAMES short in the real one.
        variables = os.environ | {"AFTERGLOW_DEVICE": DEVICE.index, "CHECKOUT": str(checkout)}
        done = subprocess.run(command, env=variables, capture_output=True, text=True, timeout=300, check=True)
        return json.loads(done.stdout.splitlines()[-1])

    return contender


def compare(title, trials, rounds):
    """Returns figures[figure][trial]. Cores are the process's CPU time over wall time, without the X server's."""
    results, figures = in_turn(trials, rounds, warm_up=False), {}
    for figure in ("MS/s", "cores", "frames/s"):
        figures[figure] = {name: np.array([run[figure] for run in runs]) for name, runs in results.items()}
        report(f"{title}: {figure}", {name: values for name, values in figures[figure].items() if values.any()})
    return figures


def throttled(title, arguments, *sinks):
    trials = {sink: trial(f"{sink} --throttle {arguments}") for sink in ("qt_sink_c", *sinks, "null")}
    compared = [sink for sink in ("qt_sink_c", "sink_c") if OTHER and sink in trials]
    trials |= {f"the other's {sink}": trial(f"{sink} --throttle {arguments}", OTHER) for sink in compared}
    cores = compare(title, trials, 5)["cores"]
    pairs = [(sink, f"the other's {sink}") for sink in compared] + [("qt_sink_c", "qtgui")] * ("qtgui" in sinks)
    for ours, theirs in pairs:
        above_null = (cores[name] - cores["null"] for name in (ours, theirs))
        ratio(f"{ours} over {theirs}, each less the null sink", paired(*above_null))


def share_of_a_core():
    sinks = "qt_sink_c --measuring", "qt_sink_c --hidden", "sink_c", "qtgui"
    throttled("2.4 MS/s, defaults, 1280 x 800", "--rate 2.4e6 --overlap auto", *sinks)
    throttled("2.4 MS/s, defaults, 3840 x 2160", "--rate 2.4e6 --overlap auto --size 3840 2160")
    throttled("20 MS/s, 75% overlap, 1920 x 1080", "--rate 20e6 --overlap 0.75 --size 1920 1080", "sink_c", "qtgui")


def on_cpu():
    from analysis import feed, noise

    analyzer = feed(noise(2**26))
    flat_out = {name: trial(name) for name in ("null", "sink_c")}
    results = in_turn({"Analyzer": lambda: {"MS/s": analyzer()}} | flat_out, 9, warm_up=False)
    rates = {name: np.array([run["MS/s"] for run in runs]) for name, runs in results.items()}
    report("No display: MS/s", rates)
    # The source is one thread, which is busy all the time when it feeds a null sink.
    left = 1 - paired(rates["sink_c"], rates["null"]) / os.cpu_count()
    ratio("share of the cores that the source leaves", left)
    ratio("sink_c over Analyzer on that share, median of rounds", paired(rates["sink_c"], left * rates["Analyzer"]))

    rates = compare("1280 x 800, flat out", {name: trial(name) for name in ("qt_sink_c", "fosphor")}, 5)["MS/s"]
    ratio("qt_sink_c over gr-fosphor", paired(rates["qt_sink_c"], rates["fosphor"]))
    share_of_a_core()


def on_gpu():
    hop_1 = f"--overlap {1023 / 1024}"
    lines = {"null": "null", "sink_c": "sink_c", "sink_c, hop 1": f"sink_c {hop_1}"}
    lines |= {"qt_sink_c": "qt_sink_c", "qt_sink_c, hop 1": f"qt_sink_c {hop_1}"}
    rates = compare("Flat out", {name: trial(line) for name, line in lines.items()}, 3)["MS/s"]
    ratio("sink_c over the null sink", paired(rates["sink_c"], rates["null"]))


if __name__ == "__main__":
    print(DEVICE.name)
    on_cpu() if DEVICE.kind == "cpu" else on_gpu()
