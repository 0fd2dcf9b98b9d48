"""What part of the spectrum the panes show."""

from dataclasses import dataclass

import numpy as np

from ..core.settings import DIVISIONS, Settings, band_edges, band_of, bin_count, bins_of, level_unit
from .config import DisplayConfig, Zoom
from .theme import Theme, waterfall_colours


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
    theme: Theme
    is_difference: bool = False  # whether its levels are relative to a reference

    @classmethod
    def of(cls, shown: Settings, latest: Settings, config: DisplayConfig, zoom: Zoom, theme: Theme) -> "Viewport":
        """The tuning is that of the frame on show. Band and scale are the latest, so that they work on a frozen one."""
        bins = (shown.center_frequency, shown.sample_rate) if band_of(shown) else bins_of(shown)
        low, high = band_of(latest) or band_edges(*bins, bin_count(shown))
        whole, top = high - low if band_of(latest) else bins[1], latest.reference_level
        band = low + zoom.start * whole, zoom.width * whole
        scale = top - DIVISIONS * latest.db_per_div, top, shown.level_offset
        return cls(*band, *scale, shown.waterfall_span, config.colours, config.contrast, config.direction, theme)

    @property
    def high(self) -> float:
        return self.low + self.span

    @property
    def unit(self) -> str:
        return "dB" if self.is_difference else level_unit(self.level_offset)

    @property
    def waterfall_colours(self) -> np.ndarray:
        return waterfall_colours(self.colours, self.contrast, self.theme)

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
