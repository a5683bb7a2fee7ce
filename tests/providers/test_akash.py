"""Replies here are constructed, not recorded. The H100 figures are a real reply's, of 2026-09-28."""

import json

import httpx
import jsonschema
import pytest
import yaml

from gpuhunt_catalog.scrape.sample import load_sample
from tests.support.drift import Sweep
from tests.support.programs import catalog, catalog_json
from tests.support.scraping import AT, scrape, values

MAPS = ("gpu: gpus.details",)
ABSENCE_MEANS = {  # The server's source sends them only for `debug=true`, which its schema lacks.
    "gpu-prices: models[].providersWithBestBid": "in every model: no bids of single hosts, so medians, with a note",
    "gpu-prices: models[].providerAvailability.providers": "the same",
}
H100 = {"vendor": "nvidia", "model": "h100", "ram": "80Gi", "interface": "SXM5"}
GPU_KEY = "capabilities/gpu/vendor/nvidia/model/h100"
BID_AT = "2026-09-24T00:00:00.000Z"


def bid(price, *services):
    """A service is its replicas, and the GPUs of each."""
    offer = [{"count": count, "resources": {"gpu": {"units": {"val": gpus}}}} for count, gpus in services or [(1, "1")]]
    return {"hourlyPrice": price, "datetime": BID_AT, "data": {"resources_offer": offer}}


def model_with(best_bid, **card):
    record = model(**card)
    record["providersWithBestBid"][0]["bestBid"] = best_bid
    return record


def model(holdings=None, **card):
    """`holdings` maps an owner to GPUs allocated, GPUs allocatable and its bid."""
    holdings = holdings or {"A": (4, 5, 2.04)}
    holders = {
        owner: {"owner": owner, "allocated": used, "allocatable": all_} for owner, (used, all_, _) in holdings.items()
    }
    bids = [{"provider": holders[owner], "bestBid": bid(price)} for owner, (*_, price) in holdings.items() if price]
    return {
        **H100,
        **card,
        "price": {"currency": "USD", "min": 2.04, "med": 2.56, "avg": 2.58, "max": 3.16} if bids else None,
        "providerAvailability": {"providers": list(holders.values())},
        "providersWithBestBid": bids,
    }


def host(owner="A", attributes=None, **more):
    listed = [{"key": key, "value": value, "auditedBy": []} for key, value in (attributes or {}).items()]
    return {"owner": owner, "isOnline": True, "attributes": listed, "gpuModels": [H100], **more}


def poll(models=None, hosts=None, inventories=None, **more):
    def answer(request):
        if request.url.path == "/v1/gpu":
            used = inventories[request.url.params["provider"]]
            rows = [{"model": "h100", "ram": "80Gi", "interface": "SXM5", "allocatable": 8, "allocated": used}]
            return httpx.Response(502) if used is None else reply({"gpus": {"details": {"nvidia": rows}}})
        if request.url.path == "/v1/providers":
            return reply([host()] if hosts is None else hosts)
        assert request.url == "https://console-api.akash.network/v1/gpu-prices?debug=true"
        return reply({"models": [model()] if models is None else models})

    return scrape("akash", answer, **more)


def reply(body):
    return httpx.Response(200, text=json.dumps(body))


def data(row):
    return json.loads(row["provider_data"])


def slots(*pairs):
    return {
        f"capabilities/storage/{slot}/{name}": value
        for slot, pair in enumerate(pairs, 7)
        for name, value in zip(("class", "persistent"), pair, strict=False)
    }


def test_each_host_is_one_offer_of_one_gpu_at_its_own_bid():
    holdings = {"A": (8, 8, 2.56), "B": (28, 32, 2.56), "C": (4, 5, 2.04), "D": (13, 23, 3.16)}
    run = poll([model(holdings)], [host(owner) for owner in "ABCD"])
    assert [values(row, "native_key", "gpu_count", "native_price", "stock") for row in run.rows()] == [
        ("A", 1, 2.56, "sold_out"),
        ("B", 1, 2.56, "in_stock"),
        ("C", 1, 2.04, "in_stock"),
        ("D", 1, 3.16, "in_stock"),
    ]


def test_price_is_a_dated_bid_for_no_fixed_size():
    row = poll().one()
    assert values(row, "instance_name", "gpu_name", "gpu_variant") == ("nvidia-h100-80Gi-SXM5", "H100", "SXM")
    assert values(row, "gpu_memory", "cpu", "memory", "disk_size", "spot") == (80, None, None, None, False)
    assert row["flags"] == "estimated-price extras-may-apply sized-at-launch"
    assert data(row) == {"gpu": {"vendor": "nvidia", "model": "h100"}, "storage_classes": [], "bid_at": BID_AT}


