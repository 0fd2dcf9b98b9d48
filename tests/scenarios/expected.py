"""The float64 model of a stream from one reset to the next: its samples, and every spectrum that is made of them.

Levels are kept as a lower and an upper bound, in linear power. The two differ by the manual's accuracy, and
by more only where the manual leaves a choice, as for a spectrum during which the level offset changes.
"""

import functools
import math
from dataclasses import dataclass, field, replace
from typing import NamedTuple

import model
import numpy as np
from keywords import Settings

_AMPLITUDE_ERROR = 5e-6 * 0.5  # the manual's share of the strongest amplitude, which a scene keeps under 0.5


class Block(NamedTuple):
    """The samples of one feed."""

    position: int
    time: float
    samples: np.ndarray
    settings: Settings
    is_real: bool
    sample_type: str  # as it was fed
    tuned_at: int  # the first sample after the last gap or retune
    settled_at: int  # the first after the settle time
    marked_breaks: int  # so far: the gaps and retunes that a tag marked while `follow_tags` was "auto"

    @property
    def end(self):
        return self.position + len(self.samples)

    def time_of(self, position):
        return self.time + (position - self.position) / self.settings.sample_rate


class Spectra(NamedTuple):
    """A segment's valid spectra. Powers have the shape (spectra, bins)."""

    starts: np.ndarray  # samples
    times: np.ndarray  # seconds
    low: np.ndarray  # with the correction and the level offset of their time
    high: np.ndarray
    raw_low: np.ndarray  # with neither
    raw_high: np.ndarray


@dataclass(eq=False)
class Segment:
    """The spectra that are completed from sample `begin` to `end`, with one value of every keyword and no gap."""

    stream: "Stream"
    settings: Settings
    begin: int
    time: float  # seconds, at `begin`
    end: int
    origin: int  # the inputs of spectra begin at whole hops from this sample
    usable: int  # the first sample that a spectrum may hold
    restarts: int  # so far, of the traces
    gaps: int  # so far
    past_from: float = (
        -math.inf
    )  # seconds; spectra that start earlier refill a frame, and the history need not have them
    covered: np.ndarray = None  # booleans: the bins that these spectra may give
    searched: np.ndarray = None  # those that a trigger and the detector must look at
    certain: np.ndarray = None  # those that must stay in the results, where no later tuning of a sweep has taken them
    sweep_pass: list = field(default_factory=list)  # the segments that share its waterfall row

    def time_of(self, position):
        return self.time + (position - self.begin) / self.settings.sample_rate

    @property
    def inputs(self):
        """A range: the first input sample of each spectrum, valid or not."""
        settings = self.settings
        if not (settings.holds_band and self.covered.any()):
            return range(0)
        earliest = max(self.usable, self.origin, self.begin + 1 - settings.input_samples)
        first = earliest + (self.origin - earliest) % settings.hop
        return range(first, self.end + 1 - settings.input_samples, settings.hop)

    @property
    def spectra(self):
        return _spectra(self, self.inputs)


@functools.lru_cache(maxsize=256)
def _spectra(segment, inputs):
    settings = segment.settings
    power = _power(segment, inputs) if inputs else np.empty((0, len(segment.covered)))
    is_valid = np.isfinite(power).all(axis=1)
    firsts = np.array(inputs, int)[is_valid]
    amplitude = np.sqrt(power[is_valid])
    raw_low = np.maximum(amplitude - _AMPLITUDE_ERROR, 0) ** 2
    raw_high = (amplitude + _AMPLITUDE_ERROR) ** 2 * segment.covered

    least = np.full(amplitude.shape, np.inf)
    most = np.zeros(amplitude.shape)
    for block in segment.stream.blocks_in(inputs.start, segment.end):
        touched = slice(*firsts.searchsorted([block.position + 1 - settings.input_samples, block.end]))
        gain = 10 ** ((block.settings.correction_at(settings.frequencies) + block.settings.level_offset) / 10)
        least[touched] = np.minimum(least[touched], gain)
        most[touched] = np.maximum(most[touched], gain)
    starts = firsts + settings.delay
    return Spectra(starts, segment.time_of(starts), raw_low * least, raw_high * most, raw_low, raw_high)


