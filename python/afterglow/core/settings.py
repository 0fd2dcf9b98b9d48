"""The settings of an analysis: an immutable snapshot that is valid by construction."""
# ruff: noqa: RUF009  # `setting` returns a dataclass field, and not a default

import functools
import math
import operator
from collections.abc import Callable
from dataclasses import dataclass
from typing import Any

from . import quantities
from .checks import is_number, refuse, require
from .conversion import FLAT, MAX_DECIMATION, decimation_for
from .correction import Correction, checked_correction, net_correction
from .declaration import REQUIRED, Commands, Flag, OnBlock, Parameter, Tab, check_declared, declared, setting
from .kinds import (
    DECIBELS,
    HERTZ,
    SECONDS,
    UNFIT,
    Band,
    Choice,
    Kind,
    Number,
    OrAuto,
    Share,
    Switch,
    Tables,
    Unit,
    Whole,
)
from .windows import WINDOWS, noise_bins, window_name

FFT_SIZES = tuple(2**exponent for exponent in range(6, 17))
MAX_INPUTS = 8
MAX_BINS = 2**22  # of a sweep

_RESOLUTION_SLACK = 1.005  # so that typing a resolution bandwidth as it is shown keeps it
_BIN_SLACK = 1e-6  # of a bin, so that rounding adds none to a sweep that is a whole number of them wide
_POWER_OF_TWO = f"a power of two from {FFT_SIZES[0]} to {FFT_SIZES[-1]}"
_BAND = Band()

CALIBRATION_KEYWORDS = "level_offset", "correction", "response"


class _Window(Choice):
    """A window's name, or GNU Radio's number for it."""

    def checked(self, value: Any) -> Any:
        return super().checked(window_name(value))


def _checked_device(device: Any) -> Any:
    if not isinstance(device, str):
        return UNFIT
    return device.strip() or None


