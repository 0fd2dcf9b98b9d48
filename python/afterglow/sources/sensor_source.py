"""A sensor elsewhere as a source."""

import math
import time
from collections.abc import Iterator
from contextlib import ExitStack
from typing import ClassVar

from ..core.emission import Emission
from ..core.settings import Settings
from ..core.traits import Traits
from ..core.update import Parts, Update
from ..stages.detector.settings import detector_of
from .excerpt import ENDLESS
from .options import (
    ANALYSIS_FLAGS,
    DISPLAY_FLAGS,
    FILE_FLAGS,
    HISTORY_FLAGS,
    PLAYING_FLAGS,
    RADIO_FLAGS,
    SCALE_FLAGS,
    SourceOptions,
    Use,
)
from .reporter import Reporter
from .source import Keywords, Picture, ScaleFitter, Source

_TIMEOUT = 15.0  # seconds that a person is willing to wait for an answer
_POLL_SECONDS = 0.1
_FIRST_SPECTRUM_SECONDS = 2.0  # for a stream that has only just begun
_THE_SENSORS_OWN = ANALYSIS_FLAGS | (DISPLAY_FLAGS - SCALE_FLAGS) | HISTORY_FLAGS | FILE_FLAGS | RADIO_FLAGS
_ANALYSES_ITSELF = "it is a sensor, which does its own analysis"


class SensorSource(Source):
    """`afterglow serve`, or an analyser with the keyword `serve`. Only its results come here."""

    refused_uses: ClassVar = {
        Use.WATCH: _ANALYSES_ITSELF,
        Use.SERVE: _ANALYSES_ITSELF,
        Use.CUT: "it is a sensor, whose samples are saved from its window, or by afterglow.connect",
    }
    refused_flags: ClassVar = {
        "is not for a sensor; give it to afterglow serve": (
            _THE_SENSORS_OWN | PLAYING_FLAGS | {"frequency_offset", "start", "emissions", "directory"}
        )
    }

    def __init__(self, address: str, options: SourceOptions, reporter: Reporter) -> None:
        from ..remote.link import Link  # ZeroMQ takes a while to load

        self._link = Link(address, options.max_bit_rate, options.key, options.sensor_key, options.input, _TIMEOUT)
        self._to_close = ExitStack()
        self._has_just_stopped = False
        super().__init__(self._link.address, options, reporter)

    @property
    def settings(self) -> Settings:
        return self.update().settings

    @property
    def time_limit(self) -> float | None:
        return self.options.duration

    def update(self, parts: Parts = Parts.ALL) -> Update:
        """The newest that has arrived."""
        assert self._link.update
        return self._link.update

    def play(self, keywords: Keywords) -> None:
        from ..remote.display import RemoteDisplay

        self._announce()
        scale = {keyword: value for keyword, value in keywords.items() if keyword in SCALE_FLAGS}
        display = RemoteDisplay(self._link, scale)
        self._to_close.callback(display.close)
        self.control = display
        self.past = display.past
        self.traits = Traits(is_remote=True, is_read_only=display.is_read_only)
        if display.has_radio:
            self.tuner = display

    def scan(self, keywords: Keywords, as_sweep: bool = False) -> None:
        from ..remote.past import SensorPast
        from ..remote.sensor import Sensor

        self._announce()
        self.past = SensorPast(self._link)
        self.traits = Traits(is_remote=True)
        self._sensor = self._to_close.enter_context(Sensor(self._link))
        settings = self._sensor.settings  # which waits for the sensor
        if keywords.get("detector") and not detector_of(settings):
            raise ValueError(f"{self.name}: the sensor looks for no emissions; give --emissions to afterglow serve")

    def steps(self, learn: float = 0.0, max_step: int = ENDLESS) -> Iterator[bool]:
        """Listens for `duration` seconds of this computer's clock."""
        until = time.monotonic() + (self.options.duration or math.inf)
        while not self.is_interrupted and time.monotonic() < until:
            yield True
            time.sleep(_POLL_SECONDS)

    def new_emissions(self) -> list[Emission]:
        """After `stop`, also those that are still on, as the end of any other stream gives them."""
        emissions = self._sensor.emissions()
        if self._has_just_stopped:
            self._has_just_stopped = False
            emissions += self.active_emissions()
        return emissions

    def stop(self) -> None:
        self._has_just_stopped = True

    def picture(self, keywords: Keywords, fit: ScaleFitter | None = None) -> Picture:
        """The picture that its window would show."""
        self.play(keywords)
        return self.picture_at_end()

    def close(self) -> None:
        self._to_close.close()

    def go_through(self) -> None:
        """Waits for `duration`, if there is one. The sensor has been adding up all along."""
        if self.options.duration:
            super().go_through()
        until = time.monotonic() + _FIRST_SPECTRUM_SECONDS
        self._link.wait_for(lambda: self._link.decoder.status.spectra or time.monotonic() > until)
        if not self.update().traces:
            raise ValueError(f"{self.name}: the sensor has no results: {self.update().problem}")

    def _announce(self) -> None:
        self.reporter.say(f"connecting to {self.name}")
        self._to_close.callback(self._link.close)
