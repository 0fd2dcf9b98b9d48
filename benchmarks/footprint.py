"""Launch to first frame, and memory over time. Linux only."""

import os
import subprocess
import sys
import tempfile
import time

from harness import ROOT, in_turn, report

FIRST_FRAME = """
import os, sys
from gnuradio.afterglow.cli.main import main
def watch(event, arguments):
    # The pane is looked for as the command loads it, which keeps the order of imports. 0f5c085 has the second name.
    for name in ("ui.panes.spectrum", "ui.spectrum") if event == "import" else ():
        pane = getattr(sys.modules.get(f"gnuradio.afterglow.{name}"), "SpectrumPane", None)
        if pane and not hasattr(pane, "paint"):
            pane.paint = pane.paint_plot
            pane.paint_plot = lambda self, *rest: (self.paint(*rest), self.frame and self.frame.spectra and os._exit(0))
sys.addaudithook(watch)
sys.argv[1:] = ["demo"]
main()
"""

MEMORY = """
import pyopencl as cl
from gnuradio.afterglow.opencl import candidates
from gnuradio.afterglow.opencl import program
def resident():
    return int(open("/proc/self/statm").read().split()[1]) * 4096 / 2**20
context = program._context(candidates()[0].handle)
cl.Program(context, "__kernel void nothing() {}").build()
print(f"  the driver, with a context, a trivial build, Python and numpy: {resident():.0f}")

sizes, empty = [], program.Program.empty
program.Program.empty = lambda self, words: sizes.append(4 * words) or empty(self, words)
from gnuradio import afterglow, blocks, gr
from PyQt5.QtCore import QTimer
from PyQt5.QtWidgets import QApplication
from harness import noise
application, flowgraph, sink = QApplication([]), gr.top_block(), afterglow.qt_sink_c(200e6)
flowgraph.connect(blocks.vector_source_c(noise(2**16).tolist(), True), sink)
sink.widget().resize(1280, 800)
sink.widget().show()
flowgraph.start()
for seconds in (10, 20, 30):
    QTimer.singleShot(1000 * seconds, lambda s=seconds: print(f"  qt_sink_c flat out, after {s} s: {resident():.0f}"))
QTimer.singleShot(32000, application.quit)
application.exec()
print(f"  all buffers made on the device: {sum(sizes) / 2**20:.0f}")
"""


def run(source, **variables):
    path = os.pathsep.join([str(ROOT / "python"), str(ROOT / "benchmarks"), os.environ.get("PYTHONPATH", "")])
    started = time.perf_counter()
    result = subprocess.run(
        [sys.executable, "-c", source],
        env=os.environ | variables | {"PYTHONPATH": path},
        capture_output=True,
        text=True,
        check=True,
    )
    return time.perf_counter() - started, result.stdout


def cold():
    with tempfile.TemporaryDirectory() as cache:
        return run(FIRST_FRAME, XDG_CACHE_HOME=cache, CUDA_CACHE_PATH=cache)[0]


if __name__ == "__main__":
    run(FIRST_FRAME)
    launches = {"no cached builds": cold, "cached builds": lambda: run(FIRST_FRAME)[0]}
    report("`afterglow demo`, launch to first frame, seconds", in_turn(launches, 3, warm_up=False))
    print("\nMemory, MiB")
    print(run(MEMORY)[1], end="")
