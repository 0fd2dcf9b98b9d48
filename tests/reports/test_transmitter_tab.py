"""The panel's tab for a transmitter."""

import threading
from contextlib import ExitStack

import numpy as np
import pytest
from gnuradio.afterglow.core.samples import SampleBlock
from gnuradio.afterglow.runtime.session import Session
from gnuradio.afterglow.runtime.settings import SessionSettings
from gnuradio.afterglow.transmitter.samples import PastSamples
from gnuradio.afterglow.ui import transmitter_reading
from gnuradio.afterglow.ui.box import Box
from gnuradio.afterglow.ui.controls import transmitter_tab
from pytest import approx
from screen import CLOCK
from support import wait_until
from transmitters import RATE, line, synthesiser, wander, white

COUNT = 300_000


@pytest.fixture
def display(bench, monkeypatch):
    """A display of a carrier with its image, and of two weaker tones that are on for the middle third."""
    monkeypatch.setattr(transmitter_tab, "time", CLOCK)
    random = np.random.default_rng(0)
    samples = line(COUNT, 1e5, -10, phase=wander(COUNT, RATE, synthesiser, random)) + line(COUNT, -1e5, -55)
    samples += (line(COUNT, 3e5, -60) + line(COUNT, 3.1e5, -66)) * (np.arange(COUNT) * 3 // COUNT == 1)
    samples += white(COUNT, -75, random)

    def make(**settings):
        display = bench(size=(1300, 800), **settings)
        display.play(samples)
        return display

    return make


def sections(display):
    tab = display.widget.transmitter_tab
    for _ in range(2):
        display.settle()
        wait_until(lambda: not tab.is_busy)
    display.settle()
    return tab.sections


def test_it_measures_off_the_guis_thread_and_only_while_it_shows(display, monkeypatch):
    threads = []
    purity_of = transmitter_reading.purity_of
    monkeypatch.setattr(
        transmitter_reading,
        "purity_of",
        lambda *given, **named: threads.append(threading.current_thread()) or purity_of(*given, **named),
    )
    shown = display(rewind=1)
    assert not threads
    shown.choose("test_transmitter")
    spurs, phase_noise, ccdf = sections(shown)
    assert spurs.title == "Carrier 100.0 kHz, -10.00 dBFS"
    assert spurs.rows[1] == ["-100.0 kHz", "-200.0 kHz", "-45.0", "image"]
    assert float(dict(row[:2] for row in phase_noise.rows)["10 kHz"]) == approx(synthesiser(1e4), abs=0.5)
    assert (ccdf.title, ccdf.rows[1][1]) == ("CCDF of the carrier", "0.0 dB")
    assert shown.widget.transmitter_tab.isVisible()
    sections(shown)
    assert len(threads) == 1 and threads[0] is not threading.main_thread()


def test_a_marked_band_chooses_the_carrier_and_a_box_the_burst(display):
    shown = display(rewind=1)
    shown.choose("test_transmitter")
    shown.widget.state.set_config(band=(-1.2e5, -0.8e5))
    shown.widget.state.show_tab("transmitter")
    spurs, _, ccdf = sections(shown)
    assert spurs.title.startswith("Carrier -100.0 kHz") and float(spurs.rows[1][2]) == approx(45, abs=0.1)
    assert ccdf.title == "CCDF of the marked band"
    shown.widget.state.lookback.mark_box(Box(0.11, 0.19, 2.9e5, 3.2e5))
    shown.widget.state.show_tab("transmitter")
    ccdf = sections(shown)[2]
    assert ccdf.title == "CCDF of the box" and float(ccdf.rows[1][1].split()[0]) == approx(2.45, abs=0.15)


def test_a_stream_that_goes_on_during_a_slow_cut_still_gives_its_near_offsets():
    samples = line(4 * COUNT, 1e5, -10, phase=wander(4 * COUNT, RATE, synthesiser, np.random.default_rng(0)))
    first, second = np.split(samples, 2)
    with ExitStack() as stack:
        session = Session(SessionSettings(sample_rate=RATE, rewind=0.5)).open()
        stack.callback(session.stop)
        session.feed(SampleBlock(first.astype(np.complex64)))

        class SlowPast:
            kept_part = session.past.kept_part

            def cut(self, start, stop, low, high, held):
                cut = session.past.cut(start, stop, low, high, held)
                if low is None:
                    session.feed(SampleBlock(second.astype(np.complex64)))
                return cut

        (reading,) = PastSamples(SlowPast(), -np.inf, np.inf, RATE, 2**15, COUNT).phase_noise(1e5, [1e3])
    assert reading.level == approx(synthesiser(1e3), abs=0.7)


def test_without_samples_it_has_the_spurs_and_says_how_to_keep_some(display):
    shown = display(rewind=0)
    shown.choose("test_transmitter")
    spurs, rest = sections(shown)
    assert len(spurs.rows) == 4 and "rewind" in rest.note.lower()


@pytest.mark.parametrize(("method", "title"), [("power_counts", "CCDF"), ("phase_noise", "Phase noise")])
def test_a_measurement_that_fails_leaves_the_other(display, monkeypatch, method, title):
    def fail(*_):
        raise ValueError("those samples are gone")

    monkeypatch.setattr(PastSamples, method, fail)
    shown = display(rewind=1)
    shown.choose("test_transmitter")
    _, *measured = sections(shown)
    failed, other = sorted(measured, key=lambda section: len(section.rows))
    assert failed.title == title and "samples are gone" in failed.note and len(other.rows) > 2
