"""gr-fosphor's Python API on gr-afterglow's blocks. docs/reference/fosphor.md says what differs."""

from .overlap import overlap_cc
from .sinks import base_sink_c, glfw_sink_c, qt_sink_c

__all__ = ["base_sink_c", "glfw_sink_c", "overlap_cc", "qt_sink_c"]
