"""The replies here are made up, around values quoted from real ones."""

import json

import httpx
import jsonschema
import pytest

from gpuhunt_catalog.scrape import Listing, parse_gpu
from gpuhunt_providers.hyperstack import PROVIDER, sample
from tests.support.scraping import AT, scrape, values

MAPS = ["stocks: stocks[].models[].configurations"]
ABSENCE_MEANS = {"flavors: data[].flavors[].ephemeral": "null is no such disk, as real replies have it"}

PRICES = {"A100-80G-PCIe": "1.350000000", "A100-80G-PCIe-spot": "1.080000000", "A100-80G-SXM4": "1.600000000"}
PRICES |= {"H100-80G-PCIe": "2.500000000", "B200-SXM": "0E-9", "some-language-model": None}
PRICES |= {"Cloud-SSD": "0.000096774"}
REGIONS = [
    {"name": name, "country": name[:2], "features": {"volumes": name != "CANADA-2"}}
    for name in ("CANADA-1", "CANADA-2", "US-1")
]


def flavor(name="n3-A100x2", gpu="A100-80G-PCIe", count=2, **more):
    sizes = {"cpu": 60, "ram": 240.0, "disk": 100, "ephemeral": 1500, "features": {"local_storage_only": False}}
    return dict(name=name, region_name="CANADA-1", gpu=gpu, gpu_count=count, stock_available=True, **sizes) | more


def poll(*flavors, prices=PRICES, regions=REGIONS, stocks=(), **more):
    replies = {
        "/v1/core/flavors": {"status": True, "data": [{"flavors": flavors}]},
        "/v1/pricebook": [{"name": name, "value": "0.5", "original_value": usd} for name, usd in prices.items()],
        "/v1/core/regions": {"status": True, "regions": regions},
        "/v1/core/stocks": {"stocks": stocks},
    }
    keys = {"HYPERSTACK_API_KEY": "made-up-key"}
    return scrape("hyperstack", lambda request: httpx.Response(200, json=replies[request.url.path]), keys=keys, **more)


@pytest.mark.parametrize(
    ("record", "expected"),
    [
        (flavor(), (2, "A100", "PCIe", 80, 2.70, False, "CA", "in_stock")),
        (flavor("n3-A100x1-spot", "A100-80G-PCIe-spot", 1), (1, "A100", "PCIe", 80, 1.08, True, "CA", "in_stock")),
        (
            flavor("n3-A100-SXM4x8", "A100-80G-SXM4", 8, region_name="US-1"),
            (8, "A100", "SXM", 80, 12.80, False, "US", "in_stock"),
        ),
        (
            flavor("n3-H100x1", "H100-80G-PCIe", 1, stock_available=False),
            (1, "H100", "PCIe", 80, 2.50, False, "CA", "sold_out"),
        ),
    ],
)
def test_price_is_the_count_times_the_undiscounted_price_of_the_exact_gpu(record, expected):
    run = poll(record)
    columns = ("gpu_count", "gpu_name", "gpu_variant", "gpu_memory", "native_price", "spot", "country", "stock")
    assert values(run.one(), *columns) == expected
    assert not run.poll.skipped
    assert {request.headers["api_key"] for request in run.requests} == {"made-up-key"}


def test_disk_is_root_and_ephemeral_together():
    assert values(poll(flavor()).one(), "cpu", "memory", "disk_size") == (60, 240, 1600)
    assert poll(flavor(ephemeral=None)).one()["disk_size"] == 100


def test_volumes_need_a_region_that_has_them_and_a_flavor_that_takes_them():
    local = flavor("local", features={"local_storage_only": True})
    run = poll(flavor(), flavor(region_name="CANADA-2"), flavor(region_name="MARS-1"), local)
    assert [row["network_volumes"] for row in run.rows()] == [True, False, None, False]
    assert len({row["id"] for row in run.rows()}) == 4


def test_bigroot_flavor_has_stock_of_its_own():
    run = poll(flavor(), flavor("n3-A100x2-bigroot", stock_available=False))
    assert [row["stock"] for row in run.rows()] == ["in_stock", "sold_out"]


@pytest.mark.parametrize(
    "odd", [{"gpu": "L40"}, {"gpu": "B200-SXM"}, {"gpu": ""}, {"count": 0}, {"count": 10**400}, {"cpu": "many"}]
)
def test_flavor_without_a_price_or_specs_is_skipped_by_name(odd):
    run = poll(flavor(), flavor("odd", **odd))
    assert run.one()["instance_name"] == "n3-A100x2"
    assert [skip.instance_name for skip in run.poll.skipped] == ["odd"]


def test_cpu_flavors_are_left_out_with_a_note():
    run = poll(flavor(), flavor("n1-cpu-small", "", 0))
    assert (len(run.rows()), run.poll.skipped) == (1, [])
    assert "CPU-only" in run.poll.notes[0]


def test_empty_flavor_list_or_pricebook_is_a_failure():
    assert "no GPU flavor" in poll().poll.failed["flavors"]
    assert "pricebook" in poll(flavor(), prices={}).poll.failed["flavors"]


