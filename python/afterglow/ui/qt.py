"""The one module that knows which Qt binding is in use. Two in one process abort it.

Import any class of QtCore, QtGui or QtWidgets from here, and pyqtgraph as `pg`.
"""

import importlib
import importlib.util
import os
import sys
from contextlib import suppress
from pathlib import Path
from typing import TYPE_CHECKING, Any

_QT6_BINDINGS = ("PyQt6", "PySide6")
_BINDINGS = ("PyQt5", *_QT6_BINDINGS)
_VARIABLE = "PYQTGRAPH_QT_LIB"


def _gnu_radio_uses_qt6() -> bool:
    """Whether GNU Radio's Python widgets no longer name PyQt5. One is read, since importing them takes a second."""
    with suppress(ImportError, OSError, ValueError):
        spec = importlib.util.find_spec("gnuradio.qtgui")
        if spec and spec.origin:
            return b"from PyQt5" not in Path(spec.origin).with_name("range.py").read_bytes()
    return False


def _binding() -> str:
    """The binding that the process has loaded already, or else the first installed one that suits GNU Radio."""
    for name in _BINDINGS:
        if f"{name}.QtCore" in sys.modules:
            return name
    suitable = _QT6_BINDINGS if _gnu_radio_uses_qt6() else _BINDINGS
    return next((name for name in suitable if importlib.util.find_spec(name)), suitable[0])


def _import_pyqtgraph() -> Any:
    """Imports pyqtgraph with our binding. Left to itself, it takes Qt 6 wherever that is installed."""
    before = os.environ.get(_VARIABLE)
    os.environ[_VARIABLE] = _binding()
    try:
        return importlib.import_module("pyqtgraph")
    finally:
        if before:
            os.environ[_VARIABLE] = before
        else:
            del os.environ[_VARIABLE]


pg = _import_pyqtgraph()
_IS_PYQT = pg.Qt.QT_LIB.startswith("PyQt")

if TYPE_CHECKING:
    from PyQt5.QtCore import *  # noqa: F403
    from PyQt5.QtCore import pyqtSignal as Signal  # noqa: F401
    from PyQt5.QtGui import *  # type: ignore[assignment]  # noqa: F403
    from PyQt5.QtWidgets import *  # noqa: F403
else:

    def __getattr__(name: str) -> Any:
        for module in (pg.QtCore, pg.QtGui, pg.QtWidgets):
            if not name.startswith("_") and hasattr(module, name):
                return globals().setdefault(name, getattr(module, name))  # so that it is looked for only once
        raise AttributeError(name)


_RGB32 = pg.QtGui.QImage.Format.Format_RGB32

slot = pg.QtCore.pyqtSlot if _IS_PYQT else pg.QtCore.Slot
address_of = pg.Qt.compat.unwrapinstance
delete = (pg.Qt.sip if _IS_PYQT else pg.Qt.shiboken).delete


def position_of(event: Any) -> Any:
    """A mouse event's QPointF in its widget."""
    return event.position() if hasattr(event, "position") else event.localPos()


def image_of(pixels: Any) -> Any:
    """A QImage that shares the memory of an array of 0xFFRRGGBB, whose shape is (height, width)."""
    return pg.functions.ndarray_to_qimage(pixels, _RGB32)


def scale_with_the_screen() -> None:
    """Makes Qt 5 scale for a dense screen, as Qt 6 always does. Call it before there is a QApplication."""
    if pg.Qt.QT_LIB == "PyQt5":
        pg.QtWidgets.QApplication.setAttribute(pg.QtCore.Qt.ApplicationAttribute.AA_EnableHighDpiScaling)
