"""Lists of emissions and of emitters as text."""

import json
from collections.abc import Iterable
from pathlib import Path

import numpy as np

from ...core.checks import is_number, require
from ...core.emission import Emission
from .emitters import Emitter

_VERSION = 1


def as_csv(kind: type[Emission] | type[Emitter], rows: Iterable[Iterable[float | None]]) -> bytes:
    lines = (",".join("" if value is None else repr(value) for value in row) for row in rows)
    return "\n".join([",".join(kind._fields), *lines, ""]).encode()


def as_json(emissions: list[Emission], emitters: list[Emitter]) -> str:
    """Returns a survey as JSON, with each emitter and emission on a line of its own."""

    def listing(rows: list[Emission] | list[Emitter]) -> str:
        return "[" + ",".join(f"\n    {json.dumps(row._asdict())}" for row in rows) + "\n  ]"

    return f'{{\n  "version": {_VERSION},\n  "emitters": {listing(emitters)},\n  "emissions": {listing(emissions)}\n}}'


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
