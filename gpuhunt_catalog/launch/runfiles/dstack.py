"""This module reads from a dstack 0.22 configuration where and how a job should run."""

import re
import shlex
from collections.abc import Mapping
from dataclasses import replace
from typing import Any, cast

from ...model.errors import UsageError, misspelled
from ...model.listing import CPU_ARCHITECTURES
from ...model.times import parse_duration
from ...model.volumes import Volume
from ...query.conditions import NOT_ARM
from ...query.filters import Filters
from ...query.gpu_spec import parse_gpu_spec
from .dstack_places import read_place
from .mounts import Mount, parse_mount
from .run_file import Reading, RunFile, machines, most_machines
from .work import Work, read_env, read_ports
from .yaml_file import is_true, items, mapping, text, texts

Document = Mapping[Any, Any]

_RUNS = ("task", "service", "dev-environment")
TYPES = (*_RUNS, "fleet")
_SPOT = {"spot": {"spot": True}, "on-demand": {"spot": False}, "auto": {"spot": True, "on_demand": True}}
_RESOURCES = ("cpu", "memory", "shm_size", "gpu", "disk")
_GPU = ("vendor", "name", "count", "memory", "total_memory", "compute_capability")
_TEXTS = ("name", "image", "template_id", "data_center_id", "network_volume_id", "spot_policy", "max_price")
# `render` replaces these keys with values for the chosen offer.
_PLACEMENT = (*_TEXTS, "resources", "backends", "regions", "volumes", "instance_types", "availability_zones")
_WORK = ("type", "commands", "entrypoint", "shell", "env", "ports", "port", "groups")
_NOT_APPLIED = ("availability_zones", "reservation", "fleets", "instances", "backend_options", "placement", "blocks")
_OTHERS = """nodes replicas user privileged working_dir home_dir registry_auth python nvcc single_branch priority docker
    repos files dstack setup retry max_duration stop_duration creation_policy idle_duration utilization_policy
    startup_order stop_criteria schedule tags ide version init inactivity_duration gateway strip_prefix model https auth
    scaling rate_limits probes router"""
_KEYS = (*_PLACEMENT, *_WORK, *_NOT_APPLIED, *_OTHERS.split())


def is_configuration(document: Document) -> bool:
    """Return whether a file without a `type` is dstack's.

    An `image` alone is no proof, since many tools' files have one.
    """
    meant = {misspelled(str(key).replace("-", "_"), _KEYS) for key in document}
    telling = meant & {*_PLACEMENT, *_NOT_APPLIED, "commands"} - {"name"}
    return bool(telling - {"image"} or (telling and None not in meant))


def read(reading: Reading, document: Document, typed: Document) -> RunFile:
    """Read a dstack configuration."""
    reading.unknown(document, _KEYS, _RESOURCES)
    key = "groups" if "groups" in document else "replicas"
    if not isinstance(document.get(key), list) or not document[key]:
        reading.chosen([], "group")
        return _job(reading, document, typed)
    runs = {}
    for index, (group, typed_group) in enumerate(zip(document[key], typed[key], strict=True)):
        with reading.key(f"{key}[{index}]"):
            name = text(mapping(group).get("name")) or str(index)
        runs[name] = _flattened(document, key, group), _flattened(typed, key, typed_group)
    jobs = {name: _job(reading, *runs[name]) for name in reading.chosen(list(runs), "group")}
    first = next(iter(jobs.values()))
    if len(jobs) == 1:
        return first
    if any(job.filters != first.filters for job in jobs.values()):
        raise reading.differing({name: job.filters for name, job in jobs.items()}, "group")
    counted = "replicas" if document.get("type") == "service" or key == "replicas" else "nodes"
    counts = {"nodes": 1, "replicas": 1} | {counted: sum(job.nodes * job.replicas for job in jobs.values())}
    most = [job.most_replicas for job in jobs.values()]
    alike = all((job.work, job.image) == (first.work, first.image) for job in jobs.values())
    return replace(
        first,
        image=first.image if alike else text(document.get("image")),
        job={"groups" if name == key else name: value for name, value in _rest(typed).items()},
        notes=reading.notes,
        nodes=counts["nodes"],
        replicas=counts["replicas"],
        most_replicas=sum(filter(None, most)) if all(most) else None,
        unlike_groups=() if alike else tuple(jobs),
    )


def _flattened(document: Document, key: str, group: Any) -> Document:
    """Return the configuration with one group's keys moved to the top, and without the other groups."""
    own = {"replicas" if name == "count" else name: value for name, value in (group or {}).items() if name != "name"}
    return {name: value for name, value in document.items() if name != key} | own