def test_offline_host_is_sold_out_whatever_its_count():
    assert poll(hosts=[host(isOnline=False)]).one()["stock"] == "sold_out"


def test_variants_that_share_a_bid_are_two_offers():
    run = poll([model(), model(interface="PCIe")])
    assert [row["gpu_variant"] for row in run.rows()] == ["SXM", "PCIe"]
    assert len({row["id"] for row in run.rows()}) == 2


def test_host_that_never_bid_is_left_out_with_a_note():
    run = poll([model({"A": (0, 8, 2.04), "B": (0, 8, None)})], [host("A"), host("B")])
    assert run.one()["native_key"] == "A"
    assert run.poll.notes == ["offers left out for want of a bid to price them: 1"]


def test_bid_that_aged_out_of_the_reply_is_no_sell_out():
    before = poll()
    assert poll([model({"A": (4, 5, None)})], after=before).rows() == before.rows()


def test_vendors_example_has_shared_memory_and_two_persistent_classes(shared):
    example = yaml.load(
        (shared / "providers/akash/provider-storage-attributes.example.yaml").read_text(), yaml.BaseLoader
    )
    row = poll(hosts=[host(attributes={entry["key"]: entry["value"] for entry in example["attributes"]})]).one()
    assert values(row, "shared_memory", "network_volumes") == (True, True)
    assert data(row)["storage_classes"] == ["beta2", "default"]


@pytest.mark.parametrize(
    ("attributes", "shared_memory", "classes"),
    [
        (slots(("ram", "false")), True, []),
        (slots(("beta3", "true"), ("beta1", "true")), False, ["beta1", "beta3"]),
        (slots(("ram", "true"), ("beta3", "false")), False, []),
        (slots(("ram",), ("beta3",)), False, []),
        (slots(("nvme", "true")), False, []),
    ],
)
def test_storage_counts_only_where_one_slot_has_class_and_persistence(attributes, shared_memory, classes):
    claims = {"featPersistentStorage": True, "featPersistentStorageType": ["nvme"], "hardwareDisk": ["nvme"]}
    row = poll(hosts=[host(attributes=attributes, **claims)]).one()
    assert values(row, "shared_memory", "network_volumes") == (shared_memory, bool(classes))
    assert data(row)["storage_classes"] == classes


@pytest.mark.parametrize(
    ("advertised", "narrowed"),
    [
        ({"": "true"}, {}),
        ({"": "true", "/ram/80Gi": "true"}, {"ram": "80Gi"}),
        ({"/interface/sxm": "true"}, {"interface": "sxm"}),
        ({"/ram/80Gi": "true", "/interface/sxm": "true"}, {"ram": "80Gi"}),
        ({"/ram/80Gi": "true", "/ram/80Gi/interface/sxm": "true"}, {"ram": "80Gi", "interface": "sxm"}),
        ({"": "true", "/ram/94Gi": "true", "/ram/80Gi/interface/pcie": "true", "/ram/80Gi": "false"}, {}),
    ],
)
def test_selector_is_the_longest_key_advertised_for_this_card(advertised, narrowed):
    row = poll(hosts=[host(attributes={GPU_KEY + tail: value for tail, value in advertised.items()})]).one()
    assert data(row)["gpu"] == {"vendor": "nvidia", "model": "h100", **narrowed}


@pytest.mark.parametrize(("located", "declared", "country"), [("DE", "US", "DE"), (None, "us", "US"), (None, "", None)])
def test_located_country_comes_before_the_declared_one(located, declared, country):
    assert poll(hosts=[host(ipCountryCode=located, country=declared)]).one()["country"] == country


@pytest.mark.parametrize(("site", "tier"), [("datacenter", "secure"), ("home", "community"), ("mix", None)])
def test_region_tier_and_architecture_come_from_attributes(site, tier):
    attributes = {"location-region": "eu-west", "location-type": site, "capabilities/cpu/arch": "x86-64"}
    row = poll(hosts=[host(attributes=attributes)]).one()
    assert values(row, "region", "tier", "cpu_arch") == ("eu-west", tier, "x86")


@pytest.mark.parametrize(
    ("name", "ram", "gpu"),
    [
        ("b300", "288Gi", ("B300", "SXM")),
        ("pro6000se", "96Gi", ("RTXPRO6000", "Server")),
        ("pro6000we", "96Gi", ("RTXPRO6000", "Workstation")),
        ("rtx4000sada", "20Gi", ("RTX4000Ada", "SFF")),
        ("rtx3090ti", "24Gi", ("RTX3090Ti", None)),
    ],
)
def test_akashs_model_names_are_understood(name, ram, gpu):
    assert values(poll([model(model=name, ram=ram, interface="PCIe")]).one(), "gpu_name", "gpu_variant") == gpu


