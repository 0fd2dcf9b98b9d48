"""Several streams on one clock: a session for each, which all get every command at the same sample."""

import threading
from contextlib import ExitStack
from dataclasses import replace
from pathlib import Path

from .. import opencl
from ..core.commands import Command, Configure, Request, ZoomBand
from ..core.samples import SampleBlock
from ..formats.capture import pair_of
from ..stages.record.report import RecordReport
from ..stages.record.settings import record_of
from .reanalysis import Reanalyser
from .session import Session
from .settings import SessionSettings


def _with_ending(path: Path, name: str) -> Path:
    return path.with_stem(f"{path.stem}-{name}")


def _for_input(settings: SessionSettings, number: int) -> SessionSettings:
    """Returns the settings of a further input, which has files of its own. Input 0 serves the viewers of all."""
    trigger = settings.trigger
    file = settings.history_file
    record = record_of(settings)
    name = f"input-{number}"
    if trigger and trigger.directory:
        trigger = replace(trigger, directory=Path(trigger.directory, name))
    if file:
        file = replace(file, path=_with_ending(Path(file.path), name))
    if record:
        metadata, _ = pair_of(record)
        record = _with_ending(metadata, name)
    return replace(settings, trigger=trigger, history_file=file, record=record, serve=None, web=None)


def _command_for(command: Command, settings: SessionSettings, number: int) -> Command:
    """One input's part of a command, after which input 0 has those `settings`."""
    if isinstance(command, ZoomBand) and command.input != number:
        return ZoomBand(None)
    if isinstance(command, Configure) and number:
        own = _for_input(settings, number)
        return replace(command, changes={keyword: getattr(own, keyword) for keyword in command.changes})
    return command


class Inputs(Session):
    """The session of input 0, which passes on whatever is for all inputs."""

    def __init__(self, settings: SessionSettings) -> None:
        reanalyser = Reanalyser()
        super().__init__(settings, real_time=True, reanalyser=reanalyser)
        self._others = [
            Session(_for_input(settings, number), real_time=True, reanalyser=reanalyser)
            for number in range(1, settings.inputs)
        ]
        self._in_step = threading.RLock()

    @property
    def inputs(self) -> list[Session]:
        return [self, *self._others]

    def open_device(self, pipeline: "opencl.Pipeline | None" = None) -> None:
        with ExitStack() as every:  # so that each knows of a failure
            for other in self._others:
                every.callback(other.open_device)
            super().open_device(pipeline)

    def take_resources(self, changes: ExitStack) -> None:
        for other in self._others:
            other.take_resources(changes)
        super().take_resources(changes)

    def start(self) -> None:
        super().start()
        for other in self._others:
            other.start()

    def finish(self) -> None:
        super().finish()
        for other in self._others:
            other.finish()

    def stop(self) -> None:
        super().stop()
        for other in self._others:
            other.stop()

    def apply(self, command: Command) -> None:
        with self._in_step, ExitStack() as changes:
            settings = Request(self.settings).after(command).settings
            assert isinstance(settings, SessionSettings)
            for number, other in enumerate(self._others, 1):
                other.prepare(_command_for(command, settings, number), changes)
            self.prepare(_command_for(command, settings, 0), changes)  # last, since undoing it may disturb viewers

    def record_report(self) -> RecordReport:
        """The recordings of all inputs as one, which has the length of the first."""
        reports = [super().record_report(), *(other.record_report() for other in self._others)]
        return replace(
            reports[0],
            paths=tuple(path for each in reports for path in each.paths),
            size=sum(each.size for each in reports),
            lost_samples=sum(each.lost_samples for each in reports),
            has_ended=all(each.has_ended for each in reports),
            problem=next((each.problem for each in reports if each.problem), ""),
        )

    def drain_recording(self) -> None:
        super().drain_recording()
        for other in self._others:
            other.drain_recording()

    def feed(self, block: SampleBlock) -> int:
        with self._in_step:
            others = block.others
            block = block._replace(others=())
            taken = super().feed(block)
            for number, other in enumerate(self._others):
                if block.has_metadata:
                    other.feed(block.metadata)
                done = 0
                while done < taken:
                    done += other.feed(SampleBlock(others[number][done:taken]))
            return taken
