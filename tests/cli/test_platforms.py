"""The window on X, on Wayland and with no display."""

import contextlib
import shutil
import socket
import sqlite3
import subprocess
import sys
from pathlib import PureWindowsPath

import pytest
from gnuradio import afterglow
from gnuradio.afterglow.past.schema import file_uri
from gnuradio.afterglow.remote import sockets
from gnuradio.afterglow.ui.qt import QImage
from screen import as_array
from support import AFTERGLOW, environment, run, script, succeed, wait_until


@contextlib.contextmanager
def wayland(folder):
    line = "weston", "--backend=headless-backend.so", "--socket=test", "--use-pixman"
    with subprocess.Popen(line, env=environment(XDG_RUNTIME_DIR=folder), stderr=subprocess.DEVNULL) as compositor:
        try:
            wait_until((folder / "test").exists)
            yield
        finally:
            compositor.terminate()


@pytest.mark.parametrize("server", ["Xvfb", "weston"])
def test_x_with_no_opengl_and_wayland(server, tmp_path):
    if not shutil.which(server) or (server == "weston" and sys.prefix != "/usr"):
        pytest.skip(f"needs {server}, and Qt's plugin for it")
    demo = *AFTERGLOW, "demo", "--duration", "1", "--picture", tmp_path / "a.png"
    nothing = dict(DISPLAY=None, WAYLAND_DISPLAY=None, QT_QPA_PLATFORM=None, XDG_RUNTIME_DIR=tmp_path)
    if server == "Xvfb":
        succeed("xvfb-run", "-a", "-s", "-screen 0 1400x900x24 -extension GLX", *demo, **nothing)
    else:
        with wayland(tmp_path):
            succeed(*demo, **nothing | {"WAYLAND_DISPLAY": "test"})
    picture = QImage(str(tmp_path / "a.png"))
    assert len({picture.pixel(x, 250) for x in range(100, 600)}) > 20


def test_a_fork_strands_no_thread_of_the_program_in_a_matrix_product():
    """Qt forks where there is no session bus, while the demo's scene is being worked out on another thread."""
    source = """
        import os, sys, threading
        from gnuradio.afterglow.cli.main import main
        sys.argv = ["afterglow", "devices"]
        main()
        import numpy as np
        matrix = np.ones((300, 300))
        thread = threading.Thread(target=lambda: [(matrix @ matrix).sum() for _ in range(300)], daemon=True)
        thread.start()
        for _ in range(30):
            os.waitpid(os.fork() or os._exit(0), 0)
        thread.join(60)
        print("stranded" if thread.is_alive() else "ended", flush=True)
        os._exit(0)
    """
    assert script(source, OPENBLAS_NUM_THREADS=2).split()[-1] == "ended"


def test_a_display_that_cannot_be_opened_gets_one_line():
    result = run(*AFTERGLOW, "demo", QT_QPA_PLATFORM="no-such-platform")
    assert (result.returncode, result.stderr.count("\n")) == (1, 1) and "no-such-platform" in result.stderr


def test_the_demo_saves_a_picture_with_no_display(tmp_path):
    path = tmp_path / "a picture.png"
    command = sys.executable, "-m", "gnuradio.afterglow", "demo", "--duration", "1.5", "--picture", path
    assert str(path) in succeed(*command, DISPLAY=None, WAYLAND_DISPLAY=None, QT_QPA_PLATFORM=None)
    pixels = as_array(QImage(str(path)))
    assert pixels.shape == (800, 1280, 3) and (pixels[..., 1] - pixels[..., 2] > 80).mean() > 0.01


def test_windows_offscreen_platform_is_told_where_the_fonts_are(tmp_path):
    source = """
        import os, sys
        from gnuradio.afterglow.ui.application import offscreen_application
        sys.platform = "win32"
        application = offscreen_application()
        print(os.environ["QT_QPA_FONTDIR"])
    """
    assert script(source, WINDIR=tmp_path, QT_QPA_FONTDIR=None).strip() == str(tmp_path / "Fonts")


def test_sqlite_opens_a_history_file_on_a_unc_path(tmp_path):
    """Here a path that begins with two slashes is a local one, so the first folder plays the server."""
    uri = file_uri(PureWindowsPath(f"/{tmp_path}/night #1.afterglow"))
    with contextlib.closing(sqlite3.connect(f"{uri}?mode=rwc", uri=True)) as connection:
        connection.execute("CREATE TABLE a (b)")
    assert (tmp_path / "night #1.afterglow").exists()
    assert file_uri(PureWindowsPath("C:/a b.afterglow")) == "file:///C:/a%20b.afterglow"


@pytest.mark.parametrize("hosts", [["::1"], ["::1", "127.0.0.1"]], ids=["IPv6 only", "both"])
def test_a_name_is_dialled_by_ipv6_only_if_it_has_no_other_address(monkeypatch, hosts):
    found = [socket.getaddrinfo(host, None, type=socket.SOCK_STREAM)[0] for host in hosts]
    monkeypatch.setattr(socket, "getaddrinfo", lambda *_, **__: found)
    expected = "tcp://roof:5590" if "127.0.0.1" in hosts else "tcp://[::1]:5590"
    assert sockets.dialled("tcp://roof:5590") == expected


def test_a_sensor_answers_by_a_name_that_has_only_an_ipv6_address(serve, monkeypatch):
    """The name is 127.0.0.1, where the test holds the port, so that no failure leads to a look-up or to a stranger."""
    try:
        socket.create_server(("::1", 0), family=socket.AF_INET6).close()
    except OSError:
        pytest.skip("needs ::1")
    with socket.socket() as held:
        held.bind(("127.0.0.1", 0))
        port = held.getsockname()[1]
        serve(address=f"tcp://[::1]:{port}")
        found = socket.getaddrinfo("::1", None, type=socket.SOCK_STREAM)
        monkeypatch.setattr(socket, "getaddrinfo", lambda *_, **__: found)
        with afterglow.connect(f"tcp://127.0.0.1:{port}") as sensor:
            assert sensor.settings.fft_size == 1024
