"""Scores `afterglow survey` on real recordings whose transmissions are known.

A transmission is what was really sent, and an emission is what `survey` reports.

The folder of recordings has a truth.json, with an entry for each file's name:

    flags           command-line flags that the file needs, such as ["--sample-rate", "1M"]
    sample_rate     Hz
    box             [start, stop, low, high] around one transmission, in seconds and Hz; only its width is used
    transmissions   [start, stop, centre] of each, or null if they cannot be counted
"""

import io
import json
from contextlib import redirect_stderr, redirect_stdout
from typing import NamedTuple

from gnuradio.afterglow import Emission
from gnuradio.afterglow.cli.main import main

# A steady spectral line, such as a receiver's spur, does not count as clutter.
LINE_SHARE_OF_TIME = 0.9  # a line lasts longer than this share of the recording
LINE_SHARE_OF_BAND = 1 / 50  # and is narrower than this share of its band

# Limits within which an emission matches a transmission.
MAX_OFFSET = 0.6  # the distance between their centre frequencies, in widths of the box
MAX_WIDTH = 6  # the emission's width, in widths of the box
MAX_EDGE_SHARE = 0.15  # of a transmission's length, by which its start and its stop may be off
WINDOW_SAMPLES = 1024  # one FFT window, whose length is added to that allowance


class Score(NamedTuple):
    found: float  # the share of the transmissions that an emission matches from start to stop
    clutter: int  # the count of the other emissions, except steady lines

    @property
    def is_clean(self):
        return self.found == 1 and self.clutter == 0


def printed_json(*arguments):
    """Runs a command with --json, and returns what it prints."""
    with redirect_stdout(io.StringIO()) as output, redirect_stderr(io.StringIO()) as remarks:
        status = main([*arguments, "--json"])
    if status:
        raise SystemExit(remarks.getvalue())
    return json.loads(output.getvalue())


def is_line(emission, seconds, rate):
    is_steady = emission.stop - emission.start > LINE_SHARE_OF_TIME * seconds
    return is_steady and emission.high - emission.low < LINE_SHARE_OF_BAND * rate


def matches(emission, transmission, width, rate):
    """Whether an emission has a transmission's frequency, start and stop. `width` is that of the box, in Hz."""
    start, stop, center = transmission
    length = stop - start
    if abs(emission.frequency - center) >= MAX_OFFSET * width or emission.high - emission.low >= MAX_WIDTH * width:
        return False
    overlap = min(emission.stop, stop) - max(emission.start, start)
    if overlap <= min(emission.stop - emission.start, length) / 2:
        return False
    tolerance = min(length / 2, MAX_EDGE_SHARE * length + WINDOW_SAMPLES / rate)
    return abs(emission.start - start) < tolerance and abs(emission.stop - stop) < tolerance


def score(path, truth):
    """Surveys one recording, and scores the emissions against its entry in truth.json."""
    rate = truth["sample_rate"]
    seconds = printed_json("measure", str(path), *truth["flags"])["samples"] / rate
    emissions = [Emission(**fields) for fields in printed_json("survey", str(path), *truth["flags"])["emissions"]]
    lines = {emission for emission in emissions if is_line(emission, seconds, rate)}
    _, _, low, high = truth["box"]

    found = []
    for transmission in truth["transmissions"]:
        start, stop, _ = transmission
        may_be_line = stop - start >= seconds / 2  # so long a transmission may itself look like a line
        candidates = [emission for emission in emissions if may_be_line or emission not in lines]
        matching = [emission for emission in candidates if matches(emission, transmission, high - low, rate)]
        found += matching[:1]  # any further match is left to count as clutter, unless it is a line
    clutter = [emission for emission in emissions if emission not in found and emission not in lines]
    return Score(len(found) / len(truth["transmissions"]), len(clutter))


def scores(folder):
    """Yields the name and the score of each recording whose transmissions can be counted."""
    for name, truth in json.loads((folder / "truth.json").read_text()).items():
        if truth["transmissions"]:
            yield name, score(folder / name, truth)