def _rest(typed: Document) -> dict[str, Any]:
    return {key: value for key, value in typed.items() if key in _KEYS and key not in _PLACEMENT}


def _job(reading: Reading, document: Document, typed: Document) -> RunFile:
    words = {}
    for key in _TEXTS:
        with reading.key(key):
            words[key] = text(document.get(key))
    filters = _resources(reading, document.get("resources"))
    with reading.key("docker"):
        in_docker = is_true(document.get("docker"))
    if document.get("type") in _RUNS and not (words["image"] or words["template_id"] or in_docker):
        _fit_the_default_image(filters)
    filters |= read_place(
        reading, document, words["data_center_id"], bool(words["template_id"] or words["network_volume_id"])
    )
    with reading.key("spot_policy"):
        policy = (words["spot_policy"] or "on-demand").lower().replace("_", "-")  # dstack's default.
        if policy not in _SPOT:
            raise UsageError(f'"{policy}" is none of {", ".join(_SPOT)}.')
        filters |= _SPOT[policy]
    with reading.key("max_price"):
        reading.put(filters, "max_price", words["max_price"])
    with reading.key("instance_types"):
        reading.put(filters, "instance", texts(document.get("instance_types")) or None)
    mounts = _mounts(reading, document.get("volumes"), words["network_volume_id"], words["data_center_id"])
    if needs := [mount.sources for mount in mounts if not mount.on_host]:
        filters["volume"] = needs
    reading.not_applied([key for key in _NOT_APPLIED if key in document])
    with reading.key("privileged"):
        if in_docker or is_true(document.get("privileged")) or any(mount.on_host for mount in mounts):
            reading.note(
                "docker, privileged and a host's path need a whole machine (query --machine-kind vm,bare_metal)."
            )
    with reading.key("nodes"):
        size = document.get("nodes")
        nodes = machines(text(size.get("target") or size.get("min")) if isinstance(size, dict) else text(size))
    with reading.key("replicas"):
        replicas, most_replicas = (read(_range(document.get("replicas"))) for read in (machines, most_machines))
    with reading.key("max_duration"):
        max_hours = _hours(text(document.get("max_duration")))
    work = _work(reading, document)
    return RunFile(
        filters=cast(Filters, filters),
        name=words["name"],
        image=words["image"],
        template_id=words["template_id"],
        mounts=tuple(mounts),
        job=_rest(typed),
        work=work,
        notes=reading.notes,
        nodes=nodes,
        replicas=replicas or 1,
        most_replicas=most_replicas,
        max_hours=max_hours,
        native_keys=(
            *(key for key in _rest(typed) if key not in _WORK),
            *(f"the value of {name}" for name in work.by_name if read_env(document["env"])[name] is not None),
        ),
    )


def _hours(duration: str | None) -> float | None:
    """Return a duration in hours. dstack reads a bare number as seconds, and `off` as no limit."""
    if duration is None or duration.lower() in ("off", "false"):
        return None
    return parse_duration(float(duration) if duration.isdecimal() else duration).total_seconds() / 3600


def _work(reading: Reading, document: Document) -> Work:
    with reading.key("commands"):
        commands = texts(document.get("commands"))
    with reading.key("entrypoint"):
        try:
            entrypoint = shlex.split(text(document.get("entrypoint")) or "")
        except ValueError:
            raise UsageError("a quote is left open.") from None
    if commands and not entrypoint:
        with reading.key("shell"):
            default = "/bin/sh" if document.get("image") else "/bin/bash"
            entrypoint = [text(document.get("shell")) or default, "-c"]
        # In braces, a command may hold `;`, a comment or several lines, and may end with `&`.
        plain = re.compile(r"[^;#\n|]*[^;#\n|&]")
        commands = [" && ".join(command if plain.fullmatch(command) else f"{{ {command}\n}}" for command in commands)]
    with reading.key("env"):
        # Only dstack can fill in `${{ secrets.NAME }}`.
        env = {name: None if "${{" in (value or "") else value for name, value in read_env(document.get("env")).items()}
    ports = []
    for key in ("port", "ports"):
        with reading.key(key):
            ports += read_ports(document.get(key))
    return Work(entrypoint=tuple(entrypoint), arguments=tuple(commands), env=env, ports=tuple(ports))


