"""A history file away from its writer: a copy of it alone, and one in a read-only folder."""

import os
import shutil
import sqlite3
import tempfile
from contextlib import closing
from pathlib import Path

import numpy as np
import pytest
from gnuradio import afterglow
from support import script, wait_until

SETTINGS = dict(sample_rate=64e3, fft_size=64, overlap=0)
SECOND = np.full(64_000, 0.1, np.complex64)


def test_a_copy_of_the_file_alone_has_what_was_written_and_says_that_it_is_one(tmp_path, caplog):
    path, copy = tmp_path / "a.afterglow", tmp_path / "copy.afterglow"
    with afterglow.Analyzer(history_file=path, **SETTINGS) as analyzer, afterglow.open_history(path) as live:
        for _ in range(3):
            analyzer.feed(SECOND)
        wait_until(lambda: live.stop == 3)
        assert not caplog.text

        def copy_is_whole():
            # By another process, since closing a file lets go of all of this one's locks on it.
            script(f"import shutil; shutil.copy({str(path)!r}, {str(copy)!r})")
            return afterglow.open_history(copy).stop == 3

        wait_until(copy_is_whole)
    assert "copy.afterglow is incomplete" in caplog.text
    caplog.clear()
    assert afterglow.open_history(shutil.copy(path, tmp_path / "closed.afterglow")).stop == 3 and not caplog.text


def test_a_viewer_does_not_keep_the_writer_from_leaving_one_file(tmp_path):
    path = tmp_path / "a.afterglow"
    with afterglow.Analyzer(history_file=path, **SETTINGS) as analyzer:
        history = afterglow.open_history(path)
        analyzer.feed(SECOND)
        wait_until(lambda: history.stop == 1)
    assert list(tmp_path.iterdir()) == [path] and history.stop == 1


@pytest.mark.skipif(not hasattr(os, "setuid"), reason="needs POSIX permissions")
def test_one_that_another_program_held_open_is_read_from_a_read_only_folder(tmp_path):
    path = tmp_path / "a.afterglow"
    with afterglow.Analyzer(history_file=path, **SETTINGS) as analyzer, closing(sqlite3.connect(path)) as other:
        other.execute("SELECT * FROM about").fetchall()
        analyzer.feed(SECOND)
        analyzer.close()
    with tempfile.TemporaryDirectory() as folder:
        copy = Path(shutil.copy(path, folder))
        copy.chmod(0o444)
        copy.parent.chmod(0o555)
        source = f"""
            import logging, os, sys
            from gnuradio.afterglow import open_history
            logging.basicConfig(stream=sys.stdout)
            if os.getuid() == 0:  # whom no permission binds
                os.setuid(65534)
            print(round(open_history({str(copy)!r}).spectrogram(0, 1, 1).levels.max()))
        """
        assert script(source) == "-20\n"
