"""The outlines of boxes on the waterfall."""

from ..qt import QColor, QLineF, QPainter, QPen, QRectF
from ..theme import Theme

_SMALL = 12  # pixels; a box with a shorter side is lost in the signal that it holds
_GAP = 5  # pixels from such a box to the corners around it
_ARM = 6  # pixels, of each corner


def paint_outline(painter: QPainter, box: QRectF, colour: QColor, theme: Theme) -> None:
    """Paints an outline. A large box's lies on its signal's skirts, which may be as bright, so it gets a rim."""
    if min(box.width(), box.height()) >= _SMALL:
        painter.setPen(QPen(theme.rim, 0))
        painter.drawRect(box.adjusted(-1, -1, 1, 1))
    painter.setPen(QPen(colour, 0))
    painter.drawRect(box)


def paint_box(painter: QPainter, box: QRectF, theme: Theme) -> None:
    """Paints the user's box, and around a small one four corners that catch the eye."""
    paint_outline(painter, box, theme.marker, theme)
    if min(box.width(), box.height()) >= _SMALL:
        return
    around = box.adjusted(-_GAP, -_GAP, _GAP, _GAP)
    painter.setPen(QPen(theme.title, 2))
    for x, across in ((around.left(), _ARM), (around.right(), -_ARM)):
        for y, down in ((around.top(), _ARM / 2), (around.bottom(), -_ARM / 2)):
            painter.drawLine(QLineF(x, y, x + across, y))
            painter.drawLine(QLineF(x, y, x, y + down))
