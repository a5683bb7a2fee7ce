"""This module holds what the readers of dstack's, SkyPilot's and Akash's files share."""

import math
from collections.abc import Collection, Iterator, Mapping, Sequence
from contextlib import contextmanager
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any

from ...model.errors import UsageError, did_you_mean, misspelled
from ...query.filters import Filters, Question
from ...query.ranges import parse_range
from ...store.volumes import Registry
from .mounts import Mount
from .work import Work


@dataclass(frozen=True)
class MachineImage:
    """This is a SkyPilot `image_id` that names a machine's image, and not a container's.

    Such an image exists in only one cloud, and often in only one region.
    """

    provider: str | None
    region: str | None
    image: Any  # None for an alternative that takes the cloud's default image.


@dataclass(frozen=True, kw_only=True)
class RunFile:
    """This holds what a dstack, SkyPilot or Akash file says of a job."""

    path: Path | None = None
    filters: Filters  # Pass these to `Catalog.query`.
    name: str | None = None
    image: str | None = None
    template_id: str | None = None
    mounts: tuple[Mount, ...] = ()
    # These are the file's other keys, such as `commands`, with YAML's own types.
    job: Mapping[str, Any] = field(default_factory=dict)
    notes: tuple[str, ...] = ()  # These warn of keys that affect where the job runs, and that were not applied.
    nodes: int = 1  # The machines of one cluster.
    replicas: int = 1  # The copies of a service that it starts with.
    most_replicas: int | None = None  # The copies that it may scale to.
    max_hours: float | None = None  # The file's own tool stops the run after this many hours.
    machine_images: tuple[MachineImage, ...] = ()
    kind: str = "dstack"  # Or "skypilot", or "akash".
    work: Work = field(default_factory=Work)
    # These keys of `job` are not in `work`, so only the file's own tool can use them.
    native_keys: tuple[str, ...] = ()
    unlike_groups: tuple[str, ...] = ()  # These groups fit the same machines, but do different work.


class Reading:
    """This collects the warnings about one file, and adds the file's path and key to errors."""

    def __init__(self, path: Path, registry: Registry, group: str | None) -> None:
        self.path = path
        self.registry = registry
        self.group = group  # This is the group that was asked for.
        self._notes: dict[str, None] = {}

    @property
    def notes(self) -> tuple[str, ...]:
        """Return the warnings so far."""
        return tuple(self._notes)

    def note(self, text: str) -> None:
        """Add a warning about the file."""
        self._notes[f"{self.path}: {text}"] = None

    def not_applied(self, keys: Sequence[str]) -> None:
        """Warn that these keys have no effect here."""
        if keys:
            self.note(f"{', '.join(keys)} {'is' if len(keys) == 1 else 'are'} not applied in choosing offers.")

    def unknown(self, document: Mapping[Any, Any], known: Collection[str], under_resources: Collection[str]) -> None:
        """Warn of the keys in a document that are not known."""
        for key in document:
            if key in known:
                continue
            meant = misspelled(str(key).replace("-", "_"), (*known, *under_resources))
            if meant is None:
                self.note(f"{key} is ignored, because it is not a known key.")
            else:
                where = f"as {meant}" if meant in known else "under resources"
                self.note(f"{key} is ignored. It would be read {where}.")

    @contextmanager
    def key(self, key: str) -> Iterator[None]:
        """Add the file's path and this key to any error in the block."""
        try:
            yield
        except UsageError as error:
            raise UsageError(f"{self.path}, {key}: {error}") from None

    def put(self, filters: dict[str, Any], name: str, value: Any) -> None:
        """Check a filter's value, and add the filter unless the value is None."""
        if value is not None:
            # The filter is parsed here, so that an error can name the file's key.
            Question({name: value}, self.registry.get)
            filters[name] = value

    def chosen(self, names: Sequence[str], what: str) -> list[str]:
        """Return the group that was asked for, or else all the groups."""
        if self.group is None:
            return list(names)
        if self.group not in names:
            hint = did_you_mean(self.group, names) or f" It has {', '.join(names) or 'none'}."
            raise UsageError(f'{self.path} has no {what} called "{self.group}".{hint}')
        return [self.group]

    def differing(self, needs: Mapping[str, Mapping[str, Any]], what: str) -> UsageError:
        """Return the error for groups that need different machines."""
        listed = "; ".join(f"{name} ({_described(filters)})" for name, filters in needs.items())
        return UsageError(f"{self.path}: its {what}s need different machines: {listed}. Pick one with --group.")


def _described(filters: Mapping[str, Any]) -> str:
    sizes = [name for name in ("gpu", "cpu", "memory", "disk") if name in filters]
    shown = {name: filters[name] for name in sizes}
    return ", ".join(
        f"{name} {' or '.join(needed) if isinstance(needed, list) else needed}" for name, needed in shown.items()
    )


def most_machines(value: str | None) -> int | None:
    """Return the top of a range such as `1..6`, or None if it has none."""
    most = parse_range(value or "1", "number of machines", size=False).high
    return int(most) if most < math.inf else None


def machines(value: str | None) -> int:
    """Return the low end of a range such as `0..4`, and at least 1, because a job needs one machine to run."""
    return int(max(parse_range(value or "1", "number of machines", size=False).low, 1))
