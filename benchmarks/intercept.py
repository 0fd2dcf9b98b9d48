"""Counts the events for 10,000 bursts of the intercept time beside a louder carrier, and for no bursts."""

import numpy as np
from harness import noise

# isort: split
from gnuradio.afterglow import Analyzer, MaskTrigger

RATE, SIZE, BURSTS, PER_PIECE, SLOT = 10e6, 1024, 10_000, 500, 8192
LEVEL = -30
# Just under the bursts, so that only a spectrum which holds one almost whole can fire.
MASK = [(-5e6, LEVEL - 1), (2e6, LEVEL - 1), (2e6, 0), (3e6, 0), (3e6, LEVEL - 1), (5e6, LEVEL - 1)]


def trial(overlap, with_bursts):
    random, length = np.random.default_rng(1), SIZE + max(1, round(SIZE * (1 - overlap))) - 1
    background = noise(PER_PIECE * SLOT) / 10 + np.resize(0.7 * 1j ** np.arange(4), PER_PIECE * SLOT)
    starts = SLOT * np.arange(BURSTS) + random.integers(SIZE, SLOT - length - SIZE, BURSTS)
    with Analyzer(RATE, overlap=overlap, trigger=MaskTrigger(MASK, holdoff=0)) as analyzer:
        for piece in starts.reshape(-1, PER_PIECE) % len(background):
            samples = np.roll(background, 4 * random.integers(len(background) // 4))
            for start in piece if with_bursts else ():
                turns = random.integers(-460, 100) / SIZE * np.arange(length)
                samples[start : start + length] += 10 ** (LEVEL / 20) * np.exp(2j * np.pi * turns)
            analyzer.feed(samples)
    events = analyzer.events()
    print(f"overlap {overlap:.4g}, {BURSTS * with_bursts} bursts: {len(events)} events", end="")
    if len(events) == BURSTS:
        late = np.abs([event.sample for event in events] - starts).max()
        error = max(abs(event.level - LEVEL) for event in events)
        print(f", each within {late} samples of its burst and {error:.2f} dB of its level", end="")
    print(flush=True)


if __name__ == "__main__":
    for overlap in (0, 0.75):
        trial(overlap, True)
        trial(overlap, False)
