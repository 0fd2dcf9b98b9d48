"""The detector on recordings, and on the demo's scene."""

import itertools
import json

import numpy as np
import pytest
from air import found_in
from gnuradio import afterglow
from gnuradio.afterglow import measure
from gnuradio.afterglow.sources import scene
from pytest import approx
from scipy.io import wavfile
from support import ROOT, recording

FIELD_FILES = ROOT.parent / "shared" / "field-files"


@pytest.fixture
def survey(command):
    def run(path, *flags):
        if not path.exists():
            pytest.skip("there are no field files")
        status, output, _ = command("survey", path, "--json", *flags)
        assert status == 0
        found = json.loads(output)
        return [each for each in found["emissions"] if each["snr"] > 20], found["emitters"]

    return run


def published(name):
    return json.loads((FIELD_FILES / "expected.json").read_text("utf-8"))[name]


@pytest.mark.parametrize("gap", ["2ms", "10ms", "30ms"])
def test_a_sensors_seven_bursts_are_one_emitter(survey, gap):
    """A single pulse of the same transmitter comes before them."""
    (pulse, *bursts), emitters = survey(recording("g001_433.92M_250k.cu8"), "--gap", gap)
    assert pulse["stop"] - pulse["start"] < 0.004
    assert [each["stop"] - each["start"] for each in bursts] == approx([0.0345] * 7, abs=0.001)
    assert np.diff([each["start"] for each in bursts]) == approx(0.1132, abs=0.001)
    (sensor,) = (each for each in emitters if each["power"] > -15)
    assert [sensor[key] for key in ("count", "duration", "period")] == approx([8, 0.0345, 0.1132], abs=0.001)


@pytest.mark.parametrize("name", ["g001_433.92M_250k.cu8", "g002_433.92M_250k.cu8"])
def test_the_packages_that_rtl_433_finds(survey, name):
    found, _ = survey(FIELD_FILES / name, "--gap", "10ms")
    for each, package in zip(found, published(name)["rtl_433"]["packages"], strict=True):
        assert (each["start"], each["stop"] - each["start"]) == approx(
            (package["start_s"], package["length_s"]), abs=0.002
        )
        assert each["low"] < 433.92e6 + package["numpy_peak_offset_hz"] < each["high"]


def test_the_spurs_of_a_looped_recording_do_not_multiply():
    samples = np.fromfile(recording("g001_433.92M_250k.cu8"), np.uint8).reshape(-1, 2)
    with afterglow.Analyzer(250e3, detector=afterglow.EmissionDetector()) as analyzer:
        for _ in range(8):
            analyzer.feed(samples)
            frame = analyzer.frame()
            assert len(frame.active_emissions) < 60


@pytest.mark.parametrize("skipped", [0, 5003, 9001])
@pytest.mark.parametrize(
    ("name", "count"), [("ook_overshoot.complex16s", 5), ("picsat_9k6.wav", 4), ("pwsat2.wav", 3)], ids=str
)
def test_a_trimmed_recording_gives_the_same_packets(name, count, skipped):
    path = ROOT.parent / "shared" / "air" / name
    if not path.exists():
        pytest.skip("there are no recordings of real air")
    if name.endswith(".wav"):
        rate, samples = wavfile.read(path)
        samples = (samples / 2**15).astype(np.float32)
    else:
        rate, samples = 1e6, np.fromfile(path, np.int8).reshape(-1, 2)
    found = found_in(samples[skipped:], rate)
    wide = [each for each in found if each.high - each.low > rate / 50]
    assert len([each for each in wide if each.snr > 6 and each.stop - each.start > 0.01]) == count


def test_dense_mode_s_is_one_box_across_the_band():
    """The file has no pauses, so most of its skirts are taken for the floor. What is left varies with its start."""
    samples = np.fromfile(recording("modes1.bin"), np.uint8).reshape(-1, 2)
    power = 10 * np.log10(2 * np.mean((samples / 127.5 - 1) ** 2))
    widths = []
    for skipped in range(0, 12_000, 2000):
        found = found_in(samples[skipped:])
        longest = max(found, key=lambda each: each.stop - each.start)
        assert len(found) <= 2 and longest.stop - longest.start > 0.17
        assert longest.power == approx(power, abs=3)
        widths.append(longest.high - longest.low)
    assert np.median(widths) > 1.6e6


def test_a_drones_published_boxes(survey):
    found, _ = survey(FIELD_FILES / "mavic_air_2.sigmf-meta", "--gap", "30us")
    wide = [each for each in found if each["high"] - each["low"] > 5e6]
    for each, box in zip(wide, published("mavic_air_2.sigmf-data")["annotations"], strict=True):
        first, count = box["sample_start"], box["sample_count"]
        assert (50e6 * each["start"], 50e6 * each["stop"]) == approx((first, first + count), abs=1024)
        assert (each["low"], each["high"]) == approx((box["freq_lower"], box["freq_upper"]), abs=1e5)


@pytest.mark.parametrize(
    ("name", "flags", "count"),
    [
        ("dmr_call_48k.sigmf-meta", "", 26),
        ("enocean.complex", "--sample-rate 1M --gap 0.5ms", 3),
        ("esaver.complex16s", "--sample-rate 1M", 3),
        ("homematic.complex32s", "--sample-rate 1M", 2),
        ("BLE_BLE_2424MHz_2426MHz.dat", "--sample-rate 10M --format cf32", 2),
    ],
)
def test_each_packet_is_one_emission(survey, name, flags, count):
    found, _ = survey(recording(name), *flags.split())
    assert len([each for each in found if each["start"] > 0]) == count


def test_the_demos_scene():
    found = found_in(np.concatenate(list(itertools.islice(scene.arrays(), 140))), scene.SAMPLE_RATE)
    emitters = {round(each.frequency, -4): each for each in measure.emitters(found) if each.duration > 1e-3}
    hops = [emitters.pop(round(channel, -4)) for channel in scene.HOP_CHANNELS]
    assert [each.duration for each in hops] == approx([0.0127] * 7, abs=0.001)
    assert sum(each.duty for each in hops) == approx(1, abs=0.15)
    assert (emitters.pop(scene.HIDDEN_CARRIER).duty, emitters.pop(0.9e6).duty) == approx((1, 1), abs=0.01)
    assert emitters.pop(scene.VOICE_FREQUENCY).duty == approx(1, abs=0.01)
    assert emitters.pop(scene.PACKET_FREQUENCY).duration == approx(0.039, abs=0.001)
    restarted, sweep = emitters.values()
    assert (sweep.duration, sweep.bandwidth / 1e6) == approx((1.7, 1.8), abs=0.03)
    assert (sweep.power, restarted.power) == approx((-38, -38), abs=1)
    bursts = [each for each in found if each.stop - each.start <= 1e-3]
    assert [each.start // (scene.BLOCK / scene.SAMPLE_RATE) for each in bursts] == [45, 135]
    assert len(measure.emitters(found)) == 14