@pytest.mark.parametrize("path", ["/core/flavors", "/core/regions", "/core/stocks", "/pricebook"])
def test_sample_fits_the_vendors_schema(shared, path):
    spec = json.loads((shared / "providers/hyperstack/openapi.json").read_bytes())
    for price in ("value", "original_value"):  # Real replies have decimal strings where the schema says number.
        spec["components"]["schemas"]["PricebookModel"]["properties"][price]["type"] = "string"
    schema = spec["paths"][path]["get"]["responses"]["200"]["content"]["application/json"]["schema"]
    body = sample.reply(httpx.Request("GET", spec["servers"][0]["url"] + path), AT).json()
    jsonschema.validate(body, schema | {"components": spec["components"]})


def test_polled_and_imported_offers_are_virtual_machines_and_only_grace_tells_the_cpu():
    assert values(poll(flavor()).one(), "machine_kind", "cpu_arch", "shared_memory") == ("vm", None, True)
    imported = Listing(instance_name="any", price=1, gpu=parse_gpu("GH200"))
    assert PROVIDER.facts_of(imported) == {"machine_kind": "vm", "cpu_arch": "arm", "shared_memory": True}


def test_imported_region_tells_its_country():
    expected = {"NORWAY-1": "NO", "CANADA-2": "CA", "US-1": "US", "MARS-1": None}
    assert {region: PROVIDER.country_of(region) for region in expected} == expected


@pytest.mark.parametrize("field", ["disk", "ephemeral"])
def test_one_of_the_two_disks_is_not_taken_for_both(field):
    record = flavor()
    del record[field]
    assert values(poll(record).one(), "disk_size", "native_price") == (None, 2.7)


def test_flavor_that_does_not_say_whether_it_takes_volumes_is_not_assumed_to():
    run = poll(flavor(features=None), flavor(features={}, region_name="CANADA-2"))
    assert [row["network_volumes"] for row in run.rows()] == [None, False]


def test_unreadable_region_loses_only_its_volumes():
    run = poll(flavor(), flavor(region_name="US-1"), regions=[REGIONS[0], {"name": "US-1", "features": "all"}])
    assert [values(row, "country", "network_volumes") for row in run.rows()] == [("CA", True), ("US", None)]
    assert "1 of 2 regions" in run.poll.notes[0]


def test_unreadable_price_is_reported_under_its_flavors_name():
    run = poll(flavor(), flavor("odd", "L40"), prices=PRICES | {"L40": "ask"})
    assert (len(run.rows()), {skip.instance_name for skip in run.poll.skipped}) == (1, {"odd"})


def test_volume_is_730_hours_of_the_pricebooks_and_the_other_fees_are_the_tables():
    run = poll(flavor(), flavor(region_name="CANADA-2"), flavor(region_name="MARS-1"))
    assert [row["volume_price"] for row in run.rows()] == [0.07064502, None, None]
    row = run.one(region="CANADA-1")
    assert values(row, "disk_price", "egress_price", "ingress_price", "billing_step") == (None, 0, 0, 60)
    assert values(row, "fabric", "fabric_gbps") == ("ethernet", 16)
    details = json.loads(row["fee_details"])
    assert (details["volume"], details["billing"]["minimum"]) == ({"source": "the provider's API"}, 60)


@pytest.mark.parametrize("odd", [{}, {"Cloud-SSD": "ask"}, {"Cloud-SSD": "-1"}, {"Cloud-SSD": "1e9"}])
def test_price_of_volumes_that_cannot_be_read_is_the_last_known_or_else_unknown(odd):
    prices = {"A100-80G-PCIe": "1.35"} | odd
    before = poll(flavor(), prices=PRICES | {"Cloud-SSD": "0.0002"})
    runs = poll(flavor(), prices=prices), poll(flavor(), prices=prices, after=before)
    assert [run.one()["volume_price"] for run in runs] == [None, 0.146]
    assert all("price of volumes" in run.poll.notes[0] for run in runs)


def stock(counts, gpu="A100-80G-PCIe", region="CANADA-1"):
    return {"region": region, "models": [{"model": gpu, "available": "10+", "configurations": counts}]}


def test_count_is_that_of_the_flavors_region_gpu_and_size():
    stocks = [stock({"1x": 7, "2x": 3}), stock({"2x": 9, "8x": 2}, "A100-80G-SXM4", "US-1")]
    eight = flavor("n3-A100-SXM4x8", "A100-80G-SXM4", 8, region_name="US-1")
    others = flavor(region_name="US-1"), flavor("n3-A100x2-spot", "A100-80G-PCIe-spot"), flavor("n3-A100x2-bigroot")
    assert [row["stock_count"] for row in poll(flavor(), eight, *others, stocks=stocks).rows()] == [
        3,
        2,
        None,
        None,
        None,
    ]


@pytest.mark.parametrize(
    ("available", "said", "count"),
    [(False, 3, 0), (True, 0, None), (True, "10+", None), (True, True, None), (True, -1, None), (True, 10**400, None)],
)
def test_count_never_contradicts_the_flavors_own_stock(available, said, count):
    assert poll(flavor(stock_available=available), stocks=[stock({"2x": said})]).one()["stock_count"] == count


def test_counts_that_cannot_be_fetched_are_unknown_and_not_the_last_polls():
    run = poll(flavor(), stocks="broken", after=poll(flavor(), stocks=[stock({"2x": 3})]))
    assert values(run.one(), "stock", "stock_count") == ("in_stock", None)
    assert "how many machines are free is unknown" in run.poll.notes[0]
