"""Kept samples: cuts, slices finer than a row, and the ring that captures share."""

import json
import threading
import tracemalloc

import numpy as np
import pytest
from gnuradio import afterglow, blocks, gr
from gnuradio.afterglow.core.sample_ring import SamplesGone
from gnuradio.afterglow.core.samples import SampleBlock
from gnuradio.afterglow.runtime.session import Session
from gnuradio.afterglow.runtime.settings import SessionSettings
from pytest import approx
from support import as_floats, flat, noise, quantised, tone, wait_until


@pytest.mark.parametrize("seed", range(4))
def test_a_cut_is_the_samples_bit_for_bit(seed):
    random, rate, dtype = np.random.default_rng(seed), 1.3e6, (None, np.int16, np.int8, np.uint8)[seed]
    given = quantised(noise(2_000_000, -10), dtype) if dtype else noise(2_000_000)
    samples, count = as_floats(given) if dtype else given, 0
    with afterglow.Analyzer(rate, center_frequency=5e6, overlap=0, rewind=0.25) as analyzer:
        for piece in np.split(given.copy(), [1000, 700_000, *np.sort(random.integers(700_001, len(given), 9))]):
            analyzer.feed(piece)
            piece[:], count = 1, count + len(piece)
            start, stop = np.sort(random.uniform(max(0, count / rate - 0.25), count / rate, 2))
            cut = analyzer.cut(start, stop)
            assert cut.samples.dtype == np.complex64
            assert cut.samples.tobytes() == samples[round(start * rate) : round(stop * rate)].tobytes()
            assert (cut.sample_rate, cut.center_frequency, cut.time) == approx((rate, 5e6, round(start * rate) / rate))
    assert len(analyzer.cut(count / rate - 0.25, count / rate).samples) == 325_000


def test_kept_samples_take_the_memory_of_their_own_type():
    pairs = quantised(noise(4_000_000), np.int8)
    with afterglow.Analyzer(4e6, overlap=0, waterfall_span=1e4, rewind=1) as analyzer:
        tracemalloc.start()
        analyzer.feed(pairs)
        held, _ = tracemalloc.get_traced_memory()
        tracemalloc.stop()
    assert pairs.nbytes <= held < 1.5 * pairs.nbytes


def test_another_length_makes_no_second_copy_and_a_shorter_one_frees_memory():
    samples = noise(1_000_000)
    with afterglow.Analyzer(1e6, overlap=0, waterfall_span=60, rewind=10) as analyzer:
        tracemalloc.start()
        try:
            for _ in range(12):
                analyzer.feed(samples)
            before, _ = tracemalloc.get_traced_memory()
            tracemalloc.reset_peak()
            for rewind in (10.5, 3):
                analyzer.set_rewind(rewind)
                analyzer.feed(samples)
            after, peak = tracemalloc.get_traced_memory()
        finally:
            tracemalloc.stop()
        assert peak < before + 2 * samples.nbytes and after < before - 5 * samples.nbytes
        assert analyzer.cut(11, 14).samples.tobytes() == np.tile(samples, 3).tobytes()


def test_what_cannot_be_cut_says_what_can():
    session = Session(SessionSettings(sample_rate=1e5, rewind=3)).open()
    for block in (SampleBlock(noise(200_000)), SampleBlock(noise(50_000), gap=50_000)):
        session.feed(block)
    session.feed(SampleBlock(noise(50_000), center_frequency=1e6))
    session.feed(SampleBlock(noise(50_000), utc=1.7e9))
    offered = "samples can be had from 1 to 2 s, from 2.5 to 3 s, from 3 to 4 s"
    causes = {(0.99, 1.5): "outside", (3.5, 4.01): "outside", (1.9, 2.6): "a gap", (2.9, 3.1): "a retune"}
    for times, cause in causes.items():
        with pytest.raises(ValueError, match=f"{cause}.*{offered}"):
            session.past.cut(*times)
    assert session.past.cut(3, 4).center_frequency == 1e6  # a step of the clock is no gap
    with pytest.raises(ValueError, match="no samples are kept; rewind"):
        afterglow.Analyzer(1e6).cut(0, 1)


def test_it_lasts_through_changes_of_size_type_length_and_rate():
    pairs = quantised(noise(100_000, -10), np.int16)
    with afterglow.Analyzer(1e5, rewind=1.5) as analyzer:
        analyzer.feed(pairs)
        analyzer.set_fft_size(64)
        analyzer.set_rewind(9)
        analyzer.feed(floats := noise(100_000))
        assert (analyzer.cut(0, 2).samples == np.concatenate([as_floats(pairs), floats])).all()
        analyzer.set_sample_rate(2e5)
        analyzer.feed(floats)
        assert (analyzer.cut(2.25, 2.5).samples == floats[50_000:]).all() and analyzer.cut(1, 2).sample_rate == 1e5
        analyzer.set_rewind(0)
        with pytest.raises(ValueError, match="no samples are kept"):
            analyzer.cut(2.25, 2.5)


