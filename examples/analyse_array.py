"""Finds a single burst of 130 microseconds in a second of noise, with no flowgraph and no display."""

import numpy as np
from gnuradio import afterglow

rate = 10e6
samples = 0.001 * np.random.default_rng(1).standard_normal(2 * int(rate), np.float32).view(np.complex64)
samples[7_000_000:7_001_300] += 0.1 * np.exp(2j * np.pi * 1.25e6 / rate * np.arange(1300))

with afterglow.Analyzer(sample_rate=rate, center_frequency=100e6) as analyzer:
    analyzer.feed(samples)
    frame = analyzer.frame()

row, column = np.unravel_index(frame.waterfall.argmax(), frame.waterfall.shape)
frequency = frame.column_frequencies[column]
time = frame.waterfall_times[row]
print(f"{frame.max_hold.max():.1f} dBFS at {frequency / 1e6:.2f} MHz, {time:.2f} s in")
