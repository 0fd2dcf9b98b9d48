"""Checks spectrograms against the model."""

import math

import model
import numpy as np
from rules import ACCURACY, NOTHING

_FLOAT32_STEP = 2**-24  # of full scale
_UNMERGED_ROWS = 16_000  # docs/reference/history.md


def check_spectrogram(bench, picture, start, stop, detector):
    stream = bench.stream
    slice_seconds = (stop - start) / len(picture.times)
    is_on_time = np.allclose(picture.times, start + slice_seconds * np.arange(len(picture.times)), 0, 1e-9)
    bench.tally.expect("past-holds", is_on_time, f"the slices start at {picture.times}")
    is_merged = _may_have_merged(stream)
    reaches = {each: reach(each, slice_seconds, is_merged) for each in with_spectra(stream.segments)}
    expect_nothing_else(bench, "past-only", picture, slice_seconds, reaches, is_merged, ACCURACY)
    if detector == "peak":
        due = {each: each.past_from for each in reaches}
        expect_every_spectrum(bench, "past-holds", picture, slice_seconds, due, is_merged, ACCURACY)


def check_resolutions(bench, start, stop, rows):
    coarse, fine = (bench.analyzer.spectrogram(start, stop, count) for count in (10, rows))
    amplitude = 10 ** (coarse.levels.max(axis=0).astype(float) / 20)
    # Analysed afresh, a band is rounded differently, which shows in its filter's stopband.
    gain = max(
        each.settings.level_offset + np.max(each.settings.correction_at(each.settings.frequencies))
        for each in bench.stream.segments
    )
    rounding = _FLOAT32_STEP * 10 ** (gain / 20)
    low = np.maximum(amplitude - rounding, 0) ** 2
    high = (amplitude + rounding) ** 2
    rule = "resolution" if start <= 0 and stop >= bench.stream.time else "resolution-ends"
    bench.tally.expect_between(rule, fine.levels.max(axis=0), low, high, f"the peak with {rows} rows")


def check_mean(bench):
    """Compares the average of the whole run, in which a spectrum counts for its hop, if all have the same bins."""
    stream = bench.stream
    picture = bench.analyzer.spectrogram(0, stream.time + 0.01, 1, detector="average")
    columns = picture.frequencies
    segments = with_spectra(stream.segments)
    is_plain = all(not each.settings.sweep and each.past_from == -math.inf for each in segments)
    if not is_plain or _may_have_merged(stream) or not all(_is_aligned(columns, each) for each in segments):
        return
    low, high, seconds = np.zeros((3, len(columns)))
    is_certain = np.ones(len(columns), bool)
    for segment in segments:
        hop = segment.settings.hop / segment.settings.sample_rate
        low += hop * _by_column(segment.spectra.low.sum(axis=0), segment, columns, 0)
        high += hop * _by_column(segment.spectra.high.sum(axis=0), segment, columns, 0)
        seconds += hop * len(segment.spectra.times) * _by_column(segment.covered, segment, columns, 0)
        is_certain &= ~_by_column(~segment.certain, segment, columns, 0)
    is_certain &= seconds > 0
    bounds = [total[is_certain] / seconds[is_certain] for total in (low, high)]
    tolerance = 2 * ACCURACY  # each row is rounded, and then their mean
    bench.tally.expect_between("past-mean", picture.levels[0, is_certain], *bounds, "the mean", tolerance)


def with_spectra(segments):
    return [each for each in segments if len(each.spectra.starts)]


def _may_have_merged(stream):
    """Whether the history may have merged rows, so that only levels and frequencies can be relied on."""
    rows = sum(
        len(each.inputs) * each.settings.hop / each.settings.sample_rate / each.settings.row_seconds + 2
        for each in stream.segments
    )
    return rows > _UNMERGED_ROWS or any(each.settings.history_memory < 2**28 for each in stream.segments)


def reach(segment, slice_seconds, is_merged):
    """For each spectrum, the earliest and the latest time at which it may show: those of the row that holds it."""
    settings = segment.settings
    stream = segment.stream
    times = segment.spectra.times
    if is_merged:
        return times - math.inf, times + math.inf
    if settings.sweep:
        visits = segment.sweep_pass
        same_sweep = [each for each in stream.segments if each.restarts == segment.restarts]
        before = [each.time_of(each.end) for each in same_sweep if each.sweep_pass and each.end <= visits[0].begin]
        after = [each.time for each in same_sweep if each.sweep_pass and each.begin >= visits[-1].end]
        earliest = max(before, default=same_sweep[0].time)
        latest = min(after, default=same_sweep[-1].time_of(same_sweep[-1].end))
        return np.full(len(times), earliest), np.full(len(times), latest)
    row = np.full(len(times), settings.row_seconds)
    hop = settings.hop / settings.sample_rate
    same_grid = [each for each in stream.segments if each.restarts == segment.restarts]
    if any(each.settings.rewind and slice_seconds < each.settings.row_seconds for each in same_grid):
        row[:] = max(settings.row_seconds, slice_seconds / 2)  # which fresh rows may last
    if slice_seconds < settings.row_seconds:  # so slices are analysed afresh, where kept samples cover all of them
        margin = 2 * settings.row_seconds + settings.input_samples / settings.sample_rate
        first = segment.time_of(max(segment.begin, segment.usable, stream.kept_from))
        is_covered = (times > first + margin) & (times < segment.time_of(segment.end) - margin)
        row[is_covered] = min(settings.row_seconds, slice_seconds + 1.5 * hop)
    # No row reaches into a retune or the settle time, or into a gap unless it has spectra on both sides of it.
    unbroken = [each for each in same_grid if each.gaps == segment.gaps]
    earliest = segment.time_of(max(segment.usable, segment.origin))
    latest = segment.time_of(unbroken[-1].end)
    analysed = [each for each in same_grid if each.inputs]
    before = [each.time_of(each.inputs[-1] + settings.delay) for each in analysed if each.gaps < segment.gaps]
    after = [each.time_of(each.inputs[0] + settings.delay) for each in analysed if each.gaps > segment.gaps]
    earliest = np.where(times - row < max(before, default=-math.inf), -math.inf, earliest)
    latest = np.where(times + row > min(after, default=math.inf), math.inf, latest)
    return np.maximum(times - row + hop, earliest), np.minimum(times + row, latest)


