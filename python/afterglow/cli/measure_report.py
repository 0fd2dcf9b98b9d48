"""The page of `measure --report`: a transmitter's spectrum, spurs, phase noise, CCDF, limits and verdict."""

import argparse
from typing import TYPE_CHECKING

from ..core.settings import band_of
from ..frame import is_mirrored
from ..sources.source import Measurement, Source, clipping_text
from ..transmitter.phase_noise import NO_CARRIER, PhaseNoise
from ..ui import transmitter_text
from . import report_flags
from .measure_transmitter import Findings

if TYPE_CHECKING:
    from ..plot.page import Page

# Heights of the plots, in inches.
_MIN_SPECTRUM = 2.2  # which the spectrum keeps, before more than _MIN_SPURS are listed
_MAX_SPECTRUM = 3.3
_CURVES = 2.05  # of the phase noise and the CCDF

# Rows, so that the page holds them. It says so where it leaves any out, and the text and the JSON have all.
_MAX_LIMITS = 6
_MIN_SPURS = 4
_MIN_BAND_LINES = 3
_MIN_OFFSETS = 6


def write(
    findings: Findings, measurement: Measurement, band_lines: list[str], source: Source, options: argparse.Namespace
) -> None:
    """Draws the page, and saves it where --report says. `band_lines` are sentences with the bands' measurements."""
    from ..plot import transmitter
    from ..plot.page import HEADING, LINE

    frame = findings.frame
    carrier = findings.purity.carrier
    page = report_flags.new_page(options, source.name, "Transmitter test")
    page.facts(_facts(findings, measurement, source, options))
    if findings.limits:
        _draw_limits(page, findings)

    # What was asked for by name gets the room first. The spectrum and the spurs' rows share what that leaves.
    readings = [each for each in findings.phase_noise if each.problem != NO_CARRIER]  # which the plot says
    room = page.room - 2 * HEADING - 2 * LINE
    if findings.powers:
        room -= HEADING + _CURVES + 2 * LINE
    free_lines = int((room - _MIN_SPECTRUM) / LINE) - min(len(findings.purity.spurs), _MIN_SPURS)
    max_offsets = max(_MIN_OFFSETS, free_lines - min(len(band_lines), _MIN_BAND_LINES))
    tables = []
    if findings.powers:
        tables.append(_phase_noise_table(readings, max_offsets) if readings else [])
        tables.append(transmitter_text.ccdf_rows(findings.powers))
    table_lines = max(map(len, tables), default=1) - 1  # without the headings
    band_lines = _fitted(band_lines, max(_MIN_BAND_LINES, free_lines - table_lines))
    room -= LINE * (table_lines + len(band_lines))
    spurs = findings.purity.spurs[: max(_MIN_SPURS, int((room - _MIN_SPECTRUM) / LINE))]

    page.heading("Spectrum")
    with page.axes(min(room - LINE * len(spurs), _MAX_SPECTRUM)) as (ax,):
        traces = {"max_hold": frame.max_hold, "average": frame.average}
        transmitter.draw_spectrum(ax, frame.settings, traces, is_mirrored(frame))
        transmitter.mark_spurs(ax, [(spur.frequency, spur.level) for spur in spurs])
        if options.mask:
            transmitter.draw_mask(ax, options.mask.points, page.theme.bad)
        if carrier and options.max_spur is not None:
            transmitter.draw_spur_limit(ax, carrier.level + options.max_spur, page.theme.bad)
        transmitter.add_legend(ax)
    for line in band_lines:
        page.note(line)

    page.heading("Spurs" + _part_text(len(spurs), len(findings.purity.spurs), "strongest first"))
    if carrier and spurs:
        heading, *rows = transmitter_text.spur_rows(spurs, carrier, frame.settings)
        numbered = [[str(number), *row] for number, row in enumerate(rows, 1)]
        page.table([["", *heading], *numbered], has_names=True)
    else:
        page.note("None stands out of the noise.")

    if findings.powers:
        page.heading("Phase noise", "CCDF of the band" if band_of(frame.settings) else "CCDF")
        with page.axes(_CURVES, count=2) as (left, right):
            curve = [(each.offset, each.level, each.floor) for each in findings.phase_noise_curve]
            transmitter.draw_phase_noise(left, curve)
            transmitter.draw_ccdf(right, findings.powers.level, findings.powers.gaussian_level)
        page.tables(tables)
    report_flags.save(page, options)


def _draw_limits(page: "Page", findings: Findings) -> None:
    """Draws the verdict and the table of limits."""
    page.verdict(findings.passed)
    shown = findings.limits
    if len(shown) > _MAX_LIMITS:
        shown = sorted(shown, key=lambda limit: limit.passed)[:_MAX_LIMITS]
    page.heading("Limits" + _part_text(len(shown), len(findings.limits), "failures first"))
    colours = [page.theme.ink if limit.passed else page.theme.bad for limit in shown]
    page.table(transmitter_text.limit_rows(shown, findings.frame.settings), colours, has_names=True)


def _facts(findings: Findings, measurement: Measurement, source: Source, options: argparse.Namespace) -> dict[str, str]:
    settings = findings.frame.settings
    start, _ = source.extent or (0.0, None)
    origin = source.utc_origin(start)
    measured = measurement.summary
    if options.start:
        measured += f", from {start:.6g} s on"
    facts = {"Source": source.name, "Measured": measured}
    date = report_flags.date_text(None if origin is None else origin + start)
    if date:
        facts["Date"] = date
    facts |= report_flags.settings_facts(settings, options)
    if options.mask:
        trace = "max hold" if options.mask_trace == "max_hold" else "average"
        facts["Mask"] = f"{options.mask.path.name if options.mask.path else 'flat'}, over the {trace}"
    facts["Signal"] = transmitter_text.carrier_text(findings.purity.carrier, settings)
    if measurement.clipped_samples:
        facts["Warning"] = clipping_text(measurement.clipped_samples)
    return facts


def _phase_noise_table(readings: list[PhaseNoise], count: int) -> transmitter_text.Rows:
    """The headings and at most `count` rows. If that is not all, the last says how many are left out."""
    if len(readings) <= count:
        return transmitter_text.phase_noise_rows(readings)
    shown = readings[: count - 1]
    return [*transmitter_text.phase_noise_rows(shown), [f"{len(readings) - len(shown)} more do not fit", "", ""]]


def _fitted(band_lines: list[str], count: int) -> list[str]:
    """At most `count` lines. If that is not all, the last says how many are left out."""
    if len(band_lines) <= count:
        return band_lines
    shown = band_lines[: count - 1]
    return [*shown, f"{len(band_lines) - len(shown)} more measurements of bands do not fit this page."]


def _part_text(shown: int, count: int, order: str) -> str:
    """What a heading adds if its table shows only some of the rows."""
    return f": {shown} of {count:,}, {order}" if shown < count else ""
