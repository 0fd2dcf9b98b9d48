"""Everything that touches OpenCL. Importing this package does not yet import pyopencl."""

import os
import subprocess
import sys
import threading
import warnings
from contextlib import suppress
from typing import TYPE_CHECKING

from ..core.installation import PACKAGE
from .devices import DeviceError, candidates, wanted_device

if TYPE_CHECKING:
    from .pipeline import Pipeline  # others annotate with "opencl.Pipeline"

_POLL_SECONDS = 0.01

_opened: set[tuple[str | None, int]] = set()  # the devices and FFT sizes whose kernels this process has compiled


def open_pipeline(device: str | None, fft_size: int) -> "Pipeline":
    """Opens a pipeline on the device that the user named, or else on the best one that works."""
    devices = candidates(device)
    from .pipeline import Pipeline  # only now, since `candidates` explains a missing pyopencl

    failures: list[str] = []
    for candidate in devices:
        try:
            pipeline = Pipeline(candidate, fft_size)
        except DeviceError as error:
            failures.append(f"{candidate.name}: {error}")
            if wanted_device(device):
                break
        else:
            for failure in failures:
                warnings.warn(f"using {candidate.name}, after a failure on {failure}", RuntimeWarning, stacklevel=2)
            _opened.add((device, fft_size))
            return pipeline
    raise DeviceError("\n".join(failures))


def precompile(device: str | None, fft_size: int, cancelled: threading.Event) -> None:
    """Has a child process fill the driver's cache, so that `open_pipeline` is quick. Errors are left to that call.

    A compiler cannot be interrupted, but a process can be killed.
    """
    if (device, fft_size) in _opened:
        return
    search_path = [str(PACKAGE.parent), *map(str, sys.path)]
    source = (
        f"import sys; sys.path[:] = {search_path!a}; "
        f"from {PACKAGE.name}.opencl import open_pipeline; open_pipeline({device!a}, {fft_size})"
    )
    with suppress(OSError), _start_python(source) as child:
        while child.poll() is None and not cancelled.wait(_POLL_SECONDS):
            pass
        child.kill()


def _start_python(source: str) -> "subprocess.Popen[bytes]":
    return subprocess.Popen(
        [sys.executable, "-c", source],
        stdin=subprocess.DEVNULL,
        stdout=subprocess.DEVNULL,
        stderr=subprocess.DEVNULL,
        env=os.environ,  # Python's copy, since an OpenCL loader may cut OCL_ICD_FILENAMES short in the real one
        start_new_session=True,  # or Ctrl-C would end the child, and leave the compiling to this process
    )
