import gzip
import json
from datetime import timedelta

import httpx
import pytest

from gpuhunt_catalog.scrape import Listing, parse_gpu
from gpuhunt_providers.scaleway import PROVIDER
from tests.support.scraping import AT, scrape, values

MAPS = ["servers: servers", "availability: servers"]

# Made up, as is every reply here that does not come from `shared`.
L4 = {
    "hourly_price": 0.8,
    "gpu": 1,
    "gpu_info": {"gpu_manufacturer": "NVIDIA", "gpu_name": "L4", "gpu_memory": 24 << 30},
    "ncpus": 8,
    "ram": 48 << 30,
    "arch": "x86_64",
    "end_of_service": False,
}
CPU = L4 | {"gpu": 0, "gpu_info": None, "arch": "arm64"}


def volume(zone="fr-par-2", kind="5k", **price):
    retail = {"currency_code": "EUR", "units": 0, "nanos": 200_000} | price
    return {"sku": f"/storage/block/volume-low-latency-{kind}/{zone}", "price": {"retail_price": retail}}


def poll(servers, stock=None, *, total=None, zones=("fr-par-2",), products=None, **more):
    """Answers every page with the same types. The product catalog has one product on each page."""
    products = [volume()] if products is None else products
    stock = dict.fromkeys(servers, "available") if stock is None else stock

    def answer(request):
        if request.url.params.get("product_types") == "block_storage":
            number = int(request.url.params["page"])
            return httpx.Response(200, json={"products": products[number - 1 : number], "total_count": len(products)})
        listed = {k: {"availability": v} for k, v in stock.items()} if "availability" in request.url.path else servers
        count = str(len(listed)) if total is None else total
        return httpx.Response(200, json={"servers": listed}, headers={"X-Total-Count": count} if count else {})

    return scrape("scaleway", answer, options={"zones": list(zones)}, rates={"EUR": 1.1}, **more)


@pytest.fixture(scope="module")
def recording(shared):
    return json.loads(gzip.decompress((shared / "providers/scaleway/responses.recorded.json.gz").read_bytes()))


@pytest.fixture(scope="module")
def recorded(shared, recording):
    pages = {exchange["url"]: exchange for exchange in recording}

    def answer(request):
        if request.url.host == "www.ecb.europa.eu":
            return httpx.Response(200, content=(shared / "providers/ecb/eurofxref-daily.xml").read_bytes())
        page = pages.get(f"https://{request.url.host}{request.url.path}?page={request.url.params['page']}")
        return httpx.Response(200, json=page["body"], headers=page["headers"]) if page else httpx.Response(404)

    return scrape("scaleway", answer)


@pytest.mark.parametrize(
    ("zone", "name", "expected"),
    [
        ("fr-par-2", "H100-SXM-2-80G", (2, "H100", "SXM", 80, 32, 240, 6.6198, "in_stock")),
        ("fr-par-2", "B300-SXM-8-288G", (8, "B300", "SXM", 288, 224, 3840, 60.0, "sold_out")),
        ("fr-par-1", "RENDER-S", (1, "P100", None, 16, 10, 42, 1.221, "in_stock")),
        ("fr-par-2", "H100-1-80G", (1, "H100", "PCIe", 80, 24, 240, 2.8665, "sold_out")),
    ],
)
def test_recorded_types_give_the_worked_values(recorded, zone, name, expected):
    row = recorded.one(zone=zone, instance_name=name)
    columns = "gpu_count", "gpu_name", "gpu_variant", "gpu_memory", "cpu", "memory", "native_price", "stock"
    assert values(row, *columns) == expected
    assert values(row, "region", "country", "currency", "cpu_arch") == ("fr-par", "FR", "EUR", "x86")
    assert values(row, "network_volumes", "disk_size", "flags") == (True, None, "extras-may-apply")


def test_scarce_is_in_stock_and_says_so(recorded):
    row = recorded.one(zone="pl-waw-2", instance_name="L4-8-24G")
    assert values(row, "gpu_count", "gpu_name", "gpu_memory", "native_price") == (8, "L4", 24, 6.3)
    assert values(row, "region", "country", "stock") == ("pl-waw", "PL", "in_stock")
    assert json.loads(row["provider_data"]) == {"availability": "scarce"}


