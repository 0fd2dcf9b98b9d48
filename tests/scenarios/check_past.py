"""Checks spectrograms, cuts and history files against the model."""

import math
import sqlite3
from contextlib import closing

import model
import numpy as np
from gnuradio import afterglow
from rules import ACCURACY, NOTHING

_UNMERGED_ROWS = 16_000  # docs/history.md
_FILE_STEP = 0.1  # dB


def check_spectrogram(bench, picture, start, stop, detector):
    stream = bench.stream
    slice_seconds = (stop - start) / len(picture.times)
    is_on_time = np.allclose(picture.times, start + slice_seconds * np.arange(len(picture.times)), 0, 1e-9)
    bench.tally.expect("past-holds", is_on_time, f"the slices start at {picture.times}")
    is_merged = _may_have_merged(stream)
    reaches = {each: _reach(each, slice_seconds, is_merged) for each in _with_spectra(stream.segments)}
    _expect_nothing_else(bench, "past-only", picture, slice_seconds, reaches, is_merged, ACCURACY)
    if detector == "peak":
        due = {each: each.past_from for each in reaches}
        _expect_every_spectrum(bench, "past-holds", picture, slice_seconds, due, is_merged, ACCURACY)


def check_whole_run(bench, rows):
    """Asks for the whole run at several resolutions, and for its average."""
    stream = bench.stream
    stop = stream.time + 0.01
    coarse, fine = (bench.analyzer.spectrogram(0, stop, count) for count in (10, rows))
    peak = 10 ** (coarse.levels.max(axis=0).astype(float) / 10)
    bench.tally.expect_between("resolution", fine.levels.max(axis=0), peak, peak, f"the peak with {rows} rows")

    segments = _with_spectra(stream.segments)
    is_plain = all(not each.settings.sweep and each.past_from == -math.inf for each in segments)
    if not (segments and is_plain and all(_is_aligned(coarse.frequencies, each) for each in segments)):
        return
    sums = np.zeros((3, len(coarse.frequencies)))
    is_certain = np.ones(len(coarse.frequencies), bool)
    for segment in segments:
        seconds = segment.settings.hop / segment.settings.sample_rate
        for total, power in zip(sums, (segment.spectra.low, segment.spectra.high), strict=False):
            total += seconds * _by_column(power.sum(axis=0), segment, coarse.frequencies, 0)
        sums[2] += seconds * len(segment.spectra.times) * _by_column(segment.covered, segment, coarse.frequencies, 0)
        is_certain &= _by_column(~segment.certain, segment, coarse.frequencies, 0) == 0
    is_certain &= sums[2] > 0
    mean = bench.analyzer.spectrogram(0, stop, 1, detector="average").levels[0, is_certain]
    low, high = sums[:2, is_certain] / sums[2, is_certain]
    if not _may_have_merged(stream):
        bench.tally.expect_between("past-mean", mean, low, high, "the mean", 2 * ACCURACY)  # rounded twice


def check_file(bench, path, keywords, streams):
    """Checks a closed history file. `streams` are those during which it was open."""
    segments = [each for stream in streams for each in _with_spectra(stream.segments)]
    written = [each for each in segments if each.settings.history_file == keywords]
    if not written:
        return
    if keywords["max_bytes"]:
        size = path.stat().st_size
        bench.tally.expect("file-size", size <= keywords["max_bytes"], f"it has {size} bytes")

    # A file that is continued has times of its own, so only its peak over all time can be compared.
    is_continued = bench.file_openings[keywords["name"]] > 1
    with afterglow.open_history(path) as history:
        low = min(each.settings.frequencies[0] for each in written)
        high = max(each.settings.frequencies[-1] for each in written)
        start = min(0, history.start)
        stop = max(history.stop, streams[0].time) + 0.01
        rows = 1 if is_continued else 50
        picture = history.spectrogram(start, stop, rows, low=low, high=high)
    slice_seconds = (stop - start) / rows
    if is_continued:
        slice_seconds = math.inf
    reaches = {}
    for segment in segments:
        earliest, latest = _reach(segment, math.inf, is_continued or keywords["max_bytes"])
        blur = keywords["interval"] + max(each.settings.row_seconds for each in segments)
        reaches[segment] = (earliest - blur, latest + blur)
    tolerance = ACCURACY + _FILE_STEP / 2
    is_merged = bool(keywords["max_bytes"])
    _expect_nothing_else(bench, "file-only", picture, slice_seconds, reaches, is_merged, tolerance)
    due = {each: max(each.past_from, each.time) for each in written}
    _expect_every_spectrum(bench, "file-holds", picture, slice_seconds, due, is_merged, tolerance)
    if not is_continued:
        _expect_records(bench, path, keywords, streams[0])


