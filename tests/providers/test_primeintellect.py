"""Replies that are not read from the vendor's examples are made up."""

import json

import httpx
import jsonschema
import pytest

from gpuhunt_catalog.scrape import Listing, parse_gpu
from gpuhunt_providers.primeintellect import PROVIDER, sample
from tests.support.scraping import AT, OURS, scrape, values

ABSENCE_MEANS = {
    "gpus: items[].dataCenter": "null is no named place, as in 56 rows of the vendor's legacy example",
    "gpus: items[].country": "null is no named country, as in that example; the coarse region then gives a continent",
    "gpus: items[].isSpot": "null is on demand, as in every row of the vendor's examples",
}
DISK = {"provider": "hyperstack", "dataCenter": "CANADA-1", "security": "secure_cloud", "stockStatus": "Available"}


def machine(name="n3-A100x1", **more):
    kind = {"cloudId": name, "gpuType": "A100_80GB", "socket": "PCIe", "gpuCount": 1, "security": "secure_cloud"}
    prices = {"onDemand": 1.35, "currency": "USD"}
    usual = {"isSpot": None, "stockStatus": "Available"}
    return kind | {"provider": "hyperstack", "dataCenter": "CANADA-1", "prices": prices} | usual | more


def paged(items):
    return lambda page: (items[(page - 1) * 100 : page * 100], len(items))


def poll(gpus, disks=(), **more):
    """Each list is its items, a function from a page's number to its items and the total, or a status."""

    def answer(request):
        source = gpus if request.url.path.endswith("/gpus") else disks
        if isinstance(source, int):
            return httpx.Response(source)
        items, total = (source if callable(source) else paged(source))(int(request.url.params["page"]))
        return httpx.Response(200, json={"items": items, "totalCount": total})

    return scrape("primeintellect", answer, keys={"PRIME_API_KEY": "made-up-key"}, **more)


def example(shared, name):
    return json.loads((shared / "providers/primeintellect" / name).read_bytes())


MANY = [machine(f"type-{number}") for number in range(250)]


def test_example_of_the_current_path_gives_its_worked_value(shared):
    run = poll(*(example(shared, f"availability-{kind}-2025-11.json")["items"] for kind in ("gpus", "disks")))
    row = run.one(instance_name="NVIDIA A100 80GB PCIe", region="US-KS-2", gpu_count=1)
    assert values(row, "cloud", "gpu_name", "gpu_variant", "gpu_memory") == ("runpod", "A100", "PCIe", 80)
    assert values(row, "cpu", "memory", "country", "native_price", "stock") == (14, 125, "US", 1.6568, "in_stock")
    assert (len(run.rows()), run.poll.skipped) == (8, [])


def test_legacy_example_gives_its_worked_values(shared):
    run = poll([item for items in example(shared, "availability-legacy-2025-01.json").values() for item in items])
    assert (len(run.rows()), run.poll.skipped) == (79, [])
    pair = run.one(instance_name="n3-A100x2")
    assert values(pair, "gpu_count", "gpu_memory", "native_price", "country", "flags") == (2, 80, 2.70, "CA", "")
    eight = run.one(instance_name="gpu_8x_a100_80gb_sxm4", region="us-east-1")
    assert values(eight, "gpu_count", "gpu_memory", "cpu", "memory", "native_price") == (8, 80, 240, 1800, 14.32)
    community = run.one(instance_name="NVIDIA A100 80GB PCIe", gpu_count=1, tier="community")
    assert values(community, "native_price", "region", "country") == (1.2068, None, None)
    assert {row["flags"] for row in run.rows(cloud="tensordock")} == {"extras-may-apply"}


def test_euro_price_stays_in_euros_beside_its_rate():
    run = poll([machine(prices={"onDemand": 2, "currency": "EUR"})], rates={"EUR": 1.1})
    assert (values(run.one(), "native_price", "currency"), run.poll.rates) == ((2, "EUR"), {"EUR": 1.1})


def test_underlying_cloud_has_our_name_and_the_id_has_primes():
    run = poll([machine(provider=name) for name in ("datacrunch", "crusoecloud", "dc_new")])
    assert {row["native_key"]: row["cloud"] for row in run.rows()} == {
        "datacrunch": "verda",
        "crusoecloud": "crusoe",
        "dc_new": "dc_new",
    }


