"""What GNU Radio's File Meta Sink writes: segments, each with a serialised PMT dictionary before it or in a .hdr file.

The few numbers that matter are picked out by their keys. `pmt` would trust the lengths in a damaged header.
"""

import struct

from ..core.quantities import MIN_DATE
from .container import SHORTER, Container, Extents, RecordedTuning
from .file import File
from .sample_format import SampleFormat

_FIXED_BYTES = 149  # then come the stream's other tags
_MAX_HEADER_BYTES = 2**20
_TIME_ROUNDING = 1e-6  # seconds, of a date in a float
_LAYOUTS = {0x00: "", 0x01: "", 0x03: ">i", 0x04: ">d", 0x0B: ">Q", 0x0D: ">q"}  # by PMT's tag; 0 is true, 1 false
_TYPES: dict[float | None, tuple[str, int]] = {0: ("i", 1), 1: ("i", 2), 2: ("i", 4), 5: ("f", 4), 6: ("f", 8)}


def is_header(head: bytes) -> bool:
    return head[:1] in (b"\x07", b"\x09") and all(_key(name) in head[:_FIXED_BYTES] for name in ("strt", "rx_rate"))


def read_headers(file: File) -> Container:
    if file.suffix != ".hdr":
        return _read(file, None)
    if not (data := file.beside(file.path.stem)):
        raise ValueError(f"it holds GNU Radio's headers alone; put {file.path.stem} beside it")
    return _read(data, file)


def read_beside(data: File) -> Container | None:
    headers = data.beside(data.path.name + ".hdr")
    return _read(data, headers) if headers and headers.head else None


def _read(data: File, detached: File | None) -> Container:
    container = Container("GNU Radio's header", data, header=detached)
    container.extents = Extents()
    size, place, offset = data.size, 0, 0  # the last two: of the next header, and the next samples
    rates: dict[int, float] = {}  # by their first sample, so that a tag on the very first beats the sink's own rate
    following = b""  # kept, so as not to step back for it
    with (detached or data).open() as headers:
        while len(header := following or headers.read(_FIXED_BYTES)) == _FIXED_BYTES:
            following = b""
            header_length, length = _number(header, "strt"), _number(header, "bytes")
            if not (is_header(header) and header_length and _FIXED_BYTES <= header_length <= _MAX_HEADER_BYTES):
                raise ValueError(f"its GNU Radio header at byte {place:,} is damaged")
            _read_header(header + headers.read(int(header_length) - _FIXED_BYTES), container, rates)
            place += int(header_length)
            offset = offset if detached else place
            if not (isinstance(length, int) and 0 <= length <= size - offset):
                container.notes.append(SHORTER)
                length = size
            elif not length and offset < size and not is_header(following := headers.read(_FIXED_BYTES)):
                container.notes.append("its last header was never finished, so it is read to its end")
                length = size
            container.extents.add(offset, min(length, size - offset))
            offset += length
            if offset >= size:
                break
            place = place if detached else offset
            headers.seek(place + len(following))
    container.set_rates(list(rates.values()))
    if detached and offset < size:
        container.notes.append("its headers end early, so the last one is taken for the rest")
        container.extents.add(offset, size - offset)
    return container


def _key(name: str) -> bytes:
    return struct.pack(">BH", 2, len(name)) + name.encode()


def _after(header: bytes, name: str) -> bytes:
    return header.partition(_key(name))[2][:32].ljust(32, b"\xff")


def _number(header: bytes, name: str) -> float | None:
    value = _after(header, name)
    if (layout := _LAYOUTS.get(value[0])) is None:
        return None
    number = struct.unpack_from(layout, value, 1)[0] if layout else not value[0]
    return number if abs(number) <= 1e15 else None


def _read_header(header: bytes, container: Container, rates: dict[int, float]) -> None:
    """Adds what it says to the container, and any new rate to `rates`."""
    rate, center = _number(header, "rx_rate"), _number(header, "rx_freq")
    if container.format is None:
        if (sample_type := _TYPES.get(_number(header, "type"))) is None:
            raise ValueError("its GNU Radio header names no type of sample that a radio gives")
        container.format = SampleFormat(bool(_number(header, "cplx")), *sample_type)
        if (size := _number(header, "size")) not in (None, container.format.size):
            name = container.format.name
            container.notes.append(f"its items of {size} bytes are not one {name} each; --format overrules that")

    seconds, fraction = struct.unpack_from(">6xQxd", _after(header, "rx_time"))  # a tuple of two
    utc = seconds + fraction if MIN_DATE < seconds + fraction < 10 * MIN_DATE else None
    tuning = RecordedTuning(container.extents.size // container.format.size, center, utc)
    last = container.tunings[-1] if container.tunings else None
    is_new_rate = rate != next(reversed(rates.values()), None)
    if rate and is_new_rate:
        rates[tuning.sample] = rate
    if last is None or center not in (None, last.center) or (rate and is_new_rate) or _jumps(last, tuning, rate):
        container.tunings.append(tuning)


def _jumps(last: RecordedTuning, tuning: RecordedTuning, rate: float | None) -> bool:
    """Every header has a time. It follows from the one before, unless the radio lost samples and tagged a new one."""
    if last.utc is None or tuning.utc is None or not rate:
        return False
    return abs(tuning.utc - last.utc - (tuning.sample - last.sample) / rate) > _TIME_ROUNDING + 1 / rate
