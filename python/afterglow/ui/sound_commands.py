"""The commands that choose what is listened to: the box, or the marked band."""

import math

from . import boxing, markers
from .box import Box
from .state import DisplayState

_NOTHING = "right-click a signal, or mark a band with Shift + drag, to listen to it"


def toggle(state: DisplayState) -> None:
    """Stops the sound. Otherwise plays the box, or else the marked band: live, or what a held picture shows of it."""
    if state.listening.is_playing:
        state.listening.close()
    elif state.config.band and not (state.lookback.box or state.lookback.view or state.frozen):
        state.listening.play(Box(-math.inf, math.inf, *state.config.band))
    else:
        state.listening.play(_box(state))


def listen_to_box(state: DisplayState) -> None:
    state.listening.play(_box(state))


def listen_live(state: DisplayState) -> None:
    """Marks the box's band, goes back to now, and plays that band."""
    box = _box(state)
    state.go_to_now()
    markers.mark_band(state, box.low, box.high)
    state.listening.play(Box(-math.inf, math.inf, box.low, box.high))


def box_to_save(state: DisplayState) -> Box:
    """The box whose sound is to be saved. A live band's time in view becomes one, and its samples are held."""
    box = _box(state)
    state.listening.check_kept(box)
    if not state.lookback.box:
        boxing.mark(state, box)
    return box


def _box(state: DisplayState) -> Box:
    if state.lookback.box:
        return state.lookback.box
    if not state.config.band:
        raise ValueError(_NOTHING)
    return Box(*state.lookback.times, *state.config.band)
