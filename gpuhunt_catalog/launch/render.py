"""This module writes the settings that launch an offer, for any target."""

import os
import posixpath
import re
from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass, replace

from ..catalog.plan.job import whole_number
from ..model.errors import UsageError, did_you_mean
from ..model.fees import largest_disk
from ..model.listing import UNRENTABLE
from ..model.offer import Offer, can_be_rented
from ..model.providers import provider_name
from ..query.filters import flag
from ..query.ranges import parse_size
from ..query.values import cuda_version, read_version
from ..settings import load_settings
from ..store.volumes import Registry
from . import containers
from .akash import akash
from .dstack import dstack
from .dstack_backends import BACKENDS
from .job import DEFAULT_PATH, Job
from .runfiles.detect import read_run_file
from .runfiles.mounts import parse_mount
from .runfiles.run_file import RunFile
from .runfiles.work import Work, with_options
from .runpod import runpod
from .sizes import least_sizes
from .skypilot import skypilot
from .vastai import vastai


@dataclass(frozen=True)
class Target:
    """A target is a launcher, with the parts of a job that its settings can express."""

    write: Callable[[Job], str]
    # This lists what the settings can express: disk, shm, cuda, nodes, replicas, volume_size or "own keys".
    holds: tuple[str, ...] = ()
    rents: bool = True  # If false, the target runs on a machine that was rented in some other way.


# The launchers stand in the order of preference.
TARGETS = {
    "runpod": Target(runpod, ("disk", "cuda")),
    "vastai": Target(vastai, ("disk", "cuda")),
    "akash": Target(akash, ("disk", "nodes", "replicas", "volume_size", "shm")),
    "dstack": Target(dstack, ("disk", "nodes", "shm", "own keys")),
    "skypilot": Target(skypilot, ("disk", "nodes", "own keys")),
    "docker": Target(containers.docker, ("shm",), rents=False),
    "podman": Target(containers.podman, ("shm",), rents=False),
    "apptainer": Target(containers.apptainer, rents=False),
    "kubernetes": Target(containers.kubernetes, ("disk", "shm"), rents=False),
}
# Without these keys of a run file, the job would lack its code, its data or its machine image.
_ESSENTIAL_KEYS = ("workdir", "file_mounts", "volumes", "volume_mounts", "image_id", "files", "repos", "registry_auth")
_COUNTS = ("nodes", "num_nodes", "replicas")
_DEFAULT_VOLUME_SIZE = "100GB"
_FILLED_IN_BY_ITS_TOOL = re.compile(r"\$\{\{.{0,80}?\}\}|\b(?:DSTACK|SKYPILOT)_[A-Z_]+")


