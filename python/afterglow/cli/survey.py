"""Say what is on the air: find, measure and list every emission of a recording, a radio or a history file."""

import argparse
import math
from contextlib import closing, suppress

from ..core.coverage import NO_COVERAGE
from ..core.emission import Emission, listed, table_of
from ..core.files import write_whole
from ..core.update import Parts
from ..sources.annotator import Annotator
from ..sources.excerpt import ENDLESS
from ..sources.options import Use
from ..sources.source import Source
from ..stages.detector import EmissionDetector, files
from ..stages.detector.emission import emission_report
from ..stages.history.stage import history_report
from . import (
    detector_flags,
    flags,
    history_flags,
    report_flags,
    signals,
    source_flags,
    survey_captures,
    survey_report,
    survey_sounds,
    terminal,
)
from .survey_captures import EmissionCaptures
from .survey_descriptions import SurveyDescriptions
from .survey_follow import Follower, KnownEmitters
from .survey_results import MAX_INTERVALS, as_text, results_of
from .survey_sounds import EmissionSounds
from .survey_spool import Spool

EXAMPLE = "afterglow survey packets.sigmf-meta --csv emissions.csv"

_SOURCE_HELP = "a recording, - for a pipe, a history file, a radio as in driver=rtlsdr, tcp://HOST:PORT, or demo"
_FOLLOW_SECONDS = 0.1  # of a file's samples, from one look at the signals that are on to the next


def add_arguments(parser: argparse.ArgumentParser) -> None:
    parser.add_argument("source", metavar="SOURCE", help=_SOURCE_HELP)
    detector_flags.add_arguments(parser, switch=None)
    group = parser.add_argument_group("output")
    add = group.add_argument
    add("--all", action="store_true", help="give each weak steady line its own row in the table")
    choose = group.add_mutually_exclusive_group().add_argument
    choose("--json", action="store_true", help="print the emitters and the emissions as JSON, in place of the table")
    choose("--follow", action="store_true", help="print each emission as a line of JSON when it ends, and no table")
    add("--occupancy", type=flags.seconds, metavar="INTERVAL", help="give each emitter's share of each, such as 1h")
    add("--csv", type=flags.path, metavar="OUT.csv", help="write the emissions")
    add("--annotate", type=flags.path, metavar="OUT.sigmf-meta", help="write them as SigMF annotations")
    known = "leave out the emitters of an earlier survey's --json; may be repeated"
    add("--known", type=flags.path, action="append", default=[], metavar="FILE.json", help=known)
    report_flags.add_arguments(parser, "the emitters and their occupancy")
    survey_captures.add_arguments(parser)
    survey_sounds.add_arguments(parser)
    source_flags.add_arguments(parser)
    source_flags.add_radio(parser)
    source_flags.add_sensor(parser)
    history_flags.add_arguments(parser, rewind=False)
    flags.add_settings(parser, flags.ANALYSIS)


def run(options: argparse.Namespace) -> None:
    keywords = flags.given(options) | history_flags.keywords(options) | detector_flags.keywords(options)
    known = KnownEmitters(options.known)
    report_flags.check(options)
    if not options.directory:
        flags.refuse(options, (*survey_captures.FLAGS, "audio"), "goes with --directory only")
    with source_flags.opened(options, Use.SURVEY, own=["csv"]) as source, closing(Spool()) as spool:
        _check_occupancy(options, source)
        annotator = Annotator(options.annotate, source, options.force) if options.annotate else None
        source.scan(keywords)
        try:
            captures = _captures_of(source, known, keywords["detector"], options) if options.directory else None
        except ValueError:
            source.stop()
            raise
        survey = _Survey(source, spool, known, captures, options)
        try:
            survey.run()
        finally:  # hours of results must outlast a radio that is unplugged
            if spool.count or survey.is_whole:
                _write_results(survey, annotator, options)
        survey.sum_up()


def _captures_of(
    source: Source, known: KnownEmitters, detector: EmissionDetector, options: argparse.Namespace
) -> EmissionCaptures | EmissionSounds:
    """What fills --directory."""

    def active() -> list[Emission]:
        return listed(known.others(table_of(source.active_emissions())))

    if options.audio:
        return EmissionSounds(options, source.session, detector, active)
    return EmissionCaptures(options, source.session, detector)


def _lists_emitters(options: argparse.Namespace) -> bool:
    return not options.follow or bool(options.report)


def _check_occupancy(options: argparse.Namespace, source: Source) -> None:
    interval = options.occupancy
    if interval is None:
        return
    if options.follow and not options.report:
        raise ValueError("--follow prints only emissions, so --occupancy needs --report with it")
    if not 0 < interval < math.inf:
        raise ValueError(f"--occupancy must be a time above 0, not {interval:g}")
    start, stop = source.extent or (0, options.duration or 0)
    least = (stop - start) / MAX_INTERVALS
    if interval < least < math.inf:
        raise ValueError(f"--occupancy gives at most {MAX_INTERVALS:,} intervals, which last {least:.3g} s here")


