"""`afterglow measure` on a transmitter: its figures, limits, status and report. Also the example for gr_unittest."""

import json
import subprocess
import sys
from pathlib import Path

import numpy as np
import pytest
from gnuradio.afterglow.cli import measure_transmitter, report_flags
from pages import text_of
from pytest import approx
from support import AFTERGLOW, ROOT, environment, run
from transmitters import line, synthesiser, wander, white

RATE = 250e3
NAME = "tx_100M_250k.cf32"
STORED = ROOT / "tests" / "stored"
CHANNEL = "--adjacent-channel-power 100.03M 10k 30k"


@pytest.fixture(scope="module")
def samples():
    """A carrier of -10 dBFS at +30 kHz, with an image at -45 dBc and DC at -50 dBc."""
    random = np.random.default_rng(0)
    count = 2**19
    carrier = line(count, 30e3, -10, RATE, wander(count, RATE, synthesiser, random))
    return (carrier + line(count, -30e3, -55, RATE) + line(count, 0, -60, RATE) + white(count, -68, random)).astype(
        "c8"
    )


@pytest.fixture
def measure(command, samples):
    """Runs the command on those samples, and gives its status and its JSON."""
    samples.tofile(NAME)
    Path("wide.csv").write_text("99.875M,-50\n100.02M,-50\n100.02M,0\n100.04M,0\n100.04M,-50\n100.125M,-50\n")
    Path("beyond.csv").write_text("100.1M,-50\n100.2M,-50\n")
    Path("elsewhere.csv").write_text("-100k,-50\n100k,-50\n")

    def run(flags, source=NAME):
        status, output, message = command("measure", source, "--json", *flags.split())
        return status, json.loads(output) if output else message

    return run


def test_the_json_has_what_is_asked_for(measure):
    assert not {"spurs", "phase_noise", "ccdf", "passed"} & set(measure("")[1])
    status, report = measure("--peaks 12 --spurs --ccdf --phase-noise 1 1k 10k 100k --max-spur -40")
    assert (status, len(report["peaks"]), len(report["max_hold_peaks"])) == (0, 12, 12)
    assert [(each["kind"], round(each["dbc"], 1)) for each in report["spurs"]] == [("image", -45), ("DC", -50)]
    levels = [each["level"] for each in report["phase_noise"]]
    assert levels == [None, approx(synthesiser(1e3), abs=0.5), approx(synthesiser(1e4), abs=0.5), None]
    assert report["peak_to_average"] == approx(0.1, abs=0.05)
    assert report["ccdf"][1]["gaussian"] == approx(6.63, abs=0.01)
    stored = json.loads((STORED / "measure-transmitter.json").read_text())
    assert set(report) >= set(stored)
    for key in ("spurs", "phase_noise", "ccdf", "limits"):
        assert set(report[key][0]) >= set(stored[key][0])


@pytest.mark.parametrize(
    ("flags", "margin", "problem"),
    [
        ("--max-spur -44dBc", 1, None),
        ("--max-spur -46", -1, None),
        ("--mask wide.csv", 5, None),
        ("--mask -5", 5, None),
        ("--mask -15 --mask-trace max_hold", -5, None),
        ("--mask beyond.csv", 45, "partly outside the span"),
        ("--mask elsewhere.csv", None, "outside the span"),
        (f"{CHANNEL} --max-adjacent -45", 5, None),
        (f"{CHANNEL} --max-adjacent -55", -5, None),
        ("--adjacent-channel-power 100.03M 10k 100k --max-adjacent -10", None, "outside the span"),
        ("--max-bandwidth 2k", 950, None),
        ("--max-bandwidth 500", -550, None),
        ("--max-bandwidth 1M --occupied-bandwidth 100.1M 100.2M", None, "outside the span"),
        ("--max-bandwidth 1M --occupied-bandwidth 100.1M 100.11M", 990e3, "it fills the band that was searched"),
        ("--max-spur -60 --band 100.01M 100.06M", None, None),
        ("--max-spur -100 --band 100.01M 100.06M", None, "in the noise"),
        ("--max-spur -10 --band 99.9M 99.95M", None, "no carrier"),
        ("--max-spur -44 --window rectangular", None, "in the noise"),
    ],
)
def test_each_limit_has_its_margin_and_one_that_was_not_measured_does_not_pass(measure, flags, margin, problem):
    status, report = measure(flags)
    (limit,) = report["limits"]
    passes = not problem and (margin is None or margin > 0)
    assert (status, report["passed"], limit["passed"]) == (0 if passes else 3, passes, passes)
    if margin is not None:
        assert limit["margin"] == approx(margin, abs=0.5, rel=0.1)
    assert limit["problem"].startswith(problem) if problem else limit["problem"] is None


