"""Leaves the window open under random setters, resizes and keys, and checks its memory. Linux only.

Triggers, the detector, bands, sweeps, rewind, a history file, recording and the port `burst` are in use, and viewers
and pages come and go.
Each fifth of the run ends in the same state, in which it is measured. The run fails if anything grows
from the second to the last, the history included, or if the process ever holds more than 1 GiB.

Usage: soak.py [MINUTES]    20 by default
"""

import collections
import dataclasses
import faulthandler
import itertools
import logging
import os
import random
import resource
import shutil
import sys
import tempfile
import threading
import time
import traceback
import weakref
from contextlib import suppress
from pathlib import Path

import numpy as np
import pmt
import pyopencl
from harness import ROOT

sys.path.insert(0, str(ROOT / "tests" / "helpers"))  # first, since both folders have a peers.py

# isort: split
from gnuradio import afterglow, blocks, gr
from gnuradio.afterglow.core.heaps import share_heaps
from gnuradio.afterglow.opencl.program import Program
from gnuradio.afterglow.sources import scene
from gnuradio.afterglow.ui.config import DisplayConfig
from gnuradio.afterglow.ui.controls.actions import ACTIONS
from page_client import PageSocket, serve_page
from PyQt5.QtCore import QTimer
from PyQt5.QtWidgets import QApplication

SECONDS = 60 * float(sys.argv[1] if len(sys.argv) > 1 else 20)
SIZES = (64, 1024, 4096, 16384)
PARTS = 5  # of the run; the first is for caches to fill
STEADY_SECONDS = 30  # at the end of each part: time for builds to end, and for the history's newest rows to be replaced
MEASURED_SECONDS = 10  # the last of those
MAX_GROWTH = {"memory, MiB": 32, "threads": 1, "open files": 1, "device buffers, MiB": 1}
MAX_RESIDENT = 1024  # MiB

folder = Path(tempfile.mkdtemp())
CHOICES = dict(
    sample_rate=(2e6, 10e6),
    center_frequency=(2440e6, 2441e6),
    fft_size=SIZES,
    overlap=("auto", 0, 0.5),
    window=("hann", "blackman-harris", "flat-top"),
    reference_level=(0, -20),
    db_per_div=(5, 10),
    level_offset=(0, -7),
    persistence=(0.1, 1, np.inf),
    average_time=(0.1, 1),
    waterfall_span=(0.5, 5),
    waterfall_detector=("peak", "average"),
    frame_rate=(20, 60),
    on_overload=("wait", "skip"),
    detector=(None, afterglow.EmissionDetector(), afterglow.EmissionDetector(gap=0.01)),
    band=(None, None, (2440.2e6, 2440.9e6)),
    sweep=(None, None, None, (2436e6, 2444e6)),
    correction=(None, [(2435e6, 0), (2445e6, 3)]),
)
KEYS = [name for name, action in ACTIONS.items() if action.key and action.run and name != "record"]

# A weak reference to each device buffer, and its bytes. The references have no callbacks: Debian 12's pyopencl may free
# a buffer twice if the garbage collector runs in one.
buffers = {}


class CountedBuffer(pyopencl.Buffer):
    """A buffer that can be weakly referred to, which pyopencl's own cannot."""


def counted_buffer(program, words):
    buffer = CountedBuffer(program.context, pyopencl.mem_flags.READ_WRITE, 4 * words)
    buffers[id(buffer)] = weakref.ref(buffer), 4 * words
    return buffer


def buffer_bytes():
    return sum(size for reference, size in buffers.copy().values() if reference() is not None)


def seconds_left_in_part():
    return -(time.monotonic() - began) % (SECONDS / PARTS)


def random_trigger():
    spec = dict(directory=random.choice([None, folder]), holdoff=0.05, post=random.choice([0.001, 0.02]))
    mask = afterglow.MaskTrigger([(2440e6, random.uniform(-50, -20)), (2442e6, -30)], **spec)
    return random.choice([None, mask, afterglow.DensityTrigger((2437e6, 2437.1e6), (-30, -10), 0.1, 0.01, **spec)])


def change_settings():
    while not done.wait(random.expovariate(5)):
        if seconds_left_in_part() < STEADY_SECONDS:
            continue
        keyword = random.choice([*CHOICES, "trigger", "trigger"])
        value = random_trigger() if keyword == "trigger" else random.choice(CHOICES[keyword])
        with suppress(ValueError):  # such as a band in a sweep
            getattr(sink, f"set_{keyword}")(value)
            counts["setters"] += 1


def collect():
    """Has a thread of its own, since it waits for the backlog, which would slow the changes down."""
    while not done.wait(0.2):
        counts["emissions"] += len(sink.emissions())
        for event in sink.events():
            counts["events"] += 1
            counts["captures"] += bool(event.path)
            for path in folder.glob(f"{event.path.stem}.*") if event.path else ():
                path.unlink()


def view():
    """A refusal ends this thread, which fails the run."""
    while not done.is_set():
        with afterglow.connect(server.address, random.choice([None, 150e3, 1e8])) as sensor:
            counts["viewers"] += 1
            for _ in range(20):
                times = sensor.frame().waterfall_times
                assert sensor.is_connected
                with suppress(ValueError, IndexError):  # there is nothing there, or no longer
                    sensor.spectrogram(0, times[-1], 20)
                    counts["cuts"] += bool(sensor.cut(times[-1], times[-1] + 1e-4))
                if done.wait(0.5):
                    break


