"""Everything that touches OpenCL. Importing this package does not yet import pyopencl."""

import warnings
from typing import TYPE_CHECKING

from .devices import DeviceError, candidates, wanted_device

if TYPE_CHECKING:
    from .pipeline import Pipeline


def open_pipeline(device: str | None, fft_size: int) -> "Pipeline":
    """A pipeline on the device that the user named, or else on the best one that works."""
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
            return pipeline
    raise DeviceError("\n".join(failures))
