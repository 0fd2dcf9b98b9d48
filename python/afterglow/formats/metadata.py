"""Resolves a recording's format, rate and centre: flags come first, then the header, then the name."""

from typing import Any, NamedTuple

from ..core.quantities import hertz_text
from .container import MAX_NUMBER, Container, RecordedTuning
from .names import ANY_NAME, Name
from .sample_format import SampleFormat

_FORMAT_FLAG = "--format (cu8 from rtl_sdr, ci8 from HackRF, ci16_le, cf32_le from GNU Radio)"
_RATE_FLAG = "--sample-rate (such as 2.4M)"
_MIN_RATE = 1e-6  # Hz, the least that an analyser takes
_SAME_CENTER = 1000  # Hz; names round to it


class Flags(NamedTuple):
    """What the user says of a recording."""

    format: SampleFormat | None = None
    sample_rate: float | None = None
    center_frequency: float | None = None
    frequency_offset: float | None = None  # added to every centre, wherever that comes from
    channel: int | None = None
    swap_iq: bool = False
    capture: int | None = None  # the one that `center_frequency` speaks of; None is the first
    from_form: frozenset[str] = frozenset()  # the names of those that were given in the window's form

    def origin_of(self, name: str) -> str:
        """Where the user gave the value of that name."""
        return "the form" if name in self.from_form else f"--{name.replace('_', '-')}"


class Metadata(NamedTuple):
    """What a recording is taken to be."""

    format: SampleFormat
    sample_rate: float
    tunings: list[RecordedTuning]  # in order, from sample 0, and each with a centre
    notes: list[str]  # what was taken from where, then any doubt


class _Fact(NamedTuple):
    """A value, and where it comes from. None stands for one that is not told there."""

    value: Any
    origin: str


def resolve(flags: Flags, container: Container, name: Name) -> Metadata:
    """Raises ValueError if nothing tells the format or the rate."""
    sample_format = _sample_format(flags, container, name)
    rate = _first_known(
        _Fact(flags.sample_rate, flags.origin_of("sample_rate")),
        _Fact(container.sample_rate, container.origin),
        _Fact(name.sample_rate, name.origin),
    )
    _check(sample_format, rate)
    rate_changes = _rate_changes(container)
    if rate_changes and flags.sample_rate is None:
        raise ValueError(f"{rate_changes}; pass --capture N and that capture's --sample-rate")

    name = _without_false_center(name, container, rate.value)
    if container.is_audio and not sample_format.value.is_complex:
        name = name._replace(center=None, ambiguity="audio has no centre")
    last_at_sample = {tuning.sample: _unwrapped(tuning, container.center_modulus, name) for tuning in container.tunings}
    tunings = [last_at_sample[sample] for sample in sorted(last_at_sample)]
    # Recorders write 0 for a frequency that they do not know.
    stored_center = next((tuning.center for tuning in tunings if tuning.center), None)
    center = _first_known(
        _Fact(flags.center_frequency, flags.origin_of("center_frequency")),
        _Fact(stored_center, container.origin),
        _Fact(name.center, name.origin),
    )

    notes = [_origins(sample_format, rate, center)]
    if rate_changes:
        notes.append(f"{rate_changes}, but --sample-rate is taken throughout")
    if center.value is None:
        notes.append(f"{name.ambiguity or 'the centre is unknown'}, so it is 0; --center-frequency sets it")
    elif flags.center_frequency is None and name.center and abs(name.center - center.value) > _SAME_CENTER:
        notes.append(f"its name says {hertz_text(name.center)} instead; --center-frequency overrules both")

    first = RecordedTuning(0, stored_center or center.value or 0.0, name.utc)
    tunings = _completed(tunings, first, rate.value)
    if flags.center_frequency is not None:
        tunings = _moved(tunings, flags.capture or 0, flags.center_frequency)
        if any(tuning.center != flags.center_frequency for tuning in tunings):
            notes.append("its other centres move by as much")
    offset = flags.frequency_offset
    if offset:
        tunings = [tuning._replace(center=(tuning.center or 0.0) + offset) for tuning in tunings]
        notes.append(f"--frequency-offset moves its centre to {hertz_text(tunings[0].center or 0.0)}")
    return Metadata(sample_format.value, rate.value, tunings, notes)


