"""The whole analysis against a peer's FFT alone: FFTW and MKL on a CPU, cuFFT on a GPU. Needs no GNU Radio.

Usage: analysis.py [SIZES.json]    also saves the speed at each size, for plot.py
"""

import json
import os
import sys
import tempfile
from pathlib import Path

import numpy as np
import peers
from harness import in_turn, inputs, noise, paired, ratio, report, timed

# isort: split
from gnuradio.afterglow import Analyzer, MaskTrigger
from gnuradio.afterglow.core.limits import Limits
from gnuradio.afterglow.core.settings import FFT_SIZES, Settings
from gnuradio.afterglow.opencl import candidates, open_pipeline
from gnuradio.afterglow.opencl.layout import Loaded

RATE = 200e6
DEVICE = candidates()[0]
ON_CARD, PASSES = 2**27, 8


def feed(samples, size=1024, trigger=None, device=None):
    analyzer = Analyzer(RATE, fft_size=size, overlap=0, trigger=trigger, device=device)
    return timed(lambda: (analyzer.feed(samples), analyzer.frame()), len(samples))


def integer_feeds(samples):
    pairs = 1000 * samples.view(np.float32).reshape(-1, 2)
    kinds = {"int16": pairs.astype(np.int16), "uint8": (pairs + 127.4).astype(np.uint8)}
    return {f"Analyzer.feed, noise as {name}": feed(values) for name, values in kinds.items()}


def kernels(samples, size=1024, hop=None, mask=None):
    """With the samples on the card already. Counts bins, which are samples unless spectra overlap."""
    pipeline, spectra = open_pipeline(None, size), ON_CARD // size
    loaded = Loaded(None, pipeline.program.constant(np.resize(samples, ON_CARD)))
    pipeline.configure(Settings(sample_rate=RATE, fft_size=size), hop or size)
    if mask is not None:
        pipeline.limit_test.arm(Limits.of(np.full(size, mask), np.inf), lambda results: None)

    def work():
        pipeline.start_rows(0)
        pipeline.clear()
        for done in range(PASSES):
            pipeline.analyse_loaded(loaded, done * spectra, spectra)
        pipeline.limit_test.deliver()
        assert sum(pipeline.read_traces()[1:]) == PASSES * spectra

    return timed(work, PASSES * ON_CARD)


def on_card_with_cupy(samples, make_work):
    import cupy

    work = make_work(cupy, cupy.asarray(np.resize(samples, ON_CARD)))

    def passes():
        for _ in range(PASSES):
            work()
        cupy.cuda.Device().synchronize()

    return timed(passes, PASSES * ON_CARD)


def cufft(samples, size):
    def make_work(cupy, data):
        from cupy.cuda import cufft

        plan, out = cufft.Plan1d(size, cufft.CUFFT_C2C, ON_CARD // size), cupy.empty_like(data)
        return lambda: plan.fft(data, out, cufft.CUFFT_FORWARD)

    return on_card_with_cupy(samples, make_work)


def pinned_upload():
    import pyopencl as cl

    pipeline = open_pipeline(None, 1024)
    slot = pipeline.shape._uploader._slots[0]
    return timed(lambda: cl.enqueue_copy(pipeline.program.queue, slot.on_card, slot.pinned), len(slot.pinned) // 8)


def against_size(title, ours, rivals):
    """Each size takes turns with its peers."""
    medians = {}
    for size in FFT_SIZES:
        figures = in_turn({"afterglow": ours(size)} | (theirs := rivals(size)), 9)
        medians[size] = report(f"{title} at {size} points, MS/s", figures)
        ratio("over the faster peer, median of rounds", min(paired(figures["afterglow"], figures[n]) for n in theirs))
    return medians


def armed(samples):
    """The noise stays under -35 dB. The captures' folder is set, so that samples are kept ready, and stays empty."""

    def mask(level, **keywords):
        return MaskTrigger([(-RATE, level), (RATE, level)], **keywords)

    with tempfile.TemporaryDirectory() as folder:
        quiet = mask(-30, directory=folder)
        pairs = {
            f"Analyzer.feed at {size}": (feed(samples, size), feed(samples, size, quiet)) for size in (64, 1024, 65536)
        }
        pairs["the same at 1024, every bin over the mask"] = feed(samples), feed(samples, trigger=mask(-150))
        if DEVICE.kind != "cpu":
            pairs["kernels"] = kernels(samples), kernels(samples, mask=-30)
            pairs["kernels, every bin over the mask"] = kernels(samples), kernels(samples, mask=-150)
        for name, (plain, watching) in pairs.items():
            figures = in_turn({"no trigger": plain, "armed mask": watching}, 31)
            report(f"{name}, MS/s", figures)
            ratio("armed over none, median of rounds", paired(figures["armed mask"], figures["no trigger"]))
        assert not os.listdir(folder)


def on_cpu():
    signals = inputs(2**24)
    samples = signals["noise"]
    ours = {f"Analyzer.feed, {name}": feed(signal) for name, signal in signals.items()}
    others = peers.at_their_best(samples, 1024)
    drivers = {f"Analyzer.feed on {d.platform}": feed(samples, device=d.index) for d in candidates("cpu")[1:]}
    figures = in_turn(ours | others | integer_feeds(samples) | drivers, 31)
    report("1024 points, MS/s", figures)
    for peer in others:
        ratio(f"slowest input over {peer}, median of rounds", min(paired(figures[n], figures[peer]) for n in ours))
    return against_size("Analyzer.feed", lambda size: feed(samples, size), lambda n: peers.at_their_best(samples, n))


def on_gpu():
    signals = inputs(2**24)
    samples = signals["noise"]
    ours = {f"kernels, {name}": kernels(signal) for name, signal in signals.items()}
    others = {
        "cuFFT alone": cufft(samples, 1024),
        "one read of the input": on_card_with_cupy(samples, lambda cupy, data: data.view(cupy.float32).sum),
        "kernels, noise, hop 1 (spectra x 1024)": kernels(samples, hop=1),
    }
    medians = report("1024 points, data on the card, MS/s", in_turn(ours | others, 15))
    ratio("slowest input over cuFFT", min(map(medians.get, ours)) / medians["cuFFT alone"])

    feeds = {f"Analyzer.feed, {name}": feed(signal) for name, signal in inputs(2**26).items()}
    feeds |= integer_feeds(noise(2**26)) | {"pinned upload of complex64": pinned_upload()}
    report("1024 points, from host memory, MS/s", in_turn(feeds, 9))
    return against_size("Kernels", lambda size: kernels(samples, size), lambda size: {"cuFFT": cufft(samples, size)})


if __name__ == "__main__":
    print(DEVICE.name)
    armed(noise(2**24 if DEVICE.kind == "cpu" else 2**26))
    sizes = on_cpu() if DEVICE.kind == "cpu" else on_gpu()
    if len(sys.argv) > 1:
        Path(sys.argv[1]).write_text(json.dumps({"device": DEVICE.name, "sizes": sizes}))
