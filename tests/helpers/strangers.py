"""Signals from the field that are none of the plain kinds, each with the modulations that it may fairly be called.

Each function takes a random generator and returns samples at a rate of 1, whose band is at most a quarter of that.
"""

import numpy as np
from modulated import held, noise, shaped, sound, swept
from scipy import fft, ndimage, signal

LENGTH = 24_000


def bits(rng, count):
    return rng.integers(2, size=count)


def filtered_noise(rng):
    return fft.ifft(fft.fft(noise(rng, LENGTH)) * (np.abs(fft.fftfreq(LENGTH)) < rng.uniform(0.002, 0.1)))


def noise_bursts(rng):
    return filtered_noise(rng) * held(bits(rng, 60), LENGTH / 60)[:LENGTH]


def impulses(rng):
    return fft.ifft(fft.fft(noise(rng, LENGTH) * (rng.random(LENGTH) < 0.004)) * (np.abs(fft.fftfreq(LENGTH)) < 0.1))


def single_sideband(rng):
    return signal.hilbert(sound(rng, LENGTH, rng.uniform(0.02, 0.1)))


def double_sideband(rng):
    return sound(rng, LENGTH, rng.uniform(0.02, 0.1)) + 0j


def comb(rng):
    """A switching supply's harmonics."""
    lines = np.arange(-4, 5)[:, None] * rng.uniform(0.003, 0.02)
    return np.exp(2j * np.pi * (lines * np.arange(LENGTH) + rng.random((9, 1)))).sum(axis=0)


def eight_tones(rng):
    period = rng.uniform(60, 120)
    return swept(held(rng.integers(8, size=int(LENGTH / period)) - 3.5, period) / period)


