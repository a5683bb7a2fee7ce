"""Replies here are made up, in the shape of the vendor's schema."""

import json
from datetime import date

import httpx
import jsonschema
import pytest

from gpuhunt_catalog.scrape import Listing, parse_gpu
from gpuhunt_catalog.scrape.sample import load_sample
from gpuhunt_providers.cloudrift import PROVIDER
from tests.support.scraping import AT, scrape, values

_VARIANT = "list: data.instance_types[].variants[]"
MAPS = [f"{_VARIANT}.{name}_per_dc" for name in ("nodes", "available_nodes", "ip_availability", "volume_types")]
ABSENCE_MEANS = {f"{_VARIANT}.mig_profile": "a whole GPU: optional and nullable in the schema"}

GB = 2**30


def variant(**changes):
    return {
        "name": "rtx49-10c-kn.1",
        "cost_per_hour": 65.0,
        "gpu_count": 1,
        "vram": 25769803776,
        "cpu_count": 10,
        "logical_cpu_count": 20,
        "dram": 68719476736,
        "disk": 400 * GB,
        "nodes_per_dc": {"a": 3},
        "available_nodes_per_dc": {"a": 2},
        "volume_types_per_dc": {},
        "cpu_sharing_policy": "Packed",
    } | changes


def kind(*variants, brand="RTX 4090", countries=None):
    sites = [{"name": name, "country_code": code} for name, code in (countries or {}).items()]
    return {"name": "type", "brand_short": brand, "cost_per_hour": 9999, "datacenters": sites, "variants": variants}


def poll(*types, **more):
    return scrape("cloudrift", lambda request: httpx.Response(201, json={"data": {"instance_types": types}}), **more)


@pytest.mark.parametrize(("cents", "dollars"), [(65.0, 0.65), (139.36, 1.3936)])
def test_price_is_the_variants_cents_unrounded(cents, dollars):
    assert poll(kind(variant(cost_per_hour=cents))).one()["native_price"] == dollars


def test_vram_is_bytes_of_one_gpu_and_the_rest_is_the_instances():
    row = poll(kind(variant(gpu_count=2))).one()
    assert values(row, "gpu_count", "gpu_memory", "memory", "disk_size", "cpu") == (2, 24, 64, 400, 10)
    assert values(row, "instance_name", "zone", "tier", "native_key") == ("rtx49-10c-kn.1", None, None, None)


def test_each_installed_site_is_an_offer_with_its_own_stock():
    run = poll(kind(variant(nodes_per_dc={"a": 3, "b": 1, "c": 1}, available_nodes_per_dc={"a": 2, "c": 0})))
    assert {row["region"]: row["stock"] for row in run.rows()} == {"a": "in_stock", "b": "sold_out", "c": "sold_out"}


def test_type_with_no_site_is_no_offer_and_no_error():
    run = poll(kind(variant(nodes_per_dc={}, available_nodes_per_dc={})))
    assert (run.rows(), list(run.poll.parts), run.poll.skipped) == ([], ["on-demand"], [])


def test_site_no_longer_named_is_sold_out_at_todays_price():
    before = poll(kind(variant(), countries={"a": "US"}))
    row = poll(kind(variant(cost_per_hour=70, nodes_per_dc={}, available_nodes_per_dc={})), after=before).one()
    assert values(row, "region", "country", "stock", "native_price", "listed") == ("a", "US", "sold_out", 0.7, False)


def test_country_is_never_read_from_a_sites_name():
    countries = {"ustx1a_a01": "US", "eu-central-it-gv-1": None}
    run = poll(kind(variant(nodes_per_dc=dict.fromkeys(countries, 1), available_nodes_per_dc={}), countries=countries))
    assert {row["region"]: row["country"] for row in run.rows()} == countries


def test_site_has_volumes_if_it_lists_a_type_of_them():
    volumes = {"a": [{"name": "standard", "cost_per_gb_per_month": 3}], "b": []}
    run = poll(kind(variant(nodes_per_dc=dict.fromkeys("abc", 1), volume_types_per_dc=volumes)))
    assert [row["network_volumes"] for row in run.rows()] == [True, False, False]


@pytest.mark.parametrize(
    ("brand", "vram", "gpu"),
    [
        ("RTX 4090", 23, ("RTX4090", 24)),
        ("RTX 4090 Ext", 24, ("RTX4090", 24)),
        ("RTX 4090 Max", 24, ("RTX4090", 24)),
        ("RTX 5090 Pro", 32, ("RTX5090", 32)),
        ("RTX PRO 6000", 96, ("RTXPRO6000", 96)),
        ("RTX 6000 Ada", 48, ("RTX6000Ada", 48)),
        ("A100 SXM4", 80, ("A100", 80)),
        ("L40S", 45, ("L40S", 48)),
        ("MI300X", 192, ("MI300X", 192)),
    ],
)
def test_every_brand_is_kept_with_its_nominal_memory(brand, vram, gpu):
    assert values(poll(kind(variant(vram=vram * GB), brand=brand)).one(), "gpu_name", "gpu_memory") == gpu


@pytest.mark.parametrize("count", [0, None])
def test_cpu_brand_is_no_gpu(count):
    row = poll(kind(variant(gpu_count=count, vram=0), brand="Genoa")).one()
    assert values(row, "gpu_count", "gpu_name") == (0, None)


@pytest.mark.parametrize("changes", [{}, {"vram": 10 * GB}, {"gpu_count": None}, {"mig_profile": "1g.10gb+me"}])
def test_mig_slice_has_the_memory_of_its_profile(changes):
    row = poll(kind(variant(**{"mig_profile": "1g.10gb", "vram": 80 * GB} | changes), brand="A100 SXM4")).one()
    assert values(row, "gpu_count", "gpu_name", "gpu_variant", "gpu_memory") == (1, "A100", "MIG", 10)


