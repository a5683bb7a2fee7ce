"""Replies that are not read from the example are made up."""

import json

import httpx
import pytest

from tests.support.scraping import scrape, values


def server(**more):
    place = {"gpu_type": "A100-80GB", "region": "india-noida-01", "workload_type": "container", "num_gpus": "1"}
    return place | {"price_per_hour": 1.49, "spot_price": 0.89, "vram": "80", "num_free_devices": 1} | more


def meta(*servers, cpus=(), **more):
    return {"server_meta": servers, "cpu_meta": {"combinations": cpus}, "currency": "USD"} | more


def poll(body, account=None, ecb="", **more):
    def answer(request):
        if request.url.host == "www.ecb.europa.eu":
            return httpx.Response(200, text=ecb)
        assert request.headers["authorization"] == "Bearer made-up-key"
        return httpx.Response(200, json={"/misc/server_meta": body, "/misc/": account}[request.url.path])

    return scrape("jarvislabs", answer, keys={"JL_API_KEY": "made-up-key"}, **more)


def test_example_gives_its_worked_values(shared):
    run = poll(json.loads((shared / "providers/jarvislabs/server-meta.example.json").read_bytes()), {"success": False})
    columns = ("native_price", "cpu", "memory", "stock")
    vm = {"instance_name": "L4", "native_key": "vm"}
    assert values(run.one(**vm, gpu_count=2), *columns, "country") == (0.88, 56, 248, "in_stock", "IN")
    assert values(run.one(**vm, gpu_count=4), *columns) == (1.76, 112, 496, "sold_out")
    assert values(run.one(instance_name="L4", spot=True, gpu_count=2), *columns) == (0.58, 56, 248, "in_stock")
    assert run.one(instance_name="L4", spot=True, gpu_count=3)["stock"] == "sold_out"
    europe = run.one(region="europe-01")
    assert values(europe, *columns) == (2.99, 16, 200, "in_stock")
    assert values(europe, "gpu_count", "gpu_variant", "country") == (1, "SXM", None)
    assert {row["instance_name"] for row in run.rows(gpu_name="RTXPRO6000")} == {"RTX-PRO6000", "RTX PRO 6000"}
    assert values(run.one(part="cpu", country="IN"), *columns) == (0.0992, 4, 16, "in_stock")
    assert {row["currency"] for row in run.rows()} == {"USD"}


def test_rupees_are_converted_at_the_ecbs_rate(shared):
    ecb = (shared / "providers/ecb/eurofxref-daily.xml").read_text()
    run = poll(meta(server(price_per_hour=100), currency="INR"), ecb=ecb)
    assert values(run.one(spot=False), "native_price", "currency") == (100, "INR")
    assert 100 * run.poll.rates["INR"] == pytest.approx(1.2620, abs=5e-5)


@pytest.mark.parametrize(("success", "currency"), [(True, "INR"), (False, "USD")])
def test_account_is_asked_when_the_reply_names_no_currency(success, currency):
    run = poll(meta(server(), currency=None), {"success": success}, rates={"INR": 0.011})
    assert {row["currency"] for row in run.rows()} == {currency}


def test_dollars_are_never_assumed():
    run = poll(meta(server(), currency=None), {})
    assert run.rows() == []
    assert "success" in run.poll.failed["poll"]


def test_on_demand_may_take_gpus_from_spot_jobs():
    run = poll(meta(server(num_free_devices=0, effective_num_free_devices=2, spot_num_free_devices=0)))
    assert [values(row, "spot", "native_price", "stock") for row in run.rows()] == [
        (False, 1.49, "in_stock"),
        (True, 0.89, "sold_out"),
    ]


def test_plain_free_count_stands_in_only_for_an_absent_one():
    assert [row["stock"] for row in poll(meta(server())).rows()] == ["in_stock", "in_stock"]
    assert [row["stock"] for row in poll(meta(server(spot_num_free_devices=0))).rows()] == ["in_stock", "sold_out"]


def test_virtual_machine_has_its_own_stock_and_no_spot():
    run = poll(meta(server(spot_price=None), server(workload_type="vm", num_free_devices=0)))
    assert [values(row, "native_key", "spot", "stock", "shared_memory") for row in run.rows()] == [
        ("container", False, "in_stock", None),
        ("vm", False, "sold_out", True),
    ]


def test_spot_only_server_has_no_on_demand_offer():
    assert poll(meta(server(spot_only_server=True))).one()["spot"] is True


def test_plain_a100_is_the_40_gb_card():
    assert poll(meta(server(gpu_type="A100", vram="40"))).one(spot=False)["gpu_memory"] == 40


@pytest.mark.parametrize("odd", [{"num_gpus": "100000"}, {"price_per_hour": None, "spot_price": None}])
def test_unusable_row_is_skipped_by_name(odd):
    run = poll(meta(server(), server(gpu_type="L4", **odd)))
    assert (run.rows(instance_name="L4"), [skip.instance_name for skip in run.poll.skipped]) == ([], ["L4"])


def test_cpu_offer_begins_when_first_in_stock_and_then_keeps_todays_price():
    def cpus(price, **regions):
        return meta(server(), cpus=[{"vcpus": 4, "ram_gb": 16, "price": price, "regions": regions}])

    first = poll(cpus(0.1, here=True, gone=True, never=False))
    second = poll(cpus(0.2, here=False, never=False), after=first)
    assert [values(row, "region", "native_price", "stock", "listed") for row in second.rows(part="cpu")] == [
        ("gone", 0.2, "sold_out", False),
        ("here", 0.2, "sold_out", True),
    ]


def test_no_rows_is_a_failure_and_missing_cpu_shapes_fail_alone():
    assert "server_meta" in poll(meta()).poll.failed["poll"]
    run = poll(meta(server(), cpu_meta=None))
    assert (list(run.poll.parts), list(run.poll.failed)) == (["gpu"], ["cpu"])
