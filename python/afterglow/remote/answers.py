"""The sensor's answers to questions about the past, and to commands. They are worked out on helper threads."""

import math
import threading
from collections.abc import Callable
from contextlib import suppress
from typing import Any

import numpy as np

from ..core.checks import is_number, require
from ..core.commands import Clear, Reset
from ..core.conversion import decimation_for
from ..core.settings import FLOOR, LIMITS, nominal_hop, plain, refuse_without_samples
from ..history.rows import Band
from ..history.spectrogram import SLICES, Raster, Spectrogram, check_times
from .density import MAX_DETAIL
from .encoder import Encoder
from .host import Host
from .keywords import NotAllowed, keywords_of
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

QUESTIONS = "spectrogram", "stretch", "cut", "hold"
COMMANDS = "configure", "clear", "reset", "tune"
LOOK_ONLY = "this sensor's viewers may only look; start it with --allow-control to change that"

_CELLS_AT_ONCE = 2**18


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
    """For all viewers of one input. They share one hold on its samples, so that memory does not grow with them."""

    def __init__(self, host: Host, input: int, allow_control: bool) -> None:
        self._host, self._input, self._allow_control = host, input, allow_control
        self._holder: object = None
        self._lock = threading.Lock()

    @property
    def _archive(self) -> Any:
        return self._host.archive(self._input)

    def answer(
        self, question: dict[str, Any], viewer: object, is_cancelled: Callable[[], bool], sample: Callable[[], int]
    ) -> bytes:
        """Whatever goes wrong becomes an answer too. A command's is the serial of the first picture to show it."""
        try:
            if (name := question["name"]) in COMMANDS and not self._allow_control:
                raise NotAllowed(LOOK_ONLY)
            extra = {"hold": (viewer, is_cancelled), "stretch": (is_cancelled,)}.get(name, ())
            found = getattr(self, name)(*extra, **question["arguments"])
            return Packer().pack({"serial": sample()} if name in COMMANDS else found or {})
        except (*DAMAGE, RuntimeError, OSError, MemoryError, ReferenceError) as error:
            kinds = {"permission": PermissionError, "value": DAMAGE, "failure": Exception}
            kind = next(kind for kind, classes in kinds.items() if isinstance(error, classes))  # type: ignore[arg-type]
            return Packer().pack({"error": str(error)[:1000] or type(error).__name__, "kind": kind})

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
        """Columns merge by peak, to at most `columns`."""
        settings = self._host.settings
        band = Band.of(settings, nominal_hop(settings))
        raster = Raster.of(band, start, stop, 1, low, high, detector)  # for its columns; rows would take memory
        most = min(MAX_CELLS // raster.columns, MAX_SPECTROGRAM_ROWS)
        allowed = f"a whole number, and at most {most:,} at {raster.columns:,} columns from a sensor"
        require(is_number(rows, 1, most), "rows", allowed, rows)
        merged = math.ceil(raster.columns / max(1, whole(columns or raster.columns)))
        found = self._archive.spectrogram(settings, start, stop, rows, low, high, detector, bool(afresh))

        # Each time has the offset that it was measured with, so levels can lie under the floor of the present one.
        lowest = float(found.levels.min(initial=math.inf, where=found.seen))
        offset = max(min(settings.level_offset, lowest - FLOOR), LIMITS["level_offset"][0])
        answer: dict[str, Any] = {"low": raster.low, "step": raster.step * merged, "level_offset": offset}
        if not found.seen.all():
            answer["unseen_level"] = found.levels.flat[found.seen.argmin()]
        codes = _codes(found, offset, merged)
        del found  # before packing takes memory of its own
        return answer | {"levels": packed_rows(codes)}

    def stretch(
        self, is_cancelled: Callable[[], bool], start: float, stop: float, scale: list[float], cells: int, quick: bool
    ) -> dict[str, Any]:
        """Rows merge to about so many `cells`. A `quick` one is the first that the archive gives."""
        check_times(start, stop)
        settings = plain(self._host.settings, reference_level=scale[0], db_per_div=scale[1])
        stretches = self._archive.stretches(start, stop, settings, is_cancelled)
        stretch = next(stretches) if quick else [*stretches][-1]
        columns = max((group.levels.shape[1] for group in stretch.update.waterfall.groups), default=1)
        rows = min(max(8, whole(cells) // columns), 2 * SLICES)
        detail = min(max(0, round(math.log2(512 / rows))), MAX_DETAIL) if stretch.is_exact else None
        picture = Encoder().whole_picture(Snapshot(stretch.update, status_of(stretch.update)), rows, detail)
        return {
            "picture": picture,
            "is_exact": stretch.is_exact,
            "covered": stretch.covered,
            "is_complete": stretch.is_complete,
        }

    def cut(self, start: float, stop: float, low: Any, high: Any) -> dict[str, Any]:
        settings = self._host.settings
        refuse_without_samples(settings, "cut", True)
        check_times(start, stop)
        rate, (lowest, highest) = (
            settings.sample_rate,
            (settings.center_frequency + side * settings.sample_rate / 2 for side in (-1, 1)),
        )
        width = (highest if optional(high) is None else high) - (lowest if optional(low) is None else low)
        longest = MAX_CUT_SAMPLES * (decimation_for(width, rate) if 0 < width < rate else 1) / rate
        if stop - start > longest * (1 + 1e-9):
            advice = "take it in parts, or a narrower band"
            raise ValueError(f"a sensor sends at most {MAX_CUT_SAMPLES:,} samples, which is {longest:.4g} s; {advice}")
        cut = self._archive.cut(start, stop, low, high, held=True)
        return {name.lstrip("_"): value for name, value in vars(cut).items()} | {
            "samples": Array(cut.samples.view(np.float32).reshape(-1, 2))
        }

    def hold(self, viewer: object, is_cancelled: Callable[[], bool], wanted: bool) -> None:
        """The first viewer to ask has it, until it lets go."""
        with self._lock:
            if self._holder is viewer or (wanted and self._holder is None and not is_cancelled()):
                self._holder = viewer if wanted else None
                self._archive.hold_samples(bool(wanted))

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
