"""Draws a scenario's calls. A call is plain data: the name of a method of `Bench`, its arguments and its keywords.

To add a keyword, give it a row in `VALUES`. To add a call, write it in bench.py and give it a row in `CALLS`.
"""

import math
import random
from typing import NamedTuple

from bench import FFT_SIZES, is_supported
from keywords import Settings
from scene import MIDDLE, SAMPLE_TYPES, Scene

WINDOWS = ("blackman-harris", "rectangular", "hann", "hamming", "blackman", "kaiser", "flat-top")
MAX_SAMPLES = 1_000_000  # fed in one scenario; the model keeps every spectrum


class Call(NamedTuple):
    name: str
    arguments: tuple = ()
    keywords: dict = {}  # noqa: RUF012, as it is never changed

    def __str__(self):
        words = [*map(repr, self.arguments), *(f"{name}={value!r}" for name, value in self.keywords.items())]
        return f"bench.{self.name}({', '.join(words)})"


class _BystanderDice(random.Random):
    def calls(self):
        for keyword in _BYSTANDERS:
            draw, refused = VALUES[keyword]
            if self.random() < 0.06:
                yield Call("set", (keyword, draw(self)))
            elif self.random() < 0.01:
                yield Call("refuse", (keyword, self.choice(refused)))


class Dice(random.Random):
    """The random choices of one scenario.

    Each scenario favours a few keywords and calls and leaves out others, which reaches states that an even mix of
    all of them hardly ever does, such as a long stretch with no retune.
    """

    def __init__(self, seed, *, keywords):  # in Python 3.10, a Random takes one positional argument at most
        super().__init__(f"calls {seed}")
        self.scene = Scene(seed)
        self.kind = self.choice(("Analyzer", "Analyzer", "sink_c"))
        self.sample_types = self.choice((["complex64"], self.sample(SAMPLE_TYPES, 1), SAMPLE_TYPES))
        self.settings = Settings(sample_rate=100e3, center_frequency=MIDDLE)
        self.stream = None
        self._keywords = sorted(set(keywords) - set(_BYSTANDERS))
        self._bystander_dice = _BystanderDice(f"bystanders {seed}")
        self._keyword_weights = [self.choice((0.02, 0.02, 0.3, 1)) * _weight(name) for name in self._keywords]
        self._call_weights = [weight * self.choice((0.1, 1, 1, 2)) for weight in CALLS.values()]

    def first_keywords(self):
        """The keywords that the analyser is made with."""
        keywords = {"sample_rate": 100e3, "center_frequency": MIDDLE}
        for name in sorted(self._keywords, key=list(VALUES).index):
            if self.random() < (0.7 if name in _OFTEN else 0.25) or name == "follow_tags":
                drawn = keywords | {name: VALUES[name][0](self)}
                if is_supported(Settings(**drawn)):
                    keywords = drawn
                    self.settings = Settings(**drawn)
        return keywords

    def call(self, stream):
        """The next call, for a stream that has come this far."""
        self.stream = stream
        self.settings = stream.settings
        (draw,) = self.choices(list(CALLS), self._call_weights)
        return draw(self)

    def calls(self, bench, count):
        """So many calls, each drawn once the last has been made, and the bystanders' between them."""
        for _ in range(count):
            yield from self._bystander_dice.calls()
            yield self.call(bench.stream)

    def keyword(self):
        return self.choices(self._keywords, self._keyword_weights)[0]

    def any_keyword(self):
        return self.choice(self._keywords)

    def figure(self, low, high):
        """A number of four digits, evenly spread on a logarithmic scale."""
        return float(f"{math.exp(self.uniform(math.log(low), math.log(high))):.4g}")

    def or_none(self, value):
        return value if self.random() < 0.75 else None

    def signal_frequency(self):
        """That of a carrier or of a burst that is about to come, if the stream holds one."""
        time = self.stream.time if self.stream else 0
        center = self.settings.center_frequency
        signals = self.scene.signals(time - 0.3, time + 1, center, self.settings.sample_rate)
        return round(self.choice(signals).frequency) if signals else center


def _weight(keyword):
    return 3 if keyword in _OFTEN or keyword in ("band", "level_offset", "correction") else 1


def _center(dice):
    """Whole kHz, so that no tuning lies halfway between two bins of a sweep."""
    return MIDDLE + 1000 * dice.randint(-45, 45)


def _band(dice):
    """A band with a signal in it, in its filter's skirt or just outside."""
    width = round(dice.settings.sample_rate * dice.figure(0.06, 0.6)) + 0.5
    low = dice.signal_frequency() - round(width * dice.uniform(-0.4, 1.4))
    return dice.or_none((low, low + width))


