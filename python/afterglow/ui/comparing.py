"""The commands for the reference trace, which the spectrum is compared with."""

import math

import numpy as np

from .reference import Reference
from .state import DisplayState
from .theme import TRACE_NAMES


def keep_reference(state: DisplayState, trace: str | None = None) -> None:
    """Makes a trace of the frame on show the reference. By default that is the measured trace."""
    trace = trace or state.config.measured
    frame = state.frame
    if not (frame and frame.spectra and math.isfinite(getattr(frame, trace)[0])):
        raise ValueError("there is no such trace to keep yet")
    set_reference(state, Reference.of(frame, trace, TRACE_NAMES[trace]))


def set_reference(state: DisplayState, reference: Reference) -> None:
    """Replaces the reference, and shows it if it was hidden."""
    mode = state.config.reference_mode
    state.set_config(reference=reference, reference_mode="shown" if mode == "hidden" else mode)
    if state.frame and not np.isfinite(reference.at(state.frame.frequencies)).any():
        state.notified.emit("The reference lies outside the span")


def set_mode(state: DisplayState, mode: str) -> None:
    """Chooses how the reference shows: one of `config.REFERENCE_MODES`."""
    if not state.config.reference:
        raise ValueError("keep a trace as the reference first, with F4")
    state.set_config(reference_mode=mode)
