"""How a file stores one sample."""

import re
from typing import NamedTuple

import numpy as np

from ..core.samples import SAMPLE_TYPES, ZERO_OF_CU8, FloatLimits

_NAME = re.compile(r"([cr])(f32|f64|i32|i16|u32|u16|i8|u8)(?:_([lb]e))?")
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
        if not (match := _NAME.fullmatch(ALIASES.get(name.lower(), name.lower()))):
            raise ValueError(f"{name[:40]!r} is not a sample format such as cu8, ci8, ci16_le, cf32_le or rf32_le")
        return cls(match[1] == "c", match[2][0], int(match[2][1:]) // 8, ">" if match[3] == "be" else "<")

    @property
    def name(self) -> str:
        order = {"<": "_le", ">": "_be"}[self.order] * (self.width > 1)
        return f"{'polar ' * self.is_polar}{'rc'[self.is_complex]}{self.kind}{self.bits or 8 * self.width}{order}"

    def is_stored_as(self, other: "SampleFormat") -> bool:
        return self[:4] == other[:4]

    @property
    def size(self) -> int:
        """Bytes of one sample of one channel."""
        return self.width * (1 + self.is_complex)

    @property
    def float_limits(self) -> FloatLimits | None:
        """What `decode` makes of an integer's limits."""
        if self.kind == "f" or self.is_polar:
            return None
        half = 2 ** ((self.bits or 8 * self.width) - 1)
        zero = float(self._zero_of_bytes) if (self.kind, self.width) == ("u", 1) else half
        ends = np.array([-zero, 2 * half - 1 - zero], np.float32) * np.float32(self.scale / half)
        return float(ends.min()), float(ends.max())

    @property
    def _zero_of_bytes(self) -> np.float32:
        return np.float32(self.zero if self.is_complex else 128)

    def decode(self, data: np.ndarray, into: np.ndarray) -> np.ndarray:
        """Samples from their contiguous bytes: `data` itself if a device takes it, or else a part of `into`.

        `into` is complex64. Real samples come as float32, which is how a session knows them for real.
        """
        if (dtype := _DEVICE_TYPES.get(self)) is not None:
            dtype = dtype.newbyteorder("<")
            return data.view(dtype).reshape(-1, 2) if dtype.kind != "c" else data.view(dtype)
        floats = into if self.is_complex else into.view(np.float32)
        samples = floats[: len(data) // self.size]
        with np.errstate(over="ignore", invalid="ignore"):  # what is beyond float32 counts as invalid
            for start in range(0, len(samples), _CACHED_SAMPLES):
                end = start + _CACHED_SAMPLES
                self._convert(data[start * self.size : end * self.size], samples[start:end])
        return samples

    def _convert(self, data: np.ndarray, samples: np.ndarray) -> None:
        bits = self.bits or 8 * self.width
        if self.width == 3:  # numpy has no such type, so each gets a low byte
            padded = np.zeros((len(data) // 3, 4), np.uint8)
            padded[:, 1:] = data.reshape(-1, 3)
            values, bits = padded.view("<i4").ravel(), 32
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
        if (factor := self.scale * (1 if self.kind == "f" else 2.0 ** (1 - bits))) != 1:
            parts *= np.float32(factor)


_DEVICE_TYPES = dict(zip(map(SampleFormat.named, ("cf32_le", "ci16_le", "ci8", "cu8")), SAMPLE_TYPES, strict=True))
