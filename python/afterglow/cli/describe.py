"""Say what a signal is: its modulation, symbol rate, deviation and frequency."""

import argparse
import importlib.util
import json
import math

from ..core.emission import Emission
from ..core.files import write_whole
from ..core.quantities import hertz_text
from ..past.cut import Cut
from ..past.describing import MAX_STREAM_SAMPLES, box_around, description_of
from ..past.kept import KeptPast
from ..signals.description import Description, description_text
from ..signals.examination import Examination, examine
from ..sources.options import Use
from ..sources.source import Source
from ..stages.detector import EmissionDetector
from . import flags, source_flags, terminal

EXAMPLE = "afterglow describe packets.sigmf-meta"

_MIN_SEARCHED_SAMPLES = 2**13  # fewer are taken as one signal, as a saved cut is
_DC_SHARE = 0.9  # of the time: a narrow line at the centre that lasts longer is the receiver's own
_DC_WIDTH = 0.02  # of the sample rate


def add_arguments(parser: argparse.ArgumentParser) -> None:
    add = parser.add_argument
    add("source", metavar="FILE", help=source_flags.FILE_HELP)
    band = "where the signal is, in absolute Hz; it may be loose (default: around the strongest emission)"
    add("--band", type=flags.hertz, nargs=2, metavar=("LOW", "HIGH"), help=band)
    add("--json", action="store_true", help="print the description as JSON")
    picture = "draw its amplitude, frequency and phase against time"
    add("-o", "--output", type=flags.path, metavar="PICTURE.png", help=picture)
    source_flags.add_arguments(parser)
    flags.add_settings(parser, ["device"])


def run(options: argparse.Namespace) -> None:
    if options.output and not importlib.util.find_spec("matplotlib"):
        raise ValueError("-o needs the package matplotlib, which in Debian is python3-matplotlib")
    with source_flags.opened(options, Use.CUT) as source:
        source.keep()
        cut, description = _described(source, options)
    terminal.wipe()
    print(json.dumps(description._asdict()) if options.json else _as_text(description))
    if options.output:
        write_whole(options.output, _picture_of(cut, description))
        terminal.say(f"saved {options.output}")


def _described(source: Source, options: argparse.Namespace) -> tuple[Cut, Description]:
    """The cut of the signal that the options ask for, and its description."""
    keywords = flags.given(options, ["device"])
    start, stop = source.extent or (0, 0)
    sample_rate, _ = source.tuning
    sample_count = (stop - start) * sample_rate
    if sample_count <= 0:
        raise ValueError(f"{source.name}: it has no samples in that time")
    is_boxed = sample_count <= (MAX_STREAM_SAMPLES if options.band else _MIN_SEARCHED_SAMPLES)
    emission = None if is_boxed else _strongest_emission(source, options.band, keywords)

    source.look_back(keywords)
    past = source.past
    assert isinstance(past, KeptPast)
    box = emission and box_around(emission, past.samples.kept().extents)
    if not (emission and box):  # all that the options give is cut, or the middle of it if that is too long
        surplus = max(0, sample_count - MAX_STREAM_SAMPLES) / sample_rate  # seconds
        cut = past.cut(start + surplus / 2, stop - surplus / 2, *(options.band or ()))
        return cut, cut.describe()

    terminal.say(f"the strongest emission is from {emission.start:.6g} to {emission.stop:.6g} s")
    if options.band:
        cut = past.cut(box.start, box.stop, *options.band)
        return cut, cut.describe()
    cut = past.cut(*box)
    description = description_of(emission, cut)
    if description.modulation is None:
        # Of a signal that fills the recording, the detector sees only what stands out.
        whole = past.cut(box.start, box.stop)
        found = examine(whole.samples, whole.sample_rate, whole.center_frequency)
        if found.description.modulation and found.low <= emission.frequency <= found.high:
            return whole, found.description
    return cut, description


def _strongest_emission(source: Source, band: list[float] | None, keywords: dict[str, object]) -> Emission | None:
    """The emission with the most power, in the band if there is one. The receiver's DC spike comes last."""
    low, high = band or (-math.inf, math.inf)
    start, stop = source.extent or (0, 0)
    sample_rate, center = source.tuning

    def rank(emission: Emission) -> tuple[bool, float]:
        is_central = emission.low <= center <= emission.high
        is_narrow = emission.high - emission.low < _DC_WIDTH * sample_rate
        is_steady = emission.stop - emission.start > _DC_SHARE * (stop - start)
        is_dc_spike = is_central and is_narrow and is_steady
        return not is_dc_spike, emission.power

    def strongest_with(earlier: list[Emission]) -> list[Emission]:
        """The strongest of the earlier and the new emissions, in a list that is empty if there are none."""
        found = [emission for emission in source.new_emissions() if low <= emission.frequency <= high]
        return sorted(earlier + found, key=rank)[-1:]

    strongest: list[Emission] = []
    source.scan(keywords | {"detector": EmissionDetector()})
    try:
        for _ in source.steps():
            strongest = strongest_with(strongest)
    finally:
        source.stop()
    return next(iter(strongest_with(strongest)), None)


def _picture_of(cut: Cut, description: Description) -> bytes:
    from ..plot.samples import traces_as_png  # Matplotlib is optional
    from ..signals.traces import traces_of

    facts = cut.samples, cut.sample_rate, cut.center_frequency, cut.time
    examination = examine(*facts)
    if examination.description != description:  # that is a stronger neighbour's
        stop = cut.time + len(cut.samples) / cut.sample_rate
        low = cut.center_frequency - cut.sample_rate / 2
        examination = Examination(description, cut.time, stop, low, low + cut.sample_rate)
    return traces_as_png(traces_of(*facts, examination))


def _as_text(description: Description) -> str:
    if description.frequency is None:
        return "unknown"
    return f"{description_text(description)}, at {hertz_text(round(description.frequency))}"
