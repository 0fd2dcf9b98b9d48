"""The average and max hold of a recording at each of its centres, in one pass. A session forgets them at a retune."""

from typing import Any, NamedTuple

import numpy as np

from ..core.samples import SampleBlock
from ..core.update import TRACES, Parts
from ..runtime.session import Session


class _Total(NamedTuple):
    """The valid spectra at one centre."""

    spectra: int
    power: np.ndarray  # their sum in each bin
    max_hold: np.ndarray  # dB


class TotalsByCenter:
    """Feeds a session, and takes its traces and counts before each retune. They are whole after `finish`."""

    def __init__(self, session: Session) -> None:
        self.samples = 0
        self.spectra = 0  # valid ones
        self.invalid_spectra = 0
        self.clipped_samples = 0
        self._session = session
        self._totals: dict[float, _Total] = {}
        self._is_finished = False

    def feed(self, block: SampleBlock) -> None:
        settings = self._session.settings
        if block.center_frequency not in (None, settings.center_frequency) and not settings.sweep:
            self._add_traces()
        self.samples += self._session.feed(block)

    def finish(self) -> None:
        if not self._is_finished:
            self._is_finished = True
            self._session.finish()
            self._add_traces()

    def traces(self) -> dict[float, dict[str, Any]]:
        """A frame's fields for each centre that has a valid spectrum."""
        return {
            center: {"spectra": spectra, "average": 10 * np.log10(power / spectra), "max_hold": max_hold}
            for center, (spectra, power, max_hold) in self._totals.items()
        }

    def _add_traces(self) -> None:
        traces = self._session.update(Parts.TRACES).traces
        assert traces
        self.spectra += traces.spectra
        self.invalid_spectra += traces.invalid_spectra
        self.clipped_samples += traces.clipped_samples
        if not traces.spectra:
            return
        levels = dict(zip(TRACES, traces.levels.astype(float), strict=True))
        total = _Total(traces.spectra, traces.spectra * 10 ** (levels["average"] / 10), levels["max_hold"])
        center = self._session.settings.center_frequency
        earlier = self._totals.get(center)
        if earlier:
            max_hold = np.maximum(earlier.max_hold, total.max_hold)
            total = _Total(earlier.spectra + total.spectra, earlier.power + total.power, max_hold)
        self._totals[center] = total
