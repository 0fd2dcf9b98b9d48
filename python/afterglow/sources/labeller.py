"""Saves a user's labels as SigMF annotations of a recording."""

from pathlib import Path

from ..core.update import Annotation
from ..formats import sigmf
from ..formats.capture import pair_of
from ..formats.container import Label
from ..formats.file import unpacked_path
from .annotator import Annotator, Obstacle
from .recording import Recording
from .recording_past import RecordingPast
from .source import Source

_GENERATOR = "gr-afterglow view"


class RecordingLabeller:
    """Adds labels to a recording's own metadata. A recording that has none gets a SigMF pair beside it."""

    def __init__(self, source: Source, recording: Recording, past: RecordingPast) -> None:
        self._source = source
        self._recording = recording
        self._past = past
        self._path = recording.own_metadata or unpacked_path(recording.files[0]).with_suffix(sigmf.META)

    @property
    def destination(self) -> str:
        """A sentence on where a label goes."""
        text = f"It is saved in {self._path.name}"
        if self._path.exists() or self._recording.is_raw:
            return f"{text}."
        _, data = pair_of(self._path)
        return f"{text}. SigMF cannot refer to this file, so its samples are copied to {data.name}."

    def label(self, box: Annotation) -> Path:
        """Saves the box with its text, and returns the metadata's path. Raises OSError or ValueError."""
        recording = self._recording
        start = self._sample_at(box.start)
        stop = min(self._sample_at(box.stop), recording.samples or 0)
        count = max(1, stop - start)
        fields = {"core:label": box.text, "core:generator": _GENERATOR}
        label = Label(start, count, box.low, box.high, box.text, fields)
        try:
            Annotator(self._path, self._source).add(label)
        except Obstacle as obstacle:
            raise ValueError(f"The label is not saved: {obstacle.cause}") from None
        self._past.add_label(label)
        return self._path

    def _sample_at(self, time: float) -> int:
        """The number in the file of the sample at that second. Time runs on through gaps, which the file leaves out."""
        position = max(0, round(time * self._recording.sample_rate))
        return self._recording.timeline.sample_at(position)
