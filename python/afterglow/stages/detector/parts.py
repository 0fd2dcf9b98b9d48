"""Times the signal in each band from its power, line by line. Each stretch in which it is on is a part."""

from dataclasses import dataclass

import numpy as np

from .bands import Bands
from .boxes import Boxes
from .pairs import Scene
from .pauses import Gap
from .scales import ALIKE, CARRIER, DISTINCT, LASTING, LESSER, SPUR
from .spectra import Spectra, band_sums
from .statistics import CLEAR, NoiseModel, threshold_for
from .tables import Curves, Spans, Table

HEADROOM = 8.0  # over a signal's expected power; a line with more holds another signal on top of it

_SIGMAS = 4.0  # that a part must stand out by; its cell or its bin has passed a stricter test
_SKIRT_WIDTHS = 6  # beyond which the skirts of sudden edges hold under 1% of the power
_MIN_SKIRT = 2  # bins
_FADE_MARKS = 0.09, 0.25, 0.49  # of a signal's power; their amplitudes are evenly spaced, as a fade passes them
_PEDESTAL_MARGIN = 2.0  # for a pedestal that slopes, or is higher in the part's own lines than in its region's


@dataclass
class Parts(Boxes):
    """Stretches of one band that hold a signal, each within one interval."""

    earliest: np.ndarray  # from when it may have been on, hidden by a stronger signal or by invalid lines
    latest: np.ndarray  # until when it may have been on, likewise
    under: np.ndarray  # per bin, the power of the steady signals that it lies on
    is_steady: np.ndarray  # whether it is on throughout its interval
    may_be_spur: np.ndarray  # whether it is a carrier that is weak, or lies at the centre as a radio's DC does
    signal: np.ndarray  # a number that the parts of one signal share

    @property
    def may_fade(self) -> np.ndarray:
        """Whether it is a bare carrier or has lasted, so that it is more likely to fade than to pause."""
        return self.is_steady | (self.width <= CARRIER)

    @property
    def skirt_reach(self) -> np.ndarray:
        """The bins beside its band in which its skirts count. They fall with the square of the distance."""
        widths = np.minimum(np.sqrt(self.density / self.noise) / 4, _SKIRT_WIDTHS)
        return np.asarray(_MIN_SKIRT + (self.width * widths).astype(int))

    def latest_after(self, is_unseen: np.ndarray, block_lines: int, scene: Scene) -> np.ndarray:
        """Returns each one's `latest`, moved past the scene's unseen blocks if it runs into them."""
        if not is_unseen.any():
            return self.latest
        seen = np.append(np.flatnonzero(~is_unseen), len(is_unseen))
        block = ((self.latest + scene.window - scene.first) // block_lines).astype(int)
        resumes = scene.first + block_lines * seen[seen.searchsorted(block.clip(0, len(is_unseen)))]
        is_reached = (block >= 0) & is_unseen[block.clip(0, len(is_unseen) - 1)]
        return np.where(is_reached, np.maximum(self.latest, resumes), self.latest)

    def delayed(self, lines: int) -> "Parts":
        """Returns the parts with all their times so many lines later."""
        times = {name: vars(self)[name] + lines for name in ("since", "start", "stop", "earliest", "latest")}
        return Parts(**vars(self) | times)


@dataclass
class Timed(Table):
    """For each row of a table of parts, what is needed to measure its spectrum."""

    band: np.ndarray  # the row of each one's band
    is_used: Curves  # for each of its lines, whether nothing hides it


@dataclass
class Spells(Table):
    """When each band's signal is known to be on, and how strong it can be."""

    start: np.ndarray
    stop: np.ndarray
    ceiling: np.ndarray  # the most power that it can have in a line


class _Series:
    """The power in each band, line by line, less the background. The lines of all bands lie end to end."""

    def __init__(self, spectra: Spectra, bands: Bands, spells: Spells, under: np.ndarray | None) -> None:
        model = spectra.model
        self.width = bands.high - bands.low
        gain = spectra.usual_gain if under is None else spectra.gains[(spells.start + spells.stop) // 2]
        noise = band_sums(spectra.shape, bands.low, bands.high)
        steady = np.zeros(len(bands)) if under is None else band_sums(under, bands.low, bands.high)
        self.noise = gain * noise
        self.steady = gain * steady
        self.deviation = gain * np.sqrt(noise * (noise + 2 * steady) * model.variances(1, self.width))  # of one line
        self.vagueness = model.time_correlation * (CLEAR * self.deviation / bands.power) ** 2
        self.reach = (np.minimum(self.vagueness, spells.stop - spells.start) // 2).astype(int)  # of the smoothing

        margin = model.window_lines + 3 * self.reach
        # On a steady signal only long cells may have stood out, so a burst can reach far beyond them.
        margin += np.where(steady > noise, spells.stop - spells.start, 0)
        lines = Spans(np.maximum(spells.start - margin, 0), np.minimum(spells.stop + margin, spectra.lines))
        power = spectra.series(lines, bands.low, bands.high)
        excess = power - spectra.gains[lines.places] * lines.each(noise + steady)
        is_hidden = (power == 0) | (excess > lines.each(spells.ceiling + 2 * CLEAR * self.deviation))
        is_used = _is_clear_of(is_hidden, lines, model.window_lines // 2)
        if under is None and spectra.is_gain_unusual.any():
            # A steady signal that is lost during a step of gain is taken to be on if it is weak, or has only dipped.
            blocks = lines.places // spectra.block_lines
            least = lines.each(bands.power / LESSER)
            has_dipped = power > least * np.minimum(spectra.lowest_gains[blocks] / gain, 1)
            may_be_on = has_dipped | lines.each(bands.power < DISTINCT * self.noise)
            is_used &= ~((excess < least) & may_be_on & spectra.is_gain_unusual[blocks])
        self.lines = lines
        self.is_used = is_used
        self.excess = np.where(is_used, excess, 0)
        self.smooth = lines.smoothed(self.excess, self.reach)
        if not is_used.all():
            self.smooth = self.smooth / np.maximum(lines.smoothed(is_used.astype(float), self.reach), 0.5)

    def is_on(self, level: np.ndarray, model: NoiseModel) -> np.ndarray:
        """Whether a signal of that level is on in each line. A faint one is cut at half, and a strong one far lower."""
        deviation = self.deviation / np.sqrt(1 + 2 * self.reach / model.time_correlation)
        over_background = np.minimum(level / 2, np.maximum(CLEAR * deviation, self.steady / 2))
        return np.asarray(self.is_used & (self.smooth > self.lines.each(np.maximum(level / DISTINCT, over_background))))


def parts_in(spectra: Spectra, bands: Bands, spells: Spells, under: np.ndarray | None, gap: Gap) -> tuple[Parts, Timed]:
    """Returns the parts that stand out from their surroundings.

    `under` is the spectrum of the steady signals that bursts lie on, in units of the gain. For steady bands it is None.
    """
    model = spectra.model
    series = _Series(spectra, bands, spells, under)
    lines = series.lines
    is_in_spell = lines.holds(spells.start, spells.stop)
    peak = lines.max(series.smooth)
    is_on = series.is_on(np.minimum(peak, bands.power) if under is None else peak, model)
    # A band that seemed steady must prove it, so it gets no long allowance for fading.
    may_fade = (series.width <= CARRIER) & (under is not None)
    runs = _runs(is_on, series.is_used, lines, gap.for_signal(series.width, series.vagueness, may_fade))
    band = lines.owners[runs.starts]  # each run becomes a part of this band

    excess = series.excess[runs.places]
    is_used = series.is_used[runs.places]
    used = runs.sum(is_used)
    mean = runs.sum(excess) / used
    power = runs.sum(excess * is_on[runs.places]) / runs.sum(is_on[runs.places])
    noise_variance = series.deviation[band] ** 2 * (1 + 2 * mean / series.noise[band])
    own_variance = runs.sum(excess**2) / used - mean**2 - noise_variance

    first = lines.places[runs.starts]
    end = first + runs.counts
    is_sharp = series.reach[band] == 0
    # A signal that is well on in the interval's first or last line has no edge there.
    rises = is_sharp & ((first > 0) | (excess[runs.offsets] < power / 4))
    falls = is_sharp & ((end < spectra.lines) | (excess[runs.offsets + runs.counts - 1] < power / 4))
    start = first + np.where(rises, _rise(excess, runs, power, model, 1), 0)
    stop = end - np.where(falls, _rise(excess, runs, power, model, -1), 0)
    hidden_before, hidden_after = _hidden_around(runs, series.is_used, lines)
    # A signal that fades in or out is on for longer than it is seen.
    fade_in, fade_out = _fades(excess, runs, power, model)
    hidden_before = hidden_before + np.where(rises, fade_in, 0)
    hidden_after = hidden_after + np.where(falls, fade_out, 0)
    parts = Parts(
        since=start,
        start=start,
        stop=np.maximum(stop, start + 1),
        earliest=np.minimum(start, first + model.window_lines / 2) - hidden_before,
        latest=np.maximum(stop, end - model.window_lines / 2) + hidden_after,
        vagueness=series.vagueness[band],
        low=bands.low[band],
        high=bands.high[band],
        power=power,
        peak=runs.max(series.smooth[runs.places]),
        roughness=own_variance / np.where(mean > 0, mean, np.inf) ** 2,
        noise=(series.noise / series.width)[band],
        pedestal=bands.pedestal[band],
        under=(series.steady / series.width)[band],
        is_steady=np.full(len(band), under is None),
        may_be_spur=np.zeros(len(band), bool),
        is_spur=np.zeros(len(band), bool),
        signal=np.zeros(len(band), int),
        shift=np.zeros(len(band)),
    )
    is_weak = parts.density < SPUR * parts.noise
    is_at_center = abs(2 * parts.middle - model.size - 1) <= 3  # within 1.5 bins of the middle of the DC bin
    parts.may_be_spur = (parts.width <= CARRIER) & (is_weak | is_at_center)
    timed = Timed(band, Curves(Spans(first, end), is_used))
    is_kept = _stands_out(parts, mean, used, model) & (power > spectra.least_power)
    is_kept &= runs.sum(is_in_spell[runs.places]) > 0
    return (parts, timed) if is_kept.all() else (parts[is_kept], timed[is_kept])


def _is_clear_of(is_hidden: np.ndarray, lines: Spans, reach: int) -> np.ndarray:
    """Whether no line within that reach is hidden. Nearer ones share samples with it."""
    if not is_hidden.any():
        return ~is_hidden
    return np.asarray(lines.smoothed(is_hidden.astype(float), np.full(len(lines.starts), reach)) == 0)


def _runs(is_on: np.ndarray, is_used: np.ndarray, lines: Spans, longest_pauses: np.ndarray) -> Spans:
    """Returns the stretches of the series that are on. Hidden lines do not count towards a pause."""
    on = np.flatnonzero(is_on)
    owners = lines.owners[on]
    pauses = np.diff((is_used & ~is_on).cumsum()[on])
    is_first = np.ones(len(on), bool)
    is_first[1:] = (owners[1:] != owners[:-1]) | (pauses > longest_pauses[owners[1:]])
    return Spans(on[is_first], on[np.roll(is_first, -1)] + 1)


def _hidden_around(runs: Spans, is_used: np.ndarray, lines: Spans) -> tuple[np.ndarray, np.ndarray]:
    """Returns how many hidden lines come just before each run, and just after it."""
    band = lines.owners[runs.starts]
    used = np.concatenate([[-1], np.flatnonzero(is_used), [len(is_used)]])
    first = np.maximum(used[used.searchsorted(runs.starts) - 1] + 1, lines.offsets[band])
    end = np.minimum(used[used.searchsorted(runs.stops)], (lines.offsets + lines.counts)[band])
    return runs.starts - first, end - runs.stops


def _rise(power: np.ndarray, runs: Spans, level: np.ndarray, model: NoiseModel, direction: int) -> np.ndarray:
    """Returns the lines from one end of each run until its power is half of what it reaches within a window.

    A sudden edge is then in the middle of the window.
    """
    steps = np.minimum(np.arange(2 * model.window_lines), runs.counts[:, None] - 1)
    outermost = runs.offsets if direction > 0 else runs.offsets + runs.counts - 1
    head = power[outermost[:, None] + direction * steps]
    half = np.maximum(head[:, : model.window_lines + 1].max(axis=1) / 2, level / ALIKE)  # what is lower is splatter
    step = (head >= half[:, None]).argmax(axis=1)
    rows = np.arange(len(head))
    before = head[rows, step - 1]
    climb = np.where(step > 0, head[rows, step] - before, 1)
    return np.where(step > 0, step - 0.5 + (half - before) / climb, 0)


def _fades(power: np.ndarray, runs: Spans, level: np.ndarray, model: NoiseModel) -> tuple[np.ndarray, np.ndarray]:
    """Returns the lines that each run takes from 30% to 70% of its amplitude, and back. They are 0 for a sudden edge.

    Each is twice the shorter time between two _FADE_MARKS, so lower power before a step does not count as a fade.
    """
    highest = runs.max(power)  # noise can leave a faint run under 0, and so under every mark
    is_over = [power >= runs.each(np.minimum(share * level, highest)) for share in _FADE_MARKS]
    first_over = np.stack([runs.first(each) for each in is_over])  # shape (marks, runs)
    last_over = np.stack([runs.last(each) for each in is_over])
    fade_in = 2 * np.diff(first_over, axis=0).min(axis=0)
    fade_out = 2 * np.diff(-last_over, axis=0).min(axis=0)
    shortest = LASTING * model.window_lines  # the window, a ramp or the data of FSK may draw an edge out for less
    return np.where(fade_in > shortest, fade_in, 0), np.where(fade_out > shortest, fade_out, 0)


def _stands_out(parts: Parts, mean: np.ndarray, lines: np.ndarray, model: NoiseModel) -> np.ndarray:
    """Whether each part is more than a chance peak of the noise and of what surrounds it, such as splatter."""
    threshold = threshold_for(model.variances(lines, parts.width), _SIGMAS)
    # The flanks of a steady one may hold its neighbours, and its valleys are no matter of chance.
    pedestal = np.where(parts.is_steady, np.minimum(parts.pedestal, parts.noise), parts.pedestal)
    return np.asarray(mean / parts.width + parts.noise > threshold * (parts.noise + _PEDESTAL_MARGIN * pedestal))
