"""SkyPilot's rows, as listings."""

import re
from collections.abc import Mapping, Sequence
from dataclasses import replace

from ..model.gpu_table import FAMILIES
from ..model.gpus import Gpu, parse_gpu
from ..model.listing import Listing
from .from_own import cpu_arch_in, stock_in
from .imported_clouds import Cloud
from .left_out import LeftOutError
from .sheets import DOLLARS, Row

REQUIRED = ("instancetype", "acceleratorname", "acceleratorcount", "price", "region")

Accelerators = Mapping[tuple[str | None, str | None, float | None], Row]  # By zone, name and count.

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


def lone_accelerators(rows: Sequence[Row]) -> Accelerators:
    """SkyPilot's GCP file prices a GPU in a row of its own, with no machine."""
    return {
        (row.text("availabilityzone"), row.text("acceleratorname"), row.number("acceleratorcount")): row
        for row in rows
        if not row.text("instancetype")
    }


def skypilot_listings(row: Row, cloud: Cloud, accelerators: Accelerators) -> list[Listing]:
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
        gpu=_skypilot_gpu(with_gpu, name, count, total=cloud.skypilot_sums_gpu_memory) if count else None,
        cpu=row.number("vcpus"),
        cpu_arch=cpu_arch_in(row, "arch"),
        memory=row.number("memorygib"),
    )
    listing = cloud.as_scraped(cloud.from_skypilot(listing, row))
    listings = []
    for column in ("price", "spotprice"):
        host, gpus = row.number(column, DOLLARS), 0 if with_gpu is row else with_gpu.number(column, DOLLARS)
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
