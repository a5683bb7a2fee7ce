"""This module extends a provider's stamp for a part with the version of the code that read the part."""

import hashlib
import inspect
from collections.abc import Callable
from functools import cache
from pathlib import Path
from typing import Any

from ..model import gpu_table, places
from ..model.release import VERSION
from ..model.schema import WRITER


def sealed(stamp: str, scraper: Callable[..., Any]) -> str:
    """Return a part's stamp with a digest of the scraper's code added, so that changed code reads the part again."""
    module = inspect.getmodule(scraper)
    return f"{stamp} {VERSION}/{WRITER}/{_digest(getattr(module, '__file__', None))}"


@cache
def _digest(module_file: str | None) -> str:
    files = [Path(gpu_table.__file__), Path(places.__file__)]
    if module_file and Path(module_file).with_name("__init__.py").exists():  # A package's tables count too.
        files += sorted(path for path in Path(module_file).parent.iterdir() if path.is_file())
    elif module_file:
        files.append(Path(module_file))
    return hashlib.sha256(b"".join(path.read_bytes() for path in files)).hexdigest()[:8]
