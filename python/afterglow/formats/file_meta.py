"""What GNU Radio's File Meta Sink writes: segments, each with a serialised PMT dictionary before it or in a .hdr file.

The few numbers that matter are picked out by their keys. `pmt` would trust the lengths in a damaged header.
"""

import struct

from ..core.quantities import MIN_DATE
from .container import MAX_NUMBER, SHORTER, Container, Extents, RecordedTuning
from .file import File
from .sample_format import SampleFormat

_FIXED_BYTES = 149  # of the part that every header has; the stream's other tags follow it
_MAX_HEADER_BYTES = 2**20
_MAX_VALUE_BYTES = 32
_TIME_ROUNDING = 1e-6  # seconds, of a date in a float
_MAX_DATE = 10 * MIN_DATE  # Unix time; a later one is damage

# A serialised PMT begins with a byte that tells its type.
_DICTIONARY_TAGS = b"\x07", b"\x09"
_SYMBOL_TAG = 0x02
_BOOLEANS = {0x00: True, 0x01: False}
_NUMBER_LAYOUTS = {0x03: ">i", 0x04: ">d", 0x0B: ">Q", 0x0D: ">q"}
# The value of "rx_time": a tuple's tag and length, and then whole seconds and their fraction, each after its own tag.
_TIME_LAYOUT = ">6xQxd"
# By the header's "type": numpy's kind, and the bytes.
_TYPES: dict[float | None, tuple[str, int]] = {0: ("i", 1), 1: ("i", 2), 2: ("i", 4), 5: ("f", 4), 6: ("f", 8)}


def is_header(head: bytes) -> bool:
    """Whether these bytes begin a header."""
    return head[:1] in _DICTIONARY_TAGS and all(_key(name) in head[:_FIXED_BYTES] for name in ("strt", "rx_rate"))


def read_headers(file: File) -> Container:
    """Reads a file that begins with a header: one with the samples in it, or a .hdr file."""
    if file.suffix != ".hdr":
        return _read(file, None)
    data = file.beside(file.path.stem)
    if not data:
        raise ValueError(f"it holds GNU Radio's headers alone; put {file.path.stem} beside it")
    return _read(data, file)


def read_beside(data: File) -> Container | None:
    """Reads the .hdr file of bare samples, if they have one."""
    headers = data.beside(data.path.name + ".hdr")
    return _read(data, headers) if headers and headers.head else None


def _read(data: File, detached: File | None) -> Container:
    """Walks from header to header. They lie among the samples of `data`, unless `detached` is their .hdr file."""
    container = Container("GNU Radio's header", data, header=detached)
    container.extents = Extents()
    size = data.size
    header_offset = 0  # bytes, to the next header in the file that holds the headers
    data_offset = 0  # bytes, to the next samples in `data`
    rates: dict[int, float] = {}  # by their first sample, so that a tag on the very first beats the sink's own rate
    with (detached or data).open() as headers:
        header = headers.read(_FIXED_BYTES)
        while len(header) == _FIXED_BYTES:
            header_length = _header_length(header, header_offset)
            _read_header(header + headers.read(header_length - _FIXED_BYTES), container, rates)
            header_offset += header_length
            if not detached:
                data_offset = header_offset

            length = _number(header, "bytes")
            next_header = b""  # kept if it is read ahead, so as not to step back for it
            if not (isinstance(length, int) and 0 <= length <= size - data_offset):
                container.notes.append(SHORTER)
                length = size - data_offset
            elif length == 0 and data_offset < size:  # a sink fills in the length when the segment ends
                next_header = headers.read(_FIXED_BYTES)
                if not is_header(next_header):
                    container.notes.append("its last header was never finished, so it is read to its end")
                    length = size - data_offset
            container.extents.add(data_offset, length)
            data_offset += length
            if data_offset >= size:
                break

            if not detached:
                header_offset = data_offset
            headers.seek(header_offset + len(next_header))
            header = next_header or headers.read(_FIXED_BYTES)
    container.set_rates(list(rates.values()))
    if detached and data_offset < size:
        container.notes.append("its headers end early, so the last one is taken for the rest")
        container.extents.add(data_offset, size - data_offset)
    return container


def _header_length(header: bytes, offset: int) -> int:
    """The bytes of a whole header, from its fixed part. `offset` is for the error."""
    length = _number(header, "strt")
    if not (is_header(header) and length and _FIXED_BYTES <= length <= _MAX_HEADER_BYTES):
        raise ValueError(f"its GNU Radio header at byte {offset:,} is damaged")
    return int(length)


def _key(name: str) -> bytes:
    """A dictionary's key as it is serialised."""
    return struct.pack(">BH", _SYMBOL_TAG, len(name)) + name.encode()


def _value(header: bytes, name: str) -> bytes:
    """The bytes after a key. Where they are missing they are 0xFF, which is no type's tag."""
    _, _, after_key = header.partition(_key(name))
    return after_key[:_MAX_VALUE_BYTES].ljust(_MAX_VALUE_BYTES, b"\xff")


def _number(header: bytes, name: str) -> float | None:
    """The number or the boolean under a key. None if it is missing, of another type, or absurdly large."""
    value = _value(header, name)
    tag = value[0]
    if tag not in _NUMBER_LAYOUTS:
        return _BOOLEANS.get(tag)
    (number,) = struct.unpack_from(_NUMBER_LAYOUTS[tag], value, 1)
    return number if abs(number) <= MAX_NUMBER else None


def _utc(header: bytes) -> float | None:
    seconds, fraction = struct.unpack_from(_TIME_LAYOUT, _value(header, "rx_time"))
    utc = seconds + fraction
    return utc if MIN_DATE < utc < _MAX_DATE else None


def _sample_format(header: bytes, notes: list[str]) -> SampleFormat:
    sample_type = _TYPES.get(_number(header, "type"))
    if sample_type is None:
        raise ValueError("its GNU Radio header names no type of sample that a radio gives")
    sample_format = SampleFormat(bool(_number(header, "cplx")), *sample_type)
    size = _number(header, "size")
    if size not in (None, sample_format.size):
        notes.append(f"its items of {size} bytes are not one {sample_format.name} each; --format overrules that")
    return sample_format


def _read_header(header: bytes, container: Container, rates: dict[int, float]) -> None:
    """Adds what a header says to the container, and any new rate to `rates`."""
    if container.format is None:
        container.format = _sample_format(header, container.notes)
    sample = container.extents.size // container.format.size
    tuning = RecordedTuning(sample, _number(header, "rx_freq"), _utc(header))

    rate = _number(header, "rx_rate")
    last_rate = next(reversed(rates.values()), None)
    if rate and rate != last_rate:
        rates[sample] = rate
    elif container.tunings and _continues(container.tunings[-1], tuning, rate):
        return
    container.tunings.append(tuning)


def _continues(last: RecordedTuning, tuning: RecordedTuning, rate: float | None) -> bool:
    """Whether a header has the centre and the clock of the last tuning.

    Every header has a time. It follows from the one before, unless the radio lost samples and tagged a new one.
    """
    if tuning.center not in (None, last.center):
        return False
    if last.utc is None or tuning.utc is None or not rate:
        return True
    jump = tuning.utc - last.utc - (tuning.sample - last.sample) / rate
    return abs(jump) <= _TIME_ROUNDING + 1 / rate
