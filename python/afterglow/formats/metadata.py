"""Resolves a recording's format, rate and centre: flags come first, then the header, then the name."""

from typing import Any, NamedTuple

from ..core.quantities import hertz_text
from .container import Container, RecordedTuning
from .names import ANY_NAME, Name
from .sample_format import SampleFormat

_FORMAT_FLAG = "--format (cu8 from rtl_sdr, ci8 from HackRF, ci16_le, cf32_le from GNU Radio)"
_SAME_CENTER = 1000  # Hz; names round to it


class Flags(NamedTuple):
    """What the user says of a recording."""

    format: SampleFormat | None = None
    sample_rate: float | None = None
    center_frequency: float | None = None
    channel: int | None = None
    swap_iq: bool = False
    capture: int | None = None  # the one that `center_frequency` speaks of; None is the first


class Metadata(NamedTuple):
    format: SampleFormat
    sample_rate: float
    tunings: list[RecordedTuning]  # in order, from sample 0, and each with a centre
    notes: list[str]  # what was taken from where, then any doubt


class _Sourced(NamedTuple):
    value: Any
    origin: str


def resolve(flags: Flags, container: Container, name: Name) -> Metadata:
    def first_known(flag: str, *values: Any, name_origin: str = name.origin) -> _Sourced:
        offers = zip(values, (flag, container.origin, name_origin), strict=True)
        return _Sourced(*next((offer for offer in offers if offer[0] is not None), (None, "")))

    if flags.format and container.format and container.format.is_stored_as(flags.format):
        flags = flags._replace(format=container.format)  # which knows the scale too
    named_format = SampleFormat.named(name.format) if name.format else None
    sample_format = first_known("--format", flags.format, container.format, named_format, name_origin=ANY_NAME)
    rate = first_known("--sample-rate", flags.sample_rate, container.sample_rate, name.sample_rate)
    _check(sample_format, rate)
    changes = _rate_changes(container)
    if changes and flags.sample_rate is None:
        raise ValueError(f"{changes}; pass --capture N and that capture's --sample-rate")
    if name.origin == ANY_NAME and name.sample_rate is None and name.center == rate.value:
        name = name._replace(center=None, ambiguity="the name does not tell the centre from the rate")
    elif name.origin == ANY_NAME and container.is_baseband:
        name = name._replace(center=None, ambiguity="a generator's waveform has no centre")
    # Recorders write 0 for a frequency that they do not know.
    tunings = sorted({tuning.sample: tuning for tuning in container.tunings}.values(), key=lambda each: each.sample)
    headed = next((tuning.center for tuning in tunings if tuning.center), None)
    center = first_known("--center-frequency", flags.center_frequency, headed, name.center)

    notes = [_origins(sample_format, rate, center)]
    notes += [f"{changes}, but --sample-rate is taken throughout"] * bool(changes)
    if center.value is None:
        notes.append(f"{name.ambiguity or 'the centre is unknown'}, so it is 0; --center-frequency sets it")
    elif flags.center_frequency is None and name.center and abs(name.center - center.value) > _SAME_CENTER:
        notes.append(f"its name says {hertz_text(name.center)} instead; --center-frequency overrules both")
    tunings = _completed(tunings, RecordedTuning(0, headed or center.value or 0.0, name.utc), rate.value)
    if (given := flags.center_frequency) is not None:
        # As after a converter: the retunes were real, so folding them onto one centre would give false frequencies.
        stored = tunings[min(flags.capture or 0, len(tunings) - 1)].center or 0.0
        tunings = [tuning._replace(center=given + ((tuning.center or 0.0) - stored)) for tuning in tunings]
        notes += ["its other centres move by as much"] * any(tuning.center != given for tuning in tunings)
    return Metadata(sample_format.value, rate.value, tunings, notes)


def _check(sample_format: _Sourced, rate: _Sourced) -> None:
    needs = ((sample_format, "sample format", _FORMAT_FLAG), (rate, "sample rate", "--sample-rate (such as 2.4M)"))
    if unknown := {what: flag for sourced, what, flag in needs if sourced.value is None}:
        doubt = "if it holds nothing but samples, " * (sample_format.value is None)
        raise ValueError(f"nothing tells its {' or '.join(unknown)}; {doubt}pass {' and '.join(unknown.values())}")
    if not 1e-6 <= rate.value <= 1e15:
        raise ValueError(f"{rate.origin} gives a sample rate of {rate.value:g} Hz; pass a true --sample-rate")


def _rate_changes(container: Container) -> str:
    if not (container.sample_rate and container.other_rates):
        return ""
    first, second = (hertz_text(rate, "S/s") for rate in (container.sample_rate, container.other_rates[0]))
    return f"its sample rate changes on the way, from {first} to {second}"


def _origins(sample_format: _Sourced, rate: _Sourced, center: _Sourced) -> str:
    taken = [(sample_format.value.name, sample_format.origin), (hertz_text(rate.value, "S/s"), rate.origin)]
    taken += [(f"centre {hertz_text(center.value)}", center.origin)] if center.origin else []
    origins = {origin: [what for what, other in taken if other == origin] for _, origin in taken}
    return "; ".join(f"{', '.join(facts)} from {origin}" for origin, facts in origins.items())


def _completed(tunings: list[RecordedTuning], first: RecordedTuning, rate: float) -> list[RecordedTuning]:
    """What one leaves out goes on from the one before. The first also holds for any samples ahead of it."""
    if tunings:
        stated = tunings[0]
        first = first._replace(fields=stated.fields)
        if stated.utc is not None:
            first = first._replace(utc=stated.utc - stated.sample / rate)
        if stated.global_index is not None:
            first = first._replace(global_index=stated.global_index - stated.sample)
    complete = [first]
    counted = first  # the latest with an index
    for tuning in tunings[1:]:
        last = complete[-1]
        utc = _date_of(tuning, last, counted, rate) if tuning.utc is None else tuning.utc
        complete.append(tuning._replace(center=tuning.center or last.center, utc=utc))
        if tuning.global_index is not None:
            counted = complete[-1]
    return complete


def _date_of(tuning: RecordedTuning, last: RecordedTuning, counted: RecordedTuning, rate: float) -> float | None:
    """The date of a tuning that states none: after the `last` one's samples, and any that the counter says are lost."""
    if last.utc is None:
        return None
    utc = last.utc + (tuning.sample - last.sample) / rate
    if tuning.global_index is None or counted.global_index is None or counted.utc is None:
        return utc
    return max(utc, counted.utc + (tuning.global_index - counted.global_index) / rate)
