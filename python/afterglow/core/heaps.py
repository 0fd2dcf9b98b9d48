"""Keeps the C library from hoarding freed memory in a program that runs for months."""

import ctypes
import functools
import os
import platform

# The numbers of mallopt's parameters, from glibc's malloc.h.
_M_TRIM_THRESHOLD = -1
_M_MMAP_THRESHOLD = -3
_M_ARENA_MAX = -8

# Each parameter, the environment variable by which a user can set it instead, and our value.
_PARAMETERS = (
    (_M_ARENA_MAX, "MALLOC_ARENA_MAX", 2),  # heaps
    # Bytes from which a block has pages of its own, and so leaves no hole in a heap. Such holes added up to 200 MiB
    # with a threshold of 1.5 MiB. The price is fresh pages for each density that is read.
    (_M_MMAP_THRESHOLD, "MALLOC_MMAP_THRESHOLD_", 2**19),
    # Bytes that stay free at a heap's end, for the next frame's arrays.
    (_M_TRIM_THRESHOLD, "MALLOC_TRIM_THRESHOLD_", 2**24),
)


@functools.cache
def share_heaps() -> None:
    """Limits threads that start from now on to two shared heaps, and returns large freed blocks to the system.

    By itself glibc gives threads up to eight heaps for each core, and each comes to keep up to 64 MiB that only its own
    threads can use again. Our threads take turns under Python's lock, so they gain nothing from that.
    """
    if platform.libc_ver()[0] != "glibc":
        return
    for parameter, variable, value in _PARAMETERS:
        if variable not in os.environ:
            ctypes.CDLL(None).mallopt(parameter, value)
