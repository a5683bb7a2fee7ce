"""What a dstack configuration says of where, and on what, a job should run."""

import os
from collections.abc import Iterator, Mapping
from contextlib import contextmanager
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any, cast

from ..model.errors import UsageError, did_you_mean, misspelled
from ..model.providers import provider_name
from ..model.volumes import Volume
from ..query.filters import Filters, Question
from ..settings import load_settings
from ..store.volumes import Registry
from .documents import read_yaml
from .mounts import Mount, parse_mount

_SPOT = {"spot": True, "on-demand": False, "auto": None}
_RESOURCES = ("cpu", "memory", "shm_size", "gpu", "disk")
_GPU = ("vendor", "name", "count", "memory", "total_memory", "compute_capability")
_READ = (
    "resources",
    "backends",
    "regions",
    "spot_policy",
    "max_price",
    "volumes",
    "data_center_id",
    "network_volume_id",
)
_NOT_APPLIED = ("availability_zones", "instance_types")
# dstack's backends that no catalog covers.
_OWN_HARDWARE = ("kubernetes", "remote", "slurm", "dstack", "amddevcloud", "crusoe", "cudo", "tensordock")


@dataclass(frozen=True, kw_only=True)
class RunFile:
    filters: Filters  # For `Catalog.query(**filters)`.
    name: str | None = None
    image: str | None = None
    template_id: str | None = None
    mounts: tuple[Mount, ...] = ()
    job: Mapping[str, Any] = field(default_factory=dict)  # Its other keys, such as `commands`, as YAML has them.
    notes: tuple[str, ...] = ()  # What concerns placement and was not applied.


def read_run_file(path: str | os.PathLike[str], *, config: str | os.PathLike[str] | None = None) -> RunFile:
    reading = _Reading(Path(path), Registry(load_settings(config=config).volumes_path()))
    return reading.run_file(*read_yaml(Path(path)))


