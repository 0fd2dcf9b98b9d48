"""A recording, or a pipe of samples, as a source."""

import itertools
import tempfile
from collections.abc import Iterator
from contextlib import ExitStack
from dataclasses import replace
from pathlib import Path
from typing import Any, ClassVar

from ..analysis.sweep_report import sweep_report
from ..core.commands import Configure, Remark, Reset
from ..core.geometry import nominal_hop, spectrum_samples
from ..core.quantities import hertz_text, utc_datetime
from ..core.samples import SampleBlock
from ..core.settings import FFT_SIZES, Settings, band_of
from ..core.traits import Traits
from ..core.update import Parts, Update
from ..formats.metadata import Flags
from ..formats.pipe import Pipe
from ..frame import Frame, frame_of
from ..past.interface import Past
from ..past.spectrogram import Spectrogram, check_times
from ..runtime.settings import SessionSettings
from ..signals.audio_modes import MODES
from .excerpt import ENDLESS, Excerpt
from .labeller import RecordingLabeller
from .options import LOG_FLAGS, RADIO_FLAGS, SCALE_FLAGS, SENSOR_FLAGS, SourceOptions
from .player import Player
from .recording import Recording
from .recording_cut import RecordingCut
from .recording_past import RecordingPast
from .reporter import Reporter
from .source import (
    NO_FADING,
    Keywords,
    Measurement,
    Picture,
    ScaleFitter,
    Source,
    clipping_text,
    summary_of,
    with_rewind,
    without_waterfall,
)
from .totals import TotalsByCenter

_MIN_WINDOWS = 4  # of the FFT, in a file whose window chooses the size
_MAX_STEP_SPECTRA = 2**15  # so that their events fit among those that wait to be collected