def _expect_records(bench, path, keywords, stream):
    """Reads the tables that docs/history.md describes. A record may come up to a second after its time."""
    events, emissions = bench.records[stream]
    open_times = [each.time for each in stream.segments if each.settings.history_file == keywords]
    closed_at = min((each.time for each in stream.segments if each.time > open_times[-1]), default=math.inf)
    tables = {
        "SELECT time, frequency, level FROM events": [(each.time, each.frequency, each.level) for each in events],
        "SELECT stop, frequency, power FROM emissions": [(each.stop, each.frequency, each.power) for each in emissions],
    }
    with closing(sqlite3.connect(path)) as database:
        names = {name for (name,) in database.execute("SELECT name FROM sqlite_master")}
        for query, records in tables.items():
            stored = database.execute(query).fetchall() if query.split()[-1] in names else []
            due = [each for each in records if open_times[0] < each[0] < closed_at - bench.latency(stream)]
            for record in due:
                bench.tally.expect("file-records", _is_among(record, stored), f"it lacks {record}, of {query}")
            for record in stored:
                bench.tally.expect("file-records", _is_among(record, records), f"it invents {record}, of {query}")


def _is_among(record, records):
    return bool(records) and (abs(np.array(records) - record).max(axis=1) < 1e-4).any()


def check_cut(bench, start, stop, band):
    """Asks for a cut, which may be given, or must be given or refused. Returns it, or None."""
    stream = bench.stream
    try:
        cut = bench.analyzer.cut(start, stop, *band or ())
        refusal = None
    except ValueError as error:
        cut = None
        refusal = error
    # After a change of rate the samples lie between whole multiples of their period, so either neighbour will do.
    slack = int(len({block.settings.sample_rate for block in stream.blocks}) > 1)
    inner = _unbroken_span(stream, start, stop, -slack)
    outer = _unbroken_span(stream, start, stop, slack)
    if not inner:
        bench.tally.expect("cut-refused", refusal, f"it gives {cut}")
        return cut
    block, begin, end = inner
    center = block.settings.center_frequency
    rate = block.settings.sample_rate
    if refusal:
        holds_band = not band or all(abs(edge - center) < rate / 2 for edge in band)
        bench.tally.expect("cut", not (outer and outer[1] >= stream.kept_from and holds_band), f"refused: {refusal}")
        return None

    first = block.position + round((cut.time - block.time) * rate)
    is_on_time = abs(cut.time - block.time_of(first)) < 1e-9 and begin - 2 * slack <= first <= begin
    bench.tally.expect("cut", is_on_time, f"its time is {cut.time}")
    if band:
        _compare_band_cut(bench, cut, band, block, first, end)
    else:
        last = first + len(cut.samples)
        is_right = (cut.sample_rate, cut.center_frequency) == (rate, center) and end <= last <= end + 2 * slack
        bench.tally.expect("cut", is_right, f"{cut} has {len(cut.samples)} samples")
        bench.tally.expect("cut", are_same_samples(cut.samples, stream.samples(first, last)), "its samples differ")
    return cut


def are_same_samples(actual, expected):
    """To a float32's last digit, which an unsigned byte's zero of 127.4 leaves open."""
    return actual.shape == expected.shape and np.allclose(actual, expected, 0, 2e-7, equal_nan=True)


def _unbroken_span(stream, start, stop, margin):
    """The first block, the first sample and the end of a cut that is `margin` samples longer at both ends.

    It is None unless all of them were fed, with no gap, retune or settle time among them.
    """
    for block in stream.blocks:
        rate = block.settings.sample_rate
        begin = block.position + round((start - block.time) * rate) - margin
        end = block.position + round((stop - block.time) * rate) + margin
        if block.position <= begin < block.end:
            last = max(each.end for each in stream.blocks if each.tuned_at == block.tuned_at)
            return (block, begin, end) if begin >= block.settled_at and end <= last else None
    return None


