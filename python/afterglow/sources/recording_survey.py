"""Finds all of a recording's emissions in the background."""

import threading
from dataclasses import replace

from ..core.update import Parts
from ..runtime.session import Session
from ..runtime.stages import SessionSettings
from ..stages.detector.emission import EmissionReport, emission_report
from .recording import Recording


class RecordingSurvey:
    def __init__(self, recording: Recording, start: int, stop: int, settings: SessionSettings) -> None:
        """Begins at once, on the samples from `start` up to `stop`."""
        self.settings, self.report, self.failure = settings, EmissionReport(progress=0), ""
        self._closed = threading.Event()
        self._thread = threading.Thread(target=self._run, args=(recording, start, stop), name="afterglow survey")
        self._thread.daemon = True
        self._thread.start()

    def close(self) -> None:
        self._closed.set()
        self._thread.join()

    def _run(self, recording: Recording, start: int, stop: int) -> None:
        session, done = Session(self.settings, collected=False), 0
        try:
            session.open()
            for block in recording.blocks(start, stop):
                if self._closed.is_set():
                    return
                done += session.feed(block)
                report = emission_report(session.update(Parts.NONE))
                self.report = replace(report, progress=min(0.99, done / (stop - start)))
            session.finish()
            self.report = emission_report(session.update(Parts.NONE))
        except (ValueError, RuntimeError) as error:  # the file has changed or gone, or the device has failed
            self.failure, self.report = str(error), replace(self.report, progress=1)
        finally:
            session.stop()
