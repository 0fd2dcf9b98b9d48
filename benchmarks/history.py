"""What the history costs: `rewind`, `record`, a day's memory, file and questions, and `view` of a large file.

Usage: history.py [rewind] [record] [day] [view]    all four by default

It needs an X display, 4 GB in the temporary folder, and ten minutes.
"""

import contextlib
import io
import os
import subprocess
import sys
import tempfile
import time
from pathlib import Path

import numpy as np
from harness import ROOT, in_turn, noise, paired, ratio, report, timed

# isort: split
from gnuradio import afterglow
from gnuradio.afterglow.core.samples import SampleBlock
from gnuradio.afterglow.runtime.session import Session
from gnuradio.afterglow.runtime.settings import SessionSettings

DAY = 86400

# Prints the seconds to the first picture and to the whole overview, and the peak memory in MiB.
VIEW = """
import os, sys, time
started = time.perf_counter()
from gnuradio.afterglow.cli.main import main
from gnuradio.afterglow.ui.panes.waterfall import WaterfallPane
paint, times = WaterfallPane.paint_plot, []
def watch(self, *arguments):
    paint(self, *arguments)
    if (stretch := self.state.lookback.stretch) and self.state.frame.spectra:
        times.append(time.perf_counter() - started)
        if stretch.is_complete:
            memory = open("/proc/self/status").read().split("VmHWM:")[1].split()[0]
            print(times[0], times[-1], int(memory) / 1024, flush=True)
            os._exit(0)
WaterfallPane.paint_plot = watch
main(["view", *sys.argv[1:]])
"""


def seconds_of(work):
    rate = timed(work, 1e6)
    return lambda: 1 / rate()


def rewind():
    samples = noise(2**24)
    for name, given, overlap in (
        ("complex64, defaults", samples, "auto"),
        ("complex64, no overlap", samples, 0),
        ("int16, no overlap", (2**15 * samples.view(np.float32)).astype(np.int16).reshape(-1, 2), 0),
    ):
        feeds = {}
        for seconds in (0, 10):
            analyzer = afterglow.Analyzer(20e6, overlap=overlap, rewind=seconds)
            feeds[seconds] = timed(lambda a=analyzer, given=given: (a.feed(given), a.frame()), len(given))
        in_turn(feeds, 13)  # which fills the ring
        figures = in_turn(feeds, 15)
        report(f"Analyzer.feed at 20 MS/s, {name}: MS/s", {f"rewind={n}": values for n, values in figures.items()})
        ratio("rewind=10 over none, median of rounds", paired(figures[10], figures[0]))

    from flowgraphs import compare, trial

    lines = {"none": "", "rewind=10": "--rewind"}
    trials = {name: trial(f"sink_c --rate 20e6 --overlap auto {line}") for name, line in lines.items()}
    rates = compare("sink_c flat out, set to 20 MS/s", trials, 5)["MS/s"]
    ratio("rewind=10 over none, median of rounds", paired(rates["rewind=10"], rates["none"]))


