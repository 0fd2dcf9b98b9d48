import dataclasses
import os
import shutil
import sys
from contextlib import ExitStack
from pathlib import Path

os.environ["QT_QPA_PLATFORM"] = "offscreen"
os.environ.pop("PYTHONDONTWRITEBYTECODE", None)  # or each of some hundred processes would compile the package

import pytest
from gnuradio.afterglow import opencl


def _variants():
    """Every usable device with its own kernels. A CPU runs the GPU's too, so that CI checks both shapes.

    With no device this raises, which fails the run.
    """
    for device in opencl.candidates():
        yield device
        if device.shape == "cpu":
            yield dataclasses.replace(device, shape="gpu")


def pytest_generate_tests(metafunc):
    if "device" in metafunc.fixturenames:
        devices = list(_variants())
        metafunc.parametrize("device", devices, ids=[f"{d.index}-{d.shape}" for d in devices], indirect=True)


@pytest.fixture(autouse=True)
def _free_pointer():
    """A held button or an open menu would outlast its test, and keep the next display's panel from opening."""
    yield
    screen = sys.modules.get("screen")  # most tests never load Qt
    if screen:
        screen.free_pointer()


@pytest.fixture
def use_device(monkeypatch):
    """Call it with devices, and analysers find only those."""
    return lambda *devices: monkeypatch.setattr(opencl, "candidates", lambda _: list(devices))


@pytest.fixture
def device(request, use_device):
    use_device(request.param)
    return request.param


@pytest.fixture
def home(tmp_path):
    """`tmp_path`, fit to be HOME. It shares the real one's caches, which save seconds of compiling and of Companion."""
    (cache := Path(os.environ.get("XDG_CACHE_HOME", Path.home() / ".cache"))).mkdir(exist_ok=True)
    (tmp_path / ".cache").symlink_to(cache)
    return tmp_path


@pytest.fixture
def command(capsys, tmp_path, monkeypatch):
    """Runs `afterglow` in this process and in `tmp_path`. Gives its status, stdout and stderr."""
    from gnuradio.afterglow.cli.main import main

    def run(*arguments):
        try:
            status = main([str(argument) for argument in arguments])
        except SystemExit as error:
            status = error.code
        return status, *capsys.readouterr()

    monkeypatch.chdir(tmp_path)
    return run


@pytest.fixture(scope="session")
def stand_in_radio(tmp_path_factory):
    """The variables with which SoapySDR finds helpers/stand_in_radio.cpp."""
    from support import HELPERS, succeed

    if not shutil.which("g++"):
        pytest.skip("needs g++")
    folder, source = tmp_path_factory.mktemp("radio"), HELPERS / "stand_in_radio.cpp"
    paths = f"-L{sys.prefix}/lib", f"-idirafter{sys.prefix}/include"
    succeed("g++", "-std=c++17", "-O1", "-shared", "-fPIC", *paths, source, "-lSoapySDR", "-o", folder / "standin.so")
    return {"SOAPY_SDR_PLUGIN_PATH": folder, "SOAPY_SDR_ROOT": folder}


@pytest.fixture(scope="session")
def application():
    from gnuradio.afterglow.ui.qt import QApplication

    return QApplication.instance() or QApplication(["tests"])


@pytest.fixture
def serve():
    """Call it with an Analyzer's keywords, and a Server's. It gives the analyser and its address."""
    from gnuradio import afterglow
    from relay import free_address

    def make(sample_rate=1e6, address=None, key=None, viewers=(), allow_control=False, **settings):
        server = afterglow.Server(address or free_address(), key, viewers, allow_control)
        return stack.enter_context(afterglow.Analyzer(sample_rate, serve=server, **settings)), server.address

    with ExitStack() as stack:
        yield make


@pytest.fixture
def page(monkeypatch):
    """Call it with an Analyzer's keywords. It gives the analyser and the link to its page."""
    pytest.importorskip("aiohttp")
    from gnuradio import afterglow
    from page_client import serve_page

    def make(sample_rate=1e6, web="127.0.0.1:0", **settings):
        analyzer = stack.enter_context(afterglow.Analyzer(sample_rate, **settings))
        return analyzer, serve_page(analyzer, web)

    monkeypatch.delenv("AFTERGLOW_TOKEN", raising=False)
    with ExitStack() as stack:
        yield make


@pytest.fixture(scope="session")
def certificate(tmp_path_factory):
    """The files of a self-signed certificate for 127.0.0.1, and of its key."""
    from support import succeed

    folder = tmp_path_factory.mktemp("certificate")
    files = folder / "certificate.pem", folder / "key.pem"
    key = "-newkey", "ec", "-pkeyopt", "ec_paramgen_curve:prime256v1", "-nodes", "-keyout", files[1]
    succeed(
        "openssl", "req", "-x509", *key, "-subj", "/CN=t", "-addext", "subjectAltName=IP:127.0.0.1", "-out", files[0]
    )
    return files


@pytest.fixture
def bench(application, monkeypatch):
    from screen import Bench

    made, errors = [], []
    monkeypatch.setattr(sys, "excepthook", lambda _, error, __: errors.append(error))  # from slots and paint events
    yield lambda size=(900, 600), **settings: made.append(Bench(size, **settings)) or made[-1]
    for each in made:
        each.widget.close()
    if errors:
        raise errors[0]
