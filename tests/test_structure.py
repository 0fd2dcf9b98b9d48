"""Imports run one way, private names stay private, and the public surface is what it was."""

import ast
import dataclasses
import graphlib
import importlib.util

import pytest
from gnuradio import afterglow, gr
from support import ROOT

PACKAGE = ROOT / "python" / "afterglow"
TREES = {
    ".".join(path.relative_to(PACKAGE).with_suffix("").parts): ast.parse(path.read_text("utf-8"))
    for path in sorted(PACKAGE.rglob("*.py"))
}

# Each folder or module at the root, and what it may import besides `core`.
ANALYSIS = {"signals", "opencl", "formats", "stages", "past", "analysis", "frame", "remote", "web", "runtime"}
LAYERS = {
    "__init__": set(),
    "core": set(),
    "opencl": set(),
    "formats": {"__init__"},
    "signals": set(),
    "plot": {"signals"},
    "past": {"formats", "plot", "signals"},
    "analysis": {"opencl", "past"},
    "stages": {"formats", "opencl", "past", "signals"},
    "frame": {"stages", "analysis", "plot"},
    "transmitter": {"formats", "past", "frame"},
    "measure": {"frame", "stages", "transmitter"},
    "autoscale": {"frame"},
    "remote": {"formats", "stages", "past", "analysis", "frame", "signals"},
    "web": {"signals", "stages", "past", "remote", "ui"},  # of the display, only the texts that need no Qt
    "runtime": ANALYSIS,
    "analyzer": {"runtime"},
    "ui": {"formats", "stages", "past", "analysis", "frame", "measure", "autoscale", "signals", "transmitter"},
    "blocks": ANALYSIS | {"ui"},
    "sources": ANALYSIS | {"blocks"},
    "fosphor": ANALYSIS | {"blocks", "ui"},
    "recording": ANALYSIS | {"sources", "autoscale"},
    "cli": ANALYSIS | {"__init__", "measure", "autoscale", "sources", "ui", "plot", "transmitter"},
    "__main__": {"cli"},
}
LIBRARIES = {
    "pyopencl": ("opencl",),
    "SoapySDR": ("sources.radio",),
    "zmq": ("remote", "web.front"),
    "matplotlib": ("plot",),
}
LIBRARIES |= {"aiohttp": ("web.site", "web.server", "web.connection")}
LIBRARIES |= dict.fromkeys(("PyQt5", "PyQt6", "PySide6", "pyqtgraph"), ("ui.qt",))
LIBRARIES |= dict.fromkeys(("gnuradio", "pmt"), ("blocks", "fosphor", "sources.radio", "cli.companion", "ui.speaker"))
# Underscores that are not ours: a named tuple's, and what libraries offer in no other way.
FOREIGN = {"_make", "_replace", "_asdict", "_fields", "_exit", "_impl", "_set_arg_buf", "_fill_text"}


def imports(module):
    """Those inside functions and for type checkers too. Ours begin with a dot."""
    for node in ast.walk(TREES[module]):
        if isinstance(node, ast.Import):
            yield from ((alias.name, "") for alias in node.names)
        elif isinstance(node, ast.ImportFrom):
            origin = importlib.util.resolve_name(
                "." * node.level + (node.module or ""), f"@.{module}".rpartition(".")[0]
            )
            yield from ((origin.removeprefix("@") or ".", alias.name) for alias in node.names)


def our_imports(module):
    for origin, name in imports(module):
        if origin.startswith("."):
            paths = (f"{path}{tail}".lstrip(".") for path in (f"{origin}.{name}", origin) for tail in ("", ".__init__"))
            yield next(filter(TREES.get, paths))


@pytest.mark.parametrize("module", TREES)
def test_imports_run_one_way(module):
    layer = module.split(".")[0]
    assert {other.split(".")[0] for other in our_imports(module)} <= LAYERS[layer] | {layer, "core"}
    for origin, _ in imports(module):
        assert module.startswith(LIBRARIES.get(origin.split(".")[0], "")), origin


def test_there_is_no_import_cycle():
    graphlib.TopologicalSorter({module: set(our_imports(module)) for module in TREES}).prepare()
    graphlib.TopologicalSorter({layer: below - {layer} for layer, below in LAYERS.items()}).prepare()


@pytest.mark.parametrize("module", TREES)
def test_no_module_uses_anothers_private_names(module):
    """Not a base class's either. A name is the module's own if it defines it, or sets it on `self`."""
    own, used = set(FOREIGN), {name for _, name in imports(module)}
    for node in ast.walk(TREES[module]):
        match node:
            case ast.FunctionDef(name) | ast.AsyncFunctionDef(name) | ast.ClassDef(name) | ast.Name(name, ast.Store()):
                own.add(name)
            case ast.Attribute(ast.Name("self"), name, ast.Store()):
                own.add(name)
            case ast.Attribute(_, name) | ast.keyword(str(name)):
                used.add(name)
    assert not {name for name in used - own if name.startswith("_") and not name.endswith("__")}


def test_what_is_public():
    """All of it stays, so nothing may slip in or out."""

    def public(thing, base=object):
        return {name for name in set(dir(thing)) - set(dir(base)) if not name.startswith("_")}

    classes = "Analyzer DensityTrigger Event Frame MaskTrigger qt_sink_c qt_sink_f sink_c sink_f"
    classes += (
        " qt_sink_sc16 qt_sink_sc8 sink_sc16 sink_sc8 sink_vf qt_sink_vf Cut HistoryFile Spectrogram open_history"
    )
    classes += " Emission EmissionDetector Emitter Server WebServer connect open_recording Description"
    assert public(afterglow) == {*classes.split(), "fosphor", "measure"}
    analyzer, sink = afterglow.Analyzer(1e6), afterglow.qt_sink_c(1e6)
    shared = {f"set_{field.name}" for field in dataclasses.fields(analyzer.settings)}
    shared |= {"events", "emissions", "frame", "reset", "settings", "spectrogram", "cut"}
    assert public(analyzer) == shared | {"close", "feed"}
    assert public(sink, gr.sync_block("plain", None, None)) == shared | {"widget"}
    assert public(afterglow.MaskTrigger([(0, 0), (1, 0)])) == {
        *("mask", "holdoff", "pre", "post", "directory", "max_captures", "max_bytes")
    }
    assert public(analyzer.frame()) == {
        *("settings", "hop", "frequencies", "column_frequencies", "noise_bandwidth", "density", "levels"),
        *("live", "peak", "average", "max_hold", "min_hold"),
        *("waterfall", "waterfall_times", "waterfall_centers", "waterfall_spans"),
        *("spectra", "invalid_spectra", "skipped_samples", "clipped_samples", "lost_captures", "lost_events"),
        *("lost_emissions", "active_emissions", "noise_floor", "plot"),
    }
