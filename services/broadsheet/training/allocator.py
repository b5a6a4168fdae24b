"""Tunes the process's use of memory for training."""

import ctypes
import os
import platform

_M_TRIM_THRESHOLD, _M_MMAP_MAX = -1, -4


def tune_memory() -> None:
    # oneDNN keeps a kernel for each shape, and no two batches have the same: 1.4 GiB for nothing.
    os.environ.setdefault("ONEDNN_PRIMITIVE_CACHE_CAPACITY", "0")
    os.environ.setdefault("LRU_CACHE_CAPACITY", "1")
    # glibc gives each large tensor back to the kernel, and faulting it in again can halve a step's speed.
    if platform.libc_ver()[0] == "glibc":
        libc = ctypes.CDLL(None)
        libc.mallopt(_M_MMAP_MAX, 0)
        libc.mallopt(_M_TRIM_THRESHOLD, 2**30)
