"""Facts about Azure's sizes, which the price list lacks: `sizes.csv` from Resource SKUs, `gpus.csv` from the docs."""

from fractions import Fraction
from functools import cache
from pathlib import Path

from gpuhunt_catalog.scrape import CpuArch, Facts, Listing, Record, parse_gpu, read_rows, read_table

TABLE = Path(__file__).with_name("sizes.csv")
GPU_TABLE = Path(__file__).with_name("gpus.csv")
GPU_PREFIX = "Standard_N"
FPGA_PREFIX = "Standard_PB"
# The price list's spelling, and the one that launches.
_RESPELLED = {"Standard_NG32adms_V620": "Standard_NG32adms_V620_v1"}


class Size(Record):
    """A row of `sizes.csv`."""

    name: str
    vcpus: int
    memory_gb: float
    arch: CpuArch | None = None
    local_disk_gb: int = 0
    reports_gpus: bool = False

    @property
    def has_accelerator(self) -> bool:
        """Resource SKUs reports no GPUs for several sizes that have them."""
        return self.reports_gpus or self.name.startswith((GPU_PREFIX, FPGA_PREFIX))


def size_name(priced_as: str) -> str:
    return _RESPELLED.get(priced_as.strip(), priced_as.strip())


def read_gpus() -> dict[str, dict[str, str]]:
    return {row["name"]: row for row in read_rows(GPU_TABLE)}


@cache
def _sizes() -> dict[str, Size]:
    return read_table(TABLE, Size)


@cache
def listings() -> dict[str, Listing]:
    """Each size that can be described in full, with no place or price yet."""
    gpus = read_gpus()
    return {
        name: _listing(size, gpus.get(name))
        for name, size in _sizes().items()
        if name in gpus or not size.has_accelerator
    }


def facts_of(offer: Listing) -> Facts:
    return _facts(_sizes().get(size_name(offer.instance_name)))


def _facts(size: Size | None) -> Facts:
    return Facts(machine_kind="vm", cpu_arch=size.arch if size else None, network_volumes=True, shared_memory=True)


def _listing(size: Size, gpu: dict[str, str] | None) -> Listing:
    return Listing(
        instance_name=size.name,
        price=0,
        gpu=parse_gpu(gpu["card"]) if gpu else None,
        gpu_count=float(Fraction(gpu["count"])) if gpu else 0,
        cpu=size.vcpus,
        memory=size.memory_gb,
        # The OS disk is a managed disk of any size, so this is no bound on `disk_size`.
        provider_data={"local_disk_gb": size.local_disk_gb} if size.local_disk_gb else {},
        **_facts(size),
    )
