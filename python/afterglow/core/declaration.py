"""How a setting is declared. A setting is a field of a frozen dataclass, whose default is a call of `setting`:

    squelch: float = setting(-60.0, Number(-200, 0, DECIBELS), "The level under which nothing is kept.")

Its check, setter, flag and way to a viewer follow from that. scripts/generate.py then writes its field in Companion and
its row in the manual.
"""

import dataclasses
from enum import Enum, auto
from typing import Any, NamedTuple

from .checks import refuse
from .kinds import UNFIT, FilePath, Kind

REQUIRED: Any = dataclasses.MISSING  # in place of a default


class Commands(Enum):
    """The commands that have a setting's flag."""

    ANALYSING = auto()  # all that analyse samples
    DRAWING = auto()  # those that make a picture, still or moving
    RUNNING = auto()  # those with a window or with viewers
    CHOSEN = auto()  # none by itself: a module of cli/ adds the flag where it belongs


class Flag(NamedTuple):
    """A setting's flag."""

    commands: Commands = Commands.ANALYSING
    name: str = ""  # with underscores, if it is not the keyword
    alias: str = ""  # a second spelling
    default: str = ""  # in words, if the commands have a default of their own


class Tab(Enum):
    """The tabs of a block's properties in Companion, in their order. With more they would not fit its dialog."""

    GENERAL = "General"  # what most people set
    ANALYSIS = "Analysis"
    DISPLAY = "Display"
    OUTPUT = "Output"  # what is found, written or served
    ADVANCED = "Advanced"  # which Companion gives every block anyway


class OnBlock(Enum):
    """When Companion prints a parameter on the block itself, besides listing it in the properties."""

    NEVER = auto()
    IF_SET = auto()
    ALWAYS = auto()


class Parameter(NamedTuple):
    """A setting's field in Companion. What is left empty follows from the keyword, its default and its kind.

    Conditions are Python expressions over the ids of the block's parameters. Saved flowgraphs hold the id, so it stays.
    """

    tab: Tab | None = None  # None is the tab of the keyword that it is nested in, or else Analysis
    label: str = ""
    on_block: OnBlock = OnBlock.NEVER
    shown_if: str = ""  # a condition. Otherwise the field is hidden, but its value still counts.
    used_if: str = ""  # a condition. Otherwise the field is hidden, and the block is made without it.
    valid_if: str = ""  # a condition, which Companion checks before the run
    id: str = ""
    dtype: str = ""
    default: str = ""  # as it stands in the field
    options: dict[str, str] | None = None  # values to offer, as they stand in the field, each with its label


class Setting(NamedTuple):
    """All that is declared of one setting."""

    name: str
    default: Any
    kind: Kind
    help: str  # one sentence, which serves the flag too
    details: str  # further sentences, for the manual and Companion
    flag: Flag | None
    parameter: Parameter
    restarts: bool  # whether a change makes the spectra so far meaningless beside the new ones
    needs_samples: bool  # whether ready-made spectra refuse any value but the default
    fixed: bool  # whether it stays as the block was made
    local: bool  # whether it is the sensor's own affair, which a viewer can neither see nor set

    @property
    def flag_name(self) -> str:
        """The name under which argparse keeps the flag's value."""
        return self.flag.name if self.flag and self.flag.name else self.name

    def checked(self, value: Any) -> Any:
        """The value as it is kept. None is allowed where it is the default."""
        if value is self.default:
            return value
        kept = self.kind.checked(value)
        if kept is UNFIT:
            wanted = self.kind.wanted_for(value)
            refuse(self.name, f"None or {wanted}" if self.default is None else wanted, value)
        return kept


_PLAIN_FLAG = Flag()
_PLAIN_PARAMETER = Parameter()


def setting(
    default: Any,
    kind: Kind,
    help: str,
    details: str = "",
    *,
    flag: Flag | None = _PLAIN_FLAG,
    parameter: Parameter = _PLAIN_PARAMETER,
    restarts: bool = False,
    needs_samples: bool = False,
    fixed: bool = False,
    local: bool = False,
) -> Any:
    """Declares a field of a dataclass as a setting. `Setting` says what the arguments mean."""
    local = local or isinstance(kind, FilePath)
    unnamed = Setting("", default, kind, help, details, flag, parameter, restarts, needs_samples, fixed, local)
    return dataclasses.field(default=default, metadata={"setting": unnamed})


_declared: dict[type, dict[str, Setting]] = {}


def declared(owner: type) -> dict[str, Setting]:
    """The settings of a dataclass by their names, with those that it inherits."""
    if owner not in _declared:
        fields = dataclasses.fields(owner)
        _declared[owner] = {field.name: field.metadata["setting"]._replace(name=field.name) for field in fields}
    return _declared[owner]


def check_declared(instance: Any) -> None:
    """Checks each setting of a new object, and stores it as it is kept. `__post_init__` calls this."""
    values = vars(instance)
    for name, declaration in declared(type(instance)).items():
        if values[name] is not declaration.default:
            values[name] = declaration.checked(values[name])
