"""Replies here are constructed from the figures of real ones of autumn 2026, not recorded."""

import json

import httpx
import jsonschema
import pytest

from gpuhunt_catalog.model.poll import ANY_PART
from gpuhunt_catalog.scrape.sample import load_sample
from gpuhunt_catalog.scrape.session import Want
from tests.support.scraping import AT, scrape, values

ABSENCE_MEANS = {"gpu-classes: items[].gpu_count": "one GPU, as in every real reply"}
KEYS = {"SALAD_API_KEY": "made-up-key", "SALAD_ORG": "made-up-organization"}
PRIORITIES = ("high", "medium", "low", "batch")


def gpu_class(class_id, name, prices="0.4 0.3 0.2 0.1", **more):
    priced = [
        {"priority": priority, "price": price} for priority, price in zip(PRIORITIES, prices.split(), strict=True)
    ]
    return {"id": class_id, "name": name, "prices": priced, "gpu_class_type": "community", **more}


def counts(*free):
    return {f"available_gpu_{priority}": count for priority, count in zip(PRIORITIES, free, strict=False)}


RTX4090 = gpu_class("id-4090", "RTX 4090 (24 GB)", "0.440 0.347 0.253 0.16")
RTX3060 = gpu_class("id-3060", "RTX 3060 (12 GB)", "0.08 0.067 0.053 0.04")
RTX5090 = gpu_class("id-5090", "RTX 5090 (32 GB)", "0.600 0.483 0.367 0.25")
FREE = {"id-4090": counts(345, 180, 0, 0), "id-3060": counts(210, 208, 199, 19)}


def poll(*classes, free=FREE, **more):
    """The request for a class that `free` lacks fails."""

    def answer(request):
        if request.method == "GET":
            return httpx.Response(200, json={"items": classes})
        [asked] = json.loads(request.content)["gpu_classes"]
        return httpx.Response(200, json=free[asked]) if asked in free else httpx.Response(500)

    return scrape("salad", answer, keys=KEYS, **more)


def test_each_priority_is_an_offer_with_its_own_price_and_count():
    rows = poll(RTX4090, RTX3060).rows(gpu_name="RTX4090")
    assert [values(row, "instance_name", "native_price", "stock", "stock_count") for row in rows] == [
        ("RTX 4090 (24 GB) high", 0.44, "in_stock", 345),
        ("RTX 4090 (24 GB) medium", 0.347, "in_stock", 180),
        ("RTX 4090 (24 GB) low", 0.253, "sold_out", 0),
        ("RTX 4090 (24 GB) batch", 0.16, "sold_out", 0),
    ]


def test_every_priority_is_an_interruptible_container_on_a_community_host():
    found = [values(row, "spot", "machine_kind", "tier") for row in poll(RTX4090).rows()]
    assert found == [(True, "container", "community")] * 4


def test_offer_has_one_gpu_no_place_and_sizes_that_the_renter_chooses():
    row = poll(RTX3060).one(instance_name="RTX 3060 (12 GB) batch")
    assert values(row, "gpu_count", "gpu_memory", "native_price", "stock") == (1, 12, 0.04, "in_stock")
    assert values(row, "cpu", "memory", "disk_size", "region", "country") == (None,) * 5
    assert values(row, "flags", "native_key", "billing_step") == ("sized-at-launch", "id-3060", 1)
    assert json.loads(row["provider_data"]) == {"priority": "batch"}


@pytest.mark.parametrize(
    ("name", "gpu"),
    [
        ("RTX 4070 Ti Super (16 GB)", ("RTX4070TiSUPER", "nvidia", 16)),
        ("RTX A5000 (24 GB)", ("A5000", "nvidia", 24)),
        ("AMD RX 7900 XTX (24GB)", ("RX7900XTX", "amd", 24)),
        ("AMD RX 9060 XT (16GB)", ("RX9060XT", "amd", 16)),
    ],
)
def test_gpu_comes_from_the_name(name, gpu):
    assert values(poll(RTX4090 | {"name": name}).rows()[0], "gpu_name", "gpu_vendor", "gpu_memory") == gpu


