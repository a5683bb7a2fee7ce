"""Queries, ours and gpuhunt's in turn, on the same rows."""

import json
from pathlib import Path

from gpuhunt_catalog import Catalog

from .catalogs import fill, multiplied, nine_clouds, open_store
from .measuring import CATALOG, GPUHUNT, SHARED, Process, process, seconds, typical

RUNS = 11
# gpuhunt has no filter for the region, and no limit. Its live providers are not added.
_GPUHUNT = """
import json, statistics, sys, time, gpuhunt
catalog = gpuhunt.Catalog(balance_resources=False, auto_reload=False)
catalog.load()
def narrow(): return [item for item in catalog.query(gpu_name="A100") if item.location == sys.argv[2]]
def broad(): return catalog.query(min_gpu_memory=24, min_compute_capability="8.0")[:100]
query, times = {"cold": (narrow, 1), "narrow": (narrow, 7), "broad": (broad, 7)}[sys.argv[1]]
spans = []
for _ in range(times):
    began = time.perf_counter()
    items = query()
    spans.append(time.perf_counter() - began)
print(json.dumps([statistics.median(spans), [(item.instance_name, item.price) for item in items]]))
"""
_OURS = ("query", "--gpu", "A100", "--region")


def run(folder: Path) -> None:
    tables = nine_clouds()
    fill(open_store(folder / "made-up"), tables)
    small = _compare("200,000 made-up offers", folder / "made-up", "EU-RO-1")
    fill(open_store(folder / "large"), {name: multiplied(table, 10) for name, table in tables.items()})
    large = typical([process([CATALOG, *_OURS, "EU-RO-1", "--store", folder / "large"]) for _ in range(RUNS)])
    print(f"2,000,000 offers, start to exit: {large} ({large.against(small)})")
    site = typical([process([CATALOG, "site", folder / "site", "--store", folder / "large"]) for _ in range(3)])
    print(f"2,000,000 offers, catalog site: {site}")
    if (catalogs := SHARED / "data/catalogs").is_dir():
        files = {path.stem: path for path in catalogs.glob("gpuhunt-converted/*.csv")}
        files |= {name: catalogs / f"skypilot/{name}/vms.csv.gz" for name in ("azure", "gcp")}
        for name, path in files.items():
            process([CATALOG, "import", path, "--provider", name, "--store", folder / "real"])
        total = Catalog(folder / "real", refresh=None).query(gpu="0..").total
        # These files have no A100 in EU-RO-1, and an empty answer compares nothing.
        _compare(f"{total:,} real offers", folder / "real", "westeurope")


def _compare(title: str, store: Path, region: str) -> Process:
    process([CATALOG, "export", "gpuhunt", store / "feed", "--store", store])
    feed = {"GPUHUNT_CATALOG_URL": f"{store.as_uri()}/feed/v3"}
    pairs = [
        (process([CATALOG, *_OURS, region, "--store", store]), process([GPUHUNT, "-c", _GPUHUNT, "cold", region], feed))
        for _ in range(RUNS)
    ]
    ours, theirs = map(typical, zip(*pairs, strict=True))
    print(f"{title}\n  start to exit: {ours} against {theirs}: {theirs.seconds / ours.seconds:.1f}x")

    catalog = Catalog(store, refresh=None)
    queries = {
        "warm, the same query": lambda: list(catalog.query(gpu="A100", region=region)),
        "warm, 100 cheapest of 24GB.. and 8.0+": lambda: list(
            catalog.query(gpu="24GB..", compute_capability=8.0, limit=100)
        ),
    }
    for kind, (name, query) in zip(("narrow", "broad"), queries.items(), strict=True):
        their_seconds, items = json.loads(process([GPUHUNT, "-c", _GPUHUNT, kind, region], feed).output)
        found = query()
        # The export has no offer without a region. Offers at the last price may be cut off in another order.
        exported = [[offer.instance_name, offer.price] for offer in found if offer.region]
        same = [
            sorted(item for item in answer if len(found) < 100 or item[1] < found[-1].price)
            for answer in (exported, items)
        ]
        assert same[0] == same[1] != [], f"the answers differ: {name}"
        our_seconds = seconds(query, 1000)
        times = f"{our_seconds * 1000:.2f} ms against {their_seconds * 1000:.0f} ms"
        print(f"  {name} ({len(found)} offers): {times}: {their_seconds / our_seconds:.0f}x")
    return ours
