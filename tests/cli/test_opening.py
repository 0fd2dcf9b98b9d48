"""Opening sources from inside the program's window, and labelling a recording there."""

import json
import threading
import weakref
from unittest import mock

import numpy as np
import pytest
from files import NAME
from gnuradio.afterglow.sources.annotator import Annotator
from gnuradio.afterglow.ui import qt
from gnuradio.afterglow.ui.box import Box
from gnuradio.afterglow.ui.controls.raw_file_form import RawFileForm
from gnuradio.afterglow.ui.main_window import Window
from pytest import approx
from screen import QTest, wait_for_answers
from support import noise, script, tone, wait_until

LEFT = qt.Qt.MouseButton.LeftButton
BURST = Box(0.02, 0.03, 100.2e6, 100.3e6)


@pytest.fixture
def in_window(application, command, monkeypatch, tmp_path):
    """Runs a command with `act(window)` in its event loop. Its folder has a raw recording with one burst."""
    samples = noise(50_000, -50)
    samples[20_000:30_000] += tone(10_000, 0.25, -10)
    samples.tofile(tmp_path / NAME)
    run = Window.run

    def play(act, *arguments):
        failures = []

        def act_and_close(window):
            try:
                act(window)
            except BaseException as error:
                failures.append(error)
            window.widget.hide()
            window.close()

        def run_acting(window, *source):
            qt.QTimer.singleShot(0, lambda: act_and_close(window))
            run(window, *source)

        monkeypatch.setattr(Window, "run", run_acting)
        status, _, errors = command(*arguments)
        if failures:
            raise failures[0]
        assert status == 0, errors
        return errors

    return play


def until(condition):
    def step():
        qt.QApplication.processEvents()
        qt.QApplication.sendPostedEvents(None, qt.QEvent.Type.DeferredDelete)

    wait_until(condition, step=step)
    return condition()


def dialog_of(window, kind):
    return until(lambda: next((each for each in window.widget.findChildren(kind) if each.isVisible()), None))


def choose_file(window, path):
    name = dialog_of(window, qt.QFileDialog).findChild(qt.QLineEdit, "fileNameEdit")
    name.setText(str(path))
    QTest.keyClick(name, qt.Qt.Key.Key_Return)


def drop(window, path):
    data = qt.QMimeData()
    data.setUrls([qt.QUrl.fromLocalFile(str(path))])
    actions = qt.Qt.DropAction.MoveAction | qt.Qt.DropAction.CopyAction
    rest = actions, data, LEFT, qt.Qt.KeyboardModifier.ShiftModifier
    for event in (qt.QDragEnterEvent(qt.QPoint(99, 99), *rest), qt.QDropEvent(qt.QPointF(99, 99), *rest)):
        qt.QApplication.sendEvent(window.widget, event)
        assert event.isAccepted() and event.dropAction() == qt.Qt.DropAction.CopyAction


def frame_of(window, title):
    """The frame of the source with that name, once it has spectra."""
    until(lambda: window.widget.windowTitle() == title and window.widget.state.frame)
    until(lambda: window.widget.state.frame.spectra)
    return window.widget.state.frame


def test_with_no_argument_it_asks_and_the_flags_are_for_the_first_file_only(in_window, tmp_path):
    def act(window):
        window.widget.resize(900, 700)
        QTest.mouseClick(window.widget.open_button, LEFT)
        choose_file(window, tmp_path / NAME)
        assert frame_of(window, NAME).settings.fft_size == 256 and window.widget.width() == 900
        assert window.widget.state.config.direction == "up" and not window.widget.toolbar.record_button
        listener = mock.Mock(is_live=False)
        window.widget.state.listening.listener = listener
        window.widget.perform("open_demo")
        assert frame_of(window, "Afterglow demo").settings.fft_size == 1024 and window.widget.toolbar.record_button
        assert listener.stop.called

    in_window(act, "view", "--fft-size", 256)


def test_a_dropped_file_takes_the_place_of_a_source_whose_memory_is_freed_and_whose_recording_is_whole(
    in_window, tmp_path
):
    def act(window):
        frame_of(window, "Afterglow demo")
        session = weakref.ref(window.widget.state.inputs[0].control)
        samples = weakref.ref(session().past.samples.kept().store)
        drop(window, tmp_path / NAME)
        assert frame_of(window, NAME).settings.center_frequency == 100e6
        until(lambda: not session() and not samples())
        drop(window, tmp_path / "take.sigmf-data")
        assert frame_of(window, "take.sigmf-data").settings.center_frequency == 433.92e6

    in_window(act, "demo", "--scene", "packets", "--record", "take")


