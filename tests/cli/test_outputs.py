"""No command writes over one of its inputs, nor over a recording or a history file without --force."""

import gzip
import json
import os
import re
import shutil
import subprocess
import sys

import numpy as np
import pytest
from files import CI16, NAME, WAVS, blue, metadata, tarred, write
from gnuradio.afterglow.cli import flags, main, outputs
from support import ROOT, noise, tone

STORED = ROOT / "tests" / "stored"
HISTORY = (STORED / "history-1.afterglow").read_bytes()
TABLE = b"99M,-20\n101M,-20\n"
SWEEP_LOG = b"2027-01-15, 08:00:00, 100000000, 100400000, 100000.00, 16, -50.0, -51.0, -52.0, -53.0\n" * 4


@pytest.fixture(autouse=True)
def folder(tmp_path):
    samples = noise(40_000, -60)
    samples[10_000:20_000] += tone(10_000, 0.25, -20)
    samples.tofile(tmp_path / NAME)
    for stem, data in (("own", samples.tobytes()), ("night", noise(5000).tobytes())):
        write(tmp_path / f"{stem}.sigmf-data", data)
        write(tmp_path / f"{stem}.sigmf-meta", metadata(datatype="cf32_le"))
    write(tmp_path / "cal.csv", TABLE)
    shutil.copy(STORED / "view-2.json", tmp_path / "view.png")
    return tmp_path


def contents(folder):
    return {path: path.read_bytes() for path in folder.rglob("*") if path.is_file()}


@pytest.fixture
def refused(command, folder):
    """Runs a command that must be refused before it says anything else or changes any file. Gives the message."""

    def run(line):
        before = contents(folder)
        status, out, error = command(*line.split())
        assert (status, out, error.count("\n")) == (1, "", 1), error
        assert contents(folder) == before
        return error

    return run


def test_every_argument_that_names_a_file_is_an_input_or_an_output(command):
    seen = set()
    (commands,) = (action.choices for action in main.parser()._actions if action.metavar == "COMMAND")
    for name, parser in commands.items():
        files = {
            action.dest
            for action in parser._actions
            if action.type is flags.path or re.search(r"FILE|FOLDER|PATH|SOURCE|OUT|\.[a-z]", str(action.metavar))
        }
        replaces = any(outputs.OUTPUTS[each].writing is outputs.Writing.REPLACES for each in files & {*outputs.OUTPUTS})
        assert ("--force" in command(name, "--help")[1]) == replaces, name
        seen |= files
    assert seen == {outputs.SOURCE, *outputs.INPUTS, *outputs.OUTPUTS}


@pytest.mark.parametrize("force", ["", "--force"])
@pytest.mark.parametrize(
    ("line", "cause"),
    [
        (f"survey {NAME} --correction cal.csv --csv cal.csv", "--csv must not name the file of --correction"),
        (f"survey {NAME} --known cal.csv --csv cal.csv", "--known"),
        (f"measure {NAME} --sweep 99.6M 100.4M --correction cal.csv --csv cal.csv", "--correction"),
        (f"watch {NAME} --sweep 99.6M 100.4M --mask cal.csv --csv cal.csv", "--mask"),
        (f"watch {NAME} --learn 1ms --correction cal.csv --save-mask cal.csv", "--correction"),
        (f"watch {NAME} --mask cal.csv --history-file cal.csv", "--mask"),
        (f"render {NAME} --view view.png -o view.png", "--view"),
        (f"serve {NAME} --key cal.csv --csv cal.csv", "--key"),
        ("live --view cal.csv --csv cal.csv", "--view"),
        ("demo --correction cal.csv --picture cal.csv", "--correction"),
        ("cut own.sigmf-meta -o own.sigmf-data", "the recording itself"),
        ("cut own -o own.sigmf", "the recording itself"),
        (f"watch {NAME} --learn 1ms --sweep 99.6M 100.4M --save-mask a.csv --csv ./a.csv", "both name"),
        (f"survey {NAME} --annotate a.sigmf-meta --history-file a.sigmf-data", "both name"),
        ("survey own --center-frequency 5M --annotate own.sigmf-meta", "give --annotate a new name\n"),
    ],
)
def test_no_output_names_an_input_or_another_output(refused, line, cause, force):
    assert cause in refused(f"{line} {force}")


@pytest.mark.parametrize("spelling", ["link.csv", "hard.csv", "deep/../cal.csv", "here/cal.csv", "~/cal.csv"])
def test_by_any_link_or_spelling(refused, folder, monkeypatch, spelling):
    monkeypatch.setenv("HOME", str(folder))
    (folder / "deep").mkdir()
    (folder / "link.csv").symlink_to("cal.csv")
    (folder / "here").symlink_to(".")
    os.link(folder / "cal.csv", folder / "hard.csv")
    assert "must not name" in refused(f"survey {NAME} --correction cal.csv --csv {spelling} --force")
    assert "must not name" in refused(f"survey {NAME} --correction {spelling} --csv cal.csv --force")


def test_a_key_in_a_folder_of_viewers(refused, folder):
    (folder / "viewers").mkdir()
    (folder / "a.csv").symlink_to(write(folder / "viewers" / "a.key", b"a key"))
    assert "--viewers" in refused(f"serve {NAME} --viewers viewers --csv a.csv")


