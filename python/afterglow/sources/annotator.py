"""Writes a survey's emissions, or a user's label, into SigMF metadata, beside the annotations that are there."""

import os
from contextlib import suppress
from pathlib import Path
from typing import Any

from ..core.checks import is_number
from ..core.emission import Emission
from ..core.files import is_same_file, write_whole
from ..core.geometry import level_unit
from ..core.samples import NO_SAMPLES
from ..formats import sigmf
from ..formats.capture import Segment, as_json, new_metadata, pair_of
from ..formats.container import Label
from ..formats.file import open_file
from ..formats.metadata import Flags
from .excerpt import ENDLESS
from .inheritance import Inheritance
from .recording import Recording
from .recording_cut import RecordingCut
from .source import Source

_GENERATOR = "gr-afterglow survey"
_LABEL = "emission"
_FIELDS = "sample_start", "sample_count", "freq_lower_edge", "freq_upper_edge", "label", "comment", "generator"
_KEYS = {f"core:{name}" for name in _FIELDS}
_COMPARED_SAMPLES = 4096  # at the start of two recordings, which tell whether they are the same
_SNR_CHARACTERS = 14  # at the end of our comment, as in "SNR -100.0 dB"


class Obstacle(ValueError):
    """The files that are there cannot simply be added to."""

    def __init__(self, cause: str, advice: str) -> None:
        super().__init__(f"{cause}; {advice}")
        self.cause = cause