def _resolution_bandwidth(dice):
    settings = dice.settings
    finest = settings.noise_bins * settings.sample_rate / settings.decimation / dice.choice(FFT_SIZES[:3])
    return dice.or_none(round(finest * dice.uniform(1.05, 1.9), 2))


def _correction(dice):
    frequencies = sorted(dice.sample(range(-80_000, 80_000, 20_000), 3))
    return dice.or_none(tuple((MIDDLE + each, dice.randint(-8, 8)) for each in frequencies))


def _trigger(dice):
    """A limit that lies over the noise, and over or under the carriers."""
    offset = dice.settings.level_offset
    keywords = dict(
        holdoff=dice.choice((0, 0.01, 0.1)),
        pre=dice.choice((0, 0.001, 0.03)),
        post=dice.choice((0.001, 0.005, 0.1)),
        directory=dice.choice((None, "captures", "captures")),
    )
    if dice.random() < 0.2:
        frequency = dice.signal_frequency() + 0.25
        box = dict(frequencies=(frequency - 500, frequency + 500), levels=(offset - 40, offset + dice.randint(-25, 0)))
        return dict(**box, share=dice.choice((0.13, 0.57)), duration=dice.figure(0.01, 0.2), **keywords)
    level = offset + dice.choice((-42, -38, -27, -22))
    edges = (MIDDLE - dice.choice((20e3, 300e3, 300e3)) + 0.25, MIDDLE + 300e3)
    return dice.or_none(dict(mask=tuple((each, level + dice.randint(-2, 2)) for each in edges), **keywords))


def _history_file(dice):
    interval = dice.choice((0.01, 0.1, 1.0))
    max_bytes = dice.choice((None, None, 300_000))
    return dice.or_none(dict(name=f"{interval}-{max_bytes}.afterglow", interval=interval, max_bytes=max_bytes))


def _record(dice):
    """A name is never used twice, since a recording replaces no file."""
    return dict(name=f"take{dice.getrandbits(48):012x}") if dice.random() < 0.75 else None


def _follow_tags(dice):
    return dice.choice(("auto", True) if dice.kind == "sink_c" else ("auto", True, False))


# Keyword: how to draw a valid value, and values that must be refused. A first keyword may depend on those above it.
VALUES = {
    "sample_rate": (lambda dice: dice.choice((48e3, 100e3, 250e3)), (0, -1e6, math.nan, "fast")),
    "center_frequency": (_center, (math.inf, None, "100M")),
    "fft_size": (lambda dice: dice.choices(FFT_SIZES, (2, 6, 2, 1))[0], (1000, 32, 2**17, None)),
    "window": (lambda dice: dice.choice(WINDOWS), ("triangle", None)),
    "overlap": (lambda dice: dice.choice(("auto", 0, 0.3, 0.5, 0.85)), (1, -0.1, "most")),
    "band": (_band, ((2e6, 1e6), (1e6,), 5)),
    "resolution_bandwidth": (_resolution_bandwidth, (0, -1, "fine")),
    "sweep": (
        lambda dice: dice.or_none((MIDDLE - 1000 * dice.randint(30, 90), MIDDLE + 70e3)),
        ((2e6, 1e6), (0, 1e15)),
    ),
    "sweep_offset": (lambda dice: dice.choice((0, 0, 10e3, -20e3)), (math.nan, None)),
    "settle_time": (lambda dice: dice.choice((0, 0.002, 0.02, 0.1)), (-1, math.inf)),
    "level_offset": (lambda dice: dice.choice((0, -30, 12.5, 30)), (math.nan, None)),
    "correction": (_correction, (((1e6, 500),), 5, ((1e6, math.nan),))),
    "response": (_correction, (((1e6, 500),), 5)),
    "remove_dc": (lambda dice: dice.random() < 0.75, ("yes", None)),
    "balance_iq": (lambda dice: dice.random() < 0.75, (2, None)),
    "reference_level": (lambda dice: dice.choice((0, -20, 25)), (math.inf, "top")),
    "db_per_div": (lambda dice: dice.choice((10, 5, 12)), (0, -10)),
    "persistence": (lambda dice: dice.figure(0.05, 20), (0, -1)),
    "average_time": (lambda dice: dice.figure(0.005, 2), (0, math.nan)),
    "waterfall_span": (lambda dice: dice.figure(0.5, 100), (0, math.inf)),
    "waterfall_detector": (lambda dice: dice.choice(("peak", "average")), ("median", None)),
    "trigger": (_trigger, ("mask", -60)),
    "detector": (lambda dice: dice.or_none(dict(gap=dice.choice(("auto", 0.01)))), ("on", 5)),
    "rewind": (lambda dice: dice.choice((0, 0.3, 30, 30)), (-1, 4000, None)),
    "history_file": (_history_file, (5, ["night"])),
    "history_memory": (lambda dice: dice.choice((2**28, 2**28, 2**29, 1_000_000)), (1000, None)),
    "record": (_record, (5, "", "/no/such/folder/take")),
    "serve": (lambda dice: dice.or_none(dict(name=dice.choice(("roof", "mast")))), ("nowhere", 5)),
    "web": (lambda dice: dice.choice((dict(address="127.0.0.1:0"),) * 2 + (None,)), ("nowhere", 5)),
    "device": (lambda dice: dice.choice((None, "0:0")), ("no such device", 5)),
    "frame_rate": (lambda dice: dice.choice((60, 5, 200)), (0, None)),
    "on_overload": (lambda dice: dice.choice(("wait", "skip")), ("drop", None)),
    "follow_tags": (_follow_tags, ("sometimes", 2)),
    # A stream of samples on one input has no choice of these.
    "inputs": (lambda dice: 1, (0, 2)),
    "spectrum_rate": (lambda dice: None, (100, -1)),
    "unit": (lambda dice: "dB", ("volts",)),
}
_OFTEN = ("fft_size", "waterfall_span", "trigger", "detector", "rewind", "history_file", "serve")
# These change no result, so their calls come between the others, from dice of their own.
_BYSTANDERS = ("record", "web")


