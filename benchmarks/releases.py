"""This checkout against another, in turns, through the public interface alone. On a CPU it needs an X display.

Usage: releases.py OTHER_CHECKOUT [ROUNDS]
"""

import contextlib
import io
import json
import os
import subprocess
import sys
import tempfile
import time
from pathlib import Path

import numpy as np
import peers
from harness import ROOT, in_turn, noise, paired, timed

RATE = 200e6
ON_CPU = os.environ.get("AFTERGLOW_DEVICE") != "gpu"
SECONDS = 0.6  # of each run of a flowgraph


def trials(checkout, folder):
    """Each gives a figure of which more is better."""
    sys.path.insert(0, f"{checkout}/python")
    from gnuradio import afterglow, blocks, gr
    from gnuradio.afterglow.cli.main import main
    from PyQt5.QtCore import QEventLoop, QTimer
    from PyQt5.QtWidgets import QApplication

    assert Path(afterglow.__file__).resolve().is_relative_to(Path(checkout).resolve())
    application, samples = QApplication([]), noise(2**25)
    looped = samples[: 2**18].tolist()

    def feed(per_call=2**25, count=2**25, reads=False, **settings):
        analyzer = afterglow.Analyzer(**{"sample_rate": RATE, "overlap": 0} | settings)

        def work():
            for piece in samples[:count].reshape(-1, per_call):
                analyzer.feed(piece)
                reads and analyzer.frame()
            analyzer.frame()

        return timed(work, count)

    def over_the_faster_peer(ours):
        both = peers.at_their_best(samples, 1024)
        figures = in_turn(both, 9)
        peer = both[max(both, key=lambda name: np.median(figures[name]))]
        return lambda: ours() / peer()

    def measure():
        with contextlib.redirect_stdout(io.StringIO()), contextlib.redirect_stderr(io.StringIO()):
            assert main(["measure", f"{folder}/a.cu8", "--sample-rate", "200M", "--overlap", "0"]) == 0

    def pause(seconds):
        QTimer.singleShot(round(1000 * seconds), (loop := QEventLoop(application)).quit)
        loop.exec()

    def flowgraph(make, rate, throttled=False, **settings):
        def run():
            """With a new sink, since each measures its device once and keeps the result."""
            graph, source, sink = gr.top_block(), blocks.vector_source_c(looped, True), make(rate, **settings)
            graph.connect(source, *[blocks.throttle(8, rate)] * throttled, sink)
            if window := hasattr(sink, "widget") and sink.widget():
                window.resize(1280, 800)
                window.show()
            graph.start()
            pause(0.3)
            clock = time.process_time if throttled else time.perf_counter
            first, started = sink.nitems_read(0), clock()
            pause(SECONDS)
            figure = (sink.nitems_read(0) - first) / (clock() - started) / 1e6
            graph.stop()
            graph.wait()
            sink.frame()
            window and window.close()
            return figure

        return run

    def launch():
        line = [sys.executable, "-m", "gnuradio.afterglow", "demo", "--duration", "0.05", "--picture", "a.png"]
        path = os.pathsep.join([f"{checkout}/python", os.environ.get("PYTHONPATH", "")])
        subprocess.run(line, env=os.environ | {"PYTHONPATH": path}, cwd=folder, capture_output=True, check=True)

    (1000 * samples.view(np.float32) + 127.4).astype(np.uint8).tofile(f"{folder}/a.cu8")
    mask = afterglow.MaskTrigger([(-RATE, -30), (RATE, -30)], directory=folder)
    return {
        **{f"Analyzer.feed at {size} points, MS/s": feed(fft_size=size) for size in (64, 1024, 65536)},
        **({"At 1024, over the faster of FFTW and MKL": over_the_faster_peer(feed())} if ON_CPU else {}),
        "Analyzer.feed with an armed mask, MS/s": feed(trigger=mask),
        "The same, 4096 samples a call": feed(4096, 2**23),
        "The same, a frame every 32768 samples": feed(2**15, 2**21, reads=True),
        "Analyzer.feed at 2.4 MS/s, defaults, MS/s": feed(2**24, 2**24, sample_rate=2.4e6, overlap="auto"),
        "The same with a row for every spectrum": feed(2**23, 2**23, sample_rate=2e5),
        "measure on cu8, MS/s": timed(measure, len(samples)),
        "sink_c, MS/s": flowgraph(afterglow.sink_c, RATE, overlap=0),
        "qt_sink_c, MS/s": flowgraph(afterglow.qt_sink_c, RATE, overlap=0),
        "qt_sink_c at 2.4 MS/s, MS per CPU second": flowgraph(afterglow.qt_sink_c, 2.4e6, throttled=True),
        "demo, launches per minute": timed(launch, 60e6),
    }


def serve(checkout):
    """Lists the trials, and then answers each name on stdin with a figure."""
    with tempfile.TemporaryDirectory() as folder:
        offered = trials(checkout, folder)
        print(json.dumps(list(offered)), flush=True)
        for name in sys.stdin:
            print(offered[name.strip()](), flush=True)


def compare(other, rounds=21):
    # Python's copy of the environment: an OpenCL loader may have cut OCL_ICD_FILENAMES short in the real one.
    pipes = dict(stdin=subprocess.PIPE, stdout=subprocess.PIPE, text=True, env=os.environ)
    servers = [subprocess.Popen([sys.executable, __file__, "--serve", each], **pipes) for each in (ROOT, other)]

    def ask(server, name):
        print(name, file=server.stdin, flush=True)
        return float(server.stdout.readline())

    names, _ = (json.loads(server.stdout.readline()) for server in servers)
    print(f"{'':<44}{'this':>9}{'other':>9}   median of the rounds' ratios (quartiles)")
    for name in names:
        figures = {server: [] for server in servers}
        for turn in range(int(rounds) + 1):
            for server in servers[:: (-1) ** turn]:
                figures[server].append(ask(server, name))
        ours, theirs = (np.array(values[1:]) for values in figures.values())  # the first round warms up
        low, high = np.percentile(ours / theirs, [25, 75])
        medians = f"{np.median(ours):9.4g}{np.median(theirs):9.4g}"
        print(f"{name:<44}{medians}   {paired(ours, theirs):.2f} ({low:.2f} to {high:.2f})", flush=True)
    for server in servers:
        server.communicate()


if __name__ == "__main__":
    serve(sys.argv[2]) if sys.argv[1] == "--serve" else compare(Path(sys.argv[1]).resolve(), *sys.argv[2:])
