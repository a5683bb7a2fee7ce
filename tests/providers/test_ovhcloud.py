"""Replies here are constructed from the figures of real ones of 2026, not recorded. Volume prices are made up."""

import json

import httpx
import pytest

from tests.support.scraping import scrape, values

ABSENCE_MEANS = {"cloud: addons[].blobs.technical.storage.disks[].number": "one disk"}


def addon(code, price, product="publiccloud-instance", blobs=None, **more):
    return {"planCode": code, "product": product, "pricings": [{"price": price}], "blobs": blobs, **more}


def flavor(code, price, gpu=None, sizes=(2, 8), disks=((50, 1),), tags=("active",), system="linux", **more):
    technical = {
        "os": {"family": system},
        "cpu": {"cores": sizes[0]},
        "memory": {"size": sizes[1]},
        "storage": {"disks": [dict(zip(("capacity", "number"), disk, strict=False)) for disk in disks]},
    }
    if gpu:
        technical["gpu"] = {"model": gpu[0], "number": gpu[1], "memory": {"size": gpu[2]}}
    commercial = {"brick": "gpu" if gpu else "guaranteed-resources"}
    return addon(code, price, blobs={"tags": tags, "technical": technical, "commercial": commercial}, **more)


def h100(code="h100-380.consumption", price=280000000, **more):
    return flavor(code, price, ("H100", 1, 80), (30, 380), [(200, 1), (3840, 1)], **more)


def poll(*addons):
    """Both lists have the same addons."""

    def answer(request):
        currency = "USD" if request.url.host == "api.us.ovhcloud.com" else "EUR"
        return httpx.Response(200, json={"locale": {"currencyCode": currency}, "addons": addons})

    return scrape("ovhcloud", answer, rates={"EUR": 1.1})


def test_hourly_and_monthly_rows_are_one_offer_with_a_term():
    row = poll(h100(), h100("h100-380.monthly.postpaid", 194000000000)).one(part="FR")
    assert values(row, "instance_name", "native_price", "currency", "stock") == ("h100-380", 2.8, "EUR", "unknown")
    assert values(row, "gpu_count", "gpu_name", "gpu_variant", "gpu_memory") == (1, "H100", "PCIe", 80)
    assert values(row, "cpu", "memory", "disk_size", "machine_kind") == (30, 380, 4040, "vm")
    assert json.loads(row["terms"]) == {"1": 2.657534}


def test_each_list_gives_an_offer_of_its_own_and_only_the_us_one_has_a_country():
    run = poll(h100())
    assert [values(row, "part", "currency", "region", "country") for row in run.rows()] == [
        ("FR", "EUR", None, None),
        ("US", "USD", None, "US"),
    ]
    assert len({row["id"] for row in run.rows()}) == 2
    assert {str(request.url) for request in run.requests} == {
        "https://eu.api.ovh.com/1.0/order/catalog/public/cloud?ovhSubsidiary=FR",
        "https://api.us.ovhcloud.com/1.0/order/catalog/public/cloud?ovhSubsidiary=US",
    }


@pytest.mark.parametrize(
    ("name", "price", "gpu", "disks", "expected"),
    [
        ("h200-1920", 4956000000, ("H200", 8, 141), [(400, 1), (7680, 4)], (49.56, 8, "H200", 141, 31120)),
        ("t1-le-45", 77000000, ("Tesla V100", 1, 16), [(300,)], (0.77, 1, "V100", 16, 300)),
        ("rtx5000-56", 120000000, ("Quadro-RTX5000", 2, 16), [(400, 1)], (1.2, 2, "RTX5000", 16, 400)),
        ("b3-8", 6050000, None, [(50, 1)], (0.0605, 0, None, None, 50)),
    ],
)
def test_active_flavor_is_an_offer_even_if_tagged_coming_soon(name, price, gpu, disks, expected):
    row = poll(flavor(f"{name}.consumption", price, gpu, disks=disks, tags=["active", "coming_soon"])).one(part="US")
    assert values(row, "native_price", "gpu_count", "gpu_name", "gpu_memory", "disk_size") == expected
    assert values(row, "gpu_variant", "terms") == (None, None)


@pytest.mark.parametrize(
    "other",
    [
        flavor("g3-30.consumption", 126000000, ("GeForce GTX 1080 Ti", 1, 11), tags=["legacy"]),
        flavor("t2-180.consumption", 353000000, ("Tesla V100S", 4, 32), tags=[]),
        flavor("win-t2-45.consumption", 155819000, ("Tesla V100S", 1, 32), system="windows"),
        flavor("ai-notebook.l4-1-gpu.hour.consumption", 90718980, ("L4", 1, 24), product="publiccloud-ai-notebook"),
        h100("h100-380.consumption.3AZ", 300000000),
        addon("free.consumption", 0, product="other"),
    ],
)
def test_what_is_no_linux_instance_on_sale_by_the_hour_gives_no_offer(other):
    run = poll(h100(), other)
    assert (run.one(part="FR")["native_price"], list(run.poll.skipped)) == (2.8, [])


def test_metal_instance_is_no_vm():
    row = poll(flavor("bm-s1.consumption", 50000000)).one(part="FR")
    assert values(row, "machine_kind", "network_volumes") == ("bare_metal", None)


def test_volume_is_priced_for_730_hours():
    assert poll(h100(), addon("volume.classic.consumption", 6000, "other")).one(part="FR")["volume_price"] == 0.0438
    assert poll(h100()).one(part="FR")["volume_price"] is None


@pytest.mark.parametrize(
    ("unit", "policy", "step"), [("second", "prorata", 1), ("hour", "prorata", 3600), ("second", "full", None)]
)
def test_billing_step_is_the_unit_of_a_prorated_plan(unit, policy, step):
    billing = {"prorataUnit": unit, "pingEndPolicy": policy}
    assert poll(h100(consumptionConfiguration=billing)).one(part="FR")["billing_step"] == step


@pytest.mark.parametrize(("disk", "flags"), [("free", ""), ("gen3", "extras-may-apply")])
def test_priced_local_disk_is_flagged(disk, flags):
    families = [{"name": "local-storage", "addons": [f"instance.local-storage-{disk}-gb.hour.consumption"]}]
    assert poll(h100(addonFamilies=families)).one(part="FR")["flags"] == flags


@pytest.mark.parametrize("fault", [{"pricings": [{"price": 1}, {"price": 2}]}, {"pricings": []}, {"blobs": None}])
def test_unusable_flavor_is_skipped_by_name(fault):
    run = poll(h100(), h100("broken.consumption") | fault)
    assert {skip.instance_name for skip in run.poll.skipped} == {"broken"}
    assert run.one(part="FR")["instance_name"] == "h100-380"


def test_list_with_no_active_instance_is_a_failure():
    assert list(poll(h100(tags=["on-sale"])).poll.failed) == ["FR", "US"]
