"""Signals at the worst moments, and standard streams that are closed or full."""

import json
import os
import signal
import sys
import textwrap

import pytest
from files import NAME
from support import AFTERGLOW, bursts, run

WATCH = f"watch {NAME} --mask -30 --holdoff 0"
PRELUDE = """
import os, signal, sys, time
from gnuradio.afterglow.cli import signals
from gnuradio.afterglow.cli.main import main

def send(*numbers):
    for number in numbers:
        os.kill(os.getpid(), number)
        time.sleep(0.3)
"""


@pytest.fixture
def folder(tmp_path):
    bursts(3, 2000, 30_000, 1024)[0].tofile(tmp_path / NAME)
    return tmp_path


def run_after(source, arguments, folder):
    """The command, in a process where `source` has arranged for signals."""
    source = f"{PRELUDE}{textwrap.dedent(source)}\nsys.exit(main())"
    result = run(sys.executable, "-c", source, *arguments.split(), cwd=folder)
    assert "Traceback" not in result.stderr and not list(folder.rglob("*.part"))
    return result


@pytest.mark.parametrize("numbers", [(signal.SIGTERM, signal.SIGTERM), (signal.SIGINT, signal.SIGINT)])
def test_a_second_signal_lets_watch_finish_if_the_disk_is_quick(folder, numbers):
    source = f"""
        signals._GRACE_SECONDS = 100
        os.fsync = lambda _: send(*{list(map(int, numbers))})
    """
    result = run_after(source, WATCH, folder)
    paths = {folder / json.loads(line)["path"] for line in result.stdout.splitlines()}
    assert result.returncode == 0 and "events: 3; captures: 3" in result.stderr
    assert paths == set(folder.glob("captures/*.sigmf-meta")) and len(paths) == 3


def test_a_second_signal_ends_watch_on_a_dead_disk_and_says_what_is_lost(folder):
    source = """
        signals._GRACE_SECONDS = 0.5
        os.fsync = lambda _: send(*[signal.SIGTERM] * 100)
    """
    result = run_after(source, WATCH, folder)
    assert result.returncode == 143 and not list(folder.glob("captures/*"))
    assert "events lost, with their captures: 3" in result.stderr and "second signal" in result.stderr


@pytest.mark.parametrize("number", [signal.SIGINT, signal.SIGTERM, signal.SIGHUP])
def test_a_signal_while_a_file_is_written_leaves_none(folder, number):
    source = f"""
        signal.signal(signal.SIGHUP, signal.SIG_DFL)

        def before_the_picture_gets_its_name(event, about):
            if event == "os.rename" and str(about[1]).endswith("a.png"):
                send({int(number)})
                time.sleep(100)

        sys.addaudithook(before_the_picture_gets_its_name)
    """
    assert run_after(source, f"render {NAME} -o a.png", folder).returncode == 128 + number
    assert [path.name for path in folder.iterdir()] == [NAME]


def test_ctrl_c_during_the_imports(folder):
    source = 'sys.addaudithook(lambda event, about: event == "import" and about[0] == "numpy" and send(2) or 0)'
    result = run_after(source, f"measure {NAME}", folder)
    assert (result.returncode, result.stdout, result.stderr) == (130, "", "")


def test_a_signal_after_the_work_leaves_the_status_alone(folder):
    result = run_after("import atexit; atexit.register(send, 2, 15)", f"measure {NAME}", folder)
    assert result.returncode == 0 and "Peaks" in result.stdout


def test_nohup_is_respected(folder):
    source = "signal.signal(signal.SIGHUP, signal.SIG_IGN); os.fsync = lambda _: send(signal.SIGHUP)"
    assert "events: 3; captures: 3" in run_after(source, WATCH, folder).stderr


@pytest.mark.skipif(not os.path.exists("/dev/full"), reason="needs /dev/full")
@pytest.mark.parametrize(
    ("line", "status", "words"),
    [
        (f"measure {NAME} >&-", 1, "standard output: Bad file descriptor"),
        (f"{WATCH} >/dev/full", 1, "standard output: No space left"),
        ("--help >/dev/full", 1, "standard output: No space left"),
        (f"render {NAME} -o a.png >&- <&-", 0, "saved"),
        ("measure - <&-", 1, "nothing is piped in"),
        (f"measure {NAME} --json 2>&-", 0, None),
        (f"measure {NAME} --json 2>/dev/full", 0, None),
    ],
)
def test_closed_or_full_streams(folder, line, status, words):
    result = run("sh", "-c", f'"$@" {line}', "sh", *AFTERGLOW, cwd=folder)
    assert result.returncode == status
    assert all(remark.startswith("afterglow: ") for remark in result.stderr.splitlines())
    assert words in result.stderr.splitlines()[-1] if words else json.loads(result.stdout)["samples"] == 90_000
