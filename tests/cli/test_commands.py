"""measure, render and watch."""

import json
import re
import signal
import subprocess
import sys
import threading

import numpy as np
import pytest
from files import CI16, NAME, WAVS, chunk, fmt, metadata, retuned, riff, validated, write
from gnuradio.afterglow.ui.qt import QImage
from pytest import approx
from screen import as_array, stretches
from support import AFTERGLOW, RECORDINGS, bursts, environment, noise, recording, run, script, tone

# What neither the file nor its name tells.
UNTOLD = {
    "modes1.bin": "--format cu8 --sample-rate 2M --center-frequency 1090M",
    "dot11n_6.5mbps.dat": "--format ci16_le --sample-rate 20M",
    "BLE_BLE_2424MHz_2426MHz.dat": "--format cf32_le --sample-rate 10M --center-frequency 2425M",
    "extensible_24bit.wav": "--center-frequency 1090M",
    "unfinished_sizes_zero.wav": "--center-frequency 1090M",
} | dict.fromkeys(("enocean.complex", "esaver.complex16s", "homematic.complex32s"), "--sample-rate 1M")


def real_recordings():
    if not RECORDINGS.is_dir():
        return [pytest.param(None, None, marks=pytest.mark.skip("there is no AFTERGLOW_RECORDINGS"))]
    files = json.loads((RECORDINGS / "expected.json").read_text())["files"]
    same = json.loads((RECORDINGS / "stand-ins" / "expected.json").read_text())
    stand_ins = [path for path in sorted((RECORDINGS / "stand-ins").iterdir()) if path.suffix not in (".md", ".json")]
    cases = [(RECORDINGS / name, about) for name, about in files.items()] + [(path, same) for path in stand_ins]
    # Its one signal is at three centres in turn, which `expected.json` does not describe.
    return [pytest.param(*case, id=case[0].name) for case in cases if case[0].stem != "three_captures"]


@pytest.mark.parametrize(("path", "expected"), real_recordings())
def test_real_recordings_also_when_renamed_and_saved_again(command, tmp_path, path, expected):
    flags = ["--json", "--overlap", "0", *UNTOLD.get(path.name, "").split()]
    status, out, _ = command("measure", path, *flags)
    report, rate = json.loads(out), expected["sample_rate"] or 1e6
    assert (status, report["samples"], report["sample_rate"]) == (0, expected["sample_count"], rate)
    assert report["center_frequency"] == (expected["centre_hz"] or 0)
    expected = expected | expected.get("if_zero_is", {}).get("127.4", {})
    for ours, theirs in (("peaks", "mean_trace_peak"), ("max_hold_peaks", "max_hold_peak")):
        peak, wanted = report[ours][0], expected[theirs]
        place = (peak["frequency"] - report["center_frequency"]) / rate * 1024 + 512
        assert min(abs(place - index) for index in wanted.get("tied_bins", [wanted["bin"]])) <= 1
        assert -0.01 < peak["level"] - wanted["db"] < 1 and len(report[ours]) == 5

    def renamed(file):
        return tmp_path / f"Kopie für Bob {file.name.upper()}"

    for file in path.parent.glob(path.name.split(".")[0] + "*"):
        data = file.read_bytes()
        write(renamed(file), b"\xef\xbb\xbf" + data.replace(b"\n", b"\r\n") if "meta" in file.suffix else data)
    assert command("measure", renamed(path), *flags)[:2] == (0, out)


