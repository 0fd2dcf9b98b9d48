"""The table of emitters as the page shows it: the window's texts, and the box that a click on each row goes to."""

from typing import Any

from ..core.update import Update
from ..past.kept import KeptPast
from ..stages.detector import emission_report
from ..stages.detector.describer import BackgroundDescriber
from ..stages.history.settings import rewind_of
from ..ui.emitter_text import COLUMNS, DESCRIPTION_HEADING, Entry, cells_of, listing_of
from ..ui.ticks import signed

MAX_ROWS = 200  # of transmitters, and as many of steady lines

_DESCRIPTION_COLUMN = 1  # beside the frequency, where a phone shows it without scrolling


def _strongest(entries: list[Entry]) -> list[Entry]:
    """At most MAX_ROWS of these entries, by frequency."""
    strongest = sorted(entries, key=lambda entry: -entry[0].power)[:MAX_ROWS]
    return sorted(strongest, key=lambda entry: entry[0].frequency)


class EmitterTable:
    """Makes the table for one input.

    Emissions are described in the background, so a description that one call begins shows in a later table.
    """

    def __init__(self) -> None:
        self._describer = BackgroundDescriber()
        self._run_start = 0  # the number of the first emission since a reset

    def of(self, update: Update, past: KeptPast) -> dict[str, Any]:
        """Returns the answer to the question `emitters`, as docs/contributing/protocol.md has it."""
        report = emission_report(update)
        table = report.with_active()
        rewind = rewind_of(update.settings)  # seconds of samples that are kept, without which nothing is described
        if report.log and report.log.run_start != self._run_start:
            self._run_start = report.log.run_start
            self._describer.forget()
        if rewind:
            self._describer.follow(past, table, update.time - rewind)

        def row_of(entry: Entry) -> dict[str, Any]:
            emitter, emissions = entry
            cells = [signed(cell) for cell in cells_of(emitter, emissions, report.coverage, update.settings)]
            if rewind:
                cells.insert(_DESCRIPTION_COLUMN, self._describer.text_of(emitter))
            start, stop, low, high, *_ = emissions[-1].tolist()
            return {"cells": cells, "last": [start, stop, low, high]}

        headings = list(COLUMNS)
        if rewind:
            headings.insert(_DESCRIPTION_COLUMN, DESCRIPTION_HEADING)
        entries = [(emitter, table[rows]) for emitter, rows in report.emitters(table)]
        listing = listing_of(entries, report.coverage, update.settings)
        transmitters = [row_of(entry) for entry in _strongest(listing.transmitters)]
        lines = [row_of(entry) for entry in _strongest(listing.lines)]
        return {
            "headings": headings,
            "transmitters": transmitters,
            "lines": lines,
            "fold_text": signed(listing.fold_text),
            "left_out": len(entries) - len(transmitters) - len(lines),
        }
