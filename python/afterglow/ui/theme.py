"""Colours: dark for the screen, and light for paper."""

import functools
from dataclasses import dataclass

import numpy as np

from .qt import QColor, pg

# Frame attribute: name, in the order of the keys 1 to 5.
TRACE_NAMES = {"live": "Live", "peak": "Peak", "average": "Average", "max_hold": "Max hold", "min_hold": "Min hold"}
# A single spectrum gets this much of the density's colours. Those below are for its fading away.
SINGLE_SPECTRUM = 0.2

_SHADES = np.linspace(0, 1, 256)
# Where a theme's colours lie among the shades, from 0 to 1.
_DENSITY_STOPS = 0.0, 0.1, SINGLE_SPECTRUM, 0.38, 0.53, 0.66, 0.75, 0.82, 0.9, 1.0
_WATERFALL_STOPS = 0.0, 0.16, 0.3, 0.44, 0.58, 0.72, 0.86, 1.0
_FAINTEST_OF_MAP = 0.25  # a named map's shade for a single spectrum; those below hardly stand out from the plot


@dataclass(frozen=True, eq=False)
class Theme:
    """The colour of everything that is drawn."""

    background: QColor
    plot: QColor
    grid: QColor
    border: QColor
    text: QColor
    title: QColor
    faint_text: QColor
    note: QColor
    cursor: QColor
    marker: QColor
    band: QColor
    adjacent_band: QColor
    zoom_band: QColor
    trigger: QColor
    faint_trigger: QColor
    annotation: QColor
    emission: QColor
    rim: QColor  # around an outline, which then shows on a strong signal too
    warning: QColor
    reference: QColor
    kept: QColor  # the mark of the time whose samples are kept
    traces: dict[str, QColor]
    inputs: list[QColor]  # for each input's trace
    density: list[QColor]  # one for each of _DENSITY_STOPS
    # One for each of _WATERFALL_STOPS. Lightness changes one way only, so that stronger always stands out more.
    waterfall: list[QColor]


def _colours(names: str) -> list[QColor]:
    return [QColor(f"#{name}") for name in names.split()]


DARK = Theme(
    background=QColor("#12151c"),
    plot=QColor("#04050a"),
    grid=QColor(170, 190, 230, 34),
    border=QColor("#303747"),
    text=QColor("#aab3c5"),
    title=QColor("#e8ecf4"),
    faint_text=QColor("#8490a6"),
    note=QColor(18, 21, 28, 225),
    cursor=QColor(255, 255, 255, 90),
    marker=QColor("#ffe14d"),
    band=QColor("#5fe3ff"),
    adjacent_band=QColor("#2b6f80"),
    zoom_band=QColor("#b9a6ff"),
    trigger=QColor("#c4ff45"),
    faint_trigger=QColor(196, 255, 69, 110),
    annotation=QColor("#9df0c0"),
    emission=QColor(120, 255, 225, 170),
    rim=QColor(4, 5, 10, 170),
    warning=QColor("#ffc247"),
    reference=QColor("#d9b38c"),
    kept=QColor("#3f6be0"),
    traces=dict(zip(TRACE_NAMES, _colours("ffffff ff5c7a ff9df2 ffb02e 9df0c0"), strict=True)),
    inputs=_colours("ffffff ffe14d 5fe3ff ff7ae0 8cff66 ff8c42 b9a6ff 9aa7b8"),
    density=_colours("04050a 1c1a6e 3a44d8 1a6fe0 0fa6c4 1fbf6b 9ad02c ffb020 ff4830 ffe0e0"),
    waterfall=_colours("04050a 0a1238 24308f 7a32a8 d23f7c fb8438 fdd44c ffffee"),
)
LIGHT = Theme(
    background=QColor("#ffffff"),
    plot=QColor("#fefefe"),
    grid=QColor(40, 55, 90, 45),
    border=QColor("#8a93a5"),
    text=QColor("#2c3340"),
    title=QColor("#0c0f14"),
    faint_text=QColor("#566074"),
    note=QColor(255, 255, 255, 225),
    cursor=QColor(0, 0, 0, 90),
    marker=QColor("#8a4b00"),
    band=QColor("#00708c"),
    adjacent_band=QColor("#8fc4d1"),
    zoom_band=QColor("#6446d0"),
    trigger=QColor("#3c7a00"),
    faint_trigger=QColor(60, 122, 0, 110),
    annotation=QColor("#0b7a45"),
    emission=QColor(0, 110, 100, 200),
    rim=QColor(255, 255, 255, 170),
    warning=QColor("#b35c00"),
    reference=QColor("#8c5a2b"),
    kept=QColor("#3f6be0"),
    traces=dict(zip(TRACE_NAMES, _colours("000000 d1143c 8a1a9c c46200 0b7a45"), strict=True)),
    inputs=_colours("000000 c46200 0060c0 c0189c 2c8500 d1143c 6446d0 66707f"),
    density=_colours("fefefe e4e9fb b9c6f5 8fc0f2 6fd3dc 7fdf9e c8e35c ffc24d ff6a45 b3001b"),
    waterfall=_colours("fefefe fffaec fdeec4 fbbd80 e8638a 8a3aae 2b3596 060a24"),
)
THEMES = {"dark": DARK, "light": LIGHT}


def _packed(colours: np.ndarray) -> np.ndarray:
    """Packs colours of shape (n, 3 or 4), with channels from 0 to 1, as uint32 0xFFRRGGBB."""
    channels = np.rint(255 * colours[:, :3]).astype(np.uint32)
    return np.uint32(0xFF000000) | (channels @ np.array([2**16, 2**8, 1], np.uint32))


