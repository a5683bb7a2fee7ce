"""gpuhunt's and SkyPilot's rows, brought to the identity that our scraper would give each offer."""

import re
from collections.abc import Mapping, Sequence
from dataclasses import replace

from ..model.gpu_table import FAMILIES
from ..model.gpus import Gpu, parse_gpu, tpu_chips
from ..model.listing import Listing
from ..model.places import country_code
from .exporting import LeftOutError
from .from_own import cpu_arch_in, provider_data_in, stock_in
from .sheets import SIZE_UNITS, Row
from .skypilot_names import RUNPOD_IDS

GPUHUNT_REQUIRED = (
    "instance_name",
    "location",
    "price",
    "cpu",
    "memory",
    "gpu_count",
    "gpu_name",
    "gpu_memory",
    "spot",
)
GPUHUNT_KNOWN = {*GPUHUNT_REQUIRED, "disk_size", "gpu_vendor", "flags", "cpu_arch", "provider_data", "stock"}
SKYPILOT_REQUIRED = ("instancetype", "acceleratorname", "acceleratorcount", "price", "region")

Accelerators = Mapping[tuple[str | None, str | None, float | None], Row]  # By zone, name and count.

_DOLLARS = {"$": 1.0, "usd": 1.0}
_TPU_HOSTS = {"TPUv5e": "ct5lp-hightpu", "TPUv5p": "ct5p-hightpu", "TPUv6e": "ct6e-standard"}
_GCP_GPUS = {
    "a2-highgpu": "A100",
    "a2-megagpu": "A100",
    "a2-ultragpu": "A100-80GB",
    "a3-highgpu": "H100",
    "a3-megagpu": "H100-MEGA",
    "a3-ultragpu": "H200",
    "a4-highgpu": "B200",
    "g2-standard": "L4",
}
_HAS_ACCELERATOR = re.compile(r"(a[2-4]x?|g[24]|ct\d\w*|tpu\w*)-|Standard_(N|PB)|gpu[-_]")
_SMALLER_CARD = {"A100": 40.0, "V100": 16.0}  # What SkyPilot means by the bare name.


def gpuhunt_listings(row: Row, cloud: str) -> list[Listing]:
    name, count = row.required("instance_name"), row.number("gpu_count") or 0
    if "runpod-cluster" in (flags := row.text("flags") or "") or "gcp-dws" in flags:
        raise LeftOutError("of a cluster or a reservation")
    gpu_name, memory = row.text("gpu_name") or "", row.number("gpu_memory", SIZE_UNITS)
    gpu = parse_gpu(gpu_name, memory, form=name, vendor=row.text("gpu_vendor")) if count else None
    data = provider_data_in(row) if cloud == "nebius" else {}
    if gpu and (chips := tpu_chips(gpu_name)):
        gpu, count, data = parse_gpu(gpu.name), chips, {"tpu_type": gpu_name}
        if gpu and gpu.name in _TPU_HOSTS and chips <= (4 if gpu.name == "TPUv5p" else 8):
            name = f"{_TPU_HOSTS[gpu.name]}-{chips}t"
    elif gpu and (share := gpu.memory) and count == 1 and (card := _card_of_slice(gpu)):
        gpu, count = replace(gpu, memory=card), 1 / round(card / share)
    listing = Listing(
        instance_name=name,
        gpu_count=count,
        region=row.required("location"),
        spot=bool(row.boolean("spot")),
        price=row.number("price", _DOLLARS) or 0,
        stock=stock_in(row),
        gpu=gpu,
        cpu=row.number("cpu"),
        cpu_arch=cpu_arch_in(row),
        memory=row.number("memory", SIZE_UNITS),
        disk_size=row.number("disk_size", SIZE_UNITS),
        provider_data=data,
    )
    if cloud == "runpod":
        # A data center's id has a hyphen, and a Community host's country has none.
        listing = replace(listing, tier="secure" if "-" in (listing.region or "") else "community", disk_size=None)
    elif cloud == "gcp" and (zone := re.fullmatch(r"(.+\d)-[a-z]", listing.region or "")):
        listing = replace(listing, region=zone[1], zone=zone[0])
    elif cloud == "lambdalabs":  # gpuhunt turns Lambda's GiB into decimal GB.
        sizes = (
            size and round(size / 1.074) if size and size % 1 else size for size in (listing.memory, listing.disk_size)
        )
        listing = replace(listing, memory=next(sizes), disk_size=next(sizes))
    return [_as_scraped(listing, cloud)]


def _card_of_slice(gpu: Gpu) -> float | None:
    """gpuhunt calls a slice one GPU with the slice's memory."""
    family = FAMILIES.get(gpu.name)
    if not family or not family.sizes or not gpu.memory or gpu.variant in ("MIG", "Laptop"):
        return None
    card = max(family.sizes)
    return card if gpu.memory not in family.sizes + family.rare_sizes and gpu.memory <= card / 2 else None


def lone_accelerators(rows: Sequence[Row]) -> Accelerators:
    """SkyPilot's GCP file prices a GPU in a row of its own, with no machine."""
    return {
        (row.text("availabilityzone"), row.text("acceleratorname"), row.number("acceleratorcount")): row
        for row in rows
        if not row.text("instancetype")
    }


