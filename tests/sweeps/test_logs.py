"""The CSV of rtl_power and hackrf_sweep, in and out."""

import gzip
import json
import tracemalloc

import numpy as np
import pytest
from gnuradio.afterglow.formats.sweep_log import SweepLog
from gnuradio.afterglow.ui.qt import QImage
from pytest import approx
from support import AFTERGLOW, RECORDINGS, run, succeed, tone

FIELD = RECORDINGS.parent / "field-files"


def log(passes=3, bins=4, repeated=True):
    """Two rows to a pass, from 100 to 102 MHz. In the second pass, 101.25 MHz is at -10 dB."""
    rows = []
    for turn, low in ((turn, low) for turn in range(passes) for low in (100_000_000, 101_000_000)):
        levels = [-50.0] * bins
        levels[bins // 4] = -10.0 if (turn, low) == (1, 101_000_000) else -50.0
        values = ", ".join(f"{level:.2f}" for level in levels + levels[-1:] * repeated)
        clock = f"{turn // 3600:02}:{turn // 60 % 60:02}:{turn % 60:02}"
        rows.append(f"2025-03-04, {clock}, {low}, {low + 10**6}, {1e6 / bins:.2f}, 9, {values}\n")
    return "".join(rows)


def measured(command, *arguments):
    status, out, notes = command("measure", *arguments, "--json")
    assert status == 0, notes
    return json.loads(out) | {"notes": notes}


FORMS = {
    "osmocom": log().encode(),
    "keenerd": log(repeated=False).encode(),
    "no spaces or last newline": log().replace(" ", "").strip().encode(),
    "Windows": b"\xef\xbb\xbf" + log().replace("\n", "\r\n").replace("-50.00", "-1.#J", 1).encode(),
    "holes": log().replace("-50.00", "nan", 1).replace("-50.00", "-inf", 1).replace("-50.00", "-nan(ind)", 1).encode(),
    "soapy_power": log(repeated=False).replace("000, ", "000.0, ").encode(),
    "with messages": b"Number of frequency hops: 2\nTuner gain set to automatic.\n"
    + log().encode()
    + b"\nUser cancel\n",
    "cut off in a number": (log() + log(1)).encode()[:-5].rsplit(b", ", 1)[0][:-4],
    "another range after it": (log() + log(1).replace(", 10", ", 20")).encode(),
    "quoted": ('"' + log().replace(", ", '","').replace("\n", '"\n"')).encode()[:-1],
    "gzip": gzip.compress(log().encode()),
}


@pytest.mark.parametrize("form", FORMS)
def test_as_the_tools_write_it(command, tmp_path, form):
    (tmp_path / "a.csv").write_bytes(FORMS[form])
    report = measured(command, "a.csv", "--band-power", "100M", "101M")
    assert report["sweeps"] == 3 and report["max_hold_peaks"][0] == approx({"frequency": 101.25e6, "level": -10})
    assert report["band_power"][0]["level"] == approx(-43.98, abs=0.01) and report["noise_bandwidth"] == approx(250e3)
    assert ("left out" in report["notes"]) == (
        form in ("with messages", "cut off in a number", "another range after it")
    )


@pytest.mark.parametrize(
    ("name", "sweeps", "peak"),
    [
        ("cocolo3.csv", 0, 0),
        ("test.csv", 0, 0),
        ("stand-ins/hackrf_sweep.csv", 3, 2411.5e6),
        ("stand-ins/rtl_power.csv", 3, 101.5e6),
    ],
)
def test_field_files(command, application, name, sweeps, peak):
    if not (FIELD / name).exists():
        pytest.skip("needs the field files")
    expected = json.loads((FIELD / "expected.json").read_text()).get(name)
    level, report = -12.5, measured(command, FIELD / name)
    if not sweeps:
        sweeps, peak, level = (
            expected["complete_sweeps"],
            expected["maximum"]["fft_bin_centre"],
            expected["maximum"]["db"],
        )
    assert report["sweeps"] == sweeps and report["max_hold_peaks"][0] == approx(
        {"frequency": peak, "level": level}, abs=1e-3
    )
    assert command("render", FIELD / name, "-o", "a.png")[0] == 0
    assert json.loads(QImage("a.png").text("Description"))["reference_level"] > level


def test_bins_of_under_a_hertz():
    text = f"2025-03-04, 00:00:00, 1000, 1500, 0.49, 9, {', '.join(['-5.00'] * 1025)}\n"
    found = SweepLog([text.encode()])
    assert (found.count, found.step) == (1024, 500 / 1024)


def test_a_pipe_and_the_window(tmp_path):
    (path := tmp_path / "a.csv").write_text(log(40))
    command = " ".join(AFTERGLOW)
    assert json.loads(succeed("sh", "-c", f"cat {path} | {command} measure - --json"))["sweeps"] == 40
    succeed("sh", "-c", f"cat {path} | {command} render - -o {tmp_path}/a.png")
    source = """if True:
        import sys
        from gnuradio.afterglow.cli import main
        from gnuradio.afterglow.ui import main_window as window
        from gnuradio.afterglow.ui.qt import QApplication
        from support import wait_until
        def run(self, start, stop):
            self.widget.show()
            start()
            state = self.widget.state
            wait_until(lambda: state.frame and len(state.frame.waterfall) == 40, step=QApplication.processEvents)
            print(round(float(state.frame.waterfall.max())), state.frame.waterfall.max(axis=1).argmax())
        window.Window.run = run
        main.main(sys.argv[1:])"""
    assert succeed(AFTERGLOW[0], "-c", source, "view", path) == "-10 1\n"
    assert succeed("sh", "-c", f'cat {path} | "$0" -c "$1" view -', AFTERGLOW[0], source) == "-10 1\n"


def test_times_gaps_and_a_part_of_it(command, tmp_path):
    lines = log(300).splitlines(keepends=True)
    (tmp_path / "a.csv").write_text("".join(lines[:40] + lines[400:]))
    assert measured(command, "a.csv")["sweeps"] == 120
    late = measured(command, "a.csv", "--start", 10, "--duration", "200s")
    assert late["sweeps"] == 20 and late["max_hold_peaks"][0]["level"] == approx(-50)


def test_memory_does_not_grow_with_the_log(command, tmp_path):
    peaks = []
    for passes in (1200, 3600):
        (tmp_path / "a.csv").write_text(log(passes, 256))
        tracemalloc.start()
        assert measured(command, "a.csv")["sweeps"] == passes
        peaks.append(tracemalloc.get_traced_memory()[1])
        tracemalloc.stop()
    assert peaks[1] < 1.1 * peaks[0]


@pytest.mark.parametrize(
    ("arguments", "words"),
    [
        ("measure --fft-size 64", "--fft-size is not for a sweep log"),
        ("survey", "it holds levels, not samples"),
        ("measure --start 1h", "no level from --start on"),
    ],
)
def test_what_a_log_cannot_give(command, tmp_path, arguments, words):
    (tmp_path / "a.csv").write_text(log())
    status, _, notes = command(*arguments.split(), "a.csv")
    assert status == 1 and words in notes


def test_a_recording_with_several_centres_is_written_as_rtl_power_does(command, tmp_path):
    centers = [100e6, 101.5e6, 103e6] * 2
    np.concatenate([tone(8192, 0.125, -20 - n) for n in range(6)]).tofile(tmp_path / "a.sigmf-data")
    captures = [{"core:sample_start": 8192 * n, "core:frequency": center} for n, center in enumerate(centers)]
    about = {"core:datatype": "cf32_le", "core:sample_rate": 2.048e6, "core:version": "1.0.0"}
    (tmp_path / "a.sigmf-meta").write_text(json.dumps({"global": about, "captures": captures}))
    report = measured(command, "a.sigmf-meta", "--csv", "out.csv", "--band-power", "99.5M", "103.5M")
    assert report["sweeps"] == 2 and report["band_power"][0]["level"] == approx(-17.4, abs=0.05)
    rows = [line.split(", ") for line in (tmp_path / "out.csv").read_text().splitlines()]
    assert all(
        len(row) == 7 + round((int(row[3]) - int(row[2])) / float(row[4])) and row[-1] == row[-2] for row in rows
    )
    again = measured(command, "out.csv")
    assert again["sweeps"] == 2 and again["max_hold_peaks"][0] == approx({"frequency": 100.256e6, "level": -20})
    assert (
        run(*AFTERGLOW, "measure", tmp_path / "a.sigmf-meta", "--capture", 0, "--csv", tmp_path / "b.csv").returncode
        == 1
    )
