import threading

import httpx
import pytest

from gpuhunt_catalog.catalog.api import WAIT_STEPS
from tests.support.programs import catalog, catalog_json, eventually
from tests.support.runpod import KEY

H100 = "NVIDIA H100 80GB HBM3"


@pytest.mark.parametrize(("key", "requests"), [(KEY, 3), ("", 2)])
def test_live_asks_for_just_the_count_marks_its_rows_and_publishes_nothing(runpod, place, monkeypatch, key, requests):
    monkeypatch.setenv("RUNPOD_API_KEY", key)
    catalog("collect", "runpod")
    stored = place.store.blobs.list("v2")
    runpod.gpus[H100].free = {"EU-RO-1": 2, "US-CA-2": 0}
    runpod.server.requests.clear()
    found = catalog_json("query", "--gpu", "H100:2", "--live")
    assert [(o["region"], o["stock"], o["live"]) for o in found] == [
        ("EU-RO-1", "in_stock", True),
        ("US-CA-2", "sold_out", True),
    ]
    assert (len(runpod.server.requests), place.store.blobs.list("v2")) == (requests, stored)
    assert [(o["region"], o["live"]) for o in catalog_json("query", "--gpu", "H100:2")] == [("US-CA-2", False)]


def test_live_falls_back_on_the_catalog_with_a_warning(runpod):
    catalog("collect", "runpod")
    runpod.server.answer = lambda request: httpx.Response(503)
    result = catalog("query", "--gpu", "H100:2", "--live", status=3)
    assert "runpod cannot be asked live" in result.stderr
    assert "in stock" in result.stdout


def test_live_needs_no_store_for_a_named_provider(runpod):
    assert len(catalog_json("query", "--gpu", "H100", "--provider", "runpod", "--live")) == 2


@pytest.mark.parametrize("live", [False, True])
def test_wait_returns_as_soon_as_a_match_is_in_stock(runpod, place, monkeypatch, live):
    monkeypatch.setitem(WAIT_STEPS, "live" if live else "directory", 0.02)
    runpod.gpus[H100].free["US-CA-2"] = 1
    catalog("collect", "runpod")
    found = []
    waiter = threading.Thread(
        target=lambda: found.extend(place.catalog().query(gpu="H100:2", wait="6h", live=live)), daemon=True
    )
    waiter.start()
    waiter.join(0.3)
    assert waiter.is_alive()
    runpod.gpus[H100].free["US-CA-2"] = 2
    if not live:
        catalog("collect", "runpod")
    eventually(lambda: found)
    assert [offer.stock for offer in found] == ["in_stock"]


def test_a_wait_that_runs_out_exits_1(runpod):
    catalog("collect", "runpod")
    assert "Nothing came in stock within 0.1s" in catalog("query", "--gpu", "B200", "--wait", "0.1s", status=1).stderr
    catalog("query", "--wait", "1h", "--at", "1d", status=2)


@pytest.mark.parametrize("more", [[], ["--live"]])
def test_old_news_does_not_end_a_wait(runpod, more):
    catalog("collect", "runpod", "--observed-at", "1h" if more else "5d")
    runpod.server.answer = lambda request: httpx.Response(403)
    assert "stale offers" in catalog("query", "--gpu", "H100:2", "--wait", "0.1s", *more, status=1).stderr
