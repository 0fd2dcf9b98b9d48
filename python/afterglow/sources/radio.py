"""A SoapySDR radio, through GNU Radio's Soapy source."""

import math
from collections.abc import Iterator, Mapping
from contextlib import contextmanager
from importlib import import_module
from typing import Any

from .radio_drivers import habits_of, master_clock_for, parsed, sweep_stream_arguments
from .radio_gain import amplifiers_of
from .radio_ranges import Ranges, check, nearest, ranges_of
from .radio_settings import apply_settings
from .radio_stream import RadioStream

_DRIVER_ADVICE = (
    "Plug it in and install its driver. Debian: soapysdr-module-rtlsdr, -hackrf, -airspy, -uhd and so on, "
    "or soapysdr-module-all; conda: soapysdr-module-rtlsdr and so on"
)
# Hz, or the nearest that the radio can. Nearly every radio has this rate, and nearly every place has FM broadcasts.
_DEFAULT_RATE = 2.048e6
_DEFAULT_CENTER = 100e6
_DIRECT_SAMPLING_RANGE = 0.0, 28.8e6  # Hz; an RTL-SDR's driver still gives the range of the tuner that it bypasses
_RTL_SDR_AMPLIFIER = "TUNER"
_MAX_CORRECTION = 999.0  # ppm
_RATE_ROUNDING = 1e-6  # of a listed rate, such as a third of 16 MS/s, within which it may be typed
_FLAT_SHARE = 0.8  # of an analogue filter's bandwidth, beyond which it has begun to fall
_NAMING_KEYS = "driver", "serial", "uri", "remote"  # a Pluto has no serial, but a uri


def only_radio() -> str:
    """The arguments of the only radio there is. Raises ValueError if there are none or several."""
    try:
        import SoapySDR
    except ImportError as error:
        raise ValueError(
            "looking for radios needs python3-soapysdr (conda: soapysdr); install it, or name one as in driver=rtlsdr. "
            + _DRIVER_ADVICE
        ) from error
    # A sound card is no radio, unless it is asked for.
    found = [dict(each) for each in SoapySDR.Device.enumerate() if each["driver"] not in ("audio", "null")]
    arguments = [",".join(f"{key}={each[key]}" for key in _NAMING_KEYS if each.get(key)) for each in found]
    if len(found) == 1:
        return arguments[0]
    if not found:
        raise ValueError(f"no radio was found. {_DRIVER_ADVICE}")
    listed = (f"{text} ({each.get('label', 'no label')})" for text, each in zip(arguments, found, strict=True))
    raise ValueError(f"there are {len(found)} radios; name one of {'; '.join(listed)}")


def _open(arguments: str, stream_arguments: str) -> Any:
    """GNU Radio's source for that radio."""
    try:
        return import_module("gnuradio.soapy").source(arguments, "fc32", 1, "", stream_arguments, [""], [""])
    except ImportError as error:
        raise ValueError(f"radios need GNU Radio's Soapy blocks ({error}); conda: install gnuradio-soapy") from None
    except RuntimeError as error:
        raise ValueError(f"cannot open the radio {arguments!r}: {error}. {_DRIVER_ADVICE}") from error


@contextmanager
def _refusing(name: str) -> Iterator[None]:
    try:
        yield
    except RuntimeError as error:
        raise ValueError(f"the radio refused that {name.replace('_', ' ')}: {error}") from error


