"""The form that asks what neither a file's header nor its name tells."""

from collections.abc import Callable
from typing import Any

from ...core import quantities
from ...core.checks import sentence
from ...formats.sample_format import SampleFormat
from .. import qt, theme

_FORMATS = {
    "cf32_le": "cf32: complex floats, from GNU Radio",
    "ci16_le": "ci16: 16-bit integers, from most radios",
    "ci8": "ci8: signed bytes, from a HackRF",
    "cu8": "cu8: unsigned bytes, from rtl_sdr",
    "rf32_le": "rf32: real floats",
    "ri16_le": "ri16: real 16-bit integers",
}
# Those that common radios are run at.
_SAMPLE_RATES = (
    *("48 kS/s", "250 kS/s", "1 MS/s", "1.024 MS/s", "2 MS/s", "2.048 MS/s", "2.4 MS/s", "2.5 MS/s"),
    *("3 MS/s", "4 MS/s", "5 MS/s", "6 MS/s", "8 MS/s", "10 MS/s", "20 MS/s"),
)
_NO_RATE = "Choose the sample rate from the list, or type it. The file cannot be opened without one."


class RawFileForm(qt.QDialog):
    """Asks for a file's format, sample rate and centre. What is left empty comes from the file."""

    def __init__(
        self,
        cause: str,
        window: qt.QWidget,
        use: Callable[[dict[str, Any]], None],
        needs_format: bool,
        needs_rate: bool,
    ) -> None:
        """`cause` says why it asks. `use` gets the answers, by the names of their flags."""
        super().__init__(window)
        self._use = use
        self._needs_rate = needs_rate
        self.setWindowTitle("Describe the samples")
        self.setAttribute(qt.Qt.WidgetAttribute.WA_DeleteOnClose)
        self.message = qt.QLabel(cause)
        self.message.setTextFormat(qt.Qt.TextFormat.PlainText)  # a file's name might look like HTML
        self.message.setWordWrap(True)
        self.format = qt.QComboBox()
        if not needs_format:
            self.format.addItem("As its name or header says", "")
        for name, text in _FORMATS.items():
            self.format.addItem(text, name)
        self.sample_rate = qt.QLineEdit()
        self.common_rates = qt.QComboBox()
        self.common_rates.setLineEdit(self.sample_rate)
        # Completion would make 250 kS/s of a typed 250.
        self.common_rates.setCompleter(None)  # type: ignore[arg-type]
        self.common_rates.setInsertPolicy(qt.QComboBox.InsertPolicy.NoInsert)
        self.common_rates.addItems(_SAMPLE_RATES)
        self.common_rates.setMaxVisibleItems(len(_SAMPLE_RATES))
        self.common_rates.setCurrentIndex(-1)
        self.center_frequency = qt.QLineEdit()
        examples = qt.QLabel("Such as 2.4M and 433.92M. The centre may be left empty.")
        examples.setObjectName("hint")
        standard = qt.QDialogButtonBox.StandardButton
        buttons = qt.QDialogButtonBox(standard.Open | standard.Cancel)
        buttons.accepted.connect(self._submit)
        buttons.rejected.connect(self.reject)

        form = qt.QFormLayout(self)
        form.addRow(self.message)
        form.addRow("Format", self.format)
        form.addRow("Sample rate", self.common_rates)
        form.addRow("Centre", self.center_frequency)
        form.addRow("", examples)
        form.addRow(buttons)

    def _submit(self) -> None:
        typed = {"sample_rate": self.sample_rate.text(), "center_frequency": self.center_frequency.text()}
        try:
            said: dict[str, Any] = {name: quantities.hertz(text) for name, text in typed.items() if text.strip()}
        except ValueError as error:
            self._complain(f"{sentence(error)}.")
            return
        if self._needs_rate and "sample_rate" not in said:
            self._complain(_NO_RATE)
            self.common_rates.setFocus()
            return
        if self.format.currentData():
            said["format"] = SampleFormat.named(self.format.currentData())
        self._use(said)
        self.accept()

    def _complain(self, text: str) -> None:
        self.message.setText(text)
        self.message.setStyleSheet(f"color: {theme.DARK.warning.name()}")
        self.adjustSize()  # the text may need another line
