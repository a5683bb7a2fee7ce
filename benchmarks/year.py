"""A year of hourly RunPod polls: 3,000 offers, 10% of them flipping each hour."""

import shutil
from datetime import datetime, timedelta
from pathlib import Path
from statistics import median

import numpy as np

from gpuhunt_catalog import Catalog
from gpuhunt_catalog.model.times import iso, now
from gpuhunt_catalog.publish.upkeep.prune import prunable
from gpuhunt_catalog.settings import Settings

from .catalogs import SHAPE, offers, open_store, publish, with_stock
from .measuring import CATALOG, process, seconds, typical

HOURS = 365 * 24
EARLY = 15 * 24


def run(folder: Path) -> None:
    table, draw = offers("runpod", *SHAPE["runpod"], stock=True), np.random.default_rng(1)
    in_stock = draw.random(len(table)) < 0.5

    def poll(place: str, at: datetime) -> float:
        in_stock[draw.choice(len(table), len(table) // 10, replace=False)] ^= True
        store, rows = open_store(folder / place), with_stock(table, in_stock)
        cost = seconds(lambda: publish(store, rows, at))
        store.blobs.delete(prunable(store, "runpod", Settings().keep_versions, at))
        return cost

    start = now() - timedelta(hours=HOURS + 24)
    costs = []
    for hour in range(HOURS):
        costs.append(poll("year", start + timedelta(hours=hour)))
        if hour == EARLY - 1:
            shutil.copytree(folder / "year", folder / "early")
    sizes = {path: path.stat().st_size for path in (folder / "year").rglob("*") if path.is_file()}
    history = sum(size for path, size in sizes.items() if "history" in path.parts)
    print(f"store: {sum(sizes.values()) / 1e6:.0f} MB in {len(sizes)} files, {history / 1e6:.0f} MB of it history")
    print(f"slowest commit, which compacts a month: {max(costs[1:]):.2f} s")

    # In turn, so that a machine's changing speed falls on both alike.
    pairs = [
        [poll(place, start + timedelta(hours=first + hour)) for place, first in (("early", EARLY), ("year", HOURS))]
        for hour in range(24)
    ]
    early, late = (median(measured[1:]) for measured in zip(*pairs, strict=True))
    print(f"a commit: {early * 1000:.0f} ms on day 16, {late * 1000:.0f} ms on day 366 ({late / early:.2f}x)")

    store = ("--store", folder / "year")
    offer = Catalog(folder / "year", refresh=None).query()[0]
    runs = [process([CATALOG, "history", offer.id, *store]) for _ in range(11)]
    print(f"catalog history ID, start to exit: {typical(runs)}")
    for every in ("1d", "1h"):
        runs = [
            process([CATALOG, "prices", "--gpu", "H100", "--since", "366d", "--every", every, *store]) for _ in range(5)
        ]
        print(f"catalog prices of one model, every {every} of the year, start to exit: {typical(runs)}")
    runs = [process([CATALOG, "availability", "--gpu", "H100", "--since", "366d", *store]) for _ in range(5)]
    print(f"catalog availability of one model, every day of the year, start to exit: {typical(runs)}")
    # A month's last hour is the furthest from a checkpoint.
    ends = [
        at for hour in range(HOURS) if ((at := start + timedelta(hours=hour)) + timedelta(hours=1)).month != at.month
    ]
    runs = [typical([process([CATALOG, "query", "--at", iso(at), *store]) for _ in range(3)]) for at in ends]
    print(
        f"catalog query --at the slowest month's end, start to exit: {max(runs, key=lambda measured: measured.seconds)}"
    )
