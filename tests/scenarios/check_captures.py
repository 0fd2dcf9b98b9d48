"""Checks a trigger's captures against the samples that were fed."""

import itertools
import json

import numpy as np
from check_cuts import are_same_samples


def check_capture(bench, event, segment):
    """Checks that of an event which fired in that segment."""
    bench.tally.expect("capture", event.path, f"{event} has none")
    if not event.path:
        return
    held = _checked_positions(bench, event, segment.stream)
    settings = segment.settings
    first = event.sample - round(settings.trigger["pre"] * settings.sample_rate)
    end = event.sample + settings.post_samples

    # A change of its length or rate may cut a capture short, or give it the other length.
    since, until = _unchanged_around(segment)
    last = segment.stream.position if until <= end + settings.input_samples else end
    allowed = _available(segment, event, first, last)
    due = _available(segment, event, max(first, since), min(end, until))
    what = f"{event} has samples {held[0]} to {held[-1]}"
    bench.tally.expect(
        "capture", np.isin(held, allowed).all(), f"{what}, beyond {allowed[[0, -1]]} or the settled ones"
    )
    bench.tally.expect("capture", np.isin(due, held).all(), f"{what}, and lacks {np.setdiff1d(due, held)}")


def _checked_positions(bench, event, stream):
    """The number of each of a capture's samples, once each of its entries is found to hold what it says."""
    metadata = json.loads(event.path.read_text())
    samples = np.fromfile(event.path.with_suffix(".sigmf-data"), np.complex64)
    entries = metadata["captures"]
    parts = np.split(samples, [entry["core:sample_start"] for entry in entries[1:]])
    positions = []
    for entry, part in zip(entries, parts, strict=True):
        begin = entry["core:global_index"]
        end = begin + len(part)
        tunings = {(each.settings.center_frequency, each.settings.sample_rate) for each in stream.blocks_in(begin, end)}
        is_right = tunings == {(entry["core:frequency"], metadata["global"]["core:sample_rate"])}
        is_right = is_right and are_same_samples(part, stream.samples(begin, end))
        bench.tally.expect("capture", is_right, f"{event} has other samples than its entry {entry} says")
        positions.append(np.arange(begin, end))
    return np.concatenate(positions)


def _unchanged_around(segment):
    """The samples from which and until which captures have had the length and the rate that they have in a segment."""

    def shape(each):
        settings = each.settings
        return settings.trigger, settings.sample_rate, settings.window_samples, settings.decimation, settings.hop

    groups = (list(group) for _, group in itertools.groupby(segment.stream.segments, shape))
    group = next(each for each in groups if segment in each)
    return group[0].begin, group[-1].end


def _available(segment, event, first, end):
    """The settled samples from `first` up to `end` that no break, as a tag marks it, parts from the event."""
    stream = segment.stream
    breaks = stream.blocks_in(event.sample, event.sample + 1)[0].marked_breaks
    blocks = [block for block in stream.blocks_in(first, end) if block.marked_breaks == breaks]
    ranges = [np.arange(max(first, block.position, block.settled_at), min(end, block.end)) for block in blocks]
    return np.concatenate([np.empty(0, int), *ranges])