def _power(segment, inputs):
    settings = segment.settings
    size = settings.fft_size
    samples = segment.stream.samples(inputs[0], inputs[-1] + settings.input_samples).astype(complex)
    changes = segment.stream.changes_from(inputs[0], max(segment.origin, segment.usable), settings)
    if settings.sweep:
        return _swept_power(samples, settings, changes)
    if settings.decimation > 1:
        shift = (sum(settings.band) / 2 - settings.center_frequency) / settings.sample_rate
        samples, _ = model.down_convert(samples, shift, settings.decimation, changes=changes)
        changes = ()
    return model.power_spectra(samples, size, settings.hop // settings.decimation, settings.window, changes)


def _swept_power(samples, settings, changes):
    """A tuning's spectra on the sweep's bins. One that lies between two bins is shifted onto them."""
    size = settings.fft_size
    place = (settings.center_frequency - settings.sweep[0]) / settings.bin_width
    power = model.power_spectra(samples, size, settings.hop, settings.window, changes, (place - round(place)) / size)
    own_bins = np.arange(len(settings.frequencies)) - round(place) + size // 2
    return power[:, own_bins.clip(0, size - 1)]


class Stream:
    def __init__(self, settings):
        self.settings = settings
        self.position = 0
        self.time = 0.0
        self.blocks = []
        self.segments = []  # of the history
        self.shown = []  # of the waterfall, which a change of band may refill
        self.shown_from = -math.inf  # seconds; a refill may have left any of the rows before it
        self.kept_from = 0  # `rewind` must hold the samples from this one on
        self.switched_at = 0  # the first sample with the present `remove_dc` and `balance_iq`
        self._changes = []  # of the compensation, as (sample, offset, imbalance)
        self._learners = {}  # by centre frequency
        self.skipped = 0  # since the traces were reset
        self.settled_at = 0
        self._tuned_at = 0
        self._marked_breaks = 0
        self._restarts = 0
        self._gaps = 0
        self._origin = 0
        self._past_from = -math.inf
        self._tunings = {}  # the frequencies that the sweep's tunings so far stand for, by their `center_bin`
        self._pass = []
        if settings.sweep:
            self._settle()
        self._begin_segment()

    @property
    def traced(self):
        """The segments since the traces were reset."""
        return [segment for segment in self.shown if segment.restarts == self._restarts]

    @property
    def usable(self):
        """The first sample since which there has been no gap, retune or settling."""
        return max(self._tuned_at, self.settled_at)

    def blocks_in(self, start, end):
        return [block for block in self.blocks if block.position < end and block.end > start]

    def samples(self, start, end):
        blocks = self.blocks_in(start, end)
        return np.concatenate([each.samples[max(0, start - each.position) : end - each.position] for each in blocks])

    def changes_from(self, first, unbroken_from, settings):
        """The compensations of spectra whose samples count from `first`. Their analysis began at `unbroken_from`."""
        if not any(settings.switches):
            return ()
        earlier = [change for change in self._changes if change[0] <= unbroken_from]
        later = [change for change in self._changes if change[0] > unbroken_from]
        changes = model.settled([(unbroken_from, *earlier[-1][1:]), *later], settings.input_samples)
        return [(sample - first, *rest) for sample, *rest in changes]

    def _learn(self, samples):
        settings = self.settings
        start = max(self.position, self.settled_at)
        samples = samples[start - self.position :]
        if any(settings.switches) and len(samples):
            learner = model.Learner(settings.offset_window, *settings.switches)
            learner = self._learners.setdefault(settings.center_frequency, learner)
            self._changes += [(start + index, *rest) for index, *rest in learner.feed(samples)]

    def _interrupt_learning(self):
        for learner in self._learners.values():
            learner.gap()

    def feed(self, samples, sample_type):
        is_real = sample_type.startswith("float")
        self._learn(samples)
        breaks = (self._tuned_at, self.settled_at, self._marked_breaks)
        self.blocks.append(Block(self.position, self.time, samples, self.settings, is_real, sample_type, *breaks))
        self._advance(len(samples))
        segment = self.segments[-1]
        segment.end = self.position
        if self.settings.sweep and segment.inputs and not segment.sweep_pass:
            self._visit(segment)

    def mark_break(self):
        """Notes that a tag marks a gap or a retune before the next sample."""
        if self.settings.follow_tags == "auto":
            self._marked_breaks += 1

    def skip(self, count):
        self._interrupt_learning()
        self._advance(count)
        self.skipped += count
        self._gaps += 1
        self._tuned_at = self.position
        self._begin_segment()

    def change(self, new):
        old = self.settings
        if new.keywords == old.keywords:
            return
        self.settings = new
        is_retune = new.center_frequency != old.center_frequency
        if is_retune or new.sample_rate != old.sample_rate:
            self._tuned_at = self.position
        if new.sample_rate != old.sample_rate:
            self.kept_from = self.position
        if is_retune:
            self._interrupt_learning()
        if new.switches != old.switches:
            self.switched_at = self.position
        is_same_stream = (new.sample_rate, new.sweep, new.switches) == (old.sample_rate, old.sweep, old.switches)
        if not is_same_stream or (is_retune and not new.sweep):
            self._learners = {}
        if new.center_frequency in self._learners:
            self._learners[new.center_frequency].set_window(new.offset_window)
        if is_retune or (new.sweep and not self.blocks):
            self._settle()
        if new.resets_traces(old):
            self._restarts += 1
            self._origin = self.position
            self._past_from = -math.inf
            self._tunings = {}
            self._pass = []
            self.skipped = 0
        self._advance(0)
        self._begin_segment()

    def refill(self, origin):
        """Lets the spectra since the last change begin at an earlier sample, as they do in a band with `rewind`."""
        segment = self.segments[-1]
        self._origin = segment.origin = origin
        self._past_from = segment.past_from = segment.time
        earlier = replace(segment, begin=origin, time=segment.time_of(origin), end=segment.begin)
        self.shown = [earlier, segment]
        # Rows that were measured with another level offset or correction stay as they were.
        calibration = (self.settings.level_offset, self.settings.net_correction)
        others = [
            each for each in self.blocks if (each.settings.level_offset, each.settings.net_correction) != calibration
        ]
        self.shown_from = max(
            [segment.time_of(origin + self.settings.delay), *(each.time_of(each.end) for each in others)]
        )

    def _advance(self, count):
        self.position += count
        self.time += count / self.settings.sample_rate
        kept = math.floor(self.settings.rewind * self.settings.sample_rate)
        self.kept_from = max(self.kept_from, self.position - kept)

    def _settle(self):
        self._origin = min(self._origin, self.position)  # a sweep's may lie at the end of a longer settle time
        self.settled_at = self.position + round(self.settings.settle_time * self.settings.sample_rate)

    def _begin_segment(self):
        settings = self.settings
        if settings.sweep:  # every visit has a grid of its own
            self._origin = max(self._origin, self.usable)
        place = dict(begin=self.position, time=self.time, end=self.position, origin=self._origin, usable=self.usable)
        segment = Segment(self, settings, **place, restarts=self._restarts, gaps=self._gaps, past_from=self._past_from)
        if settings.sweep:
            margin = _sweep_margin(settings, self._tunings)
            segment.covered = margin > -1.5
            segment.searched = margin > 1.5
        else:
            segment.covered = np.ones(settings.fft_size, bool)
            segment.searched = settings.in_band
        segment.certain = segment.searched
        self.segments.append(segment)
        self.shown.append(segment)

    def _visit(self, segment):
        """Notes a sweep's first spectrum in a segment. A new tuning takes its bins from the earlier ones."""
        settings = segment.settings
        if settings.center_bin not in self._tunings:
            self._tunings[settings.center_bin] = settings.center_frequency + settings.sweep_offset
            for earlier in self.traced:
                if earlier is not segment and earlier.inputs:
                    earlier.certain = earlier.certain & ~segment.covered
        visits = [each for each in self._pass if each.settings.center_bin == settings.center_bin]
        if visits and self._has_retuned_since(visits[-1]):
            self._pass = []
        self._pass.append(segment)
        segment.sweep_pass = self._pass

    def _has_retuned_since(self, segment):
        later = self.segments[self.segments.index(segment) :]
        return any(each.settings.center_frequency != segment.settings.center_frequency for each in later)


def _sweep_margin(settings, tunings):
    """For each of a sweep's bins, by how many bins it lies inside the part of the present tuning."""
    frequencies = settings.frequencies
    own = settings.center_frequency + settings.sweep_offset
    margin = settings.sample_rate / 2 - abs(frequencies - settings.center_frequency)
    if settings.sweep_offset:
        margin = np.minimum(margin, 0.9 * abs(settings.sweep_offset) - abs(frequencies - own))
    for other in (frequency for center_bin, frequency in tunings.items() if center_bin != settings.center_bin):
        margin = np.minimum(margin, ((own + other) / 2 - frequencies) * np.sign(other - own))
    return margin / settings.bin_width
