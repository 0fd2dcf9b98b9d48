"""Finds the OpenCL devices: list, filter, rank, override."""

import os
import re
import threading
from dataclasses import dataclass, field
from typing import Any

ENVIRONMENT_VARIABLE = "AFTERGLOW_DEVICE"
POCL = "Portable Computing Language"  # its platform's name

_INSTALL_DRIVER = (
    "Install an OpenCL driver: your graphics card's, or PoCL for any CPU "
    "(Debian: apt install pocl-opencl-icd; conda: conda install -c conda-forge pocl)."
)
_MIN_LOCAL_MEMORY = 16 * 1024
MIN_GROUP = 16  # work-items

# Some drivers fail when they are set up from several threads at once.
driver_lock = threading.RLock()


class DeviceError(RuntimeError):
    """OpenCL is missing or has failed. The message gives the cause."""


@dataclass(frozen=True)
class Device:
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
    handle: Any = field(repr=False)


@dataclass(frozen=True)
class Platform:
    index: int
    name: str
    version: str
    devices: tuple[Device, ...]
    problem: str | None  # why it offers no devices


def power_of_two_within(limit: int) -> int:
    return 1 << max(1, limit).bit_length() - 1


def list_platforms() -> list[Platform]:
    """Every platform with every device, usable or not."""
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
        platforms = []
        for index, handle in enumerate(handles):
            devices: tuple[Device, ...] = ()
            if handles.index(handle) < index:
                problem: str | None = f"it is platform {handles.index(handle)} again"
            else:
                try:
                    devices = tuple(_describe(f"{index}:{n}", d) for n, d in enumerate(handle.get_devices()))
                    problem = None if devices else "it has no devices"
                except cl.Error as error:
                    problem = str(error)
            platforms.append(Platform(index, handle.name.strip(), handle.version.strip(), devices, problem))
        return platforms


def _describe(index: str, handle: Any) -> Device:
    import pyopencl as cl

    kinds = {cl.device_type.GPU: "gpu", cl.device_type.CPU: "cpu"}
    kind = next((name for bit, name in kinds.items() if handle.type & bit), "accelerator")
    shape = "cpu" if kind == "cpu" else "gpu"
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


def _problem(handle: Any, shape: str) -> str | None:
    if not handle.available:
        return "the driver reports it as unavailable"
    if not handle.compiler_available:
        return "its driver has no compiler"
    if re.match(r"OpenCL C 1\.[01]\b", handle.opencl_c_version):
        advice = " (Mesa's Clover has no more; AMD cards need ROCm or Rusticl)" * ("Clover" in handle.platform.name)
        return f"it offers {handle.opencl_c_version.strip()}, and 1.2 is needed{advice}"
    if shape == "gpu" and handle.local_mem_size < _MIN_LOCAL_MEMORY:
        return f"it has {handle.local_mem_size} bytes of local memory, and {_MIN_LOCAL_MEMORY} are needed"
    if shape == "gpu" and handle.max_work_group_size < MIN_GROUP:
        return f"its work-groups hold {handle.max_work_group_size} items, and {MIN_GROUP} are needed"
    return None


def _rank(device: Device) -> tuple[int, bool, bool, int]:
    """GPUs before CPUs, cards before integrated ones, and then the larger. On a CPU, PoCL is the fastest driver."""
    slower_driver = device.kind == "cpu" and device.platform != POCL
    kind = ("gpu", "accelerator", "cpu").index(device.kind)
    return kind, device.shares_host_memory, slower_driver, -device.compute_units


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
    """The usable devices that fit the user's choice, best first. Never empty."""
    devices = present = [found for platform in list_platforms() for found in platform.devices]
    if not present:
        raise DeviceError(f"no OpenCL platform has a device. {_INSTALL_DRIVER}")
    if wanted := wanted_device(device):
        devices = [found for found in present if _matches(found, wanted)]
        if not devices:
            offered = ", ".join(f"{found.index} ({found.kind}, {found.name})" for found in present)
            setting = "device" if device else f"device (from {ENVIRONMENT_VARIABLE})"
            raise ValueError(f"{setting} must match one of {offered}, not {wanted!r}")
    usable = sorted((found for found in devices if not found.problem), key=_rank)
    if not usable:
        reasons = "; ".join(f"{found.name}: {found.problem}" for found in devices)
        raise DeviceError(f"no usable OpenCL device ({reasons}). {_INSTALL_DRIVER}")
    return usable
