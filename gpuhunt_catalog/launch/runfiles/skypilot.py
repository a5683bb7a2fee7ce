"""This module reads from a SkyPilot 0.14 task where and how a job should run."""

import re
from collections.abc import Mapping
from typing import Any, cast

from ...model.errors import UsageError
from ...model.gpus import tpu_chips
from ...model.providers import provider_name
from ...model.skypilot import SMALLER_CARD, vast_country
from ...query.filters import Filters
from .run_file import MachineImage, Reading, RunFile, machines
from .work import Work, read_env, read_ports
from .yaml_file import is_true, items, mapping, text, texts

Document = Mapping[Any, Any]

_WORK = ("setup", "run", "envs", "secrets")
_NOT_APPLIED = ("volumes", "volume_mounts", "pool", "config", "experimental")
_OTHERS = (
    "service",
    "num_nodes",
    "workdir",
    "file_mounts",
    "event_callback",
    "managed_secrets",
    "inputs",
    "outputs",
    "api_server_access",
)
_KEYS = ("name", "resources", *_WORK, *_NOT_APPLIED, *_OTHERS)
_APPLIED = (
    *(
        "infra",
        "cloud",
        "region",
        "zone",
        "accelerators",
        "gpus",
        "cpus",
        "memory",
        "instance_type",
        "use_spot",
        "disk_size",
    ),
    *("max_hourly_cost", "image_id", "ports", "any_of", "ordered"),
)
_KEPT = (
    *("job_recovery", "volumes", "ephemeral_storage", "disk_tier", "network_tier", "local_disk", "labels"),
    *("accelerator_args", "autostop", "priority", "priority_class"),
)
_OWN_HARDWARE = ("kubernetes", "k8s", "ssh", "slurm", "vsphere")
_NOT_COVERED = (*_OWN_HARDWARE, "cudo", "fluidstack", "mithril", "paperspace", "scp", "yotta")


def is_task(document: Document) -> bool:
    """Return whether a document is a SkyPilot task."""
    resources = document.get("resources")
    keys = resources.keys() if isinstance(resources, dict) else set()
    if keys & {"gpu", "cpu", "disk", "shm_size"} and not document.keys() & {"run", "setup"}:  # These are dstack's.
        return False
    own = keys & {*_APPLIED, *_KEPT} - {"memory"}
    return bool(own or document.keys() & {"run", "setup", "envs", "num_nodes", "file_mounts", "workdir"})


def read(reading: Reading, document: Document, typed: Document) -> RunFile:
    """Read a SkyPilot task."""
    reading.chosen([], "group")
    reading.unknown(document, _KEYS, _APPLIED)
    reading.not_applied([key for key in _NOT_APPLIED if key in document])
    with reading.key("resources"):
        base = mapping(document.get("resources"), (*_APPLIED, *_KEPT))
        listed = items(base.get("any_of") or base.get("ordered"))
        choices = [_merged(base, mapping(choice, (*_APPLIED, *_KEPT))) for choice in listed] or [base]
    if "ordered" in base or isinstance(base.get("accelerators"), list):
        reading.note("the order of preference is not applied: offers are listed by price.")
    reading.not_applied([f"resources.{key}" for key in _KEPT if key in base])
    if dropped := [key for key in _KEPT if any(key in choice for choice in listed if choice)]:
        reading.note(f"these keys of single alternatives are ignored: {', '.join(dropped)}.")
    with reading.key("num_nodes"):
        nodes = machines(text(document.get("num_nodes")))
    with reading.key("service"):
        service = mapping(document.get("service"))
        policy = mapping(service.get("replica_policy"))
        replicas = machines(text(service.get("replicas") or policy.get("min_replicas")))
        most_replicas = machines(most) if (most := text(policy.get("max_replicas"))) else None
    with reading.key("name"):
        name = text(document.get("name"))
    job = {key: value for key, value in typed.items() if key in _KEYS and key not in ("name", "resources")}
    if kept := {key: value for key, value in (typed.get("resources") or {}).items() if key in _KEPT}:
        job["resources"] = kept
    native = [key for key in job if key not in (*_WORK, "resources")] + [f"resources.{key}" for key in kept]
    filters = [_filters(reading, choice) for choice in choices]
    image_ids = [
        None if str(choice.get("image_id")).startswith("docker:") else choice.get("image_id") for choice in choices
    ]
    images = tuple(
        MachineImage(next(iter(own.get("provider", ())), None), next(iter(own.get("region", ())), None), image)
        for image, own in zip(image_ids, filters, strict=True)
        if any(image_ids)
    )
    return RunFile(
        kind="skypilot",
        filters=cast(Filters, _either(filters)),
        replicas=replicas,
        most_replicas=most_replicas,
        machine_images=images,
        name=name,
        image=_image(reading, choices),
        job=job,
        work=_work(reading, document, choices),
        nodes=nodes,
        native_keys=(*native, *(["image_id"] if images else [])),
        notes=reading.notes,
    )


def _merged(base: Document, choice: Document) -> Document:
    replaced = ("infra", "cloud", "region", "zone") if choice.keys() & {"infra", "cloud"} else ()
    return {key: value for key, value in base.items() if key not in replaced} | dict(choice)


