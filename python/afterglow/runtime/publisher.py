"""Makes a real-time session's updates, with no more in them than its subscribers need."""

import functools
import time
from dataclasses import replace
from typing import NamedTuple

from ..core.commands import Request
from ..core.drawing import DrawnPlot, PlotRequest
from ..core.update import Parts, Subscriber, Update
from .supervisor import Supervisor

_WHOLE_SECONDS = 0.15  # between whole updates, while a display has its plot drawn; no figure can be read faster


class Subscription(NamedTuple):
    """The terms on which a subscriber gets updates. `Session.subscribe` explains them."""

    parts: Parts
    blocking: bool
    paused: bool
    plot: PlotRequest | None


Subscribers = dict[Subscriber, Subscription]


class Publisher:
    """Hands updates to subscribers, on the worker's thread.

    A display whose plot the device draws needs only that and the waterfall for most frames. It then gets the last
    whole update again, with those two renewed: a picture-only update.
    """

    def __init__(self, supervisor: Supervisor, subscribers: Subscribers) -> None:
        self.owes_whole = False  # whether the last update was not a whole one
        self._supervisor = supervisor
        self._subscribers = subscribers
        self._whole: Update | None = None  # the last, if it had a plot
        self._whole_at = 0.0  # by the monotonic clock
        self._whole_request: Request | None = None

    @property
    def seconds_until_whole(self) -> float:
        """How long until a whole update is due."""
        return self._whole_at + _WHOLE_SECONDS - time.monotonic()

    @property
    def is_wanted(self) -> bool:
        """Whether any subscriber wants updates while samples flow."""
        return any(terms.parts and not terms.paused for terms in self._subscribers.copy().values())

    @property
    def is_blocking(self) -> bool:
        """Whether the stream has to wait for any subscriber."""
        return any(terms.parts and terms.blocking for terms in self._subscribers.copy().values())

    def publish(self, is_streaming: bool) -> None:
        """Gives the subscribers an update. Those that are paused get one only while no samples are meant to flow."""
        wanted = {
            subscriber: terms
            for subscriber, terms in self._subscribers.copy().items()
            if terms.parts and not (terms.paused and is_streaming)
        }
        self.owes_whole = False
        display, plot = self._draw(wanted) if is_streaming else (None, None)
        engine = self._supervisor.engine
        has_command = self._supervisor.request is not self._whole_request
        if not (display and engine):
            self._whole = None
            self._publish_whole(wanted)
        elif self._whole and self.seconds_until_whole > 0 and not has_command:
            self.owes_whole = True
            display(replace(self._whole, waterfall=engine.waterfall, plot=plot, is_whole=False))
            self._publish_whole({other: terms for other, terms in wanted.items() if other != display})
        else:
            self._whole = self._publish_whole(wanted, display, plot)
            self._whole_at = time.monotonic()
            self._whole_request = self._supervisor.request

    def _draw(self, wanted: Subscribers) -> tuple[Subscriber | None, DrawnPlot | None]:
        """Draws the plot that a subscriber asks for, if there is one and the analysis can. Returns both."""
        engine = self._supervisor.engine
        for subscriber, terms in wanted.items():
            plot = engine.draw(terms.plot) if engine and terms.plot else None
            if plot:
                return subscriber, plot
        return None, None

    def _publish_whole(
        self, wanted: Subscribers, display: Subscriber | None = None, plot: DrawnPlot | None = None
    ) -> Update | None:
        """Gives the subscribers one update to share, with the parts that any of them needs, and returns it."""
        if not wanted:
            return None
        parts = functools.reduce(Parts.__or__, (terms.parts for terms in wanted.values()))
        update = self._supervisor.update(parts)
        for subscriber in wanted:
            subscriber(replace(update, plot=plot) if subscriber == display else update)
        return update
