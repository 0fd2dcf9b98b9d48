"""The Record button and its key."""

import errno

import pytest
from gnuradio.afterglow.formats.growing_pair import GrowingPair
from gnuradio.afterglow.ui.qt import QMessageBox, Qt
from screen import QTest
from support import noise

SAMPLES = noise(300_000)


@pytest.fixture
def shown(bench, tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    shown = bench(rewind=0.1)
    shown.play(SAMPLES[:200_000])
    return shown


def wait_for_disk(shown):
    shown.session.drain_recording()
    shown.settle()


def test_it_begins_with_what_has_just_happened_and_shows_time_and_size_while_frozen(shown, tmp_path):
    button = shown.widget.toolbar.record_button
    shown.press(Qt.Key.Key_Space)
    shown.click(button)
    shown.play(SAMPLES[200_000:])
    wait_for_disk(shown)
    assert "Stop" in button.text() and "Recording 0.2 s, 1.6 MB" in shown.widget.status.warnings
    QTest.keyClick(shown.widget, Qt.Key.Key_R, Qt.KeyboardModifier.ControlModifier)
    wait_for_disk(shown)
    (data,) = tmp_path.glob("*.sigmf-data")
    assert data.read_bytes() == SAMPLES[100_000:].tobytes() and "Record" in button.text() and not button.isChecked()
    assert shown.widget.status.warnings.startswith(f"Recorded 0.2 s, 1.6 MB as {data.stem}.sigmf-meta in {tmp_path}")


def test_each_press_has_a_file_of_its_own_in_the_chosen_folder(shown, tmp_path):
    (folder := tmp_path / "takes").mkdir()
    shown.use_file("record_folder", folder)
    for _ in range(4):
        shown.click(shown.widget.toolbar.record_button)
        wait_for_disk(shown)
    assert [each.stat().st_size for each in folder.glob("*.sigmf-data")] == [800_000, 800_000]


def test_a_folder_that_has_gone_is_named_and_the_button_stays_up(shown, tmp_path):
    shown.widget.state.recording.folder = tmp_path / "gone"
    shown.click(shown.widget.toolbar.record_button)
    assert "Cannot record in" in shown.widget.status.warnings and not shown.widget.toolbar.record_button.isChecked()


def test_a_full_disk_stops_it_with_a_message(shown, tmp_path, monkeypatch):
    def refuse(*arguments):
        raise OSError(errno.ENOSPC, "No space left on device")

    shown.click(shown.widget.toolbar.record_button)
    wait_for_disk(shown)
    monkeypatch.setattr(GrowingPair, "append", refuse)
    shown.play(SAMPLES[200_000:])
    wait_for_disk(shown)
    text = shown.widget.findChild(QMessageBox).text()
    assert text.startswith("The recording has stopped, because the disk is full: recorded 0.1 s, 800 kB as")
    assert shown.sink.settings.record is None and not shown.widget.toolbar.record_button.isChecked()