def run_for(analyzer, days, rows_per_second):
    """A row is one spectrum here, so that a day has its true number of rows and takes minutes."""
    analyzer.set_sample_rate(1024 * rows_per_second)
    piece = noise(2**22)
    for _ in range(-int(-days * DAY * rows_per_second * 1024 // len(piece))):
        analyzer.feed(piece)


def mebibytes(analyzer):
    """Of the arrays behind all rows."""
    groups = analyzer._session.past.rows.groups(0, 1e9, 0)
    arrays = [array for rows in groups for array in (rows.starts, rows.stops, rows.weights, rows.peak, rows.mean)]
    owners = (array if array.base is None else array.base for array in arrays)
    return sum({id(owner): owner.nbytes for owner in owners}.values()) / 2**20


def five_frames():
    """Painting them at 1280 x 800, with the rows that come in a sixtieth of a second."""
    from gnuradio.afterglow.ui.application import offscreen_application
    from gnuradio.afterglow.ui.config import DisplayConfig
    from gnuradio.afterglow.ui.link import DisplayLink
    from gnuradio.afterglow.ui.widget import AnalyzerWidget

    application, session = offscreen_application(), Session(SessionSettings(sample_rate=2.4e6)).open()
    widget, block = AnalyzerWidget(link := DisplayLink(session, DisplayConfig())), SampleBlock(noise(40_000))
    widget.resize(1280, 800)
    widget.show()

    def one():
        session.feed(block)
        link.frames.put(session.update())
        return seconds_of(lambda: (widget.refresh(), application.processEvents()))()

    return lambda: sum(one() for _ in range(5))


def day():
    with tempfile.TemporaryDirectory() as folder:
        path = Path(folder, "day.afterglow")
        with afterglow.Analyzer(204_800, overlap=0, history_file=path) as analyzer:
            run_for(analyzer, 1, 200)
        print(f"\nAfter a day the history holds {mebibytes(analyzer):.0f} MiB")
        with afterglow.Analyzer(204_800, overlap=0) as longer:
            for days, rows_per_second in ((9.9, 1), (0.098, 20), (0.002, 200)):  # each merges to far longer ones
                run_for(longer, days, rows_per_second)
        print(f"After ten days it holds {mebibytes(longer):.0f} MiB")
        print(f"The day's history file has {path.stat().st_size / 1e6:.0f} MB")

        with afterglow.open_history(path) as history:
            paint, stop = five_frames(), history.stop
            spans = {"the day": DAY, "17 hours": 63_000, "66 minutes": 3990, "80 seconds": 80, "5 seconds": 5}
            for detector in ("peak", "average"):
                questions = {"painting five frames": paint}
                for where, source in (("memory", analyzer), ("file", history)):
                    for name, span in spans.items():
                        question = stop - span, stop, 1000
                        ask = lambda s=source, q=question, d=detector: s.spectrogram(*q, detector=d)  # noqa: E731
                        questions[f"{name}, {where}"] = seconds_of(ask)
                figures = in_turn(questions, 9)
                report(f"1000 rows of {detector}, ms", {name: 1000 * np.array(each) for name, each in figures.items()})
                frames = figures.pop("painting five frames")
                for where in ("memory", "file"):
                    slowest = max(paired(each, frames) for name, each in figures.items() if name.endswith(where))
                    ratio(f"slowest from {where} over five frames", slowest)


def view():
    from gnuradio.afterglow.cli.main import main

    def opened(path):
        variables = {"PYTHONPATH": str(ROOT / "python"), "QT_QPA_PLATFORM": "offscreen"}
        done = subprocess.run([sys.executable, "-c", VIEW, path], env=os.environ | variables, capture_output=True)
        return list(map(float, done.stdout.split()))

    def measure(path):
        with contextlib.redirect_stdout(io.StringIO()), contextlib.redirect_stderr(io.StringIO()):
            assert main(["measure", str(path)]) == 0

    with tempfile.TemporaryDirectory() as folder:
        piece, paths = noise(500_000), {}
        for name, pieces in (("4 MB", 1), ("400 MB", 100), ("4 GB", 1000)):
            paths[name] = Path(folder, f"x{pieces}_100M_2400k.cf32")
            with paths[name].open("wb") as file:
                for _ in range(pieces):
                    file.write(piece)
        contenders = {name: lambda path=path: opened(path) for name, path in paths.items()}
        figures = in_turn(contenders | {"measure": seconds_of(lambda: measure(paths["4 GB"]))}, 5)
    measured = figures.pop("measure")
    for index, title in enumerate(("Seconds to the first picture", "Seconds to the whole overview", "Peak MiB")):
        report(title, {name: [run[index] for run in runs] for name, runs in figures.items()})
    first, whole, _ = np.transpose(figures["4 GB"])
    ratio("the overview's speed after its first picture, over measure's", paired(measured, whole - first))


def record():
    """The share of a core that a live stream of 20 MS/s takes, and what the temporary folder's disk loses of it."""
    rate = 20e6
    seconds = 3
    block = noise(2**18)
    lost = []

    def share_of_a_core(is_recorded):
        with tempfile.TemporaryDirectory() as folder:
            path = Path(folder, "take") if is_recorded else None
            session = Session(SessionSettings(sample_rate=rate, on_overload="skip", record=path), real_time=True).open()
            session.start()
            began = time.monotonic()
            used = time.process_time()
            for fed in range(0, round(seconds * rate), len(block)):
                time.sleep(max(0, began + fed / rate - time.monotonic()))
                session.feed(SampleBlock(block))
            session.stop()
            lost.append(session.record_report().lost_samples)
            return (time.process_time() - used) / seconds

    figures = in_turn({"none": lambda: share_of_a_core(False), "record": lambda: share_of_a_core(True)}, 5)
    report("complex64 at 20 MS/s: share of a core", figures)
    ratio("record over none, median of rounds", paired(figures["record"], figures["none"]))
    ratio("samples that the disk has lost", sum(lost))


if __name__ == "__main__":
    for part in sys.argv[1:] or ("rewind", "record", "day", "view"):
        globals()[part]()
