"""What makes a short-lived command quick. The library does none of it, since its process is someone else's."""

import gc
import sys


class _NoPandas:
    def find_spec(self, name: str, *arguments: object) -> None:
        if name == "pandas":
            raise ModuleNotFoundError(name)


def settle() -> None:
    """Call once the command's modules are imported, and before any thread starts."""
    import pyarrow as pa

    # pyarrow imports pandas at its first conversion, only to recognise its types. Told once that there is
    # none, it goes without, and pandas can still be imported by whatever does use it.
    sys.meta_path.insert(0, finder := _NoPandas())
    try:
        pa.array([])
    finally:
        sys.meta_path.remove(finder)
    gc.freeze()  # Or every full collection, and the exit, would go through all that the imports made.