def test_the_file_that_is_being_recorded_is_ended_and_opens_whole(in_window, tmp_path):
    def act(window):
        until(lambda: window.widget.state.recording.report.seconds > 0.1)
        drop(window, tmp_path / "take.sigmf-meta")
        frame_of(window, "take.sigmf-meta")
        _, seconds = window.widget.state.lookback.past.extent()
        assert round(seconds * 250e3) * 8 == (tmp_path / "take.sigmf-data").stat().st_size

    in_window(act, "demo", "--scene", "packets", "--record", "take")


def test_a_radio_is_released(stand_in_radio, tmp_path):
    noise(50_000).tofile(tmp_path / NAME)
    source = f"""
        import gc, signal
        from gnuradio.afterglow.cli.main import main
        from gnuradio.afterglow.sources.radio import Radio
        from gnuradio.afterglow.ui.main_window import Window
        from gnuradio.afterglow.ui import qt

        def has_radio():
            return any(type(each) is Radio for each in gc.get_objects())

        def run(window, start, stop, run=Window.run):
            def step():
                if window.widget.windowTitle() != {NAME!r}:
                    print(has_radio())
                    window.widget.perform("open")
                    window.widget.findChild(qt.QFileDialog).fileSelected.emit({NAME!r})
                elif not has_radio():
                    print("released")
                    return window.close()
                qt.QTimer.singleShot(500, step)

            qt.QTimer.singleShot(300, step)
            run(window, start, stop)

        Window.run = run
        signal.alarm(60)
        main(["live", "driver=standin"])
    """
    assert script(source, cwd=tmp_path, **stand_in_radio).split() == ["True", "released"]


def test_a_file_that_cannot_be_opened_leaves_the_source_and_a_bare_one_is_asked_about(in_window, tmp_path):
    (tmp_path / "empty_1000k.cf32").touch()
    tone(500, 0.25).tofile(tmp_path / "short.bin")

    def act(window):
        before = window.widget
        drop(window, tmp_path / "empty_1000k.cf32")
        warning = dialog_of(window, qt.QMessageBox)
        assert warning.text().startswith("empty_1000k.cf32: ") and window.widget is before
        warning.close()
        drop(window, tmp_path / "short.bin")
        form = dialog_of(window, RawFileForm)
        assert form.message.text() == "short.bin: nothing tells its sample format or sample rate."
        form.format.setCurrentIndex(form.format.findData("cf32_le"))
        QTest.keyClicks(form.sample_rate, "\r")
        assert form.message.text().startswith("Choose the sample rate") and form.isVisible()
        QTest.keyClicks(form.sample_rate, "fast\r")
        assert "'fast' is not a number" in form.message.text() and form.isVisible()
        form.sample_rate.selectAll()
        QTest.keyClicks(form.sample_rate, "2M\r")
        frame = frame_of(window, "short.bin")
        assert frame.settings.fft_size == 64 and frame.frequencies[frame.average.argmax()] == 500e3
        window.widget.waterfall.grab()
        assert window.widget.waterfall.read_out(0.5, 0.99)[-1] == "no data: too few samples are left for a spectrum"

    in_window(act, "view", NAME)


def test_a_rate_is_chosen_from_the_list_and_the_terminal_names_the_form(in_window, tmp_path):
    noise(5000).tofile(tmp_path / "bare.cf32")

    def act(window):
        drop(window, tmp_path / "bare.cf32")
        form = dialog_of(window, RawFileForm)
        form.common_rates.setCurrentIndex(form.common_rates.findText("2.048 MS/s"))
        form.findChild(qt.QDialogButtonBox).accepted.emit()
        assert frame_of(window, "bare.cf32").settings.sample_rate == 2.048e6

    assert "2.048 MS/s from the form" in in_window(act, "view")


