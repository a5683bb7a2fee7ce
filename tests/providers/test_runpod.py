import json
import threading
from datetime import timedelta

import httpx
import pytest
from jsonschema import Draft202012Validator

from gpuhunt_catalog.model.times import iso, now
from gpuhunt_providers.runpod.pods import country_of
from tests.support.drift import Sweep
from tests.support.programs import catalog, catalog_json
from tests.support.runpod import KEY, Gpu, RunPod
from tests.support.scraping import scrape, values

A100, H100 = "NVIDIA A100 80GB PCIe", "NVIDIA H100 80GB HBM3"
KEYS = {"RUNPOD_API_KEY": KEY}
both_ways = pytest.mark.parametrize("keys", [KEYS, {}], ids=["rest", "graphql"])


@pytest.fixture(params=["rest", "graphql"])
def either(request, runpod, monkeypatch):
    if request.param == "rest":
        monkeypatch.setenv("RUNPOD_API_KEY", KEY)
    return runpod


def offers(place, **filters):
    return {(o.instance_name, o.gpu_count, o.region): o for o in place.catalog().query(**filters)}


def test_both_apis_give_the_same_ids_and_values():
    rest, graphql = (scrape("runpod", RunPod(), keys=keys) for keys in (KEYS, {}))
    names = ("gpu_name", "gpu_variant", "native_price", "region", "country", "tier", "network_volumes", "cpu", "memory")
    by_rest = {row["id"]: values(row, *names) for row in rest.rows() if row["gpu_count"]}
    assert by_rest == {row["id"]: values(row, *names) for row in graphql.rows()}
    assert len(by_rest) == 7
    assert values(rest.one(instance_name=A100, gpu_count=2, tier="secure"), *names) == (
        ("A100", "PCIe", 2.8, "EU-RO-1", "RO", "secure", True, 32, 200)
    )


def test_community_has_no_region_and_only_rest_can_call_it_sold_out():
    for keys, without_stock in ((KEYS, "sold_out"), ({}, "unknown")):
        rows = scrape("runpod", RunPod(), keys=keys).rows(tier="community")
        assert {values(row, "gpu_count", "region", "stock") for row in rows} == {
            (1, None, "in_stock"),
            (2, None, without_stock),
        }


def test_cpu_pods_are_priced_by_the_vcpu():
    row = scrape("runpod", RunPod(), keys=KEYS).one(instance_name="cpu3c-4-8")
    assert values(row, "gpu_count", "native_price", "cpu", "memory", "region") == (0, 0.12, 4, 8, "EU-RO-1")


def test_a_poll_makes_at_most_30_requests_and_the_next_makes_up_for_it():
    fleet = RunPod({H100: Gpu("H100 SXM", 80, 3, community=True, most=16, most_community=16, free={"EU-RO-1": 16})})
    first = scrape("runpod", fleet, keys=KEYS)
    second = scrape("runpod", fleet, keys=KEYS, after=first, at=first.poll.observed_at + timedelta(hours=1))
    assert (len(first.requests), len(second.requests)) == (30, 30)
    assert "left for the next poll" in first.poll.notes[0]
    assert len({*first.poll.parts, *second.poll.parts}) == 16 + 16 + 2


@both_ways
def test_a_mig_slice_is_not_the_whole_gpu(keys):
    name = "NVIDIA RTX PRO 6000 Blackwell Server Edition MIG 1g.24gb"
    row = scrape(
        "runpod", RunPod({name: Gpu("PRO 6000 MIG 24GB", 24, 0.5, most=1, free={"EU-RO-1": 1})}), keys=keys
    ).one(gpu_count=1)
    assert values(row, "gpu_name", "gpu_variant", "gpu_memory") == ("RTXPRO6000", "MIG", 24)


def test_an_unlisted_data_center_gives_no_offer():
    fleet = RunPod()
    fleet.unlisted = {"US-CA-2"}
    run = scrape("runpod", fleet)
    assert (run.rows(region="US-CA-2"), run.poll.skipped) == ([], [])


