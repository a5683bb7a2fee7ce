"""Made-up catalogs, shaped like the real ones."""

import random
from collections.abc import Iterator
from datetime import datetime, timedelta
from itertools import count, islice
from pathlib import Path

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from gpuhunt_catalog.ledger.arrays import with_columns
from gpuhunt_catalog.model.gpus import parse_gpu
from gpuhunt_catalog.model.listing import Listing
from gpuhunt_catalog.model.poll import Part, Poll, listings_table
from gpuhunt_catalog.model.times import now
from gpuhunt_catalog.publish.submit import Mode, submit
from gpuhunt_catalog.scrape.registry import load_provider
from gpuhunt_catalog.settings import Settings
from gpuhunt_catalog.store.store import Store

# Provider -> offers, regions, and the share of its types with a GPU. In the big clouds' real files that is 5%.
SHAPE = {
    "azure": (95_000, 60, 0.05),
    "gcp": (62_000, 120, 0.05),
    "aws": (37_500, 34, 0.05),
    "runpod": (3_000, 12, 1.0),
    "oci": (1_500, 46, 0.3),
    "lambdalabs": (400, 18, 1.0),
    "verda": (400, 3, 1.0),
    "nebius": (100, 8, 1.0),
    "cloudrift": (100, 6, 1.0),
}
_GPUS = {
    "T4": 0.3, "L4": 0.5, "A10": 0.7, "A40": 0.45, "L40S": 1.0, "RTX 4090": 0.6, "RTX 5090": 0.9, "RTX A4000": 0.2,
    "RTX A6000": 0.5, "V100 16GB": 0.4, "A100 SXM 80GB": 1.5, "A100 PCIe 40GB": 1.2, "H100 SXM": 3.0, "H100 PCIe": 2.4,
    "H200 SXM": 4.0, "B200": 6.0, "MI300X": 2.2, "RTX PRO 6000 Server": 1.8, "RTX 3090": 0.3, "RTX 6000 Ada": 0.8,
}  # fmt: skip
_COUNTRIES = ("RO", "US", "NL", "JP", "US", "IS", "CA", "DE", "US", "AU")


def offers(provider: str, size: int, regions: int, gpu_share: float, *, stock: bool) -> pa.Table:
    draw = random.Random(provider)

    def listings() -> Iterator[Listing]:
        for number in count():
            model = draw.choice(list(_GPUS)) if draw.random() < gpu_share else None
            gpus, cpu = draw.choice([1, 1, 2, 4, 8]) if model else 0, draw.choice([2, 4, 8, 16, 32, 64, 96])
            for place in range(regions):
                region = "EU-RO-1" if provider == "runpod" and not place else f"{provider}-region-{place}"
                for spot in (False,) if provider == "runpod" else (False, True):
                    hourly = (
                        (_GPUS[model] * gpus if model else cpu * 0.04) * draw.uniform(1, 1.4) * (0.4 if spot else 1)
                    )
                    yield Listing(
                        instance_name=f"{provider}_type_{number}_v5", gpu=parse_gpu(model or ""), gpu_count=gpus,
                        region=region, zone=region if provider == "gcp" else None, country=_COUNTRIES[place % 10],
                        spot=spot, price=round(hourly, 4), stock="in_stock" if stock else "unknown", cpu=cpu,
                        memory=cpu * 4, cpu_arch="x86", network_volumes=True, shared_memory=True,
                        machine_kind="vm", terms=None if spot or stock else {12: hourly * 0.7, 36: hourly * 0.5},
                        stock_count=draw.randint(1, 9) if stock else None, interruption="5-10%" if spot else None,
                    )  # fmt: skip

    # AWS's table is the longest, with tiers for each region.
    fees = load_provider("runpod" if stock else "aws").fees
    return listings_table(provider, "all", map(fees.filled, islice(listings(), size)))


def multiplied(table: pa.Table, times: int) -> pa.Table:
    """Each copy has other ids and types. The ids are made up, since hashing millions would only slow the set-up."""

    def marked(column: str, copy: int) -> pa.ChunkedArray:
        text = pc.utf8_slice_codeunits(table[column], 0, 11) if column == "id" else table[column]
        return pc.binary_join_element_wise(text, str(copy), "")

    copies = [with_columns(table, id=marked("id", n), instance_name=marked("instance_name", n)) for n in range(times)]
    return pa.concat_tables(copies).combine_chunks()


def with_stock(table: pa.Table, in_stock: np.ndarray) -> pa.Table:
    return with_columns(table, stock=pc.if_else(in_stock, "in_stock", "sold_out"))


def open_store(folder: Path) -> Store:
    return Store.open(Settings(store=str(folder)))


def publish(store: Store, table: pa.Table, at: datetime) -> None:
    part = Part(stock_feed=table["stock"][0].as_py() != "unknown")
    poll = Poll(table["provider"][0].as_py(), at, table, {"all": part})
    outcome = submit(store, poll, Settings(), Mode(), published_at=at)
    assert outcome.version, outcome


def publish_days(store: Store, table: pa.Table, polls: int) -> None:
    """Polls 3 hours apart in which stock moves, so that every offer has a week of its own. The last has it all."""
    draw, end = np.random.default_rng(1), now()
    for left in reversed(range(polls)):
        publish(
            store, with_stock(table, draw.random(len(table)) < (0.6 if left else 1)), end - timedelta(hours=3 * left)
        )


def nine_clouds() -> dict[str, pa.Table]:
    feeds = ("runpod", "lambdalabs", "verda", "nebius", "cloudrift")
    return {name: offers(name, *shape, stock=name in feeds) for name, shape in SHAPE.items()}


def fill(store: Store, tables: dict[str, pa.Table]) -> None:
    for table in tables.values():
        if table["stock"][0].as_py() == "unknown":
            publish(store, table, now())
        else:
            publish_days(store, table, 16)
