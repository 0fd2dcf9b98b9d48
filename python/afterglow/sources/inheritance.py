"""What a SigMF copy of a recording, or of a part of it, inherits: annotations, and the other fields that stay true."""

import bisect
from collections.abc import Iterator
from typing import Any, NamedTuple

from ..formats import sigmf
from ..formats.container import Label
from .excerpt import ENDLESS
from .recording import Recording


class Inheritance:
    """What is handed on to a copy of the samples from `start` up to `stop`, or of a `band` of them, decimated."""

    def __init__(
        self,
        recording: Recording,
        start: int = 0,
        stop: int | None = None,
        band: tuple[float, float] | None = None,
        decimation: int = 1,
    ) -> None:
        self._recording = recording
        self._start = start
        self._stop = ENDLESS if stop is None else stop
        self._band = band
        self._decimation = decimation

    def add_to(self, metadata: dict[str, Any], samples: int) -> None:
        """Completes the metadata of a copy with that many samples, whose captures are indexed by their position."""
        layout = _Layout(metadata["captures"], samples)
        metadata["global"] = self._global_fields(metadata["global"])
        metadata["annotations"] = sorted(self._annotations(layout), key=lambda each: each["core:sample_start"])
        metadata["captures"] = self._captures(metadata["captures"], layout)

    def _global_fields(self, own: dict[str, Any]) -> dict[str, Any]:
        inherited = self._recording.fields
        fields = inherited | own
        declared = inherited.get("core:extensions")
        if isinstance(declared, list):
            added = [each for each in own.get("core:extensions", []) if each not in declared]
            fields["core:extensions"] = declared + added
        return fields

    def _index_of(self, position: int) -> int:
        """The index of the copy's first sample at or after a position in the recording's stream."""
        phase = self._recording.timeline.position_of(self._start) % self._decimation
        return -((phase - position) // self._decimation)

    def _annotations(self, layout: "_Layout") -> Iterator[dict[str, Any]]:
        for label in self._recording.labels():
            places = self._places(label, layout)
            edges = self._edges(label)
            if places is not None and edges is not None:
                yield label.fields | {"core:sample_start": places.start, "core:sample_count": len(places)} | edges

    def _places(self, label: Label, layout: "_Layout") -> range | None:
        """The copy's samples that a label covers. None if the label does not touch the copy."""
        assert label.samples is not None
        timeline = self._recording.timeline
        start = max(label.sample, self._start)
        stop = min(label.sample + max(1, label.samples), self._stop)
        if start >= stop:
            return None
        first = self._index_of(timeline.position_of(start))
        end = self._index_of(timeline.end_of(stop))
        if first == end:  # it lies between two of a band's samples, so it takes the earlier
            first -= 1
        places = range(layout.place_of(first), layout.place_of(end))
        if not places:
            return None
        return places if label.samples else places[:0]

    def _edges(self, label: Label) -> dict[str, float] | None:
        """A label's edges, as far as the copy's band goes. None if it lies outside."""
        low = label.low
        high = label.high
        if self._band:
            if (low is not None and low > self._band[1]) or (high is not None and high < self._band[0]):
                return None
            low = None if low is None else max(low, self._band[0])
            high = None if high is None else min(high, self._band[1])
        edges = {sigmf.LOWER_EDGE: low, sigmf.UPPER_EDGE: high}
        return {key: edge for key, edge in edges.items() if edge is not None}

    def _captures(self, own: list[dict[str, Any]], layout: "_Layout") -> list[dict[str, Any]]:
        """The copy's own captures, and one more wherever the recording's fields change, as a gain or a location may.

        Their indices go on counting in the stream that the recording was taken from.
        """
        own_at = {each["core:sample_start"]: each for each in own}
        inherited_at = self._inherited_by_place(layout)
        captures = []
        capture = own[0]
        inherited = _Inherited({}, 0)
        for place in sorted({*own_at, *inherited_at} - {layout.samples}):
            if place in own_at:
                capture = own_at[place]
            elif inherited_at[place].fields == inherited.fields:
                continue
            else:
                capture = {"core:sample_start": place, "core:frequency": capture["core:frequency"]}
            inherited = inherited_at.get(place, inherited)
            index = max(0, layout.index_at(place) + inherited.lead // self._decimation)
            captures.append(capture | {"core:global_index": index} | inherited.fields)
        return captures

    def _inherited_by_place(self, layout: "_Layout") -> dict[int, "_Inherited"]:
        """The recording's captures, by their places in the copy. One that the copy lacks gives way to the next."""
        found = {}
        lead = 0
        for tuning in self._recording.tunings:
            position = self._recording.timeline.position_of(tuning.sample)
            if tuning.global_index is not None:
                lead = tuning.global_index - position
            found[layout.place_of(self._index_of(position))] = _Inherited(tuning.fields or {}, lead)
        return found


class _Inherited(NamedTuple):
    """What a capture of the recording hands on."""

    fields: dict[str, Any]
    lead: int  # samples by which its global index is ahead of its position


class _Layout:
    """Converts between a sample's place in a SigMF file and its index in the stream."""

    def __init__(self, captures: list[dict[str, Any]], samples: int) -> None:
        self.samples = samples
        self._places: list[int] = [each["core:sample_start"] for each in captures] + [samples]
        self._indices: list[int] = [each["core:global_index"] for each in captures]

    def place_of(self, index: int) -> int:
        """The place of the sample with that index, or of the next one if the file lacks it."""
        capture = bisect.bisect_right(self._indices, index) - 1
        if capture < 0:
            return 0
        return min(self._places[capture] + index - self._indices[capture], self._places[capture + 1])

    def index_at(self, place: int) -> int:
        capture = bisect.bisect_right(self._places, place) - 1
        return self._indices[capture] + place - self._places[capture]