def test_a_sold_out_offer_stays_with_todays_price_and_comes_back_under_its_id(either, place):
    first = now() - timedelta(hours=2)
    catalog("collect", "runpod", "--observed-at", iso(first))
    before = offers(place)[H100, 2, "US-CA-2"]
    either.gpus[H100].free["US-CA-2"], either.gpus[H100].secure_price = 0, 3.5
    catalog("collect", "runpod", "--observed-at", "1h")
    gone = offers(place)[H100, 2, "US-CA-2"]
    assert (gone.id, gone.stock, gone.price, gone.last_in_stock) == (before.id, "sold_out", 7, first)
    assert (gone.cpu, gone.flags) == (32, ("typical-specs",))
    either.gpus[H100].free["US-CA-2"] = 2
    catalog("collect", "runpod")
    assert offers(place)[H100, 2, "US-CA-2"].id == before.id
    assert [kind for _, kind in place.changes(id=before.id)] == ["added", "repriced", "sold_out", "in_stock"]


def test_a_new_gpu_and_data_center_appear_at_the_next_poll(either, place):
    catalog("collect", "runpod")
    either.sites["SEA-SG-9"] = True
    either.gpus["NVIDIA Z900"] = Gpu("Z900", 500, 9, most=1, free={"SEA-SG-9": 1})
    assert "GPUs that our table lacks, kept as: Z900" in catalog("collect", "runpod").stderr
    [new] = catalog_json("query", "--gpu", "z900", "--region", "Singapore")
    assert values(new, "gpu_memory", "gpu_vendor", "network_volumes") == (500, "nvidia", True)


def test_a_count_that_is_no_longer_sold_sells_out(either, place):
    catalog("collect", "runpod")
    either.gpus[H100].most = either.gpus[A100].most = 1
    catalog("collect", "runpod")
    assert {offer.stock for offer in offers(place, gpu="2", tier="secure").values()} == {"sold_out"}


def part_of(request):
    if request.url.path == "/graphql":
        text = request.content.decode()
        return f"{'secure' if 'secureCloud: true' in text else 'community'}/{text.split('gpuCount: ')[1][0]}"
    query = request.url.params
    return f"{query['cloud'].lower()}/{query['count']}" if "cloud" in query else None


FAULTS = {
    "timeout": None,
    "429": httpx.Response(429, headers={"Retry-After": "0"}),
    "500": httpx.Response(500),
    "html": httpx.Response(200, html="<html>Just a moment</html>"),
    "graphql": httpx.Response(200, json={"data": {"gpuTypes": [{"id": H100}]}, "errors": [{"message": "boom"}]}),
}


@pytest.mark.slow
@pytest.mark.parametrize("fault", FAULTS)
def test_a_fault_on_any_one_request_changes_no_offer_of_its_part(either, place, fault, tmp_path, monkeypatch):
    monkeypatch.setattr("gpuhunt_catalog.scrape.http.ATTEMPTS", 2)
    (config := tmp_path / "c.toml").write_text(f'[providers.runpod]\ntimeout = "{0.2 if fault == "timeout" else 30}s"')
    catalog("collect", "runpod")
    requests, release = list(either.server.requests), threading.Event()
    for broken in requests:
        before = offers(place)
        for gpu in either.gpus.values():
            gpu.secure_price, gpu.community_price = gpu.secure_price * 1.01, gpu.community_price * 1.01

        def answer(request, broken=broken):
            if (request.url, request.content) != (broken.url, broken.content):
                return either(request)
            return FAULTS[fault] or (release.wait(30) and httpx.Response(500))

        either.server.answer = answer
        [summary] = catalog_json("collect", "runpod", "--config", config, status=3)
        for key, offer in offers(place).items():
            own = f"{offer.tier}/{offer.gpu_count}"
            if own == part_of(broken) or "datacenters" in broken.url.path:
                assert (offer.price, offer.checked_at) == (before[key].price, before[key].checked_at)
            elif own not in summary["failed"] and "poll" not in summary["failed"] and fault != "timeout":
                assert offer.price > before[key].price
            assert offer.stock == before[key].stock
    release.set()


def test_a_fault_that_passes_is_retried(either):
    faults = [httpx.Response(500), httpx.Response(429, headers={"Retry-After": "0"})]
    either.server.answer = lambda request: faults.pop() if faults else either(request)
    assert catalog_json("collect", "runpod")[0]["failed"] == {}
    assert faults == []