def test_measure_bands_of_an_excerpt(command, tmp_path):
    wanted = tone(100_000, -0.25, -10) + tone(100_000, -0.15, -40) + noise(100_000, -90)
    np.concatenate([tone(50_000, 0.1), wanted, tone(50_000, 0.1)]).tofile(tmp_path / NAME)
    flags = "--start 50ms --duration 0.1 --level-offset -3dB --center-frequency 0 --band-power -300k -200k"
    flags += " --band-power -160k -140k --occupied-bandwidth -300k -200k --adjacent-channel-power -250k 50k 100k"
    report = json.loads(command("measure", NAME, "--json", *flags.split())[1])
    assert (report["samples"], report["level_unit"]) == (100_000, "dBm")
    assert report["max_hold_peaks"][0] == approx({"frequency": -250e3, "level": -13}, abs=0.05)
    assert [band["level"] for band in report["band_power"]] == approx([-13, -43], abs=0.02)
    assert report["occupied_bandwidth"][0]["bandwidth"] == approx(4500, abs=500)
    assert report["adjacent_channel_power"][0]["upper"] == approx(-30, abs=0.02)
    _, table, notes = command("measure", NAME, *flags.split())
    assert "-250.0 kHz    -13.00 dBm" in table and "upper -30.00 dBc" in table
    assert notes.count("\n") == 1 and "1 MS/s from the name; centre 0 Hz from --center-frequency" in notes


def test_a_recording_that_is_retuned(command, tmp_path):
    path = retuned(tmp_path)
    _, out, notes = command("measure", path, "--capture", 1, "--json")
    assert "begins at a centre of 200 MHz" in notes and json.loads(out)["peaks"][0] == approx(
        {"frequency": 200.5e6, "level": -20}, abs=0.01
    )
    write(tmp_path / "mask.csv", b"200M,-30\n201M,-30")
    (event,) = map(json.loads, command("watch", path, "--mask", "mask.csv")[1].splitlines())
    assert (event["sample"], event["frequency"]) == (20_000, 200.5e6)
    assert event["path"].endswith("20270115T080000_010000Z.sigmf-meta")


@pytest.mark.parametrize(
    ("name", "data", "arguments", "words"),
    [
        ("a.cu8", b"", "measure", "a.cu8: it is empty"),
        ("a.cu8", None, "measure", "no such file"),
        ("a.cu8", CI16, "measure", "pass --sample-rate"),
        ("a.bin", CI16, "measure --sample-rate 1M", "pass --format"),
        ("a.raw", CI16, "view", "--format (cu8 from rtl_sdr"),
        ("a.cu8", CI16, "measure --format cu12", "not a sample format"),
        ("a.cu8", CI16, "measure --sample-rate 0", "pass a true --sample-rate"),
        ("a.cu8", b"\x89PNG\r\n" + CI16, "measure --sample-rate 1M", "a picture"),
        ("a.cu8", b"<html>Not found, sorry</html>\n", "measure --sample-rate 1M", "but text"),
        ("a.wav", CI16, "measure", "no WAV header"),
        ("a.wav", riff(fmt(0x55), chunk(b"data", CI16)), "measure", "format 85"),
        ("a.wav", riff(fmt(), chunk(b"data", b"")), "measure", "holds no samples"),
        ("a.wav", riff(fmt(channels=1), chunk(b"data", CI16)), "measure --swap-iq", "are real"),
        ("a.sigmf", CI16, "measure", "not a tar file"),
        ("a.sigmf-data", CI16, "measure", "no a.sigmf-meta beside it"),
        ("a.sigmf-meta", metadata(), "measure", "samples are missing"),
        ("a.sigmf-meta", b"{,", "measure", "not JSON"),
        ("a.sigmf-meta", 2**25 + 1, "measure", "limit of 32 MiB"),
        (NAME, bytes(4000), "measure", "500 samples are too few for 1024 points; pass a smaller --fft-size"),
        (NAME, bytes(80_000), "measure --start 1", "--start must be from 0 to under 0.01 seconds"),
        (NAME, bytes(80_000), "measure --duration -1", "--duration must be above 0"),
        (NAME, bytes(80_000), "measure --duration 5m", "such as 2.5, 50ms, 10min"),
        (NAME, bytes(80_000), "measure --channel 1", "no channel 1: --channel counts from 0, and it has 1"),
        (NAME, bytes(80_000), "measure --capture 1", "no capture 1"),
        (NAME, bytes(80_000), "measure --band-power 1k 2k", "1 kHz to 2 kHz is outside the span, which is 99.4995"),
        (NAME, bytes(80_000), f"render -o {NAME}", "must name a .png"),
        ("iq", CI16, "render -o iq --format cu8 --sample-rate 1M", "must name a .png"),
        (NAME, bytes(80_000), f"watch --learn 1ms --save-mask {NAME}", "must name a .csv"),
        (NAME, bytes(80_000), "watch --mask -9 --margin 3", "--margin goes with --learn only"),
        (NAME, bytes(80_000), "watch --learn 1 --share 0.1", "--share goes with --box only"),
        ("rtlsdr", None, "watch --mask -9 --gain 3", "as in driver=rtlsdr"),
        (NAME, bytes(80_000), "render -o no/a.png", "folder that exists"),
        (NAME, bytes(80_000), "render -o a.png --size 9x9", "not a size"),
        (NAME, bytes(80_000), "watch", "--mask --learn --box"),
        (NAME, bytes(80_000), "watch --mask nothing.csv", "nothing.csv"),
        (NAME, bytes(80_000), "watch --mask -9 --pre 100", "pre and post must"),
        (NAME, bytes(80_000), "watch --mask -9 --gain 3", "--gain is not for a recording"),
        (NAME, bytes(80_000), f"watch --mask -9 --directory {NAME}/x", "cannot write captures"),
        (NAME, bytes(80_000), "watch --box 99 101 -9 0", "outside the band"),
    ],
    ids=lambda value: value if isinstance(value, str) else "",
)
def test_bad_input_gets_one_line(command, tmp_path, name, data, arguments, words):
    if data is not None:
        write(tmp_path / name, bytes(data))
    status, out, error = command(arguments.split()[0], name, *arguments.split()[1:])
    assert status and not out and words in error and error.count("\n") == 1
    assert not list(tmp_path.glob("*.png"))


