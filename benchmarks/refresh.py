"""What a reader downloads when no price list changed."""

from pathlib import Path

import httpx

from gpuhunt_catalog import Catalog
from gpuhunt_catalog.model.times import now
from tests.support.server import Server

from .catalogs import SHAPE, offers, open_store, publish


def run(folder: Path) -> None:
    store = open_store(folder / "store")
    tables = [offers(name, *SHAPE[name], stock=False) for name in ("aws", "azure", "gcp")]
    server = Server(
        lambda request: httpx.Response(200, content=(folder / request.url.host / request.url.path[1:]).read_bytes())
    )
    catalog = Catalog(f"{server.url}/store", refresh=None)
    for title in ("first read", "after a poll that changed nothing"):
        for table in tables:
            publish(store, table, now())
        server.requests.clear()
        catalog.refresh()
        catalog.query(gpu="0..")
        paths = [folder / request.url.host / request.url.path[1:] for request in server.requests]
        parquet = sum(path.suffix == ".parquet" for path in paths)
        print(f"{title}: {parquet} Parquet files, {sum(path.stat().st_size for path in paths) / 1000:,.0f} kB in all")
    server.stop()
