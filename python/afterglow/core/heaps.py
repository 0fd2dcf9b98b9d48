"""Keeps the C library from hoarding freed memory in a program that runs for months."""

import ctypes
import functools
import os
import platform

_M_ARENA_MAX = -8  # of glibc's mallopt
_HEAPS = 2


@functools.cache
def share_heaps() -> None:
    """Has the threads that start from now on share a few heaps, unless the user has chosen their number.

    glibc gives threads up to eight heaps for each core, and each heap keeps up to 64 MiB that only its own threads can
    use again. Our threads take turns under Python's lock, so they gain nothing from that.
    """
    if platform.libc_ver()[0] == "glibc" and "MALLOC_ARENA_MAX" not in os.environ:
        ctypes.CDLL(None).mallopt(_M_ARENA_MAX, _HEAPS)