def test_a_malformed_record_is_no_sell_out(runpod, place, monkeypatch):
    monkeypatch.setenv("RUNPOD_API_KEY", KEY)
    catalog("collect", "runpod")
    before = offers(place)[H100, 1, "US-CA-2"]
    runpod.gpus[H100].most = "lots"
    runpod.gpus[H100].free = {}
    assert "skipped 4 records such as NVIDIA H100" in catalog("collect", "runpod").stderr
    after = offers(place)[H100, 1, "US-CA-2"]
    assert (after.stock, after.checked_at) == ("in_stock", before.checked_at)


def test_a_refused_key_ends_the_poll_after_one_request(runpod, monkeypatch):
    monkeypatch.setenv("RUNPOD_API_KEY", "a-wrong-key")
    assert "HTTP 401" in catalog("collect", "runpod", status=1).stderr
    assert len(runpod.server.requests) == 1


@pytest.mark.parametrize("status", [401, 403, 404, 410])
def test_when_graphql_is_gone_only_a_key_is_asked_for(runpod, status):
    runpod.server.answer = lambda request: httpx.Response(status)
    [summary] = catalog_json("collect", "runpod", status=1)
    assert set(summary["failed"].values()) == {"RunPod needs a key: set RUNPOD_API_KEY."}
    report = catalog("doctor", "runpod", status=1).stdout
    assert "no key" in report and "set RUNPOD_API_KEY" in report
    assert [word for word in ("mend", "bundle", "reply changed") if word in report] == []


def test_a_query_that_graphql_rejects_is_a_changed_reply_and_names_the_key_too():
    run = scrape("runpod", lambda request: httpx.Response(400))
    assert run.scraped.troubles["secure/1"] == "reply changed"
    assert "set RUNPOD_API_KEY" in run.poll.failed["secure/1"]


def test_when_its_module_is_deleted_a_key_is_asked_for(monkeypatch):
    monkeypatch.setattr("gpuhunt_providers.runpod.find_spec", lambda name: None)
    run = scrape("runpod", RunPod())
    assert run.poll.failed == {"poll": "RunPod needs a key: set RUNPOD_API_KEY."}
    assert run.scraped.troubles == {"poll": "key refused"}


def test_worked_value_of_the_rest_capture():
    fleet = RunPod(
        {
            "NVIDIA A40": Gpu("A40", 48, 0.49, 0.35, most=10, free={"CA-MTL-1": 1, "EU-SE-1": 1}),
            "NVIDIA GeForce RTX 4090": Gpu("RTX 4090", 24, 0.7, 0.34, community=True, free={"community": 1}),
        }
    )
    rows = scrape("runpod", fleet, keys=KEYS).rows(gpu_count=1, stock="in_stock")
    found = {values(row, "gpu_name", "tier", "native_price", "country") for row in rows}
    assert found == {("A40", "secure", 0.49, "CA"), ("A40", "secure", 0.49, "SE"), ("RTX4090", "community", 0.34, None)}


def recorded_fleet(records):
    """The recordings name no data center and no ceiling, so those are made up."""
    return {
        record["id"]: Gpu(
            record["displayName"],
            record["memoryInGb"],
            record["securePrice"],
            record["communityPrice"],
            record["secureCloud"],
            record["communityCloud"],
            most_community=8,
            free={"EU-RO-1": 8},
            specs=None,
        )
        for record in records
    }


@both_ways
def test_worked_values_of_the_recorded_gpu_types(shared, keys):
    records = json.loads((shared / "providers/runpod/graphql-gputypes-2026-07-18.json").read_bytes())["data"][
        "gpuTypes"
    ]
    run = scrape("runpod", RunPod(recorded_fleet(records)), keys=keys)
    names = ("gpu_name", "gpu_variant", "gpu_memory", "native_price", "cpu", "memory", "flags")
    assert values(run.one(instance_name=H100, gpu_count=8, tier="secure"), *names) == (
        ("H100", "SXM", 80, 23.92, 160, 1000, "typical-specs")
    )
    assert run.one(instance_name=H100, gpu_count=8, tier="community")["native_price"] == 21.52
    mi300x = run.one(instance_name="AMD Instinct MI300X OAM", gpu_count=1)
    assert values(mi300x, "gpu_vendor", "gpu_memory", "tier", "native_price") == ("amd", 192, "secure", 2.19)
    rtx = run.one(instance_name="NVIDIA GeForce RTX 3090 Ti", gpu_count=1)
    assert values(rtx, "tier", "native_price") == ("community", 0.27)
    assert [len(records), *(len(run.rows(gpu_count=1, tier=tier)) for tier in ("secure", "community"))] == [49, 29, 37]
    assert not [
        row for row in run.rows() if row["spot"] or any(w in row["instance_name"] for w in ("unknown", "MIG", "1050"))
    ]


