"""The `afterglow` command with nobody at the keyboard, so that the manual's commands end by themselves."""

import sys

from gnuradio.afterglow.cli import serve, view
from gnuradio.afterglow.cli.main import main
from gnuradio.afterglow.cli.window import Window
from gnuradio.afterglow.ui.qt import QApplication, QTimer

_WINDOW_MILLISECONDS = 300
_WATCH_SECONDS = "2.5"  # longer than the manual's `--learn`


def close_windows_soon():
    run = Window.run

    def run_briefly(window, *arguments):
        QTimer.singleShot(_WINDOW_MILLISECONDS, QApplication.quit)
        return run(window, *arguments)

    Window.run = run_briefly


if __name__ == "__main__":
    arguments = [argument.replace("rtlsdr", "standin") for argument in sys.argv[1:]]
    if arguments[0] == "serve" or any("://" in argument for argument in arguments):
        # Nothing may listen or connect, so only the flags are checked.
        serve.run = print
        view.run = print
    if arguments[:2] == ["watch", "driver=standin"]:
        arguments += ["--duration", _WATCH_SECONDS]
    close_windows_soon()
    sys.exit(main(arguments))
