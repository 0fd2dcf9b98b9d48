"""The density trigger's count: how many of the latest spectra passed through its box."""

import math

import numpy as np


class SlidingShare:
    """Spectra from before the start count as having missed, so the first few hits fire nothing."""

    def __init__(self, spectra: int, share: float) -> None:
        self.hits = 0  # in the window
        self._window = np.zeros(spectra, bool)  # a ring
        self._oldest = 0
        self._max_hits = min(
            spectra - 1, math.floor(share * spectra + 1e-9)
        )  # hits that are not yet more than the share
        self._last_hit = 0

    def violations(self, results: np.ndarray) -> np.ndarray:
        """For each spectrum: 0 if the share is not exceeded, or else the result of the latest one in the box."""
        if not (count := len(results)):
            return results
        hit, length = results != 0, len(self._window)
        turned = min(count, length)
        leaving = np.concatenate([self._window[(self._oldest + np.arange(turned)) % length], hit[: count - turned]])
        self._oldest = (self._oldest + count) % length
        self._window[(self._oldest - turned + np.arange(turned)) % length] = hit[count - turned :]
        hits = self.hits + np.cumsum(hit.view(np.int8) - leaving.view(np.int8), dtype=np.int32)

        latest = np.append(np.uint32(self._last_hit), results[hit])[np.cumsum(hit)]
        self.hits, self._last_hit = int(hits[-1]), int(latest[-1])
        return latest * (hits > self._max_hits)
