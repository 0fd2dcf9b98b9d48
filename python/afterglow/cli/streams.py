"""Standard streams that may be closed, full, or no longer read."""

import io
import os
import sys
from collections.abc import Callable, Iterator
from contextlib import contextmanager, redirect_stderr, redirect_stdout
from typing import Any, TextIO


class OutputError(Exception):
    """Results could not be written. It is no OSError, which argparse would swallow."""

    def __init__(self, cause: OSError) -> None:
        super().__init__(f"cannot write to standard output: {cause.strerror}")
        self.reader_has_left = isinstance(cause, BrokenPipeError)


class _Guarded:
    """A stream that leads nowhere after a failure, or Python would fail on it again at exit."""

    def __init__(self, stream: TextIO, raises: bool) -> None:
        self._stream = stream
        self._raises = raises

    def __getattr__(self, name: str) -> Any:
        return getattr(self._stream, name)

    def write(self, text: str) -> int:
        self._attempt(self._stream.write, text)
        return len(text)

    def flush(self) -> None:
        self._attempt(self._stream.flush)

    def _attempt(self, call: Callable[..., object], *arguments: str) -> None:
        try:
            call(*arguments)
        except OSError as error:
            with open(os.devnull, "wb") as nowhere:
                os.dup2(nowhere.fileno(), self._stream.fileno())
            if self._raises:
                raise OutputError(error) from error


@contextmanager
def guarded() -> Iterator[None]:
    """Meanwhile a failure of stdout raises OutputError, and one of stderr only loses the remarks."""
    # A closed stream's number would go to the next file, and a driver's remarks with it. Read-only: writes still fail.
    descriptor = os.open(os.devnull, os.O_RDONLY)
    while descriptor <= 2:
        os.set_inheritable(descriptor, True)
        descriptor = os.open(os.devnull, os.O_RDONLY)
    os.close(descriptor)
    sys.stdout = sys.stdout or open(1, "w", errors="replace", closefd=False)  # noqa: SIM115
    sys.stderr = sys.stderr or open(2, "w", errors="replace", closefd=False)  # noqa: SIM115
    if isinstance(sys.stdout, io.TextIOWrapper) and sys.stdout.errors == "strict":
        sys.stdout.reconfigure(errors="replace")  # an encoding that lacks a sign such as ± must not cost the results
    with redirect_stdout(_Guarded(sys.stdout, raises=True)), redirect_stderr(_Guarded(sys.stderr, raises=False)):
        yield
