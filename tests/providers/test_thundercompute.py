"""Replies here are constructed from the figures of real ones of October 2026, not recorded."""

import json

import httpx
import jsonschema
import pytest

from gpuhunt_catalog.scrape.registry import load_provider
from gpuhunt_catalog.scrape.sample import load_sample
from tests.support.scraping import AT, scrape, values

MAPS = ("pricing: pricing", "specs: specs", "status: specs")
ABSENCE_MEANS = {"specs: specs.*.ramCapGiB": "RAM has no cap, as for most sizes"}
KEYS = {"TNR_API_TOKEN": "made-up-key"}


def spec(gpu, vram, count, vcpus, most_disk, **more):
    sizes = {"vramGB": vram, "gpuCount": count, "vcpuOptions": vcpus, "ramPerVCPUGiB": 8}
    return {"displayName": gpu, **sizes, "storageGB": {"min": 100, "max": most_disk}, **more}


SPECS = {
    "a6000_x1": spec("RTX A6000", 48, 1, [6, 8], 500),
    "a100xl_x4": spec("NVIDIA A100 (80GB)", 80, 4, [36, 44, 52, 60], 2000, ramCapGiB=420),
    "h100_x1": spec("NVIDIA H100", 80, 1, [4, 8, 12, 16], 500),
}
PRICES = {"a6000_x1": 0.35, "a100xl_x4": 5.96, "h100_x1": 3.2, "additional_vcpus": 0.04, "disk_gb": 0.0003}
STATUS = {"a6000_x1": "available", "a100xl_x4": "available", "h100_x1": "unavailable"}


def poll(prices=PRICES, specs=SPECS, status=STATUS):
    bodies = {
        "/v2/pricing": {"pricing": prices},
        "/v2/specs": {"specs": specs},
        "/v2/status": {"specs": status, "gpu_type": {"h100": {"1": "available"}, "a6000": {"8": "available"}}},
    }
    return scrape("thundercompute", lambda request: httpx.Response(200, json=bodies[request.url.path]), keys=KEYS)


def without(mapping, key):
    return {name: value for name, value in mapping.items() if name != key}


@pytest.mark.parametrize(
    ("name", "gpus", "sizes", "price", "stock"),
    [
        ("a6000_x1", (1, "A6000", 48), (6, 48, 100), 0.35, "in_stock"),
        ("a100xl_x4", (4, "A100", 80), (36, 228, 400), 5.96, "in_stock"),
        ("h100_x1", (1, "H100", 80), (4, 32, 100), 3.2, "sold_out"),
    ],
)
def test_offer_has_the_sizes_that_its_price_includes(name, gpus, sizes, price, stock):
    row = poll().one(instance_name=name)
    assert values(row, "gpu_count", "gpu_name", "gpu_memory") == gpus
    assert values(row, "cpu", "memory", "disk_size") == sizes
    assert values(row, "native_price", "stock", "gpu_variant", "spot") == (price, stock, None, False)


def test_offer_is_a_container_somewhere_in_north_america():
    row = poll().one(instance_name="h100_x1")
    assert values(row, "machine_kind", "region", "country", "continent") == ("container", None, None, "north-america")


def test_prices_of_sandboxes_and_former_modes_are_no_offers():
    run = poll(PRICES | {"h100": 3.2, "h100_native": 3.2, "sandbox_h100": 2.95})
    assert {row["instance_name"] for row in run.rows()} == SPECS.keys()
    assert not run.poll.skipped


def test_further_disk_is_priced_by_the_month_up_to_the_sizes_limit():
    row = poll().one(instance_name="a100xl_x4")
    assert values(row, "disk_price", "billing_step", "egress_price") == (0.219, 60, None)
    assert json.loads(row["fee_details"])["disk"] == {"most": 2000, "source": "the provider's API"}
    assert poll(without(PRICES, "disk_gb")).one(instance_name="a100xl_x4")["disk_price"] is None


def test_only_a_size_with_a_choice_of_vcpus_is_sized_at_launch():
    run = poll(PRICES | {"h100_x4": 12.8}, SPECS | {"h100_x4": spec("NVIDIA H100", 80, 4, [60], 2000)})
    row = run.one(instance_name="a6000_x1")
    assert (row["flags"], run.one(instance_name="h100_x4")["flags"]) == ("sized-at-launch", "")
    assert json.loads(row["provider_data"]) == {"vcpu_options": [6, 8], "extra_vcpu_price": 0.04}


@pytest.mark.parametrize("status", [STATUS | {"h100_x1": "limited"}, without(STATUS, "h100_x1")])
def test_other_status_or_none_is_unknown_stock_with_a_note(status):
    run = poll(status=status)
    [note] = run.poll.notes
    assert run.one(stock="unknown")["instance_name"] == "h100_x1"
    assert note.endswith(": h100_x1")


@pytest.mark.parametrize("lack", [{"prices": without(PRICES, "h100_x1")}, {"specs": without(SPECS, "h100_x1")}])
def test_size_without_a_price_or_a_spec_is_skipped_by_name(lack):
    run = poll(**lack)
    assert [skip.instance_name for skip in run.poll.skipped] == ["h100_x1"]
    assert len(run.rows()) == 2


def test_replies_without_a_size_are_a_failure():
    assert "has a size such as" in poll({"h100": 3.2}, {}).poll.failed["on-demand"]


def test_key_is_required_and_goes_with_every_request():
    assert load_provider("thundercompute").missing_keys({}) == ["TNR_API_TOKEN"]
    sent = [(request.url.host, request.url.port, request.headers["authorization"]) for request in poll().requests]
    assert sent == [("api.thundercompute.com", 8443, "Bearer made-up-key")] * 3


@pytest.mark.parametrize(("path", "schema"), [("pricing", "PricingResponse"), ("specs", "GpuSpecsResponse")])
def test_sample_fits_the_vendors_schema_of_the_earlier_version(shared, path, schema):
    api = json.loads((shared / "providers/thundercompute/openapi-v1.json").read_bytes())
    body = load_sample("thundercompute").reply(httpx.Request("GET", f"https://api.example/v2/{path}"), AT).json()
    assert body[path]
    jsonschema.validate(body, api | {"$ref": f"#/components/schemas/thundertypes.{schema}"})
