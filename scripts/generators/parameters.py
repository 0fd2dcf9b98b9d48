"""Turns each declared keyword into Companion's parameters, its checks, and the code that passes their values on."""

import math
from dataclasses import dataclass, field
from typing import Any, NamedTuple

from gnuradio.afterglow.core.declaration import REQUIRED, OnBlock, Setting, Tab, declared
from gnuradio.afterglow.core.kinds import (
    BYTES,
    NO_LIMIT,
    Band,
    Choice,
    FilePath,
    Kind,
    Nested,
    Number,
    OrAuto,
    Points,
    Share,
    Switch,
    Whole,
)
from gnuradio.afterglow.core.update import TRACES
from gnuradio.afterglow.stages.trigger.settings import DensityTrigger, MaskTrigger, Trigger

_OPTION_LABELS = {"auto": "Automatic", True: "Yes", False: "No", "dB": "dB"}
_HAS_SAMPLES = "type != 'spectra'"
_TEXT_DTYPES = "string", "file_open", "file_save"


class Entry(NamedTuple):
    """One parameter of a block: its tab, its YAML, and its line in the block's documentation."""

    tab: Tab
    yaml: dict[str, Any]
    documentation: str = ""


class Value(NamedTuple):
    """A keyword's value as Python code, in the constructor and in the setter. `condition` says when it holds."""

    in_constructor: str
    in_setter: str
    condition: str = ""


@dataclass
class Keyword:
    """What one keyword adds to a block's description. The last of its values has no condition."""

    setting: Setting
    entries: list[Entry] = field(default_factory=list)
    asserts: list[str] = field(default_factory=list)
    values: list[Value] = field(default_factory=list)

    @property
    def tab(self) -> Tab:
        return self.setting.parameter.tab or Tab.ANALYSIS

    def add(self, setting: Setting, condition: str = "") -> str:
        """Adds the parameter of the keyword or of a setting in it, which counts only under `condition`.

        Returns the code of its value.
        """
        name = _id(setting)
        shown_if = _all_of(condition, setting.parameter.used_if, setting.parameter.shown_if)
        yaml = {"id": name, "label": _label(setting), "dtype": _dtype(setting), "default": _default(setting)}
        yaml |= _options(setting)
        yaml["hide"] = _hide(shown_if, setting.parameter.on_block, name)
        self.entries.append(Entry(setting.parameter.tab or self.tab, yaml, _documentation(setting)))

        check = _valid_if(setting)
        applies_if = _all_of(condition, setting.parameter.used_if)
        if check:
            self.asserts.append(f"not ({applies_if}) or ({check})" if applies_if else check)
        if isinstance(setting.kind, FilePath) and setting.default is None:
            return f"{_code(name)} or None"
        return _code(name)

    def add_file(self, points: Setting, shown_if: str = "") -> str:
        """Adds a parameter that names a file of points, and returns the code of its value."""
        name = f"{points.name}_file"
        label = f"{_title(points.name)} File"
        yaml = {"id": name, "label": label, "dtype": "file_open", "default": "", "hide": _hide(shown_if)}
        self.entries.append(Entry(self.tab, yaml, f"{label}: A CSV file of such points, in their place."))
        return _code(name)


def keyword_of(setting: Setting) -> Keyword:
    if setting.needs_samples:
        setting = setting._replace(parameter=setting.parameter._replace(used_if=_HAS_SAMPLES))
    keyword = Keyword(setting)
    if setting.name == "trigger":
        _add_trigger(keyword)
    elif setting.name == "traces":
        _add_traces(keyword)
    elif isinstance(setting.kind, Nested):
        _add_nested(keyword, setting.kind.classes[0])
    elif isinstance(setting.kind, Points):
        points = keyword.add(setting, f"not {setting.name}_file")
        code = f"{keyword.add_file(setting)} or {points}"
        keyword.values = [Value(code, code)]
    else:
        code = keyword.add(setting)
        keyword.values = [Value(code, code)]
    return keyword


