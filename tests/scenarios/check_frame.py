"""Checks a frame against the model and the scene."""

import itertools

import model
import numpy as np
from gnuradio import afterglow
from rules import ACCURACY


def check_frame(bench, frame):
    for check in (_axes, _counts, _traces, _fading, _density, _waterfall, _carriers, _peaks, _spurs, _margin):
        check(bench, frame)


def _axes(bench, frame):
    settings = bench.stream.settings
    for keyword, value in settings.keywords.items():
        if isinstance(value, int | float | str | tuple) and hasattr(frame.settings, keyword):
            actual = getattr(frame.settings, keyword)
            bench.tally.expect("settings", actual == value, f"{keyword} is {actual!r}, not {value!r}")
    expected = settings.frequencies
    is_right = frame.frequencies.shape == expected.shape and np.allclose(frame.frequencies, expected, 0, 1e-3)
    bench.tally.expect("axes", is_right, f"the frequencies are {frame.frequencies}, not {expected}")
    bench.tally.expect("axes", frame.hop == settings.hop, f"the hop is {frame.hop}, not {settings.hop}")
    bins = frame.noise_bandwidth / settings.bin_width
    bench.tally.expect("axes", abs(bins - settings.noise_bins) < 0.01, f"the noise bandwidth is {bins} bins")


def _counts(bench, frame):
    segments = bench.stream.traced
    if any(segment.covered.any() and not _has_own_bins(segment) for segment in segments):
        return
    valid = sum(len(segment.spectra.starts) for segment in segments)
    expected = (valid, sum(len(segment.inputs) for segment in segments) - valid, bench.stream.skipped, 0)
    actual = (frame.spectra, frame.invalid_spectra, frame.skipped_samples, frame.clipped_samples)
    bench.tally.expect("counts", actual == expected, f"valid, invalid, skipped, clipped are {actual}, not {expected}")


def _has_own_bins(segment):
    """Whether a segment is sure to count. A tuning that only touches a sweep's edge may have no bin in it."""
    return not segment.settings.sweep or segment.covered.sum() > 4


def _traced_powers(stream):
    """Each traced segment that has spectra, with the bounds of their power at the present level offset.

    Spectra that refill a band may have the correction of their own time, or the present one.
    """
    settings = stream.settings
    for segment in stream.traced:
        if len(segment.spectra.starts):
            blocks = stream.blocks_in(segment.inputs[0], segment.end)
            corrections = [each.settings.correction_at(settings.frequencies) for each in (*blocks, stream)]
            gains = 10 ** ((np.array(corrections) + settings.level_offset) / 10)
            yield segment, segment.spectra.raw_low * gains.min(axis=0), segment.spectra.raw_high * gains.max(axis=0)


def _merged(parts, bins):
    """The bounds of the mean, the maximum and the minimum of spectra, from (segment, low, high) of each part."""
    count, low_sum, high_sum, low_max, high_max = np.zeros((5, bins))
    low_min, high_min = np.full((2, bins), np.inf)
    is_doubtful = np.zeros(bins, bool)
    for segment, low, high in parts:
        certain = segment.certain
        count += len(low) * certain
        low_sum += low.sum(axis=0) * certain
        high_sum += high.sum(axis=0) * certain
        low_max = np.maximum(low_max, low.max(axis=0) * certain)
        high_max = np.maximum(high_max, high.max(axis=0))
        low_min[certain] = np.minimum(low_min, low.min(axis=0))[certain]
        high_min[certain] = np.minimum(high_min, high.min(axis=0))[certain]
        is_doubtful |= segment.covered & ~certain
    is_exact = (count > 0) & ~is_doubtful
    count = np.maximum(count, 1)
    return {
        "average": (np.where(is_exact, low_sum / count, 0), np.where(is_exact, high_sum / count, high_max)),
        "max_hold": (low_max, high_max),
        "min_hold": (np.where(is_exact, low_min, 0), np.minimum(high_min, high_max)),
    }


def _traces(bench, frame):
    for name, bounds in _merged(_traced_powers(bench.stream), len(frame.frequencies)).items():
        bench.tally.expect_between("traces", getattr(frame, name), *bounds, name)


def _aged_powers(stream, *keywords):
    """The ages and the bounds of the traced spectra, or None if there are none or one of the keywords has changed."""
    parts = list(_traced_powers(stream))
    values = {tuple(each.settings.keywords[name] for name in keywords) for each in stream.traced}
    if not parts or len(values) > 1 or stream.settings.sweep:
        return None
    segments, lows, highs = zip(*parts, strict=True)
    newest = max(each.time_of(each.inputs[-1] + each.settings.delay) for each in stream.traced if each.inputs)
    ages = newest - np.concatenate([each.spectra.times for each in segments])
    in_band = stream.settings.in_band
    return ages, np.concatenate(lows)[:, in_band], np.concatenate(highs)[:, in_band]