def offset_qpsk(rng):
    roll_off = rng.uniform(0.3, 0.6)
    in_phase, quadrature = (shaped(2.0 * bits(rng, LENGTH // 12) - 1, 12, roll_off)[0].real for _ in range(2))
    return in_phase + 1j * np.roll(quadrature, 6)


def amplitude_and_phase(rng):
    """16-APSK, as satellites send it."""
    points = np.concatenate([1j ** (np.arange(4) + 0.5), 2.7 * np.exp(2j * np.pi * (np.arange(12) + 0.5) / 12)])
    return shaped(rng.choice(points, LENGTH // 10), 10, 0.25)[0]


def four_amplitudes(rng):
    return shaped(rng.integers(4, size=LENGTH // 12) + 0.0, 12, 0.5)[0]


def audio_tones_on_fm(rng):
    """Packet radio: 1200 and 2200 Hz at 1200 Bd."""
    return swept(0.06 * swept(held(np.where(bits(rng, LENGTH // 40), 1200, 2200), 40) / 48_000).real)


def audio_tones_on_am(rng):
    """An aircraft's data link: 1200 and 2400 Hz at 2400 Bd."""
    tones = swept(held(np.where(bits(rng, LENGTH // 20), 1200, 2400), 20) / 48_000).imag
    return 1 + rng.uniform(0.5, 0.9) * tones + 0j


def stereo_broadcast(rng):
    time = np.arange(4 * LENGTH) / 1e6
    middle, side = (sound(rng, len(time), 0.015) for _ in range(2))
    multiplex = 0.6 * middle + 0.3 * side * np.cos(2 * np.pi * 38e3 * time) + 0.09 * np.cos(2 * np.pi * 19e3 * time)
    return swept(0.075 * multiplex)


def speech_with_pauses(rng):
    """Narrow FM that is keyed up and silent for most of the time, as a repeater is."""
    loudness = ndimage.gaussian_filter1d(np.arange(LENGTH) % 8000 < 2000, 50, output=float)
    return swept(0.06 * loudness * sound(rng, LENGTH, 0.03))


def teleprinter(rng):
    """Five bits between a start bit and a stop of one and a half."""
    halves = np.concatenate([[0, 0, *np.repeat(bits(rng, 5), 2), 1, 1, 1] for _ in range(40)])
    return swept(held(2 * halves - 1, 20) * rng.uniform(1, 3) / 40)


def manchester_fsk(rng):
    data = bits(rng, 150)
    return swept(held(np.column_stack([data, 1 - data]).ravel() - 0.5, 30) * rng.uniform(1, 4) / 30)


def fsk_after_a_carrier(rng):
    """A transmitter that keys up well before its data, and settles meanwhile."""
    keyed = ndimage.gaussian_filter1d(held(2.0 * bits(rng, 200) - 1, 20), 4) * 0.025
    return swept(np.concatenate([0.01 * np.exp(-np.arange(rng.integers(1000, 5000)) / 300), keyed]))


def time_slots(rng):
    """GMSK in every other slot."""
    frequency = ndimage.gaussian_filter1d(held(2.0 * bits(rng, 3000) - 1, 8), 3.5) / 32
    return swept(frequency) * (np.arange(len(frequency)) // 1200 % 2)


def morse(rng):
    lengths = np.column_stack([rng.choice([1, 3], 30), rng.choice([1, 1, 3, 7], 30)]).ravel()
    uneven = np.rint(lengths * 150 * rng.normal(1, 0.05, len(lengths))).astype(int)
    return ndimage.gaussian_filter1d(np.repeat(np.resize([1.0, 0], len(lengths)), uneven), 6) + 0j


def chirping_remote(rng):
    """A resonator that is keyed, and so starts each pulse off frequency and at any phase."""
    levels = np.concatenate([[1, bit, bit, 0] for bit in bits(rng, 50)])
    on = np.repeat(levels, 60)
    since_start = np.arange(len(on)) % 240
    return on * swept(0.01 * np.exp(-since_start / 25)) * np.exp(2j * np.pi * np.repeat(rng.random(50), 240))


def blanked_line(rng):
    """A receiver's DC, which vanishes during each pulse of a remote control that overloads it."""
    frames = [np.concatenate([np.zeros(32), *([1, bit, bit, 0] for bit in bits(rng, 24))]) for _ in range(4)]
    return 1 - 0.9 * np.repeat(np.concatenate(frames), 45) + 0j


def interrupted_carrier(rng):
    """A carrier of which a few stretches were lost. Some are left out, and the others are 0."""
    samples = np.ones(LENGTH // 4, complex)
    for start in rng.integers(len(samples), size=2):
        samples[start:] *= np.exp(2j * np.pi * rng.random())
    for start in rng.integers(len(samples), size=2):
        samples[start : start + rng.integers(3, 60)] = 0
    return samples


def two_tones(rng):
    """The test of a transmitter's linearity. It is also the preamble of BPSK."""
    return 1 + rng.uniform(0.85, 1.15) * np.exp(2j * np.pi * rng.uniform(0.02, 0.25) * np.arange(LENGTH))


def radar(rng):
    time = np.arange(LENGTH) % 2000
    return np.exp(1j * np.pi * 0.2 / 400 * (time - 200) ** 2) * (time < 400)


def spread_spectrum(rng):
    """The 11 chips of 802.11b."""
    chips = np.outer(2 * bits(rng, 250) - 1, [1, -1, 1, 1, -1, 1, 1, 1, -1, -1, -1]).ravel()
    return shaped(chips + 0.0, 8, 0.7)[0]


# What each may be called. It is always fair to say that it is unknown.
UNNAMED = {
    filtered_noise: (),
    noise_bursts: (),
    impulses: (),
    single_sideband: ("carrier",),  # of one tone
    double_sideband: (),
    comb: ("OOK",),  # if its lines are in phase
    eight_tones: (),
    offset_qpsk: ("QPSK",),
    amplitude_and_phase: ("QAM",),
    four_amplitudes: ("AM",),
    blanked_line: (),
    interrupted_carrier: ("carrier",),
    two_tones: ("carrier",),
    radar: ("chirp",),
}
# These are to be named, with that symbol rate.
NAMED = {
    audio_tones_on_fm: ("FM", None),
    audio_tones_on_am: ("AM", None),
    stereo_broadcast: ("FM", None),
    speech_with_pauses: ("FM", None),
    teleprinter: ("2FSK", 1 / 40),
    manchester_fsk: ("2FSK", 1 / 30),
    fsk_after_a_carrier: ("2FSK", 1 / 20),
    time_slots: ("2FSK", 1 / 8),
    morse: ("OOK", 1 / 150),
    chirping_remote: ("OOK", 1 / 60),
    spread_spectrum: ("BPSK", 1 / 8),
}


def received(stranger, seed, snr):
    """Off centre, in noise of `snr` dB in a quarter of the rate."""
    rng = np.random.default_rng(seed)
    samples = stranger(rng)
    samples = samples / np.sqrt(np.mean(np.abs(samples) ** 2)) * swept(np.full(len(samples), rng.uniform(-0.2, 0.2)))
    return (samples + 2 * noise(rng, len(samples)) * 10 ** (-snr / 20)).astype(np.complex64)


def verdict(stranger, said):
    """Returns "right", "unknown" or "wrong"."""
    if said.modulation is None:
        return "unknown"
    if stranger in UNNAMED:
        return "right" if said.modulation in UNNAMED[stranger] else "wrong"
    modulation, rate = NAMED[stranger]
    tolerance = 0.1 if modulation == "OOK" else 0.01
    is_rate_right = said.symbol_rate is None if rate is None else abs((said.symbol_rate or 0) / rate - 1) < tolerance
    return "right" if said.modulation == modulation and is_rate_right else "wrong"
