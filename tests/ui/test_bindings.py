"""Which Qt binding is used, and the display on Qt 6. Each case has a process of its own, since two would abort it."""

import importlib.util
import sys

import pytest
from support import ROOT, script, succeed

needs_qt6 = pytest.mark.skipif(not importlib.util.find_spec("PyQt6"), reason="needs PyQt6")

BINDINGS_IN_USE = """
import sys
from gnuradio.afterglow.ui import widget
print(*(name for name in ("PyQt5", "PyQt6", "PySide6") if f"{name}.QtCore" in sys.modules))
"""
# Mouse, keys, menus, dialogs, pixels and the table of events.
SHORT_SET = (
    "wheel or reference_pictures or exports or view_is_saved"
    " or learning_marking or mask_is_drawn or help_leads or right_click_boxes"
)


def test_left_alone_it_is_gnu_radios():
    assert script(BINDINGS_IN_USE) == "PyQt5\n"


@needs_qt6
def test_the_programs_own_comes_first():
    assert script("import PyQt6.QtCore" + BINDINGS_IN_USE) == "PyQt6\n"


@needs_qt6
def test_a_gnu_radio_on_qt_6(tmp_path):
    qtgui = tmp_path / "qtgui"
    qtgui.mkdir()
    (qtgui / "__init__.py").touch()
    (qtgui / "range.py").write_text("from qtpy import QtCore")
    first = f"import gnuradio; gnuradio.__path__.insert(0, {str(tmp_path)!r})"
    assert script(first + BINDINGS_IN_USE) == "PyQt6\n"


@needs_qt6
def test_a_script_that_imports_pyqt6_first_shows_a_running_sink():
    script("""
        from PyQt6.QtWidgets import QApplication, QMainWindow
        from gnuradio import afterglow, blocks, gr
        from screen import waterfall_levels
        from support import tone, wait_until

        application, flowgraph, sink = QApplication([]), gr.top_block(), afterglow.qt_sink_c(1e6)
        flowgraph.connect(blocks.vector_source_c(tone(4096, 0.25, -20).tolist(), True), blocks.throttle(8, 1e6), sink)
        window = QMainWindow()
        window.setCentralWidget(widget := sink.widget())
        flowgraph.start()
        window.show()
        pixels_of_the_tone = lambda: (abs(waterfall_levels(widget.waterfall) + 20) < 0.5).sum()
        wait_until(lambda: pixels_of_the_tone() > 20, step=application.processEvents)
    """)


@needs_qt6
def test_a_short_set_of_the_displays_tests_on_pyqt6():
    report = succeed(sys.executable, "-m", "pytest", "-p", "PyQt6.QtCore", "-k", SHORT_SET, "tests/ui", cwd=ROOT)
    assert " passed" in report
