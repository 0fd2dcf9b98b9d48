"""Writes the manual's page of commands and flags from the command line's parser.

argparse has no public way to list what a parser holds, so this reads the attributes that its own help reads.
"""

import argparse
from collections import defaultdict
from typing import NamedTuple

from gnuradio.afterglow.cli.main import parser

from . import markdown

_INTRODUCTION = """\
Each command is listed with its own flags. Groups that several commands have follow once, under
[Shared flags](#shared-flags). [Commands](commands.md) says how values are written, and which sources each takes."""
_SHARED = "The last column is empty if all the commands above the table take that flag."
_UNTITLED = "positional arguments", "options"  # argparse's titles for what is in no group
_MIN_LINKED_FLAGS = 3  # a command that has fewer of a group lists them itself


class _Flag(NamedTuple):
    """A flag or an argument, as the page shows it."""

    usage: str
    meaning: str


_Groups = dict[str, list[_Flag]]  # one command's flags, by their groups' titles


def text() -> str:
    (subparsers,) = parser()._subparsers._group_actions
    commands: dict[str, argparse.ArgumentParser] = subparsers.choices
    groups = {name: _groups_of(command) for name, command in commands.items()}
    sharers = _sharers(groups)

    paragraphs = ["# Flags", markdown.NOTICE, _INTRODUCTION]
    for name, command in commands.items():
        linked = [title for title in groups[name] if name in sharers.get(title, ())]
        paragraphs += _command_section(name, command, groups[name], linked)
    paragraphs += ["## Shared flags", _SHARED]
    for title, names in sharers.items():
        paragraphs += _shared_section(title, {name: groups[name][title] for name in names})
    return markdown.page(paragraphs)


def _groups_of(command: argparse.ArgumentParser) -> _Groups:
    groups: _Groups = defaultdict(list)
    for group in command._action_groups:
        for action in group._group_actions:
            if action.dest != "help":
                meaning = (action.help or "").replace("%%", "%")
                groups[group.title].append(_Flag(f"`{_usage(action)}`", meaning))
    return groups


def _usage(action: argparse.Action) -> str:
    """Such as `-o, --output OUT.png`, `--band LOW HIGH` or `[SOAPY_ARGS]`."""
    placeholder = action.metavar or "|".join(action.choices or [action.dest.upper()])
    if action.nargs == 0:
        values = ""
    elif action.nargs == argparse.OPTIONAL:
        values = f"[{placeholder}]"
    elif action.nargs == argparse.ONE_OR_MORE:
        values = f"{placeholder}…"
    elif isinstance(placeholder, tuple):
        values = " ".join(placeholder)
    else:
        values = placeholder
    return f"{', '.join(action.option_strings)} {values}".strip()


def _sharers(groups: dict[str, _Groups]) -> dict[str, list[str]]:
    """The commands that link to each shared group, by its title. `groups` is by command."""
    sharers = defaultdict(list)
    for name, own_groups in groups.items():
        for title, flags in own_groups.items():
            if title not in _UNTITLED and len(flags) >= _MIN_LINKED_FLAGS:
                sharers[title].append(name)
    return {title: names for title, names in sharers.items() if len(names) > 1}


def _command_section(name: str, command: argparse.ArgumentParser, groups: _Groups, linked: list[str]) -> list[str]:
    example = command.epilog.splitlines()[1].strip()
    paragraphs = [f"## afterglow {name}", f"{command.description} For example: `{example}`"]
    own = [flag for title, flags in groups.items() if title not in linked for flag in flags]
    if own:
        paragraphs.append(markdown.table(("Flag", "Meaning"), own))
    if linked:
        links = [f"[{title}](#{title.replace(' ', '-')})" for title in linked]
        paragraphs.append(f"Shared flags: {', '.join(links)}.")
    return paragraphs


def _shared_section(title: str, flags_by_command: dict[str, list[_Flag]]) -> list[str]:
    takers = defaultdict(list)
    for name, flags in flags_by_command.items():
        for flag in flags:
            takers[flag].append(name)
    names = list(flags_by_command)
    rows = [(flag.usage, flag.meaning, _exceptions(takers[flag], names)) for flag in takers]
    table = markdown.table(("Flag", "Meaning", "Commands"), rows)
    return [f"### {title.capitalize()}", f"For {_listed(names)}.", table]


def _exceptions(takers: list[str], names: list[str]) -> str:
    """Says which of these commands take a flag, in the shorter of two ways."""
    others = [name for name in names if name not in takers]
    if not others:
        return ""
    if len(others) < len(takers):
        return f"Not {_listed(others)}"
    return f"Only {_listed(takers)}"


def _listed(names: list[str]) -> str:
    return ", ".join(f"`{name}`" for name in names)
