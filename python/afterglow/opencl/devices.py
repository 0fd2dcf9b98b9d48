"""Finds the OpenCL devices: list, filter, rank, override."""

import os
import re
import threading
from dataclasses import dataclass, field
from typing import TYPE_CHECKING

if TYPE_CHECKING:
    import pyopencl as cl

ENVIRONMENT_VARIABLE = "AFTERGLOW_DEVICE"
POCL = "Portable Computing Language"  # its platform's name
_RUSTICL = "rusticl"  # Mesa's

_INSTALL_DRIVER = (
    "Install an OpenCL driver: your graphics card's, or PoCL for any CPU "
    "(Debian: apt install pocl-opencl-icd; conda: conda install -c conda-forge pocl)."
)
# The least that the GPU shape can work with.
_MIN_LOCAL_MEMORY = 16 * 1024  # bytes
MIN_GROUP = 16  # work-items

# Some drivers fail when they are set up from several threads at once.
driver_lock = threading.RLock()


class DeviceError(RuntimeError):
    """OpenCL is missing or has failed. The message gives the cause."""


@dataclass(frozen=True)
class Device:
    """An OpenCL device, with the limits that the kernels are fitted to."""

    index: str  # "platform:device"
    name: str
    platform: str
    kind: str  # "gpu", "cpu" or "accelerator"
    shape: str  # which kernels it runs: "gpu" or "cpu"
    compute_units: int
    local_memory: int  # bytes per work-group
    max_group: int  # work-items; a power of two
    vector_width: int  # floats
    shares_host_memory: bool
    problem: str | None  # why it is not usable
    handle: "cl.Device" = field(repr=False)


@dataclass(frozen=True)
class Platform:
    """An installed OpenCL driver."""

    index: int
    name: str
    version: str
    devices: tuple[Device, ...]
    problem: str | None  # why it offers no devices


def power_of_two_within(limit: int) -> int:
    """The largest power of two that is at most `limit`, or else 1."""
    return 1 << (max(1, limit).bit_length() - 1)


def list_platforms() -> list[Platform]:
    """Lists every platform with every device, usable or not."""
    try:
        import pyopencl as cl
    except (ImportError, OSError) as error:
        raise DeviceError(
            f"pyopencl cannot be imported ({error}). "
            "Install it (Debian: apt install python3-pyopencl; conda: conda install -c conda-forge pyopencl)."
        ) from error

    with driver_lock:
        try:
            handles = cl.get_platforms()
        except cl.Error as error:
            raise DeviceError(f"no OpenCL platform was found ({error}). {_INSTALL_DRIVER}") from error
        return [_describe_platform(index, handles) for index in range(len(handles))]


def _describe_platform(index: int, handles: "list[cl.Platform]") -> Platform:
    import pyopencl as cl

    handle = handles[index]
    devices: tuple[Device, ...] = ()
    problem: str | None
    if handle in handles[:index]:
        problem = f"it is platform {handles.index(handle)} again"
    else:
        try:
            found = enumerate(handle.get_devices())
            devices = tuple(_describe_device(f"{index}:{number}", device) for number, device in found)
            problem = None if devices else "it has no devices"
        except cl.Error as error:
            problem = str(error)
    return Platform(index, handle.name.strip(), handle.version.strip(), devices, problem)


def _describe_device(index: str, handle: "cl.Device") -> Device:
    import pyopencl as cl

    if handle.type & cl.device_type.GPU:
        kind = "gpu"
    elif handle.type & cl.device_type.CPU:
        kind = "cpu"
    else:
        kind = "accelerator"
    shape = _shape_for(kind, handle.platform.name.strip())
    return Device(
        index=index,
        name=handle.name.strip(),
        platform=handle.platform.name.strip(),
        kind=kind,
        shape=shape,
        compute_units=handle.max_compute_units,
        local_memory=handle.local_mem_size,
        max_group=power_of_two_within(min(handle.max_work_group_size, *handle.max_work_item_sizes[:2])),
        vector_width=handle.native_vector_width_float,
        shares_host_memory=bool(handle.host_unified_memory),
        problem=_problem(handle, shape),
        handle=handle,
    )


def _shape_for(kind: str, platform: str) -> str:
    """Which kernels a device of that kind runs under that driver."""
    # Rusticl runs a CPU as it does a GPU, a work-item to a lane. It builds the CPU shape's long vectors for minutes.
    return "cpu" if kind == "cpu" and platform.lower() != _RUSTICL else "gpu"


def _problem(handle: "cl.Device", shape: str) -> str | None:
    """Why a device cannot run the kernels of that shape. None if it can."""
    if not handle.available:
        return "the driver reports it as unavailable"
    if not handle.compiler_available:
        return "its driver has no compiler"
    if re.match(r"OpenCL C 1\.[01]\b", handle.opencl_c_version):
        problem = f"it offers {handle.opencl_c_version.strip()}, and 1.2 is needed"
        if "Clover" in handle.platform.name:
            problem += " (Mesa's Clover has no more; AMD cards need ROCm or Rusticl)"
        return problem
    if shape == "gpu" and handle.local_mem_size < _MIN_LOCAL_MEMORY:
        return f"it has {handle.local_mem_size} bytes of local memory, and {_MIN_LOCAL_MEMORY} are needed"
    if shape == "gpu" and handle.max_work_group_size < MIN_GROUP:
        return f"its work-groups hold {handle.max_work_group_size} items, and {MIN_GROUP} are needed"
    return None


def _rank(device: Device) -> tuple[int, bool, bool, int]:
    """A key that sorts GPUs before CPUs, cards before integrated GPUs, and then the larger first."""
    is_slower_driver = device.kind == "cpu" and device.platform != POCL  # on a CPU, PoCL is the fastest
    kind = ("gpu", "accelerator", "cpu").index(device.kind)
    return kind, device.shares_host_memory, is_slower_driver, -device.compute_units


def wanted_device(device: str | None) -> str | None:
    """The user's choice: the keyword, or else the environment's."""
    return device or os.environ.get(ENVIRONMENT_VARIABLE, "").strip() or None


def _matches(device: Device, wanted: str) -> bool:
    wanted = wanted.lower()
    if wanted in ("cpu", "gpu"):
        return device.kind == wanted
    if re.fullmatch(r"\d+:\d+", wanted):
        return device.index == wanted
    return wanted in device.name.lower() or wanted in device.platform.lower()


def candidates(device: str | None = None) -> list[Device]:
    """The usable devices that fit the user's choice, best first. Raises an error that says why if there are none."""
    present = [found for platform in list_platforms() for found in platform.devices]
    if not present:
        raise DeviceError(f"no OpenCL platform has a device. {_INSTALL_DRIVER}")
    wanted = wanted_device(device)
    matching = [found for found in present if wanted is None or _matches(found, wanted)]
    if not matching:
        offered = ", ".join(f"{found.index} ({found.kind}, {found.name})" for found in present)
        setting = "device" if device else f"device (from {ENVIRONMENT_VARIABLE})"
        raise ValueError(f"{setting} must match one of {offered}, not {wanted!r}")
    usable = [found for found in matching if not found.problem]
    if not usable:
        reasons = "; ".join(f"{found.name}: {found.problem}" for found in matching)
        raise DeviceError(f"no usable OpenCL device ({reasons}). {_INSTALL_DRIVER}")
    return sorted(usable, key=_rank)
