"""Replies here are constructed from the figures of a real one of 2026-11-01, not recorded."""

import httpx
import pytest

from tests.support.scraping import scrape, values

MAPS = ("gpu-inventory: gpu_inventory",)
KEYS = {"MASSED_COMPUTE_API_KEY": "made-up-key"}
CENTRAL = ["us-central-1", "us-central-2", "us-central-3"]


def product(name="gpu_1x_a6000", text="1x RTX A6000 (48GB)", cents=57, sizes=(6, 48, 256), regions=(), free=0):
    specs = dict(zip(("vcpu_count", "memory_gib", "storage_gb"), sizes, strict=True))
    return {
        "instance_type": {"name": name, "description": text, "price_cents_per_hour": cents, "specs": specs},
        "regions_with_capacity_available": [{"name": region} for region in regions],
        "capacity_available": free,
    }


def poll(*products, after=None):
    body = {"gpu_inventory": {product["instance_type"]["name"]: product for product in products}}
    return scrape("massedcompute", lambda request: httpx.Response(200, json=body), keys=KEYS, after=after)


def test_each_region_with_stock_is_an_offer():
    rows = poll(product(regions=CENTRAL, free=14)).rows()
    assert [row["region"] for row in rows] == CENTRAL
    for row in rows:
        assert values(row, "gpu_count", "gpu_name", "gpu_memory", "native_price") == (1, "A6000", 48, 0.57)
        assert values(row, "cpu", "memory", "disk_size", "country", "stock") == (6, 48, 256, "US", "in_stock")
        assert values(row, "machine_kind", "spot", "billing_step") == ("vm", False, 60)


@pytest.mark.parametrize(("regions", "counts"), [(CENTRAL[:1], [7]), (CENTRAL[:2], [None, None])])
def test_count_for_all_regions_is_an_offers_own_only_if_there_is_one_region(regions, counts):
    assert [row["stock_count"] for row in poll(product(regions=regions, free=7)).rows()] == counts


@pytest.mark.parametrize(
    ("name", "text"),
    [
        ("gpu_2x_l40_spot", "2x L40 (48GB) [Spot]"),
        ("gpu_2x_l40_spot", "2x L40 (48GB)"),
        ("gpu_2x_l40_spot_low_ram", "2x L40 (48GB) [Spot]"),
    ],
)
def test_spot_is_told_by_the_name_or_the_tag(name, text):
    rows = poll(product(name, text, 155, (26, 144, 1250), CENTRAL[1:], 19)).rows()
    found = [values(row, "gpu_count", "gpu_name", "spot", "native_price", "stock") for row in rows]
    assert found == [(2, "L40", True, 1.55, "in_stock")] * 2


@pytest.mark.parametrize(
    ("text", "gpus"),
    [
        ("1x DGX A100 (80GB)", (1, "A100", "SXM", 80)),
        ("1x H100 (80GB)", (1, "H100", None, 80)),
        ("1x H100 NVL", (1, "H100", "NVL", 94)),
        ("4x H200 NVL (141GB) NVLink", (4, "H200", "NVL", 141)),
        ("8x B300 SXM6", (8, "B300", "SXM", 288)),
        ("1x RTX A6000 (48GB) [ALT Config]", (1, "A6000", None, 48)),
        ("1x RTX PRO 6000 Blackwell (96GB) [Reduced Storage]", (1, "RTXPRO6000", None, 96)),
        ("8x RTX PRO 4500 Blackwell (32GB)", (8, "RTXPRO4500", None, 32)),
    ],
)
def test_gpus_come_from_the_description(text, gpus):
    assert values(poll(product(text=text)).one(), "gpu_count", "gpu_name", "gpu_variant", "gpu_memory") == gpus


def test_cpu_product_has_no_gpu_despite_its_amd():
    row = poll(product("cpu_mini_amd_epyc", "Mini AMD EPYC", 12, (8, 32, 400))).one()
    assert values(row, "gpu_count", "gpu_name", "cpu", "native_price") == (0, None, 8, 0.12)


def test_sold_out_product_keeps_its_known_regions_at_todays_price():
    h100 = ("gpu_8x_H100_SXM5", "8x H100 SXM5 (80GB)")
    before = poll(product(*h100, 2400, regions=CENTRAL[:2], free=2))
    rows = poll(product(*h100, 2512), after=before).rows()
    assert [row["id"] for row in rows] == [row["id"] for row in before.rows()]
    for row in rows:
        assert values(row, "instance_name", "gpu_variant", "native_price") == ("gpu_8x_H100_SXM5", "SXM", 25.12)
        assert values(row, "stock", "stock_count", "listed") == ("sold_out", 0, False)


def test_product_never_seen_in_stock_has_no_region_until_it_is():
    first = poll(product())
    for run in (first, poll(product(), after=first)):
        assert values(run.one(), "stock", "region", "country", "listed") == ("sold_out", None, None, True)
    later = poll(product(regions=CENTRAL[:1], free=1), after=first)
    assert {row["region"]: row["listed"] for row in later.rows()} == {None: False, "us-central-1": True}


@pytest.mark.parametrize(
    "fault", [{"cents": None}, {"text": "RTX A6000"}, {"text": "1x N/A"}, {"free": 3}, {"regions": CENTRAL}]
)
def test_unusable_or_contradictory_product_is_skipped_by_name(fault):
    run = poll(product(), product("gpu_broken", **fault))
    assert [skip.instance_name for skip in run.poll.skipped] == ["gpu_broken"]
    assert run.one()["instance_name"] == "gpu_1x_a6000"


def test_empty_inventory_is_a_failure():
    assert list(poll().poll.failed) == ["inventory"]


def test_one_request_carries_the_key():
    [request] = poll(product()).requests
    assert request.url == "https://vm.massedcompute.com/api/v1/gpu-inventory"
    assert request.headers["authorization"] == "Bearer made-up-key"


@pytest.mark.parametrize(
    ("location", "trouble", "said"),
    [("/login", "key refused", "Renew MASSED_COMPUTE_API_KEY"), ("/api/v2/gpu-inventory", "reply changed", "HTTP 302")],
)
def test_only_a_redirect_to_the_login_page_is_a_refused_key(location, trouble, said):
    run = scrape("massedcompute", lambda request: httpx.Response(302, headers={"location": location}), keys=KEYS)
    assert run.scraped.troubles == {"inventory": trouble}
    assert said in run.poll.failed["inventory"]
