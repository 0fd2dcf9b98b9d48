"""A row of further controls under the display."""

from collections.abc import Callable

from ..qt import QComboBox, QHBoxLayout, QKeyEvent, QLabel, QLineEdit, QSizePolicy, Qt, QTimer, QToolButton, QWidget

_REFRESH_MILLISECONDS = 100


class Field(QLineEdit):
    def keyPressEvent(self, event: QKeyEvent) -> None:
        super().keyPressEvent(event)
        keep_return(event)


def keep_return(event: QKeyEvent) -> None:
    """Qt passes it on to the parent, where it is a command."""
    if event.key() in (Qt.Key.Key_Return, Qt.Key.Key_Enter):
        event.accept()


class Bar(QWidget):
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
        self.row.addWidget(label := QLabel(text))
        label.setTextFormat(Qt.TextFormat.PlainText)
        return label

    def add_button(self, text: str, tip: str, act: Callable[[], None], checkable: bool = False) -> QToolButton:
        self.row.addWidget(button := QToolButton())
        button.setText(text)
        button.setToolTip(tip)
        button.setCheckable(checkable)
        button.setFocusPolicy(Qt.FocusPolicy.NoFocus)  # the keys stay with the plot
        button.clicked.connect(lambda: act())
        return button

    def add_choice(self, texts: list[str], tip: str, act: Callable[[int], None]) -> QComboBox:
        self.row.addWidget(choice := QComboBox())
        choice.addItems(texts)
        choice.setToolTip(tip)
        choice.setFocusPolicy(Qt.FocusPolicy.NoFocus)
        choice.activated.connect(act)
        return choice