def _either(choices: list[dict[str, Any]]) -> dict[str, Any]:
    """Return the filters for a task that has alternative resources.

    A filter that all the alternatives share is moved outside `any_of`, where an option can override it.
    """
    shared = {name: value for name, value in choices[0].items() if all(choice.get(name) == value for choice in choices)}
    rests = [{name: value for name, value in choice.items() if name not in shared} for choice in choices]
    return shared | {"any_of": rests} if any(rests) else shared


def _filters(reading: Reading, resources: Document) -> dict[str, Any]:
    filters = _place(reading, resources)
    with reading.key("resources.accelerators"):
        specs = [
            _accelerator(reading, entry)
            for entry in _accelerators(resources.get("accelerators") or resources.get("gpus"))
        ]
        reading.put(filters, "gpu", specs or ("0.." if resources.get("instance_type") else "0"))
    for key, name in (
        ("cpus", "cpu"),
        ("memory", "memory"),
        ("instance_type", "instance"),
        ("max_hourly_cost", "max_price"),
    ):
        with reading.key(f"resources.{key}"):
            reading.put(filters, name, text(resources.get(key)))
    with reading.key("resources.disk_size"):
        size = text(resources.get("disk_size"))
        reading.put(filters, "disk", size and f"{size}..")
    with reading.key("resources.use_spot"):
        filters["spot"] = is_true(resources.get("use_spot"))
    return filters


def _accelerators(value: Any) -> list[str]:
    """Return the accelerators of a text, a list, a mapping such as `{A100: 8}` or a set such as `{A100:8, H100:8}`."""
    if isinstance(value, dict):
        return [":".join(filter(None, [text(name), text(count)])) for name, count in value.items()]
    return texts(value)


def _accelerator(reading: Reading, spec: str) -> str:
    """Convert an accelerator to the syntax of `--gpu`. SkyPilot reads a name without a count as exactly one GPU."""
    name, _, count = spec.rpartition(":")
    if not name or not re.fullmatch(r"[0-9.]+\+?", count.strip()):
        name, count = spec, "1"
    if tpu_chips(name):
        return name
    if size := SMALLER_CARD.get(name.upper()):
        reading.note(f"{name} is read as SkyPilot reads it, as the card of {size:g} GB.")
        name = f"{name}-{size:g}GB"
    return f"{name}:{count}"


def _place(reading: Reading, resources: Document) -> dict[str, Any]:
    with reading.key("resources.infra"):
        parts = (text(resources.get("infra")) or "").split("/")
        named = [text(resources.get(key)) for key in ("cloud", "region", "zone")]
    given = [part if part not in ("", "*") else None for part in [*parts, "", ""][:3]]
    cloud, region, zone = (first or second for first, second in zip(given, named, strict=True))
    provider = provider_name(cloud) if cloud else None
    filters: dict[str, Any] = {}
    if provider in _NOT_COVERED:
        reading.note(f"no scraper covers `infra: {cloud}`. To look elsewhere, give --provider.")
        return {"cloud": [provider]}
    if provider == "oci" and (region or zone):
        reading.note("Oracle's price list names no region, so its offers stand for all of its regions.")
        region = zone = None
    elif provider == "vastai" and region and (country := vast_country(region)):
        reading.note(f"on Vast.ai, {region} is read as the whole country.")
        region = country
    elif zone and (of_aws := re.fullmatch(r"([a-z]{2}-[a-z-]+-[0-9])[a-z]", zone)):
        reading.note(f"AWS's offers are by region, so the zone {zone} is read as {of_aws[1]}.")
        region, zone = of_aws[1], None
    with reading.key("resources.infra"):
        reading.put(filters, "provider", provider and [provider])
        reading.put(filters, "region", [zone or region] if zone or region else None)
    return filters


def _image(reading: Reading, choices: list[Document]) -> str | None:
    images = [choice.get("image_id") for choice in choices]
    first = images[0]
    if isinstance(first, str) and first.startswith("docker:") and all(named == first for named in images):
        return first.removeprefix("docker:")
    if any(str(image).startswith("docker:") for image in images):
        reading.note("image_id is not applied: only one docker:IMAGE for all of the choices is. Give --image.")
    return None


def _work(reading: Reading, document: Document, choices: list[Document]) -> Work:
    scripts = {}
    for key in ("setup", "run"):
        with reading.key(key):
            scripts[key] = text(document.get(key))
    # SkyPilot runs the two in shells of their own, and stops if the first fails.
    parts = [scripts["setup"] and f"(\n{scripts['setup']}\n) || exit", scripts["run"]]
    script = "\n".join(filter(None, parts))
    env: dict[str, str | None] = {}
    for key in ("envs", "secrets"):
        with reading.key(key):
            value = document.get(key)
            # A list names secrets that SkyPilot's server keeps, as in `secrets:workspace.TOKEN`.
            if isinstance(value, list):
                value = [re.split("[:.]", name)[-1] for name in texts(value)]
            env |= read_env(value)
    try:
        ports = dict.fromkeys(port for choice in choices for port in read_ports(choice.get("ports")))
    except UsageError as error:  # SkyPilot also takes a variable, or thousands of them.
        reading.note(f"resources.ports is not applied: {error}")
        ports = {}
    if not script:
        return Work(env=env, ports=tuple(ports))
    return Work(entrypoint=("/bin/bash", "-c"), arguments=(script,), env=env, ports=tuple(ports))
