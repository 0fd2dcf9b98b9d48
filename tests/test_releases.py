"""Programs, flags, flowgraphs and files of every release still work. helpers/release.py records a release."""

import argparse
import json
import re
import shlex
import shutil
import sqlite3
from contextlib import closing

import numpy as np
import pytest
import release
import yaml
from gnuradio import afterglow
from gnuradio.afterglow.ui.qt import QImage
from pytest import approx
from support import GRCC, ROOT, blocks_of, check_snippet, script, succeed

RELEASES = [path.parent for path in sorted(ROOT.glob("tests/stored/*/interface.txt"))]

# The defaults that were changed on purpose, as CHANGELOG.md tells: each keyword's old value and its new one.
# The changes to `post`, `duty` and `period` alter nothing that is stored: each `post` there is over two windows and a
# hop, and a stored survey is only read.
CHANGED_DEFAULTS = {"follow_tags": (False, "auto"), "gap": (0.002, "auto")}


@pytest.fixture(params=RELEASES, ids=lambda folder: folder.name)
def stored(request):
    return request.param


def stored_files(name):
    """Runs a test for each release that has a file of that name."""
    paths = sorted(ROOT.glob(f"tests/stored/*/{name}"))
    return pytest.mark.parametrize("path", paths, ids=lambda path: path.parent.name)


def test_every_name_argument_flag_and_parameter_is_still_there(stored):
    interface = (stored / "interface.txt").read_text()
    for keyword, (old, new) in CHANGED_DEFAULTS.items():
        interface = re.sub(rf" {keyword} = {re.escape(repr(old))}(?=[,\n])", f" {keyword} = {new!r}", interface)
    assert set(interface.splitlines()) - release.interface() == set()


def test_its_manuals_snippets_print_the_same(stored, tmp_path):
    for snippet in blocks_of(stored / "snippets.md", "python"):
        check_snippet(snippet, tmp_path)


def test_its_manuals_commands_are_understood(stored, command, monkeypatch):
    """Each is parsed and checked as ever, but not run, since it may need a radio, a sensor or hours."""
    parse = argparse.ArgumentParser.parse_args

    def parse_for_a_dry_run(parser, arguments):
        options = parse(parser, arguments)
        options.run = lambda _: print("ran")
        return options

    monkeypatch.setattr(argparse.ArgumentParser, "parse_args", parse_for_a_dry_run)
    for line in blocks_of(stored / "snippets.md", "sh")[0].splitlines():
        _, name, *arguments = shlex.split(line.partition(" > ")[0], comments=True)
        assert command(name, *arguments)[:2] == (0, "ran\n"), line


def test_its_flowgraph_has_every_parameter(stored):
    offered = re.findall(r"(?m)^(afterglow_\w+): (\w+) = ", (stored / "interface.txt").read_text())
    flowgraph = yaml.safe_load((stored / "every_parameter.grc").read_text())
    used = {(block["id"], name) for block in flowgraph["blocks"] for name in block["parameters"]}
    assert used >= set(offered)


# What each release's every_parameter.grc sets beyond what they all do, and the checks that only it needs.
FLOWGRAPH_CHECKS = {
    "0f5c085": """
        check(flowgraph.plain, trigger=mask, fft_size=64, follow_tags=True)
        check(flowgraph.analyser, trigger=box, fft_size=64, follow_tags=True)
    """,
    "5d004ca": """
        settings |= dict(fft_size=128, resolution_bandwidth=25e3, band=(99.1e6, 100.9e6), settle_time=0.001, rewind=0.5)
        settings |= dict(correction=((90e6, 0), (99e6, 0), (101e6, 0), (110e6, 3)))
        settings |= dict(detector=afterglow.EmissionDetector(false_alarms=2, gap=0.004, min_snr=6))
        for name, own in (
            ("plain", dict(trigger=mask, inputs=1, follow_tags=True)),
            ("analyser", dict(trigger=box, inputs=2, follow_tags=False)),
        ):
            server = afterglow.Server(f"ipc://{name}", "test-sensor.key_secret", "test-viewer.key", allow_control=True)
            file = afterglow.HistoryFile(f"{name}.afterglow", interval=0.1, max_bytes=1_000_000)
            check(getattr(flowgraph, name), serve=server, history_file=file, **own)
            assert file.path.exists()
        assert flowgraph.analyser.frame(input=1).max_hold.max() == approx(-30, abs=0.05)

        wait_until(lambda: flowgraph.panorama.frame().spectra)
        expected = dict(spectrum_rate=50, unit="power", sweep=(99e6, 101e6), sweep_offset=10e3)
        assert vars(flowgraph.panorama.settings).items() >= expected.items()
    """,
}