def test_failed_request_for_stock_fails_only_its_class():
    run = poll(RTX4090, RTX5090)
    assert (list(run.poll.parts), list(run.poll.failed)) == (["id-4090"], ["id-5090"])


def test_missing_count_is_unknown_stock():
    rows = poll(RTX4090, free={"id-4090": counts(3, 0)}).rows()
    assert [row["stock"] for row in rows] == ["in_stock", "sold_out", "unknown", "unknown"]


def test_class_that_is_no_longer_listed_is_a_complete_part_without_offers():
    run = poll(RTX4090, after=poll(RTX4090, RTX3060))
    assert run.poll.parts["id-3060"].stock_feed
    assert run.rows(part="id-3060") == []


def test_unreadable_class_spares_the_offers_of_every_part():
    [skip] = poll(RTX4090, RTX3060 | {"prices": None}).poll.skipped
    assert (skip.part, skip.instance_name) == (ANY_PART, None)


def test_price_without_a_priority_is_skipped():
    run = poll(RTX4090 | {"prices": [*RTX4090["prices"], {"priority": None, "price": "0.3"}]})
    assert (len(run.rows()), len(run.poll.skipped)) == (4, 1)


@pytest.mark.parametrize(
    ("odd", "why"),
    [
        (gpu_class("odd", "GTX 1070, 1080, 1080Ti (8 GB)"), "no single model"),
        (gpu_class("odd", "Stable Diffusion Compatible"), "no single model"),
        (gpu_class("odd", "L40S (48 GB)", gpu_count=8), "several GPUs"),
    ],
)
def test_class_of_uncertain_model_or_price_is_left_out_with_a_note(odd, why):
    run = poll(RTX4090, odd)
    [note] = run.poll.notes
    assert why in note and odd["name"] in note
    assert (list(run.poll.parts), len(run.requests)) == (["id-4090"], 2)


@pytest.mark.parametrize("want", [Want(min_gpus=2), Want(tier="secure")])
def test_live_query_that_no_class_can_meet_asks_for_no_stock_and_sells_nothing_out(want):
    run = poll(RTX4090, want=want, after=poll(RTX4090))
    assert (len(run.requests), dict(run.poll.parts)) == (1, {})


def test_empty_list_is_a_failure():
    run = poll(after=poll(RTX4090))
    assert run.poll.failed and not run.poll.parts


def test_requests_carry_the_key_and_the_organization_which_no_recording_holds(tmp_path):
    requests = poll(RTX4090, record=tmp_path).requests
    base = "https://api.salad.com/api/public/organizations/made-up-organization"
    assert [request.url for request in requests] == [f"{base}/gpu-classes", f"{base}/availability/sce-gpu-availability"]
    assert {request.headers["salad-api-key"] for request in requests} == {"made-up-key"}
    assert "made-up-organization" not in (tmp_path / "salad.json").read_text()


def test_unknown_organization_names_its_variable_and_not_its_value():
    run = scrape("salad", lambda request: httpx.Response(404), keys=KEYS)
    [cause] = run.poll.failed.values()
    assert list(run.scraped.troubles.values()) == ["key refused"]
    assert "Check that SALAD_ORG" in cause
    assert "made-up-organization" not in cause


def test_requests_and_sample_fit_the_vendors_schema(shared):
    api, sample = json.loads((shared / "providers/salad/openapi.json").read_bytes()), load_sample("salad")
    listing, asking, *_ = scrape("salad", lambda request: sample.reply(request, AT), keys=KEYS).requests
    bodies = {
        "GpuClassesList": sample.reply(listing, AT).json(),
        "GpuAvailabilityPrototype": json.loads(asking.content),
        "GpuAvailability": sample.reply(asking, AT).json(),
    }
    for schema, body in bodies.items():
        jsonschema.validate(body, api | {"$ref": f"#/components/schemas/{schema}"})


def test_a_short_name_of_an_organization_is_not_recorded_either(tmp_path):
    keys = {"SALAD_API_KEY": "made-up-key", "SALAD_ORG": "zq"}
    scrape("salad", lambda request: httpx.Response(404), keys=keys, record=tmp_path)
    text = (tmp_path / "salad.json").read_text()
    assert "/REDACTED-SALAD_ORG/" in text and "/zq/" not in text
