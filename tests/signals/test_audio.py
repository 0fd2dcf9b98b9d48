"""Sound from a cut, from a stream and from `afterglow cut`."""

import itertools

import numpy as np
import pytest
from gnuradio import afterglow
from gnuradio.afterglow.signals.audio import Demodulator
from gnuradio.afterglow.signals.resampler import Resampler
from gnuradio.afterglow.sources import scene
from pytest import approx
from support import RECORDINGS, noise, tone
from voices import AUDIO_RATE, modulated, read_wav, share_between, tone_in

MODES = "am", "fm", "wfm", "usb", "lsb", "cw"
# Of the helper's tone: half of a full modulation, or a steady one at the automatic gain's level.
AMPLITUDES = {"am": 0.25, "fm": 0.25, "wfm": 0.25 * 0.9046, "usb": 0.5, "lsb": 0.5, "cw": 0.5}
SETTLED = slice(9600, -2400)


def audio(samples, rate, mode):
    return afterglow.Cut(samples, rate, 100e6, 0.0).audio(mode)


@pytest.mark.parametrize(
    ("mode", "rate"),
    [*((mode, rate) for mode in MODES for rate in (250e3, 1e6 / 0.7)), ("fm", 15_625), ("usb", 7812.5), ("cw", 976.5)],
)
def test_a_tone_is_heard_at_its_pitch_and_level_with_little_else(mode, rate):
    samples = modulated(mode, rate, 0.6)
    sound = audio(samples, rate, mode)
    assert (sound.dtype, len(sound)) == (np.float32, round(len(samples) / rate * AUDIO_RATE))
    amplitude, purity = tone_in(sound[SETTLED], 700 if mode == "cw" else 1000)
    assert amplitude == approx(AMPLITUDES[mode], rel=0.02) and purity > 50


@pytest.mark.parametrize("pitch", [100, 2122, 8000, 14_000])
def test_broadcast_fm_has_a_de_emphasis_of_75_microseconds(pitch):
    amplitude, _ = tone_in(audio(modulated("wfm", 1e6, 0.4, pitch), 1e6, "wfm")[SETTLED], pitch)
    assert 20 * np.log10(amplitude / 0.25) == approx(-10 * np.log10(1 + (2 * np.pi * pitch * 75e-6) ** 2), abs=0.3)


def test_broadcast_fm_leaves_out_the_pilot_and_the_stereo_difference():
    for pitch in (19e3, 38e3):
        assert np.abs(audio(modulated("wfm", 1e6, 0.4, pitch), 1e6, "wfm")[SETTLED]).max() < 1e-3


@pytest.mark.parametrize("rate", [4e3, 48e3])
@pytest.mark.parametrize(("mode", "other"), [("usb", "lsb"), ("lsb", "usb")])
def test_the_other_sideband_is_not_heard(mode, other, rate):
    samples = modulated(mode, rate, 1, 1000) + 10 * modulated(other, rate, 1, 1500)
    _, purity = tone_in(audio(samples, rate, mode)[SETTLED], 1000)
    assert purity > 45


@pytest.mark.parametrize("mode", ["am", "fm"])
def test_a_carrier_off_centre_and_a_strong_neighbour_make_no_difference(mode):
    samples = modulated(mode, 250e3, 0.6, offset=1700) + 30 * modulated(mode, 250e3, 0.6, 1300, offset=-25e3)
    amplitude, purity = tone_in(audio(samples, 250e3, mode)[SETTLED], 1000)
    assert amplitude == approx(AMPLITUDES[mode], rel=0.02) and purity > 45


@pytest.mark.parametrize("mode", MODES)
def test_the_sound_does_not_depend_on_how_the_stream_is_cut_or_on_its_scale(mode):
    samples = modulated(mode, 300e3, 0.3) + noise(90_000, -70)
    demodulator = Demodulator(mode, 300e3)
    pieces = np.split(1e4 * samples, [0, 1, *np.sort(np.random.default_rng(1).integers(1, 90_000, 30))])
    sound = np.concatenate([*map(demodulator.process, pieces), demodulator.process(is_last=True)])
    np.testing.assert_allclose(sound, audio(samples, 300e3, mode), atol=2e-3)


@pytest.mark.filterwarnings("error")
@pytest.mark.parametrize("mode", MODES)
def test_nothing_silence_and_invalid_samples_do_no_harm(mode):
    assert len(audio(np.zeros(0, np.complex64), 250e3, mode)) == 0
    assert np.abs(audio(np.zeros(50_000, np.complex64), 250e3, mode)[-4800:]).max() < 1e-3
    samples = modulated(mode, 250e3, 0.6)
    samples[[100, 200, 300]] = np.nan, np.inf, 3e38
    assert tone_in(audio(samples, 250e3, mode)[SETTLED], 700 if mode == "cw" else 1000)[1] > 40


def test_a_mode_or_a_rate_that_cannot_be_is_refused():
    with pytest.raises(ValueError, match="mode must be one of am, fm, wfm, usb, lsb, cw"):
        audio(noise(100), 48e3, "dmr")
    with pytest.raises(ValueError, match="take more band"):
        audio(noise(100), 400, "usb")


