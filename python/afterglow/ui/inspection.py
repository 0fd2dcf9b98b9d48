"""The inspector's state: the traces of the waterfall's box, the time in view, and the two cursors."""

import math
from typing import NamedTuple

from ..core.checks import sentence
from ..core.update import Update
from ..past.interface import NOT_KEPT, Past
from ..signals.examination import Examination, examine
from ..signals.traces import Traces, traces_of
from .background import Background
from .box import Box

_MAX_CELLS = 2**19  # of a box that are cut: its seconds times its Hz
_MAX_STREAM_SAMPLES = 2**26  # that are read for them
_TIME_MARGIN = 0.05  # of the box's length, before and after it
_LOOSE_WIDTHS = 3.0  # of the box, in which the signal is examined too: keying has sidebands beyond what is seen of it
_DRAWN_WIDTHS = 2.0  # of the box, or of its signal if that is wider, so that the filter does not bend the traces
_TIGHT_WIDTHS = 1.25  # the same beside a stronger signal

MIN_PIXELS_PER_SYMBOL = 4  # for the clock's marks

_MIN_SAMPLES = 8  # in view
_PIXELS_PER_SYMBOL = 7  # at first, so that the bits can be read
_LEAD_IN = 0.08  # of the first view, before the signal
_BURST_MARGIN = 0.02  # of a burst's length, that a view of all of it has to either side


class Inside(NamedTuple):
    """What has been found in a box."""

    traces: Traces
    part: Box  # the time and the band of their samples. Of a long box they are only of this part's start


def look_inside(past: Past, box: Box, update: Update) -> Inside:
    """The traces of a box, or of the start of a long one, as far as its samples are kept. Raises ValueError.

    `update` is one of that time.
    """
    kept = _around(past, box, update)
    around = _start_of(kept, box, update.settings.sample_rate)
    inside = _overlap(box, around)
    examination = _examined(past, inside)
    wider = _examined(past, around)
    frequency = wider.description.frequency
    is_alone = frequency is not None and box.low <= frequency <= box.high  # with no stronger neighbour
    if is_alone and _tells_more(wider, examination, box):
        examination = wider
        inside = inside._replace(low=min(box.low, wider.low), high=max(box.high, wider.high))
    widths = _DRAWN_WIDTHS if is_alone else _TIGHT_WIDTHS
    room = (widths - 1) * (inside.high - inside.low) / 2
    band = inside.widened(math.inf, room)
    cut = past.cut(*_overlap(band, around), held=True)
    traces = traces_of(cut.samples, cut.sample_rate, cut.center_frequency, cut.time, examination)
    return Inside(traces, _overlap(band, kept._replace(start=around.start)))


def _around(past: Past, box: Box, update: Update) -> Box:
    """The box with room on every side, as far as that is kept."""
    margin = _TIME_MARGIN * (box.stop - box.start)
    around = Box(*past.kept_part(*box.widened(margin, (_LOOSE_WIDTHS - 1) * (box.high - box.low) / 2)))
    settings = update.settings
    if update.is_real and box.low >= settings.center_frequency:  # below that lies the signal's mirror image
        around = around._replace(low=max(around.low, settings.center_frequency))
    return around


def _start_of(around: Box, box: Box, sample_rate: float) -> Box:
    """As much of the room around a box as can be cut at once, from just before the box on."""
    longest = min(_MAX_CELLS / (around.high - around.low), _MAX_STREAM_SAMPLES / sample_rate)
    start = max(around.start, min(box.start, around.stop) - _TIME_MARGIN * longest)
    return around._replace(start=start, stop=min(around.stop, start + longest))


def _overlap(one: Box, other: Box) -> Box:
    """The part that two boxes share. Raises ValueError if they share no time."""
    start = max(one.start, other.start)
    stop = min(one.stop, other.stop)
    if stop <= start:
        raise ValueError(NOT_KEPT)
    return Box(start, stop, max(one.low, other.low), min(one.high, other.high))


def _examined(past: Past, box: Box) -> Examination:
    cut = past.cut(*box, held=True)
    return examine(cut.samples, cut.sample_rate, cut.center_frequency, cut.time)


