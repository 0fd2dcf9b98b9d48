"""Keeps Python blocks from crashing the process, which they do if they are collected or left running at exit."""

import inspect
import itertools
import threading
import time
import weakref
from types import FrameType
from typing import Any

from gnuradio import gr

from ..core.exiting import at_exit, finish_writing
from ..runtime.worker import wind_down
from .pacing import shorten_source_calls

_EXIT_SECONDS = 1.5  # for which the exit waits for blocks to stop

running: set[Any] = set()  # blocks between `start` and `stop`
_ownerless: set[Any] = set()
_flowgraphs: weakref.WeakSet[Any] = weakref.WeakSet()


def keep_with_flowgraph(block: Any) -> None:
    """Keeps a block alive for as long as the flowgraph that connects it. Call it while that is being done.

    A flowgraph holds only a block's C++ half, and tells the block nothing, so it is found among the callers.
    A source that the same call connects to the block gets its calls shortened.
    """
    frame = _connecting_frame()
    if frame is None:
        _ownerless.add(block)
        return
    owner = frame.f_locals["self"]
    if owner is block:
        return
    vars(owner).setdefault("_afterglow_blocks", set()).add(block)
    if not isinstance(owner, gr.top_block):
        # Scripts drop hierarchical blocks too, so the owner needs an owner.
        def to_basic_block() -> Any:
            keep_with_flowgraph(owner)
            return owner._impl.to_basic_block()

        owner.to_basic_block = to_basic_block
    elif owner not in _flowgraphs:
        _flowgraphs.add(owner)
        weakref.finalize(owner, _end_dropped, owner._impl).atexit = False
    chain = (point if hasattr(point, "to_basic_block") else point[0] for point in frame.f_locals.get("points", ()))
    for before, following in itertools.pairwise(chain):
        if following is block and hasattr(before, "max_noutput_items") and not isinstance(before, gr.hier_block2):
            shorten_source_calls(before)


def message_receiver() -> Any:
    """The receiving block of the `msg_connect` that is under way, if one is. A port knows only its receivers' names."""
    frame = _connecting_frame()
    return frame.f_locals.get("dst") if frame else None


def _connecting_frame() -> FrameType | None:
    """The caller that is a flowgraph's `connect` or `msg_connect`."""
    frame = inspect.currentframe()
    while frame and not (frame.f_globals is vars(inspect.getmodule(gr.hier_block2)) and "self" in frame.f_locals):
        frame = frame.f_back
    return frame


def _end_dropped(flowgraph: Any) -> None:
    """Stops a flowgraph that was dropped. Its destructor would wait while holding the GIL, which a block needs."""
    if running:
        gr.top_block_stop_unlocked(flowgraph)
        # On another thread, since the garbage collector may have called this on the block's own.
        threading.Thread(target=gr.top_block_wait_unlocked, args=(flowgraph,), daemon=False).start()


@at_exit
def _end_all() -> None:
    """Stops all flowgraphs at the exit. A block's thread that asks for Python too late aborts the process."""
    if not running:
        return
    wind_down()  # first, or a block that stops might wait for a build
    for flowgraph in list(_flowgraphs):
        gr.top_block_stop_unlocked(flowgraph._impl)
    _wait_for_blocks()
    if finish_writing():  # a block's `stop` waits for its captures, however slow the disk
        _wait_for_blocks()


def _wait_for_blocks() -> None:
    deadline = time.monotonic() + _EXIT_SECONDS
    while running and time.monotonic() < deadline:
        time.sleep(0.01)
    time.sleep(0.05)  # for the threads to return from `stop`