def _add_nested(keyword: Keyword, owner: type) -> None:
    """Adds a parameter that turns the keyword on, and the object's own, which show only then.

    That parameter is the object's required setting, such as a file's path. If there is none, it is a switch.
    """
    outer = keyword.setting
    settings = declared(owner)
    required = next((each for each in settings.values() if each.default is REQUIRED), None)
    if required:
        keyword.add(outer._replace(parameter=outer.parameter._replace(dtype=_dtype(required))))
    else:
        keyword.add(outer._replace(kind=Switch(), default=False))
    is_on = _all_of(outer.parameter.used_if, outer.name)
    arguments = {}
    for name, each in settings.items():
        arguments[name] = _code(outer.name) if each is required else keyword.add(each, is_on)
    call = _call(owner, arguments)
    otherwise = f" if {_code(outer.name)} else None"
    keyword.values = [Value(call.in_constructor + otherwise, call.in_setter + otherwise)]


def _add_trigger(keyword: Keyword) -> None:
    """Adds a menu of the kinds of trigger, and the parameters of each kind."""
    setting = keyword.setting
    menu = {
        "id": "trigger",
        "label": _label(setting),
        "dtype": "enum",
        "default": "none",
        "options": ["none", "mask", "mask_file", "density"],
        "option_labels": ["None", "Mask", "Mask from a File", "Density"],
        "hide": _hide(setting.parameter.shown_if, setting.parameter.on_block, "trigger != 'none'"),
    }
    keyword.entries.append(Entry(keyword.tab, menu, _documentation(setting)))

    def add_own(owner: type, condition: str) -> dict[str, str]:
        own = {name: each for name, each in declared(owner).items() if name not in declared(Trigger)}
        return {name: keyword.add(each, condition) for name, each in own.items()}

    is_mask = "trigger == 'mask'"
    is_file = "trigger == 'mask_file'"
    is_box = "trigger == 'density'"
    mask = add_own(MaskTrigger, is_mask)
    mask_file = mask | {"mask": keyword.add_file(declared(MaskTrigger)["mask"], is_file)}
    keyword.asserts.append(f"not ({is_file}) or mask_file != ''")
    box = add_own(DensityTrigger, is_box)
    shared = {name: keyword.add(each, "trigger != 'none'") for name, each in declared(Trigger).items()}
    keyword.values = [
        _call(MaskTrigger, mask | shared, is_mask),
        _call(MaskTrigger, mask_file | shared, is_file),
        _call(DensityTrigger, box | shared, is_box),
        Value("None", "None"),
    ]


def _add_traces(keyword: Keyword) -> None:
    """Adds a switch for each trace."""
    setting = keyword.setting
    switches = []
    others = [trace for trace in TRACES if trace not in setting.default]
    for trace in (*setting.default, *others):
        switch = setting._replace(
            name=f"show_{trace}",
            default=trace in setting.default,
            kind=Switch(),
            help="Shows that trace at the start.",
            parameter=setting.parameter._replace(label=_title(trace)),
        )
        switches.append(f"{trace}={keyword.add(switch)}")
    code = f"[trace for trace, shown in dict({', '.join(switches)}).items() if shown]"
    keyword.values = [Value(code, code)]


def _call(owner: type, arguments: dict[str, str], condition: str = "") -> Value:
    """The code that makes an object.

    In a setter the arguments' names are quoted. Companion puts `self.` before every word there that is also a variable
    of the flowgraph, and a variable may well be called `duration`.
    """
    named = ", ".join(f"{name}={code}" for name, code in arguments.items())
    quoted = ", ".join(f"'{name}': {code}" for name, code in arguments.items())
    maker = f"afterglow.{owner.__name__}"
    return Value(f"{maker}({named})", maker + "(**{" + quoted + "})", condition)


def _code(name: str) -> str:
    """What Companion replaces with a parameter's code."""
    return "${" + name + "}"


def _all_of(*conditions: str) -> str:
    given = [condition for condition in conditions if condition]
    return given[0] if len(given) == 1 else " and ".join(f"({condition})" for condition in given)


def _title(name: str) -> str:
    return name.replace("_", " ").title()


