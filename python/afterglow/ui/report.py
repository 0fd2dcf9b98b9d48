"""The picture for a report: the plots with their title, legend, markers and settings, and no controls."""

import math
from collections.abc import Sequence

from ..analysis.choice import takes_samples
from ..core.quantities import hertz_text
from . import qt, span
from .controls.readouts import Readouts
from .controls.status import SEPARATOR, emission_state, facts, trigger_state, warnings
from .panes.pane import Pane
from .panes.spectrum import SpectrumPane
from .panes.waterfall import WaterfallPane
from .panes.zero_span import ZeroSpanPane
from .state import DisplayState
from .theme import THEMES

# Pixels. A picture that is twice as large both ways is drawn with text and lines to match.
_WIDTH_PER_SCALE = 1000
_HEIGHT_PER_SCALE = 500
# As on the screen.
_MAX_FACT = 32  # characters
_ZERO_SPAN_SHARE = 0.28  # of the height of spectrum and waterfall
_PANE_WIDTHS = 5, 3  # the main pane's to the zoom pane's


def caption(state: DisplayState) -> str:
    """The line under the plots: what was analysed and how, and all that the status line would say of it."""
    low, high = span.edges(state)
    rounded_span = float(f"{high - low:.5g}")
    items = [f"Centre {hertz_text((low + high) / 2)}", f"Span {hertz_text(rounded_span)}"]
    settings = state.shown_settings
    if takes_samples(settings):
        items.append(f"{settings.fft_size} points, {settings.window.title()}")
    items += facts(state)
    if state.lookback.live.remark:
        items.append(state.lookback.live.remark)
    return SEPARATOR.join(items + trigger_state(state) + emission_state(state) + warnings(state))


def picture(state: DisplayState, size: tuple[int, int], theme: str) -> qt.QImage:
    """Draws what the display shows, at a width and height in pixels, in the theme of that name."""
    width, height = size
    scale = max(1, min(width // _WIDTH_PER_SCALE, height // _HEIGHT_PER_SCALE))
    theme_on_screen = state.theme
    state.theme = THEMES[theme]
    try:
        page = _Page(state, scale)
        page.setFixedSize(math.ceil(width / scale), math.ceil(height / scale))
        page.show()
        page.present()
        image = qt.QImage(width, height, qt.QImage.Format.Format_RGB32)
        image.setDevicePixelRatio(scale)
        page.render(image)
        image.setDevicePixelRatio(1)
        qt.delete(page)
        return image
    finally:
        state.theme = theme_on_screen


def _kept_together(text: str) -> str:
    """A caption whose lines break between its facts. A remark of many words may still break."""
    items = text.split(SEPARATOR)
    return SEPARATOR.join(item.replace(" ", "\N{NO-BREAK SPACE}") if len(item) <= _MAX_FACT else item for item in items)


class _Page(qt.QWidget):
    """A widget that is never on the screen, with panes of its own, the readouts and the caption."""

    def __init__(self, state: DisplayState, scale: int) -> None:
        super().__init__()
        theme = state.theme
        self.setAttribute(qt.Qt.WidgetAttribute.WA_DontShowOnScreen)
        self.setAttribute(qt.Qt.WidgetAttribute.WA_QuitOnClose, False)
        self.setStyleSheet(f"background: {theme.background.name()}; color: {theme.faint_text.name()}; font-size: 12px")
        self._scale = scale
        self._panes: list[Pane] = []
        self._column = qt.QVBoxLayout(self)
        self._column.setContentsMargins(0, 4, 0, 0)
        self._column.setSpacing(4)

        config = state.config
        zooms = ["zoom", "pane_zoom"] if config.pane_shown else ["zoom"]
        self._add_row([SpectrumPane(state, zoom) for zoom in zooms], config.split)
        self._add_row([WaterfallPane(state, zoom) for zoom in zooms], 1 - config.split)
        if config.band and config.zero_span:
            self._add_row([ZeroSpanPane(state)], _ZERO_SPAN_SHARE)

        self._readouts = Readouts(state)
        self._column.addWidget(self._readouts)
        label = qt.QLabel(_kept_together(caption(state)))
        label.setTextFormat(qt.Qt.TextFormat.PlainText)
        label.setWordWrap(True)
        label.setContentsMargins(8, 0, 8, 6)
        self._column.addWidget(label)

    def _add_row(self, panes: Sequence[Pane], share_of_height: float) -> None:
        row = qt.QHBoxLayout()
        self._column.addLayout(row, round(1000 * share_of_height))  # Qt's stretch factors are whole numbers
        for pane, width in zip(panes, _PANE_WIDTHS, strict=False):
            pane.scale = self._scale
            row.addWidget(pane, width)
        self._panes += panes

    def present(self) -> None:
        """Fills in the readouts first, since their height decides what is left for the panes."""
        self._readouts.present()
        self._readouts.setFixedHeight(self._readouts.heightForWidth(self.width()))
        self._column.activate()
        for pane in self._panes:
            pane.present()
