"""Launch settings for dstack."""

import json
import math
import re
from typing import Any

from ..model.errors import UsageError
from ..model.offer import Offer
from .job import Job, present, size_text, to_yaml

_BACKENDS = {"lambdalabs": "lambda"} | {
    name: name
    for name in (
        *("aws", "azure", "cloudrift", "daytona", "digitalocean", "gcp", "hotaisle", "jarvislabs", "lium", "nebius"),
        *("oci", "runpod", "seeweb", "vastai", "verda", "vultr"),
    )
}
# Those whose regions and instance names dstack spells as we do.
_SAME_NAMES = (
    "aws",
    "azure",
    "cloudrift",
    "digitalocean",
    "gcp",
    "lambdalabs",
    "nebius",
    "oci",
    "runpod",
    "seeweb",
    "verda",
    "vultr",
)


def dstack(job: Job) -> str:
    """A run configuration that selects this offer."""
    offer = job.offer
    if offer.provider not in _BACKENDS:
        raise UsageError(f"dstack has no backend for {offer.provider}.")
    if offer.provider == "runpod" and not offer.region:
        raise UsageError("dstack places RunPod's Community pods by country, which this offer lacks. Use --for runpod.")
    job.check_name("dstack", r"[a-z][a-z0-9-]{1,40}")
    exact = offer.provider in _SAME_NAMES
    # Where dstack prices an offer itself, it adds the disk that the run asks for.
    ceiling = offer.price if exact else offer.price * 1.1 + 0.15
    volumes = [{"name": volume.name, "path": path} for volume, path in job.network_volumes()]
    volumes += [{"instance_path": str(each.sources[0]), "path": each.path or ""} for each in job.mounts if each.on_host]
    document = present(
        type=job.rest.get("type") or ("task" if job.image else "dev-environment"),
        name=job.name,
        image=job.image,
        ide=None if job.image or "type" in job.rest else "vscode",
        backends=[_BACKENDS[offer.provider]],
        regions=[offer.region] if exact and offer.region else None,
        availability_zones=[offer.zone] if exact and offer.zone else None,
        instance_types=[offer.provider_data.get("tpu_type", offer.instance_name)] if exact else None,
        spot_policy="spot" if offer.spot else "on-demand",
        max_price=math.ceil(ceiling * 100 - 1e-6) / 100,
        resources=_resources(job),
        volumes=volumes,
    )
    if "${{" in json.dumps(document):
        raise UsageError("dstack would read ${{ in a name or path as a variable.")
    return to_yaml(document | dict(job.rest))


def _resources(job: Job) -> dict[str, Any]:
    offer = job.offer
    # By name only where the type leaves it open, since dstack's names differ from ours by variant.
    gpu: Any = present(
        vendor=offer.gpu_vendor,
        name=_names(offer) if offer.provider not in _SAME_NAMES or offer.native_key else None,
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


def _names(offer: Offer) -> list[str]:
    """Ours, with the suffix that dstack gives an NVL, and on Vast.ai the one that it makes of Vast's own."""
    names = [f"{offer.gpu_name}{'NVL' * (offer.gpu_variant == 'NVL')}"]
    if offer.provider == "vastai":
        names.append(re.sub(r"^Tesla |^RTX (?=A\d)| (SXM\d?|PCIE)$", "", offer.instance_name).replace(" ", ""))
    return list(dict.fromkeys(names))
