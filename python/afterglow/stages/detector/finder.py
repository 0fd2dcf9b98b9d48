"""Finds the emissions of one tuning, interval by interval."""

import bisect
import math

import numpy as np

from ...core.batcher import Grid
from ...core.conversion import FLAT
from ...core.emission import Emission
from ...core.geometry import bin_corrections, bin_width, bins_of, window_samples
from ...core.interval import MIN_LINES, WIDTHS, Interval
from ...core.measurable import measurable_range, searched_range
from ...core.samples import SampleBlock
from ...core.settings import decimation
from ...core.windows import noise_bins
from .candidates import Candidates
from .carriers import LONGEST, WeakCarriers
from .converter import Clipping, rounding_noise
from .envelope import SLOW_WINDOW, Envelope
from .floor import NoiseFloor
from .grouping import Grouping, Signal
from .mirror import Mirror, Side, side_of
from .pauses import AUTO_GAP, Gap
from .search import Search
from .settings import EmissionDetector
from .spectra import Spectra
from .spread import Spread
from .statistics import noise_model, with_margin
from .track import Track
from .trains import MAX_DELAY, Piece, Trains, Unfinished

MAX_ACTIVE = 500  # tracks
_MAX_TRIES = 2000  # candidates that are followed up per interval
_INTERVAL_SECONDS = 0.03
_MAX_CELLS = 2**22  # of an interval
_LINES_PER_WINDOW = 8  # more overlap than that tells nothing new
_CALM, _CALM_TOLERANCE = 8, 0.03  # intervals, and a share of the power
_OCCUPIED = 0.99
_PATIENCE = 0.3  # seconds that an ended signal waits for others, so that a crowded band's list stays current
_SPREAD_EVERY = 8  # intervals, once as many have been measured
# A real floor wanders by a decibel, so a wide rise that is smaller cannot be seen at any zoom.
_MIN_WIDE_SNR = -6.0  # dB
_WIDE_BINS = 8


