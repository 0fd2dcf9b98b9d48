"""A recording, as scripts read it. It goes through the same sources as the commands do."""

import logging
import os
import re
from collections.abc import Iterator
from contextlib import contextmanager
from functools import cached_property
from pathlib import Path
from typing import Any

import numpy as np

from .autoscale import plotting_scale
from .core.checks import is_number, require
from .core.emission import Emission
from .core.update import Annotation
from .formats.sample_format import SampleFormat
from .frame import Frame
from .past.cut import Cut
from .past.spectrogram import Spectrogram
from .sources.opening import open_source
from .sources.options import SourceOptions, Use
from .sources.reporter import Reporter
from .sources.source import Source
from .stages.detector.settings import EmissionDetector

_log = logging.getLogger(__name__)

# Keywords whose files and viewers would get the samples twice if they were also read to find a scale.
_WITH_EFFECTS = "trigger", "history_file", "record", "serve", "web"

# What turns a message for the command line into one for a script, in this order.
_REWORDINGS = (
    (r"--capture N and that capture's ", ""),
    (r"--capture N", "a later start"),
    (r"\(such as 2\.4M\)", "(such as 2.4e6)"),
    (r"; try rtl_sdr .*|; view, render.* open it", ""),
)
_FLAG = r"(?<!\S)--([a-z]+(?:-[a-z]+)*)(?![\w.])"


class RecordingReader:
    """What `open_recording` returns. Times are seconds from the first sample, and frequencies are absolute Hz.

    Each question reads the part of the file that it is about, piece by piece.
    """

    def __init__(self, source: Source) -> None:
        assert source.extent
        self._source = source
        self._is_closed = False
        self.sample_rate, self.center_frequency = source.tuning
        self.duration = source.extent[1]

    @cached_property
    def annotations(self) -> list[Annotation]:
        """The labelled boxes of its metadata, each with `start`, `stop`, `low`, `high` and `text`."""
        excerpt = self._source.excerpt
        with _in_keywords():
            return list(excerpt.recording.annotations()) if excerpt else []

    def frame(self, start: float | None = None, stop: float | None = None, **keywords: Any) -> Frame:
        """The traces, density and waterfall of that time, by the analyser's keywords.

        By default nothing fades, and the density's scale fits the levels, for which the samples are read twice.
        """
        fit = None if any(keywords.get(keyword) for keyword in _WITH_EFFECTS) else plotting_scale
        with self._reopened(Use.DRAW, start, stop, keywords) as source:
            return source.picture(keywords, fit).frame

    def emissions(
        self,
        start: float | None = None,
        stop: float | None = None,
        detector: EmissionDetector | None = None,
        **keywords: Any,
    ) -> list[Emission]:
        """The emissions of that time by their start, as `afterglow survey` finds them."""
        named = keywords if detector is None else keywords | vars(EmissionDetector())
        emissions = []
        with self._reopened(Use.SURVEY, start, stop, named) as source:
            source.scan(keywords | {"detector": EmissionDetector() if detector is None else detector})
            for _ in source.steps():
                emissions += source.new_emissions()
            source.stop()
            emissions += source.new_emissions()
            source.check_analysed()
        return sorted(emissions)

    def spectrogram(
        self,
        start: float,
        stop: float,
        rows: int = 1000,
        *,
        low: float | None = None,
        high: float | None = None,
        detector: str = "peak",
        **keywords: Any,
    ) -> Spectrogram:
        """The time from `start` to `stop` as `rows` equal slices, by the analyser's keywords, such as `fft_size`."""
        with self._reopened(Use.DRAW, None, None, keywords) as source:
            return source.spectrogram(keywords, start, stop, rows, low, high, detector)

    def cut(self, start: float, stop: float, low: float | None = None, high: float | None = None) -> Cut:
        """The samples from `start` up to `stop`. With `low` and `high`, only that band, centred and decimated."""
        with self._reopened(Use.CUT, None, None, {}) as source:
            source.look_back({})
            return source.past.cut(start, stop, low, high)

    def close(self) -> None:
        """Lets go of what was kept of a pipe. A file is open only while a question is answered."""
        self._is_closed = True
        self._source.close()

    def __enter__(self) -> "RecordingReader":
        return self

    def __exit__(self, *exception: object) -> None:
        self.close()

    def __repr__(self) -> str:
        facts = f"sample_rate={self.sample_rate}, center_frequency={self.center_frequency}, duration={self.duration}"
        return f"RecordingReader({self._source.name!r}, {facts})"

    @contextmanager
    def _reopened(
        self, use: Use, start: float | None, stop: float | None, keywords: dict[str, Any]
    ) -> Iterator[Source]:
        """A source of its own for one question, so that several threads may ask."""
        if self._is_closed:
            raise ValueError("the recording is closed")
        require(start is None or is_number(start), "start", "None or a number of seconds", start)
        duration = None
        if stop is not None:
            start = start or 0.0
            is_later = is_number(stop, maximum=np.inf) and stop > start
            require(is_later, "stop", f"None or a number of seconds after start, which is {start:g}", stop)
            duration = stop - start
        for keyword in ("sample_rate", "center_frequency"):
            if keyword in keywords:
                raise ValueError(f"{keyword} belongs to the recording; give it to open_recording")
        with _in_keywords(), self._source.reopened(use, start, duration, keywords.keys()) as source:
            try:
                yield source
            finally:
                source.stop()


