"""The settings that launch an offer."""

import os
import posixpath
from collections.abc import Callable, Sequence

from ..model.errors import UsageError, did_you_mean
from ..model.offer import Offer
from ..query.ranges import match_range, parse_size
from ..settings import load_settings
from ..store.volumes import Registry
from . import containers
from .akash import akash
from .dstack import dstack
from .job import DEFAULT_PATH, Job
from .mounts import parse_mount
from .run_file import RunFile, read_run_file
from .runpod import runpod

TARGETS: dict[str, Callable[[Job], str]] = {
    "runpod": runpod,
    "akash": akash,
    "dstack": dstack,
    "docker": containers.docker,
    "podman": containers.podman,
    "apptainer": containers.apptainer,
    "kubernetes": containers.kubernetes,
}


def render(
    offer: Offer,
    target: str,
    *,
    image: str | None = None,
    shm_size: str | float | None = None,
    volume: str | Sequence[str] | None = None,
    volume_size: str | float = "100GB",
    template_id: str | None = None,
    name: str | None = None,
    file: str | os.PathLike[str] | None = None,
    config: str | os.PathLike[str] | None = None,
    warn: Callable[[str], object] = lambda text: None,
) -> str:
    """JSON, YAML or a shell command, as the target takes. Each `volume` is `NAME:/path`. Arguments override `file`."""
    if not isinstance(offer, Offer):
        raise UsageError("`render` takes an Offer. For an id, `catalog.get(id)` gives it.")
    if target not in TARGETS:
        raise UsageError(
            f'No target is called "{target}".' + (did_you_mean(target, TARGETS) or f" Use {', '.join(TARGETS)}.")
        )
    if template_id and target != "runpod":
        raise UsageError("--template-id is RunPod's, and goes only with --for runpod.")
    settings = load_settings(config=config)
    run = read_run_file(file, config=config) if file else RunFile(filters={})
    shm_size = run.filters.get("shm_size") if shm_size is None else shm_size
    ranges = {key: match_range(str(run.filters.get(key)).rpartition(":")[2]) for key in ("cpu", "memory", "disk")}
    job = Job(
        offer=offer,
        name=name or run.name or f"gpu-{offer.id}",
        image=image or run.image,
        template_id=template_id or run.template_id,
        shm_size=parse_size(shm_size or 0, "size of shared memory") or None,
        mounts=tuple(map(parse_mount, [volume] if isinstance(volume, str) else volume)) if volume else run.mounts,
        volume_size=parse_size(volume_size, "size of a volume"),
        least={key: found[0].low for key, found in ranges.items() if found and found[0].low > 0},
        rest=run.job,
        warn=warn,
        registry=Registry(settings.volumes_path()),
        overrides=settings.launch,
    )
    _check(job)
    for note in run.notes:
        warn(note)
    return TARGETS[target](job)


def _check(job: Job) -> None:
    if job.image and job.image.startswith("-"):
        raise UsageError(f'"{job.image}" is no image: it would be read as a flag.')
    if job.shm_size and job.offer.memory and job.shm_size > job.offer.memory:
        raise UsageError(
            f"{job.shm_size:g} GB of shared memory is more than this offer's {job.offer.memory:g} GB of RAM."
        )
    if not job.volume_size:
        raise UsageError("A volume's size must be above 0.")
    paths = [posixpath.normpath(mount.path or DEFAULT_PATH) for mount in job.mounts] + ["/dev/shm"] * bool(job.shm_size)
    for path in (path for path in paths if paths.count(path) > 1):
        raise UsageError(f"Two things cannot be mounted at {path}.")
