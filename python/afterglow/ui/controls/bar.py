"""A row of further controls under the display."""

from collections.abc import Callable

from ..qt import QComboBox, QHBoxLayout, QKeyEvent, QLabel, QLineEdit, QSizePolicy, Qt, QTimer, QToolButton, QWidget

_REFRESH_MILLISECONDS = 100  # as fast as a clock can be read


class Field(QLineEdit):
    """A line to type in, which keeps Return to itself."""

    def keyPressEvent(self, event: QKeyEvent) -> None:
        super().keyPressEvent(event)
        if event.key() in (Qt.Key.Key_Return, Qt.Key.Key_Enter):  # Qt would pass it on, and there it is a command
            event.accept()


class Bar(QWidget):
    """A row of controls that presents itself anew at intervals."""

    def __init__(self) -> None:
        super().__init__()
        self.row = QHBoxLayout(self)
        self.row.setContentsMargins(8, 4, 8, 2)
        self.row.setSpacing(6)
        self.setSizePolicy(QSizePolicy.Policy.Ignored, QSizePolicy.Policy.Fixed)
        timer = QTimer(self)
        timer.timeout.connect(self.present)
        timer.start(_REFRESH_MILLISECONDS)

    def present(self) -> None:
        raise NotImplementedError

    def add_label(self, text: str = "") -> QLabel:
        label = QLabel(text)
        self.row.addWidget(label)
        label.setTextFormat(Qt.TextFormat.PlainText)
        return label

    def add_button(self, text: str, tip: str, act: Callable[[], None], checkable: bool = False) -> QToolButton:
        button = QToolButton()
        self.row.addWidget(button)
        button.setText(text)
        button.setToolTip(tip)
        button.setCheckable(checkable)
        button.setFocusPolicy(Qt.FocusPolicy.NoFocus)  # the keys stay with the plot
        button.clicked.connect(lambda: act())
        return button

    def add_choice(self, texts: list[str], tip: str, act: Callable[[int], None]) -> QComboBox:
        choice = QComboBox()
        self.row.addWidget(choice)
        choice.addItems(texts)
        choice.setToolTip(tip)
        choice.setFocusPolicy(Qt.FocusPolicy.NoFocus)
        choice.activated.connect(act)
        return choice
