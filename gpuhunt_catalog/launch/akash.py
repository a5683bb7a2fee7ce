"""This module writes the launch settings for Akash."""

import math

from ..model.errors import UsageError
from .job import Job, present, size_text, to_yaml
from .runfiles.work import Port

_DEFAULTS = {"cpu": 8.0, "memory": 32.0, "disk": 100.0}
_MOST = {"cpu": 384, "memory": 2048}
_MOST_VOLUMES = 4  # Hosts skip larger orders. The root disk and shared memory count.
_CLASSES = ("beta3", "beta2", "default", "beta1")  # The fastest class comes first.
_HEADROOM = 1.5  # The price is a past bid for the GPU alone, and the SDL's is a ceiling.
# What hosts ask by default (Akash's price_script_generic.sh), in USD a month: for a vCPU, a GB, or a port.
_RATES = {"cpu": 1.6, "memory": 0.8, "disk": 0.02, "port": 0.05}
_VOLUME_RATES = {"beta1": 0.01, "beta2": 0.03, "beta3": 0.04, "default": 0.04, "ram": 0.8}
_BLOCKS_A_MONTH = 429_909
_BLOCKS_AN_HOUR = 600


def akash(job: Job) -> str:
    """Return a whole SDL file. An Akash volume is made with the lease, so the volume need not be registered."""
    job.needs_offer_of("akash")
    offer, sizes = job.offer, _DEFAULTS | dict(job.least)
    selector = dict(
        offer.provider_data.get("gpu") or {"vendor": offer.gpu_vendor, "model": (offer.gpu_name or "").lower()}
    )
    if offer.country and not offer.region:
        raise UsageError("This host declares no region, so an SDL cannot be held to its country.")
    if offer.gpu_memory:
        selector.setdefault("ram", f"{offer.gpu_memory:g}Gi")
    if selector.pop("vendor") != "nvidia":
        raise UsageError("Akash's SDL can ask only for NVIDIA's GPUs.")
    if offer.gpu_count not in range(1, 25) or any(sizes[name] > most for name, most in _MOST.items()):
        raise UsageError("An Akash service may have 1 to 24 GPUs, 384 vCPUs and 2 TB of RAM.")
    volumes = _volumes(job)
    storage = [
        {"name": name, "size": size_text(size, "Gi", "Mi"), "attributes": {"persistent": kind != "ram", "class": kind}}
        for name, _, size, kind in volumes
    ]
    work = job.work
    ports = work.ports or (Port(80, 80),)  # A deployment must expose something.
    if work.by_name:
        job.warn(f"an SDL cannot pass a variable by name. Write its value after the = of {', '.join(work.by_name)}.")
    job.warn_of_open_ports()
    service = present(
        image=job.needed_image("akash"),
        command=list(work.entrypoint),
        args=list(work.arguments),
        env=[f"{name}={value or ''}" for name, value in work.env.items()],
        expose=[
            present(port=port.inside, **{"as": port.outside}, proto="udp" if port.udp else None, to=[{"global": True}])
            for port in ports
        ],
        params=present(storage={name: {"mount": path} for name, path, _, _ in volumes}),
    )
    resources = {
        "cpu": {"units": math.ceil(sizes["cpu"])},
        "memory": {"size": size_text(sizes["memory"], "Gi", "Mi")},
        "storage": [{"size": size_text(sizes["disk"], "Gi", "Mi")}, *storage],
        "gpu": {"units": int(offer.gpu_count), "attributes": {"vendor": {"nvidia": [selector]}}},
    }
    a_month = sum(_RATES[name] * size for name, size in (sizes | {"port": len(ports)}).items())
    a_month += sum(_VOLUME_RATES[kind] * size for _, _, size, kind in volumes)
    ceiling = math.ceil(
        ((offer.list_price or offer.price) / _BLOCKS_AN_HOUR + a_month / _BLOCKS_A_MONTH) * _HEADROOM * 1e6
    )
    placement = present(
        attributes=present(**{"location-region": offer.region}), pricing={"app": {"denom": "uact", "amount": ceiling}}
    )
    return to_yaml(
        {
            "version": "2.0",
            "services": {"app": service},
            "profiles": {"compute": {"app": {"resources": resources}}, "placement": {"anywhere": placement}},
            "deployment": {"app": {"anywhere": {"profile": "app", "count": job.nodes * job.replicas}}},
        }
    )


def _volumes(job: Job) -> list[tuple[str, str, float, str]]:
    """Return the name, path, size and class of each volume."""
    offered = [kind for kind in _CLASSES if kind in job.offer.provider_data.get("storage_classes", ())]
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
    if len(names) > _MOST_VOLUMES:
        raise UsageError(f"Akash's hosts take at most {_MOST_VOLUMES} volumes, with the root disk and shared memory.")
    return volumes
