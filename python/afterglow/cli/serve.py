"""Analyse a radio, a recording or a pipe with no display, for viewers elsewhere. Only results travel."""

import argparse
import threading
import time
from collections.abc import Callable, Iterator
from typing import Any

from ..core.commands import Configure, Remark
from ..core.samples import SampleBlock
from ..core.update import Parts
from ..remote.keywords import CAPTURE_TERMS
from ..remote.settings import ADDRESS, Server
from ..runtime.session import Session
from ..sources.player import Player
from . import detector_flags, flags, history_files, radios, signals, sources, sweep_logs, terminal, trigger_flags
from .watch_sources import SOURCE_HELP, is_radio

EXAMPLE = "afterglow serve driver=rtlsdr --center-frequency 433.92M --emissions"

_POLL_SECONDS = 0.2


def add_arguments(parser: argparse.ArgumentParser) -> None:
    parser.add_argument("source", metavar="SOURCE", help=SOURCE_HELP)
    parser.add_argument("--loop", action="store_const", const=True, help="play a recording over and over")
    add = parser.add_argument_group("viewers").add_argument
    add("--listen", default=ADDRESS, metavar="ADDRESS", help=f"tcp://HOST:PORT or ipc://PATH (default {ADDRESS})")
    add("--allow-control", action="store_true", help="let them tune, arm and change settings")
    add("--key", type=flags.path, metavar="NAME.key_secret", help="the sensor's; needed on any address but loopback")
    add("--viewers", type=flags.path, nargs="+", action="extend", metavar="NAME.key", help="those allowed, or a folder")
    trigger_flags.add_arguments(parser, watching=False)
    sweep_logs.add_arguments(parser)
    sources.add_arguments(parser)
    radios.add_arguments(parser)
    history_files.add_arguments(parser)
    detector_flags.add_arguments(parser)
    flags.add_settings(parser, flags.DISPLAY)


def run(options: argparse.Namespace) -> None:
    server = Server(options.listen, options.key, options.viewers or (), options.allow_control)
    trigger = trigger_flags.trigger(options)
    if not (is_armed := bool(options.mask or options.box)):
        flags.refuse(options, ("holdoff", "pre", "post"), "goes with --mask or --box only")
    source = (_Radio if is_radio(options) else _Recording)(
        options, flags.given(options) | detector_flags.keywords(options)
    )
    session = source.session
    trigger_flags.check(trigger, session.settings, source.centers, "pass another --directory")
    session.serving.host.capture_terms = {name: getattr(trigger, name) for name in CAPTURE_TERMS}
    session.apply(Configure({"serve": server, "trigger": trigger if is_armed else None}))
    writer = options.csv and sweep_logs.PassWriter(session, options.csv)

    stopping = threading.Event()
    with signals.on_first_signal(stopping.set):
        try:
            source.start()
            terminal.say(f"serving on {server.address}" + ", and viewers may control it" * server.allow_control)
            # An update raises the cause if the device has failed, so that a service manager can start it again.
            while not stopping.is_set() and source.goes_on(session.update(Parts.NONE).time):
                time.sleep(_POLL_SECONDS)
        finally:
            source.stop()
            session.serving.end()
    if writer:
        writer.check()


class _Radio:
    def __init__(self, options: argparse.Namespace, keywords: dict[str, Any]) -> None:
        from ..sources.tuning import RadioTuning

        flags.refuse(options, ["loop"], "is not for a radio")
        sources.check_duration(options.duration)
        self._radio, self._duration = (radio := radios.open_radio(options.source, options)), options.duration
        settings, stepper = radios.radio_settings(
            radio, options, **keywords, **history_files.keywords(options, radio.sample_rate)
        )
        self.session, self.centers = Session(settings, real_time=True, collected=False).open(), [radio.center]
        radios.connect(radio, stepper, self.session)
        self.session.serving.host.radio = RadioTuning(radio, self.session, stepper)
        radios.describe_radio(radio)
        self.start, self.stop = radio.stream.start, radio.stream.stop

    def goes_on(self, seconds: float) -> bool:
        radios.check_sending(self._radio)
        return not self._duration or seconds < self._duration


class _Recording:
    """After its end it is still served, so that viewers can look back."""

    def __init__(self, options: argparse.Namespace, keywords: dict[str, Any]) -> None:
        excerpt = sources.Excerpt(options.source, options)
        recording, self.centers = excerpt.recording, excerpt.centers()
        if recording.samples is None and options.loop:
            raise ValueError("a pipe cannot --loop; save it to a file first")
        settings = excerpt.settings(**keywords, **history_files.keywords(options, recording.sample_rate))
        self.session = Session(settings, real_time=True, collected=False).open()
        blocks = _looped(recording.blocks) if options.loop else recording.blocks
        self._player = player = Player(self.session, blocks, excerpt.start, excerpt.stop)
        player.timeline, self._has_ended = recording.timeline, False
        excerpt.describe()
        self.start, self.stop = player.open, player.close

    def goes_on(self, seconds: float) -> bool:
        if self._player.failure:
            raise ValueError(self._player.failure)
        if self._player.has_ended and not self._has_ended:
            self._has_ended = True
            self.session.apply(Remark("The recording has ended"))
            terminal.say("the recording has ended; it is served until you press Ctrl-C")
        return True


def _looped(
    blocks: Callable[[int, int | None], Iterator[SampleBlock]],
) -> Callable[[int, int | None], Iterator[SampleBlock]]:
    """Time goes on from one pass to the next, by the clock of the first. No spectrum spans the seam."""

    def endless(start: int, stop: int | None) -> Iterator[SampleBlock]:
        yield from blocks(start, stop)
        while True:
            yield SampleBlock(discontinuous=True)
            yield from (block._replace(utc=None) for block in blocks(start, stop))

    return endless
