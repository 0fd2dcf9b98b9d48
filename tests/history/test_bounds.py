"""The history's memory, the memory of a question about it, and the size of its file."""

import gc
import sqlite3
import tracemalloc
from contextlib import closing, contextmanager

import numpy as np
import pytest
from gnuradio import afterglow, blocks, gr
from gnuradio.afterglow.stages.history import writer
from pytest import approx
from support import flat, noise, tone


@contextmanager
def traced():
    """Gives a function for the bytes that Python and numpy have taken since: now, and the most at once."""

    def used():
        gc.collect()
        return tracemalloc.get_traced_memory()

    tracemalloc.start()
    try:
        yield used
    finally:
        tracemalloc.stop()


def history_bytes(analyser, used):
    """What forgetting the history frees. The tests keep the frame's waterfall to one row.

    The analyser must have been made while traced, since a reset also replaces buffers that it began with.
    """
    before, _ = used()
    analyser.reset()
    for number in range(analyser.settings.inputs):
        analyser.frame(number)
    return before - used()[0]


def scan(analyzer, tunings, passes, burst_at):
    """Steps by 1.024 MHz from 100 MHz on, a spectrum of 1 ms at a time. One visit has -20 dBFS, 128 kHz up."""
    quiet = noise(1024, -60)
    for visit in range(tunings * passes):
        analyzer.set_center_frequency(100e6 + visit % tunings * 1.024e6)
        analyzer.feed(quiet + tone(1024, 0.125, -20) if visit == burst_at else quiet)


def strongest(source, stop, low, high):
    """The level of the strongest cell, and the lowest and the highest frequency that have it."""
    picture = source.spectrogram(0, stop, 1, low=low, high=high)
    frequencies = picture.frequencies[picture.levels[0] > picture.levels.max() - 0.01]
    return picture.levels.max(), frequencies.min(), frequencies.max()


@pytest.mark.parametrize("detector", ["peak", "average"])
@pytest.mark.parametrize("kept_in", ["rows", "samples", "file"])
def test_a_question_takes_memory_in_proportion_to_its_answer(tmp_path, detector, kept_in):
    file = afterglow.HistoryFile(tmp_path / "a.afterglow", 0.001)
    settings = {"rows": {}, "samples": dict(rewind=9), "file": dict(history_file=file)}[kept_in]
    with afterglow.Analyzer(1.024e6, **settings) as analyzer:
        analyzer.feed(np.full(3_072_000, 0.1, np.complex64))
    source = afterglow.open_history(file.path) if kept_in == "file" else analyzer
    source.spectrogram(0, 0.01, 100)  # which opens the pipeline
    with traced() as used:
        picture = source.spectrogram(0, 3, 10**6, low=0, high=1, detector=detector)
        _, most = used()
    assert picture.levels.shape == (10**6, 1) and abs(picture.levels[:999_000] + 20).max() < 0.06
    assert most < 80e6  # of which the answer is 13 MB


@pytest.mark.parametrize(("tunings", "passes", "hertz"), [(40, 12, 1), (400, 1, 64e3)])
def test_a_scan_stays_within_history_memory_and_its_burst_keeps_its_level(tunings, passes, hertz):
    """Frequency gives way only where one row for each tuning would not fit."""
    with traced() as used, afterglow.Analyzer(1.024e6, history_memory=10**6, waterfall_span=1e-3) as analyzer:
        scan(analyzer, tunings, passes, burst_at=7)
        level, low, high = strongest(analyzer, 2, 107e6, 108e6)
        assert analyzer.spectrogram(0, 2, 1, low=100e6, high=100e6 + (tunings - 1) * 1.024e6).seen.all()
        assert 300_000 < history_bytes(analyzer, used) < 10**6
    assert level == approx(-20, abs=0.02) and (low, high) == approx((107.296e6, 107.296e6), abs=hertz)


def test_the_newest_rows_stay_fine_and_a_lower_limit_holds_at_once():
    samples = noise(64 * 40_000, -60)
    for spectrum in (5, 39_990):
        samples[64 * spectrum :][:64] += tone(64, 0.125, -20)
    with traced() as used, afterglow.Analyzer(64e3, fft_size=64, overlap=0, waterfall_span=1e-3) as analyzer:
        analyzer.feed(samples)
        analyzer.set_history_memory(10**6)
        levels = analyzer.spectrogram(0, 40, 40_000, low=8e3, high=8.1e3).levels[:, 0]
        assert 300_000 < history_bytes(analyzer, used) < 10**6
    assert levels[[5, 39_990]] == approx(-20, abs=0.05) and (levels[20_000:] > -30).sum() == 1


