"""The blocks in real flowgraphs, beside gr-fosphor and GNU Radio's own Qt sinks. On a CPU it needs an X display."""

import json
import os
import subprocess
import sys

import numpy as np
from harness import ROOT, in_turn, paired, ratio, report

# isort: split
from gnuradio.afterglow.opencl import candidates


def trial(arguments):
    def contender():
        command = [sys.executable, ROOT / "benchmarks" / "trial.py", *arguments.split()]
        # Python's copy of the environment: an OpenCL loader may have cut OCL_ICD_FILENAMES short in the real one.
        done = subprocess.run(command, env=os.environ, capture_output=True, text=True, timeout=300, check=True)
        result = json.loads(done.stdout.splitlines()[-1])
        assert result["device"] in (None, candidates()[0].name), result
        return result

    return contender


def compare(title, trials, rounds):
    """Returns medians[figure][trial]. Cores are the process's CPU time over wall time, without the X server's."""
    results = in_turn({name: trial(arguments) for name, arguments in trials.items()}, rounds, warm_up=False)
    medians = {}
    for figure in ("MS/s", "cores", "frames/s"):
        values = {name: [run[figure] for run in runs] for name, runs in results.items() if runs[0][figure]}
        medians[figure] = report(f"{title}: {figure}", values)
    return medians


def on_cpu():
    from analysis import feed, noise

    analyzer = feed(noise(2**26))
    flat_out = {name: trial(name) for name in ("null", "sink_c")}
    results = in_turn({"Analyzer": lambda: {"MS/s": analyzer()}} | flat_out, 15, warm_up=False)
    rates = {name: np.array([run["MS/s"] for run in runs]) for name, runs in results.items()}
    report("No display: MS/s", rates)
    # The source is one thread, which is busy all the time when it feeds a null sink.
    left = 1 - paired(rates["sink_c"], rates["null"]) / os.cpu_count()
    ratio("share of the cores that the source leaves", left)
    ratio("sink_c over Analyzer on that share, median of rounds", paired(rates["sink_c"], left * rates["Analyzer"]))

    rates = compare("1280 x 800, flat out", {name: name for name in ("qt_sink_c", "fosphor")}, 5)["MS/s"]
    ratio("qt_sink_c over gr-fosphor", rates["qt_sink_c"] / rates["fosphor"])

    for title, arguments in (
        ("20 MS/s, 75% overlap, 1920 x 1080", "--throttle --rate 20e6 --overlap 0.75 --size 1920 1080"),
        ("2.4 MS/s, defaults, 1280 x 800", "--throttle --rate 2.4e6 --overlap auto"),
    ):
        sinks = "qt_sink_c", "qt_sink_c --measuring", "fosphor", "qtgui", "null"
        compare(title, {sink: f"{sink} {arguments}" for sink in sinks}, 3)


def on_gpu():
    hop_1 = f"--overlap {1023 / 1024}"
    trials = {"null": "null", "sink_c": "sink_c", "sink_c, hop 1": f"sink_c {hop_1}"}
    trials |= {"qt_sink_c": "qt_sink_c", "qt_sink_c, hop 1": f"qt_sink_c {hop_1}"}
    rates = compare("Flat out", {name: f"{arguments} --seconds 2" for name, arguments in trials.items()}, 3)["MS/s"]
    ratio("sink_c over the null sink", rates["sink_c"] / rates["null"])


if __name__ == "__main__":
    device = candidates()[0]
    print(device.name)
    on_cpu() if device.kind == "cpu" else on_gpu()
