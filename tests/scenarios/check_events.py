"""Checks a trigger's events against the model's spectra.

A level within the accuracy of a limit may count on either side. So each spectrum is *surely* over the limit, or
*possibly*, or not at all, and the rules ask only for what follows either way.
"""

import itertools
import math
from typing import NamedTuple

import model
import numpy as np
from check_captures import check_capture
from rules import ACCURACY

_LONG_VIOLATION = 1.0  # seconds, after which its bins are set aside
_GUARD_BINS = 6  # that may be set aside on either side of those, besides a tenth of their number
_MEMORY = 0.6  # seconds for which a bin of a signal that goes on may stay aside
_REARMING = 0.07  # seconds after the signal has gone, by which its bins are armed again


class Tested(NamedTuple):
    """A segment's spectra against its trigger."""

    least: np.ndarray  # dB over the limit, of shape (spectra, bins)
    most: np.ndarray
    surely: np.ndarray  # booleans: the spectra that violate the limit
    possibly: np.ndarray


def check_events(bench, stream, events):
    unexplained = {event.sample: event for event in events}
    bench.tally.expect("event-once", len(unexplained) == len(events), f"two are at one sample: {events}")
    ready_at = -math.inf
    for _, group in itertools.groupby(stream.segments, _arming):
        segments = list(group)
        if segments[0].settings.trigger:
            watch = _Watch(bench, segments, ready_at)
            for segment in segments:
                watch.follow(segment, unexplained)
            ready_at = watch.ready_at
    for event in unexplained.values():
        bench.tally.expect("event-cause", False, f"no spectrum was tested at {event}")


def _arming(segment):
    """While this stays the same, a violation that has fired does not fire again."""
    return segment.restarts, segment.settings.trigger