@pytest.mark.parametrize(
    ("fields", "expected"),
    [
        ({"isSpot": True}, {"spot": True, "native_price": 1.35}),
        ({"isSpot": None}, {"spot": False, "cpu": None, "disk_size": None}),
        ({"stockStatus": "Unavailable"}, {"stock": "sold_out"}),
        ({"stockStatus": None}, {"stock": "unknown"}),
        ({"vcpu": None, "memory": None, "disk": None}, {"cpu": None, "native_price": 1.35}),
        ({"region": "eu_north"}, {"country": None, "continent": "europe"}),
        ({"region": "eu_north", "country": "NO"}, {"country": "NO", "continent": None}),
        ({"region": "canada"}, {"country": "CA", "continent": None}),
        ({"region": "middle_east"}, {"country": None, "continent": None}),
        ({"provider": "runpod"}, {"machine_kind": "container"}),
        ({"provider": "datacrunch"}, {"machine_kind": "vm", "cpu_arch": None}),
        ({"provider": "vultr", "gpuType": "GH200_96GB"}, {"machine_kind": None, "cpu_arch": "arm"}),
        ({"gpuType": "CPU_NODE"}, {"gpu_count": 0, "gpu_name": None}),
        ({"gpuCount": 2, "gpuType": "A100_40GB", "gpuMemory": 80}, {"gpu_memory": 40}),
        ({"prices": {"onDemand": 1, "isVariable": True, "currency": "USD"}}, {"flags": "estimated-price"}),
        ({"vcpu": {"pricePerUnit": 0.005, "defaultIncludedInPrice": False}}, {"flags": "extras-may-apply"}),
    ],
)
def test_fields_are_read_as_the_vendor_means_them(fields, expected):
    row = poll([machine(**fields)]).one()
    assert {name: row[name] for name in expected} == expected


def test_price_of_the_other_tier_is_not_borrowed():
    run = poll([machine(), machine("odd", security="community_cloud")])
    assert (len(run.rows()), [skip.instance_name for skip in run.poll.skipped]) == (1, ["odd"])


def test_offer_listed_twice_keeps_its_cheapest_price_in_stock():
    cheap, dear = ({"onDemand": usd, "currency": "USD"} for usd in (1, 2))
    run = poll([machine(prices=cheap, stockStatus="Unavailable"), machine(), machine(prices=dear)])
    assert values(run.one(), "native_price", "stock") == (1.35, "in_stock")


def test_volumes_follow_the_list_of_disks():
    run = poll([machine(), machine(dataCenter="CANADA-2"), machine(dataCenter=None)], [DISK])
    assert [row["network_volumes"] for row in run.rows()] == [True, False, None]


def test_refused_list_of_disks_leaves_volumes_unknown():
    run = poll([machine()], 403)
    assert run.one()["network_volumes"] is None
    assert "network volumes" in run.poll.notes[0]


def test_pages_are_followed_to_the_total():
    run = poll(MANY)
    assert (len(run.rows()), run.poll.skipped) == (250, [])


@pytest.mark.parametrize(
    ("pages", "cause"),
    [
        (lambda page: (MANY[:100] if page == 1 else [], 250), "empty after 100 of 250"),
        (lambda page: (MANY[:100], 250), "repeats"),
        (lambda page: ([MANY[page]], 10**6), "more than 100 pages"),
    ],
)
def test_list_that_cannot_be_read_to_its_end_fails(pages, cause):
    run = poll(pages)
    assert run.rows() == []
    assert cause in run.poll.failed["machines"]


@pytest.mark.parametrize(("later", "offers"), [(MANY[1:], 249), ([machine("new"), *MANY[:-1]], 249)])
def test_list_that_moves_between_pages_sells_nothing_out(later, offers):
    run = poll(lambda page: paged(MANY if page == 1 else later)(page))
    assert len(run.rows()) == offers
    assert [skip.instance_name for skip in run.poll.skipped] == [None]


def test_sample_fits_the_vendors_schema(shared):
    spec = example(shared, "openapi.json")
    for path, calls in spec["paths"].items():
        schema = calls["get"]["responses"]["200"]["content"]["application/json"]["schema"]
        body = sample.reply(httpx.Request("GET", spec["servers"][0]["url"] + path), AT).json()
        jsonschema.validate(body, schema | {"components": spec["components"]})


@pytest.mark.parametrize("field", ["dataCenter", "isSpot"])
def test_nullable_part_of_the_identity_must_be_there(field):
    odd = machine("odd")
    del odd[field]
    run = poll([machine(), odd])
    assert (len(run.rows()), [skip.instance_name for skip in run.poll.skipped]) == (1, ["odd"])


