"""The triggers' settings: immutable, and valid by construction."""
# ruff: noqa: RUF009  # `setting` returns a dataclass field, and not a default

import math
import os
from collections.abc import Iterable
from dataclasses import dataclass
from pathlib import Path
from typing import Any

import numpy as np

from ...core.checks import is_number
from ...core.declaration import REQUIRED, Commands, Flag, OnBlock, Parameter, Tab, check_declared, setting
from ...core.geometry import nominal_hop, stream_rate, window_samples
from ...core.kinds import BYTES, SECONDS, UNFIT, FilePath, Kind, Nested, Number, Points, Share, Whole
from ...core.mask import MAX_HERTZ, MAX_LEVEL, Mask, checked_mask, mask_levels
from ...core.settings import FFT_SIZES, Settings, refuse_without_samples
from ...formats.points import load_mask

MAX_SECONDS = 600.0  # of `pre`, and of `post`
MAX_CAPTURE_SAMPLES = 2**26  # 512 MiB
MAX_COUNTED_SPECTRA = 2**26  # in a density trigger's `duration`
_MAX_TIME = 1e9  # seconds


class _BoxEdges(Kind):
    """Two opposite edges of a density trigger's box, in either order. They are kept in rising order."""

    def __init__(self, limit: float, unit: str) -> None:
        super().__init__(f"two different numbers from {-limit:g} to {limit:g} {unit}")
        self._limit = limit

    def checked(self, value: Any) -> Any:
        edges = tuple(value) if isinstance(value, Iterable) else ()
        are_numbers = all(is_number(edge, -self._limit, self._limit) for edge in edges)
        if len(edges) == 2 and are_numbers and edges[0] != edges[1]:
            return tuple(sorted(map(float, edges)))
        return UNFIT


def _checked_mask(mask: Any) -> Mask:
    return load_mask(mask) if isinstance(mask, str | os.PathLike) else checked_mask(mask)


@dataclass(frozen=True, kw_only=True)
class Trigger:
    """The settings that both kinds of trigger have: when the next event may fire, and what is captured."""

    holdoff: float = setting(0.01, Number(0, _MAX_TIME, SECONDS), "The time after an event before the next can fire.")
    pre: float = setting(0.001, Number(0, MAX_SECONDS, SECONDS), "The time before the event that a capture holds.")
    post: float = setting(
        0.005,
        Number(0, MAX_SECONDS, SECONDS),
        "The time after the event that a capture holds.",
        "The event's level is measured for as long. "
        "It counts as at least two FFT windows and a hop, so that a capture holds what fired.",
    )
    directory: str | Path | None = setting(
        None,
        FilePath("a folder's path", "FOLDER"),
        "The folder for each event's samples, as SigMF.",
        "It is created if necessary. With none there are events only.",
        flag=Flag(Commands.CHOSEN),
        parameter=Parameter(
            label="Capture Folder",
            valid_if=f"not directory or round(pre * sample_rate) + round(post * sample_rate) <= {MAX_CAPTURE_SAMPLES}",
            dtype="string",
        ),
    )
    max_captures: int | None = setting(
        None,
        Whole(0, 2**63),
        "The most captures that are written.",
        "The count restarts only when the folder or a cap changes.",
        local=True,
    )
    max_bytes: int | None = setting(
        None,
        Whole(0, 2**63, BYTES),
        "The most bytes of captures that are written.",
        "The count restarts only when the folder or a cap changes.",
        parameter=Parameter(label="Max Bytes"),
        local=True,
    )

    def __post_init__(self) -> None:
        check_declared(self)


@dataclass(frozen=True)
class MaskTrigger(Trigger):
    """Fires when a spectrum rises above `mask`: (Hz, dB) points with straight lines between, or a CSV file of them."""

    mask: Mask = setting(
        REQUIRED,
        Points(_checked_mask),
        "The upper limit, in absolute frequency, with straight lines between its points.",
        flag=Flag(Commands.CHOSEN),
        parameter=Parameter(
            default="[(-1e12, -40), (1e12, -40)]", valid_if="len(mask) >= 2 and all(len(point) == 2 for point in mask)"
        ),
    )


