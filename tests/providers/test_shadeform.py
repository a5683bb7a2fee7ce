"""Replies built here are constructed from the figures of real ones of 2026, not recorded."""

import gzip
import json

import httpx
import jsonschema
import pytest

from gpuhunt_catalog.scrape import Listing, parse_gpu
from gpuhunt_catalog.scrape.sample import load_sample
from gpuhunt_providers.shadeform import PROVIDER
from tests.support.scraping import AT, OURS, scrape, values

KEYS = {"SHADEFORM_API_KEY": "made-up-key"}


def place(region="desmoines-usa-1", available=True, display_name="US, Des Moines, IA", **more):
    return {"region": region, "available": available, "display_name": display_name, **more}


def kind(cloud="massedcompute", name="A6000x2", cents=114, places=None, own_name="own", deployment="vm", **specs):
    configuration = {"num_gpus": 2, "gpu_type": "A6000", "vram_per_gpu_in_gb": 48, "interconnect": "pcie"}
    return {
        "cloud": cloud,
        "shade_instance_type": name,
        "cloud_instance_type": own_name,
        "hourly_price": cents,
        "deployment_type": deployment,
        "configuration": configuration | {"vcpus": 14, "memory_in_gb": 96, "storage_in_gb": 512} | specs,
        "availability": [place()] if places is None else places,
    }


def poll(*types, volumes=(), **more):
    bodies = {"/v1/instances/types": {"instance_types": types}, "/v1/volumes/types": {"volume_types": volumes}}
    return scrape("shadeform", lambda request: httpx.Response(200, json=bodies[request.url.path]), **more)


@pytest.fixture(scope="module")
def of_2024(shared):
    text = gzip.decompress((shared / "providers/shadeform/instance-types-2024-04.json.gz").read_bytes())
    return poll(*json.loads(text)["instance_types"])


def test_whole_reply_gives_an_offer_for_each_availability_entry(of_2024):
    rows = of_2024.rows()
    assert len({values(row, "cloud", "instance_name") for row in rows}) == 293
    assert len({row["cloud"] for row in rows}) == 15
    assert (len(rows), len({row["id"] for row in rows}), len(of_2024.rows(stock="in_stock"))) == (1275, 1275, 436)
    assert of_2024.poll.skipped == []


def test_datacrunch_goes_by_its_new_name(of_2024):
    row = of_2024.one(cloud="verda", instance_name="A100_sxm4_80G")
    assert values(row, "gpu_count", "gpu_name", "gpu_memory", "cpu", "memory") == (1, "A100", 80, 22, 120)
    assert values(row, "region", "native_price", "stock") == ("FIN-01", 2.03, "sold_out")


def test_sold_out_regions_are_offers(of_2024):
    rows = of_2024.rows(cloud="lambdalabs", instance_name="H100_sxm5x8")
    assert [values(row, "gpu_count", "gpu_name", "native_price", "stock") for row in rows] == 7 * [
        (8, "H100", 27.92, "sold_out")
    ]


def test_type_price_is_cents_for_the_whole_instance():
    row = poll(kind()).one()
    assert values(row, "gpu_count", "gpu_name", "gpu_memory", "cpu", "memory") == (2, "A6000", 48, 14, 96)
    assert values(row, "native_price", "country", "stock", "spot") == (1.14, "US", "in_stock", False)


def test_spot_entry_has_its_own_price_in_dollars():
    places = [
        place("casper-usa-2", False, rental_type="on_demand"),
        place("casper-usa-2", True, rental_type="spot", hourly_price="4"),
    ]
    run = poll(kind("excesssupply", "L40x8_2", 1100, places, gpu_type="L40", num_gpus=8))
    assert [values(row, "spot", "native_price", "stock", "gpu_count", "gpu_name", "country") for row in run.rows()] == [
        (False, 11, "sold_out", 8, "L40", "US"),
        (True, 4, "in_stock", 8, "L40", "US"),
    ]


@pytest.mark.parametrize("price", [None, "0", "-1", "", "ask", "NaN"])
def test_spot_entry_without_a_price_is_skipped_alone(price):
    run = poll(kind(places=[place(), place(rental_type="spot", hourly_price=price)]))
    assert run.one()["spot"] is False
    assert [skip.instance_name for skip in run.poll.skipped] == ["A6000x2"]


