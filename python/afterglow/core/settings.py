"""The settings of an analysis: an immutable snapshot that is valid by construction."""

import math
from collections.abc import Iterable
from dataclasses import dataclass, fields
from typing import Any

import numpy as np

from .checks import is_number, refuse, require
from .conversion import FLAT, MAX_DECIMATION, Conversion, decimation_for
from .correction import Correction, checked_correction
from .quantities import hertz_text
from .windows import WINDOWS, noise_bins, window_name

FFT_SIZES = tuple(2**exponent for exponent in range(6, 17))
DIVISIONS = 10
DENSITY_LEVELS = 256
MAX_COLUMNS = 4096
FLOOR = -200.0  # dBFS

MAX_INPUTS = 8
MAX_BINS = 2**22  # of a sweep

_RESOLUTION_SLACK = 1.005  # so that typing a resolution bandwidth as it is shown keeps it
_AUTO_SPECTRA_PER_SECOND = 120
_ROWS_PER_SPAN = 1000

# Keyword: minimum, maximum, unit.
LIMITS = {
    "sample_rate": (1e-6, 1e15, "Hz"),
    "center_frequency": (-1e15, 1e15, "Hz"),
    "reference_level": (-1000.0, 1000.0, "dB"),
    "db_per_div": (0.01, 100.0, "dB"),
    "level_offset": (-1000.0, 1000.0, "dB"),
    "persistence": (1e-9, math.inf, "s"),
    "average_time": (1e-9, math.inf, "s"),
    "waterfall_span": (1e-9, 1e12, "s"),
    "settle_time": (0.0, 3600.0, "s"),
    "sweep_offset": (-1e15, 1e15, "Hz"),
    "frame_rate": (0.001, 10000.0, "frames/s"),
}
_CHOICES = {"window": WINDOWS, "waterfall_detector": ("peak", "average"), "on_overload": ("wait", "skip")}
_CHOICES["unit"] = "dB", "power"

# A change of one of these makes the spectra so far meaningless beside the new ones.
_RESTARTING = {"sample_rate", "fft_size", "overlap", "window", "device", "correction", "sweep", "sweep_offset"}
_RESTARTING |= {"spectrum_rate", "unit"}


@dataclass(frozen=True, kw_only=True)
class Settings:
    """An attribute per keyword; docs/api.md describes them. Stages add theirs in subclasses."""

    sample_rate: float
    center_frequency: float = 0.0
    fft_size: int = 1024
    overlap: float | str = "auto"
    window: str = "blackman-harris"
    reference_level: float = 0.0
    db_per_div: float = 10.0
    level_offset: float = 0.0
    persistence: float = 1.0
    average_time: float = 0.1
    waterfall_span: float = 5.0
    waterfall_detector: str = "peak"
    device: str | None = None
    frame_rate: float = 60.0
    on_overload: str = "wait"
    follow_tags: bool | str = "auto"
    band: tuple[float, float] | None = None
    resolution_bandwidth: float | None = None
    correction: Correction | None = None
    inputs: int = 1
    sweep: tuple[float, float] | None = None
    sweep_offset: float = 0.0
    settle_time: float = 0.0
    spectrum_rate: float | None = None
    unit: str = "dB"

    def __post_init__(self) -> None:
        object.__setattr__(self, "window", window_name(self.window))
        for name, (minimum, maximum, unit) in LIMITS.items():
            value = getattr(self, name)
            if not is_number(value, minimum, maximum):
                refuse(name, f"a number from {minimum:g} to {maximum:g} {unit}", value)
            object.__setattr__(self, name, float(value))
        for name, choices in _CHOICES.items():
            value = getattr(self, name)
            if not (isinstance(value, str) and value in choices):
                refuse(name, "one of " + ", ".join(map(repr, choices)), value)

        if self.spectrum_rate is not None:
            self._check_ready_made()
        elif not (is_number(self.fft_size) and self.fft_size in FFT_SIZES):
            refuse("fft_size", f"a power of two from {FFT_SIZES[0]} to {FFT_SIZES[-1]}", self.fft_size)
        object.__setattr__(self, "fft_size", int(self.fft_size))

        if is_number(self.overlap) and 0 <= float(self.overlap) < 1:
            object.__setattr__(self, "overlap", float(self.overlap))
        elif not (isinstance(self.overlap, str) and self.overlap == "auto"):
            refuse("overlap", "'auto' or a share from 0 up to but not including 1", self.overlap)

        if not isinstance(self.device, str | None):
            refuse("device", "None, 'cpu', 'gpu', 'platform:device' indices or part of a name", self.device)
        object.__setattr__(self, "device", (self.device or "").strip() or None)

        if isinstance(self.follow_tags, int | np.bool_) and self.follow_tags in (0, 1):
            object.__setattr__(self, "follow_tags", bool(self.follow_tags))
        elif not (isinstance(self.follow_tags, str) and self.follow_tags == "auto"):
            refuse("follow_tags", "'auto', True or False", self.follow_tags)

        if not (is_number(self.inputs, 1, MAX_INPUTS) and self.inputs % 1 == 0):
            refuse("inputs", f"a whole number from 1 to {MAX_INPUTS}", self.inputs)
        object.__setattr__(self, "inputs", int(self.inputs))
        object.__setattr__(self, "correction", checked_correction(self.correction))
        if self.band is not None:
            object.__setattr__(self, "band", checked_band(self.band, self.sample_rate))
        if (wanted := self.resolution_bandwidth) is not None:
            finest = _noise_bins(self) * self.sample_rate / MAX_DECIMATION / FFT_SIZES[-1]
            if not is_number(wanted, finest):
                refuse("resolution_bandwidth", f"None or a number of Hz from {finest:.3g} up", wanted)
            object.__setattr__(self, "resolution_bandwidth", float(wanted))
            points = _noise_bins(self) * self.sample_rate / decimation(self) / wanted / _RESOLUTION_SLACK
            object.__setattr__(self, "fft_size", next((size for size in FFT_SIZES if size >= points), FFT_SIZES[-1]))
        if self.sweep is not None:
            self._check_sweep()

    def _check_ready_made(self) -> None:
        require(is_number(self.spectrum_rate, 1e-9, 1e12), "spectrum_rate", "from 1e-09 to 1e+12", self.spectrum_rate)
        is_length = is_number(self.fft_size, 1, MAX_BINS) and self.fft_size % 1 == 0
        require(is_length, "fft_size", f"a whole number of bins, at most {MAX_BINS:,}", self.fft_size)
        for name, unused in (("band", None), ("resolution_bandwidth", None), ("overlap", "auto")):
            refuse_without_samples(
                self, name, not (isinstance(value := getattr(self, name), str | None) and value == unused)
            )

    def _check_sweep(self) -> None:
        object.__setattr__(self, "sweep", checked_band(self.sweep, self.sample_rate, "sweep"))
        if band_of(self):
            raise ValueError("a sweep cannot have a band, or a resolution_bandwidth that needs one")
        if bin_count(self) > MAX_BINS:
            advice = "narrow it, or lower fft_size"
            raise ValueError(f"sweep must have at most {MAX_BINS:,} bins, not {bin_count(self):,}; {advice}")
        require(abs(self.sweep_offset) < self.sample_rate / 2, "sweep_offset", "within the stream", self.sweep_offset)