def open_recording(
    path: str | os.PathLike[str],
    *,
    format: str | None = None,
    sample_rate: float | None = None,
    center_frequency: float | None = None,
    channel: int | None = None,
    swap_iq: bool = False,
    frequency_offset: float | None = None,
    frequency_unit: str | None = None,
    unit: str | None = None,
) -> RecordingReader:
    """Opens any file that the commands read. The keywords overrule its header and its name. Raises ValueError."""
    require(isinstance(path, str | os.PathLike), "path", "a path", path)
    require(isinstance(format, str | None), "format", "None or a name such as 'cu8' or 'cf32_le'", format)
    for keyword, value in (("sample_rate", sample_rate), ("center_frequency", center_frequency)):
        require(value is None or is_number(value), keyword, "None or a number of Hz", value)
    require(frequency_offset is None or is_number(frequency_offset), "frequency_offset", "Hz", frequency_offset)
    is_channel = channel is None or (is_number(channel, 0) and channel % 1 == 0)
    require(is_channel, "channel", "None or a whole number from 0", channel)
    require(isinstance(swap_iq, bool | np.bool_), "swap_iq", "True or False", swap_iq)

    given: dict[str, Any] = {
        "format": None if format is None else _format_named(format),
        "sample_rate": None if sample_rate is None else float(sample_rate),
        "center_frequency": None if center_frequency is None else float(center_frequency),
        "channel": None if channel is None else int(channel),
        "swap_iq": True if swap_iq else None,
        "frequency_offset": None if frequency_offset is None else float(frequency_offset),
        "frequency_unit": frequency_unit,
        "unit": unit,
    }
    given = {keyword: value for keyword, value in given.items() if value is not None}
    with _in_keywords():
        source = open_source(Path(path).expanduser(), None, SourceOptions(**given, flags=frozenset(given)), _Logger())
        source.keep()
        if not source.extent:
            raise ValueError(f"{source.name}: its end cannot be found")
    return RecordingReader(source)


def _format_named(name: str) -> SampleFormat:
    try:
        return SampleFormat.named(name)
    except ValueError as error:
        raise ValueError(f"format: {error}") from None


class _Logger(Reporter):
    """Writes a source's remarks to the log."""

    def say(self, text: str) -> None:
        _log.info("%s", _reworded(text))


@contextmanager
def _in_keywords() -> Iterator[None]:
    """Meanwhile errors name keywords, such as sample_rate, where the commands' name flags."""
    try:
        yield
    except ValueError as error:
        if type(error) is ValueError:
            error.args = (_reworded(str(error)),)
        raise


def _reworded(text: str) -> str:
    for pattern, replacement in _REWORDINGS:
        text = re.sub(pattern, replacement, text)
    return re.sub(_FLAG, lambda flag: flag[1].replace("-", "_"), text)
