"""The flags of declared settings, other flags that several commands share, and the numbers that people type."""

import argparse
from collections.abc import Callable, Collection, Iterable
from typing import Any

from ..core import quantities
from ..core.declaration import REQUIRED, Commands, Setting, declared
from ..core.kinds import BYTES, Choice, Kind, OrAuto, Switch, Tables, Whole, typed_path
from ..runtime.settings import SessionSettings
from ..ui.config import DisplayConfig
from ..ui.view_file import load_view, view_settings

_SETTINGS = declared(SessionSettings)
_SIZES = "fft_size", "resolution_bandwidth"  # of which a command takes one at most


def _keywords_for(*commands: Commands) -> tuple[str, ...]:
    return tuple(name for name, each in _SETTINGS.items() if each.flag and each.flag.commands in commands)


# The keywords that have a flag in a command that only measures, in one that draws, and in one that runs on.
ANALYSIS = _keywords_for(Commands.ANALYSING)
PICTURE = _keywords_for(Commands.ANALYSING, Commands.DRAWING)
DISPLAY = _keywords_for(Commands.ANALYSING, Commands.DRAWING, Commands.RUNNING)


def typed(read: Callable[[str], Any]) -> Callable[[str], Any]:
    """Makes a reader of text fit for argparse's `type`, which would hide a ValueError's message."""

    def convert(text: str) -> Any:
        try:
            return read(text)
        except ValueError as error:
            raise argparse.ArgumentTypeError(error) from None

    return convert


hertz = typed(quantities.hertz)
seconds = typed(quantities.seconds)
decibels = typed(quantities.decibels)
share = typed(quantities.share)
count = typed(quantities.count)
path = typed_path


def spelling(name: str) -> str:
    """A flag as it is typed, for the name under which argparse keeps it."""
    return "--" + name.replace("_", "-")


def add_flag(add_argument: Callable[..., Any], setting: Setting, **overrides: Any) -> None:
    """Adds one setting's flag, whose value is None unless it is given. `overrides` go to argparse."""
    assert setting.flag
    kind = setting.kind
    arguments: dict[str, Any] = {"help": _help(setting)}
    if isinstance(kind, Switch) and setting.default:
        arguments |= {"action": argparse.BooleanOptionalAction}
    elif isinstance(kind, Switch):
        arguments |= {"action": "store_const", "const": True}
    else:
        arguments |= {"type": typed(kind.read), "metavar": kind.metavar}
    if isinstance(kind, Tables):
        arguments |= {"action": "append"}
    if isinstance(kind.metavar, tuple):
        arguments |= {"nargs": len(kind.metavar)}
    names = [spelling(name) for name in (setting.flag_name, setting.flag.alias) if name]
    add_argument(*names, **arguments | overrides)


def _help(setting: Setting) -> str:
    text = setting.help[0].lower() + setting.help[1:].removesuffix(".").replace("`", "")
    if type(setting.kind) is Kind or isinstance(setting.kind, Choice | OrAuto):  # the placeholder does not tell these
        text += ": " + setting.kind.allowed.replace("'", "")
    default = _default_text(setting)
    if default:
        text += f" (default: {default})"
    return text.replace("%", "%%")


def _default_text(setting: Setting) -> str:
    default = setting.default
    if setting.flag and setting.flag.default:
        return setting.flag.default
    if default is REQUIRED or not default:
        return ""
    if isinstance(setting.kind, Whole) and setting.kind.unit is BYTES:
        return f"{default / 2**20:g}MiB"
    return f"{default:g}" if isinstance(default, float) else str(default)


def add_flags(add_argument: Callable[..., Any], settings: Iterable[Setting]) -> None:
    """Adds the flags of these settings, but for those that the caller has to add in a way of its own."""
    for setting in settings:
        if setting.flag and setting.flag.commands is not Commands.CHOSEN:
            add_flag(add_argument, setting)


def add_settings(parser: argparse.ArgumentParser, keywords: Collection[str]) -> None:
    """Adds the flags of these keywords of the analyser, as the group "analysis"."""
    group = parser.add_argument_group("analysis")
    sizes = group.add_mutually_exclusive_group() if "fft_size" in keywords else group
    for keyword in keywords:
        add_argument = sizes.add_argument if keyword in _SIZES else group.add_argument
        add_flag(add_argument, _SETTINGS[keyword])


def given(options: argparse.Namespace, keywords: Iterable[str] = DISPLAY) -> dict[str, Any]:
    """The values of those of these flags that were given."""
    values = {keyword: getattr(options, keyword, None) for keyword in keywords}
    return {keyword: value for keyword, value in values.items() if value is not None}


def arguments_for(options: argparse.Namespace, owner: type) -> dict[str, Any]:
    """The arguments that the given flags make for a class of declared settings, such as `HistoryFile`."""
    values = {name: getattr(options, each.flag_name, None) for name, each in declared(owner).items()}
    return {name: value for name, value in values.items() if value is not None}


def refuse(options: argparse.Namespace, keywords: Iterable[str], reason: str) -> None:
    """Raises ValueError if any of these flags was given."""
    strays = given(options, keywords)
    if strays:
        raise ValueError(f"{spelling(min(strays))} {reason}")


def add_view(parser: argparse.ArgumentParser) -> None:
    parser.add_argument("--view", type=path, metavar="FILE.json", help="a saved view: scale, colours, zoom and markers")


def display(options: argparse.Namespace, default: DisplayConfig | None = None) -> tuple[DisplayConfig, dict[str, Any]]:
    """The display's config from `--view`, and the analyser's keywords. Flags beat the view's scale."""
    if not options.view:
        return default or DisplayConfig(), given(options)
    config, saved = load_view(options.view)
    return config, view_settings(saved, vars(options)) | given(options)
