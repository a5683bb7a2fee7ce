"""This module takes a command's filters from a run file."""

from collections.abc import Callable, Collection, Mapping
from typing import TYPE_CHECKING, Any, TypeVar

import click
from msgspec import Struct

from ..model.errors import UnknownNameError, UsageError
from ..query.filters import MARKETS
from ..query.gpu_spec import parse_gpu_spec, separate_models
from ..query.values import words
from .display.output import say

if TYPE_CHECKING:
    from ..launch.runfiles.run_file import RunFile

T = TypeVar("T")
F = TypeVar("F", bound=Callable[..., Any])

# For each filter, the key that gives it in a dstack file, and in the others.
_FILE_KEYS = {
    "gpu": ("resources.gpu", "resources.accelerators"),
    "region": ("regions", "resources.infra"),
    "provider": ("backends", "resources.infra"),
}
_file = click.option(
    "-f", "--file", metavar="FILE", help="Take the filters from a dstack, SkyPilot or Akash file. Options override it."
)
_group = click.option("--group", metavar="NAME", help="Which of the file's groups or services, where they differ.")


def file_options(command: F) -> F:
    """Add `--file` and `--group` to a command."""
    return _file(_group(command))


class FromFile(Struct, frozen=True):
    """This holds the filters that a run file adds to a command."""

    path: str | None = None
    filters: dict[str, Any] = {}  # Without those that options override.
    run: "RunFile | None" = None

    @property
    def nodes(self) -> int:
        """Return the number of machines in the file's cluster."""
        return self.run.nodes if self.run else 1

    @property
    def replicas(self) -> int:
        """Return the number of the file's separate machines."""
        return self.run.replicas if self.run else 1

    def ask(self, question: Callable[..., T], options: Mapping[str, Any]) -> T:
        """Call `question` with the file's filters and the command's options, and return its answer.

        If the file names an unknown GPU or region beside known ones, warn and ask again without that name.
        """
        filters = dict(self.filters)
        while True:
            try:
                return question(**{**filters, **options})
            except UnknownNameError as error:
                if error.filter_name in options or error.filter_name not in _FILE_KEYS or not self.run:
                    raise
                message = f"{self.path}, {_FILE_KEYS[error.filter_name][self.run.kind != 'dstack']}: {error}"
                # A file may list regions of clouds that this store lacks, and GPUs that nobody rents.
                others = _without(filters, error)
                if not others or others == filters:
                    raise UsageError(message) from None
                say(f"Warning: {message}")
                filters = others


def _without(filters: Mapping[str, Any], unknown: UnknownNameError) -> dict[str, Any] | None:
    """Return the filters without the choice that has an unknown name, or None if that leaves no choice."""
    rest, name = dict(filters), unknown.filter_name
    if name == "gpu" and filters.get("gpu"):
        specs = [spec for text in words(filters["gpu"], "GPU", None) for spec in separate_models(text)]
        rest["gpu"] = [spec for spec in specs if all(choice.name != unknown.name for choice in parse_gpu_spec(spec))]
    elif name == "region" and filters.get("region"):
        rest["region"] = [place for place in filters["region"] if place != unknown.name]
    if filters.get("any_of"):
        rest["any_of"] = list(filter(None, (_without(choice, unknown) for choice in filters["any_of"])))
    return None if any(filters.get(key) and not rest[key] for key in (name, "any_of")) else rest


def read_file(file: str | None, group: str | None, config: str | None, overridden: Collection[str]) -> FromFile:
    """Read a run file, and leave out the filters that options override."""
    if not file:
        if group:
            raise UsageError("--group picks one of a file's groups, and needs -f. Did you mean --group-by?")
        return FromFile()
    from ..launch.runfiles.detect import read_run_file

    run = read_run_file(file, config=config, group=group)
    for note in run.notes:
        say(f"Warning: {note}")
    if "gpu" in overridden:  # In the file, these are part of `gpu` too.
        overridden = {*overridden, "total_gpu_memory", "compute_capability"}

    if "provider" in overridden:  # A file may name its provider as a cloud that no scraper covers.
        overridden = {*overridden, "cloud"}
    if MARKETS & {*overridden}:
        overridden = {*overridden, *MARKETS}

    def kept(filters: Mapping[str, Any]) -> dict[str, Any]:
        return {name: value for name, value in filters.items() if name not in overridden}

    alternatives = [kept(alternative) for alternative in run.filters.get("any_of") or ()]
    return FromFile(file, kept(run.filters) | {"any_of": alternatives}, run)