def browse():
    """Takes pictures as a page does. A refusal ends this thread, which fails the run."""
    while not done.is_set():
        with PageSocket(link) as page:
            counts["pages"] += 1
            end = time.monotonic() + 10
            while time.monotonic() < end and not done.is_set():
                page.receive()


def record():
    """Records for a second in every ten. It also ends and removes the recordings that keys have begun."""
    while not done.wait(9):
        sink.set_record(folder / "takes" / "take")
        done.wait(1)
        sink.set_record(None)
        for path in (folder / "takes").iterdir():
            counts["recordings"] += path.suffix == ".sigmf-data"
            path.unlink()


class BurstCounter(gr.basic_block):
    def __init__(self):
        super().__init__("burst_counter", None, None)
        self.message_port_register_in(pmt.intern("in"))
        self.set_msg_handler(pmt.intern("in"), self.count)

    def count(self, message):
        counts["bursts"] += 1


def return_to_the_first_state():
    """Memory depends far more on the FFT size, the band and the panes of the moment than on any leak."""
    state = widget.state
    now = sink.settings
    names = (field.name for field in dataclasses.fields(now) if field.init and field.name != "record")
    changes = {name: getattr(first_settings, name) for name in names}
    changes = {name: value for name, value in changes.items() if value != getattr(now, name)}
    if changes:
        state.configure(**changes)
    if state.config != DisplayConfig() or state.frozen or state.lookback.view:
        state.go_to_now()
        state.set_config(**vars(DisplayConfig()))
    widget.resize(1280, 800)


def use_the_window():
    if seconds_left_in_part() < STEADY_SECONDS:
        return_to_the_first_state()
    elif random.random() < 0.3:
        widget.resize(random.randrange(600, 1300), random.randrange(400, 850))
        counts["resizes"] += 1
    else:
        widget.perform("freeze" if widget.state.frozen else random.choice(KEYS))
        counts["keys"] += 1
    resident = int(Path("/proc/self/statm").read_text().split()[1]) * os.sysconf("SC_PAGE_SIZE") / 2**20
    threads, files = (len(os.listdir(f"/proc/self/{name}")) for name in ("task", "fd"))
    readings.append((time.monotonic() - began, resident, threads, files, buffer_bytes() / 2**20))


random.seed(1)
sys.excepthook = lambda *error: (traceback.print_exception(*error), os._exit(1))  # also from a slot
logging.disable(logging.WARNING)  # random triggers often lie outside the band
faulthandler.enable()
faulthandler.dump_traceback_later(SECONDS + 180, exit=True)  # a hang
Program.empty = counted_buffer
share_heaps()  # as the sink will, and before the driver's threads start
for size in SIZES:  # so that the compiler's memory is not counted as growth
    afterglow.Analyzer(1e6, fft_size=size).close()
application, flowgraph = QApplication([]), gr.top_block()
server, file = afterglow.Server(f"ipc://{folder}/sensor"), afterglow.HistoryFile(folder / "soak.afterglow", 1, 2**25)
kept = dict(rewind=0.5, waterfall_span=0.5, detector=afterglow.EmissionDetector(), history_file=file, serve=server)
sink = afterglow.qt_sink_c(scene.SAMPLE_RATE, center_frequency=scene.CENTER_FREQUENCY, **kept)
samples, widget = np.concatenate(list(itertools.islice(scene.arrays(), scene.BLOCKS_PER_BURST))), sink.widget()
(recording := folder / "scene.cf32").write_bytes(samples.data)
del samples
flowgraph.connect(blocks.file_source(8, str(recording), True), blocks.throttle(8, scene.SAMPLE_RATE), sink)
burst_counter = BurstCounter()
flowgraph.msg_connect(sink, "burst", burst_counter, "in")
link = serve_page(sink)
first_settings = sink.settings
(folder / "takes").mkdir()
os.chdir(folder / "takes")  # where the window's button records
done, counts, readings, began = threading.Event(), collections.Counter(), [], time.monotonic()
users = [threading.Thread(target=work) for work in (change_settings, collect, view, browse, record)]
timer = QTimer()
timer.timeout.connect(use_the_window)
QTimer.singleShot(round(1000 * SECONDS), application.quit)
flowgraph.start()
widget.show()
for user in users:
    user.start()
timer.start(250)
application.exec()
survived = all(user.is_alive() for user in users)
sink.frame()  # which raises if the analysis has stopped
done.set()
for user in users:
    user.join()
flowgraph.stop()
flowgraph.wait()
shutil.rmtree(folder)

print(f"{sink.nitems_read(0):,} samples;", ", ".join(f"{count:,} {name}" for name, count in sorted(counts.items())))
times, *columns = np.array(readings).T
parts = times // (SECONDS / PARTS)
is_measured = -times % (SECONDS / PARTS) < MEASURED_SECONDS
print(f"Each fifth of {SECONDS / 60:g} minutes, as the least in its steady state (the most at any time):")
for (name, max_growth), column in zip(MAX_GROWTH.items(), columns, strict=True):
    steady = [column[is_measured & (parts == part)].min() for part in range(PARTS)]
    growth = steady[-1] - steady[1]
    figures = (f"{steady[part]:6.0f} ({column[parts == part].max():4.0f})" for part in range(PARTS))
    print(f"  {name:<20}", *figures, f"  grew by {growth:.0f}, of {max_growth} that it may")
    survived &= growth <= max_growth
most_resident = resource.getrusage(resource.RUSAGE_SELF).ru_maxrss / 2**10
print(f"At most {most_resident:.0f} MiB were resident, of {MAX_RESIDENT} that may be.")
survived &= most_resident <= MAX_RESIDENT
sys.exit(0 if survived else "Something grew or failed.")
