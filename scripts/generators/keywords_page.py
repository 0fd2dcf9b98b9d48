"""Writes the manual's page of keywords from their declarations."""

from collections.abc import Iterable

from gnuradio.afterglow.blocks.settings import QtSinkSettings
from gnuradio.afterglow.cli.flags import spelling
from gnuradio.afterglow.core.declaration import REQUIRED, Setting, declared
from gnuradio.afterglow.core.kinds import BYTES, Whole
from gnuradio.afterglow.remote.settings import Server
from gnuradio.afterglow.runtime.settings import SessionSettings
from gnuradio.afterglow.stages.detector.settings import EmissionDetector
from gnuradio.afterglow.stages.history.settings import HistoryFile
from gnuradio.afterglow.stages.trigger.settings import DensityTrigger, MaskTrigger, Trigger
from gnuradio.afterglow.web.settings import WebServer

from . import markdown

_ANALYSER = """\
`Analyzer` and every sink take these keywords. Each has a setter, `set_<keyword>(value)`, and a field in Companion. An
invalid value changes nothing, and raises a `ValueError` that names the setting and its allowed values. A change that
restarts the analysis resets the traces, the density and the counts. What needs samples is refused for ready-made
spectra."""
_QT_SINKS = "The sinks with a display take these keywords too, and `parent`, which is the widget's parent or `None`."


def text() -> str:
    paragraphs = ["# Keywords", markdown.NOTICE]
    paragraphs += ["## Analyser", _ANALYSER, _table(declared(SessionSettings).values())]
    paragraphs += ["## Qt sinks", _QT_SINKS, _table(declared(QtSinkSettings).values())]
    paragraphs += ["## Triggers", "Both kinds of trigger take these keywords.", _table(declared(Trigger).values())]
    for owner in (MaskTrigger, DensityTrigger):
        own = [each for name, each in declared(owner).items() if name not in declared(Trigger)]
        paragraphs += [f"### {owner.__name__}", owner.__doc__, _table(own)]
    for owner in (EmissionDetector, HistoryFile, Server, WebServer):
        paragraphs += [f"## {owner.__name__}", owner.__doc__, _table(declared(owner).values())]
    return markdown.page(paragraphs)


def _table(settings: Iterable[Setting]) -> str:
    rows = [(f"`{each.name}`", _default(each), each.kind.allowed, _flags(each), _meaning(each)) for each in settings]
    return markdown.table(("Keyword", "Default", "Values", "Flag", "Meaning"), rows)


def _default(setting: Setting) -> str:
    default = setting.default
    if default is REQUIRED:
        return "required"
    if default and isinstance(setting.kind, Whole) and setting.kind.unit is BYTES:
        return f"{default / 2**20:g} MiB"
    if type(default) in (float, int):
        return f"{default:g}"
    return f"`{default!r}`"


def _flags(setting: Setting) -> str:
    if not setting.flag:
        return ""
    return ", ".join(f"`{spelling(name)}`" for name in (setting.flag_name, setting.flag.alias) if name)


def _meaning(setting: Setting) -> str:
    sentences = [setting.help, setting.details]
    if setting.restarts:
        sentences.append("A change restarts the analysis.")
    if setting.needs_samples:
        sentences.append("It needs samples.")
    if setting.fixed:
        sentences.append("It cannot be changed later.")
    return " ".join(each for each in sentences if each)
