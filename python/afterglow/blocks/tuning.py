"""Decides, for `follow_tags="auto"`, whether a stream's `rx_freq` and `rx_rate` tags describe it.

Filters pass these tags on unchanged, so behind a resampler or a frequency shift they describe another stream.
The *declared* values are those in the sink's settings. The tags are followed only if the first ones agree with them.
"""

import logging
from typing import NamedTuple

from ..core.geometry import outside_span
from ..core.settings import Settings

TuningValues = dict[str, float]  # Hz, by keyword: "center_frequency", "sample_rate" or both

# A radio rounds what it is asked for by less than these, and a filter changes it by more.
_RATE_TOLERANCE = 1e-3  # of the rate
_CENTER_TOLERANCE = 1e-4  # of the rate: a tenth of a bin at the default FFT size
_FLOAT32_ROUNDING = 1e-7  # of the frequency, which some sources keep as a float32

_log = logging.getLogger(__name__)


class TuningChange(NamedTuple):
    """What the tags of one sample mean."""

    values: TuningValues  # to apply
    is_retune: bool  # whether the source was retuned there, even if the tags' values are of no use


def _declared_in(settings: Settings) -> TuningValues:
    return {"center_frequency": settings.center_frequency, "sample_rate": settings.sample_rate}


def _agrees(keyword: str, tagged: float, declared: TuningValues) -> bool:
    """Whether a tag's value is the declared one, but for a radio's rounding."""
    rate = declared["sample_rate"]
    if keyword == "sample_rate":
        tolerance = _RATE_TOLERANCE * rate
    else:
        tolerance = max(_CENTER_TOLERANCE * rate, _FLOAT32_ROUNDING * abs(declared[keyword]))
    return abs(tagged - declared[keyword]) <= tolerance


def _exact_values(tagged: TuningValues, settings: Settings) -> TuningValues:
    """The tags that agree with the declared values: the radio's exact tuning.

    Returns none if that tuning would leave the analysed band outside the stream, as it may for a band at the edge.
    """
    declared = _declared_in(settings)
    exact = {keyword: value for keyword, value in tagged.items() if _agrees(keyword, value, declared)}
    tuning = declared | exact
    return {} if outside_span(settings.band, tuning["center_frequency"], tuning["sample_rate"]) else exact


class TuningTracker:
    """Compares the first tag of each kind with the declared value, and tells a retune from a tag that is repeated."""

    def __init__(self, settings: Settings) -> None:
        self._tagged: TuningValues = {}  # the last tag of each kind
        self._to_compare = {"center_frequency", "sample_rate"}  # the kinds whose next tag is compared
        self._disagreeing: set[str] = set()  # the kinds whose tag disagreed when it was compared
        # The values at the start or the last retune. If the declared ones differ from these, a setter has been called.
        self._in_force = _declared_in(settings)
        self._has_warned = False

    @property
    def is_followed(self) -> bool:
        """Whether no tag has disagreed. That is also so in a stream with `rx_time` alone."""
        return not self._disagreeing

    @property
    def tagged_rate(self) -> float | None:
        """The value of the last `rx_rate`, followed or not."""
        return self._tagged.get("sample_rate")

    def restart(self, settings: Settings) -> None:
        """Lets tags that do not agree now be compared again. Call it at each start, which may follow a rewiring."""
        self._in_force = _declared_in(settings)
        self._disagreeing = {
            keyword for keyword, value in self._tagged.items() if not _agrees(keyword, value, self._in_force)
        }
        self._to_compare |= self._disagreeing

    def is_repeat(self, tagged: TuningValues) -> bool:
        """Whether these tags tell nothing new."""
        return tagged.items() <= self._tagged.items() and self._to_compare.isdisjoint(tagged)

    def take(self, tagged: TuningValues, settings: Settings, is_first_sample: bool) -> TuningChange:
        """Takes the tags of the next sample, and returns the values to apply and whether the source was retuned."""
        declared = _declared_in(settings)
        self._compare(tagged, declared)
        moved = {keyword: value for keyword, value in tagged.items() if self._has_moved(keyword, value)}
        self._tagged |= tagged
        if not self.is_followed:
            self._warn_once(tagged, declared)
            return TuningChange({}, is_retune=bool(moved))
        values = {keyword: value for keyword, value in moved.items() if not self._was_set(keyword, value, declared)}
        if is_first_sample:
            values |= _exact_values(tagged, settings)
        for keyword in moved | values:
            self._in_force[keyword] = values.get(keyword, declared[keyword])
        return TuningChange(values, is_retune=bool(moved))

    def note_obeyed(self, tagged: TuningValues, settings: Settings) -> None:
        """Takes tags that `follow_tags=True` has applied, so that a change to "auto" goes on following their source."""
        declared = _declared_in(settings)
        obeyed = {keyword: value for keyword, value in tagged.items() if value == declared[keyword]}
        self._tagged |= obeyed
        self._in_force |= obeyed
        self._to_compare -= obeyed.keys()
        self._disagreeing -= obeyed.keys()

    def _compare(self, tagged: TuningValues, declared: TuningValues) -> None:
        """Notes whether each tag agrees with the declared value, for the kinds that are still to be compared."""
        for keyword in self._to_compare & tagged.keys():
            self._to_compare.remove(keyword)
            value = tagged[keyword]
            # A setter may have been called while the first tag was on its way.
            if _agrees(keyword, value, declared) or _agrees(keyword, value, self._in_force):
                self._disagreeing.discard(keyword)
            else:
                self._disagreeing.add(keyword)

    def _warn_once(self, tagged: TuningValues, declared: TuningValues) -> None:
        if self._has_warned or not self._disagreeing & tagged.keys():
            return
        self._has_warned = True
        differences = (
            f"a {keyword} of {value:.12g} where {declared[keyword]:.12g} is declared"
            for keyword, value in tagged.items()
            if keyword in self._disagreeing
        )
        _log.warning(
            "the values of the stream's rx_freq, rx_rate and rx_time tags are ignored, since they give %s; "
            "follow_tags=True would follow them",
            " and ".join(differences),
        )

    def _has_moved(self, keyword: str, value: float) -> bool:
        """Whether a tag differs from the last of its kind, or if it is the first, from the value in force."""
        if keyword in self._tagged:
            return value != self._tagged[keyword]
        return not _agrees(keyword, value, self._in_force)

    def _was_set(self, keyword: str, value: float, declared: TuningValues) -> bool:
        """Whether a setter has already applied this retune. The tag's rounding of it is not worth a second retune."""
        return declared[keyword] != self._in_force[keyword] and _agrees(keyword, value, declared)
