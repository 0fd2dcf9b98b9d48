"""The table of emitters leads with transmitters, and folds weak steady lines into one row."""

import json

import numpy as np
import pytest
from air import BIN, RATE, Air
from gnuradio.afterglow import Emission, Emitter
from gnuradio.afterglow.core.coverage import NO_COVERAGE
from gnuradio.afterglow.core.settings import Settings
from gnuradio.afterglow.ui.emitter_text import listing_of

RAW = "air_100M_2000k.cf32"
# The scene's emitters, by the start of their frequency in MHz.
TRANSMITTERS = ["99.60", "100.5"]
LINES = ["99.21", "99.80", "100.1"]


def scene():
    """Three weak lines, a strong carrier and a burst."""
    air = Air(0.6, 3).tone(0, 1, -400, 12).tone(0, 1, -100, 17.6).tone(0, 1, 100, 14)
    return air.tone(0, 1, -200, 35).wide(0.3, 0.03, 280, 30, 40)


def entry(duty=1.0, bins=4, snr=5.0, power=-41.5):
    emission = Emission(0, 1, 0, bins * BIN, bins * BIN / 2, power, snr)
    return Emitter(emission.frequency, bins * BIN, 1, 1, None, duty, power), np.array([emission])


def listing(*entries):
    return listing_of(list(entries), NO_COVERAGE, Settings(sample_rate=RATE))


@pytest.mark.parametrize(
    ("figures", "is_line"),
    [
        (dict(duty=0.92), True),
        (dict(duty=0.88), False),
        (dict(duty=None), False),
        (dict(bins=19), True),
        (dict(bins=22), False),
        (dict(snr=19), True),
        (dict(snr=21), False),
    ],
    ids=str,
)
def test_a_line_is_steady_narrow_and_weak(figures, is_line):
    parts = listing(entry(**figures))
    assert (len(parts.lines), len(parts.transmitters)) == ((1, 0) if is_line else (0, 1))


def test_one_line_keeps_its_row_and_two_are_folded_under_the_stronger():
    one = listing(entry())
    assert (one.fold_text, len(one.shown_lines(is_open=False))) == ("", 1)
    two = listing(entry(power=-60), entry())
    assert (two.fold_text, two.shown_lines(is_open=False)) == ("2 steady lines under -41 dBFS", [])


def test_survey_folds_them_unless_all_are_asked_for(command):
    air = scene()
    air.samples.tofile(RAW)
    _, *rows, fold = command("survey", RAW, "--csv", "found.csv")[1].splitlines()
    assert [row.strip()[:5] for row in rows] == TRANSMITTERS
    assert fold == f"3 steady lines under {np.ceil(air.truths[1].power):.0f} dBFS; --all lists them"
    _, *rows = command("survey", RAW, "--all")[1].splitlines()
    assert [row.strip()[:5] for row in rows] == TRANSMITTERS + LINES
    assert len(json.loads(command("survey", RAW, "--json")[1])["emitters"]) == 5
    assert len(np.loadtxt("found.csv", delimiter=",", skiprows=1)) == 5
