"""NumPy's .npy arrays. Only the header is parsed, so no pickle is ever loaded."""

import tokenize

from numpy.lib import format as npy_format

from .container import Container
from .file import File
from .sample_format import SampleFormat

MAGIC = rb"\x93NUMPY"

_TYPES = "c8", "c16", "f4", "f8", "i1", "i2", "i4", "u1", "u2", "u4"  # numpy's kinds, with their bytes
_MAX_CHANNELS = 64  # an array with more columns probably holds spectra or frames, not channels


def read_npy(file: File) -> Container:
    """Describes the samples in a .npy file. A row is a sample: two real columns are I and Q, complex ones channels."""
    with file.open() as stream:
        try:
            is_first_version = npy_format.read_magic(stream) == (1, 0)
            read_header = npy_format.read_array_header_1_0 if is_first_version else npy_format.read_array_header_2_0
            shape, is_fortran_order, dtype = read_header(stream)
        except (ValueError, TypeError, SyntaxError, RecursionError, tokenize.TokenError):
            raise ValueError("its NumPy header is damaged") from None
        offset = stream.tell()
    if dtype.str[1:] not in _TYPES:
        raise ValueError(f"it is a NumPy array of {str(dtype)[:40]}; save it as complex64 or float32")
    axes = [length for length in shape if length != 1] or [1]
    if is_fortran_order:
        axes.reverse()  # to the order in the file
    columns = axes[1] if len(axes) == 2 else 1
    is_complex = dtype.kind == "c"
    if len(axes) > 2 or min(axes) < 0 or columns > (_MAX_CHANNELS if is_complex else 2):
        advice = "save one row to a sample: complex, real, or I and Q as two columns"
        if is_fortran_order:
            advice += ", from np.ascontiguousarray(array), since this file has one column after the other"
        raise ValueError(f"it is a NumPy array of the shape {shape}; {advice}")
    order = ">" if dtype.str[0] == ">" else "<"
    container = Container("the NumPy header", file)
    if is_complex:
        container.format = SampleFormat(True, "f", dtype.itemsize // 2, order)
        container.channels = max(1, columns)
    else:
        container.format = SampleFormat(columns == 2, dtype.kind, dtype.itemsize, order)
    container.take(offset, axes[0] * columns * dtype.itemsize)
    return container
