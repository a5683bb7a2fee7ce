"""This module writes the launch settings for dstack."""

import json
import math
import re
from collections.abc import Mapping
from copy import deepcopy
from typing import Any

from ..model.errors import UsageError
from ..model.offer import Offer
from .dstack_backends import BACKENDS, WITH_CLUSTERS, Backend
from .job import Job, present, size_text, to_yaml
from .runfiles.work import Work, read_env
from .runfiles.yaml_file import items

# The keys that options can add to each type of configuration.
_TAKES = {
    "task": {"commands", "env", "ports"},
    "service": {"commands", "env"},
    "dev-environment": {"env", "ports"},
    "fleet": {"env"},
}


def dstack(job: Job) -> str:
    """Return a run configuration that selects this offer."""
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
    if job.nodes > 1 and job.rest.get("type") in (None, "task") and offer.provider not in WITH_CLUSTERS:
        raise UsageError(f"dstack joins several such machines into one task only on {', '.join(WITH_CLUSTERS)}.")
    if job.nodes > 1 and offer.fabric and job.rest.get("type") in (None, "task"):
        job.warn(f"dstack gives the nodes their {offer.fabric} only in a fleet with `placement: cluster`.")
    region = backend.region(offer)
    if offer.country and not region and not backend.one_country:
        raise UsageError("dstack places a run by its region, and this offer names only a country.")
    exact = backend.same_names
    volumes = [{"name": volume.name, "path": path} for volume, path in job.network_volumes()]
    volumes += [
        present(instance_path=str(mount.sources[0]), path=mount.path, optional=mount.optional or None)
        for mount in job.mounts
        if mount.on_host
    ]
    rest = _with_options(job) if job.rest else _work(job.work)
    kind = rest.pop("type", None) or ("task" if job.image or rest.get("commands") else "dev-environment")
    if job.nodes > 1 and kind not in ("task", "fleet"):
        raise UsageError(f"dstack runs a {kind} on one machine. Several nodes need a task, with an image or a command.")
    if (job.nodes > 1 or "nodes" in rest) and "groups" not in rest and not isinstance(rest.get("nodes"), dict | str):
        rest["nodes"] = job.nodes
    if kind == "fleet" and (job.image or volumes):
        raise UsageError("A fleet has no image and mounts nothing. Leave those out, or give a run's file.")
    if job.image and (replaced := [key for key in ("python", "nvcc", "docker") if rest.pop(key, None)]):
        job.warn(f"the image takes the place of {', '.join(replaced)}, since dstack refuses the two together.")
    spot_policy = "auto" if backend.lists_spot_as_on_demand else "spot"
    resources = _resources(job, backend)
    document = present(
        type=kind,
        name=job.name,
        image=job.image,
        ide="vscode" if kind == "dev-environment" and "type" not in job.rest else None,
        backends=[backend.name or offer.provider],
        regions=[region] if region else None,
        availability_zones=[offer.zone] if exact and offer.zone else None,
        instance_types=[offer.provider_data.get("tpu_type", offer.instance_name)] if exact else None,
        spot_policy=spot_policy if offer.spot else "on-demand",
        max_price=_ceiling(job, backend),
        resources=None if "groups" in rest else resources,
        volumes=volumes,
    )
    if "${{" in json.dumps(document):
        raise UsageError("dstack would read ${{ in a name or path as a variable.")
    if "groups" in rest:
        rest["groups"] = [_placed(group or {}, resources) for group in rest["groups"]]
    return to_yaml(document | rest)


def _ceiling(job: Job, backend: Backend) -> float:
    offer = job.offer
    price = max(offer.list_price or offer.price, offer.native_price)  # It takes a figure in any currency for dollars.
    if not backend.same_names:  # It prices the offer itself, and adds the disk that the run asks for.
        price = price * 1.1 + 0.15
    return math.ceil(price * 100 - 1e-6) / 100


def _check_image(job: Job) -> None:
    """Check that dstack's default image runs on the offer. That image needs x86, with NVIDIA's GPUs or TPUs."""
    offer, groups = job.offer, job.rest.get("groups") or [{}]
    if job.image or all((group or {}).get("image") for group in groups) or job.rest.get("type") == "fleet":
        return
    if offer.cpu_arch == "arm":
        raise UsageError("dstack needs an image for an Arm machine: give --image.")
    if offer.gpu_count and offer.gpu_vendor not in ("nvidia", "google") and not job.rest.get("docker"):
        raise UsageError(f"dstack needs an image for the {offer.gpu_name}, which its own cannot drive: give --image.")


