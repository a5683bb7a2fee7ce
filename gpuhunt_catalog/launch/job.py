"""This module describes a job in the form that every launch target reads."""

import math
import re
from collections.abc import Callable, Mapping
from dataclasses import dataclass, replace
from typing import Any

import yaml

from ..model.errors import UsageError
from ..model.offer import Offer, place_label
from ..model.volumes import Volume, placements
from ..query.filters import volume_needs
from ..store.volumes import Registry
from .runfiles.mounts import Mount
from .runfiles.run_file import MachineImage
from .runfiles.work import Work

DEFAULT_PATH = "/workspace"  # A `network_volume_id` comes with no path, so it is mounted at RunPod's default.


@dataclass(frozen=True, kw_only=True)
class Job:
    """A job is the work to start on one offer, with its image, sizes and volumes."""

    offer: Offer
    name: str
    image: str | None
    template_id: str | None
    shm_size: float | None  # GB, as are the other sizes.
    mounts: tuple[Mount, ...]
    volume_size: float
    least: Mapping[str, float]  # The run file's least cpu, memory and disk.
    cuda: str | None  # The least version, as "12.8".
    work: Work
    nodes: int
    replicas: int
    added: Work  # The command, the variables and the ports that options gave. `work` includes them.
    machine_images: tuple[MachineImage, ...]
    rest: Mapping[str, Any]  # The run file's keys that do not concern placement, if it is this target's own.
    warn: Callable[[str], object]
    registry: Registry
    overrides: Mapping[str, Mapping[str, list[str]]]

    def needed_image(self, target: str) -> str:
        """Return the job's image, and raise if the job has none."""
        if not self.image:
            raise UsageError(f"{target} needs an image: give --image.")
        return self.image

    def network_volumes(self) -> list[tuple[Volume, str]]:
        """Return the registered volumes to mount, each with its path.

        Of alternatives, only those that the offer can reach count.
        """
        mounts, offer = [mount for mount in self.mounts if not mount.on_host], self.offer
        if not mounts:
            return []
        choices = placements(volume_needs([mount.sources for mount in mounts], self.registry.get))
        for choice in choices:
            if choice.admits(offer.provider, offer.region, offer.zone, offer.tier):
                return [
                    (volume, mount.path or DEFAULT_PATH) for volume, mount in zip(choice.volumes, mounts, strict=True)
                ]
        volume = choices[0].volumes[0]
        raise UsageError(
            f"{volume.name} is in {volume.place} and cannot be mounted on this offer ({place_label(offer)}). "
            "`catalog query --volume` lists the offers that can."
        )

    def named_mounts(self) -> list[tuple[str, str, bool]]:
        """Return each mount's source, its path, and whether the source is on the host."""
        named = []
        for mount in self.mounts:
            if len(mount.sources) > 1:
                raise UsageError("This target cannot choose between volumes. Name one: --volume NAME:/path.")
            [source] = mount.sources
            if mount.on_host and not str(source).startswith("/"):
                raise UsageError(f"{source} would be read on another machine. Give the host's absolute path.")
            if not mount.on_host and (isinstance(source, Volume) or source in self.registry.all()):
                replace(self, mounts=(mount,)).network_volumes()  # It must be within the offer's reach.
            named.append(
                (source if isinstance(source, str) else source.name, mount.path or DEFAULT_PATH, mount.on_host)
            )
        return named

    def warn_of_open_ports(self) -> None:
        """Warn that anyone can reach the job's ports."""
        if self.work.ports:
            numbers = ", ".join(str(port.inside) for port in self.work.ports)
            self.warn(f"anyone who finds the machine can reach these ports of the job: {numbers}.")

    def check_name(self, target: str, pattern: str) -> None:
        """Warn if a target would refuse the job's name."""
        if not re.fullmatch(pattern, self.name):
            self.warn(f'{target} will refuse the name "{self.name}". Use lower-case letters, digits and hyphens.')

    def needs_offer_of(self, target: str) -> None:
        """Raise if the offer's provider is not `target`, or if the job mounts a host path, which that API cannot do."""
        if self.offer.provider != target:
            raise UsageError(f"This offer is {self.offer.provider}'s, and --for {target} takes only {target}'s.")
        for mount in self.mounts:
            if mount.on_host:
                raise UsageError(f"{target} cannot mount the host's {mount.sources[0]}. Name the mounts with --volume.")


def size_text(gb: float, gibi: str, mebi: str) -> str:
    """Format a size in whole gibibytes, or else in mebibytes, with the target's names for those units."""
    return f"{gb:.0f}{gibi}" if gb % 1 == 0 else f"{math.ceil(gb * 1024)}{mebi}"


def to_yaml(document: Mapping[str, Any]) -> str:
    """Return a document as YAML, with its keys in their order."""
    return yaml.safe_dump(document, sort_keys=False, width=1000)


def present(**fields: Any) -> dict[str, Any]:
    """Return the fields that have a value."""
    return {name: value for name, value in fields.items() if value not in (None, [], {})}
