"""Fits the scale and the colours by themselves, for as long as the user has not set them."""

from dataclasses import replace

import numpy as np

from ..autoscale import automatic_contrast, contrast_for_noise
from ..core.conversion import FLAT
from ..core.geometry import DIVISIONS, FLOOR
from ..core.rows import Rows, levels_of
from ..core.settings import band_of
from . import scale
from .config import DisplayConfig, scale_of
from .state import DisplayState, Levels

_NOISE_ROWS = 32  # the newest, from which the noise is taken
_CELLS_PER_PIXEL = 6  # roughly; a pixel shows their peak, which for noise is some dB over most of them
_NOISE_PERCENTILE = 40  # of the pixels, which is noise even in a busy band
_LOWEST_NOISE = 0.1  # of the scale; lower noise is black
_HIGHEST_NOISE = 0.4  # of the scale; higher noise is so bright that weak signals do not stand out


def fit(state: DisplayState) -> None:
    """Fits the scale to what is on show, and the colours too, unless the user has set those."""
    scale.fit(state)
    if not state.shows_difference:
        _fit_colours(state)


def follow(state: DisplayState) -> None:
    """Fits a sensor's first picture and each new band, whose noise may lie anywhere. It is cheap at other times."""
    frame = state.frame
    groups = state.update.waterfall.groups
    if not (frame and frame.spectra and groups):
        return
    fitted = state.fitted
    band = band_of(frame.settings)
    if fitted.has_begun and band == fitted.band:
        return
    if band and _are_rows_wider(groups[-1], band):
        return
    is_first = not fitted.has_begun
    fitted.has_begun = True
    fitted.band = band
    if band:
        if not (is_first or fitted.without_band):
            fitted.without_band = fitted.levels
        _fit_if_needed(state)
    elif fitted.without_band:
        _restore(state, fitted.without_band)
        fitted.without_band = None
    elif state.is_remote or not is_first:
        _fit_if_needed(state)


def keep_fitted(state: DisplayState) -> None:
    """Fits scale and colours to a file's overview as it fills, until the user changes the scale or the view."""
    lookback = state.lookback
    view = lookback.view
    last_stretch = lookback.stretch

    def on_change() -> None:
        nonlocal last_stretch
        stretch = lookback.stretch
        if not stretch or stretch is last_stretch:
            return
        last_stretch = stretch
        if not _may_fit_scale(state) or lookback.view != view:  # the user has taken over
            lookback.changed.disconnect(on_change)
            return
        if not (state.frame and state.frame.spectra):
            return
        _fit_scale(state)
        _fit_colours(state)
        if stretch.is_complete:
            lookback.changed.disconnect(on_change)

    lookback.changed.connect(on_change)


def _are_rows_wider(rows: Rows, band: tuple[float, float]) -> bool:
    """Whether rows are still those of a wider band. Its own are less than twice as wide as it and its skirts."""
    low, high = band
    return rows.header.span > 2 * (high - low) / FLAT


def _may_fit_scale(state: DisplayState) -> bool:
    """Whether the scale is still the one that was last fitted, and so not the user's."""
    return scale_of(state.settings) == state.fitted.levels.scale and not state.shows_difference


def _fit_scale(state: DisplayState) -> None:
    scale.fit(state)
    state.fitted.levels = state.fitted.levels._replace(scale=scale_of(state.settings))


def _fit_if_needed(state: DisplayState) -> None:
    """Fits the colours, and the scale too if no colours could show the noise."""
    noise = _noise_level(state)
    if noise is not None and _share_of_scale(state, noise) < _LOWEST_NOISE and _may_fit_scale(state):
        _fit_scale(state)
    _fit_colours(state)


def _fit_colours(state: DisplayState) -> None:
    """A file's colours begin at its noise. A stream's span the whole scale, unless that makes the noise bright."""
    frame = state.frame
    if not (frame and frame.spectra):
        return
    if not state.lookback.has_now:
        rescaled = replace(frame, settings=replace(frame.settings, **scale_of(state.settings)))
        _set_contrast(state, automatic_contrast(rescaled))
        return
    noise = _noise_level(state)
    if noise is not None and _share_of_scale(state, noise) > _HIGHEST_NOISE:
        _set_contrast(state, contrast_for_noise(noise, state.settings))
    else:
        _set_contrast(state, DisplayConfig.contrast)


def _set_contrast(state: DisplayState, contrast: tuple[float, float]) -> None:
    """Sets the colours, unless the user has."""
    fitted = state.fitted
    is_users = state.config.contrast != fitted.levels.contrast
    if not is_users and contrast != state.config.contrast:
        fitted.levels = fitted.levels._replace(contrast=contrast)
        state.set_config(contrast=contrast)


def _restore(state: DisplayState, levels: Levels) -> None:
    """Goes back to an earlier scale and colours, but for what the user has set since."""
    if levels.scale and _may_fit_scale(state):
        state.fitted.levels = state.fitted.levels._replace(scale=levels.scale)
        state.configure(**levels.scale)
    _set_contrast(state, levels.contrast)


def _noise_level(state: DisplayState) -> float | None:
    """The dB of the noise in the waterfall's newest rows, without a band's skirts. None if they hold only zeros."""
    groups = state.update.waterfall.groups
    if not groups:
        return None
    newest = groups[-1]
    skirt = round((1 - FLAT) / 2 * newest.header.columns)
    flat_part = newest.shown[-_NOISE_ROWS:, skirt : newest.header.columns - skirt]
    cells = flat_part.T.ravel()  # column by column, so that a pixel's cells follow each other in time
    pixels = np.maximum.reduceat(cells, np.arange(0, len(cells), _CELLS_PER_PIXEL))
    levels = levels_of(pixels)
    heard = levels[levels > FLOOR + 1]
    return float(np.percentile(heard, _NOISE_PERCENTILE)) + newest.level_offset if heard.size else None


def _share_of_scale(state: DisplayState, level: float) -> float:
    """Where a level lies on the scale, from 0 at the bottom to 1 at the top."""
    settings = state.settings
    return 1 - (settings.reference_level - level) / (DIVISIONS * settings.db_per_div)
