"""A setting is declared once, and the files that scripts/generate.py writes from the declarations are current."""

import re
import shutil
import sys

import pytest
import yaml
from support import GRCC, ROOT, script, succeed

GENERATED = [
    "grc/afterglow_sink.block.yml",
    "grc/afterglow_qt_sink.block.yml",
    "docs/reference/keywords.md",
    "docs/reference/flags.md",
]

TOY_KEYWORD = """
    toy_time: float = setting(0.25, Number(0, 9, SECONDS), "How long the toy spins.", restarts=True)
"""
TOY_IN_THE_DETECTOR = """
    toy_level: float = setting(-3.0, Number(-9, 0, DECIBELS), "How loud the toy hums.")
"""


def copy_of_the_checkout(folder):
    for name in ("python", "kernels", "scripts"):
        shutil.copytree(ROOT / name, folder / name, symlinks=True)
    for name in ("grc", "docs/reference"):
        (folder / name).mkdir(parents=True)
    return folder


def generate(checkout):
    succeed(sys.executable, checkout / "scripts" / "generate.py")


def test_the_generated_files_are_current(tmp_path):
    generate(copy_of_the_checkout(tmp_path))
    for name in GENERATED:
        is_current = (ROOT / name).read_text("utf-8") == (tmp_path / name).read_text("utf-8")
        assert is_current, f"{name} is out of date; run scripts/generate.py"


def flags_on_the_page(name):
    """The flags that a reader of the page finds for a command: in its own table, and by following its links."""
    _, *parts = re.split(r"(?m)^##+ (.*)", (ROOT / "docs/reference/flags.md").read_text("utf-8"))
    sections = dict(zip(parts[::2], parts[1::2], strict=True))
    own = sections[f"afterglow {name}"]
    usages = re.findall(r"(?m)^\| `(.*?)`", own)
    for title in re.findall(r"\[([a-z ]+)\]\(#", own):
        rows = re.findall(r"(?m)^\| `(.*?)`.* \| (Only|Not|)(.*) \|$", sections[title.capitalize()])
        usages += [usage for usage, word, names in rows if (f"`{name}`" in names) == (word == "Only")]
    return sorted(re.findall(r"--[\w-]+", " ".join(usages)))


def test_the_page_of_flags_gives_each_command_those_of_its_help(command):
    names = re.findall(r"(?m)^    (\w+)", command("--help")[1])
    assert "survey" in names
    for name in names:
        usages = re.findall(r"(?m)^  (-.*?)(?:  |$)", command(name, "--help")[1])
        in_help = set(re.findall(r"--[\w-]+", " ".join(usages))) - {"--help"}
        assert flags_on_the_page(name) == sorted(in_help), name


@pytest.fixture(scope="module")
def toy_checkout(tmp_path_factory):
    """A checkout with two lines more in the detector's settings: a keyword, and a setting of `EmissionDetector`."""
    checkout = copy_of_the_checkout(tmp_path_factory.mktemp("toy"))
    path = checkout / "python/afterglow/stages/detector/settings.py"
    source = path.read_text("utf-8")
    source = source.replace("\n    detector:", TOY_KEYWORD + "    detector:")
    source = source.replace("\n    min_snr:", TOY_IN_THE_DETECTOR + "    min_snr:")
    path.write_text(source, "utf-8")
    generate(checkout)
    return checkout


def run_in(checkout, source):
    script(source, cwd=checkout, PYTHONPATH=checkout / "python")


def test_a_new_setting_has_a_check_and_a_setter_and_reaches_a_viewer(toy_checkout):
    source = """
        import numpy as np
        import pytest
        from gnuradio import afterglow
        with afterglow.Analyzer(1e6, serve=afterglow.Server("ipc://toy", allow_control=True)) as analyzer:
            with pytest.raises(ValueError, match="toy_time must be from 0 to 9 s, not 10"):
                analyzer.set_toy_time(10)
            analyzer.feed(np.ones(4096))
            assert analyzer.frame().spectra
            analyzer.set_toy_time(2)
            assert not analyzer.frame().spectra
            with afterglow.connect("ipc://toy") as sensor:
                assert sensor.settings.toy_time == 2
                sensor.set_toy_time(3)
                sensor.set_detector(afterglow.EmissionDetector(toy_level=-4))
            assert (analyzer.settings.toy_time, analyzer.settings.detector.toy_level) == (3, -4)
    """
    run_in(toy_checkout, source)


def test_a_new_setting_has_a_flag(toy_checkout):
    source = """
        import argparse
        from gnuradio.afterglow.cli import detector_flags, flags
        parser = argparse.ArgumentParser()
        flags.add_settings(parser, flags.ANALYSIS)
        detector_flags.add_arguments(parser)
        options = parser.parse_args(["--toy-time", "50ms", "--toy-level=-4dB"])
        assert flags.given(options) == {"toy_time": 0.05}
        assert detector_flags.keywords(options)["detector"].toy_level == -4
    """
    run_in(toy_checkout, source)


def test_a_new_setting_has_a_field_in_companion(toy_checkout):
    flowgraph = yaml.safe_load((ROOT / "examples" / "no_display.grc").read_text())
    (sink,) = [block for block in flowgraph["blocks"] if block["id"] == "afterglow_sink"]
    sink["parameters"] |= {"toy_time": "spin", "detector": "True", "toy_level": "-spin"}
    flowgraph["blocks"].append({"name": "spin", "id": "variable", "parameters": {"value": "2"}, "states": {}})
    (toy_checkout / "toy.grc").write_text(yaml.safe_dump(flowgraph))
    succeed(GRCC, "-o", toy_checkout, toy_checkout / "toy.grc", GRC_BLOCKS_PATH=toy_checkout / "grc", HOME=toy_checkout)
    source = f"""
        from no_display import no_display
        flowgraph = no_display()
        sink = flowgraph.{sink["name"]}
        assert (sink.settings.toy_time, sink.settings.detector.toy_level) == (2, -2)
        flowgraph.set_spin(3)
        assert (sink.settings.toy_time, sink.settings.detector.toy_level) == (3, -3)
    """
    run_in(toy_checkout, source)
    assert "label: Toy Time (s)" in (toy_checkout / "grc" / "afterglow_qt_sink.block.yml").read_text("utf-8")


def test_a_new_setting_has_a_row_in_the_manual(toy_checkout):
    keywords = (toy_checkout / "docs/reference/keywords.md").read_text("utf-8")
    assert "| `toy_time` | 0.25 | from 0 to 9 s | `--toy-time` | How long the toy spins. A change restarts" in keywords
    assert "| `toy_level` | -3 | from -9 to 0 dB | `--toy-level` | How loud the toy hums. |" in keywords
    flags = (toy_checkout / "docs/reference/flags.md").read_text("utf-8")
    assert flags.count("| `--toy-time SECONDS` | how long the toy spins (default: 0.25) |") == 1
