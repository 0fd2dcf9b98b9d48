"""Checks cuts against the samples that were fed."""

import math

import model
import numpy as np
from gnuradio import afterglow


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
        _check_ccdf(bench, cut, stream.samples(first, last))
    return cut


def check_sound(bench, cut):
    modes = "am", "fm", "wfm", "cw", *(("usb", "lsb") if cut.sample_rate > 1e3 else ())
    mode = modes[len(cut.samples) % len(modes)]
    sound = cut.audio(mode)
    is_right = len(sound) == round(len(cut.samples) / cut.sample_rate * 48e3) and (np.abs(sound) <= 1).all()
    bench.tally.expect("sound", is_right, f"{mode} of {cut} has {len(sound)} samples")


def check_description(bench, cut):
    """The scene has only plain tones. Several of them, or one that switches, may rightly look keyed or modulated."""
    said = cut.describe()
    stop = cut.time + len(cut.samples) / cut.sample_rate
    on_air = bench.scene.signals(cut.time, stop, cut.center_frequency, math.inf)
    is_steady = len(on_air) <= 1 and all(each.start < cut.time and each.stop > stop for each in on_air)
    allowed = (None, "carrier") if is_steady else (None, "carrier", "AM", "FM", "OOK", "2FSK")
    bench.tally.expect("description", said.modulation in allowed, f"{cut} is called {said}, with {on_air} on the air")


def _check_ccdf(bench, cut, samples):
    powers = np.sort(abs(samples[np.isfinite(samples)].astype(complex)) ** 2)[::-1]
    if len(powers) >= 100 and powers[0] < 1e30 and powers[len(powers) // 10] > 1e-12:
        expected = 10 * np.log10(powers[[0, int(0.1 * len(powers))]] / powers.mean())
        levels = afterglow.measure.ccdf(cut, [0, 0.1])
        bench.tally.expect("cut-ccdf", np.allclose(levels, expected, 0, 0.01), f"{levels} are not {expected}")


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
