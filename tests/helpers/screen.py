"""Drives the real widget with mouse and key events, and reads its pixels."""

import importlib
import time

import numpy as np
from gnuradio import afterglow, blocks, gr
from gnuradio.afterglow.ui import theme
from gnuradio.afterglow.ui.controls.actions import ACTIONS
from gnuradio.afterglow.ui.qt import (
    QApplication,
    QEvent,
    QFileDialog,
    QImage,
    QLineEdit,
    QMouseEvent,
    QPoint,
    QPointF,
    Qt,
    QWheelEvent,
    QWidget,
    pg,
)
from support import wait_until

QTest = importlib.import_module(f"{pg.Qt.QT_LIB}.QtTest").QTest


class _Clock:
    """The display's clock. Figures, tables and the overview are renewed only a few times a second by it."""

    def __init__(self):
        self._skipped = 0.0  # seconds

    def monotonic(self):
        return time.monotonic() + self._skipped

    def skip_ahead(self):
        """Makes all of them due."""
        self._skipped += 3600


CLOCK = _Clock()
for module in ("widget", "lookback", "controls.emitter_list"):
    importlib.import_module(f"gnuradio.afterglow.ui.{module}").time = CLOCK


def as_array(image):
    """An image's pixels with the shape (height, width, 3), as red, green and blue."""
    image = image.convertToFormat(QImage.Format.Format_RGB32)
    return pg.functions.ndarray_from_qimage(image)[..., 2::-1].astype(int)


def plot_of(pane):
    return as_array(pane.grab(pane.plot).toImage())


def waterfall_levels(pane):
    """Reads the pixels back through the colour scale. Where there is no data, NaN."""
    shade_of = {colour & 0xFFFFFF: shade for shade, colour in enumerate(theme.waterfall_colours("afterglow").tolist())}
    pixels = plot_of(pane) @ [2**16, 2**8, 1]
    colours, places = np.unique(pixels, return_inverse=True)
    shades = np.array([shade_of.get(colour, np.nan) for colour in colours.tolist()])[places].reshape(pixels.shape)
    return pane.viewport.bottom + (shades + 0.5) / 255 * (pane.viewport.top - pane.viewport.bottom)


def stretches(mask):
    """The index at which each run of true values begins."""
    return np.flatnonzero(np.diff(mask.astype(int), prepend=0) == 1)


def wait_for_answers(widget):
    """Waits for the answers to all that the display has asked about the past."""
    lookback = widget.state.lookback
    tab = widget.inspector_tab
    for _ in range(4):  # an answer may lead to another question
        CLOCK.skip_ahead()
        wait_until(lambda: not (lookback.is_busy or (tab.inspector and tab.inspector.inspection.is_busy)))
        CLOCK.skip_ahead()
        widget.refresh()


def free_pointer():
    """Closes menus and lets go of the mouse's buttons. Qt 5's QTest leaves one held after a double click."""
    if not QApplication.instance():
        return
    while QApplication.activePopupWidget():
        QApplication.activePopupWidget().close()
    for button in (Qt.MouseButton.LeftButton, Qt.MouseButton.RightButton):
        if QApplication.mouseButtons() & button:
            QTest.mouseRelease(QWidget(), button)


class Bench:
    """A Qt sink whose samples are played by the test."""

    def __init__(self, size, **settings):
        self.sink = afterglow.qt_sink_c(**{"sample_rate": 1e6} | settings)
        self.sources = [blocks.vector_source_c([]) for _ in range(self.sink.settings.inputs)]
        self.flowgraph = gr.top_block()
        for number, source in enumerate(self.sources):
            self.flowgraph.connect(source, (self.sink, number))
        self.widget = self.sink.widget()
        self.widget.resize(*size)
        self.widget.show()
        self.settle()

    @property
    def session(self):
        """The session that the display shows."""
        return self.widget.state.inputs[0].control

    def play(self, *streams):
        for source, samples in zip(self.sources, streams, strict=True):
            source.set_data(samples.tolist())
        self.flowgraph.run()
        self.settle()

    def settle(self):
        for number in range(len(self.sources)):
            self.sink.frame(number)  # which a sink that stands still answers only after its last update
        CLOCK.skip_ahead()
        self.widget.refresh()
        wait_for_answers(self.widget)
        QApplication.processEvents()

    def press(self, *keys):
        for key in keys:
            QTest.keyClick(self.widget, key)
        self.settle()

    def type(self, **texts):
        """Types each text into its field in the panel of values, and closes that again."""
        self.press(Qt.Key.Key_F2)
        for name, text in texts.items():
            field = self.widget.values.fields[name]
            field.selectAll()
            QTest.keyClicks(field, text)
            QTest.keyClick(field, Qt.Key.Key_Return)
            self.settle()
        QTest.keyClick(field, Qt.Key.Key_Escape)

    def click(self, button):
        QTest.mouseClick(button, Qt.MouseButton.LeftButton)
        self.settle()

    def choose(self, command):
        """Clicks an action's item in its menu."""
        toolbar = self.widget.toolbar
        menu = toolbar.menus[ACTIONS[command].menu]
        menu.popup(QPoint())
        QTest.mouseClick(menu, Qt.MouseButton.LeftButton, pos=menu.actionGeometry(toolbar.items[command]).center())
        self.settle()

    def use_file(self, command, path):
        self.choose(command)
        (dialog,) = (each for each in self.widget.findChildren(QFileDialog) if each.isVisible())
        name = dialog.findChild(QLineEdit, "fileNameEdit")
        name.setText(str(path))
        QTest.keyClick(name, Qt.Key.Key_Return)
        self.settle()

    def hover(self, pane, point, buttons=Qt.MouseButton.NoButton):
        QApplication.sendEvent(
            pane,
            QMouseEvent(
                QEvent.Type.MouseMove, QPointF(point), Qt.MouseButton.NoButton, buttons, Qt.KeyboardModifier.NoModifier
            ),
        )
        self.settle()

    def right_click(self, pane, point):
        """Returns the items of the menu that opens, by their actions' names, and leaves it open."""
        QTest.mouseClick(pane, Qt.MouseButton.RightButton, pos=point)
        self.settle()
        menu = QApplication.activePopupWidget()
        return {item.objectName(): item for item in menu.actions() if not item.isSeparator()}

    def click_item(self, item):
        """Clicks an item of the menu that is open."""
        menu = QApplication.activePopupWidget()
        QTest.mouseClick(menu, Qt.MouseButton.LeftButton, pos=menu.actionGeometry(item).center())
        self.settle()

    def turn_wheel(self, widget, notches):
        plain = Qt.MouseButton.NoButton, Qt.KeyboardModifier.NoModifier, Qt.ScrollPhase.NoScrollPhase, False
        middle = QPointF(widget.rect().center())
        for _ in range(abs(notches)):
            angle = QPoint(0, 120 if notches > 0 else -120)
            QApplication.sendEvent(widget, QWheelEvent(middle, middle, QPoint(), angle, *plain))
            self.settle()

    def drag(self, pane, start, stop, keys=Qt.KeyboardModifier.NoModifier):
        QTest.mousePress(pane, Qt.MouseButton.LeftButton, keys, start)
        self.hover(pane, stop, Qt.MouseButton.LeftButton)
        QTest.mouseRelease(pane, Qt.MouseButton.LeftButton, keys, stop)
        self.settle()


def at(pane, across, down=0.5):
    """The point at these shares of the plot."""
    plot = pane.plot
    return QPoint(plot.left() + int(across * plot.width()), plot.top() + int(down * plot.height()))
