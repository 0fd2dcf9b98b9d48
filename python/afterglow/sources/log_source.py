"""A sweep log of rtl_power or hackrf_sweep, in a file or a pipe, as a source."""

import math
import tempfile
import threading
from collections.abc import Iterator
from contextlib import ExitStack
from dataclasses import replace
from pathlib import Path
from typing import ClassVar

import numpy as np

from ..core.commands import Remark
from ..core.geometry import DIVISIONS
from ..core.quantities import hertz_text
from ..core.samples import SampleBlock
from ..core.scale import DIVISION_STEPS
from ..core.traits import Traits
from ..core.update import Parts, Update
from ..formats.file import File, open_file
from ..formats.pipe import Pipe
from ..frame import Frame, frame_of
from ..runtime.settings import SessionSettings
from .excerpt import ENDLESS
from .log_spectra import LogSpectra
from .options import ANALYSIS_FLAGS, FILE_FLAGS, LOG_FLAGS, PLAYING_FLAGS, RADIO_FLAGS, SENSOR_FLAGS, SourceOptions, Use
from .recording import named_errors
from .reporter import Reporter
from .source import NO_FADING, Keywords, Measurement, Picture, ScaleFitter, Source, without_waterfall

_CALIBRATING = {"level_offset", "correction", "response"}
_NOT_FOR_A_LOG = (ANALYSIS_FLAGS - _CALIBRATING) | FILE_FLAGS | PLAYING_FLAGS | RADIO_FLAGS
_NO_SAMPLES = "it is a sweep log, so it holds levels, not samples"
_LIVE_PASSES = 300  # in the waterfall of a pipe
_FADING_PASSES = 30  # in the density of a pipe, so that it shows more than one line
_USUAL_LEVELS = -90, -10  # dB, for a log that begins with none
_MAX_LEVEL = 900  # dB either way, so that the scale stays within its limits
_TOP_STEP = 5  # dB; the top of the scale is a multiple, with as much to spare
_BOTTOM_MARGIN = 3  # dB under the noise


