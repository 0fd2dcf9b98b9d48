"""The definitions of docs/reference/numbers.md in plain float64. It shares no code with the product."""

import itertools
import math
from types import SimpleNamespace

import numpy as np

FLOOR_POWER = 1e-20


def bessel_i0(x):
    return sum((x / 2) ** (2 * k) / float(math.factorial(k)) ** 2 for k in range(40))


def window(name, size):
    phase = np.arange(size) / size
    c1, c2, c3, c4 = (np.cos(2 * np.pi * k * phase) for k in (1, 2, 3, 4))
    return {
        "rectangular": lambda: np.ones(size),
        "hann": lambda: np.sin(np.pi * phase) ** 2,
        "hamming": lambda: 0.54 - 0.46 * c1,
        "blackman": lambda: 0.42 - 0.5 * c1 + 0.08 * c2,
        "blackman-harris": lambda: 0.35875 - 0.48829 * c1 + 0.14128 * c2 - 0.01168 * c3,
        "flat-top": lambda: 0.21557895 - 0.41663158 * c1 + 0.277263158 * c2 - 0.083578947 * c3 + 0.006947368 * c4,
        "kaiser": lambda: bessel_i0(6.76 * np.sqrt(1 - (2 * phase - 1) ** 2)) / bessel_i0(6.76),
    }[name]()


def decibels(power):
    return 10 * np.log10(np.maximum(power, FLOOR_POWER))


def power_spectra(samples, size, hop, name, changes=(), cycles_per_sample=0):
    """Shape (spectra, size), ascending frequency. The samples are compensated by `changes`, and then shifted up."""
    taps = window(name, size) * np.exp(2j * np.pi * cycles_per_sample * np.arange(size))

    def windows(values):
        return np.lib.stride_tricks.sliding_window_view(np.asarray(values, complex), size)[::hop]

    with np.errstate(all="ignore"):
        pieces = compensated(windows, samples, size, hop, changes)
        return np.fft.fftshift(np.abs(np.fft.fft(pieces * taps)) ** 2, axes=1) / window(name, size).sum() ** 2


def compensated(linear, samples, size, hop, changes):
    """What a linear function makes of windows of `size` samples, `hop` apart, each compensated as its last sample is.

    `changes` are (sample, offset, imbalance) in rising order, as a `Learner` gives them.
    """
    plain = linear(samples)
    if not changes:
        return plain
    starts, offsets, imbalances = map(np.array, zip(*changes, strict=True))
    which = starts.searchsorted(hop * np.arange(len(plain)) + size - 1, "right") - 1
    assert (which >= 0).all()
    per_window = (-1,) + (1,) * (plain.ndim - 1)
    offset = offsets[which].reshape(per_window)
    imbalance = imbalances[which].reshape(per_window)
    ones = linear(np.ones(len(samples)))
    mirrored = linear(np.conj(samples)) - offset.conj() * ones
    return (plain - offset * ones - imbalance * mirrored) / (1 - abs(imbalance) ** 2)


