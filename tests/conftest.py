import dataclasses
import os
import sys

os.environ["QT_QPA_PLATFORM"] = "offscreen"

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


@pytest.fixture
def use_device(monkeypatch):
    """Call it with devices, and analysers find only those."""
    return lambda *devices: monkeypatch.setattr(opencl, "candidates", lambda _: list(devices))


@pytest.fixture
def device(request, use_device):
    use_device(request.param)
    return request.param


@pytest.fixture(scope="session")
def application():
    from PyQt5.QtWidgets import QApplication

    return QApplication.instance() or QApplication(["tests"])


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
