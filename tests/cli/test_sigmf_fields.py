"""SigMF's annotations, core:global_index and other fields: in the commands' results, and in cuts."""

import json
from pathlib import Path

import numpy as np
import pytest
from files import metadata, validated, write
from gnuradio.afterglow.formats.metadata import Flags
from gnuradio.afterglow.runtime.settings import SessionSettings
from gnuradio.afterglow.sources.recording import Recording
from gnuradio.afterglow.sources.recording_past import RecordingPast
from pytest import approx
from support import noise, tone

RATE = 1e6


def core(**fields):
    return {f"core:{key}": value for key, value in fields.items() if value is not None}


def box(start, count, low=None, high=None, **others):
    return core(sample_start=start, sample_count=count, freq_lower_edge=low, freq_upper_edge=high, **others)


def recorded(folder, captures, annotations=(), about=None):
    """0.4 s of samples, with a burst at +125 kHz from sample 250,000 to 260,000."""
    samples = noise(400_000, -70)
    samples[250_000:260_000] += tone(10_000, 0.125, -20)
    samples.tofile(folder / "a.sigmf-data")
    described = json.loads(metadata(captures, datatype="cf32_le", sample_rate=RATE))
    described["global"] |= about or {}
    return write(folder / "a.sigmf-meta", json.dumps(described | {"annotations": list(annotations)}).encode())


def two_captures(first=0, second=1_200_000, dates=(None, None)):
    """By default a second is lost after 0.2 s."""
    early, late = (date and f"2027-01-15T08:00:{date}Z" for date in dates)
    captures = [core(frequency=1e8, global_index=first, datetime=early)]
    return [*captures, core(sample_start=200_000, global_index=second, datetime=late)]


def burst(command, path, *flags):
    (emission,) = json.loads(command("survey", path, "--json", *flags)[1])["emissions"]
    return emission


def cut(command, path, *flags):
    assert command("cut", path, "-o", "b", "--force", *flags)[0] == 0
    validated("b.sigmf-meta")
    return json.loads(Path("b.sigmf-meta").read_text())


@pytest.mark.parametrize(
    ("captures", "start"),
    [
        (two_captures(), 1.25),
        (two_captures(None), 1.25),
        (two_captures("0", 1.2e6), 1.25),
        (two_captures(2**63 + 1, 2**63 + 1_200_001), 1.25),
        (two_captures(7_000_000, None), 0.25),
        (two_captures(7_000_000, 0), 0.25),
        (two_captures(dates=("00", "01.2")), 1.25),
        (two_captures(dates=("00", "01")), 1.25),  # rounded
        (two_captures(0, 200_000, dates=("00", "03.2")), 3.25),
        (two_captures(7_000_000, 0, dates=("00", "03.2")), 3.25),
        ([*two_captures(0, None, ("00", "01.2")), core(sample_start=220_000, global_index=1_220_000)], 1.25),
    ],
)
def test_a_jump_of_the_index_is_a_gap_of_that_length_also_in_a_cut(command, tmp_path, captures, start):
    path = recorded(tmp_path, captures)
    assert burst(command, path)["start"] == approx(start, abs=1e-3)
    assert command("cut", path, "--start", 0.1, "-o", "b")[0] == 0
    assert burst(command, "b")["start"] == approx(start - 0.1, abs=1e-3)


@pytest.mark.parametrize("bad", [-5, 0.5, "soon", [1], True, 2**64, float("nan")])
def test_a_bad_index_is_left_aside(command, tmp_path, bad):
    status, out, notes = command("survey", recorded(tmp_path, two_captures(0, bad)), "--json")
    assert status == 0 and "core:global_index" in notes
    assert json.loads(out)["emissions"][0]["start"] == approx(0.25, abs=1e-3)


@pytest.mark.parametrize("second", [0, 2**61, 2**64 - 1])
def test_an_index_that_gives_no_length_still_parts_the_samples_also_in_a_cut(command, tmp_path, second):
    path = recorded(tmp_path, two_captures(1000, second))
    assert command("cut", path, "-o", "b")[0] == 0
    for each in (path, tmp_path / "b"):
        assert Recording(each, Flags()).timeline.gaps == {200_000: 0}


def test_starts_dates_and_annotations_count_the_gap(command, tmp_path):
    path = recorded(tmp_path, two_captures(dates=("00", None)), [box(250_000, 10_000, 100.1e6, 100.15e6)])
    assert burst(command, path, "--start", 1.24, "--duration", 0.03)["start"] == approx(1.25, abs=1e-3)
    assert [each[:4] for each in Recording(path, Flags()).annotations()] == [(1.25, 1.26, 100.1e6, 100.15e6)]
    assert cut(command, path, "--start", 1.24)["captures"][0]["core:datetime"] == "2027-01-15T08:00:01.240000Z"
    assert command("survey", path, "--annotate", path)[0] == 0
    starts = [each["core:sample_start"] for each in json.loads(path.read_text())["annotations"]]
    assert starts == approx([250_000, 250_000], abs=600)


