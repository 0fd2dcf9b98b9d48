"""Say what is on the air: find, measure and list every emission of a recording, a pipe or a radio."""

import argparse
from contextlib import suppress

import numpy as np

from ..core.coverage import NO_COVERAGE
from ..core.emission import EMISSIONS, NO_EMISSIONS, Emission, listed, table_of
from ..core.files import write_whole
from ..core.settings import Settings
from ..core.update import Parts
from ..sources.annotator import Annotator
from ..sources.excerpt import ENDLESS
from ..sources.options import Use
from ..sources.source import Source
from ..stages.detector import files
from ..stages.detector.emission import emission_report
from ..stages.detector.emitters import grouped, is_like
from ..stages.history.stage import history_report
from ..ui.emitter_text import COLUMNS, cells_of, listing_of
from . import detector_flags, flags, history_flags, signals, source_flags, survey_captures, terminal
from .survey_captures import EmissionCaptures

EXAMPLE = "afterglow survey packets.sigmf-meta --csv emissions.csv"

_SOURCE_HELP = "a recording, - for a pipe, a history file, a radio as in driver=rtlsdr, tcp://HOST:PORT, or demo"
_KNOWN_SLACK = 2  # from one day to the next, an emitter drifts further than within a survey


def add_arguments(parser: argparse.ArgumentParser) -> None:
    parser.add_argument("source", metavar="SOURCE", help=_SOURCE_HELP)
    detector_flags.add_arguments(parser, switch=None)
    add = parser.add_argument_group("output").add_argument
    add("--all", action="store_true", help="give each weak steady line its own row in the table")
    add("--json", action="store_true", help="print the emitters and the emissions as JSON, in place of the table")
    add("--csv", type=flags.path, metavar="OUT.csv", help="write the emissions")
    add("--annotate", type=flags.path, metavar="OUT.sigmf-meta", help="write them as SigMF annotations")
    known = "leave out the emitters of an earlier survey's --json; may be repeated"
    add("--known", type=flags.path, action="append", default=[], metavar="FILE.json", help=known)
    survey_captures.add_arguments(parser)
    source_flags.add_arguments(parser)
    source_flags.add_radio(parser)
    source_flags.add_sensor(parser)
    history_flags.add_arguments(parser, rewind=False)
    flags.add_settings(parser, flags.ANALYSIS)


def run(options: argparse.Namespace) -> None:
    keywords = flags.given(options) | history_flags.keywords(options) | detector_flags.keywords(options)
    known = np.concatenate([np.empty((0, 2)), *map(files.load_bands, options.known)])
    if not options.directory:
        flags.refuse(options, survey_captures.FLAGS, "goes with --directory only")
    with source_flags.opened(options, Use.SURVEY, own=["csv"]) as source:
        annotator = Annotator(options.annotate, source, options.force) if options.annotate else None
        source.scan(keywords)
        try:
            captures = EmissionCaptures(options, source.session, keywords["detector"]) if options.directory else None
        except ValueError:
            source.stop()
            raise
        survey = _Survey(source, known, captures)
        try:
            survey.run()
        finally:  # hours of results must outlast a radio that is unplugged
            if survey.count or survey.is_whole:
                _write_results(survey, source.settings, annotator, options)
        survey.sum_up()


class _Survey:
    """Gathers a source's emissions, but for those of known emitters."""

    def __init__(self, source: Source, known: np.ndarray, captures: EmissionCaptures | None) -> None:
        """`known` has a row for each known emitter: its frequency and its width."""
        self.count = 0
        self.is_whole = False  # whether the source has ended with no error
        self.coverage = NO_COVERAGE
        self._source = source
        self._known = known
        self._captures = captures
        self._tables = [NO_EMISSIONS]
        self._left_out = 0

    def table(self) -> np.ndarray:
        """An emission per row, by their start."""
        table = np.concatenate(self._tables)
        return table[np.argsort(table[:, 0], kind="stable")]

    def run(self) -> None:
        source = self._source
        if source.is_endless:
            terminal.say("the list comes at the end, or when you press Ctrl-C; --duration sets a length")
        with signals.on_first_signal(source.interrupt):
            try:
                for _ in source.steps(max_step=self._captures.max_step if self._captures else ENDLESS):
                    self._collect()
            finally:
                source.stop()
                self._collect(is_last=True)
                with suppress(RuntimeError):  # the analysis has failed, and the list does without duties
                    self.coverage = source.past.records(EMISSIONS, *(source.extent or ())).coverage
        source.check_analysed()
        self.is_whole = True

    def sum_up(self) -> None:
        captures = self._captures
        update = self._source.update(Parts.NONE)
        report = emission_report(update)
        counts = {"known ones left out": self._left_out}
        if captures:
            counts |= {"captured": captures.kept, "not captured": captures.capped + captures.failed}
        counts |= {"dropped": report.lost} | self._source.losses()
        if report.overloads:
            terminal.say("at times there were more signals than can be followed, so weak ones are missing")
        others = "".join(f", {count:,} {what}" for what, count in counts.items() if count)
        terminal.say(f"emissions: {self.count:,}{others}")
        if (captures and captures.failed) or report.lost or history_report(update).problem:
            raise SystemExit(1)  # the cause has been told

    def _collect(self, is_last: bool = False) -> None:
        found = self._source.new_emissions()
        new = [emission for emission in found if not self._is_known(emission)]
        self._left_out += len(found) - len(new)
        self.count += len(new)
        if new:
            self._tables.append(table_of(new))
        if self._captures:
            self._captures.add(new, is_last)

    def _is_known(self, emission: Emission) -> bool:
        frequencies, widths = self._known.T
        return bool(is_like(frequencies, widths, emission.frequency, emission.high - emission.low, _KNOWN_SLACK).any())


def _write_results(
    survey: _Survey, settings: Settings, annotator: Annotator | None, options: argparse.Namespace
) -> None:
    table = survey.table()
    emissions = listed(table)
    if options.csv:
        write_whole(options.csv, files.as_csv(Emission, emissions))
    if annotator:
        terminal.say(f"annotated {annotator.write(emissions)}")
    terminal.wipe()
    if options.json:
        print(files.as_json(emissions, [emitter for emitter, _ in grouped(table, survey.coverage)]))
    else:
        print(_as_text(table, survey.coverage, settings, options.all))


def _as_text(table: np.ndarray, coverage: np.ndarray, settings: Settings, lists_all: bool) -> str:
    """The emitters of a table of emissions. Unless it `lists_all`, one row stands for the weak steady lines."""
    if not len(table):
        return "No emissions"
    entries = [(emitter, table[members]) for emitter, members in grouped(table, coverage)]
    listing = listing_of(entries, coverage, settings)
    rows = [list(COLUMNS)]
    for emitter, emissions in listing.transmitters + listing.shown_lines(lists_all):
        rows.append(cells_of(emitter, emissions, coverage, settings))
    widths = [max(map(len, column)) for column in zip(*rows, strict=True)]
    text = ["  ".join(map(str.rjust, row, widths)) for row in rows]
    if listing.fold_text and not lists_all:
        text.append(f"{listing.fold_text}; --all lists them")
    return "\n".join(text).replace("µ", "u")
