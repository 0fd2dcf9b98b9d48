"""Signals, comparisons and processes that several test modules need."""

import os
import re
import shutil
import subprocess
import sys
import textwrap
import time
from pathlib import Path
from unittest import mock

import model
import numpy as np
import pytest
from gnuradio import afterglow

ROOT = Path(__file__).resolve().parents[2]
HELPERS = ROOT / "tests" / "helpers"
RECORDINGS = Path(os.environ.get("AFTERGLOW_RECORDINGS", ROOT.parent / "shared" / "recordings"))
ALIAS = ROOT / "python" / "afterglow" / "fosphor" / "alias"
GRCC = shutil.which("grcc", path=f"{sys.prefix}/bin") or "grcc"
AFTERGLOW = (sys.executable, "-m", "gnuradio.afterglow")
TRACES = ("live", "peak", "average", "max_hold", "min_hold")
# GNU Radio prints this and tries again, if another thread takes the addresses that it has chosen for a buffer.
_BUFFER_RETRY = re.compile(r"^gr::vmcircbuf :error: shmat \(\d\): .*\n", re.MULTILINE)


def recording(name):
    if not (RECORDINGS / name).exists():
        pytest.skip(f"{name} is not in AFTERGLOW_RECORDINGS")
    return RECORDINGS / name


def noise(count, level=-40, seed=0):
    """Of a total power of `level` dBFS."""
    pairs = np.random.default_rng(seed).standard_normal(2 * count, np.float32)
    return pairs.view(np.complex64) * np.float32(10 ** (level / 20) / 2**0.5)


def tone(count, cycles_per_sample, level=0):
    return (10 ** (level / 20) * np.exp(2j * np.pi * cycles_per_sample * np.arange(count))).astype(np.complex64)


def busy(count, seed=0):
    """Noise that swells, a tone between bins, and one that comes and goes."""
    gate = np.arange(count) * 7 // count % 2
    samples = noise(count, -25, seed) * np.linspace(0.5, 2, count) + tone(count, 0.1234, -20)
    return (samples + gate * tone(count, -0.3111, -12)).astype(np.complex64)


def quantised(samples, dtype):
    """As a converter gives them: I and Q of shape (n, 2), clipped at a full scale of 1."""
    limits = np.iinfo(dtype)
    steps = np.stack([samples.real, samples.imag], axis=1) * 2 ** (limits.bits - 1) + 127.4 * (limits.min == 0)
    return np.clip(np.rint(steps), limits.min, limits.max).astype(dtype)


def as_floats(pairs):
    parts = pairs.astype(np.float32) - np.float32(127.4 * (pairs.dtype == np.uint8))
    return (parts[:, 0] + 1j * parts[:, 1]).astype(np.complex64) / np.float32(2 ** (8 * pairs.itemsize - 1))


def at_a_limit(pairs):
    return int(np.isin(pairs, (np.iinfo(pairs.dtype).min, np.iinfo(pairs.dtype).max)).any(axis=1).sum())


def analyse(samples, cuts=0, seed=0, **settings):
    """A frame of `samples`, fed in random pieces with frames read now and then."""
    random = np.random.default_rng(seed)
    with afterglow.Analyzer(**settings) as analyzer:
        for piece in np.split(samples, np.sort(random.integers(0, len(samples) + 1, cuts))):
            analyzer.feed(piece)
            if random.random() < 0.4:
                analyzer.frame()
        return analyzer.frame()


def assert_matches_model(frame, samples, **settings):
    expected = model.analyse(samples, **settings)
    assert (frame.hop, frame.spectra, frame.invalid_spectra) == (
        expected.hop,
        expected.spectra,
        expected.invalid_spectra,
    )
    strongest = expected.max_hold.max()
    for name in (*TRACES, "waterfall"):
        got, wanted = getattr(frame, name), getattr(expected, name)
        assert got.shape == wanted.shape, name
        near = wanted > strongest - 60
        np.testing.assert_allclose(got[near], wanted[near], rtol=0, atol=0.01, err_msg=name)
        # Further down, float32's rounding is a fixed share of the strongest amplitude.
        amplitudes = [10 ** ((levels[~near] - strongest) / 20) for levels in (got, wanted)]
        np.testing.assert_allclose(*amplitudes, rtol=1e-3, atol=5e-6, err_msg=name)
    np.testing.assert_allclose(frame.waterfall_times, expected.waterfall_times, rtol=1e-12)
    _assert_density(frame.density, expected)


