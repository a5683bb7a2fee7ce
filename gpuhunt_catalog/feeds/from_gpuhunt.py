"""gpuhunt's rows, as listings."""

from dataclasses import replace

from ..model.gpu_table import FAMILIES
from ..model.gpus import Gpu, parse_gpu, tpu_chips
from ..model.listing import Listing
from .from_own import cpu_arch_in, stock_in
from .imported_clouds import Cloud
from .left_out import LeftOutError
from .sheets import DOLLARS, SIZE_UNITS, Row

REQUIRED = (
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
KNOWN = {*REQUIRED, "disk_size", "gpu_vendor", "flags", "cpu_arch", "provider_data", "stock"}
_TPU_HOSTS = {"TPUv5e": "ct5lp-hightpu", "TPUv5p": "ct5p-hightpu", "TPUv6e": "ct6e-standard"}


def gpuhunt_listings(row: Row, cloud: Cloud) -> list[Listing]:
    name, count = row.required("instance_name"), row.number("gpu_count") or 0
    if "runpod-cluster" in (flags := row.text("flags") or "") or "gcp-dws" in flags:
        raise LeftOutError("of a cluster or a reservation")
    gpu_name, memory = row.text("gpu_name") or "", row.number("gpu_memory", SIZE_UNITS)
    gpu = parse_gpu(gpu_name, memory, form=name, vendor=row.text("gpu_vendor")) if count else None
    data = {}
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
        price=row.number("price", DOLLARS) or 0,
        stock=stock_in(row),
        gpu=gpu,
        cpu=row.number("cpu"),
        cpu_arch=cpu_arch_in(row),
        memory=row.number("memory", SIZE_UNITS),
        disk_size=row.number("disk_size", SIZE_UNITS),
        provider_data=data,
    )
    return [cloud.as_scraped(cloud.from_gpuhunt(listing, row))]


def _card_of_slice(gpu: Gpu) -> float | None:
    """gpuhunt calls a slice one GPU with the slice's memory."""
    family = FAMILIES.get(gpu.name)
    if not family or not family.sizes or not gpu.memory or gpu.variant in ("MIG", "Laptop"):
        return None
    card = max(family.sizes)
    return card if gpu.memory not in family.sizes + family.rare_sizes and gpu.memory <= card / 2 else None
