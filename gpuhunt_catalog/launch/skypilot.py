"""Launch settings for SkyPilot."""

import math
from typing import Any

from ..model.errors import LeftOutError, UsageError
from ..model.offer import Offer
from ..model.skypilot import CLOUDS
from .job import Job, present, to_yaml

# It names these clouds' instance types and places as they do themselves.
_SAME_NAMES = ("aws", "gcp", "oci")
# What SkyPilot 0.14.1 refuses on some of them.
_LACKS = {
    "a container image": ("oci", "verda"),
    "open ports": ("verda",),
    "several nodes": ("runpod", "vastai", "verda"),
}


def skypilot(job: Job) -> str:
    """A task that selects this offer."""
    offer, work = job.offer, job.work
    job.check_name("SkyPilot", r"[a-zA-Z0-9]+(?:[._-]{1,2}[a-zA-Z0-9]+)*")
    if job.mounts:
        raise UsageError("SkyPilot mounts only the volumes that `sky volumes apply` has made. Add them to its task.")
    for feature, wanted in zip(_LACKS, (job.image, work.ports, job.nodes > 1), strict=True):
        if wanted and offer.provider in _LACKS[feature]:
            raise UsageError(f"SkyPilot cannot give a task {feature} on {offer.provider}. Pick another cloud's offer.")
    if job.shm_size:
        job.warn("SkyPilot has no setting for shared memory, so it is left out.")
    if job.work.by_name:
        job.warn(f"give these to `sky launch` with --secret or --env: {', '.join(work.by_name)}.")
    job.warn_of_open_ports()
    resources = _selecting(job) | present(
        use_spot=offer.spot,
        disk_size=math.ceil(job.least["disk"]) if "disk" in job.least else None,
        image_id=job.image and f"docker:{job.image}",
        ports=[port.inside for port in work.ports],
    )
    if job.rest:
        return to_yaml({"name": job.name, **job.rest, "resources": resources | job.rest.get("resources", {})})
    if not work.entrypoint and (job.image or work.arguments):
        job.warn("SkyPilot does not start an image's own entrypoint. See that `run` holds the whole command.")
    return to_yaml(
        present(
            name=job.name,
            resources=resources,
            num_nodes=job.nodes if job.nodes > 1 else None,
            envs={name: value for name, value in work.env.items() if value is not None},
            secrets=dict.fromkeys(work.by_name),
            run=work.script,
        )
    )


def _selecting(job: Job) -> dict[str, Any]:
    offer = job.offer
    if offer.provider in _SAME_NAMES:
        return _by_its_own_name(offer)
    name = next((name for name, cloud in CLOUDS.items() if cloud.provider == offer.provider), None)
    if name is None:
        known = sorted([*_SAME_NAMES, *(cloud.provider for cloud in CLOUDS.values())])
        raise UsageError(f"--for skypilot takes the offers of {', '.join(known)}, and this is {offer.provider}'s.")
    if offer.provider == "runpod" and offer.tier == "community":
        raise UsageError("SkyPilot rents only RunPod's Secure pods. Use --for runpod.")
    try:
        row = {"InstanceType": offer.instance_name, "Region": offer.region} | CLOUDS[name].naming(offer)
    except LeftOutError as reason:
        raise UsageError(f"SkyPilot has no name for an offer {reason}.") from None
    if name == "vast":
        # Its types and places there are those of the hosts that were free when its catalog was made.
        job.warn("on Vast.ai, SkyPilot is held to the GPU and the price, and picks the host and the country itself.")
        ceiling = math.ceil(offer.price * 110) / 100
        return {
            "infra": name,
            "accelerators": f"{row['AcceleratorName']}:{offer.gpu_count:g}",
            "max_hourly_cost": ceiling,
        }
    infra = "/".join(filter(None, [name, row["Region"], row.get("AvailabilityZone")]))
    return {"infra": infra, "instance_type": row["InstanceType"]}


def _by_its_own_name(offer: Offer) -> dict[str, Any]:
    infra = "/".join(filter(None, [offer.provider, offer.region, offer.zone]))
    if offer.gpu_vendor == "google":
        if not (shape := offer.provider_data.get("tpu_type")):
            raise UsageError("SkyPilot starts TPUs through the TPU API, which has no name for this one.")
        return {"infra": infra, "accelerators": f"tpu-{shape}"}
    attached = offer.provider == "gcp" and offer.gpu_count and offer.instance_name.startswith("n1-")
    return present(
        infra=infra,
        instance_type=offer.instance_name,
        accelerators=f"{offer.gpu_name}:{offer.gpu_count:g}" if attached else None,
    )