def test_the_21_recorded_polls_give_exactly_two_secure_repricings(shared, runpod, place):
    polls = {}
    for row in json.loads((shared / "providers/runpod/graphql-price-history-2026-07-18_08-22.json").read_bytes()):
        polls.setdefault(row["observed_at"], []).append(row["record"])
    for at, records in sorted(polls.items()):
        runpod.gpus = recorded_fleet(records)
        catalog("collect", "runpod", "--observed-at", at)
    changes = place.catalog().changes(gpu="1", tier="secure")
    repriced = {(iso(c.observed_at), c.gpu_name, c.previous_price, c.price) for c in changes if c.change == "repriced"}
    assert len(place.catalog().versions()) == 21
    assert repriced == {("2026-08-05T19:48:21Z", "H100", 2.99, 3.29), ("2026-08-05T19:48:21Z", "A100", 1.49, 1.59)}


def test_the_recorded_stock_by_data_center_gives_those_offers(shared):
    probes = json.loads((shared / "providers/runpod/graphql-stock-by-datacenter-2025-11-14.json").read_bytes())
    fleet = RunPod({})
    for probe in probes:
        kind = probe["gpu_type"]
        gpu = fleet.gpus.setdefault(kind["id"], Gpu(kind["displayName"], kind["memoryInGb"], 1, most=1))
        gpu.free[probe["datacenter"]], fleet.sites[probe["datacenter"]] = 1, False
    found = {values(row, "instance_name", "region") for row in scrape("runpod", fleet).rows()}
    assert found == {(probe["gpu_type"]["id"], probe["datacenter"]) for probe in probes}
    assert len(found) == 79


def test_every_known_data_center_gets_its_country(shared):
    sites = [line.split(",")[:2] for line in (shared / "providers/runpod/datacenters.csv").read_text().splitlines()[1:]]
    assert [[site, country_of(site)] for site, _ in sites] == sites


def test_the_stand_in_answers_by_the_vendors_schema(shared):
    spec, fleet = json.loads((shared / "providers/runpod/v2-openapi-2026-08-18.json").read_bytes()), RunPod()
    requests = scrape("runpod", fleet, keys=KEYS).requests
    assert {request.url.path for request in requests} == {
        f"/v2/catalog/{name}" for name in ("gpus", "cpus", "datacenters")
    }
    for request in requests:
        operation = spec["paths"][request.url.path]["get"]
        known = [
            spec["components"]["parameters"].get(p.get("$ref", "").split("/")[-1], p) for p in operation["parameters"]
        ]
        assert set(request.url.params) <= {parameter["name"] for parameter in known}
        schema = operation["responses"]["200"]["content"]["application/json"]["schema"]
        Draft202012Validator(schema | {"components": spec["components"]}).validate(fleet(request).json())


def edited(fleet, edit):
    def answer(request):
        body = fleet(request).json()
        return httpx.Response(500) if edit(request, body) == "fail" else httpx.Response(200, text=json.dumps(body))

    return answer


@pytest.mark.parametrize("silence", [None, [{"gpuTypeId": A100, "available": None, "stockStatus": None}]])
def test_a_data_center_that_says_nothing_is_not_sold_out(runpod, place, silence):
    catalog("collect", "runpod")
    runpod.server.answer = edited(
        runpod,
        lambda request, body: [
            site.update(gpuAvailability=silence) for site in body["data"].get("dataCenters", [])[1:2]
        ],
    )
    catalog("collect", "runpod")
    assert offers(place)[A100, 1, "CA-MTL-1"].stock == "unknown"


def test_a_tiers_counts_are_not_closed_on_the_other_tiers_word(runpod, place):
    def edit(request, body):
        for kind in body["data"]["gpuTypes"]:
            kind["maxGpuCountSecureCloud"] = None
        return "fail" if part_of(request) == "secure/1" else None

    catalog("collect", "runpod")
    runpod.server.answer = edited(runpod, edit)
    catalog("collect", "runpod", status=3)
    assert offers(place)[H100, 2, "US-CA-2"].stock == "in_stock"


