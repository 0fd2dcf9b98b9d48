"""Where spectra lie in the stream."""

from dataclasses import dataclass

from .settings import Settings


@dataclass(frozen=True)
class Grid:
    """It holds from one restart to the next, and spectra are counted from its beginning."""

    sample: int  # spectrum 0's first
    time: float  # seconds, of that sample
    hop: int
    settings: Settings

    def sample_of(self, spectrum: int) -> int:
        return self.sample + spectrum * self.hop

    def time_of(self, sample: int) -> float:
        return self.time + (sample - self.sample) / self.settings.sample_rate