def test_one_broken_limit_fails_the_text_too(command, measure):
    status, text, _ = command("measure", NAME, "--mask", "wide.csv", "--max-spur", "-50", "--phase-noise", "100k")
    assert status == 3 and text.endswith("\nFAIL\n") and text.isascii()
    assert "image" in text and "under the receiver's floor" in text
    assert [row.split()[-1] for row in text.splitlines()[-4:-2]] == ["pass", "FAIL"]


def test_near_offsets_come_from_a_long_narrow_cut(measure, monkeypatch):
    monkeypatch.setattr(measure_transmitter, "_MAX_CUT", 2**15)
    readings = measure("--phase-noise 300 1k 10k")[1]["phase_noise"]
    assert [each["level"] for each in readings] == approx(synthesiser(np.array([300, 1e3, 1e4])), abs=0.5)


def test_the_ccdf_is_of_the_band_and_the_time_that_are_given(measure, samples, monkeypatch):
    monkeypatch.setattr(measure_transmitter, "_MAX_CUT", 2**16)
    burst = (line(len(samples), -80e3, -30, RATE) + line(len(samples), -81e3, -30, RATE)) * (np.arange(2**19) < 2**17)
    (samples + burst).astype("c8").tofile(NAME)
    assert measure("--ccdf --band 99.91M 99.93M --start 0.1 --duration 0.4")[1]["peak_to_average"] == approx(3, abs=0.2)
    assert measure("--ccdf --band 99.91M 99.93M")[1]["ccdf"][0]["level"] == approx(7.2, abs=0.1)


def test_a_pipe_a_sensor_and_a_history_file(command, measure, samples, serve):
    flags = ["measure", "-", "--format", "cf32", "--sample-rate", "250k", "--json", "--ccdf", "--phase-noise", "3k"]
    piped = subprocess.run([*AFTERGLOW, *flags], input=samples.tobytes(), capture_output=True, env=environment())
    analyzer, address = serve(RATE, rewind=3, history_file="night")
    analyzer.feed(samples)
    remote = measure("--phase-noise 3k --spurs", address)[1]
    for report in (json.loads(piped.stdout), remote):
        assert report["phase_noise"][0]["level"] == approx(synthesiser(3e3), abs=0.5)
    assert "CCDF of 131,072 samples" in command("measure", address, "--ccdf")[1]
    analyzer.close()
    for report in (remote, measure("--spurs --report a.png", "night")[1]):
        assert [each["dbc"] for each in report["spurs"]] == approx([-45, -50], abs=0.5)
    assert "--ccdf needs samples" in measure("--ccdf", "night")[1]


def test_a_radios_newest_samples_give_the_ccdf(stand_in_radio, tmp_path):
    flags = "measure", "driver=standin", "--sample-rate", "1M", "--duration", "0.5", "--json", "--ccdf"
    result = run(*AFTERGLOW, *flags, "--report", "a.png", cwd=tmp_path, **stand_in_radio)
    report = json.loads(result.stdout)
    assert result.returncode == 0 and report["peak_to_average"] >= report["ccdf"][0]["level"]
    assert report["carrier"]["level"] == approx(report["peaks"][0]["level"], abs=0.3)


