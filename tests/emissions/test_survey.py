"""`afterglow survey`, and emissions in `render` and in history files."""

import csv
import json
import shutil
import sqlite3
import subprocess
import wave
from contextlib import closing
from pathlib import Path

import numpy as np
import pytest
from air import BIN, RATE, WINDOW, Air, check
from gnuradio.afterglow import Emission, Emitter
from gnuradio.afterglow.formats.metadata import Flags
from gnuradio.afterglow.past.database import Database
from gnuradio.afterglow.runtime.history_file import HistoryControl
from gnuradio.afterglow.sources.recording import Recording
from pytest import approx
from screen import as_array
from support import AFTERGLOW, ROOT, environment, run

RAW, STORED = "air_100M_2000k.cf32", ROOT / "tests" / "stored"
OWN = {"core:sample_start": 5000, "core:sample_count": 9, "core:label": "emission", "core:comment": "Zoë's"}


@pytest.fixture
def air(tmp_path):
    air = Air(0.5, 40).tone(0, 1, -300, 30)
    for index in range(4):
        air.wide(0.05 + 0.1 * index, 0.01, 100, 30, 40)
    air.samples.tofile(tmp_path / RAW)
    return air


def emissions_in(output, center=1e8):
    found = (Emission(**each) for each in json.loads(output)["emissions"])
    return [
        each._replace(**{key: getattr(each, key) - center for key in ("low", "high", "frequency")}) for each in found
    ]


def validated(path):
    metadata = json.loads(Path(path).read_text())
    pytest.importorskip("sigmf.validate").validate(metadata)
    return metadata


def boxes(path):
    return [each[:4] for each in Recording(Path(path), Flags()).annotations() if each.high - each.low < 1e6]


def test_table_json_and_csv(command, air):
    status, table, remarks = command("survey", RAW, "--csv", "found.csv")
    assert status == 0 and "emissions: 5" in remarks and table.isascii()
    heading, carrier, bursts = (line.split() for line in table.splitlines())
    assert (heading[0], carrier[:2], carrier[-2], bursts[6]) == ("Frequency", ["99.414", "MHz"], "100%", "4")
    assert (heading[-1], carrier[-1]) == ("Signal", "carrier")
    output = command("survey", RAW, "--json")[1]
    check(air, emissions_in(output))
    assert json.loads(output)["emitters"][1]["period"] == approx(0.1, abs=WINDOW)
    with open("found.csv", newline="") as file:
        assert [{k: float(v) for k, v in row.items()} for row in csv.DictReader(file)] == json.loads(output)[
            "emissions"
        ]
    assert len(emissions_in(command("survey", RAW, "--json", "--gap", "0.1", "--false-alarms", "1e-3")[1])) == 2
    assert command("survey", RAW, "--min-snr", "50dB")[:2] == (0, "No emissions\n")


def test_times_are_the_recordings_own(command, air):
    found = emissions_in(command("survey", RAW, "--json", "--start", "0.2", "--duration", "0.1")[1])
    np.testing.assert_allclose([each[:2] for each in found], [(0.2, 0.3), (0.25, 0.26)], atol=WINDOW)


def test_a_pipe(air, tmp_path):
    flags = [
        "survey",
        "-",
        "--json",
        "--format",
        "cf32",
        "--sample-rate",
        "2M",
        "--annotate",
        "p.sigmf-meta",
        "--directory",
        "kept",
    ]
    piped = dict(input=air.samples.tobytes(), capture_output=True, cwd=tmp_path, env=environment(), check=True)
    check(air, emissions_in(subprocess.run([*AFTERGLOW, *flags], **piped).stdout, 0))
    assert len(validated(tmp_path / "p.sigmf-meta")["annotations"]) == len(list(tmp_path.glob("kept/*meta"))) == 5


