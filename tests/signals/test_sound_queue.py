"""The queue between a receiver and a sound card, on simulated clocks."""

import numpy as np
import pytest
from gnuradio.afterglow.signals.audio_modes import mode_for
from gnuradio.afterglow.signals.description import Description
from gnuradio.afterglow.signals.sound_queue import CHUNK, SoundQueue
from pytest import approx
from voices import AUDIO_RATE

PITCH = 440
PIECE = 4800
STEEPEST = 0.5 * 2 * np.pi * PITCH / AUDIO_RATE  # of the tone, from one sample to the next


def tone(first, count):
    return (0.5 * np.sin(2 * np.pi * PITCH * np.arange(first, first + count) / AUDIO_RATE + 1)).astype(np.float32)


def play(queue, seconds, speed=1.0, lateness=lambda time: 0.0):
    """Plays a tone that is made `speed` times as fast as the card runs, and arrives in pieces that may be late."""
    heard = []
    played = 0
    made = 0
    while played < seconds * AUDIO_RATE:
        now = played / AUDIO_RATE
        while (made + PIECE) / AUDIO_RATE / speed + lateness(now) <= now:
            queue.put(tone(made, PIECE))
            made += PIECE
        heard.append(queue.take())
        played += len(heard[-1])
    return np.concatenate(heard)


def assert_no_click(sound):
    assert np.abs(np.diff(sound)).max() < 1.15 * STEEPEST


@pytest.mark.parametrize("speed", [0.998, 1.002])
def test_it_follows_a_clock_that_is_off_with_no_dropout(speed):
    """In two minutes, 0.2% would add or take all of the queue's quarter of a second."""
    queue = SoundQueue(is_live=True)
    sound = play(queue, 130, speed, lambda time: 0.02 * (1 + np.sin(7 * time)))
    assert queue.dropouts == 0 and queue.seconds == approx(0.25, abs=0.17)
    assert_no_click(sound)
    rising = np.flatnonzero(np.diff(np.signbit(sound[-20 * AUDIO_RATE :]).astype(int)) < 0)
    assert (len(rising) - 1) * AUDIO_RATE / (rising[-1] - rising[0]) == approx(PITCH * speed, rel=3e-4)


def test_stalls_are_faded_and_make_the_delay_longer_until_it_covers_them():
    queue = SoundQueue(is_live=True)
    sound = play(queue, 20, lateness=lambda time: time % 2 if time % 2 < 0.45 else 0)
    assert queue.dropouts >= 1 and 0.3 < queue.delay < 1
    assert_no_click(sound)
    assert np.abs(sound[-10 * AUDIO_RATE :]).reshape(-1, 120).max(axis=1).min() > 0.45


def test_sound_that_comes_too_fast_is_dropped_with_a_fade():
    queue = SoundQueue(is_live=True)
    assert_no_click(play(queue, 6, speed=2))
    assert queue.dropouts >= 3 and queue.seconds < 1.5


def test_a_break_and_a_change_of_volume_are_faded_and_a_short_sound_is_played_whole():
    queue = SoundQueue(is_live=False)
    queue.put(tone(0, 3000), follows=False)
    queue.put(tone(55, 100), follows=False)
    queue.put(tone(155, 5000))
    queue.end()
    heard = [queue.take() for _ in range(6)]
    queue.volume = 0.1
    sound = np.concatenate(heard + [queue.take() for _ in range(6)])[CHUNK:]  # the first is silent
    assert_no_click(sound)
    assert (np.abs(sound[1000:2500]).max(), np.abs(sound[6000:]).max()) == approx((0.5, 0.05), rel=0.01)
    assert np.flatnonzero(np.abs(sound) > 1e-3)[-1] == approx(8100, abs=60) and queue.dropouts == 0


@pytest.mark.parametrize("count", [700, 1650, 3000])
def test_a_burst_of_some_milliseconds_is_heard_at_its_full_level(count):
    queue = SoundQueue(is_live=False)
    queue.put(tone(0, count), follows=False)
    queue.end()
    sound = np.concatenate([queue.take() for _ in range(9)])
    assert_no_click(sound)
    assert np.sum(sound**2) == approx(0.125 * (count - 300), rel=0.05)  # the two fades take 300 samples' worth
    assert queue.seconds == 0


def test_live_sound_does_not_pile_up_behind_a_card_that_has_stalled():
    queue = SoundQueue(is_live=True)
    for _ in range(30):
        queue.put(tone(0, AUDIO_RATE))
    assert queue.seconds <= 10


@pytest.mark.parametrize(
    ("description", "low", "width", "mode"),
    [
        (Description("AM"), 121e6, 8e3, "am"),
        (Description("FM", deviation=4e3), 145e6, 12e3, "fm"),
        (Description("FM", deviation=60e3), 98e6, 180e3, "wfm"),
        (Description("OOK", symbol_rate=20), 7e6, 200, "cw"),
        (Description("OOK", symbol_rate=2e3), 433e6, 10e3, "am"),
        (Description("carrier"), 145e6, 100, "fm"),
        (Description("carrier"), 14.02e6, 3e3, "cw"),
        (Description(), 98e6, 200e3, "wfm"),
        (Description(), 7.1e6, 3e3, "lsb"),
        (Description(), 14.2e6, 3e3, "usb"),
        (Description(), 14.02e6, 400, "cw"),
        (Description(), 6e6, 9e3, "am"),
    ],
)
def test_the_description_chooses_the_mode(description, low, width, mode):
    assert mode_for(description, low, low + width) == mode
