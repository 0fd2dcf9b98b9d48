"""Descriptions of single signals. benchmarks/describing.py draws many more of the same."""

import json
import os
import pickle
import tracemalloc
from collections import Counter
from pathlib import Path

import modulated
import numpy as np
import pytest
import stock_modulators
import strangers
from gnuradio import afterglow
from gnuradio.afterglow import Cut, Description
from gnuradio.afterglow.core import quantities
from gnuradio.afterglow.signals.clock import clocks_in
from gnuradio.afterglow.signals.description import MODULATIONS, description_text
from gnuradio.afterglow.signals.examination import examine
from modulated import MAKERS, drawn, held, noise, shaped, swept, verdict
from pytest import approx
from support import ROOT

AIR = Path(os.environ.get("AFTERGLOW_AIR", ROOT.parent / "shared" / "air"))
TRUTH = json.loads((AIR / "truth.json").read_text("utf-8")) if (AIR / "truth.json").exists() else {}

pytestmark = pytest.mark.filterwarnings("error::RuntimeWarning")


def described(samples):
    return Cut(np.asarray(samples, np.complex64), 1.0, 0.0, 0.0).describe()


def verdicts(makers, seeds, **conditions):
    signals = (drawn(maker, [seed, kind], **conditions) for kind, maker in enumerate(makers) for seed in seeds)
    return Counter(verdict(described(sent.samples), sent) for sent in signals)


def test_there_is_a_maker_for_every_modulation():
    assert tuple(MAKERS) == MODULATIONS


@pytest.mark.parametrize("kind", MAKERS)
def test_each_kind_at_15_db(kind):
    counts = verdicts([MAKERS[kind]], range(8))
    assert counts["right"] >= 7 and not counts["wrong"]


@pytest.mark.parametrize("kind", stock_modulators.MAKERS)
def test_gnu_radios_modulators(kind):
    counts = verdicts([stock_modulators.MAKERS[kind]], range(4))
    assert counts["right"] >= 3 and not counts["wrong"]


def test_weak_signals_are_unknown_rather_than_wrong():
    counts = sum((verdicts(MAKERS.values(), range(3), snr=snr) for snr in (0, 5, 10)), Counter())
    assert counts["wrong"] < 0.03 * counts.total() and counts["right"] > 0.3 * counts.total()


def test_short_signals_are_unknown_rather_than_wrong():
    counts = verdicts(MAKERS.values(), range(6), symbols=(50, 50))
    assert counts["wrong"] < 0.03 * counts.total() and counts["right"] > 0.6 * counts.total()


@pytest.mark.parametrize("impairment", modulated.IMPAIRMENTS)
def test_impaired_signals(impairment):
    counts = verdicts(MAKERS.values(), range(2), snr=20, impairment=impairment)
    assert counts["wrong"] <= 1 and counts["right"] >= 18


@pytest.mark.parametrize("stranger", [*strangers.UNNAMED, *strangers.NAMED], ids=lambda each: each.__name__)
def test_signals_of_the_field_get_no_name_but_their_own(stranger):
    said = [described(strangers.received(stranger, seed, snr)) for seed, snr in enumerate((35, 30, 20, 10))]
    counts = Counter(strangers.verdict(stranger, each) for each in said)
    assert not counts["wrong"] and counts["right"] >= (stranger in strangers.NAMED)


def test_noise_alone_is_unknown():
    rng = np.random.default_rng(0)
    for length in np.geomspace(64, 2**17, 60).astype(int):
        assert described(noise(rng, length)) == Description()


def test_odd_samples_are_unknown_and_raise_nothing():
    rng = np.random.default_rng(0)
    spike = np.zeros(5000)
    spike[2500] = 1
    sparse = np.rint(0.3 * noise(rng, 9000))  # a receiver whose noise is under one step
    half_silent = np.pad(noise(rng, 3000), 3000)
    nothing = [[], [1], np.ones(63), np.zeros(9000), np.full(9000, np.nan), np.full(9000, np.inf)]
    for samples in [*nothing, spike, sparse, half_silent, 1e-42 * noise(rng, 9000), 1e37 * noise(rng, 9000)]:
        assert described(samples) == Description()


def test_any_piece_of_any_signal_raises_nothing():
    """With no noise at all, as a script makes them, and with silence around them."""
    rng = np.random.default_rng(0)
    for maker in 8 * list(MAKERS.values()):
        samples = maker(modulated.Data(rng), 100, modulated.log_uniform(rng, 2, 30)).samples
        piece = samples[: int(modulated.log_uniform(rng, 40, 5000))]
        said = described(np.pad(piece, rng.integers(2, size=2) * rng.integers(3000)))
        assert all(figure is None or np.isfinite(figure) for figure in said[1:])


@pytest.mark.parametrize("frequency", [0, 0.25, -0.3173])
def test_a_carrier_with_no_noise(frequency):
    assert described(swept(np.full(4000, frequency))) == ("carrier", None, None, approx(frequency, abs=1e-5))


def packet(rng, symbols=400):
    """2FSK with 25 samples a symbol, and tones 0.03 to either side of 0.1."""
    return swept(0.1 + 0.03 * held(2 * rng.integers(2, size=symbols) - 1, 25))


