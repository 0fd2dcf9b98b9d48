"""Keeps the C library from hoarding freed memory in a program that runs for months."""

import ctypes
import functools
import os
import platform

# The parameters of glibc's mallopt, each with the variable by which a user sets it, and our value.
_PARAMETERS = (
    (-8, "MALLOC_ARENA_MAX", 2),  # heaps
    (-3, "MALLOC_MMAP_THRESHOLD_", 2**22),  # bytes, from which a block has pages of its own
    (
        -1,
        "MALLOC_TRIM_THRESHOLD_",
        2**24,
    ),  # bytes that stay free at a heap's end, for the next frame's arrays
)


@functools.cache
def share_heaps() -> None:
    """Has the threads that start from now on share two heaps, and large blocks go back to the system when freed.

    By itself glibc gives threads up to eight heaps for each core, and each comes to keep up to 64 MiB that only its own
    threads can use again. Our threads take turns under Python's lock, so they gain nothing from that.
    """
    if platform.libc_ver()[0] != "glibc":
        return
    for parameter, variable, value in _PARAMETERS:
        if variable not in os.environ:
            ctypes.CDLL(None).mallopt(parameter, value)
