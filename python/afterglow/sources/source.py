"""The interface of every source, and what most of them do alike."""

import math
from collections.abc import Callable, Iterable, Iterator
from contextlib import AbstractContextManager, nullcontext
from copy import copy
from dataclasses import replace
from pathlib import Path
from typing import Any, ClassVar, NamedTuple

import numpy as np

from ..analysis.sweep_report import sweep_report
from ..core.commands import Configure, Control
from ..core.emission import EMISSIONS, Emission, table_of
from ..core.quantities import hertz_text
from ..core.settings import Settings
from ..core.traits import Labeller, Traits
from ..core.tuning import RadioControl
from ..core.update import Parts, Update
from ..frame import Frame, frame_of
from ..past.interface import Past
from ..past.spectrogram import Spectrogram
from ..past.stretch import Stretch
from ..runtime.session import Session
from ..runtime.settings import SessionSettings
from ..stages.detector import emission_report
from ..stages.history.settings import rewind_of
from ..stages.record.report import RecordReport
from .excerpt import ENDLESS, Excerpt
from .options import SourceOptions, Use
from .player import Player
from .reporter import Reporter

Keywords = dict[str, Any]  # the analyser's
ScaleFitter = Callable[[Frame], Keywords]  # gives the reference_level and db_per_div that suit a frame

NO_FADING = {"persistence": math.inf, "average_time": math.inf}

_NO_ROWS_SPAN = 1e9  # seconds of waterfall, whose rows are so long that they cost nothing
_SPAN_PER_INTERVAL = 20  # a waterfall has 1000 rows, so fifty of them go into each row of a history file
_REWIND_SECONDS = 3.0  # by default: time enough to see a signal and freeze the picture
_MAX_REWIND_SAMPLES = 2**25  # by default: 256 MiB of floats


class Measurement(NamedTuple):
    """The average and the max hold of all of a source."""

    frames: list[Frame]  # one for each centre, or one for a sweep
    summary: str  # what was measured, in a line
    center: float  # Hz, the first
    samples: int
    invalid_spectra: int
    clipped_samples: int
    passes: int | None  # whole ones, of a sweep


class Picture(NamedTuple):
    """All of a source at a glance."""

    update: Update
    stretch: Stretch | None = None  # the same, where it comes from a past and not from a stream

    @property
    def frame(self) -> Frame:
        return frame_of(self.stretch.update if self.stretch else self.update)


