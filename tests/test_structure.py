"""Imports run one way, and the public surface is what it was."""

import ast
import dataclasses
import re

import pytest
from gnuradio import afterglow, gr
from gnuradio.afterglow.settings import Settings
from support import ROOT

PACKAGE = ROOT / "python" / "afterglow"
# Each layer, and those that it may import. Everything else is a plain module.
LAYERS = {"opencl": set(), "ui": set(), "engine": {"opencl"}, "analyzer": {"engine", "opencl"}}
LAYERS["blocks"] = {"engine", "opencl", "ui"}
LAYERS["fosphor"] = LAYERS["cli"] = {"blocks", *LAYERS["blocks"]}
LAYERS["__main__"] = {"cli"}


@pytest.mark.parametrize("path", sorted(PACKAGE.rglob("*.py")), ids=lambda path: str(path.relative_to(PACKAGE)))
def test_imports_run_one_way(path):
    parts = path.relative_to(PACKAGE).with_suffix("").parts
    for node in ast.walk(ast.parse(path.read_text("utf-8"))):
        if isinstance(node, ast.ImportFrom) and node.level == len(parts):
            names = [node.module.split(".")[0]] if node.module else [alias.name for alias in node.names]
            assert set(names) & set(LAYERS) <= LAYERS.get(parts[0], set())


LIBRARIES = {"pyopencl": {"opencl"}, "PyQt5": {"ui", "blocks", "fosphor", "cli"}, "pyqtgraph": {"ui"}}
LIBRARIES |= dict.fromkeys(("gnuradio", "pmt", "SoapySDR"), frozenset({"blocks", "fosphor", "cli"}))


def test_each_library_stays_in_its_layers():
    for path in PACKAGE.rglob("*.py"):
        layer = path.relative_to(PACKAGE).parts[0]
        for library in re.findall(r"^\s*(?:from|import) (\w+)", path.read_text("utf-8"), re.MULTILINE):
            assert layer in LIBRARIES.get(library, {layer}), (path, library)


def test_what_is_public():
    """All of it stays, so nothing may slip in or out."""

    def public(thing, base=object):
        return {name for name in set(dir(thing)) - set(dir(base)) if not name.startswith("_")}

    classes = "Analyzer DensityTrigger Frame MaskTrigger qt_sink_c qt_sink_f sink_c sink_f"
    assert public(afterglow) == {*classes.split(), "fosphor", "measure"}
    assert public(afterglow.Analyzer) == {"close", "events", "feed", "frame", "reset", "settings"}
    setters = {f"set_{field.name}" for field in dataclasses.fields(Settings)}
    ours = public(afterglow.qt_sink_c, gr.sync_block) - setters - {"to_basic_block"}
    assert ours == {"events", "frame", "reset", "settings", "widget"}
    assert public(afterglow.MaskTrigger([(0, 0), (1, 0)])) == {
        *("mask", "holdoff", "pre", "post", "directory", "max_captures", "max_bytes")
    }
