"""Replies that are not read from the examples are made up."""

import json

import httpx
import jsonschema
import pytest

from gpuhunt_providers.hotaisle import sample
from tests.support.programs import catalog, catalog_json
from tests.support.scraping import AT, scrape, values

ABSENCE_MEANS = {"available: [].Specs.gpus": "a shape without GPUs (the schema: 'if any GPUs are assigned')"}
KEYS = {"HOTAISLE_API_KEY": "made-up-key"}


def shape(cores=13, gpus=({"count": 1, "model": "MI300X"},), **more):
    specs = {"cpu_cores": cores, "ram_capacity": 224 << 30, "disk_capacity": 1 << 40, "gpus": gpus}
    return {"OnDemandPrice": 299, "Quantity": 1, "Specs": specs} | more


def poll(vms=None, metal=None, teams=({"handle": "secret-team", "name": "Secret Team"},), keys=KEYS, **more):
    def answer(request):
        body = {"teams": teams, "virtual_machines": vms, "bare_metal": metal}[
            request.url.path.removesuffix("available/").split("/")[-2]
        ]
        return body if isinstance(body, httpx.Response) else httpx.Response(200, text=json.dumps(body))

    return scrape("hotaisle", answer, keys=keys, **more)


def test_examples_give_their_worked_values(shared):
    folder = shared / "providers/hotaisle"
    run = poll(*(json.loads((folder / f"{kind}-available.example.json").read_bytes()) for kind in ("vm", "bare-metal")))
    columns = ("instance_name", "gpu_count", "gpu_name", "gpu_memory", "cpu", "memory", "native_price", "stock")
    assert values(run.one(part="vm"), *columns) == ("vm-mi300x-1", 1, "MI300X", 192, 13, 240, 1.99, "in_stock")
    assert values(run.one(part="bm"), *columns) == ("bm-mi300x-8", 8, "MI300X", 192, 104, 2048, 27.12, "in_stock")
    assert run.one(part="vm")["disk_size"] == 12288
    assert json.loads(run.one(part="bm")["provider_data"]) == {"minimum_minutes": 480}
    assert [run.one(part=part)["stock_count"] for part in ("vm", "bm")] == [None, 1]
    assert json.loads(run.one(part="bm")["fee_details"])["billing"]["minimum"] == 8 * 3600


def test_price_is_in_cents_and_the_site_is_in_the_us():
    row = poll([shape()]).one()
    assert values(row, "native_price", "gpu_vendor", "country", "region") == (2.99, "amd", "US", None)


def test_null_means_that_nothing_is_free():
    run = poll()
    assert (run.rows(), run.poll.failed) == ([], {})
    assert {name: part.stock_feed for name, part in run.poll.parts.items()} == {"vm": True, "bm": True}


def test_quantity_of_zero_is_sold_out():
    assert poll([shape(Quantity=0)]).one()["stock"] == "sold_out"


def test_failed_call_fails_its_own_part_and_does_not_name_the_team():
    run = poll([shape()], httpx.Response(403, text="Forbidden"))
    assert (list(run.poll.parts), list(run.poll.failed)) == (["vm"], ["bm"])
    assert "secret-team" not in run.poll.failed["bm"]


def test_shapes_that_differ_in_cores_are_different_offers():
    assert len({row["id"] for row in poll([shape(8), shape(13)]).rows()}) == 2


def test_shape_without_gpus_is_cpu_only():
    row = poll([shape(), shape(gpus=None)]).one(instance_name="vm-cpu")
    assert values(row, "gpu_count", "gpu_name") == (0, None)


def test_reply_in_which_no_shape_has_gpus_is_a_failure():
    assert "no shape has Specs.gpus" in poll([shape(8, None), shape(13, None)]).poll.failed["vm"]


@pytest.mark.parametrize(
    ("odd", "name"),
    [
        (shape(8, OnDemandPrice=None), "vm-mi300x-1"),
        (shape("eight"), "vm-mi300x-1"),
        (shape(8, [{"count": 1}]), None),
        (shape(8, [{"count": 1, "model": "MI300X"}, {"count": 1, "model": "MI355X"}]), None),
    ],
)
def test_shape_without_a_price_or_one_gpu_model_is_skipped(odd, name):
    run = poll([shape(), odd])
    assert run.one()["cpu"] == 13
    assert [skip.instance_name for skip in run.poll.skipped] == [name]