def test_every_card_in_akashs_list_is_known_with_its_memory(shared):
    cards = [
        {"vendor": vendor["name"], "model": entry["name"], "ram": entry["memory_size"], "interface": entry["interface"]}
        for vendor in json.loads((shared / "providers/akash/gpus.json").read_bytes()).values()
        for entry in vendor["devices"].values()
    ]
    assert [values(row, "gpu_vendor", "gpu_memory") for row in poll([model(**card) for card in cards]).rows()] == [
        (card["vendor"], int(card["ram"].removesuffix("Gi"))) for card in cards
    ]


def network_wide():
    return [H100 | {"price": model()["price"], "providerAvailability": {"total": 2, "available": 1}}]


def test_without_debug_fields_each_online_gpu_host_is_asked_and_priced_at_the_median():
    hosts = [host("A"), host("B"), host("offline", isOnline=False), host("no-gpus", gpuModels=[])]
    run = poll(network_wide(), hosts, {"A": 3, "B": 8})
    assert [values(row, "native_price", "stock") for row in run.rows()] == [(2.56, "in_stock"), (2.56, "sold_out")]
    assert run.one(native_key="A")["id"] == poll().one()["id"]
    assert data(run.one(native_key="A"))["bid_at"] is None
    assert "medians" in run.poll.notes[0]


@pytest.mark.parametrize(
    "replies",
    [
        {"models": []},
        {"hosts": []},
        {"models": network_wide(), "inventories": {"A": None}},
        {"models": network_wide(), "hosts": [host(gpuModels=None)]},
    ],
)
def test_reply_that_tells_nothing_of_stock_is_a_failure(replies):
    run = poll(**replies)
    assert (list(run.poll.parts), list(run.poll.failed)) == ([], ["gpus"])
    assert "in the scraper" not in run.poll.failed["gpus"]


@pytest.mark.parametrize("broken", [model({"A": (None, 8, 1)}, model="t4"), model({"unlisted": (0, 8, 1)}, model="t4")])
def test_unusable_model_is_skipped_by_name(broken):
    run = poll([model(), broken])
    assert [skip.instance_name for skip in run.poll.skipped] == ["nvidia-t4-80Gi-SXM5"]
    assert run.one()["gpu_name"] == "H100"


def test_hosts_addresses_reach_neither_an_offer_nor_a_recording(tmp_path):
    contact = {"email": "ops@private.example", "hostUri": "https://private.example:8443", "name": "private.example"}
    run = poll(hosts=[host(attributes={"email": "ops@private.example"}, **contact)], record=tmp_path)
    assert "private.example" not in str(run.one()) + (tmp_path / "akash.json").read_text()


def with_nulls(schema):
    """OpenAPI 3.0's `nullable`, as JSON Schema says it."""
    return schema | {"type": [schema["type"], "null"]} if schema.get("nullable") and "type" in schema else schema


def test_sample_fits_the_vendors_schema(shared):
    spec = json.loads((shared / "providers/akash/console-openapi.json").read_bytes(), object_hook=with_nulls)
    prices, providers = poll().requests
    one_host = httpx.Request("GET", "https://console-api.akash.network/v1/gpu?provider=akash1madeupalder")
    for request in (prices, providers, one_host):
        schema = spec["paths"][request.url.path]["get"]["responses"]["200"]["content"]["application/json"]["schema"]
        jsonschema.validate(load_sample("akash").reply(request, AT).json(), schema)


@pytest.mark.parametrize("services", [[(1, "4")], [(2, "2")], [(1, "4"), (3, "0")]])
def test_bid_for_several_gpus_is_divided_among_them(services):
    assert poll([model_with(bid(9, *services))]).one()["native_price"] == 2.25


@pytest.mark.parametrize("odd", [bid(9, (1, "0")), bid(9, (1, "9" * 400)), {"hourlyPrice": 9, "datetime": BID_AT}])
def test_bid_for_an_unknown_number_of_gpus_is_no_price(odd):
    run = poll([model(), model_with(odd, model="t4")])
    assert (run.rows(), [skip.instance_name for skip in run.poll.skipped]) == (poll().rows(), ["nvidia-t4-80Gi-SXM5"])


@pytest.mark.parametrize(
    "odd",
    [{"gpuModels": [H100 | {"ram": None}]}, {"gpuModels": "h100"}, {"country": 1}, {"attributes": {"city": None}}],
)
def test_fault_in_what_a_host_says_besides_costs_no_offer(odd):
    run = poll(hosts=[host(**odd)])
    assert (run.rows(), run.poll.skipped) == (poll().rows(), [])
    assert poll(network_wide(), [host(**odd), host("B")], {"A": 3, "B": 3}).one(native_key="A")["stock"] == "in_stock"


