"""Learns the noise floor from a busy stream: a shape across the band, times a gain that follows time."""

import math

import numpy as np
from numpy.lib.stride_tricks import sliding_window_view

from ...core.interval import BLOCKS, BoxLimits, Interval
from .lines import spectra_at
from .passband import SMOOTHING, passband_under, stopband_of
from .scales import DISTINCT
from .statistics import NoiseModel

_GROUP = 8  # bins
_SECTIONS = 16  # of the band, whose quietest give the gain
_MEMORY = 32  # intervals
_RELEARN = 4  # intervals from one shape to the next, once twice as many are remembered
_STEP = 1.25  # of the gain, beyond which the shape may be another
_WANDER = _STEP**2  # the factor by which real noise rises and falls
_SURGE = _STEP**4  # in a recording of a single channel, a rise by this factor is a signal
_SILENCE = 1e-19  # power; exact zeros read less
_STRIP = 64  # bins, in which pauses are looked for
_DYNAMIC_RANGE = 1e-11  # under the strongest steady bin; float32 rounds to spurs a little lower


class NoiseFloor:
    """The noise power in a bin is `shape` times the gain of its block. Each interval is added before it is tested."""

    def __init__(self, model: NoiseModel, flat: float = 1) -> None:
        """Outside the share `flat` of the bins a filter cuts the noise off, and the floor there mirrors that inside."""
        groups = model.size // _GROUP
        self.shape: np.ndarray | None = None  # one per bin, around 1
        self.raised_shape: np.ndarray = np.empty(0)  # the same, for the search
        self.gains = np.zeros(2 * BLOCKS)  # of the interval under test and of the next, where they may yet rise
        self.error = 0.0  # the standard deviation of the floor, as a share of it
        self.rounding_noise = 0.0  # per bin, that of the converter's last bit; what is weaker comes out distorted
        self.least_power = 0.0  # of a signal, summed over its bins
        self._model = model
        self._edge = math.ceil(groups * (1 - flat) / 2)  # groups
        self._inside: np.ndarray | slice = slice(None)  # the group that stands for each
        self._is_one_channel = False  # whether a filter has left less than a third of the band
        self._group_shape: np.ndarray = np.empty(0)
        self._shape_error = 0.0
        self._memory: np.ndarray = np.empty((0, groups))  # each interval's quiet shape
        self._memory_gains: np.ndarray = np.empty(0)  # at which each was taken
        self._memory_lines: np.ndarray = np.empty(0)  # and from how many
        self._earlier: np.ndarray = np.empty(0)  # the noise of the latest valid blocks before the interval under test
        self._intervals = 0

    def update(self, tested: Interval, ahead: Interval | None, may_be_busy: bool) -> bool:
        """Learns from an interval. Returns whether that has a floor, for which it needs a valid spectrum.

        If the band `may_be_busy`, the noise is also looked for in single lines between packets.
        """
        if not tested.shares.any():
            return False
        valid, groups, lines = _valid_blocks([tested, ahead] if ahead else [tested], may_be_busy)
        if self.shape is None:
            self._begin(groups, lines)
        groups = groups[:, self._inside]
        is_own = valid < BLOCKS

        noise, gains, gain_error = self._gains_of(groups, lines)
        self._intervals += 1
        is_noise = is_own & (gains > _SILENCE)
        if self._is_one_channel:
            is_noise &= noise <= _WANDER * gains
        if self._intervals > 1 and is_noise.any():
            usual = float(np.sort(gains[is_noise])[(is_noise.sum() - 1) // 2])
            is_usual = is_noise & (gains < _STEP * usual) & (gains > usual / _STEP)
            if self._learn(groups[is_usual] / gains[is_usual, None], usual, lines):
                noise, gains, gain_error = self._gains_of(groups, lines)
        self._earlier = np.append(self._earlier, (gains if self._is_one_channel else noise)[is_own])[-BLOCKS:]
        self.error = math.hypot(self._shape_error, gain_error)
        nearest = np.minimum(valid.searchsorted(np.arange(2 * BLOCKS)), len(valid) - 1)
        self._set_gains(gains[nearest], tested)
        return True

    def _begin(self, groups: np.ndarray, lines: int) -> None:
        """Learns the first shape, and whether the stream has been filtered to a channel."""
        count = groups.shape[1]
        stopband = stopband_of(np.log(np.quantile(groups, 0.25, axis=0) + _SILENCE))
        self._is_one_channel = stopband > count / 3
        edge = max(self._edge, stopband)
        if edge:
            self._inside = np.pad(np.arange(edge, count - edge), edge, "reflect")
        groups = groups[:, self._inside]
        is_sound = groups.max(axis=1) > _SILENCE
        groups = groups[is_sound] if is_sound.any() else groups
        # A strong signal can press the noise down, by clipping or through the receiver's gain control.
        totals = groups.sum(axis=1)
        self._learn(groups[totals <= DISTINCT * np.quantile(totals, 0.25)], 1.0, lines)

    def _set_gains(self, gains: np.ndarray, tested: Interval) -> None:
        """Sets the gain of each block, but no lower than the converter and float32 can show."""
        assert self.shape is not None
        strongest = float(tested.blocks.min(axis=0, where=tested.shares[:, None] > 0, initial=np.inf).max())
        rounding = self.rounding_noise / float(np.median(self.shape)) if self.rounding_noise else 0.0
        # With too little noise to dither it, a converter passes no signal that is under its last bit.
        is_dithered = gains[BLOCKS // 2] >= rounding / 2
        self.least_power = 0.0 if is_dithered else self.rounding_noise * len(self.shape)
        self.gains = np.maximum(gains, max(strongest * _DYNAMIC_RANGE, rounding, _SILENCE / self.shape.min()))

    def _gains_of(self, groups: np.ndarray, lines: int) -> tuple[np.ndarray, np.ndarray, float]:
        """Returns each block's noise in the quietest sections of the band, its gain, and the error of those.

        The gain is that noise without the rises that are shorter than an interval, which are signals.
        """
        sections = min(_SECTIONS, groups.shape[1])
        means = (groups / self._group_shape).reshape(len(groups), sections, -1).mean(axis=2)
        deviation = math.sqrt(self._model.variance(lines, self._model.size // sections))
        noise = _quiet_mean(means.T, math.hypot(deviation, 2 * self.error, 0.03))
        error = deviation / math.sqrt(sections)

        # A morphological opening along time: the least of each stretch of blocks, and then the greatest of those.
        width = min(len(self._earlier) + len(noise), BLOCKS + 1)
        lowest = np.pad(sliding_window_view(np.append(self._earlier, noise), width).min(axis=1), width - 1)
        opened = sliding_window_view(lowest, width).max(axis=1)[len(self._earlier) :]
        gains = opened * (1 + 1.7 * error)  # the least of so many values lies that far under their mean
        gains = np.where(noise < _WANDER * gains, np.maximum(noise, gains), gains)
        if self._is_one_channel:
            # A signal fills all of a single channel, so a sudden rise of it is no step of gain.
            usual = self._earlier.max() if len(self._earlier) else noise[0]
            gains = np.where(gains > _SURGE * usual, usual, gains)
        return noise, gains, error

    def _learn(self, groups: np.ndarray, gain: float, lines: int) -> bool:
        """Remembers an interval's quiet blocks, and works out the shape again if that is due. Returns whether it did.

        The shape may change with the gain, so only the intervals of like gain count.
        """
        self._memory = np.vstack([self._memory[1 - _MEMORY :], _quiet_mean(groups, *self._deviations(lines))])
        self._memory_gains = np.append(self._memory_gains[1 - _MEMORY :], gain)
        self._memory_lines = np.append(self._memory_lines[1 - _MEMORY :], lines * len(groups))
        is_like = abs(np.log(self._memory_gains / gain)) < math.log(_STEP)
        is_like &= self._memory_lines >= self._memory_lines[is_like].max() / 2
        count = int(is_like.sum())
        # A rise may be the splatter of a strong signal, which soon ends.
        is_rise = count < 2 * _RELEARN and gain > _STEP * self._memory_gains.min() and self._intervals > 2
        is_settled = count > 2 * _RELEARN and is_like[-2:].all()
        if is_rise or (is_settled and self._intervals % _RELEARN):
            return False

        fine, coarse = (each + 0.01 for each in self._deviations(int(self._memory_lines[is_like].min())))
        deviation = fine / math.sqrt(count)
        levels = np.log(_quiet_mean(self._memory[is_like], fine, coarse))
        passband = passband_under(levels, deviation, None if self.shape is None else np.log(self._group_shape))
        scale = math.exp(passband.floor.mean())  # which goes into the gain, or the two would drift apart for ever
        self._memory = self._memory / scale
        self._memory_gains = self._memory_gains * scale
        self._earlier = self._earlier * scale
        self._group_shape = np.exp(passband.floor) / scale
        self._shape_error = deviation / math.sqrt(SMOOTHING / 2)
        bins = np.arange(self._model.size)
        middles = (np.arange(len(passband.floor)) + 0.5) * _GROUP - 0.5
        self.shape = np.exp(np.interp(bins, middles, passband.measured)) / scale
        self.raised_shape = np.exp(np.interp(bins, middles, passband.searched)) / scale
        return True

    def _deviations(self, lines: int) -> list[float]:
        """Returns the standard deviations of noise in a mean of so many lines, over one group and _GROUP groups."""
        return [math.sqrt(self._model.variance(lines, bins)) for bins in (_GROUP, _GROUP**2)]


def _valid_blocks(intervals: list[Interval], may_be_busy: bool) -> tuple[np.ndarray, np.ndarray, int]:
    """Returns the numbers of the blocks that are mostly valid, their power by groups, and the lines in each."""
    shares = np.concatenate([each.shares for each in intervals])
    valid = np.flatnonzero(shares >= shares.max() / 2)
    groups = np.concatenate([_groups_of(each.blocks) for each in intervals]) / np.maximum(shares, 1e-9)[:, None]
    lines = max(1, round(intervals[0].length / BLOCKS * float(shares[valid].min())))
    for index, interval in enumerate(intervals if may_be_busy else []):
        pauses = _pauses(interval)
        if pauses is not None:
            groups[index * BLOCKS : (index + 1) * BLOCKS] = pauses
            lines = 1
    return valid, groups[valid], lines


def _groups_of(power: np.ndarray) -> np.ndarray:
    return np.einsum("tgb->tg", power.reshape(len(power), -1, _GROUP)).astype(float) / _GROUP


def _pauses(interval: Interval) -> np.ndarray | None:
    """If packets fill most of the band in every block, returns a spectrum from between them for each, by groups."""
    lines = interval.length // BLOCKS
    size = interval.blocks.shape[1]
    count = interval.filled // lines
    if size < 4 * _STRIP or count < 4:
        return None
    low = (5 * size - 4 * _STRIP) // 8  # near the centre, but clear of DC
    strip = interval.sums_across(BoxLimits(*np.array([[0], [count * lines], [low], [low + _STRIP]]))).reshape(count, -1)
    lowest = strip.min(axis=1)
    blocks = np.flatnonzero(lowest < min(strip.mean(axis=1).min() / 4, 4 * lowest.min()))
    if len(blocks) <= count / 3 or lowest.min() < _STRIP * _SILENCE:
        return None
    groups = _groups_of(spectra_at(interval, blocks * lines + strip[blocks].argmin(axis=1)))
    if np.median(groups.mean(axis=0) / _groups_of(interval.blocks[:count]).min(axis=0)) > 0.5:
        return None
    return np.asarray(groups[np.minimum(blocks.searchsorted(np.arange(BLOCKS)), len(blocks) - 1)])


def _quiet_mean(power: np.ndarray, deviation: float, coarse_deviation: float = 0.0) -> np.ndarray:
    """Returns the mean along the first axis, without signals.

    Weak ones show only in means over _GROUP values of the second axis, which have the `coarse_deviation`.
    """
    is_quiet = _is_quiet(power, deviation)
    if coarse_deviation:
        coarse = _is_quiet(np.einsum("tgb->tg", power.reshape(len(power), -1, _GROUP)), coarse_deviation)
        both = is_quiet & np.repeat(coarse, _GROUP, axis=1)
        is_quiet = np.where(both.any(axis=0), both, is_quiet)
    return np.asarray((power * is_quiet).sum(axis=0) / is_quiet.sum(axis=0))


def _is_quiet(power: np.ndarray, deviation: float) -> np.ndarray:
    """Whether each value along the first axis is noise, given that an eighth are.

    The cube root of noise is nearly normal. Its lowest eighth lies about 1.6 deviations under its mean, and hardly
    any of it 3.3 over.
    """
    low = np.sort(power, axis=0)[(len(power) - 1) // 8]
    root_deviation = min(deviation, 1.0) / 3
    return np.asarray(power <= low * ((1 + 3.3 * root_deviation) / (1 - 1.6 * root_deviation)) ** 3)
