"""Launch settings for dstack."""

import json
import math
import re
from collections.abc import Callable
from dataclasses import dataclass
from typing import Any

from ..model.errors import UsageError
from ..model.offer import Offer
from .job import Job, present, size_text, to_yaml


@dataclass(frozen=True, kw_only=True)
class Backend:
    """How dstack sees one of our providers."""

    name: str | None = None  # If not ours.
    same_names: bool = True  # Whether it spells regions and instance names as we do.
    gpu_names: Callable[[Offer], list[str]] = lambda offer: []  # Besides ours.
    refusal: Callable[[Offer], str | None] = lambda offer: None  # Why it cannot rent this offer.


def _runpod_refusal(offer: Offer) -> str | None:
    if not offer.region:
        return "dstack places RunPod's Community pods by country, which this offer lacks. Use --for runpod."
    return None


def _vast_names(offer: Offer) -> list[str]:
    """What dstack makes of Vast's own name."""
    return [re.sub(r"^Tesla |^RTX (?=A\d)| (SXM\d?|PCIE)$", "", offer.instance_name).replace(" ", "")]


BACKENDS = {
    **dict.fromkeys(("aws", "azure", "cloudrift", "digitalocean", "gcp", "nebius", "oci"), Backend()),
    **dict.fromkeys(("seeweb", "verda", "vultr"), Backend()),
    **dict.fromkeys(("daytona", "hotaisle", "jarvislabs", "lium"), Backend(same_names=False)),
    "lambdalabs": Backend(name="lambda"),
    "runpod": Backend(refusal=_runpod_refusal),
    "vastai": Backend(same_names=False, gpu_names=_vast_names),
}


def dstack(job: Job) -> str:
    """A run configuration that selects this offer."""
    offer = job.offer
    if (backend := BACKENDS.get(offer.provider)) is None:
        raise UsageError(f"dstack has no backend for {offer.provider}.")
    if refusal := backend.refusal(offer):
        raise UsageError(refusal)
    job.check_name("dstack", r"[a-z][a-z0-9-]{1,40}")
    exact = backend.same_names
    # Where dstack prices an offer itself, it adds the disk that the run asks for.
    ceiling = offer.price if exact else offer.price * 1.1 + 0.15
    volumes = [{"name": volume.name, "path": path} for volume, path in job.network_volumes()]
    volumes += [{"instance_path": str(each.sources[0]), "path": each.path or ""} for each in job.mounts if each.on_host]
    document = present(
        type=job.rest.get("type") or ("task" if job.image else "dev-environment"),
        name=job.name,
        image=job.image,
        ide=None if job.image or "type" in job.rest else "vscode",
        backends=[backend.name or offer.provider],
        regions=[offer.region] if exact and offer.region else None,
        availability_zones=[offer.zone] if exact and offer.zone else None,
        instance_types=[offer.provider_data.get("tpu_type", offer.instance_name)] if exact else None,
        spot_policy="spot" if offer.spot else "on-demand",
        max_price=math.ceil(ceiling * 100 - 1e-6) / 100,
        resources=_resources(job, backend),
        volumes=volumes,
    )
    if "${{" in json.dumps(document):
        raise UsageError("dstack would read ${{ in a name or path as a variable.")
    return to_yaml(document | dict(job.rest))


def _resources(job: Job, backend: Backend) -> dict[str, Any]:
    offer = job.offer
    # By name only where the type leaves it open, since dstack's names differ from ours by variant.
    gpu: Any = present(
        vendor=offer.gpu_vendor,
        name=_names(offer, backend) if not backend.same_names or offer.native_key else None,
        count=1 if "tpu_type" in offer.provider_data else math.ceil(offer.gpu_count),
    )
    return present(
        gpu=gpu if offer.gpu_count else 0,
        # dstack's own least sizes would pass over a small machine.
        cpu=f"{'arm:' * (offer.cpu_arch == 'arm')}1..",
        memory="0.5GB..",
        disk=f"{job.least.get('disk') or min(offer.disk_size or math.inf, 100 if offer.gpu_count else 10):g}GB..",
        shm_size=size_text(job.shm_size, "GB", "MB") if job.shm_size else None,
    )


def _names(offer: Offer, backend: Backend) -> list[str]:
    """Ours, with the suffix that dstack gives an NVL, and any other that it has there."""
    ours = f"{offer.gpu_name}NVL" if offer.gpu_variant == "NVL" else f"{offer.gpu_name}"
    return list(dict.fromkeys([ours, *backend.gpu_names(offer)]))