@pytest.mark.parametrize("squelch", [-40, "auto"])
def test_the_squelch_mutes_the_noise_between_transmissions_without_a_click(squelch):
    samples = noise(150_000, -50)
    samples[50_000:100_000] += modulated("fm", 100e3, 0.5)
    demodulator = Demodulator("fm", 100e3)
    demodulator.squelch = squelch
    sound = demodulator.process(samples[:90_000])
    assert demodulator.power == approx(-26, abs=0.2)
    sound = np.append(sound, demodulator.process(samples[90_000:], is_last=True))
    assert np.abs(sound[:23_900]).max() < 1e-6 and np.abs(sound[-16_000:]).max() < 1e-3
    assert tone_in(sound[28_000:47_000], 1000)[0] == approx(0.25, rel=0.02)
    assert np.abs(np.diff(sound[:47_000])).max() < 1.3 * 0.25 * 2 * np.pi * 1000 / AUDIO_RATE
    assert audio(samples, 100e3, "fm")[:20_000].std() > 0.05


@pytest.mark.parametrize("step", [0.02, 0.9997, 1, 6.51])
def test_the_resampler_gives_a_tone_at_the_new_rate(step):
    cycles = 0.3 / max(1, step)
    resampler = Resampler(step)
    pieces = [resampler.process(piece) for piece in np.split(tone(2000, cycles), [0, 3, 500, 501])]
    outputs = np.concatenate([*pieces, resampler.process(np.zeros(0, np.complex64), is_last=True)])
    assert len(outputs) == approx(2000 / step, abs=1)
    middle = slice(len(outputs) // 10, -len(outputs) // 10)
    np.testing.assert_allclose(outputs[middle], tone(len(outputs), cycles * step)[middle], atol=1e-3)


@pytest.fixture
def station(tmp_path):
    """The arguments that cut a station out of a recording."""
    samples = modulated("fm", 250e3, 1, offset=40e3) + modulated("fm", 250e3, 1, 1700, offset=-20e3)
    afterglow.Cut(samples, 250e3, 145e6, 0.0).save(tmp_path / "air")
    return "cut", "air.sigmf-meta", "--band", "145.032M", "145.048M"


def test_the_command_saves_what_a_cut_gives(command, station, tmp_path):
    status, _, said = command(*station, "--start", 0.25, "--duration", 0.5, "--audio", "fm", "-o", "voice.wav")
    assert status == 0 and "saved voice.wav: FM sound, 0.5" in said
    with afterglow.open_recording(tmp_path / "air.sigmf-meta") as recording:
        expected = recording.cut(0.25, 0.75, 145.032e6, 145.048e6).audio("fm")
    np.testing.assert_allclose(read_wav(tmp_path / "voice.wav"), expected, atol=1e-3)
    assert tone_in(expected[SETTLED], 1000)[1] > 45
    assert {path.name for path in tmp_path.iterdir()} == {"air.sigmf-meta", "air.sigmf-data", "voice.wav"}


def test_names_that_do_not_fit_are_refused_and_no_file_is_lost(command, station, tmp_path):
    def refusal(*arguments):
        status, _, said = command(*arguments)
        assert status
        return said

    assert "--audio MODE" in refusal(*station, "-o", "audio.WAV")
    assert "--audio MODE" in refusal("demo", "--save", "audio.wav")
    assert "must name a .wav file" in refusal(*station, "--audio", "am", "-o", "air.sigmf-meta")
    assert command(*station, "--audio", "fm", "-o", "voice.wav")[0] == 0
    before = (tmp_path / "voice.wav").read_bytes()
    assert "--force" in refusal(*station, "--audio", "am", "-o", "voice.wav")
    assert "recording itself" in refusal("cut", "voice.wav", "--audio", "am", "-o", "voice.wav", "--force")
    assert (tmp_path / "voice.wav").read_bytes() == before and len(list(tmp_path.iterdir())) == 3


def test_the_demos_voice_is_heard_in_syllables():
    samples = np.concatenate(list(itertools.islice(scene.arrays(), 90)))
    sound = Demodulator("fm", scene.SAMPLE_RATE, scene.VOICE_FREQUENCY).process(samples)[2400:52_800]
    assert share_between(sound, 100, 3400) > 0.97
    loudness = sound.reshape(35, -1).std(axis=1)
    assert loudness.max() > 0.05 > 10 * loudness.min()


def test_a_real_voice():
    path = RECORDINGS.parent / "air" / "capture.iq"
    if not path.exists():
        pytest.skip("needs the recording of a voice")
    with afterglow.open_recording(path, format="cu8", sample_rate=280e3, center_frequency=144.47e6) as recording:
        sound = recording.cut(1.0, 4.4, 144.493e6, 144.507e6).audio("fm")
    assert share_between(sound, 150, 3400) > 0.9
    loudness = sound[:144_000].reshape(60, -1).std(axis=1)
    assert loudness.max() > 10 * loudness.min()  # words and pauses
