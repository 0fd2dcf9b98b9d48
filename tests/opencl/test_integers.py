"""Integer samples, from `feed` to the device, and the count of those that are clipped."""

import numpy as np
import pytest
from gnuradio import afterglow
from gnuradio.afterglow.core.commands import Clear
from gnuradio.afterglow.core.samples import SampleBlock
from gnuradio.afterglow.runtime.session import Session
from gnuradio.afterglow.runtime.settings import SessionSettings
from support import analyse, as_floats, assert_matches_model, at_a_limit, bursts, busy, flat, quantised, watch

TYPES = pytest.mark.parametrize("dtype", [np.int16, np.int8, np.uint8])


@TYPES
@pytest.mark.parametrize(("size", "overlap"), [(64, 63 / 64), (1024, 0), (1024, 0.7), (8192, 0.5), (65536, 0)])
def test_integers_match_the_model(device, dtype, size, overlap):
    pairs = quantised(2.2 * busy(20_011 if size == 64 else 300_011), dtype)
    settings = dict(sample_rate=1e6, fft_size=size, overlap=overlap)
    frame = analyse(pairs, 3, size, **settings)
    assert_matches_model(frame, as_floats(pairs), **settings)
    assert frame.clipped_samples == at_a_limit(pairs) > 10


@TYPES
def test_only_the_very_limits_count(device, dtype):
    low = np.iinfo(dtype).min
    high = np.iinfo(dtype).max
    values = [low, low + 1, (low + high) // 2, (low + high) // 2 + 1, high - 1, high]
    pairs = np.array([(i, q) for i in values for q in values] * 1000, dtype)
    assert analyse(pairs, sample_rate=1e6).clipped_samples == (36 - 16) * 1000
    assert analyse(as_floats(pairs), sample_rate=1e6).clipped_samples == 0


@pytest.mark.parametrize("seed", range(8))
def test_types_may_change_at_any_call(device, seed):
    random = np.random.default_rng(seed)
    lengths = random.choice([0, 1, 100, 1023, 1024, 3000, 70_000], 14)
    types = random.choice(["int16", "int8", "uint8", "complex64"], 14)
    pieces = [3 * busy(max(1, length), n)[:length] for n, length in enumerate(lengths)]
    pieces = [each if kind == "complex64" else quantised(each, kind) for each, kind in zip(pieces, types, strict=True)]
    with afterglow.Analyzer(1e6, overlap=0.25) as analyzer:
        for piece in pieces:
            analyzer.feed(piece)
    floats = np.concatenate([each if each.ndim == 1 else as_floats(each) for each in pieces])
    assert_matches_model(analyzer.frame(), floats, sample_rate=1e6, overlap=0.25)
    assert analyzer.frame().clipped_samples == sum(at_a_limit(each) for each in pieces if each.ndim == 2)


def test_arrays_as_users_have_them(device):
    pairs = quantised(3 * busy(150_000), np.int16)
    odd_address = np.frombuffer(b"\0\0" + pairs.tobytes(), np.int16)[1:].reshape(-1, 2)
    odd_bytes = np.frombuffer(b"\0" + (pairs >> 8).astype(np.int8).tobytes(), np.int8)[1:].reshape(-1, 2)
    turned = pairs[:, ::-1].copy()[:, ::-1]
    for given in (odd_address, odd_bytes, turned, np.asfortranarray(pairs), pairs.astype(">i2")):
        frame = analyse(given, sample_rate=1e6)
        np.testing.assert_allclose(frame.average, analyse(as_floats(given), sample_rate=1e6).average, atol=1e-3)
        assert frame.clipped_samples == at_a_limit(given)


@pytest.mark.parametrize("array", [np.zeros((9, 2), "i4"), np.zeros((9, 2), "f4"), np.zeros((2, 9), "i2")])
def test_other_pairs_are_refused(array):
    with pytest.raises(ValueError, match=r"int16, int8 or uint8 of shape \(n, 2\), not"):
        afterglow.Analyzer(1e6).feed(array)


def test_clipping_around_gaps_and_a_clear(device):
    session = Session(SessionSettings(sample_rate=1e6, overlap=0)).open()
    full = np.full((2500, 2), 127, np.int8)
    session.feed(SampleBlock(full))
    session.feed(SampleBlock(full, gap=10))
    assert session.update().traces.clipped_samples == 5000
    session.apply(Clear())
    assert session.update().traces.clipped_samples == 0
    session.feed(SampleBlock(full))
    assert session.update().traces.clipped_samples == 2500
    session.feed(SampleBlock(full[:7], center_frequency=1e9))
    assert session.update().traces.clipped_samples == 7


def test_more_than_2_to_the_32_clipped_samples(device):
    if device.kind != "gpu":
        pytest.skip("takes too long on a CPU")
    full = np.zeros((2**26, 2), np.uint8)
    with afterglow.Analyzer(1e9, overlap=0) as analyzer:
        for _ in range(65):
            analyzer.feed(full)
    assert analyzer.frame().clipped_samples == 65 * 2**26


@pytest.mark.parametrize("types", [["int16"], ["uint8"], ["int8", "int16"]])
def test_captures_of_integers_are_floats(tmp_path, types):
    samples, starts = bursts(4, 3000, 100_000, 1024)
    pieces = [quantised(each, types[n % len(types)]) for n, each in enumerate(np.array_split(samples, 57))]
    trigger = flat(-28, directory=tmp_path, pre=0.02, post=0.02)
    with afterglow.Analyzer(1e6, trigger=trigger) as analyzer:
        for piece in pieces:
            analyzer.feed(piece)
    floats = np.concatenate([*map(as_floats, pieces)])
    events = analyzer.events()
    assert [event[:4] for event in events] == [event[:4] for event in watch(floats, flat(-28), sample_rate=1e6)]
    assert len(events) == len(starts)
    for event in events:
        kept = np.fromfile(event.path.with_suffix(".sigmf-data"), "<c8")
        np.testing.assert_array_equal(kept, floats[max(0, event.sample - 20_000) : event.sample + 20_000])
