"""Learns from a stream what `remove_dc` and `balance_iq` are to take out of it, and from which sample on."""

import numpy as np

from ..core.compensation import PENDING, Change, Compensation
from ..core.geometry import bins_of, window_samples
from ..core.settings import Settings
from .dc_offset import OffsetMeter
from .imbalance import ImbalanceMeter
from .probes import Probes

_MAX_TUNINGS = 4096  # the most tunings of a sweep whose meters are kept. That is 8 GHz in steps of 2 MHz.


def is_compensated(settings: Settings) -> bool:
    return settings.remove_dc or settings.balance_iq


def compensate_alike(one: Settings, other: Settings) -> bool:
    return one.remove_dc == other.remove_dc and one.balance_iq == other.balance_iq


def offset_window(settings: Settings) -> int:
    """The count of samples to which the offset's probes are fitted.

    It is that of one spectrum, so that probes can tell a tone a few bins away from the offset. A band that lacks the
    centre frequency does not show the offset, so `fft_size` is enough there, however far the band is decimated.
    """
    center, span = bins_of(settings)
    holds_center = abs(center - settings.center_frequency) <= span / 2
    return window_samples(settings) if holds_center else settings.fft_size


class _Tuning:
    """The meters of one centre frequency."""

    def __init__(self, settings: Settings) -> None:
        self.offset_meter = OffsetMeter(offset_window(settings), settings.sample_rate) if settings.remove_dc else None
        self.imbalance_meter = ImbalanceMeter(settings.sample_rate) if settings.balance_iq else None
        self.offset: complex | None = None if settings.remove_dc else 0j  # None until it has been measured
        self.imbalance = 0j

    @property
    def probes(self) -> list[Probes]:
        return [meter.probes for meter in (self.offset_meter, self.imbalance_meter) if meter]

    @property
    def compensation(self) -> Compensation:
        return PENDING if self.offset is None else Compensation(self.offset, self.imbalance)

    def learn(self, samples: np.ndarray) -> list[Change]:
        """Feeds the meters their probes. A new value holds from the last sample of the probe that gave it."""
        offsets = {}  # by the index of the sample from which each holds
        if self.offset_meter:
            for part in self.offset_meter.probes.parts_in(samples):
                self.offset_meter.add(part)
                offsets[part.last_index] = self.offset_meter.offset
        imbalances = {}
        if self.imbalance_meter:
            for part in self.imbalance_meter.probes.parts_in(samples):
                self.imbalance_meter.add(part)
                imbalances[part.last_index] = self.imbalance_meter.imbalance

        changes: list[Change] = []
        for index in sorted({0, *offsets, *imbalances}):
            self.offset = offsets.get(index, self.offset)
            self.imbalance = imbalances.get(index, self.imbalance)
            if not changes or changes[-1].compensation != self.compensation:
                changes.append(Change(index, self.compensation))
        return changes


class Compensator:
    """Learns the compensation of one stream.

    In a sweep, each tuning keeps what it has learnt from one visit to the next. Any other retune begins anew, and so
    does a change of the sample rate, the sweep, `remove_dc` or `balance_iq`.
    """

    def __init__(self, settings: Settings) -> None:
        self._settings = settings
        self._tunings: dict[float, _Tuning] = {}  # by centre frequency, oldest first
        self._present: _Tuning | None = None  # None while `remove_dc` and `balance_iq` are both off
        self.configure(settings)

    def configure(self, settings: Settings) -> None:
        old = self._settings
        self._settings = settings
        center = settings.center_frequency
        is_retune = center != old.center_frequency
        if is_retune:
            self.interrupt()
        is_same_stream = (old.sample_rate, old.sweep) == (settings.sample_rate, settings.sweep)
        is_retune_outside_sweep = is_retune and not settings.sweep
        if not is_same_stream or not compensate_alike(old, settings) or is_retune_outside_sweep:
            self._tunings.clear()
        if is_compensated(settings) and center not in self._tunings:
            self._tunings[center] = _Tuning(settings)
        self._present = self._tunings.get(center)
        if len(self._tunings) > _MAX_TUNINGS:
            del self._tunings[next(iter(self._tunings))]
        if self._present and self._present.offset_meter:
            self._present.offset_meter.set_window(offset_window(settings))

    def learn(self, samples: np.ndarray) -> list[Change]:
        """Takes the next samples, of one of SAMPLE_TYPES, and returns how to compensate them.

        The changes' positions are indices into `samples`, and the first is always 0.
        """
        return self._present.learn(samples) if self._present else [Change(0, None)]

    def pass_over(self, limit: int) -> int:
        """Skips the samples before the next probe, but at most `limit`. Returns how many were skipped."""
        all_probes = self._present.probes if self._present else []
        count = min([limit, *(probes.pause for probes in all_probes)])
        for probes in all_probes:
            probes.pass_over(count)
        return count

    def interrupt(self) -> None:
        """Notes a gap in the stream, which ends any probe under way."""
        if self._present:
            for probes in self._present.probes:
                probes.interrupt()