def skypilot_listings(row: Row, cloud: str, accelerators: Accelerators) -> list[Listing]:
    name, zone = row.text("instancetype"), row.text("availabilityzone")
    if not name:
        raise LeftOutError("pricing an accelerator alone (added to its machine, where that is built with it)")
    with_gpu = row
    if not row.text("acceleratorname") and _HAS_ACCELERATOR.match(name):
        with_gpu = _built_in(name, zone, accelerators)
    count = with_gpu.number("acceleratorcount") or 0
    if with_gpu.text("acceleratorname") and not count:
        raise LeftOutError("naming an accelerator with no count")
    listing = Listing(
        instance_name=name,
        gpu_count=count,
        region=row.text("region"),
        zone=zone,
        price=0,
        stock=stock_in(row),
        gpu=_skypilot_gpu(with_gpu, name, count, total=cloud == "vastai") if count else None,
        cpu=row.number("vcpus"),
        cpu_arch=cpu_arch_in(row, "arch"),
        memory=row.number("memorygib"),
    )
    listing = _as_scraped(_renamed(listing, row, cloud), cloud)
    listings = []
    for column in ("price", "spotprice"):
        host, gpus = row.number(column, _DOLLARS), 0 if with_gpu is row else with_gpu.number(column, _DOLLARS)
        # "No spot" is an empty cell in most files, and 0 in Vast's.
        if host is not None and (host or gpus) and (with_gpu is row or gpus):
            listings.append(replace(listing, spot=column == "spotprice", price=host + (gpus or 0)))
    if not listings:
        raise LeftOutError("with no price")
    return listings


def _built_in(name: str, zone: str | None, accelerators: Accelerators) -> Row:
    shape = re.fullmatch(r"(\w+-\w+)-(\d+)(g?)", name)
    if shape and shape[1] in _GCP_GPUS:
        count = int(shape[2]) if shape[3] else int(shape[2]) // 12 if int(shape[2]) % 24 == 0 else 1
        if found := accelerators.get((zone, _GCP_GPUS[shape[1]], count)):
            return found
    raise LeftOutError("of a machine whose accelerator the file does not give")


def _skypilot_gpu(row: Row, instance_name: str, count: float, *, total: bool) -> Gpu | None:
    text = row.text("acceleratorname") or ""
    size = re.search(r"SizeInMiB['\"]: (\d+)", row.text("gpuinfo") or "")
    said = int(size[1]) / 1024 / (count if total else 1) if size else None
    gpu = parse_gpu(text, said, form=instance_name)
    family = FAMILIES.get(gpu.name) if gpu else None
    # Some files put the host's RAM there, or GB for MiB.
    if family and gpu and gpu.memory not in family.sizes + family.rare_sizes:
        return parse_gpu(text, _SMALLER_CARD.get(family.name), form=instance_name)
    return gpu


def _renamed(listing: Listing, row: Row, cloud: str) -> Listing:
    name = listing.instance_name
    if cloud == "runpod":
        pod = re.fullmatch(r"\d+x_(.+)_(SECURE|COMMUNITY)", name)
        gpu_id = RUNPOD_IDS.get(pod[1], pod[1]) if pod else name
        return replace(
            listing,
            instance_name=gpu_id,
            gpu=parse_gpu(gpu_id, form=name) if pod and pod[1] in RUNPOD_IDS else listing.gpu,
            tier=pod[2].lower() if pod else "secure",
            region=listing.zone,
            zone=None,
            country=country_code(listing.region),
            # Old files name no data center, so the country must tell their rows apart.
            native_key=None if listing.zone else listing.region,
        )
    if cloud == "vastai" and (machine := re.fullmatch(r"\d+x-(.+)-\d+-\d+", name)):
        place = [word.strip() for word in (listing.region or "").split(",")]
        country, hosting = country_code(place[-2] if place[1:] else None), row.number("hostingtype")
        return replace(
            listing,
            instance_name=machine[1].replace("_", " "),
            gpu=parse_gpu(machine[1], listing.gpu.memory if listing.gpu else None),
            region=country,
            country=country,
            tier=None if hosting is None else "secure" if hosting else "community",
            native_key=f"{listing.gpu.memory:g}GB" if listing.gpu and listing.gpu.memory else None,
        )
    return replace(listing, instance_name=name.replace("_", " ", 1)) if cloud == "nebius" else listing


def _as_scraped(listing: Listing, cloud: str) -> Listing:
    if cloud == "oci":
        return replace(listing, region=None, zone=None)
    if cloud == "aws":
        return replace(listing, zone=None)
    if cloud == "runpod" and listing.tier == "community":
        return replace(listing, region=None, country=None, native_key=None)
    if cloud == "gcp" and listing.gpu and listing.instance_name.startswith("n1-"):
        return replace(listing, native_key=f"nvidia-tesla-{listing.gpu.name.lower()}")
    return listing


def is_coarser(listing: Listing, cloud: str) -> bool:
    """Whether our offer stands for several of a peer's rows, and so takes the cheapest of them."""
    return cloud in ("aws", "oci", "vastai") or (cloud == "runpod" and listing.tier == "community")
