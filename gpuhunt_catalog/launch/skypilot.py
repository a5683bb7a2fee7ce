"""This module writes the launch settings for SkyPilot."""

import math
from collections.abc import Callable, Mapping
from typing import Any

from ..model.errors import LeftOutError, UsageError
from ..model.fees import largest_disk
from ..model.offer import Offer
from ..model.skypilot import CLOUDS
from .job import Job, present, to_yaml
from .runfiles.work import Work

# SkyPilot uses these clouds' own names for instance types and places.
_SAME_NAMES = ("aws", "gcp", "oci")
# SkyPilot 0.14.1 refuses these features on these clouds.
_LACKS = {
    "a container image": ("oci", "verda"),
    "open ports": ("verda",),
    "several nodes": ("runpod", "verda"),
    "a mounted bucket": ("runpod", "verda"),
    "a spot machine": ("lambdalabs", "runpod"),
    "autostop without `down: true`": ("lambdalabs", "runpod"),
    "autostop": ("verda",),
}
_DEFAULT_DISK = 256  # The GB that SkyPilot asks for where a task names no size.
_TURNS_FABRIC_ON = ("aws", "gcp", "nebius", "oci")
# Keys under `resources` that a job can do without, each with a test of whether a cloud refuses a value.
_LEFT_OUT: dict[str, Callable[[Any, str], bool]] = {
    "disk_tier": lambda tier, cloud: (
        cloud not in ("aws", "gcp")
        and (tier == "ultra" or (tier != "best" and cloud in ("lambdalabs", "runpod", "verda")))
    ),
    "network_tier": lambda tier, cloud: tier != "standard" and cloud not in _TURNS_FABRIC_ON,
    "local_disk": lambda disk, cloud: cloud != "aws",
}


def skypilot(job: Job) -> str:
    """Return a task that selects this offer."""
    offer, work = job.offer, job.work
    job.check_name("SkyPilot", r"[a-zA-Z0-9]+(?:[._-]{1,2}[a-zA-Z0-9]+)*")
    if job.mounts:
        raise UsageError("SkyPilot mounts only the volumes that `sky volumes apply` has made. Add them to its task.")
    wishes = dict(job.rest.get("resources", {}))
    autostop, mounted = wishes.get("autostop"), (job.rest.get("file_mounts") or {}).values()
    has_bucket = any(isinstance(mount, dict) and str(mount.get("mode")).upper() != "COPY" for mount in mounted)
    only_stops = autostop and not (isinstance(autostop, dict) and autostop.get("down"))
    needs = job.image, work.ports, job.nodes > 1, has_bucket, offer.spot, only_stops, autostop
    for feature, wanted in zip(_LACKS, needs, strict=True):
        if wanted and offer.provider in _LACKS[feature]:
            raise UsageError(f"SkyPilot cannot give a task {feature} on {offer.provider}. Pick another cloud's offer.")
    if job.shm_size:
        job.warn("SkyPilot has no setting for shared memory, so it is left out.")
    if job.work.by_name:
        job.warn(f"give these to `sky launch` with --secret or --env: {', '.join(work.by_name)}.")
    job.warn_of_open_ports()
    for key, is_refused in _LEFT_OUT.items():
        if key in wishes and is_refused(wishes[key], offer.provider):
            job.warn(f"SkyPilot refuses {key}: {wishes.pop(key)} on {offer.provider}, so that is left out.")
    if job.nodes > 1 and offer.fabric not in (None, "ethernet") and offer.provider in _TURNS_FABRIC_ON:
        wishes.setdefault("network_tier", "best")
    resources = _selecting(job) | present(
        use_spot=offer.spot,
        disk_size=_disk_size(job),
        image_id=f"docker:{job.image}" if job.image else _machine_image(job),
        ports=[port.inside for port in work.ports],
    )
    if work.arguments and not work.entrypoint:
        raise UsageError("SkyPilot does not start an image's own entrypoint, so give the program's name too.")
    if job.image and not work.words and not job.rest:
        job.warn("SkyPilot does not start an image's own entrypoint. Give the command after `--`.")
    task = {"name": job.name, "resources": None, **job.rest} | {"resources": resources | wishes}
    task |= present(num_nodes=job.nodes if job.nodes > 1 or "num_nodes" in task else None)
    return to_yaml(task | _work_keys(job.added if job.rest else work, task))


def _work_keys(work: Work, task: Mapping[str, Any]) -> dict[str, Any]:
    """Return the keys that add this work to a task. The task keeps its `setup`, and its secrets stay secrets."""
    envs, secrets = dict(task.get("envs") or {}), task.get("secrets") or {}
    if isinstance(secrets, list):  # These are references to secrets that SkyPilot's server keeps.
        return present(envs=envs | dict(work.env), run=work.script)
    secrets = dict(secrets)
    for name, value in work.env.items():
        is_secret = name in secrets or (value is None and name not in envs)
        (secrets if is_secret else envs)[name] = value
    return present(envs=envs, secrets=secrets, run=work.script)


def _disk_size(job: Job) -> int | None:
    if "disk" in job.least:
        return math.ceil(job.least["disk"])
    most = largest_disk(job.offer.fee_details, job.offer.cpu)
    return math.floor(most) if most < _DEFAULT_DISK else None


def _machine_image(job: Job) -> Any:
    """Return the file's own machine image for this offer's cloud and region."""
    offer = job.offer
    for image in job.machine_images:
        regions = image.image.keys() if isinstance(image.image, dict) else [image.region or offer.region]
        if image.provider in (None, offer.provider) and {offer.region, offer.zone} & {*regions}:
            return image.image.get(offer.region) if isinstance(image.image, dict) else image.image
    if job.machine_images:
        raise UsageError(
            "The file's image_id is a machine image of another cloud or region. Give a container as --image."
        )
    return None


def _selecting(job: Job) -> dict[str, Any]:
    offer = job.offer
    if offer.provider in _SAME_NAMES:
        return _by_its_own_name(offer)
    name = next((name for name, cloud in CLOUDS.items() if cloud.provider == offer.provider), None)
    if name is None:
        known = sorted({*_SAME_NAMES, *(cloud.provider for cloud in CLOUDS.values())} - {"vastai"})
        raise UsageError(f"--for skypilot takes the offers of {', '.join(known)}, and this is {offer.provider}'s.")
    if offer.provider == "runpod" and offer.tier == "community":
        raise UsageError("SkyPilot rents only RunPod's Secure pods.")
    if offer.provider == "vastai":
        raise UsageError("SkyPilot cannot be held to a country on Vast.ai.")
    try:
        row = {"InstanceType": offer.instance_name, "Region": offer.region} | CLOUDS[name].naming(offer)
    except LeftOutError as reason:
        raise UsageError(f"SkyPilot has no name for an offer {reason}.") from None
    if offer.country and not row["Region"]:
        raise UsageError("SkyPilot places a task by its region, and this offer names only a country.")
    infra = "/".join(filter(None, [name, row["Region"], row.get("AvailabilityZone")]))
    return {"infra": infra, "instance_type": row["InstanceType"]}


def _by_its_own_name(offer: Offer) -> dict[str, Any]:
    if offer.country and not offer.region:
        raise UsageError("SkyPilot places a task by its region, and this offer names only a country.")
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