def interval_for(grid: Grid) -> tuple[int, int]:
    """Its length in lines, and the spectra from one line to the next."""
    size = grid.settings.fft_size
    stride = max(1, window_samples(grid.settings) // _LINES_PER_WINDOW // grid.hop)
    lines = 2 ** round(math.log2(_INTERVAL_SECONDS * grid.settings.sample_rate / (stride * grid.hop)))
    return int(max(MIN_LINES, min(lines, _MAX_CELLS // size))), stride


def latency(grid: Grid, detector: EmissionDetector) -> float:
    """Seconds from an emission's end until it is reported, as a rule at most."""
    length, stride = interval_for(grid)
    held_back = 2 * window_samples(grid.settings)
    pause = AUTO_GAP + MAX_DELAY if isinstance(detector.gap, str) else detector.gap
    return (3 * length * stride * grid.hop + held_back) / grid.settings.sample_rate + pause


class EmissionFinder:
    """Each interval is tested once the next is there, which shows how its floor and its signals go on."""

    def __init__(self, grid: Grid, detector: EmissionDetector, mirror: Mirror) -> None:
        self.grid, self.detector, self.overloads = grid, detector, 0
        self._mirror = mirror
        self._length, self._stride = interval_for(grid)
        self._step = grid.hop * self._stride  # samples per line
        settings, factor = grid.settings, decimation(grid.settings)
        self._model = noise_model(settings.window, settings.fft_size, self._step // factor)
        self._floor = NoiseFloor(self._model, FLAT if factor > 1 else 1)
        # Spectra come without the correction, whose steps would pass for signals.
        corrections = bin_corrections(settings)
        self._gains = np.ones(settings.fft_size) if corrections is None else 10 ** (corrections / 10)
        self._spread = Spread(self._model)
        self._searches = 0
        self._clipping = Clipping()
        self._trains = Trains()
        self._window = window_samples(settings) / settings.sample_rate  # seconds
        self._envelope = Envelope(grid) if self._window > SLOW_WINDOW and factor == 1 else None
        self._begin()

    def add_samples(self, block: SampleBlock) -> None:
        """Notes what the spectra will not show. Call it before the block is analysed."""
        self._clipping.add(block)
        settings = self.grid.settings
        bin_share = noise_bins(settings.window, settings.fft_size) / window_samples(settings)
        self._floor.rounding_noise = rounding_noise(block.samples) * bin_share
        if self._envelope:
            self._envelope.add(block.samples, block.position or 0)

    def configure(self, grid: Grid, detector: EmissionDetector) -> None:
        """For the same spectra."""
        self._calm *= detector == self.detector
        self.grid, self.detector = grid, detector

    def _begin(self) -> None:
        self._waiting: Interval | None = None
        self._first = 0  # the line at which that begins
        self._signals: list[Signal] = []
        self._breaks: list[tuple[int, int]] = []  # the line after each gap, and its first sample
        self._carriers = WeakCarriers(self._length) if self._length < LONGEST else None
        self._end = math.inf
        self._calm, self._calm_power = 0, 0.0  # intervals in a row with nothing in them, and the sum of one's blocks
        self._active: tuple[Emission, ...] | None = ()

    @property
    def _gap(self) -> Gap:
        return Gap.of(self.detector, self.grid.settings, self._step)

    @property
    def noise_floor(self) -> np.ndarray | None:
        """dB per bin."""
        floor = self._floor
        if floor.shape is None:
            return None
        return np.asarray(10 * np.log10(floor.shape * floor.gains[-1] * self._gains) + self.grid.settings.level_offset)

    @property
    def active(self) -> tuple[Emission, ...]:
        if self._active is None:
            groups = Grouping(self._model, self._gap).preview([each for each in self._signals if each.track.is_on])
            self._active = tuple(sorted(self._listed([piece.emission for piece in self._pieces(groups)])))
        return self._active

    def invalid_seconds(self, interval: Interval) -> float:
        """The time that an interval's invalid spectra stand for."""
        lines = interval.filled - round(float(interval.shares.mean()) * interval.length)
        return lines * self._step / self.grid.settings.sample_rate

    def add(self, interval: Interval) -> list[Emission]:
        """Returns those that are now complete."""
        self._note_breaks(interval)
        tested, self._waiting = self._waiting, interval
        return self._test(tested, interval) if tested else []

    def finish(self, can_test: bool = True) -> list[Emission]:
        """Ends all. The floor stays, in case the stream goes on."""
        found = []
        if self._waiting and can_test:
            self._end = self._first + self._waiting.filled
            found = self._test(self._waiting, None)
        found += self._emissions(Grouping(self._model, self._gap).settle(self._signals, math.inf), has_ended=True)
        self._begin()
        return found

    def _test(self, tested: Interval, ahead: Interval | None) -> list[Emission]:
        first, self._first = self._first, self._first + self._length
        if ahead and self._is_as_before(tested, ahead):
            self._calm += 1
            if self._carriers:
                self._add_carriers(Spectra(first, tested, ahead, self._floor, self._model), tested, [])
        elif self._floor.update(tested, ahead, is_busy=bool(self._signals) or not first):
            self._follow(Spectra(first, tested, ahead, self._floor, self._model), tested)
        self._active = None if self._signals else ()
        if self._clipping:
            self._note_clipping(first)
        if not (ahead and (self._signals or self._trains)):
            return []
        grouping = Grouping(self._model, self._gap, _PATIENCE * self.grid.settings.sample_rate / self._step)
        return self._emissions(grouping.settle(self._signals, self._first), has_ended=False)

    def _note_clipping(self, first: int) -> None:
        """Marks the tracks during which the converter clipped, in the interval that begins at line `first`."""
        for signal in self._signals:
            track = signal.track
            start = self._position(max(track.start, first))
            track.is_clipped |= self._clipping.is_between(start, self._position(min(track.stop, self._first)))
        self._clipping.forget_before(self._position(first))

    def _position(self, line: int) -> int:
        """Returns the sample in the middle of a line's window."""
        origin, sample = self._break_before(line)
        return sample + (line - origin) * self._step + window_samples(self.grid.settings) // 2

    def _is_as_before(self, tested: Interval, ahead: Interval) -> bool:
        """Whether the band is still empty, at the same level. The floor is then learnt from a few intervals only."""
        if self._signals or self._calm < _CALM or self._calm % _CALM == 0 or not (tested.is_quiet and self._calm_power):
            return False
        return all(abs(each.blocks.sum() / self._calm_power - 1) < _CALM_TOLERANCE for each in (tested, ahead))

    def _chance(self, tested: Interval) -> float:
        """Of a false alarm per line. Each kind of cell, and the search for weak carriers, has an equal share."""
        kinds = 2 * len(tested.levels) * len(WIDTHS) + 1
        return self.detector.false_alarms / 3600 * self._step / self.grid.settings.sample_rate / kinds

    def _follow(self, spectra: Spectra, tested: Interval) -> None:
        floor = self._floor
        white = self._model.thresholds(len(tested.levels), self._chance(tested))
        if self._searches < _SPREAD_EVERY or self._searches % _SPREAD_EVERY == 0:
            self._spread.measure(tested, floor, white[0, 0])
        self._searches += 1
        thresholds = self._spread.raised(np.asarray(with_margin(white, floor.error)))
        tracks = [each.track for each in self._signals]
        for track in tracks:
            track.follow(spectra, self._gap)
        known = [track for track in tracks if track.spans(spectra)]
        candidates = Candidates(spectra, tested, floor, thresholds, known)
        for track in tracks:
            if not track.spans(spectra):
                candidates.drop_own(track, spectra)
        room = MAX_ACTIVE - sum(track.is_on for track in tracks)
        self.overloads += not Search(spectra, candidates, tracks, self._gap).run(room, _MAX_TRIES)
        for track in tracks[len(self._signals) :]:
            self._add_signal(track, spectra)
        self._add_carriers(spectra, tested, tracks)
        is_level = floor.gains.max() < floor.gains.min() * (1 + _CALM_TOLERANCE + 4 * floor.error)
        self._calm, self._calm_power = (self._calm + 1) * bool(is_level and not tracks), float(tested.blocks.sum())

    def _add_carriers(self, spectra: Spectra, tested: Interval, known: list[Track]) -> None:
        if self._carriers and tested.length == self._length:
            room = max(0, MAX_ACTIVE - sum(track.is_on for track in known))
            for track in self._carriers.find(spectra, tested, self._floor, known, self._chance(tested))[:room]:
                self._add_signal(track, spectra)

    def _add_signal(self, track: Track, spectra: Spectra) -> None:
        signal = Signal(
            track, track.start > self._model.window_lines + track.vagueness, 0 < track.start == spectra.first
        )
        others = [each for each in self._signals if each.track.start < track.stop and each.track.stop > track.start]
        signal.compare(others, spectra)
        self._signals.append(signal)

    def _note_breaks(self, interval: Interval) -> None:
        numbers, first = interval.numbers[: interval.filled], self._first + self._length * bool(self._waiting)
        jumps = (np.flatnonzero(np.diff(numbers) != self._stride) + 1).tolist()
        # Those of long ago matter only where a signal began or was last seen.
        needed = [line for each in self._signals for line in (each.begins, each.ends)] + [first - 2 * LONGEST]
        if len(self._breaks) > 4 * len(needed) + LONGEST:
            kept = {self._break_before(line) for line in needed}
            self._breaks = [each for each in self._breaks if each in kept or each[0] >= needed[-1] - self._length]
        for line in (0, *jumps):
            sample = self.grid.sample_of(int(numbers[line]))
            if not self._breaks or sample != self._breaks[-1][1] + (first + line - self._breaks[-1][0]) * self._step:
                self._breaks.append((first + line, sample))

    def _break_before(self, line: float) -> tuple[int, int]:
        return self._breaks[max(0, bisect.bisect_right(self._breaks, (line, math.inf)) - 1)]

    def _time(self, line: float, side: int) -> float:
        """Where that line's share of the stream starts, on the `side` of a gap there. The stream's ends count whole."""
        origin, sample = self._break_before(line + side / 4)
        margin = (window_samples(self.grid.settings) - self._step) / 2
        margin += -margin * (line <= 0) + margin * (line >= self._end)
        return (
            self.grid.time
            + (sample - self.grid.sample + (line - origin) * self._step + margin) / self.grid.settings.sample_rate
        )

    def _emissions(self, signals: list[Signal], has_ended: bool) -> list[Emission]:
        """Returns the emissions that are complete, now that these signals are."""
        pieces = self._pieces(signals)
        if self.detector.gap != "auto":
            return self._listed(self._trains.take(None) + [piece.emission for piece in pieces])
        found = []
        whole = []
        for piece in pieces:
            packets = self._envelope.packets(piece) if self._envelope else []
            found += packets
            if not packets:
                whole.append(piece)
        self._trains.add(whole)
        if self._trains:
            found += self._trains.take(None if has_ended else self._unfinished())
        return self._listed(found)

    def _unfinished(self) -> Unfinished:
        settings = self.grid.settings
        starts = np.array([self._time(each.begins, 1) for each in self._signals])
        bins = np.array([each.bands[0] for each in self._signals]).reshape(-1, 2)
        lows, highs = (bins_of(settings)[0] + (bins - 0.5 - settings.fft_size // 2) * bin_width(settings)).T
        return Unfinished(self._time(self._first, -1), starts, lows, highs)

    def _listed(self, emissions: list[Emission]) -> list[Emission]:
        return [each for each in emissions if self.detector.min_snr is None or each.snr >= self.detector.min_snr]

    def _pieces(self, signals: list[Signal]) -> list[Piece]:
        return list(filter(None, map(self._piece, signals)))

    def _piece(self, signal: Signal) -> Piece | None:
        """A signal's figures, or None if it is not to be listed."""
        settings = self.grid.settings
        start = float(self._time(signal.begins, 1))
        stop = float(self._time(signal.ends, -1))
        first, energy = signal.energy
        step = bin_width(settings)
        tone_bins = noise_bins(settings.window, settings.fft_size)
        edges = bins_of(settings)[0] + (first - 0.5 - settings.fft_size // 2 + np.arange(len(energy) + 1)) * step

        # Of a signal that reaches into a filter's skirt only the rest counts. A tone at the edge keeps its main lobe.
        flat_low, flat_high = measurable_range(settings)
        band = flat_low - tone_bins * step, flat_high + tone_bins * step
        side = side_of(edges, energy, settings) if self._mirror.is_real((start + stop) / 2) else Side.OWN
        if side is Side.IMAGE:
            return None
        if side is Side.BOTH:
            band = settings.center_frequency, band[1]
        kept_edges = edges.clip(*band)
        energy = energy * np.diff(kept_edges) / step
        total = float(energy.sum())
        if not total > 0:
            return None

        positive = np.maximum(energy, 0)
        sums = np.append(0, positive.cumsum())
        low, high = np.interp(sums[-1] * np.array([1 - _OCCUPIED, 1 + _OCCUPIED]) / 2, sums, kept_edges).tolist()
        frequency = float(edges[0] + positive @ ((kept_edges[:-1] + kept_edges[1:]) / 2 - edges[0]) / sums[-1])
        searched_low, searched_high = searched_range(settings)
        if not (low < searched_high and high > searched_low and flat_low <= frequency <= flat_high):
            return None
        power = total / signal.seen_lines
        gain = positive @ self._gains.take(first + np.arange(len(energy)), mode="clip") / sums[-1]
        level = 10 * math.log10(gain * power / tone_bins) + settings.level_offset
        snr = 10 * math.log10(power / (signal.track.noise * (high - low) / step))
        if snr < _MIN_WIDE_SNR and high - low > _WIDE_BINS * step:
            return None
        if side is Side.CENTER:
            low = frequency = settings.center_frequency
        bandwidth = step / float(np.square(positive / sums[-1]).sum())
        emission = Emission(start, stop, low, high, frequency, level, snr)
        return Piece(emission, bandwidth, power / tone_bins, self._window)
