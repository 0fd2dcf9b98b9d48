"""The picture for a report: the plots with their title, legend, markers and settings, and no controls."""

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

_PIXELS_PER_SCALE = 1000, 500  # a picture that is twice as large is drawn with text and lines to match
_ZERO_SPAN_SHARE = 0.28


def caption(state: DisplayState) -> str:
    (low, high), settings = span.edges(state), state.shown_settings
    found = [f"Centre {hertz_text((low + high) / 2)}", f"Span {hertz_text(float(f'{high - low:.5g}'))}"]
    found += [f"{settings.fft_size} points, {settings.window.title()}"] * (not settings.spectrum_rate) + facts(state)
    found += filter(None, [state.lookback.live.remark])
    return SEPARATOR.join(found + trigger_state(state) + emission_state(state) + warnings(state))


def picture(state: DisplayState, size: tuple[int, int], theme: str) -> qt.QImage:
    on_screen, state.theme = state.theme, THEMES[theme]
    scale = max(1, min(side // pixels for side, pixels in zip(size, _PIXELS_PER_SCALE, strict=True)))
    try:
        page = Page(state, scale)
        page.setFixedSize(*(-(-side // scale) for side in size))
        page.show()
        page.present()
        image = qt.QImage(*size, qt.QImage.Format.Format_RGB32)
        image.setDevicePixelRatio(scale)
        page.render(image)
        image.setDevicePixelRatio(1)
        qt.delete(page)
        return image
    finally:
        state.theme = on_screen


class Page(qt.QWidget):
    def __init__(self, state: DisplayState, scale: int) -> None:
        super().__init__()
        config, theme, column = state.config, state.theme, qt.QVBoxLayout(self)
        column.setContentsMargins(0, 4, 0, 0)
        column.setSpacing(4)
        self.setAttribute(qt.Qt.WidgetAttribute.WA_DontShowOnScreen)
        self.setAttribute(qt.Qt.WidgetAttribute.WA_QuitOnClose, False)
        self.setStyleSheet(f"background: {theme.background.name()}; color: {theme.faint_text.name()}; font-size: 12px")
        fields = ("zoom", "pane_zoom")[: 1 + config.pane_shown]
        rows: list[list[Pane]] = [[kind(state, field) for field in fields] for kind in (SpectrumPane, WaterfallPane)]
        rows += [[ZeroSpanPane(state)]] if config.band and config.zero_span else []
        for panes, share in zip(rows, (config.split, 1 - config.split, _ZERO_SPAN_SHARE), strict=False):
            column.addLayout(row := qt.QHBoxLayout(), round(1000 * share))
            for pane, width in zip(panes, (5, 3), strict=False):
                pane.scale = scale
                row.addWidget(pane, width)
        self.panes, self.readouts = [pane for panes in rows for pane in panes], Readouts(state)
        self.caption = qt.QLabel(caption(state))
        self.caption.setTextFormat(qt.Qt.TextFormat.PlainText)
        self.caption.setWordWrap(True)
        self.caption.setContentsMargins(8, 0, 8, 6)
        column.addWidget(self.readouts)
        column.addWidget(self.caption)

    def present(self) -> None:
        self.readouts.resize(self.width(), 0)
        self.readouts.present()
        self.layout().activate()
        for pane in self.panes:
            pane.present()