def _is_aligned(columns, segment):
    """Whether the columns are a segment's bins, or some of them and their continuation."""
    settings = segment.settings
    places = (columns[:2] - settings.frequencies[0]) / settings.bin_width
    is_on_bins = len(places) == 2 and np.allclose(places, round(places[0]) + np.arange(2), 0, 1e-4)
    return is_on_bins and len(settings.frequencies) <= 4096


def _blur(columns, segment, is_merged):
    """Hz: how far a bin may lie from the centre of a column that shows it."""
    if _is_aligned(columns, segment) and not is_merged:
        return 0
    own_column = segment.settings.bin_width * math.ceil(len(segment.covered) / 4096)
    return (columns[1] - columns[0]) + own_column * (2 if is_merged else 1)


def _greatest_in_ranges(values, firsts, ends, axis):
    """The maximum of each range along an axis, or 0 for an empty one."""
    values = np.moveaxis(values, axis, 0)
    if (ends - firsts <= 1).all():
        greatest = values[np.minimum(firsts, len(values) - 1)]
    else:
        ranges, places = np.unique(np.stack([firsts, ends], axis=1), axis=0, return_inverse=True)
        padded = np.concatenate([values, values[:1]])
        greatest = np.maximum.reduceat(padded, ranges.ravel())[::2][places.ravel()]
    greatest[ends <= firsts] = 0
    return np.moveaxis(greatest, 0, axis)


def _by_column(power, segment, columns, blur):
    """For each column, the greatest power of the bins within `blur` Hz of it."""
    frequencies = segment.settings.frequencies
    firsts = frequencies.searchsorted(columns - blur - 1e-3)
    return _greatest_in_ranges(power, firsts, frequencies.searchsorted(columns + blur + 1e-3), -1)


def expect_nothing_else(bench, rule, picture, slice_seconds, reaches, is_merged, tolerance):
    high = np.zeros(picture.levels.shape)
    for segment, (earliest, latest) in reaches.items():
        firsts = np.maximum.accumulate(latest).searchsorted(picture.times - 1e-9)
        ends = np.minimum.accumulate(earliest[::-1])[::-1].searchsorted(picture.times + slice_seconds + 1e-9, "right")
        rows = ends > firsts
        if rows.any():
            power = _greatest_in_ranges(segment.spectra.high, firsts[rows], ends[rows], 0)
            blur = _blur(picture.frequencies, segment, is_merged)
            high[rows] = np.maximum(high[rows], _by_column(power, segment, picture.frequencies, blur))
    bench.tally.expect_between(rule, picture.levels, 0, high, "levels", tolerance)
    unfounded = np.argwhere(picture.seen & (high == 0))
    bench.tally.expect(rule, not len(unfounded), f"nothing was analysed in the cells {unfounded.tolist()[:4]}")
    bench.tally.expect(rule, (picture.levels[~picture.seen] < NOTHING).all(), "a cell that is not seen has a level")


def expect_every_spectrum(bench, rule, picture, slice_seconds, due, is_merged, tolerance):
    """`due` has for each segment the time from which on its spectra must show."""
    columns = picture.frequencies
    shown = 10 ** (picture.levels.astype(float) / 10)
    for segment, due_from in due.items():
        # A row's times are right to a thousandth of its length, so a slice need not show one that it barely touches.
        earliest, latest = reach(segment, math.inf, is_merged)
        margin = min((latest - earliest).max(), segment.stream.time) / 1000
        times = segment.spectra.times + segment.settings.hop / segment.settings.sample_rate / 2
        firsts = np.maximum(times.searchsorted(picture.times + margin), segment.spectra.times.searchsorted(due_from))
        ends = times.searchsorted(picture.times + slice_seconds - margin)
        rows = np.flatnonzero(ends > firsts)
        frequencies = segment.settings.frequencies
        blur = _blur(columns, segment, is_merged)
        bins = segment.certain & (frequencies - blur > columns[0] - 1e-3) & (frequencies + blur < columns[-1] + 1e-3)
        if not (len(rows) and bins.any()):
            continue
        low = _greatest_in_ranges(segment.spectra.low, firsts[rows], ends[rows], 0)[:, bins]
        nearest = columns.searchsorted(frequencies[bins] - blur - 1e-3)
        near = _greatest_in_ranges(shown[rows], nearest, columns.searchsorted(frequencies[bins] + blur + 1e-3), 1)
        what = f"from row {rows[0]} at {picture.times[rows[0]]:.6f} s and {frequencies[bins][0]:.0f} Hz on, the cell "
        bench.tally.expect_between(rule, model.decibels(near), low, np.inf, what, tolerance)