def _resources(reading: Reading, resources: Any) -> dict[str, Any]:
    filters: dict[str, Any] = {}
    with reading.key("resources"):
        resources = mapping(resources, _RESOURCES)
    with reading.key("resources.cpu"):
        architecture, count = _cpu(resources.get("cpu"))
        # dstack takes a machine as x86 unless it is known to be Arm.
        reading.put(
            filters, "cpu_arch", NOT_ARM if CPU_ARCHITECTURES.get(architecture or "") == "x86" else architecture
        )
        reading.put(filters, "cpu", count)
    with reading.key("resources.memory"):
        reading.put(filters, "memory", _range(resources.get("memory")))
    with reading.key("resources.shm_size"):
        reading.put(filters, "shm_size", text(resources.get("shm_size")))
    with reading.key("resources.disk"):
        disk = resources.get("disk")
        sized = isinstance(disk, dict) and "size" in disk
        reading.put(filters, "disk", _range(mapping(disk, ("size",))["size"] if sized else disk))
    with reading.key("resources.gpu"):
        gpu = resources.get("gpu")
        spec = _gpu(mapping(gpu, _GPU)) if isinstance(gpu, dict) else ",".join(texts(gpu))
        reading.put(filters, "gpu", spec or ("0.." if gpu is None else "1.."))  # To dstack, no GPU is an optional one.
        if isinstance(gpu, dict):
            reading.put(filters, "total_gpu_memory", _range(gpu.get("total_memory")))
            reading.put(filters, "compute_capability", text(gpu.get("compute_capability")))
    return filters


def _cpu(cpu: Any) -> tuple[str | None, str | None]:
    """Return the CPU's architecture and count, from a text such as `x86:8..` or from keys."""
    if isinstance(cpu, dict) and cpu.keys() & {"arch", "count"}:
        architecture = text(mapping(cpu, ("arch", "count")).get("arch"))
        return architecture and architecture.lower(), _range(cpu.get("count"))
    parts = [part.strip() for part in (_range(cpu) or "").split(":")]
    architecture = next((part.lower() for part in parts if part.lower() in CPU_ARCHITECTURES), None)
    return architecture, ":".join(part for part in parts if part.lower() != architecture) or None


def _gpu(gpu: Mapping[str, Any]) -> str:
    memory = _range(gpu.get("memory"))
    if memory and not any(map(str.isalpha, memory)):  # Among the other parts, only its unit marks it as memory.
        memory = "..".join(end and f"{end}GB" for end in memory.replace("+", "..").split(".."))
    parts = [text(gpu.get("vendor")), ",".join(texts(gpu.get("name"))), memory, _range(gpu.get("count"))]
    return ":".join(filter(None, parts))


def _fit_the_default_image(filters: dict[str, Any]) -> None:
    """Add the needs of dstack's default image, which are x86, and NVIDIA unless a model or a vendor is named."""
    filters.setdefault("cpu_arch", NOT_ARM)
    choice = parse_gpu_spec(filters["gpu"])[0]
    if not (choice.name or choice.vendor or (choice.count and choice.count.high == 0)):
        filters["gpu"] = f"nvidia:{filters['gpu']}"


def _mounts(reading: Reading, volumes: Any, volume_id: str | None, data_center: str | None) -> list[Mount]:
    mounts = []
    for index, entry in enumerate(items(volumes)):
        with reading.key(f"volumes[{index}]"):
            mounts.append(_mount(entry))
    if not volume_id:
        return mounts
    with reading.key("network_volume_id"):
        known = [volume for volume in reading.registry.all().values() if volume.volume_id == volume_id]
        if known and data_center and known[0].region.lower() != data_center.lower():
            raise UsageError(f"{volume_id} is registered in {known[0].region}, but data_center_id is {data_center}.")
        if any(volume.name in mount.sources for volume in known for mount in mounts):
            return mounts
        if not known and not data_center:
            raise UsageError(f"where is {volume_id}? Add data_center_id, or register it with `catalog volume`.")
        inline = Volume(name=volume_id, backend="runpod", region=data_center or "", volume_id=volume_id)
        return [*mounts, Mount((known[0] if known else inline,), None)]


def _mount(entry: Any) -> Mount:
    if not isinstance(entry, dict):
        return parse_mount(text(entry) or "")
    entry = mapping(entry, ("name", "instance_path", "path", "optional"))
    sources, path = texts(entry.get("name") or entry.get("instance_path")), text(entry.get("path"))
    if not sources or not path or not path.startswith("/"):
        raise UsageError("a volume needs a name and an absolute path, as in {name: my-volume, path: /data}.")
    return Mount(tuple(sources), path, is_true(entry.get("optional")))


def _range(value: Any) -> str | None:
    if isinstance(value, dict):
        ends = mapping(value, ("min", "max"))
        return f"{text(ends.get('min')) or ''}..{text(ends.get('max')) or ''}"
    return text(value)
