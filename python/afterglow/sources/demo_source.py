"""The demo's built-in scenes as a source."""

import itertools
from collections.abc import Iterator
from concurrent.futures import ThreadPoolExecutor
from dataclasses import replace
from pathlib import Path
from typing import ClassVar

from ..core.samples import SampleBlock
from ..formats.metadata import Flags
from ..formats.pipe import Pipe
from ..formats.sample_format import SampleFormat
from ..runtime.settings import SessionSettings
from . import packet_scene, scene
from .options import FILE_FLAGS, PLAYING_FLAGS, RADIO_FLAGS, SENSOR_FLAGS, SourceOptions
from .player import Player
from .recording import Recording
from .recording_source import RecordingSource
from .reporter import Reporter
from .source import Keywords, Source, with_rewind

DEMO = "demo"  # its name as a source
# Each has SAMPLE_RATE, CENTER_FREQUENCY and arrays(). The first is the default.
SCENES = {"hopper": scene, "packets": packet_scene}
RECORDED_SECONDS = 2.0  # by default: enough to hold each signal of a scene

_PIECE_BYTES = 2**16  # as a real pipe gives them; so many as a `Pipe` reads ahead take little memory


class DemoSource(Source):
    """A scene that plays in real time, for ever."""

    refused_flags: ClassVar = {
        "is for a sensor": SENSOR_FLAGS,
        "is not for the demo": (
            FILE_FLAGS | PLAYING_FLAGS | RADIO_FLAGS | {"sample_rate", "center_frequency", "frequency_offset", "start"}
        ),
    }

    def __init__(self, options: SourceOptions, reporter: Reporter) -> None:
        super().__init__("Afterglow demo", options, reporter)
        self._scene = SCENES[options.scene or "hopper"]
        self._arrays = self._scene.arrays()
        self._first = ThreadPoolExecutor(1).submit(next, self._arrays)  # which works out its tables while Qt loads

    @property
    def time_limit(self) -> float | None:
        return self.options.duration

    def play(self, keywords: Keywords) -> None:
        rate = self._scene.SAMPLE_RATE
        center = self._scene.CENTER_FREQUENCY
        settings = SessionSettings(sample_rate=rate, center_frequency=center, **with_rewind(keywords, rate))
        self.open_session(settings, real_time=True, collected=False)
        self._pacer = Player(self.session, self._blocks)  # a scene has no controls, so it is not the `player`

    def start(self) -> None:
        self._pacer.open()

    def stop(self) -> None:
        self._pacer.close()

    def _blocks(self, start: int, stop: int | None) -> Iterator[SampleBlock]:
        return map(SampleBlock, itertools.chain([self._first.result()], self._arrays))


def recorded_demo(options: SourceOptions, reporter: Reporter) -> RecordingSource:
    """The first seconds of a scene, as if they were piped in."""
    chosen = SCENES[options.scene or "hopper"]
    pieces = (
        data[first : first + _PIECE_BYTES]
        for data in (array.tobytes() for array in chosen.arrays())
        for first in range(0, len(data), _PIECE_BYTES)
    )
    flags = Flags(SampleFormat.named("cf32"), chosen.SAMPLE_RATE, chosen.CENTER_FREQUENCY)
    recording = Recording(Path(DEMO), flags, Pipe(pieces))
    recording.notes.clear()  # they would say that flags gave its format and its rate
    return RecordingSource(recording, replace(options, duration=options.duration or RECORDED_SECONDS), reporter)
