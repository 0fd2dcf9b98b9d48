"""Tells whether GNU Radio still has a message, for receivers whose queues Python cannot reach."""

import ctypes
from typing import Any

_POINTER_BYTES = ctypes.sizeof(ctypes.c_void_p)


def _owner_count(message: Any) -> ctypes.c_int32:
    """A live view of the count of a PMT's owners, which GNU Radio's bindings do not offer.

    After Python's own header, a pybind11 object has a pointer to its value and then its holder, a `std::shared_ptr`.
    That is two pointers, of which the second leads to the control block. In the C++ libraries of GCC, Clang and
    Microsoft, that block has a pointer to its methods and then the count, though Clang's starts at 0.
    """
    value, held_value, control_block = (ctypes.c_size_t * 3).from_address(id(message) + object.__basicsize__)
    if value != held_value or not control_block:  # bindings of another layout, where following it could crash
        return ctypes.c_int32()
    return ctypes.c_int32.from_address(control_block + _POINTER_BYTES)


class SentMessage:
    """A new PMT that is about to be sent. This object keeps it alive, and so can see when all others have let go."""

    def __init__(self, message: Any, size: int) -> None:
        self.size = size  # bytes
        self._message = message
        self._owners = _owner_count(message)
        self._owners_before = self._owners.value

    @property
    def is_held(self) -> bool:
        """Whether a queue or a block still has the message."""
        return self._owners.value > self._owners_before
