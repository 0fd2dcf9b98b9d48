"""Finds the emissions of one tuning, interval by interval. docs/contributing/detector.md explains the method.

A line is one spectrum, as in a waterfall, and is the unit of time. An interval is about 60 ms of lines, in 16 blocks.
Each interval goes through these steps, whose modules are named in backticks:

1. `floor` learns the noise under it.
2. `search` finds its `parts`: stretches of one band that hold a signal. `steady` and `faint` find those that are on
   throughout. Then the device looks for cells (rectangles of lines and bins) that stand out from these, `regions`
   gathers the cells that touch, and `bursts` cuts each region into `bands`, and each band into parts.
3. `pool` applies the `part_rules`, which drop the parts that are only skirts or splatter, and link the rest.
4. `tracker` adds up the linked parts to `signals`, from interval to interval.
5. Once a signal has ended, the `signal_rules` drop it if another has caused it, or join it to one that it came with.
6. `figures` measures what is left, as pieces. With `gap="auto"`, `trains` joins the pieces that are pulses of one
   packet, and `envelope` splits a piece that holds several packets. The results are the emissions.

Every step works on `tables` of all the interval's signals at once.
"""

import math

import numpy as np

from ...core.batcher import Grid
from ...core.conversion import FLAT
from ...core.emission import Emission, listed
from ...core.geometry import bin_corrections, window_samples
from ...core.interval import BLOCKS, MIN_LINES, Interval
from ...core.samples import SampleBlock
from ...core.settings import decimation
from ...core.windows import noise_bins
from .clock import Clock
from .converter import Clipping, rounding_noise
from .envelope import SLOW_WINDOW, Envelope
from .figures import Pieces, pieces_of
from .floor import NoiseFloor
from .mirror import Mirror
from .pauses import AUTO_GAP, Gap
from .search import Search
from .settings import EmissionDetector
from .signals import Signals
from .spectra import Spectra
from .statistics import noise_model
from .tracker import Tracker
from .trains import MAX_DELAY, Trains

INTERVAL_SECONDS = 0.06
_MAX_VALUES = 2**22  # lines times bins of an interval
_LINES_PER_WINDOW = 8  # more overlap than that tells nothing new
# With one new signal in so many bins of each window, many lie too close to be told apart.
_CROWDED_BINS = 1500
_MIN_CROWD = 40  # signals in an interval
# An empty band whose level stays put is calm. The device still searches every interval, but the host skips most.
_CALM_AFTER = 8  # empty intervals in a row
_CALM_TESTED = 32  # one calm interval in so many is tested in full
_CALM_TOLERANCE = 0.03  # of the band's power


