"""This module defines network volumes, and works out where a job that mounts them can run."""

from collections.abc import Sequence
from dataclasses import dataclass
from itertools import product
from math import prod

from msgspec import Struct

from .errors import UsageError

_MOST_COMBINATIONS = 4096


@dataclass(frozen=True, kw_only=True)
class Volume:
    """A volume is a network disk in one provider's region. `backend` names the provider."""

    name: str
    backend: str
    region: str
    volume_id: str | None = None
    type: str | None = None
    zone: str | None = None

    @property
    def place(self) -> str:
        """Return the provider and the zone or region, as messages show them."""
        return f"{self.backend} {self.zone or self.region}"


class Placement(Struct, frozen=True):
    """A placement says where one choice of volumes can be mounted."""

    provider: str
    region: str  # The region and the zone are in lower case.
    zone: str | None
    tier: str | None
    volumes: tuple[Volume, ...]  # This holds one volume from each list of alternatives.

    def admits(self, provider: str, region: str | None, zone: str | None, tier: str | None) -> bool:
        """Return whether an offer in this place can mount the volumes. An unknown zone matches any zone."""
        return (
            (provider, (region or "").lower()) == (self.provider, self.region)
            and (not zone or not self.zone or zone.lower() == self.zone)
            and self.tier in (None, tier)
        )


def placements(needs: Sequence[Sequence[Volume]]) -> list[Placement]:
    """Return every way to mount one volume from each list of alternatives, or raise UsageError if there is none."""
    if prod(map(len, needs)) > _MOST_COMBINATIONS:
        raise UsageError(f"The volumes can be combined in more than {_MOST_COMBINATIONS} ways. Name fewer.")
    found, objections = [], []
    for volumes in product(*needs):
        first = volumes[0]
        zones = {volume.zone.lower() for volume in volumes if volume.zone}
        if len({(volume.backend, volume.region.lower()) for volume in volumes}) > 1 or len(zones) > 1:
            places = " and ".join(f"{volume.name} is in {volume.place}" for volume in volumes)
            objections.append(f"No machine can mount these volumes together: {places}.")
        elif first.backend == "runpod" and len(set(volumes)) > 1:
            names = " and ".join(volume.name for volume in volumes)
            objections.insert(0, f"A RunPod pod mounts only one network volume, so it cannot have {names}.")
        else:
            tier = "secure" if first.backend == "runpod" else None
            found.append(Placement(first.backend, first.region.lower(), min(zones, default=None), tier, volumes))
    if not found:
        raise UsageError(objections[0] if objections else "A list of volumes to choose from is empty.")
    return found