def test_an_empty_list_of_cpu_flavors_is_a_failure():
    run = scrape("runpod", edited(RunPod(), lambda request, body: body.get("cpus", []).clear()), keys=KEYS)
    assert list(run.poll.failed) == ["cpu/2"]


def test_a_part_whose_records_are_mostly_skipped_fails_and_a_monitor_sees_it_age(runpod):
    catalog("collect", "runpod", "--observed-at", "5h")
    for gpu in runpod.gpus.values():
        gpu.secure_price = None
    assert "most of its records cannot be used" in catalog("collect", "runpod", status=3).stderr
    assert "parts 5h ago" in catalog("status", "--max-age", "3h", status=1).stdout


@both_ways
def test_pods_are_containers_and_arm_only_on_grace(keys):
    fleet = RunPod()
    fleet.gpus["NVIDIA GB200"] = Gpu("GB200", 186, 9, most=1, free={"EU-RO-1": 1})
    rows = scrape("runpod", fleet, keys=keys).rows()
    found = {(row["gpu_name"] == "GB200", *values(row, "machine_kind", "cpu_arch", "continent")) for row in rows}
    assert found == {(False, "container", "x86", None), (True, "container", "arm", None)}


@pytest.mark.parametrize(
    ("keys", "site", "place"),
    [
        (KEYS, "XX-1", (None, "south-america")),
        (KEYS, "BR-1", ("BR", None)),
        ({}, "EUR-1", (None, "europe")),
        ({}, "XX-1", (None, None)),
    ],
)
def test_a_data_center_of_unknown_country_has_its_continent(keys, site, place):
    fleet = RunPod({H100: Gpu("H100 SXM", 80, 3, most=1, free={site: 1})})
    fleet.sites[site], fleet.continents[site] = True, "SOUTH_AMERICA"
    assert values(scrape("runpod", fleet, keys=keys).one(gpu_count=1), "country", "continent") == place


def test_cuda_is_the_newest_on_a_free_host_and_unknown_where_that_host_may_be_in_another_data_center():
    rows = scrape("runpod", RunPod(), keys=KEYS).rows(instance_name=A100)
    assert {values(row, "gpu_count", "region"): row["cuda_version"] for row in rows} == {
        (1, "EU-RO-1"): None,
        (1, "CA-MTL-1"): None,
        (2, "EU-RO-1"): "12.10",
        (1, None): "12.10",
        (2, None): None,
    }


def test_the_only_cuda_version_on_free_hosts_holds_in_every_data_center():
    fleet = RunPod()
    fleet.gpus[A100].cuda = {"12.9": True, "13.0": False}
    rows = scrape("runpod", fleet, keys=KEYS).rows(instance_name=A100, gpu_count=1, tier="secure")
    assert [row["cuda_version"] for row in rows] == ["12.9", "12.9"]


@pytest.mark.parametrize(
    "versions", ["12.10", [{"version": "12.9", "available": True}, {"version": 13, "available": True}]]
)
def test_a_fault_in_the_cuda_versions_costs_only_that_value(versions):
    faulty = edited(RunPod(), lambda request, body: [gpu.update(cudaVersions=versions) for gpu in body.get("gpus", [])])
    clean = scrape("runpod", RunPod(), keys=KEYS).rows()
    assert {row["id"]: row for row in scrape("runpod", faulty, keys=KEYS).rows()} == {
        row["id"]: row | {"cuda_version": None} for row in clean
    }


@pytest.mark.parametrize("fault", [{"networkVolumeTypes": [None]}, {"id": None}])
def test_a_fault_in_one_data_center_costs_only_its_volumes(fault):
    faulty = edited(RunPod(), lambda request, body: [site.update(fault) for site in body.get("dataCenters", [])[:1]])
    run = scrape("runpod", faulty, keys=KEYS)
    assert {values(row, "region", "network_volumes") for row in run.rows(tier="secure")} == {
        ("EU-RO-1", None),
        ("CA-MTL-1", False),
        ("US-CA-2", True),
    }
    assert "network volumes are unknown" in run.poll.notes[0]


