"""Describes a survey's emitters: a file's at the end, and a stream's as they come, while their samples are kept."""

import math
from collections import deque
from concurrent.futures import Future, ThreadPoolExecutor
from contextlib import suppress
from itertools import islice

import numpy as np

from ..core.emission import EMISSIONS, NO_EMISSIONS, Emission
from ..past.interface import Past
from ..signals.description import Description
from ..sources.excerpt import ENDLESS
from ..sources.source import Source
from ..stages.detector.descriptions import EmitterDescriptions
from .survey_results import Results

_STOP = EMISSIONS.columns.index("stop")

_MAX_DESCRIPTIONS = 300  # so that thousands of emitters hold a survey up for seconds, and not for minutes
_DESCRIPTIONS_PER_SECOND = 1  # of a stream, that are allowed beyond those
_KEPT_SECONDS = 2.0  # of a stream's samples
_MAX_KEPT_SAMPLES = 2**24
_LOOKS = 4  # at the new emissions, in the time for which samples are kept
_MAX_WAITING = 8  # cuts, each of 2 MiB at most


class SurveyDescriptions:
    """Cuts emissions out on the caller's thread, and describes them on one of its own."""

    def __init__(self, source: Source) -> None:
        """Call it after `scan`. It makes a stream keep its newest samples."""
        self.max_step = ENDLESS  # samples that may be analysed before `add` is called again
        self._source = source
        self._is_file = source.extent is not None
        self._emitters = EmitterDescriptions()
        self._count = 0
        self._thread = ThreadPoolExecutor(1, "afterglow describer")
        self._waiting: deque[tuple[Emission, Future[Description | None]]] = deque()
        if not self._is_file:
            rate = source.settings.sample_rate
            seconds = min(_KEPT_SECONDS, _MAX_KEPT_SAMPLES / rate)
            source.keep_newest(seconds)
            self.max_step = math.ceil(seconds * rate / _LOOKS)

    def add(self, table: np.ndarray) -> None:
        """Takes the emissions that have just ended."""
        if not self._is_file and len(table):
            seconds = table[:, _STOP].max()
            self._describe(table, self._source.past, _MAX_DESCRIPTIONS + int(_DESCRIPTIONS_PER_SECOND * seconds))

    def added_to(self, results: Results, lists_all: bool) -> Results:
        """The results with their descriptions. Of a file's weak steady lines there are none, unless it `lists_all`."""
        if self._is_file and self._source.traits.has_samples and not self._source.is_interrupted:
            shown, _ = results.listed(lists_all)
            table = np.concatenate([NO_EMISSIONS, *(account.emissions for account in shown)])
            self._describe(table, self._source.whole_past(), _MAX_DESCRIPTIONS)
        self._wait_until(0)
        self._thread.shutdown()
        emitters = [account.emitter for account in results.accounts]
        return results._replace(descriptions={emitter: self._emitters.of(emitter) for emitter in emitters})

    def _describe(self, table: np.ndarray, past: Past, max_count: int) -> None:
        """Describes the best emissions of a table, until the survey has described `max_count` in all."""
        # If the device or the link has failed, the survey says so, and its list does without descriptions.
        with suppress(RuntimeError):
            for emission in islice(self._emitters.choose(table), max(0, max_count - self._count)):
                self._count += 1
                self._waiting.append((emission, self._thread.submit(past.describer(emission))))
                self._wait_until(_MAX_WAITING)

    def _wait_until(self, count: int) -> None:
        """Waits until no more than that many descriptions are being worked out."""
        while len(self._waiting) > count:
            emission, future = self._waiting.popleft()
            with suppress(RuntimeError, ConnectionError, TimeoutError):
                self._emitters.note(emission, future.result())