@dataclass(frozen=True)
class DensityTrigger(Trigger):
    """Fires when more than `share` of the last `duration` seconds' spectra have a bin in the box."""

    frequencies: tuple[float, float] = setting(
        REQUIRED,
        _BoxEdges(MAX_HERTZ, "Hz"),
        "The box's left and right edges.",
        flag=Flag(Commands.CHOSEN, "box"),
        parameter=Parameter(
            label="Box Frequencies (Hz)",
            valid_if="len(box_frequencies) == 2",
            id="box_frequencies",
            dtype="real_vector",
            default="(-10e3, 10e3)",
        ),
    )
    levels: tuple[float, float] = setting(
        REQUIRED,
        _BoxEdges(MAX_LEVEL, "dB"),
        "The box's bottom and top.",
        flag=Flag(Commands.CHOSEN, "box"),
        parameter=Parameter(
            label="Box Levels (dB)",
            valid_if="len(box_levels) == 2",
            id="box_levels",
            dtype="real_vector",
            default="(-70, -50)",
        ),
    )
    share: float = setting(0.5, Share(), "The share of spectra that may have a bin in the box without an event.")
    duration: float = setting(
        0.1,
        Number(1e-9, _MAX_TIME, SECONDS),
        "The time over which that share is counted.",
        flag=Flag(name="counted_over"),
        parameter=Parameter(label="Counted Over (s)"),
    )


@dataclass(frozen=True, kw_only=True)
class TriggerSettings(Settings):
    """The keywords of the analysis, and the trigger's."""

    trigger: MaskTrigger | DensityTrigger | None = setting(
        None,
        Nested("a MaskTrigger or a DensityTrigger", MaskTrigger, DensityTrigger),
        "Fires an event when a spectrum rises above a mask, or when too many spectra have a bin in a box.",
        flag=Flag(Commands.CHOSEN, "mask", "box"),
        parameter=Parameter(Tab.OUTPUT, on_block=OnBlock.IF_SET),
    )

    def __post_init__(self) -> None:
        super().__post_init__()
        trigger = self.trigger
        if trigger is None:
            return
        refuse_without_samples(self, "a trigger's directory", trigger.directory)
        if self.fft_size > FFT_SIZES[-1]:
            raise ValueError(f"a trigger can test spectra of at most {FFT_SIZES[-1]} bins, not {self.fft_size:,}")
        if trigger.directory:
            _check_capture_length(trigger, self)
        if isinstance(trigger, DensityTrigger):
            _check_duration(trigger, self)


def trigger_of(settings: Settings) -> MaskTrigger | DensityTrigger | None:
    return settings.trigger if isinstance(settings, TriggerSettings) else None


def min_post_samples(settings: Settings, hop: int) -> int:
    """The least `post`. What fired may begin at the very end of its window, and another must fit wholly within it."""
    return 2 * window_samples(settings) + hop


def capture_samples(trigger: Trigger, settings: Settings, hop: int) -> tuple[int, int]:
    """The samples that belong to an event: before its own, and from that on."""
    rate = stream_rate(settings)
    return round(trigger.pre * rate), max(round(trigger.post * rate), min_post_samples(settings, hop))


def _check_capture_length(trigger: Trigger, settings: Settings) -> None:
    rate = settings.sample_rate
    samples = round(trigger.pre * rate) + round(trigger.post * rate)
    if samples > MAX_CAPTURE_SAMPLES:
        raise ValueError(
            f"a trigger's pre and post must together be at most {MAX_CAPTURE_SAMPLES:,} samples, which is "
            f"{MAX_CAPTURE_SAMPLES / rate:.4g} s at a sample_rate of {rate:g}, not {samples:,}"
        )
    if sum(capture_samples(trigger, settings, nominal_hop(settings))) > MAX_CAPTURE_SAMPLES:
        raise ValueError(
            f"a capture holds pre and at least two windows of {window_samples(settings):,} samples, which is "
            f"more than {MAX_CAPTURE_SAMPLES:,}; widen the band, lower fft_size or keep no captures"
        )


def _check_duration(trigger: DensityTrigger, settings: Settings) -> None:
    rate = stream_rate(settings)
    hop = nominal_hop(settings)
    spectra = counted_spectra(trigger, rate, hop)
    if spectra > MAX_COUNTED_SPECTRA:
        raise ValueError(
            f"a trigger's duration must be at most {MAX_COUNTED_SPECTRA:,} spectra, which is "
            f"{MAX_COUNTED_SPECTRA * hop / rate:.4g} s at this sample_rate and overlap, not {spectra:,}"
        )


def counted_spectra(trigger: DensityTrigger, sample_rate: float, hop: int) -> int:
    """The spectra in a density trigger's `duration`."""
    return max(1, round(trigger.duration * sample_rate / hop))


def limit_levels(trigger: MaskTrigger | DensityTrigger, frequencies: np.ndarray) -> tuple[np.ndarray, float]:
    """The dB that each bin must be over to count, which are infinite where none counts, and the dB of a box's top."""
    if isinstance(trigger, MaskTrigger):
        return mask_levels(trigger.mask, frequencies), math.inf
    low, high = trigger.frequencies
    bottom, top = trigger.levels
    reach = np.diff(frequencies[:2]).sum() / 2  # so that a box narrower than a bin still holds one
    is_in_box = (frequencies + reach > low) & (frequencies - reach < high)
    return np.where(is_in_box, bottom, math.inf), top
