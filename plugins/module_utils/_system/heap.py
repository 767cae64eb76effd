# Copyright (c) 2026 The kubehosts contributors
# GNU General Public License v3.0+ (see COPYING or https://www.gnu.org/licenses/gpl-3.0.txt)
"""Have Python and glibc give freed memory back to the system, for a process that lives long."""

from __future__ import annotations

import ctypes
import sys

_LIBC = ctypes.CDLL(None)
_M_MMAP_THRESHOLD = -3
_M_ARENA_MAX = -8
_LARGE_BYTES = 64 << 10


def keep_compact() -> None:
    """Use one heap for all threads, and map each large object by itself. Call this before any thread starts.

    Otherwise each thread keeps the most that it has ever used, and glibc raises its threshold to the table's size.
    """
    if hasattr(_LIBC, "mallopt"):
        _LIBC.mallopt(_M_ARENA_MAX, 1)
        _LIBC.mallopt(_M_MMAP_THRESHOLD, _LARGE_BYTES)


def trim() -> None:
    """Give back the heap's free pages."""
    # Python's cache of attribute names keeps a few strings from each burst of work, and each pins an arena of 1 MB.
    # The function has the first of these names from Python 3.13 on.
    clear_caches = vars(sys).get("_clear_internal_caches") or vars(sys).get("_clear_type_cache")
    if clear_caches:
        clear_caches()
    if hasattr(_LIBC, "malloc_trim"):
        _LIBC.malloc_trim(0)