class Source:
    """A recording, a pipe, a radio, a sweep log, a history file, a sensor or the demo.

    `open_source` gives one that has been found and checked. One of `play`, `serve`, `scan`, `picture` and `look_back`
    then sets up its analysis, and with that its `control`, `settings` and `past`. A `with` block lets go of it.
    """

    ending: ClassVar[str] = "you press Ctrl-C"  # what ends it, if it is endless
    refused_uses: ClassVar[dict[Use, str]] = {}  # each with the cause
    refused_flags: ClassVar[dict[str, set[str]]] = {}  # by the words that refuse them

    control: Control
    past: Past
    session: Session  # of a source that is analysed in this process, as any is that can be watched

    def __init__(self, name: str, options: SourceOptions, reporter: Reporter) -> None:
        self.name = name
        self.options = options
        self.reporter = reporter
        self.traits = Traits()
        self.tuner: RadioControl | None = None
        self.player: Player | None = None
        self.record_report: Callable[[], RecordReport] | None = None  # once it has a session that can record
        self.labeller: Labeller | None = None
        self.excerpt: Excerpt | None = None  # if its samples come from a file or a pipe
        self.is_interrupted = False
        self._is_analysed_here = False
        self.select()

    def select(self) -> None:
        """Finds the part that the options ask for. Raises ValueError if there is none."""

    @classmethod
    def check_use(cls, name: str, use: Use | None, options: SourceOptions) -> None:
        """Raises ValueError, with the cause, if this kind of source is not for that use or for one of the flags."""
        if use in cls.refused_uses:
            *others, last = (each.value for each in Use if each not in cls.refused_uses)
            raise ValueError(f"{name}: {cls.refused_uses[use]}; {', '.join(others)} and {last} open it")
        for reason, flags in cls.refused_flags.items():
            options.refuse(flags, reason)

    def reopened(self, use: Use, start: float | None, duration: float | None, keywords: Iterable[str]) -> "Source":
        """A second source on the same file, for `duration` seconds from `start`. `keywords` will analyse it."""
        options = replace(self.options, start=start, duration=duration, flags=frozenset(keywords))
        self.check_use(self.name, use, options)
        other = copy(self)
        other.options = options
        other.select()
        return other

    # What it is.

    @property
    def settings(self) -> Settings:
        return self.control.settings

    @property
    def extent(self) -> tuple[float, float] | None:
        """Seconds from its start to its end. None if it has no end, or none that is known yet."""
        return None

    @property
    def tuning(self) -> tuple[float, float]:
        """Hz: its sample rate and its first centre."""
        return self.settings.sample_rate, self.settings.center_frequency

    @property
    def centers(self) -> list[float]:
        """Hz: each centre that it will be tuned to, as far as that is known."""
        return [self.settings.center_frequency]

    @property
    def is_endless(self) -> bool:
        """Whether it may go on until it is interrupted."""
        return self.extent is None and self.options.duration is None

    @property
    def time_limit(self) -> float | None:
        """Seconds after which its window closes. That of a file stays, since its past can still be looked at."""
        return None

    def update(self, parts: Parts = Parts.ALL) -> Update:
        """The results so far. Raises the cause if the device has failed."""
        return self.session.update(parts)

    def utc_origin(self, time: float) -> float | None:
        """The Unix time at signal time 0, as it stood at `time`. None if the source tells no date."""
        return self.past.utc_origin(time)

    def sample_number(self, position: int) -> int:
        """The number in its file of the sample at a position in the stream. They differ after a gap."""
        return self.excerpt.recording.timeline.sample_at(position) if self.excerpt else position

    # In real time.

    def play(self, keywords: Keywords) -> None:
        """Sets up the analysis for a display, with the `tuner` and the `player` that it has."""
        raise NotImplementedError

    def serve(self, keywords: Keywords) -> None:
        """Sets up the analysis for viewers elsewhere."""
        self.play(keywords)

    def start(self) -> None:
        """Lets its samples flow."""

    def goes_on(self) -> bool:
        """Whether it is still to be served. Ask regularly. Raises the cause if it has failed."""
        time = self.update(Parts.NONE).time
        self.check()
        return not self.is_interrupted and time < (self.time_limit or math.inf)

    def check(self) -> None:
        """Raises ValueError if something has failed on one of its threads."""

    # As fast as it comes.

    def scan(self, keywords: Keywords, as_sweep: bool = False) -> None:
        """Sets up the analysis for `steps`, with no waterfall. If `as_sweep`, several centres make one sweep."""
        raise NotImplementedError

    def steps(self, learn: float = 0.0, max_step: int = ENDLESS) -> Iterator[bool]:
        """Analyses a piece at a time, until it ends or is interrupted. Yields whether `learn` seconds are over.

        A file's pieces have at most `max_step` samples, and one of them ends exactly after `learn` seconds.
        """
        raise NotImplementedError

    def new_emissions(self) -> list[Emission]:
        """The emissions that have ended since the last call."""
        return self.session.collect("detector")

    def new_emission_table(self) -> np.ndarray:
        """The same as a table, in place of `new_emissions`. It suits a source that has millions."""
        return table_of(self.new_emissions())

    def active_emissions(self) -> tuple[Emission, ...]:
        """The emissions that are still on, as far as they have got."""
        return emission_report(self.update(Parts.NONE)).active

    def coverage(self) -> np.ndarray:
        """After `steps`, what the detector has watched while it found those emissions."""
        return self.past.records(EMISSIONS, *(self.extent or ())).coverage

    def check_analysed(self) -> None:
        """After `steps`, says what was left out. Raises ValueError if that is everything."""

    def warn_of_clipping(self) -> None:
        """After `steps`, says how many samples were clipped, if any were."""

    def losses(self) -> dict[str, int]:
        """Counts of what the source itself has lost, by the words for them."""
        return {}

    def empty_frames(self) -> list[Frame]:
        """After `scan`: frames with the frequencies that `measure` will give."""
        return [frame_of(self.update())]

    def measure(self) -> Measurement:
        """Analyses the whole source, and returns its frames and counts. Call `scan` first."""
        self.go_through()
        update = self.update()
        frame = self.checked_frame(update)
        settings = frame.settings
        return Measurement(
            frames=[frame],
            summary=summary_of(update.position, settings.sample_rate, [settings.center_frequency]),
            center=settings.center_frequency,
            samples=update.position,
            invalid_spectra=frame.invalid_spectra,
            clipped_samples=frame.clipped_samples,
            passes=sweep_report(update).passes if settings.sweep else None,
        )

    def picture(self, keywords: Keywords, fit: ScaleFitter | None = None) -> Picture:
        """Goes through all of it, with nothing fading. Where it can be read again, `fit` chooses the scale."""
        raise NotImplementedError

    # Its past.

    def keep(self) -> None:
        """Reads a pipe to its end into a temporary file, so that it can be read again."""

    def keep_newest(self, seconds: float) -> None:
        """After `scan`, makes its `past` keep at least so many seconds of samples, if they are analysed here."""
        if self._is_analysed_here and rewind_of(self.settings) < seconds:
            self.session.apply(Configure({"rewind": seconds}))

    def whole_past(self) -> Past:
        """After `scan`, a past with all the samples that can still be had. A file's are read again."""
        return self.past

    def look_back(self, keywords: Keywords) -> None:
        """Sets up its `past` for questions, and nothing else."""
        raise NotImplementedError

    def spectrogram(
        self,
        keywords: Keywords,
        start: float,
        stop: float,
        rows: int,
        low: float | None,
        high: float | None,
        detector: str,
    ) -> Spectrogram:
        """A time of its past, as `rows` equal slices."""
        self.look_back(keywords)
        return self.past.spectrogram(self.settings, start, stop, rows, low, high, detector)

    def save(
        self, path: Path, band: tuple[float, float] | None = None, device: str | None = None, audio: str | None = None
    ) -> None:
        """Writes its samples as a SigMF pair, and says so. With a `band`, only that, centred and decimated.

        With a mode for `audio`, it writes their sound as a WAV file instead.
        """
        raise NotImplementedError

    # The end.

    def interrupt(self) -> None:
        """Makes do with what has come so far. From any thread, or a signal's handler."""
        self.is_interrupted = True

    def stop(self) -> None:
        """Ends the stream, with its captures on disk. Results stay."""
        if self._is_analysed_here:
            self.session.stop()

    def close(self) -> None:
        """Lets go of what outlasts the stream."""

    def __enter__(self) -> "Source":
        return self

    def __exit__(self, *exception: object) -> None:
        self.close()

    # For subclasses.

    def open_session(self, settings: SessionSettings, real_time: bool = False, collected: bool = True) -> None:
        self.session = Session(settings, real_time, collected).open()
        self._is_analysed_here = True
        self.control = self.session
        self.past = self.session.past
        self.record_report = self.session.record_report

    def until_interrupted(self) -> AbstractContextManager[None]:
        """Lets Ctrl-C ask an endless source for the result so far."""
        if not self.is_endless:
            return nullcontext()
        self.reporter.say(f"reading until {self.ending}; --duration sets a length")
        return self.reporter.until_interrupted(self.interrupt)

    def go_through(self) -> None:
        with self.until_interrupted():
            try:
                for _ in self.steps():
                    pass
            finally:
                self.stop()

    def picture_at_end(self) -> Picture:
        """Goes through the source, and returns what a window would then show."""
        self.go_through()
        update = self.update()
        self.checked_frame(update)
        return Picture(update)

    def checked_frame(self, update: Update) -> Frame:
        frame = frame_of(update)
        if not frame.spectra:
            raise ValueError(f"{self.name}: no spectrum has come")
        return frame


def with_rewind(keywords: Keywords, sample_rate: float) -> Keywords:
    """The keywords for a stream whose samples cannot be read again, so that the last ones are kept."""
    return {"rewind": min(_REWIND_SECONDS, _MAX_REWIND_SAMPLES / sample_rate)} | keywords


def without_waterfall(keywords: Keywords) -> Keywords:
    """The keywords for an analysis that nobody looks at. It needs rows only for a history file."""
    file = keywords.get("history_file")
    span = _SPAN_PER_INTERVAL * min(1, file.interval) if file else _NO_ROWS_SPAN
    return keywords | {"waterfall_span": span}


def summary_of(samples: int, sample_rate: float, centers: list[float]) -> str:
    """A measurement's `summary`, for a stream of samples."""
    tuning = f"centre {hertz_text(centers[0])}" if len(centers) == 1 else f"{len(centers):,} centres in turn"
    return f"{samples:,} samples, {samples / sample_rate:.6g} s at {hertz_text(sample_rate, 'S/s')}, {tuning}"


def clipping_text(samples: int) -> str:
    count = "1 sample is" if samples == 1 else f"{samples:,} samples are"
    return f"{count} clipped, which makes false signals; the receiver's gain is too high"
