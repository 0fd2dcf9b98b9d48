"""What `measure` says of a transmitter: its spurs, phase noise and CCDF, and whether it keeps its limits."""

import argparse
import math
from dataclasses import dataclass, field
from typing import Any

import numpy as np

from ..core import quantities
from ..core.geometry import level_unit
from ..core.settings import band_of
from ..frame import Frame
from ..sources.source import Source
from ..transmitter import limits
from ..transmitter.ccdf import PowerCounts
from ..transmitter.limits import Limit
from ..transmitter.phase_noise import NO_CARRIER, OUTSIDE, PhaseNoise
from ..transmitter.samples import PastSamples
from ..transmitter.spurs import Purity, purity_of
from ..ui import transmitter_text
from ..ui.transmitter_text import DECADES, SHARES
from . import flags, terminal, trigger_flags

_LIMITS = "mask", "max_spur", "max_adjacent", "max_bandwidth"
_MAX_CUT = 2**21  # samples
_MAX_KEPT = 2**25  # samples of a radio, which are 256 MiB of floats
_MAX_REWIND = 3600.0  # seconds, as for the keyword
_SENSORS_CUT = 2**17  # samples, which cross a link in some seconds
_CURVE_OFFSETS = 10 ** np.arange(1, 7.01, 1 / 8)  # Hz


def add_arguments(parser: argparse.ArgumentParser) -> None:
    add = parser.add_argument_group("a transmitter").add_argument
    add("--spurs", action="store_true", help="list every line but the carrier, in dBc")
    add("--phase-noise", type=flags.hertz, nargs="+", metavar="OFFSET", help="in dBc/Hz at each, such as 100 1k 10k")
    add("--ccdf", action="store_true", help="how far the power of the samples, or of --band, rises over its mean")
    add = parser.add_argument_group("limits; the status is 3 unless all of them pass").add_argument
    trigger_flags.add_mask(add)
    add("--mask-trace", choices=("average", "max_hold"), help="that must stay under the mask (default: average)")
    add("--max-spur", type=flags.typed(_dbc), metavar="DBC", help="such as -60")
    add("--max-adjacent", type=flags.typed(_dbc), metavar="DBC", help="for each --adjacent-channel-power")
    add("--max-bandwidth", type=flags.hertz, metavar="HZ", help="for each --occupied-bandwidth, or else for the span")


def _dbc(text: str) -> float:
    level = quantities.decibels(text.lower().removesuffix("c"))
    if not -math.inf < level <= 0:
        raise ValueError(f"a limit in dBc lies under the carrier, so give a negative number, such as {-abs(level):g}")
    return level


def check(options: argparse.Namespace) -> None:
    """Refuses flags that make no sense, before any work is done."""
    if not options.mask:
        flags.refuse(options, ["mask_trace"], "goes with --mask only")
    if not options.adjacent_channel_power:
        flags.refuse(options, ["max_adjacent"], "needs the channel: pass --adjacent-channel-power CENTER WIDTH SPACING")
    if not all(0 < each < math.inf for each in options.phase_noise or []):
        raise ValueError("--phase-noise takes offsets above 0 Hz")
    if options.max_bandwidth is not None and not 0 < options.max_bandwidth < math.inf:
        raise ValueError("--max-bandwidth must be above 0 Hz")


def is_asked(options: argparse.Namespace) -> bool:
    """Whether any flag asks about a transmitter."""
    return bool(options.spurs or needs_samples(options) or flags.given(options, _LIMITS))


def needs_samples(options: argparse.Namespace) -> bool:
    return bool(options.phase_noise or options.ccdf or options.report)


def keep_samples(source: Source, options: argparse.Namespace) -> None:
    """After `scan`, makes a stream keep its newest samples. Raises ValueError if they are asked for in vain."""
    settings = source.settings
    if source.traits.has_samples and not settings.spectrum_rate:
        source.keep_newest(min(options.duration or math.inf, _MAX_KEPT / settings.sample_rate, _MAX_REWIND))
    elif options.phase_noise or options.ccdf:
        flag = "--ccdf" if options.ccdf else "--phase-noise"
        raise ValueError(f"{source.name}: {flag} needs samples, and it holds only levels")


