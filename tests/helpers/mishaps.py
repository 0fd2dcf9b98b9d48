"""Runs a command on a real driver's radio, and gives it an overflow and a change of rate on the way."""

import ctypes
import threading
import time

from gnuradio.afterglow.analysis.sweep_report import sweep_report
from gnuradio.afterglow.cli.main import main
from gnuradio.afterglow.core.update import Parts
from gnuradio.afterglow.sources.radio import Radio
from gnuradio.afterglow.sources.radio_source import RadioSource
from gnuradio.afterglow.sources.radio_tuner import RadioTuner
from gnuradio.afterglow.sources.stepper import Stepper
from support import wait_until

# GNU Radio's buffer and the driver's queue, and some more.
_OVERFLOWING_SAMPLES = 2**22 + 20 * 2**17


def stall(radio, library):
    """Holds the flowgraph up until the driver's queue has run over."""
    taken = ctypes.CDLL(library).stand_in_samples_taken
    with radio.stream.held():
        enough = taken() + _OVERFLOWING_SAMPLES
        wait_until(lambda: taken() > enough)


def wait_for_results(source):
    """Waits for two more passes of a sweep, or else for some spectra."""

    def progress():
        update = source.update(Parts.TRACES)
        return sweep_report(update).passes / 2 if source.settings.sweep else update.traces.spectra / 200

    before = progress()
    wait_until(lambda: progress() >= before + 1, step=lambda: time.sleep(0.05))


def instances_of(owner):
    """Returns a list to which every new instance of a class is added."""
    instances = []
    initialise = owner.__init__

    def initialise_and_note(instance, *arguments, **keywords):
        initialise(instance, *arguments, **keywords)
        instances.append(instance)

    owner.__init__ = initialise_and_note
    return instances


def run_with_mishaps(arguments, library, new_rate):
    """Runs a command that has no window, and ends it as Ctrl-C would. Returns its status."""
    radios = instances_of(Radio)
    steppers = instances_of(Stepper)
    scan = RadioSource.scan
    is_done = threading.Event()

    def disturb(source, radio, tuner):
        try:
            wait_until(lambda: radio.stream.has_sent)
            wait_for_results(source)
            # In a sweep an overflow's tag may be taken for that of a step, so it may take several to get one counted.
            wait_until(lambda: tuner.report().overflows, step=lambda: (stall(radio, library), wait_for_results(source)))
            wait_for_results(source)
            tuner.tune("sample_rate", new_rate)
            wait_for_results(source)
            is_done.set()
        finally:
            source.interrupt()

    def scan_and_disturb(source, *arguments, **keywords):
        scan(source, *arguments, **keywords)
        (radio,) = radios
        tuner = RadioTuner(radio, source.session, steppers[-1] if steppers else None)
        threading.Thread(target=disturb, args=(source, radio, tuner), daemon=True).start()

    RadioSource.scan = scan_and_disturb
    status = main(arguments)
    assert is_done.is_set()
    return status
