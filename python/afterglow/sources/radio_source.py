"""A radio as a source."""

import math
import os
import time
from collections.abc import Iterator
from dataclasses import replace
from typing import TYPE_CHECKING, ClassVar

from ..core.quantities import hertz_text
from ..core.update import Parts, Traces
from ..runtime.settings import SessionSettings
from .excerpt import ENDLESS
from .options import FILE_FLAGS, PLAYING_FLAGS, SENSOR_FLAGS, SourceOptions, Use
from .reporter import Reporter
from .source import NO_FADING, Keywords, Picture, ScaleFitter, Source, clipping_text, with_rewind, without_waterfall

if TYPE_CHECKING:  # they load GNU Radio, which other sources do without
    from .radio import Radio
    from .radio_tuner import RadioTuner
    from .stepper import Stepper

_POLL_SECONDS = 0.05  # from one look at its results to the next; an event is told about as soon as it fires
_PASSES_IN_VIEW = 50  # of a sweep, at least: enough rows for a waterfall to show a change
_MAX_DWELL = 3600.0  # seconds


class RadioSource(Source):
    """Any radio that SoapySDR has a driver for. For a sweep it is stepped."""

    refused_uses: ClassVar = {Use.CUT: "it is a radio, which has no past to cut from"}
    refused_flags: ClassVar = {
        "is for a sensor": SENSOR_FLAGS,
        "is not for a radio": FILE_FLAGS | PLAYING_FLAGS | {"start"},
    }

    tuner: "RadioTuner | None"

    def __init__(self, arguments: str, options: SourceOptions, reporter: Reporter) -> None:
        self._radio = _open_radio(arguments, options)
        super().__init__(self._radio.name, options, reporter)

    @property
    def time_limit(self) -> float | None:
        return self.options.duration

    def play(self, keywords: Keywords) -> None:
        from .radio_tuner import RadioTuner

        stepper = self._connect(with_rewind(keywords, self._radio.sample_rate), collected=False)
        self.tuner = RadioTuner(self._radio, self.session, stepper)

    def serve(self, keywords: Keywords) -> None:
        self.play(keywords)
        self.session.serving.host.radio = self.tuner

    def start(self) -> None:
        self.reporter.say(f"{self.name}: {_description(self._radio)}")
        self._radio.stream.start()

    def goes_on(self) -> bool:
        self._check_sending()
        return super().goes_on()

    def scan(self, keywords: Keywords, as_sweep: bool = False) -> None:
        self._connect(without_waterfall(keywords), collected=True)

    def steps(self, learn: float = 0.0, max_step: int = ENDLESS) -> Iterator[bool]:
        self.start()
        told: set[str] = set()
        while not self.is_interrupted:
            update = self.update(Parts.TRACES)
            if update.time >= (self.options.duration or math.inf):
                return
            self._check_sending()
            for warning in self._warnings(update.traces):
                if warning not in told:
                    told.add(warning)
                    self.reporter.say(warning)
            yield update.time >= learn
            time.sleep(_POLL_SECONDS)

    def warn_of_clipping(self) -> None:
        traces = self.update(Parts.TRACES).traces
        if traces and traces.clipped_samples:
            self.reporter.say(clipping_text(traces.clipped_samples))

    def losses(self) -> dict[str, int]:
        traces = self.update(Parts.TRACES).traces
        return {"overflows": self._radio.stream.overflows, "samples skipped": traces.skipped_samples if traces else 0}

    def picture(self, keywords: Keywords, fit: ScaleFitter | None = None) -> Picture:
        duration = self.options.duration
        whole = {"waterfall_span": duration} if duration else {}
        self._connect(NO_FADING | whole | keywords, collected=False)
        return self.picture_at_end()

    def stop(self) -> None:
        self._radio.stream.stop()  # whose sink stops the session

    def _connect(self, keywords: Keywords, collected: bool) -> "Stepper | None":
        """Opens a session that the radio will feed. Returns what steps the radio, for a sweep."""
        radio = self._radio
        # Falling behind in "wait" would lose samples just the same, but in the radio, where nobody counts them.
        keywords = keywords | {"follow_tags": True, "on_overload": "skip"}
        settings = SessionSettings(sample_rate=radio.sample_rate, center_frequency=radio.center, **keywords)
        stepper = self._stepper_for(settings, keywords.get("settle_time"))
        if stepper:
            span = keywords.get("waterfall_span", max(settings.waterfall_span, _PASSES_IN_VIEW * stepper.pass_seconds))
            settings = replace(
                settings, center_frequency=radio.center, sweep_offset=stepper.offset, waterfall_span=span, settle_time=0
            )
            self.reporter.say(f"sweeping in {len(stepper.centers):,} steps")
        self.open_session(settings, real_time=True, collected=collected)
        radio.stream.connect(self.session)
        if stepper:
            stepper.connect(self.session)
        return stepper

    def _stepper_for(self, settings: SessionSettings, settle_time: float | None) -> "Stepper | None":
        from .stepper import Stepper

        options = self.options
        if not settings.sweep:
            options.refuse({"dwell", "sweep_offset"}, "goes with --sweep only")
            return None
        options.refuse({"center_frequency", "sweep_offset"}, "is not for a radio's --sweep, which plans its own steps")
        if options.dwell is not None and not 0 < options.dwell <= _MAX_DWELL:
            raise ValueError(f"--dwell must be above 0 and at most {_MAX_DWELL:g} seconds, not {options.dwell:g}")
        return Stepper(self._radio, settings, options.dwell, settle_time)

    def _check_sending(self) -> None:
        stream = self._radio.stream
        if not stream.is_silent:
            return
        if stream.has_sent:
            raise ValueError(f"the radio {self.name} has stopped sending; is it still plugged in?")
        raise ValueError(f"the radio {self.name} has sent no samples; is it in use, or its rate too high for its link?")

    def _warnings(self, traces: Traces | None) -> Iterator[str]:
        if self._radio.stream.overflows:
            yield "the radio overflows, so samples are being lost; try a lower --sample-rate"
        if traces and traces.clipped_samples:
            yield "the radio clips, which makes false signals; try a lower --gain"