def render(
    offer: Offer,
    target: str,
    *,
    image: str | None = None,
    model: str | None = None,
    context: int | str | None = None,
    batch: int | str | None = None,
    quantization: str | None = None,
    shm_size: str | float | None = None,
    volume: str | Sequence[str] | None = None,
    volume_size: str | float = _DEFAULT_VOLUME_SIZE,
    disk: str | float | None = None,
    cuda: str | float | None = None,
    template_id: str | None = None,
    name: str | None = None,
    env: str | Sequence[str] | None = None,
    port: str | int | Sequence[str | int] | None = None,
    command: str | Sequence[str] | None = None,
    nodes: int | str | None = None,
    file: str | os.PathLike[str] | RunFile | None = None,
    group: str | None = None,
    config: str | os.PathLike[str] | None = None,
    warn: Callable[[str], object] = lambda text: None,
) -> str:
    """Return the JSON, the YAML or the shell command that starts a job on this very offer.

    Each `volume` is `NAME:/path`, and each `env` is `NAME=value` or `NAME`. The arguments override `file`.
    """
    if not isinstance(offer, Offer):
        raise UsageError("`render` takes an Offer. For an id, `catalog.get(id)` gives it.")
    if target not in TARGETS:
        raise UsageError(
            f'No target is called "{target}".' + (did_you_mean(target, TARGETS) or f" Use {', '.join(TARGETS)}.")
        )
    if template_id and target != "runpod":
        raise UsageError("--template-id is RunPod's, and goes only with --for runpod.")
    if group and not file:
        raise UsageError("--group picks one of a file's groups, and needs -f.")
    settings, holds = load_settings(config=config), TARGETS[target].holds
    if not isinstance(run := file or RunFile(filters={}), RunFile):
        run = read_run_file(run, config=config, group=group)
    file = run.path
    if TARGETS[target].rents:
        check_rentable(offer)
    is_own = run.kind == target and "own keys" in holds
    if run.unlike_groups and not is_own:
        raise UsageError(
            f"{file} has parts that do different work. Pick one with --group: {', '.join(run.unlike_groups)}."
        )
    shm_size = run.filters.get("shm_size") if shm_size is None else shm_size
    work, least = with_options(Work(), env, port, command), {} if disk is None else {"disk": _disk_size(disk)}
    machines = run.nodes if nodes is None else whole_number(nodes, "--nodes")
    given = {"disk": disk is not None, "cuda": cuda is not None, "volume_size": volume_size != _DEFAULT_VOLUME_SIZE}
    if model is not None:
        from ..query.models import LEAST_CUDA
        from .vllm import PORT, SECRETS, serving

        if file or template_id or work.entrypoint:
            raise UsageError(
                "--model is the whole job. Give it no file, template or program. Flags for vLLM may follow --."
            )
        options = {"model": model, "context": context, "batch": batch, "quantization": quantization}
        vllm = serving(offer, options, machines, warn)
        if not image and vllm.cuda and (read_version(offer.cuda_version or "") or LEAST_CUDA) < LEAST_CUDA:
            raise UsageError(
                f"vLLM's image needs CUDA {vllm.cuda}, and this offer's hosts run {offer.cuda_version}. "
                "Choose another offer, or give an older vLLM as --image."
            )
        cuda = cuda or (vllm.cuda if "cuda" in holds and not image else None)
        image, command = image or vllm.image, [*vllm.command, *work.arguments]
        env = [*SECRETS, *([env] if isinstance(env, str) else env or ())]
        port = [PORT, *(f"{own.outside}:{own.inside}" for own in work.ports)]
        least = {"disk": max(least.get("disk", 0), vllm.disk)}
        if shm_size is None and "shm" in holds and (offer.shared_memory or not TARGETS[target].rents):
            shm_size = vllm.shm_size
    elif any((context, batch, quantization)):
        raise UsageError("--context, --batch and --quantization describe the work of a model. Give --model too.")
    registry = Registry(settings.volumes_path())
    job = Job(
        offer=_as_its_clouds_own(offer),
        name=name or run.name or f"gpu-{offer.id}",
        image=image or run.image,
        template_id=template_id or run.template_id,
        shm_size=parse_size(shm_size or 0, "size of shared memory") or None,
        mounts=tuple(map(parse_mount, [volume] if isinstance(volume, str) else volume)) if volume else run.mounts,
        volume_size=parse_size(volume_size, "size of a volume"),
        least=least_sizes(offer, run.filters, registry.get) | least,
        cuda=None if cuda is None else "{}.{}".format(*cuda_version(cuda)),
        work=with_options(run.work, env, port, command),
        nodes=machines,
        replicas=run.replicas,
        rest=run.job if is_own else {},
        added=with_options(Work(), env, port, command),
        machine_images=run.machine_images if is_own and not image else (),
        warn=warn,
        registry=registry,
        overrides=settings.launch,
    )
    _check(job)
    for note in run.notes:
        warn(note)
    text = TARGETS[target].write(job)
    lost = [flag(option) for option in given if given[option] and option not in holds]
    if run.template_id and target != "runpod":
        lost.append("template_id")
    if not is_own:
        lost += [key for key in run.native_keys if key not in _COUNTS]
        if unset := dict.fromkeys(_FILLED_IN_BY_ITS_TOOL.findall(" ".join(run.work.words))):
            warn(f"the commands use {', '.join(unset)}, which {target} will not fill in.")
    if lost:
        warn(f"not carried to {target}: {', '.join(lost)}.")
    machines = job.nodes * job.replicas
    if machines > (
        started := (job.nodes if "nodes" in holds else 1) * (job.replicas if is_own or "replicas" in holds else 1)
    ):
        warn(f"the job has {machines} machines, and this launches {'one' if started == 1 else started}.")
    return text


