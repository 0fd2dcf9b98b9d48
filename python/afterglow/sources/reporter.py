"""How a source tells the person who waits for it what is going on."""

from collections.abc import Callable, Iterator
from contextlib import AbstractContextManager, contextmanager, nullcontext


class Reporter:
    """Tells nothing. The command line has a subclass for its terminal, and scripts have one for the log."""

    def say(self, text: str) -> None:
        """Makes a remark, such as where the sample rate was taken from."""

    @contextmanager
    def progress(self, label: str, samples: int | None) -> Iterator[Callable[[int], None]]:
        """Gives a function that is told how many more samples are done, of so many in all."""
        yield lambda count: None

    def until_interrupted(self, finish: Callable[[], object]) -> AbstractContextManager[None]:
        """Meanwhile Ctrl-C calls `finish`, which ends an endless source and keeps the results so far."""
        return nullcontext()
