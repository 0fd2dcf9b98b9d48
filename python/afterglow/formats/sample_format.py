"""How a file stores one sample."""

import re
from collections.abc import Callable
from typing import NamedTuple

import numpy as np

_NAME = re.compile(r"([cr])(f32|f64|i32|i16|u32|u16|i8|u8)(?:_([lb]e))?")
# Three real receivers' bytes average 127.35 to 127.43, so 128 would add a false line near -44 dBFS at the centre.
# GNU Radio's live sources take the same value, so a radio and its recording read alike.
_ZERO_OF_CU8 = 127.4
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

# Takes integers, their zero and scale, and floats to fill. Returns how many it has done, which may be none.
Widen = Callable[[np.ndarray, float, float, np.ndarray], int]


class SampleFormat(NamedTuple):
    is_complex: bool
    kind: str  # numpy's: "f", "i" or "u"
    width: int  # bytes of I or of Q
    order: str = "<"
    bits: int = 0  # that an integer's full scale has, if not all
    scale: float = 1.0  # what full scale stands for, or a float of 1
    zero: float = _ZERO_OF_CU8  # of complex unsigned bytes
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

    def decode(self, data: np.ndarray, into: np.ndarray, widen: Widen | None = None) -> np.ndarray:
        """From contiguous bytes of whole samples, to complex64 with a full scale of 1: `data` itself, or `into`."""
        if self.is_stored_as(_NATIVE) and self.scale == 1 and not self.is_polar:
            return data.view(np.complex64)
        samples = into[: len(data) // self.size]
        done = 0
        if widen and self.is_complex and self.width < 3 and not self.bits:
            values = data.view(f"{self.order}{self.kind}{self.width}")
            zero = self.zero if self.kind == "u" else 0
            done = widen(values, zero, self.scale * 2.0 ** (1 - 8 * self.width), samples.view(np.float32)) // 2
        with np.errstate(over="ignore", invalid="ignore"):  # what is beyond float32 counts as invalid
            for start in range(done, len(samples), _CACHED_SAMPLES):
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

        if not self.is_complex:
            samples.imag = 0
        parts = samples.view(np.float32) if self.is_complex else samples.real
        parts[:] = values
        if values.dtype.kind == "u":
            parts -= np.float32(self.zero if self.is_complex else 128)
        if (factor := self.scale * (1 if self.kind == "f" else 2.0 ** (1 - bits))) != 1:
            parts *= np.float32(factor)


_NATIVE = SampleFormat(True, "f", 4, np.dtype(np.float32).str[0])
