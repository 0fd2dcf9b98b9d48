"""Learns the noise floor from a busy stream: a shape across the band, times a gain that follows time."""

import math

import numpy as np
from numpy.lib.stride_tricks import sliding_window_view

from ...core.interval import BLOCKS, Interval
from .statistics import NoiseModel

_GROUP = 8  # bins
_MEMORY = 32  # intervals
_RELEARN = 4  # intervals from one shape to the next, once the memory is full
_STEP = 1.25  # of the gain
_SMOOTHING = 5  # groups
_SILENCE = 1e-19  # power; exact zeros read less
_DB = math.log(10) / 10  # of natural logarithms
_MAX_BEND = 10 * _DB  # over the band, by which the floor may climb away from its overall slope
_MIN_HUMP, _HUMP_FOOT, _MIN_SPIKE = 3 * _DB, 1 * _DB, 0.3 * _DB
_MAX_ROLL_OFF = 25 * _DB  # deeper down there is only what leaks from the rest of the band
_MAX_SEARCHED_ROLL_OFF = 12 * _DB  # deeper down, splatter that the passband's noise hides would seem to be a signal
_MIN_STOPBAND = 45 * _DB  # under the passband; a signal off the air is seldom so far over the noise, and so flat
_MAX_RIPPLE = 6 * _DB  # of most of a passband
_MIN_PASSBAND = 8  # groups
_STRIP = 64  # bins, in which pauses are looked for
_DYNAMIC_RANGE = 1e-11  # under the strongest steady bin; float32 rounds to spurs a little lower


def _sliding(values: np.ndarray, width: int) -> np.ndarray:
    """The `width` values around each along the last axis, with the ends mirrored."""
    reach = width // 2
    padded = np.concatenate([values[..., reach:0:-1], values, values[..., -2 : -reach - 2 : -1]], axis=-1)
    return sliding_window_view(padded, width, axis=-1)


