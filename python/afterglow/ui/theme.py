"""Colours."""

import functools

import numpy as np

from .qt import QColor, pg

BACKGROUND = QColor("#12151c")
PLOT = QColor("#04050a")
GRID = QColor(170, 190, 230, 34)
BORDER = QColor("#303747")
TEXT = QColor("#aab3c5")
TITLE = QColor("#e8ecf4")
FAINT_TEXT = QColor("#8490a6")
NOTE = QColor(18, 21, 28, 225)
CURSOR = QColor(255, 255, 255, 90)
MARKER = QColor("#ffe14d")
BAND = QColor("#5fe3ff")
ADJACENT_BAND = QColor("#2b6f80")
ZOOM_BAND = QColor("#b9a6ff")
TRIGGER = QColor("#c4ff45")
FAINT_TRIGGER = QColor(196, 255, 69, 110)
ANNOTATION = QColor("#9df0c0")
EMISSION = QColor(120, 255, 225, 170)
WARNING = QColor("#ffc247")

# Frame attribute: name and colour, in the order of the keys 1 to 5.
TRACE_STYLES = {
    "live": ("Live", QColor("#ffffff")),
    "peak": ("Peak", QColor("#ff5c7a")),
    "average": ("Average", QColor("#ff9df2")),
    "max_hold": ("Max hold", QColor("#ffb02e")),
    "min_hold": ("Min hold", QColor("#9df0c0")),
}


def _packed(colours: np.ndarray) -> np.ndarray:
    """Shape (n, 3 or more), from 0 to 1, as 0xFFRRGGBB."""
    channels = np.rint(255 * colours[:, :3]).astype(np.uint32)
    return np.uint32(0xFF000000) | channels @ np.array([2**16, 2**8, 1], np.uint32)


# A single spectrum gets this much of the density's colours. Those below are for its fading away.
SINGLE_SPECTRUM = 0.2
_DENSITY = pg.ColorMap(
    (0.0, 0.1, SINGLE_SPECTRUM, 0.38, 0.53, 0.66, 0.75, 0.82, 0.9, 1.0),
    (PLOT, "#1c1a6e", "#3a44d8", "#1a6fe0", "#0fa6c4", "#1fbf6b", "#9ad02c", "#ffb020", "#ff4830", "#ffe0e0"),
)
# Lightness rises all the way, so that stronger always looks brighter.
_WATERFALL = pg.ColorMap(
    (0.0, 0.16, 0.3, 0.44, 0.58, 0.72, 0.86, 1.0),
    (PLOT, "#0a1238", "#24308f", "#7a32a8", "#d23f7c", "#fb8438", "#fdd44c", "#ffffee"),
)
_SHADES = np.linspace(0, 1, 256)


@functools.cache
def density_colours(name: str) -> np.ndarray:
    """256 of them. In every map a single spectrum stands out, and fades into the plot's own black."""
    if name == "afterglow":
        return _packed(_DENSITY.map(_SHADES, pg.ColorMap.FLOAT))
    colours = pg.colormap.get(name).map(np.interp(_SHADES, (SINGLE_SPECTRUM, 1), (0.25, 1)), pg.ColorMap.FLOAT)
    strength = np.minimum(1, _SHADES / SINGLE_SPECTRUM)[:, None]
    return _packed(strength * colours + (1 - strength) * np.array(PLOT.getRgbF()))


@functools.lru_cache(maxsize=16)
def waterfall_colours(name: str, contrast: tuple[float, float] = (0, 1)) -> np.ndarray:
    """256 of them, from the bottom of the scale to its top. The map runs between the shares in `contrast`."""
    colours = _WATERFALL if name == "afterglow" else pg.colormap.get(name)
    return _packed(colours.map(np.interp(_SHADES, contrast, (0, 1)), pg.ColorMap.FLOAT))


STYLE_SHEET = f"""
QWidget {{ background: {BACKGROUND.name()}; color: {TEXT.name()}; font-size: 12px; }}
QToolButton, QDoubleSpinBox, Bar QLineEdit, Bar QComboBox {{
    background: #1d222e; border: 1px solid {BORDER.name()}; border-radius: 3px; padding: 2px 2px;
}}
QToolButton:hover, QDoubleSpinBox:hover {{ border-color: #5a6784; }}
QToolButton:pressed, QToolButton:checked {{ background: #2f54b8; color: white; }}
QToolButton::menu-indicator {{ image: none; }}
QDoubleSpinBox {{ padding: 2px 0; }}
QToolButton:disabled {{ color: #4a5368; }}
Bar QSlider::groove {{ height: 4px; background: {BORDER.name()}; border-radius: 2px; }}
Bar QSlider::sub-page {{ background: #3f6be0; border-radius: 2px; }}
Bar QSlider::handle {{ width: 12px; margin: -4px 0; background: {TITLE.name()}; border-radius: 6px; }}
Bar QComboBox {{ padding: 3px 8px; selection-background-color: #2f54b8; }}
Bar QComboBox::drop-down {{ width: 0; border: 0; }}
_KeyHelp {{ border: 1px solid #5a6784; padding: 10px; }}
QHeaderView::section {{ background: {BACKGROUND.name()}; color: {FAINT_TEXT.name()}; border: 0; padding: 1px 3px; }}
Table QScrollBar {{ width: 8px; }}
Table QScrollBar::handle {{ background: {BORDER.name()}; border-radius: 3px; min-height: 12px; }}
Table QScrollBar::add-line, Table QScrollBar::sub-line {{ height: 0; }}
Table QScrollBar::add-page, Table QScrollBar::sub-page {{ background: none; }}
QMenu {{ border: 1px solid {BORDER.name()}; }}
QMenu::item:selected {{ background: #2f54b8; color: white; }}
"""
