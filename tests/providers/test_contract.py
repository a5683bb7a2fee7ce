"""What every scraper must do, checked on its own made-up replies."""

import json
from datetime import timedelta
from functools import cache
from typing import get_args

import httpx
import pytest

from gpuhunt_catalog.model.fees import FEE_COLUMNS
from gpuhunt_catalog.model.gpu_table import FAMILIES
from gpuhunt_catalog.model.listing import MachineKind
from gpuhunt_catalog.model.places import COUNTRY_NAMES, GROUPS
from gpuhunt_catalog.scrape.recording import load_recording
from gpuhunt_catalog.scrape.registry import load_provider
from gpuhunt_catalog.scrape.run import Origin, run_scraper
from gpuhunt_catalog.scrape.sample import load_sample
from tests.support.scraping import AT, OURS, scrape

pytestmark = pytest.mark.parametrize("name", OURS)

FAULTS = {
    "timeout": None,
    "429": lambda: httpx.Response(429, text="slow down"),
    "500": lambda: httpx.Response(500, json={"error": "boom"}),
    "html": lambda: httpx.Response(200, html="<html><body>Just a moment...</body></html>"),
    "new shape": lambda: httpx.Response(200, json={"surprise": True}),
}


def sample_run(name, at=AT, **more):
    sample = load_sample(name)
    return scrape(name, lambda request: sample.reply(request, at), keys=sample.environment, at=at, **more)


clean_run = cache(sample_run)


def identity(request):
    return request.method, str(request.url), request.content


def without_extras(rows):
    """A first poll lacks these if their own request fails."""
    extras = {*FEE_COLUMNS.values(), "fee_details", "interruption", "stock_count"}
    return sorted(str({name: row[name] for name in row if name not in extras}) for row in rows)


def test_sample_gives_gpu_offers_and_no_failure(name):
    run = clean_run(name)
    assert dict(run.poll.failed) == {}
    assert [skip.reason for skip in run.poll.skipped] == []
    assert any(row["gpu_count"] for row in run.rows())


def test_values_are_in_our_units(name):
    run = clean_run(name)
    for row in run.rows():
        usd = row["native_price"] * {"USD": 1, **run.poll.rates}[row["currency"]]
        if row["gpu_count"]:
            assert row["gpu_name"] in FAMILIES, row
            assert 0.02 <= usd / row["gpu_count"] <= 30, row
            assert 1 <= row["gpu_memory"] <= 300, row
        else:
            assert 0.001 <= usd <= 500, row
        assert row["cpu"] is None or 0.1 <= row["cpu"] <= 2000, row
        assert row["memory"] is None or 0.4 <= row["memory"] <= 33_000, row
        assert row["disk_size"] is None or 5 <= row["disk_size"] <= 200_000, row
        assert row["country"] is None or row["country"] in COUNTRY_NAMES, row
        assert row["cpu_arch"] in ("x86", "arm", None), row
        assert isinstance(json.loads(row["provider_data"]), dict)


def test_every_offer_says_what_kind_of_machine_it_is_and_no_other_continent_than_its_countrys(name):
    rows = clean_run(name).rows()
    kinds = {row["machine_kind"] for row in rows}
    assert kinds - {None} and kinds <= {None, *get_args(MachineKind)}
    for row in (row for row in rows if row["continent"]):
        assert row["country"] is None or row["country"] in GROUPS[row["continent"]], row


def test_fees_are_in_our_units_and_each_names_its_source(name):
    run = clean_run(name)
    for row in run.rows():
        rate, details = {"USD": 1, **run.poll.rates}[row["currency"]], json.loads(row["fee_details"] or "{}")
        for column, most in (("disk_price", 1), ("volume_price", 1), ("egress_price", 0.2), ("ingress_price", 0.2)):
            assert row[column] is None or 0 <= row[column] * rate <= most, row
        assert row["billing_step"] is None or 1 <= row["billing_step"] <= 3600, row
        assert all(details[fee]["source"] for fee, column in FEE_COLUMNS.items() if row[column] is not None), row
        for price in json.loads(row["terms"] or "{}").values():
            assert not row["spot"] and 0.2 < price / row["native_price"] < 1.1, row
        assert row["spot"] or row["interruption"] is None, row
        assert row["stock_count"] is None or (row["stock_count"] > 0) == (row["stock"] == "in_stock"), row


def test_stock_is_reported_as_declared(name):
    known = {row["stock"] for row in clean_run(name).rows()} - {"unknown"}
    assert known <= {"in_stock", "sold_out"}
    assert bool(known) == (load_provider(name).reports_stock != "no")


def test_ids_are_unique(name):
    ids = [row["id"] for row in clean_run(name).rows()]
    assert len(ids) == len(set(ids))


def test_second_poll_of_the_same_replies_gives_the_same_offers(name):
    first, sample = clean_run(name), load_sample(name)
    later = AT + timedelta(days=2)
    second = scrape(name, lambda r: sample.reply(r, AT), keys=sample.environment, at=later, after=first)
    confirmed = [row for row in first.rows() if second.poll.parts[row["part"]].unchanged]
    assert {row["id"]: row for row in second.rows() + confirmed} == {row["id"]: row for row in first.rows()}


@pytest.mark.parametrize("fault", FAULTS)
def test_each_failed_request_fails_its_part_or_changes_nothing(name, fault):
    clean, sample = clean_run(name), load_sample(name)
    for broken in {identity(request) for request in clean.requests}:

        def answer(request, broken=broken):
            if identity(request) != broken:
                return sample.reply(request, AT)
            if fault == "timeout":
                raise httpx.ReadTimeout("made-up timeout")
            return FAULTS[fault]()

        run = scrape(name, answer, keys=sample.environment)
        assert run.poll.failed or run.poll.notes, f"{broken} failed in silence"
        assert not any("in the scraper" in cause for cause in run.poll.failed.values()), run.poll.failed
        for part in run.poll.parts:
            assert without_extras(run.rows(part=part)) == without_extras(clean.rows(part=part)), broken


def test_recording_holds_no_key_and_replays_to_the_same_poll(name, tmp_path):
    recorded = sample_run(name, record=tmp_path)
    text = (tmp_path / f"{name}.json").read_text()
    assert not [key for key in load_sample(name).environment.values() if key in text]
    recording = load_recording(tmp_path, name)
    origin = Origin(recording.transport(), recording.environment())
    replayed = run_scraper(name, load_provider(name), recording.observed_at, origin=origin).poll
    assert dict(replayed.failed) == {}
    assert replayed.listings.sort_by("id") == recorded.poll.listings.sort_by("id")
