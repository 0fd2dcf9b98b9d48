"""Lists a signal on the seam between two steps of a sweep once in each pass, although both steps see it."""

import math
from typing import NamedTuple

from ...core.emission import Emission

Band = tuple[float, float]  # Hz


class _Sighting(NamedTuple):
    """An emission, as one step saw it."""

    emission: Emission
    step: Band  # the part of the sweep that belongs to that step

    @property
    def is_on_seam(self) -> bool:
        return any(self.emission.low < seam < self.emission.high for seam in self.step)


class Seams:
    """Holds a steady emission on a seam until the step on the other side has been visited."""

    def __init__(self) -> None:
        self._waiting: list[_Sighting] = []
        self._visited: set[Band] = set()

    def begin_visit(self, step: Band) -> list[Emission]:
        """Returns those that need wait no longer: this step's own, and those on no seam of theirs or of this one."""

        def goes_on_waiting(sighting: _Sighting) -> bool:
            return sighting.step != step and (sighting.is_on_seam or _Sighting(sighting.emission, step).is_on_seam)

        ended = [each for each in self._waiting if not goes_on_waiting(each)]
        self._waiting = [each for each in self._waiting if goes_on_waiting(each)]
        return _own(ended)

    def end_visit(self, emissions: list[Emission], step: Band) -> list[Emission]:
        """Takes the emissions that were still on at the end of a visit. Returns those that can be listed now."""
        # A step's seams are not known until its neighbours have come, so all that its first visit finds waits.
        is_first_visit = step not in self._visited
        self._visited.add(step)
        others = self._waiting  # of other steps, since `begin_visit`
        self._waiting = []
        ended = []
        joined = []
        for sighting in (_Sighting(emission, step) for emission in emissions):
            partners = [each for each in others if sighting.is_on_seam and _overlap(each.emission, sighting.emission)]
            if partners:
                others.remove(partners[0])
                joined.append(_joined_sighting(partners[0], sighting))
            elif sighting.is_on_seam or is_first_visit:
                self._waiting.append(sighting)
            else:
                ended.append(sighting)
        self._waiting += [each for each in others if each.is_on_seam]
        ended += [each for each in others if not each.is_on_seam]
        return _own(joined + ended)

    def finish(self) -> list[Emission]:
        """Returns those that wait, since no other step will come."""
        listed = _own(self._waiting)
        self._waiting = []
        self._visited = set()
        return listed


def is_within(emission: Emission, step: Band) -> bool:
    """Whether an emission's centre lies in a step's part of the sweep."""
    return step[0] <= emission.frequency < step[1]


def _own(sightings: list[_Sighting]) -> list[Emission]:
    return [emission for emission, step in sightings if is_within(emission, step)]


def _overlap(first: Emission, second: Emission) -> bool:
    return first.low < second.high and second.low < first.high


def _joined_sighting(first: _Sighting, second: _Sighting) -> _Sighting:
    """Returns what two steps saw together. Its centre lies in neither if both saw it beyond an end of the sweep."""
    edges = *first.step, *second.step
    return _Sighting(_joined(first.emission, second.emission), (min(edges), max(edges)))


def _joined(first: Emission, second: Emission) -> Emission:
    """Returns the emission of which each step saw all or a part. It has their mean density over both their bands."""
    pair = first, second
    low = min(first.low, second.low)
    high = max(first.high, second.high)
    off_center = sum(each.frequency - (each.low + each.high) / 2 for each in pair) / 2
    density = sum(10 ** (each.power / 10) for each in pair) / sum(each.high - each.low for each in pair)
    power = 10 * math.log10(density * (high - low))
    return Emission(
        first.start, second.stop, low, high, (low + high) / 2 + off_center, power, (first.snr + second.snr) / 2
    )
