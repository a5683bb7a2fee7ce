"""This module writes the settings for container engines and Kubernetes, for a machine that is already rented."""

import math
import re
import shlex
from typing import Any

from ..model.errors import UsageError, did_you_mean
from ..model.gpus import parse_gpu
from .job import Job, present, size_text, to_yaml

_AMD_DEVICES = ["--device", "/dev/kfd", "--device", "/dev/dri"]
# This maps an engine and a GPU vendor to flags, or for Kubernetes to the resource's name. `[launch.ENGINE]` in the
# configuration overrides it.
GPU_FLAGS = {
    "docker": {"nvidia": ["--gpus", "all"], "amd": [*_AMD_DEVICES, "--group-add", "video"]},
    "podman": {"nvidia": ["--device", "nvidia.com/gpu=all", "--security-opt=label=disable"], "amd": _AMD_DEVICES},
    "apptainer": {"nvidia": ["--nv"], "amd": ["--rocm"]},
    "kubernetes": {"nvidia": ["nvidia.com/gpu"], "amd": ["amd.com/gpu"]},
}

# What NVIDIA's driver calls each card, from which its Kubernetes labels are made.
_PRODUCTS = (
    *("NVIDIA A100 80GB PCIe", "NVIDIA A100-SXM4-40GB", "NVIDIA A100-SXM4-80GB", "NVIDIA H100 80GB HBM3"),
    *("NVIDIA H100 PCIe", "NVIDIA H100 NVL", "NVIDIA H200", "NVIDIA H200 NVL", "NVIDIA B200", "NVIDIA A10"),
    *("NVIDIA A10G", "NVIDIA A40", "NVIDIA L4", "NVIDIA L40", "NVIDIA L40S", "NVIDIA RTX A6000", "Tesla T4"),
    *("NVIDIA RTX 6000 Ada Generation", "NVIDIA GeForce RTX 4090", "NVIDIA GeForce RTX 5090"),
    *("Tesla V100-SXM2-16GB", "Tesla V100-SXM2-32GB", "NVIDIA RTX PRO 6000 Blackwell Server Edition"),
)
_REQUESTS = {"cpu": "cpu", "memory": "memory", "disk": "ephemeral-storage"}
_NAMED_BY_THE_DRIVER = ("runpod",)  # The providers whose instance names are such products.


def gpu_flags(job: Job, engine: str) -> list[str]:
    """Return the flags that give a container the offer's GPUs."""
    for name in job.overrides.keys() - GPU_FLAGS.keys():
        raise UsageError(f'The configuration has an unknown key "launch.{name}".{did_you_mean(name, GPU_FLAGS)}')
    if not job.offer.gpu_count:
        return []
    vendor = job.offer.gpu_vendor or "unknown"
    flags = {**GPU_FLAGS[engine], **job.overrides.get(engine, {})}.get(vendor)
    if flags is None:
        raise UsageError(
            f"No {engine} flags are known for {vendor} GPUs. Set {vendor} = [...] under [launch.{engine}]."
        )
    return [flag.replace("{count}", str(math.ceil(job.offer.gpu_count))) for flag in flags]


def docker(job: Job, engine: str = "docker") -> str:
    """Return the command that runs a job with Docker, or with an engine that takes the same flags."""
    words = [engine, "run", "--rm", *gpu_flags(job, engine)]
    if job.shm_size:
        words += ["--shm-size", size_text(job.shm_size, "g", "m")]
    work = job.work
    for name, value in work.env.items():
        words += ["--env", name if value is None else f"{name}={value}"]
    for port in work.ports:
        words += ["--publish", f"{port.outside}:{port.inside}" + ("/udp" if port.udp else "")]
    job.warn_of_open_ports()
    if work.entrypoint:
        words += ["--entrypoint", work.entrypoint[0]]
    words += _mount_flags(job, engine, "--volume", separators=":")
    return _command(job, words, job.image, [*work.entrypoint[1:], *work.arguments])


def podman(job: Job) -> str:
    """Return the command that runs a job with Podman."""
    return docker(job, "podman")


def apptainer(job: Job) -> str:
    """Return the command for Apptainer.

    The container shares the host's /dev/shm, network and variables, so those need no flag.
    """
    image, work = job.image, job.work
    if image and "://" not in image and not image.endswith(".sif"):
        image = f"docker://{image}"
    values = [f"APPTAINERENV_{name}={value}" for name, value in work.env.items() if value is not None]
    words = ["env", *values] if values else []
    words += ["apptainer", "exec" if work.entrypoint else "run", *gpu_flags(job, "apptainer")]
    if values or work.words:
        words.append("--no-eval")  # It would otherwise run a `$(...)` in either.
    for port in work.ports:
        if port.inside != port.outside:
            job.warn(f"apptainer maps no ports: the job listens on {port.inside}, not {port.outside}.")
    words += _mount_flags(job, "apptainer", "--bind", separators=":,")
    return _command(job, words, image, work.words)


