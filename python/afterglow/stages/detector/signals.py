"""Whole signals: their parts added up, and the verdict of the `signal_rules` on them."""

from dataclasses import dataclass

import numpy as np

from . import signal_rules
from .boxes import Boxes
from .clock import Clock
from .converter import Clipping
from .families import Families
from .pairs import Pairs, Scene
from .parts import Parts
from .scales import CORE, LASTING
from .tables import Curves, Groups


@dataclass
class Signals(Boxes):
    """All that has been measured of each signal so far. Its power is the mean from its start to its stop."""

    start_time: np.ndarray  # seconds
    stop_time: np.ndarray
    is_clipped: np.ndarray  # whether the converter has clipped while it was on
    widest_core: np.ndarray  # bins, among those of its major parts that last longer than a click or a ramp
    energy: Curves  # per bin, summed over its lines

    @property
    def lowest(self) -> np.ndarray:
        """The first bin of its spectrum, with its skirts and its minor components."""
        return self.energy.spans.starts

    @property
    def highest(self) -> np.ndarray:
        """The bin after the last of its spectrum."""
        return self.energy.spans.stops

    @classmethod
    def of(
        cls, parts: Parts, starts: np.ndarray, means: Curves, clock: Clock, clipping: Clipping, window: int
    ) -> "Signals":
        """Returns a signal for each part, which has had that mean spectrum from that start to its stop."""
        lengths = np.maximum(parts.stop - starts, 1)
        return cls(
            since=starts,
            start=starts,
            stop=parts.stop,
            vagueness=parts.vagueness,
            low=parts.low,
            high=parts.high,
            power=parts.power,
            peak=parts.peak,
            roughness=parts.roughness,
            noise=parts.noise,
            pedestal=parts.pedestal,
            start_time=clock.start_times(starts),
            stop_time=clock.stop_times(parts.stop),
            is_spur=parts.is_spur,
            shift=parts.shift,
            is_clipped=clipping.is_between(clock.positions(parts.start), clock.positions(parts.stop, -1)),
            widest_core=np.where(parts.length > LASTING * window, parts.width, 0),
            energy=Curves(means.spans, means.values * means.spans.each(lengths)),
        )

    def joined(self, groups: Groups, is_minor: np.ndarray) -> "Signals":
        """Returns each group as one signal. Its minor members have no say in its times."""
        if len(groups.counts) == len(self):
            return self
        weights = self.power * np.maximum(self.length, 1)
        start = groups.min(np.where(is_minor, np.inf, self.start))
        stop = groups.max(np.where(is_minor, -np.inf, self.stop))
        energy = self.energy.summed(groups)
        bins = energy.spans
        top = bins.max(energy.values)  # noise can leave it under 0
        is_core = energy.values >= bins.each(np.minimum(top, top / CORE))
        is_alone = groups.counts == 1
        return Signals(
            since=start,
            start=start,
            stop=stop,
            vagueness=groups.mean(self.vagueness, weights),
            low=np.where(is_alone, groups.min(self.low), bins.first(is_core)),
            high=np.where(is_alone, groups.max(self.high), bins.last(is_core) + 1),
            power=groups.sum(weights) / np.maximum(stop - start, 1),
            peak=groups.max(self.peak),
            roughness=groups.mean(self.roughness, weights),
            noise=groups.mean(self.noise, weights),
            pedestal=groups.mean(self.pedestal, weights),
            start_time=groups.min(np.where(is_minor, np.inf, self.start_time)),
            stop_time=groups.max(np.where(is_minor, -np.inf, self.stop_time)),
            is_spur=groups.max(self.is_spur),
            shift=groups.max(self.shift),
            is_clipped=groups.max(self.is_clipped),
            widest_core=groups.max(np.where(is_minor, 0, self.widest_core)),
            energy=energy,
        )

    def judged(self, has_ended: np.ndarray, reported: "Signals | None", scene: Scene) -> tuple[np.ndarray, Families]:
        """Applies the rules to the pairs in which a signal has ended. Returns which to drop, and the families of all.

        A component of a spur, or of a signal that has been `reported` already, is dropped too.
        """
        count = len(self)
        signals = self.plus(reported) if reported else self
        is_judged = np.pad(has_ended, (0, len(signals) - count))
        pairs = Pairs.concurrent(signals, signals.stop + LASTING * scene.window, scene)
        is_guest_unreported = pairs.guest.rows < count  # a reported signal can only be a host
        pairs = pairs.where((is_judged[pairs.guest.rows] | is_judged[pairs.host.rows]) & is_guest_unreported)
        is_kept = np.ones(len(signals), bool)
        is_kept[pairs.meeting(signal_rules.DROPS).guest.rows] = False

        pairs = pairs.among(is_kept)
        may_wander = pairs.guest.is_near_noise & ~pairs.guest.is_spur  # it may be a spur that has strayed from its bins
        pairs = pairs.where(~pairs.has_spur | may_wander)
        is_host_unreported = pairs.host.rows < count  # what takes over from a reported one is listed on its own
        takes_over = pairs.meets(signal_rules.TAKEOVERS) & is_host_unreported
        links = pairs.where(pairs.meets(signal_rules.JOINS) | takes_over)
        is_host_reported = links.host.rows >= count
        is_kept[links.guest.rows[links.host.is_spur | (is_host_reported & (links.ratio > 1))]] = False
        return ~is_kept[:count] & has_ended, Families.of(self, links.where(~is_host_reported).among(is_kept))