def test_a_radio_that_is_unplugged_loses_nothing(stand_in_radio, tmp_path):
    flags = ["survey", "driver=standin,unplug=1.8", "--sample-rate", "1M", "--json", "--directory", "kept"]
    result = run(*AFTERGLOW, *flags, cwd=tmp_path, **stand_in_radio)
    bursts = [each for each in emissions_in(result.stdout) if abs(each.frequency + 3e5) < 5e3]
    assert [each.start for each in bursts][-2:] == approx([0.998, 1.498], abs=0.003)
    assert len(list(tmp_path.glob("kept/*meta"))) == len(emissions_in(result.stdout))
    assert result.returncode == 1 and "stopped sending" in result.stderr


def test_captures_hold_each_emissions_own_samples_up_to_a_cap(command, air):
    status, _, remarks = command("survey", RAW, "--directory", "kept", "--max-length", "0.2", "--post", "0.15")
    assert status == 0 and "5 captured" in remarks
    marked = []
    for path in Path("kept").glob("*.sigmf-meta"):
        metadata, samples = validated(path), np.fromfile(path.with_suffix(".sigmf-data"), np.complex64)
        first, (note,) = metadata["captures"][0]["core:global_index"], metadata["annotations"]
        assert (samples == air.samples[first:][: len(samples)]).all()
        assert (note["core:sample_start"], len(samples)) == (
            2000,
            min(302_000 + note["core:sample_count"], 10**6 - first),
        )
        marked.append(((first + 2000) / RATE, note["core:sample_count"] / RATE))
    expected = [(0.05, 0.01), (0.15, 0.01), (0.25, 0.01), (0.3, 0.2), (0.35, 0.01)]
    np.testing.assert_allclose(sorted(marked), expected, atol=WINDOW)
    status, _, remarks = command("survey", RAW, "--directory", "few", "--max-captures", "2")
    assert status == 0 and "2 captured, 3 not captured" in remarks and len(list(Path("few").iterdir())) == 4


@pytest.mark.parametrize("encoding", ["utf-8", "utf-8-sig", "utf-16"])
def test_only_what_is_new(command, air, encoding):
    Path("before.json").write_text(command("survey", RAW, "--json")[1], encoding)
    air.tone(0.3, 0.005, 101, 50).samples.tofile(RAW)
    _, output, remarks = command("survey", RAW, "--json", "--known", "before.json", "--directory", "kept")
    assert [each.start for each in emissions_in(output)] == approx([0.3], abs=WINDOW)
    assert "1, 5 known ones left out, 1 captured" in remarks


def test_stored_formats(command, air):
    assert (
        len(emissions_in(command("survey", RAW, "--json", "--known", STORED / "survey-1.json", "--csv", "e.csv")[1]))
        == 0
    )
    assert Path("e.csv").read_text().split() == (STORED / "emissions-1.csv").read_text().split()[:1]
    assert (STORED / "emitters-1.csv").read_text().split()[0] == ",".join(Emitter._fields)


def test_annotations_beside_raw_samples_and_again(command, air):
    Path("elsewhere").mkdir()
    found = emissions_in(command("survey", RAW, "--json", "--annotate", out := "elsewhere/a.sigmf-meta")[1], 0)
    np.testing.assert_allclose(boxes(out), [each[:4] for each in found], atol=1 / RATE)
    assert Path("elsewhere/a.sigmf-data").samefile(RAW)

    metadata = validated(out)
    metadata["annotations"][1]["core:label"] = "doorbell"
    metadata["annotations"].insert(1, OWN)
    Path(out).write_text(json.dumps(metadata))
    assert command("survey", out, "--annotate", out, "--gap", "0.1")[0] == 0
    assert [each["core:label"] for each in validated(out)["annotations"]].count("emission") == 3
    assert all(each in validated(out)["annotations"] for each in metadata["annotations"][1:3])


