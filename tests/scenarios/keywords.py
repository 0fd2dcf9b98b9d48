"""What follows from an analyser's keywords, by the manual. Stages are plain dicts of their own keywords."""

import math
from functools import cached_property

import model
import numpy as np

DEFAULTS = dict(
    center_frequency=0,
    fft_size=1024,
    resolution_bandwidth=None,
    band=None,
    overlap="auto",
    window="blackman-harris",
    reference_level=0,
    db_per_div=10,
    level_offset=0,
    correction=None,
    response=None,
    remove_dc=False,
    balance_iq=False,
    persistence=1.0,
    average_time=0.1,
    waterfall_span=5.0,
    waterfall_detector="peak",
    sweep=None,
    settle_time=0,
    sweep_offset=0,
    trigger=None,
    detector=None,
    rewind=0,
    history_file=None,
    history_memory=2**28,
    record=None,
    serve=None,
    web=None,
    device=None,
    follow_tags="auto",
)

# The changes that reset the traces, from "What a change does". A retune does too, outside a sweep.
_RESETTING = ("sample_rate", "fft_size", "window", "overlap", "band", "sweep", "sweep_offset", "correction", "device")
_RESETTING += ("response", "remove_dc", "balance_iq")


class Settings:
    """An attribute per keyword. It never changes once made."""

    def __init__(self, **keywords):
        self.keywords = DEFAULTS | keywords
        vars(self).update(self.keywords)
        if self.resolution_bandwidth:
            self.fft_size = max(64, 2 ** math.ceil(math.log2(self.points_needed)))
            self.keywords["fft_size"] = self.fft_size

    def changed(self, keyword, value):
        changes = {keyword: value}
        if keyword == "fft_size":
            changes["resolution_bandwidth"] = None
        return Settings(**self.keywords | changes)

    def resets_traces(self, old):
        is_retune = self.center_frequency != old.center_frequency and not self.sweep
        return is_retune or any(self.keywords[name] != old.keywords[name] for name in _RESETTING)

    @cached_property
    def noise_bins(self):
        taps = model.window(self.window, 1024)
        return 1024 * (taps**2).sum() / taps.sum() ** 2

    @cached_property
    def points_needed(self):
        """The FFT size that would give exactly the `resolution_bandwidth`."""
        return self.noise_bins * self.sample_rate / self.decimation / self.resolution_bandwidth

    @cached_property
    def decimation(self):
        if not self.band:
            return 1
        return 2 ** max(0, math.floor(math.log2(0.8 * self.sample_rate / (self.band[1] - self.band[0]))))

    @cached_property
    def window_samples(self):
        return self.fft_size * self.decimation

    @cached_property
    def delay(self):
        """The samples that a band's filters take in on each side of a spectrum."""
        if self.decimation == 1:
            return 0
        return sum(len(taps) // 2 * 2**stage for stage, taps in enumerate(model.band_filters(self.decimation)))

    @cached_property
    def input_samples(self):
        """The samples that one spectrum needs."""
        return self.window_samples + 2 * self.delay

    @cached_property
    def hop(self):
        if self.overlap == "auto":
            hop = min(self.fft_size // 4, int(self.sample_rate / self.decimation / 120))
        else:
            hop = round(self.fft_size * (1 - self.overlap))
        return max(1, hop) * self.decimation

    @cached_property
    def row_seconds(self):
        hops = max(1, round(self.waterfall_span * self.sample_rate / 1000 / self.hop))
        return hops * self.hop / self.sample_rate

    @cached_property
    def bin_width(self):
        return self.sample_rate / self.window_samples

    @cached_property
    def frequencies(self):
        if self.sweep:
            count = math.ceil(round((self.sweep[1] - self.sweep[0]) / self.bin_width, 6))
            return self.sweep[0] + np.arange(count) * self.bin_width
        middle = sum(self.band) / 2 if self.decimation > 1 else self.center_frequency
        return middle + (np.arange(self.fft_size) - self.fft_size // 2) * self.bin_width

    @cached_property
    def center_bin(self):
        """The sweep's bin that is nearest to the centre frequency. Tunings that have the same one count as one."""
        return round((self.center_frequency - self.sweep[0]) / self.bin_width)

    @cached_property
    def switches(self):
        return self.remove_dc, self.balance_iq

    @cached_property
    def offset_window(self):
        """The samples of the first probe for the DC offset."""
        distance = abs(self.frequencies[self.fft_size // 2] - self.center_frequency) if self.band else 0
        return self.window_samples if distance <= self.sample_rate / self.decimation / 2 else self.fft_size

    @cached_property
    def holds_band(self):
        return not self.band or all(abs(edge - self.center_frequency) <= self.sample_rate / 2 for edge in self.band)

    @cached_property
    def in_band(self):
        """Booleans: the bins that lie in the band."""
        low, high = self.band or (-math.inf, math.inf)
        return (self.frequencies >= low) & (self.frequencies <= high)

    @cached_property
    def outside_band(self):
        """Booleans: the bins that lie wholly outside the band."""
        low, high = self.band or (-math.inf, math.inf)
        return (self.frequencies < low - self.bin_width) | (self.frequencies > high + self.bin_width)

    @cached_property
    def in_skirt(self):
        """Booleans: the bins that lie wholly in the outer tenth on either side, where a band's filter falls off."""
        if self.decimation == 1:
            return np.zeros(len(self.frequencies), bool)
        return abs(np.arange(self.fft_size) - self.fft_size // 2) > 0.4 * self.fft_size + 1

    @cached_property
    def post_samples(self):
        """The trigger's `post`, which counts as at least two windows and a hop."""
        return max(round(self.trigger["post"] * self.sample_rate), 2 * self.window_samples + self.hop)

    @cached_property
    def net_correction(self):
        """The points of the correction less the response, or None. Neither is drawn with a step."""
        frequencies = sorted({frequency for frequency, _ in (*(self.correction or ()), *(self.response or ()))})
        return tuple((each, float(self.correction_at(each))) for each in frequencies) or None

    def correction_at(self, frequencies):
        """The dB that the correction adds, less those of the response."""
        return _levels_at(frequencies, self.correction) - _levels_at(frequencies, self.response)


def _levels_at(frequencies, points):
    return np.interp(frequencies, *zip(*(points or [(0, 0)]), strict=True))
