"""The events and the emissions of any past, as users get them."""

import math

from ..core.checks import is_number, require
from ..core.coverage import CoverageLog, Span
from ..core.emission import EMISSIONS, Emission, with_coverage
from ..core.event import EVENTS, Event
from ..past.interface import Past


def events_in(past: Past, start: float | None = None, stop: float | None = None) -> list[Event]:
    """The trigger's events from `start` up to `stop` seconds, oldest first."""
    start, stop = _checked_times(start, stop)
    events: list[Event] = EVENTS.listed(past.records(EVENTS, start, stop).table)
    return sorted(events, key=lambda event: event.time)


def emissions_in(past: Past, start: float | None = None, stop: float | None = None) -> list[Emission]:
    """The emissions that touch that time, by their start. They know what was watched of it, for an emitter's duty."""
    start, stop = _checked_times(start, stop)
    found = past.records(EMISSIONS, start, stop)
    emissions: list[Emission] = sorted(EMISSIONS.listed(found.table))
    if not len(found.coverage):
        return emissions
    watched = CoverageLog()
    watched.table = found.coverage
    return with_coverage(emissions, Span(watched, start, stop))


def _checked_times(start: float | None, stop: float | None) -> tuple[float, float]:
    require(start is None or is_number(start), "start", "None or a number of seconds", start)
    first = -math.inf if start is None else float(start)
    require(stop is None or (is_number(stop) and stop > first), "stop", "None or a number of seconds after start", stop)
    return first, math.inf if stop is None else float(stop)
