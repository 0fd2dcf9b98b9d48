"""Writes a survey's emissions into SigMF metadata, beside the annotations that are there."""

import os
from contextlib import suppress
from pathlib import Path
from typing import Any

from ..core.checks import is_number
from ..core.files import is_same_file, write_whole
from ..core.samples import NO_SAMPLES
from ..core.settings import level_unit
from ..formats import sigmf
from ..formats.capture import Segment, as_json, new_metadata, pair_of
from ..formats.file import open_file
from ..formats.metadata import Flags
from ..sources.inheritance import Inheritance
from ..sources.recording import Recording
from ..sources.recording_cut import RecordingCut
from ..stages.detector.emission import Emission
from . import terminal
from .watch_sources import Watched, WatchedRecording

_GENERATOR, _LABEL = "gr-afterglow survey", "emission"
_FIELDS = "sample_start", "sample_count", "freq_lower_edge", "freq_upper_edge", "label", "comment", "generator"
_KEYS = [f"core:{name}" for name in _FIELDS]


class Annotator:
    def __init__(self, path: Path, watched: Watched, force: bool = False) -> None:
        """Raises ValueError at once if it would have to replace anything but an earlier survey's annotations.

        With `force` it may replace another recording, but never a file of the source.
        """
        self._watched, (self._path, self._data) = watched, pair_of(path)
        self._excerpt = watched.excerpt if isinstance(watched, WatchedRecording) else None
        recording = self._excerpt and self._excerpt.recording
        self._file = recording if recording and recording.samples is not None else None  # a pipe's samples pass by
        obstacle = self._obstacle()
        own_files = self._file.files if self._file else []
        if obstacle and any(is_same_file(each, own) for each in (self._path, self._data) for own in own_files):
            raise ValueError(f"{obstacle}; give --annotate a new name")
        if obstacle and not force:
            raise ValueError(f"{obstacle}; give --annotate a new name, or pass --force")
        self._replaces = bool(obstacle)

    def _obstacle(self) -> str:
        """Why the files that are there cannot simply be added to, if they cannot."""
        if os.path.lexists(self._path):
            if not self._describes_source():
                return f"{self._path} does not describe the samples that are surveyed, with this rate and centre"
            if not isinstance(sigmf.load(open_file(self._path)).get("annotations") or [], list):
                return f"the annotations of {self._path} are no list"
        elif os.path.lexists(self._data) and not (self._file and self._file.is_raw and self._is_source(self._data)):
            return f"{self._data} holds other samples"
        return ""

    def write(self, emissions: list[Emission]) -> Path:
        if self._replaces:
            self._path.unlink(missing_ok=True)
            self._data.unlink(missing_ok=True)
        metadata = sigmf.load(open_file(self._path)) if self._path.exists() else self._new_metadata()
        first, excerpt, settings = sigmf.first_index(metadata), self._excerpt, self._watched.session.settings
        surveyed = range(first + excerpt.start, first + (excerpt.stop or 2**62)) if excerpt else range(0)
        notes = [each for each in metadata.get("annotations") or [] if not _is_outdated(each, surveyed)]
        for each in emissions:
            comment = f"{each.power:.1f} {level_unit(settings.level_offset)}, SNR {each.snr:.1f} dB"
            note = *self._samples(each.start, each.stop, first), each.low, each.high, _LABEL, comment, _GENERATOR
            notes.append(dict(zip(_KEYS, note, strict=True)))
        if len(notes) > sigmf.MAX_ENTRIES:
            raise ValueError(f"{len(notes):,} annotations are more than the limit of {sigmf.MAX_ENTRIES:,}")
        metadata["annotations"] = sorted(notes, key=_start_of)
        write_whole(self._path, as_json(metadata))
        return self._path

    def _samples(self, start: float, stop: float, first: int = 0) -> tuple[int, int]:
        """The index of the first, and their count."""
        rate, timeline = self._watched.session.settings.sample_rate, self._watched.timeline
        begin, end = (timeline.sample_at(max(0, round(time * rate))) for time in (start, stop))
        return first + begin, max(1, end - begin)

    def _is_source(self, path: Path) -> bool:
        return bool(
            self._file and self._file.data_path.is_file() and path.exists() and path.samefile(self._file.data_path)
        )

    def _describes_source(self) -> bool:
        """It may be the metadata of a copy that an earlier survey has made."""
        with suppress(ValueError):
            if source := self._file:
                other, start = Recording(self._path, Flags()), min(source.samples or 0, 4096)
                facts = [
                    (each.samples, each.sample_rate, [t.center or 0 for t in each.tunings]) for each in (source, other)
                ]
                heads = (next(each.segments(each.blocks(0, start), 0)).samples.tobytes() for each in (source, other))
                return facts[0] == facts[1] and len(set(heads)) == 1
        return False

    def _new_metadata(self) -> dict[str, Any]:
        """With the samples beside it: the recording's own file, a link to that, or else a copy."""
        source, settings = self._file, self._watched.session.settings
        if not source:
            terminal.say(f"the samples have passed by, so {self._path} holds metadata only")
            datatype = "cf32_le"
            if (
                self._excerpt
                and (found := self._excerpt.recording.format) == type(found)(*found[:4])
                and found.width != 3
            ):
                datatype = found.name
            tuning = Segment(NO_SAMPLES, 0, settings.center_frequency, None)
            metadata = new_metadata(datatype, settings.sample_rate, [(0, tuning)])
            metadata["global"]["core:metadata_only"] = True
            return metadata
        is_linked = source.is_raw and self._link(source)
        if is_linked and source.own_metadata:
            metadata = sigmf.load(open_file(source.own_metadata))
            metadata["global"].pop("core:dataset", None)
            return metadata
        if is_linked:
            places = [(tuning.sample, source.timeline.position_of(tuning.sample), tuning) for tuning in source.tunings]
            starts = [(sample, Segment(NO_SAMPLES, position, t.center or 0.0, t.utc)) for sample, position, t in places]
            metadata = new_metadata(source.format.name, source.sample_rate, starts, source.is_real)
            Inheritance(source).add_to(metadata, source.samples or 0)
            return metadata
        terminal.say(f"SigMF cannot refer to {source.name}, so its samples are copied to {self._data}")
        return sigmf.load(open_file(RecordingCut(source, 0, source.samples).save(self._path)))

    def _link(self, source: Recording) -> bool:
        with suppress(OSError):  # some file systems have no links
            target = source.data_path.absolute()
            self._data.symlink_to(target.name if target.parent.samefile(self._data.parent) else target)
        return self._is_source(self._data)


def _start_of(annotation: Any) -> float:
    start = annotation.get("core:sample_start") if isinstance(annotation, dict) else None
    return start if isinstance(start, int | float) and is_number(start) else 0


def _is_outdated(annotation: Any, surveyed: range) -> bool:
    """One of ours that the user has renamed or added to is theirs."""
    if not (isinstance(annotation, dict) and annotation.keys() == set(_KEYS)):
        return False
    is_ours = (annotation["core:generator"], annotation["core:label"]) == (_GENERATOR, _LABEL)
    return is_ours and "SNR" in str(annotation["core:comment"])[-14:] and int(_start_of(annotation)) in surveyed