@pytest.mark.parametrize(
    ("data", "flags"), [(CI16 + b"x", "--format ci16_le --sample-rate 2M"), (WAVS["streamed"][0] + b"x", "")], ids=len
)
def test_a_pipe_reads_as_a_file_does(command, tmp_path, data, flags):
    def piped(*arguments):
        line = [*AFTERGLOW, *arguments, "-", "--start", "100us", *flags.split()]
        return subprocess.run(line, input=data, env=environment(), cwd=tmp_path, capture_output=True, timeout=120)

    result = piped("measure", "--json")
    write(tmp_path / "a.bin", data)
    assert result.stdout.decode() == command("measure", "a.bin", "--json", "--start", "100us", *flags.split())[1]
    assert b"cut short" in result.stderr
    assert piped("render", "-o", "a.png").returncode == 0 and QImage(str(tmp_path / "a.png")).width() == 1400


@pytest.mark.parametrize(("start", "count"), [(0, 2**23 + 777), (123_457, 2**20), (0, 1_400_000)])
def test_render_loses_no_burst_from_the_first_spectrum_to_the_last(application, command, tmp_path, start, count):
    samples = noise(start + count, -70)
    for index, place in enumerate(np.linspace(start + 450, start + count - 900, 40).astype(int)):
        samples[place : place + 300] += tone(300, (index - 20) / 45, 3) * np.hanning(300)
    samples.tofile(tmp_path / NAME)
    flags = "--start", start / 1e6, "--size", "900x450", "--title", "<b>é"
    assert command("render", NAME, "-o", "my picture.PNG", *flags)[0] == 0
    picture = QImage(str(tmp_path / "my picture.PNG"))
    assert picture.text("Title") == "<b>é" and -15 < json.loads(picture.text("Description"))["reference_level"] <= 0
    waterfall = as_array(picture)[193:428, 76:795]
    assert len(stretches(((waterfall[..., 0] > 240) & (waterfall[..., 1] > 200)).any(axis=1))) == 40
    assert {path.name for path in tmp_path.iterdir()} == {NAME, "my picture.PNG"}


