"""Programs, flags, flowgraphs and files of every release still work. helpers/release.py records a release."""

import json
import re
import shlex

import numpy as np
import pytest
import release
from gnuradio.afterglow.ui.qt import QImage
from pytest import approx
from support import GRCC, ROOT, blocks_of, check_snippet, script, succeed

RELEASES = [path.parent for path in sorted(ROOT.glob("tests/stored/*/interface.txt"))]
pytestmark = pytest.mark.parametrize("stored", RELEASES, ids=lambda folder: folder.name)


def test_every_name_argument_flag_and_parameter_is_still_there(stored):
    assert set((stored / "interface.txt").read_text().splitlines()) - release.interface() == set()


def test_its_manuals_snippets_print_the_same(stored, tmp_path):
    for snippet in blocks_of(stored / "snippets.md", "python"):
        check_snippet(snippet, tmp_path)


def test_its_manuals_commands_are_understood(stored, command, monkeypatch):
    for line in blocks_of(stored / "snippets.md", "sh")[0].splitlines():
        _, name, *arguments = shlex.split(line)
        monkeypatch.setattr(f"gnuradio.afterglow.cli.{name}.run", lambda _: print("ran"))
        assert command(name, *arguments)[:2] == (0, "ran\n"), line


def test_its_flowgraph_runs_with_every_parameter(stored, home):
    succeed(GRCC, "-o", home, stored / "every_parameter.grc", GRC_BLOCKS_PATH=ROOT / "grc", HOME=home)
    source = """
        from PyQt5.QtWidgets import QApplication
        from gnuradio import afterglow
        from pytest import approx
        from support import wait_until
        application = QApplication([])
        from every_parameter import every_parameter
        flowgraph = every_parameter()
        flowgraph.start()
        flowgraph.show()

        settings = dict(sample_rate=2e6, center_frequency=100e6, fft_size=64, overlap=0.5, window="hann")
        settings |= dict(reference_level=-5, db_per_div=8, level_offset=-10, persistence=2, average_time=0.2)
        settings |= dict(waterfall_span=3, waterfall_detector="average", frame_rate=30, on_overload="skip")
        options = dict(holdoff=0.02, pre=0.002, post=0.003, directory="captures", max_captures=1, max_bytes=100_000)
        mask = afterglow.MaskTrigger([(99e6, -40), (101e6, -40)], **options)
        box = afterglow.DensityTrigger((100.2e6, 100.3e6), (-35, -25), 0.25, 0.001, **options)
        for sink, trigger in ((flowgraph.plain, mask), (flowgraph.analyser, box)):
            assert vars(sink.settings).items() >= (settings | dict(trigger=trigger, follow_tags=True)).items()
            wait_until(lambda: sink.frame().spectra > 500, step=application.processEvents)
            (event,) = sink.events()
            assert (event.frequency, event.level) == approx((100.25e6, -30), abs=0.05) and event.path.exists()
        assert flowgraph.store.num_messages() > 1 and flowgraph.analyser.widget().windowTitle() == "A tone"
        flowgraph.close()
    """
    script(source, cwd=home, XDG_CONFIG_HOME=home)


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
    for name in then.keys() - {("sigmf", "core:datetime"), ("sigmf", "core:recorder")}:
        if name == "density":  # a level at a row's edge may count on either side
            assert np.abs(now[name].cumsum(axis=0) - then[name].cumsum(axis=0))[100:].mean() < 1e-3
        elif isinstance(then[name], np.ndarray):
            above_rounding = then[name] > -110
            assert now[name][above_rounding] == approx(then[name][above_rounding], abs=0.01), name
        else:
            assert now[name] == approx(then[name]), name
