"""The waterfall as it travels: splices, each of which replaces the rows that start within some time."""

import itertools
import math
from collections.abc import Iterable
from dataclasses import replace
from typing import Any, NamedTuple

import numpy as np

from ..core.checks import require
from ..core.settings import MAX_BINS, MAX_COLUMNS, column_count
from ..core.waterfall import MAX_ROWS, Rows, Waterfall, new_epoch, read_only
from .levels import ROW_STEP, checked_offset, codes_of, levels_of, packed_rows, unpacked_rows
from .messages import number, optional, whole


class Splice(NamedTuple):
    plain: dict[str, Any]
    size: int  # bytes, roughly
    cells: int
    merged: list[tuple[float, float]]  # seconds: the start of each row that stands for several, and of the next


def _part(group: Rows, first: int, end: int) -> Rows:
    stop = group.end if end >= len(group.times) else float(group.times[end])
    return replace(group, levels=group.levels[first:end], times=group.times[first:end], end=stop)


def between(groups: Iterable[Rows], start: float, stop: float) -> list[Rows]:
    """The rows that start from `start` up to `stop`."""
    near = (group for group in groups if group.times[-1] >= start and group.times[0] < stop)
    parts = (
        g if start <= g.times[0] and g.times[-1] < stop else _part(g, *g.times.searchsorted((start, stop)))
        for g in near
    )
    return [part for part in parts if len(part.times)]


def newest(waterfall: Waterfall, start: float, stop: float) -> list[Rows]:
    """The same, without a look at older groups."""
    groups = itertools.takewhile(lambda group: group.end >= start, reversed(waterfall.groups))
    return between([*groups][::-1], start, stop)


def count_cells(groups: list[Rows]) -> int:
    return sum(group.levels.size for group in groups)


def _band(group: Rows) -> tuple[float, float, int, float]:
    return group.center, group.span, group.fft_size, group.noise_bins


def _setup(group: Rows) -> tuple[object, ...]:
    """What rows must have in common to merge."""
    return _band(group), group.level_offset


def _runs(groups: list[Rows], most: float) -> list[list[Rows]]:
    """Groups whose rows may merge: those that follow each other in one setup or, if too many, all of a setup."""
    runs: list[list[Rows]] = []
    setups: dict[object, list[Rows]] = {}
    for before, group in itertools.pairwise([None, *groups]):
        assert group
        follows = before and abs(group.times[0] - before.end) < group.duration / 100
        if not (before and follows and _setup(before) == _setup(group)):
            runs.append([])
        runs[-1].append(group)
        setups.setdefault(_setup(group), []).append(group)
    return runs if len(runs) <= most else sorted(setups.values(), key=lambda run: run[-1].end)


def splice(groups: list[Rows], start: float, stop: float, most: float = math.inf) -> Splice:
    """Rows merge by peak, to about `most`."""
    share = min(1.0, most / max(1, sum(len(group.times) for group in groups)))
    plain, size, cells, merged = [], 0, 0, []
    runs = _runs(groups, most)
    for run in runs:
        times, levels = (np.concatenate([getattr(group, name) for group in run]) for name in ("times", "levels"))
        duration, kept = max(group.duration for group in run), max(1, round(share * len(times)))
        if kept < len(times):
            firsts = np.arange(kept) * len(times) // kept
            ends = np.append(firsts[1:], len(times))
            levels = np.stack([levels[first:end].max(axis=0) for first, end in zip(firsts, ends, strict=True)])
            edges = np.append(times := times[firsts], run[-1].end)
            merged += [
                pair for pair, count in zip(itertools.pairwise(edges.tolist()), ends - firsts, strict=True) if count > 1
            ]
            duration = float(np.diff(edges).max())
        arrays = packed_rows(codes_of(levels, ROW_STEP))
        plain.append(
            {
                "band": _band(run[0]),
                "level_offset": run[0].level_offset,
                "times": times.tolist(),
                "duration": duration,
                "end": run[-1].end,
                "levels": arrays,
            }
        )
        size, cells = size + sum(len(array.data) for array in arrays) + 6 * len(times) + 20, cells + levels.size
    overlap = any(later[0].times[0] < earlier[-1].times[-1] for earlier, later in itertools.pairwise(runs))
    return Splice({"from": start, "to": stop, "groups": plain}, size, cells, [(start, stop)] if overlap else merged)


def _group_of(plain: dict[str, Any], level_offset: float) -> Rows:
    center, span, size, noise_bins = plain["band"]
    band = (
        number(center),
        number(span, 1e-15),
        max(1, whole(size, MAX_BINS + MAX_COLUMNS)),
        number(noise_bins, 0.1, 100),
    )
    levels = levels_of(unpacked_rows(plain["levels"], column_count(band[2])), ROW_STEP)
    times, end = np.array(plain["times"], float), number(plain["end"])
    is_right = times.shape == (len(levels),) and times[0] > -1e16 and (np.diff(times, append=end) >= 0).all()
    require(is_right, "the times of rows", "rising, and one per row", times)
    duration = max(1e-18, number(plain["duration"]))
    own_offset = checked_offset(plain.get("level_offset", level_offset))
    return Rows(read_only(levels), read_only(times), duration, end, *band, own_offset)


def spliced(waterfall: Waterfall, plain: dict[str, Any], level_offset: float) -> Waterfall:
    """The waterfall after a picture's splices. `level_offset` is for groups that name none.

    A picture that is drawn already only takes new rows, so one whose older rows change gets a new epoch.
    """
    groups, oldest, is_anew = [] if plain["anew"] else list(waterfall.groups), number(plain["oldest"]), plain["anew"]
    drawn_to = waterfall.groups[-1].times[-1] if waterfall.groups else -math.inf
    for each in plain["splices"]:
        start, stop = (number(each[name], -math.inf, math.inf) for name in ("from", "to"))
        new = [_group_of(group, level_offset) for group in each["groups"]]
        groups = [*between(groups, -math.inf, start), *new, *between(groups, stop, math.inf)]
        is_anew = is_anew or min(start, groups[-1].times[-1] if groups else start) < drawn_to
    groups = [group for group in groups if group.end > oldest]
    if groups and (gone := int(groups[0].times.searchsorted(oldest, "right")) - 1) > 0:
        groups[0] = _part(groups[0], gone, len(groups[0].times))
    require((count := sum(len(group.times) for group in groups)) <= 2 * MAX_ROWS, "a waterfall", "shorter", count)
    epoch = new_epoch() if is_anew else waterfall.epoch
    return Waterfall(tuple(groups), count, number(plain["start"]), epoch, optional(plain["stop"]))