def test_render_of_zeros_is_dark_and_of_nan_is_refused(application, command, tmp_path):
    np.zeros(50_000, np.complex64).tofile(tmp_path / NAME)
    assert command("render", NAME, "-o", "a.png", "--size", "900x450")[0] == 0
    assert as_array(QImage(str(tmp_path / "a.png")))[193:428, 76:795, :3].mean() < 20
    np.full(50_000, np.nan, np.complex64).tofile(tmp_path / NAME)
    assert "all its spectra hold NaN" in command("render", NAME, "-o", "b.png")[2] and not (tmp_path / "b.png").exists()


@pytest.mark.parametrize("arguments", ["measure", "render -o a.png"])
def test_ctrl_c_on_an_endless_pipe_gives_the_result_so_far(tmp_path, arguments):
    line = [*AFTERGLOW, *arguments.split(), "-", "--format", "cf32", "--sample-rate", "1M"]
    pipes = dict.fromkeys(("stdin", "stdout", "stderr"), subprocess.PIPE)
    with subprocess.Popen(line, **pipes, env=environment(), cwd=tmp_path) as process:
        (limit := threading.Timer(120, process.kill)).start()
        process.stdin.write(tone(5000, 0.25).tobytes())
        process.stdin.flush()
        assert any(b"Ctrl-C" in notified for notified in process.stderr)
        threading.Event().wait(1)  # for the samples to be read
        process.send_signal(signal.SIGINT)
        out, status = process.stdout.read(), process.wait()
        limit.cancel()
    assert status == 0 and (b"5,000 samples" in out or (tmp_path / "a.png").exists())


def test_watch_says_when_it_cannot_fire(command, tmp_path, caplog):
    tone(120_000, 0.25).tofile(tmp_path / "long_100M_10k.cf32")
    _, events, notes = command("watch", "long_100M_10k.cf32", "--mask", -30)
    assert "still exceeded at the end" in notes and events.count("\n") == 1
    write(tmp_path / "mask.csv", b"100M,0\n101M,0")
    command("watch", retuned(tmp_path), "--mask", "mask.csv")
    assert "cannot fire in the band around 200 MHz" in caplog.text


def test_render_needs_no_display(tmp_path):
    tone(1024, 0.25).tofile(tmp_path / NAME)
    nothing = dict(DISPLAY=None, WAYLAND_DISPLAY=None, QT_QPA_PLATFORM=None, cwd=tmp_path)
    result = run(*AFTERGLOW, "render", NAME, "-o", "a.png", **nothing)
    assert (result.returncode, result.stderr.count("\n")) == (0, 2)
    assert "no display" in run(*AFTERGLOW, "view", NAME, **nothing).stderr


def test_render_says_when_there_are_no_fonts(tmp_path):
    tone(1024, 0.25).tofile(tmp_path / NAME)
    (tmp_path / "fonts.conf").write_text("<fontconfig/>")
    result = run(*AFTERGLOW, "render", NAME, "-o", "a.png", cwd=tmp_path, FONTCONFIG_FILE=tmp_path / "fonts.conf")
    assert result.returncode == 0 and "no font is installed" in result.stderr


def test_watch_learns_a_mask_and_keeps_captures(command, tmp_path):
    samples, starts = bursts(5, 2000, 30_000, 1024, cycles=(-0.4, 0.1))
    samples = np.concatenate([noise(200_000, -60, 1), samples])
    (samples := samples + tone(len(samples), 0.25, -3)).tofile(tmp_path / NAME)
    status, out, notes = command("watch", NAME, "--start", 0.05, "--learn", 0.1, "--save-mask", "m.csv", "--holdoff", 0)
    events = [json.loads(line) for line in out.splitlines()]
    assert status == 0 and notes.endswith("events: 5; captures: 5\n")
    assert [event["time"] for event in events] == approx(0.2 + starts / 1e6, abs=0.0011)
    for event in events:
        assert np.array_equal(validated(event["path"]).read_samples(), samples[event["sample"] - 1000 :][:6000])
    again = command("watch", NAME, "--start", 0.05, "--mask", "m.csv", "--holdoff", 0, "--no-captures")[1]
    assert [json.loads(line) for line in again.splitlines()] == [event | {"path": None} for event in events]
    assert "shorter --learn" in command("watch", NAME, "--learn", 9)[2]
    out = command("watch", NAME, "--box", "100.2M", "100.3M", -4, -2, "--share", "25%", "--counted-over", "40ms")[1]
    assert json.loads(out)["time"] == approx(0.01, abs=0.0003)


