"""The records of a recording's past: its annotations, and all its emissions, which are found in the background."""

import threading
from collections.abc import Mapping
from dataclasses import replace
from functools import cached_property
from typing import Any

from ..core.settings import CALIBRATION_KEYWORDS, Settings, band_of
from ..core.update import Annotation, Parts
from ..formats.container import Label
from ..past.stores import RecordStore
from ..runtime.session import Session
from ..runtime.settings import SessionSettings
from ..stages.detector import EmissionReport, detector_of, emission_report
from .recording import Recording

# The keywords that make a difference to what the detector finds.
_SURVEYED = (
    "sample_rate",
    "fft_size",
    "overlap",
    "window",
    "device",
    "sweep",
    "settle_time",
    "remove_dc",
    "balance_iq",
    *CALIBRATION_KEYWORDS,
)
_NO_ROWS = 1e9  # a `waterfall_span` so long that next to no rows are made
_NEARLY_DONE = 0.99  # the progress until the last emissions have ended


class RecordingRecords(RecordStore):
    """Surveys the file's samples from `start` up to `stop`, whenever settings with a detector are asked about.

    The emissions come in `reports`, as far as the survey has got.
    """

    def __init__(self, recording: Recording, start: int, stop: int, settings: Settings) -> None:
        self._recording = recording
        self._start = start
        self._stop = stop
        self._settings = settings  # the last that were asked about
        self._survey: _Survey | None = None

    @property
    def failure(self) -> str:
        return self._survey.failure if self._survey else ""

    @cached_property
    def annotations(self) -> tuple[Annotation, ...]:
        return tuple(self._recording.annotations())

    def add_label(self, label: Label) -> None:
        self._recording.added_labels.append(label)
        self.annotations = tuple(self._recording.annotations())

    def reports(self, settings: Settings) -> Mapping[str, Any]:
        """The survey's report so far. It begins again if a setting that matters has changed."""
        if detector_of(settings) and not (self._survey and settings is self._settings):
            self._settings = settings
            wanted = self._survey_settings(settings)
            if not self._survey or self._survey.settings != wanted:
                self.close()
                self._survey = _Survey(self._recording, self._start, self._stop, wanted)
        return {EmissionReport.keyword: self._survey.report if self._survey else EmissionReport()}

    def close(self) -> None:
        if self._survey:
            self._survey.close()

    def _survey_settings(self, settings: Settings) -> SessionSettings:
        return SessionSettings(
            **{keyword: getattr(settings, keyword) for keyword in _SURVEYED},
            band=band_of(settings),
            center_frequency=self._recording.tuning_of(self._start).center or 0.0,
            waterfall_span=_NO_ROWS,
            follow_tags=True,  # so that any band will do
            detector=detector_of(settings),
        )


class _Survey:
    """One run of the detector through a recording, on a thread that begins at once."""

    def __init__(self, recording: Recording, start: int, stop: int, settings: SessionSettings) -> None:
        self.settings = settings
        self.report = EmissionReport(progress=0)
        self.failure = ""
        self._closed = threading.Event()
        self._thread = threading.Thread(
            target=self._run, args=(recording, start, stop), name="afterglow survey", daemon=True
        )
        self._thread.start()

    def close(self) -> None:
        self._closed.set()
        self._thread.join()

    def _run(self, recording: Recording, start: int, stop: int) -> None:
        session = Session(self.settings, collected=False)
        done = 0  # samples
        try:
            session.open()
            for block in recording.blocks(start, stop):
                if self._closed.is_set():
                    return
                done += session.feed(block)
                report = emission_report(session.update(Parts.NONE))
                self.report = replace(report, progress=min(_NEARLY_DONE, done / (stop - start)))
            session.finish()
            self.report = emission_report(session.update(Parts.NONE))
        except (ValueError, RuntimeError) as error:  # the file has changed or gone, or the device has failed
            self.failure = str(error)
            self.report = replace(self.report, progress=1)
        finally:
            session.stop()
