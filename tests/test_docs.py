"""The manual's snippets and commands run, and its links lead somewhere."""

import os
import re
import shlex
import shutil
import sys

import numpy as np
import pytest
from gnuradio import afterglow
from gnuradio.afterglow import cli
from support import GRCC, ROOT, blocks_of, check_snippet, succeed

PAGES = [ROOT / "README.md", *sorted((ROOT / "docs").glob("*.md"))]
# These are the tests themselves, or take many minutes.
NOT_RUN = re.compile(r"scripts/test|benchmarks/\w+\.py")
# What stands in for the user's hand, dongle and rights. A window is closed after a moment.
STAND_INS = {
    "afterglow": f"""exec {sys.executable} -c '
import sys
from gnuradio.afterglow.cli import main
from gnuradio.afterglow.cli import window
opened = window.Window.__init__
if sys.argv[1] == "serve" or "://" in sys.argv[-1] or "--sensor-key" in sys.argv:  # only their flags are checked here
    from gnuradio.afterglow.cli import serve, view
    serve.run = view.run = print
window.Window.__init__ = lambda self, *first: opened(self, *first[:3], 0.3, first[4])
arguments = [each.replace("rtlsdr", "standin") for each in sys.argv[1:]]
sys.exit(main.main(arguments + ["--duration", "2.5"] * (arguments[:2] == ["watch", "driver=standin"])))' "$@" """,
    "sudo": 'DESTDIR=$HOME/root exec "$@"',
    "rtl_sdr": "exec cat g001_433.92M_250k.cu8",
    "gnuradio-companion": f'exec {GRCC} -o "$HOME" "$@"',
}


def anchors(page):
    headings = re.findall(r"^#+ (.*)", page.read_text("utf-8"), re.MULTILINE)
    return {re.sub(r"[^\w -]", "", heading.lower()).replace(" ", "-") for heading in headings}


@pytest.mark.parametrize("page", PAGES, ids=lambda page: page.name)
def test_links_and_snippets(page, tmp_path):
    for target, anchor in re.findall(r"\]\(([^)#]*)#?([^)]*)\)", page.read_text("utf-8")):
        path = page.parent / target if target else page
        assert path.exists() and (not anchor or anchor in anchors(path)), (target, anchor)
    for snippet in blocks_of(page, "python"):
        check_snippet(snippet, tmp_path)
    for mask in blocks_of(page, "text"):
        (tmp_path / "mask.csv").write_text(mask)
        assert afterglow.MaskTrigger(tmp_path / "mask.csv").mask


@pytest.fixture
def shell(tmp_path, home, stand_in_radio):
    """Runs a line in a copy of the checkout, with a home of its own."""
    checkout, tools = tmp_path / "checkout", tmp_path / "bin"
    shutil.copytree(ROOT, checkout, symlinks=True, ignore=shutil.ignore_patterns(".*", "build", "__pycache__"))
    np.random.default_rng(0).integers(120, 136, 2**18, np.uint8).tofile(checkout / "g001_433.92M_250k.cu8")
    tools.mkdir()
    for name, body in STAND_INS.items():
        (tools / name).write_text(f"#!/bin/sh\n{body}\n")
        (tools / name).chmod(0o755)
    variables = stand_in_radio | dict(HOME=home, PATH=f"{tools}{os.pathsep}{os.environ['PATH']}", cwd=checkout)
    variables |= dict(XDG_STATE_HOME=None)
    # pip stays off the network, and a demo with no display ends by itself.
    variables |= dict(PIP_NO_INDEX=1, PIP_NO_BUILD_ISOLATION=0, DISPLAY=None, WAYLAND_DISPLAY=None)
    return lambda line: succeed("sh", "-ec", line.replace("/usr/bin/python3", sys.executable), **variables)


@pytest.mark.parametrize("page", [page for page in PAGES if blocks_of(page, "sh")], ids=lambda page: page.name)
def test_commands(page, shell):
    for line in "".join(blocks_of(page, "sh")).splitlines():
        if left_out := NOT_RUN.search(line):
            assert (ROOT / left_out[0]).exists()
        else:
            shell(line)


def test_the_services_command_is_understood(command, monkeypatch):
    (unit,) = blocks_of(ROOT / "docs" / "remote.md", "ini")
    monkeypatch.setattr("gnuradio.afterglow.cli.serve.run", lambda options: print(options.history_file))
    assert command(*re.findall("ExecStart=(.*)", unit)[0].split()[1:])[:2] == (0, "roof.afterglow\n")


def test_the_examples_in_the_help_are_understood(command, monkeypatch):
    ran = []
    command("--version")  # which imports the commands
    modules = [module for module in vars(cli).values() if hasattr(module, "EXAMPLE")]
    for module in modules:
        monkeypatch.setattr(module, "run", ran.append)
        arguments = shlex.split(module.EXAMPLE)[1:]
        assert module.EXAMPLE in command(arguments[0], "--help")[1]
        assert command(*arguments)[0] == 0
    assert len(ran) == len(modules) == 14