def test_a_cut_keeps_the_annotations_that_touch_it(command, tmp_path):
    theirs = {"core:comment": "a door", "core:generator": "me", "lab:class": {"name": "OOK"}}
    annotations = [
        box(0, 100_000, label="before"),
        box(0, None, label="first capture"),
        box(90_000, 20_000, 99.9e6, 100.1e6, label="early"),
        box(150_000, 0, label="point"),
        box(190_000, 20_000, label="across the gap"),
        box(250_000, 10_000, 100.1e6, 100.15e6) | theirs,
        box(290_000, 20_000, label="late"),
        box(300_000, 5, label="after"),
    ]
    about = {"core:extensions": [{"name": "lab", "version": "1.0.0", "optional": True}]}
    path = recorded(tmp_path, two_captures(), annotations, about)
    assert cut(command, path, "--start", 0.1, "--duration", 1.2)["annotations"] == [
        box(0, 100_000, label="first capture"),
        box(0, 10_000, 99.9e6, 100.1e6, label="early"),
        box(50_000, 0, label="point"),
        box(90_000, 20_000, label="across the gap"),
        box(150_000, 10_000, 100.1e6, 100.15e6) | theirs,
        box(190_000, 10_000, label="late"),
    ]


def test_a_cut_of_a_band_has_them_at_its_own_rate(command, tmp_path):
    captures = [core(frequency=1e8), core(sample_start=100_000, frequency=2e8)]
    captures.append(core(sample_start=200_000, frequency=1e8, global_index=1_200_000))
    annotations = [
        box(50_000, 10_000, 99.6e6, 99.7e6, label="another band"),
        box(100_000, 100_000, label="tuned away"),
        box(250_000, 10_000, 100.12e6, 100.3e6, label="burst"),
        box(300_004, 1, label="short"),
    ]
    found = cut(command, recorded(tmp_path, captures, annotations), "--start", "3us", "--band", "100.1M", "100.15M")
    factor = RATE / found["global"]["core:sample_rate"]
    wide, short = found["annotations"]
    expected = box(150_000 / factor, 10_000 / factor, 100.12e6, 100.15e6, label="burst")
    assert factor > 4 and wide == approx(expected, abs=1)
    assert (short["core:label"], short["core:sample_count"]) == ("short", 1)
    is_loud = np.abs(np.fromfile("b.sigmf-data", np.complex64)) > 0.05
    assert (is_loud.argmax(), is_loud.sum()) == approx((wide["core:sample_start"], wide["core:sample_count"]), abs=1)
    assert burst(command, "b", "--fft-size", 64, "--min-snr", 20)["start"] == approx(1.25, abs=1e-3)


def test_a_cut_keeps_the_fields_that_stay_true(command, tmp_path):
    place = {"type": "Point", "coordinates": [13.4, 52.5]}
    kept = core(description="A night", author="Ada", hw="RTL-SDR", license="https://example.org/cc0")
    captures = [core(frequency=1e8, global_index=5_000_000), core(sample_start=200_000, geolocation=place)]
    path = recorded(tmp_path, captures, about=kept | core(sha512="0" * 128, data_doi="10.1000/1"))
    found = cut(command, path, "--start", 0.1)
    assert found["global"].items() >= kept.items()
    assert not found["global"].keys() & {"core:sha512", "core:data_doi"}
    assert found["captures"] == [
        core(sample_start=0, global_index=5_100_000, frequency=1e8),
        core(sample_start=100_000, global_index=5_200_000, frequency=1e8, geolocation=place),
    ]


def test_a_box_saved_in_view_keeps_them_and_spares_the_recording(tmp_path):
    path = recorded(tmp_path, two_captures(), [box(250_000, 10_000, label="burst")])
    past = RecordingPast(Recording(path, Flags()), 0, 400_000, SessionSettings(sample_rate=RATE))
    save = past.saver(1.24, 1.255)
    assert json.loads(save(tmp_path / "b").read_text())["annotations"] == [box(10_000, 5000, label="burst")]
    with pytest.raises(ValueError, match="the recording itself"):
        save(path)


def test_swapping_i_and_q_mirrors_the_annotations(command, tmp_path):
    path = recorded(tmp_path, two_captures(), [box(250_000, 10_000, 100.1e6, 100.15e6, comment="mine"), box(0, 5, 1e8)])
    mirrored = [box(0, 5, None, 1e8), box(250_000, 10_000, 99.85e6, 99.9e6, comment="mine")]
    assert burst(command, path, "--swap-iq", "--annotate", "c.sigmf-meta")["frequency"] == approx(99.875e6, abs=1e3)
    surveyed = json.loads(Path("c.sigmf-meta").read_text())["annotations"]
    assert [each for each in surveyed if "core:generator" not in each] == mirrored
    assert command("cut", path, "--swap-iq", "-o", "b")[0] == 0
    assert json.loads(Path("b.sigmf-meta").read_text())["annotations"] == mirrored
    shown = Recording(path, Flags(swap_iq=True, center_frequency=5e6)).annotations()
    assert [each[2:4] for each in shown] == [(4.85e6, 4.9e6), (4.5e6, 5e6)]


def test_an_annotation_across_a_retune_is_mirrored_about_each_centre(tmp_path):
    captures = [core(frequency=1e8), core(sample_start=200_000, frequency=100.2e6)]
    path = recorded(tmp_path, captures, [box(100_000, 200_000, 100.1e6, 100.15e6)])
    shown = [each[:4] for each in Recording(path, Flags(swap_iq=True)).annotations()]
    assert shown == [(0.1, 0.2, 99.85e6, 99.9e6), (0.2, 0.3, 100.25e6, 100.3e6)]
