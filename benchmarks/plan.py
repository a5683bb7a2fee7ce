"""Warm plans over 200,000 made-up offers, with the first 10 quotes read."""

from pathlib import Path

from gpuhunt_catalog import Catalog

from .catalogs import fill, nine_clouds, open_store
from .measuring import seconds

_JOB = {"hours": 72, "disk": "2TB", "egress": "20TB", "ingress": "1TB", "volume_size": "1TB", "limit": 10}
_PLANS = {
    "8 x H100 on 2 nodes": {"gpu": "H100:8", "nodes": 2},
    "every GPU, scaled, with fallbacks": {"measured_on": "A100:8", "fallbacks": 3},
    "every offer, CPU-only too": {"gpu": "0.."},
}


def run(folder: Path) -> None:
    fill(open_store(folder), nine_clouds())
    catalog = Catalog(folder, refresh=None)
    for name, asked in _PLANS.items():
        priced = catalog.plan(**_JOB, **asked | {"fallbacks": None}).total
        took = seconds(lambda asked=asked: list(catalog.plan(**_JOB, **asked)), 50)
        print(f"{name}: {took * 1000:.1f} ms for {priced:,} quotes")