def _fading(bench, frame):
    settings = bench.stream.settings
    aged = _aged_powers(bench.stream, "persistence", "average_time")
    if not aged:
        return
    ages, *bounds = aged
    weights = np.exp(-(ages - ages.min()) / settings.average_time)
    live = [np.average(power, axis=0, weights=weights) for power in bounds]
    bench.tally.expect_between("fading", frame.live[settings.in_band], *live, "live")
    peak = [(power * np.exp(-ages / settings.persistence)[:, None]).max(axis=0) for power in bounds]
    bench.tally.expect_between("fading", frame.peak[settings.in_band], *peak, "peak")


def _density(bench, frame):
    """Compares each column's share of spectra over a level, since a level on a cell's edge may count on either side."""
    settings = bench.stream.settings
    aged = _aged_powers(bench.stream, "persistence", "reference_level", "db_per_div", "level_offset")
    if not aged or settings.fft_size > 4096:
        return
    ages, low, high = aged
    weights = np.exp(-ages / settings.persistence)
    step = 10 * settings.db_per_div / 255
    low = model.decibels(low) - ACCURACY
    high = model.decibels(high) + ACCURACY
    top = settings.reference_level + step / 2
    rounding = len(ages) / 2048 / weights.sum() + 1e-4  # of each spectrum's weight
    for row in (0, 64, 96, 128, 192):
        edge = top - (256 - row) * step
        least = np.average((low > edge) & (high < top), axis=0, weights=weights)
        most = np.average((high > edge) & (low < top), axis=0, weights=weights)
        share = frame.density[row:, settings.in_band].sum(axis=0)
        error = np.maximum(least - share, share - most).max()
        bench.tally.expect("density", error <= rounding, f"the share from row {row} up is off by {error:.4f}")


