"""What a survey has found, and that as tables of text."""

import math
from collections.abc import Iterable, Mapping
from typing import Any, NamedTuple

import numpy as np

from ..core.settings import Settings
from ..signals.description import UNKNOWN, Description, description_text
from ..stages.detector import Emitter
from ..stages.detector.tally import Account, accounts
from ..ui.emitter_text import COLUMNS, DESCRIPTION_HEADING, cells_of, listing_of
from ..ui.ticks import clock_text
from . import terminal

MAX_INTERVALS = 20_000  # two weeks of minutes

_ROUNDING = 1e-9  # of an interval, by which the end may overshoot without beginning another


class Results(NamedTuple):
    """A survey's emitters, and their occupancy."""

    accounts: list[Account]  # by frequency
    edges: np.ndarray  # seconds, of the intervals
    coverage: np.ndarray
    settings: Settings
    descriptions: Mapping[Emitter, Description] = {}

    def listed(self, lists_all: bool) -> tuple[list[Account], str]:
        """The accounts that get a row, transmitters first, and the words for the weak steady lines that get none."""
        by_emitter = {id(account.emitter): account for account in self.accounts}
        entries = [(account.emitter, account.emissions) for account in self.accounts]
        listing = listing_of(entries, self.coverage, self.settings)
        shown = [by_emitter[id(emitter)] for emitter, _ in listing.transmitters + listing.shown_lines(lists_all)]
        return shown, "" if lists_all else listing.fold_text

    def emitter_table(self, shown: list[Account]) -> list[list[str]]:
        """A row of headings, and a row of cells for each account."""
        rows = [cells_of(account.emitter, account.emissions, self.coverage, self.settings) for account in shown]
        texts = [description_text(self.descriptions.get(account.emitter, UNKNOWN)) for account in shown]
        if not any(texts):
            return [list(COLUMNS), *rows]
        return [[*COLUMNS, DESCRIPTION_HEADING], *([*row, text] for row, text in zip(rows, texts, strict=True))]

    def emitter_fields(self) -> list[dict[str, Any]]:
        """Each emitter as the JSON has it."""
        fields = []
        for account in self.accounts:
            description = self.descriptions.get(account.emitter, UNKNOWN)._asdict()
            del description["frequency"]  # the emitter has its own
            fields.append(account.emitter._asdict() | description)
        return fields

    def occupancy_fields(self) -> dict[str, list[Any]]:
        """The occupancy as the JSON has it: for each interval, the share of each emitter."""
        shares = np.reshape([account.shares for account in self.accounts], (-1, len(self.edges) - 1)).T
        rows = [[None if math.isnan(share) else share for share in row.tolist()] for row in shares]
        return {"edges": self.edges.tolist(), "shares": rows}


def results_of(
    batches: Iterable[np.ndarray], coverage: np.ndarray, settings: Settings, times: tuple[float, float], interval: float
) -> Results:
    """Groups batches of emissions, and divides the time from the first to the second of `times` into intervals."""
    start, stop = times
    if (stop - start) / interval > MAX_INTERVALS:  # a stream's length is known only now, and its results must be kept
        interval *= math.ceil((stop - start) / interval / MAX_INTERVALS)
        terminal.say(f"the survey is too long for its --occupancy, so the intervals last {interval:g} s")
    count = max(1, math.ceil((stop - start) / interval - _ROUNDING))
    edges = np.append(start + interval * np.arange(count), stop if stop > start else start + interval)
    return Results(accounts(batches, coverage, edges), edges, coverage, settings)


def as_text(results: Results, lists_all: bool, with_occupancy: bool) -> str:
    """The table of emitters. Unless it `lists_all`, one row stands for the weak steady lines."""
    if not results.accounts:
        return "No emissions"
    shown, fold_text = results.listed(lists_all)
    table = results.emitter_table(shown)
    lines = terminal.aligned(table, words=[DESCRIPTION_HEADING])
    if fold_text:
        lines.append(f"{fold_text}; --all lists them")
    if with_occupancy and shown:
        frequencies = [row[0] for row in table[1:]]
        lines += ["", "Occupancy, of the time that was watched; a dash where none was"]
        lines += terminal.aligned([["From", *frequencies], *_occupancy_rows(shown, results.edges)])
    return "\n".join(lines).replace("µ", "u")


def _occupancy_rows(shown: list[Account], edges: np.ndarray) -> list[list[str]]:
    """A row for each interval, with its start and the share of each account."""
    interval = edges[1] - edges[0]
    digits = 0 if interval % 1 == 0 else max(1, 1 - math.floor(math.log10(interval)))
    shares = np.transpose([account.shares for account in shown])
    return [[clock_text(start, digits), *map(_share_text, row)] for start, row in zip(edges, shares, strict=False)]


def _share_text(share: float) -> str:
    if math.isnan(share):
        return "-"
    if share == 0:
        return "0"
    return f"{share:.1%}" if share >= 0.001 else "<0.1%"
