"""Taking a command's filters from a run file."""

from collections.abc import Callable, Collection, Mapping
from dataclasses import dataclass, field
from typing import Any, TypeVar

import click

from ..model.errors import UnknownNameError, UsageError
from .output import say

T = TypeVar("T")
F = TypeVar("F", bound=Callable[..., Any])

_FILE_KEYS = {"gpu": "resources.gpu", "region": "regions", "provider": "backends"}
_file = click.option(
    "-f", "--file", metavar="FILE", help="Take the filters from a dstack, SkyPilot or Akash file. Options override it."
)
_group = click.option("--group", metavar="NAME", help="Which of the file's groups or services, where they differ.")


def file_options(command: F) -> F:
    return _file(_group(command))


@dataclass(frozen=True)
class FromFile:
    path: str | None = None
    filters: dict[str, Any] = field(default_factory=dict)  # Without those that options override.
    nodes: int = 1

    def ask(self, question: Callable[..., T], options: Mapping[str, Any]) -> T:
        """With the file's filters and the options. A wrong name in the file is told with its key."""
        filters = dict(self.filters)
        while True:
            try:
                return question(**{**filters, **options})
            except UnknownNameError as error:
                if error.filter_name in options or error.filter_name not in _FILE_KEYS or not self.path:
                    raise
                message = f"{self.path}, {_FILE_KEYS[error.filter_name]}: {error}"
                others = [place for place in filters.get("region", ()) if place != error.name]
                # A file may list the regions of clouds that this store lacks.
                if not others or others == filters["region"]:
                    raise UsageError(message) from None
                say(f"Warning: {message}")
                filters["region"] = others


def read_file(file: str | None, group: str | None, config: str | None, overridden: Collection[str]) -> FromFile:
    if not file:
        if group:
            raise UsageError("--group picks one of a file's groups, and needs -f. Did you mean --group-by?")
        return FromFile()
    from ..launch.run_file import read_run_file

    run = read_run_file(file, config=config, group=group)
    for note in run.notes:
        say(f"Warning: {note}")
    if "gpu" in overridden:  # In the file, these are part of `gpu` too.
        overridden = {*overridden, "total_gpu_memory", "compute_capability"}

    def kept(filters: Mapping[str, Any]) -> dict[str, Any]:
        return {name: value for name, value in filters.items() if name not in overridden}

    alternatives = [kept(each) for each in run.filters.get("any_of") or ()]
    return FromFile(file, kept(run.filters) | {"any_of": alternatives}, run.nodes)
