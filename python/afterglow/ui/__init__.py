"""The display. It knows frames and settings, and neither OpenCL nor GNU Radio."""

import os
import sys

import PyQt5.QtCore  # noqa: F401  First, or pyqtgraph may pick another Qt and abort the process.


def has_display() -> bool:
    """Without one, making a QApplication aborts the process."""
    variables = ("DISPLAY", "WAYLAND_DISPLAY", "QT_QPA_PLATFORM")
    return sys.platform in ("win32", "darwin") or any(os.environ.get(name) for name in variables)