class RecordingSource(Source):
    """Samples in a file, which can be read again and from anywhere, or in a pipe, which gives them once."""

    ending = "the pipe ends or you press Ctrl-C"
    refused_flags: ClassVar = {"is for a sensor": SENSOR_FLAGS, "is not for a recording": RADIO_FLAGS | LOG_FLAGS}

    excerpt: Excerpt

    def __init__(self, recording: Recording, options: SourceOptions, reporter: Reporter) -> None:
        self._recording = recording
        self._overview: RecordingPast | None = None  # a file's past, which is analysed behind a display
        self._own_settings: Settings | None = None  # those of its past, while it has no session
        self._has_told_end = False
        super().__init__(recording.name, options, reporter)
        self.traits = Traits(counts_from_start=True)
        if self._is_pipe and options.loop:
            raise ValueError("a pipe cannot --loop; save it to a file first")

    @classmethod
    def open(cls, path: Path, pipe: Pipe | None, options: SourceOptions, reporter: Reporter) -> "RecordingSource":
        """Reads the header of the file at `path`, or of its `pipe` if it is one."""
        flags = Flags(**{name: getattr(options, name) for name in Flags._fields})
        return cls(Recording(path, flags, pipe), options, reporter)

    def select(self) -> None:
        options = self.options
        self.excerpt = Excerpt.of(self._recording, options.start, options.duration, options.capture)
        self._notes = self.excerpt.notes()
        self._to_close = ExitStack()

    @property
    def _is_pipe(self) -> bool:
        return self._recording.samples is None

    @property
    def settings(self) -> Settings:
        return self._own_settings or self.control.settings

    @property
    def extent(self) -> tuple[float, float] | None:
        if self._is_pipe or self.excerpt.stop is None:
            return None
        timeline = self._recording.timeline
        rate = self._recording.sample_rate
        return timeline.position_of(self.excerpt.start) / rate, timeline.end_of(self.excerpt.stop) / rate

    @property
    def tuning(self) -> tuple[float, float]:
        return self._recording.sample_rate, self.centers[0]

    @property
    def centers(self) -> list[float]:
        return self.excerpt.centers()

    def utc_origin(self, time: float) -> float | None:
        """A file's own date. A pipe with none is taken to be live, and has the computer's."""
        utc = self._recording.utc_at(self.excerpt.start)
        if utc is None:
            return super().utc_origin(time) if self._is_pipe else None
        return utc - self._recording.timeline.position_of(self.excerpt.start) / self._recording.sample_rate

    # In real time.

    def play(self, keywords: Keywords) -> None:
        """A file opens on the whole of its past, unless it is to play at once."""
        excerpt = self.excerpt
        options = self.options
        if self._is_pipe:
            keywords = with_rewind(keywords, self._recording.sample_rate)
        else:
            options.refuse({"rewind"}, "is for a pipe; a file keeps all its samples anyway")
            options.refuse({"record"}, "is for a pipe; afterglow cut saves a part of a file")
            keywords = self._with_fitting_size(keywords)
        settings = excerpt.settings(**keywords)
        if excerpt.stop is not None and "waterfall_span" not in options.flags:
            settings = replace(settings, waterfall_span=min(settings.waterfall_span, excerpt.whole_span(settings)))
        player = self._open_player(settings, is_endless=False)
        player.speed = options.speed or 1.0
        player.loops = options.loop
        if not self._is_pipe:
            self._overview = RecordingPast(self._recording, excerpt.start, excerpt.stop or 0, settings)
            self.past = self._overview
            self.record_report = None
            if self._recording.files:
                self.labeller = RecordingLabeller(self, self._recording, self._overview)
            plays_at_once = options.speed or options.loop
            self.traits = self.traits._replace(has_now=False, first_view=None if plays_at_once else self.extent)

    def _with_fitting_size(self, keywords: Keywords) -> Keywords:
        """Gives a short file, such as one saved burst, an FFT size that leaves some rows, unless one is asked for."""
        if keywords.keys() & {"fft_size", "resolution_bandwidth"}:
            return keywords
        fitting = (size for size in FFT_SIZES if _MIN_WINDOWS * size <= self.excerpt.length)
        return keywords | {"fft_size": min(max(fitting, default=FFT_SIZES[0]), Settings.fft_size)}

    def serve(self, keywords: Keywords) -> None:
        """Plays the recording for viewers. After its end it is still served, so that they can look back."""
        settings = self.excerpt.settings(**with_rewind(keywords, self._recording.sample_rate))
        self._open_player(settings, is_endless=self.options.loop)

    def _open_player(self, settings: SessionSettings, is_endless: bool) -> Player:
        self.open_session(settings, real_time=True, collected=False)
        recording = self._recording
        blocks = self._endless_blocks if is_endless else recording.blocks
        self.player = Player(self.session, blocks, self.excerpt.start, self.excerpt.stop, recording.timeline)
        self.player.can_seek = not self._is_pipe
        self._describe()
        return self.player

    def _endless_blocks(self, start: int, stop: int | None) -> Iterator[SampleBlock]:
        """The samples over and over. Time goes on, by the clock of the first round. No spectrum spans the seam."""
        yield from self._recording.blocks(start, stop)
        while True:
            yield SampleBlock(discontinuous=True)
            for block in self._recording.blocks(start, stop):
                yield block._replace(utc=None)

    def start(self) -> None:
        assert self.player
        if self._overview:
            self._overview.open()
            self._to_close.callback(self._overview.close)
        self.player.open()

    def goes_on(self) -> bool:
        assert self.player
        goes_on = super().goes_on()
        if self.player.has_ended and not self._has_told_end:
            self.check()
            self._has_told_end = True
            self.session.apply(Remark("The recording has ended"))
            self.reporter.say("the recording has ended; it is served until you press Ctrl-C")
        return goes_on

    def check(self) -> None:
        for worker in (self.player, self._overview):
            if worker and worker.failure:
                raise ValueError(worker.failure)

    # As fast as it comes.

    def scan(self, keywords: Keywords, as_sweep: bool = False) -> None:
        settings = self.excerpt.settings(**without_waterfall(keywords))
        self.open_session(self.excerpt.as_sweep(settings) if as_sweep else settings)
        self._totals = TotalsByCenter(self.session)

    def steps(self, learn: float = 0.0, max_step: int = ENDLESS) -> Iterator[bool]:
        settings = self.settings
        step = min(max_step, _MAX_STEP_SPECTRA * nominal_hop(settings))
        unlearnt = max(spectrum_samples(settings), round(learn * settings.sample_rate))  # samples
        for block in self._blocks("Watching"):
            self._totals.feed(block.metadata)
            count = len(block.samples)
            cuts = {*range(0, count, step), min(max(0, unlearnt), count)}
            for first, end in itertools.pairwise([*sorted(cuts), count]):
                self._totals.feed(SampleBlock(block.samples[first:end]))
                unlearnt -= end - first
                yield unlearnt <= 0
                if self.is_interrupted:
                    return

    def check_analysed(self) -> None:
        totals = self._totals
        totals.finish()
        self._check_counts(totals.spectra, totals.invalid_spectra, totals.clipped_samples, self.update(Parts.NONE))

    def warn_of_clipping(self) -> None:
        self._totals.finish()
        if self._totals.clipped_samples:
            self.reporter.say(clipping_text(self._totals.clipped_samples))

    def empty_frames(self) -> list[Frame]:
        frame = frame_of(self.update())
        return [_tuned(frame, center) for center in self.excerpt.centers_for(self.settings)]

    def measure(self) -> Measurement:
        centers = self.centers
        if len(centers) > 1:
            ends = f"from {hertz_text(min(centers))} to {hertz_text(max(centers))}"
            self._notes.append(f"it is tuned to {len(centers):,} centres {ends}; --capture N measures one part")
        self._describe()
        totals = self._totals
        with self.until_interrupted():
            for block in self._blocks("Measuring"):
                totals.feed(block)
        self.check_analysed()
        update = self.update()
        last = frame_of(update)  # which knows whether the samples were real
        return Measurement(
            frames=[_tuned(last, center, **traces) for center, traces in totals.traces().items()],
            summary=summary_of(totals.samples, self._recording.sample_rate, centers),
            center=centers[0],
            samples=totals.samples,
            invalid_spectra=totals.invalid_spectra,
            clipped_samples=totals.clipped_samples,
            passes=sweep_report(update).passes if update.settings.sweep else None,
        )

    def picture(self, keywords: Keywords, fit: ScaleFitter | None = None) -> Picture:
        """Several centres make one sweep. Where they cannot, only the first is drawn."""
        self.keep()
        excerpt = self.excerpt
        settings = excerpt.settings(**NO_FADING | keywords)
        if "waterfall_span" not in keywords:
            settings = replace(settings, waterfall_span=excerpt.whole_span(settings))
        settings = excerpt.as_sweep(settings)
        if len(self.centers) > 1 and not settings.sweep:
            drawn = f"only what is at {hertz_text(settings.center_frequency)} is drawn; --capture N draws another part"
            self._notes.append(f"it is tuned to {len(self.centers):,} centres in turn, and {drawn}")
        self.open_session(settings)
        if fit and not keywords.keys() >= SCALE_FLAGS:
            update = self._fitted_update(keywords, fit)
        else:
            update = self._whole_update("Drawing", {})
        frame = frame_of(update)
        self._check_counts(frame.spectra, frame.invalid_spectra, frame.clipped_samples, update)
        return Picture(replace(update, remark=self._caption(), utc_origin=None))

    def _fitted_update(self, keywords: Keywords, fit: ScaleFitter) -> Update:
        """The density is counted on a scale, so that must be known first. A quick look with no overlap finds it."""
        restored = {"overlap": self.settings.overlap} | keywords
        quick = self._whole_update("Finding the scale", {"overlap": 0, "detector": None})
        update = self._whole_update("Drawing", fit(frame_of(quick)) | restored)
        frame = frame_of(update)
        # A burst between two spectra of the quick look may have been under-read.
        if "reference_level" not in keywords and frame.max_hold.max() > frame.settings.reference_level:
            return self._whole_update("Drawing again", fit(frame) | restored)
        return update

    def _whole_update(self, label: str, changes: Keywords) -> Update:
        """Analyses all of it from the start. Unless it is a sweep, the time at other centres is a gap."""
        session = self.session
        session.apply(Configure(changes))
        session.apply(Reset())
        drawn = session.settings.center_frequency
        center = drawn
        for block in self._blocks(label):
            if block.center_frequency is not None:
                center = block.center_frequency
            if center != drawn and not session.settings.sweep:
                block = SampleBlock(position=block.position, gap=block.gap + len(block.samples))
            session.feed(block)
        session.finish()
        return session.update()

    def _caption(self) -> str:
        rate = self._recording.sample_rate
        facts = [f"{self.excerpt.length / rate:.4g} s at {hertz_text(rate, 'S/s')}"]
        count = len(self.centers)
        if count > 1:
            facts.append(f"{count:,} centres" if self.settings.sweep else f"One of {count:,} centres")
        utc = self._recording.utc_at(self.excerpt.start)
        if utc is not None:
            facts.append(f"From {utc_datetime(utc):%Y-%m-%d %H:%M:%S} UTC")
        return "   ·   ".join(facts)

    def _check_counts(self, spectra: int, invalid_spectra: int, clipped_samples: int, update: Update) -> None:
        """Says what was left out, and raises ValueError if that is everything."""
        say = self.reporter.say
        settings = update.settings
        if not spectra and invalid_spectra:
            raise ValueError(f"{self.name}: all its spectra hold NaN or huge values; is --format right?")
        if not spectra:
            self.excerpt.check_length(min(update.contiguous_samples, spectrum_samples(settings) - 1), settings)
        if invalid_spectra:
            say(f"{invalid_spectra:,} spectra hold NaN or huge values, and are left out; is --format right?")
        if clipped_samples:
            say(clipping_text(clipped_samples))
        if update.unanalysed_samples >= update.hop:  # fewer are left at the end of any file
            cause = "a retune or a gap comes before they fill a spectrum"
            if settings.band:
                cause = f"they do not hold the band, or {cause}"
            say(f"{update.unanalysed_samples:,} samples are left out, since {cause}")

    # Its past.

    def keep(self) -> None:
        if not self._is_pipe:
            return
        file = self._to_close.enter_context(tempfile.TemporaryFile())  # noqa: SIM115
        excerpt = self.excerpt
        with self.until_interrupted():
            samples = self._recording.spool(file, excerpt.stop)
        self.is_interrupted = False  # that only ended the pipe
        stop = samples if excerpt.stop is None else min(samples, excerpt.stop)
        self.excerpt = excerpt._replace(stop=max(excerpt.start, stop))

    def whole_past(self) -> Past:
        if self._is_pipe:
            return self.past
        rate, center = self.tuning
        settings = SessionSettings(sample_rate=rate, center_frequency=center, device=self.settings.device)
        return RecordingPast(self._recording, self.excerpt.start, self.excerpt.stop or 0, settings)

    def look_back(self, keywords: Keywords) -> None:
        excerpt = self.excerpt
        rate, center = self.tuning
        settings = SessionSettings(sample_rate=rate, center_frequency=center, **keywords)
        self._own_settings = settings
        self.past = RecordingPast(self._recording, excerpt.start, excerpt.stop or 0, settings)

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
        """By default the columns hold every centre that is tuned to in that time."""
        check_times(start, stop)
        excerpt = self.excerpt
        settings = excerpt.settings(**keywords)
        centers = excerpt.between(start, stop).centers_for(settings) or [settings.center_frequency]
        settings = replace(settings, center_frequency=centers[0])
        if len(centers) > 1 and not (band_of(settings) or settings.sweep):
            low = min(centers) - settings.sample_rate / 2 if low is None else low
            high = max(centers) + settings.sample_rate / 2 if high is None else high
        past = RecordingPast(self._recording, 0, excerpt.stop or 0, settings)
        return past.spectrogram(settings, start, stop, rows, low, high, detector)

    def save(
        self, path: Path, band: tuple[float, float] | None = None, device: str | None = None, audio: str | None = None
    ) -> None:
        excerpt = self.excerpt
        duration = self.options.duration
        if excerpt.stop == excerpt.start:
            raise ValueError(f"--duration must hold at least one sample, which {duration:g} seconds do not")
        cut = RecordingCut(self._recording, excerpt.start, excerpt.stop, band, device)
        if cut.band_cut:
            problems = [cut.band_cut.problem(center) for center in self.centers]
            if all(problems):
                raise ValueError(f"{self.name}: {problems[0]}; --band is in absolute Hz")
            if any(problems):
                self._notes.append("it is tuned away from the band at times, which are left out")
        self._describe()
        with self.until_interrupted():
            blocks = self._blocks("Cutting", cut.needed)
            if audio:
                cut.save_sound(path, audio, blocks)
                text = f"saved {path}: {MODES[audio].title} sound"
            else:
                text = f"saved {cut.save(path, blocks)}: {cut.saved_samples:,} samples"
        text += f", {cut.saved_samples / cut.sample_rate:.6g} s"
        if duration is not None and cut.saved_samples < duration * cut.sample_rate - 1:
            text += "; the recording has no more there"
        self.reporter.say(text)

    # The end.

    def interrupt(self) -> None:
        super().interrupt()
        self._recording.end_pipe()

    def stop(self) -> None:
        if self.player:
            self.player.close()
        else:
            super().stop()

    def close(self) -> None:
        self._to_close.close()

    def _describe(self) -> None:
        """Says what has come to light since the last call."""
        for notes in (self._recording.notes, self._notes):
            for note in notes:
                self.reporter.say(f"{self.name}: {note}")
            notes.clear()

    def _blocks(self, label: str, bounds: tuple[int, int | None] | None = None) -> Iterator[SampleBlock]:
        """The excerpt's blocks, or else those between other `bounds`, with their progress shown."""
        start, stop = bounds or (self.excerpt.start, self.excerpt.stop)
        self._describe()
        with self.reporter.progress(label, None if stop is None else stop - start) as advance:
            for block in self._recording.blocks(start, stop):
                yield block
                advance(len(block.samples))
        self._describe()  # what a pipe's end has shown


def _tuned(frame: Frame, center: float, **changes: Any) -> Frame:
    return replace(frame, settings=replace(frame.settings, center_frequency=center), **changes)