def refuse_without_samples(settings: Settings, name: str, is_wanted: object) -> None:
    if is_wanted and settings.spectrum_rate:
        raise ValueError(f"{name} needs samples, and this stream is of ready-made spectra")


def checked_band(band: Any, sample_rate: float, name: str = "band") -> tuple[float, float]:
    edges, narrowest = tuple(band) if isinstance(band, Iterable) else (), FLAT * sample_rate / MAX_DECIMATION
    if not (len(edges) == 2 and all(map(is_number, edges)) and edges[0] < edges[1]):
        refuse(name, "None or two rising frequencies in Hz, (low, high)", band)
    if edges[1] - edges[0] < narrowest:
        refuse(name, f"at least {narrowest:.3g} Hz wide at a sample_rate of {sample_rate:g}", band)
    return float(edges[0]), float(edges[1])


def _noise_bins(settings: Settings) -> float:
    return noise_bins(settings.window, 1024)  # which hardly depends on the size


def band_of(settings: Settings) -> tuple[float, float] | None:
    """`band`, narrowed about its middle or the stream's if the largest FFT is too coarse for `resolution_bandwidth`."""
    band, rate = settings.band, settings.sample_rate
    if settings.resolution_bandwidth:
        widest = settings.resolution_bandwidth * _RESOLUTION_SLACK * FFT_SIZES[-1] / _noise_bins(settings)
        needed = 2 ** math.ceil(math.log2(rate / widest))
        if needed > (decimation_for(band[1] - band[0], rate) if band else 1):
            middle, reach = sum(band) / 2 if band else settings.center_frequency, FLAT * rate / needed / 2
            return middle - reach, middle + reach
    return band


def decimation(settings: Settings) -> int:
    band = band_of(settings)
    return decimation_for(band[1] - band[0], settings.sample_rate) if band else 1


def bins_of(settings: Settings) -> tuple[float, float]:
    """Hz: the centre and the span of the bins. A band too wide to be decimated has those of the stream."""
    span = bin_count(settings) * (width := bin_width(settings))
    if settings.sweep:
        return settings.sweep[0] + span / 2, span
    band, factor = band_of(settings), decimation(settings)
    center = sum(band) / 2 if band and factor > 1 else settings.center_frequency
    return center + settings.fft_size % 2 * width / 2, settings.sample_rate / factor


