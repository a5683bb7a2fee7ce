"""Small made-up catalogs, published through the real guards, merge and commit."""

from datetime import UTC, datetime, timedelta

import pyarrow as pa

from gpuhunt_catalog import Catalog
from gpuhunt_catalog.model.gpus import parse_gpu
from gpuhunt_catalog.model.listing import Listing
from gpuhunt_catalog.model.poll import Part, Poll, listings_table
from gpuhunt_catalog.model.schema import LISTINGS, empty
from gpuhunt_catalog.publish.submit import Mode, submit
from gpuhunt_catalog.settings import Settings, load_settings
from gpuhunt_catalog.store.store import Store

START = datetime(2026, 1, 30, tzinfo=UTC)


def hour(number):
    return START + timedelta(hours=number)


def listing(name="a", gpu="H100 SXM", **fields):
    defaults = {"gpu_count": 1 if gpu else 0, "region": "EU-RO-1", "country": "RO", "price": 2.0, "stock": "in_stock"}
    return Listing(instance_name=name, gpu=gpu and parse_gpu(gpu), **(defaults | fields))


def poll(at, parts, provider="acme", *, feed=True, **more):
    """`parts` is a list of listings, or a dict of such lists by part. `at` is a time, or hours from START."""
    parts = parts if isinstance(parts, dict) else {"all": parts}
    tables = [listings_table(provider, name, listings) for name, listings in parts.items()]
    return Poll(
        provider,
        at if isinstance(at, datetime) else hour(at),
        pa.concat_tables([empty(LISTINGS), *tables]),
        dict.fromkeys(parts, Part(stock_feed=feed)),
        **more,
    )


class Place:
    """A store, and the short ways that tests use it."""

    def __init__(self, url):
        self.url = str(url)
        self.store = Store.open(load_settings(self.url))

    def publish(self, *arguments, force=False, sample=False, settings=Settings(), published_at=None, **keywords):
        made = poll(*arguments, **keywords)
        return submit(self.store, made, settings, Mode(force=force, sample=sample), published_at=published_at)

    def catalog(self, **keywords):
        return Catalog(self.url, **({"refresh": None} | keywords))

    def offers(self, **filters):
        """By instance name."""
        return {offer.instance_name: offer for offer in self.catalog().query(**filters)}

    def changes(self, **keywords):
        return [(change.instance_name, change.change) for change in self.catalog().changes(**keywords)]

    def head(self, provider="acme"):
        return self.store.head(provider).manifest
