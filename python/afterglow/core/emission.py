"""An emission, and tables of them. The detector finds them, and files, viewers and the display pass them on."""

from collections.abc import Iterable
from typing import NamedTuple

import numpy as np

from .coverage import Span
from .records import RecordKind


class _EmissionFields(NamedTuple):
    """The numbers of an `Emission`."""

    start: float  # seconds
    stop: float
    low: float  # Hz, of the band that holds 99% of its power
    high: float
    frequency: float  # Hz, the centre of its power
    power: float  # dB, its mean from `start` to `stop`, less the noise
    snr: float  # dB, of that over the noise in its band


class Emission(_EmissionFields):
    """One signal, from when it comes on until it goes off."""

    # What was watched around it, if an analyser handed it out. It is no field, so that the tuple stays seven numbers.
    _span: Span | None = None


EMISSIONS = RecordKind("emissions", port="emission", type=Emission, times=("start", "stop"))


def with_coverage(emissions: list[Emission], span: Span) -> list[Emission]:
    """Tells these emissions what was watched, and returns them."""
    for emission in emissions:
        emission._span = span
    return emissions


def span_of(emission: tuple[float, ...]) -> Span | None:
    return emission._span if isinstance(emission, Emission) else None


def table_of(emissions: Iterable[tuple[float, ...]]) -> np.ndarray:
    """Returns a table with an emission per row."""
    return EMISSIONS.table(list(emissions))


NO_EMISSIONS = table_of([])


def listed(table: np.ndarray) -> list[Emission]:
    return EMISSIONS.listed(table)
