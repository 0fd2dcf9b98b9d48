"""How a file stores one sample."""

import re
from typing import NamedTuple

import numpy as np

from ..core.samples import SAMPLE_TYPES, ZERO_OF_CU8, FloatLimits

_NAME = re.compile(r"(?P<parts>[cr])(?P<type>f32|f64|i32|i16|u32|u16|i8|u8)(?:_(?P<order>[lb]e))?")
_CACHED_SAMPLES = 2**16  # converted at a time, so that each step finds them in the core's cache

# What other tools call SigMF's datatypes. URH counts the bits of I and Q together.
_OTHER_NAMES = {
    "cf32_le": "cf32 fc32 cfile complex",
    "cf64_le": "cf64 fc64",
    "ci32_le": "ci32 cs32 sc32",
    "ci16_le": "ci16 cs16 sc16 c16 complex32s",
    "cu16_le": "cu16 complex32u",
    "ci8": "ci8 cs8 sc8 c8 complex16s",
    "cu8": "cu8 uc8 complex16u",
}
ALIASES = {alias: name for name, aliases in _OTHER_NAMES.items() for alias in aliases.split()}


class SampleFormat(NamedTuple):
    """The type, the byte order and the scale of a file's samples."""

    is_complex: bool
    kind: str  # numpy's: "f", "i" or "u"
    width: int  # bytes of I or of Q
    order: str = "<"
    bits: int = 0  # that an integer's full scale has, if not all
    scale: float = 1.0  # what full scale stands for, or a float of 1
    zero: float = ZERO_OF_CU8  # of complex unsigned bytes
    is_polar: bool = False  # magnitude and radians, in place of I and Q

    @classmethod
    def named(cls, name: str) -> "SampleFormat":
        """The format of a SigMF datatype, or of another tool's name for one. Raises ValueError."""
        match = _NAME.fullmatch(ALIASES.get(name.lower(), name.lower()))
        if not match:
            raise ValueError(f"{name[:40]!r} is not a sample format such as cu8, ci8, ci16_le, cf32_le or rf32_le")
        return cls(
            is_complex=match["parts"] == "c",
            kind=match["type"][0],
            width=int(match["type"][1:]) // 8,
            order=">" if match["order"] == "be" else "<",
        )

    @property
    def name(self) -> str:
        """The SigMF datatype, or a name in its style."""
        name = f"{'c' if self.is_complex else 'r'}{self.kind}{self._full_scale_bits}"
        if self.width > 1:
            name += "_le" if self.order == "<" else "_be"
        return f"polar {name}" if self.is_polar else name

    def is_stored_as(self, other: "SampleFormat") -> bool:
        """Whether the two have the same bytes, whatever those stand for."""
        is_same_number = self.kind == other.kind and self.width == other.width and self.order == other.order
        return is_same_number and self.is_complex == other.is_complex

    @property
    def size(self) -> int:
        """Bytes of one sample of one channel."""
        return 2 * self.width if self.is_complex else self.width

    @property
    def float_limits(self) -> FloatLimits | None:
        """What `decode` makes of an integer's limits."""
        if self.kind == "f" or self.is_polar:
            return None
        half = 2 ** (self._full_scale_bits - 1)
        is_unsigned_byte = self.kind == "u" and self.width == 1
        zero = float(self._zero_of_bytes) if is_unsigned_byte else half
        ends = np.array([-zero, 2 * half - 1 - zero], np.float32) * np.float32(self.scale / half)
        return float(ends.min()), float(ends.max())

    @property
    def _full_scale_bits(self) -> int:
        return self.bits or 8 * self.width

    @property
    def _zero_of_bytes(self) -> np.float32:
        return np.float32(self.zero if self.is_complex else 128)

    def decode(self, data: np.ndarray, into: np.ndarray) -> np.ndarray:
        """Samples from their contiguous bytes: `data` itself if a device takes it, or else a part of `into`.

        `into` is complex64. Real samples come as float32, which is how a session knows them for real.
        """
        device_type = _DEVICE_TYPES.get(self)
        if device_type is not None:
            values = data.view(device_type.newbyteorder("<"))
            return values if device_type.kind == "c" else values.reshape(-1, 2)
        floats = into if self.is_complex else into.view(np.float32)
        samples = floats[: len(data) // self.size]
        with np.errstate(over="ignore", invalid="ignore"):  # what is beyond float32 counts as invalid
            for start in range(0, len(samples), _CACHED_SAMPLES):
                end = start + _CACHED_SAMPLES
                self._convert(data[start * self.size : end * self.size], samples[start:end])
        return samples

    def _convert(self, data: np.ndarray, samples: np.ndarray) -> None:
        """Fills `samples` from their bytes."""
        bits = self._full_scale_bits
        if self.width == 3:  # numpy has no such type, so each gets a low byte
            padded = np.zeros((len(data) // 3, 4), np.uint8)
            padded[:, 1:] = data.reshape(-1, 3)
            values = padded.view("<i4").ravel()
            bits = 32
        else:
            values = data.view(f"{self.order}{self.kind}{self.width}")
        if self.kind == "u" and self.width > 1:  # made signed first, since float32 has too few digits to subtract
            values = (values ^ values.dtype.type(2 ** (bits - 1))).view(f"i{self.width}")
        if self.is_polar:
            values = (values[::2] * np.exp(1j * values[1::2])).astype(np.complex64).view(np.float32)

        parts = samples.view(np.float32)
        parts[:] = values
        if values.dtype.kind == "u":
            parts -= self._zero_of_bytes
        factor = self.scale if self.kind == "f" else self.scale * 2.0 ** (1 - bits)
        if factor != 1:
            parts *= np.float32(factor)


# The formats that a device takes as they are.
_DEVICE_TYPES = dict(zip(map(SampleFormat.named, ("cf32_le", "ci16_le", "ci8", "cu8")), SAMPLE_TYPES, strict=True))
