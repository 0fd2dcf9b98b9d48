"""Cuts of a band, and the commands' flags for bands."""

import json

import model
import numpy as np
import pytest
from gnuradio import afterglow
from pytest import approx
from support import busy, noise, quantised, tone

RATE = 1e6


def kept(samples):
    analyzer = afterglow.Analyzer(RATE, center_frequency=1e8, rewind=1)
    analyzer.feed(samples)
    return analyzer


def read(path):
    meta = json.loads(path.read_text())
    return np.fromfile(path.with_suffix(".sigmf-data"), np.complex64), meta["global"], meta["captures"]


@pytest.mark.parametrize("width", [300e3, 30e3, 1e3])
def test_against_the_model(device, width):
    samples = busy(300_000)
    cut = kept(samples).cut(0.100_003, 0.2, 1e8 + 123.4e3 - width / 2, 1e8 + 123.4e3 + width / 2)
    decimation = round(RATE / cut.sample_rate)
    assert 1 <= cut.sample_rate / width <= 2.5 and (cut.time, cut.center_frequency) == approx(
        (0.100_003, 1e8 + 123.4e3)
    )
    first = 100_003 - model.down_convert(samples, 0, decimation)[1]
    expected, _ = model.down_convert(samples[first:], 0.1234, decimation, width / cut.sample_rate)
    assert cut.samples.dtype == np.complex64 and len(cut.samples) == -(-99_997 // decimation)
    expected = expected[: len(cut.samples)] * np.exp(-2j * np.pi * 0.1234 * first)
    np.testing.assert_allclose(cut.samples, expected, rtol=0, atol=1e-6)


@pytest.mark.parametrize(("low", "high"), [(-0.1, 0.45), (None, 0.3), (-0.48, 0.47), (0.2, 0.22), (None, 0.5)])
@pytest.mark.parametrize("start", [0, 0.05])
def test_a_pulse_keeps_its_time_level_and_frequency_and_loses_its_neighbour(low, high, start):
    times, is_wide = np.arange(100_000) / RATE, high > 0.45

    def pulse(times, offset):
        return 0.5 * np.exp(-(((times - 0.07) / 0.002) ** 2) + 2j * np.pi * offset * times)

    neighbour = 0 if is_wide else tone(len(times), -0.37 if low else 0.4) * np.hanning(len(times))
    cut = kept(pulse(times, 205e3) + neighbour).cut(start, 0.1, low and 1e8 + low * RATE, 1e8 + high * RATE)
    expected = pulse(start + np.arange(len(cut.samples)) / cut.sample_rate, 1e8 + 205e3 - cut.center_frequency)
    assert len(cut.samples) == approx((0.1 - start) * cut.sample_rate, abs=1)
    np.testing.assert_allclose(cut.samples, expected, rtol=0, atol=1e-4)


def test_what_cannot_be_cut():
    analyzer = kept(noise(10_000))
    for band, words in (((0, 1e3), "reaches outside the stream"), ((1e8, 1e8 - 5), "low and high must")):
        with pytest.raises(ValueError, match=words):
            analyzer.cut(0, 0.005, *band)
    with pytest.raises(ValueError, match="outside what is kept"):
        analyzer.cut(0, 1, 1e8, 1.001e8)


def test_the_command_gives_the_same_as_python(command, tmp_path):
    pairs = quantised(busy(600_000), np.int16)
    pairs.tofile(tmp_path / "a.ci16")
    source = "a.ci16", "--sample-rate", "1M", "--center-frequency", "100M"
    arguments = "--start", 0.1, "--duration", "450ms", "--band", "100.12M", "100.13M", "-o", "b.sigmf-meta"
    status, _, notes = command("cut", *source, *arguments)
    cut = kept(pairs).cut(0.1, 0.55, 100.12e6, 100.13e6)
    samples, about, (capture,) = read(tmp_path / "b.sigmf-meta")
    assert status == 0 and "7,032 samples, 0.450048 s" in notes and "no more" not in notes
    np.testing.assert_allclose(samples, cut.samples, atol=1e-6)
    assert (about["core:sample_rate"], capture["core:frequency"]) == (15_625, 100.125e6)
    assert read(cut.save(tmp_path / "c"))[2][0]["core:global_index"] == capture["core:global_index"]
    status, _, notes = command("cut", *source, "--band", "-5k", "5k", "-o", "d")
    assert status == 1 and "reaches outside the stream" in notes and not list(tmp_path.glob("d*"))


def test_a_recording_that_retunes_gives_the_parts_that_hold_the_band(command, tmp_path):
    centers = 1e8, 2e8, 1.002e8
    np.concatenate([tone(200_000, (100.1e6 - center) / RATE % 1, -20) for center in centers]).tofile(
        tmp_path / "a.sigmf-data"
    )
    captures = [{"core:sample_start": 200_000 * n, "core:frequency": center} for n, center in enumerate(centers)]
    about = {"core:datatype": "cf32_le", "core:sample_rate": RATE, "core:version": "1.0.0"}
    (tmp_path / "a.sigmf-meta").write_text(json.dumps({"global": about, "captures": captures}))
    band = "--band", "100.09M", "100.11M"
    status, _, notes = command("cut", "a.sigmf-meta", *band, "-o", "b")
    samples, _, captures = read(tmp_path / "b.sigmf-meta")
    assert status == 0 and "left out" in notes and [each["core:global_index"] for each in captures] == [0, 12_500]
    assert np.abs(samples.reshape(2, -1)[:, 40:-40]) == approx(0.1, abs=1e-4)
    status, out, _ = command("measure", "a.sigmf-meta", *band, "--json")
    assert status == 0 and json.loads(out)["peaks"][0] == approx({"frequency": 100.1e6, "level": -20}, abs=0.1)


@pytest.mark.parametrize("arguments", ["measure", "render -o a.png", "watch --mask -30", "survey"])
def test_every_command_takes_a_band_and_a_resolution(application, command, tmp_path, arguments):
    samples = noise(10**6, -50) + tone(10**6, -0.3, -3)
    samples[400_000:700_000] += tone(300_000, 0.101, -20)
    samples.tofile(tmp_path / "a.cf32")
    name, *arguments = *arguments.split(), "a.cf32", "--sample-rate", "1M"
    status, out, _ = command(name, *arguments, "--band", "95k", "105k", "--rbw", "31 Hz")
    assert status == 0 and (name == "render" or "101" in out or "1009" in out) and "-300" not in out
    status, _, notes = command(name, *arguments, "--band", "95k", "95.1k")
    assert status == 1 and "which take 4.5 s" in notes
    status, _, notes = command(name, *arguments, "--band", "1M", "2M")
    assert status == 1 and "reaches outside the stream" in notes
    assert command(name, *arguments, "--rbw", "1k", "--fft-size", 64)[0] == 2
