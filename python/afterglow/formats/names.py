"""What a recording's name tells. Each recorder's own pattern is tried first, since a general rule misreads them."""

import re
from contextlib import suppress
from datetime import datetime, timezone
from typing import NamedTuple

from ..core import quantities
from .sample_format import ALIASES

ANY_NAME = "the name"  # that is no recorder's own

_DATE, _DECIMAL = r"\d{8}_\d{6}", r"\d+(?:[._,]\d+)?"
# A recorder, its pattern, and the samples that it writes. `utc` is marked only where the time is known not to be local.
_PATTERNS = (
    ("gqrx", rf"gqrx_(?P<utc>{_DATE})_(?P<center>\d+)_(?P<rate>\d+)_fc", "cf32_le"),
    ("SigDigger", rf"sigdigger_(?:(?P<utc>{_DATE})z_)?(?P<rate>\d+)_(?P<center>\d+)_float32_iq", "cf32_le"),
    ("SatDump", r"(?P<utc>\d{4}-\d\d-\d\d_\d\d-\d\d-\d\d)(?:-\d{3})?_(?P<rate>\d+sps)_(?P<center>\d+hz)", None),
    ("osmocom_fft", r"-f(?P<center>[\d.]+e[-+]\d+)-s(?P<rate>[\d.]+e[-+]\d+)-t\d{14}", "cf32_le"),
    ("URH", rf"-(?P<center>{_DECIMAL}[kmg]?hz)-(?P<rate>{_DECIMAL}[kmg]?sps)", None),
    ("WavViewDX", r"iq_pcm16_ch1_cf(?P<center>\d+)_sr(?P<rate>\d+)", "ci16_le"),
    ("audio", rf"{_DATE}z?_\d+k?hz_af|^audio_\d+hz_", None),  # the frequency is the station's, not the centre
    ("SDR++", r"baseband_(?P<center>\d+hz)_", None),
    ("SDRuno or HDSDR", rf"(?:sdruno|hdsdr)_(?P<utc>{_DATE})z_(?P<center>\d+k?hz)", None),
    ("SDR#, SDRconnect or HackRF", rf"(?:sdrsharp|sdrconnect_iq|hackrf)_{_DATE}z?_(?P<center>\d+k?hz)", None),
    ("SDR Console", r"\d\d-\w{3,4}-\d{4}[ _]\d{6}\.\d{3}[ _](?P<center>\d+[.,]\d+mhz)", None),
    ("KiwiSDR", r"(?P<utc>\d{8}t\d{6})z_(?P<center>\d+)_(?:.*_)?iq", None),
    ("rtl_433", r"g\d{3,}_(?P<center>[\d.]+m)_(?P<rate>[\d.]+k)(?![a-z])(?!.*\.(?:bin|dat|raw|c32)$)", "cu8"),
)
# A dot that has a letter on either side of it is no decimal point, and so parts the name as _ does.
_QUANTITY = re.compile(
    r"(?:(?<![a-z\d.,])|(?<=[a-z]\.)|(?<=\.)(?=[a-z]))"
    r"(?:(?:(?P<rate>sr|fs|rate|samp_?rate)|(?P<center>fc|cf|f|freq|center|centre)|(?P<other>bw|bandwidth))(?P<dot>\.)?)?"
    r"[-_= ]?(?P<number>\d+(?:[.,]\d+)?(?:e\d+)?) ?(?P<unit>[kmg]?(?:hz|sps)|[kmg])?(?![a-z\d])",
    re.IGNORECASE,
)
# 433_92MHz may be one number or two, unless the first ends a date or a time, or is a count such as 01.
_PART_OF_NUMBER = re.compile(r"(?<![a-zA-Z\d.])(?<!\d\d-\d\d-)(?<!\d{4}_\d\d_)(?:0|[1-9]\d{0,3})_$")
# Real to most tools, and complex to SatDump.
_ONE_PART = {"f32": "f32_le", "f64": "f64_le", "s32": "i32_le", "s16": "i16_le", "s8": "i8", "u8": "u8"}


class Name(NamedTuple):
    origin: str = ANY_NAME
    format: str | None = None
    sample_rate: float | None = None
    center: float | None = None
    utc: float | None = None
    ambiguity: str = ""  # why there is no centre


def read_name(name: str) -> Name:
    name = name[:255]
    extension = name.rpartition(".")[2].lower()
    for recorder, pattern, usual_format in _PATTERNS:
        if match := re.search(pattern, name, re.IGNORECASE):
            fields = match.groupdict()
            rate, center = (_hertz(fields.get(key)) for key in ("rate", "center"))
            sample_format = _format(extension, recorder == "SatDump") or usual_format
            return Name(f"the name ({recorder})", sample_format, rate, center, _utc(fields.get("utc")))

    rates, centers = _quantities(name)
    rate, center = (next(iter(values)) if len(values) == 1 else None for values in (rates, centers))
    ambiguity = "the name's frequencies do not say which is the centre" * bool(centers and center is None)
    return Name(ANY_NAME, _format(extension, False), rate, center, None, ambiguity)


def _format(extension: str, is_complex: bool) -> str | None:
    return "rc"[is_complex] + _ONE_PART[extension] if extension in _ONE_PART else ALIASES.get(extension)


def _hertz(text: str | None) -> float | None:
    with suppress(ValueError):
        return value if 0 < (value := quantities.hertz(re.sub("[_,]", ".", text or ""))) <= 1e15 else None
    return None


def _utc(text: str | None) -> float | None:
    with suppress(ValueError):
        return datetime.strptime(re.sub(r"\D", "", text or ""), "%Y%m%d%H%M%S").replace(tzinfo=timezone.utc).timestamp()
    return None


def _quantities(name: str) -> tuple[set[float | None], set[float | None]]:
    """The rates and the centres that a name may mean. Unless labelled, k and sps mean a rate, M and Hz a centre."""
    rates: set[float | None] = set()
    centers: set[float | None] = set()
    for match in _QUANTITY.finditer(name):
        unit, before = match["unit"] or "", name[: match.start("number")]
        is_labelled = match["rate"] or match["center"]
        value = _hertz(match["number"] + unit)
        if match["other"] or not (unit or (is_labelled and value and value >= 1000)):
            continue
        if match["number"].isdigit() and (match["dot"] or _PART_OF_NUMBER.search(before)):  # sr.5M may be 0.5 or 5
            value = None
        if match["rate"] or (not is_labelled and (unit.lower() == "k" or unit.lower().endswith("sps"))):
            rates.add(value)
        # 40m is a band and 5G a network.
        elif is_labelled or unit == "M" or unit.lower().endswith("hz") or not match["number"].isdigit():
            centers.add(value)
    return rates, centers
