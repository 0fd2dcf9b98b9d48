"""A user who listens to a station, as `listening_user.py CASE FOLDER`. It prints the texts of the bar."""

import re
import sys
import threading
import time
from pathlib import Path

import numpy as np
from gnuradio import afterglow, blocks, gr
from gnuradio.afterglow.cli.main import main
from gnuradio.afterglow.ui import markers
from gnuradio.afterglow.ui.box import Box
from gnuradio.afterglow.ui.main_window import Window
from gnuradio.afterglow.ui.qt import QApplication, QFileDialog, QLineEdit, Qt
from relay import free_address
from screen import QTest
from sound_card import played
from support import noise, wait_until
from voices import modulated

RATE = 100e3
CENTER = 145e6
BAND = CENTER + 13e3, CENTER + 29e3  # the station is 1 kHz off its middle
SAMPLES = (
    modulated("fm", RATE, 2, 1000, offset=20e3) + modulated("am", RATE, 2, 600, offset=-30e3) + noise(200_000, -80)
)

case, folder = sys.argv[1], Path(sys.argv[2])
application = QApplication([])


def until(condition):
    wait_until(condition, 120, application.processEvents)


def seconds_heard(pitch):
    """Of the tenths of a second in which that pitch is the strongest."""
    sound = played(folder)
    spectra = np.abs(np.fft.rfft(sound[: len(sound) // 4800 * 4800].reshape(-1, 4800)))
    return np.count_nonzero((spectra.argmax(axis=1) == pitch // 10) & (spectra.max(axis=1) > 300)) / 10


def print_settled_text(widget, tuning):
    """Waits for the tuning and a level near the station's, which the bar lacks for a moment when a recording loops."""
    label = widget.sound_bar.text
    until(lambda: re.match(f"{tuning} MHz, .2[3-9] dBFS", label.text()))
    print(label.text())


def listen_live(widget):
    state = widget.state
    until(lambda: state.frame and state.frame.spectra)
    markers.mark_band(state, *BAND)
    QTest.keyClick(widget, Qt.Key.Key_F9)
    until(lambda: seconds_heard(1000) > 1)
    print_settled_text(widget, "FM at 145.0200")
    markers.mark_band(state, CENTER - 35e3, CENTER - 25e3)
    until(lambda: seconds_heard(600) > 0.5)
    print_settled_text(widget, "AM at 144.9700")
    listener = state.listening.listener
    QTest.keyClick(widget, Qt.Key.Key_F9)
    until(lambda: not listener.is_playing)
    assert not widget.sound_bar.isVisible()


def play_box(widget):
    widget.state.lookback.mark_box(Box(0.25, 1.5, *BAND))
    QTest.keyClick(widget, Qt.Key.Key_F9)
    until(lambda: not widget.state.listening.is_playing)
    widget.sound_bar.present()
    print(widget.sound_bar.text.text())
    QTest.mouseClick(widget.sound_bar.save, Qt.MouseButton.LeftButton)
    name = widget.findChild(QFileDialog).findChild(QLineEdit, "fileNameEdit")
    name.setText(str(folder / "saved.wav"))
    QTest.keyClick(name, Qt.Key.Key_Return)
    until(lambda: not widget.state.listening.is_saving)


def view(use, *arguments):
    def run(window, start, stop):
        window.widget.show()
        start()
        use(window.widget)
        stop()

    Window.run = run
    assert main(["view", *map(str, arguments)]) == 0


def on_a_block():
    flowgraph = gr.top_block()
    sink = afterglow.qt_sink_c(RATE, center_frequency=CENTER)
    flowgraph.connect(blocks.vector_source_c(SAMPLES.tolist(), True), blocks.throttle(8, RATE), sink)
    sink.widget().show()
    flowgraph.start()
    listen_live(sink.widget())
    assert sink.settings.rewind == 0
    QTest.keyClick(sink.widget(), Qt.Key.Key_F9)  # and the program ends while it plays


def on_a_sensor():
    address = free_address()
    analyzer = afterglow.Analyzer(RATE, center_frequency=CENTER, rewind=3, serve=afterglow.Server(address))
    has_ended = threading.Event()

    def feed():
        began = time.monotonic()
        fed = 0
        while not has_ended.wait(began + fed / RATE - time.monotonic()):
            analyzer.feed(SAMPLES[fed % len(SAMPLES) :][:2000])
            fed += 2000

    feeder = threading.Thread(target=feed, daemon=True)
    feeder.start()
    view(listen_live, address)
    has_ended.set()
    feeder.join()
    analyzer.close()


if case == "block":
    on_a_block()
elif case == "sensor":
    on_a_sensor()
else:
    path = afterglow.Cut(SAMPLES, RATE, CENTER, 0.0).save(folder / "air")
    view(*((listen_live, path, "--loop") if case == "playing" else (play_box, path)))