@pytest.mark.parametrize(
    ("brand", "fault"),
    [
        ("L40S", {"cost_per_hour": None}),
        ("L40S", {"mig_profile": "none"}),
        ("L40S", {"available_nodes_per_dc": {"a": True}}),
        ("L40S", {"gpu_count": None, "vram": None}),
        ("L40S", {"gpu_count": None}),
        (None, {}),
    ],
)
def test_unusable_variant_is_skipped_by_name(brand, fault):
    run = poll(kind(variant()), kind(variant(name="broken.1", **fault), brand=brand))
    assert [skip.instance_name for skip in run.poll.skipped] == ["broken.1"]
    assert run.one()["instance_name"] == "rtx49-10c-kn.1"


@pytest.mark.parametrize("body", ["version not supported", {"data": {"instance_types": []}}])
def test_bare_string_or_empty_list_is_a_failure(body):
    assert list(scrape("cloudrift", lambda request: httpx.Response(200, json=body)).poll.failed) == ["on-demand"]


@pytest.mark.parametrize("version", ["2026-01-15", date(2026, 1, 15)])
def test_version_can_be_set_with_or_without_quotes(version):
    [request] = poll(options={"api_version": version}).requests
    assert json.loads(request.content)["version"] == "2026-01-15"


def test_key_is_sent_only_if_set():
    assert "x-api-key" not in poll().requests[0].headers
    assert poll(keys={"CLOUDRIFT_API_KEY": "made-up-key"}).requests[0].headers["x-api-key"] == "made-up-key"


def test_request_and_sample_fit_the_vendors_schema(shared):
    spec = json.loads((shared / "providers/cloudrift/openapi.json").read_bytes())
    [request] = poll().requests
    assert request.method.lower() in spec["paths"][request.url.path]
    bodies = {"Request": json.loads(request.content), "Response": load_sample("cloudrift").reply(request, AT).json()}
    for name, body in bodies.items():
        jsonschema.validate(body, spec | {"$ref": f"#/components/schemas/ListInstanceTypes{name}Proto"})


def test_polled_and_imported_offers_are_virtual_machines_and_only_grace_tells_the_cpu():
    assert values(poll(kind(variant())).one(), "machine_kind", "cpu_arch", "shared_memory") == ("vm", None, True)
    imported = Listing(instance_name="any", price=1, gpu=parse_gpu("GH200"))
    assert PROVIDER.facts_of(imported) == {"machine_kind": "vm", "cpu_arch": "arm", "shared_memory": True}


def test_missing_details_cost_only_themselves():
    bare = variant(vram=None, cpu_count=None, dram=None, disk=None, volume_types_per_dc={"a": None})
    row = poll(kind(bare) | {"datacenters": [{"name": None, "country_code": "US"}]}).one()
    assert values(row, "cpu", "memory", "disk_size", "country", "network_volumes") == (None,) * 5
    assert values(row, "native_price", "stock", "gpu_memory") == (0.65, "in_stock", 24)


def test_refused_key_gives_the_keyless_offers_and_is_named():
    def answer(request):
        refused = "x-api-key" in request.headers
        return httpx.Response(401) if refused else load_sample("cloudrift").reply(request, AT)

    run = scrape("cloudrift", answer, keys={"CLOUDRIFT_API_KEY": "made-up-key"})
    assert run.rows() == scrape("cloudrift", answer).rows() != []
    assert "CLOUDRIFT_API_KEY, which was refused" in run.poll.notes[0]


def test_size_too_large_for_a_float_is_skipped_alone():
    run = poll(kind(variant(), variant(name="huge.1", dram=10**400)))
    assert (len(run.rows()), [skip.instance_name for skip in run.poll.skipped]) == (1, ["huge.1"])


def test_hosts_with_room_are_a_count_only_of_the_variant_that_fills_one():
    sites = {"nodes_per_dc": {"a": 3, "b": 1}, "available_nodes_per_dc": {"a": 2}}
    run = poll(kind(variant(**sites), variant(name="rtx49-10c-kn.8", gpu_count=8, **sites)))
    found = {values(row, "gpu_count", "region"): row["stock_count"] for row in run.rows()}
    assert found == {(1, "a"): None, (1, "b"): 0, (8, "a"): 2, (8, "b"): 0}


@pytest.mark.parametrize(
    "variants",
    [
        [variant(mig_profile="1g.10gb")],
        [variant(gpu_count=0, vram=0)],
        [variant(), variant(name="larger", gpu_count="eight")],
        [variant(available_nodes_per_dc={"a": 10**400})],
    ],
)
def test_variant_not_known_to_fill_a_host_is_in_stock_with_no_count(variants):
    assert values(poll(kind(*variants, brand="A100 SXM4")).one(), "stock", "stock_count") == ("in_stock", None)


@pytest.mark.parametrize(
    ("cents", "price"), [([10, 3], 0.03), ([0], 0), ([10, "ask"], None), ([-1], None), ([True], None), ([1e12], None)]
)
def test_volume_costs_the_cents_of_its_sites_cheapest_type_if_all_can_be_read(cents, price):
    volumes = {"a": [{"name": "any", "cost_per_gb_per_month": cent} for cent in cents]}
    run = poll(kind(variant(nodes_per_dc={"a": 1, "b": 1}, volume_types_per_dc=volumes)))
    assert [values(row, "network_volumes", "volume_price") for row in run.rows()] == [(True, price), (False, None)]
