import asyncio
import threading

import pytest
from scheduler import NoQuotaError
from scheduler import place as place_job

from gpuhunt_catalog import AsyncCatalog, Catalog
from gpuhunt_catalog.model.times import now
from gpuhunt_catalog.testing import FakeCatalog
from tests.support.catalogs import listing
from tests.support.programs import MINIO


def test_every_method_of_the_catalog_is_there():
    public = {name for name in vars(Catalog) if not name.startswith("_")}
    assert public - vars(AsyncCatalog).keys() == {"seconds_between_checks"}


def test_the_store_is_never_read_on_the_event_loops_thread(place, monkeypatch):
    place.publish(now(), [listing()])
    read, threads = type(place.store.blobs).read, set()

    def noting(*arguments):
        threads.add(threading.current_thread())
        return read(*arguments)

    monkeypatch.setattr(type(place.store.blobs), "read", noting)

    async def run():
        async with AsyncCatalog(place.url) as catalog:
            return (await catalog.plan(hours=10))[0].total

    assert asyncio.run(run()) == 20
    assert threads and threading.main_thread() not in threads


def test_a_wait_of_an_hour_can_be_cancelled(place):
    place.publish(now(), [listing(stock="sold_out")])
    with pytest.raises(TimeoutError):
        asyncio.run(asyncio.wait_for(AsyncCatalog(place.url).query(wait="1h"), 0.2))


def test_the_filters_of_a_query_serve_the_feed_which_also_tells_when_an_offer_stops_passing():
    fake = FakeCatalog([{"gpu": "H100", "price": 2}, {"gpu": "H100", "price": 9}, {"gpu": "L4", "price": 1}])
    wanted = {"gpu": "H100", "max_price": 3, "in_stock": True, "min_chance": 0.5}
    other, cheap, dear = (offer.id for offer in fake.query())

    async def run():
        feed = AsyncCatalog(fake).follow(fake.query(**wanted).pin, **wanted)
        for id in (other, dear, cheap):
            fake.update(id, stock="sold_out")
        first = await anext(feed)
        fake.update(cheap, stock="in_stock")
        fake.update(cheap, price=4)
        return [[(change.id, change.change) for change in batch] for batch in (first, await anext(feed))]

    assert asyncio.run(run()) == [[(cheap, "sold_out")], [(cheap, "in_stock"), (cheap, "repriced")]]


@pytest.mark.parametrize("kind", [MINIO])
def test_two_replicas_of_the_example_scheduler_share_a_failure_through_s3(place, bucket, kind):
    place.publish(now(), [listing("a", price=1), listing("b", price=2, region="US-1")])
    place.publish(now(), [listing("c", price=3)], "other")
    shared, tried = bucket(kind), []

    async def launch(offer):
        tried.append(offer.instance_name)
        if offer.provider == "acme":
            raise NoQuotaError

    async def run():
        replicas = [AsyncCatalog(place.url, reports=shared) for _ in range(2)]
        assert len(await replicas[1].query(in_stock=True)) == 3
        for replica in replicas:
            await place_job(replica, {}, launch)

    asyncio.run(run())
    assert tried == ["a", "c", "c"]
