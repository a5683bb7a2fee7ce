import json
import zipfile
from pathlib import Path

import httpx
import pytest

from gpuhunt_catalog.model.times import now
from gpuhunt_catalog.scrape.sample import load_sample
from tests.support.catalogs import listing
from tests.support.programs import catalog, catalog_json
from tests.support.runpod import KEY


@pytest.fixture
def keyed(runpod, monkeypatch):
    monkeypatch.setenv("RUNPOD_API_KEY", KEY)
    return runpod


def editing(runpod, edit):
    def answer(request):
        body = runpod(request).json()
        for gpu in body.get("gpus", ()):
            edit(gpu)
        return httpx.Response(200, json=body)

    runpod.server.answer = answer


def test_all_is_fine_and_nothing_is_published(keyed, place, configure):
    configure('poll = ["runpod"]')
    store, runpod = catalog("doctor").stdout.splitlines()
    assert store.startswith("store   fine: ")
    assert runpod.startswith("runpod  fine: 9 offers, 8 in stock, ")
    assert not Path(place.url).exists()


def test_the_demos_store_is_not_called_damaged(keyed, place):
    place.publish(now(), [listing()], sample=True)
    assert catalog("doctor", "runpod", status=1).stdout.startswith("store   sample data: ")


def test_the_store_is_tried_with_conditions_and_left_as_it_was(anywhere, runpod):
    anywhere.publish(0, [listing()])
    before = anywhere.store.blobs.list("v2")
    assert "its clock is within" in catalog("doctor", "runpod", "--store", anywhere.url).stdout
    assert anywhere.store.blobs.list("v2") == before
    anywhere.store.blobs.delete(["v2/acme/latest.json"])
    assert "catalog verify acme --repair" in catalog("doctor", "runpod", "--store", anywhere.url, status=1).stdout


def test_a_store_that_cannot_be_reached_or_written_stops_no_scraper_being_tried(runpod):
    for url, verdict in (("http://127.0.0.1:9/x", "unreachable"), (f"{runpod.server.url}/x", "read only")):
        runpod.server.answer = lambda request: runpod(request) if "runpod" in request.url.host else httpx.Response(404)
        found = catalog_json("doctor", "runpod", "--store", url, status=1)
        assert [finding["verdict"] for finding in found] == [verdict, "fine"]


@pytest.mark.parametrize(
    ("status", "verdict"),
    [(401, "key refused"), (429, "throttled"), (503, "unreachable"), (404, "reply changed"), (200, "reply changed")],
)
def test_each_trouble_has_its_verdict(keyed, status, verdict):
    keyed.server.answer = lambda request: httpx.Response(status, html="<html>")
    [_, finding] = catalog_json("doctor", "runpod", status=1)
    assert (finding["verdict"], bool(finding["advice"])) == (verdict, True)
    assert ("raise `interval`" in finding["advice"]) == (verdict == "throttled")


def test_a_missing_key_is_a_fault_only_for_a_provider_that_is_named(runpod, monkeypatch):
    monkeypatch.setattr("gpuhunt_catalog.publish.collect.run.provider_names", lambda: ["lambdalabs", "runpod"])
    assert "lambdalabs  no key: set LAMBDA_API_KEY" in catalog("doctor").stdout
    catalog("doctor", "lambdalabs", "runpod", status=3)


def test_an_optional_key_that_is_refused_is_a_fault_though_the_poll_goes_on(serve, place, monkeypatch):
    sample = load_sample("cloudrift")
    serve(lambda request: httpx.Response(401) if "x-api-key" in request.headers else sample.reply(request, now()))
    monkeypatch.setenv("CLOUDRIFT_API_KEY", "a-wrong-key")
    [_, finding] = catalog_json("doctor", "cloudrift", status=3)
    assert (finding["verdict"], finding["offers"] > 0) == ("key refused", True)


def test_a_changed_reply_names_the_request_and_the_fields_and_its_bundle_replays(keyed, tmp_path, monkeypatch):
    editing(keyed, lambda gpu: gpu.update(hourlyRates=gpu.pop("price"), owner=f"ann@example.com {KEY}"))
    said = catalog("doctor", "runpod", "--bundle", tmp_path / "b.zip", status=3).stdout
    change = "GET api.runpod.io/v2/catalog/gpus: the reply's records have a new shape at price: Field required"
    assert f"reply changed: {change}; in its place came " in said
    assert "hourlyRates" in said

    with zipfile.ZipFile(tmp_path / "b.zip") as bundle:
        files = {name: bundle.read(name).decode() for name in bundle.namelist()}
    assert list(files) == ["versions.json", "settings.json", "findings.json", "replies/runpod.json"]
    assert json.loads(files["versions.json"])["pyarrow"]
    assert [secret for secret in (KEY, "ann@") if secret in str(files)] == []
    monkeypatch.delenv("RUNPOD_API_KEY")
    keyed.server.stop()
    assert change in catalog("collect", "--replay", tmp_path / "b.zip", status=3).stderr


def test_a_file_that_is_no_bundle_is_refused(place, tmp_path):
    (tmp_path / "b.zip").write_text("not a zip")
    assert "nor a bundle" in catalog("collect", "--replay", tmp_path / "b.zip", status=2).stderr


def test_implausible_prices_are_told_also_when_the_store_has_accepted_them(keyed):
    for gpu in keyed.gpus.values():
        gpu.secure_price *= 100
    for _ in range(2):
        assert "may be in cents" in catalog("doctor", "runpod", status=3).stdout.split("prices implausible")[1]
        catalog("collect", "runpod", "--force")


def test_a_live_query_does_not_pass_on_prices_in_the_wrong_unit(keyed):
    catalog("collect", "runpod")
    for gpu in keyed.gpus.values():
        gpu.secure_price *= 100
    assert max(offer["price"] for offer in catalog_json("query", "--live", status=3)) == 6


def test_skipped_records_and_unknown_gpus_are_listed(keyed):
    def edit(gpu):
        if "A100" in gpu["id"]:
            gpu["id"] = gpu["name"] = "Z9000"
        if "H100" in gpu["id"]:
            gpu["secure"] = "maybe"

    editing(keyed, edit)
    said = catalog("doctor", "runpod").stdout
    assert "skipped 4 records: secure: Input should be a valid boolean" in said
    assert "GPUs that our table lacks: Z9000" in said


@pytest.mark.parametrize(("price", "told"), [(3.3, False), (6, True)])
def test_two_sources_of_one_cloud_are_compared(keyed, place, price, told):
    place.publish(now(), [listing(cloud="runpod", price=price), listing("elsewhere", price=9)], "reseller")
    sentence = "reseller and runpod disagree on the prices of runpod: 1 of 1 shared type; 1x H100 is $6.00 at reseller"
    said = catalog("doctor", "runpod").stdout
    assert ("disagree" in said, sentence in said) == (told, told)


def test_debug_shows_the_traceback_that_is_otherwise_hidden(runpod, monkeypatch):
    for words, status in (("query", 1), ("volume remove x", 1), ("collect runpod", 3)):
        runpod.server.answer = lambda request: httpx.Response(200, json={"surprise": 1})
        assert "Traceback" not in catalog(*words.split(), status=status).stderr
        assert "Traceback" in catalog(*words.split(), "--debug", status=status).stderr
    assert "Traceback" in catalog("--debug", "query", status=1).stderr

    monkeypatch.setattr("gpuhunt_catalog.cli.past.versions.open_catalog", lambda options: 1 / 0)
    with pytest.raises(AssertionError, match=r"ZeroDivisionError: division by zero\). Add --debug"):
        catalog("versions")