def _first_known(*facts: _Fact) -> _Fact:
    return next((fact for fact in facts if fact.value is not None), _Fact(None, ""))


def _sample_format(flags: Flags, container: Container, name: Name) -> _Fact:
    given = flags.format
    if given and container.format and container.format.is_stored_as(given):
        given = container.format  # which knows the scale too
    named = SampleFormat.named(name.format) if name.format else None
    return _first_known(
        _Fact(given, flags.origin_of("format")), _Fact(container.format, container.origin), _Fact(named, ANY_NAME)
    )


def _check(sample_format: _Fact, rate: _Fact) -> None:
    if sample_format.value is None:
        unknown = "sample format or sample rate" if rate.value is None else "sample format"
        needed = f"{_FORMAT_FLAG} and {_RATE_FLAG}" if rate.value is None else _FORMAT_FLAG
        raise ValueError(f"nothing tells its {unknown}; if it holds nothing but samples, pass {needed}")
    if rate.value is None:
        raise ValueError(f"nothing tells its sample rate; pass {_RATE_FLAG}")
    if not _MIN_RATE <= rate.value <= MAX_NUMBER:
        raise ValueError(f"{rate.origin} gives a sample rate of {rate.value:g} Hz; pass a true --sample-rate")


def _rate_changes(container: Container) -> str:
    """Says how the rate changes on the way. Empty if it does not."""
    if not (container.sample_rate and container.other_rates):
        return ""
    first = hertz_text(container.sample_rate, "S/s")
    second = hertz_text(container.other_rates[0], "S/s")
    return f"its sample rate changes on the way, from {first} to {second}"


def _without_false_center(name: Name, container: Container, rate: float) -> Name:
    """Drops a frequency that is probably no centre, unless the name follows a recorder's own pattern."""
    if name.origin != ANY_NAME:
        return name
    if name.sample_rate is None and name.center == rate:
        return name._replace(center=None, ambiguity="the name does not tell the centre from the rate")
    if container.is_baseband:
        return name._replace(center=None, ambiguity="a generator's waveform has no centre")
    return name


def _unwrapped(tuning: RecordedTuning, modulus: int, name: Name) -> RecordedTuning:
    """The tuning with the turns that its header's number has lost, if the name tells how many."""
    if not (modulus and tuning.center and name.center):
        return tuning
    center = tuning.center + modulus * round((name.center - tuning.center) / modulus)
    return tuning._replace(center=center) if abs(center - name.center) <= _SAME_CENTER else tuning


def _origins(sample_format: _Fact, rate: _Fact, center: _Fact) -> str:
    """Says what was taken from where, such as "cu8 from the name; 2 MS/s from --sample-rate"."""
    by_origin: dict[str, list[str]] = {}
    by_origin.setdefault(sample_format.origin, []).append(sample_format.value.name)
    by_origin.setdefault(rate.origin, []).append(hertz_text(rate.value, "S/s"))
    if center.origin:
        by_origin.setdefault(center.origin, []).append(f"centre {hertz_text(center.value)}")
    return "; ".join(f"{', '.join(facts)} from {origin}" for origin, facts in by_origin.items())


def _moved(tunings: list[RecordedTuning], index: int, center: float) -> list[RecordedTuning]:
    """The tunings, all moved alike so that the one at `index` is at `center`.

    That is what a converter does. The retunes were real, so folding them onto one centre would give false frequencies.
    """
    stored = tunings[min(index, len(tunings) - 1)].center or 0.0
    return [tuning._replace(center=center + ((tuning.center or 0.0) - stored)) for tuning in tunings]


def _completed(tunings: list[RecordedTuning], first: RecordedTuning, rate: float) -> list[RecordedTuning]:
    """The tunings, with what each leaves out carried on from the one before.

    The first is moved back to sample 0, and takes its centre, and a date if it has none, from `first`.
    """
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