@pytest.mark.parametrize(
    ("odd", "expected"),
    [
        ({"stockStatus": None}, [True, None, False, False]),
        ({"dataCenter": None}, [True, None, None, False]),
        ({"stockStatus": "Rationed"}, [True, None, None, None]),
        ({"stockStatus": "Unavailable"}, [True, False, False, False]),
    ],
)
def test_odd_disk_leaves_unknown_only_the_places_that_it_may_stand_for(odd, expected):
    machines = [*(machine(dataCenter=f"CANADA-{n}") for n in (1, 2, 3)), machine(provider="nebius")]
    run = poll(machines, [DISK, DISK | {"dataCenter": "CANADA-2"} | odd])
    assert [row["network_volumes"] for row in run.rows()] == expected
    assert bool(run.poll.notes) == (odd.get("stockStatus", "") in (None, "Rationed"))


def test_imported_offer_has_its_clouds_kind_of_machine():
    imported = Listing(instance_name="any", price=1, cloud="lambdalabs", gpu=parse_gpu("GH200"))
    assert PROVIDER.facts_of(imported) == {"machine_kind": "vm", "cpu_arch": "arm"}


def test_every_cloud_of_the_schema_that_we_scrape_has_our_name(shared):
    names = example(shared, "openapi.json")["components"]["schemas"]["ProviderTypeEnum"]["enum"]
    clouds = {row["cloud"] for row in poll([machine(provider=name) for name in names]).rows()}
    others = {cloud for cloud in clouds - set(OURS) if not cloud.startswith("dc_")}
    assert others == {
        *("crusoe", "cudocompute", "denvr", "fluidstack", "oblivus", "primecompute"),
        "tensordock",
    }


def test_count_too_large_for_a_float_is_skipped_alone():
    run = poll([machine(), machine("huge", gpuCount=10**400)])
    assert (len(run.rows()), [skip.instance_name for skip in run.poll.skipped]) == (1, ["huge"])


def test_legacy_example_prices_more_disk_where_the_reply_does_and_borrows_no_fee_of_the_cloud(shared):
    machines = [item for items in example(shared, "availability-legacy-2025-01.json").values() for item in items]
    run = poll(machines, example(shared, "availability-disks-2025-11.json")["items"])
    row = run.one(instance_name="n3-A100x1", region="CANADA-1")
    assert (row["disk_price"], json.loads(row["fee_details"])["disk"]["most"]) == (0.07081, 100_000)
    assert {row["disk_price"] for row in run.rows(cloud="lambdalabs")} == {None}
    assert {row["cloud"] for row in run.rows() if "estimate" in (row["fee_details"] or "")} == {"tensordock"}
    assert {values(row, "egress_price", "billing_step", "fabric") for row in run.rows()} == {(None, None, None)}


def test_example_disks_give_the_price_of_a_volume_at_their_place(shared):
    machines = [machine(dataCenter="NORWAY-1"), machine(provider="runpod", dataCenter="US-WA-1"), machine()]
    run = poll(machines, example(shared, "availability-disks-2025-11.json")["items"])
    assert [row["volume_price"] for row in run.rows()] == [0.07081, 0.081111111, None]


@pytest.mark.parametrize(("cloud", "doubted"), [("runpod", False), ("tensordock", True)])
def test_default_disk_said_to_be_extra_is_an_estimate_except_at_runpod(cloud, doubted):
    disk = {"defaultCount": 120, "maxCount": 3000, "pricePerUnit": 0.00014, "defaultIncludedInPrice": False}
    row = poll([machine(provider=cloud, disk=disk)]).one()
    detail = json.loads(row["fee_details"])["disk"]
    assert (row["disk_price"], detail["most"], "estimate" in detail) == (0.1022, 3000, doubted)


def test_volume_is_the_cheapest_in_stock_and_is_not_taken_for_euros():
    disks = [DISK | {"spec": {"pricePerUnit": price}} for price in (0.0003, 0.0002)]
    disks.append(DISK | {"spec": {"pricePerUnit": 0.0001}, "stockStatus": "Unavailable"})
    run = poll([machine(), machine("euros", prices={"onDemand": 1, "currency": "EUR"})], disks, rates={"EUR": 1.1})
    assert {row["currency"]: row["volume_price"] for row in run.rows()} == {"USD": 0.146, "EUR": None}


def test_prepaid_hours_are_a_minimum_charge_with_no_known_step():
    row = poll([machine(prepaidTime=1.5)]).one()
    assert row["billing_step"] is None
    assert json.loads(row["fee_details"]) == {"billing": {"minimum": 5400, "source": "the provider's API"}}


@pytest.mark.parametrize("odd", ["ask", -1, True, 1e308])
def test_unreadable_fee_costs_only_itself(odd):
    spec = {"defaultCount": 100, "maxCount": odd, "pricePerUnit": odd}
    row = poll([machine(disk=spec, prepaidTime=odd)], [DISK | {"spec": spec}]).one()
    assert values(row, "disk_price", "volume_price", "fee_details") == (None, None, None)
    assert values(row, "disk_size", "network_volumes") == (100, True)
