"""The shared client, against a loopback server."""

import gzip
import json
import threading
from datetime import timedelta
from types import SimpleNamespace

import httpx
import pytest

from gpuhunt_catalog.scrape import Key, Listing, Provider, Record, pacing
from gpuhunt_catalog.scrape.run import run_scraper
from gpuhunt_catalog.settings import ProviderSettings, Settings
from tests.support.scraping import AT

pytestmark = pytest.mark.usefixtures("no_backoff")
SECRET = "planted-secret-key"


class Price(Record):
    name: str
    price: float


def ok():
    return httpx.Response(200, json=[{"name": "a", "price": 1}])


def poll(root, *, paths=("/prices",), currency="USD", rates=None, record=None, last_rates=None, **limits):
    def scrape(scrape):
        api = scrape.api("https://cloud.example", headers={"X-Key": scrape.key("CLOUD_KEY")})
        with scrape.part("all") as part:
            for path in paths:
                for record in part.records(Price, api.get(path).parse(list), name="name"):
                    part.add(Listing(instance_name=record.name, price=record.price, currency=currency))

    own = ProviderSettings(timeout=timedelta(seconds=limits.pop("timeout", 30)))
    provider = Provider(title="", scrape=scrape, reports_stock="no", keys=(Key("CLOUD_KEY", required=False),), **limits)
    settings = Settings(api_root=root, providers={"cloud": own}, rates=rates or {})
    return run_scraper("cloud", provider, AT, settings=settings, record=record, last_rates=last_rates).poll


@pytest.fixture
def clock(monkeypatch):
    """The pace's clock, which only its own sleeps move."""
    clock = SimpleNamespace(now=0.0)
    fake = SimpleNamespace(
        monotonic=lambda: clock.now, sleep=lambda seconds: setattr(clock, "now", clock.now + seconds)
    )
    monkeypatch.setattr(pacing, "time", fake)
    return clock


def in_turn(*replies):
    replies = iter(replies)
    return lambda request: next(replies)


def test_a_passing_fault_is_retried(serve):
    server = serve(in_turn(httpx.Response(503), httpx.Response(500), ok()))
    assert (poll(server.url).failed, len(server.requests)) == ({}, 3)
    assert str(server.requests[0].url) == "https://cloud.example/prices"


def test_retries_end_and_the_cause_is_named(serve):
    server = serve(lambda request: httpx.Response(500, json={"detail": "boom"}))
    assert poll(server.url).failed == {"all": 'GET cloud.example/prices: HTTP 500: {"detail":"boom"}'}
    assert len(server.requests) == 4


@pytest.mark.parametrize("status", [401, 403])
def test_a_refused_key_is_neither_retried_nor_shown(serve, monkeypatch, status):
    monkeypatch.setenv("CLOUD_KEY", f" {SECRET}\n")
    server = serve(lambda request: httpx.Response(status, text=f"bad key {request.headers['x-key']}"))
    assert poll(server.url).failed["all"].endswith("bad key REDACTED-CLOUD_KEY")
    assert len(server.requests) == 1


def test_retry_after_is_waited_out(serve, clock):
    server = serve(in_turn(httpx.Response(429, headers={"Retry-After": "42"}), ok()))
    assert (poll(server.url).failed, clock.now) == ({}, 42)


def test_retry_after_beyond_the_deadline_fails_at_once(serve, clock):
    server = serve(lambda request: httpx.Response(429, headers={"Retry-After": "9000"}))
    assert "HTTP 429, retry after 9000 s" in poll(server.url).failed["all"]
    assert (len(server.requests), clock.now) == (1, 0)


def test_the_rate_limit_spaces_requests_and_the_deadline_ends_them(serve, clock):
    server = serve(lambda request: ok())
    assert (poll(server.url, paths=["/p"] * 5, rate=(2, 10)).failed, clock.now) == ({}, 20)
    assert "deadline" in poll(server.url, paths=["/p"] * 5, rate=(2, 10), deadline=15).failed["all"]
    assert len(server.requests) == 5 + 4


def test_a_silent_server_times_out(serve):
    release = threading.Event()
    server = serve(lambda request: release.wait(30) and ok())
    assert poll(server.url, timeout=0.1).failed == {"all": "GET cloud.example/prices: timed out"}
    release.set()


def test_a_reply_is_capped_after_unpacking(serve, monkeypatch):
    monkeypatch.setattr("gpuhunt_catalog.scrape.http.MAX_REPLY_BYTES", 1 << 20)
    bomb = gzip.compress(b" " * (8 << 20))
    server = serve(lambda request: SimpleNamespace(status_code=200, headers={"content-encoding": "gzip"}, content=bomb))
    assert poll(server.url).failed["all"].endswith("larger than 1 MB")


def test_a_link_to_another_host_gets_no_key(serve, monkeypatch):
    monkeypatch.setenv("CLOUD_KEY", SECRET)
    server = serve(lambda request: ok())
    poll(server.url, paths=["https://cloud.example:443/2", "https://other.example/3"])
    assert [request.headers.get("x-key") for request in server.requests] == [SECRET, None]


def test_one_malformed_record_is_skipped_and_many_name_the_field(serve):
    good, bad = {"name": "a", "price": 1}, {"name": "b", "cost": 1}
    server = serve(in_turn(httpx.Response(200, json=[good, bad]), httpx.Response(200, json=[bad])))
    [skip] = poll(server.url).skipped
    assert (skip.instance_name, skip.reason) == ("b", "price: Field required; in its place came cost")
    assert poll(server.url).failed == {
        "all": "GET cloud.example/prices: the reply's records have a new shape at price: Field required; "
        "in its place came cost"
    }


def test_a_recording_holds_no_key_or_address(serve, monkeypatch, tmp_path):
    monkeypatch.setenv("CLOUD_KEY", SECRET)
    row = {"name": "a", "price": 1, "echo": SECRET, "ip": "192.0.2.7", "by": "ann@example.org", "host": "gpu7.example"}
    row["attributes"] = [{"key": "host", "value": "gpu7.example"}]
    server = serve(lambda request: httpx.Response(200, json=[row], headers={"set-cookie": "session=abc"}))
    poll(server.url, record=tmp_path, private_fields=("host",))
    text = (tmp_path / "cloud.json").read_text()
    assert [word for word in (SECRET, "192.0.2.7", "ann@", "gpu7", "session", "127.0.0.1") if word in text] == []
    assert json.loads(json.loads(text)["exchanges"][0]["reply"])[0]["price"] == 1


def test_a_key_echoed_into_an_offer_is_not_kept(serve, monkeypatch):
    monkeypatch.setenv("CLOUD_KEY", SECRET)
    server = serve(lambda request: httpx.Response(200, json=[{"name": f"for {SECRET}", "price": 1}]))
    echoed = poll(server.url)
    assert len(echoed.listings) == 0
    assert [(skip.instance_name, skip.reason) for skip in echoed.skipped] == [
        (None, "its instance_name echoes a credential")
    ]


def test_a_rate_is_the_configured_one_or_the_last_and_never_a_guess(serve):
    server = serve(lambda request: httpx.Response(404) if "ecb" in request.url.host else ok())
    assert poll(server.url, currency="EUR", rates={"EUR": 1.5}, last_rates={"EUR": 1.2}).rates == {"EUR": 1.5}
    assert poll(server.url, currency="EUR", last_rates={"EUR": 1.2}).rates == {"EUR": 1.2}
    failed = poll(server.url, currency="EUR")
    assert (len(failed.listings), failed.failed["all"][:15]) == (0, "no rate for EUR")
