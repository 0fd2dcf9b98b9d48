"""Puts samples into a PMT with one copy."""

import ctypes
from typing import Any

import numpy as np
import pmt

_PointerOfCapsule = ctypes.PYFUNCTYPE(ctypes.c_void_p, ctypes.py_object, ctypes.c_char_p)
_pointer_of_capsule = _PointerOfCapsule(("PyCapsule_GetPointer", ctypes.pythonapi))


def complex_vector(samples: np.ndarray) -> Any:
    """A c32vector of the samples.

    `pmt.init_c32vector` makes a Python object of each, and a second copy. For a long burst that holds Python's lock
    for over a second, in which the stream stands still.
    """
    samples = np.ascontiguousarray(samples, np.complex64)
    vector = pmt.make_c32vector(len(samples), 0j)
    if len(samples):
        elements = pmt.uniform_vector_writable_elements(vector, 0)  # the 0 stands for an output, their bytes
        ctypes.memmove(_pointer_of_capsule(elements, None), samples.ctypes.data, samples.nbytes)
    return vector
