"""Install or remove the stand-in that lets gr-fosphor's scripts and .grc files run unchanged."""

import argparse
import importlib.util
import shutil

from ..core.installation import PACKAGE, installed_blocks
from .terminal import say

EXAMPLE = "afterglow fosphor install"

_ALIAS = PACKAGE / "fosphor" / "alias"
_MARK = b"# Installed by gr-afterglow"


def add_arguments(parser: argparse.ArgumentParser) -> None:
    parser.add_argument("action", choices=["install", "remove"])


def run(options: argparse.Namespace) -> None:
    blocks = installed_blocks()
    if not blocks:
        raise ValueError("the stand-in goes beside an installed gr-afterglow; install that first, by pip or CMake")
    module = PACKAGE.parent / "fosphor" / "__init__.py"
    files = {module: _ALIAS / "__init__.py.in"} | {blocks / each.name: each for each in _ALIAS.glob("*.yml")}
    ours = [path for path in files if path.exists() and path.read_bytes().startswith(_MARK)]

    if options.action == "remove":
        for path in ours:
            path.unlink()
            print(f"Removed {path}")
        if module in ours:
            shutil.rmtree(module.parent)  # its bytecode
        if not ours:
            print("The stand-in is not installed.")
        return

    theirs = [path for path in files if path.exists() and path not in ours]
    if theirs:
        raise ValueError(f"{theirs[0]} belongs to a real gr-fosphor; remove that first")
    module.parent.mkdir(exist_ok=True)
    for path, source in files.items():
        shutil.copyfile(source, path)
        print(f"Installed {path}")
    importlib.invalidate_caches()
    found = importlib.util.find_spec("gnuradio.fosphor")
    if found and found.origin and not module.samefile(found.origin):
        say(f"scripts get the real gr-fosphor until you remove it: {found.origin}")
