"""Launch settings for dstack."""

import json
import math
import re
from collections.abc import Callable, Mapping
from copy import deepcopy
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
    launches: str = ".*"  # The instance names that dstack 0.22.5 does not pass over.
    lists_spot_as_on_demand: bool = False
    disk: Callable[[float], float] = lambda size: size  # What it makes of an offer's disk.


def _runpod_refusal(offer: Offer) -> str | None:
    if not offer.region:
        return "dstack places RunPod's Community pods by country, which this offer lacks. Use --for runpod."
    return None


def _vast_names(offer: Offer) -> list[str]:
    """What dstack makes of Vast's own name."""
    return [re.sub(r"^Tesla |^RTX (?=A\d)| (SXM\d?|PCIE)$", "", offer.instance_name).replace(" ", "")]


def _jarvislabs_refusal(offer: Offer) -> str | None:
    return (
        "dstack rents only VMs on JarvisLabs, and this is a container." if offer.machine_kind == "container" else None
    )


def _hotaisle_refusal(offer: Offer) -> str | None:
    return None if offer.gpu_name == "MI300X" else "dstack rents only the MI300X on Hot Aisle."


def _gcp_refusal(offer: Offer) -> str | None:
    if offer.gpu_vendor == "google" and "tpu_type" not in offer.provider_data:
        return "dstack starts TPUs through the TPU API, which has no name for this one."
    return f"dstack passes over the {offer.gpu_name} on GCP." if offer.gpu_name in ("K80", "P4") else None


BACKENDS = {
    **dict.fromkeys(("cloudrift", "seeweb", "verda"), Backend()),
    "aws": Backend(launches=r"t2\.small|(t3|[cm]5|[cmr]7i|p6-b[23]00|p5|p5en?|p4de?|g[67]e?|gr6|g5|g4dn)\..+"),
    "azure": Backend(
        launches=r"Standard_(D\d+s_v6|E\d+i?s_v6|F\d+s_v2|NC\d+(s_v3|as_T4_v3|ads_A100_v4|adi?s_H100_v5)"
        r"|ND\d+(rs_v2|asr_v4|amsr_A100_v4|isr_H200_v5)|NV\d+adm?s_A10_v5)"
    ),
    "daytona": Backend(same_names=False),
    "digitalocean": Backend(lists_spot_as_on_demand=True),
    "gcp": Backend(refusal=_gcp_refusal),
    "hotaisle": Backend(same_names=False, refusal=_hotaisle_refusal),
    "jarvislabs": Backend(same_names=False, refusal=_jarvislabs_refusal),
    "lambdalabs": Backend(name="lambda"),
    # Lium gives a job's own files a third of the pod's disk, and its feed rounds to the nearest GB.
    "lium": Backend(same_names=False, disk=lambda size: int((size - 0.5) / 3)),
    "nebius": Backend(launches=r"(gpu-([hb][12]00-sxm|b200-sxm-a|l40s-[ad]|rtx6000)|cpu-(d3|e2)) .+"),
    "oci": Backend(
        launches=r"(?!.*Flex)([BV]M\.(Standard2|GPU3|GPU\.A10)|BM\.(Standard3|Standard\.E[345]|Optimized3|GPU4))\..+"
    ),
    "runpod": Backend(refusal=_runpod_refusal),
    "vastai": Backend(same_names=False, gpu_names=_vast_names),
    "vultr": Backend(
        refusal=lambda offer: "dstack has no spot machines on Vultr." if offer.spot else None,
        launches=r"vbm-(?!4c-32gb$)\d+c-\d+gb(-v\d+|-amd|-\d+-(a100|h100|l40|mi300x)-gpu)?"
        r"|vcg-(a16|a40|l40s|a100)-.+vram|(vc2|vhf|vhp|voc)-.+",
    ),
}


