"""The source that the program's window shows, and that the user can replace by another."""

import argparse
import os
from dataclasses import replace
from pathlib import Path
from typing import Any

from ..core.commands import Configure
from ..core.files import is_same_file
from ..formats.capture import pair_of
from ..sources.opening import open_demo, open_source
from ..sources.options import SCALE_FLAGS, Use
from ..sources.source import Source
from ..ui.config import DisplayConfig
from ..ui.link import DisplayLink
from . import detector_flags, flags, history_flags, record_flags, source_flags, terminal
from .passes import PassWriter
from .reporter import TerminalReporter

# Time runs down every file, as it does in `render`.
_FILE = DisplayConfig(direction="up")
_WHOLE_FILE = replace(_FILE, traces=("average", "max_hold"), measured="average")


class ShownSource:
    """Owns one source at a time, so that one which is replaced gives back its memory and its radio.

    The command's flags are for the first source. Later ones keep only `--device`. Use it in a `with` block.
    """

    def __init__(self, source: Source | None, options: argparse.Namespace) -> None:
        self.source = source
        self._options = options
        self._writer: PassWriter | None = None

    def __enter__(self) -> "ShownSource":
        return self

    def __exit__(self, *exception: object) -> None:
        if self.source:
            self.source.close()

    def first_link(self) -> DisplayLink | None:
        """Sets up the analysis of the command's own source, if it has one."""
        if not self.source:
            return None
        link = _link_to(self.source, self._options)
        self._writer = PassWriter(self.source, getattr(self._options, "csv", None))
        return link

    def first_folder(self) -> Path:
        """The folder of the file that the command names, or else the working folder."""
        folder = os.path.dirname(os.path.expanduser(getattr(self._options, "source", None) or ""))
        return Path(folder) if os.path.isdir(folder) else Path()

    def open(self, path: Path | None, description: dict[str, Any]) -> DisplayLink:
        """Changes to a file, or to the demo if `path` is None. After an error the present source goes on.

        The `description` has values of flags, such as a raw file's `sample_rate`.
        """
        if path:
            self._end_recording_to(path)
        options = self._options_for_next(description)
        described = replace(source_flags.source_options(options), from_form=frozenset(description))
        reporter = TerminalReporter()
        source = open_source(path, Use.SHOW, described, reporter) if path else open_demo(Use.SHOW, described, reporter)
        try:
            link = _link_to(source, options)
        except BaseException:
            source.close()
            raise
        self._close_present()
        self.source = source
        self._options = options
        self._writer = None
        return link

    def start(self) -> None:
        if self.source:
            self.source.start()

    def stop(self) -> None:
        if self.source:
            self.source.stop()

    def sum_up(self) -> bool:
        """Raises what has failed in a source that has stopped. Returns whether its `--record`, if any, is whole."""
        if not self.source:
            return True
        is_whole = record_flags.sum_up(self.source)
        self.source.check()
        if self._writer:
            self._writer.check()
        return is_whole or not record_flags.keywords(self._options)

    def _end_recording_to(self, path: Path) -> None:
        """Ends the present recording if that is the file to be opened, since a file must not grow while it is read."""
        source = self.source
        metadata, _ = pair_of(path)
        if not (source and source.record_report):
            return
        if any(is_same_file(metadata, own) for own in source.record_report().paths):
            source.control.apply(Configure({"record": None}))
            source.session.drain_recording()

    def _options_for_next(self, description: dict[str, Any]) -> argparse.Namespace:
        """The flags for the next source: the command's if it is the first, and otherwise only `--device`."""
        values = vars(self._options)
        if self.source:
            values = dict.fromkeys(values) | {"device": values["device"]}
        return argparse.Namespace(**(values | description))

    def _close_present(self) -> None:
        """Stops and closes the present source. What has failed in it is only said, since the next one is open."""
        if not self.source:
            return
        with self.source:
            self.stop()
            try:
                self.sum_up()
            except (OSError, ValueError) as error:
                terminal.say(str(error))


def _link_to(source: Source, options: argparse.Namespace) -> DisplayLink:
    """Sets up a source's analysis, and joins a display to it."""
    config, keywords = flags.display(options)
    keywords |= detector_flags.keywords(options) | history_flags.keywords(options) | record_flags.keywords(options)
    source.play(keywords)
    if not options.view and source.traits.is_shown_whole:
        config = _WHOLE_FILE
    elif not options.view and not source.traits.has_now:
        config = _FILE
    link = DisplayLink(
        source.control,
        config,
        source.name,
        past=source.past,
        traits=source.traits,
        tuner=source.tuner,
        player=source.player,
        record_report=source.record_report,
        labeller=source.labeller,
        fits_scale=not SCALE_FLAGS & keywords.keys(),
    )
    link.frames.put(source.update())
    return link
