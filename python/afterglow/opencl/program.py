"""Builds the kernels for a device, and gives the few OpenCL operations that the pipeline needs."""

import copy
import functools
import logging
import time
import warnings
from contextlib import ContextDecorator, suppress
from typing import Any

import numpy as np
import pyopencl as cl

from ..core.installation import PACKAGE
from .devices import POCL, Device, DeviceError, driver_lock

# Installers put the kernels inside the package; a checkout has them at its top.
_KERNELS = PACKAGE / "kernels" if (PACKAGE / "kernels").is_dir() else PACKAGE.parents[1] / "kernels"
# Never fast maths: finding invalid spectra relies on NaN and infinity, and exact totals on the order of sums.
# No warnings: PoCL prints their count to stderr, and fails the process at its exit if that is closed or full.
_OPTIONS = ("-cl-std=CL1.2", "-cl-denorms-are-zero", "-w")

_log = logging.getLogger(__name__)


class named_errors(ContextDecorator):
    """Turns pyopencl's errors, which name the call and OpenCL's code, into ours. A generator would cost more."""

    def __enter__(self) -> None:
        pass

    def __exit__(self, kind: object, error: BaseException | None, traceback: object) -> None:
        if not isinstance(error, cl.Error):
            return
        if "unknown target CPU" in str(error):
            advice = "the driver is too old to know this processor, so install a newer PoCL"
            raise DeviceError(f"{advice}: {error}") from error
        raise DeviceError(str(error)) from error


@functools.cache
def _context(handle: Any) -> Any:
    return cl.Context([handle])


def _source(shape: str) -> str:
    # Joined here, because some drivers mishandle include paths that hold spaces.
    shared = "common", "samples", "fft", "traces", "merge", "limit_test", "detect", "draw"
    names = *shared, shape, "convert", "summarise"
    return "".join(f'#line 1 "{name}.cl"\n{(_KERNELS / f"{name}.cl").read_text("utf-8")}' for name in names)


@functools.cache
def _build(handle: Any, shape: str, options: tuple[str, ...]) -> Any:
    """Builds a program, which is kept for the life of the process. The driver or pyopencl caches it on disk."""
    started = time.perf_counter()
    # PoCL has a cache of its own, and would compile every kernel a second time for pyopencl's.
    cache_dir = False if handle.platform.name == POCL else None
    with warnings.catch_warnings():
        warnings.simplefilter("ignore", cl.CompilerWarning)
        program = cl.Program(_context(handle), _source(shape)).build(list(options), cache_dir=cache_dir)
    _log.info("built the %s kernels for %s in %.2f s", shape, handle.name, time.perf_counter() - started)
    return program


def forget_contexts() -> None:
    """After a failure a context may be beyond use, so later programs get new ones."""
    with driver_lock:
        _context.cache_clear()
        _build.cache_clear()


class Program:
    """The kernels for one set of constants, with an in-order queue to run them on."""

    def __init__(self, device: Device, constants: dict[str, int], profiling: bool = False) -> None:
        options = _OPTIONS + tuple(f"-D{name}={value}" for name, value in constants.items())
        with driver_lock:
            self.context = _context(device.handle)
            self._program = _build(device.handle, device.shape, options)
        self._properties = cl.command_queue_properties.PROFILING_ENABLE if profiling else 0
        self.queue = self.new_queue()
        self._reads: list[Any] = []  # under way
        self.events: list[tuple[str, Any]] | None = [] if profiling else None  # (stage, OpenCL event)

    def new_queue(self) -> Any:
        return cl.CommandQueue(self.context, properties=self._properties)

    def with_new_queue(self) -> "Program":
        """The same kernels and buffers on a second queue, for work that must not wait behind the first's."""
        other = copy.copy(self)
        other.queue = self.new_queue()
        other._reads = []
        return other

    def abandon(self) -> None:
        """Waits for what was queued before a failure, as far as the device still can."""
        with suppress(cl.Error):
            self.queue.finish()

    def record(self, stage: str, event: Any) -> Any:
        if self.events is not None:
            self.events.append((stage, event))
        return event

    def kernel(self, name: str, *buffers: Any) -> "Kernel":
        """A kernel whose last arguments are always `buffers`."""
        return Kernel(self, name, cl.Kernel(self._program, name), buffers)

    def max_group(self, name: str) -> int:
        """The most work-items in a work-group of that kernel."""
        wanted = cl.kernel_work_group_info.WORK_GROUP_SIZE
        return int(cl.Kernel(self._program, name).get_work_group_info(wanted, self.context.devices[0]))

    def empty(self, words: int) -> Any:
        """A buffer of 4-byte values."""
        return cl.Buffer(self.context, cl.mem_flags.READ_WRITE, 4 * words)

    def zeros(self, words: int) -> Any:
        buffer = self.empty(words)
        self.zero(buffer)
        return buffer

    def zero(self, buffer: Any, words: int | None = None) -> None:
        cl.enqueue_fill_buffer(self.queue, buffer, np.uint32(0), 0, 4 * words if words else buffer.size)

    def constant(self, values: np.ndarray) -> Any:
        buffer = self.empty(values.nbytes // 4)
        self.write(buffer, values)
        return buffer

    def write(self, buffer: Any, values: np.ndarray) -> None:
        cl.enqueue_copy(self.queue, buffer, np.ascontiguousarray(values))

    def start_read(self, buffer: Any, into: np.ndarray, offset: int = 0) -> np.ndarray:
        """Fills `into` from `offset` bytes on, by the next `wait`. Each wait wakes threads, so reads share one."""
        event = cl.enqueue_copy(self.queue, into, buffer, src_offset=offset, is_blocking=False)
        self._reads.append(self.record("readback", event))
        return into

    @named_errors()
    def wait(self) -> None:
        reads = self._reads
        self._reads = []
        for event in reversed(reads):
            event.wait()

    def read(self, buffer: Any, into: np.ndarray) -> np.ndarray:
        self.start_read(buffer, into)
        self.wait()
        return into


class Kernel:
    """One kernel of a program, with the buffers that it always works on."""

    def __init__(self, program: Program, name: str, handle: Any, buffers: tuple[Any, ...]) -> None:
        self._program = program
        self._name = name
        self._handle = handle
        self._buffers = buffers  # OpenCL does not keep its arguments alive
        for index, buffer in enumerate(buffers, handle.num_args - len(buffers)):
            handle.set_arg(index, buffer)

    def launch(self, items: tuple[int, ...], group: tuple[int, ...], *arguments: Any, after: Any = None) -> Any:
        """Queues the kernel with its first arguments, which are buffers or packed values, and returns its event."""
        for index, argument in enumerate(arguments):
            if isinstance(argument, bytes):
                # What pyopencl's own invoker calls. `set_arg` gets there after five C++ exceptions.
                self._handle._set_arg_buf(index, argument)
            else:
                self._handle.set_arg(index, argument)
        earlier = [after] if after else None
        event = cl.enqueue_nd_range_kernel(self._program.queue, self._handle, items, group, wait_for=earlier)
        return self._program.record(self._name, event)
