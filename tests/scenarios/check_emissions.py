"""Checks emissions against the scene, as far as the manual promises for strong signals that lie well apart."""

import itertools

import numpy as np
from gnuradio import afterglow
from scene import NOISE

_APART_BINS = 30
_STRONG = 20  # dB over the noise
_AUTO_GAP = 0.002  # seconds that "auto" bridges at most, between bursts that make no packet
_LEAKY_WINDOWS = ("rectangular", "hamming")  # whose side lobes spread a strong signal over the whole band


def check_emissions(bench, stream, emissions):
    for emission in emissions:
        if emission.snr > _STRONG:
            _expect_cause(bench, stream, emission)
    for _, group in itertools.groupby(stream.segments, _search):
        segments = list(group)
        if segments[0].settings.detector and segments[0].settings.window not in _LEAKY_WINDOWS:
            _expect_bursts(bench, segments, emissions)


def interval_seconds(settings):
    """The detector's interval: about 60 ms, but at least 64 of the spectra that it keeps."""
    return max(0.085, 64 * max(settings.hop, settings.window_samples / 4) / settings.sample_rate)


def _search(segment):
    """While this stays the same, the detector searches one unbroken stretch."""
    return segment.restarts, segment.usable, segment.settings.detector


def _expect_cause(bench, stream, emission):
    for segment in stream.segments:
        settings = segment.settings
        window = settings.input_samples / settings.sample_rate
        is_then = segment.time - window <= emission.stop and emission.start <= segment.time_of(segment.end) + window
        if not (settings.detector and segment.inputs and is_then):
            continue
        blocks = stream.blocks_in(segment.inputs[0], segment.end)
        frequencies = [
            signal.frequency for signal in bench.signals_in(segment, emission.start - window, emission.stop + window)
        ]
        if any(block.is_real for block in blocks):
            frequencies += [2 * settings.center_frequency - each for each in frequencies]
        if settings.remove_dc and not all(np.isfinite(block.samples).all() for block in stream.blocks):
            frequencies.append(settings.center_frequency)  # the offset shows until a probe is valid
        usable = settings.frequencies[segment.covered & ~settings.in_skirt]
        lowest = usable[0]
        if all(block.is_real for block in stream.blocks) and not (settings.band or settings.sweep):
            lowest = settings.center_frequency
        is_inside = lowest - settings.bin_width <= emission.frequency <= usable[-1] + settings.bin_width
        # A burst's edges splatter, and so does a signal that lies just outside the bins.
        reach = _APART_BINS * settings.bin_width
        is_near = any(emission.low - reach <= each <= emission.high + reach for each in frequencies)
        if is_inside and (is_near or (frequencies and settings.window in _LEAKY_WINDOWS)):
            bench.tally.expect("emission-cause", True, "")
            return
    bench.tally.expect("emission-cause", False, f"{emission} was not")


def _expect_bursts(bench, segments, emissions):
    settings = segments[0].settings
    stream = segments[0].stream
    window = settings.window_samples / settings.sample_rate
    interval = interval_seconds(settings)
    begin = max(segments[0].begin, segments[0].usable)
    blocks = stream.blocks_in(begin, segments[-1].end)
    if not settings.holds_band or any(block.is_real or not np.isfinite(block.samples).all() for block in blocks):
        return
    start = segments[0].time_of(begin)
    stop = segments[-1].time_of(segments[-1].end)
    signals = bench.scene.signals(start, stop, settings.center_frequency, settings.sample_rate)
    is_searched = np.logical_and.reduce([each.searched for each in segments])
    noise = NOISE + 10 * np.log10(5 * settings.noise_bins / settings.window_samples)  # in a tone's band
    gap = settings.detector["gap"]
    pause = (_AUTO_GAP if gap == "auto" else gap) + 8 * window  # that surely parts two signals
    for burst in signals:
        near = abs(settings.frequencies - burst.frequency) < 8 * settings.bin_width
        others = [each for each in signals if each.start - pause < burst.stop and each.stop + pause > burst.start]
        neighbours = [
            each for each in others if abs(each.frequency - burst.frequency) < _APART_BINS * settings.bin_width
        ]
        gains = {
            (block.settings.level_offset, block.settings.net_correction)
            for block in blocks
            if block.time < burst.stop + pause and block.time_of(block.end) > burst.start - pause
        }
        is_clear = (
            start + 2 * interval < burst.start  # the floor has been learnt
            and burst.stop + pause < stop
            and burst.stop - burst.start >= 4 * window
            and burst.level > noise + _STRONG
            and near.sum() == 16
            and is_searched[near].all()
            and neighbours == [burst]
            and len(gains) == 1
        )
        if is_clear:
            offset, _ = gains.pop()
            _expect_burst(bench, settings, burst, offset, emissions)


def _expect_burst(bench, settings, burst, level_offset, emissions):
    window = settings.window_samples / settings.sample_rate
    found = [each for each in emissions if each.start < burst.stop and each.stop > burst.start]
    found = [each for each in found if each.low <= burst.frequency <= each.high]
    power = burst.level + level_offset + settings.correction_at(burst.frequency)
    is_right = (
        len(found) == 1
        and abs(found[0].start - burst.start) <= window
        and abs(found[0].stop - burst.stop) <= window
        and abs(found[0].frequency - burst.frequency) <= settings.bin_width
        and abs(found[0].power - power) <= 1
    )
    bench.tally.expect(
        "emission-found", is_right, f"{burst}, of {power:.1f} dB and with a window of {window} s, gives {found}"
    )
    if is_right:
        _expect_occupancy(bench, burst, window, [each for each in emissions if each.snr > _STRONG])


def _expect_occupancy(bench, burst, window, emissions):
    """Around a clear burst, its own channel is busy for its length. One that no tuning holds was not watched."""
    room = 4 * window
    length = burst.stop - burst.start
    channels = [(burst.frequency - 1, burst.frequency + 1), (1e9, 2e9)]
    ((own, elsewhere),) = afterglow.measure.occupancy(emissions, channels, [burst.start - room, burst.stop + room])
    is_right = abs(own * (length + 2 * room) - length) <= 2 * window and np.isnan(elsewhere)
    bench.tally.expect("occupancy", is_right, f"{burst} gives {own} and {elsewhere}")
