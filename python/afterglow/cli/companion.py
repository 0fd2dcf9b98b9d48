"""Register the blocks with GNU Radio Companion, where it cannot see them: after pip into a venv or with --user."""

import argparse
import os
from pathlib import Path

from ..core.files import write_whole
from ..core.installation import PACKAGE, installed_blocks

EXAMPLE = "afterglow companion install"

_MARK = b"# Registered by afterglow companion install\n"
_OURS = (b"id: afterglow_", b"# Installed by gr-afterglow")  # how our block files and the stand-in's begin


def add_arguments(parser: argparse.ArgumentParser) -> None:
    parser.add_argument("action", choices=["install", "remove"])


def run(options: argparse.Namespace) -> None:
    try:
        from gnuradio.grc.core.Config import Config
    except ImportError as error:
        raise ValueError(f"this Python has no GNU Radio Companion ({error}); conda: install gnuradio-grc") from error

    folder = Path(Config.hier_block_lib_dir)  # the user's own, wherever this version has it
    registered = [path for path in folder.glob("*.block.yml") if path.read_bytes().startswith(_MARK)]
    if options.action == "remove":
        for path in registered:
            path.unlink()
        print(f"Removed {len(registered)} blocks from {folder}")
        return

    blocks = {folder / name: data for name, data in _our_blocks().items()}
    for target in blocks:
        if os.path.lexists(target) and target not in registered:
            raise ValueError(f"{target} is there already, and is not ours; move it away first")
    folder.mkdir(parents=True, exist_ok=True)
    for target, data in blocks.items():
        write_whole(target, _MARK + _finding_us(data))
        print(f"Registered {target}")
    for outdated in set(registered) - set(blocks):
        outdated.unlink()


def _our_blocks() -> dict[str, bytes]:
    """The block files of this installation, by name."""
    checkout = PACKAGE.parents[1] / "grc"
    folder = checkout if checkout.is_dir() else installed_blocks() or checkout
    files = {path.name: path.read_bytes() for path in sorted(folder.glob("*.block.yml"))}
    return {name: data for name, data in files.items() if _is_ours(data)}


def _is_ours(block_file: bytes) -> bool:
    return any(line.startswith(_OURS) for line in block_file.splitlines())


def _finding_us(block_file: bytes) -> bytes:
    """The block file, with imports that find this installation.

    Companion runs flowgraphs with the Python that started it, which may know nothing of it.
    """
    import yaml  # which Companion needs too

    def literal(path: Path) -> str:
        return ascii(str(path)).replace("$", r"\x24")  # or it might be taken for a template's

    packages = PACKAGE.parents[1] if PACKAGE.parent.name == "gnuradio" else PACKAGE.parent
    finding = f"import sys, gnuradio; sys.path.append({literal(packages)})"
    finding += f"; gnuradio.__path__.append({literal(packages / 'gnuradio')})"
    block = yaml.safe_load(block_file)
    block["templates"]["imports"] = f"{finding}\n{block['templates']['imports']}"
    return str(yaml.safe_dump(block, sort_keys=False)).encode()
