"""Replies here are constructed from the figures of a real one of 2026-10-22, not recorded."""

import json

import httpx
import jsonschema
import pytest

from gpuhunt_catalog.scrape.sample import load_sample
from tests.support.programs import catalog, catalog_json
from tests.support.scraping import AT, scrape, values

MAPS = ("instance-types: data",)
KEYS = {"LAMBDA_API_KEY": "made-up-key"}
VIRGINIA, CALIFORNIA = ("us-east-1", "Virginia, USA"), ("us-west-1", "California, USA")


def entry(name="gpu_1x_a10", gpu="A10 (24 GB PCIe)", count=1, cents=129, sizes=(30, 200, 1400), regions=(), **more):
    specs = dict(zip(("vcpus", "memory_gib", "storage_gib"), sizes, strict=True), gpus=count)
    kind = {"name": name, "gpu_description": gpu, "price_cents_per_hour": cents, "specs": specs, **more}
    places = [{"name": region, "description": text} for region, text in regions]
    return {"instance_type": kind, "regions_with_capacity_available": places}


def poll(*entries, keys=KEYS, after=None):
    data = {entry["instance_type"]["name"]: entry for entry in entries}
    return scrape(
        "lambdalabs", lambda request: httpx.Response(200, text=json.dumps({"data": data})), keys=keys, after=after
    )


def test_vendors_example_gives_its_offer(shared):
    data = json.loads((shared / "providers/lambdalabs/instance-types.example.json").read_bytes())["data"]
    row = poll(*data.values()).one()
    assert values(row, "native_price", "gpu_count", "gpu_memory", "cpu", "memory") == (15.92, 8, 40, 124, 1800)
    assert values(row, "region", "country", "stock", "disk_size") == ("us-west-1", "US", "in_stock", 6144)


@pytest.mark.parametrize("reported", [{}, {"architecture": "arm64"}])
def test_gh200_is_arm_whether_or_not_the_reply_says_so(reported):
    regions = [("us-east-3", "Washington DC, USA")]
    row = poll(entry("gpu_1x_gh200", "GH200 (96 GB)", 1, 229, (64, 432, 4096), regions, **reported)).one()
    assert values(row, "native_price", "gpu_count", "gpu_name", "gpu_memory") == (2.29, 1, "GH200", 96)
    assert values(row, "cpu_arch", "region") == ("arm", "us-east-3")


def test_each_region_with_stock_is_an_offer_and_no_other():
    run = poll(entry(regions=[VIRGINIA, CALIFORNIA], architecture="x86_64"), entry("other", regions=[("x", "India")]))
    rows = run.rows(instance_name="gpu_1x_a10")
    assert [values(row, "region", "native_price", "stock") for row in rows] == [
        ("us-east-1", 1.29, "in_stock"),
        ("us-west-1", 1.29, "in_stock"),
    ]
    assert values(rows[0], "zone", "tier", "native_key", "spot", "cpu_arch") == (None, None, None, False, "x86")


def test_type_never_seen_in_stock_is_sold_out_with_no_region():
    b200 = entry("gpu_8x_b200_sxm6", "B200 (180 GB SXM6)", 8, 5352, (208, 2900, 22528))
    for run in (first := poll(b200), poll(b200, after=first)):
        assert values(run.one(), "native_price", "gpu_count", "gpu_memory") == (53.52, 8, 180)
        assert values(run.one(), "stock", "region", "listed") == ("sold_out", None, True)


def test_sold_out_type_keeps_its_known_region_at_todays_price():
    before = poll(entry(regions=[VIRGINIA]))
    row = poll(entry(cents=139), after=before).one()
    assert row["id"] == before.one()["id"]
    assert values(row, "stock", "native_price", "country", "listed") == ("sold_out", 1.39, "US", False)


def test_offer_with_no_region_is_no_longer_listed_once_a_region_is_known():
    run = poll(entry(regions=[VIRGINIA]), after=poll(entry()))
    assert {row["region"]: row["listed"] for row in run.rows()} == {None: False, "us-east-1": True}


def test_cpu_type_has_no_gpus_despite_its_name():
    row = poll(entry("cpu_4x_general", "N/A", 0, 20, (4, 16, 100))).one()
    assert values(row, "gpu_count", "gpu_name", "cpu", "memory", "native_price") == (0, None, 4, 16, 0.2)


@pytest.mark.parametrize(
    ("text", "country"), [("Georgia, USA", "US"), ("Germany", "DE"), ("Osaka, Japan", "JP"), ("Orbit", None)]
)
def test_country_is_the_tail_of_any_regions_description(text, country):
    assert poll(entry(regions=[("new-region-1", text)])).one(region="new-region-1")["country"] == country


