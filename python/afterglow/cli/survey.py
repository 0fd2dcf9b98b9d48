"""Say what is on the air: find, measure and list every emission of a recording, a pipe or a radio."""

import argparse
import threading
from contextlib import suppress

import numpy as np

from ..core.commands import Configure
from ..core.files import write_whole
from ..core.settings import Settings
from ..core.update import Parts
from ..stages.detector import files
from ..stages.detector.coverage import NO_COVERAGE
from ..stages.detector.emission import NO_EMISSIONS, Emission, emission_report, listed, table_of
from ..stages.detector.emitters import grouped, is_like
from ..stages.history.stage import history_report
from ..ui.emitter_text import COLUMNS, cells_of, resolution_of
from . import detector_flags, flags, history_files, radios, signals, sources, survey_captures, terminal
from .survey_annotations import Annotator
from .survey_captures import EmissionCaptures
from .watch_sources import SOURCE_HELP, Watched, WatchedRadio, WatchedRecording, opened

EXAMPLE = "afterglow survey g001_433.92M_250k.cu8 --gap 12ms"

_KNOWN_SLACK = 2  # from one day to the next, an emitter drifts further than within a survey


def add_arguments(parser: argparse.ArgumentParser) -> None:
    parser.add_argument("source", metavar="SOURCE", help=SOURCE_HELP)
    detector_flags.add_arguments(parser, switch=None)
    add = parser.add_argument_group("output").add_argument
    add("--json", action="store_true", help="print the emitters and the emissions as JSON, in place of the table")
    add("--csv", type=flags.path, metavar="OUT.csv", help="write the emissions")
    add("--annotate", type=flags.path, metavar="OUT.sigmf-meta", help="write them as SigMF annotations")
    known = "leave out the emitters of an earlier survey's --json; may be repeated"
    add("--known", type=flags.path, action="append", default=[], metavar="FILE.json", help=known)
    survey_captures.add_arguments(parser)
    sources.add_arguments(parser)
    radios.add_arguments(parser)
    history_files.add_arguments(parser, rewind=False)
    flags.add_settings(parser, flags.ANALYSIS)


def run(options: argparse.Namespace) -> None:
    detector = detector_flags.keywords(options)["detector"]
    known = np.concatenate([np.empty((0, 2)), *map(files.load_bands, options.known)])
    if not options.directory:
        flags.refuse(options, survey_captures.FLAGS, "goes with --directory only")
    watched = opened(options)
    try:
        watched.session.apply(Configure({"detector": detector}))
        annotator = options.annotate and Annotator(options.annotate, watched, options.force)
        captures = options.directory and EmissionCaptures(options, watched.session, detector)
    except ValueError:
        watched.stop()
        raise

    survey = _Survey(watched, known, captures)
    try:
        survey.run()
    finally:  # hours of results must outlast a radio that is unplugged
        if (table := survey.table()).size or survey.is_whole:
            emissions = listed(table)
            if options.csv:
                write_whole(options.csv, files.as_csv(Emission, emissions))
            if annotator:
                terminal.say(f"annotated {annotator.write(emissions)}")
            terminal.wipe()
            if options.json:
                print(files.as_json(emissions, [emitter for emitter, _ in grouped(table, survey.coverage)]))
            else:
                print(_as_text(table, survey.coverage, watched.session.settings))
    survey.sum_up()


class _Survey:
    def __init__(self, watched: Watched, known: np.ndarray, captures: EmissionCaptures | None) -> None:
        self._watched, self._known, self._captures = watched, known, captures
        self._tables, self._left_out, self.is_whole = [NO_EMISSIONS], 0, False
        self.coverage = NO_COVERAGE

    def table(self) -> np.ndarray:
        table = np.concatenate(self._tables)
        return table[np.argsort(table[:, 0], kind="stable")]

    def run(self) -> None:
        watched, stopping = self._watched, threading.Event()
        if isinstance(watched, WatchedRadio) or watched.excerpt.stop is None:
            terminal.say("the list comes at the end, or when you press Ctrl-C; --duration sets a length")
        with signals.on_first_signal(stopping.set):
            try:
                for _ in watched.steps(max_step=self._captures.max_step if self._captures else 2**62):
                    self._collect()
                    if stopping.is_set():
                        break
            finally:
                watched.stop()
                self._collect(is_last=True)
                with suppress(RuntimeError):  # the analysis has failed, and the list does without duties
                    self.coverage = emission_report(watched.session.update(Parts.NONE)).coverage
        update = watched.session.update(Parts.TRACES)
        assert update.traces
        clipped = watched.earlier_clipped_samples + update.traces.clipped_samples
        if isinstance(watched, WatchedRecording):
            spectra = update.traces.spectra + len(self.table()) + (len(watched.centers) > 1)
            watched.excerpt.check_analysed(spectra, update.traces.invalid_spectra, clipped, update)
        self.is_whole = True

    def _collect(self, is_last: bool = False) -> None:
        found = self._watched.session.collect("detector")
        frequencies, widths = self._known.T
        new = [e for e in found if not is_like(frequencies, widths, e.frequency, e.high - e.low, _KNOWN_SLACK).any()]
        self._left_out += len(found) - len(new)
        self._tables += [table_of(new)] if new else []
        if self._captures:
            self._captures.add(new, is_last)

    def sum_up(self) -> None:
        watched, captures = self._watched, self._captures
        update = watched.session.update(Parts.TRACES)
        report, counts = emission_report(update), {"known ones left out": self._left_out}
        if captures:
            counts |= {"captured": captures.kept, "not captured": captures.capped + captures.failed}
        counts |= {"dropped": report.lost, "overflows": watched.overflows}
        if isinstance(watched, WatchedRadio) and update.traces:
            counts["samples skipped"] = update.traces.skipped_samples
        if report.overloads:
            terminal.say("at times there were more signals than can be followed, so weak ones are missing")
        others = "".join(f", {count:,} {what}" for what, count in counts.items() if count)
        terminal.say(f"emissions: {sum(map(len, self._tables)):,}{others}")
        if (captures and captures.failed) or report.lost or history_report(update).problem:
            raise SystemExit(1)  # the cause has been told


def _as_text(table: np.ndarray, coverage: np.ndarray, settings: Settings) -> str:
    """The emitters of a table of emissions."""
    if not len(table):
        return "No emissions"
    rows = [list(COLUMNS)]
    for emitter, members in grouped(table, coverage):
        rows.append(cells_of(emitter, resolution_of(emitter, table[members], coverage, settings), settings))
    widths = [max(map(len, column)) for column in zip(*rows, strict=True)]
    return "\n".join("  ".join(map(str.rjust, row, widths)) for row in rows).replace("µ", "u")
