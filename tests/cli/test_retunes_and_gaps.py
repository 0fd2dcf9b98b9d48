"""Recordings with several centres or a clock that jumps, and what the commands say they left out."""

import json
from datetime import datetime, timedelta

import numpy as np
import pytest
from files import NAME, metadata, validated, write
from gnuradio.afterglow.formats import capture
from gnuradio.afterglow.formats.container import RecordedTuning
from gnuradio.afterglow.sources.timeline import Timeline
from gnuradio.afterglow.ui.qt import QImage
from pytest import approx
from screen import as_array, stretches
from support import noise, recording, tone

RATE, EIGHT = 2e6, datetime(2027, 1, 15, 8)


def recorded(folder, *captures):
    """From each capture's samples, centre and, if it is dated, seconds after 8 o'clock."""
    entries, start = [], 0
    for samples, center, *seconds in captures:
        dated = [("core:datetime", f"{EIGHT + timedelta(seconds=each):%Y-%m-%dT%H:%M:%S.%fZ}") for each in seconds]
        entries.append({"core:sample_start": start, "core:frequency": center} | dict(dated))
        start += len(samples)
    np.concatenate([samples for samples, *_ in captures]).tofile(folder / "a.sigmf-data")
    return write(folder / "a.sigmf-meta", metadata(entries, datatype="cf32_le"))


def scan(folder, centers, carriers, length=20_000):
    def heard(center):
        near = {hertz: level for hertz, level in carriers.items() if abs(hertz - center) < RATE / 2}
        return noise(length, -70) + sum(tone(length, (hertz - center) / RATE, level) for hertz, level in near.items())

    return recorded(folder, *((heard(center), center) for center in centers))


def test_measure_reports_each_carrier_at_its_true_frequency(command, tmp_path):
    path = scan(tmp_path, [89e6 + 2e6 * n for n in range(8)] * 2, {101.2e6: -20, 90.7e6: -30})
    status, out, notes = command("measure", path, "--json", "--band-power", "101.1M", "101.3M", "--overlap", 0)
    report = json.loads(out)
    assert (status, report["samples"], report["spectra"], report["center_frequency"]) == (0, 320_000, 16 * 19, 89e6)
    for peaks in (report["peaks"], report["max_hold_peaks"]):
        assert [peak["frequency"] for peak in peaks[:2]] == approx([101.2e6, 90.7e6], abs=20)
        assert [peak["level"] for peak in peaks[:2]] == approx([-20, -30], abs=0.05) and peaks[2]["level"] < -80
    assert report["band_power"][0]["level"] == approx(-20, abs=0.02)
    assert "8 centres from 89 MHz to 103 MHz" in notes and "8,704 samples are left out" in notes
    assert "101.2000 MHz" in command("measure", path)[1]
    assert "outside the span" in command("measure", path, "--band-power", "103.5M", "104.5M")[2]


@pytest.mark.parametrize(("flags", "found"), [("", 445.2e6), ("--capture 1", 433.2e6)])
def test_a_given_centre_moves_the_others_by_as_much(command, tmp_path, flags, found):
    path = scan(tmp_path, [89e6, 101e6], {101.2e6: -20})
    _, out, notes = command("measure", path, "--json", "--center-frequency", "433M", *flags.split())
    assert json.loads(out)["peaks"][0]["frequency"] == approx(found, abs=20) and "other centres move" in notes


def test_a_real_signal_at_three_centres(command):
    report = json.loads(command("measure", recording("stand-ins/three_captures.sigmf-meta"), "--json")[1])
    assert sorted(peak["frequency"] for peak in report["peaks"][:3]) == approx(
        [1087.934e6, 1089.934e6, 1091.934e6], abs=2e3
    )


def test_a_carrier_that_two_centres_hold_is_listed_once(command, tmp_path):
    peaks = json.loads(command("measure", scan(tmp_path, [100e6, 101e6], {100.4e6: -20}), "--json")[1])["peaks"]
    assert peaks[0]["frequency"] == approx(100.4e6, abs=20) and peaks[1]["level"] < -80


def test_the_visits_to_one_centre_are_averaged_by_their_length(command, tmp_path):
    captures = (tone(10_240, 0.25, -20), 1e8), (noise(2048, -70), 2e8), (noise(30_720, -70), 1e8)
    report = json.loads(command("measure", recorded(tmp_path, *captures), "--json", "--overlap", 0)[1])
    assert [report[key][0]["level"] for key in ("peaks", "max_hold_peaks")] == approx([-26.02, -20], abs=0.01)


def rendered(command, path, *flags):
    """The picture's description, the rows of its waterfall that hold a strong signal, and the notes."""
    scale = "--reference-level", -20, "--db-per-div", 8
    status, _, notes = command("render", path, "-o", "a.png", "--size", "900x450", *scale, *flags)
    assert status == 0
    waterfall = as_array(picture := QImage("a.png"))[191:409, 76:795]
    strong = ((waterfall[..., 0] > 240) & (waterfall[..., 1] > 200)).any(axis=1)
    return json.loads(picture.text("Description")), strong, notes


def test_render_draws_several_centres_as_a_sweep_or_else_one_on_its_true_axis(application, command, tmp_path):
    about, strong, _ = rendered(command, scan(tmp_path, [89e6, 101e6, 89e6], {100.2e6: -20}))
    assert about["sweep"] == [88e6, 102e6] and strong.any()
    path = scan(tmp_path, [89e6, 101e6, 89e6, 2e10], {101.2e6: -20})
    about, strong, notes = rendered(command, path)
    assert about["center_frequency"] == 89e6 and not strong.any() and "only what is at 89 MHz is drawn" in notes
    about, strong, _ = rendered(command, path, "--capture", 1)
    assert about["center_frequency"] == 101e6 and strong.mean() > 0.9


