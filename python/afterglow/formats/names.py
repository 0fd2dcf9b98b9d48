"""What a recording's name tells. Each recorder's own pattern is tried first, since a general rule misreads them."""

import re
from datetime import datetime, timezone
from typing import NamedTuple

from ..core import quantities
from .container import MAX_NUMBER
from .sample_format import ALIASES

ANY_NAME = "the name"  # that is no recorder's own

_MAX_LENGTH = 255  # of a name on disk; one in an archive may be longer, and would be slow to match
_MIN_BARE_HERTZ = 1000  # for a number with a label and no unit; a smaller one, as in f2, counts something

_DATE = r"\d{8}_\d{6}"
_DECIMAL = r"\d+(?:[._,]\d+)?"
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
    """What a file's name tells. None stands for what it does not."""

    origin: str = ANY_NAME
    format: str | None = None
    sample_rate: float | None = None
    center: float | None = None
    utc: float | None = None
    ambiguity: str = ""  # why there is no centre


def read_name(name: str) -> Name:
    name = name[:_MAX_LENGTH]
    extension = name.rpartition(".")[2].lower()
    for recorder, pattern, usual_format in _PATTERNS:
        match = re.search(pattern, name, re.IGNORECASE)
        if match:
            fields = match.groupdict()
            return Name(
                origin=f"the name ({recorder})",
                format=_format(extension, is_complex=recorder == "SatDump") or usual_format,
                sample_rate=_hertz(fields.get("rate")),
                center=_hertz(fields.get("center")),
                utc=_utc(fields.get("utc")),
            )

    rates, centers = _quantities(name)
    center = _only(centers)
    ambiguity = "the name's frequencies do not say which is the centre" if centers and center is None else ""
    return Name(ANY_NAME, _format(extension, is_complex=False), _only(rates), center, None, ambiguity)


def _only(values: set[float | None]) -> float | None:
    """The one value of a set. None if it has none or several."""
    return next(iter(values)) if len(values) == 1 else None


def _format(extension: str, is_complex: bool) -> str | None:
    """The sample format that an extension names. `is_complex` decides for those that name only a number's type."""
    if extension in _ONE_PART:
        return ("c" if is_complex else "r") + _ONE_PART[extension]
    return ALIASES.get(extension)


def _hertz(text: str | None) -> float | None:
    try:
        value = quantities.hertz(re.sub("[_,]", ".", text or ""))
    except ValueError:
        return None
    return value if 0 < value <= MAX_NUMBER else None


def _utc(text: str | None) -> float | None:
    digits = re.sub(r"\D", "", text or "")
    try:
        return datetime.strptime(digits, "%Y%m%d%H%M%S").replace(tzinfo=timezone.utc).timestamp()
    except ValueError:
        return None


def _quantities(name: str) -> tuple[set[float | None], set[float | None]]:
    """The rates and the centres that a name may mean. None stands for a number that can be read in two ways.

    Unless they are labelled, k and sps mean a rate, and M and Hz a centre.
    """
    rates: set[float | None] = set()
    centers: set[float | None] = set()
    for match in _QUANTITY.finditer(name):
        unit = match["unit"] or ""
        value = _hertz(match["number"] + unit)
        is_labelled = match["rate"] or match["center"]
        is_frequency = unit or (is_labelled and value and value >= _MIN_BARE_HERTZ)
        if match["other"] or not is_frequency:
            continue
        is_whole = match["number"].isdigit()
        before = name[: match.start("number")]
        if is_whole and (match["dot"] or _PART_OF_NUMBER.search(before)):  # sr.5M may be 0.5 or 5
            value = None

        is_unit_of_rate = unit.lower() == "k" or unit.lower().endswith("sps")
        is_unit_of_center = unit == "M" or unit.lower().endswith("hz") or not is_whole  # 40m is a band, 5G a network
        if match["rate"] or (is_unit_of_rate and not is_labelled):
            rates.add(value)
        elif is_labelled or is_unit_of_center:
            centers.add(value)
    return rates, centers
