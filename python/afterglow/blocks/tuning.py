"""Decides, for `follow_tags="auto"`, whether a stream's `rx_freq` and `rx_rate` tags describe it.

Filters pass these tags on unchanged, so behind a resampler or a frequency shift they describe another stream.
"""

import logging
from typing import NamedTuple

from ..core.settings import Settings, outside_span

Tuning = dict[str, float]  # Hz, by keyword: "center_frequency", "sample_rate" or both

# A radio rounds what it is asked for by less than these, and a filter changes it by more.
_RATE_TOLERANCE = 1e-3  # of the rate
_CENTER_TOLERANCE = 1e-4  # of the rate: a tenth of a bin at the default FFT size
_FLOAT32_ROUNDING = 1e-7  # of the frequency, which some sources keep as a float32

_log = logging.getLogger(__name__)


class TuningNews(NamedTuple):
    """What the tags of one sample mean."""

    changes: Tuning  # to apply
    is_retune: bool  # whether the source was retuned there, even if the values are of no use


def _tuning_of(settings: Settings) -> Tuning:
    return {"center_frequency": settings.center_frequency, "sample_rate": settings.sample_rate}


def _agree(keyword: str, tagged: float, declared: Tuning) -> bool:
    rate = declared["sample_rate"]
    if keyword == "sample_rate":
        tolerance = _RATE_TOLERANCE * rate
    else:
        tolerance = max(_CENTER_TOLERANCE * rate, _FLOAT32_ROUNDING * abs(declared[keyword]))
    return abs(tagged - declared[keyword]) <= tolerance


class TuningJudge:
    """Compares the first tag of each kind with the declared value, and tells a retune from a tag that is repeated."""

    def __init__(self, settings: Settings) -> None:
        self._tagged: Tuning = {}  # the last tag of each kind
        self._agrees: dict[str, bool] = {}  # the verdict on each kind
        self._unjudged = {"center_frequency", "sample_rate"}  # the kinds whose next tag gives the verdict
        self._in_force = _tuning_of(settings)  # at the start or the last retune; if it differs now, a setter was called
        self._has_logged = False

    @property
    def is_followed(self) -> bool:
        """Whether no tag has disagreed. That is also so in a stream with `rx_time` alone."""
        return all(self._agrees.values())

    @property
    def tagged_rate(self) -> float | None:
        return self._tagged.get("sample_rate")

    def restart(self, settings: Settings) -> None:
        """At each start. The flowgraph may have been rewired, so tags that do not agree now are judged again."""
        self._in_force = _tuning_of(settings)
        for keyword, value in self._tagged.items():
            self._agrees[keyword] = _agree(keyword, value, self._in_force)
            if not self._agrees[keyword]:
                self._unjudged.add(keyword)

    def is_repeat(self, tagged: Tuning) -> bool:
        return tagged.items() <= self._tagged.items() and self._unjudged.isdisjoint(tagged)

    def take(self, tagged: Tuning, settings: Settings, is_first_sample: bool) -> TuningNews:
        """Takes the tags of the next sample."""
        declared = _tuning_of(settings)
        self._judge(tagged, declared)
        moved = {keyword: value for keyword, value in tagged.items() if self._has_moved(keyword, value)}
        self._tagged |= tagged
        if not self.is_followed:
            return TuningNews({}, bool(moved))
        changes = {keyword: value for keyword, value in moved.items() if not self._was_set(keyword, value, declared)}
        if is_first_sample:
            changes |= self._exact_values(tagged, settings)
        for keyword in moved | changes:
            self._in_force[keyword] = changes.get(keyword, declared[keyword])
        return TuningNews(changes, bool(moved))

    def _judge(self, tagged: Tuning, declared: Tuning) -> None:
        for keyword in self._unjudged & tagged.keys():
            self._unjudged.remove(keyword)
            # A setter may have been called while the first tag was on its way.
            self._agrees[keyword] = any(_agree(keyword, tagged[keyword], each) for each in (declared, self._in_force))
        if not (self.is_followed or self._has_logged):
            self._has_logged = True
            differences = (
                f"a {keyword} of {value:.12g} where {declared[keyword]:.12g} is declared"
                for keyword, value in tagged.items()
                if not self._agrees[keyword]
            )
            _log.warning(
                "the values of the stream's rx_freq, rx_rate and rx_time tags are ignored, since they give %s; "
                "follow_tags=True would follow them",
                " and ".join(differences),
            )

    def _has_moved(self, keyword: str, value: float) -> bool:
        if keyword in self._tagged:
            return value != self._tagged[keyword]
        return not _agree(keyword, value, self._in_force)

    def _was_set(self, keyword: str, value: float, declared: Tuning) -> bool:
        """Whether a setter has announced this retune. The radio's rounding is not worth a second one."""
        return declared[keyword] != self._in_force[keyword] and _agree(keyword, value, declared)

    def _exact_values(self, tagged: Tuning, settings: Settings) -> Tuning:
        """What the radio made of the declared values, unless a band at the stream's edge would then be outside."""
        declared = _tuning_of(settings)
        exact = {keyword: value for keyword, value in tagged.items() if _agree(keyword, value, declared)}
        tuning = declared | exact
        return {} if outside_span(settings.band, tuning["center_frequency"], tuning["sample_rate"]) else exact