def test_every_page_is_read_and_a_zone_without_gpus_is_no_error(recorded):
    zones = [row["zone"] for row in recorded.rows() if row["gpu_count"]]
    assert {zone: zones.count(zone) for zone in zones} == {"fr-par-1": 5, "fr-par-2": 17, "pl-waw-2": 10}
    assert recorded.rows(zone="nl-ams-1", gpu_count=0)
    assert list(recorded.poll.skipped) == []


def test_zone_that_does_not_answer_fails_alone(recorded):
    assert list(recorded.poll.failed) == ["it-mil-1"]
    assert len(recorded.poll.parts) == 9


def test_price_is_not_linear_in_the_gpu_count(recorded):
    assert recorded.one(instance_name="B300-SXM-2-288G")["native_price"] == 18.96


def test_scratch_disk_is_a_detail_and_not_the_disk(recorded):
    details = recorded.one(instance_name="H100-SXM-2-80G")["provider_data"]
    assert json.loads(details) == {"scratch_bytes": 3_200 * 10**9}


def test_euros_are_converted_at_the_recorded_ecb_rate(recorded):
    assert recorded.poll.rates == {"EUR": 1.0163}
    row = recorded.one(instance_name="H100-SXM-2-80G")
    assert row["native_price"] * recorded.poll.rates[row["currency"]] == pytest.approx(6.7277, abs=5e-5)


def test_prices_and_currency_agree_with_the_product_catalog(recorded, recording):
    answers = [exchange for exchange in recording if "/product-catalog/" in exchange["url"]]
    assert len(answers) == 3
    for answer in answers:
        query, [product] = httpx.URL(answer["url"]).params, answer["body"]["products"]
        price = product["price"]["retail_price"]
        hourly = (price["units"] + price["nanos"] / 1e9) * {"minute": 60, "hour": 1}[product["unit_of_measure"]["unit"]]
        row = recorded.one(zone=query["zone"], instance_name=query["api_ids"])
        assert values(row, "native_price", "currency") == (pytest.approx(hourly), price["currency_code"])


def test_retired_and_windows_types_are_no_offers():
    run = poll({"ARM": CPU, "OLD": CPU | {"end_of_service": True}, "POP2-2C-8G-WIN": CPU})
    assert values(run.one(), "instance_name", "gpu_count", "cpu_arch") == ("ARM", 0, "arm")
    assert list(run.poll.skipped) == []


@pytest.mark.parametrize(
    "fault", [{"hourly_price": 0.0}, {"gpu_info": None}, {"gpu": None}, {"ram": "much"}, {"ram": 10**400}]
)
def test_type_with_no_price_or_half_a_gpu_is_skipped_by_name(fault):
    run = poll({"GOOD": L4, "BAD": L4 | fault})
    assert run.one()["instance_name"] == "GOOD"
    assert [skip.instance_name for skip in run.poll.skipped] == ["BAD"]


def test_missing_or_new_availability_is_no_sell_out():
    run = poll({"A": L4, "B": L4, "C": L4}, {"A": "shortage", "B": "rationed"})
    assert {row["instance_name"]: row["stock"] for row in run.rows()} == {"A": "sold_out", "C": "unknown"}
    assert [skip.instance_name for skip in run.poll.skipped] == ["B"]


@pytest.mark.parametrize(
    ("servers", "total", "cause"),
    [({"A": L4}, "2", "ends after 1 of 2"), ({"A": L4}, "", "X-Total-Count"), ({}, "0", "ends after 0")],
)
def test_list_that_is_short_empty_or_uncounted_fails_its_zone(servers, total, cause):
    run = poll(servers, total=total)
    assert cause in run.poll.failed["fr-par-2"]
    assert run.rows() == []


def test_zones_option_names_the_zones_to_ask():
    assert values(poll({"A": L4}, zones=["de-ber-1"]).one(), "region", "country") == ("de-ber", "DE")


@pytest.mark.parametrize("zones", [[], ["fr-par"], ["fr-par-1/../x"]])
def test_bad_zones_option_is_refused_before_any_request(zones):
    run = poll({"A": L4}, zones=zones)
    assert "options.zones must be a list of zones" in run.poll.failed["poll"]
    assert run.requests == []


def test_imported_region_tells_its_country():
    expected = {"fr-par": "FR", "pl-waw-2": "PL"}
    assert {region: PROVIDER.country_of(region) for region in expected} == expected


