"""Launch settings for RunPod, Akash and dstack."""

import json
import math
import re
from typing import Any

from ..model.errors import UsageError
from ..model.offer import Offer
from .job import Job, present, size_text, to_yaml

_DSTACK_BACKENDS = {"lambdalabs": "lambda"} | {
    name: name
    for name in (
        *("aws", "azure", "cloudrift", "daytona", "digitalocean", "gcp", "hotaisle", "jarvislabs", "lium", "nebius"),
        *("oci", "runpod", "seeweb", "vastai", "verda", "vultr"),
    )
}
# Those whose regions and instance names dstack spells as we do.
_DSTACK_SAME_NAMES = (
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

_AKASH_DEFAULTS = {"cpu": 8.0, "memory": 32.0, "disk": 100.0}
_AKASH_MOST = {"cpu": 384, "memory": 2048}
_AKASH_MOST_VOLUMES = 4  # Hosts skip larger orders. The root disk and shared memory count.
_AKASH_CLASSES = ("beta3", "beta2", "default", "beta1")  # Fastest first.
_AKASH_HEADROOM = 1.5  # The price is a past bid for the GPU alone, and the SDL's is a ceiling.
_BLOCKS_AN_HOUR = 600


def _own_offer(job: Job, provider: str) -> None:
    if job.offer.provider != provider:
        raise UsageError(f"This offer is {job.offer.provider}'s, and --for {provider} takes only {provider}'s.")
    job.refuse_host_paths(provider)


def runpod(job: Job) -> str:
    """The body of `POST /v2/pods`."""
    _own_offer(job, "runpod")
    offer, volumes = job.offer, job.network_volumes()
    if job.shm_size:
        raise UsageError("RunPod has no setting for shared memory. To launch without it, give --shm-size 0.")
    if not (job.image or job.template_id):
        raise UsageError("runpod needs --image or --template-id.")
    if offer.spot:
        raise UsageError("RunPod no longer has spot pods.")
    if len(volumes) > 1:
        raise UsageError("A RunPod pod mounts only one network volume, at one path.")
    for volume in (volume for volume, _ in volumes if not volume.volume_id):
        raise UsageError(f"{volume.name} is registered without RunPod's id. Register it again with --volume-id.")
    body = present(
        name=job.name,
        cloud=(offer.tier or "secure").upper(),
        gpu={"id": offer.instance_name, "count": int(offer.gpu_count)} if offer.gpu_count else None,
        cpu=None
        if offer.gpu_count
        else {"id": offer.instance_name.partition("-")[0], "vcpuCount": int(offer.cpu or 2)},
        dataCenterIds=[offer.region] if offer.region else None,
        templateId=job.template_id,
        image=job.image,
        disk=math.ceil(job.least["disk"]) if "disk" in job.least else None,
        mounts=present(network=[{"volumeId": volume.volume_id, "path": path} for volume, path in volumes]),
    )
    return json.dumps(body, indent=2) + "\n"


def akash(job: Job) -> str:
    """A whole SDL. An Akash volume is made with the lease, so it need not be registered."""
    _own_offer(job, "akash")
    offer, sizes = job.offer, _AKASH_DEFAULTS | dict(job.least)
    selector = dict(
        offer.provider_data.get("gpu") or {"vendor": offer.gpu_vendor, "model": (offer.gpu_name or "").lower()}
    )
    if selector.pop("vendor") != "nvidia":
        raise UsageError("Akash's SDL can ask only for NVIDIA's GPUs.")
    if offer.gpu_count not in range(1, 25) or any(sizes[name] > most for name, most in _AKASH_MOST.items()):
        raise UsageError("An Akash service may have 1 to 24 GPUs, 384 vCPUs and 2 TB of RAM.")
    volumes = _akash_volumes(job)
    storage = [
        {"name": name, "size": size_text(size, "Gi", "Mi"), "attributes": {"persistent": kind != "ram", "class": kind}}
        for name, _, size, kind in volumes
    ]
    service = present(
        image=job.needed_image("akash"),
        expose=[{"port": 80, "as": 80, "to": [{"global": True}]}],  # A deployment must expose something.
        params=present(storage={name: {"mount": path} for name, path, _, _ in volumes}),
    )
    resources = {
        "cpu": {"units": math.ceil(sizes["cpu"])},
        "memory": {"size": size_text(sizes["memory"], "Gi", "Mi")},
        "storage": [{"size": size_text(sizes["disk"], "Gi", "Mi")}, *storage],
        "gpu": {"units": int(offer.gpu_count), "attributes": {"vendor": {"nvidia": [selector]}}},
    }
    ceiling = math.ceil(offer.price * _AKASH_HEADROOM * 1e6 / _BLOCKS_AN_HOUR)
    placement = present(
        attributes=present(**{"location-region": offer.region}), pricing={"app": {"denom": "uact", "amount": ceiling}}
    )
    return to_yaml(
        {
            "version": "2.0",
            "services": {"app": service},
            "profiles": {"compute": {"app": {"resources": resources}}, "placement": {"anywhere": placement}},
            "deployment": {"app": {"anywhere": {"profile": "app", "count": 1}}},
        }
    )


def _akash_volumes(job: Job) -> list[tuple[str, str, float, str]]:
    """Name, path, size and class."""
    offered = [kind for kind in _AKASH_CLASSES if kind in job.offer.provider_data.get("storage_classes", ())]
    volumes = []
    for name, path, _ in job.named_mounts():
        registered = job.registry.all().get(name)
        kind = (registered.type if registered else None) or next(iter(offered), None)
        if kind is None or kind not in offered:
            has = f"only {', '.join(offered)}" if offered else "none"
            raise UsageError(f"{name} needs {kind or 'a'} persistent storage class, and this host advertises {has}.")
        volumes.append((name, path, job.volume_size, kind))
    if job.shm_size:
        if not job.offer.shared_memory:
            raise UsageError(
                "This host does not advertise the ram storage class. Query with --shm-size for one that does."
            )
        volumes.append(("shm", "/dev/shm", job.shm_size, "ram"))
    names = ["default", *(name for name, *_ in volumes)]  # The root disk is called "default".
    if len(set(names)) < len(names):
        raise UsageError("On Akash each volume needs a name of its own, other than shm and default.")
    if len(names) > _AKASH_MOST_VOLUMES:
        raise UsageError(
            f"Akash's hosts take at most {_AKASH_MOST_VOLUMES} volumes, with the root disk and shared memory."
        )
    return volumes


def dstack(job: Job) -> str:
    """A run configuration that selects this offer."""
    offer = job.offer
    if offer.provider not in _DSTACK_BACKENDS:
        raise UsageError(f"dstack has no backend for {offer.provider}.")
    if offer.provider == "runpod" and not offer.region:
        raise UsageError("dstack places RunPod's Community pods by country, which this offer lacks. Use --for runpod.")
    job.check_name("dstack", r"[a-z][a-z0-9-]{1,40}")
    exact = offer.provider in _DSTACK_SAME_NAMES
    # Where dstack prices an offer itself, it adds the disk that the run asks for.
    ceiling = offer.price if exact else offer.price * 1.1 + 0.15
    volumes = [{"name": volume.name, "path": path} for volume, path in job.network_volumes()]
    volumes += [{"instance_path": str(each.sources[0]), "path": each.path or ""} for each in job.mounts if each.on_host]
    document = present(
        type=job.rest.get("type") or ("task" if job.image else "dev-environment"),
        name=job.name,
        image=job.image,
        ide=None if job.image or "type" in job.rest else "vscode",
        backends=[_DSTACK_BACKENDS[offer.provider]],
        regions=[offer.region] if exact and offer.region else None,
        availability_zones=[offer.zone] if exact and offer.zone else None,
        instance_types=[offer.provider_data.get("tpu_type", offer.instance_name)] if exact else None,
        spot_policy="spot" if offer.spot else "on-demand",
        max_price=math.ceil(ceiling * 100 - 1e-6) / 100,
        resources=_dstack_resources(job),
        volumes=volumes,
    )
    if "${{" in json.dumps(document):
        raise UsageError("dstack would read ${{ in a name or path as a variable.")
    return to_yaml(document | dict(job.rest))


def _dstack_resources(job: Job) -> dict[str, Any]:
    offer = job.offer
    # By name only where the type leaves it open, since dstack's names differ from ours by variant.
    gpu: Any = present(
        vendor=offer.gpu_vendor,
        name=_dstack_names(offer) if offer.provider not in _DSTACK_SAME_NAMES or offer.native_key else None,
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


def _dstack_names(offer: Offer) -> list[str]:
    """Ours, with the suffix that dstack gives an NVL, and on Vast.ai the one that it makes of Vast's own."""
    names = [f"{offer.gpu_name}{'NVL' * (offer.gpu_variant == 'NVL')}"]
    if offer.provider == "vastai":
        names.append(re.sub(r"^Tesla |^RTX (?=A\d)| (SXM\d?|PCIE)$", "", offer.instance_name).replace(" ", ""))
    return list(dict.fromkeys(names))
