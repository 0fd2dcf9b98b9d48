"""The rules that a scenario is held to, and the count of how often each was applied."""

from collections import Counter

import numpy as np

RULES = {
    "call": "A valid call raises nothing",
    "refusal": "An invalid value raises ValueError and changes nothing, and so does a setter after close()",
    "settings": "`settings` has the values that were set",
    "axes": "A frame's frequencies, hop and noise bandwidth follow from its settings",
    "counts": "A frame counts the model's valid and invalid spectra and its skipped samples",
    "traces": "Average, max hold and min hold are the model's",
    "fading": "The live and peak traces are the model's",
    "density": "The density is the model's",
    "waterfall": "Each row holds the spectra that start in it, at the levels of their time",
    "refill": "A new band fills from the kept samples, back to a gap, a retune, a switch or the waterfall's span",
    "carrier": "`measure.peaks` gives a carrier its true frequency and level",
    "peaks": "No peak lies in a band's skirt, or below the centre of real samples",
    "spurs": "A spur lies where a signal was received, or where the radio's DC or an image is",
    "margin": "The margin under a flat mask is that of the model's strongest bin, or of the tone between two bins",
    "past-holds": "A spectrogram holds every spectrum, at its time and frequency and at the level of its time",
    "past-only": "A spectrogram holds nothing else, and is not `seen` where nothing was analysed",
    "past-mean": "The average of the whole run is the model's",
    "resolution": "The peak of the whole run is the same with any number of rows",
    "resolution-ends": "So is that of a stretch that begins or ends within the run",
    "cut": "A cut within `rewind` holds the samples that were fed",
    "cut-band": "A cut of a band holds the model's filtered samples",
    "cut-ccdf": "A cut's CCDF is that of the samples that were fed",
    "cut-refused": "A cut across a gap or a retune, in the settle time or in the future is refused",
    "description": "A cut of plain tones is never given a modulation that they cannot have",
    "sound": "A cut's sound lasts as long as it does, and lies within full scale, whatever its samples are",
    "event-cause": "An event is at a spectrum that violates the limit within the band",
    "event-level": "An event has the level and frequency of the bin that is furthest over the limit",
    "event-fires": "Every violation fires, once the holdoff has passed",
    "event-rearms": "A burst fires beside a violation that has lasted over a second",
    "event-once": "A violation fires once, and not within the holdoff",
    "event-sweep": "A steady carrier fires once in a sweep",
    "capture": "A capture holds the settled samples around its event, up to a break that a tag marks",
    "emission-found": "A clear burst is one emission, with its true times, frequency and power",
    "emission-cause": "A strong emission was on the air, and lies in no skirt or mirror image",
    "burst": "The port burst sends every emission, with the samples that were fed, centred and decimated",
    "occupancy": "A channel is busy for the time of its clear bursts, and has no share where it was not watched",
    "file-holds": "A history file holds every spectrum, at the level of its time",
    "file-only": "A history file holds nothing else",
    "file-records": "A history file has the events and emissions of its time",
    "file-calibration": "A history file says which level offset and correction each stretch had",
    "file-size": "A history file stays under `max_bytes`",
    "record": "A recording holds every settled sample while it is set, each in its own type, place and tuning",
    "viewer-frame": "A viewer comes to have the analyser's traces",
    "page-frame": "A page that connects comes to have the analyser's traces, at its frequencies",
    "viewer-past": "A viewer gets the analyser's spectrograms and cuts",
    "viewer-records": "A viewer comes to have the analyser's events and emissions",
}

# As the manual says: 0.01 dB from the float64 model, and steps of 0.0063 dB on a GPU, in a trigger and in the history.
ACCURACY = 0.02
NOTHING = -140  # dB; under any noise, and over the floor with any level offset


class Violation(AssertionError):
    def __init__(self, rule, detail):
        super().__init__(f"[{rule}] {RULES[rule]}: {detail}")
        self.rule = rule


class Tally:
    """Applies rules and counts them. The rules in `ignored` cannot fail, which lets a run get past a known fault."""

    def __init__(self, ignored=()):
        self.counts = Counter()
        self.ignored = set(ignored)

    def expect(self, rule, holds, detail):
        assert rule in RULES
        self.counts[rule] += 1
        if not holds and rule not in self.ignored:
            raise Violation(rule, detail)

    def expect_between(self, rule, levels, low, high, what, tolerance=ACCURACY):
        """Expects levels in dB to lie between two powers. A call with nothing to compare is not counted."""
        levels, low, high = np.broadcast_arrays(np.maximum(levels, NOTHING), decibels(low), decibels(high))
        if not ((low > NOTHING) | (high < np.inf)).any():
            return
        error = np.nan_to_num(np.maximum(low - levels, levels - high), nan=np.inf)
        worst = tuple(int(index) for index in np.unravel_index(error.argmax(), error.shape))
        detail = f"{what}{list(worst)} is {levels[worst]:.3f} dB, not from {low[worst]:.3f} to {high[worst]:.3f}"
        self.expect(rule, error[worst] <= tolerance, f"{detail} ({(error > tolerance).sum()} of {error.size} are off)")


def decibels(power):
    return 10 * np.log10(np.maximum(power, 10 ** (NOTHING / 10)))
