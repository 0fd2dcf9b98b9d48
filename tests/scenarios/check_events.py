"""Checks a trigger's events and captures against the model's spectra.

A level within the accuracy of a limit may count on either side. So each spectrum is *surely* over the limit, or
*possibly*, or not at all, and the rules ask only for what follows either way.
"""

import itertools
import json
import math
from typing import NamedTuple

import model
import numpy as np
from check_past import are_same_samples
from rules import ACCURACY

_LONG_VIOLATION = 1.0  # seconds, after which its bins are set aside
_GUARD_BINS = 8  # that may be set aside on either side of those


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
        self._armed_at = segments[0].begin
        self._hits = np.zeros((2, 0), bool)  # of a density trigger's box so far: sure and possible ones
        self._fired_at = -math.inf  # seconds
        self._clear_at = segments[0].time  # seconds, of the last spectrum that was surely within the limit
        self._gaps = segments[0].gaps
        self._is_spent = False  # whether the violation that fired last surely goes on
        self._spent_tunings = set()  # those in which it may go on
        bins = len(segments[0].covered)
        self._held = np.zeros(bins, bool)  # the bins that have surely been over the limit ever since an event
        self._touched = np.zeros(bins, bool)  # those that may have been over it at some time since

    def follow(self, segment, events):
        """Takes the segment's events out of `events`."""
        settings = segment.settings
        if segment.gaps != self._gaps:
            self._gaps = segment.gaps
            self._is_spent = False
            self._held[:] = False
            if not settings.sweep:
                self._spent_tunings.clear()
                self._touched[:] = False
        tested = self._tested(segment)
        spectra = segment.spectra
        tuning = settings.center_frequency
        for index, (start, time) in enumerate(zip(spectra.starts.tolist(), spectra.times.tolist(), strict=True)):
            if not tested.possibly[index]:
                self._clear_at = time
                self._spent_tunings.discard(tuning)
                self._touched[segment.covered] = False
            self._is_spent = self._is_spent and tested.surely[index]
            self._held[segment.covered] &= tested.least[index, segment.covered] > 0
            event = events.pop(start, None)
            if event:
                self._check_event(event, segment, tested, index)
                self._fired_at = time
                self.ready_at = time + self._trigger["holdoff"]
                self._is_spent = not settings.sweep
                self._spent_tunings.add(tuning)
                self._held |= tested.least[index] > 0
            if tested.surely[index] and (event or time > self.ready_at + 1 / settings.sample_rate):
                self._check_firing(event, segment, tested, index)
            if tuning in self._spent_tunings:
                self._touched |= tested.most[index] > 0

    def _tested(self, segment):
        settings = segment.settings
        spectra = segment.spectra
        frequencies = settings.frequencies
        low = model.decibels(spectra.low) - ACCURACY
        high = model.decibels(spectra.high) + ACCURACY
        # A spectrum that began before the trigger was set, or before a band was refilled, need not count.
        counts = (spectra.starts - settings.delay >= self._armed_at)[:, None] & segment.certain
        may_count = segment.covered & ~settings.in_skirt
        if "mask" in self._trigger:
            limits = model.mask_limits(self._trigger["mask"], frequencies)
            least = np.where(counts, low - limits, -np.inf)
            most = np.where(may_count, high - limits, -np.inf)
            return Tested(least, most, (least > 0).any(axis=1), (most > 0).any(axis=1))

        left, right = self._trigger["frequencies"]
        bottom, top = self._trigger["levels"]
        in_box = (frequencies > left - settings.bin_width / 2) & (frequencies < right + settings.bin_width / 2)
        sure_hits = (counts & in_box & (low > bottom) & (high < top)).any(axis=1)
        possible_hits = (may_count & in_box & (high > bottom) & (low < top)).any(axis=1)
        self._hits = np.concatenate([self._hits, [sure_hits, possible_hits]], axis=1)
        length = max(1, round(self._trigger["duration"] * settings.sample_rate / settings.hop))
        totals = np.pad(self._hits.cumsum(axis=1), ((0, 0), (length, 0)))
        shares = (totals[:, length:] - totals[:, :-length])[:, self._hits.shape[1] - len(low) :] / length
        surely, possibly = shares > self._trigger["share"]
        if settings.sweep:  # the manual does not say whose spectra count there
            surely = np.zeros_like(surely)
            possibly = np.ones_like(possibly)
        return Tested(np.full(low.shape, -np.inf), np.where(in_box, np.inf, high * -np.inf), surely, possibly)

    def _check_firing(self, event, segment, tested, index):
        """Expects an event at a spectrum that surely violates the limit, unless an earlier violation may go on."""
        time = segment.spectra.times[index]
        where = f"none at sample {segment.spectra.starts[index]}, {time:.6f} s"
        is_spent = segment.settings.center_frequency in self._spent_tunings or self._touched[segment.covered].any()
        if event and not self._touched.any():
            self._bench.tally.expect("event-fires", True, where)
        elif not is_spent:
            self._bench.tally.expect("event-fires", event, where)
        elif not segment.settings.sweep:
            guarded = np.convolve(self._touched, np.ones(2 * _GUARD_BINS + 1), "same") > 0
            is_long = time - self._fired_at > _LONG_VIOLATION + 2 * segment.settings.hop / segment.settings.sample_rate
            if (tested.least[index, ~guarded] > 0).any() and (event or is_long):
                self._bench.tally.expect("event-rearms", event, where)

    def _check_event(self, event, segment, tested, index):
        tally = self._bench.tally
        settings = segment.settings
        time = segment.spectra.times[index]
        tally.expect("event-cause", tested.possibly[index], f"the spectrum of {event} is within the limit")
        tally.expect("event-cause", abs(event.time - time) < 1e-9, f"{event} is not at {time} s")
        place = abs(settings.frequencies - event.frequency).argmin()
        is_bin = abs(settings.frequencies[place] - event.frequency) < 1e-3 and not settings.in_skirt[place]
        tally.expect("event-cause", is_bin, f"{event} is at no bin, or in the skirt")

        pause = time - self._fired_at
        tally.expect("event-once", pause > self._trigger["holdoff"] - 1 / settings.sample_rate, f"{event} is too soon")
        may_be_rearmed = "mask" in self._trigger and time - self._clear_at >= _LONG_VIOLATION
        tally.expect("event-once", may_be_rearmed or not self._is_spent, f"{event} is in the last one's violation")
        is_new = ((tested.most[index] > 0) & ~self._held).any()
        rule = "event-sweep" if settings.sweep else "event-once"
        tally.expect(rule, is_new and not self._held[place], f"{event} has been over the limit since an earlier event")
        if "mask" in self._trigger:
            self._check_level(event, segment, tested, index, place)
        if self._trigger["directory"]:
            _check_capture(self._bench, event, segment, self._armed_at)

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

        is_violating = tested.surely[index:] & (segment.spectra.starts[index:] <= last - settings.hop)
        count = np.append(is_violating, False).argmin()
        if count and not self._touched.any():
            greatest = tested.least[index : index + count].max()
            self._bench.tally.expect("event-level", excess >= greatest, f"{event} is {greatest - excess:.2f} dB short")