def _tells_more(wider: Examination, own: Examination, box: Box) -> bool:
    """Whether the box's signal needs more band than the box has. `wider` is its examination with that band."""
    is_cut_off = wider.high - wider.low > _TIGHT_WIDTHS * (box.high - box.low)
    return is_cut_off or own.description.modulation in (None, "carrier")


class Inspection:
    """Asks the past for a box's traces in the background, and keeps what the user has done with them."""

    def __init__(self) -> None:
        self.box: Box | None = None
        self.traces: Traces | None = None
        self.problem = ""  # why there are none
        self.part: Box | None = None  # of the past, that they show
        self.view = 0.0, 1.0  # seconds
        self.cursors: list[float] = []  # seconds; two at most
        self._answers: Background[Inside] = Background()

    @property
    def is_busy(self) -> bool:
        return self._answers.is_busy

    def ask(self, past: Past, box: Box, update: Update) -> None:
        self.box = box
        self.traces = None
        self.part = None
        self.problem = ""
        self.cursors = []
        self._answers.cancel()
        self._answers.submit(lambda _: [look_inside(past, box, update)])

    def collect(self, advice: str) -> bool:
        """Takes up an answer, and returns whether there was one. `advice` says how to have samples."""
        try:
            answer = self._answers.collect()
        except (OSError, ValueError, RuntimeError, MemoryError) as error:  # also if a file or the device has failed
            self.problem = " ".join(f"{each}." for each in (sentence(error), advice) if each)
            return True
        if answer:
            self.traces, self.part = answer
        return answer is not None

    def show(self, start: float, stop: float) -> None:
        """Shows those seconds, or the nearest that the traces have."""
        assert self.traces
        first, last = self.traces.extent
        span = min(max(stop - start, _MIN_SAMPLES * self.traces.step * self.traces.values_per_sample), last - first)
        start = min(max(first, start), last - span)
        self.view = start, start + span

    def show_all(self) -> None:
        assert self.traces
        self.show(*self.traces.extent)

    def show_signal(self, pixels: int) -> None:
        """Shows all of a burst if its symbols can then be marked on so many pixels, and else its first symbols."""
        assert self.traces
        symbol_rate = self.traces.examination.description.symbol_rate
        if symbol_rate and self.traces.burst:
            start, stop = self.traces.burst
            margin = _BURST_MARGIN * (stop - start)
            if (stop - start + 2 * margin) * symbol_rate * MIN_PIXELS_PER_SYMBOL <= pixels:
                self.show(start - margin, stop + margin)
                return
        self.show_symbols(pixels)

    def show_symbols(self, pixels: int) -> None:
        """Shows as many of the first symbols as can be read on so many pixels, or all if there are no symbols."""
        assert self.traces
        symbol_rate = self.traces.examination.description.symbol_rate
        if not symbol_rate:
            self.show_all()
            return
        span = pixels / _PIXELS_PER_SYMBOL / symbol_rate
        onset = self.traces.burst[0] if self.traces.burst else self.traces.onset
        start = onset - _LEAD_IN * span
        self.show(start, start + span)

    def zoom(self, factor: float, moment: float) -> None:
        """Makes the view `factor` times as long, and keeps `moment` in its place."""
        start, stop = self.view
        self.show(start, start + factor * (stop - start))  # which limits the span
        span = self.view[1] - self.view[0]
        first = moment - (moment - start) / (stop - start) * span
        self.show(first, first + span)

    def place_cursor(self, moment: float) -> None:
        """Adds a cursor, or moves the nearer of two."""
        if len(self.cursors) < 2:
            self.cursors.append(moment)
        else:
            self.cursors[self.nearest_cursor(moment)] = moment

    def nearest_cursor(self, moment: float) -> int:
        return min(range(len(self.cursors)), key=lambda number: abs(self.cursors[number] - moment))

    @property
    def length(self) -> float:
        """Seconds between the cursors, or 0 unless there are two."""
        return max(self.cursors) - min(self.cursors) if self.cursors else 0.0

    def frequency_at(self, moment: float, resolution: float) -> float:
        """Hz from the carrier, averaged over `resolution` seconds, but within one symbol. It may be NaN."""
        assert self.traces
        symbol_rate = self.traces.examination.description.symbol_rate
        reach = min(resolution / 2, 0.2 / symbol_rate if symbol_rate else math.inf)
        return self.traces.mean("frequency", moment - reach, moment + reach)
