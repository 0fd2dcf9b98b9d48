"""The window while nothing is open."""

from .. import qt, theme
from ..link import SourceOpener

_HINT = "Or drop one here: SigMF, WAV or raw samples, a sweep log or a history file.\nFor a radio, run: afterglow live"


class Welcome(qt.QWidget):
    """Offers to open a recording or the demo."""

    def __init__(self, opener: SourceOpener) -> None:
        super().__init__()
        self.setWindowTitle("Afterglow")
        self.setAttribute(qt.Qt.WidgetAttribute.WA_StyledBackground)
        self.setStyleSheet(theme.STYLE_SHEET)
        self.open_button = qt.QPushButton("Open a recording…")
        self.open_button.setDefault(True)
        self.open_button.setShortcut(qt.QKeySequence("Ctrl+O"))
        self.open_button.clicked.connect(lambda: opener.choose_file())  # without the signal's argument
        self.demo_button = qt.QPushButton("Open the demo")
        self.demo_button.clicked.connect(lambda: opener.open_demo())
        hint = qt.QLabel(_HINT)
        hint.setObjectName("hint")
        hint.setAlignment(qt.Qt.AlignmentFlag.AlignCenter)

        column = qt.QVBoxLayout(self)
        column.setSpacing(14)
        column.addStretch()
        for part in (self.open_button, hint, self.demo_button):
            column.addWidget(part, alignment=qt.Qt.AlignmentFlag.AlignHCenter)
        column.addStretch()
