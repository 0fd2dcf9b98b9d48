"""The display. It knows frames and settings, and neither OpenCL nor GNU Radio."""

import PyQt5.QtCore  # noqa: F401  First, or pyqtgraph may pick another Qt and abort the process.