@dataclass
class Findings:
    """What was measured of a transmitter. Whatever was not asked for is None or empty."""

    frame: Frame
    purity: Purity
    lists_spurs: bool
    phase_noise: list[PhaseNoise] = field(default_factory=list)  # at the offsets that are listed
    phase_noise_curve: list[PhaseNoise] = field(default_factory=list)  # at many more, for a report
    powers: PowerCounts | None = None
    limits: list[Limit] = field(default_factory=list)

    @property
    def passed(self) -> bool:
        return all(limit.passed for limit in self.limits)

    def fields(self) -> dict[str, Any]:
        """The keys that it adds to the command's JSON."""
        fields: dict[str, Any] = {}
        carrier = self.purity.carrier
        if self.lists_spurs or self.phase_noise:
            fields["carrier"] = carrier and {"frequency": carrier.frequency, "level": carrier.level}
        if self.lists_spurs:
            fields["spurs"] = [spur._asdict() | {"kind": spur.kind} for spur in self.purity.spurs]
        if self.phase_noise:
            fields["phase_noise"] = [reading._asdict() for reading in self.phase_noise]
        if self.powers:
            level = self.powers.level
            gaussian = self.powers.gaussian_level
            fields["ccdf"] = [{"share": each, "level": level(each), "gaussian": gaussian(each)} for each in SHARES]
            fields["peak_to_average"] = level(0)
        if self.limits:
            fields["limits"] = [each._asdict() | {"margin": each.margin, "passed": each.passed} for each in self.limits]
            fields["passed"] = self.passed
        return fields

    def paragraphs(self) -> list[list[str]]:
        """The lines of each paragraph that it adds to the command's text."""
        settings = self.frame.settings
        carrier = self.purity.carrier
        paragraphs = []
        if self.lists_spurs:
            spurs = self.purity.spurs
            table = ["No spurs"]
            if carrier and spurs:
                table = terminal.aligned(transmitter_text.spur_rows(spurs, carrier, settings), words=["Kind"])
            paragraphs.append([transmitter_text.carrier_text(carrier, settings), *table])
        if self.phase_noise:
            paragraphs.append(["Phase noise", *terminal.aligned(transmitter_text.phase_noise_rows(self.phase_noise))])
        if self.powers:
            title = f"CCDF of {self.powers.samples:,} samples"
            paragraphs.append([title, *terminal.aligned(transmitter_text.ccdf_rows(self.powers))])
        if self.limits:
            table = terminal.aligned(transmitter_text.limit_rows(self.limits, settings), words=["Test", "Verdict"])
            paragraphs.append([*table, "", "PASS" if self.passed else "FAIL"])
        return paragraphs


def findings_of(source: Source, frame: Frame, bands: dict[str, Any], options: argparse.Namespace) -> Findings:
    """Measures what the flags ask for. `bands` has the command's measurements of bands, as its JSON does."""
    purity = purity_of(frame)
    lists_spurs = options.spurs or options.max_spur is not None or bool(options.report)
    findings = Findings(frame, purity, lists_spurs, limits=_limits(frame, purity, bands, options))
    if needs_samples(options):
        try:
            _measure_samples(findings, source, options)
        except ValueError as error:
            if options.phase_noise or options.ccdf:  # a report alone does without them
                raise ValueError(f"{source.name}: {error}. {source.past.advice}".strip(". ")) from error
    return findings


def _limits(frame: Frame, purity: Purity, bands: dict[str, Any], options: argparse.Namespace) -> list[Limit]:
    found = []
    if options.mask:
        trace = options.mask_trace or "average"
        found.append(limits.mask_limit(frame, options.mask.points, trace, level_unit(frame.settings)))
    if options.max_spur is not None:
        found.append(limits.spur_limit(purity, options.max_spur))
    if options.max_adjacent is not None:
        for each in bands["adjacent_channel_power"]:
            neighbours = each["center"], each["spacing"], each["lower"], each["upper"]
            found.append(limits.adjacent_limit(*neighbours, options.max_adjacent))
    if options.max_bandwidth is not None:
        for each in bands["occupied_bandwidth"]:
            found.append(limits.bandwidth_limit(each["low"], each["high"], each["bandwidth"], options.max_bandwidth))
    return found


def _measure_samples(findings: Findings, source: Source, options: argparse.Namespace) -> None:
    """Adds the phase noise and the CCDF. Raises ValueError if there are no samples."""
    settings = findings.frame.settings
    carrier = findings.purity.carrier
    past = source.whole_past()
    samples = PastSamples(past, -math.inf, math.inf, settings.sample_rate, _MAX_CUT)
    if source.traits.is_remote:
        samples = samples._replace(max_cut=_SENSORS_CUT, max_read=_SENSORS_CUT)

    if options.ccdf or options.report:
        band = band_of(settings)
        if band:
            frequency = sum(band) / 2
        elif carrier:
            frequency = carrier.frequency
        else:
            frequency = settings.center_frequency
        findings.powers = samples.power_counts(frequency, band)
    if options.phase_noise or options.report:
        listed = options.phase_noise or list(DECADES)
        offsets = listed + (_CURVE_OFFSETS.tolist() if options.report else [])
        if carrier:
            readings = samples.phase_noise(carrier.frequency, offsets)
        else:
            readings = [PhaseNoise(offset, None, None, NO_CARRIER) for offset in offsets]
        findings.phase_noise = readings[: len(listed)]
        if not options.phase_noise:  # nobody asked for the decades that lie beyond the band
            findings.phase_noise = [each for each in findings.phase_noise if each.problem != OUTSIDE]
        findings.phase_noise_curve = readings[len(listed) :]
