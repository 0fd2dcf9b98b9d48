"""Listening in the real window, through GNU Radio's audio sink into an ALSA device that writes a file."""

import re
import sys

import numpy as np
import pytest
from gnuradio.afterglow.ui.qt import Qt
from gnuradio.afterglow.ui.receiver import Receiver
from pytest import approx
from sound_card import alsa_variables, played
from support import HELPERS, noise, run
from voices import AUDIO_RATE, modulated, read_wav, tone_in

STEEPEST = 0.25 * 2 * np.pi * 1000 / AUDIO_RATE  # of the station's tone, from one sample to the next


def listen(case, folder, has_card=True):
    """The texts that the bar has shown."""
    result = run(sys.executable, HELPERS / "listening_user.py", case, folder, **alsa_variables(folder, has_card))
    assert result.returncode == 0 and "Traceback" not in result.stderr, result.stderr
    assert "ALSA lib" not in result.stderr
    return [line for line in result.stdout.replace("\N{MINUS SIGN}", "-").splitlines() if "audio_alsa" not in line]


@pytest.mark.parametrize("case", ["block", "sensor", "playing"])
def test_one_key_plays_the_marked_band_live_in_the_mode_of_its_description(tmp_path, case):
    first, second = listen(case, tmp_path)
    assert re.fullmatch(r"FM at 145\.0200 MHz, -2\d dBFS, live", first)
    assert re.fullmatch(r"AM at 144\.9700 MHz, -2\d dBFS, live", second)
    sound = played(tmp_path)
    assert np.abs(np.diff(sound)).max() < 1.5 * STEEPEST  # no click at any cut, retune, stall or loop


def test_a_box_is_played_once_and_whole_and_saved_alike(tmp_path):
    assert listen("box", tmp_path) == ["FM at 145.0200 MHz, from the past"]
    sound = played(tmp_path)
    assert np.count_nonzero(np.abs(sound[: len(sound) // 48 * 48]).reshape(-1, 48).max(axis=1) > 0.1) == approx(
        1250, abs=40
    )
    assert np.abs(np.diff(sound)).max() < 1.5 * STEEPEST
    saved = read_wav(tmp_path / "saved.wav")
    amplitude, purity = tone_in(saved[7200:-480], 1000)
    assert len(saved) == approx(1.25 * AUDIO_RATE, abs=10) and amplitude == approx(0.25, rel=0.03) and purity > 45


def test_with_no_sound_device_it_says_so_and_offers_the_wav(tmp_path):
    (text,) = listen("box", tmp_path, has_card=False)
    assert re.search("No sound device.*WAV", text)
    assert tone_in(read_wav(tmp_path / "saved.wav")[7200:-480], 1000)[1] > 45


def test_the_mode_and_the_squelch_can_be_changed_between_two_cuts(bench):
    shown = bench(sample_rate=100e3, center_frequency=7e6, rewind=3)
    shown.play(modulated("lsb", 100e3, 2, 1000, offset=20e3) + noise(200_000, -70))
    receiver = Receiver(shown.session.past, (7.017e6, 7.0197e6), 100e3)
    assert receiver.heard_mode == "lsb" and tone_in(receiver.piece(0, 0.5).sound[7200:], 1000)[1] > 30
    receiver.squelch = -20
    sound, follows = receiver.piece(receiver.position, 1.0)
    assert follows and np.abs(sound[-4800:]).max() < 1e-4
    receiver.mode = "usb"
    receiver.squelch = None
    sound, follows = receiver.piece(receiver.position, 1.5)
    assert not follows and tone_in(sound[7200:], 2300)[1] > 30


def test_with_nothing_marked_or_kept_it_says_what_to_do(bench):
    shown = bench()
    told = []
    shown.widget.state.notified.connect(told.append)
    shown.play(noise(100_000))
    shown.press(Qt.Key.Key_F9)
    shown.widget.state.set_config(band=(-1e4, 1e4))
    shown.press(Qt.Key.Key_Space, Qt.Key.Key_F9)
    assert "mark a band" in told[0] and re.search("not kept.*rewind", told[-1]) and shown.widget.sound_bar is None
