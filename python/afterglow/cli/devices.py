"""List the OpenCL devices, whether each is usable, and which is chosen."""

import argparse
import json
from typing import Any

from ..core.settings import Settings
from ..opencl import DeviceError, candidates, wanted_device
from ..opencl.devices import Device, list_platforms
from . import flags

EXAMPLE = "afterglow devices --json"


def add_arguments(parser: argparse.ArgumentParser) -> None:
    parser.add_argument("--json", action="store_true", help="print a JSON object")
    flags.add_settings(parser, ["device"])


def run(options: argparse.Namespace) -> None:
    platforms = list_platforms()
    devices = {device.index: _trial(device) for platform in platforms for device in platform.devices}
    try:
        ranked = candidates(options.device)
        if wanted_device(options.device):  # no other stands in for it
            ranked = ranked[:1]
        chosen = next((device.index for device in ranked if devices[device.index]["usable"]), None)
        refusal: Exception = DeviceError("the kernels do not run on the device; the list says why")
    except (DeviceError, ValueError) as error:
        chosen = None
        refusal = error

    about = [{key: getattr(each, key) for key in ("index", "name", "version", "problem")} for each in platforms]
    entries = [entry | {"chosen": index == chosen} for index, entry in devices.items()]
    report = {"chosen": chosen, "platforms": about, "devices": entries}
    print(json.dumps(report, indent=2) if options.json else _as_text(report))
    if chosen is None:
        raise refusal


def _trial(device: Device) -> dict[str, Any]:
    """Tries a device out. Only a build and a test tone show that it works."""
    from ..opencl.pipeline import Pipeline

    problem = device.problem
    seconds = None
    if not problem:
        try:
            seconds = round(Pipeline(device, Settings.fft_size).build_seconds, 2)
        except DeviceError as error:
            problem = str(error)
    about = {key: getattr(device, key) for key in ("index", "name", "platform", "kind", "compute_units")}
    return about | {"usable": not problem, "problem": problem, "build_seconds": seconds}


def _as_text(report: dict[str, Any]) -> str:
    lines = []
    for platform in report["platforms"]:
        lines.append(f"Platform {platform['index']}: {platform['name']} ({platform['version']})")
        if platform["problem"]:
            lines.append(f"    not usable: {platform['problem']}")
        for device in report["devices"]:
            if device["index"].startswith(f"{platform['index']}:"):
                mark = "*" if device["chosen"] else " "
                lines.append(f"  {mark} {device['index']}  {device['name']}")
                state = f"usable, ready in {device['build_seconds']} s" if device["usable"] else "not usable"
                if device["problem"]:
                    state += f": {device['problem']}"
                elif device["chosen"]:
                    state += ", chosen"
                lines.append(f"         {device['kind'].upper()}, {device['compute_units']} compute units, {state}")
    return "\n".join(lines)