def test_no_spectrum_spans_a_jump_of_the_clock(command, tmp_path):
    """The tone's phase jumps there too, which would splatter over the mask."""
    write(tmp_path / "mask.csv", b"99M,-60\n100M,-60")
    for later, events in (([], 1), ([0.5], 0), ([-3600], 0)):
        path = recorded(tmp_path, (tone(20_100, 0.25), 1e8, 0), (-tone(20_000, 0.25), 1e8, *later))
        status, out, notes = command("watch", path, "--mask", "mask.csv", "--no-captures")
        assert (status, out.count("\n"), "its clock jumps once" in notes) == (0, events, not events)


@pytest.fixture
def with_a_gap(tmp_path):
    """Captures of 0.1 s at 0 and 0.9 s, each with a burst 0.05 s into it."""
    samples = noise(200_000, -70)
    samples[100_000:104_000] += tone(4000, 0.25, -20)
    return recorded(tmp_path, (samples, 1e8, 0), (samples, 1e8, 0.9))


def test_times_count_a_gap_and_sample_numbers_stay_the_files(command, with_a_gap):
    _, out, notes = command("watch", with_a_gap, "--mask", -30)
    events = [json.loads(line) for line in out.splitlines()]
    assert [event["time"] for event in events] == approx([0.05, 0.95], abs=3e-4) and "gaps of 0.8 s" in notes
    assert [event["sample"] for event in events] == approx([100_000, 300_000], abs=600)
    assert validated(events[1]["path"]).get_captures()[0]["core:datetime"].startswith("2027-01-15T08:00:00.948")
    for start, duration, times in ((0.94, 0.02, [0.95]), (0.5, 0.5, [0.95]), (0, 0.5, [0.05]), (0.06, 0.88, [])):
        out = command("watch", with_a_gap, "--mask", -30, "--start", start, "--duration", duration)[1]
        assert [json.loads(line)["time"] for line in out.splitlines()] == approx(times, abs=3e-4)


def test_render_leaves_a_gap_empty(application, command, with_a_gap):
    _, strong, _ = rendered(command, with_a_gap)
    assert stretches(strong) / len(strong) == approx([0.05, 0.95], abs=0.015)


def test_rounded_dates_do_not_add_up_to_missing_time():
    tunings = [RecordedTuning(300 * n, 0, 1.8e9 + 300 * n // 1000) for n in range(1000)]
    assert Timeline(tunings, 1000).position_of(299_700) == 299_700
    tunings = [
        RecordedTuning(0, 0, 1.8e9),
        RecordedTuning(1000, 0, 1.7e9),
        RecordedTuning(2000, 0, 1.7e9 + 3),
    ]  # a clock that is set back
    assert Timeline(tunings, 1000).gaps == {1000: 0, 2000: 2000}


@pytest.mark.parametrize("arguments", ["watch --mask -54", "measure", "render -o a.png", "view"])
def test_captures_too_short_for_a_spectrum_are_no_all_clear(command, tmp_path, arguments):
    path = recorded(tmp_path, *((tone(800, 0.25, -20), 1e8 + 2e6 * (n % 2)) for n in range(100)))
    status, out, notes = command(*arguments.split(), path)
    assert (status, out) == (1, "") and "800 samples between one retune or gap and the next are too few" in notes


def test_watch_says_how_much_it_left_unwatched(command, tmp_path):
    short, long = (tone(800, 0.25, -20), 1e8), (noise(2048, -70), 2e8)
    path = recorded(tmp_path, *[short, long] * 10)
    status, _, notes = command("watch", path, "--mask", -54)
    assert status == 0 and notes.endswith("events: 0; captures: 0, 8,000 samples in no spectrum\n")
    write(tmp_path / "mask.csv", b"99M,-54\n101M,-54")
    status, _, notes = command("watch", path, "--mask", "mask.csv")
    assert status == 1 and "nothing was watched" in notes and "50 spectra outside the trigger's band" in notes


def test_watch_counts_invalid_spectra_through_retunes_and_fails_if_all_are(command, tmp_path):
    invalid = np.full(2048, np.nan, np.complex64)
    status, _, notes = command("watch", recorded(tmp_path, (invalid, 1e8), (noise(2048), 2e8)), "--mask", 0)
    assert status == 0 and "5 invalid spectra" in notes
    status, _, notes = command("watch", recorded(tmp_path, (invalid, 1e8)), "--mask", 0)
    assert status == 1 and "nothing was watched" in notes


def test_watch_fails_if_it_lost_any_capture_except_to_a_cap(command, tmp_path, monkeypatch):
    np.tile(np.concatenate([tone(2000, 0.25), noise(30_000, -70)]), 3).tofile(tmp_path / NAME)
    assert command("watch", NAME, "--mask", -30, "--max-captures", 1)[0] == 0
    write_capture, failures = capture.CaptureDirectory.write, [OSError(28, "No space left on device")]

    def fail_once(self, taken):
        if failures:
            raise failures.pop()
        return write_capture(self, taken)

    monkeypatch.setattr(capture.CaptureDirectory, "write", fail_once)
    status, _, notes = command("watch", NAME, "--mask", -30)
    assert status == 1 and "captures: 2, 1 not captured" in notes
