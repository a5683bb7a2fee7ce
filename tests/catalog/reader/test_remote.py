"""A store served over loopback HTTP, and the reader's cache."""

import hashlib
import shutil
import socket
import subprocess
import threading
from pathlib import Path
from types import SimpleNamespace

import httpx
import pytest

from gpuhunt_catalog import Catalog, StoreError
from gpuhunt_catalog.threads import in_parallel
from tests.support.catalogs import hour, listing
from tests.support.programs import CATALOG, catalog, eventually
from tests.support.server import drips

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


def test_the_cache_does_not_bring_back_what_a_restore_from_a_backup_undid(web, place, tmp_path):
    shutil.copytree(place.url, tmp_path / "backup")
    place.publish(1, [listing("z", price=5)], "zeta")
    web.catalog().query(gpu="0..")
    shutil.rmtree(place.url)
    shutil.copytree(tmp_path / "backup", place.url)
    web.catalog().query()
    assert [offer.price for offer in web.catalog(offline=True).query(provider="zeta")] == [2]


def test_the_cache_does_not_bring_back_a_removed_provider(web):
    web.catalog().query()
    catalog("remove", "zeta", "--yes")
    web.catalog().query()
    with pytest.raises(StoreError, match="The cache has no catalog of zeta"):
        web.catalog(offline=True).query(provider="zeta")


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


def dripping_for(web, name):
    web.server.answer = lambda r: httpx.Response(200, content=drips()) if name in r.url.path else web.answer(r)


@pytest.mark.parametrize("name", ["index.json", "history/changes", "status.json"])
@pytest.mark.slow
def test_a_file_that_drips_is_given_up_on_and_does_not_keep_the_command_from_ending(web, place, configure, name):
    place.publish(1, [listing(price=3)])
    configure('timeout = "0.5s"')
    dripping_for(web, name)
    words = ["status"] if name == "status.json" else ["query", "--provider", "acme", "--at", "1"]
    words = ["query"] if name == "index.json" else words
    # The drip lasts 30 s.
    done = subprocess.run([CATALOG, *words, "--store", web.url], capture_output=True, text=True, timeout=25)
    assert (done.returncode in (1, 3), "within 0.5 s" in done.stderr) == (True, True), done.stderr


def test_a_refresh_that_meets_a_drip_says_so_and_the_next_one_gets_the_news(web, place):
    running = web.catalog(timeout=1)
    running.query()
    dripping_for(web, ".json")
    running.refresh()
    assert "within 1 s" in running.query().sources["acme"].error
    place.publish(1, [listing(price=3)])
    web.server.answer = web.answer
    running.refresh()
    assert (running.query(provider="acme")[0].price, running.query().sources["acme"].error) == (3, None)


def test_a_silent_s3_endpoint_is_given_up_on_at_the_timeout(monkeypatch):
    with socket.create_server(("127.0.0.1", 0)) as silent:
        monkeypatch.setenv("AWS_ENDPOINT_URL", f"http://127.0.0.1:{silent.getsockname()[1]}")
        with pytest.raises(StoreError, match=r"did not deliver v2/index.json within 0\.3 s"):
            Catalog("s3://bucket/catalog", timeout=0.3).query()


def test_a_document_past_the_limit_is_refused(web):
    web.server.answer = lambda request: httpx.Response(200, content=iter([b" " * (1 << 20)] * 100))
    with pytest.raises(StoreError, match="larger than the limit of 32 MB"):
        web.catalog().query()


def test_a_pinned_query_leaves_the_cache_able_to_answer(web, place):
    place.publish(1, [listing(price=3), listing("c", None)])
    web.catalog().query(gpu=0)
    web.catalog().query()
    place.publish(2, [listing(price=4), listing("c", None, price=5)])
    web.catalog(pin={"acme": "1"}).query()
    web.server.stop()
    assert [offer.price for offer in web.catalog().query(provider="acme")] == [3]
    assert [offer.price for offer in web.catalog().query(provider="acme", gpu=0)] == [2]
    assert [offer.price for offer in web.catalog(pin={"acme": "1"}).query()] == [2]


def test_a_pinned_catalog_gets_over_a_failed_first_load(web):
    pinned = web.catalog(pin={"acme": "1", "zeta": "1"})
    web.server.answer = lambda request: httpx.Response(503)
    with pytest.raises(StoreError, match="503"):
        pinned.query()
    web.server.answer = lambda request: httpx.Response(503) if "zeta" in request.url.path else web.answer(request)
    assert len(pinned.query()) == 1
    web.server.answer = web.answer
    assert len(pinned.query()) == 2


def test_the_first_queries_of_many_threads_share_one_load(web):
    running, all_asking = web.catalog(), threading.Barrier(16)

    def ask(number):
        all_asking.wait(30)
        return len(running.query())

    assert in_parallel(ask, range(16)) == [2] * 16
    assert [name for name, _ in web.log].count("latest.json") == 2


def test_another_providers_head_is_never_taken_for_the_one_asked_for(web, place):
    place.store.blobs.write("v2/acme/latest.json", place.store.head("zeta").blob.data)
    offers = web.catalog().query()
    assert [offer.provider for offer in offers] == ["zeta"]
    assert "is a manifest of zeta, not of acme" in offers.sources["acme"].error
