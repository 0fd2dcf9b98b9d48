"""The analysis of ready-made spectra, which needs no device."""

import math

import numpy as np

from ..core.geometry import spectra_per_row
from ..core.samples import SampleBlock
from .panorama import MAX_POWER, MIN_POWER, PanoramaAnalysis

_CELLS_AT_ONCE = 2**19


class ReadyMadeAnalysis(PanoramaAnalysis):
    """A panorama of vectors from a flowgraph or a log. Each counts as one sample."""

    _analysed_vectors = 0

    @property
    def analysed_samples(self) -> int:
        return self._analysed_vectors

    def analyse(self, block: SampleBlock) -> None:
        settings = self.grid.settings
        vectors = block.samples
        per_row = math.inf if settings.sweep else spectra_per_row(settings, 1)
        at_once = max(1, _CELLS_AT_ONCE // settings.fft_size)
        done = 0
        while done < len(vectors):
            if self.row_spectra >= per_row:
                self.end_row()
            piece = vectors[done : done + int(min(per_row - self.row_spectra, at_once))]
            if self.step.width:
                first = self.position + done - self.grid.sample
                self.add_spectra(first, _power_of(piece, settings.unit, block.has_holes))
            done += len(piece)
        self._analysed_vectors += done


def _power_of(vectors: np.ndarray, unit: str, has_holes: bool) -> np.ndarray:
    """Linear power, with 0 for what is invalid: one bin if the vectors may have holes, or else its whole spectrum."""
    with np.errstate(over="ignore", invalid="ignore"):
        power = np.exp(vectors * np.float32(math.log(10) / 10)) if unit == "dB" else vectors
        is_valid = power <= MAX_POWER
        if not has_holes:
            is_valid = is_valid.all(axis=1, keepdims=True)
        return np.where(is_valid, power.clip(MIN_POWER), 0)
