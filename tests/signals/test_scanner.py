"""`survey --directory --audio MODE`: a WAV file per transmission."""

import re

import numpy as np
import pytest
from gnuradio import afterglow
from pytest import approx
from support import RECORDINGS, noise, tone
from voices import AUDIO_RATE, modulated, read_wav, share_between, tone_in

RATE = 100e3
CENTER = 145e6
# Start, length, Hz from the centre, and pitch. The first outlasts all that is kept, and the last the recording.
OVERS = (0.5, 7.0, -25e3, 500), (1.0, 0.4, -12.5e3, 800), (2.0, 1.0, -12.5e3, 1100), (7.2, 0.8, 30e3, 1400)


def record(folder, mode, overs, seconds=8):
    samples = noise(round(seconds * RATE), -60)
    for start, length, offset, pitch in overs:
        over = modulated(mode, RATE, length, pitch, offset)
        ramp = np.minimum(1, np.minimum(np.arange(len(over)), np.arange(len(over))[::-1]) / 300)
        samples[round(start * RATE) :][: len(over)] += over * np.sin(np.pi / 2 * ramp) ** 2
    samples += tone(len(samples), 0.1, -76)  # a spur
    afterglow.Cut(samples, RATE, CENTER, 0.0).save(folder / "air")


def scan(command, folder, mode, *flags):
    """What the survey has said, and each file's frequency and sound, by their start."""
    status, _, said = command("survey", "air.sigmf-meta", "--directory", "heard", "--audio", mode, *flags)
    assert status == 0, said
    paths = sorted((folder / "heard").iterdir())
    names = [re.fullmatch(r"\d{8}T\d{6}_\d{6}Z_(\d+)Hz\.wav", path.name) for path in paths]
    return said, [(int(name[1]), read_wav(path)) for name, path in zip(names, paths, strict=True)]


@pytest.mark.parametrize("mode", ["fm", "am"])
def test_each_transmission_is_whole_in_a_file_of_its_own(command, tmp_path, mode):
    record(tmp_path, mode, OVERS)
    said, files = scan(command, tmp_path, mode)
    assert re.search(r"4 captured, \d too short, weak or wide to be heard", said)
    for (frequency, sound), (_, length, offset, pitch) in zip(files, OVERS, strict=True):
        assert (frequency, len(sound) / AUDIO_RATE) == (approx(CENTER + offset, abs=100), approx(length, abs=0.02))
        amplitude, purity = tone_in(sound[7200:-1200], pitch)
        assert amplitude == approx(0.25, rel=0.03) and purity > 30  # so no sample is missing or repeated


def test_the_marks_of_cw_are_one_transmission(command, tmp_path):
    record(tmp_path, "cw", [(start, 0.2, 20e3, 0) for start in (0.5, 0.9, 1.5, 4.0)], seconds=5)
    _, files = scan(command, tmp_path, "cw", "--min-snr", 20)
    assert [len(sound) / AUDIO_RATE for _, sound in files] == approx([1.2, 0.2], abs=0.02)
    assert share_between(files[0][1], 650, 750) > 0.98


def test_a_long_transmission_goes_on_in_another_file(command, tmp_path):
    record(tmp_path, "fm", OVERS[:1])
    _, files = scan(command, tmp_path, "fm", "--max-length", 3)
    assert [len(sound) / AUDIO_RATE for _, sound in files] == approx([3, 3, 1], abs=0.02)


@pytest.mark.parametrize("cap", [("--max-captures", 2), ("--max-bytes", 300_000)])
def test_the_caps_hold_and_what_they_leave_out_is_counted(command, tmp_path, cap):
    record(tmp_path, "fm", OVERS)
    said, files = scan(command, tmp_path, "fm", *cap)
    assert "not captured" in said
    if cap[0] == "--max-captures":
        assert len(files) == 2
    else:
        assert 150_000 < sum(path.stat().st_size for path in (tmp_path / "heard").iterdir()) <= 300_000


def test_known_emitters_get_no_file(command, tmp_path):
    record(tmp_path, "fm", OVERS[:1])
    (tmp_path / "known.json").write_text(command("survey", "air.sigmf-meta", "--json")[1])
    record(tmp_path, "fm", OVERS)
    _, files = scan(command, tmp_path, "fm", "--known", "known.json")
    assert [frequency for frequency, _ in files] == approx([CENTER + offset for _, _, offset, _ in OVERS[1:]], abs=100)


def test_audio_needs_a_directory(command):
    assert "--audio goes with --directory only" in command("survey", "demo", "--audio", "fm")[2]


def test_a_real_voice(command, tmp_path):
    path = RECORDINGS.parent / "air" / "capture.iq"
    if not path.exists():
        pytest.skip("needs the recording of a voice")
    flags = "--format", "cu8", "--sample-rate", "280k", "--center-frequency", "144.47M"
    assert command("survey", path, *flags, "--directory", "heard", "--audio", "fm")[0] == 0
    (sound,) = [read_wav(each) for each in (tmp_path / "heard").iterdir()]
    assert len(sound) / AUDIO_RATE == approx(3.6, abs=0.05) and share_between(sound[4800:-4800], 150, 3400) > 0.85