def _mount_flags(job: Job, engine: str, flag: str, separators: str) -> list[str]:
    words = []
    for source, path, on_host in job.named_mounts():
        if not on_host:
            job.warn(
                f'{engine} cannot attach a cloud\'s volume, and takes "{source}" for one of its own. '
                "Once yours is mounted on the machine, give its path there."
            )
        if set(source + path) & set(separators):
            raise UsageError(f"{engine} would split the mount {source}:{path} at its {' or '.join(separators)}.")
        words += [flag, f"{source}:{path}"]
    return words


def _command(job: Job, words: list[str], image: str | None, arguments: list[str]) -> str:
    if image:
        return shlex.join([*words, image, *arguments]) + "\n"
    if arguments:
        job.warn("the command has IMAGE in place of an image. Give --image.")
        return shlex.join([*words, "IMAGE", *arguments]) + "\n"
    job.warn("the command needs an image at its end. Give --image.")
    return shlex.join(words) + "\n"


def kubernetes(job: Job) -> str:
    """Return a Pod that runs the job."""
    job.check_name("Kubernetes", r"[a-z0-9]([a-z0-9.-]*[a-z0-9])?")
    mounts: list[tuple[str, str, dict[str, Any]]] = [
        (
            f"volume-{number}",
            path,
            {"hostPath": {"path": source}} if on_host else {"persistentVolumeClaim": {"claimName": source}},
        )
        for number, (source, path, on_host) in enumerate(job.named_mounts(), 1)
    ]
    if job.shm_size:
        shared = {"emptyDir": {"medium": "Memory", "sizeLimit": size_text(job.shm_size, "Gi", "Mi")}}
        mounts.append(("shm", "/dev/shm", shared))
    if not job.image:
        job.warn("the Pod has IMAGE in place of an image. Give --image.")
    work = job.work
    if work.by_name:
        job.warn(f"the Pod reads these from a Secret called {job.name}, which must exist: {', '.join(work.by_name)}.")
    container = present(
        name="main",
        image=job.image or "IMAGE",
        command=list(map(_unexpanded, work.entrypoint)),
        args=list(map(_unexpanded, work.arguments)),
        env=[_variable(job, name, value) for name, value in work.env.items()],
        ports=[present(containerPort=port.inside, protocol="UDP" if port.udp else None) for port in work.ports],
        resources=present(
            requests={
                _REQUESTS[name]: f"{size:g}" if name == "cpu" else size_text(size, "Gi", "Mi")
                for name, size in job.least.items()
            },
            limits=dict.fromkeys(gpu_flags(job, "kubernetes"), math.ceil(job.offer.gpu_count)),
        ),
        volumeMounts=[{"name": name, "mountPath": path} for name, path, _ in mounts],
    )
    spec = present(
        restartPolicy="Never",
        nodeSelector=_node_selector(job),
        containers=[container],
        volumes=[{"name": name, **source} for name, _, source in mounts],
    )
    return to_yaml({"apiVersion": "v1", "kind": "Pod", "metadata": {"name": job.name}, "spec": spec})


def _unexpanded(text: str) -> str:
    """Escape a text, because Kubernetes would expand `$(NAME)` and shorten `$$`."""
    return re.sub(r"\$(?=[$(])", "$$", text)


def _variable(job: Job, name: str, value: str | None) -> dict[str, Any]:
    if value is None:
        return {"name": name, "valueFrom": {"secretKeyRef": {"name": job.name, "key": name}}}
    return {"name": name, "value": _unexpanded(value)}


def _node_selector(job: Job) -> dict[str, str]:
    """Select nodes by the card where its label is certain, and otherwise by the machine's type."""
    offer = job.offer
    for product in _PRODUCTS if offer.gpu_count >= 1 else ():
        card = parse_gpu(product, form="SXM")
        if card and (card.name, card.variant, card.memory) == (offer.gpu_name, offer.gpu_variant, offer.gpu_memory):
            return {"nvidia.com/gpu.product": product.replace(" ", "-")}
    if offer.provider in _NAMED_BY_THE_DRIVER and offer.gpu_vendor == "nvidia":
        return {"nvidia.com/gpu.product": offer.instance_name.replace(" ", "-")}
    return {"node.kubernetes.io/instance-type": offer.instance_name.replace(" ", "-")}
