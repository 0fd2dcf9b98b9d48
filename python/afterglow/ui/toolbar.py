"""The visible controls."""

import math
from collections.abc import Iterable
from typing import Any

from PyQt5.QtCore import Qt, pyqtSignal
from PyQt5.QtWidgets import QAction, QDoubleSpinBox, QHBoxLayout, QMenu, QToolButton, QWidget

from ..settings import FFT_SIZES, LIMITS, Settings
from ..windows import WINDOWS
from . import theme

# Keyword: its menu's title, and the values on offer with their names.
_MENUS: dict[str, tuple[str, dict[Any, str]]] = {
    "fft_size": ("FFT size", {size: str(size) for size in FFT_SIZES}),
    "window": ("Window", {name: name.title() for name in WINDOWS}),
    "overlap": ("Overlap", {"auto": "Automatic"} | {share: f"{100 * share:g}%" for share in (0, 0.5, 0.75, 0.9, 0.99)}),
    "persistence": ("Persistence", {time: f"{time:g} s" for time in (0.1, 0.3, 1, 3, 10)} | {math.inf: "Infinite"}),
    "average_time": ("Live averaging", {time: f"{time:g} s" for time in (0.01, 0.03, 0.1, 0.3, 1, 3)}),
    "waterfall_span": ("Waterfall span", {time: f"{time:g} s" for time in (0.01, 0.1, 1, 5, 20, 60, 600)}),
    "waterfall_detector": ("Waterfall detector", {"peak": "Peak", "average": "Average"}),
}


class Toolbar(QWidget):
    changed = pyqtSignal(str, object)  # a setting's keyword and value
    trace_toggled = pyqtSignal(str, bool)

    def __init__(self, traces: Iterable[str]) -> None:
        super().__init__()
        self._row = QHBoxLayout(self)
        self._row.setContentsMargins(8, 6, 8, 4)
        self._row.setSpacing(4)
        self._settings: Settings | None = None

        self.spins = {
            "reference_level": self._spin("reference_level", "Ref ", "", "The top of the scale (Up, Down)"),
            "db_per_div": self._spin("db_per_div", "", " dB/div", "The height of a division (Left, Right)"),
        }
        self.auto_scale = self._button("Auto", "Fit the scale to the signal (R)")
        self.full_span = self._button(
            "Full span", "Undo the zoom (0). Zoom with the wheel or W, S; pan by dragging or A, D"
        )
        self._row.addStretch()
        self.clear = self._button("Clear", "Clear the holds, the average and the density (C)")
        self.freeze = self._button("Freeze", "Hold the picture while the analysis goes on (Space)")
        self.freeze.setCheckable(True)

        self.traces: dict[str, QAction] = {}
        menu = self._menu("Traces", "Which traces show (1 to 5)")
        for key, (name, (text, _)) in enumerate(theme.TRACE_STYLES.items(), 1):
            action = self.traces[name] = _checkable(menu, f"{text}\t{key}", name)
            action.setChecked(name in traces)
        menu.triggered.connect(self._on_trace)

        self.choices: list[QAction] = []
        menu = self._menu("Setup", "Settings of the analysis")
        for keyword, (heading, names) in _MENUS.items():
            menu.addMenu(submenu := QMenu(heading, menu))
            self.choices += [_checkable(submenu, name, (keyword, value)) for value, name in names.items()]
            submenu.triggered.connect(self._on_choice)

    def present(self, settings: Settings) -> None:
        if settings is self._settings:
            return
        self._settings = settings
        for keyword, spin in self.spins.items():
            if spin.value() != getattr(settings, keyword):
                spin.blockSignals(True)
                spin.setValue(getattr(settings, keyword))
                spin.blockSignals(False)
        self.spins["reference_level"].setSingleStep(settings.db_per_div)
        for action in self.choices:
            keyword, value = action.data()
            action.setChecked(getattr(settings, keyword) == value)

    def _on_trace(self, action: QAction) -> None:
        self.trace_toggled.emit(action.data(), action.isChecked())

    def _on_choice(self, action: QAction) -> None:
        action.setChecked(True)  # also when it was already
        self.changed.emit(*action.data())

    def _on_spin(self, value: float) -> None:
        self.changed.emit(self.sender().objectName(), value)

    def _button(self, text: str, tip: str) -> QToolButton:
        button = QToolButton()
        button.setText(text)
        button.setToolTip(tip)
        button.setFocusPolicy(Qt.FocusPolicy.NoFocus)  # the keys stay with the plot
        self._row.addWidget(button)
        return button

    def _menu(self, text: str, tip: str) -> QMenu:
        button = self._button(f"{text} ▾", tip)
        button.setPopupMode(QToolButton.ToolButtonPopupMode.InstantPopup)
        button.setMenu(menu := QMenu(button))
        return menu

    def _spin(self, keyword: str, prefix: str, suffix: str, tip: str) -> QDoubleSpinBox:
        spin = _PlainSpinBox()
        spin.setObjectName(keyword)
        spin.setRange(*LIMITS[keyword][:2])
        spin.setPrefix(prefix)
        spin.setSuffix(suffix)
        spin.setToolTip(f"{tip}. Type a value or turn the wheel")
        spin.valueChanged.connect(self._on_spin)
        self._row.addWidget(spin)
        return spin


class _PlainSpinBox(QDoubleSpinBox):
    def __init__(self) -> None:
        super().__init__()
        self.setKeyboardTracking(False)
        self.setButtonSymbols(QDoubleSpinBox.ButtonSymbols.NoButtons)
        self.setAlignment(Qt.AlignmentFlag.AlignCenter)
        self.setFocusPolicy(Qt.FocusPolicy.ClickFocus)

    def textFromValue(self, value: float) -> str:
        return self.locale().toString(value, "g", 6).replace(self.locale().groupSeparator(), "")


def _checkable(menu: QMenu, text: str, data: Any) -> QAction:
    action = QAction(text, menu)
    action.setCheckable(True)
    action.setData(data)
    menu.addAction(action)
    return action