@pytest.mark.parametrize(("rate", "rewind", "cause"), [(1, 3601, "0 to 3600"), (1, -1, "0 to"), (1e12, 9, "memory")])
def test_too_much_is_refused_at_once(rate, rewind, cause):
    with pytest.raises(ValueError, match=f"rewind must be .*{cause}"):
        afterglow.Analyzer(rate, rewind=rewind)


@pytest.mark.parametrize("name", ["a.b", "a.b.sigmf-meta", "a.b.sigmf-data"])
def test_a_saved_cut_is_valid_sigmf(tmp_path, name):
    with afterglow.Analyzer(1e6, center_frequency=433e6, rewind=1) as analyzer:
        analyzer.feed(samples := noise(50_000))
    path = analyzer.cut(0.01, 0.02).save(tmp_path / name)
    assert sorted(each.name for each in tmp_path.iterdir()) == ["a.b.sigmf-data", path.name]
    (saved := pytest.importorskip("sigmf").fromfile(str(path))).validate()
    assert (saved.read_samples() == samples[10_000:20_000]).all()
    assert (
        json.loads(path.read_text())["captures"][0].items()
        >= {"core:frequency": 433e6, "core:global_index": 10_000}.items()
    )
    with pytest.raises(OSError, match=r"Could not write .*missing"):
        analyzer.cut(0.01, 0.02).save(tmp_path / "missing" / name)


def test_slices_finer_than_a_row_are_analysed_afresh_where_samples_are_kept():
    samples = noise(2**21, -60)
    for first in (2**19 + 3072, 2**21 - 2**17 + 3072):
        samples[first : first + 1024] += tone(1024, 0.25, -15)
    with afterglow.Analyzer(1.024e6, overlap=0, waterfall_span=64, rewind=0.5) as analyzer:
        analyzer.feed(samples)
    for detector in ("peak", "average"):
        picture = analyzer.spectrogram(0, 2.048, 2048, detector=detector)
        assert np.flatnonzero(picture.levels[:, 768] > -40).tolist() == [*range(512, 576), 1923]
        assert picture.levels[1923, 768] == approx(-15, abs=0.01) and picture.seen.all()


def test_captures_share_the_ring_and_so_reach_back_before_arming(tmp_path):
    samples = noise(300_000, -60)
    samples[201_000:203_000] += tone(2000, 0.1, -10)
    with afterglow.Analyzer(1e6, rewind=1) as analyzer:
        analyzer.feed(samples[:200_000])
        analyzer.set_trigger(flat(-40, pre=0.1, directory=tmp_path))
        analyzer.feed(samples[200_000:])
    (event,) = analyzer.events()
    captured = np.fromfile(event.path.with_suffix(".sigmf-data"), np.complex64)
    assert (captured == samples[event.sample - 100_000 : event.sample + 5000]).all()
    assert (analyzer.cut(0, 0.3).samples == samples).all()


def test_a_slow_reader_is_told_and_never_given_newer_samples():
    session = Session(SessionSettings(sample_rate=1e6, overlap=0, rewind=0.6)).open()
    session.feed(SampleBlock(noise(600_000)))
    pieces, held = session.past.samples.kept().read(0, 600_000), session.past.samples.kept().copy()
    next(pieces)
    session.feed(SampleBlock(noise(600_000, seed=1)))
    with pytest.raises(SamplesGone):
        next(pieces)
    assert (np.concatenate(list(held.read(0, 600_000))) == noise(600_000)).all()


def test_other_threads_ask_while_a_flowgraph_runs():
    ramp = (np.arange(10_000) / 1e5).astype(np.complex64)
    flowgraph, sink, cuts = gr.top_block(), afterglow.sink_c(1e6, overlap=0, rewind=20), []
    flowgraph.connect(blocks.vector_source_c(ramp.tolist(), True), blocks.throttle(8, 2e6), sink)
    flowgraph.start()
    wait_until(lambda: sink.frame().spectra > 100)

    def ask():
        for _ in range(3):
            now = sink.frame().spectra * 1024 // 10_000 / 100
            cuts.append((sink.cut(now - 0.01, now).samples, sink.spectrogram(0, now, 50).seen.all()))

    threads = [threading.Thread(target=ask) for _ in range(2)]
    for step in ("start", "join"):
        for thread in threads:
            getattr(thread, step)()
    flowgraph.stop()
    flowgraph.wait()
    assert len(cuts) == 6 and all(is_seen and (samples == ramp).all() for samples, is_seen in cuts)