class Radio:
    """A radio's first channel. Setters raise ValueError, and tell the session what the radio has made of a value.

    What a sweep's step needs is kept here, and not asked of the driver. A Pluto's answers only between two reads, and
    all of Python waits meanwhile.
    """

    def __init__(
        self,
        arguments: str,
        sample_rate: float | None,
        center: float | None,
        correction: float | None = None,
        settings: Mapping[str, str] | None = None,
        offset: float = 0.0,
        sweeps: bool = False,
    ) -> None:
        """`correction` is the ppm by which its oscillator is fast. `settings` are the driver's own.

        `offset` is the Hz that a converter takes off every frequency before the radio gets it.
        """
        self.name = arguments
        self.offset = offset
        self._source = _open(arguments, sweep_stream_arguments(arguments) if sweeps else "")
        self._habits = habits_of(self._source, arguments)
        if self._habits.needs_clock and sample_rate is not None:
            self._fit_master_clock(sample_rate)
        source = self._source
        self.stream = RadioStream(source, arguments, self._habits)
        self.settings = apply_settings(source, arguments, settings or {})
        self.antennas: list[str] = source.list_antennas(0)
        self._amplifiers = amplifiers_of(source)
        self.has_automatic_gain: bool = source.has_gain_mode(0)
        # Kept here, since UHD's driver cannot tell.
        self._is_automatic: bool = self.has_automatic_gain and source.get_gain_mode(0)
        # An RTL-SDR's correction is a part of its frequency: tuning the whole would zero it, and ppm would read as Hz.
        parts = source.list_frequencies(0)
        self._tuned_part: list[str] = parts[:1] if parts[1:] == ["CORR"] else []
        self._wanted_bandwidth: float | None = None
        self._scale = 1.0  # true Hz to one of the driver's
        self.correction = 0.0 if correction is None else self._correct(correction)

        # Hz, as they are in force.
        self.center = math.nan
        self.sample_rate = math.nan
        self._centers: Ranges = []
        self._rounded: dict[float, float] = {}  # what the radio has made of each centre, at this rate
        self.set_sample_rate(nearest(_DEFAULT_RATE, self._rates) if sample_rate is None else sample_rate)
        self.set_center(nearest(_DEFAULT_CENTER, self._centers) if center is None else center)

    @property
    def band(self) -> tuple[float, float]:
        return self.center, self.sample_rate

    @property
    def bandwidth(self) -> float:
        """Hz that the analogue filter passes, or 0 if the driver does not say. A LimeSDR's says -1 for that."""
        return max(0.0, float(self._source.get_bandwidth(0)))

    @property
    def usable_bandwidth(self) -> float:
        """The sample rate, or the Hz over which a narrower analogue filter is flat."""
        bandwidth = self.bandwidth
        if not bandwidth or bandwidth * self._scale == self.sample_rate:  # which is how a driver says "automatic"
            return self.sample_rate
        return min(self.sample_rate, _FLAT_SHARE * bandwidth)

    @property
    def gain(self) -> float | None:
        """dB, or None while it is automatic."""
        return None if self._is_automatic else self._amplifiers.gain

    @property
    def stage_gains(self) -> dict[str, float]:
        """The setting of each amplifier that the gain is shared among."""
        return self._amplifiers.stages

    @property
    def antenna(self) -> str:
        return str(self._source.get_antenna(0))

    def nearest_center(self, center: float) -> float:
        return nearest(center, self._centers)

    def check_center(self, center: float) -> None:
        check("frequency", center, self._centers, "Hz")

    def set_center(self, center: float, is_step: bool = False, settle_time: float | None = None) -> None:
        """Tunes the radio. `is_step` and `settle_time` are those of a sweep; see `RadioStream.retuning`."""
        self.check_center(center)
        with self.stream.retuning(lambda: self.band, is_step, settle_time):
            tuned = center - self.offset
            self._set("frequency", *self._tuned_part, tuned if self._scale == 1 else round(tuned / self._scale, 0))
            if center not in self._rounded:
                self._rounded[center] = self._read_center()
            self.center = self._rounded[center]

    def check_sample_rate(self, rate: float) -> None:
        check("sample rate", self._as_listed(rate), self._rates, "S/s")

    def set_sample_rate(self, rate: float) -> None:
        self.check_sample_rate(rate)
        with self.stream.retuning(lambda: self.band):
            self._set("sample_rate", self._as_listed(rate))
            self.sample_rate = float(self._source.get_sample_rate(0)) * self._scale
            # Some radios tune in part digitally, so their range and their rounding depend on the rate.
            self._centers = self._read_centers()
            self._rounded.clear()
            bandwidth = self._fitting_bandwidth() if self._wanted_bandwidth is None else self._wanted_bandwidth
            if bandwidth is not None:  # a HackRF fits its filter to every new rate
                self._set("bandwidth", bandwidth)

    def set_bandwidth(self, bandwidth: float) -> None:
        ranges = ranges_of(self._source.get_bandwidth_range(0))
        if not ranges:
            raise ValueError("this radio's bandwidth cannot be set")
        check("bandwidth", bandwidth, ranges, "Hz")
        self._set("bandwidth", bandwidth)
        self._wanted_bandwidth = bandwidth

    def set_gain(self, gain: float | None) -> None:
        if gain is not None:
            check("gain", gain, ranges_of([self._source.get_gain_range(0)]), "dB")
        elif not self.has_automatic_gain:
            raise ValueError("this radio has no automatic gain; give it in dB")
        if self.has_automatic_gain:
            self._set("gain_mode", gain is None)
            self._is_automatic = gain is None
        if gain is not None:
            with _refusing("gain"):
                self._amplifiers.set_gain(gain)

    def set_default_gain(self) -> None:
        """Keeps the driver's. Only an RTL-SDR starts on automatic while its driver gives any number, and says not."""
        if self.has_automatic_gain and _RTL_SDR_AMPLIFIER in self.stage_gains:
            self.set_gain(None)

    def set_antenna(self, name: str) -> None:
        if not self.antennas:
            raise ValueError("this radio has no choice of antenna")
        if name not in self.antennas:
            raise ValueError(f"this radio's antenna must be one of {', '.join(self.antennas)}, not {name!r}")
        self._set("antenna", name)

    @property
    def _rates(self) -> Ranges:
        return ranges_of(self._source.get_sample_rate_range(0))

    def _as_listed(self, rate: float) -> float:
        listed = nearest(rate, self._rates)
        return listed if math.isclose(listed, rate, rel_tol=_RATE_ROUNDING) else rate

    def _fit_master_clock(self, rate: float) -> None:
        """Opens the radio anew if that rate needs another clock, and the user has chosen none.

        GNU Radio's setter takes only the clocks that the driver lists, and SoapyUHD 0.4 lists none.
        """
        clock = master_clock_for(rate)
        is_listed = nearest(rate, self._rates) == rate
        if clock and not is_listed and "master_clock_rate" not in parsed(self.name):
            del self._source  # which closes it
            self._source = _open(f"{self.name},master_clock_rate={clock:.12g}", "")

    def _fitting_bandwidth(self) -> float | None:
        """The filter that the radio would choose for its rate without saying so. Once it is set, the driver tells."""
        share = self._habits.filter_share
        if not share:
            return None
        widths = [width for _, width in ranges_of(self._source.get_bandwidth_range(0))]
        most = share * self._source.get_sample_rate(0)
        return max((width for width in widths if width <= most), default=widths[0])

    def _read_center(self) -> float:
        tuned = float(self._source.get_frequency(0, *self._tuned_part))
        return self.offset + (tuned if self._scale == 1 else round(tuned * self._scale, 0))

    def _read_centers(self) -> Ranges:
        if self.settings.get("direct_samp", "0") != "0":
            ranges = [_DIRECT_SAMPLING_RANGE]
        else:
            ranges = ranges_of(self._source.get_frequency_range(0, *self._tuned_part))
        return [(low + self.offset, high + self.offset) for low, high in ranges]

    def _correct(self, correction: float) -> float:
        """Returns the ppm in force. Where the driver cannot correct, its tuning and the axis are scaled instead."""
        check("frequency correction", correction, [(-_MAX_CORRECTION, _MAX_CORRECTION)], "ppm")
        if self._source.has_frequency_correction(0):
            self._set("frequency_correction", correction)
            return float(self._source.get_frequency_correction(0))
        self._scale = 1 + correction / 1e6
        return correction

    def _set(self, name: str, *values: Any) -> None:
        with _refusing(name):
            getattr(self._source, f"set_{name}")(0, *values)
