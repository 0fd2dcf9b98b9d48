"""What a sweep tells besides its levels."""

from typing import NamedTuple

import numpy as np

from ..core.update import Update


class SweepReport(NamedTuple):
    """The sweep's part of an update."""

    passes: int = 0  # whole ones
    seconds: float = 0.0  # that the last of them took
    watched: float = 1.0  # the share of that time for which a frequency was analysed, on average


class SweepPass(NamedTuple):
    utc: float | None  # Unix time, of its start
    first: float  # Hz, of the first bin
    step: float  # Hz
    spectra: int  # per tuning, on average
    levels: np.ndarray  # each bin's mean in dB, or NaN


def sweep_report(update: Update) -> SweepReport:
    return update.reports.get("sweep") or SweepReport()
