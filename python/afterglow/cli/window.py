"""Shows any source in the program's window. Importing this loads Qt."""

import argparse

from ..sources.options import SCALE_FLAGS
from ..sources.source import Source
from ..ui.application import NO_DISPLAY, has_display
from ..ui.config import DisplayConfig
from ..ui.link import DisplayLink
from ..ui.main_window import Window
from . import detector_flags, flags, history_flags, record_flags, signals
from .passes import PassWriter

_MAX_SECONDS = 2e6  # a Qt timer counts milliseconds in 31 bits
_WHOLE = DisplayConfig(traces=("average", "max_hold"), measured="average", direction="up")


def show(source: Source, options: argparse.Namespace, advice: str | None, time_limit: float | None = None) -> Window:
    """Returns the window once it has been closed. With no display it raises the `advice`, or else is offscreen."""
    time_limit = source.time_limit or time_limit
    if time_limit and time_limit > _MAX_SECONDS:
        raise ValueError(f"--duration must be above 0 and at most {_MAX_SECONDS:.0f} seconds, not {time_limit:g}")
    if advice and not has_display():
        raise ValueError(f"{NO_DISPLAY}; {advice}")
    config, keywords = flags.display(options, _WHOLE if source.traits.is_shown_whole else None)
    keywords |= detector_flags.keywords(options) | history_flags.keywords(options) | record_flags.keywords(options)
    source.play(keywords)
    writer = PassWriter(source, getattr(options, "csv", None))

    link = DisplayLink(
        source.control,
        config,
        source.name,
        past=source.past,
        traits=source.traits,
        tuner=source.tuner,
        player=source.player,
        record_report=source.record_report,
    )
    link.frames.put(source.update())
    window = Window(link, time_limit, fits_scale=not SCALE_FLAGS & keywords.keys())
    with signals.on_first_signal(window.close):
        window.run(source.start, source.stop)
    source.check()
    writer.check()
    if not record_flags.sum_up(source) and options.record:
        raise SystemExit(1)
    return window