@pytest.mark.parametrize(
    ("text", "gpu"),
    [
        ("A100 (40 GB PCIe)", ("A100", "PCIe", 40)),
        ("A100 (40 GB SXM4)", ("A100", "SXM", 40)),
        ("A100 (80 GB SXM4)", ("A100", "SXM", 80)),
        ("H100 (80 GB SXM5)", ("H100", "SXM", 80)),
        ("RTX 6000 (24 GB)", ("RTX6000", None, 24)),
        ("A6000 (48 GB)", ("A6000", None, 48)),
        ("Tesla V100 (16 GB)", ("V100", None, 16)),
    ],
)
def test_gpu_comes_from_the_description(text, gpu):
    assert values(poll(entry(gpu=text)).one(), "gpu_name", "gpu_variant", "gpu_memory") == gpu


def test_types_that_differ_only_in_vcpus_are_two_offers():
    sizes = {"gpu_8x_v100": 92, "gpu_8x_v100_n": 88}
    run = poll(*(entry(name, "Tesla V100 (16 GB)", 8, 632, (vcpus, 448, 6041)) for name, vcpus in sizes.items()))
    assert len({row["id"] for row in run.rows()}) == 2


@pytest.mark.parametrize("fault", [{"cents": None}, {"gpu": "N/A"}])
def test_unusable_type_is_skipped_by_name(fault):
    run = poll(entry(), entry("broken", **fault))
    assert [skip.instance_name for skip in run.poll.skipped] == ["broken"]
    assert run.one()["instance_name"] == "gpu_1x_a10"


def test_empty_list_is_a_failure():
    assert list(poll().poll.failed) == ["on-demand"]


@pytest.mark.parametrize("variable", ["LAMBDA_API_KEY", "LAMBDALABS_TOKEN"])
def test_one_request_carries_the_key(variable):
    [request] = poll(entry(), keys={variable: "made-up-key"}).requests
    assert request.url == "https://cloud.lambda.ai/api/v1/instance-types"
    assert request.headers["authorization"] == "Bearer made-up-key"


def test_sample_fits_the_vendors_schema(shared):
    spec = json.loads((shared / "providers/lambdalabs/openapi.json").read_bytes())
    body = load_sample("lambdalabs").reply(poll().requests[0], AT).json()
    jsonschema.validate(body["data"], spec | {"$ref": "#/components/schemas/InstanceTypes"})


@pytest.mark.parametrize(
    ("region", "country", "continent"),
    [
        (VIRGINIA, "US", None),
        (("us-north-9", None), "US", None),
        (("europe-central-1", 7), "DE", None),
        (("europe-north-9", "Somewhere cold"), None, "europe"),
    ],
)
def test_offer_is_a_vm_whose_regions_name_stands_in_for_its_description(region, country, continent):
    row = poll(entry(regions=[region])).one()
    assert values(row, "machine_kind", "shared_memory", "country", "continent") == ("vm", True, country, continent)


def test_fault_in_a_detail_costs_only_that_value():
    row = poll(entry(sizes=(None, float("inf"), "large"), architecture=64)).one()
    assert row == poll(entry()).one() | dict.fromkeys(("cpu", "memory", "disk_size"))


@pytest.mark.parametrize(
    "odd", [{"cents": 1e305}, {"cents": 10**400}, {"count": 10**400}, {"regions": [("\ud83d", "")]}]
)
def test_absurd_type_costs_no_other(odd):
    assert poll(entry(), entry("odd", **odd)).one(instance_name="gpu_1x_a10")["native_price"] == 1.29


def test_imported_rows_get_what_the_scraper_knows(place, tmp_path):
    (path := tmp_path / "list.csv").write_text(
        "instance_name,gpu_name,gpu_count,region,price\n"
        "gpu_1x_a10,A10,1,asia-northeast-2,1\n"
        "gpu_1x_gh200,GH200,1,europe-south-9,2\n"
    )
    catalog("import", path, "--provider", "lambdalabs")
    found = [
        values(offer, "machine_kind", "country", "continent", "cpu_arch")
        for offer in catalog_json("query", "--gpu", "0..")
    ]
    assert found == [("vm", "JP", None, None), ("vm", None, "europe", "arm")]


def test_disk_is_in_the_price_and_traffic_is_free():
    row = poll(entry("gpu_8x_h100_sxm5", "H100 (80 GB SXM5)", 8, 3192, (208, 1800, 22528), [VIRGINIA])).one()
    assert values(row, "disk_size", "disk_price", "egress_price", "ingress_price") == (22528, None, 0, 0)
    assert values(row, "billing_step", "fabric", "terms", "stock_count") == (60, None, None, None)


def test_volume_is_an_estimate_from_a_month_of_720_hours():
    row = poll(entry()).one()
    assert row["volume_price"] * 720 / 730 == pytest.approx(0.2)
    assert [fee for fee, detail in json.loads(row["fee_details"]).items() if "estimate" in detail] == ["volume"]