def test_given_team_is_used_as_one_step_of_the_path():
    first = poll(keys=KEYS | {"HOTAISLE_TEAM_HANDLE": "my/team?"}).requests[0]
    assert first.url.raw_path == b"/api/teams/my%2Fteam%3F/virtual_machines/available/"
    assert first.headers["authorization"] == "Token made-up-key"


def test_key_without_a_team_is_told_so():
    assert "no team" in poll(teams=[]).poll.failed["poll"]


def test_recording_names_no_team(tmp_path):
    poll([shape()], record=tmp_path)
    assert "secret" not in (tmp_path / "hotaisle.json").read_text().lower()


def test_sample_fits_the_vendors_schema(shared, monkeypatch):
    monkeypatch.setattr(sample, "level", lambda name, at: 1)
    spec = json.loads((shared / "providers/hotaisle/swagger.json").read_bytes())
    for path, calls in spec["paths"].items():
        body = sample.reply(httpx.Request("GET", f"https://{spec['host']}/api{path}"), AT).json()
        jsonschema.validate(body, calls["get"]["responses"]["200"]["schema"] | {"definitions": spec["definitions"]})


def test_each_list_is_of_one_kind_of_machine():
    found = {values(row, "part", "machine_kind", "cpu_arch") for row in poll([shape()], [shape()]).rows()}
    assert found == {("vm", "vm", "x86"), ("bm", "bare_metal", "x86")}


@pytest.mark.parametrize("size", [None, "large", float("inf"), 10**400])
def test_fault_in_a_detail_costs_only_that_value(size):
    odd = shape(gpus=[{"count": 1, "model": "MI300X", "manufacturer": 7}], MinimumReservationMinutes="soon")
    odd["Specs"] |= {"ram_capacity": size, "disk_capacity": size}
    assert poll([odd]).one() == poll([shape()]).one() | {"memory": None, "disk_size": None}


@pytest.mark.parametrize("odd", [shape(8, OnDemandPrice=1e305), shape(8, [{"count": 1, "model": "MI\ud83d"}])])
def test_absurd_shape_costs_no_other(odd):
    assert poll([shape(), odd]).one(cpu=13)["native_price"] == 2.99


def test_imported_rows_get_what_the_scraper_knows(place, tmp_path):
    (path := tmp_path / "list.csv").write_text(
        "instance_name,gpu_name,gpu_count,region,price\n"
        "vm-mi300x-1,MI300X,1,us-michigan-1,2\n"
        "bm-mi300x-8,MI300X,8,us-michigan-1,27\n"
    )
    catalog("import", path, "--provider", "hotaisle")
    found = [values(offer, "machine_kind", "country", "cpu_arch") for offer in catalog_json("query", "--gpu", "0..")]
    assert found == [("vm", "US", "x86"), ("bare_metal", "US", "x86")]


@pytest.mark.parametrize("handle", ["", "team\ud83d"])
def test_handle_that_cannot_be_in_a_path_is_named(handle):
    assert "new shape at 0.handle" in poll(teams=[{"handle": handle}]).poll.failed["poll"]


@pytest.mark.parametrize(("quantity", "count"), [(4, 4), (0, 0), (None, None), (-1, None), (10**400, None)])
def test_quantity_is_the_count_of_free_machines(quantity, count):
    assert poll([shape(Quantity=quantity)]).one()["stock_count"] == count


def test_minimum_reservation_is_a_minimum_charge_with_no_known_step():
    row = poll([shape(MinimumReservationMinutes=30)]).one()
    assert row["billing_step"] is None
    assert json.loads(row["fee_details"]) == {"billing": {"minimum": 1800, "source": "the provider's API"}}


@pytest.mark.parametrize("minutes", [0, -30, True, 10**400])
def test_impossible_minimum_is_none(minutes):
    assert poll([shape(MinimumReservationMinutes=minutes)]).one() == poll([shape()]).one()
