"""What part of the spectrum the panes show."""

from dataclasses import dataclass

import numpy as np

from ..core.settings import DIVISIONS, FLOOR, Settings, band_edges, level_unit
from ..frame import Frame
from .config import DisplayConfig, Zoom

DIVISION_STEPS = (1.0, 2.0, 5.0, 10.0, 15.0, 20.0)  # dB


@dataclass(frozen=True)
class Viewport:
    low: float  # Hz at the left edge
    span: float  # Hz across
    bottom: float  # dB
    top: float
    level_offset: float
    seconds: float  # of waterfall
    colours: str
    contrast: tuple[float, float]
    direction: str

    @classmethod
    def of(cls, shown: Settings, latest: Settings, config: DisplayConfig, zoom: Zoom) -> "Viewport":
        """The band is that of the frame on show. The scale is the latest, so that it also works on a frozen one."""
        rate, top = shown.sample_rate, latest.reference_level
        band = band_edges(shown.center_frequency, rate, shown.fft_size)[0] + zoom.start * rate, zoom.width * rate
        scale = top - DIVISIONS * latest.db_per_div, top, shown.level_offset
        return cls(*band, *scale, shown.waterfall_span, config.colours, config.contrast, config.direction)

    @property
    def high(self) -> float:
        return self.low + self.span

    @property
    def unit(self) -> str:
        return level_unit(self.level_offset)

    def across(self, frequency: float) -> float:
        """A share of the picture's width, from the left."""
        return (frequency - self.low) / self.span

    def band(self, center: float, span: float, fft_size: int, pixels: int) -> tuple[float, float]:
        """The pixels at the two edges of a band."""
        start = self.across(band_edges(center, span, fft_size)[0]) * pixels
        return start, start + span / self.span * pixels

    def down(self, level: np.ndarray | float) -> np.ndarray | float:
        """A share of the picture's height, from the top."""
        return (self.top - level) / (self.top - self.bottom)


def automatic_scale(frame: Frame, highest: float = -np.inf) -> tuple[float, float]:
    """A reference level and dB per division that show the strongest recent signal and the noise under it.

    `highest` is a further level that must be on the scale.
    """
    strongest = float(max(highest, frame.peak.max(), frame.waterfall.max(initial=-np.inf)))
    if strongest < FLOOR + frame.settings.level_offset + 1:  # exact zeros, which must not fill the scale
        return frame.settings.level_offset, 10.0
    # Single spectra of noise reach well under its mean.
    weakest = max(float(np.percentile(frame.live, 10)) - 15, strongest - 170, FLOOR + frame.settings.level_offset)
    for step in DIVISION_STEPS:
        top = float(np.ceil((strongest + 1) / min(step, 5)) * min(step, 5))
        if top - DIVISIONS * step <= weakest:
            break
    return top, step


def automatic_contrast(frame: Frame) -> tuple[float, float]:
    """Colours that begin a little under the waterfall's noise, so that it is dark wherever it lies on the scale."""
    settings, levels = frame.settings, frame.waterfall
    heard = levels[levels > FLOOR + settings.level_offset + 1]  # stretches of exact zeros are no noise
    noise = float(np.percentile(heard, 15)) if heard.size else -np.inf
    under_top = 1.2 * (settings.reference_level - noise) / (DIVISIONS * settings.db_per_div)
    return min(max(0.0, 1 - under_top), 0.8), 1.0
