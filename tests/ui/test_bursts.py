"""Burst timing is right within its tolerance, or absent."""

import itertools

import numpy as np
import pytest
from gnuradio.afterglow.core.samples import SampleBlock
from gnuradio.afterglow.core.settings import Settings
from gnuradio.afterglow.runtime.session import Session
from gnuradio.afterglow.ui.bursts import Series, band_series, time_bursts
from pytest import approx
from support import noise, recording, tone

RATE, BAND = 250e3, (15e3, 45e3)
TIME = np.arange(250_000) / RATE
DETECTORS = pytest.mark.parametrize("detector", ["peak", "average"])


def timed(blocks, bands, **keywords):
    settings = Settings(sample_rate=RATE, **keywords)
    session = Session(settings).open()
    for block in blocks:
        session.feed(block)
    update = session.update()
    each = (
        np.hstack([band_series(group, *band, as_shown=True) for group in update.waterfall.groups]) for band in bands
    )
    spectrum = settings.fft_size / RATE, update.hop / RATE, settings.waterfall_detector
    return [time_bursts(Series(*series), *spectrum) for series in each]


def keyed(gate):
    return (tone(len(gate), 0.12, -10) * gate + noise(len(gate), -50)).astype(np.complex64)


def train(length, period):
    return (TIME - 0.0123) % period < length


def assert_timing(bursts, length, period):
    assert bursts.resolved and (bursts.length, bursts.period) == approx((length, period), abs=bursts.tolerance)


@DETECTORS
@pytest.mark.parametrize("size", [64, 1024, 4096])
def test_the_packets_of_a_recording(size, detector):
    pairs = np.fromfile(recording("g001_433.92M_250k.cu8"), np.uint8).astype(np.float32)
    block = SampleBlock(((pairs - 127.5) / 128).view(np.complex64))
    bands = [(-120e3, -90e3), (-125e3, 124e3), (-110e3, -106e3), (-100e3, -70e3), (65e3, 80e3)]
    for span in (0.1, 0.3, 1.05, 5, 20):
        results = timed([block], bands, fft_size=size, waterfall_span=span, waterfall_detector=detector)
        for bursts in filter(None, results):
            assert bursts.length == approx(0.0345, abs=bursts.tolerance) if bursts.resolved else bursts.length > 0.0345
            assert bursts.period in (None, approx(0.1132, abs=bursts.tolerance))
        if span in (1.05, 5):
            for bursts in results[:2]:
                assert_timing(bursts, 0.0345, 0.1132)


@DETECTORS
@pytest.mark.parametrize(("size", "span"), list(itertools.product([64, 1024], [1, 5])))
@pytest.mark.parametrize("bits", [[1], [1, 0, 1, 1, 0, 0, 1, 0] * 5 + [1]], ids=["plain", "on-off keyed"])
def test_a_train_also_with_gaps_in_the_stream(size, span, detector, bits):
    samples = keyed(
        train(0.04, 0.13) * np.take(bits, ((TIME - 0.0123) % 0.13 / 0.04 * len(bits)).astype(int), mode="clip")
    )
    settings = dict(fft_size=size, waterfall_span=span, waterfall_detector=detector)
    assert_timing(*timed([SampleBlock(samples)], [BAND], **settings), 0.04, 0.13)
    # These gaps cut three bursts short, and hide one.
    pieces = [(0, 0, 8_000), (20_000, 28_000, 41_000), (67_000, 108_000, 250_000)]
    blocks = [SampleBlock(samples[start:stop], gap=gap) for gap, start, stop in pieces]
    assert_timing(*timed(blocks, [BAND], **settings), 0.04, 0.13)


def test_irregular_bursts_have_no_period_and_unequal_ones_no_length():
    starts = np.array([0.05, 0.11, 0.25, 0.31, 0.48, 0.57, 0.78, 0.9])[:, None]
    for lengths, expected in ((0.02, (approx(0.02, abs=0.002), None)), (np.linspace(0.01, 0.04, 8)[:, None], None)):
        gate = ((starts <= TIME) & (starts + lengths > TIME)).any(axis=0)
        (bursts,) = timed([SampleBlock(keyed(gate))], [BAND], fft_size=256, waterfall_span=1)
        assert (bursts and bursts[:2]) == expected


@DETECTORS
def test_rows_that_are_longer_than_the_bursts(detector):
    settings = dict(fft_size=64, waterfall_span=10, waterfall_detector=detector)  # rows of 10 ms
    (bursts,) = timed([SampleBlock(keyed(train(0.002, 0.077)))], [BAND], **settings)
    assert not bursts.resolved and 0.002 < bursts.length < 0.02 and bursts.period == approx(0.077, abs=0.001)
    # These beat with the rows, into what looks like longer and rarer bursts.
    for period in (0.011, 0.013, 0.017, 0.025):
        assert timed([SampleBlock(keyed(train(0.001, period)))], [BAND], **settings) == [None]


def test_a_plain_train_after_a_long_silence():
    samples = keyed(train(0.01, 0.03) & (abs(TIME - 0.5) < 0.2))
    assert_timing(*timed([SampleBlock(samples)], [BAND], fft_size=256, waterfall_span=1), 0.01, 0.03)