def test_watch_a_real_recording(command):
    flags = ["--mask", "-25", "--overlap", "0.75", "--holdoff", "10ms", "--post", "40ms", "--max-captures", "3"]
    _, out, notes = command("watch", recording("g001_433.92M_250k.cu8"), *flags)
    assert out.count("\n") == 8 and "events: 8; captures: 3, 5 not captured" in notes


@pytest.mark.parametrize("number", [signal.SIGINT, signal.SIGTERM])
def test_watch_finishes_its_captures_on_a_signal_while_the_pipe_is_silent(tmp_path, number):
    line = [
        *AFTERGLOW,
        *["watch", "-", "--format", "cf32", "--sample-rate", "1M", "--mask", "-30", "--post", "20ms", "--holdoff", "0"],
    ]
    samples = np.concatenate([tone(3000, 0.1), noise(20_000), tone(3000, 0.1)])
    pipes = dict(stdin=subprocess.PIPE, stdout=subprocess.PIPE, env=environment(), cwd=tmp_path)
    with subprocess.Popen(line, **pipes) as process:
        (limit := threading.Timer(120, process.kill)).start()
        process.stdin.write(samples.tobytes())
        process.stdin.flush()
        process.stdout.readline()
        threading.Event().wait(1)  # for the last samples to be read
        process.send_signal(number)
        last = json.loads(process.stdout.readline())
        status = process.wait()
        limit.cancel()
    assert status == 0 and len(list((tmp_path / "captures").iterdir())) == 4
    assert np.array_equal(validated(last["path"]).read_samples(), samples[last["sample"] - 1000 :])


def test_a_progress_bar_shows_at_a_terminal_only(command, tmp_path, monkeypatch):
    np.zeros(2**21, np.complex64).tofile(tmp_path / NAME)
    monkeypatch.setattr("gnuradio.afterglow.cli.reporter.QUIET_SECONDS", 0)
    assert "\r" not in command("measure", NAME)[2]
    monkeypatch.setattr(sys.stderr, "isatty", lambda: True)
    shown = command("measure", NAME)[2]
    assert re.search(r"Measuring:  50%\|(\S)\1+\S? +\|", shown) and shown.endswith(" \r")


@pytest.mark.skipif(sys.platform != "linux", reason="reads /proc")
def test_memory_is_flat_in_a_files_length(tmp_path):
    def peak(size):
        with (tmp_path / "a.cs16").open("wb") as file:
            file.truncate(size)
        source = """
            import re
            from gnuradio.afterglow.cli.main import main
            assert main("measure a.cs16 --sample-rate 10M --overlap 0".split()) == 0
            print(re.search(r"VmHWM:\\s*(\\d+)", open("/proc/self/status").read())[1])
        """
        return int(script(source, cwd=tmp_path).split()[-1])

    assert peak(2**26) + 30_000 > peak(2**29)


def test_a_mask_in_the_skirt_of_a_band_is_refused_at_once(command, tmp_path):
    noise(200_000).tofile(tmp_path / NAME)
    (tmp_path / "mask.csv").write_text("100.14M,-20\n100.145M,-20")
    status, _, error = command("watch", NAME, "--band", "100.1M", "100.13M", "--mask", "mask.csv")
    assert status == 1 and "the trigger lies outside the band" in error
