"""The mark beside the waterfall's time axis, which shows the time whose samples are kept."""

from ..lookback import LookBack
from ..qt import QPainter, QRect, QRectF
from ..viewport import Viewport

KEPT_TIP = "Samples are kept for the time beside the blue bar. Setup > Samples kept changes how long"
_THICKNESS = 3  # pixels
_DISTANCE = 2  # pixels from the plot
_DIGITS = 4  # of a share of the time in view: finer than a pixel, and coarse enough not to flicker


def kept_ages(lookback: LookBack, end: float, viewport: Viewport) -> tuple[float, float] | None:
    """The newest and the oldest kept sample in view, as shares of the time before `end`. None if there is none."""
    times = lookback.kept_times
    if not times:
        return None
    oldest, newest = (round(min(max(0.0, (end - time) / viewport.seconds), 1.0), _DIGITS) for time in times)
    return (newest, oldest) if newest < oldest else None


def paint_kept_mark(painter: QPainter, plot: QRect, viewport: Viewport, ages: tuple[float, float]) -> None:
    """Paints the bar outside the plot, where it hides nothing, and need not be painted with every frame."""
    newest, oldest = ages
    share = oldest - newest
    if viewport.direction == "left":
        left = plot.left() + (1 - oldest) * plot.width()
        bar = QRectF(left, plot.bottom() + _DISTANCE, share * plot.width(), _THICKNESS)
    else:
        top = plot.top() + (newest if viewport.direction == "down" else 1 - oldest) * plot.height()
        bar = QRectF(plot.left() - _DISTANCE - _THICKNESS + 1, top, _THICKNESS, share * plot.height())
    painter.fillRect(bar, viewport.theme.kept)