@pytest.mark.parametrize(
    ("flags", "words"),
    [
        ("--max-spur 60", "such as -60"),
        ("--max-adjacent -40", "--adjacent-channel-power"),
        ("--mask-trace max_hold", "goes with --mask"),
        ("--phase-noise 0", "above 0 Hz"),
        ("--max-bandwidth 0", "above 0 Hz"),
        ("--adjacent-channel-power 100.03M 10k 100k", "outside the span"),
        ("--mask wide.csv --report wide.csv", "must not name the file of --mask"),
    ],
)
def test_what_is_refused_at_once(measure, flags, words):
    status, message = measure(flags)
    assert status in (1, 2) and words in message


def test_the_report_has_the_source_corrections_tables_and_verdict(command, measure):
    Path("$cable_1$.csv").write_text("99M,1\n101M,1\n")
    flags = "--correction", "$cable_1$.csv", "--max-spur", "-40", "--title", r"50% of $\alpha$ <b>"
    assert command("measure", NAME, *flags, "--report", "a.pdf")[0] == 0
    text = text_of("a.pdf")
    for words in (r"50% of $\alpha$ <b>", NAME, "$cable_1$.csv added", "PASS", "image", "-45.0", "Gaussian", "-100."):
        assert words in text


def test_a_scan_is_held_against_a_mask_and_its_report_claims_no_date(command):
    rows = [f"{470 + 0.025 * number:.3f},{-45 if number == 40 else -95}" for number in range(100)]
    Path("scan.csv").write_text("\n".join(["Frequency (MHz),Level (dBm)", *rows]))
    assert command("measure", "scan.csv", "--mask", "-50", "--report", "a.pdf")[0] == 3
    text = text_of("a.pdf")
    assert "-5.00 dB" in text and "FAIL" in text and "UTC" not in text


def test_the_fullest_report_fits_its_page(command, measure, samples, monkeypatch):
    comb = sum(line(len(samples), 4e3 * number, -70, RATE) for number in range(10, 30))
    name = "a long name, " * 12 + NAME
    (samples + comb).astype("c8").tofile(name)
    pages = []
    monkeypatch.setattr(report_flags, "save", lambda page, _: pages.append(page))
    flags = f"{CHANNEL} " * 8 + "--max-adjacent -9 --mask wide.csv --phase-noise 1 2 3 4 5 6 7 8 --report a.pdf"
    assert command("measure", name, *flags.split())[0] == 0
    assert pages[0].room >= 0
    assert min(ax.get_position().height for ax in pages[0].figure.axes) > 0.08
    text = "\n".join(each.get_text() for each in pages[0].figure.texts)
    assert "3 more do not fit" in text
    assert f"{8 - text.count('Adjacent channels of')} more measurements of bands" in text


def test_the_report_lists_every_band_and_offset_that_it_has_room_for(command, measure, monkeypatch):
    pages = []
    monkeypatch.setattr(report_flags, "save", lambda page, _: pages.append(page))
    flags = f"{CHANNEL} " * 5 + "--phase-noise 1k 2k 3k 4k 5k 6k 7k 8k --report a.pdf"
    assert command("measure", NAME, *flags.split())[0] == 0
    text = "\n".join(each.get_text() for each in pages[0].figure.texts)
    assert text.count("Adjacent channels of") == 5 and "\n8 kHz\n" in text and pages[0].room >= 0


def test_the_example_passes_until_its_amplifier_is_driven_too_hard(tmp_path):
    example = ROOT / "examples" / "qa_amplifier.py"
    assert run(sys.executable, example, cwd=tmp_path).returncode == 0
    overdriven = run(sys.executable, example, cwd=tmp_path, DRIVE=-3)
    assert overdriven.returncode == 1 and "adjacent channel" in overdriven.stderr
