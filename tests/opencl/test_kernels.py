"""Both kernel shapes against the model, on every device."""

import dataclasses
import math
import shutil
import sys

import numpy as np
import pyopencl as cl
import pytest
from gnuradio import afterglow
from gnuradio.afterglow.core.settings import FFT_SIZES
from gnuradio.afterglow.core.windows import WINDOWS
from gnuradio.afterglow.opencl import cpu, gpu, program
from pytest import approx
from support import TRACES, analyse, assert_matches_model, busy, noise, run, tone


def check(samples, cuts=5, seed=0, **settings):
    frame = analyse(samples, cuts, seed, **settings)
    assert_matches_model(frame, samples, **settings)
    return frame


@pytest.mark.parametrize("size", FFT_SIZES)
def test_every_size_and_window(device, size):
    samples = busy(max(40_000, 5 * size) + 17, seed=size)
    for seed, window in enumerate(WINDOWS):
        overlap = (0, 0.5, 0.7)[seed % 3]
        check(samples, 4, seed, sample_rate=1e5, fft_size=size, window=window, overlap=overlap)


@pytest.mark.parametrize("size", [256, 1024, 8192])
def test_other_peoples_hardware(device, use_device, size):
    """The other vector width on a CPU, and a laptop's limits on a GPU."""
    width = 8 if device.vector_width >= 16 else 16
    use_device(dataclasses.replace(device, vector_width=width, local_memory=32 * 1024, compute_units=3))
    check(busy(200_001), sample_rate=1e6, fft_size=size, overlap=0.5)


@pytest.mark.parametrize(("size", "items", "kibibytes"), [(4096, 16, 16), (65536, 16, 16), (65536, 64, 32)])
def test_a_small_gpu(device, use_device, size, items, kibibytes):
    if device.shape != "gpu":
        pytest.skip("is about the GPU's shape")
    use_device(dataclasses.replace(device, max_group=items, local_memory=1024 * kibibytes, compute_units=1))
    check(busy(200_001), sample_rate=1e6, fft_size=size, overlap=0.5)


def test_work_groups_keep_to_each_kernels_own_limit(device, monkeypatch):
    launch = cl.enqueue_nd_range_kernel
    limits = {"transform": 48, "accumulate": 96, "merge": 40}

    launched = set()

    def checked(queue, kernel, items, group, **keywords):
        launched.add(kernel.function_name)
        assert math.prod(group) <= limits.get(kernel.function_name, 256), kernel.function_name
        return launch(queue, kernel, items, group, **keywords)

    monkeypatch.setattr(program.Program, "max_group", lambda _, name: limits.get(name, 256))
    monkeypatch.setattr(cl, "enqueue_nd_range_kernel", checked)
    check(busy(50_000), sample_rate=1e6, fft_size=2048, overlap=0)
    assert "merge" in launched
    limits["merge"] = 12
    with pytest.raises(RuntimeError, match="hold 12 items, and 16 are needed"):
        afterglow.Analyzer(1e6, fft_size=2048)


