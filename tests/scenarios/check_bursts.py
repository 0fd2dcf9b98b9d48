"""Checks what the port `burst` has sent against the emissions, and against the samples that were fed."""

import numpy as np
from gnuradio import afterglow

_MIN_SAMPLES = 32  # of a burst whose level is compared; a shorter one is mostly the filter's edges


def check_bursts(bench, pdus):
    sent = {
        afterglow.Emission(*(about[name] for name in afterglow.Emission._fields)): (about, cut) for about, cut in pdus
    }
    for stream, (_, emissions) in bench.records.items():
        for emission in emissions:
            bench.tally.expect("burst", emission in sent, f"{emission} was not sent")
            _compare(bench, stream, emission, *sent[emission])


def _compare(bench, stream, emission, about, cut):
    """Compares the amplitude and the phase at the emission's frequency, which no filter around it may change."""
    block = next(each for each in reversed(stream.blocks) if each.time <= about["time"] + 1e-9)
    rate = block.settings.sample_rate
    decimation = round(rate / about["sample_rate"])
    first = block.position + round((about["time"] - block.time) * rate)
    fed = stream.samples(first, first + (len(cut) - 1) * decimation + 1)
    if len(cut) < _MIN_SAMPLES or not np.isfinite(fed).all():
        return
    expected = _line(fed, (emission.frequency - block.settings.center_frequency) / rate)
    actual = _line(cut, (emission.frequency - about["center_frequency"]) / about["sample_rate"])
    is_right = abs(actual - expected) <= 0.02 * abs(expected) + 0.02 * np.abs(cut).mean()
    bench.tally.expect("burst", is_right, f"{about} has {actual:.3g} at its frequency, and not {expected:.3g}")


def _line(samples, cycles_per_sample):
    window = np.hanning(len(samples))
    return (samples * window) @ np.exp(-2j * np.pi * cycles_per_sample * np.arange(len(samples))) / window.sum()