def _check_capture(bench, event, segment, armed_at):
    stream = segment.stream
    settings = segment.settings
    bench.tally.expect("capture", event.path, f"{event} has none")
    if not event.path:
        return
    metadata = json.loads(event.path.read_text())
    samples = np.fromfile(event.path.with_suffix(".sigmf-data"), np.complex64)
    entry = metadata["captures"][0]
    begin = entry["core:global_index"]
    end = begin + len(samples)
    actual = (len(metadata["captures"]), entry["core:frequency"], metadata["global"]["core:sample_rate"])
    expected = (1, settings.center_frequency, settings.sample_rate)
    bench.tally.expect("capture", actual == expected, f"{event} has the entries, centre and rate {actual}")

    tuned_at = stream.blocks_in(event.sample, event.sample + 1)[0].tuned_at
    unbroken = [block for block in stream.blocks if block.tuned_at == tuned_at]
    earliest = max(tuned_at, event.sample - round(settings.trigger["pre"] * settings.sample_rate))
    latest_begin = max(earliest, armed_at, segment.usable)
    due_end = min(unbroken[-1].end, event.sample + settings.post_samples)
    latest_end = min(unbroken[-1].end, due_end + settings.window_samples * (settings.decimation > 1))
    changes = (
        each.begin for each in stream.segments if each.begin > event.sample and _arming(each) != _arming(segment)
    )
    changed_at = min(changes, default=math.inf)
    if changed_at <= latest_end:  # which may cut the capture short, or give it another length
        due_end = min(due_end, changed_at)
        latest_end = unbroken[-1].end
    is_right = earliest <= begin <= latest_begin and due_end <= end <= latest_end
    bench.tally.expect("capture", is_right, f"{event} has samples {begin} to {end}, not {earliest} to {due_end}")
    is_same = is_right and are_same_samples(samples, stream.samples(begin, end))
    bench.tally.expect("capture", is_same, f"the samples of {event} differ")