class LogSource(Source):
    """Levels that another program has measured. Each of its passes is a ready-made spectrum."""

    ending = "the pipe ends or you press Ctrl-C"
    refused_uses: ClassVar = {Use.SURVEY: _NO_SAMPLES, Use.CUT: _NO_SAMPLES}
    refused_flags: ClassVar = {
        "is for a sensor": SENSOR_FLAGS,
        "is not for a sweep log, which holds levels and says where they are": (_NOT_FOR_A_LOG - LOG_FLAGS)
        | {"emissions"},
        "is not for a sweep log, which holds no samples": {"directory"},
    }

    def __init__(self, name: str, stream: File | Pipe, options: SourceOptions, reporter: Reporter) -> None:
        self._stream = stream
        self._failure = ""
        self._is_playing = False
        super().__init__(name, options, reporter)
        self.traits = Traits(counts_from_start=True, is_shown_whole=isinstance(stream, File))

    def select(self) -> None:
        self._to_close = ExitStack()
        self._opened: LogSpectra | None = None

    @property
    def _spectra(self) -> LogSpectra:
        """The log's spectra. They are opened on first use, since that takes the first passes out of a pipe."""
        if self._opened is None:
            with named_errors(self.name):
                self._opened = LogSpectra(self._stream, self.options)
        return self._opened

    def utc_origin(self, time: float) -> float | None:
        """By the log's own times. A scan has none, and the computer's clock says nothing of it."""
        return self.update(Parts.NONE).utc_origin

    @property
    def extent(self) -> tuple[float, float] | None:
        if isinstance(self._stream, Pipe) or not self._spectra.seconds:
            return None
        start = self.options.start or 0.0
        return start, start + self._spectra.seconds

    @property
    def tuning(self) -> tuple[float, float]:
        keywords = self._spectra.keywords
        return keywords["sample_rate"], keywords["center_frequency"]

    def open_session(self, settings: SessionSettings, real_time: bool = False, collected: bool = True) -> None:
        self.traits = self.traits._replace(can_sum_bins=not self._spectra.log.has_several_steps)
        super().open_session(settings, real_time, collected)

    def play(self, keywords: Keywords) -> None:
        """A file fills the picture as fast as it can be read."""
        self.open_session(self._settings_for(keywords), real_time=True, collected=False)

    def start(self) -> None:
        self._is_playing = True
        self.session.start()
        threading.Thread(target=self._play, name="afterglow log", daemon=True).start()

    def _play(self) -> None:
        try:
            for _ in self.steps():
                pass
        except ValueError as error:
            self._failure = str(error)
            self.session.apply(Remark(self._failure))

    def check(self) -> None:
        if self._failure:
            raise ValueError(self._failure)

    def scan(self, keywords: Keywords, as_sweep: bool = False) -> None:
        self.open_session(self._settings_for(without_waterfall(keywords)))

    def steps(self, learn: float = 0.0, max_step: int = ENDLESS) -> Iterator[bool]:
        """Feeds the passes, and at the end says which rows were left out."""
        unlearnt = max(1, round(learn / self._spectra.period))  # passes
        with named_errors(self.name):
            for block in self._spectra.blocks():
                self.session.feed(block.metadata._replace(has_holes=False))
                rest = block.samples
                while len(rest):
                    piece = rest[:unlearnt] if learn and unlearnt > 0 else rest
                    count = self.session.feed(SampleBlock(piece, has_holes=True))
                    rest = rest[count:]
                    unlearnt -= count
                    yield unlearnt <= 0
                    if self.is_interrupted:
                        return
        log = self._spectra.log
        if not log.has_times and self._spectra.whole_passes > 1:
            self.reporter.say(f"{self.name}: it has no times, so its passes are put a second apart")
        if log.skipped_lines:
            self.reporter.say(f"{self.name}: {log.skipped_lines:,} lines are no whole rows, and are left out")
        if log.stray_rows:
            self.reporter.say(f"{self.name}: {log.stray_rows:,} rows are of another range, and are left out")

    def measure(self) -> Measurement:
        measurement = super().measure()
        frequencies = measurement.frames[0].frequencies
        ends = " to ".join(hertz_text(round(end, 2)) for end in frequencies[[0, -1]])
        passes = self._spectra.whole_passes
        summary = f"{passes:,} whole passes of {len(frequencies):,} bins, from {ends}"
        return measurement._replace(summary=summary, samples=0, passes=passes)

    def picture(self, keywords: Keywords, fit: ScaleFitter | None = None) -> Picture:
        self.keep()
        self.look_back(keywords)
        frame = self.checked_frame(self.update())
        if fit and "reference_level" not in keywords and frame.max_hold.max() > frame.settings.reference_level:
            self._opened = None
            self.look_back(fit(frame) | keywords)
        return Picture(replace(self.update(), remark=f"{self._spectra.whole_passes:,} whole passes"))

    def keep(self) -> None:
        if isinstance(self._stream, File):
            return
        file = self._to_close.enter_context(tempfile.NamedTemporaryFile())  # noqa: SIM115
        with self.reporter.until_interrupted(self.interrupt):
            file.writelines(self._stream.pieces())
        file.flush()
        self.is_interrupted = False  # that only ended the pipe
        self._stream = open_file(Path(file.name))

    def look_back(self, keywords: Keywords) -> None:
        self.open_session(self._settings_for(keywords))
        for _ in self.steps():
            pass

    def interrupt(self) -> None:
        super().interrupt()
        if isinstance(self._stream, Pipe):
            self._stream.end()

    def stop(self) -> None:
        if self._is_playing:
            self.interrupt()
        super().stop()

    def close(self) -> None:
        self._to_close.close()

    def checked_frame(self, update: Update) -> Frame:
        frame = frame_of(update)
        if not frame.spectra:
            where = " from --start on" if self.options.start else ""
            raise ValueError(f"{self.name}: it has no level{where}")
        return frame

    def _settings_for(self, keywords: Keywords) -> SessionSettings:
        """Settings that by default show a file whole, with nothing fading, on a scale that fits its first passes."""
        spectra = self._spectra
        defaults = self._first_scale(keywords.get("level_offset", 0))
        if spectra.seconds:
            defaults |= NO_FADING | {"waterfall_span": spectra.seconds}
        else:
            defaults["waterfall_span"] = _LIVE_PASSES * spectra.period
            defaults["persistence"] = max(SessionSettings.persistence, _FADING_PASSES * spectra.period)
            defaults["average_time"] = max(SessionSettings.average_time, spectra.period)
        # A saved view may hold a band and a size.
        taken = {keyword: value for keyword, value in keywords.items() if keyword not in _NOT_FOR_A_LOG}
        return SessionSettings(**defaults | taken | spectra.keywords)

    def _first_scale(self, level_offset: float) -> Keywords:
        levels = np.concatenate([each.levels for each in self._spectra.first_passes]) + level_offset
        low, high = _USUAL_LEVELS
        if np.isfinite(levels).any():
            low, high = np.nanpercentile(levels, (1, 100)).clip(-_MAX_LEVEL, _MAX_LEVEL)
        top = _TOP_STEP * math.ceil(high / _TOP_STEP + 1)
        fitting = (step for step in DIVISION_STEPS if top - DIVISIONS * step < low - _BOTTOM_MARGIN)
        return {"reference_level": top, "db_per_div": next(fitting, DIVISION_STEPS[-1])}
