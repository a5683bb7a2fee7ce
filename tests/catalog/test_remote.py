"""A store served over loopback HTTP, and the reader's cache."""

import hashlib
import threading
from pathlib import Path
from types import SimpleNamespace

import httpx
import pytest

from gpuhunt_catalog import Catalog, StoreError
from tests.support.catalogs import hour, listing
from tests.support.programs import catalog, eventually

PRICED = [listing(stock="unknown")]


@pytest.fixture
def web(place, serve, tmp_path, monkeypatch):
    def answer(request):
        path = Path(place.url + request.url.path)
        if not path.is_file():
            return httpx.Response(404)
        etag = f'"{hashlib.md5(path.read_bytes()).hexdigest()}"'
        unchanged = request.headers.get("if-none-match") == etag
        web.log.append((path.name, 304 if unchanged else 200))
        return (
            httpx.Response(304) if unchanged else httpx.Response(200, content=path.read_bytes(), headers={"etag": etag})
        )

    monkeypatch.setenv("CATALOG_CACHE_DIR", str(tmp_path / "cache"))
    place.publish(0, PRICED, feed=False)
    place.publish(0, [listing("z")], "zeta")
    server = serve(answer)
    web = SimpleNamespace(server=server, answer=answer, url=f"{server.url}/bucket", log=[], cache=tmp_path / "cache")
    web.catalog = lambda **keywords: Catalog(web.url, refresh=None, **keywords)
    return web


def test_it_still_answers_after_the_server_stops_and_says_how_old_that_is(web):
    running = web.catalog()
    ids = [offer.id for offer in running.query()]
    web.server.stop()
    running.refresh()
    for offers in (running.query(), web.catalog().query()):
        assert [offer.id for offer in offers] == ids
        source = offers.sources["acme"]
        assert (source.cached, source.stale, source.checked_at, "Cannot read" in source.error) == (
            True,
            True,
            hour(0),
            True,
        )
    assert "acme is from the cache, checked" in catalog("query", "--store", web.url).stderr


def test_a_refresh_downloads_no_parquet_when_no_price_changed(web, place):
    running = web.catalog()
    running.query(provider="acme")
    web.log.clear()
    running.refresh()
    assert web.log == [("latest.json", 304)]
    place.publish(1, PRICED, feed=False)
    running.refresh()
    assert running.query(provider="acme")[0].checked_at == web.catalog().query(provider="acme")[0].checked_at == hour(1)
    assert web.log[1:] == [("latest.json", 200), ("latest.json", 304)]


def test_offline_asks_nothing(web):
    with pytest.raises(StoreError, match="The cache has no"):
        web.catalog(offline=True).query()
    web.catalog().query()
    asked = len(web.server.requests)
    assert (len(web.catalog(offline=True).query()), len(web.server.requests)) == (2, asked)


def test_a_corrupt_cache_is_fetched_again(web):
    web.catalog().query()
    files = [path for path in web.cache.rglob("*") if path.is_file()]
    for path in files:
        path.write_bytes(path.read_bytes().replace(b"a", b"b"))
    web.log.clear()
    assert [source.error for source in web.catalog().query().sources.values()] == [None, None]
    assert len(files) == len(web.log) == 5
    assert len(web.catalog(offline=True).query()) == 2


def test_a_new_head_whose_files_fail_does_not_spoil_the_cache(web, place):
    web.catalog().query()
    place.publish(1, [listing(price=3, stock="unknown")], feed=False)
    web.server.answer = lambda r: httpx.Response(500) if r.url.path.endswith(".parquet") else web.answer(r)
    offers = web.catalog().query(provider="acme")
    assert (offers[0].price, offers.sources["acme"].cached) == (2, True)


def test_one_broken_provider_fails_no_other_and_shows_in_sources(web, place):
    place.store.blobs.write("v2/zeta/latest.json", b"<html>")
    offers = web.catalog().query()
    assert ([offer.provider for offer in offers], offers.sources["zeta"].missing) == (["acme"], True)
    assert "zeta is left out" in catalog("query", "--store", web.url, status=3).stderr
    catalog("query", "--provider", "acme", "--store", web.url)


def test_one_slow_provider_stalls_no_other_and_joins_when_it_arrives(web):
    release = threading.Event()
    web.server.answer = lambda request: ("zeta" not in request.url.path or release.wait(60)) and web.answer(request)
    running = web.catalog(timeout=2)
    assert len(running.query(provider="acme")) == 1
    assert not [request for request in web.server.requests if "zeta" in request.url.path]
    assert running.query().sources["zeta"].missing
    release.set()
    eventually(lambda: running.refresh() or len(running.query()) == 2)


def test_a_slow_refresh_blocks_no_reader(web):
    running = web.catalog(timeout=60)
    running.query()
    asked, release = threading.Event(), threading.Event()
    web.server.answer = lambda request: asked.set() or (release.wait(60) and web.answer(request))
    refresh = threading.Thread(target=running.refresh)
    refresh.start()
    assert asked.wait(60)
    assert (len(running.query()), refresh.is_alive()) == (2, True)
    release.set()
    refresh.join()


def test_a_reader_whose_history_was_pruned_reads_the_head_again(web, place):
    place.publish(1, [listing(price=3)])
    running = web.catalog()
    running.query()
    place.publish(100, [listing(price=4)])
    catalog("prune", "--keep", "0")
    assert running.query(provider="acme", at=hour(0))[0].price == 2


def test_it_cannot_be_written_and_its_login_is_not_shown(web):
    result = catalog("collect", "runpod", "--store", web.url.replace("//", "//user:hunter22@"), status=1)
    assert "can only be read" in result.stderr
    assert "hunter22" not in result.output