@dataclass(frozen=True, kw_only=True)
class Settings:
    """The keywords of the analysis, an attribute for each. Stages add theirs in subclasses."""

    inputs: int = setting(
        1,
        Whole(1, MAX_INPUTS),
        "The number of streams, which share one clock and these settings.",
        "Blocks only.",
        flag=None,
        parameter=Parameter(Tab.GENERAL),
        fixed=True,
    )
    sample_rate: float = setting(
        REQUIRED,
        Number(1e-6, 1e15, HERTZ),
        "The stream's samples per second.",
        "For ready-made spectra it is the span of a vector.",
        flag=Flag(Commands.CHOSEN),
        parameter=Parameter(Tab.GENERAL, on_block=OnBlock.ALWAYS, default="samp_rate"),
        restarts=True,
    )
    spectrum_rate: float | None = setting(
        None,
        Number(1e-9, 1e12, Unit("spectra/s", "PER_SECOND", quantities.hertz)),
        "The vectors per second of ready-made spectra.",
        "`sink_vf` and `qt_sink_vf` require it, and no other class takes it.",
        flag=None,
        parameter=Parameter(
            Tab.GENERAL,
            "Spectra per Second",
            OnBlock.ALWAYS,
            used_if="type == 'spectra'",
            valid_if="(spectrum_rate or 0) > 0",
        ),
        restarts=True,
    )
    unit: str = setting(
        "dB",
        Choice("dB", "power"),
        "What the vectors of ready-made spectra hold.",
        flag=None,
        parameter=Parameter(Tab.GENERAL, on_block=OnBlock.ALWAYS, used_if="type == 'spectra'"),
        restarts=True,
    )
    center_frequency: float = setting(
        0.0,
        Number(-1e15, 1e15, HERTZ),
        "The frequency at the middle of the stream.",
        "In a ready-made spectrum, bin `fft_size // 2` lies there. "
        "Except during a sweep, a change restarts the analysis.",
        flag=Flag(Commands.CHOSEN),
        parameter=Parameter(Tab.GENERAL, on_block=OnBlock.ALWAYS),
    )
    fft_size: int = setting(
        1024,
        Kind(_POWER_OF_TWO, read=quantities.count, metavar="POINTS"),
        "The points of a spectrum.",
        "For ready-made spectra it is the vectors' length: any from 64 to 65536, which cannot be changed later.",
        parameter=Parameter(
            Tab.GENERAL,
            "FFT Size",
            OnBlock.ALWAYS,
            shown_if="not resolution_bandwidth",
            valid_if="64 <= fft_size <= 65536 and (type == 'spectra' or fft_size & (fft_size - 1) == 0)",
            dtype="int",
            options={str(size): str(size) for size in FFT_SIZES},
        ),
        restarts=True,
    )
    resolution_bandwidth: float | None = setting(
        None,
        Kind("a number above 0", read=quantities.hertz, metavar="HZ"),
        "The most Hz of noise bandwidth that will do, which chooses the FFT size.",
        "It takes the smallest size that gives them, and does so again when the rate, the band or the window changes. "
        "If 65536 points are too few, it narrows the band, or the whole span, about its middle. "
        "Setting `fft_size` afterwards ends it.",
        flag=Flag(alias="rbw"),
        parameter=Parameter(
            Tab.ANALYSIS,
            "Resolution Bandwidth (Hz)",
            OnBlock.IF_SET,
            valid_if="resolution_bandwidth is None or resolution_bandwidth > 0",
        ),
        needs_samples=True,
    )
    band: tuple[float, float] | None = setting(
        None,
        _BAND,
        "Analyses only this band, in absolute Hz, with all the bins.",
        "The bins cover 1 to 2.5 times its width. A change restarts the analysis.",
        parameter=Parameter(Tab.ANALYSIS, "Band (low, high in Hz)", OnBlock.IF_SET),
        needs_samples=True,
    )
    overlap: float | str = setting(
        "auto",
        OrAuto(Share()),
        "The share of a spectrum's samples that the next one has too.",
        "More overlap shows shorter bursts at their full level, and `1 - 1 / fft_size` gives a spectrum at every "
        "sample. Automatic overlap is 0.75, more at low rates, and in a block less if the device could not keep up.",
        parameter=Parameter(
            Tab.ANALYSIS, options={"'auto'": "Automatic", "0": "0%", "0.5": "50%", "0.75": "75%", "0.9": "90%"}
        ),
        restarts=True,
        needs_samples=True,
    )
    window: str = setting(
        "blackman-harris",
        _Window(*WINDOWS),
        "The FFT window.",
        "GNU Radio's matching `window.WIN_*` will do too. Kaiser's has β = 6.76. For ready-made spectra it is the "
        "window that made them, which serves band power and peaks between bins. There the default is rectangular, "
        "so a bin is as wide as its step and peaks stay on their bins.",
        parameter=Parameter(
            Tab.ANALYSIS,
            used_if="type != 'spectra'",
            valid_if=f"window in {WINDOWS} or int(window) in (0, 1, 2, 3, 4, 5, 7)",
        ),
        restarts=True,
    )
    reference_level: float = setting(
        0.0,
        Number(-1000.0, 1000.0, DECIBELS),
        "The top of the scale.",
        flag=Flag(Commands.DRAWING),
        parameter=Parameter(Tab.GENERAL),
    )
    db_per_div: float = setting(
        10.0,
        Number(0.01, 100.0, DECIBELS),
        "The height of each of the scale's ten divisions.",
        flag=Flag(Commands.DRAWING),
        parameter=Parameter(Tab.GENERAL, "dB per Division"),
    )
    level_offset: float = setting(
        0.0,
        Number(-1000.0, 1000.0, DECIBELS),
        "The dBm at 0 dBFS, which are added to every level.",
        "Unless it is 0, levels read as dBm.",
        parameter=Parameter(Tab.ANALYSIS, "Level Offset (dBm at 0 dBFS)"),
    )
    correction: Correction | None = setting(
        None,
        Tables(checked_correction),
        "(Hz, dB) points that are added to every level, as an antenna factor or a cable's loss is; tables add up.",
        parameter=Parameter(Tab.ANALYSIS),
        restarts=True,
    )
    response: Correction | None = setting(
        None,
        Tables(functools.partial(checked_correction, name="response")),
        "(Hz, dB) points that are subtracted from every level, as an amplifier's gain or a Touchstone file's S21 is.",
        parameter=Parameter(Tab.ANALYSIS),
        restarts=True,
    )
    remove_dc: bool = setting(
        False,
        Switch(),
        "Takes the radio's DC offset out ahead of the FFT.",
        "Kept samples, cuts and captures stay as they came.",
        parameter=Parameter(Tab.ANALYSIS, "Remove DC"),
        restarts=True,
        needs_samples=True,
    )
    balance_iq: bool = setting(
        False,
        Switch(),
        "Learns the radio's I/Q imbalance from the stream, and takes its mirror images out ahead of the FFT.",
        "Kept samples, cuts and captures stay as they came.",
        parameter=Parameter(Tab.ANALYSIS, "Balance I/Q"),
        restarts=True,
        needs_samples=True,
    )
    persistence: float = setting(
        1.0,
        Number(1e-9, math.inf, SECONDS),
        "The time constant with which the density and the peak trace fade, or inf.",
        "In Python and Companion that is `float('inf')`.",
        flag=Flag(Commands.RUNNING),
        parameter=Parameter(Tab.DISPLAY, default="1.0"),
    )
    average_time: float = setting(
        0.1,
        Number(1e-9, math.inf, SECONDS),
        "The time constant of the live trace.",
        flag=Flag(Commands.RUNNING),
        parameter=Parameter(Tab.DISPLAY, "Live Averaging (s)"),
    )
    waterfall_span: float = setting(
        5.0,
        Number(1e-9, 1e12, SECONDS),
        "The time that the waterfall holds.",
        flag=Flag(Commands.RUNNING),
        parameter=Parameter(Tab.GENERAL, default="5.0"),
    )
    waterfall_detector: str = setting(
        "peak",
        Choice("peak", "average"),
        "How the spectra of one waterfall row are merged.",
        flag=Flag(Commands.DRAWING),
        parameter=Parameter(Tab.DISPLAY),
    )
    device: str | None = setting(
        None,
        Kind("'cpu', 'gpu', 'platform:device' indices or part of a name", _checked_device, metavar="DEVICE"),
        "The OpenCL device.",
        "With none, the variable `AFTERGLOW_DEVICE` chooses, or else the best that works is used. "
        "`afterglow devices` lists them.",
        flag=Flag(default="the best that works"),
        parameter=Parameter(Tab.ADVANCED, "OpenCL Device", OnBlock.IF_SET, dtype="string"),
        restarts=True,
    )
    frame_rate: float = setting(
        60.0,
        Number(0.001, 10000.0, Unit("frames/s", "PER_SECOND", quantities.hertz)),
        "The most frames in a second of wall time.",
        "Blocks only. There are 33 at most while the device is nearly saturated.",
        flag=Flag(Commands.RUNNING),
        parameter=Parameter(Tab.ADVANCED, "Frame Rate (1/s)"),
    )
    on_overload: str = setting(
        "wait",
        Choice("wait", "skip"),
        "What a block does when the device cannot keep up.",
        "Waiting analyses every sample, and may slow the flowgraph. "
        "Skipping never slows it, and counts the skipped samples.",
        flag=None,
        parameter=Parameter(Tab.ADVANCED),
    )
    follow_tags: bool | str = setting(
        "auto",
        Choice("auto", True, False),
        "Whether a block applies the tags `rx_freq`, `rx_rate` and `rx_time`.",
        "Automatically it does so if the first tags agree with the declared frequency and rate, which they do not "
        "behind a resampler or a frequency shift. Even then, no spectrum spans a retune or a jump in time. "
        "Switched off, it reads no tags.",
        flag=None,
        parameter=Parameter(Tab.ADVANCED),
    )
    sweep: tuple[float, float] | None = setting(
        None,
        _BAND,
        "Makes one picture of this range from many tunings; the commands step a radio through it.",
        "Each tuning updates its own part. The bins start at the low end and are `sample_rate / fft_size` apart. "
        "There may be 2²² of them.",
        parameter=Parameter(Tab.ANALYSIS, "Sweep (low, high in Hz)", OnBlock.IF_SET),
        restarts=True,
    )
    settle_time: float = setting(
        0.0,
        Number(0.0, 3600.0, SECONDS),
        "The time that is left out after each retune.",
        "That holds without a sweep too, and at a sweep's start. Those samples are in no spectrum, capture or cut.",
        flag=Flag(default="none, or what a radio seems to need"),
        parameter=Parameter(Tab.ANALYSIS),
    )
    sweep_offset: float = setting(
        0.0,
        Number(-1e15, 1e15, HERTZ),
        "Takes each tuning's part of a sweep this far from its centre, away from the DC spike.",
        "Unless it is 0, a tuning stands for that frequency, and gives only the bins within 0.9 times the offset "
        "of it.",
        parameter=Parameter(Tab.ANALYSIS, "Sweep Offset (Hz)", shown_if="sweep"),
        restarts=True,
    )

    def __post_init__(self) -> None:
        """Checks each setting, those of subclasses too, and then what depends on several."""
        check_declared(self)
        self._check_fft_size()
        net_correction(self.correction, self.response)  # which refuses too large a sum
        if self.spectrum_rate:
            for name, declaration in declared(type(self)).items():
                refuse_without_samples(self, name, declaration.needs_samples and not _has_default(self, name))
        if self.band is not None:
            _check_width(self.band, self.sample_rate, "band")
        if self.resolution_bandwidth is not None:
            self._choose_fft_size(self.resolution_bandwidth)
        if self.sweep is not None:
            self._check_sweep(self.sweep)

    @property
    def net_correction(self) -> Correction | None:
        """The points of what is added to every level: the correction less the response."""
        return net_correction(self.correction, self.response)

    def _check_fft_size(self) -> None:
        size = self.fft_size
        if self.spectrum_rate:
            is_length = is_number(size, 1, MAX_BINS) and size % 1 == 0
            require(is_length, "fft_size", f"a whole number of bins, at most {MAX_BINS:,}", size)
        else:
            require(is_number(size) and size in FFT_SIZES, "fft_size", _POWER_OF_TWO, size)
        object.__setattr__(self, "fft_size", int(size))

    def _choose_fft_size(self, resolution: float) -> None:
        finest = _noise_bins(self) * self.sample_rate / MAX_DECIMATION / FFT_SIZES[-1]
        if not is_number(resolution, finest):
            refuse("resolution_bandwidth", f"None or a number of Hz from {finest:.3g} up", resolution)
        object.__setattr__(self, "resolution_bandwidth", float(resolution))
        points = _noise_bins(self) * self.sample_rate / decimation(self) / resolution / _RESOLUTION_SLACK
        size = next((size for size in FFT_SIZES if size >= points), FFT_SIZES[-1])
        object.__setattr__(self, "fft_size", size)

    def _check_sweep(self, sweep: tuple[float, float]) -> None:
        _check_width(sweep, self.sample_rate, "sweep")
        if band_of(self):
            raise ValueError("a sweep cannot have a band, or a resolution_bandwidth that needs one")
        bins = sweep_bins(sweep, self.sample_rate / self.fft_size)
        if bins > MAX_BINS:
            raise ValueError(f"sweep must have at most {MAX_BINS:,} bins, not {bins:,}; narrow it, or lower fft_size")
        require(abs(self.sweep_offset) < self.sample_rate / 2, "sweep_offset", "within the stream", self.sweep_offset)