@pytest.mark.parametrize("seed", range(24))
def test_random_settings_and_cuts(device, seed):
    random = np.random.default_rng(seed)

    def pick(*choices):
        return choices[random.integers(len(choices))]

    size = pick(64, 1024, 1024, 8192)
    hop = pick(1, 3, size // 4, size - 1, size)
    samples = busy(size + hop * int(random.integers(2**21 // size)) + int(random.integers(hop)), seed)
    seconds = len(samples) / 1e6
    check(
        samples,
        pick(0, 3, 40),
        seed,
        sample_rate=1e6,
        fft_size=size,
        overlap=1 - hop / size,
        window=pick(*WINDOWS),
        reference_level=pick(0, -17.5, 10),
        db_per_div=pick(10, 3, 12),
        level_offset=pick(0, -11.3),
        persistence=pick(math.inf, seconds, seconds / 20),
        average_time=pick(seconds, seconds / 100),
        waterfall_span=seconds * pick(0.1, 1.1, 40, 3000),
        waterfall_detector=pick("peak", "average"),
    )


def test_a_call_longer_than_a_load_and_a_batch(device, monkeypatch):
    for shape in (cpu, gpu):
        monkeypatch.setattr(shape, "MAX_LOAD_BYTES", 2**20)
    check(busy(700_001), 1, sample_rate=1e6, fft_size=64, overlap=0.25, waterfall_span=0.05)


@pytest.mark.parametrize("size", [1024, 8192])
@pytest.mark.parametrize("detector", ["peak", "average"])
def test_invalid_spectra_touch_nothing(device, size, detector):
    samples = busy(64 * size)
    for place, value in zip((0, 9, 20, 31, 63.9), (np.nan, np.inf, 1e38, complex(0, -np.inf), np.nan), strict=True):
        samples[int(place * size)] = value
    samples[40 * size : 41 * size] = 2e10
    frame = check(samples, sample_rate=1e6, fft_size=size, overlap=0.5, waterfall_span=8, waterfall_detector=detector)
    assert frame.invalid_spectra >= 8


def test_means_of_only_invalid_spectra_read_the_floor(device):
    samples = np.append(tone(1024, 0.25), np.full(2048, np.nan))
    frame = analyse(samples, sample_rate=1024, overlap=0, average_time=1e-3, waterfall_detector="average")
    assert frame.waterfall[:, 768] == approx([0, -200, -200], abs=0.01)
    assert (frame.live == -200).all()


@pytest.mark.parametrize("value", [0, 1e-42, np.nan])
def test_silence_reads_the_floor(device, value):
    frame = analyse(np.full(5000, value, np.complex64), sample_rate=1e6, level_offset=10)
    for name in (*TRACES, "waterfall"):
        assert (getattr(frame, name) == -190).all(), name
    assert not frame.density.any()


@pytest.mark.parametrize("level", [-180, -100, 0, 199])
def test_a_tone_reads_its_level_over_the_whole_range(device, level):
    frame = analyse(tone(4096, 0.25, level), sample_rate=1e6, reference_level=level)
    assert [getattr(frame, name)[768] for name in TRACES] == approx([level] * 5, abs=0.005)
    assert frame.density[-1, 768] == approx(1)


@pytest.mark.parametrize("overlap", [0, 0.75])
def test_a_hundred_bursts_of_the_intercept_time_read_in_full(device, overlap):
    size = 1024
    hop = round(1024 * (1 - overlap))
    slot = 20_000
    length = size + hop - 1
    starts = slot * np.arange(100) + np.random.default_rng(3).integers(0, slot - length, 100)
    bins = 12 + 10 * np.arange(100)
    samples = noise(starts[-1] + length, -80)  # the last burst ends the stream
    for start, place in zip(starts, bins, strict=True):
        samples[start : start + length] += tone(length, (place - 512) / size, -10)

    frame = analyse(samples, 30, sample_rate=1e6, overlap=overlap, persistence=math.inf)
    assert frame.max_hold[bins] == approx(-10, abs=0.01)
    assert frame.waterfall[:, bins].max(axis=0) == approx(-10, abs=0.01)
    assert frame.waterfall_times[frame.waterfall[:, bins].argmax(axis=0)] == approx(starts / 1e6, abs=0.0062)
    assert (frame.density[np.abs(frame.levels + 10) < 0.4][:, bins].sum(axis=0) * frame.spectra > 0.99).all()


def test_counts_and_shares_stay_right_over_millions_of_spectra(device):
    with afterglow.Analyzer(1e6, fft_size=64, overlap=63 / 64, persistence=math.inf) as analyzer:
        for level in (0, -40, -40, -40):
            analyzer.feed(tone(2**19, 0.25, level))
        frame = analyzer.frame()
    assert frame.spectra == 2**21 - 63
    assert frame.density[[255, 153], 48] == approx([0.25, 0.75], abs=1e-4)
    assert frame.average[48] == approx(10 * math.log10(0.25 + 0.75e-4), abs=0.005)


def test_totals_keep_what_one_float_would_round_away(device):
    with afterglow.Analyzer(1e6, fft_size=64, overlap=0) as analyzer:
        analyzer.feed(tone(64, 0.25))
        first = float(analyzer.frame().average[48])
        for _ in range(999):
            analyzer.feed(tone(64, 0.25, -76))
            analyzer.events()  # which ends the batch
    gained = float(analyzer.frame().average[48]) + 30 - first
    assert gained == approx(10 * math.log10(1 + 999 * 10**-7.6), rel=0.2)


def test_past_2_to_the_32_spectra(device):
    if device.kind != "gpu":
        pytest.skip("takes too long on a CPU")
    loud = tone(2**24, 0.25)
    quiet = tone(2**24, 0.25, -40)
    trigger = afterglow.MaskTrigger([(-5e8, -20), (0, -20)], holdoff=1e-3, post=0)
    settings = dict(fft_size=64, overlap=63 / 64, persistence=math.inf, average_time=math.inf, trigger=trigger)
    with afterglow.Analyzer(1e9, **settings) as analyzer:
        for piece in [loud] * 80 + [quiet] * 240:
            analyzer.feed(piece)
        frame = analyzer.frame()
        _ = analyzer.events()
        analyzer.feed(tone(64, -0.25))
    assert frame.spectra == 320 * 2**24 - 63 > 2**32
    assert frame.density[[255, 153], 48] == approx([0.25, 0.75], abs=1e-6)
    assert [frame.average[48], frame.live[48]] == approx([10 * math.log10(0.25 + 0.75e-4)] * 2, abs=0.005)
    assert frame.waterfall_times[-1] == approx(frame.spectra / 1e9, abs=0.005)
    assert [event.sample for event in analyzer.events()] == approx([320 * 2**24 - 32], abs=32)


@pytest.mark.skipif(not shutil.which("oclgrind"), reason="needs Oclgrind")
@pytest.mark.parametrize("shape", ["cpu", "gpu"])
@pytest.mark.parametrize("size", [64, 1024, 8192])
def test_no_races_and_no_stray_accesses(shape, size, tmp_path):
    """Oclgrind watches a trigger, the detector, an invalid spectrum, a band, a correction, a sweep and a plot.

    The simulator is slow, and needs over 100 bytes for each byte of a buffer. So all that can be is made small,
    which also brings batches up to their buffers' ends.
    """
    source = f"""
from gnuradio.afterglow.core import geometry
geometry.DENSITY_LEVELS = 8
import dataclasses, model, numpy as np, resource, support
resource.setrlimit(resource.RLIMIT_DATA, (2**32, 2**32))
from gnuradio import afterglow
from gnuradio.afterglow import opencl
from gnuradio.afterglow.opencl import gpu
from gnuradio.afterglow.opencl import layout
from gnuradio.afterglow.opencl import ring
layout.RING_ROWS = ring.RING_ROWS = 16
gpu.MAX_LOAD_BYTES = 2**18
gpu.Layout = lambda **fields: layout.Layout(**fields | dict(max_spectra=max(2, 8192 // {size})))
device = dataclasses.replace(opencl.candidates()[0], shape="{shape}")
assert "Oclgrind" in device.name
opencl.candidates = lambda _: [device]
samples, settings = support.busy({size + 1800}), dict(sample_rate=1e4, fft_size={size}, overlap=0.9)
samples[0] = np.nan
detector = afterglow.EmissionDetector() if {size} < 8192 else None
with afterglow.Analyzer(trigger=support.flat(-30), detector=detector, **settings) as analyzer:
    analyzer.feed(samples)
    from gnuradio.afterglow.core import drawing, pixels
    plot = drawing.PlotLayout(
        settings=analyzer.settings, width=21, height=12, top=-20, bottom=-70, density_colours=np.zeros(256, np.uint32),
        levels=pixels.map_to_pixels(8, 1, 14, 12, True), bins=pixels.map_to_pixels({size}, -3, 20, 21),
        columns=pixels.map_to_pixels(geometry.column_count({size}), -3, 20, 21, True),
        verticals=(0, 20), horizontals=(11,), grid_colour=1, traces=(("peak", 1), ("min_hold", 2)), thickness=2,
    )
    for is_last_unseen in (False, True):
        assert analyzer._session._runner.run(lambda engine: engine.draw(drawing.PlotRequest(plot, is_last_unseen)))
for dtype in (np.int16, np.uint8) if {size} == 64 else ():
    with afterglow.Analyzer(sample_rate=1e4, fft_size=64) as integers:
        integers.feed(np.full((96, 2), np.iinfo(dtype).max, dtype))
    assert integers.frame().clipped_samples == 96
if {size} == 64:
    from gnuradio.afterglow.opencl import converter
    converter._MAX_LOAD, band = 2**12, dict(band=(1000, 1400), correction=[(0, 3)])
    with afterglow.Analyzer(sample_rate=1e4, fft_size=64, **band) as narrow:
        narrow.feed(support.quantised(support.tone(9000, 0.12, -20), np.int16))
    assert abs(narrow.frame().average.max() + 17) < 0.02
    from gnuradio.afterglow.opencl import spectra
    spectra.MAX_KEPT_BINS, geometry.MAX_COLUMNS = 1024, 64
    with afterglow.Analyzer(sample_rate=64, fft_size=64, sweep=(-19, 150)) as swept:
        for center in (0, 51, 140):
            swept.set_center_frequency(center)
            swept.feed(support.tone(90, 0.125, -20))
    assert abs(swept.frame().average[[27, 78, 167]] + 20).max() < 0.02
frame, expected = analyzer.frame(), model.analyse(samples, **settings)
np.testing.assert_allclose(frame.max_hold, expected.max_hold, atol=0.02)
assert (frame.spectra, analyzer.events()[0].sample) == (expected.spectra, frame.hop)
"""
    log = tmp_path / "log"
    # The simulator does not know some of the instructions that inlining and optimising produce.
    options = "--data-races", "--build-options", "-cl-opt-disable -Dalways_inline=noinline", "--log", log
    result = run("oclgrind", *options, sys.executable, "-c", source, AFTERGLOW_DEVICE=None, PYOPENCL_NO_CACHE=1)
    assert result.returncode == 0, result.stderr
    assert log.read_text() == ""
