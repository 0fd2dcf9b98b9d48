"""The past keeps the levels that it was measured with, however and whenever it is asked for."""

import gc
import weakref

import numpy as np
import pytest
from gnuradio import afterglow
from gnuradio.afterglow import opencl
from gnuradio.afterglow.core.commands import Configure
from gnuradio.afterglow.core.samples import SampleBlock
from gnuradio.afterglow.runtime.session import Session
from gnuradio.afterglow.runtime.settings import SessionSettings
from pytest import approx
from support import noise, tone

RATE = 1.024e6
CHANGES = {
    "band": (-300e3, -200e3),
    "correction": [(-1e6, 12), (1e6, 12)],
    "level_offset": 30,
    "fft_size": 64,
    "window": "rectangular",
    "overlap": 0,
    "center_frequency": 100e3,
    "sample_rate": 2 * RATE,
    "resolution_bandwidth": 100,
    "sweep": (-400e3, 400e3),
}


def with_burst(seed=0):
    """Half a second, with 4 ms of -20 dBFS at 128 kHz in its middle."""
    samples = noise(2**19, -60, seed)
    samples[2**18 :][:4096] += tone(4096, 0.125, -20)
    return samples


def peaks(source, rows, stop=0.5):
    """Each frequency's highest level."""
    picture = source.spectrogram(0, stop, rows, low=-500e3, high=500e3)
    return picture.frequencies, picture.levels.max(axis=0)


@pytest.mark.parametrize("keyword", CHANGES)
def test_a_later_change_leaves_it_alone_at_every_resolution(keyword):
    with afterglow.Analyzer(RATE, rewind=5) as analyzer:
        analyzer.feed(with_burst())
        getattr(analyzer, f"set_{keyword}")(CHANGES[keyword])
        analyzer.feed(noise(2**18, -60))
        frequencies, coarse = peaks(analyzer, 10)
        _, fine = peaks(analyzer, 1000)
        times = analyzer.spectrogram(0, 0.5, 1000, low=120e3, high=140e3).levels.max(axis=1) > -30
    assert fine == approx(coarse, abs=0.02)
    assert (fine.max(), frequencies[fine > fine.max() - 0.1].mean()) == approx((-20, 128e3), rel=0.07, abs=0.02)
    assert np.flatnonzero(times) == approx(515.5, abs=5.5)  # finer than its row of 5 ms


def test_each_stretch_keeps_its_offset_and_correction_in_the_frame_the_history_and_the_file(tmp_path):
    file = afterglow.HistoryFile(tmp_path / "a.afterglow", interval=0.064)
    with afterglow.Analyzer(RATE, rewind=5, history_file=file, level_offset=-7) as analyzer:
        analyzer.feed(with_burst())
        analyzer.set_level_offset(10)
        analyzer.feed(with_burst())
        analyzer.set_correction([(0, 5), (1e6, 5)])
        analyzer.feed(with_burst())
    expected = [-27, -10, -5]
    frame = analyzer.frame()
    thirds = np.floor(frame.waterfall_times / 0.512)
    assert [frame.waterfall[thirds == third].max() for third in range(3)] == approx(expected, abs=0.02)
    with afterglow.open_history(file.path) as history:
        for source, rows in ((analyzer, 3), (analyzer, 3000), (history, 3), (history, 3000)):
            levels = source.spectrogram(0, 1.536, rows).levels
            assert levels.reshape(3, -1).max(axis=1) == approx(expected, abs=0.06)
        stretches = history.calibrations()
    assert [each[2:] for each in stretches] == [(-7, ()), (10, ()), (10, ((0, 5), (1e6, 5)))]
    assert np.ravel([each[:2] for each in stretches]) == approx([0, 0.512, 0.512, 1.024, 1.024, 1.536], abs=0.002)


def test_a_mean_over_two_offsets_is_that_of_their_powers():
    with afterglow.Analyzer(RATE, overlap=0, level_offset=-900) as analyzer:
        analyzer.feed(tone(2**17, 0.125, -20))
        analyzer.set_level_offset(900)
        analyzer.feed(tone(2**17, 0.125, -20))
    assert analyzer.spectrogram(0, 0.256, 2, detector="average").levels[:, 640] == approx([-920, 880], abs=0.02)
    assert analyzer.spectrogram(0, 0.256, 1, detector="average").levels[0, 640] == approx(876.99, abs=0.02)


