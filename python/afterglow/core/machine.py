"""What this computer has."""

import functools
import math
import os


@functools.cache
def memory_bytes() -> float:
    """Its physical memory. Infinite if the system does not say."""
    return os.sysconf("SC_PHYS_PAGES") * os.sysconf("SC_PAGE_SIZE") if hasattr(os, "sysconf") else math.inf