def test_an_offset_that_keeps_changing_takes_no_more_memory_and_keeps_every_level():
    samples = tone(1024, 0.125, -20)
    offsets = np.append(7.0, np.random.default_rng(0).uniform(-30, 0, 499))
    settings = dict(overlap=0, waterfall_span=1e-3, history_memory=10**6)
    with traced() as used, afterglow.Analyzer(1.024e6, **settings) as analyzer:
        for offset in offsets:
            analyzer.set_level_offset(offset)
            analyzer.feed(samples)
        levels = analyzer.spectrogram(0, 0.5, 500).levels[:, 640]
        assert history_bytes(analyzer, used) < 10**6
    assert (levels > offsets - 20.05).all() and levels.max() == approx(-13, abs=0.05)


def test_all_inputs_share_history_memory():
    flowgraph = gr.top_block()
    source = blocks.vector_source_c([0.1] * 64 * 5000)
    with traced() as used:
        sink = afterglow.sink_c(64e3, inputs=4, fft_size=64, overlap=0, waterfall_span=1e-3, history_memory=2 * 10**6)
        for number in range(4):
            flowgraph.connect(source, (sink, number))
        flowgraph.run()
        pictures = [sink.spectrogram(0, 5, 10, input=number) for number in range(4)]
        assert 10**6 < history_bytes(sink, used) < 2 * 10**6
    assert all(each.levels[:, 32] == approx(-20, abs=0.02) for each in pictures)


@pytest.mark.parametrize("size", [999_999, 1e6 + 0.5, None, "1G"])
def test_a_bad_history_memory_is_refused(size):
    with pytest.raises(ValueError, match="history_memory must be a whole number of bytes from 1,000,000 up"):
        afterglow.Analyzer(1e6, history_memory=size)


@pytest.mark.parametrize("max_bytes", [10**5, 10**6])
def test_a_file_of_many_tunings_stays_within_max_bytes(tmp_path, max_bytes):
    file = afterglow.HistoryFile(tmp_path / "a.afterglow", 0.01, max_bytes)
    for run in range(2):
        with afterglow.Analyzer(1.024e6, history_file=file) as analyzer:
            scan(analyzer, 100, 3, burst_at=None if run else 7)
        assert list(tmp_path.iterdir()) == [file.path] and max_bytes / 4 < file.path.stat().st_size <= max_bytes
    with afterglow.open_history(file.path) as history:
        level, low, high = strongest(history, history.stop, 100e6, 200e6)
        assert history.spectrogram(0, history.stop, 1, low=100e6, high=201e6).seen.all()
    assert level == approx(-20, abs=0.1) and low - 2e5 <= 107.296e6 <= high + 2e5 and high - low < 3e11 / max_bytes


def test_rows_that_give_way_are_all_in_the_coarsest_ones(tmp_path, monkeypatch):
    """Rows of 8.3 ms reach across intervals of 10 ms, so each commit writes some of the last one's again."""
    monkeypatch.setattr(writer, "_EARLY_BYTES", 1)  # so that each feed has a commit of its own
    monkeypatch.setattr(writer, "_MAX_QUEUED_BYTES", 1)
    file = afterglow.HistoryFile(tmp_path / "a.afterglow", 0.01, 100_000)
    with afterglow.Analyzer(100e3, fft_size=8192, history_file=file) as analyzer:
        for piece in noise(100_000, -60).reshape(40, -1):
            analyzer.feed(piece)
    coarsest = "SELECT sum(weight), max(stop) FROM rows WHERE level = (SELECT max(level) FROM rows)"
    with closing(sqlite3.connect(file.path)) as connection:
        seconds, stop = connection.execute(coarsest).fetchone()
    assert seconds == approx(stop) and stop > 0.9


def test_the_oldest_events_make_room_and_the_file_says_so(tmp_path, caplog):
    file = afterglow.HistoryFile(tmp_path / "a.afterglow", max_bytes=10**5)
    pulses = np.tile(np.append(tone(64, 0.125, -20), np.zeros(64)), 5000)
    with afterglow.Analyzer(64e3, fft_size=64, overlap=0, trigger=flat(-30, holdoff=0), history_file=file) as analyzer:
        analyzer.feed(pulses)
    assert file.path.stat().st_size <= 10**5
    with closing(sqlite3.connect(file.path)) as connection:
        count, newest = connection.execute("SELECT count(*), max(time) FROM events").fetchone()
    assert count > 1000 and newest == approx(9.998)
    assert afterglow.open_history(file.path).spectrogram(0, 10, 10).levels[:, 40] == approx(-20, abs=0.1)
    assert f"lacks its {5000 - count:,} oldest events" in caplog.text


def test_a_limit_that_an_existing_file_cannot_meet_is_refused_at_once(tmp_path):
    path = tmp_path / "a.afterglow"
    afterglow.Analyzer(1e6, history_file=path).close()
    with pytest.raises(ValueError, match=r"max_bytes must be at least 524,288 to continue .*a\.afterglow"):
        afterglow.Analyzer(1e6, history_file=afterglow.HistoryFile(path, max_bytes=10**5))
    assert list(tmp_path.iterdir()) == [path]