# The kind of each keyword that is a number, which has its `minimum`, its `maximum` and its `unit`.
LIMITS = {name: setting.kind for name, setting in declared(Settings).items() if isinstance(setting.kind, Number)}


def plain(settings: Settings, **changes: Any) -> Settings:
    """The settings without the keywords of any stage, and with `changes`."""
    values = vars(settings)
    keywords = {name: values[name] for name in declared(Settings)}
    return Settings(**keywords | changes)


def calibration_of(settings: Settings) -> dict[str, Any]:
    """The keywords that calibrate levels, with their values."""
    return {keyword: getattr(settings, keyword) for keyword in CALIBRATION_KEYWORDS}


def are_calibrated_alike(one: Settings, other: Settings) -> bool:
    """Whether both add the same to every level, however their tables are shared out."""
    return one.level_offset == other.level_offset and one.net_correction == other.net_correction


def restarts(old: Settings, new: Settings) -> bool:
    """Whether going from `old` to `new` resets traces, density and counts."""
    if old.center_frequency != new.center_frequency and not new.sweep:
        return True
    shared_class: type = type(old) if type(old) is type(new) else Settings
    restarting_values = _restarting_values(shared_class)
    return restarting_values(old) != restarting_values(new) or band_of(old) != band_of(new)


@functools.cache
def _restarting_values(owner: type) -> Callable[[Settings], tuple[Any, ...]]:
    names = [name for name, each in declared(owner).items() if each.restarts]
    return operator.attrgetter(*names)


