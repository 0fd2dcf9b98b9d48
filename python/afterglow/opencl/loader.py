"""Brings runs of samples to the device, in loads that its shape can take."""

from collections.abc import Callable

from ..core.batcher import Run
from .cpu import CpuShape
from .gpu import GpuShape
from .layout import Loaded
from .program import Program, named_errors

_NO_LIMIT = 2**31  # samples


class Loader:
    """Cuts a run into loads, and hands each to whoever launches the kernels that read it."""

    def __init__(self, program: Program, shape: CpuShape | GpuShape, after_run: Callable[[], None]) -> None:
        """`after_run` is called once a run's arrays are free again."""
        self._program = program
        self._shape = shape
        self._after_run = after_run

    @named_errors()
    def load(
        self, run: Run, window: int, hop: int, launch: Callable[[Loaded, Run], None], max_samples: int = _NO_LIMIT
    ) -> None:
        """Loads a run whose windows have `window` samples and start `hop` apart. Its arrays are free again on return.

        `launch` gets each load's samples on the device, and the shorter run that they belong to.
        """
        sample_bytes = run.body.itemsize * run.body.ndim  # integers come in pairs
        samples_per_load = min(max_samples, self._shape.load_bytes // sample_bytes)
        windows_per_load = (samples_per_load - window) // hop + 1
        subruns = [
            run.subrun(skipped, min(windows_per_load, run.spectra - skipped), hop, window)
            for skipped in range(0, run.spectra, windows_per_load)
        ]
        try:
            for loaded, subrun in zip(self._shape.load_each(subruns), subruns, strict=True):
                launch(loaded, subrun)
        except BaseException:
            self._program.abandon()  # a kernel may still be reading the caller's array
            raise
        self._after_run()