def _count(dice):
    """Samples to feed: a few, about a spectrum, or up to a second and more."""
    low, high = dice.choices(((1, 50), (50, 3000), (3000, 40_000), (40_000, 150_000)), (1, 3, 6, 2))[0]
    fed = sum(len(block.samples) for block in dice.stream.blocks)
    return round(dice.figure(low, high)) if fed < MAX_SAMPLES else 100


def _feed(dice):
    return Call("feed", (_count(dice), dice.choice(dice.sample_types)))


def _feed_invalid(dice):
    count = _count(dice)
    start = dice.randrange(count)
    return Call("feed", (count,), {"invalid": (start, start + round(dice.figure(1, 3000)))})


def _gap(dice):
    return Call("gap", (round(dice.figure(1, 200_000)),))


def _retune(dice):
    return Call("retune", (_center(dice), _count(dice)))


def _step(dice):
    """A step of a sweep among three tunings, or else a feed."""
    if not dice.settings.sweep:
        return _feed(dice)
    return Call("retune", (MIDDLE + dice.choice((-37e3, 0, 41e3)), round(dice.figure(2000, 20_000))))


def _set(dice):
    keyword = dice.keyword()
    return Call("set", (keyword, VALUES[keyword][0](dice)))


def _refuse(dice):
    keyword = dice.any_keyword()
    return Call("refuse", (keyword, dice.choice(VALUES[keyword][1])))


def _times(dice, longest):
    """A stretch of the past: anywhere, or around the start of a feed, where settings and tunings change."""
    stream = dice.stream
    seconds = dice.figure(0.002, longest)
    feeds = [0, *(block.time for block in stream.blocks)]
    middle = dice.choice((dice.uniform(0, stream.time), stream.time - seconds, feeds[-1], dice.choice(feeds)))
    start = max(0, middle - seconds * dice.random()) + dice.uniform(0, 1e-4)
    return round(start, 9), round(start + seconds, 9)


def _spectrogram(dice):
    keywords = {"detector": "average"} if dice.random() < 0.2 else {}
    if dice.random() < 0.3:
        keywords["low"] = MIDDLE - dice.randint(1000, 120_000)
        keywords["high"] = MIDDLE + dice.randint(1000, 120_000)
    start, stop = _times(dice, 0.01 + 2 * dice.stream.time)
    return Call("spectrogram", (start, stop, dice.choice((1, 10, 137, 1000))), keywords)


def _resolutions(dice):
    whole_run = (0, round(dice.stream.time + 0.01, 6))
    stretch = dice.choice((whole_run, _times(dice, 0.01 + dice.stream.time)))
    return Call("resolutions", (*stretch, dice.choice((137, 1000))))


def _cut(dice):
    band = _band(dice) if dice.random() < 0.4 else None
    return Call("cut", (*_times(dice, 0.3), band))


# How to draw a call: its weight.
CALLS = {
    _feed: 20,
    _step: 12,
    _feed_invalid: 2,
    _gap: 3,
    _retune: 3,
    _set: 18,
    _refuse: 3,
    _spectrogram: 8,
    _cut: 6,
    _resolutions: 4,
    lambda dice: Call("mean_of_run"): 2,
    lambda dice: Call("frame"): 8,
    lambda dice: Call("collect"): 2,
    lambda dice: Call("viewer_catches_up"): 1,
    lambda dice: Call("reset"): 0.7,
}
