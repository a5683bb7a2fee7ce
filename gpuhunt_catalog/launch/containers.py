"""Launch settings for a machine that is already rented: container engines and Kubernetes."""

import math
import shlex
from typing import Any

from ..model.errors import UsageError, did_you_mean
from ..model.gpus import parse_gpu
from .job import Job, present, size_text, to_yaml

_AMD_DEVICES = ["--device", "/dev/kfd", "--device", "/dev/dri"]
# Engine -> GPU vendor -> flags, or for Kubernetes the resource's name. `[launch.ENGINE]` in the configuration wins.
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
_NAMED_BY_THE_DRIVER = ("runpod",)  # The providers whose instance names are such products.


def gpu_flags(job: Job, engine: str) -> list[str]:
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
    words = [engine, "run", "--rm", *gpu_flags(job, engine)]
    if job.shm_size:
        words += ["--shm-size", size_text(job.shm_size, "g", "m")]
    return _command(words, "--volume", job, job.image, separators=":")


def podman(job: Job) -> str:
    return docker(job, "podman")


def apptainer(job: Job) -> str:
    """It needs no flag for shared memory: the container has the host's /dev/shm."""
    image = job.image
    if image and "://" not in image and not image.endswith(".sif"):
        image = f"docker://{image}"
    return _command(["apptainer", "run", *gpu_flags(job, "apptainer")], "--bind", job, image, separators=":,")


def _command(words: list[str], mount_flag: str, job: Job, image: str | None, separators: str) -> str:
    for source, path, on_host in job.named_mounts():
        if not on_host:
            job.warn(
                f'{words[0]} cannot attach a cloud\'s volume, and takes "{source}" for one of its own. '
                "Once yours is mounted on the machine, give its path there."
            )
        if set(source + path) & set(separators):
            raise UsageError(f"{words[0]} would split the mount {source}:{path} at its {' or '.join(separators)}.")
        words += [mount_flag, f"{source}:{path}"]
    if not image:
        job.warn("the command needs an image at its end. Give --image.")
    return shlex.join([*words, image] if image else words) + "\n"


def kubernetes(job: Job) -> str:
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
    container = present(
        name="main",
        image=job.image or "IMAGE",
        resources=present(limits=dict.fromkeys(gpu_flags(job, "kubernetes"), math.ceil(job.offer.gpu_count))),
        volumeMounts=[{"name": name, "mountPath": path} for name, path, _ in mounts],
    )
    spec = present(
        restartPolicy="Never",
        nodeSelector=_node_selector(job),
        containers=[container],
        volumes=[{"name": name, **source} for name, _, source in mounts],
    )
    return to_yaml({"apiVersion": "v1", "kind": "Pod", "metadata": {"name": job.name}, "spec": spec})


def _node_selector(job: Job) -> dict[str, str]:
    """By the card where its label is certain, and otherwise by the machine's type."""
    offer = job.offer
    for product in _PRODUCTS if offer.gpu_count >= 1 else ():
        card = parse_gpu(product, form="SXM")
        if card and (card.name, card.variant, card.memory) == (offer.gpu_name, offer.gpu_variant, offer.gpu_memory):
            return {"nvidia.com/gpu.product": product.replace(" ", "-")}
    if offer.provider in _NAMED_BY_THE_DRIVER and offer.gpu_vendor == "nvidia":
        return {"nvidia.com/gpu.product": offer.instance_name.replace(" ", "-")}
    return {"node.kubernetes.io/instance-type": offer.instance_name.replace(" ", "-")}
