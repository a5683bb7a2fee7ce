"""Replies that do not come from `shared` are made up."""

import json

import httpx
import pytest

from tests.support.scraping import scrape, values

SKU = {"region": "eu01", "currency": "€", "deprecated": "No", "priceListVisibility": "Yes"}


def server(flavor="n2.14d.g1", hardware="GPU", metro=False, shared_cpu=False, **more):
    machine = {"flavor": flavor, "hardware": hardware, "metro": metro, "cpuOverprovisioning": shared_cpu}
    product = "GPU Server" if hardware == "GPU" else "Server"
    sizes = {"vCPU": 14, "ram": 50}
    return SKU | {"product": product, "price": "1.75", "unitBilling": "per hour", "attributes": machine | sizes} | more


def disk(price, metro=False, use="disk volumes", **more):
    name = f"Block Storage for {use} Premium-Capacity-EU01"
    rate = {"product": "Block Storage", "name": name, "price": price, "unitBilling": "per GB/hour"}
    return SKU | rate | {"attributes": {"metro": metro}} | more


def poll(*rows):
    return scrape("stackit", lambda request: httpx.Response(200, json={"services": rows}), rates={"EUR": 1.1})


@pytest.fixture
def recorded(shared):
    return poll(*json.loads((shared / "providers/stackit/skus-2026-06-02.json").read_bytes())["services"])


def test_recording_gives_every_server_on_sale_and_no_complaint(recorded):
    rows = recorded.rows()
    assert (len({row["id"] for row in rows}), len(rows), len(recorded.rows(gpu_count=0))) == (308, 308, 298)
    assert not (recorded.poll.skipped or recorded.poll.notes or recorded.poll.failed)
    assert all(row["cpu_arch"] and row["cpu"] and row["memory"] for row in rows)


@pytest.mark.parametrize(
    ("flavor", "offer", "euros"),
    [
        ("n2.14d.g1", (1, "L40S", None, 48, 14, 50, None), 1.742903),
        ("n3.104d.g8", (8, "H100", "SXM", 80, 104, 1728, None), 64.330806),
        ("n3.14d.g1", (1, "H100", "NVL", 94, 14, 237, None), 8.041347),
        ("n1.56d.g4", (4, "A100", None, 80, 56, 460, "metro"), 16.338069),
    ],
)
def test_recorded_gpu_servers(recorded, flavor, offer, euros):
    row = recorded.one(instance_name=flavor)
    assert values(row, "gpu_count", "gpu_name", "gpu_variant", "gpu_memory", "cpu", "memory", "tier") == offer
    assert row["native_price"] == euros


def test_recorded_metro_server_and_its_disk_cost_more(recorded):
    rows = recorded.rows(instance_name="g1a.32d", gpu_count=0)
    assert {row["tier"]: row["native_price"] for row in rows} == {None: 1.573194, "metro": 3.146403}
    assert {row["tier"]: row["disk_price"] for row in rows} == pytest.approx(
        {None: 0.066258, "metro": 0.097535}, abs=1e-6
    )


def test_server_is_a_vm_in_euros_with_its_disk_on_top():
    run = poll(server())
    assert [str(request.url) for request in run.requests] == ["https://pim.api.stackit.cloud/v1/skus"]
    row = run.one()
    assert values(row, "native_price", "currency", "stock", "country") == (1.75, "EUR", "unknown", "DE")
    assert values(row, "gpu_count", "gpu_name", "cpu", "cpu_arch", "memory") == (1, "L40S", 14, "x86", 50)
    assert values(row, "machine_kind", "disk_size", "flags", "billing_step") == ("vm", None, "extras-may-apply", 3600)


@pytest.mark.parametrize(("hardware", "arch"), [("AMD", "x86"), ("Intel", "x86"), ("ARM", "arm"), ("New", None)])
def test_flavor_that_starts_with_g_has_no_gpu(hardware, arch):
    row = poll(server(), server("g1a.32d", hardware)).one(instance_name="g1a.32d")
    assert values(row, "gpu_count", "gpu_name", "cpu_arch") == (0, None, arch)


def test_overprovisioned_cpu_is_said():
    run = poll(server(), server("g2i.4", "Intel", shared_cpu=True))
    assert [json.loads(row["provider_data"]) for row in run.rows()] == [{}, {"shared_cpu": True}]


def test_disk_price_is_that_of_the_servers_region_and_tier():
    disks = disk("0.0001"), disk("0.0002", metro=True), disk("9", use="MongoDB"), disk("9", deprecated="Yes")
    run = poll(server(), server(metro=True), server(region="eu02"), *disks)
    assert [values(row, "country", "tier", "disk_price", "volume_price") for row in run.rows()] == [
        ("DE", None, pytest.approx(0.073), pytest.approx(0.073)),
        ("DE", "metro", pytest.approx(0.146), pytest.approx(0.146)),
        ("AT", None, None, None),
    ]
    assert "performance class" in json.loads(run.rows()[0]["fee_details"])["disk"]["estimate"]
    assert list(run.poll.notes) == ["the list has no price of a disk for some servers in eu02"]


def test_new_region_is_kept_and_named():
    run = poll(server(region="eu09"), disk("0.0001", region="eu09"))
    assert values(run.one(), "region", "country") == ("eu09", None)
    assert "no country is known for eu09" in run.poll.notes[0]


@pytest.mark.parametrize("other", [{"deprecated": "Yes"}, {"priceListVisibility": "No"}, {"product": "Windows Server"}])
def test_withdrawn_server_or_other_product_is_no_offer(other):
    run = poll(server(), server("n2.28d.g2", **other))
    assert run.one()["instance_name"] == "n2.14d.g1" and not run.poll.skipped


@pytest.mark.parametrize(
    "broken",
    [
        server("n4.16d.g1"),
        server("n3.200d.g8"),
        server("n2.14d"),
        server("n4.16d.g1", "Intel"),
        server("n2.28d.g2", currency="CHF"),
        server("n2.28d.g2", unitBilling="per month"),
    ],
)
def test_unknown_gpu_currency_or_unit_is_skipped_by_name(broken):
    run = poll(server(), broken)
    assert [skip.instance_name for skip in run.poll.skipped] == [broken["attributes"]["flavor"]]
    assert run.one()["instance_name"] == "n2.14d.g1"


def test_list_without_gpu_servers_is_a_failure():
    assert 'no "GPU Server"' in poll(server("g1a.32d", "AMD"), server(product="AI Server")).poll.failed["servers"]