class _Watch:
    """Follows one trigger, spectrum by spectrum, from when it is armed until it or the traces change."""

    def __init__(self, bench, segments, ready_at):
        self.ready_at = ready_at  # seconds, when the holdoff is surely over
        self._bench = bench
        self._trigger = segments[0].settings.trigger
        self._is_mask = "mask" in self._trigger
        self._armed_at = segments[0].begin
        self._previous = segments[0]
        self._hits = np.zeros((2, 0), bool)  # of a density trigger's box so far: sure and possible ones
        self._fired_at = -math.inf  # seconds
        # Seconds, of the last spectrum that was surely within the limit, or else before the first that may count.
        self._clear_at = segments[0].time_of(self._armed_at - segments[0].settings.input_samples)
        self._is_spent = False  # whether the violation that fired last surely goes on
        self._may_be_spent = False
        self._may_have_stood = False  # whether any bins may be set aside
        bins = len(segments[0].covered)
        self._held = np.zeros(bins, bool)  # the bins that have surely been over the limit ever since an event
        self._aside = np.zeros(bins, bool)  # those of them that are surely set aside
        self._since_over = np.full(bins, np.inf)  # the seconds that each was watched since it may have been over
        self._since_violation = np.zeros(bins)  # likewise, since any bin of its spectrum may have been

    def follow(self, segment, events):
        """Takes the segment's events out of `events`."""
        self._enter(segment)
        tested = self._tested(segment)
        spectra = segment.spectra
        for index, (start, time) in enumerate(zip(spectra.starts.tolist(), spectra.times.tolist(), strict=True)):
            self._note_what_cleared(segment, tested, index)
            event = events.pop(start, None)
            if tested.surely[index] and (event or time > self.ready_at + 1 / segment.settings.sample_rate):
                self._check_firing(event, segment, tested, index)
            if event:
                self._check_event(event, segment, tested, index)
                self._fired_at = time
                self.ready_at = time + self._trigger["holdoff"]
                self._is_spent = self._may_be_spent = True
                self._held |= tested.least[index] > 0
            if self._may_be_spent or self._may_have_stood:
                self._since_over[tested.most[index] > 0] = 0

    def _enter(self, segment):
        """After a gap a violation fires again, unless it is set aside. In a sweep it is, when its visit ends."""
        previous = self._previous
        self._previous = segment
        if segment.settings.sweep and segment.usable != previous.usable:
            self._may_have_stood |= self._may_be_spent
            self._is_spent = False
            self._may_be_spent = self._may_be_spent and not self._is_mask
            self._clear_at = -math.inf
        if segment.gaps != previous.gaps:
            self._is_spent = False
            self._held[:] = False
            if not segment.settings.sweep:
                self._may_be_spent = False
            if not self._may_have_stood:
                self._since_over[:] = np.inf

    def _note_what_cleared(self, segment, tested, index):
        settings = segment.settings
        time = segment.spectra.times[index]
        hop = settings.hop / settings.sample_rate
        bins = segment.covered
        self._since_over[bins] += hop
        self._since_violation[bins] += hop
        self._is_spent = self._is_spent and tested.surely[index]
        self._held[bins] &= tested.least[index, bins] > 0
        self._aside &= self._held
        if self._is_mask and self._may_be_spent:
            self._may_have_stood |= time - self._clear_at >= _LONG_VIOLATION
            if (
                time - self._fired_at
                > max(1.05 * _LONG_VIOLATION, 2 * settings.input_samples / settings.sample_rate) + 3 * hop
            ):
                self._aside = self._held.copy()
                self._may_be_spent = False
            elif self._aside.any() and not (tested.most[index, ~self._aside] > 0).any():
                self._may_be_spent = False
        if tested.possibly[index]:
            self._since_violation[bins] = 0
            return
        self._clear_at = time
        self._may_be_spent = False
        is_armed_again = self._since_violation > _REARMING + 3 * hop if self._may_have_stood else True
        self._since_over[bins & is_armed_again] = np.inf
        self._may_have_stood = self._may_have_stood and np.isfinite(self._since_over).any()

    def _maybe_aside(self, settings):
        """Booleans: the bins that were lately over the mask, with a guard that grows with their number."""
        recent = self._since_over < _MEMORY + 3 * settings.hop / settings.sample_rate
        if not (self._may_have_stood and recent.any()):
            return np.zeros_like(recent)
        places = np.flatnonzero(recent)
        widest = max(np.ptp(run) for run in np.split(places, np.flatnonzero(np.diff(places) > 2 * _GUARD_BINS) + 1))
        guard = _GUARD_BINS + widest // 10
        return np.convolve(recent, np.ones(2 * guard + 1))[guard:-guard] > 0

    def _tested(self, segment):
        settings = segment.settings
        spectra = segment.spectra
        frequencies = settings.frequencies
        low = model.decibels(spectra.low) - ACCURACY
        high = model.decibels(spectra.high) + ACCURACY
        # A spectrum that began before the trigger was set, or before a band was refilled, need not count.
        counts = (spectra.starts - settings.delay >= self._armed_at)[:, None] & segment.searched
        may_count = segment.covered & ~settings.outside_band
        if self._is_mask:
            limits = model.mask_limits(self._trigger["mask"], frequencies)
            least = np.where(counts, low - limits, -np.inf)
            most = np.where(may_count, high - limits, -np.inf)
            return Tested(least, most, (least > 0).any(axis=1), (most > 0).any(axis=1))

        left, right = self._trigger["frequencies"]
        bottom, top = self._trigger["levels"]
        in_box = (frequencies > left - settings.bin_width / 2) & (frequencies < right + settings.bin_width / 2)
        sure_hits = (counts & in_box & (low > bottom) & (high < top)).any(axis=1)
        possible_hits = (may_count & in_box & (high > bottom) & (low < top)).any(axis=1)
        length = max(1, round(self._trigger["duration"] * settings.sample_rate / settings.hop))
        if segment.past_from == segment.time and not self._hits.size:  # the spectra that refill a band may be hits
            self._hits = np.repeat([[False], [True]], length, axis=1)
        self._hits = np.concatenate([self._hits, [sure_hits, possible_hits]], axis=1)
        totals = np.pad(self._hits.cumsum(axis=1), ((0, 0), (length, 0)))
        shares = (totals[:, length:] - totals[:, :-length])[:, self._hits.shape[1] - len(low) :] / length
        surely, possibly = shares > self._trigger["share"]
        if settings.sweep:  # the manual does not say whose spectra count there
            surely = np.zeros_like(surely)
            possibly = np.ones_like(possibly)
        return Tested(np.full(low.shape, -np.inf), np.where(in_box, np.inf, high * -np.inf), surely, possibly)

    def _check_firing(self, event, segment, tested, index):
        """Expects an event at a spectrum that surely violates the limit, unless an earlier violation may go on."""
        if self._may_be_spent:
            return
        where = f"none at sample {segment.spectra.starts[index]}, {segment.spectra.times[index]:.6f} s"
        aside = self._maybe_aside(segment.settings)
        if not aside.any():
            self._bench.tally.expect("event-fires", event, where)
        elif (tested.least[index, ~aside] > 0).any():
            self._bench.tally.expect("event-rearms", event, where)

    def _check_event(self, event, segment, tested, index):
        tally = self._bench.tally
        settings = segment.settings
        time = segment.spectra.times[index]
        tally.expect("event-cause", tested.possibly[index], f"the spectrum of {event} is within the limit")
        tally.expect("event-cause", abs(event.time - time) < 1e-9, f"{event} is not at {time} s")
        place = abs(settings.frequencies - event.frequency).argmin()
        is_bin = abs(settings.frequencies[place] - event.frequency) < 1e-3 and not settings.outside_band[place]
        tally.expect("event-cause", is_bin, f"{event} is at no bin, or outside the band")

        pause = time - self._fired_at
        tally.expect("event-once", pause > self._trigger["holdoff"] - 1 / settings.sample_rate, f"{event} is too soon")
        may_be_rearmed = self._is_mask and (self._may_have_stood or time - self._clear_at >= _LONG_VIOLATION)
        tally.expect("event-once", may_be_rearmed or not self._is_spent, f"{event} is in the last one's violation")
        is_new = ((tested.most[index] > 0) & ~self._held).any()
        rule = "event-sweep" if settings.sweep else "event-once"
        tally.expect(rule, is_new and not self._held[place], f"{event} has been over the limit since an earlier event")
        if self._is_mask:
            self._check_level(event, segment, tested, index, place)
        if self._trigger["directory"]:
            check_capture(self._bench, event, segment)

    def _check_level(self, event, segment, tested, index, place):
        settings = segment.settings
        last = event.sample + settings.post_samples
        excess = event.level - model.mask_limits(self._trigger["mask"], settings.frequencies)[place]
        later = [each for each in segment.stream.segments if _arming(each) == _arming(segment)]
        levels = []
        for spectra in (each.spectra for each in later if each.begin >= segment.begin):
            counted = (spectra.starts >= event.sample) & (spectra.starts <= last)
            levels += zip(
                model.decibels(spectra.low[counted, place]), model.decibels(spectra.high[counted, place]), strict=True
            )
        is_measured = any(low - ACCURACY <= event.level <= high + ACCURACY for low, high in levels)
        self._bench.tally.expect("event-level", is_measured, f"no spectrum has the level of {event}")

        due = slice(index, segment.spectra.starts.searchsorted(last - settings.hop, "right"))
        excesses = tested.least[due, ~self._maybe_aside(settings)].max(axis=1, initial=-np.inf)
        count = np.append(excesses > 0, False).argmin()  # of the spectra until the violation may have ended
        if count:
            greatest = excesses[:count].max()
            self._bench.tally.expect("event-level", excess >= greatest, f"{event} is {greatest - excess:.2f} dB short")