def _has_default(settings: Settings, name: str) -> bool:
    value = getattr(settings, name)
    default = declared(type(settings))[name].default
    return value is None if default is None else value == default


def refuse_without_samples(settings: Settings, name: str, is_wanted: object) -> None:
    if is_wanted and settings.spectrum_rate:
        raise ValueError(f"{name} needs samples, and this stream is of ready-made spectra")


def checked_band(band: Any, sample_rate: float, name: str = "band") -> tuple[float, float]:
    """The edges of a band that is no setting, checked as the keyword `band` is."""
    edges = _BAND.checked(band)
    require(edges is not UNFIT, name, f"None or {_BAND.allowed}", band)
    _check_width(edges, sample_rate, name)
    return edges


def _check_width(band: tuple[float, float], sample_rate: float, name: str) -> None:
    narrowest = FLAT * sample_rate / MAX_DECIMATION
    if band[1] - band[0] < narrowest:
        refuse(name, f"at least {narrowest:.3g} Hz wide at a sample_rate of {sample_rate:g}", band)


def _noise_bins(settings: Settings) -> float:
    return noise_bins(settings.window, 1024)  # which hardly depends on the size


def band_of(settings: Settings) -> tuple[float, float] | None:
    """The band that is analysed.

    That is `band`, unless the largest FFT is too coarse for `resolution_bandwidth`. Then it is a narrower one, about
    the middle of `band` or of the stream.
    """
    band = settings.band
    if not settings.resolution_bandwidth:
        return band
    rate = settings.sample_rate
    widest = settings.resolution_bandwidth * _RESOLUTION_SLACK * FFT_SIZES[-1] / _noise_bins(settings)
    needed_decimation = 2 ** math.ceil(math.log2(rate / widest))
    if needed_decimation <= _decimation_for(band, rate):
        return band
    middle = sum(band) / 2 if band else settings.center_frequency
    reach = FLAT * rate / needed_decimation / 2
    return middle - reach, middle + reach


def decimation(settings: Settings) -> int:
    """The stream's samples for each one that reaches the FFT."""
    return _decimation_for(band_of(settings), settings.sample_rate)


def _decimation_for(band: tuple[float, float] | None, sample_rate: float) -> int:
    return decimation_for(band[1] - band[0], sample_rate) if band else 1


def sweep_bins(sweep: tuple[float, float], bin_width: float) -> int:
    """The number of bins that cover a sweep."""
    return max(1, math.ceil((sweep[1] - sweep[0]) / bin_width - _BIN_SLACK))