def test_a_recordings_own_annotations_offset_and_gaps_carry_over(command, air):
    about = {"core:datatype": "cf32_le", "core:sample_rate": RATE, "core:version": "1.2.0", "core:offset": 1000}
    captures = [
        {"core:sample_start": 1000 + sample, "core:frequency": 1e8, "core:datetime": f"2027-01-01T00:00:0{second}Z"}
        for sample, second in ((0, "0.000"), (400_000, "9.200"))
    ]
    text = json.dumps({"global": about | {"core:dataset": RAW}, "captures": captures, "annotations": [OWN]})
    Path("own.sigmf-meta").write_text(text)
    found = emissions_in(command("survey", "own.sigmf-meta", "--json", "--annotate", "new.sigmf-meta")[1], 0)
    assert (
        Path("own.sigmf-meta").read_text() == text
        and OWN in json.loads(Path("new.sigmf-meta").read_text())["annotations"]
    )
    assert found[-1].start == approx(9.35, abs=WINDOW)
    np.testing.assert_allclose(boxes("new.sigmf-meta"), [each[:4] for each in found], atol=1 / RATE)


def test_samples_that_sigmf_cannot_refer_to_are_copied(command, air):
    with wave.open("air.wav", "wb") as file:
        file.setparams((2, 2, int(RATE), 0, "NONE", ""))
        file.writeframes(np.rint(air.samples.view(np.float32) * 2**15).astype("<i2").tobytes())
    for _ in range(2):
        assert command("survey", "air.wav", "--annotate", "a.sigmf-meta")[0] == 0
        assert len(validated("a.sigmf-meta")["annotations"]) == 5
    assert boxes("a.sigmf-meta")[1][2] == approx(80 * BIN, abs=3 * BIN)
    assert np.fromfile("a.sigmf-data", np.complex64) == approx(air.samples, abs=1e-4)


@pytest.mark.parametrize(
    ("flags", "words"),
    [
        ("--annotate other.sigmf-meta", "does not describe these samples"),
        ("--annotate lone.sigmf-meta", "lone.sigmf-data holds other samples"),
        ("--annotate a.json", "must name a .sigmf-meta file"),
        (f"--csv {RAW}", "must name a .csv file"),
        ("--known other.sigmf-meta", 'no list of "emitters"'),
        ("--known absent.json", "No such file"),
        ("--gap -1", "gap must be 'auto' or from 0 to 60 s"),
        ("--max-bytes 1G", "goes with --directory only"),
        ("--directory kept --max-length 100", "at most 33.6 s"),
        ("--gain 3", "is not for a recording"),
    ],
)
def test_what_is_refused_at_once(command, air, flags, words):
    about = {"core:datatype": "cf32_le", "core:sample_rate": RATE}
    Path("other.sigmf-meta").write_text(text := json.dumps({"global": about, "annotations": [OWN]}))
    for name in ("other.sigmf-data", "lone.sigmf-data"):
        air.samples[::-1].tofile(name)
    status, output, message = command("survey", RAW, *flags.split())
    assert (status, output) == (1, "") and words in message and message.count("\n") == 1
    assert Path("other.sigmf-meta").read_text() == text


def test_a_file_of_nothing_valid_is_no_empty_band(command):
    np.full(100_000, np.nan, np.complex64).tofile(RAW)
    status, output, message = command("survey", RAW)
    assert (status, output) == (1, "") and "NaN" in message


def test_a_history_file_keeps_them_and_render_draws_them(command, air, application):
    from gnuradio.afterglow.ui.qt import QImage

    shutil.copy(STORED / "history-1.afterglow", "old.afterglow")
    assert not HistoryControl(Database(Path("old.afterglow"))).update().reports["detector"].found
    flags = "--json", "--history-file", "h.afterglow", "--history-interval", "0.002"
    found = emissions_in(command("survey", RAW, *flags)[1], 0)
    with closing(sqlite3.connect("h.afterglow")) as database:
        np.testing.assert_allclose(database.execute("SELECT * FROM emissions ORDER BY start").fetchall(), found)
    for source in (RAW, "h.afterglow"):
        for name, *flag in (["plain.png"], ["boxed.png", "--emissions"]):
            assert command("render", source, "-o", name, "--size", "800x600", *flag)[0] == 0
        differs = (
            (as_array(QImage("plain.png")) != as_array(QImage("boxed.png")))[:560].reshape(560, 800, -1).any(axis=2)
        )
        crossings = (np.diff(differs.astype(int), axis=0) > 0).sum(axis=0)  # a column through the bursts has eight
        assert 20 < (crossings == 8).sum() < 35 and not differs[:200].any()