def test_a_sweep_keeps_its_offsets_within_a_pass():
    with afterglow.Analyzer(RATE, sweep=(0, 2e6)) as analyzer:
        for center, offset in ((0.5e6, 0), (1.5e6, 10)):
            analyzer.set_center_frequency(center)
            analyzer.set_level_offset(offset)
            analyzer.feed(tone(2**15, 0.125, -20))
    levels = analyzer.spectrogram(0, 0.064, 1).levels[0]
    assert (levels[:1000].max(), levels[1000:].max()) == approx((-20, -10), abs=0.02)


@pytest.mark.parametrize("rows", [10, 1000])
def test_samples_of_a_radio_that_settles_never_come_back(rows):
    with afterglow.Analyzer(RATE, rewind=5, settle_time=0.1) as analyzer:
        analyzer.feed(noise(102_400, -60))
        analyzer.set_center_frequency(50e3)
        analyzer.feed(np.concatenate([tone(102_400, 0.125, -20), noise(307_200, -60)]))
    picture = analyzer.spectrogram(0, 0.5, rows)
    assert picture.levels.max() < -60 and not picture.seen[rows // 5 : 2 * rows // 5].any()
    with pytest.raises(ValueError, match=r"a gap or a retune lies there.*from 0\.2 to 0\.5 s"):
        analyzer.cut(0.15, 0.3)


@pytest.mark.parametrize("before", range(0, 5000, 700))
def test_a_burst_just_after_a_new_band_is_kept_although_the_band_was_filled_from_the_past(before):
    with afterglow.Analyzer(RATE, rewind=5, fft_size=64, waterfall_span=50) as analyzer:
        analyzer.feed(noise(100_000 + 10 * before, -60))
        analyzer.set_band((100e3, 156e3))
        analyzer.feed(np.concatenate([noise(200, -60), tone(2000, 0.125, -20), noise(100_000, -60)]))
    assert analyzer.spectrogram(0, 1, 1).levels.max() == approx(-20, abs=0.05)


def test_a_new_band_fills_the_waterfall_only_back_to_the_last_change_of_offset():
    with afterglow.Analyzer(RATE, rewind=5) as analyzer:
        analyzer.feed(with_burst())
        analyzer.set_level_offset(10)
        analyzer.feed(with_burst())
        analyzer.set_band((100e3, 156e3))
        frame = analyzer.frame()
    is_older = frame.waterfall_times < 0.511
    assert frame.waterfall[is_older].max() == approx(-20, abs=0.05) and set(frame.waterfall_spans[is_older]) == {RATE}
    assert set(frame.waterfall_spans[~is_older]) == {RATE / 8} and frame.waterfall[~is_older].max() > -15


def test_one_pipeline_answers_every_question(monkeypatch):
    with afterglow.Analyzer(RATE, rewind=5) as analyzer:
        analyzer.feed(with_burst())
        opened = []
        open_pipeline = opencl.open_pipeline
        monkeypatch.setattr(opencl, "open_pipeline", lambda *target: opened.append(target) or open_pipeline(*target))
        answers = [(peaks(analyzer, 1000)[1], analyzer.cut(0.2, 0.3, 100e3, 150e3).samples) for _ in range(3)]
    assert len(opened) == 1
    assert all((levels == answers[0][0]).all() and (cut == answers[0][1]).all() for levels, cut in answers)


def test_a_live_stream_keeps_no_spare_pipeline_of_a_size_that_it_has_left(monkeypatch):
    session = Session(SessionSettings(sample_rate=RATE, rewind=5, on_overload="wait"), real_time=True).open()
    session.start()
    try:
        samples = with_burst()
        while len(samples):
            samples = samples[session.feed(SampleBlock(samples)) :]
        opened = weakref.WeakSet()
        open_pipeline = opencl.open_pipeline

        def noting(*target):
            opened.add(pipeline := open_pipeline(*target))
            return pipeline

        def sizes_after_a_cut():
            session.past.cut(0.2, 0.3, 100e3, 150e3)
            gc.collect()
            return {pipeline.layout.bins for pipeline in opened}

        monkeypatch.setattr(opencl, "open_pipeline", noting)
        assert sizes_after_a_cut() == {1024}
        session.apply(Configure({"fft_size": 64}))
        assert 1024 not in sizes_after_a_cut()
    finally:
        session.stop()