def with_h100(fields):
    def edit(request, body):
        for gpu in body.get("gpus") or body.get("data", {}).get("gpuTypes", []):
            if gpu["id"] == H100:
                gpu.update(fields)

    return edited(RunPod(), edit)


@both_ways
def test_a_fault_in_a_types_name_maker_or_memory_costs_no_offer(keys):
    odd = dict.fromkeys(("name", "displayName", "manufacturer"), 7) | dict.fromkeys(
        ("memory", "memoryInGb"), float("inf")
    )
    rows = scrape("runpod", with_h100(odd), keys=keys).rows(instance_name=H100)
    assert [values(row, "gpu_variant", "gpu_memory") for row in rows] == [("SXM", 80)] * 2


@both_ways
@pytest.mark.parametrize("odd", [{"securePrice": 1e305, "price": {"secure": 1e305, "community": 1}}, {"id": "H\ud83d"}])
def test_an_absurd_type_costs_no_other(keys, odd):
    run = scrape("runpod", with_h100(odd), keys=keys)
    assert (len(run.rows(instance_name=A100)), run.poll.failed) == (5, {})


def test_an_absurd_cpu_flavor_takes_no_requests_from_the_gpus():
    fleet = RunPod()
    fleet.most_vcpus = 10**305
    run = scrape("runpod", fleet, keys=KEYS)
    assert (len(run.rows(instance_name=A100)), list(run.poll.failed), len(run.requests)) == (5, ["cpu/2"], 6)


def test_without_a_key_a_free_site_of_a_type_with_no_lowest_price_is_unknown():
    nothing = {"lowestPrice": dict.fromkeys(("stockStatus", "minVcpu", "minMemory"))}
    run = scrape("runpod", with_h100(nothing))
    assert [values(row, "region", "stock") for row in run.rows(instance_name=H100)] == [("US-CA-2", "unknown")] * 2
    assert {row["stock"] for row in run.rows(instance_name=A100, tier="secure")} == {"in_stock"}


@pytest.mark.slow
def test_without_a_key_a_changed_field_gives_no_false_data():
    """The sample answers only REST, so test_drift.py does not reach GraphQL."""
    sweep = Sweep("runpod", RunPod(), {})
    assert "graphql: data.dataCenters[].gpuAvailability[].available" in sweep.fields
    assert [(field, fault) for field in sweep.fields for fault in sweep.faults(field)] == []


def test_imported_rows_get_what_the_scraper_knows(place, tmp_path):
    (path := tmp_path / "list.csv").write_text(
        "instance_name,gpu_name,gpu_count,region,price,tier\na,H100,1,EUR-1,2,secure\nb,GH200,1,,3,community\n"
    )
    catalog("import", path, "--provider", "runpod")
    found = [
        values(offer, "machine_kind", "continent", "cpu_arch", "network_volumes")
        for offer in catalog_json("query", "--gpu", "0..")
    ]
    assert found == [("container", "europe", "x86", None), ("container", None, "arm", False)]


@both_ways
def test_every_pod_has_the_fees_of_the_docs_and_no_fabric_term_or_count(keys):
    rows = scrape("runpod", RunPod(), keys=keys).rows()
    names = ("disk_price", "egress_price", "ingress_price", "billing_step", "fabric", "terms", "stock_count")
    assert {values(row, *names) for row in rows} == {(0.1, 0, 0, 1, None, None, None)}


@both_ways
def test_volume_is_priced_in_tiers_where_one_can_be_attached(keys):
    run = scrape("runpod", RunPod(), keys=keys)
    assert {values(row, "network_volumes", "volume_price") for row in run.rows()} == {(True, 0.07), (False, None)}
    details = json.loads(run.one(instance_name=A100, gpu_count=2, tier="secure")["fee_details"])
    assert details["volume"] == {"tiers": [[1000, 0.05]], "source": "RunPod's docs", "date": "2026-08-20"}


def test_recorded_h100_pod_costs_what_the_worked_job_does(shared):
    reply = json.loads((shared / "providers/runpod/graphql-gputypes-2026-07-18.json").read_bytes())
    run = scrape("runpod", RunPod(recorded_fleet(reply["data"]["gpuTypes"])))
    row = run.one(instance_name=H100, gpu_count=8, tier="secure")
    total = 72 * row["native_price"] + 2000 * row["disk_price"] * 72 / 730 + 5000 * row["egress_price"]
    assert round(total, 2) == 1741.97