def bin_count(settings: Settings) -> int:
    sweep = settings.sweep
    return max(1, math.ceil((sweep[1] - sweep[0]) / bin_width(settings) - 1e-6)) if sweep else settings.fft_size


def first_frequency(settings: Settings) -> float:
    center, span = bins_of(settings)
    return settings.sweep[0] if settings.sweep else center - span / 2


def columns_of(settings: Settings) -> tuple[float, float, int]:
    """The centre, the span and the number of the bins, with as many more as would fill the last column."""
    (center, span), count = bins_of(settings), bin_count(settings)
    missing = -count % bins_per_column(count)
    return center + missing * span / count / 2, span + missing * span / count, count + missing


def stream_rate(settings: Settings) -> float:
    """Samples per second. A ready-made spectrum counts as one."""
    return settings.spectrum_rate or settings.sample_rate


def conversion_of(settings: Settings) -> Conversion:
    offset = bins_of(settings)[0] - settings.center_frequency if band_of(settings) else 0
    return Conversion.of(offset, settings.sample_rate, decimation(settings))


def window_samples(settings: Settings) -> int:
    """The stream's samples in one spectrum."""
    return 1 if settings.spectrum_rate else settings.fft_size * decimation(settings)


def spectrum_samples(settings: Settings) -> int:
    """The same, with those that a band's filters take in around it."""
    return window_samples(settings) + 2 * conversion_of(settings).delay


def outside_span(band: tuple[float, float] | None, center: float, span: float) -> str:
    """Why a stream does not hold that band, if it does not."""
    if not band or max(center - band[0], band[1] - center) <= span / 2 + 1e-9 * span + math.ulp(center):
        return ""
    wanted, held = (" to ".join(map(hertz_text, each)) for each in (band, (center - span / 2, center + span / 2)))
    return f"the band {wanted} reaches outside the stream, which holds {held}"


def band_problem(settings: Settings) -> str:
    return outside_span(settings.band, settings.center_frequency, settings.sample_rate)


def plain(settings: Settings, **changes: Any) -> Settings:
    """Without the keywords of any stage."""
    return Settings(**{field.name: getattr(settings, field.name) for field in fields(Settings)} | changes)


def restarts(old: Settings, new: Settings) -> bool:
    """Whether going from `old` to `new` resets traces, density and counts."""
    is_retune = old.center_frequency != new.center_frequency and not new.sweep
    return is_retune or any(getattr(old, n) != getattr(new, n) for n in _RESTARTING) or band_of(old) != band_of(new)


def nominal_hop(settings: Settings) -> int:
    """Samples from one spectrum to the next, on a device that keeps up."""
    if settings.spectrum_rate:
        return 1
    factor = decimation(settings)
    if isinstance(settings.overlap, str):
        return factor * max(
            1, min(settings.fft_size // 4, int(settings.sample_rate / factor / _AUTO_SPECTRA_PER_SECOND))
        )
    return factor * max(1, round(settings.fft_size * (1 - settings.overlap)))


def spectra_per_row(settings: Settings, hop: int) -> int:
    return max(1, round(settings.waterfall_span * stream_rate(settings) / (_ROWS_PER_SPAN * hop)))


def span_for_rows(settings: Settings, row_seconds: float) -> float:
    """The `waterfall_span` whose rows last at most that long, or else for one spectrum."""
    step, (shortest, longest, _) = nominal_hop(settings) / stream_rate(settings), LIMITS["waterfall_span"]
    return min(max(shortest, max(1, row_seconds // step) * step * _ROWS_PER_SPAN), longest)


def density_levels(settings: Settings) -> np.ndarray:
    """Each density row's centre in dB, ascending: from the bottom of the scale to its top."""
    top = settings.reference_level
    return np.linspace(top - DIVISIONS * settings.db_per_div, top, DENSITY_LEVELS)


def bin_width(settings: Settings) -> float:
    """Hz from one bin to the next."""
    return settings.sample_rate / settings.fft_size / decimation(settings)


def bin_frequencies(settings: Settings) -> np.ndarray:
    """Hz, one per bin, ascending."""
    return bins_of(settings)[0] + (np.arange(count := bin_count(settings)) - count / 2) * bin_width(settings)


def bin_corrections(settings: Settings) -> np.ndarray | None:
    """dB, one per bin."""
    return settings.correction.levels(bin_frequencies(settings)) if settings.correction else None


def level_unit(level_offset: float) -> str:
    return "dBm" if level_offset else "dBFS"


def bins_per_column(bins: int) -> int:
    return -(-bins // MAX_COLUMNS)


def column_count(bins: int) -> int:
    return -(-bins // bins_per_column(bins))


def band_edges(center: float, span: float, fft_size: int) -> tuple[float, float]:
    """Hz from the first bin's lower edge to the last one's upper edge: half a bin under the nominal band."""
    low = center - span / 2 - span / fft_size / 2
    return low, low + span
