"""What goes into a session: samples, with what is known of them."""

from typing import NamedTuple

import numpy as np

from .compensation import Compensation

NO_SAMPLES = np.empty(0, np.complex64)
# What a device takes: complex64 of shape (n,), or I and Q of shape (n, 2). In the order of kernels/samples.cl.
SAMPLE_TYPES = tuple(map(np.dtype, (np.complex64, np.int16, np.int8, np.uint8)))
# Three real receivers' bytes average 127.35 to 127.43, so 128 would add a false line near -44 dBFS at the centre.
# GNU Radio's live sources take the same value, so a radio and its recording read alike.
ZERO_OF_CU8 = 127.4

FloatLimits = tuple[float, float]  # the lowest and the highest I or Q that a converter gives

_FINE_STEPS = 256


def widened(samples: np.ndarray) -> np.ndarray:
    """One of SAMPLE_TYPES as complex64 with a full scale of 1. That is `samples` itself, if it can be."""
    if samples.ndim == 1:
        return samples
    parts = samples.astype(np.float32, order="C")
    if samples.dtype == np.uint8:
        parts -= np.float32(ZERO_OF_CU8)
    parts *= np.float32(2.0 ** (1 - 8 * samples.itemsize))
    return parts.view(np.complex64)[:, 0]


def shifted(samples: np.ndarray, turns_per_sample: float, first: int) -> np.ndarray:
    """One of SAMPLE_TYPES, moved up in frequency. `first` is the first one's number, for the phase."""
    # The product of two short tables is much quicker than an exponential per sample.
    phase_step = 2j * np.pi * turns_per_sample
    coarse = np.exp(phase_step * np.arange(first, first + len(samples), _FINE_STEPS)).astype(np.complex64)
    fine = np.exp(phase_step * np.arange(_FINE_STEPS)).astype(np.complex64)
    oscillator = np.outer(coarse, fine).ravel()[: len(samples)]
    with np.errstate(all="ignore"):
        return np.multiply(oscillator, widened(samples), out=oscillator)


def count_clipped(samples: np.ndarray, limits: FloatLimits | None = None) -> int:
    """Counts the contiguous samples whose I or Q is at a limit: of their integer type, or else of `limits`."""
    if samples.ndim == 2:
        limits = np.iinfo(samples.dtype).min, np.iinfo(samples.dtype).max
    if not (limits and len(samples)):
        return 0
    parts = samples if samples.ndim == 2 else samples.view(np.float32).reshape(-1, 2)
    low, high = np.array(limits, parts.dtype)
    if low < parts.min() and parts.max() < high:
        return 0
    is_at_limit = (parts <= low) | (parts >= high)
    return int(np.count_nonzero(is_at_limit.view(np.uint16)))  # a sample's two booleans, as one number


class SampleBlock(NamedTuple):
    """Consecutive samples, and what is known of them.

    Every fact is about the first sample, or the next to come if there is none. None means as before.
    """

    # One-dimensional and of any numeric type, pairs of integers, or ready-made spectra.
    samples: np.ndarray = NO_SAMPLES
    position: int | None = None  # in the stream; the first after a reset sets where the count begins
    sample_rate: float | None = None  # Hz
    center_frequency: float | None = None  # Hz
    utc: float | None = None  # Unix time
    gap: int = 0  # samples that are known to be missing before it
    discontinuous: bool = False  # whether an unknown number is missing
    marked: bool = False  # whether a tag marks a retune or a jump of time here: a discontinuity that no capture spans
    settling: float = 0.0  # seconds from here in which the signal is shown, but raises no event
    stale: int = 0  # samples from here that may be of a radio's last tuning, and are left out
    float_limits: FloatLimits | None = None  # at which floats count as clipped
    has_holes: bool = False  # whether NaN in a ready-made spectrum leaves out one bin, and not all
    is_real: bool = False  # for stages: whether the samples came as real numbers, and were given a Q of 0
    compensation: Compensation | None = None  # of all these samples, if an engine has learnt it already
    others: tuple[np.ndarray, ...] = ()  # for a session of several inputs, as many samples of each further one

    @property
    def has_metadata(self) -> bool:
        """Whether any field but `samples` is set."""
        return self[1:] != _PLAIN[1:]

    @property
    def metadata(self) -> "SampleBlock":
        """This block without its samples."""
        return self._replace(samples=NO_SAMPLES)


_PLAIN = SampleBlock()