def dstack(job: Job) -> str:
    """A run configuration that selects this offer."""
    offer = job.offer
    if (backend := BACKENDS.get(offer.provider)) is None:
        raise UsageError(f"dstack has no backend for {offer.provider}.")
    if refusal := backend.refusal(offer):
        raise UsageError(refusal)
    if not re.fullmatch(backend.launches, offer.instance_name):
        raise UsageError(
            f"dstack passes over {offer.instance_name}: it launches only some of {offer.provider}'s types."
        )
    _check_image(job)
    job.check_name("dstack", r"[a-z][a-z0-9-]{1,40}")
    exact = backend.same_names
    # Where dstack prices an offer itself, it adds the disk that the run asks for.
    ceiling = offer.price if exact else offer.price * 1.1 + 0.15
    volumes = [{"name": volume.name, "path": path} for volume, path in job.network_volumes()]
    volumes += [{"instance_path": str(each.sources[0]), "path": each.path or ""} for each in job.mounts if each.on_host]
    rest = dict(job.rest) or _work(job)
    kind = rest.pop("type", None) or ("task" if job.image or rest.get("commands") else "dev-environment")
    spot_policy = "auto" if backend.lists_spot_as_on_demand else "spot"
    resources = _resources(job, backend)
    document = present(
        type=kind,
        name=job.name,
        image=job.image,
        ide="vscode" if kind == "dev-environment" and "type" not in job.rest else None,
        backends=[backend.name or offer.provider],
        regions=[offer.region] if exact and offer.region else None,
        availability_zones=[offer.zone] if exact and offer.zone else None,
        instance_types=[offer.provider_data.get("tpu_type", offer.instance_name)] if exact else None,
        spot_policy=spot_policy if offer.spot else "on-demand",
        max_price=math.ceil(ceiling * 100 - 1e-6) / 100,
        resources=None if "groups" in rest else resources,
        volumes=volumes,
    )
    if "${{" in json.dumps(document):
        raise UsageError("dstack would read ${{ in a name or path as a variable.")
    if "groups" in rest:
        rest["groups"] = [_placed(group or {}, resources) for group in rest["groups"]]
    return to_yaml(document | rest)


def _check_image(job: Job) -> None:
    """dstack's default image runs on x86, with NVIDIA's GPUs or TPUs."""
    offer, groups = job.offer, job.rest.get("groups") or [{}]
    if job.image or all((group or {}).get("image") for group in groups) or job.rest.get("type") == "fleet":
        return
    if offer.cpu_arch == "arm":
        raise UsageError("dstack needs an image for an Arm machine: give --image.")
    if offer.gpu_count and offer.gpu_vendor not in ("nvidia", "google") and not job.rest.get("docker"):
        raise UsageError(f"dstack needs an image for the {offer.gpu_name}, which its own cannot drive: give --image.")


def _placed(group: Mapping[str, Any], resources: Mapping[str, Any]) -> dict[str, Any]:
    own = {"replicas" if key == "count" else key: value for key, value in group.items() if key != "spot_policy"}
    return own | {"resources": deepcopy(resources)}  # A copy, or YAML would write an alias.


def _work(job: Job) -> dict[str, Any]:
    """Another tool's job, in dstack's keys."""
    work = job.work
    if "${{" in json.dumps([work.words, work.env]):
        raise UsageError("dstack would read ${{ in a command or a variable as its own.")
    if work.arguments and not work.entrypoint:
        job.warn("dstack runs `commands` in place of the image's entrypoint. See that they hold the whole command.")
    return present(
        nodes=job.nodes if job.nodes > 1 else None,
        shell="bash" if work.entrypoint == ("/bin/bash", "-c") else None,
        commands=[work.script] if work.script else None,
        env=[name if value is None else f"{name}={value}" for name, value in work.env.items()],
        ports=[port.inside for port in work.ports],
    )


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
        disk=f"{_disk(job, backend):g}GB..",
        shm_size=size_text(job.shm_size, "GB", "MB") if job.shm_size else None,
    )


def _disk(job: Job, backend: Backend) -> float:
    """What was asked for, or else dstack's default, as far as the offer has it."""
    offer = job.offer
    most = backend.disk(offer.disk_size) if offer.disk_size else math.inf
    if "disk" not in job.least:
        return min(most, 100 if offer.gpu_count else 10)
    if job.least["disk"] > most:
        raise UsageError(
            f"dstack finds {most:g} GB of disk on this offer, too little for this job. Give a smaller --disk."
        )
    return job.least["disk"]


def _names(offer: Offer, backend: Backend) -> list[str]:
    """Ours, with the suffix that dstack gives an NVL, and any other that it has there."""
    ours = f"{offer.gpu_name}NVL" if offer.gpu_variant == "NVL" else f"{offer.gpu_name}"
    return list(dict.fromkeys([ours, *backend.gpu_names(offer)]))
