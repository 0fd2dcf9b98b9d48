"""Opens a pipeline in the background, since compiling may take seconds."""

import threading
from collections.abc import Callable

from .. import opencl

exiting = threading.Event()  # once set, nobody should start a build or wait for one
_under_way: dict["Build", threading.Thread] = {}


class Build:
    """One pipeline in the making. Once it is `done`, `result` is the pipeline, an error, or None if cancelled."""

    def __init__(self, target: tuple[str | None, int], on_done: Callable[[], None]) -> None:
        """`on_done` is called on the build's thread, also if it was cancelled."""
        self.target = target
        self.cancelled = threading.Event()
        self.done = False
        self.result: opencl.Pipeline | Exception | None = None
        thread = threading.Thread(target=self._run, args=(on_done,), name="afterglow build", daemon=True)
        _under_way[self] = thread
        thread.start()

    def _run(self, on_done: Callable[[], None]) -> None:
        try:
            opencl.precompile(*self.target, self.cancelled)
            if not self.cancelled.is_set():
                self.result = opencl.open_pipeline(*self.target)
        except Exception as error:
            self.result = error
        self.done = True
        on_done()
        del _under_way[self]


def cancel_all() -> None:
    """Ends all builds for the program's exit, which may crash if a thread is still inside the driver."""
    exiting.set()
    for build, thread in _under_way.copy().items():
        build.cancelled.set()
        if thread.is_alive():
            thread.join()
