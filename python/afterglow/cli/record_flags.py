"""The flag `--record`, and what a command says of its recording."""

import argparse
from typing import Any

from ..core.declaration import declared
from ..sources.source import Source
from ..stages.record.settings import RecordSettings
from . import flags, terminal


def add_arguments(parser: argparse.ArgumentParser) -> None:
    flags.add_flag(parser.add_argument, declared(RecordSettings)["record"])


def keywords(options: argparse.Namespace) -> dict[str, Any]:
    return flags.given(options, ["record"])


def sum_up(source: Source) -> bool:
    """Says what a source that has stopped recorded last, if anything. Returns whether that went without a loss."""
    report = source.record_report() if source.record_report else None
    if not (report and report.wanted):
        return True
    if not report.problem:  # which has been logged
        terminal.say(report.summary)
    return not (report.problem or report.lost_samples)
