"""Sets and reads a radio's gain in dB. The drivers of the RTL-SDR, the HackRF and the SDRplay need corrections."""

import bisect
from typing import Any

from .radio_drivers import kind_of

# The R820T tuner's gains in dB. It is asked for a whole number of dB, and takes the first of these that is not lower.
_R820T_STEPS = (
    *(0.0, 0.9, 1.4, 2.7, 3.7, 7.7, 8.7, 12.5, 14.4, 15.7, 16.6, 19.7, 20.7, 22.9, 25.4),
    *(28.0, 29.7, 32.8, 33.8, 36.4, 37.2, 38.6, 40.2, 42.1, 43.4, 43.9, 44.5, 48.0, 49.6),
)
# A HackRF's amplifiers, in dB.
_AMP_GAIN = 14
_AMP_FROM = 52  # the overall gain from which AMP is switched on, as in the driver
_LNA_STEP = 8
_MAX_LNA = 40
_VGA_STEP = 2


class Amplifiers:
    """The amplifiers of one Soapy source, among which its driver shares the gain."""

    def __init__(self, source: Any) -> None:
        self._source = source

    @property
    def gain(self) -> float:
        return float(self._source.get_gain(0))

    @property
    def stages(self) -> dict[str, float]:
        """The setting of each amplifier, by its name."""
        return {name: self._source.get_gain(0, name) for name in self._source.list_gains(0)}

    def set_gain(self, gain: float) -> None:
        """Sets the overall gain, which must be within the driver's range. Raises the driver's RuntimeError."""
        self._source.set_gain(0, gain)


class _R820TAmplifiers(Amplifiers):
    """An RTL-SDR's usual tuner. The driver gives back what it was asked for, which may be 3.7 dB under the truth."""

    @property
    def gain(self) -> float:
        step = bisect.bisect_left(_R820T_STEPS, super().gain)
        return _R820T_STEPS[min(step, len(_R820T_STEPS) - 1)]

    def set_gain(self, gain: float) -> None:
        super().set_gain(int(gain))


class _HackRFAmplifiers(Amplifiers):
    """A HackRF's amplifiers. The driver ignores their steps and reports gains that they cannot have, so we set each."""

    def __init__(self, source: Any) -> None:
        super().__init__(source)
        self.set_gain(self.gain)  # the driver reports an initial gain, but never writes it to the radio

    def set_gain(self, gain: float) -> None:
        amp = _AMP_GAIN if gain >= _AMP_FROM else 0
        # About half of the rest goes to the LNA, and the VGA makes up the remainder in its finer steps.
        lna = min(_MAX_LNA, _LNA_STEP * round((gain - amp) / 2 / _LNA_STEP))
        vga = _VGA_STEP * round((gain - amp - lna) / _VGA_STEP)
        # Debian's driver switches AMP by its name only while samples flow, but at any time for an overall gain.
        super().set_gain(_AMP_FROM if amp else 0)
        for name, share in {"AMP": amp, "LNA": lna, "VGA": vga}.items():
            self._source.set_gain(0, name, share)


class _Attenuators(Amplifiers):
    """An SDRplay's stages, which are set by how much they reduce the gain."""

    @property
    def gain(self) -> float:
        return self._max_reduction - super().gain

    def set_gain(self, gain: float) -> None:
        super().set_gain(self._max_reduction - gain)

    @property
    def _max_reduction(self) -> float:
        return float(self._source.get_gain_range(0).maximum())


def amplifiers_of(source: Any) -> Amplifiers:
    """The amplifiers of GNU Radio's Soapy source."""
    kind = kind_of(source)
    if kind == "HackRF":
        return _HackRFAmplifiers(source)
    if kind == "RTL-SDR" and source.get_gain_range(0, "TUNER").maximum() == _R820T_STEPS[-1]:
        return _R820TAmplifiers(source)
    if kind == "SDRplay":
        return _Attenuators(source)
    return Amplifiers(source)