def check_rentable(offer: Offer) -> None:
    """Raise if an offer is retired or cannot be rented."""
    if not can_be_rented(offer):
        why = "retired" if offer.retired else f"flagged {' and '.join(sorted(UNRENTABLE & {*offer.flags}))}"
        raise UsageError(f"This offer cannot be rented, since it is {why}.")


def losses(run: RunFile, target: str, nodes: int) -> Iterator[str]:
    """Yield a sentence for each thing that a job cannot run without, and that a target would drop."""
    holds = TARGETS[target].holds
    if nodes > 1 and "nodes" not in holds:
        yield f"no launcher joins {nodes} machines of this offer, so the command starts one."
    if run.kind != target or "own keys" not in holds:
        if lost := [key for key in run.native_keys if key in _ESSENTIAL_KEYS]:
            yield f"the command leaves out the file's {' and '.join(lost)}."
        if unset := dict.fromkeys(_FILLED_IN_BY_ITS_TOOL.findall(" ".join(run.work.words))):
            yield f"the command does not fill in {', '.join(unset)}."


def _as_its_clouds_own(offer: Offer) -> Offer:
    """Return the offer under its cloud's own name, so that an import such as `aws-2025` is launched on `aws`."""
    cloud = provider_name(offer.provider.partition("-")[0])
    is_renamed = "-" in offer.provider and offer.cloud in (None, cloud) and cloud in (*BACKENDS, "akash")
    return replace(offer, provider=cloud) if is_renamed else offer


def _disk_size(disk: str | float) -> float:
    size = parse_size(str(disk).removesuffix("..").removesuffix("+"), "size of a disk")
    if not size:
        raise UsageError("A disk's size must be above 0.")
    return size


def _check(job: Job) -> None:
    offer = job.offer
    if job.image and job.image.startswith("-"):
        raise UsageError(f'"{job.image}" is not an image: it would be read as a flag.')
    if job.shm_size and offer.memory and job.shm_size > offer.memory:
        raise UsageError(f"{job.shm_size:g} GB of shared memory is more than this offer's {offer.memory:g} GB of RAM.")
    if not job.volume_size:
        raise UsageError("A volume's size must be above 0.")
    paths = [posixpath.normpath(mount.path or DEFAULT_PATH) for mount in job.mounts]
    if job.shm_size:
        paths.append("/dev/shm")
    for path in paths:
        if paths.count(path) > 1:
            raise UsageError(f"Two things cannot be mounted at {path}.")
    if job.cuda and offer.gpu_vendor != "nvidia":
        raise UsageError("--cuda is for NVIDIA's GPUs, and this offer has none.")
    if job.cuda and (known := read_version(offer.cuda_version or "")) and known < cuda_version(job.cuda):
        job.warn(f"when last checked, no free host of this offer ran a CUDA newer than {offer.cuda_version}.")
    if job.least.get("disk", 0) > (most := largest_disk(offer.fee_details, offer.cpu)):
        raise UsageError(f"This offer can have at most {most:g} GB of disk, not {job.least['disk']:g} GB.")
    if offer.disk_size and job.least.get("disk", 0) > offer.disk_size:
        job.warn(f"this offer's disk is {offer.disk_size:g} GB, less than the {job.least['disk']:g} GB asked for.")