def _id(setting: Setting) -> str:
    return setting.parameter.id or setting.name


def _label(setting: Setting) -> str:
    kind = setting.kind
    if setting.parameter.label:
        return setting.parameter.label
    if isinstance(kind, Points):
        return f"{_title(setting.name)} (Hz, dB)"
    if isinstance(kind, Number | Whole) and kind.unit.symbol:
        return f"{_title(setting.name)} ({kind.unit.symbol})"
    return _title(setting.name)


def _dtype(setting: Setting) -> str:
    kind = setting.kind
    if setting.parameter.dtype:
        return setting.parameter.dtype
    if isinstance(kind, FilePath):
        return "file_open"
    if isinstance(kind, Switch):
        return "bool"
    if setting.default is None:
        return "raw"
    if isinstance(kind, Number | Share):
        return "real"
    if isinstance(kind, Whole) and kind.unit is not BYTES:  # Companion's int would refuse 2e9
        return "int"
    return "raw"


def _default(setting: Setting) -> str:
    default = setting.default
    if setting.parameter.default:
        return setting.parameter.default
    if _dtype(setting) in _TEXT_DTYPES:
        return default or ""
    return repr(default).removesuffix(".0")


def _options(setting: Setting) -> dict[str, list[str]]:
    options = setting.parameter.options
    if not options and isinstance(setting.kind, Choice):
        options = {repr(each): _OPTION_LABELS.get(each) or str(each).title() for each in setting.kind.choices}
    if isinstance(setting.kind, Switch):
        options = {repr(each): _OPTION_LABELS[each] for each in (True, False)}
    if not options:
        return {}
    values = list(options)
    labels = list(options.values())
    return {"options": values} if labels == values else {"options": values, "option_labels": labels}


def _hide(shown_if: str, on_block: OnBlock = OnBlock.NEVER, is_set: str = "") -> str:
    """Companion's word for how much of a parameter is hidden, or the expression that gives it."""
    if on_block is OnBlock.IF_SET:
        when_shown = f"'none' if {is_set} else 'part'"
    elif on_block is OnBlock.ALWAYS:
        when_shown = "'none'"
    else:
        when_shown = "'part'"
    if shown_if:
        return f"${{ 'all' if not ({shown_if}) else {when_shown} }}"
    return f"${{ {when_shown} }}" if on_block is OnBlock.IF_SET else when_shown.strip("'")


def _valid_if(setting: Setting) -> str:
    if setting.parameter.valid_if:
        return setting.parameter.valid_if
    name = _id(setting)
    condition = _kind_condition(setting.kind, name)
    return f"{name} is None or ({condition})" if condition and setting.default is None else condition


def _kind_condition(kind: Kind, name: str) -> str:
    """The kind's check as an expression, or "" if it is left to the block."""
    match kind:
        case Number(maximum=math.inf):
            return f"{name} >= {kind.minimum:g}"
        case Number():
            return f"{kind.minimum:g} <= {name} <= {kind.maximum:g}"
        case Whole() if kind.maximum >= NO_LIMIT:
            return f"{name} >= {kind.minimum} and {name} % 1 == 0"
        case Whole():
            return f"{kind.minimum} <= {name} <= {kind.maximum} and {name} % 1 == 0"
        case Share():
            return f"0 <= {name} < 1"
        case OrAuto():
            return f"{name} == 'auto' or {_kind_condition(kind.other, name)}"
        case Choice():
            return f"{name} in {kind.choices}"
        case Band():
            return f"len({name}) == 2 and {name}[0] < {name}[1]"
    return ""


def _documentation(setting: Setting) -> str:
    sentences = [setting.help, setting.details]
    if isinstance(setting.kind, Number | Whole | Share | OrAuto | Band):
        none = "None or " if setting.default is None else ""
        sentences.append(f"It is {none}{setting.kind.allowed}.")
    if setting.fixed:
        sentences.append("It cannot change while the flowgraph runs.")
    text = " ".join(sentence for sentence in sentences if sentence).replace("`", "")
    return f"{_label(setting)}: {text}"
