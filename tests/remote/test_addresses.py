"""Listening harms no file and no other program, and a sensor that cannot listen leaves nothing behind."""

import os
import socket
import sys
import tempfile
import threading
import uuid
from contextlib import ExitStack, suppress
from pathlib import Path

import pytest
import zmq.auth
from gnuradio import afterglow
from gnuradio.afterglow.remote.keys import create_keys
from gnuradio.afterglow.remote.service import Service
from gnuradio.afterglow.remote.zeromq_front import ZeroMQFront
from relay import free_address

on_linux = pytest.mark.skipif(sys.platform != "linux", reason="it needs abstract sockets, or /proc")


@pytest.fixture
def folder(tmp_path_factory, monkeypatch):
    """The working directory, with a name short enough for a socket."""
    made = tmp_path_factory.mktemp("i")
    monkeypatch.chdir(made)
    return made


def assert_serves(address):
    with afterglow.connect(address) as sensor:
        assert sensor.settings.fft_size == 1024


@on_linux
def test_an_abstract_address_leaves_a_file_of_its_name(serve, folder):
    name = f"@notes-{uuid.uuid4().hex}"
    Path(name).write_text("mine")
    analyzer, address = serve(address=f"ipc://{name}")
    with pytest.raises(ValueError, match="in use"):
        serve(address=address)
    assert_serves(address)
    analyzer.close()
    assert Path(name).read_text() == "mine"


def test_only_a_stale_socket_is_replaced(serve, folder):
    Path("notes").write_text("mine")
    Path("link").symlink_to("nowhere")
    _, address = serve(address="ipc://sensor")
    with ExitStack() as stack:
        stack.enter_context(socket.socket(socket.AF_UNIX, socket.SOCK_DGRAM)).bind("log")
        busy = stack.enter_context(socket.socket(socket.AF_UNIX))
        busy.bind("busy")
        busy.listen(0)
        with suppress(BlockingIOError):
            for _ in range(3):
                waiting = stack.enter_context(socket.socket(socket.AF_UNIX))
                waiting.setblocking(False)
                waiting.connect("busy")
        before = {name: os.lstat(name).st_ino for name in os.listdir()}
        for name in before:
            with pytest.raises(ValueError, match="a file of that name" if name in ("notes", "link") else "another"):
                serve(address=f"ipc://{name}")
        assert {name: os.lstat(name).st_ino for name in os.listdir()} == before
    assert_serves(address)
    assert_serves(serve(address="ipc://busy")[1])


def test_closing_removes_the_sensors_own_socket_and_nothing_else(serve, folder):
    first, _ = serve(address="ipc://one")
    second, _ = serve(address="ipc://two")
    os.remove("two")
    Path("two").write_text("mine")
    first.close()
    second.close()
    assert os.listdir() == ["two"]


@on_linux
def test_an_interface_may_be_named(serve, folder):
    roof, roof_secret = create_keys(folder / "roof")
    address = free_address()
    serve(address=address.replace("127.0.0.1", "lo"), key=roof_secret, viewers=roof)
    with afterglow.connect(address, key=roof_secret, sensor_key=roof) as sensor:
        assert sensor.settings.fft_size == 1024


@on_linux
@pytest.mark.parametrize("cause", ["a busy address", "no temporary folder", "no thread"])
def test_a_service_that_fails_leaves_nothing_behind(folder, monkeypatch, cause):
    def refuse(_):
        raise RuntimeError("can't start new thread")

    with socket.socket(socket.AF_UNIX) as other:
        if cause == "a busy address":
            other.bind("sensor")
            other.listen()
        elif cause == "no temporary folder":
            monkeypatch.setattr(tempfile, "tempdir", "missing")
        else:
            monkeypatch.setattr(threading.Thread, "start", refuse)
        before = set(os.listdir("/proc/self/fd")), os.listdir()
        with pytest.raises(ValueError, match=r"cannot (listen on|serve)"):
            Service(None, ZeroMQFront(afterglow.Server("ipc://sensor")))
        assert set(os.listdir("/proc/self/fd")) <= before[0] and os.listdir() == before[1]


@pytest.mark.parametrize("name", ["roof.key", "roof.key_secret"])
def test_a_key_that_appears_meanwhile_is_not_replaced(folder, monkeypatch, name):
    create_certificates = zmq.auth.create_certificates

    def create(*arguments):
        Path(name).write_text("mine")
        return create_certificates(*arguments)

    monkeypatch.setattr(zmq.auth, "create_certificates", create)
    with pytest.raises(ValueError, match="exists already"):
        create_keys(folder / "roof")
    assert os.listdir() == [name] and Path(name).read_text() == "mine"