def test_type_that_does_not_say_whether_it_is_retired_is_skipped():
    run = poll({"GOOD": L4, "BAD": {key: value for key, value in L4.items() if key != "end_of_service"}})
    assert (run.one()["instance_name"], [skip.instance_name for skip in run.poll.skipped]) == ("GOOD", ["BAD"])


def test_missing_details_cost_only_themselves():
    row = poll({"A": L4 | {"ncpus": None, "ram": None, "gpu_info": {"gpu_name": "L4", "gpu_memory": None}}}).one()
    assert values(row, "cpu", "memory", "gpu_memory", "native_price", "machine_kind") == (None, None, 24, 0.8, "vm")


@pytest.mark.parametrize(("gpu", "arch"), [("L40S", "x86"), ("GB300", "arm"), ("Z900", None), ("", None)])
def test_imported_offer_is_a_virtual_machine_with_the_cpu_that_its_gpu_is_known_to_come_with(gpu, arch):
    imported = Listing(instance_name="any", price=1, gpu=parse_gpu(gpu))
    assert PROVIDER.facts_of(imported) == {"machine_kind": "vm", "cpu_arch": arch, "shared_memory": True}


def test_billing_step_is_the_unit_of_the_product_catalog(recorded, recording):
    answers = [exchange for exchange in recording if "/product-catalog/" in exchange["url"]]
    queries = [httpx.URL(answer["url"]).params for answer in answers]
    steps = [recorded.one(zone=query["zone"], instance_name=query["api_ids"])["billing_step"] for query in queries]
    assert [answer["body"]["products"][0]["unit_of_measure"]["unit"] for answer in answers] == [
        "hour",
        "minute",
        "minute",
    ]
    assert steps == [3600, 60, 60]
    assert all((row["billing_step"] is None) == (row["gpu_count"] == 0) for row in recorded.rows())


@pytest.mark.parametrize(("name", "gbps"), [("L4-1-24G", 2.5), ("RENDER-S", 2), ("H100-SXM-8-80G", 20)])
def test_recorded_types_have_their_internal_bandwidth(recorded, name, gbps):
    assert values(recorded.one(zone="fr-par-2", instance_name=name), "fabric", "fabric_gbps") == ("ethernet", gbps)


def test_disk_and_volume_cost_730_hours_of_the_zones_cheaper_block_storage():
    products = [volume(kind="15k", nanos=900_000), {"sku": "/other"}, volume(nanos=130_000), volume("pl-waw-2")]
    run = poll({"A": L4}, zones=["fr-par-2", "pl-waw-2"], products=products)
    found = {row["zone"]: values(row, "disk_price", "volume_price") for row in run.rows()}
    assert (found, run.poll.notes) == ({"fr-par-2": (0.0949, 0.0949), "pl-waw-2": (0.146, 0.146)}, [])
    assert {values(row, "egress_price", "ingress_price") for row in run.rows()} == {(0, None)}


@pytest.mark.parametrize("products", [[], [volume(currency_code="USD")], [volume(units=1)], [volume(nanos=-1)]])
def test_price_of_volumes_that_cannot_be_read_is_the_last_known_or_else_an_estimate(products):
    first = poll({"A": L4}, products=products)
    later = poll({"A": L4}, products=products, after=poll({"A": L4}), at=AT + timedelta(days=1))
    assert [run.one()["disk_price"] for run in (first, later)] == [0.0949, 0.146]
    assert ["estimate" in json.loads(run.one()["fee_details"])["disk"] for run in (first, later)] == [True, False]
    assert all("price of volumes" in run.poll.notes[0] for run in (first, later))


def test_product_catalog_is_read_once_a_day():
    first = poll({"A": L4})
    second = poll({"A": L4}, after=first, at=AT + timedelta(hours=1))
    assert (second.one(), len(second.requests)) == (first.one(), len(first.requests) - 1)


@pytest.mark.parametrize("odd", [None, "fast", 0, -1, True, 1e300])
def test_unreadable_bandwidth_costs_only_the_fabric(odd):
    row = poll({"A": L4 | {"network": {"sum_internal_bandwidth": odd}}}).one()
    assert values(row, "fabric", "fabric_gbps", "native_price") == (None, None, 0.8)