def _named_map(name: str, shades: np.ndarray, theme: Theme) -> np.ndarray:
    """The colours of one of pyqtgraph's maps. Each map runs from dark to light, so on paper it is turned round."""
    return np.asarray(pg.colormap.get(name).map(shades if theme is DARK else 1 - shades, pg.ColorMap.FLOAT))


@functools.cache
def density_colours(name: str, theme: Theme = DARK) -> np.ndarray:
    """The density's 256 packed colours. In every map a single spectrum stands out, and fades into the plot."""
    if name == "afterglow":
        return _packed(pg.ColorMap(_DENSITY_STOPS, theme.density).map(_SHADES, pg.ColorMap.FLOAT))
    colours = _named_map(name, np.interp(_SHADES, (SINGLE_SPECTRUM, 1), (_FAINTEST_OF_MAP, 1)), theme)
    strength = np.minimum(1, _SHADES / SINGLE_SPECTRUM)[:, None]
    return _packed(strength * colours + (1 - strength) * np.array(theme.plot.getRgbF()))


@functools.lru_cache(maxsize=16)
def waterfall_colours(name: str, contrast: tuple[float, float] = (0, 1), theme: Theme = DARK) -> np.ndarray:
    """The waterfall's 256 packed colours, from the bottom of the scale up. The map spans the shares in `contrast`."""
    shades = np.interp(_SHADES, contrast, (0, 1))
    if name == "afterglow":
        return _packed(pg.ColorMap(_WATERFALL_STOPS, theme.waterfall).map(shades, pg.ColorMap.FLOAT))
    return _packed(_named_map(name, shades, theme))


_CONTROL = "#1d222e"  # the ground of buttons and fields
_HOVERED = "#5a6784"  # their border under the mouse
_CHOSEN = "#2f54b8"  # the ground of what is pressed or selected
_ACCENT = "#3f6be0"
_RECORDING = "#c4283c"
WORDS_INDENT = 12  # pixels, between a table's right-aligned figures and a last column of words

STYLE_SHEET = f"""
QWidget {{ background: {DARK.background.name()}; color: {DARK.text.name()}; font-size: 12px; }}
QToolButton, QPushButton, QLineEdit, QComboBox, QSpinBox {{
    background: {_CONTROL}; border: 1px solid {DARK.border.name()}; border-radius: 3px; padding: 2px 2px;
    selection-background-color: {_CHOSEN};
}}
QPushButton {{ padding: 4px 14px; }}
QToolButton#flat {{ background: none; border-color: transparent; }}
QToolButton:hover, QToolButton#flat:hover, QPushButton:hover, QLineEdit:hover {{ border-color: {_HOVERED}; }}
QToolButton:pressed, QToolButton#flat:pressed, QToolButton:checked, QPushButton:default {{
    background: {_CHOSEN}; color: white;
}}
QToolButton#now {{ background: {DARK.warning.name()}; color: {DARK.plot.name()}; border: 0; padding: 1px 6px; }}
QToolButton#record:checked {{ background: {_RECORDING}; }}
QToolButton::menu-indicator {{ image: none; }}
QToolButton:disabled, QPushButton:disabled {{ background: {_CONTROL}; color: #4a5368; }}
QLineEdit {{ color: {DARK.title.name()}; }}
ValueField {{ background: #0b0d13; border-color: #232938; padding: 3px 2px; }}
QLineEdit:focus {{ border-color: {_ACCENT}; }}
QLabel#said {{ color: {DARK.title.name()}; font-size: 14px; }}
QLabel#hint {{ color: {DARK.faint_text.name()}; }}
Bar QSlider::groove {{ height: 4px; background: {DARK.border.name()}; border-radius: 2px; }}
Bar QSlider::sub-page {{ background: {_ACCENT}; border-radius: 2px; }}
Bar QSlider::handle {{ width: 12px; margin: -4px 0; background: {DARK.title.name()}; border-radius: 6px; }}
QComboBox {{ padding: 3px 8px; }}
Bar QComboBox::drop-down {{ width: 0; border: 0; }}
HelpSheet {{ border: 1px solid {_HOVERED}; }}
QTabBar::tab {{ padding: 4px 5px; color: {DARK.faint_text.name()}; border-bottom: 2px solid transparent; }}
QTabBar::tab:hover {{ color: {DARK.text.name()}; }}
QTabBar::tab:selected {{ color: {DARK.title.name()}; border-bottom-color: {_ACCENT}; }}
QHeaderView::section {{
    background: {DARK.background.name()}; color: {DARK.faint_text.name()}; border: 0; padding: 2px 3px;
}}
EmitterList QHeaderView::section:last {{ padding-left: {WORDS_INDENT + 3}px; }}
Table::item:hover {{ color: {DARK.title.name()}; }}
QScrollBar:vertical {{ width: 8px; }}
QScrollBar:horizontal {{ height: 8px; }}
QScrollBar::handle {{ background: {DARK.border.name()}; border-radius: 3px; min-height: 12px; min-width: 12px; }}
QScrollBar::add-line, QScrollBar::sub-line {{ width: 0; height: 0; }}
QScrollBar::add-page, QScrollBar::sub-page {{ background: none; }}
QMenu {{ border: 1px solid {DARK.border.name()}; padding: 3px 0; }}
QMenu::item:selected {{ background: {_CHOSEN}; color: white; }}
QMenu::separator {{ height: 1px; margin: 4px 8px; background: {DARK.border.name()}; }}
"""