def _open_radio(arguments: str, options: SourceOptions) -> "Radio":
    os.environ.setdefault("GR_CONF_LOG_LOG_FILE", "stderr")  # GNU Radio logs to stdout, which is for results
    from .radio import Radio, only_radio

    radio = Radio(
        arguments or only_radio(),
        options.sample_rate,
        options.center_frequency,
        options.frequency_correction,
        dict(options.setting),
        offset=options.frequency_offset or 0.0,
        sweeps="sweep" in options.flags,
    )
    if options.bandwidth is not None:
        radio.set_bandwidth(options.bandwidth)
    if options.gain is None:
        radio.set_default_gain()
    else:
        radio.set_gain(None if options.gain == "auto" else float(options.gain))
    if options.antenna is not None:
        radio.set_antenna(options.antenna)
    return radio


def _description(radio: "Radio") -> str:
    """What is in force, which may not be what was asked for."""
    facts = [hertz_text(radio.sample_rate, "S/s"), f"centre {hertz_text(radio.center)}", _gain_text(radio)]
    if radio.bandwidth:
        facts.append(f"bandwidth {hertz_text(round(radio.bandwidth))}")
    if radio.correction:
        facts.append(f"corrected by {radio.correction:g} ppm")
    if radio.offset:
        facts.append(f"offset by {hertz_text(radio.offset)}")
    facts += [f"{key}={value}" for key, value in radio.settings.items()]
    return ", ".join(facts)


def _gain_text(radio: "Radio") -> str:
    if radio.gain is None:
        return "automatic gain"
    amplifiers = radio.stage_gains
    if not amplifiers:
        return "no gain control"
    if len(amplifiers) == 1:
        return f"gain {radio.gain:.4g} dB"
    shares = ", ".join(f"{name} {gain:.4g}" for name, gain in amplifiers.items())
    return f"gain {radio.gain:.4g} dB ({shares})"