@both_ways
@pytest.mark.parametrize(("name", "model"), [("MI350", "MI350X"), ("MI355", "MI355X")])
def test_an_amd_board_named_without_its_x_is_that_model(keys, name, model):
    fleet = RunPod({f"AMD Instinct {name} OAM": Gpu(model, 294, 5.49, most=1, free={"EU-RO-1": 1})})
    row = scrape("runpod", fleet, keys=keys).one(gpu_count=1)
    assert values(row, "gpu_name", "gpu_memory", "gpu_vendor") == (model, 288, "amd")


def without_ceilings(fleet):
    def edit(request, body):
        for kind in body["data"]["gpuTypes"]:
            kind.update(maxGpuCountSecureCloud=None, maxGpuCountCommunityCloud=None)

    return edited(fleet, edit)


def stock_by_pod(run):
    return {values(row, "tier", "gpu_count", "region"): row["stock"] for row in run.rows()}


def test_without_ceilings_1_to_8_gpus_are_asked_for_and_a_larger_pod_begins_when_in_stock():
    fleet = RunPod({H100: Gpu("H100 SXM", 80, 3, 2, community=True, free={"EU-RO-1": 2, "community": 0})})
    first = scrape("runpod", without_ceilings(fleet))
    assert (first.poll.failed, first.poll.skipped) == ({}, [])
    assert set(first.poll.parts) == {f"{tier}/{count}" for tier in ("secure", "community") for count in range(1, 9)}
    assert stock_by_pod(first) == {
        ("secure", 1, "EU-RO-1"): "in_stock",
        ("secure", 2, "EU-RO-1"): "in_stock",
        ("community", 1, None): "unknown",
    }
    fleet.gpus[H100].free = {"EU-RO-1": 1, "community": 2}
    second = scrape("runpod", without_ceilings(fleet), after=first)
    assert values(stock_by_pod(second), ("secure", 2, "EU-RO-1"), ("community", 2, None)) == ("sold_out", "in_stock")
    fleet.gpus[H100].free["community"] = 0
    assert stock_by_pod(scrape("runpod", without_ceilings(fleet), after=second))["community", 2, None] == "unknown"


def test_without_ceilings_a_data_center_that_ignores_the_count_begins_no_larger_pod():
    fleet = RunPod({H100: Gpu("H100 SXM", 80, 3, free={"EU-RO-1": 2, "US-CA-2": 1})})
    first = scrape("runpod", without_ceilings(fleet))
    fleet.gpus[H100].free["EU-RO-1"] = 1

    def always_available(request, body):
        for site in body["data"].get("dataCenters", []):
            for entry in site["gpuAvailability"]:
                entry["available"] = True

    run = scrape("runpod", edited(without_ceilings(fleet), always_available), after=first)
    assert {pod: stock for pod, stock in stock_by_pod(run).items() if pod[1] > 1} == {
        ("secure", 2, "EU-RO-1"): "unknown"
    }


def test_a_known_pod_of_more_than_8_gpus_is_still_asked_for_when_the_ceilings_vanish():
    fleet = RunPod({"NVIDIA A40": Gpu("A40", 48, 0.5, most=10, free={"EU-RO-1": 10})})
    run = scrape("runpod", without_ceilings(fleet), after=scrape("runpod", fleet))
    assert run.one(gpu_count=10)["stock"] == "in_stock"


def test_a_cpu_pod_never_seen_in_stock_is_one_sold_out_offer_with_no_region():
    def sell_out(request, body):
        for flavor in body.get("cpus", []):
            flavor["availability"] = "NONE"
            del flavor["dataCenters"]

    def pods(run):
        return {row["region"]: values(row, "stock", "native_price", "listed") for row in run.rows(cpu=2)}

    sold_out = edited(RunPod(), sell_out)
    assert pods(scrape("runpod", sold_out, keys=KEYS)) == {None: ("sold_out", 0.06, True)}
    later = scrape("runpod", sold_out, keys=KEYS, after=scrape("runpod", RunPod(), keys=KEYS))
    assert pods(later) == {"EU-RO-1": ("sold_out", 0.06, False)}
