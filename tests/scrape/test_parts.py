"""What a part takes, sets aside and refuses, and how a list is paged."""

import json
from dataclasses import replace
from datetime import timedelta

import httpx
import pytest

from gpuhunt_catalog.model.versions import PartCheck
from gpuhunt_catalog.scrape import Detail, Key, Listing, Provider, Record
from gpuhunt_catalog.scrape.parts import Memory
from gpuhunt_catalog.scrape.run import Origin, run_scraper
from gpuhunt_catalog.settings import ProviderSettings, Settings
from tests.support.programs import catalog, catalog_json
from tests.support.runpod import KEY
from tests.support.scraping import AT
from tests.support.server import dripping

GOOD = Listing(instance_name="good", price=1)


def run(scrape, answer=None, **more):
    provider = Provider(title="", scrape=scrape, reports_stock="yes", keys=(Key("CLOUD_KEY"),))
    origin = Origin(answer and httpx.MockTransport(answer), {"CLOUD_KEY": "planted-key"})
    return run_scraper("cloud", provider, AT, origin=origin, **more).poll


def adding(*listings):
    def scrape(scrape):
        with scrape.part("all") as part:
            part.add(*listings)

    return scrape


@pytest.mark.parametrize(
    ("fields", "name"),
    [
        ({"region": "Paris \ud83d"}, "odd"),
        ({"instance_name": "odd \ud83d"}, None),
        ({"provider_data": {"note": "\ud83d"}}, "odd"),
        ({"provider_data": {"score": float("inf")}}, "odd"),
        ({"price": 10**400}, "odd"),
        ({"region": "for planted-key"}, "odd"),
        ({"provider_data": {"url": "https://cloud.example/?key=planted-key"}}, "odd"),
    ],
    ids=ascii,
)
def test_a_listing_that_cannot_be_stored_or_echoes_a_key_costs_only_itself(fields, name):
    whole_emoji = replace(GOOD, instance_name="fine", provider_data={"note": "\N{ROCKET}"})
    poll = run(adding(GOOD, replace(GOOD, **({"instance_name": "odd"} | fields)), whole_emoji))
    assert (poll.listings["instance_name"].to_pylist(), poll.failed) == (["good", "fine"], {})
    assert [skip.instance_name for skip in poll.skipped] == [name]


def test_neither_infinity_nor_true_is_a_number_and_a_detail_costs_only_itself():
    class Machine(Record):
        name: str
        price: float
        ram: Detail[float] = None

    def scrape(scrape):
        with scrape.part("all") as part:
            for record in part.records(Machine, json.loads(body), name="name"):
                part.add(Listing(instance_name=record.name, price=record.price, memory=record.ram))

    body = """[{"name": "a", "price": 1, "ram": true}, {"name": "b", "price": 1, "ram": Infinity},
               {"name": "c", "price": true}, {"name": "d", "price": NaN}]"""
    poll = run(scrape)
    assert poll.listings.select(["instance_name", "memory"]).to_pydict() == {
        "instance_name": ["a", "b"],
        "memory": [None] * 2,
    }
    assert [skip.instance_name for skip in poll.skipped] == ["c", "d"]


@pytest.mark.parametrize(("name", "value"), [("JUPYTER_PASSWORD", "runpod"), ("DB_PASSWORD", "secure")])
def test_a_password_that_is_an_ordinary_word_spoils_no_offer_and_enters_no_recording(
    runpod, monkeypatch, tmp_path, name, value
):
    def offers(store):
        return [{**offer, "version": 0} for offer in catalog_json("query", "--store", tmp_path / store, "--at", "1h")]

    monkeypatch.setenv("RUNPOD_API_KEY", KEY)
    at = ["--observed-at", (AT - timedelta(days=200)).isoformat()]
    catalog("collect", "runpod", "--store", tmp_path / "clean", *at)
    monkeypatch.setenv(name, value)
    said = catalog(
        "collect", "runpod", "--store", tmp_path / "spoilt", "--record", tmp_path / "request_log", *at
    ).stderr
    assert "a replay needs that variable too" in said
    assert value not in said + (tmp_path / "request_log/runpod.json").read_text()
    catalog("collect", "--replay", tmp_path / "request_log", "--store", tmp_path / "replayed")
    kept = ("id", "provider", "tier", "price", "stock")
    clean, spoilt, replayed = ([[o[k] for k in kept] for o in offers(s)] for s in ("clean", "spoilt", "replayed"))
    assert clean == spoilt == replayed != []


def test_a_part_that_is_opened_twice_fails():
    def scrape(scrape):
        adding(GOOD)(scrape)
        adding(replace(GOOD, instance_name="other"))(scrape)

    poll = run(scrape)
    assert (poll.parts, len(poll.listings)) == ({}, 0)
    assert 'opened the part "all" twice' in poll.failed["all"]


def test_a_stamp_covers_the_release(monkeypatch):
    def scrape(scrape):
        with scrape.part("all") as part:
            if not part.unchanged("monday"):
                part.add(GOOD)

    def unchanged(stamp):
        return run(scrape, memory=Memory(parts={"all": PartCheck(AT, stamp)})).parts["all"].unchanged

    stamp = run(scrape).parts["all"].stamp
    assert (unchanged(stamp), unchanged("monday")) == (True, False)
    monkeypatch.setattr("gpuhunt_catalog.scrape.stamps.VERSION", "9.9")
    assert not unchanged(stamp)


@pytest.mark.parametrize(
    ("following", "asked", "fault"),
    [
        (lambda page: {"page": page + 1} if page < 2 else None, 3, None),
        (lambda page: "/list?page=1" if page < 1 else None, 2, None),
        (lambda page: {"page": 1}, 2, "the pages do not end"),
        (lambda page: {"page": page + 1}, 5, "more than 5 pages"),
    ],
)
def test_pages_are_followed_to_the_end_within_a_limit(following, asked, fault):
    def scrape(scrape):
        with scrape.part("all"):
            api = scrape.api("https://cloud.example")
            seen.extend(api.pages("/list", {"page": 0}, following=lambda reply: following(reply.parse(int)), most=5))

    seen = []
    poll = run(scrape, lambda request: httpx.Response(200, json=int(request.url.params["page"])))
    assert len(seen) == asked
    assert fault in poll.failed["all"] if fault else not poll.failed


def test_a_cloud_that_drips_its_headers_is_given_up_on_at_the_deadline():
    def scrape(scrape):
        adding(GOOD)(scrape)
        with scrape.part("slow"):
            scrape.api("https://cloud.example").get("/prices")

    with dripping(b"HTTP/1.1 200 OK\r\nX-Slow: ") as url:
        own = ProviderSettings(deadline=timedelta(seconds=0.5))
        poll = run(scrape, settings=Settings(api_root=url, providers={"cloud": own}))
    assert (list(poll.parts), poll.failed) == (
        ["all"],
        {"slow": "GET cloud.example/prices: the poll's deadline passed during the reply"},
    )