@pytest.mark.parametrize("level", [1e-30, 1, 1e30])
def test_figures_are_in_hz_whatever_the_level(level):
    samples = (level * packet(np.random.default_rng(0))).astype(np.complex64)
    samples[777] = np.nan
    said = Cut(samples, 250e3, 868e6, 5.0).describe()
    assert said == ("2FSK", approx(10e3, rel=1e-3), approx(7.5e3, rel=0.03), approx(868.025e6, abs=200))
    assert pickle.loads(pickle.dumps(said)) == said and {type(figure) for figure in said[1:]} == {float}


def test_a_short_burst_is_found_in_a_long_cut_in_bounded_memory():
    rng = np.random.default_rng(0)
    samples = 0.05 * noise(rng, 2**23)
    samples[7_000_000:7_010_000] += packet(rng)
    examine(samples[:5000], 1e6)  # which loads what it needs
    tracemalloc.start()
    found = examine(samples, 1e6, time=2.0)
    _, most = tracemalloc.get_traced_memory()
    tracemalloc.stop()
    assert found.description[:2] == ("2FSK", approx(40e3, rel=1e-3))
    assert (found.start, found.stop) == approx((9.0, 9.01), abs=2e-4)
    assert most < samples.nbytes / 3


@pytest.mark.parametrize("kind", ["OOK", "2FSK", "QPSK"])
def test_ticks_are_in_the_middle_of_the_symbols(kind):
    rng = np.random.default_rng(0)
    samples = {
        "OOK": held(rng.integers(2, size=400), 25),  # symbol n has its middle at sample 25 n + 12
        "2FSK": packet(rng),
        "QPSK": np.pad(shaped(1j ** rng.integers(4, size=400), 25, 0.35)[0], (12, 0)),
    }[kind]
    samples = np.pad(samples, 2500)
    found = examine((samples + 0.05 * noise(rng, len(samples))).astype(np.complex64), 1000, time=3.0)
    assert found.description.modulation == kind and len(found.ticks) > 380
    assert (found.ticks - 3) * 1000 % 25 == approx(12, abs=1.5)
    if kind == "QPSK":
        assert np.abs([found.constellation.real, found.constellation.imag]) == approx(0.707, abs=0.15)
    else:
        assert found.constellation is None


@pytest.mark.parametrize(
    ("description", "text"),
    [
        (Description(), ""),
        (Description("carrier", frequency=1e6), "carrier"),
        (Description("2FSK", 9601.7, 4790), "2FSK, 9.6 kBd, ±4.8 kHz"),
        (Description("2FSK", 9992.4, 19037), "2FSK, 10 kBd, ±19 kHz"),
        (Description("OOK", 32768), "OOK, 32.8 kBd"),
        (Description("2FSK", 999_700, 250e3), "2FSK, 1 MBd, ±250 kHz"),
        (Description("2FSK", 45.45, 85), "2FSK, 45.5 Bd, ±85 Hz"),
        (Description("FM", None, 74e3), "FM, ±74 kHz"),
    ],
)
def test_text(description, text):
    assert description_text(description) == text


@pytest.mark.parametrize("name", TRUTH)
def test_real_signals_in_their_box_and_in_a_worse_one(name):
    truth = TRUTH[name]
    flags = dict(zip(truth["flags"][::2], truth["flags"][1::2], strict=True))
    keywords = {
        flag[2:].replace("-", "_"): quantities.hertz(text) for flag, text in flags.items() if flag != "--format"
    }
    start, stop, low, high = truth["box"]
    with afterglow.open_recording(AIR / name, format=flags.get("--format"), **keywords) as recording:
        highest = recording.center_frequency + recording.sample_rate / 2
        boxes = [truth["box"], (start + (stop - start) / 8, stop, low, min(highest, high + (high - low) / 2))]
        said = [recording.cut(*box).describe() for box in boxes]
    for modulation, rate, _, frequency in said:
        assert modulation in [truth["modulation"], *truth.get("also", [])] and low < frequency < high
        if truth["symbol_rate"]:
            assert rate == approx(truth["symbol_rate"], rel=0.1 if modulation == "OOK" else 0.01)


def test_real_noise_on_an_offset_is_no_am():
    for seed in range(10):
        samples = 0.02 + 0.005 * np.random.default_rng(seed).standard_normal(20_000)
        assert examine(samples.astype(np.complex64), 1e5).description.modulation != "AM"


def test_nor_is_it_if_the_last_samples_are_complex():
    for seed in range(10):
        samples = 0.02 + 0.007 * noise(np.random.default_rng(seed), 2000)
        samples[:1700].imag = 0
        assert described(samples).modulation != "AM"


def test_a_side_lobe_of_a_clock_is_no_clock():
    time = np.arange(8000)
    values = np.cos(2 * np.pi * time / 4.02) + 0.1 * np.random.default_rng(0).standard_normal(len(time))
    near = [clock.period for clock in clocks_in(values, 3, 80) if abs(clock.period - 4.02) < 0.02]
    assert near == approx([4.02], rel=1e-4)
    assert described(strangers.received(strangers.two_tones, 27, snr=11)).modulation != "BPSK"


def test_a_few_tones_that_bend_the_phase_alike_are_no_chirp():
    time = 0.52228 + np.arange(616) / 250e3
    levels = {-27725.798: -23.6, -33862.23: -31.5, -32304.043: -23.7, 1581.872: -31.1, 0: -34}  # dB, by Hz
    samples = sum(10 ** (level / 20) * np.exp(2j * np.pi * hertz * time) for hertz, level in levels.items())
    assert described(samples).modulation != "chirp"
