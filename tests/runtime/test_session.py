"""Sessions under changes, failures and interruptions."""

import math
import sys
from dataclasses import replace

import model
import numpy as np
import pytest
from gnuradio import afterglow
from gnuradio.afterglow.core.commands import Configure
from gnuradio.afterglow.core.samples import SampleBlock
from gnuradio.afterglow.frame import frame_of
from gnuradio.afterglow.opencl import candidates
from gnuradio.afterglow.runtime.session import Session
from gnuradio.afterglow.runtime.stages import SessionSettings
from pytest import approx
from support import HELPERS, busy, flat, succeed


@pytest.mark.parametrize("shape", ["cpu", "gpu"])
@pytest.mark.parametrize("when", ["start", "run"])
def test_every_call_to_opencl_fails_in_turn(shape, when):
    if shape == "cpu" and candidates()[0].kind != "cpu":
        pytest.skip("the CPU's kernels are for CPUs")
    count, *calls = succeed(sys.executable, HELPERS / "failing_opencl.py", shape, when).split()
    assert int(count) > 10 and {"enqueue_copy", "enqueue_nd_range_kernel", "enqueue_fill_buffer"} < set(calls)
    assert when == "run" or {"Context", "build", "Buffer", "Kernel", "CommandQueue"} < set(calls)


@pytest.mark.parametrize("seed", range(12))
def test_random_changes_and_cuts_against_the_model(device, seed):
    """Holds, the average and counts cover what came since the last change that resets them, and time covers all."""
    random = np.random.default_rng(seed)
    resetting = dict(sample_rate=[1e5, 2e6], center_frequency=[0, 7e9], fft_size=[64, 1024], overlap=[0, 0.6, 0.75])
    resetting["window"] = ["hann", "flat-top"]
    harmless = dict(reference_level=[0, -20], db_per_div=[10, 3], level_offset=[0, 12.5], persistence=[1, math.inf])
    harmless |= dict(average_time=[0.1, 9], waterfall_span=[5, 50], waterfall_detector=["peak", "average"])
    harmless["trigger"] = [None, flat(-30), afterglow.DensityTrigger((-1e4, 1e4), (-60, 0))]
    choices = resetting | harmless
    settings, since, seconds = SessionSettings(sample_rate=1e5, overlap=0), np.empty(0, np.complex64), 0.0
    session = Session(settings, real_time=seed % 4 > 0).open()
    for step in range(25):
        keyword = random.choice(list(choices))
        change = {keyword: choices[keyword][random.integers(len(choices[keyword]))]}
        if keyword in resetting and replace(settings, **change) != settings:
            since = since[:0]
        settings = replace(settings, **change)
        session.apply(Configure(change))
        samples = busy(int(random.choice([1, 100, 3000, 70_000]) * random.uniform(1, 2)), step)
        since, seconds = np.append(since, samples), seconds + len(samples) / settings.sample_rate
        while len(samples):
            samples = samples[session.feed(SampleBlock(samples)) :]
        if (random.random() < 0.3 or step == 24) and len(since) >= settings.fft_size:
            frame = frame_of(update := session.update())
            keywords = {name: getattr(settings, name) for name in ("fft_size", "window", "level_offset")}
            expected = model.analyse(since, settings.sample_rate, settings.overlap, **keywords)
            assert (frame.settings, frame.spectra) == (settings, expected.spectra)
            for name in ("average", "max_hold"):
                near = getattr(expected, name) > expected.max_hold.max() - 60
                np.testing.assert_allclose(getattr(frame, name)[near], getattr(expected, name)[near], atol=0.01)
            assert update.time == approx(seconds, rel=1e-12)
