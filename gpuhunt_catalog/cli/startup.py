"""This module makes a command start quickly, and keeps its memory small.

The library does none of this, because its process belongs to the user.
"""

import gc
import os
import sys
from importlib import import_module
from types import ModuleType

_M_ARENA_MAX = -8  # This is the option's number in glibc's malloc.h.


class _NoPandas:
    def find_spec(self, name: str, *arguments: object) -> None:
        if name == "pandas":
            raise ModuleNotFoundError(name)


def load(module: str) -> ModuleType:
    """Import a module without collecting garbage. What imports create is permanent, so later collections skip it."""
    # Arrow's own allocator keeps the most memory that each thread has ever needed.
    os.environ.setdefault("ARROW_DEFAULT_MEMORY_POOL", "system")
    os.environ.setdefault("OPENBLAS_NUM_THREADS", "1")  # NumPy would start a thread on each core, and we use none.
    gc.disable()
    try:
        # Every command needs these. Imported from deep within our modules they take a third longer, since Python
        # then maps and unmaps a piece of its stack for thousands of their calls.
        import_module("numpy")
        import_module("pyarrow")
        return import_module(module)
    finally:
        gc.freeze()
        gc.enable()


def keep_pandas_out() -> None:
    """Keep pyarrow from importing pandas, which takes longer than most commands.

    Call this function after the command's modules are imported, and before any thread starts.
    """
    import pyarrow as pa

    # pyarrow imports pandas at its first conversion, only to recognise its types. Told once that there is
    # none, it goes without, and pandas can still be imported by whatever does use it.
    sys.meta_path.insert(0, finder := _NoPandas())
    try:
        pa.array([])
    finally:
        sys.meta_path.remove(finder)


def share_one_heap() -> None:
    """Make all threads allocate from one heap. With a heap for each, no thread can reuse what another has freed."""
    import ctypes
    import platform

    if platform.libc_ver()[0] == "glibc":
        ctypes.CDLL(None).mallopt(_M_ARENA_MAX, 1)
