"""This module holds the release's number, and says how to add an extra to an installation."""

import shlex
import sys
from importlib.util import find_spec

from .errors import CatalogError

VERSION = "0.3.0"


def require(extra: str, user: str, *modules: str, error: type[Exception] = CatalogError) -> None:
    """Raise unless these modules are installed. The message says that `user` needs the extra, and how to add it."""
    if all(map(find_spec, modules)):
        return
    from importlib.metadata import requires

    # No package index has this project, so the command names the extra's own packages.
    packages = [line.partition(";")[0] for line in requires("gpuhunt-catalog") or () if line.endswith(f'"{extra}"')]
    with_uv = ["uv", "pip", "install", "--python", sys.executable]  # The environments of `uv tool` have no pip.
    command = [*([sys.executable, "-m", "pip", "install"] if find_spec("pip") else with_uv), *packages]
    raise error(f'{user} needs the extra "{extra}". To install the extra, run: {shlex.join(command)}')