def _waterfall(bench, frame):
    stream = bench.stream
    edges = np.append(frame.waterfall_times, np.inf) - 1e-7  # less than a sample
    bench.tally.expect("waterfall", (np.diff(edges) > 0).all(), f"the times do not rise: {frame.waterfall_times}")
    members = {}
    for segment in stream.shown:
        spectra = segment.spectra
        firsts = spectra.times.searchsorted(edges)
        for row in np.flatnonzero(np.diff(firsts)):
            members.setdefault(int(row), []).append((segment, slice(firsts[row], firsts[row + 1])))
        if len(spectra.times) and _has_own_bins(segment):
            _expect_recent_rows(bench, spectra.times[0], edges[0])

    # Comparing a thousand rows at every frame would take most of the time.
    rows = [row for row in range(len(edges) - 1) if edges[row] >= stream.shown_from - 2e-7]
    seams = [row for row in rows if row not in members or len(members[row]) > 1]
    for row in sorted({*rows[:: 1 + len(rows) // 20], *rows[-2:], *seams[-10:]}):
        if row in members:
            _compare_row(bench, frame, row, members[row])
        else:
            bench.tally.expect_between("waterfall", frame.waterfall[row], 0, 0, f"row {row}, with no spectra, ")


def _expect_recent_rows(bench, first_spectrum, first_row):
    """Rows may leave the waterfall only when they are older than the shortest span that it has had."""
    span = min(each.settings.waterfall_span for each in bench.stream.segments)
    longest_row = max(each.settings.row_seconds for each in bench.stream.segments)
    due = max(bench.stream.shown_from, bench.stream.time - span + longest_row)
    if first_spectrum >= due and not any(each.settings.sweep for each in bench.stream.shown):
        bench.tally.expect("waterfall", first_row <= first_spectrum, f"it lacks the spectrum at {first_spectrum} s")


def _compare_row(bench, frame, row, members):
    start = frame.waterfall_times[row]
    what = f"the row at {start:.6f} s"
    settings = members[0][0].settings
    frequencies = settings.frequencies
    is_one_band = all(np.array_equal(segment.settings.frequencies, frequencies) for segment, _ in members)
    bench.tally.expect("waterfall", is_one_band, f"{what} spans a change of band")
    if not is_one_band:
        return
    lowest = frame.waterfall_centers[row] - frame.waterfall_spans[row] / 2
    bench.tally.expect("waterfall", abs(lowest - frequencies[0]) < 1e-3, f"{what} begins at {lowest} Hz")
    if not settings.sweep:
        segment, part = members[-1]
        length = segment.spectra.times[part][-1] - start
        bench.tally.expect("waterfall", length < settings.row_seconds, f"{what} lasts over {length} s")

    parts = [(segment, segment.spectra.low[part], segment.spectra.high[part]) for segment, part in members]
    merged = _merged(parts, len(frequencies))
    detectors = {segment.settings.waterfall_detector for segment, _ in members}
    if settings.sweep:  # its row is open for a whole pass
        later = itertools.dropwhile(lambda each: each is not members[0][0], bench.stream.segments)
        detectors = {each.settings.waterfall_detector for each in later}
    low = merged["average" if "average" in detectors else "max_hold"][0]
    high = merged["max_hold" if "peak" in detectors else "average"][1]
    levels = frame.waterfall[row]
    if len(levels) == len(frequencies):
        bench.tally.expect_between("waterfall", levels, low, high, what)
    else:  # resampled by peak
        bench.tally.expect_between("waterfall", levels.max(), low.max(), high.max(), f"the peak of {what}")


def _carriers(bench, frame):
    """Compares with the scene itself, which would show a mistake that the model shares with the product."""
    stream = bench.stream
    settings = stream.settings
    segments = [each for each in stream.traced if len(each.spectra.starts)]
    blocks = [block for each in segments for block in stream.blocks_in(each.inputs[0], each.end)]
    is_plain = all(not block.is_real and block.settings.net_correction == settings.net_correction for block in blocks)
    if not is_plain or settings.window in ("rectangular", "hamming"):  # whose side lobes reach every bin
        return
    for carrier in bench.scene.carriers:
        near = abs(settings.frequencies - carrier.frequency) < 6 * settings.bin_width
        owners = [each for each in segments if each.covered[near].any()]
        is_received = all(carrier in bench.signals_in(each) and each.certain[near].all() for each in owners)
        others = {signal for each in owners for signal in bench.signals_in(each)} - {carrier}
        is_alone = all(abs(other.frequency - carrier.frequency) > 16 * settings.bin_width for other in others)
        windows = sum(len(each.spectra.starts) for each in owners) * settings.hop / settings.window_samples
        if not (near.sum() == 12 and is_received and is_alone and windows >= 100):
            continue
        # The weakest carrier is 19 dB over the noise in its bin, so 100 windows give a deviation of 0.07 dB.
        low, high = settings.frequencies[near][[0, -1]]
        found = afterglow.measure.peaks(frame, 1, low=low, high=high)
        level = carrier.level + settings.level_offset + settings.correction_at(carrier.frequency)
        slope = np.ptp(settings.correction_at(settings.frequencies[near])) / 6  # dB over the two nearest bins
        is_right = found and abs(found[0].level - level) < 0.5 + slope
        is_right = is_right and abs(found[0].frequency - carrier.frequency) < settings.bin_width
        bench.tally.expect("carrier", is_right, f"{found} is not {level:.2f} dB at {carrier.frequency:.0f} Hz")


def _peaks(bench, frame):
    stream = bench.stream
    settings = stream.settings
    blocks = stream.blocks_in(min(each.origin for each in stream.traced), stream.position)
    is_real = all(block.is_real for block in blocks) and not settings.sweep and not settings.band
    if not frame.spectra or not (is_real or settings.decimation > 1):
        return
    allowed = settings.frequencies[~settings.in_skirt]
    lowest = settings.center_frequency if is_real else allowed[0]
    for peak in afterglow.measure.peaks(frame, 5):
        is_allowed = lowest - settings.bin_width <= peak.frequency <= allowed[-1] + settings.bin_width
        bench.tally.expect("peaks", is_allowed, f"{peak} lies outside {lowest:.0f} to {allowed[-1]:.0f} Hz")


def _spurs(bench, frame):
    stream = bench.stream
    settings = stream.settings
    segments = [each for each in stream.traced if len(each.spectra.starts)]
    blocks = [block for each in segments for block in stream.blocks_in(each.inputs[0], each.end)]
    # A step in a correction can look like a line.
    if not frame.spectra or any(block.settings.net_correction for block in blocks):
        return
    signals = {signal for each in segments for signal in bench.signals_in(each)}
    places = [signal.frequency for signal in signals]
    for center in {each.settings.center_frequency for each in segments}:
        places += [center, *(2 * center - signal.frequency for signal in signals)]
    for spur in afterglow.measure.spurs(frame):
        is_caused = any(abs(spur.frequency - place) < 3 * settings.bin_width for place in places)
        bench.tally.expect("spurs", is_caused, f"{spur} is at none of {sorted(places)}")


def _margin(bench, frame):
    """The traces have been held against the model, so the frame's own average stands for it."""
    settings = bench.stream.settings
    if frame.spectra and not (settings.band or settings.sweep):
        least = afterglow.measure.margin(frame, [(-1e12, 0), (1e12, 0)])
        between_bins = -least.db - frame.average.max()  # a rectangular window loses up to 4.9 dB there
        bench.tally.expect("margin", -1e-4 < between_bins < 5, f"{least} is not that of {frame.average.max():.2f} dB")