def test_its_flowgraph_runs_with_every_parameter(stored, home):
    for key in stored.glob("*.key*"):
        shutil.copy(key, home)
    succeed(GRCC, "-o", home, stored / "every_parameter.grc", GRC_BLOCKS_PATH=ROOT / "grc", HOME=home)
    source = f"""
        from PyQt5.QtWidgets import QApplication
        from gnuradio import afterglow
        from pytest import approx
        from support import wait_until
        application = QApplication([])
        from every_parameter import every_parameter
        flowgraph = every_parameter()
        flowgraph.start()
        flowgraph.show()

        settings = dict(sample_rate=2e6, center_frequency=100e6, overlap=0.5, window="hann")
        settings |= dict(reference_level=-5, db_per_div=8, level_offset=-10, persistence=2, average_time=0.2)
        settings |= dict(waterfall_span=3, waterfall_detector="average", frame_rate=30, on_overload="skip")
        options = dict(holdoff=0.02, pre=0.002, post=0.003, directory="captures", max_captures=1, max_bytes=100_000)
        mask = afterglow.MaskTrigger([(99e6, -40), (101e6, -40)], **options)
        box = afterglow.DensityTrigger((100.2e6, 100.3e6), (-35, -25), 0.25, 0.001, **options)

        def check(sink, **own):
            assert vars(sink.settings).items() >= (settings | own).items()
            wait_until(lambda: sink.frame().spectra > 500, step=application.processEvents)
            (event,) = sink.events()
            assert (event.frequency, event.level) == approx((100.25e6, -30), abs=0.05) and event.path.exists()
        {FLOWGRAPH_CHECKS[stored.name]}
        assert flowgraph.store.num_messages() > 1 and flowgraph.analyser.widget().windowTitle() == "A tone"
        flowgraph.close()
    """
    script(source, cwd=home, XDG_CONFIG_HOME=home)


@stored_files("history.afterglow")
def test_its_history_file_opens_and_is_continued(path, tmp_path):
    copy = shutil.copy(path, tmp_path)

    def check_the_first_second():
        with afterglow.open_history(copy) as history:
            picture = history.spectrogram(0, 1, rows=4)
        assert picture.levels.max() == approx(-30, abs=0.1)
        assert picture.frequencies[picture.levels.max(axis=0).argmax()] == approx(1.008e6)
        with closing(sqlite3.connect(copy)) as database:
            events = database.execute("SELECT time, frequency FROM events WHERE time < 1").fetchall()
            emissions = database.execute("SELECT start, frequency FROM emissions WHERE start < 1").fetchall()
        for records in (events, emissions):
            times, frequencies = zip(*records, strict=True)
            assert times == approx((0.25, 0.5, 0.75), abs=0.001)
            assert frequencies == approx((1.008e6,) * 3, abs=1e3)

    check_the_first_second()
    release.store_history(tmp_path)
    check_the_first_second()
    with afterglow.open_history(copy) as history:
        assert history.spectrogram(1.1, history.stop, rows=1).levels.max() == approx(-30, abs=0.1)


@stored_files("test-sensor.key")
def test_its_keys_let_a_viewer_in(path, serve):
    keys = path.parent
    analyzer, address = serve(key=keys / "test-sensor.key_secret", viewers=[keys / "test-viewer.key"])
    analyzer.feed(np.full(10_000, 0.1))
    with afterglow.connect(address, key=keys / "test-viewer.key_secret", sensor_key=path) as sensor:
        assert sensor.frame().max_hold.max() == approx(-20, abs=0.1)


def test_its_capture_opens(stored, command):
    status, out, _ = command("measure", stored / "capture.sigmf-meta", "--fft-size", 64, "--json")
    report = json.loads(out)
    assert (status, report["samples"], report["sample_rate"], report["center_frequency"]) == (0, 1000, 1e6, 100e6)
    assert report["max_hold_peaks"][0] == {"frequency": approx(100.25e6, abs=1e3), "level": approx(-20, abs=0.1)}


def test_what_reads_its_exports_and_captures_reads_todays(stored, tmp_path, application):
    """Every field is still there, with the same value."""
    release.store_files(tmp_path)

    def contents(folder):
        lines = (folder / "export.csv").read_text().splitlines()
        table = np.genfromtxt([line for line in lines if line[0] != "#"], delimiter=",", names=True)
        saved, meta = dict(np.load(folder / "export.npz")), json.loads((folder / "capture.sigmf-meta").read_text())
        facts = {
            "csv": dict(re.findall(r"# (\w+): (.*)", "\n".join(lines))),
            "png": json.loads(QImage(str(folder / "export.png")).text("Description")),
            **{name: json.loads(str(saved.pop(name))) for name in ("settings", "units")},
            "sigmf": meta["global"] | meta["captures"][0] | meta["annotations"][0],
        }
        values = {(part, name): value for part in facts for name, value in facts[part].items()}
        values["capture"] = np.fromfile(folder / "capture.sigmf-data", np.float32)
        return values | saved | {name: table[name] for name in table.dtype.names}

    then, now = contents(stored), contents(tmp_path)
    for keyword, (old, new) in CHANGED_DEFAULTS.items():
        for name in then.keys() & {("csv", keyword), ("png", keyword), ("settings", keyword)}:
            assert str(then[name]) == str(old)
            then[name] = new
    for name in then.keys() - {("sigmf", "core:datetime"), ("sigmf", "core:recorder")}:
        if name == "density":  # a level at a row's edge may count on either side
            assert np.abs(now[name].cumsum(axis=0) - then[name].cumsum(axis=0))[100:].mean() < 1e-3
        elif isinstance(then[name], np.ndarray):
            above_rounding = then[name] > -110
            assert now[name][above_rounding] == approx(then[name][above_rounding], abs=0.01), name
        else:
            assert now[name] == approx(then[name]), name