def _placed(group: Mapping[str, Any], resources: Mapping[str, Any]) -> dict[str, Any]:
    own = {"replicas" if key == "count" else key: value for key, value in group.items() if key != "spot_policy"}
    return own | {"resources": deepcopy(resources)}  # The resources are copied, or YAML would write an alias.


def _with_options(job: Job) -> dict[str, Any]:
    """Return a dstack file's own keys, with the command, the variables and the ports that options add."""
    rest, added = dict(job.rest), _work(job.added)
    if not added:
        return rest
    kind = rest.get("type", "task")
    if "groups" in rest and "commands" in added:
        raise UsageError("The file's groups have commands of their own. Pick one with --group.")
    if refused := sorted(added.keys() - _TAKES[kind]):
        raise UsageError(f"A dstack {kind} takes no {refused[0]}. Leave that option out, or give a task's file.")
    if "commands" in added:
        rest.pop("entrypoint", None)
    if "env" in added:
        added["env"] = _variables(read_env(rest.get("env")) | dict(job.added.env))
    if "ports" in added:
        added["ports"] = [*items(rest.get("ports")), *added["ports"]]
    return rest | added


def _variables(env: Mapping[str, str | None]) -> list[str]:
    return [name if value is None else f"{name}={value}" for name, value in env.items()]


def _work(work: Work) -> dict[str, Any]:
    """Return a command, variables and ports in dstack's keys."""
    if "${{" in json.dumps([work.words, work.env]):
        raise UsageError("dstack would read ${{ in a command or a variable as its own.")
    if work.arguments and not work.entrypoint:
        raise UsageError("dstack runs a command in place of the image's entrypoint, so give the program's name too.")
    return present(
        shell="bash" if work.entrypoint == ("/bin/bash", "-c") else None,
        commands=[work.script] if work.script else None,
        env=_variables(work.env),
        ports=[port.inside for port in work.ports],
    )


def _resources(job: Job, backend: Backend) -> dict[str, Any]:
    offer = job.offer
    # The GPU is named only if the instance type does not fix it, since dstack names some variants differently.
    is_attached = offer.provider == "gcp" and offer.instance_name.startswith("n1-")
    gpu: Any = present(
        vendor=offer.gpu_vendor,
        name=_names(offer) if not backend.same_names or offer.native_key or is_attached else None,
        memory=f"{offer.gpu_memory * 0.9:g}GB..{offer.gpu_memory * 1.1:g}GB"
        if offer.gpu_memory and not backend.same_names
        else None,
        count=1 if "tpu_type" in offer.provider_data else math.ceil(offer.gpu_count),
    )
    least = {"cpu": offer.cpu, "memory": offer.memory} if backend.sized_by_request else {}
    least |= job.least
    return present(
        gpu=gpu if offer.gpu_count else 0,
        # dstack's own least sizes would pass over a small machine.
        cpu=("arm:" if offer.cpu_arch == "arm" else "") + f"{math.ceil(least.get('cpu') or 1)}..",
        memory=f"{least.get('memory') or 0.5:g}GB..",
        disk=f"{_disk(job, backend):g}GB..",
        shm_size=size_text(job.shm_size, "GB", "MB") if job.shm_size else None,
    )


def _disk(job: Job, backend: Backend) -> float:
    """Return the disk that was asked for, or else dstack's default as far as the offer has room."""
    offer = job.offer
    most = backend.disk(offer.disk_size) if offer.disk_size else math.inf
    if "disk" not in job.least:
        return min(most, 100 if offer.gpu_count else 10)
    if job.least["disk"] > most:
        raise UsageError(
            f"dstack finds {most:g} GB of disk on this offer, too little for this job. Give a smaller --disk."
        )
    return job.least["disk"]


def _names(offer: Offer) -> list[str]:
    """Return the GPU's name, with the suffix that dstack gives an NVL."""
    return [f"{offer.gpu_name}NVL" if offer.gpu_variant == "NVL" else f"{offer.gpu_name}"]