def test_it_says_what_it_opens_asks_nothing_meanwhile_and_starts_in_the_last_folder(in_window, tmp_path):
    for folder in ("first", "second"):
        (tmp_path / folder).mkdir()
        noise(5000).tofile(tmp_path / folder / f"{folder}_1000k.cf32")

    def folder_of_dialog(window):
        window.widget.perform("open")
        dialog = dialog_of(window, qt.QFileDialog)
        name = dialog.directory().dirName()
        dialog.reject()
        return name

    def act(window):
        assert folder_of_dialog(window) == "first"
        drop(window, tmp_path / "second" / "second_1000k.cf32")
        assert "Opening second_1000k.cf32…" in [each.text() for each in window.widget.findChildren(qt.QLabel)]
        window.widget.perform("open")
        assert not any(each.isVisible() for each in window.widget.findChildren(qt.QFileDialog))
        frame_of(window, "second_1000k.cf32")
        assert folder_of_dialog(window) == "second"

    in_window(act, "view", "first/first_1000k.cf32")


def label(window, text):
    """Labels the burst, and returns what the dialog said."""
    window.widget.state.lookback.mark_box(BURST)
    window.widget.perform("label_box")
    dialog = dialog_of(window, qt.QInputDialog)
    said = dialog.labelText()
    dialog.setTextValue(text)
    dialog.accept()
    wait_for_answers(window.widget)
    return said


def labels_in(path):
    return [each["core:label"] for each in json.loads(path.read_text())["annotations"]]


def test_a_label_joins_the_users_own_and_goes_with_a_cut(in_window, command, tmp_path):
    assert command("cut", NAME, "-o", "own.sigmf-meta")[0] == 0
    path = tmp_path / "own.sigmf-meta"
    metadata = json.loads(path.read_text())
    metadata["global"]["core:author"] = "me"
    metadata["annotations"] = [{"core:sample_start": 40_000, "core:label": "mine", "my:note": [1, 2]}]
    path.write_text(json.dumps(metadata))
    text = '<b>"door" bell</b>'

    def act(window):
        assert "saved in own.sigmf-meta." in label(window, text)
        shown = window.widget.waterfall.shown_annotations()
        assert [each.text for each in shown] == ["mine", text] and shown[1][:4] == approx(BURST._replace(stop=0.031024))
        window.widget.state.lookback.save_box(tmp_path / "part.sigmf-meta")
        wait_for_answers(window.widget)

    in_window(act, "view", path)
    saved = json.loads(path.read_text())
    added = saved["annotations"].pop(0)
    assert saved == metadata and list(added.values())[:5] == [20_000, 11_024, 100.2e6, 100.3e6, text]
    assert labels_in(tmp_path / "part.sigmf-meta") == [text]


def test_a_raw_file_gets_metadata_beside_it_which_shows_when_it_is_opened_again(in_window, tmp_path):
    samples = np.fromfile(tmp_path / NAME)

    def act(window):
        assert [each.text for each in window.widget.state.lookback.past.annotations] == ["first"]
        label(window, "second")

    in_window(lambda window: label(window, "first"), "view", NAME)
    in_window(act, "view", NAME)
    assert labels_in((tmp_path / NAME).with_suffix(".sigmf-meta")) == ["first", "second"]
    assert np.fromfile(tmp_path / NAME).tobytes() == samples.tobytes()


def test_labels_that_wait_for_a_slow_one_are_all_saved(in_window, tmp_path, monkeypatch):
    is_free = threading.Event()
    add = Annotator.add
    monkeypatch.setattr(Annotator, "add", lambda *arguments: is_free.wait(60) and add(*arguments))

    def act(window):
        for text in "abc":
            window.widget.state.lookback.mark_box(BURST)
            window.widget.perform("label_box")
            dialog = dialog_of(window, qt.QInputDialog)
            dialog.setTextValue(text)
            dialog.accept()
        is_free.set()
        wait_for_answers(window.widget)

    in_window(act, "view", NAME)
    assert labels_in((tmp_path / NAME).with_suffix(".sigmf-meta")) == list("abc")


def test_words_in_a_files_name_do_not_change_what_the_form_asks(in_window, tmp_path):
    noise(5000).tofile(tmp_path / "sample format test.cf32")

    def act(window):
        drop(window, tmp_path / "sample format test.cf32")
        form = dialog_of(window, RawFileForm)
        assert form.format.currentText() == "As its name or header says"
        form.reject()

    in_window(act, "view")


def test_metadata_that_a_flag_overrules_is_left_alone(in_window, command, tmp_path):
    assert command("cut", NAME, "-o", "own.sigmf-meta")[0] == 0

    def act(window):
        label(window, "wrong")
        assert "The label is not saved" in window.widget.status.warnings

    in_window(act, "view", "own.sigmf-meta", "--center-frequency", "100.1M")
    assert labels_in(tmp_path / "own.sigmf-meta") == []
