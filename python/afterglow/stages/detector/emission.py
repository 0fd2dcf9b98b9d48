"""What the detector tells."""

from collections.abc import Iterable
from dataclasses import dataclass, field
from typing import NamedTuple

import numpy as np

from ...core.records import Records
from ...core.update import Update
from .coverage import NO_COVERAGE, Span


class _EmissionFields(NamedTuple):
    start: float  # seconds
    stop: float
    low: float  # Hz, of the band that holds 99% of its power
    high: float
    frequency: float  # Hz, the centre of its power
    power: float  # dB, its mean from `start` to `stop`, less the noise
    snr: float  # dB, of that over the noise in its band


class Emission(_EmissionFields):
    """One signal, from when it comes on until it goes off. docs/emissions.md has the details."""

    # What was watched around it, if an analyser handed it out. It is no field, so that the tuple stays seven numbers.
    _span: Span | None = None


def with_coverage(emissions: list[Emission], span: Span) -> list[Emission]:
    """Tells these emissions what was watched, and returns them."""
    for emission in emissions:
        emission._span = span
    return emissions


def span_of(emission: tuple[float, ...]) -> Span | None:
    return emission._span if isinstance(emission, Emission) else None


def table_of(emissions: Iterable[tuple[float, ...]]) -> np.ndarray:
    """An emission per row."""
    return np.array(list(emissions), float).reshape(-1, len(Emission._fields))


NO_EMISSIONS = table_of([])


def listed(table: np.ndarray) -> list[Emission]:
    return [Emission(*row) for row in table.tolist()]


@dataclass(frozen=True, eq=False)
class EmissionReport:
    """The stage's part of an update. Counts are for the analyser's whole life."""

    recent: np.ndarray = field(default_factory=lambda: NO_EMISSIONS)  # an emission per row, in the order of their ends
    active: tuple[Emission, ...] = ()
    noise_floor: np.ndarray | None = None  # dB per bin
    found: int = 0
    lost: int = 0  # that made way for newer ones, because nobody collected them
    overloads: int = 0  # intervals with more signals than can be followed
    progress: float = 1.0  # the share of a recording that has been searched
    log: Records | None = None  # for viewers, who must miss none
    coverage: np.ndarray = field(default_factory=lambda: NO_COVERAGE)  # what was watched since the last reset


def emission_report(update: Update) -> EmissionReport:
    return update.reports.get("detector") or EmissionReport()
