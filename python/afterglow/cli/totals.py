"""The average and max hold of a recording at each of its centres, in one pass. A session forgets them at a retune."""

from typing import Any

import numpy as np

from ..core.samples import SampleBlock
from ..core.update import TRACES, Parts
from ..runtime.session import Session


class TotalsByCenter:
    def __init__(self, session: Session) -> None:
        self.samples = self.invalid_spectra = self.clipped_samples = 0
        self._session = session
        self._totals: dict[float, tuple[int, Any, Any]] = {}  # spectra, the sum of their powers, and max hold in dB

    def feed(self, block: SampleBlock) -> None:
        settings = self._session.settings
        if block.center_frequency not in (None, settings.center_frequency) and not settings.sweep:
            self._add_traces()
        self.samples += self._session.feed(block)

    def finish(self) -> dict[float, dict[str, Any]]:
        """A frame's fields for each centre that has a valid spectrum."""
        self._session.finish()
        self._add_traces()
        return {
            center: {"spectra": spectra, "average": 10 * np.log10(power / spectra), "max_hold": max_hold}
            for center, (spectra, power, max_hold) in self._totals.items()
        }

    def _add_traces(self) -> None:
        traces, center = self._session.update(Parts.TRACES).traces, self._session.settings.center_frequency
        assert traces
        self.invalid_spectra += traces.invalid_spectra
        self.clipped_samples += traces.clipped_samples
        if traces.spectra:
            levels = dict(zip(TRACES, traces.levels.astype(float), strict=True))
            spectra, power, max_hold = self._totals.get(center, (0, 0, -np.inf))
            power += traces.spectra * 10 ** (levels["average"] / 10)
            self._totals[center] = spectra + traces.spectra, power, np.maximum(max_hold, levels["max_hold"])
