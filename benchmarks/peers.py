"""The FFT alone, by FFTW and by MKL, on all cores: out of place, in batches whose output stays in the cache."""

import ctypes
import os
from concurrent.futures import ThreadPoolExecutor
from ctypes import byref, c_int, c_long, c_void_p

import numpy as np
from harness import in_turn, timed

CORES = os.cpu_count()
_threads = ThreadPoolExecutor(CORES)


def aligned(count):
    spare = np.zeros(count + 8, np.complex64)
    return spare[-spare.ctypes.data % 64 // 8 :][:count]


def fftw(size, count):
    """A function of the input's and the output's address, for `count` transforms."""
    library = ctypes.CDLL("libfftw3f.so.3")
    library.fftwf_plan_many_dft.restype = c_void_p
    arrays = aligned(size * count), aligned(size * count)
    layouts = (value for array in arrays for value in (c_void_p(array.ctypes.data), None, 1, size))
    forward, measure = -1, 0
    plan = c_void_p(library.fftwf_plan_many_dft(1, byref(c_int(size)), count, *layouts, forward, measure))
    return lambda source, target: library.fftwf_execute_dft(plan, source, target)


def mkl(size, count):
    os.environ["MKL_THREADING_LAYER"] = "SEQUENTIAL"
    library, handle = ctypes.CDLL(os.environ.get("MKL_LIBRARY", "libmkl_rt.so.3")), c_void_p()
    assert not library.DftiCreateDescriptor_s_1d(byref(handle), 32, c_long(size))  # complex
    # The number of transforms, the distances between inputs and between outputs, and not in place.
    for setting, value in ((7, count), (14, size), (15, size), (11, 44)):
        assert not library.DftiSetValue(handle, setting, c_long(value))
    assert not library.DftiCommitDescriptor(handle)
    return lambda source, target: library.DftiComputeForward(handle, source, target)


def contender(library, samples, size, per_call):
    """A thread per core takes its share of `samples`, which must be `aligned`."""
    jobs = [
        (library(size, per_call // size), [batch.ctypes.data_as(c_void_p) for batch in share], aligned(per_call))
        for share in np.array_split(samples.reshape(-1, per_call), CORES)
    ]

    def work(job):
        transform, sources, output = job
        target = c_void_p(output.ctypes.data)
        for source in sources:
            transform(source, target)

    work(jobs[-1])
    np.testing.assert_allclose(jobs[-1][2][-size:], np.fft.fft(samples[-size:]), atol=1e-3)
    return timed(lambda: list(_threads.map(work, jobs)), len(samples))


def at_their_best(samples, size):
    """Each library with the length of call that suits it."""
    source = aligned(len(samples))
    source[:] = samples
    best = {}
    for name, library in (("FFTW", fftw), ("MKL", mkl)):
        tried = {n: contender(library, source, size, 2**n) for n in range(14, 20) if 2**n >= size}
        figures = in_turn(tried, 5)
        best[name] = tried[max(figures, key=lambda n: np.median(figures[n]))]
    return best
