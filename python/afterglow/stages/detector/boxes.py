"""What is known both of a part and of a whole signal, so that the same terms compare either kind."""

from dataclasses import dataclass

import numpy as np

from .scales import ALIKE, DISTINCT, PULSED
from .tables import Table


@dataclass
class Boxes(Table):
    """Rectangles of time and frequency that hold a signal.

    Times are lines, frequencies are bins, and powers are sums over the band, less the background.
    """

    since: np.ndarray  # when its signal began, which for a part may be many intervals before its start
    start: np.ndarray  # where it reaches half its power
    stop: np.ndarray
    # The lines that must be averaged for it to stand clear of the noise, and so how uncertain its edges are.
    # A box is faint if this is over 1, and clear otherwise.
    vagueness: np.ndarray
    low: np.ndarray  # of its core
    high: np.ndarray  # the bin after its core
    power: np.ndarray  # its mean while it is on
    peak: np.ndarray  # its highest power in a line, after smoothing
    roughness: np.ndarray  # the variance of its power beyond that of noise, over the squared mean; 0 if unkeyed
    noise: np.ndarray  # per bin
    pedestal: np.ndarray  # per bin, the power over the noise beside its core, on the emptier side
    is_spur: np.ndarray  # whether its signal is a weak or central carrier that has been on since the stream began
    shift: np.ndarray  # the bins between tones of its signal that take turns, or 0

    @property
    def width(self) -> np.ndarray:
        return np.asarray(self.high - self.low)

    @property
    def length(self) -> np.ndarray:
        return np.asarray(self.stop - self.start)

    @property
    def edge_error(self) -> np.ndarray:
        """The lines by which noise may have moved its start or its stop."""
        return np.asarray(np.minimum(2 * self.vagueness, self.length))

    @property
    def middle(self) -> np.ndarray:
        return np.asarray((self.low + self.high) / 2)

    @property
    def density(self) -> np.ndarray:
        """The power per bin."""
        return np.asarray(self.power / self.width)

    @property
    def is_near_noise(self) -> np.ndarray:
        return np.asarray(self.density < ALIKE * self.noise)

    @property
    def may_be_smear(self) -> np.ndarray:
        """Whether it may be several pulses, which are too faint for their pauses to be seen."""
        return np.asarray(self.is_near_noise & (self.roughness > PULSED) & ~self.is_spur)

    @property
    def is_weak(self) -> np.ndarray:
        """Whether it is no stronger than the spurs and products of a cheap receiver."""
        return np.asarray(self.density < DISTINCT * self.noise)