class Annotator:
    """Annotates a source's own SigMF metadata, or makes new metadata for it."""

    def __init__(self, path: Path, source: Source, force: bool = False) -> None:
        """Raises Obstacle at once if it would have to replace anything but an earlier survey's annotations.

        With `force` it may replace another recording, but never a file of the source.
        """
        self._source = source
        self._path, self._data = pair_of(path)
        self._file: Recording | None = None  # the samples of a pipe or a radio pass by
        if source.excerpt and source.excerpt.recording.samples is not None:
            self._file = source.excerpt.recording
        obstacle = self._obstacle()
        own_files = self._file.files if self._file else []
        if obstacle and any(is_same_file(each, own) for each in (self._path, self._data) for own in own_files):
            raise Obstacle(obstacle, "give --annotate a new name")
        if obstacle and not force:
            raise Obstacle(obstacle, "give --annotate a new name, or pass --force")
        self._replaces = bool(obstacle)

    def write(self, emissions: list[Emission]) -> Path:
        """Returns the metadata's path."""
        if self._replaces:
            self._path.unlink(missing_ok=True)
            self._data.unlink(missing_ok=True)
        metadata = self._metadata()
        first = sigmf.first_index(metadata)
        excerpt = self._source.excerpt
        surveyed = range(first + excerpt.start, first + (excerpt.stop or ENDLESS)) if excerpt else range(0)
        notes = [each for each in metadata.get("annotations") or [] if not _is_outdated(each, surveyed)]
        notes += [self._annotation(each, first) for each in emissions]
        return self._save(metadata, notes)

    def add(self, label: Label) -> Path:
        """Adds one annotation, and returns the metadata's path."""
        metadata = self._metadata()
        note = {
            "core:sample_start": sigmf.first_index(metadata) + label.sample,
            "core:sample_count": label.samples,
            sigmf.LOWER_EDGE: label.low,
            sigmf.UPPER_EDGE: label.high,
        }
        return self._save(metadata, [*(metadata.get("annotations") or []), note | label.fields])

    def _metadata(self) -> dict[str, Any]:
        return sigmf.load(open_file(self._path)) if self._path.exists() else self._new_metadata()

    def _save(self, metadata: dict[str, Any], notes: list[Any]) -> Path:
        if len(notes) > sigmf.MAX_ENTRIES:
            raise ValueError(f"{len(notes):,} annotations are more than the limit of {sigmf.MAX_ENTRIES:,}")
        metadata["annotations"] = sorted(notes, key=_start_of)
        write_whole(self._path, as_json(metadata))
        return self._path

    def _obstacle(self) -> str:
        """Why the files that are there cannot simply be added to, if they cannot."""
        if os.path.lexists(self._path):
            if not self._describes_source():
                return f"{self._path} does not describe these samples, with this rate and centre"
            if not isinstance(sigmf.load(open_file(self._path)).get("annotations") or [], list):
                return f"the annotations of {self._path} are no list"
        elif os.path.lexists(self._data) and not (self._file and self._file.is_raw and self._is_source(self._data)):
            return f"{self._data} holds other samples"
        return ""

    def _annotation(self, emission: Emission, first: int) -> dict[str, Any]:
        """An emission as a SigMF annotation. `first` is the index that the metadata gives the file's first sample."""
        settings = self._source.settings
        start = self._source.sample_number(max(0, round(emission.start * settings.sample_rate)))
        stop = self._source.sample_number(max(0, round(emission.stop * settings.sample_rate)))
        return {
            "core:sample_start": first + start,
            "core:sample_count": max(1, stop - start),
            "core:freq_lower_edge": emission.low,
            "core:freq_upper_edge": emission.high,
            "core:label": _LABEL,
            "core:comment": f"{emission.power:.1f} {level_unit(settings)}, SNR {emission.snr:.1f} dB",
            "core:generator": _GENERATOR,
        }

    def _is_source(self, path: Path) -> bool:
        if not (self._file and self._file.data_path.is_file() and path.exists()):
            return False
        return path.samefile(self._file.data_path)

    def _describes_source(self) -> bool:
        """Whether the metadata is the source's own, or that of a copy which an earlier survey has made."""
        if not self._file:
            return False
        try:
            return _fingerprint(self._file) == _fingerprint(Recording(self._path, Flags()))
        except ValueError:
            return False

    def _new_metadata(self) -> dict[str, Any]:
        """Metadata with the samples beside it: the recording's own file, a link to that, or else a copy."""
        file = self._file
        if not file:
            return self._metadata_only()
        if not (file.is_raw and self._link(file)):
            self._source.reporter.say(f"SigMF cannot refer to {file.name}, so its samples are copied to {self._data}")
            return sigmf.load(open_file(RecordingCut(file, 0, file.samples).save(self._path)))
        if file.own_metadata:
            metadata = sigmf.load(open_file(file.own_metadata))
            metadata["global"].pop("core:dataset", None)
            return metadata
        starts = [
            (each.sample, Segment(NO_SAMPLES, file.timeline.position_of(each.sample), each.center or 0.0, each.utc))
            for each in file.tunings
        ]
        metadata = new_metadata(file.format.name, file.sample_rate, starts, file.is_real)
        Inheritance(file).add_to(metadata, file.samples or 0)
        return metadata

    def _metadata_only(self) -> dict[str, Any]:
        source = self._source
        source.reporter.say(f"the samples have passed by, so {self._path} holds metadata only")
        datatype = "cf32_le"
        if source.excerpt and source.excerpt.recording.has_sigmf_format:
            datatype = source.excerpt.recording.format.name
        first = Segment(NO_SAMPLES, 0, source.settings.center_frequency, None)
        metadata = new_metadata(datatype, source.settings.sample_rate, [(0, first)])
        metadata["global"]["core:metadata_only"] = True
        return metadata

    def _link(self, file: Recording) -> bool:
        """Returns whether the data's name leads to the file's samples now."""
        with suppress(OSError):  # some file systems have no links
            target = file.data_path.absolute()
            self._data.symlink_to(target.name if target.parent.samefile(self._data.parent) else target)
        return self._is_source(self._data)


def _fingerprint(recording: Recording) -> tuple[object, ...]:
    """A recording's length, rate, centres and first samples."""
    blocks = recording.blocks(0, min(recording.samples or 0, _COMPARED_SAMPLES))
    head = next(recording.segments(blocks, 0)).samples.tobytes()
    return recording.samples, recording.sample_rate, [each.center or 0 for each in recording.tunings], head


def _start_of(annotation: Any) -> float:
    start = annotation.get("core:sample_start") if isinstance(annotation, dict) else None
    return start if isinstance(start, int | float) and is_number(start) else 0


def _is_outdated(annotation: Any, surveyed: range) -> bool:
    """Whether an earlier survey wrote it, of samples that are surveyed again. One that a user has edited stays."""
    if not (isinstance(annotation, dict) and annotation.keys() == _KEYS):
        return False
    is_ours = annotation["core:generator"] == _GENERATOR and annotation["core:label"] == _LABEL
    has_our_comment = "SNR" in str(annotation["core:comment"])[-_SNR_CHARACTERS:]
    return is_ours and has_our_comment and int(_start_of(annotation)) in surveyed
