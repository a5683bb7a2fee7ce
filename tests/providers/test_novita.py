"""Replies here are made up, from figures that a third party wrote down after real ones. None is recorded."""

import json

import httpx
import pytest

from gpuhunt_catalog.scrape.sample import load_sample
from tests.support.scraping import AT, scrape, values

ABSENCE_MEANS = {"products: data[].inventoryState": "no level is given, and availableDeploy alone tells the stock"}
CALIFORNIA, DALLAS = "US-CA-06 (California)", "US-01 (Dallas)"
BRITAIN, GERMANY = "EU-GB-01 (United Kingdom)", "EU-GER-02 (Germany)"
RTX4090 = {
    "id": "4090.16c62g",
    "name": "RTX 4090 24GB",
    "cpuPerGpu": 16,
    "memoryPerGpu": 62,
    "diskPerGpu": 6144,
    "maxRootFS": 2000,
    "price": "35000",
    "spotPrice": "17500",
    "billingMethods": ["onDemand", "spot", "monthly"],
    "availableDeploy": True,
    "inventoryState": "normal",
    "regions": [CALIFORNIA, BRITAIN],
}


def poll(*products, spot=()):
    def answer(request):
        return httpx.Response(200, json={"data": spot if request.url.params["billingMethod"] == "spot" else products})

    return scrape("novita", answer, keys={"NOVITA_API_KEY": "made-up-key"})


def test_product_is_one_container_with_no_region():
    row = poll(RTX4090).one()
    assert values(row, "gpu_count", "gpu_name", "gpu_memory", "cpu", "memory") == (1, "RTX4090", 24, 16, 62)
    assert values(row, "native_price", "stock", "region", "machine_kind") == (0.35, "in_stock", None, "container")
    assert json.loads(row["provider_data"]) == {"regions": [BRITAIN, CALIFORNIA]}


def test_spot_has_its_own_price_and_the_stock_of_its_own_reply():
    run = poll(RTX4090, spot=[RTX4090 | {"availableDeploy": False}])
    assert values(run.one(spot=True), "part", "native_price", "stock") == ("spot", 0.175, "sold_out")
    assert values(run.one(spot=False), "part", "native_price", "stock") == ("on-demand", 0.35, "in_stock")


def test_products_that_share_a_name_are_two_offers():
    other = {"id": "26", "price": "67000", "availableDeploy": False, "inventoryState": "none", "regions": [DALLAS]}
    run = poll(RTX4090, RTX4090 | other)
    assert values(run.one(instance_name="26"), "native_price", "country", "stock") == (0.67, "US", "sold_out")
    assert len({row["id"] for row in run.rows()}) == 2


@pytest.mark.parametrize("price", ["160000", 160000])
def test_price_is_text_or_a_number(price):
    assert poll(RTX4090 | {"price": price}).one()["native_price"] == 1.6


@pytest.mark.parametrize(
    ("name", "gpu"),
    [
        ("A100 SXM 80GB", ("A100", "SXM", 80)),
        ("H100 SXM 80GB", ("H100", "SXM", 80)),
        ("RTX 4090 24GB (High frequency)", ("RTX4090", None, 24)),
    ],
)
def test_gpu_comes_from_the_name(name, gpu):
    assert values(poll(RTX4090 | {"name": name}).one(), "gpu_name", "gpu_variant", "gpu_memory") == gpu


@pytest.mark.parametrize(
    ("deployable", "state", "stock"),
    [(True, "low", "in_stock"), (True, None, "in_stock"), (True, "none", "sold_out"), (False, "high", "sold_out")],
)
def test_either_field_can_say_sold_out(deployable, state, stock):
    assert poll(RTX4090 | {"availableDeploy": deployable, "inventoryState": state}).one()["stock"] == stock


@pytest.mark.parametrize(
    ("regions", "place"),
    [
        ([CALIFORNIA, DALLAS], ("US", None)),
        (["US-GA-01 (Georgia)"], ("US", None)),
        ([GERMANY], ("DE", None)),
        (["CN-HK-01 (Hong Kong)"], ("HK", None)),
        (["AS-SGP-02 (Singapore)", "AS-IN-01 (India)"], (None, "asia")),
        ([GERMANY, BRITAIN], (None, "europe")),
        (["EU-GER-02"], (None, "europe")),
        ([CALIFORNIA, BRITAIN], (None, None)),
        ([CALIFORNIA, "XX-01"], (None, None)),
        ([], (None, None)),
    ],
)
def test_place_is_what_all_its_regions_share(regions, place):
    assert values(poll(RTX4090 | {"regions": regions}).one(), "country", "continent") == place


def test_only_the_free_disk_is_included_and_the_rest_has_a_price():
    row = poll(RTX4090).one()
    assert values(row, "disk_size", "billing_step", "egress_price", "terms") == (60, 1, None, None)
    assert values(row, "disk_price", "volume_price") == pytest.approx((0.005 * 730 / 24, 0.002 * 730 / 24), abs=1e-6)
    disk = json.loads(row["fee_details"])["disk"]
    assert disk["most"] == 2000 and "0.10" in disk["estimate"]


def test_billing_method_that_is_not_listed_gives_no_offer():
    both = [RTX4090, RTX4090 | {"id": "26", "billingMethods": ["onDemand"]}]
    assert [row["instance_name"] for row in poll(*both, spot=both).rows(spot=True)] == ["4090.16c62g"]


@pytest.mark.parametrize(
    "fault", [{"price": "0"}, {"price": ""}, {"price": None}, {"name": "N/A"}, {"inventoryState": "paused"}]
)
def test_unusable_product_is_skipped_by_name(fault):
    run = poll(RTX4090, RTX4090 | {"id": "broken"} | fault)
    assert [skip.instance_name for skip in run.poll.skipped] == ["broken"]
    assert run.one()["instance_name"] == "4090.16c62g"


def test_empty_list_is_a_failure_except_for_spot():
    run = poll()
    assert (list(run.poll.failed), list(run.poll.parts)) == (["on-demand"], ["spot"])


def test_renamed_billing_method_is_a_failure_and_no_sell_out():
    renamed = RTX4090 | {"billingMethods": ["on_demand", "preemptible"]}
    assert set(poll(renamed, spot=[renamed]).poll.failed) == {"on-demand", "spot"}


def test_requests_ask_for_one_gpu_and_carry_the_key():
    requests = poll(RTX4090).requests
    assert [str(request.url) for request in requests] == [
        f"https://api.novita.ai/gpu-instance/openapi/v1/products?gpuNum=1&billingMethod={method}"
        for method in ("onDemand", "spot")
    ]
    assert {values(request.headers, "authorization", "content-type") for request in requests} == {
        ("Bearer made-up-key", "application/json")
    }


def test_sample_has_only_fields_of_the_third_partys_schema(shared):
    spec = json.loads((shared / "providers/novita/openapi.third-party.json").read_bytes())
    products = load_sample("novita").reply(poll().requests[0], AT).json()["data"]
    assert products[0].keys() <= spec["components"]["schemas"]["GPUProduct"]["properties"].keys()