@pytest.mark.parametrize("odd", [{"rental_type": "reserved"}, {"hourly_price": "0.5"}])
def test_unknown_kind_of_rental_is_neither_on_demand_nor_a_sell_out(odd):
    run = poll(kind(places=[place(**odd)]), after=poll(kind()))
    assert (run.rows(), [skip.instance_name for skip in run.poll.skipped]) == ([], ["A6000x2"])


def test_crusoe_is_seen_with_its_prices_and_its_own_type_names():
    a100 = {"gpu_type": "A100_80G", "vram_per_gpu_in_gb": 80}
    run = poll(
        kind("crusoe", "A100_80Gx2", 400, own_name="a100-80gb.2x", **a100),
        kind("crusoe", "A100_80Gx8", 1840, own_name="a100-80gb-sxm-ib.8x", num_gpus=8, **a100),
        kind(),
    )
    assert {
        json.loads(row["provider_data"])["cloud_instance_type"]: values(row, "provider", "native_price", "gpu_variant")
        for row in run.rows(cloud="crusoe")
    } == {"a100-80gb.2x": ("shadeform", 4, "PCIe"), "a100-80gb-sxm-ib.8x": ("shadeform", 18.4, "SXM")}


def test_cloud_is_part_of_the_id_and_its_renaming_is_not():
    old, new, other = (poll(kind(cloud)).one()["id"] for cloud in ("datacrunch", "verda", "never-heard-of"))
    assert old == new != other


@pytest.mark.parametrize(
    ("gpu_type", "vram", "interconnect", "gpu"),
    [
        ("A100", 40, "sxm4", ("A100", "SXM", 40)),
        ("A100_80G", 80, "pcie", ("A100", "PCIe", 80)),
        ("V100", 16, "pcie", ("V100", "PCIe", 16)),
        ("V100_32G", 32, "pcie", ("V100", "PCIe", 32)),
        ("H200", 141, "SXM5", ("H200", "SXM", 141)),
        ("L40S", 0, "pcie", ("L40S", None, 48)),
    ],
)
def test_gpu_has_its_form_and_memory(gpu_type, vram, interconnect, gpu):
    row = poll(kind(gpu_type=gpu_type, vram_per_gpu_in_gb=vram, interconnect=interconnect)).one()
    assert values(row, "gpu_name", "gpu_variant", "gpu_memory") == gpu


def test_cpu_type_is_an_offer_with_no_gpu():
    row = poll(kind(gpu_type="CPU", num_gpus=0, gpu_manufacturer="n/a", vram_per_gpu_in_gb=0)).one()
    assert values(row, "gpu_count", "gpu_name", "gpu_vendor") == (0, None, None)


@pytest.mark.parametrize(("text", "country"), [("NO, Oslo", "NO"), ("Georgia, Atlanta", None), (None, None)])
def test_country_is_the_code_that_starts_the_display_name(text, country):
    assert poll(kind(places=[place("is-reykjavik-1", display_name=text)])).one()["country"] == country


@pytest.mark.parametrize(
    ("deployment", "expected"),
    [
        ("vm", ("vm", True)),
        ("baremetal", ("bare_metal", True)),
        ("container", ("container", None)),
        ("new", (None, None)),
    ],
)
def test_deployment_is_the_kind_of_machine_and_a_whole_one_has_shared_memory(deployment, expected):
    assert values(poll(kind(deployment=deployment)).one(), "machine_kind", "shared_memory") == expected


def test_key_adds_volumes_and_changes_nothing_else():
    types = kind(places=[place("a"), place("b")]), kind("hyperstack", places=[place("a")])
    keyed, keyless = poll(*types, volumes=[{"cloud": "massedcompute", "region": "a"}], keys=KEYS), poll(*types)
    assert [row["network_volumes"] for row in keyed.rows()] == [True, False, False]
    assert [row | {"network_volumes": None} for row in keyed.rows()] == keyless.rows()
    assert [request.headers["x-api-key"] for request in keyed.requests] == 2 * ["made-up-key"]
    [request] = keyless.requests
    assert request.url == "https://api.shadeform.ai/v1/instances/types"
    assert "x-api-key" not in request.headers