def _is_quiet(power: np.ndarray, deviation: float) -> np.ndarray:
    """Which values along the first axis are noise, if an eighth are. Its cube root is nearly normal."""
    low, step = np.sort(power, axis=0)[(len(power) - 1) // 8], min(deviation, 1.0) / 3
    return power <= low * ((1 + 3.3 * step) / (1 - 1.6 * step)) ** 3


def _quiet_mean(power: np.ndarray, deviation: float, coarse_deviation: float = 0.0) -> np.ndarray:
    """Along the first axis, without signals. Weak ones show in means over the second axis, of `coarse_deviation`."""
    is_quiet = _is_quiet(power, deviation)
    if coarse_deviation:
        coarse = _is_quiet(np.einsum("tgb->tg", power.reshape(len(power), -1, _GROUP)), coarse_deviation)
        both = is_quiet & np.repeat(coarse, _GROUP, axis=1)
        is_quiet = np.where(both.any(axis=0), both, is_quiet)
    return (power * is_quiet).sum(axis=0) / is_quiet.sum(axis=0)


def _roll_off(inwards: np.ndarray, reach: int, flat: float) -> int:
    """How far the levels climb from the band's edge, until they level out, or a signal makes them steeper again."""
    rises = inwards[reach:] - inwards[:-reach]
    return int(np.append((rises <= flat) | (rises > np.minimum.accumulate(rises) + _MIN_HUMP), True).argmax())


def _envelope(levels: np.ndarray, tolerance: float) -> np.ndarray:
    """The highest curve under the passband that bends no more than a floor does. Levels are logarithms."""
    count, places = len(levels), np.arange(len(levels))
    edge, reach, bend = count // 8, max(1, count // 16), _MAX_BEND / count
    low = np.sort(_sliding(levels, 2 * reach + 1))[:, reach // 2]  # neither a notch nor a carrier moves it
    slopes = (low[reach:] - low[:-reach])[edge : -edge or None] / reach
    trend = places * np.sort(slopes[abs(slopes) <= 4 * bend] if (abs(slopes) <= 4 * bend).any() else [0.0])[:, None]
    trend = trend[len(trend) // 2]
    low = low - trend
    first, last = (
        edge + _roll_off(side[edge : count // 2 + reach], reach, bend * reach + tolerance) for side in (low, low[::-1])
    )
    low[: min(first, count // 2)] = low[max(count - last, count // 2 + 1) :] = np.inf
    rising = np.minimum.accumulate(low - bend * places) + bend * places
    falling = np.minimum.accumulate((low + bend * places)[::-1])[::-1] - bend * places
    return np.minimum(rising, falling) + trend


def _without_signals(levels: np.ndarray, deviation: float) -> tuple[np.ndarray, ...]:
    """The floor under a spectrum with signals that never pause, and those to measure and to search by. Logarithms."""
    places, envelope = np.arange(len(levels)), _envelope(levels, deviation)
    is_raised = levels > envelope + _HUMP_FOOT + 2 * deviation
    runs = np.cumsum(~is_raised)
    is_hump = is_raised & (np.bincount(runs, levels > envelope + _MIN_HUMP + 4 * deviation)[runs] > 0)
    opened = _sliding(_sliding(levels, 5).min(axis=1), 5).max(axis=1)
    is_signal = is_hump | (levels > opened + _MIN_SPIKE + 4 * deviation)
    if is_signal.all():
        return envelope, envelope, envelope
    floor = np.interp(places, places[~is_signal], levels[~is_signal])
    # Under a wide signal the floor is drawn from both its sides, so these are smoothed first.
    smooth = np.log(np.exp(_sliding(floor, _SMOOTHING) - floor[:, None]).mean(axis=1)) + floor
    smooth = np.interp(places, places[~is_signal], smooth[~is_signal])
    smooth = np.where(is_hump, np.maximum(smooth, envelope - _HUMP_FOOT), smooth)
    # On a steep edge, a floor that is a little too high does less harm than one too low.
    around = _sliding(np.where(is_signal, smooth, floor), 3)
    is_steep = abs(around[:, 2] - around[:, 0]) > _HUMP_FOOT + 6 * deviation
    safe = np.where(is_steep, np.maximum(smooth, around.max(axis=1)), smooth)
    safe[[0, -1]] = safe[[0, -1]].max()  # the two ends of the band are neighbours
    limited = (np.maximum(safe, envelope - depth) for depth in (_MAX_ROLL_OFF, _MAX_SEARCHED_ROLL_OFF))
    return np.where(is_steep, around[:, 1], smooth), *limited


def _stopband(groups: np.ndarray) -> int:
    """Returns how many groups at each end of the band a channel filter has emptied. `groups` has a row per block.

    Its passband is flat, lies evenly about the centre, and stands far over the rest in every block.
    """
    levels = np.log(np.quantile(groups, 0.25, axis=0) + _SILENCE)
    smooth = np.median(_sliding(levels, _SMOOTHING), axis=1)
    bottom = np.quantile(smooth, 0.1)
    raised = np.flatnonzero(smooth > bottom + _MIN_STOPBAND * 0.8)
    if len(raised) < _MIN_PASSBAND:
        return 0
    lower, top, upper = np.quantile(smooth[raised[0] : raised[-1] + 1], [0.25, 0.5, 0.75])
    if top - bottom < _MIN_STOPBAND or upper - lower > _MAX_RIPPLE:
        return 0
    passed = np.flatnonzero(smooth > top - _MAX_RIPPLE / 2)
    below = int(passed[0])
    above = len(levels) - 1 - int(passed[-1])
    return max(below, above) if abs(below - above) <= 2 and len(passed) >= _MIN_PASSBAND else 0


def _mirrored(groups: int, edge: int) -> np.ndarray | slice:
    """Returns the index that fills `edge` groups at each end with the mirror image of those inside."""
    return np.pad(np.arange(edge, groups - edge), edge, "reflect") if edge else slice(None)


def _groups_of(power: np.ndarray) -> np.ndarray:
    return np.einsum("tgb->tg", power.reshape(len(power), -1, _GROUP)).astype(float) / _GROUP


def _pauses(interval: Interval) -> np.ndarray | None:
    """If packets fill most of the band in every block, a spectrum from between them for each block, in groups."""
    lines, size = interval.length // BLOCKS, interval.blocks.shape[1]
    count, low = interval.filled // lines, (5 * size - 4 * _STRIP) // 8
    if size < 4 * _STRIP or count < 4:
        return None
    strip = np.einsum("tb->t", interval.spectra(0, count * lines, low, low + _STRIP)).reshape(count, lines)
    lowest = strip.min(axis=1)
    blocks = np.flatnonzero(lowest < min(strip.mean(axis=1).min() / 4, 4 * lowest.min()))
    if len(blocks) <= count / 3 or lowest.min() < _STRIP * _SILENCE:
        return None
    quietest = (blocks * lines + strip[blocks].argmin(axis=1)).tolist()
    groups = _groups_of(np.concatenate([interval.spectra(line, line + 1, 0, size) for line in quietest]))
    if np.median(groups.mean(axis=0) / _groups_of(interval.blocks[:count]).min(axis=0)) > 0.5:
        return None
    return groups[np.minimum(blocks.searchsorted(np.arange(BLOCKS)), len(blocks) - 1)]


class NoiseFloor:
    """The noise power in a bin is `shape` times the gain of its block. Each interval is added before it is tested."""

    def __init__(self, model: NoiseModel, flat: float = 1) -> None:
        """Outside the share `flat` of the bins a filter cuts the noise off, and the floor there mirrors that inside."""
        groups = model.size // _GROUP
        self._edge = math.ceil(groups * (1 - flat) / 2)
        self._inside = _mirrored(groups, self._edge)
        self.shape: np.ndarray | None = None  # one per bin, around 1
        self.raised_shape: np.ndarray = np.empty(0)  # the same, for the search
        self.gains = np.zeros(2 * BLOCKS)  # of the interval under test and of the next, where they may yet rise
        self.error = 0.0  # the standard deviation of the floor, as a share of it
        self.rounding_noise = 0.0  # per bin, that of the converter's last bit; what is weaker comes out distorted
        self._model = model
        self._memory: np.ndarray = np.empty((0, model.size // _GROUP))  # each interval's quiet shape
        self._memory_gains: np.ndarray = np.empty(0)  # at which each was taken
        self._memory_lines: np.ndarray = np.empty(0)  # and from how many
        self._earlier: np.ndarray = np.empty(0)  # the noise of the latest valid blocks before the interval under test
        self._count = 0

    def update(self, tested: Interval, ahead: Interval | None, is_busy: bool) -> bool:
        """Returns whether there is a floor, for which `tested` needs a valid spectrum."""
        if not tested.shares.any():
            return False
        pair = [tested, ahead] if ahead else [tested]
        shares = np.concatenate([each.shares for each in pair])
        valid = np.flatnonzero(shares >= shares.max() / 2)
        blocks = np.concatenate([_groups_of(each.blocks) for each in pair]) / np.maximum(shares, 1e-9)[:, None]
        lines = max(1, round(tested.length / BLOCKS * float(shares[valid].min())))
        for index, pauses in enumerate(map(_pauses, pair if is_busy else ())):
            if pauses is not None:
                blocks[index * BLOCKS :][:BLOCKS], lines = pauses, 1
        if self.shape is None:
            self._inside = _mirrored(blocks.shape[1], max(self._edge, _stopband(blocks[valid])))
        groups, own = blocks[valid][:, self._inside], valid < BLOCKS
        if self.shape is None:
            is_sound = groups.max(axis=1) > _SILENCE
            self._learn(groups[is_sound] if is_sound.any() else groups, 1.0, lines)

        noise, gains, gain_error = self._gains_of(groups, lines)
        self._count += 1
        if self._count > 1 and (is_sound := own & (gains > _SILENCE)).any():
            usual = float(np.quantile(gains[is_sound], 0.5, method="lower"))
            is_like = is_sound & (gains < _STEP * usual) & (gains > usual / _STEP)
            if self._learn(groups[is_like] / gains[is_like, None], usual, lines):
                noise, gains, gain_error = self._gains_of(groups, lines)
        self._earlier = np.append(self._earlier, noise[own])[-BLOCKS:]
        self.error = math.hypot(self._shape_error, gain_error)
        assert self.shape is not None
        strongest = float(tested.blocks.min(axis=0, where=tested.shares[:, None] > 0, initial=np.inf).max())
        gains = gains[np.minimum(valid.searchsorted(np.arange(2 * BLOCKS)), len(valid) - 1)]
        rounding = self.rounding_noise / float(np.median(self.shape))
        self.gains = np.maximum(gains, max(strongest * _DYNAMIC_RANGE, rounding, _SILENCE / self.shape.min()))
        return True

    def _gains_of(self, groups: np.ndarray, lines: int) -> tuple[np.ndarray, np.ndarray, float]:
        """Each block's noise in the quietest part of the band; that without rises under an interval long; its error."""
        parts = (groups / self._groups).reshape(len(groups), min(16, groups.shape[1]), -1).mean(axis=2)
        deviation = math.sqrt(self._model.variance(lines, self._model.size // parts.shape[1]))
        noise = _quiet_mean(parts.T, math.hypot(deviation, 2 * self.error, 0.03))
        width, error = min(len(self._earlier) + len(noise), BLOCKS + 1), deviation / math.sqrt(parts.shape[1])
        lowest = np.pad(sliding_window_view(np.append(self._earlier, noise), width).min(axis=1), width - 1)
        return noise, sliding_window_view(lowest, width).max(axis=1)[len(self._earlier) :] * (1 + 1.7 * error), error

    def _learn(self, groups: np.ndarray, gain: float, lines: int) -> bool:
        """Returns whether the shape is new. At another gain it may be another, so only like intervals count."""
        model = self._model
        deviations = (math.sqrt(model.variance(lines, bins)) for bins in (_GROUP, _GROUP**2))
        self._memory = np.vstack([self._memory[1 - _MEMORY :], _quiet_mean(groups, *deviations)])
        self._memory_gains = np.append(self._memory_gains[1 - _MEMORY :], gain)
        self._memory_lines = np.append(self._memory_lines[1 - _MEMORY :], lines * len(groups))
        is_like = abs(np.log(self._memory_gains / gain)) < math.log(_STEP)
        is_like &= self._memory_lines >= self._memory_lines[is_like].max() / 2
        like, lines = self._memory[is_like], int(self._memory_lines[is_like].min())
        was_like = is_like[-2:].all()
        # A rise may be the splatter of a strong signal, which soon ends.
        is_rise = len(like) < _RELEARN * 2 and gain > _STEP * self._memory_gains.min() and self._count > 2
        if is_rise or (len(like) > _RELEARN * 2 and self._count % _RELEARN and was_like):
            return False
        fine, coarse = (math.sqrt(model.variance(lines, n)) + 0.01 for n in (_GROUP, _GROUP**2))
        deviation = fine / math.sqrt(len(like))
        floor, *safe = _without_signals(np.log(_quiet_mean(like, fine, coarse)), deviation)
        scale = math.exp(floor.mean())  # which goes into the gain, or the two would drift apart for ever
        self._memory, self._memory_gains, self._earlier = (
            self._memory / scale,
            self._memory_gains * scale,
            self._earlier * scale,
        )
        self._groups, self._shape_error = np.exp(floor) / scale, deviation / math.sqrt(_SMOOTHING / 2)
        bins, middles = np.arange(model.size), (np.arange(len(floor)) + 0.5) * _GROUP - 0.5
        self.shape, self.raised_shape = (np.exp(np.interp(bins, middles, each)) / scale for each in safe)
        return True
