"""What part of the spectrum a pane shows, and where in the pane a frequency or a level lies."""

from dataclasses import dataclass

import numpy as np

from ..core.geometry import DIVISIONS, band_edges, bin_count, bins_of, level_unit
from ..core.settings import Settings, band_of
from .config import DisplayConfig, Zoom
from .theme import Theme, waterfall_colours


def _unzoomed(shown: Settings, latest: Settings) -> tuple[float, float]:
    """The lowest frequency and the span, in Hz, of a view that is not zoomed."""
    band = band_of(latest)
    if band:
        low, high = band
        return low, high - low
    if band_of(shown):  # the band has been given up since, so the view is of the whole stream again
        center = shown.center_frequency
        span = shown.sample_rate
    else:
        center, span = bins_of(shown)
    low, _ = band_edges(center, span, bin_count(shown))
    return low, span


@dataclass(frozen=True, kw_only=True)
class Viewport:
    """The axes and the colours of a pane. A pane that has the same viewport as before can keep what it has drawn."""

    low: float  # Hz at the left edge
    span: float  # Hz across
    bottom: float  # dB
    top: float
    level_offset: float
    level_unit: str
    seconds: float  # of waterfall
    colours: str
    contrast: tuple[float, float]
    direction: str
    theme: Theme
    is_difference: bool = False  # whether its levels are relative to a reference

    @classmethod
    def of(cls, shown: Settings, latest: Settings, config: DisplayConfig, zoom: Zoom, theme: Theme) -> "Viewport":
        """The viewport for a frame with the settings `shown`, which give the tuning.

        The band and the scale are the `latest`, so that they can be changed on a frozen frame.
        """
        low, span = _unzoomed(shown, latest)
        return cls(
            low=low + zoom.start * span,
            span=zoom.width * span,
            bottom=latest.reference_level - DIVISIONS * latest.db_per_div,
            top=latest.reference_level,
            level_offset=shown.level_offset,
            level_unit=level_unit(shown),
            seconds=shown.waterfall_span,
            colours=config.colours,
            contrast=config.contrast,
            direction=config.direction,
            theme=theme,
        )

    @property
    def center(self) -> float:
        return self.low + self.span / 2

    @property
    def high(self) -> float:
        return self.low + self.span

    @property
    def unit(self) -> str:
        """The unit of the levels."""
        return "dB" if self.is_difference else self.level_unit

    @property
    def waterfall_colours(self) -> np.ndarray:
        return waterfall_colours(self.colours, self.contrast, self.theme)

    def across(self, frequency: float) -> float:
        """Where a frequency lies, as a share of the picture's width from the left."""
        return (frequency - self.low) / self.span

    def band(self, center: float, span: float, fft_size: int, pixels: int) -> tuple[float, float]:
        """Where the two edges of a band's bins lie, in a picture so many pixels wide."""
        low, _ = band_edges(center, span, fft_size)
        start = self.across(low) * pixels
        return start, start + span / self.span * pixels

    def down(self, level: np.ndarray | float) -> np.ndarray | float:
        """Where a level lies, as a share of the picture's height from the top."""
        return (self.top - level) / (self.top - self.bottom)
