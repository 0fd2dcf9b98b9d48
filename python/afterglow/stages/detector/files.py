"""Lists of emissions and of emitters as text."""

import itertools
import json
from collections.abc import Iterable, Iterator
from pathlib import Path
from typing import Any

import numpy as np

from ...core.checks import is_number, require
from ...core.emission import Emission
from .emitters import Emitter

_VERSION = 1
_LINES_AT_ONCE = 1024


def as_csv(kind: type[Emission] | type[Emitter], rows: Iterable[Iterable[float | None]]) -> bytes:
    return b"".join(csv_lines(kind, rows))


def csv_lines(kind: type[Emission] | type[Emitter], rows: Iterable[Iterable[float | None]]) -> Iterator[bytes]:
    yield f"{','.join(kind._fields)}\n".encode()
    for row in rows:
        yield (",".join(["" if value is None else repr(value) for value in row]) + "\n").encode()


def json_pieces(
    emitters: list[dict[str, Any]], emissions: Iterable[Emission], occupancy: dict[str, list[Any]] | None = None
) -> Iterator[str]:
    """A survey as JSON, piece by piece, with each emitter, interval and emission on a line of its own."""
    yield f'{{\n  "version": {_VERSION},\n  "emitters": '
    yield from _json_list(emitters)
    if occupancy:
        yield f',\n  "occupancy": {{"edges": {json.dumps(occupancy["edges"])}, "shares": '
        yield from _json_list(occupancy["shares"])
        yield "}"
    yield ',\n  "emissions": '
    yield from _json_list(emission._asdict() for emission in emissions)
    yield "\n}\n"


def _json_list(items: Iterable[Any]) -> Iterator[str]:
    lines = (f"\n    {json.dumps(item)}" for item in items)
    yield "[" + next(lines, "")
    for some in iter(lambda: list(itertools.islice(lines, _LINES_AT_ONCE)), []):
        yield "," + ",".join(some)
    yield "\n  ]"


def load_bands(path: Path) -> np.ndarray:
    """The frequency and the bandwidth of each emitter in a survey's JSON, shape (emitters, 2)."""
    try:
        survey = json.loads(path.read_bytes())
        if not (isinstance(survey, dict) and isinstance(survey.get("emitters"), list)):
            raise ValueError('it has no list of "emitters"')
        version = survey.get("version", _VERSION)
        if version != _VERSION:
            raise ValueError(f"its version is {version!r}, and this gr-afterglow reads {_VERSION}")
        for each in survey["emitters"]:
            is_valid = (
                isinstance(each, dict) and is_number(each.get("frequency")) and is_number(each.get("bandwidth"), 0)
            )
            require(is_valid, "an emitter", "an object with a frequency and a bandwidth in Hz", each)
    except (OSError, ValueError, RecursionError) as error:
        cause = getattr(error, "strerror", None) or error
        raise ValueError(f"{path} must be what afterglow survey --json printed, but cannot be used: {cause}") from error
    return np.array([(each["frequency"], each["bandwidth"]) for each in survey["emitters"]], float).reshape(-1, 2)