@pytest.mark.parametrize(
    ("files", "source"),
    [
        ({"a.iq": CI16, "a.sigmf-meta": metadata()}, "a.iq"),
        ({"b.bin": CI16, "a.sigmf-meta": metadata(dataset="b.bin")}, "a.sigmf-meta"),
        ({"a.C16": CI16, "a.TXT": b"sample_rate=500000\n"}, "a.C16"),
        ({"a.C16": CI16, "a.TXT": b"sample_rate=500000\n"}, "a.TXT"),
        ({"a.det": CI16, "a.tmp": blue(detached=True)}, "a.det"),
        ({"a.sigmf-data.gz": gzip.compress(CI16), "a.sigmf-meta.gz": gzip.compress(metadata())}, "a.sigmf-meta.gz"),
    ],
)
def test_every_file_of_the_source_is_an_input(refused, folder, files, source):
    for name, data in files.items():
        (folder / f"to_{name}.png").symlink_to(write(folder / name, data))
    for name in files:
        assert "the recording itself" in refused(f"render {source} -o to_{name}.png --force")
    if any("sigmf" in name for name in files):
        assert "the recording itself" in refused(f"cut {source} -o a --force")


def test_redirected_streams_are_inputs_and_outputs(folder):
    def error_of(line, **streams):
        program = [sys.executable, "-m", "gnuradio.afterglow", *line.split()]
        return subprocess.run(program, cwd=folder, stderr=subprocess.PIPE, text=True, check=False, **streams).stderr

    before = contents(folder)
    with open(folder / "own.sigmf-data", "rb") as samples, open(folder / "cal.csv", "ab") as table:
        assert "recording itself" in error_of("cut - --format cf32 --sample-rate 1M -o own --force", stdin=samples)
        assert "standard output must not" in error_of(f"measure {NAME} --correction cal.csv", stdout=table)
    assert contents(folder) == before


@pytest.mark.parametrize("missing", [None, "night.sigmf-meta", "night.sigmf-data"])
@pytest.mark.parametrize(("line", "samples"), [("cut own --duration 1ms -o", 2000), ("survey own --annotate", 40_000)])
def test_another_recording_is_replaced_only_by_force(command, refused, folder, missing, line, samples):
    if missing:
        (folder / missing).unlink()
    assert "--force" in refused(f"{line} night.sigmf-meta")
    assert command(*line.split(), "night.sigmf-meta", "--force")[0] == 0
    assert json.loads(command("measure", "night", "--json")[1])["samples"] == samples


def test_force_replaces_a_link_to_samples_and_not_the_samples(command, folder):
    assert command("survey", NAME, "--annotate", "found.sigmf-meta")[0] == 0
    samples = (folder / NAME).read_bytes()
    assert command("cut", "night", "-o", "found", "--force")[0] == 0
    assert (folder / NAME).read_bytes() == samples


KEPT = {
    "history": HISTORY,
    "raw": CI16,
    "quiet bytes": bytes([127, 128, 126, 129] * 500),
    "wav": WAVS["float"][0],
    "blue": blue(),
    "archive": tarred({"a.sigmf-meta": metadata(), "a.sigmf-data": CI16}),
    "compressed": gzip.compress(CI16),
    "sweep log": SWEEP_LOG,
}


@pytest.mark.parametrize("kind", KEPT)
def test_a_recording_of_any_format_is_known_under_any_name(command, refused, folder, kind):
    write(folder / "a.csv", KEPT[kind])
    write(folder / "a.png", KEPT[kind])
    for line in (f"survey {NAME} --csv a.csv", f"render {NAME} -o a.png", "demo --picture a.png"):
        assert re.search("would replace the (recording|history file) a.*--force", refused(line))
    if kind != "history":
        assert "not a history file" in refused(f"survey {NAME} --history-file a.csv --force")
    assert command("survey", NAME, "--csv", "a.csv", "--force")[0] == 0
    assert (folder / "a.csv").read_text().startswith("start")


def test_tables_and_pictures_are_replaced_and_histories_and_annotations_go_on(application, command, folder):
    shutil.copy(STORED / "0f5c085" / "export.png", folder / "a.png")
    assert command("render", NAME, "-o", "a.png", "--size", "600x400")[0] == 0
    write(folder / "a.csv", b"old")
    for _ in range(2):
        line = "survey own.sigmf-data --csv a.csv --annotate own.sigmf-meta --history-file a.afterglow"
        assert command(*line.split())[0] == 0
    assert len(json.loads((folder / "own.sigmf-meta").read_text())["annotations"]) == 1


def test_a_cut_beside_its_raw_source_can_be_made_again(command, folder):
    stem = NAME.removesuffix(".cf32")
    assert command("cut", NAME, "-o", stem)[0] == 0
    assert command("cut", NAME, "-o", stem, "--duration", "1ms", "--force")[0] == 0
    assert len(np.fromfile(folder / f"{stem}.sigmf-data", np.complex64)) == 1000


def test_a_refused_companion_install_leaves_the_registered_blocks(command, refused, folder, monkeypatch):
    monkeypatch.setattr("gnuradio.grc.core.Config.Config.hier_block_lib_dir", str(folder / "blocks"))
    assert command("companion", "install")[0] == 0
    write(min((folder / "blocks").iterdir()), b"id: mine\n")
    assert "is not ours" in refused("companion install")
