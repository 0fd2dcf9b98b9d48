"""The window on X, on Wayland and with no display."""

import contextlib
import shutil
import subprocess
import sys

import pytest
from gnuradio.afterglow.ui.qt import QImage
from screen import as_array
from support import AFTERGLOW, environment, run, succeed, wait_until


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


def test_a_display_that_cannot_be_opened_gets_one_line():
    result = run(*AFTERGLOW, "demo", QT_QPA_PLATFORM="no-such-platform")
    assert (result.returncode, result.stderr.count("\n")) == (1, 1) and "no-such-platform" in result.stderr


def test_the_demo_saves_a_picture_with_no_display(tmp_path):
    path = tmp_path / "a picture.png"
    command = sys.executable, "-m", "gnuradio.afterglow", "demo", "--duration", "1.5", "--picture", path
    assert str(path) in succeed(*command, DISPLAY=None, WAYLAND_DISPLAY=None, QT_QPA_PLATFORM=None)
    pixels = as_array(QImage(str(path)))
    assert pixels.shape == (800, 1280, 3) and (pixels[..., 1] - pixels[..., 2] > 80).mean() > 0.01