class _Reading:
    def __init__(self, path: Path, registry: Registry) -> None:
        self._path = path
        self._registry = registry
        self._filters: dict[str, Any] = {}
        self._notes: list[str] = []

    def run_file(self, document: Mapping[Any, Any], typed: Mapping[Any, Any]) -> RunFile:
        texts = {}
        for key in ("name", "image", "template_id", "data_center_id", "network_volume_id", "spot_policy"):
            with self._key(key):
                texts[key] = _text(document.get(key))
        self._resources(document.get("resources"))
        self._place(document, texts["data_center_id"], any(texts[key] for key in ("template_id", "network_volume_id")))
        with self._key("spot_policy"):
            policy = (texts["spot_policy"] or "on-demand").lower().replace("_", "-")  # dstack's default.
            if policy not in _SPOT:
                raise UsageError(f'"{policy}" is none of {", ".join(_SPOT)}.')
            self._set("spot", _SPOT[policy])
        with self._key("max_price"):
            self._set("max_price", _text(document.get("max_price")))
        mounts = self._mounts(document.get("volumes"), texts["network_volume_id"], texts["data_center_id"])
        if needs := [mount.sources for mount in mounts if not mount.on_host]:
            self._filters["volume"] = needs
        for key in (key for key in document if isinstance(key, str) and key not in _READ):
            if key in _NOT_APPLIED:
                self._notes.append(f"{self._path}: {key} is not applied.")
            elif meant := misspelled(key.replace("-", "_"), (*_READ, *_RESOURCES)):
                where = "under resources" if meant in _RESOURCES else f"as {meant}"
                self._notes.append(f"{self._path}: {key} is ignored. It would be read {where}.")
        return RunFile(
            filters=cast(Filters, self._filters),
            name=texts["name"],
            image=texts["image"],
            template_id=texts["template_id"],
            mounts=tuple(mounts),
            job={key: value for key, value in typed.items() if key not in (*_READ, *_NOT_APPLIED, *texts)},
            notes=tuple(self._notes),
        )

    @contextmanager
    def _key(self, key: str) -> Iterator[None]:
        try:
            yield
        except UsageError as error:
            raise UsageError(f"{self._path}, {key}: {error}") from None

    def _set(self, name: str, value: Any) -> None:
        if value is not None:
            Question({name: value}, self._registry.get)  # Parsed here, so that a fault is named with its key.
            self._filters[name] = value

    def _resources(self, resources: Any) -> None:
        with self._key("resources"):
            resources = _mapping(resources, _RESOURCES)
        with self._key("resources.cpu"):
            cpu = resources.get("cpu")
            if isinstance(cpu, dict) and cpu.keys() & {"arch", "count"}:
                self._set("cpu_arch", _text(_mapping(cpu, ("arch", "count")).get("arch")))
                cpu = cpu.get("count")
            self._set("cpu", _range(cpu))
        with self._key("resources.memory"):
            self._set("memory", _range(resources.get("memory")))
        with self._key("resources.shm_size"):
            self._set("shm_size", _text(resources.get("shm_size")))
        with self._key("resources.disk"):
            disk = resources.get("disk")
            sized = isinstance(disk, dict) and "size" in disk
            self._set("disk", _range(_mapping(disk, ("size",))["size"] if sized else disk))
        with self._key("resources.gpu"):
            gpu = resources.get("gpu")
            spec = self._gpu(_mapping(gpu, _GPU)) if isinstance(gpu, dict) else ",".join(_texts(gpu) or ())
            self._set("gpu", spec or ("0.." if gpu is None else "1.."))  # To dstack, no GPU means an optional one.
            if isinstance(gpu, dict):
                self._set("total_gpu_memory", _range(gpu.get("total_memory")))
                self._set("compute_capability", _text(gpu.get("compute_capability")))

    def _gpu(self, gpu: Mapping[str, Any]) -> str:
        memory = _range(gpu.get("memory"))
        if memory and not any(map(str.isalpha, memory)):  # Among the other parts, only its unit marks it as memory.
            memory = "..".join(end and f"{end}GB" for end in memory.replace("+", "..").split(".."))
        parts = [_text(gpu.get("vendor")), ",".join(_texts(gpu.get("name")) or ()), memory, _range(gpu.get("count"))]
        return ":".join(filter(None, parts))

    def _place(self, document: Mapping[Any, Any], data_center: str | None, on_runpod: bool) -> None:
        with self._key("regions"):
            regions = _texts(document.get("regions"))
            if data_center and regions and data_center.lower() not in map(str.lower, regions):
                raise UsageError(f"data_center_id is {data_center}, which is not among them. Leave out one of the two.")
            self._set("region", [data_center] if data_center else regions or None)
        with self._key("backends"):
            named = [provider_name(name) for name in _texts(document.get("backends")) or ()]
            backends = [name for name in named if name not in _OWN_HARDWARE]
            if backends != named:
                self._notes.append(f"{self._path}: no scraper covers {', '.join(sorted({*named} - {*backends}))}.")
            if data_center or on_runpod:
                if named and "runpod" not in named:
                    raise UsageError("runpod is not among them, and only it has data_center_id and its other ids.")
                named = backends = ["runpod"]
            self._set("provider", backends if named else None)

    def _mounts(self, volumes: Any, volume_id: str | None, data_center: str | None) -> list[Mount]:
        mounts = []
        for index, entry in enumerate(volumes if isinstance(volumes, list) else [volumes] if volumes else []):
            with self._key(f"volumes[{index}]"):
                mounts.append(_mount(entry))
        if not volume_id:
            return mounts
        with self._key("network_volume_id"):
            known = [each for each in self._registry.all().values() if each.volume_id == volume_id]
            if known and data_center and known[0].region.lower() != data_center.lower():
                raise UsageError(
                    f"{volume_id} is registered in {known[0].region}, but data_center_id is {data_center}."
                )
            if any(each.name in mount.sources for each in known for mount in mounts):
                return mounts
            if not known and not data_center:
                raise UsageError(f"where is {volume_id}? Add data_center_id, or register it with `catalog volume`.")
            inline = Volume(name=volume_id, backend="runpod", region=data_center or "", volume_id=volume_id)
            return [*mounts, Mount((known[0] if known else inline,), None)]


def _mount(entry: Any) -> Mount:
    if not isinstance(entry, dict):
        return parse_mount(_text(entry) or "")
    entry = _mapping(entry, ("name", "instance_path", "path", "optional"))
    sources, path = _texts(entry.get("name") or entry.get("instance_path")), _text(entry.get("path"))
    if not sources or not path or not path.startswith("/"):
        raise UsageError("a volume needs a name and an absolute path, as in {name: my-volume, path: /data}.")
    return Mount(tuple(sources), path)


def _text(value: Any) -> str | None:
    if isinstance(value, dict | list):
        raise UsageError(f"one value is expected, not a {'list' if isinstance(value, list) else 'mapping'}.")
    return None if value is None else str(value).strip() or None


def _texts(value: Any) -> list[str] | None:
    return None if value is None else list(filter(None, map(_text, value if isinstance(value, list) else [value])))


def _range(value: Any) -> str | None:
    if isinstance(value, dict):
        ends = _mapping(value, ("min", "max"))
        return f"{_text(ends.get('min')) or ''}..{_text(ends.get('max')) or ''}"
    return _text(value)


def _mapping(value: Any, keys: tuple[str, ...]) -> Mapping[str, Any]:
    if not isinstance(value, dict | None):
        raise UsageError(f"keys are expected here: {', '.join(keys)}.")
    for key in (key for key in value or () if key not in keys):
        raise UsageError(f'unknown key "{key}".' + (did_you_mean(str(key), keys) or f" It takes {', '.join(keys)}."))
    return value or {}
