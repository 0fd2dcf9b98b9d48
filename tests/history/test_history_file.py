"""The history file: what it holds, how it is continued and bounded, and what is refused."""

import shutil
import sqlite3
import subprocess
import sys
from contextlib import closing
from unittest import mock

import numpy as np
import pytest
from gnuradio import afterglow, blocks, gr
from gnuradio.afterglow.past.database import Database
from gnuradio.afterglow.runtime.history_file import HistoryControl
from gnuradio.afterglow.stages.detector.emission import emission_report
from gnuradio.afterglow.stages.history import writer
from pytest import approx
from support import ROOT, damaged, environment, flat, noise, script, tone, wait_until

FAST = dict(sample_rate=64e3, center_frequency=1e6, fft_size=64, overlap=0)
STORED = ROOT / "tests" / "stored" / "history-1.afterglow"


def scene(seconds, bursts):
    """With one spectrum of -20 dBFS at 1.008 MHz, at each of those milliseconds."""
    samples = noise(64_000 * seconds, -50)
    for burst in bursts:
        samples[64 * burst :][:64] += tone(64, 1 / 8, -20)
    return samples


def record(file, samples, pieces=1, **settings):
    committing_each_piece = mock.patch.object(writer, "_MAX_QUEUED_BYTES", 1)
    with committing_each_piece, afterglow.Analyzer(history_file=file, **FAST | settings) as analyzer:
        for piece in np.array_split(samples, pieces):
            analyzer.feed(piece)
            analyzer.frame()
    return analyzer


def query(path, statement):
    with closing(sqlite3.connect(path)) as connection, connection:
        return connection.execute(statement).fetchall()


