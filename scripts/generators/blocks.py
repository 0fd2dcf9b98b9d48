"""Puts together the descriptions of the two blocks for Companion."""

import math
from typing import Any

import yaml
from gnuradio.afterglow.blocks.settings import QtSinkSettings
from gnuradio.afterglow.core.declaration import Tab, declared
from gnuradio.afterglow.runtime.settings import SessionSettings

from .parameters import Entry, Keyword, keyword_of

_HEADER = "# Written by scripts/generate.py from the declared settings. Change those, and run it again.\n"

_TYPE = Entry(
    Tab.GENERAL,
    {
        "id": "type",
        "label": "Type",
        "dtype": "enum",
        "default": "complex",
        "options": ["complex", "float", "sc16", "sc8", "spectra"],
        "option_labels": ["Complex", "Float", "Complex int16", "Complex int8", "Spectra (float vectors)"],
        "option_attributes": {
            "suffix": ["c", "f", "sc16", "sc8", "vf"],
            "item": ["complex", "float", "sc16", "sc8", "float"],
        },
        "hide": "part",
    },
    "Type: The stream's items. Spectra are ready-made: vectors of FFT Size floats, in ascending frequency.",
)
_GUI_HINT = Entry(Tab.GENERAL, {"id": "gui_hint", "label": "GUI Hint", "dtype": "gui_hint", "hide": "part"})
_STREAM = {
    "domain": "stream",
    "dtype": "${ type.item }",
    "vlen": "${ fft_size if type == 'spectra' else 1 }",
    "multiplicity": "${ inputs }",
}

# The message ports out, in their order, each with what it sends.
_OUTPUTS = {
    "freq": "The pair (freq . Hz), on a double click. "
    "It suits Qt sinks, a frequency translating filter, and this block's own freq in.",
    "spectrum": "A PDU per frame, with center_frequency, sample_rate and time, and the live trace as float32.",
    "trigger": "A dict per event, with sample, time, frequency and level, and the capture's path if there is one.",
    "cmd": "A dict with freq, on a double click. It tunes a Soapy or UHD source.",
    "emission": "A dict per emission, with start, stop, low, high, frequency, power and snr.",
    "burst": "A PDU per emission, with its samples, centred and decimated. Its dict is the emission's, "
    "with sample_rate, center_frequency, time and lost. Connecting it switches the detector on.",
}
_DISPLAY_OUTPUTS = "freq", "cmd"
_FREQ_IN = "freq in: The pair (freq . Hz), or a dict with freq, sets the center frequency."

_ABOUT_SINK = (
    "A real-time spectrum analyser with no display. It transforms every sample. "
    "Read its results with frame(), or from the spectrum port."
)
_ABOUT_QT_SINK = (
    "A real-time spectrum analyser. It transforms every sample, and shows density, traces and a waterfall. "
    "In the display, Help lists the keys."
)
_ABOUT_BOTH = (
    "A full-scale complex tone reads 0 dBFS with every window and size. "
    "The analyser's settings can change while the flowgraph runs."
)


def description(has_display: bool) -> str:
    """The YAML of the QT GUI Afterglow Sink, or of the Afterglow Sink."""
    analyser = [keyword_of(each) for each in declared(SessionSettings).values()]
    display = [keyword_of(each) for each in declared(QtSinkSettings).values() if has_display]
    entries = [_TYPE, *(entry for keyword in analyser + display for entry in keyword.entries)]
    if has_display:
        entries.append(_GUI_HINT)
    entries.sort(key=lambda entry: list(Tab).index(entry.tab))
    outputs = [name for name in _OUTPUTS if has_display or name not in _DISPLAY_OUTPUTS]
    block = {
        "id": "afterglow_qt_sink" if has_display else "afterglow_sink",
        "label": "QT GUI Afterglow Sink" if has_display else "Afterglow Sink",
        "category": "[Afterglow]",
        "flags": ["python", "need_qt_gui" if has_display else "show_id"],
        "parameters": [_parameter(entry) for entry in entries],
        "inputs": [_STREAM, _message_port("freq")],
        "outputs": [_message_port(name) for name in outputs],
        "asserts": ["${ " + check + " }" for keyword in analyser + display for check in keyword.asserts],
        "templates": {
            "imports": "from gnuradio import afterglow",
            "make": _make(analyser + display, has_display),
            "callbacks": [_callback(keyword) for keyword in analyser if not keyword.setting.fixed],
        },
        "documentation": _documentation(entries, outputs, has_display),
        "file_format": 1,
    }
    return _HEADER + yaml.dump(block, Dumper=_Dumper, sort_keys=False, allow_unicode=True, width=math.inf)


def _parameter(entry: Entry) -> dict[str, Any]:
    if entry.tab is Tab.GENERAL:  # which is Companion's own first tab
        return entry.yaml
    return entry.yaml | {"category": entry.tab.value}


def _message_port(name: str) -> dict[str, Any]:
    return {"domain": "message", "id": name, "optional": True}


def _make(keywords: list[Keyword], has_display: bool) -> str:
    """The template of the code that makes the block."""
    lines = ["afterglow.qt_sink_${type.suffix}(" if has_display else "afterglow.sink_${type.suffix}("]
    for keyword in keywords:
        name = keyword.setting.name
        arguments = _alternatives({value.condition: f"    {name}={value.in_constructor}," for value in keyword.values})
        used_if = keyword.setting.parameter.used_if
        lines += [f"% if {used_if}:", *arguments, "% endif"] if used_if else arguments
    lines.append(")")
    if has_display:
        lines.append("self._${id}_win = self.${id}.widget()")
        lines.append("${gui_hint() % ('self._%s_win' % id)}")
    return "\n".join(lines)


def _callback(keyword: Keyword) -> str:
    calls = {value.condition: f"set_{keyword.setting.name}({value.in_setter})" for value in keyword.values}
    return "\n".join(_alternatives(calls))


def _alternatives(by_condition: dict[str, str]) -> list[str]:
    """The lines of a Mako template that give the first line whose condition holds. The last condition is empty."""
    if len(by_condition) == 1:
        return list(by_condition.values())
    lines: list[str] = []
    for condition, line in by_condition.items():
        if not lines:
            lines.append(f"% if {condition}:")
        elif condition:
            lines.append(f"% elif {condition}:")
        else:
            lines.append("% else:")
        lines.append(line)
    return [*lines, "% endif"]


def _documentation(entries: list[Entry], outputs: list[str], has_display: bool) -> str:
    paragraphs = [[_ABOUT_QT_SINK if has_display else _ABOUT_SINK, _ABOUT_BOTH]]
    for tab in Tab:
        paragraphs.append([entry.documentation for entry in entries if entry.tab is tab and entry.documentation])
    paragraphs.append([_FREQ_IN, *(f"{name} out: {_OUTPUTS[name]}" for name in outputs)])
    return "\n\n".join("\n".join(lines) for lines in paragraphs if lines)


class _Dumper(yaml.SafeDumper):
    """Writes a text of several lines as a block, and a list of words on one line."""

    def represent_text(self, text: str) -> yaml.Node:
        return self.represent_scalar("tag:yaml.org,2002:str", text, style="|" if "\n" in text else None)

    def represent_items(self, items: list[Any]) -> yaml.Node:
        are_words = all(isinstance(item, str) and "$" not in item for item in items)
        return self.represent_sequence("tag:yaml.org,2002:seq", items, flow_style=are_words)


_Dumper.add_representer(str, _Dumper.represent_text)
_Dumper.add_representer(list, _Dumper.represent_items)
