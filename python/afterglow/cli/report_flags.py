"""--report, which draws a command's results on one page, and what every such page says of its source."""

import argparse
import importlib.util
from pathlib import Path
from typing import TYPE_CHECKING

from .. import __version__
from ..core.files import write_whole
from ..core.geometry import bin_width, level_unit
from ..core.quantities import MIN_DATE, hertz_text, utc_datetime
from ..core.settings import Settings, band_of
from ..core.windows import noise_bins
from ..ui.config import PICTURE_THEMES
from . import flags, terminal

if TYPE_CHECKING:  # it loads Matplotlib, which is optional
    from ..plot.page import Page

_SUFFIXES = ".pdf", ".png"


def add_arguments(parser: argparse.ArgumentParser, contents: str) -> None:
    add = parser.add_argument_group("report").add_argument
    add("--report", type=flags.path, metavar="OUT.pdf", help=f"draw {contents} on one page; also .png")
    add("--theme", choices=PICTURE_THEMES, help="of the page (default: light)")
    add("--title", help="of the page (default: the source's name)")


def check(options: argparse.Namespace) -> None:
    """Refuses a report that could not be drawn, before any work is done."""
    if not options.report:
        flags.refuse(options, ["theme", "title"], "goes with --report only")
    elif options.report.suffix.lower() not in _SUFFIXES:
        raise ValueError(f"--report must name a .pdf or a .png file, not {options.report}")
    elif not importlib.util.find_spec("matplotlib"):
        raise ValueError("--report needs the package matplotlib, which in Debian is python3-matplotlib")


def new_page(options: argparse.Namespace, source_name: str, subject: str) -> "Page":
    from ..plot.page import Page

    title = source_name if options.title is None else options.title
    return Page(title, subject, f"gr-afterglow {__version__}", is_dark=options.theme == "dark")


def save(page: "Page", options: argparse.Namespace) -> None:
    write_whole(options.report, page.as_file(options.report.suffix.lower()[1:]))
    terminal.say(f"saved {options.report}")


def date_text(utc: float | None) -> str:
    """A Unix time as text, or "" if it is no date."""
    date = utc_datetime(utc) if utc is not None and utc >= MIN_DATE else None
    return f"{date:%Y-%m-%d %H:%M:%S} UTC" if date else ""


def settings_facts(settings: Settings, options: argparse.Namespace) -> dict[str, str]:
    """How the source was analysed, and what was done to its levels, under the words for each."""
    resolution = noise_bins(settings.window, settings.fft_size) * bin_width(settings)
    analysis = [f"resolution bandwidth {hertz_text(float(f'{resolution:.4g}'))}"]
    if not settings.spectrum_rate:
        analysis += [f"{settings.fft_size:,} points", f"{settings.window.title()} window"]
    for name, band in (("band", band_of(settings)), ("sweep", settings.sweep)):
        if band:
            analysis.append(f"{name} from {hertz_text(band[0])} to {hertz_text(band[1])}")

    corrections = [f"{path.name} added" for path in map(Path, options.correction or [])]
    corrections += [f"{path.name} subtracted" for path in map(Path, options.response or [])]
    if settings.net_correction and not corrections:
        corrections.append("the source's own table")
    if settings.level_offset:
        corrections.append(f"offset of {settings.level_offset:+g} dB")
    if settings.remove_dc:
        corrections.append("DC removed")
    if settings.balance_iq:
        corrections.append("I/Q balanced")
    levels = f"{', '.join(corrections) or 'none'}; levels are in {level_unit(settings)}"
    return {"Analysis": ", ".join(analysis), "Corrections": levels}