def _assert_density(density, expected):
    """A level within 0.01 dB of a row's edge may count on either side, so each cell has a least and a most."""
    places, weights = expected.density_places, expected.density_weights
    under_strongest = (places.max() - places) * expected.density_step
    slack = np.minimum(0.01 * np.maximum(1, 10 ** ((under_strongest - 60) / 20)), 20) / expected.density_step
    lowest, highest = (np.floor(places + 0.5 + side * slack) for side in (-1, 1))
    minimum = model.density(np.where(lowest == highest, places, -1), weights)
    maximum = sum(
        model.density(np.where(lowest + rows <= highest, lowest + rows, -1), weights)
        for rows in range(int(min((highest - lowest).max(), 3)) + 1)
    )
    maximum += (weights @ (highest - lowest > 3)) / weights.sum()
    rounding = len(weights) / weights.sum() / 2**12  # each weight is a whole number, of at least 2^11 when fresh
    assert (density >= minimum * (1 - 1e-3) - rounding).all()
    assert (density <= maximum * (1 + 1e-3) + rounding).all()


def wait_until(condition, seconds=60, step=lambda: None):
    deadline = time.monotonic() + seconds
    while not condition():
        assert time.monotonic() < deadline, "timed out"
        step()
        time.sleep(0.005)


def next_update(sink):
    """From a Qt sink's frame queue, which a stand-in for its widget is given."""

    def stand_in(link, parent):
        return mock.Mock(link=link)

    with mock.patch("gnuradio.afterglow.ui.widget.AnalyzerWidget", stand_in):
        link = sink.widget().link
    link.watch(is_shown=True, single_shot=False)
    update, _ = link.frames.get()
    return update


def environment(**changes):
    path = os.pathsep.join(filter(None, [str(ROOT / "python"), str(HELPERS), os.environ.get("PYTHONPATH")]))
    return {
        name: str(value) for name, value in (os.environ | {"PYTHONPATH": path} | changes).items() if value is not None
    }


def run(*command, cwd=None, **variables):
    """In a process of its own, under a time limit, since what is tested may hang or abort."""
    arguments = [str(part) for part in command]
    env = environment(**variables)
    result = subprocess.run(arguments, env=env, cwd=cwd, capture_output=True, text=True, timeout=180)
    result.stdout = _BUFFER_RETRY.sub("", result.stdout)
    return result


def succeed(*command, **options):
    result = run(*command, **options)
    assert result.returncode == 0, result.stdout + result.stderr
    return result.stdout


def script(source, **options):
    return succeed(sys.executable, "-c", textwrap.dedent(source), **options)


def blocks_of(page, language):
    return re.findall(rf"```{language}\n(.*?)```", page.read_text("utf-8"), re.DOTALL)


def check_snippet(snippet, folder):
    """It prints what the comments after its calls of `print` say."""
    assert script(snippet, cwd=folder).splitlines() == re.findall(r"print\(.*  # (.*)", snippet)


def flat(level, **keywords):
    return afterglow.MaskTrigger([(-1e12, level), (1e12, level)], **keywords)


def bursts(count, length, slot, size, seed=0, cycles=(-0.45, 0.45), levels=(-20, -5)):
    """Noise with a burst at a random place of each slot, near a bin. Also their first samples."""
    random = np.random.default_rng(seed)
    starts = slot * np.arange(count) + size + random.integers(0, slot - length - 2 * size + 1, count)
    samples = noise(count * slot, -60, seed)
    for start in starts:
        place = round(random.uniform(*cycles) * size) + random.uniform(-0.2, 0.2)
        samples[start : start + length] += tone(length, place / size, random.uniform(*levels))
    return samples, starts


def hundred_bursts(count):
    """So many samples, with bursts that each have one of 1024 bins and a level of their own. Also those."""
    random, samples = np.random.default_rng(0), noise(count, -50)
    bins, levels = random.permutation(100) * 10 + 14, random.uniform(-20, -5, 100)
    for number, (place, level) in enumerate(zip(bins, levels, strict=True)):
        start = (number + 1) * count // 102
        samples[start : start + 1400] += tone(1400, place / 1024 - 0.5, level)
    return samples, bins, levels


def watch(samples, trigger, cuts=0, seed=0, **settings):
    """The events of `samples`, fed in random pieces that are overwritten at once, and collected now and then."""
    random, events = np.random.default_rng(seed), []
    with afterglow.Analyzer(trigger=trigger, **settings) as analyzer:
        for piece in np.split(samples.copy(), np.sort(random.integers(0, len(samples) + 1, cuts))):
            analyzer.feed(piece)
            piece[:] = 9
            events += analyzer.events() if random.random() < 0.4 else []
    return events + analyzer.events()


def damaged(data, count, seed=0, within=None):
    """Copies with a few of their first `within` bytes changed, dropped or repeated, and some cut short."""
    random = np.random.default_rng(seed)
    for _ in range(count):
        copy = bytearray(data)
        for _ in range(random.integers(1, 4)):
            place, source = random.integers(max(1, min(len(copy), within or len(copy))), size=2)
            patches = b"", random.bytes(1), b"\xff" * 4, bytes(4), copy[source : source + 6]
            patch = patches[random.integers(len(patches))]
            copy[place : place + (len(patch) if random.random() < 0.7 else 3)] = patch
        yield bytes(copy[: random.integers(len(copy) + 1)] if random.random() < 0.15 else copy)
