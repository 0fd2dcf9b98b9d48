"""The sensor's answers to questions about the past, and to commands. They are worked out on helper threads."""

import json
import math
import threading
from collections import deque
from collections.abc import Callable
from contextlib import suppress
from typing import Any

import numpy as np

from ..core.checks import is_number, require
from ..core.commands import Clear, Reset
from ..core.conversion import decimation_for
from ..core.emission import Emission
from ..core.geometry import FLOOR, nominal_hop
from ..core.rows import RowHeader
from ..core.settings import LIMITS, plain, refuse_without_samples
from ..past.kept import KeptPast
from ..past.spectrogram import SLICES, Raster, Spectrogram, check_times
from .budget import LARGE_FROM_BYTES
from .density import MAX_DETAIL
from .encoder import Encoder
from .host import Host
from .keywords import NotAllowed, keywords_of
from .lanes import Kind
from .levels import ROW_STEP, codes_of, packed_rows
from .messages import (
    DAMAGE,
    MAX_CELLS,
    MAX_CUT_SAMPLES,
    MAX_SPECTROGRAM_ROWS,
    Array,
    Packer,
    number,
    optional,
    text,
    whole,
)
from .snapshot import Snapshot, status_of

QUESTIONS = "spectrogram", "stretch", "cut", "describe", "hold"
COMMANDS = "configure", "clear", "reset", "tune"
LOOK_ONLY = "this sensor's viewers may only look; start it with --allow-control to change that"

_SAMPLE_BYTES = 8
_ROW_CELLS = 32  # that take as much memory as a spectrogram's row does by itself, with its times
_CELLS_AT_ONCE = 2**18
_RASTER_ARGUMENTS = "start", "stop", "rows", "low", "high", "detector"
_MIN_STRETCH_ROWS = 8  # however thin the link
_FULL_DETAIL_ROWS = 512  # a link that affords so many gets the whole density, and each halving costs one detail
_MAX_ERROR_LENGTH = 1000  # characters; an error may quote what the viewer sent


def _kind_of_error(error: Exception) -> str:
    if isinstance(error, PermissionError):
        return "permission"
    return "value" if isinstance(error, DAMAGE) else "failure"


def _codes(spectrogram: Spectrogram, level_offset: float, merged: int) -> np.ndarray:
    """A spectrogram's codes, with -1 where nothing was seen. Each `merged` columns become one, by peak."""
    rows, columns = spectrogram.levels.shape
    firsts = np.arange(0, columns, merged)
    codes = np.empty((rows, len(firsts)), np.int16)
    step = math.ceil(_CELLS_AT_ONCE / columns)
    for first in range(0, rows, step):
        part = slice(first, first + step)
        found = np.where(spectrogram.seen[part], codes_of(spectrogram.levels[part], ROW_STEP, level_offset), -1)
        codes[part] = np.maximum.reduceat(found, firsts, axis=1) if merged > 1 else found
    return codes


