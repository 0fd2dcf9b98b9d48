"""What the panel says of a transmitter: the question that the display's state makes, and its answer. It needs no Qt."""

import math
from collections.abc import Callable, Iterator
from typing import TYPE_CHECKING, NamedTuple

from ..core.checks import sentence
from ..core.geometry import MAX_COLUMNS, bin_count
from ..frame import Frame
from ..stages.history.settings import rewind_in_force
from ..transmitter.phase_noise import NO_CARRIER, OUTSIDE
from ..transmitter.samples import PastSamples
from ..transmitter.spurs import Carrier, purity_of
from . import transmitter_text
from .box import Box
from .transmitter_text import DECADES, Rows

if TYPE_CHECKING:
    from .state import DisplayState

_MAX_SPURS = 10  # rows
_FAILURES = OSError, ValueError, RuntimeError  # the samples are not kept, or a file or the device has failed
_CCDF_WIDTHS = 2.0  # of the carrier's band, so that the filter leaves its peaks as they are

# Samples: in one cut, and of the stream for one measurement. A sensor's cross its link.
_MAX_CUT = 2**19
_MAX_READ = 2**24
_SENSORS_CUT = 2**15
_SENSORS_READ = 2**17
_KEPT_SHARE = 0.6  # of a stream's rewind; the oldest samples would be overwritten while they are read


class Section(NamedTuple):
    """A part of the tab: a title, a table with its headings, and a remark."""

    title: str
    rows: Rows
    note: str = ""


MEASURING = Section("Measuring…", [])  # stands for the sections that are yet to come


class Question(NamedTuple):
    """All that is needed to measure, so that no other thread touches the display's state."""

    frame: Frame
    has_bins: bool  # whether the frame has a true level in each bin
    samples: PastSamples | None
    band: tuple[float, float] | None  # Hz, that the user has marked
    box: Box | None

    def is_answered_by(self, other: "Question") -> bool:
        """Whether the answer to an earlier question still holds."""
        return self.frame is other.frame and (self.band, self.box) == (other.band, other.box)


def question_of(state: "DisplayState") -> Question | None:
    """The question about what the display shows, or None while it shows nothing."""
    frame = state.frame
    if not (frame and frame.spectra):
        return None
    lookback = state.lookback
    stretch = lookback.stretch
    has_bins = not stretch or stretch.is_exact or bin_count(frame.settings) <= MAX_COLUMNS
    return Question(frame, has_bins, _samples_of(state, frame), state.config.band, lookback.box)


def _samples_of(state: "DisplayState", frame: Frame) -> PastSamples | None:
    """The samples of the time in view. While the display follows a stream, its newest whenever they are read."""
    lookback = state.lookback
    past = lookback.past
    if not (past and state.has_samples) or frame.settings.spectrum_rate:
        return None
    rate = frame.settings.sample_rate
    max_cut, max_read = (_SENSORS_CUT, _SENSORS_READ) if state.is_remote else (_MAX_CUT, _MAX_READ)
    if lookback.view or state.frozen or not lookback.has_now:
        start, stop = lookback.view or (past.extent()[0], state.update.time)
        return PastSamples(past, start, stop, rate, max_cut, max_read)
    kept = _KEPT_SHARE * rewind_in_force(state.settings) * rate  # samples; 0 if the settings do not tell
    if kept:
        max_read = min(max_read, math.ceil(kept))
    return PastSamples(past, -math.inf, math.inf, rate, max_cut, max_read)


def sections_of(question: Question, is_cancelled: Callable[[], bool]) -> Iterator[list[Section]]:
    """Yields the tab's sections: the spurs at once, and then all. It is a job for the background."""
    if not question.has_bins:
        yield [Section("No carrier", [], "The rows of this time hold only peaks. Zoom in to a shorter time.")]
        return
    settings = question.frame.settings
    purity = purity_of(question.frame, band=question.band) if question.band else purity_of(question.frame)
    carrier = purity.carrier
    title = transmitter_text.carrier_text(carrier, settings)
    if carrier and purity.spurs:
        rows = transmitter_text.spur_rows(purity.spurs[:_MAX_SPURS], carrier, settings)
        more = len(purity.spurs) - _MAX_SPURS
        sections = [Section(title, rows, f"and {more:,} weaker" if more > 0 else "")]
    else:
        sections = [Section(title, [], "No spur stands out of the noise." if carrier else "")]
    samples = question.samples
    if not samples:
        yield [*sections, Section("Phase noise and CCDF", [], "They need samples, and this source has only levels.")]
        return
    yield [*sections, MEASURING]
    # Each may fail alone, as when the samples of a box are gone, or a band has left the span.
    if carrier and not is_cancelled():
        try:
            sections.append(_phase_noise(samples, carrier))
        except _FAILURES as error:
            sections.append(_failed("Phase noise", error, samples))
    if is_cancelled():
        return
    try:
        sections += _ccdf(samples, carrier, question)
    except _FAILURES as error:
        failed = _failed("CCDF", error, samples)
        if sections[-1].note == failed.note:
            sections[-1] = failed._replace(title="Phase noise and CCDF")
        else:
            sections.append(failed)
    yield sections


def _failed(title: str, error: Exception, samples: PastSamples) -> Section:
    return Section(title, [], " ".join(f"{each}." for each in (sentence(error), samples.past.advice) if each))


def _phase_noise(samples: PastSamples, carrier: Carrier) -> Section:
    readings = [each for each in samples.phase_noise(carrier.frequency, DECADES) if each.problem != OUTSIDE]
    if all(each.problem == NO_CARRIER for each in readings):
        return Section("Phase noise", [], "It needs a steady carrier.")
    return Section("Phase noise", transmitter_text.phase_noise_rows(readings))


def _ccdf(samples: PastSamples, carrier: Carrier | None, question: Question) -> list[Section]:
    """The CCDF of the box, or else of the marked band, or else of the carrier's band."""
    box = question.box
    if box:
        samples = samples._replace(start=box.start, stop=box.stop)
        subject = "the box"
        band = box.low, box.high
    elif question.band:
        subject = "the marked band"
        band = question.band
    elif carrier:
        subject = "the carrier"
        room = (_CCDF_WIDTHS - 1) / 2 * (carrier.high - carrier.low)
        band = carrier.low - room, carrier.high + room
    else:
        return []
    return [Section(f"CCDF of {subject}", transmitter_text.ccdf_rows(samples.power_counts(sum(band) / 2, band)))]