@pytest.mark.parametrize(("pieces", "span"), [(1, 5), (77, 7), (77, 300)])
def test_it_holds_a_row_of_peak_and_mean_per_interval(tmp_path, pieces, span):
    path, samples = tmp_path / "a night?#%20.afterglow", scene(40, [2500, 31_400])
    analyzer = record(
        afterglow.HistoryFile(path), samples, pieces, trigger=flat(-20), level_offset=10, waterfall_span=span
    )
    assert list(tmp_path.iterdir()) == [path] and query(path, "SELECT count(*) FROM rows WHERE level = 0") == [(40,)]
    events = [approx((time, 1.008e6, -10, 64_000 * time), abs=0.05) for time in (2.5, 31.4)]
    assert query(path, "SELECT * FROM events") == events
    with afterglow.open_history(path) as history:
        assert (history.start, history.stop) == approx((0, 40))
        for rows, detector in [(40, "peak"), (40, "average"), (10, "peak"), (10, "average"), (1, "average")]:
            ours, wanted = (each.spectrogram(0, 40, rows, detector=detector) for each in (history, analyzer))
            tolerance = 0.06 if detector == "peak" else 0.15
            if span == 5 or detector == "average":
                assert ours.levels[rows * 5 // 8 :] == approx(wanted.levels[rows * 5 // 8 :], abs=tolerance)
            assert ours.frequencies == approx(wanted.frequencies) and ours.seen.all()
        levels = history.spectrogram(0, 40, 40, low=1.008e6, high=1.0081e6).levels[:, 0]
        assert np.flatnonzero(levels > -20).tolist() == [2, 31] and levels.max() == approx(-10, abs=0.1)


def test_it_is_continued_after_a_gap_whatever_has_changed(tmp_path):
    path = tmp_path / "a.afterglow"
    record(path, scene(3, [500]))
    record(afterglow.HistoryFile(path, 0.5), scene(2, [1200]), center_frequency=1.016e6, level_offset=5)
    with afterglow.open_history(path) as history:
        picture = history.spectrogram(0, history.stop, round(2 * history.stop), low=0.9e6, high=1.1e6)
    seen = picture.seen.any(axis=1)
    assert seen[:6].all() and not seen[6] and seen[-4:].all() and seen.sum() == 10
    for row, frequency, level in ((0, 1.008e6, -20), (-2, 1.024e6, -15)):
        found = picture.frequencies[picture.levels[row].argmax()], picture.levels[row].max()
        assert found == approx((frequency, level), abs=0.1)


def test_the_setter_and_a_reset_begin_runs(tmp_path):
    path = tmp_path / "a.afterglow"
    with afterglow.Analyzer(**FAST) as analyzer:
        analyzer.feed(scene(2, []))
        analyzer.set_history_file(afterglow.HistoryFile(path))
        analyzer.feed(scene(1, []))
        analyzer.reset()
        analyzer.feed(scene(1, []))
        analyzer.set_history_file(None)
        analyzer.feed(scene(1, []))
        assert list(tmp_path.iterdir()) == [path]
    first, second = query(path, "SELECT start, stop FROM rows WHERE level = 0 ORDER BY start")
    assert first == approx((2, 3), abs=0.006) and second[0] >= 4 and second[1] - second[0] == approx(1)


def test_a_flowgraph_lets_go_of_it_and_takes_it_up_again(tmp_path):
    path, flowgraph, source = tmp_path / "a.afterglow", gr.top_block(), blocks.vector_source_c(scene(1, []).tolist())
    flowgraph.connect(source, afterglow.sink_c(history_file=path, **FAST))
    for runs in (1, 2):
        source.rewind()
        flowgraph.run()
        assert list(tmp_path.iterdir()) == [path]
        assert query(path, "SELECT sum(weight) FROM rows WHERE level = 0")[0][0] == approx(runs, abs=0.01)


def test_past_max_bytes_the_oldest_rows_merge_and_no_burst_is_lost(tmp_path):
    path, bursts = tmp_path / "a.afterglow", [3, 7777, 20_001, 59_000]
    record(afterglow.HistoryFile(path, 0.01, max_bytes=200_000), scene(60, bursts), 30)
    assert 100_000 < path.stat().st_size <= 200_000
    with afterglow.open_history(path) as history:
        picture = history.spectrogram(0, 60, 6000)
        assert (history.start, history.stop) == approx((0, 60)) and picture.seen.all()
    assert query(path, "SELECT sum(weight) FROM rows WHERE level = 5") == [approx((60,))]
    levels = picture.levels[:, 40]
    assert levels[np.array(bursts) // 10] == approx(-20, abs=0.1)
    assert (levels[5000:] > -30).sum() == 1 and 1 < (levels[:500] > -30).sum() < 100


def test_after_a_kill_it_opens_and_others_could_read_it_meanwhile(tmp_path):
    path = tmp_path / "a.afterglow"
    source = f"""if True:
        import time, numpy as np
        from gnuradio import afterglow
        analyzer = afterglow.Analyzer(history_file=afterglow.HistoryFile({str(path)!r}, 60), **{FAST})
        analyzer.feed(np.full(96_000, 0.1))
        print(flush=True)
        time.sleep(100)"""
    with subprocess.Popen([sys.executable, "-c", source], env=environment(), stdout=subprocess.PIPE) as child:
        try:
            child.stdout.readline()
            with afterglow.open_history(path) as history:
                wait_until(lambda: history.stop == 1.5)
            with pytest.raises(ValueError, match=r"a\.afterglow.*another analyser is writing"):
                afterglow.Analyzer(history_file=path, **FAST)
        finally:
            child.kill()
    with afterglow.open_history(path) as history:
        assert history.spectrogram(0, 1.5).levels.max(axis=1) == approx(-20, abs=0.1)
    record(path, scene(1, []))
    assert list(tmp_path.iterdir()) == [path]


def test_two_writers_in_one_program_are_refused_also_through_a_link(tmp_path):
    path, link = tmp_path / "a.afterglow", tmp_path / "link"
    link.symlink_to(path)
    with afterglow.Analyzer(history_file=path, **FAST), afterglow.Analyzer(**FAST) as second:
        for name in (path, link):
            with pytest.raises(ValueError, match="another analyser is writing"):
                second.set_history_file(name)
        assert second.settings.history_file is None


@pytest.mark.parametrize("kind", ["text", "database", "newer", "cut", "overwritten"])
def test_other_files_are_refused_by_name_and_left_untouched(tmp_path, kind):
    path = tmp_path / "other.afterglow"
    record(afterglow.HistoryFile(path, 0.01), scene(4, []))
    data = path.read_bytes()
    if kind == "newer":
        query(path, "PRAGMA user_version = 3")
    elif kind == "overwritten":
        path.write_bytes(data[: len(data) // 2] + b"\xff" * (len(data) - len(data) // 2))
    else:
        path.write_bytes({"text": b"notes\n" * 50, "database": b"", "cut": data[: len(data) // 2]}[kind])
        kind == "database" and query(path, "CREATE TABLE rows (a)")
    before = path.read_bytes()
    cause = {"newer": "version 3", "cut": "damaged", "overwritten": "damaged"}.get(kind, "not a history file")
    for use in (lambda: record(path, scene(1, [])), lambda: afterglow.open_history(path).spectrogram(0, 4)):
        with pytest.raises(ValueError, match=f"other.afterglow.*{cause}"):
            use()
    assert path.read_bytes() == before and list(tmp_path.iterdir()) == [path]


def test_a_damaged_file_is_read_or_refused(tmp_path):
    for data in damaged(STORED.read_bytes(), 150):
        (path := tmp_path / "a.afterglow").write_bytes(data)
        try:
            with afterglow.open_history(path) as history:
                assert history.spectrogram(history.start, history.stop, 20).levels.shape[0] == 20
        except ValueError as error:
            assert "a.afterglow" in str(error) or "stop must be" in str(error)


def test_a_full_disk_gives_one_error_and_the_analysis_goes_on(tmp_path):
    source = f"""
        import logging, resource, signal, sys, support
        from gnuradio import afterglow
        from gnuradio.afterglow.stages.history import writer
        writer._MAX_QUEUED_BYTES = 1  # so that each piece is committed
        logging.basicConfig(stream=sys.stdout)
        analyzer = afterglow.Analyzer(history_file=afterglow.HistoryFile("a.afterglow", 0.005), **{FAST})
        signal.signal(signal.SIGXFSZ, signal.SIG_IGN)
        resource.setrlimit(resource.RLIMIT_FSIZE, (2**20, 2**20))
        for _ in range(40):
            analyzer.feed(support.noise(64_000))
            analyzer.frame()
        analyzer.close()
        print(analyzer.frame().spectra, afterglow.open_history("a.afterglow").stop >= 1)
    """
    error, result = script(source, cwd=tmp_path).splitlines()
    assert "a.afterglow is no longer written: disk" in error and result == "40000 True"


@pytest.mark.parametrize(
    "arguments", [("",), (3,), ("a", 0), ("a", np.inf), ("a", 1, 5), ("a", 1, 1e6 + 0.5), ("a", "1")], ids=str
)
def test_bad_arguments_are_refused(arguments):
    with pytest.raises(ValueError, match=f"^{('path', 'interval', 'max_bytes')[len(arguments) - 1]} must be"):
        afterglow.HistoryFile(*arguments)


def test_a_missing_file_or_folder_is_named(tmp_path):
    with pytest.raises(ValueError, match=r"a\.afterglow.*no such file"):
        afterglow.open_history(tmp_path / "a.afterglow")
    with pytest.raises(ValueError, match="folder does not exist"):
        afterglow.Analyzer(history_file=tmp_path / "missing" / "a.afterglow", **FAST)
    assert not list(tmp_path.iterdir())


def test_version_1_opens_and_is_continued(tmp_path):
    """It holds `scene(20, [2500])`, with a mask at -30 dBFS."""
    path = shutil.copy(STORED, tmp_path)
    for _ in range(2):
        with afterglow.open_history(path) as history:
            picture = history.spectrogram(0, 20, 20)
            assert np.unravel_index(picture.levels.argmax(), (20, 64)) == (2, 40) and picture.seen.all()
            assert (picture.levels.max(), picture.frequencies[40]) == approx((-20, 1.008e6), abs=0.1)
            assert history.spectrogram(4, 20, 1, detector="average").levels == approx(-65.04, abs=0.15)
        record(path, scene(1, []))
    assert query(path, "SELECT time FROM events") == [(2.5,)]
    old, new = afterglow.open_history(path).calibrations()
    assert (old, new[2:]) == ((0, 20, 0, None), (0, ())) and query(path, "PRAGMA user_version") == [(2,)]


def test_version_1_keeps_its_offset_when_it_is_continued_with_another(tmp_path):
    path = shutil.copy(STORED, tmp_path)
    query(path, "UPDATE about SET level_offset = -7.5")
    record(path, scene(1, [500]), level_offset=30)
    with afterglow.open_history(path) as history:
        for start, stop, level in ((0, 20, -27.5), (21, history.stop, 10)):
            assert history.spectrogram(start, stop, 1).levels.max() == approx(level, abs=0.1)


def test_version_2_opens_and_is_continued(tmp_path):
    """It holds `scene(4, [2500])` twice: as it is, and with an offset of 10 dB and a correction of 3 dB."""
    path = shutil.copy(STORED.with_name("history-2.afterglow"), tmp_path)
    for _ in range(2):
        with afterglow.open_history(path) as history:
            levels = history.spectrogram(0, 8, 8).levels
            assert levels[[2, 6], 40] == approx([-20, -7], abs=0.1) and (levels > -19).sum() < 5
            assert history.calibrations()[:2] == [(0, 4, 0, ()), (4, 8, 10, ((9e5, 3), (11e5, 3)))]
        record(path, scene(1, []))
    assert [query(path, f"SELECT count(*) FROM {table}") for table in ("events", "emissions")] == [[(2,)], [(2,)]]


def test_the_display_tells_of_corrections_that_differ_and_knows_the_time_that_was_watched(tmp_path):
    control = HistoryControl(Database(STORED.with_name("history-2.afterglow")))
    (first,) = control.past.stretches(0, 4, control.settings)
    (second,) = control.past.stretches(4, 8, control.settings)
    (both,) = control.past.stretches(0, 8, control.settings)
    assert [bool(each.update.settings.correction) for each in (first, second)] == [False, True]
    assert not (first.update.remark or second.update.remark) and "correction changed" in both.update.remark
    assert emission_report(control.update()).coverage[:, 4].sum() == approx(8)
