"""The manual's snippets and commands run, and every link to a page of it leads somewhere."""

import os
import re
import shlex
import shutil
import sys

import pytest
from gnuradio import afterglow
from support import GRCC, HELPERS, ROOT, blocks_of, check_snippet, succeed

PAGES = [ROOT / "README.md", ROOT / "CHANGELOG.md", *sorted(ROOT.glob("docs/**/*.md"))]
# These are the tests themselves, or take many minutes.
NOT_RUN = re.compile(r"scripts/test|benchmarks/\w+\.py")
WRITE_RECORDING = "afterglow demo --scene packets --save packets.sigmf-meta"
# The shell scripts that stand in for the user's hand, dongle and rights.
STAND_INS = {
    "afterglow": f'exec {sys.executable} {HELPERS / "unattended.py"} "$@"',
    "sudo": 'DESTDIR=$HOME/root exec "$@"',
    "apt": 'test "$1" = install',
    "notify-send": 'test "$#" = 2',
    "rtl_sdr": "exec head -c 262144 /dev/zero",
    "gnuradio-companion": f'exec {GRCC} -o "$HOME" "$@"',
}


def name_of(page):
    return page.relative_to(ROOT).as_posix()


def pages_with(language):
    """Runs a test for each page that has a block of that language."""
    return pytest.mark.parametrize("page", [page for page in PAGES if blocks_of(page, language)], ids=name_of)


def prose_of(page):
    return re.sub(r"(?s)```.*?```", "", page.read_text("utf-8"))


def anchors_of(page):
    """The anchors that GitHub gives to the page's headings."""
    headings = re.findall(r"(?m)^#+ (.*)", prose_of(page))
    return {re.sub(r"[^\w -]", "", heading.lower()).replace(" ", "-") for heading in headings}


def links_of(page):
    """Each link and picture, as the path that it leads to and its anchor, which may be empty."""
    for target, anchor in re.findall(r"\]\(([^)#]*)#?([^)]*)\)", prose_of(page)):
        path = page.parent / target if target else page
        yield path.resolve(), anchor


def leads_somewhere(path, anchor):
    return path.exists() and (not anchor or anchor in anchors_of(path))


@pytest.mark.parametrize("page", PAGES, ids=name_of)
def test_links_lead_somewhere(page):
    assert [link for link in links_of(page) if not leads_somewhere(*link)] == []


@pytest.mark.parametrize("page", PAGES, ids=name_of)
def test_the_files_that_a_page_names_exist(page):
    named = re.findall(r"`((?:benchmarks|docs|examples|scripts|tests)/[\w./-]+)`", prose_of(page))
    assert [name for name in named if not (ROOT / name).exists()] == []


def test_every_page_and_picture_is_linked_from_another_page():
    linked = {path for page in PAGES for path, _ in links_of(page) if path != page}
    files = {path for path in ROOT.glob("docs/**/*") if path.suffix in (".md", ".png")}
    assert files - linked == set()


@pytest.fixture(scope="module")
def recording(tmp_path_factory):
    """A folder that holds the tutorial's recording."""
    folder = tmp_path_factory.mktemp("recording")
    succeed(sys.executable, "-m", "gnuradio.afterglow", *WRITE_RECORDING.split()[1:], cwd=folder)
    return folder


@pages_with("python")
def test_snippets_print_what_they_say(page, recording, tmp_path):
    shutil.copytree(recording, tmp_path, dirs_exist_ok=True)
    for snippet in blocks_of(page, "python"):
        check_snippet(snippet, tmp_path)


@pages_with("text")
def test_mask_files_are_read(page, tmp_path):
    for mask in blocks_of(page, "text"):
        (tmp_path / "mask.csv").write_text(mask)
        assert afterglow.MaskTrigger(tmp_path / "mask.csv").mask


@pytest.fixture
def checkout(tmp_path):
    copy = tmp_path / "checkout"
    shutil.copytree(ROOT, copy, symlinks=True, ignore=shutil.ignore_patterns(".*", "build", "__pycache__"))
    return copy


@pytest.fixture
def shell(tmp_path, checkout, home, stand_in_radio):
    """Runs a line in a copy of the checkout, with a home of its own."""
    tools = tmp_path / "bin"
    tools.mkdir()
    for name, body in STAND_INS.items():
        (tools / name).write_text(f"#!/bin/sh\n{body}\n")
        (tools / name).chmod(0o755)
    variables = stand_in_radio | dict(HOME=home, PATH=f"{tools}{os.pathsep}{os.environ['PATH']}", cwd=checkout)
    variables |= dict(XDG_STATE_HOME=None)
    # pip stays off the network, and a demo with no display ends by itself.
    variables |= dict(PIP_NO_INDEX=1, PIP_NO_BUILD_ISOLATION=0, DISPLAY=None, WAYLAND_DISPLAY=None)
    return lambda line: succeed("sh", "-ec", line.replace("/usr/bin/python3", sys.executable), **variables)


@pages_with("sh")
def test_commands_run(page, shell, checkout, recording):
    lines = "".join(blocks_of(page, "sh")).splitlines()
    if not any(line.startswith(WRITE_RECORDING) for line in lines):
        shutil.copytree(recording, checkout, dirs_exist_ok=True)
    for line in lines:
        left_out = NOT_RUN.search(line)
        if left_out:
            assert (ROOT / left_out[0]).exists()
        else:
            shell(line)


def test_the_services_command_is_understood(command, monkeypatch):
    (unit,) = blocks_of(ROOT / "docs" / "guide" / "remote.md", "ini")
    (line,) = re.findall("ExecStart=(.*)", unit)
    monkeypatch.setattr("gnuradio.afterglow.cli.serve.run", lambda options: print(options.history_file))
    assert command(*line.split()[1:])[:2] == (0, "roof.afterglow\n")


def test_the_examples_in_the_help_are_understood(command, monkeypatch):
    names = re.findall(r"(?m)^    (\w+)", command("--help")[1])
    assert len(names) == 15
    for name in names:
        (example,) = re.findall(rf"example:\n +(afterglow {name}\b.*)", command(name, "--help")[1])
        monkeypatch.setattr(f"gnuradio.afterglow.cli.{name}.run", lambda _: print("ran"))
        assert command(*shlex.split(example)[1:])[:2] == (0, "ran\n"), example


@pytest.mark.parametrize("name", ["render", "measure", "survey", "describe", "watch", "cut"])
def test_the_examples_that_read_a_recording_run_on_the_one_that_the_help_writes(command, name):
    example, writing = re.findall(r"(?m)^  afterglow (.*)", command(name, "--help")[1])
    assert [command(*shlex.split(line))[0] for line in (writing, example)] == [0, 0]


def test_the_pages_that_the_code_names_exist():
    """Docstrings, comments, block descriptions and error messages send their readers to the manual."""
    folders = "apps", "benchmarks", "cmake", "examples", "grc", "kernels", "python", "scripts", "tests"
    files = [path for folder in folders for path in (ROOT / folder).rglob("*") if path.is_file()]
    mentions = []
    for path in [ROOT / "CMakeLists.txt", ROOT / "pyproject.toml", *files]:
        if "__pycache__" in path.parts or path.is_relative_to(ROOT / "tests" / "stored"):
            continue
        for page, anchor in re.findall(r"\b(docs/[\w/-]+\.md)(?:#([\w-]+))?", path.read_text("latin-1")):
            mentions.append((name_of(path), page, anchor))
    assert mentions
    assert [(file, page) for file, page, anchor in mentions if not leads_somewhere(ROOT / page, anchor)] == []
