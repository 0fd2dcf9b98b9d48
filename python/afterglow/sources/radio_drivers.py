"""How some Soapy drivers behave, where they do not report it themselves. The facts come from their source code."""

from typing import Any, NamedTuple

_USB_BUFFER = 2**17  # samples, in librtlsdr and in libhackrf
# Buffers of 8 ms at 2 MS/s, in place of 64 ms, since each step of a sweep waits for one. There are more of them.
_SHORT_RTL_SDR_BUFFERS = "bufflen=32768,buffers=120,asyncBuffs=64"
_MAX_B200_CLOCK = 61.44e6  # Hz
_MAX_B200_DECIMATION = 512
_MIN_B200_RATES = 100  # a B200 lists at least so many rates. A Pluto, whose amplifier has the same name, lists a few


class Habits(NamedTuple):
    """What is known of a driver. The defaults assume the worst."""

    reports_overflows: bool = False
    # The most samples that the driver and its library hold. It is given only for drivers that add no delay.
    queue: int | None = None
    read_size: int | None = None  # samples that each read must ask for
    filter_share: float | None = None  # of the rate: the widest analogue filter that the driver picks unasked
    needs_clock: bool = False  # whether it lists only the rates that divide its present master clock
    # Samples after an overflow that are left out. A buffer that arrives while SoapyHackRF hands one over takes the
    # wrong place in its queue, and that is likely only while the full queue is being emptied.
    spoilt_by_overflow: int = 0


# GNU Radio does not give Python a driver's name, so it is told by its amplifiers' names.
_BY_AMPLIFIERS = {
    ("AMP", "LNA", "VGA"): "HackRF",
    ("LNA", "MIX", "VGA"): "Airspy",
    ("IFGR", "RFGR"): "SDRplay",
    ("IFGR",): "SDRplay",
    ("TUNER",): "RTL-SDR",
    ("IF1", "IF2", "IF3", "IF4", "IF5", "IF6", "TUNER"): "RTL-SDR",
}
_HABITS = {
    "RTL-SDR": Habits(reports_overflows=True, queue=30 * _USB_BUFFER),
    # Reads take whole buffers. If one arrives while another is half read, the driver delivers an old one in its place.
    "HackRF": Habits(
        reports_overflows=True,
        queue=19 * _USB_BUFFER,
        read_size=_USB_BUFFER,
        filter_share=0.75,
        spoilt_by_overflow=20 * _USB_BUFFER,
    ),
    "Airspy": Habits(reports_overflows=True),
    "SDRplay": Habits(reports_overflows=True),
    "B200": Habits(reports_overflows=True, needs_clock=True),
}


def parsed(arguments: str) -> dict[str, str]:
    """A radio's arguments, as in "driver=rtlsdr,serial=2", by their keys."""
    pairs = (pair.partition("=") for pair in arguments.split(","))
    return {key.strip(): value.strip() for key, _, value in pairs}


def kind_of(source: Any) -> str:
    """The kind of radio behind GNU Radio's Soapy source, or "" if it has no known habits."""
    amplifiers = tuple(sorted(source.list_gains(0)))
    if amplifiers == ("PGA",) and len(source.get_sample_rate_range(0)) >= _MIN_B200_RATES:
        return "B200"
    return _BY_AMPLIFIERS.get(amplifiers, "")


def habits_of(source: Any, arguments: str) -> Habits:
    """The habits of that source's driver. SoapyRemote delays samples, and loses datagrams without a report."""
    habits = _HABITS.get(kind_of(source), Habits())
    given = parsed(arguments)
    if "remote" in given or given.get("driver") == "remote":
        return habits._replace(reports_overflows=False, queue=None, read_size=None)
    return habits


def sweep_stream_arguments(arguments: str) -> str:
    """The arguments for the stream of a radio that is to sweep."""
    given = parsed(arguments)
    return _SHORT_RTL_SDR_BUFFERS if given.get("driver") == "rtlsdr" and "remote" not in given else ""


def master_clock_for(rate: float) -> float | None:
    """A B200's fastest clock that is the rate times a power of two, which its half-band filters divide best."""
    decimation = _MAX_B200_DECIMATION
    while decimation and not 0 < rate * decimation <= _MAX_B200_CLOCK:
        decimation //= 2
    return rate * decimation if decimation else None