def test_region_no_longer_named_is_sold_out_at_todays_price():
    before = poll(kind(places=[place(), place(rental_type="spot", hourly_price="0.5")]))
    row = poll(kind(cents=120, places=[]), kind("hyperstack", places=[]), after=before).one()
    assert row["id"] == before.one(spot=False)["id"]
    assert values(row, "stock", "native_price", "country", "listed") == ("sold_out", 1.2, "US", False)


@pytest.mark.parametrize("fault", [{"cents": None}, {"gpu_type": "unknown"}])
def test_unusable_type_is_skipped_by_name(fault):
    run = poll(kind(), kind(name="broken", **fault))
    assert [skip.instance_name for skip in run.poll.skipped] == ["broken"]
    assert run.one()["instance_name"] == "A6000x2"


def test_empty_list_is_a_failure():
    assert list(poll().poll.failed) == ["instances"]


def test_sample_fits_the_vendors_schema(shared):
    spec = json.loads((shared / "providers/shadeform/openapi.json").read_bytes())
    for request, name in zip(poll(kind(), keys=KEYS).requests, ("VolumesTypes", "InstanceTypes"), strict=True):
        body = load_sample("shadeform").reply(request, AT).json()
        jsonschema.validate(body, spec | {"$ref": f"#/components/schemas/{name}Response"})


def test_every_cloud_of_the_whole_reply_that_we_scrape_has_our_name(of_2024):
    others = {row["cloud"] for row in of_2024.rows()} - set(OURS)
    assert others == {"oblivus", "paperspace", "tensordock", "valdi"}


def test_grace_is_arm_polled_or_imported():
    assert poll(kind(gpu_type="GH200", vram_per_gpu_in_gb=96)).one()["cpu_arch"] == "arm"
    imported = Listing(instance_name="GH200", price=1, gpu=parse_gpu("GH200"))
    assert PROVIDER.facts_of(imported) == {"cpu_arch": "arm", "shared_memory": None}


def test_refused_key_gives_the_keyless_offers_and_is_named():
    def answer(request):
        refused = "x-api-key" in request.headers
        return httpx.Response(401) if refused else load_sample("shadeform").reply(request, AT)

    run = scrape("shadeform", answer, keys=KEYS)
    assert run.rows() == scrape("shadeform", answer).rows() != []
    assert "SHADEFORM_API_KEY was refused" in run.poll.notes[0]


def test_unreadable_volume_type_denies_volumes_nowhere():
    volumes = [{"cloud": "massedcompute", "region": "a"}, {"cloud": "massedcompute", "region": None}]
    run = poll(kind(places=[place("a"), place("b")]), volumes=volumes, keys=KEYS)
    assert [row["network_volumes"] for row in run.rows()] == [True, None]
    assert "1 of 2 volume types" in run.poll.notes[0]


def test_missing_details_cost_only_themselves():
    row = poll(kind(own_name=None, vcpus=None, memory_in_gb=None, storage_in_gb=None)).one()
    assert values(row, "cpu", "memory", "disk_size", "native_price") == (None, None, None, 1.14)


@pytest.mark.parametrize(
    ("hourly", "price"), [(["0.0002", "0.0001"], 0.073), (["0.0002", "ask"], None), (["-1"], None), (["1e9"], None)]
)
def test_volume_costs_730_hours_of_its_places_cheapest_type_if_all_can_be_read(hourly, price):
    volumes = [{"cloud": "massedcompute", "region": "a", "price_per_gb_per_hour": rate} for rate in hourly]
    run = poll(kind(places=[place("a"), place("b")]), volumes=volumes, keys=KEYS)
    assert [values(row, "network_volumes", "volume_price") for row in run.rows()] == [(True, price), (False, None)]


def test_resold_machine_has_neither_its_clouds_fees_nor_a_fabric_for_its_interconnect():
    row = poll(kind("hyperstack", interconnect="sxm5")).one()
    assert values(row, "volume_price", "egress_price", "billing_step", "fabric", "fee_details") == (None,) * 5
