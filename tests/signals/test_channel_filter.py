"""The host's channel filter, against tones whose outputs are known exactly."""

import numpy as np
import pytest
from gnuradio.afterglow.signals.channel_filter import ChannelFilter
from support import noise, tone

RATE = 1e6


def filtered(samples, center, decimation, cuts=()):
    channel = ChannelFilter(RATE, center, 0.5 * RATE / decimation, 0.1 * RATE / decimation, decimation)
    pieces = [channel.process(piece) for piece in np.split(samples, cuts)]
    return np.concatenate([*pieces, channel.process(is_last=True)])


@pytest.mark.parametrize("decimation", [1, 2, 16, 128])
@pytest.mark.parametrize("center", [0, 123_456.7, -499e3])
def test_a_tone_in_the_channel_keeps_its_level_and_its_phase(center, decimation):
    offset = 0.249 * RATE / decimation
    outputs = filtered(tone(200_001, (center + offset) / RATE), center, decimation)
    assert (outputs.dtype, len(outputs)) == (np.complex64, -(-200_001 // decimation))
    np.testing.assert_allclose(outputs[60:-60], tone(len(outputs), 0.249)[60:-60], atol=3e-4)


@pytest.mark.parametrize("share", [0.35, -0.36, 0.5, 1.1, -3.0])
def test_a_tone_beyond_the_skirt_is_80_db_down(share):
    outputs = filtered(tone(100_000, 0.1 + share / 16), 0.1 * RATE, 16)
    assert np.abs(outputs[60:-60]).max() < 1e-4


def test_the_outputs_do_not_depend_on_how_the_stream_is_cut():
    samples = noise(100_000, 0)
    cuts = np.sort(np.random.default_rng(1).integers(0, len(samples), 40))
    np.testing.assert_allclose(filtered(samples, -77e3, 8, [0, *cuts]), filtered(samples, -77e3, 8), atol=1e-4)