def _compare_band_cut(bench, cut, band, block, begin, end):
    """Compares magnitudes, since the oscillator may begin at any phase, and away from the ends of the cut."""
    settings = block.settings.changed("resolution_bandwidth", None).changed("band", band)
    rate = settings.sample_rate / settings.decimation
    if settings.decimation == 1:
        return
    is_right = cut.sample_rate == rate and abs(cut.center_frequency - sum(band) / 2) < 1e-3
    is_right = is_right and abs(len(cut.samples) - (end - begin) / settings.decimation) <= 2
    bench.tally.expect("cut-band", is_right, f"it is {cut}")
    skipped = -(-settings.delay // settings.decimation)
    first = begin + skipped * settings.decimation - settings.delay
    if end - first < 4 * settings.delay:
        return
    shift = (sum(band) / 2 - settings.center_frequency) / settings.sample_rate
    flat = (band[1] - band[0]) / rate
    expected, _ = model.down_convert(bench.stream.samples(first, end), shift, settings.decimation, flat)
    error = np.nan_to_num(abs(abs(cut.samples[skipped:][: len(expected)]) - abs(expected))).max()
    bench.tally.expect("cut-band", error < 1e-5, f"its samples are off by {error:.2g}")


def _with_spectra(segments):
    return [each for each in segments if len(each.spectra.starts)]


def _may_have_merged(stream):
    """Whether the history may have merged rows, so that only levels and frequencies can be relied on."""
    rows = sum(
        len(each.inputs) * each.settings.hop / each.settings.sample_rate / each.settings.row_seconds + 2
        for each in stream.segments
    )
    return rows > _UNMERGED_ROWS or any(each.settings.history_memory < 2**28 for each in stream.segments)


def _reach(segment, slice_seconds, is_merged):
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
    if slice_seconds < settings.row_seconds:  # analysed afresh, wherever the samples of whole rows are kept
        is_kept = segment.spectra.starts - settings.delay - 2 * row * settings.sample_rate > stream.kept_from
        row[is_kept] = min(settings.row_seconds, slice_seconds + 1.5 * hop)
    # No row reaches into a gap, a retune or the settle time.
    unbroken = [each for each in stream.segments if (each.restarts, each.gaps) == (segment.restarts, segment.gaps)]
    earliest = segment.time_of(max(segment.usable, segment.origin))
    return np.maximum(times - row + hop, earliest), np.minimum(times + row, segment.time_of(unbroken[-1].end))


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


def _expect_nothing_else(bench, rule, picture, slice_seconds, reaches, is_merged, tolerance):
    high = np.zeros(picture.levels.shape)
    for segment, (earliest, latest) in reaches.items():
        firsts = latest.searchsorted(picture.times - 1e-9)
        ends = earliest.searchsorted(picture.times + slice_seconds + 1e-9, "right")
        rows = ends > firsts
        if rows.any():
            power = _greatest_in_ranges(segment.spectra.high, firsts[rows], ends[rows], 0)
            blur = _blur(picture.frequencies, segment, is_merged)
            high[rows] = np.maximum(high[rows], _by_column(power, segment, picture.frequencies, blur))
    bench.tally.expect_between(rule, picture.levels, 0, high, "levels", tolerance)
    unfounded = np.argwhere(picture.seen & (high == 0))
    bench.tally.expect(rule, not len(unfounded), f"nothing was analysed in the cells {unfounded.tolist()[:4]}")
    bench.tally.expect(rule, (picture.levels[~picture.seen] < NOTHING).all(), "a cell that is not seen has a level")


def _expect_every_spectrum(bench, rule, picture, slice_seconds, due, is_merged, tolerance):
    """`due` has for each segment the time from which on its spectra must show."""
    columns = picture.frequencies
    shown = 10 ** (picture.levels.astype(float) / 10)
    for segment, due_from in due.items():
        # A row's times are right to a thousandth of its length, so a slice need not show one that it barely touches.
        earliest, latest = _reach(segment, math.inf, is_merged)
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