class _Survey:
    """Gathers a source's emissions in a spool, but for those of known emitters."""

    def __init__(
        self,
        source: Source,
        spool: Spool,
        known: KnownEmitters,
        captures: EmissionCaptures | EmissionSounds | None,
        options: argparse.Namespace,
    ) -> None:
        self.source = source
        self.spool = spool
        self.is_whole = False  # whether the source has ended with no error
        self.coverage = NO_COVERAGE
        self.descriptions = SurveyDescriptions(source) if _lists_emitters(options) else None
        self._known = known
        self._captures = captures
        self._follower = Follower(known) if options.follow else None
        self._tells_lasting = bool(options.follow and options.known)
        self._left_out = 0

    def run(self) -> None:
        source = self.source
        if source.is_endless and not self._follower:
            terminal.say("the list comes at the end, or when you press Ctrl-C; --duration sets a length")
        with signals.on_first_signal(source.interrupt):
            try:
                for _ in source.steps(max_step=self._max_step()):
                    self._collect()
                    self._tell_lasting()
            finally:
                source.stop()
                with suppress(RuntimeError):  # the analysis has failed, and the list does without duties
                    self.coverage = source.coverage()
                self._collect(is_last=True)
        source.check_analysed()
        self.is_whole = True

    def times(self) -> tuple[float, float]:
        """The first and the last second of the survey."""
        if self.source.extent:
            return self.source.extent
        if len(self.coverage):
            return float(self.coverage[:, 0].min()), float(self.coverage[:, 1].max())
        return 0.0, max((float(batch[:, 1].max()) for batch in self.spool.batches()), default=0.0)

    def sum_up(self) -> None:
        captures = self._captures
        update = self.source.update(Parts.NONE)
        report = emission_report(update)
        counts = {"known ones left out": self._left_out}
        if captures:
            counts |= {"captured": captures.kept, "not captured": captures.capped + captures.failed}
        if isinstance(captures, EmissionSounds):
            counts["too short, weak or wide to be heard"] = captures.unheard
        counts |= {"dropped": report.lost} | self.source.losses()
        if report.overloads:
            terminal.say("at times there were more signals than can be followed, so weak ones are missing")
        others = "".join(f", {count:,} {what}" for what, count in counts.items() if count)
        terminal.say(f"emissions: {self.spool.count:,}{others}")
        if (captures and captures.failed) or report.lost or history_report(update).problem:
            raise SystemExit(1)  # the cause has been told

    def _max_step(self) -> int:
        """The most samples of a file that may be analysed from one look at its emissions to the next."""
        step = self._captures.max_step if self._captures else ENDLESS
        if self.descriptions:
            step = min(step, self.descriptions.max_step)
        if self._tells_lasting:
            return min(step, math.ceil(_FOLLOW_SECONDS * self.source.settings.sample_rate))
        return step

    def _tell_lasting(self) -> None:
        active = self.source.active_emissions() if self._tells_lasting else ()
        if self._follower and active:
            self._follower.tell_lasting(active, self.source.update(Parts.NONE).time)

    def _collect(self, is_last: bool = False) -> None:
        found = self.source.new_emission_table()
        new = self._known.others(found)
        self._left_out += len(found) - len(new)
        self.spool.add(new)
        if self._captures:
            self._captures.add(listed(new), is_last)
        if self._follower:
            self._follower.tell_ended(new)
        if self.descriptions:
            self.descriptions.add(new)


def _write_results(survey: _Survey, annotator: Annotator | None, options: argparse.Namespace) -> None:
    spool = survey.spool
    if options.csv:
        write_whole(options.csv, files.csv_lines(Emission, spool))
    if annotator:
        terminal.say(f"annotated {annotator.write(list(spool))}")
    if not survey.descriptions:  # which it has if it lists emitters
        return
    start, stop = survey.times()
    interval = options.occupancy or survey_report.interval_for(stop - start)
    results = results_of(spool.batches(), survey.coverage, survey.source.settings, (start, stop), interval)
    results = survey.descriptions.added_to(results, options.all)
    terminal.wipe()
    try:
        if options.json:
            occupancy = results.occupancy_fields() if options.occupancy else None
            for piece in files.json_pieces(results.emitter_fields(), spool, occupancy):
                print(piece, end="")
        elif not options.follow:
            print(as_text(results, options.all, with_occupancy=bool(options.occupancy)))
    finally:  # also if the reader of the table has left
        if options.report:
            survey_report.write(results, survey.source, options)
