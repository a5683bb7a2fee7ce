"""From Vast's rows to offers.

A row's id names one set of a machine's GPUs and changes from poll to poll. So an offer is a group of rows
that are alike in GPU, count, country and tier, and it has the price and the sizes of its cheapest row.
"""

import re
from collections import defaultdict
from collections.abc import Iterable, Iterator

from pydantic import Field

from gpuhunt_catalog.scrape import (
    CPU_ARCHITECTURES,
    ESTIMATED_PRICE,
    EXTRAS_MAY_APPLY,
    Listing,
    OpenPart,
    Record,
    country_code,
    parse_gpu,
)


class Ask(Record):
    """One row. Prices are USD an hour for all of its GPUs."""

    id: int
    machine_id: int
    rentable: bool
    gpu_name: str
    num_gpus: int
    gpu_ram: float = Field(allow_inf_nan=False)  # MiB of one GPU.
    gpu_arch: str | None = None
    dph_base: float = Field(gt=0)
    dph_total: float  # With the disk that the search assumed.
    min_bid: float | None = None
    cpu_cores_effective: float | None = None
    cpu_ram: float | None = None  # MiB, and already this row's share.
    cpu_arch: str | None = None
    geolocation: str | None  # "Montana, US" or ", US".
    hosting_type: int | None
    verification: str | None = None

    @property
    def region(self) -> str | None:
        code = (self.geolocation or "").rpartition(",")[2].strip().upper()
        return code if re.fullmatch("[A-Z]{2}", code) else None

    @property
    def tier(self) -> str:
        return "secure" if self.hosting_type else "community"

    @property
    def vram(self) -> str:
        return f"{round(self.gpu_ram / 1024)}GB"


def listings_of(part: OpenPart, asks: Iterable[Ask]) -> Iterator[Listing]:
    groups: dict[tuple[bool, object], list[tuple[float, Ask]]] = defaultdict(list)
    for ask in asks:
        for spot, price in ((False, ask.dph_base), (True, ask.min_bid)):
            if ask.rentable and price and price > 0:
                groups[spot, (ask.gpu_name, ask.vram, ask.num_gpus, ask.region, ask.tier)].append((price, ask))
    for (spot, _), rows in groups.items():
        price, ask = min(rows, key=lambda row: (row[0], row[1].machine_id, row[1].id))
        gpu = parse_gpu(ask.gpu_name, ask.gpu_ram / 1024, vendor=ask.gpu_arch)
        if gpu is None:
            part.skip(ask.gpu_name, "names no GPU model")
            continue
        yield Listing(
            instance_name=ask.gpu_name,
            gpu_count=ask.num_gpus,
            region=ask.region,
            tier=ask.tier,
            spot=spot,
            native_key=ask.vram,
            price=price,
            stock="in_stock",
            gpu=gpu,
            cpu=ask.cpu_cores_effective,
            cpu_arch=CPU_ARCHITECTURES.get(ask.cpu_arch or ""),
            memory=ask.cpu_ram and ask.cpu_ram / 1024,
            country=country_code(ask.region),
            network_volumes=False,  # Its volumes are tied to one machine.
            # Disk and traffic are billed on top, and the least bid can be outbid.
            flags=(EXTRAS_MAY_APPLY, ESTIMATED_PRICE) if spot else (EXTRAS_MAY_APPLY,),
            provider_data={"machine_id": ask.machine_id, "verification": ask.verification},
        )
