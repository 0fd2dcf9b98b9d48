"""A part of a recording, and the settings that suit it."""

import math
from collections.abc import Iterator
from contextlib import suppress
from dataclasses import replace
from typing import Any, NamedTuple

from ..core.geometry import band_problem, nominal_hop, outside_span, spectra_per_row, spectrum_samples, window_samples
from ..core.quantities import hertz_text
from ..core.rounding import divide_up
from ..core.settings import FFT_SIZES, Settings, decimation
from ..runtime.settings import SessionSettings
from .recording import Recording

ENDLESS = 2**62  # samples; more than any stream has


class _Dwell(NamedTuple):
    """Samples with no retune or gap among them."""

    center: float  # Hz
    samples: float  # infinite in a pipe


class Excerpt(NamedTuple):
    """A recording's samples from `start` up to `stop`. A pipe may have no `stop`."""

    recording: Recording
    start: int
    stop: int | None

    @classmethod
    def of(cls, recording: Recording, start: float | None, duration: float | None, capture: int | None) -> "Excerpt":
        """Takes `duration` seconds, from `start` seconds into the recording or into one of its captures."""
        first, end = _capture_bounds(recording, capture)
        rate = recording.sample_rate
        timeline = recording.timeline
        origin = timeline.position_of(first)
        length = (ENDLESS if end is None else timeline.end_of(end)) - origin
        skipped = (start or 0) * rate
        if not 0 <= skipped < length - 0.5:
            raise ValueError(f"--start must be from 0 to under {length / rate:.6g} seconds, not {start:g}")
        position = origin + round(skipped)
        if duration is not None:
            taken = min(duration * rate, length - round(skipped))
            end = timeline.sample_at(position + round(taken))
        return cls(recording, timeline.sample_at(position), end)

    @property
    def length(self) -> int:
        """The number of its samples, with those that its gaps lack."""
        assert self.stop is not None
        timeline = self.recording.timeline
        return timeline.end_of(self.stop) - timeline.position_of(self.start)

    def between(self, start: float, stop: float) -> "Excerpt":
        """The part that lies between those seconds of the recording."""
        rate = self.recording.sample_rate
        first, end = (self.recording.timeline.sample_at(max(0, round(time * rate))) for time in (start, stop))
        return Excerpt(self.recording, max(self.start, first), min(self.stop or ENDLESS, end))

    def notes(self) -> list[str]:
        """What a user may not expect of this part."""
        recording = self.recording
        notes = []
        center = self.centers()[0]
        if center != recording.tunings[0].center:
            notes.append(f"the part that is taken begins at a centre of {hertz_text(center)}")
        gaps = [count for sample, count in recording.timeline.gaps.items() if self.start < sample < (self.stop or 0)]
        if gaps:
            times = "once" if len(gaps) == 1 else f"{len(gaps):,} times"
            notes.append(
                f"its clock jumps {times}, which leaves gaps of {sum(gaps) / recording.sample_rate:.6g} s in all"
            )
        return notes

    def centers(self, min_samples: int = 0) -> list[float]:
        """Each centre that is tuned to on the way, for at least that many samples on end."""
        return list(dict.fromkeys(dwell.center for dwell in self._dwells() if dwell.samples >= min_samples))

    def centers_for(self, settings: Settings) -> list[float]:
        """The centres that hold the band for as long as a spectrum takes."""
        centers = self.centers(spectrum_samples(settings))
        return [center for center in centers if not outside_span(settings.band, center, settings.sample_rate)]

    def settings(self, **keywords: Any) -> SessionSettings:
        """Settings that begin at the first centre which gives a spectrum. Raises ValueError if none does."""
        settings = SessionSettings(sample_rate=self.recording.sample_rate, **keywords)
        rate = settings.sample_rate
        lengths = [dwell.samples for dwell in self._dwells() if not outside_span(settings.band, dwell.center, rate)]
        if not lengths:
            problem = band_problem(replace(settings, center_frequency=self.centers()[0]))
            raise ValueError(f"{self.recording.name}: {problem}; --band is in absolute Hz")
        self.check_length(max(lengths), settings, is_interrupted=len(lengths) > 1)
        # The overlap is spelt out, so that it never gives way to a slow device.
        overlap = 1 - nominal_hop(settings) / window_samples(settings)
        return replace(settings, center_frequency=self.centers_for(settings)[0], overlap=overlap)

    def as_sweep(self, settings: SessionSettings) -> SessionSettings:
        """Makes one sweep of several centres, unless there is a band or the sweep would have too many bins."""
        centers = self.centers_for(settings)
        reach = settings.sample_rate / 2
        if len(centers) > 1 and not settings.sweep:
            with suppress(ValueError):
                return replace(settings, sweep=(min(centers) - reach, max(centers) + reach))
        return settings

    def check_length(self, samples: float, settings: Settings, is_interrupted: bool = False) -> None:
        """Raises ValueError if so many samples are too few for one spectrum."""
        needed = spectrum_samples(settings)
        if samples >= needed:
            return
        found = f"{samples} samples"
        if is_interrupted:
            found += " between one retune or gap and the next"
        problem = f"{self.recording.name}: {found} are too few for {settings.fft_size} points"
        if decimation(settings) > 1:
            problem += (
                f" in so narrow a band, which take {needed / settings.sample_rate:.3g} s; ask for less resolution"
            )
        elif samples >= FFT_SIZES[0]:
            problem += "; pass a smaller --fft-size"
        raise ValueError(problem)

    def whole_span(self, settings: Settings) -> float:
        """The `waterfall_span` that holds every row, and no more."""
        hop = nominal_hop(settings)
        spectra = (self.length - spectrum_samples(settings)) // hop + 1
        held = spectra
        while True:  # the span must hold whole rows, whose length depends on the span
            span = held * hop / settings.sample_rate
            per_row = spectra_per_row(replace(settings, waterfall_span=span), hop)
            needed = divide_up(spectra, per_row) * per_row
            if held >= needed:
                return span
            held = needed

    def _dwells(self) -> Iterator[_Dwell]:
        recording = self.recording
        stop = math.inf if self.stop is None else self.stop
        first = self.start
        center = recording.tuning_of(first).center or 0.0
        for tuning in recording.tunings:
            is_break = tuning.center != center or tuning.sample in recording.timeline.gaps
            if is_break and first < tuning.sample < stop:
                yield _Dwell(center, tuning.sample - first)
                first = tuning.sample
                center = tuning.center or 0.0
        yield _Dwell(center, stop - first)


def _capture_bounds(recording: Recording, capture: int | None) -> tuple[int, int | None]:
    """The first sample and the end of that capture, or else of the whole recording."""
    if capture is None:
        return 0, recording.samples
    tunings = recording.tunings
    if capture >= len(tunings):
        raise ValueError(f"there is no capture {capture}: --capture counts from 0, and it has {len(tunings)}")
    is_last = capture == len(tunings) - 1
    return tunings[capture].sample, recording.samples if is_last else tunings[capture + 1].sample