def interval_for(grid: Grid) -> tuple[int, int]:
    """Returns an interval's length in lines, and the spectra from one line to the next."""
    size = grid.settings.fft_size
    stride = max(1, window_samples(grid.settings) // _LINES_PER_WINDOW // grid.hop)
    lines = 2 ** round(math.log2(INTERVAL_SECONDS * grid.settings.sample_rate / (stride * grid.hop)))
    return int(max(MIN_LINES, min(lines, _MAX_VALUES // size))), stride


def latency(grid: Grid, detector: EmissionDetector) -> float:
    """Returns the seconds from an emission's end until it is reported, as a rule at most."""
    length, stride = interval_for(grid)
    held_back = 2 * window_samples(grid.settings)  # samples
    pause = AUTO_GAP + MAX_DELAY if isinstance(detector.gap, str) else detector.gap
    return (3 * length * stride * grid.hop + held_back) / grid.settings.sample_rate + pause


class EmissionFinder:
    """Turns the intervals of one tuning into emissions.

    An interval is tested (searched for signals) only once the next has come, since the next shows whether a rise of
    the whole band is a step of gain or a signal.
    """

    def __init__(self, grid: Grid, detector: EmissionDetector, mirror: Mirror) -> None:
        settings = grid.settings
        factor = decimation(settings)
        self.grid = grid
        self.detector = detector
        self.overloads = 0  # intervals with more signals than can be followed or told apart
        self._mirror = mirror
        self._length, stride = interval_for(grid)  # lines of an interval, and spectra per line
        self._step = grid.hop * stride  # samples per line
        window_seconds = window_samples(settings) / settings.sample_rate
        self._model = noise_model(settings.window, settings.fft_size, self._step // factor)
        self._floor = NoiseFloor(self._model, FLAT if factor > 1 else 1)
        windows = self._length / self._model.window_lines  # of an interval
        self._max_new_signals = max(_MIN_CROWD, windows * settings.fft_size / _CROWDED_BINS)  # in an interval
        self._search = Search(self._model, self._floor, self._length)
        self._clipping = Clipping()
        self._envelope = Envelope(grid) if window_seconds > SLOW_WINDOW and factor == 1 else None
        lines_per_second = settings.sample_rate / self._step
        self._tracker = Tracker(self._model.window_lines, settings.fft_size, self._length, lines_per_second)
        self._trains = Trains(window_seconds)
        self._begin()

    def _begin(self) -> None:
        """Starts a stream at line 0, with no signals."""
        self._untested: Interval | None = None  # the newest
        self._first_line = 0  # of the untested interval, counted from the start of the stream
        self._search.restart()
        self._calm = 0  # intervals in a row with nothing in them
        self._calm_power = 0.0  # the sum of the blocks of the last one that was tested
        self._active: tuple[Emission, ...] | None = ()  # None until `active` has worked them out

    def add_samples(self, block: SampleBlock) -> None:
        """Notes what spectra do not show: clipping, the converter's step and the envelope.

        Call it before the block is analysed.
        """
        self._clipping.add(block)
        settings = self.grid.settings
        bin_share = noise_bins(settings.window, settings.fft_size) / window_samples(settings)
        self._floor.rounding_noise = rounding_noise(block.samples) * bin_share
        if self._envelope:
            self._envelope.add(block.samples, block.position or 0)

    def configure(self, grid: Grid, detector: EmissionDetector) -> None:
        """Takes on new settings for the same spectra."""
        if detector != self.detector:
            self._calm = 0
        self.grid = grid
        self.detector = detector
        self._active = None  # they depend on the level offset and on `min_snr`

    @property
    def noise_floor(self) -> np.ndarray | None:
        """The latest floor in dB per bin, or None before the first interval has been tested."""
        floor = self._floor
        if floor.shape is None:
            return None
        corrections = bin_corrections(self.grid.settings)
        offset = self.grid.settings.level_offset + (0 if corrections is None else corrections)
        return np.asarray(10 * np.log10(floor.shape * floor.gains[-1]) + offset)

    @property
    def active(self) -> tuple[Emission, ...]:
        """The emissions that may still be on, as far as they have got."""
        if self._active is None:
            self._active = tuple(sorted(self._listed([self._pieces(self._tracker.so_far())])))
        return self._active

    def invalid_seconds(self, interval: Interval) -> float:
        """Returns the time that an interval's invalid spectra stand for."""
        lines = interval.filled - round(float(interval.shares.sum()) * interval.length / BLOCKS)
        return lines * self._step / self.grid.settings.sample_rate

    def add(self, interval: Interval) -> list[Emission]:
        """Takes the next interval, and tests the one before it. Returns the emissions that are now complete."""
        tested = self._untested
        self._untested = interval
        if not tested:
            return []
        clock = self._test(tested, interval)
        if not (self._tracker or self._trains):
            return []
        ended = self._tracker.take_ended(self._gap)
        now = float(clock.stop_times(np.array([clock.end]))[0])
        return self._emissions(ended, now)

    def finish(self, can_test: bool = True) -> list[Emission]:
        """Ends all emissions, and returns them. The floor stays, in case the stream goes on.

        `can_test` is false once the device has failed. The untested interval is then left out.
        """
        if self._untested and can_test:
            self._test(self._untested, None)
        found = self._emissions(self._tracker.take_all(), math.inf)
        self._begin()
        return found

    @property
    def _gap(self) -> Gap:
        return Gap.of(self.detector, self.grid.settings, self._step)

    @property
    def _chance(self) -> float:
        """The chance of a false alarm that each line is allowed."""
        return self.detector.false_alarms / 3600 * self._step / self.grid.settings.sample_rate

    def _test(self, tested: Interval, ahead: Interval | None) -> Clock:
        """Adds an interval's parts to the signals, and returns its times."""
        clock = Clock(self.grid, self._step, tested, self._first_line, is_last=not ahead)
        self._first_line += self._length
        found = None
        if ahead and self._is_still_calm(tested, ahead):
            self._calm += 1
        elif self._floor.update(tested, ahead, may_be_busy=bool(self._tracker) or clock.first == 0):
            spectra = Spectra(tested, ahead, self._floor, self._model)
            found = self._search.find(spectra, self._tracker.steady_parts, self._gap, self._chance)
            self._calm_power = float(tested.blocks.sum())
            self._calm = self._calm + 1 if not found and self._is_floor_level() else 0
        if found:
            begun = self._tracker.add(found, clock, self._clipping, self._gap)
            if found.is_cut_short or begun > self._max_new_signals:
                self.overloads += 1
        elif self._tracker:
            self._tracker.pass_over(clock, is_invalid=tested.shares < 1)
        if self._clipping:
            self._clipping.forget_before(float(clock.positions(np.array([clock.first]))[0]))
        self._active = None if self._tracker else ()
        return clock

    def _is_floor_level(self) -> bool:
        """Whether the gain is the same throughout the tested interval and the next."""
        floor = self._floor
        return bool(floor.gains.max() < floor.gains.min() * (1 + _CALM_TOLERANCE + 4 * floor.error))

    def _is_still_calm(self, tested: Interval, ahead: Interval) -> bool:
        """Whether the band is still empty and at the same level, so that the floor need not be learnt again."""
        if self._tracker or self._calm < _CALM_AFTER or self._calm % _CALM_TESTED == 0:
            return False
        tolerance = _CALM_TOLERANCE * self._calm_power
        is_level = all(abs(each.blocks.sum() - self._calm_power) <= tolerance for each in (tested, ahead))
        return is_level and self._search.stays_empty(tested, self._chance)

    def _pieces(self, signals: Signals | None) -> Pieces | None:
        return pieces_of(signals, self.grid.settings, self._mirror) if signals else None

    def _emissions(self, ended: Signals | None, now: float) -> list[Emission]:
        """Returns the emissions that are complete, now that these signals have ended. `now` is in seconds."""
        pieces = self._pieces(ended)
        if self.detector.gap != "auto":
            # Pieces may still wait in trains, if the gap was automatic until now.
            return self._listed([self._trains.take(math.inf, None), pieces])
        packets = None
        if pieces and self._envelope:
            pieces, packets = self._envelope.split(pieces)
        if pieces:
            self._trains.add(pieces)
        return self._listed([packets, self._trains.take(now, self._tracker.starts)])

    def _listed(self, tables: list[Pieces | None]) -> list[Emission]:
        """Returns the pieces that reach `min_snr` as emissions, with the present level offset."""
        least = -math.inf if self.detector.min_snr is None else self.detector.min_snr
        offset = self.grid.settings.level_offset
        return [each for pieces in tables if pieces for each in listed(pieces.emissions(offset)[pieces.snr >= least])]
