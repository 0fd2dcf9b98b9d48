"""Runs a command on a real driver's radio, and gives it an overflow and a change of rate on the way."""

import ctypes
import threading
import time

from gnuradio.afterglow.analysis.sweep_report import sweep_report
from gnuradio.afterglow.cli.main import main
from gnuradio.afterglow.core.update import Parts
from gnuradio.afterglow.sources.radio_source import RadioSource
from gnuradio.afterglow.sources.radio_tuner import RadioTuner
from support import wait_until

# GNU Radio's buffer and the driver's queue, and some more.
_OVERFLOWING_SAMPLES = 2**22 + 20 * 2**17


def stall(source, library):
    """Holds the flowgraph up until the driver's queue has run over."""
    taken = ctypes.CDLL(library).stand_in_samples_taken
    with source._radio.stream.held():
        enough = taken() + _OVERFLOWING_SAMPLES
        wait_until(lambda: taken() > enough)


def wait_for_results(source):
    """Waits for two more passes of a sweep, or else for some spectra."""

    def progress():
        update = source.update(Parts.TRACES)
        return sweep_report(update).passes / 2 if source.settings.sweep else update.traces.spectra / 200

    before = progress()
    wait_until(lambda: progress() >= before + 1, step=lambda: time.sleep(0.05))


def run_with_mishaps(arguments, library, new_rate):
    """Runs a command that has no window, and ends it as Ctrl-C would. Returns its status."""
    connect = RadioSource._connect
    is_done = threading.Event()

    def disturb(source, tuner):
        try:
            wait_until(lambda: source._radio.stream.has_sent)
            wait_for_results(source)
            stall(source, library)
            wait_until(lambda: tuner.report().overflows)
            wait_for_results(source)
            tuner.tune("sample_rate", new_rate)
            wait_for_results(source)
            is_done.set()
        finally:
            source.interrupt()

    def connect_and_disturb(source, *arguments, **keywords):
        stepper = connect(source, *arguments, **keywords)
        tuner = RadioTuner(source._radio, source.session, stepper)
        threading.Thread(target=disturb, args=(source, tuner), daemon=True).start()
        return stepper

    RadioSource._connect = connect_and_disturb
    status = main(arguments)
    assert is_done.is_set()
    return status