def test_unreadable_storage_is_unknown_and_an_unreadable_region_skips_the_host():
    row = poll(hosts=[host(attributes=slots(("ram", None)))]).one()
    assert values(row, "shared_memory", "network_volumes") == (None, None)
    run = poll([model(dict.fromkeys("AB", (0, 8, 2)))], [host(attributes={"location-region": None}), host("B")])
    assert (run.one()["native_key"], run.poll.skipped[0].instance_name) == ("B", None)


def test_fault_in_a_bids_date_or_the_median_costs_no_offer():
    row = poll([model_with(bid(2.04) | {"datetime": 7}) | {"price": {"med": None}}]).one()
    assert (row["native_price"], data(row)["bid_at"]) == (2.04, None)


def test_one_model_without_its_bids_does_not_reprice_the_others():
    run = poll([model(), model(model="t4") | {"providersWithBestBid": None}], inventories={"A": 3})
    assert (run.rows(), [skip.instance_name for skip in run.poll.skipped]) == (poll().rows(), ["nvidia-t4-80Gi-SXM5"])


@pytest.mark.parametrize(
    ("region", "located", "place"),
    [
        ("eu-west", "NL", ("NL", None)),
        ("eu-west", None, (None, "europe")),
        ("caribbean", None, (None, "north-america")),
        ("na-ca-west", None, ("CA", None)),
        ("home", None, (None, None)),
    ],
)
def test_offer_is_a_container_whose_region_stands_in_for_its_country(region, located, place):
    row = poll(hosts=[host(attributes={"location-region": region}, ipCountryCode=located)]).one()
    assert values(row, "machine_kind", "country", "continent") == ("container", *place)


@pytest.mark.parametrize("odd", [model_with(bid(1e305), model="t4"), model(model="t4\ud83d"), model(ram="Infinity")])
def test_absurd_model_costs_no_other(odd):
    assert poll([model(), odd]).one(instance_name="nvidia-h100-80Gi-SXM5") == poll().one()


@pytest.mark.slow
def test_changed_field_in_one_hosts_inventory_gives_no_false_data():
    def without_bids(request):
        body = load_sample("akash").reply(request, AT).json()
        for entry in body["models"] if request.url.path == "/v1/gpu-prices" else ():
            del entry["providersWithBestBid"]
        return reply(body)

    sweep = Sweep("akash", without_bids, {}, MAPS)
    fields = [field for field in sweep.fields if field.startswith("gpu: ") or "gpuModels" in field or ".med" in field]
    assert "gpu: gpus.details.*[].allocated" in fields
    assert [(field, fault) for field in fields for fault in sweep.faults(field)] == []


def test_imported_rows_get_what_the_scraper_knows(place, tmp_path):
    (path := tmp_path / "list.csv").write_text(
        "instance_name,gpu_name,gpu_count,region,price\na,H100,1,na-us-west,2\nb,GH200,1,as-east,3\n"
    )
    catalog("import", path, "--provider", "akash")
    found = [
        values(offer, "machine_kind", "country", "continent", "cpu_arch")
        for offer in catalog_json("query", "--gpu", "0..")
    ]
    assert found == [("container", "US", None, None), ("container", None, "asia", "arm")]


def test_stock_count_is_the_hosts_free_gpus_and_no_fee_is_known():
    holdings = {"A": (8, 8, 2.56), "B": (28, 32, 2.56), "C": (4, 5, 2.04), "D": (13, 23, 3.16)}
    rows = poll([model(holdings)], [host(owner) for owner in "ABCD"]).rows()
    assert [row["stock_count"] for row in rows] == [0, 4, 1, 10]
    assert {values(row, "disk_price", "volume_price", "egress_price", "billing_step") for row in rows} == {(None,) * 4}


@pytest.mark.parametrize(
    ("used", "owned", "online", "expected"),
    [(1, 8, False, ("sold_out", 0)), (9, 8, True, ("sold_out", 0)), (0, 2**64, True, ("in_stock", None))],
)
def test_offline_or_overbooked_host_has_none_free_and_an_absurd_count_is_unknown(used, owned, online, expected):
    row = poll([model({"A": (used, owned, 2.04)})], [host(isOnline=online)]).one()
    assert values(row, "stock", "stock_count") == expected


def test_host_that_is_asked_alone_gives_its_count_too():
    without_hosts = model() | {"providerAvailability": {}, "providersWithBestBid": None}
    assert poll([without_hosts], inventories={"A": 5}).one()["stock_count"] == 3
