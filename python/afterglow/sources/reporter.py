"""How a source tells the person who waits for it what is going on."""

import logging
from collections.abc import Callable, Iterator
from contextlib import AbstractContextManager, contextmanager, nullcontext

_log = logging.getLogger(__name__)


class Reporter:
    """Writes remarks to the log, and shows no progress. The command line has a subclass for its terminal."""

    def say(self, text: str) -> None:
        """Tells a fact, such as where the sample rate was taken from."""
        _log.info("%s", text)

    def warn(self, text: str) -> None:
        """Tells of something that makes the results doubtful."""
        _log.warning("%s", text)

    @contextmanager
    def progress(self, label: str, samples: int | None) -> Iterator[Callable[[int], object]]:
        """Gives a function that counts the samples that are done, of so many in all."""
        yield lambda count: None

    def until_interrupted(self, finish: Callable[[], object]) -> AbstractContextManager[None]:
        """Meanwhile Ctrl-C calls `finish`, which ends an endless source and keeps the results so far."""
        return nullcontext()
