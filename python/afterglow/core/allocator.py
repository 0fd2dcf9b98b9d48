"""Gives freed memory back to the system."""

import ctypes
import platform


def return_free_memory() -> None:
    """glibc keeps each thread's freed memory, which pipelines that come and go would pile up to hundreds of MiB."""
    if platform.libc_ver()[0] == "glibc":
        ctypes.CDLL(None).malloc_trim(0)
