"""The page of `survey --report`: a map of emitter against time, and the table of emitters."""

import argparse
from pathlib import Path

import numpy as np

from ..core.quantities import MIN_DATE
from ..sources.source import Source
from ..stages.detector.tally import Account
from ..ui.ticks import clock_text, round_steps, time_ticks, utc_ticks
from . import report_flags
from .survey_results import Results

_MAX_ROWS = 22  # emitters, which with their map fill the page
_MAX_TICKS = 8
_MAX_INTERVALS = 40  # of a map whose interval is not given
_CLOCK_INTERVALS = 10, 30, 60, 120, 300, 600, 1800, 3600, 7200, 21600, 43200, 86400  # seconds
_MIN_CLOCK_SECONDS = 60  # a shorter survey is labelled in its own seconds, and not with the time of day


def interval_for(seconds: float) -> float:
    """A round interval, in seconds, that divides a survey of that length into a few dozen."""
    least = max(seconds, 1e-6) / _MAX_INTERVALS
    if _CLOCK_INTERVALS[0] / 2 < least <= _CLOCK_INTERVALS[-1]:
        return next(each for each in _CLOCK_INTERVALS if each >= least)
    return next(round_steps(least))


def write(results: Results, source: Source, options: argparse.Namespace) -> None:
    """Draws the page, and saves it where --report says."""
    from ..plot.occupancy import draw_occupancy  # here, since matplotlib would slow every launch

    start, stop = results.edges[[0, -1]].tolist()
    origin = source.utc_origin(start)
    page = report_flags.new_page(options, source.name, "Survey")
    page.facts(_facts(results, source.name, origin, options))
    listed, fold_text = results.listed(options.all)
    shown = _busiest(listed)
    notes = ["Shares and duties are of the time that was watched." if shown else ""]
    if fold_text:
        notes.append(f"{fold_text} are not shown.")
    if len(shown) < len(listed):
        notes.append(f"These are the {len(shown)} busiest of {len(listed):,} emitters.")
    if shown:
        table = results.emitter_table(shown)
        page.heading(f"Occupancy of each {_length_text(results.edges[1] - start)}")
        has_clock = origin is not None and origin >= MIN_DATE and stop - start >= _MIN_CLOCK_SECONDS
        if origin is not None and has_clock:
            ticks = utc_ticks(origin, stop, stop - start, _MAX_TICKS)
        else:
            ticks = time_ticks(stop, stop - start, _MAX_TICKS)
        draw_occupancy(
            page,
            np.array([account.shares for account in shown]),
            results.edges,
            names=[row[0] for row in table[1:]],
            ticks={stop + tick.value: tick.label for tick in ticks},
            time_label="Time (UTC)" if has_clock else "Time",
        )
        page.heading("Emitters")
        page.table(table)
    elif not fold_text:
        notes.append("No emissions were found.")
    page.note(" ".join(notes).strip())
    report_flags.save(page, options)


def _facts(results: Results, name: str, origin: float | None, options: argparse.Namespace) -> dict[str, str]:
    start, stop = results.edges[[0, -1]].tolist()
    time = _length_text(stop - start)
    date = report_flags.date_text(None if origin is None else origin + start)
    if date:
        time += f", from {date}"
    count = sum(account.emitter.count for account in results.accounts)
    found = f"emissions: {count:,}, emitters: {len(results.accounts):,}"
    if options.known:
        found += f", without those of {', '.join(Path(path).name for path in options.known)}"
    return {"Source": name, "Time": time, **report_flags.settings_facts(results.settings, options), "Found": found}


def _busiest(listed: list[Account]) -> list[Account]:
    """The accounts with the highest duties, as many as the page has room for, in the order in which they came."""
    by_duty = sorted(range(len(listed)), key=lambda index: -(listed[index].emitter.duty or 0))
    return [listed[index] for index in sorted(by_duty[:_MAX_ROWS])]


def _length_text(seconds: float) -> str:
    for size, unit in ((3600, "h"), (60, "min")):
        if seconds >= size and round(seconds) % size == 0:
            return f"{round(seconds) // size} {unit}"
    return f"{seconds:.4g} s" if seconds < 600 else clock_text(seconds, 0)