class Answers:
    """Answers all viewers of one input. They share one hold on its samples, so memory does not grow with them."""

    names: tuple[str, ...] = QUESTIONS + COMMANDS  # that may be asked; each is a method

    def __init__(self, host: Host, input: int, allow_control: bool) -> None:
        self._host = host
        self._input = input
        self.allow_control = allow_control
        self._holder: object = None
        self._lock = threading.Lock()

    @property
    def _past(self) -> KeptPast:
        return self._host.past(self._input)

    def kind_of(self, question: dict[str, Any]) -> Kind:
        """The kind of a question, by the size that its answer may have. It does not wait."""
        name = question["name"]
        if name in COMMANDS:
            return Kind.COMMAND
        size = 0.0
        with suppress(*DAMAGE):  # and then the answer is a short error
            arguments = question["arguments"]
            if name == "cut":
                size = _SAMPLE_BYTES * self._cut_samples(**arguments)
            elif name == "spectrogram":
                raster = self._raster(**{name: arguments[name] for name in _RASTER_ARGUMENTS})
                size = arguments["rows"] * (raster.columns + _ROW_CELLS)  # a cell travels in a byte or so
        return Kind.LARGE if size > LARGE_FROM_BYTES else Kind.SMALL

    def answer(
        self, request: bytes, viewer: object, is_cancelled: Callable[[], bool], sample: Callable[[], int]
    ) -> bytes:
        """The message that answers a request. A command's is the serial of the first picture to show it."""
        if is_cancelled():
            return b""
        try:
            question = json.loads(request)
            name = question["name"]
            if name in COMMANDS and not self.allow_control:
                raise NotAllowed(LOOK_ONLY)
            extra = {"hold": (viewer, is_cancelled), "stretch": (is_cancelled,)}.get(name, ())
            found = getattr(self, name)(*extra, **question["arguments"])
            return Packer().pack({"serial": sample()} if name in COMMANDS else found or {})
        except Exception as error:  # whatever goes wrong becomes an answer too
            return Packer().pack(
                {"error": str(error)[:_MAX_ERROR_LENGTH] or type(error).__name__, "kind": _kind_of_error(error)}
            )

    def spectrogram(
        self,
        start: float,
        stop: float,
        rows: int,
        low: Any,
        high: Any,
        detector: str,
        columns: int | None,
        afresh: bool,
    ) -> dict[str, Any]:
        """A spectrogram whose columns are merged by peak, to at most `columns`."""
        settings = self._host.settings
        raster = self._raster(start, stop, rows, low, high, detector)
        merged = math.ceil(raster.columns / max(1, whole(columns or raster.columns)))
        found = self._past.spectrogram(settings, start, stop, rows, low, high, detector, bool(afresh))

        # Each time has the offset that it was measured with, so levels can lie under the floor of the present one.
        lowest = float(found.levels.min(initial=math.inf, where=found.seen))
        offset = max(min(settings.level_offset, lowest - FLOOR), LIMITS["level_offset"].minimum)
        answer: dict[str, Any] = {"low": raster.low, "step": raster.step * merged, "level_offset": offset}
        if not found.seen.all():
            answer["unseen_level"] = found.levels.flat[found.seen.argmin()]
        codes = _codes(found, offset, merged)
        del found  # before packing takes memory of its own
        return answer | {"levels": packed_rows(codes)}

    def stretch(
        self, is_cancelled: Callable[[], bool], start: float, stop: float, scale: list[float], cells: int, quick: bool
    ) -> dict[str, Any]:
        """A stretch whose rows are merged to about so many `cells`. A `quick` one is the first that the past gives."""
        check_times(start, stop)
        settings = plain(self._host.settings, reference_level=scale[0], db_per_div=scale[1])
        stretches = self._past.stretches(start, stop, settings, is_cancelled)
        stretch = next(stretches) if quick else deque(stretches, maxlen=1).pop()
        columns = max((group.header.columns for group in stretch.update.waterfall.groups), default=1)
        rows = min(max(_MIN_STRETCH_ROWS, whole(cells) // columns), 2 * SLICES)
        detail = min(max(0, round(math.log2(_FULL_DETAIL_ROWS / rows))), MAX_DETAIL) if stretch.is_exact else None
        picture = Encoder().whole_picture(Snapshot(stretch.update, status_of(stretch.update)), rows, detail)
        return {
            "picture": picture,
            "is_exact": stretch.is_exact,
            "covered": stretch.covered,
            "is_complete": stretch.is_complete,
        }

    def cut(self, start: float, stop: float, low: Any, high: Any) -> dict[str, Any]:
        self._cut_samples(start, stop, low, high)
        cut = self._past.cut(start, stop, low, high, held=True)
        return {name.lstrip("_"): value for name, value in vars(cut).items()} | {
            "samples": Array(cut.samples.view(np.float32).reshape(-1, 2))
        }

    def describe(self, emission: list[float]) -> dict[str, Any]:
        description = self._past.describer(Emission(*map(number, emission)))()
        return description._asdict() if description else {}

    def hold(self, viewer: object, is_cancelled: Callable[[], bool], wanted: bool) -> None:
        """Takes or lets go of the hold on the samples. The first viewer to ask has it, until it lets go."""
        with self._lock:
            if self._holder is viewer or (wanted and self._holder is None and not is_cancelled()):
                self._holder = viewer if wanted else None
                self._past.hold_samples(bool(wanted))

    def release(self, viewer: object) -> None:
        with suppress(ReferenceError):
            self.hold(viewer, lambda: True, False)

    def configure(self, changes: dict[str, Any]) -> None:
        self._host.configure(keywords_of(changes))

    def clear(self) -> None:
        self._host.apply(Clear())

    def reset(self) -> None:
        self._host.apply(Reset())

    def tune(self, name: str, value: Any) -> None:
        if not self._host.radio:
            raise ValueError("this sensor has no radio to tune")
        self._host.radio.tune(text(name), text(value) if isinstance(value, str) else value and number(value))

    def _raster(self, start: float, stop: float, rows: int, low: Any, high: Any, detector: str) -> Raster:
        """A spectrogram's columns, in one row. Raises ValueError if a sensor does not send so many rows."""
        settings = self._host.settings
        raster = Raster.of(RowHeader.of(settings, nominal_hop(settings)), start, stop, 1, low, high, detector)
        most = min(MAX_CELLS // raster.columns, MAX_SPECTROGRAM_ROWS)
        allowed = f"a whole number, and at most {most:,} at {raster.columns:,} columns from a sensor"
        require(is_number(rows, 1, most), "rows", allowed, rows)
        return raster

    def _cut_samples(self, start: float, stop: float, low: Any, high: Any) -> float:
        """How many samples a cut has. Raises ValueError if a sensor does not send so many."""
        settings = self._host.settings
        refuse_without_samples(settings, "cut", True)
        check_times(start, stop)
        middle = (start + stop) / 2
        for extent in self._past.samples.held(start, stop).extents:
            if extent.times[0] <= middle <= extent.times[1]:
                settings = extent.grid.settings  # the rate may have been higher then
        rate = settings.sample_rate
        lowest = settings.center_frequency - rate / 2 if optional(low) is None else low
        highest = settings.center_frequency + rate / 2 if optional(high) is None else high
        if 0 < highest - lowest < rate:
            rate /= decimation_for(highest - lowest, rate)
        longest = MAX_CUT_SAMPLES / rate
        if stop - start > longest * (1 + 1e-9):
            advice = "take it in parts, or a narrower band"
            raise ValueError(f"a sensor sends at most {MAX_CUT_SAMPLES:,} samples, which is {longest:.4g} s; {advice}")
        return float((stop - start) * rate)
