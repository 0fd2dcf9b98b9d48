"""The waterfall as it travels: splices, each of which replaces the rows that start within some time."""

import itertools
import math
from collections.abc import Iterable
from typing import Any, NamedTuple

import numpy as np

from ..core.checks import require
from ..core.geometry import MAX_COLUMNS
from ..core.rows import RowHeader, Rows, count_rows, merged_peaks, read_only
from ..core.settings import MAX_BINS
from ..core.waterfall import MAX_ROWS, Waterfall, new_epoch
from ..core.windows import WINDOWS, noise_bins
from .levels import checked_offset, packed_rows, row_codes, row_steps, unpacked_rows
from .messages import number, optional, whole

_TIME_BYTES = 6  # of a row's start in a deflated header, roughly
_GROUP_BYTES = 20  # of the rest of a group there
_MAX_GAP = 0.01  # of a row; a group that begins so near the end of another follows it
_ANY_SIZE = 1024  # at which windows are told apart by their noise bandwidth, which hardly depends on the size


class Splice(NamedTuple):
    """Rows that are ready to travel."""

    plain: dict[str, Any]
    size: int  # bytes, roughly
    cells: int
    merged: list[tuple[float, float]]  # seconds: the start of each row that stands for several, and of the next


def between(groups: Iterable[Rows], start: float, stop: float) -> list[Rows]:
    """The rows that start from `start` up to `stop`."""
    found = []
    for group in groups:
        last_start = group.starts[-1]
        if start <= group.start and last_start < stop:
            found.append(group)
        elif start <= last_start and group.start < stop:
            first, end = group.starts.searchsorted((start, stop))
            if first < end:
                found.append(group.part(slice(first, end)))
    return found


def newest(waterfall: Waterfall, start: float, stop: float) -> list[Rows]:
    """The rows that `between` gives, found without a look at older groups."""
    groups = itertools.takewhile(lambda group: group.stop >= start, reversed(waterfall.groups))
    return between(reversed(list(groups)), start, stop)


def count_cells(groups: list[Rows]) -> int:
    return sum(group.peak.size for group in groups)


# At the sensor.


def splice(groups: list[Rows], start: float, stop: float, max_rows: float = math.inf) -> Splice:
    """The splice that puts these rows in place of those from `start` up to `stop`, merged to about `max_rows`."""
    share = min(1.0, max_rows / max(1, count_rows(groups)))
    plain_groups = []
    size = 0
    cells = 0
    merged: list[tuple[float, float]] = []
    series = _mergeable(groups, max_rows)
    for alike in series:
        starts = np.concatenate([group.starts for group in alike])
        codes = np.concatenate([group.shown for group in alike])
        count = max(1, round(share * len(starts)))
        bounds = np.arange(count + 1) * len(starts) // count
        edges = np.append(starts, alike[-1].stop)[bounds]
        if count < len(starts):
            codes = merged_peaks(codes, bounds[:-1], bounds[1:])
            merged += itertools.compress(itertools.pairwise(edges.tolist()), np.diff(bounds) > 1)
        levels = packed_rows(row_steps(codes))
        plain_groups.append(
            {
                "band": _plain_band(alike[0].header),
                "level_offset": alike[0].level_offset,
                "times": edges[:-1].tolist(),
                "duration": float(np.diff(edges).max()),
                "end": alike[-1].stop,
                "levels": levels,
            }
        )
        size += sum(len(array.data) for array in levels) + _TIME_BYTES * count + _GROUP_BYTES
        cells += codes.size
    if any(later[0].start < earlier[-1].starts[-1] for earlier, later in itertools.pairwise(series)):
        merged = [(start, stop)]  # the series overlap, so they can only be replaced together
    return Splice({"from": start, "to": stop, "groups": plain_groups}, size, cells, merged)


def _plain_band(header: RowHeader) -> tuple[float, float, int, float]:
    return header.center, header.span, header.fft_size, header.noise_bins


def _mergeable(groups: list[Rows], max_series: float) -> list[list[Rows]]:
    """Series of groups whose rows may merge: alike ones that follow each other or, if too many, all alike ones."""
    series: list[list[Rows]] = []
    by_kind: dict[object, list[Rows]] = {}
    last_kind: object = None
    for group in groups:
        kind = _plain_band(group.header), group.level_offset
        row_seconds = group.stops[0] - group.start
        if kind == last_kind and abs(group.start - series[-1][-1].stop) < _MAX_GAP * row_seconds:
            series[-1].append(group)
        else:
            series.append([group])
        by_kind.setdefault(kind, []).append(group)
        last_kind = kind
    if len(series) <= max_series:
        return series
    return sorted(by_kind.values(), key=lambda alike: alike[-1].stop)


# At the viewer.


def spliced(waterfall: Waterfall, plain: dict[str, Any], level_offset: float) -> Waterfall:
    """The waterfall after a picture's splices. `level_offset` is for groups that name none.

    A picture that is drawn already only takes new rows, so one whose older rows change gets a new epoch.
    """
    is_anew = plain["anew"]
    groups = [] if is_anew else list(waterfall.groups)
    drawn_to = waterfall.groups[-1].starts[-1] if waterfall.groups else -math.inf
    for splice in plain["splices"]:
        start = number(splice["from"], -math.inf, math.inf)
        stop = number(splice["to"], -math.inf, math.inf)
        new = [_rows_from(group, level_offset) for group in splice["groups"]]
        groups = [*between(groups, -math.inf, start), *new, *between(groups, stop, math.inf)]
        changed_from = min(start, groups[-1].starts[-1]) if groups else start
        is_anew = is_anew or changed_from < drawn_to

    oldest = number(plain["oldest"])
    groups = [group for group in groups if group.stop > oldest]
    ended = int(groups[0].starts.searchsorted(oldest, "right")) - 1 if groups else 0
    if ended > 0:
        groups[0] = groups[0].part(slice(ended, None))
    count = count_rows(groups)
    require(count <= 2 * MAX_ROWS, "a waterfall", "shorter", count)
    epoch = new_epoch() if is_anew else waterfall.epoch
    return Waterfall(tuple(groups), count, number(plain["start"]), epoch, optional(plain["stop"]))


def _rows_from(plain: dict[str, Any], level_offset: float) -> Rows:
    center, span, size, bandwidth = plain["band"]
    bandwidth = number(bandwidth, 0.1, 100)
    header = RowHeader(
        center=number(center),
        span=number(span, 1e-15),
        fft_size=max(1, whole(size, MAX_BINS + MAX_COLUMNS)),
        window=min(WINDOWS, key=lambda name: abs(noise_bins(name, _ANY_SIZE) - bandwidth)),
        hop=1,  # which does not travel, and which only the history needs
        level_offset=checked_offset(plain.get("level_offset", level_offset)),
        correction=None,
    )
    codes = read_only(row_codes(unpacked_rows(plain["levels"], header.columns)))
    starts = np.array(plain["times"], float)
    stop = number(plain["end"])
    is_right = starts.shape == (len(codes),) and starts[0] > -1e16 and (np.diff(starts, append=stop) >= 0).all()
    require(is_right, "the times of rows", "rising, and one per row", starts)
    stops = np.append(starts[1:], stop)
    return Rows(header, read_only(starts), stops, stops - starts, codes, codes, has_both=False)