class Prober:
    """Picks the probes of docs/contributing/compensation.md out of a stream."""

    def __init__(self, shortest, longest, max_pause):
        self.shortest = self.length = shortest
        self.longest = longest
        self.max_pause = max_pause
        self.fed = self.start = self.born = self.count = 0  # `start` is the next probe's first sample
        self.has_no_pause = False
        self.held = np.empty(0, complex)  # from `start` on

    def feed(self, samples, read):
        """Returns what `read` makes of each probe that ends in these samples, by the index of its last one."""
        first = self.fed
        self.fed += len(samples)
        self.held = np.append(self.held, samples[max(0, self.start - first) :])
        results = {}
        while len(self.held) >= self.length:
            end = self.start + self.length
            results[end - 1 - first] = read(self.held[: self.length])
            self.count += 1
            share = 1 - self.count * (5**0.5 - 1) / 2 % 1 / 2
            pause = 0 if self.has_no_pause else int(min(self.max_pause, (end - self.born) // 2) * share)
            self.held = self.held[self.length + pause :]
            self.start = end + pause
            self.length = min(self.longest, 2 * self.length)
        return results

    def hurry(self):
        """Counts the stream's age from the end of the probe that is being read."""
        self.born = self.start + self.length

    def gap(self):
        if len(self.held):
            self.held = self.held[:0]
            self.start = self.fed
            self.length = max(self.shortest, self.length // 2)


class Learner:
    """The offset and the imbalance of one tuning, by docs/contributing/compensation.md."""

    def __init__(self, window_samples, remove_dc=True, balance_iq=True, sample_rate=1):
        self.sample_rate = sample_rate
        self.remove_dc = remove_dc
        self.balance_iq = balance_iq
        self.offset = None if remove_dc else 0
        self.ratio = self.variance = 0
        self.moments = []
        self.means = []
        self.weights = []
        self.sums = np.zeros((4, 119), complex)
        self.window_samples = None
        self.set_window(window_samples)
        self.imbalance_prober = Prober(1024, 16384, max(2**26, round(4 * sample_rate)))

    def set_window(self, samples):
        if samples != self.window_samples:
            self.window_samples = samples
            longest = max(16384, 8 * samples)
            self.offset_prober = Prober(min(samples, 2**22), longest, max(1024 * longest, round(self.sample_rate)))

    def gap(self):
        self.offset_prober.gap()
        self.imbalance_prober.gap()

    def feed(self, samples):
        """The changes as (index, offset, imbalance), the first at index 0. The offset is None while it is pending."""
        offsets = {-1: self.offset}
        ratios = {-1: self.ratio}
        if self.remove_dc:
            offsets |= self.offset_prober.feed(samples, self._read_offset)
        if self.balance_iq:
            ratios |= self.imbalance_prober.feed(samples, self._read_ratio)
        changes = []
        for index in sorted({0, *offsets, *ratios} - {-1}):
            offset = offsets[max(each for each in offsets if each <= index)]
            ratio = ratios[max(each for each in ratios if each <= index)]
            imbalance = np.exp(1j * np.angle(ratio)) * np.tan(np.arcsin(2 * abs(ratio)) / 2)
            changes.append((index, offset, imbalance))
        return changes

    def _read_offset(self, probe):
        if np.isfinite(probe).all():
            taps = window("blackman", len(probe))
            mean = np.average(probe, weights=taps)
            near = np.fft.fft((probe * taps / taps.sum()).reshape(max(64, len(probe) // 16384), -1).sum(axis=1))
            noise = np.quantile(abs(near) ** 2, 0.5, method="higher")
            weight = len(probe) / max(FLOOR_POWER, abs(mean) ** 2 + len(probe) * noise) ** 2
            if len(self.means) == 8:
                usual, variance = self._statistics()
                if abs(mean - usual) ** 2 > 25 * variance * np.mean(self.weights) / weight + abs(0.003 * usual) ** 2:
                    self.offset_prober.hurry()
            self.means = [*self.means[-7:], mean]
            self.weights = [*self.weights[-7:], weight]
        mean, variance = self._statistics() if self.means else (0, 0)
        self.offset = mean * max(0, 1 - variance / abs(mean) ** 2) if mean else 0
        return self.offset

    def _statistics(self):
        mean = np.average(self.means, weights=self.weights)
        return mean, np.average(abs(np.array(self.means) - mean) ** 2, weights=self.weights)

    def _read_ratio(self, probe):
        is_partly_real = any(not piece.imag.any() for piece in np.split(probe, len(probe) // 256))
        if is_partly_real or not np.isfinite(probe).all():
            self.imbalance_prober.has_no_pause = False
            return self.ratio
        if self.variance > 3e-8 and len(self.moments) < 120:
            centred = probe - probe.mean()
            self.moments.append([np.sum(centred**2), 2 * np.sum(abs(centred) ** 2)])
        if len(self.moments) % 8 == 0:
            self.ratio, self.variance = self._ratio_of_pairs(probe)
            if self.variance > 3e-8 and self.moments:
                refined = np.divide(*np.sum(self.moments, axis=0))
                if abs(refined) < 0.18 and abs(refined - self.ratio) < np.sqrt(40 * self.variance):
                    self.ratio = refined
        self.imbalance_prober.has_no_pause = self.variance > 3e-8 and len(self.moments) < 120
        return self.ratio

    def _ratio_of_pairs(self, probe):
        """Adds a probe to the sums, and returns their ratio and its variance."""
        spectra = np.fft.fft(probe.reshape(-1, 256) * window("blackman-harris", 256))
        above = spectra[:, 5:124]
        below = spectra[:, 251:132:-1]
        self.sums *= np.array([0.95, 0.95, 0.95, 0.95**2])[:, None]
        self.sums += np.sum([abs(above) ** 2, abs(below) ** 2, above * below, abs(above * below) ** 2], axis=1)
        self.sums[3] += (1e-8 * np.sum(abs(spectra) ** 2)) ** 2
        upper, lower, _, variances = self.sums.real
        products = self.sums[2]
        powers = upper + lower
        used = (upper > 30 * lower) | (lower > 30 * upper)
        sides = np.sort([upper[used], lower[used]], axis=0).sum(axis=1)
        product = products[used].sum()
        if abs(product) ** 2 > max(sides.prod() / 10, 40 * variances[used].sum()):
            if abs(np.sum((products - product / sides.sum() * powers)[~used])) ** 2 > 40 * variances[~used].sum():
                return product / sides.sum(), 0
            unexplained = 1 - abs(product) ** 2 / sides.prod()
            return product / sides.sum(), unexplained * variances[used].sum() / sides.sum() ** 2
        ratio = products.sum() / powers.sum() if powers.any() else 1
        is_near = abs(products - ratio * powers) ** 2 < 20 * variances
        if abs(ratio) >= 0.18 or not is_near.all():
            return 0, 0
        variance = variances.sum() / powers.sum() ** 2
        is_clear = max(abs(ratio), abs(ratio - self.ratio)) > np.sqrt(40 * variance)
        return (ratio, variance) if is_clear else (self.ratio, 0)


def settled(changes, input_samples):
    """The changes of a stream with no gap, as they are applied to spectra that each take in so many samples.

    Samples with a pending offset take the first known compensation if that comes within a spectrum, and else none.
    """
    known = [change for change in changes if change[1] is not None]
    if known and known[0][0] - changes[0][0] < input_samples:
        return [(changes[0][0], *known[0][1:]), *known[1:]]
    return [(changes[0][0], 0, 0), *known]


def analyse(
    samples,
    sample_rate,
    overlap,
    fft_size=1024,
    window="blackman-harris",
    reference_level=0,
    db_per_div=10,
    level_offset=0,
    persistence=1.0,
    average_time=0.1,
    waterfall_span=5.0,
    waterfall_detector="peak",
    remove_dc=False,
    balance_iq=False,
    gaps=(),
):
    """What a frame should hold. `gaps` are (start, end) stretches of `samples` that never arrived."""
    hop = max(1, round(fft_size * (1 - overlap)))
    changes = ()
    if remove_dc or balance_iq:
        assert not gaps
        changes = settled(Learner(fft_size, remove_dc, balance_iq).feed(samples), fft_size)
    power = power_spectra(samples, fft_size, hop, window, changes)
    index = np.arange(len(power))
    for start, end in gaps:
        index = index[(index * hop + fft_size <= start) | (index * hop >= end)]
    valid = (power[index] <= 1e20).all(axis=1)
    all_index, index = index, index[valid]
    power = np.maximum(power[index], FLOOR_POWER)
    age = (all_index[-1] - index) * hop / sample_rate

    def level(values):
        return decibels(values) + level_offset

    def by_column(values):
        return values.reshape(len(values), min(fft_size, 4096), -1).max(axis=2)

    fading = np.exp(-age / persistence)
    step = 10 * db_per_div / 255
    places = 255 + (level(by_column(power)) - reference_level) / step

    per_row = max(1, round(waterfall_span * sample_rate / 1000 / hop))
    row_time = per_row * hop / sample_rate
    rows = np.unique(all_index // per_row)
    rows = rows[(rows[-1] - rows) * row_time <= max(0, waterfall_span - row_time / 2)]
    merge = np.max if waterfall_detector == "peak" else np.mean
    members = [power[index // per_row == row] for row in rows]
    waterfall = np.array([merge(part, axis=0) if len(part) else np.zeros(fft_size) for part in members])

    return SimpleNamespace(
        hop=hop,
        spectra=len(index),
        invalid_spectra=len(all_index) - len(index),
        average=level(power.mean(axis=0)),
        max_hold=level(power.max(axis=0)),
        min_hold=level(power.min(axis=0)),
        live=level(np.average(power, axis=0, weights=np.exp(-(age - age.min()) / average_time))),
        peak=level((power * fading[:, None]).max(axis=0)),
        density=density(places, fading),
        density_places=places,
        density_weights=fading,
        density_step=step,
        waterfall=level(by_column(waterfall)),
        waterfall_times=rows * row_time,
    )


def density(places, weights):
    """Shares of shape (256, columns), from each spectrum's places on the scale in rows."""
    columns = places.shape[1]
    rows = np.clip(places + 1.5, 0, 257).astype(int)  # with one more at each end, for off the scale
    cells = (rows * columns + np.arange(columns)).ravel()
    return np.bincount(cells, np.repeat(weights / weights.sum(), columns), 258 * columns).reshape(258, columns)[1:-1]


def cells(lines, floor, gains):
    """The detector's cells: for each level, length and width, the mean power over the noise, shape (time, frequency).

    `lines` are an interval's spectra, and `gains` are those of its rows of four lines, level after level.
    """
    found, size = {}, lines.shape[1]
    for level in range(3):
        if len(lines) < 4:
            break
        ratios, gains = lines / floor / np.repeat(gains[: len(lines) // 4], 4)[:, None], gains[len(lines) // 4 :]
        for (is_long, length), (kind, width) in itertools.product(enumerate((1, 4)), enumerate((1, 4, 16, 64, 256))):
            width = min(width, size)
            found[level, is_long, kind] = ratios.reshape(-1, length, size // width, width).mean(axis=(1, 3))
        lines = lines[: len(lines) // 16 * 16].reshape(-1, 16, size).mean(axis=1)
    return found


def candidates(lines, floor, gains, thresholds):
    """For each row and tile of 16 bins: the kind and the power of the cell furthest over its threshold, or -1 and 0.

    Cells of 64 bins count only where no narrower one within them does, and likewise those of 256.
    """
    all_cells, tiles, kinds, powers = cells(lines, floor, gains), lines.shape[1] // 16, [], []
    for level in sorted({key[0] for key in all_cells}):
        rows = len(all_cells[level, 1, 0])
        kind, power = np.full((rows, tiles), -1), np.zeros((rows, tiles))
        for widths, per_cell in (((0, 1, 2), 1), ((3,), 4), ((4,), min(16, tiles))):
            is_free = np.repeat((kind < 0).reshape(rows, -1, per_cell).all(axis=2), per_cell, axis=1)
            best = np.ones((rows, tiles))
            for is_long, width in itertools.product((0, 1), widths):
                values = all_cells[level, is_long, width]
                values = values.reshape(rows, -1, tiles // per_cell, values.shape[1] * per_cell // tiles).max(
                    axis=(1, 3)
                )
                values = np.repeat(values, per_cell, axis=1)
                wins = is_free & ((score := (values - 1) / (thresholds[level, is_long, width] - 1)) > best)
                best[wins], kind[wins], power[wins] = score[wins], 5 * is_long + width, values[wins]
        kinds.append(kind)
        powers.append(power)
    return np.concatenate(kinds), np.concatenate(powers)


def mask_limits(mask, frequencies):
    """Each bin's dB, or infinity."""
    limits = np.full(len(frequencies), np.inf)
    for (low, left), (high, right) in itertools.pairwise(mask):
        inside = (frequencies >= low) & (frequencies <= high)
        if high > low:
            limits[inside] = left + (right - left) * (frequencies[inside] - low) / (high - low)
    return limits


def valid_spectra(samples, sample_rate, overlap, fft_size=1024, center_frequency=0, level_offset=0):
    hop = max(1, round(fft_size * (1 - overlap)))
    power = power_spectra(samples, fft_size, hop, "blackman-harris")
    frequencies = center_frequency + np.fft.fftshift(np.fft.fftfreq(fft_size)) * sample_rate
    valid = np.flatnonzero((power <= 1e20).all(axis=1))
    return sample_rate, hop, frequencies, valid, decibels(power[valid]) + level_offset


def events(spectra, trigger):
    """(sample, Hz, dB) of each, and the dB by which the closest decision was clear. `trigger` is its keywords."""
    sample_rate, hop, frequencies, valid, levels = spectra
    fft_size = len(frequencies)
    if "mask" in trigger:
        greatest = (excess := levels - mask_limits(trigger["mask"], frequencies)).max(axis=1)
        violations, clearance = greatest > 0, np.abs(greatest).min()
    else:
        (low, high), (bottom, top), half_bin = trigger["frequencies"], trigger["levels"], sample_rate / fft_size / 2
        columns = (frequencies > low - half_bin) & (frequencies < high + half_bin)
        depth = np.where(columns, np.minimum(levels - bottom, top - levels), -np.inf)
        excess, hits = np.where(depth > 0, levels - bottom, -np.inf), depth.max(axis=1) > 0
        length, clearance = max(1, round(trigger["duration"] * sample_rate / hop)), np.abs(depth.max(axis=1)).min()
        violations = [hits[max(0, k + 1 - length) : k + 1].sum() > trigger["share"] * length for k in range(len(hits))]

    found, ready, spent, over = [], 0, False, excess.max(axis=1) > 0
    for k, sample in enumerate((valid * hop).tolist()):
        spent = spent and violations[k]
        if violations[k] and not spent and sample >= ready:
            spent, ready, end = True, sample + round(trigger["holdoff"] * sample_rate), k
            post = max(round(trigger["post"] * sample_rate), 2 * fft_size + hop)
            while end < len(valid) and violations[end] and valid[end] * hop <= sample + post:
                end += 1
            start = np.flatnonzero(over[: k + 1])[-1]  # k, unless it missed a density box
            spectrum, place = np.unravel_index(excess[start:end].argmax(), excess[start:end].shape)
            found.append((sample, frequencies[place], levels[start + spectrum, place]))
    return found, clearance


def band_filters(decimation, flat=0.8):
    """The low-pass filters of docs/contributing/down-converter.md, one per halving."""
    designs = [(19, 10.5, 0.25)] * 30 + [(27, 10.1, 0.25), (127, 9.7, min(1, flat + 0.1) / 4)]
    for length, beta, cutoff in designs[-round(math.log2(decimation)) :]:
        places = np.linspace(-1, 1, length)
        taps = np.sinc(cutoff * (length - 1) * places) * bessel_i0(beta * np.sqrt(1 - places**2))
        yield taps / taps.sum()


def _filtered(values, taps):
    """The outputs whose inputs are all there. A value that meets one of a half-band filter's zeros is no input."""
    is_invalid = ~np.isfinite(values)
    outputs = np.convolve(np.where(is_invalid, 0, values), taps, "valid")
    if is_invalid.any():
        is_half_band = len(taps) < 127
        is_used = abs(taps) > 1e-12 if is_half_band else np.ones(len(taps))
        outputs[np.convolve(is_invalid.astype(float), is_used, "valid") > 0] = np.nan
    return outputs


def down_convert(samples, cycles_per_sample, decimation, flat=0.8, changes=()):
    """The outputs whose inputs are all there, and the input that the first is centred on.

    The first three filters work as one, and each of their outputs has the compensation of its last input.
    """
    filters = list(band_filters(decimation, flat))

    def halved(values, some_filters):
        for taps in some_filters:
            values = _filtered(values[:-1], taps)[::2]
        return values

    def first_cascade(values):
        return halved(values * np.exp(-2j * np.pi * cycles_per_sample * np.arange(len(values))), filters[:3])

    inputs = 1 + sum(len(taps) * 2**stage for stage, taps in enumerate(filters[:3]))
    values = compensated(first_cascade, samples, inputs, min(8, decimation), changes)
    return halved(values, filters[3:]), sum(len(taps) // 2 * 2**stage for stage, taps in enumerate(filters))
