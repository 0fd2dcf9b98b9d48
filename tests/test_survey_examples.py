"""The examples that survey a recording and a folder, on the demo's packets."""

import csv
import json
import sys

import numpy as np
from matplotlib.image import imread
from pytest import approx
from support import ROOT, run, succeed

EXAMPLES = ROOT / "examples"
REMOTE = 433.87e6  # Hz; it sends every 0.25 s from 0.1 s on
SENSOR = 433.99e6  # every 0.75 s from 0.2 s on

# Runs the script that is its first argument, and notes where the cluster listens just before it is left.
NOTING_LISTENERS = """
import json, pathlib, runpy, sys
import distributed, psutil

leave = distributed.Client.__exit__

def note_and_leave(*arguments):
    processes = [psutil.Process(), *psutil.Process().children(recursive=True)]
    sockets = [each for process in processes for each in process.connections("tcp")]
    hosts = [each.laddr.ip for each in sockets if each.status == psutil.CONN_LISTEN]
    pathlib.Path("listeners.json").write_text(json.dumps(hosts))
    return leave(*arguments)

distributed.Client.__exit__ = note_and_leave
del sys.argv[0]
runpy.run_path(sys.argv[0], run_name="__main__")
"""


def column(rows, name):
    return [float(row[name]) for row in rows]


def test_a_recording_is_surveyed_plotted_and_tabled(command, tmp_path):
    command("demo", "--scene", "packets", "--duration", 1, "--save", "a.sigmf-meta")
    printed = succeed(sys.executable, EXAMPLES / "survey_recording.py", "a.sigmf-meta", cwd=tmp_path, MPLBACKEND="agg")

    emissions = list(csv.DictReader((tmp_path / "emissions.csv").read_text().splitlines()))
    assert column(emissions, "start") == approx([0.1, 0.2, 0.35, 0.6, 0.85, 0.95], abs=0.004)
    assert column(emissions, "frequency") == approx([REMOTE, SENSOR, REMOTE, REMOTE, REMOTE, SENSOR], abs=2e3)
    emitters = list(csv.DictReader(",".join(line.split()) for line in printed.splitlines()))
    assert column(emitters, "count") == [4, 2]
    red, green, _, _ = np.moveaxis(imread(tmp_path / "survey.png")[400:], 2, 0)
    assert (green > red + 0.3).any()  # which only a box is, in the lower half


def test_a_folder_is_surveyed_on_a_private_cluster_despite_a_bad_file(command, tmp_path):
    folder = tmp_path / "my recordings"
    folder.mkdir()
    command("demo", "--scene", "packets", "--duration", 1, "--save", folder / "a.sigmf-meta")
    (folder / "b.sigmf-meta").write_text("{")
    command("demo", "--scene", "packets", "--duration", 2, "--save", folder / "c.sigmf-meta")
    result = run(sys.executable, "-c", NOTING_LISTENERS, EXAMPLES / "survey_folder.py", folder.name, cwd=tmp_path)

    emitters = list(csv.DictReader(result.stdout.splitlines()))
    names = [row["recording"] for row in emitters]
    assert names == [f"{folder.name}/{name}.sigmf-meta" for name in "aacc"], result.stderr
    assert column(emitters, "frequency") == approx([REMOTE, SENSOR] * 2, abs=2e3)
    assert column(emitters, "count") == [4, 2, 8, 3]
    assert float(emitters[2]["duty"]) == approx(0.08, abs=0.01)  # so what was watched has come back as well
    assert result.returncode == 1
    assert "b.sigmf-meta: " in result.stderr
    assert set(json.loads((tmp_path / "listeners.json").read_text())) == {"127.0.0.1"}
