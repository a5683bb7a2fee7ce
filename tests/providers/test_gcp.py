"""Replies are made up around reported rates: no whole recorded one exists."""

import csv
import gzip
import json
import sys
from dataclasses import replace
from datetime import timedelta
from fnmatch import fnmatchcase
from urllib.parse import parse_qsl

import httpx
import jsonschema
import jwt
import pytest
from cryptography.hazmat.primitives import serialization
from cryptography.hazmat.primitives.asymmetric import rsa

from gpuhunt_catalog.model.times import now
from gpuhunt_catalog.scrape import Listing
from gpuhunt_catalog.scrape.recording import load_recording
from gpuhunt_catalog.scrape.run import Origin, run_scraper
from gpuhunt_catalog.settings import Settings
from gpuhunt_providers.gcp import PROVIDER, sample
from gpuhunt_providers.gcp.sample import egress_sku, machine, sku
from tests.support.scraping import AT, scrape, values

MAPS = ("machineTypes: items", "acceleratorTypes: items")
ABSENCE_MEANS = {
    "machineTypes: items.*.machineTypes[].deprecated": "on sale: the recorded list of a zone omits it",
}

KEYS = {"GOOGLE_APPLICATION_CREDENTIALS": "made-up.json", "GOOGLE_CLOUD_PROJECT": "made-up-project"}
ZONE = "zones/us-central1-a"
SPOT = " attached to Spot Preemptible VMs"
A2 = machine("a2-highgpu-1g", 12, 85, "nvidia-tesla-a100", 1)
N2 = machine("n2-standard-2", 2, 8)


def host(family, core=1, ram=0.001, unit="GiBy.h", **more):
    return [
        sku(f"{family} Instance Core running in Iowa", core, **more),
        sku(f"{family} Instance Ram running in Iowa", ram, unit, **more),
    ]


def ssd(partitions):
    return {"bundledLocalSsds": {"partitionCount": partitions}}


DISK = sku("Balanced PD Capacity", 0.1, "GiBy.mo")
HYPERDISK = sku("Hyperdisk Balanced Capacity in Iowa", 0.08, "GiBy.mo")
OUTBOUND = "Network Internet Data Transfer Out"
EGRESS = egress_sku(f"{OUTBOUND} from Americas to Americas", {0: 0, 1: 0.12, 1024: 0.11, 10240: 0.08})
FEES = [DISK, HYPERDISK, EGRESS]


def poll(machines, skus, *, accelerators=None, page=None, **more):
    """`machines` and `accelerators` are those of one zone, or maps of scopes to them."""
    accelerators = accelerators or [{"name": "nvidia-l4", "maximumCardsPerInstance": 8}]

    def answer(request):
        kind = request.url.path.rpartition("/")[2]
        if kind == "skus":
            return httpx.Response(200, json={"skus": skus})
        types = machines if kind == "machineTypes" else accelerators
        items = {scope: {kind: found} for scope, found in (types if isinstance(types, dict) else {ZONE: types}).items()}
        extra = page or {}
        return httpx.Response(200, json=extra | {"items": items | extra.get("items", {})})

    return scrape("gcp", answer, keys=KEYS, **more)


REPORTED = [
    *host("A2", 0.031611, 0.004237),
    sku("Nvidia Tesla A100 GPU running in Americas", 2.933908),
    *host("G4", 0.04891, 0.00587),
    sku("RTX 6000 96GB running in Iowa", 1.09565),
    sku("1/8 vGPU no lssd running in Iowa", 0.64688),
    sku("1/8 vGPU no lssd attached to DWS Defined Duration VMs running in Iowa", 0.32344),
    *host("C4D", 0.0327035, 0.003495578, "GBy.h"),
    sku("Spot Preemptible A4 Nvidia B200 (1 gpu slice) running in Americas", 4.9542),
    sku("A4 Nvidia B200 (1 gpu slice) running in Americas", 16),
]


@pytest.mark.parametrize(
    ("record", "expected"),
    [
        (A2, (3.673385, False, "A100", 1, 40)),
        (machine("g4-standard-48", 48, 180, "nvidia-rtx-pro-6000", 1), (4.49993, False, "RTXPRO6000", 1, 96)),
        (machine("c4d-standard-4", 4, 15), (0.187114, False, None, 0, None)),
        (machine("g4-standard-6", 6, 22, "nvidia-rtx-pro-6000", 1), (0.64688, False, "RTXPRO6000", 0.125, 12)),
        (machine("g4-standard-24", 24, 90, "nvidia-rtx-pro-6000", 1), (2.58752, False, "RTXPRO6000", 0.5, 48)),
        (machine("a4-highgpu-8g", 224, 3968, "nvidia-b200", 8, **ssd(32)), (39.6336, True, "B200", 8, 180)),
    ],
)
def test_price_is_the_sum_of_the_machines_skus(record, expected):
    row = poll([record], REPORTED).one()
    assert values(row, "native_price", "spot", "gpu_name", "gpu_count", "gpu_memory") == expected
    assert values(row, "instance_name", "native_key", "flags") == (record["name"], None, "")
    assert values(row, "region", "zone", "country", "stock") == ("us-central1", "us-central1-a", "US", "unknown")


@pytest.mark.parametrize(
    "look_alike",
    [
        "Nvidia Tesla A100 GPU attached to DWS Defined Duration VMs running in Iowa",
        "DWS Calendar Mode Nvidia Tesla A100 GPU in Iowa",
        "Reserved Nvidia Tesla A100 GPU in Iowa",
        "Nvidia Tesla A100 80GB GPU running in Iowa",
        "DWS Defined Duration A2 Instance Core running in Iowa",
        "Capacity Optimized A2 Instance Core running in Iowa",
        "A2 Sole Tenancy Instance Core running in Iowa",
        "A2 Custom Instance Ram running in Iowa",
    ],
)
def test_look_alike_sku_changes_no_price(look_alike):
    assert values(poll([A2], [sku(look_alike, 99), *REPORTED]).one(), "native_price", "flags") == (3.673385, "")


@pytest.mark.parametrize(
    ("record", "skus", "usd"),
    [
        (machine("e2-micro", 2, 1), host("E2"), 0.251),
        (machine("e2-medium", 2, 4), host("E2"), 1.004),
        (machine("f1-micro", 1, 0.6), [sku("Micro Instance with burstable CPU running in Iowa", 0.0076)], 0.0076),
        (machine("m4-ultramem-224", 224, 1000), host("M4", 9) + host("M4Ultramem224", unit="GBy.h"), 225.073742),
        (
            machine("m4n-ultramem-224", 224, 1000),
            [*host("M4NUltramem224")[:1], sku("M4NUltramem224Instance Ram running in Iowa", 0.01, "GiBy.h")],
            234,
        ),
        (
            machine("m2-megamem-416", 416, 1000),
            host("Memory-optimized") + host("Memory Optimized Upgrade Premium for Memory-optimized"),
            834,
        ),
        (
            machine("c4d-standard-8-lssd", 8, 1000, **ssd(2)),
            [*host("C4D"), sku("C4D Instance Local SSD running in Iowa", 0.146, "GiBy.mo")],
            9.15,
        ),
        (machine("c3-standard-8-lssd", 8, 1000, **ssd(2)), host("C3"), 9.075),
        (machine("z3-highmem-8-highlssd", 8, 1000, **ssd(1)), host("Z3"), 9.3),
        (machine("z3-highmem-192-highlssd-metal", 192, 1000, **ssd(1)), host("Z3"), 193.6),
        (machine("c4-standard-288-lssd-metal", 288, 1000, **ssd(1)), host("C4"), 289.3),
        (
            machine("a3-megagpu-8g", 208, 1000, "nvidia-h100-mega-80gb", 8, **ssd(16)),
            [*host("A3", 9), *host("A3Plus"), sku("Nvidia H100 80GB Plus GPU running in Iowa", 10)],
            289.6,
        ),
    ],
)
def test_each_series_is_billed_in_its_own_way(record, skus, usd):
    assert poll([record], [*skus, sku("SSD backed Local Storage", 0.073, "GiBy.mo")]).one()["native_price"] == usd


def commitment(name, usd, term="1 Year", unit="h"):
    return sku(f"Commitment v1: {name} in Americas for {term}", usd, unit)


def committed_host(family, core=0.5, ram=0.0005, term="1 Year", unit="GiBy.h"):
    return [commitment(f"{family} Cpu".strip(), core, term), commitment(f"{family} Ram".strip(), ram, term, unit)]


def terms(row):
    return json.loads(row["terms"] or "{}")


def test_term_is_the_sum_of_the_committed_rates():
    year = committed_host("C4D", 0.0206032, 0.002202232, "1 Year", "GBy.h")
    three = committed_host("C4D", 0.0147166, 0.001572996, "3 Years", "GBy.h")
    run = poll([machine("c4d-standard-4", 4, 15)], REPORTED + host("Spot Preemptible C4D") + year + three)
    assert [terms(row) for row in run.rows()] == [{"12": 0.117882, "36": 0.084201}, {}]
    assert run.one(spot=False)["native_price"] == 0.187114


@pytest.mark.parametrize("lacking", [None, "A3 Cpu", "A3 Ram", "Local SSD", "H100"])
def test_term_needs_a_committed_rate_for_every_part(lacking):
    committed = [
        *committed_host("A3", term="3 Year"),
        commitment("Local SSD", 0.0365, "3 Year", "GiBy.mo"),
        commitment("Nvidia H100 80GB GPU running", 4.299899, "3 Years"),
    ]
    skus = [*host("A3"), sku("Nvidia H100 80GB GPU running in Americas", 9.796551), *FEES]
    skus += [sku("SSD backed Local Storage", 0.073, "GiBy.mo")]
    skus += [entry for entry in committed if not lacking or lacking not in entry["description"]]
    run = poll([machine("a3-highgpu-8g", 208, 1872, "nvidia-h100-80gb", 8, **ssd(16))], skus)
    # 208 x 0.5 + 1872 x 0.0005 + 6000 x 0.0365 / 730 + 8 x 4.299899
    assert (terms(run.one()), run.poll.notes) == ({} if lacking else {"36": 139.635192}, [])
    assert values(run.one(), "fabric", "fabric_gbps") == ("gpudirect-tcpx", 800)


@pytest.mark.parametrize(
    ("series", "family", "committed"),
    [
        ("n1", "N1 Predefined", committed_host("")),
        ("n1", "N1 Predefined", committed_host("N1")),
        ("c2", "Compute optimized", committed_host("Compute optimized")),
        (
            "c2",
            "Compute optimized",
            [
                sku("Commitment: Compute optimized Core running in Americas for 1 Year", 0.5),
                sku("Commitment: Compute optimized Ram running in Americas for 1 Year", 0.0005, "GiBy.h"),
            ],
        ),
    ],
)
def test_commitment_is_found_under_each_of_its_names(series, family, committed):
    run = poll([machine(f"{series}-standard-4", 4, 16), N2], host(family) + host("N2") + committed)
    assert [terms(row) for row in run.rows()] == [{"12": 2.008}, {}]


@pytest.mark.parametrize(("name", "expected"), [("C4D Local SSD", {"12": 4.5375}), ("Local SSD", {})])
def test_series_with_its_own_ssd_commits_to_no_other(name, expected):
    skus = [*host("C4D"), sku("C4D Instance Local SSD running in Iowa", 0.146, "GiBy.mo"), *committed_host("C4D")]
    skus.append(commitment(name, 0.073, unit="GiBy.mo"))
    assert terms(poll([machine("c4d-standard-8-lssd", 8, 1000, **ssd(1))], skus).one()) == expected


def test_commitments_that_disagree_give_the_dearest_as_an_estimate():
    row = poll([N2], host("N2") + committed_host("N2") + committed_host("N2", 0.6)).one()
    assert (terms(row), row["flags"]) == ({"12": 1.204}, "")
    assert "disagree" in json.loads(row["fee_details"])["terms"]["estimate"]


def test_unreadable_commitment_or_disk_is_one_note_each_and_costs_no_offer():
    regions = {"serviceRegions": ["us-central1", "us-east1"]}
    broken = [entry | {"pricingInfo": None} for entry in (DISK, *committed_host("N2", term="3 Years"))]
    skus = [entry | regions for entry in [*host("N2"), *committed_host("N2"), *broken, EGRESS]]
    run = poll({ZONE: [N2], "zones/us-east1-b": [N2]}, skus)
    assert [values(row, "native_price", "terms", "disk_price") for row in run.rows()] == [(2.008, None, None)] * 2
    assert [note.partition(":")[0] for note in run.poll.notes] == ["left out some disk prices", "left out some terms"]
    assert run.poll.skipped == []


def test_disk_has_the_price_of_its_region_and_of_the_kind_that_its_series_takes():
    skus = [item | {"serviceRegions": ["us-central1", "europe-west4"]} for item in host("N2") + host("N4")]
    skus += [DISK, HYPERDISK, sku("Balanced PD Capacity in Netherlands", 0.11, "GiBy.mo", "europe-west4")]
    skus.append(sku("Regional Balanced PD Capacity", 0.2, "GiBy.mo"))
    skus.append(sku("Hyperdisk Balanced High Availability Capacity in Iowa", 0.16, "GiBy.mo"))
    machines = [N2, machine("n4-standard-2", 2, 8)]
    run = poll({"zones/europe-west4-a": machines, ZONE: machines}, skus)
    assert [values(row, "disk_price", "volume_price") for row in run.rows()] == [
        (price, price) for price in (0.11, None, 0.1, 0.08)
    ]
    iowa = [json.loads(row["fee_details"])["disk"].get("estimate") for row in run.rows(region="us-central1")]
    assert iowa == [None, "Hyperdisk Balanced; IOPS and throughput above its baseline are extra"]


def test_the_samples_l4_and_tpu_v5e_take_a_persistent_disk_and_its_h100_a_hyperdisk():
    run = scrape("gcp", lambda request: sample.reply(request, AT), keys=KEYS)
    prices = {row["instance_name"]: row["disk_price"] for row in run.rows(region="us-central1")}
    assert values(prices, "g2-standard-8", "ct5lp-hightpu-4t", "a3-highgpu-8g") == (0.1, 0.1, 0.08)


def poll_egress(*skus):
    """Return the offers of Sydney, the Netherlands and Iowa, in that order."""
    regions = ["australia-southeast1", "europe-west4", "us-central1"]
    hosts = [item | {"serviceRegions": regions} for item in [*host("N2"), DISK]]
    return poll({f"zones/{region}-a": [N2] for region in regions}, [*hosts, *skus])


def test_egress_has_the_price_of_its_own_region_or_is_unknown():
    run = poll_egress(
        EGRESS,
        egress_sku("Network Internet Egress from Sydney to Americas", {0: 0.19}, "australia-southeast1"),
        egress_sku(f"{OUTBOUND} from Americas to South America", {0: 0.5}),
        egress_sku("Network Vpn Internet Egress from Americas to Americas", {0: 0.5}),
        egress_sku("Network Inter Region Data Transfer Out from Netherlands to Americas", {0: 0.05}, "europe-west4"),
    )
    assert [row["egress_price"] for row in run.rows()] == [0.19, None, 0.12]
    assert {values(row, "ingress_price", "billing_step") for row in run.rows()} == {(0, 1)}
    sydney, europe, iowa = (json.loads(row["fee_details"]) for row in run.rows())
    assert values(iowa["egress"], "free", "tiers") == (1, [[1023, 0.11], [10239, 0.08]])
    assert sydney["egress"] == {"source": "the provider's API", "estimate": "Premium Tier, to North America"}
    assert europe["billing"]["minimum"] == 60
    assert run.poll.notes == ["left out some egress prices: europe-west4 has no SKU for traffic to the internet"]


@pytest.mark.parametrize(
    ("pricing", "cause"),
    [
        ({"usageUnit": "TiBy"}, "TiBy"),
        ({"tieredRates": [{"unitPrice": {"units": "0", "nanos": 120000000}}]}, "startUsageAmount"),
        ({"tieredRates": []}, "no paid tier"),
    ],
)
def test_an_unreadable_egress_sku_leaves_the_tables_price_and_costs_no_offer(pricing, cause):
    expression = EGRESS["pricingInfo"][0]["pricingExpression"] | pricing
    run = poll([N2], [*host("N2"), DISK, EGRESS | {"pricingInfo": [{"pricingExpression": expression}]}])
    assert (values(run.one(), "native_price", "egress_price"), run.poll.skipped) == ((2.008, 0.12), [])
    [note] = run.poll.notes
    assert cause in note


def test_recorded_descriptions_give_each_region_one_egress_sku(shared):
    rows = table(shared, "sku-descriptions-2022-08.csv.gz")
    network = [row for row in rows if row["sku_resource_family"] == "Network"]
    # Each description gets a made-up rate of its own, so a wrong match would give another price.
    skus = [egress_sku(row["sku_name"], {0: number + 1}, row["sku_region"]) for number, row in enumerate(network)]
    expected = {
        row["sku_region"]: number + 1
        for number, row in enumerate(network)
        if row["sku_resource_group"] == "PremiumInternetEgress" and row["sku_name"].endswith(" to Americas")
    }
    skus += [item | {"serviceRegions": list(expected)} for item in host("N2")]
    run = poll({f"zones/{region}-a": [N2] for region in expected}, skus)
    assert (len(expected), {row["region"]: row["egress_price"] for row in run.rows()}) == (35, expected)


def test_price_is_flagged_where_it_is_no_firm_whole():
    run = poll([N2, machine("c3-standard-4-lssd", 4, 16)], host("N2") + host("N2", 2) + host("C3"))
    expected = [(4.008, "estimated-price"), (4.016, "extras-may-apply")]
    assert [values(row, "native_price", "flags") for row in run.rows()] == expected


def test_offer_needs_a_machine_type_and_every_sku_in_its_region():
    zones = {ZONE: [A2], "zones/us-central1-b": [A2], "zones/europe-central2-a": [A2], "zones/us-east1-b": [N2]}
    partly = [sku(entry["description"], 1, region="europe-central2") for entry in REPORTED[::2]]
    unused = [entry | {"serviceRegions": ["us-east1", "africa-south1"]} for entry in REPORTED]
    run = poll(zones, REPORTED + partly + unused)
    assert [row["zone"] for row in run.rows()] == ["us-central1-a", "us-central1-b"]
    assert (list(run.poll.parts), run.poll.skipped) == (["europe-central2", "us-central1", "us-east1"], [])
    assert "series n2:" in run.poll.notes[0]


def test_region_that_loses_every_price_fails():
    run = poll([A2], host("Renamed"), after=poll([A2], REPORTED), at=AT + timedelta(days=1))
    assert "no longer price any machine" in run.poll.failed["us-central1"]


def test_small_a3_machines_are_spot_only():
    gpus = [sku(f"Nvidia H100 80GB GPU{kind} running in Iowa", 3) for kind in ("", SPOT)]
    machines = [machine(f"a3-highgpu-{n}g", 26 * n, 234 * n, "nvidia-h100-80gb", n) for n in (4, 8)]
    run = poll(machines, host("A3") + host("Spot Preemptible A3") + gpus)
    assert [values(row, "gpu_count", "spot") for row in run.rows()] == [(4, True), (8, False), (8, True)]


def test_gpus_attach_to_n1_within_their_limits_and_only_in_their_zones():
    machines = [machine("n1-standard-8", 8, 30), machine("n1-highmem-64", 64, 416), N2]
    kinds = {"nvidia-tesla-t4": 4, "nvidia-tesla-t4-vws": 4, "nvidia-tesla-v100": 2, "nvidia-r100": 4}
    run = poll(
        {ZONE: machines, "zones/us-central1-b": machines},
        [
            *FEES,
            *host("N1 Predefined"),
            *host("N2"),
            *(sku(f"Nvidia Tesla {g} GPU running in Iowa", 100) for g in ("T4", "V100")),
        ],
        accelerators=[{"name": name, "maximumCardsPerInstance": most} for name, most in kinds.items()],
    )
    assert [
        values(r, "native_key", "gpu_count", "gpu_memory", "native_price") for r in run.rows() if r["gpu_count"]
    ] == [
        ("nvidia-tesla-t4", 1, 16, 108.03),
        ("nvidia-tesla-t4", 2, 16, 208.03),
        ("nvidia-tesla-t4", 4, 16, 408.03),
        ("nvidia-tesla-v100", 1, 16, 108.03),
        ("nvidia-tesla-v100", 2, 16, 208.03),
        ("nvidia-tesla-t4", 4, 16, 464.416),
    ]
    assert len(run.rows(gpu_count=0, native_key=None)) == 6
    assert run.poll.notes == ["left out nvidia-r100: not in providers/gcp/facts.py"]


def test_p4_attaches_within_its_limits_and_the_retired_p100_not_at_all():
    machines = [machine(f"n1-standard-{vcpus}", vcpus, 3.75 * vcpus) for vcpus in (16, 32, 64)]
    gpus = [sku(f"Nvidia Tesla {name} GPU running in Americas", 100) for name in ("P4", "P100")]
    kinds = [{"name": f"nvidia-tesla-{name}", "maximumCardsPerInstance": 4} for name in ("p4", "p100")]
    run = poll(machines, [*host("N1 Predefined"), *gpus, *FEES], accelerators=kinds)
    sizes = [values(row, "cpu", "gpu_count") for row in run.rows() if row["gpu_count"]]
    assert sizes == [(16, 1), (16, 2), (16, 4), (32, 2), (32, 4), (64, 4)]
    assert values(run.one(cpu=32, gpu_count=2), "gpu_name", "gpu_memory", "native_price") == ("P4", 8, 232.12)
    assert run.poll.notes == []


@pytest.mark.parametrize(
    ("name", "chips", "billed_as", "expected"),
    [
        ("ct5lp-hightpu-4t", 4, "TpuV5e", ("TPUv5e", 16, {"tpu_type": "v5litepod-4"})),
        ("ct5p-hightpu-4t", 4, "TpuV5p", ("TPUv5p", 95, {"tpu_type": "v5p-8"})),
        ("ct6e-standard-8t", 8, "TpuV6e", ("TPUv6e", 32, {"tpu_type": "v6e-8"})),
        ("tpu7x-standard-4t", 4, "TPU7x", ("TPU7x", 192, {})),
    ],
)
def test_tpu_is_priced_by_the_chip_with_its_host_included(name, chips, billed_as, expected):
    skus = [sku(f"{billed_as} running in Iowa", 2.7), sku(f"{billed_as}{SPOT} running in Iowa", 1)]
    on_demand, spot = poll([machine(name, 112, 192, name.split("-")[0], chips)], skus).rows()
    assert (*values(spot, "gpu_name", "gpu_memory"), json.loads(spot["provider_data"])) == expected
    assert (on_demand["native_price"], spot["native_price"], spot["gpu_count"]) == (2.7 * chips, chips, chips)


def test_unusable_machine_is_skipped_by_name_and_never_sold_as_cpu_only():
    odd = [machine("a2-nextgpu-1g", 12, 85, "nvidia-r100", 1), machine("a2-highgpu-2g", 24, 170), {"name": "a2-odd"}]
    retired = machine("c4d-standard-4", 4, 15, deprecated={"state": "DEPRECATED"})
    run = poll([A2, retired, *odd], REPORTED)
    assert run.one()["instance_name"] == "a2-highgpu-1g"
    assert {skip.instance_name for skip in run.poll.skipped} == {record["name"] for record in odd}


@pytest.mark.parametrize(
    ("reported", "arch"), [("ARM64", "arm"), ("X86_64", "x86"), ("ARCHITECTURE_UNSPECIFIED", None), ([1], None)]
)
def test_a_new_series_has_the_architecture_that_google_reports_or_none(reported, arch):
    assert poll([machine("q9-standard-1", 1, 4, architecture=reported)], host("Q9")).one()["cpu_arch"] == arch


@pytest.mark.parametrize(
    ("name", "family", "kind", "arch"),
    [
        ("n2-standard-2", "N2", "vm", "x86"),
        ("t2a-standard-1", "T2A Arm", "vm", "arm"),
        ("c4a-highmem-96-metal", "C4A Arm", "bare_metal", "arm"),
        ("q9-standard-1", "Q9", "vm", None),
    ],
)
def test_scraped_and_imported_offers_have_the_same_facts(name, family, kind, arch):
    facts = {"machine_kind": kind, "cpu_arch": arch, "network_volumes": True, "shared_memory": True}
    assert facts.items() <= poll([machine(name, 2, 8)], host(family)).one().items()
    assert PROVIDER.facts_of(Listing(instance_name=name, price=1)) == facts


def priced_at(**money):
    return {"pricingInfo": [{"pricingExpression": {"usageUnit": "GiBy.mo", "tieredRates": [{"unitPrice": money}]}}]}


@pytest.mark.parametrize(
    ("fault", "cause"),
    [
        ({"pricingInfo": None}, "pricingInfo"),
        (priced_at(nanos=146000000), "units"),
        (priced_at(units="9" * 400, nanos=0), "units"),
        (priced_at(units="1", nanos=0, currencyCode="EUR"), "currencyCode"),
        ({"pricingInfo": sku("", 0.146, "TiBy.mo")["pricingInfo"]}, "TiBy.mo"),
        ({"description": None}, "no description"),
    ],
)
def test_unreadable_sku_sets_its_machines_aside_and_no_other_rate_stands_in(fault, cause):
    own = sku("C4D Instance Local SSD running in Iowa", 0.146, "GiBy.mo")
    skus = [*host("C4D"), *host("N2"), own | fault, sku("SSD backed Local Storage", 0.073, "GiBy.mo")]
    run = poll([machine("c4d-standard-8-lssd", 8, 31, **ssd(1)), N2], skus)
    assert run.one()["instance_name"] == "n2-standard-2"
    assert cause in next(skip.reason for skip in run.poll.skipped if skip.instance_name == "c4d-standard-8-lssd")


def test_unreadable_price_of_a_sku_that_no_machine_needs_costs_nothing():
    run = poll([N2], [*host("N2"), sku("Licensing Fee for Something", 1) | {"pricingInfo": [{"pricingExpression": 7}]}])
    assert (len(run.rows()), run.poll.skipped) == (1, [])


@pytest.mark.parametrize("fault", [{"memoryMb": 10**400}, {"guestCpus": 10**400}, ssd(10**400), {"guestCpus": 0}])
def test_absurd_size_costs_one_machine(fault):
    run = poll([A2 | fault, N2], REPORTED + host("N2"))
    assert (run.one()["instance_name"], [skip.instance_name for skip in run.poll.skipped]) == (N2["name"], [A2["name"]])


def test_unreadable_accelerator_types_cost_no_machine_with_gpus_built_in():
    run = poll([A2], REPORTED, accelerators=[{"name": "nvidia-tesla-t4", "maximumCardsPerInstance": 1e305}])
    assert (run.one()["gpu_name"], [skip.instance_name for skip in run.poll.skipped]) == ("A100", [None])


def test_page_token_that_cannot_be_sent_back_is_a_new_shape():
    run = scrape("gcp", lambda _: httpx.Response(200, text='{"skus": [], "nextPageToken": "\\ud83d"}'), keys=KEYS)
    assert "new shape at nextPageToken" in run.poll.failed["poll"]


def test_machine_that_stops_naming_its_ssd_does_not_get_cheaper():
    lssd, skus = machine("n2-standard-4-lssd", 4, 16), [*host("N2"), sku("SSD backed Local Storage", 0.073, "GiBy.mo")]
    run = poll([lssd, N2], skus, after=poll([lssd | ssd(1), N2], skus), at=AT + timedelta(days=1))
    assert run.one()["instance_name"] == N2["name"]
    assert [skip.instance_name for skip in run.poll.skipped] == [lssd["name"]]


@pytest.mark.parametrize(
    "page",
    [
        {"unreachables": ["zones/us-east1-c"]},
        {"items": {"zones/us-east1-c": {"warning": {"code": "UNREACHABLE"}}}},
        {"items": {"zones/us-east1-c": {"types": []}}},
        {"items": {"zones/us-east1-c": None}},
    ],
)
def test_unreachable_or_unreadable_zone_fails_its_region_alone(page):
    run = poll({ZONE: [A2], "zones/us-east1-b": [A2]}, REPORTED, page=page)
    assert (list(run.poll.parts), list(run.poll.failed)) == (["us-central1"], ["us-east1"])


def test_empty_or_endless_list_fails_the_poll():
    assert "no machine types" in poll([], REPORTED).poll.failed["poll"]
    assert "no SKU" in poll([A2], []).poll.failed["poll"]
    assert "do not end" in poll([A2], REPORTED, page={"nextPageToken": "again"}).poll.failed["poll"]


def test_google_is_asked_again_only_after_some_hours():
    first = poll({ZONE: [A2], "zones/us-east1-b": [A2]}, REPORTED)
    soon = poll([A2], REPORTED, after=first, at=AT + timedelta(hours=5))
    assert (soon.requests, dict(soon.poll.parts), dict(soon.poll.failed)) == ([], {}, {})
    assert "less than 6 hours ago" in soon.poll.notes[0]
    later = poll([A2], REPORTED, after=first, at=AT + timedelta(hours=6))
    assert (list(later.poll.parts), later.rows(part="us-east1")) == (["us-central1", "us-east1"], [])
    assert len(poll([A2], REPORTED, after=first, options={"refresh_hours": 0}).rows()) == 1
    assert "must be a number" in poll([A2], REPORTED, options={"refresh_hours": "6h"}).poll.failed["poll"]


def test_refusal_names_neither_the_project_nor_its_number(tmp_path):
    message = "API has not been used in project 123456789012 (made-up-project)"
    run = scrape("gcp", lambda _: httpx.Response(403, json={"error": {"message": message}}), keys=KEYS, record=tmp_path)
    text = run.poll.failed["poll"] + (tmp_path / "gcp.json").read_text()
    assert "has not been used" in run.poll.failed["poll"]
    assert "123456789012" not in text and "made-up-project" not in text


@pytest.fixture(scope="module")
def key():
    return rsa.generate_private_key(65537, 2048)


@pytest.fixture
def account(key):
    pem = key.private_bytes(serialization.Encoding.PEM, serialization.PrivateFormat.PKCS8, serialization.NoEncryption())
    return {"client_email": "robot@example.com", "private_key": pem.decode(), "project_id": "project-of-the-key"}


def log_in(serve, credentials, environment=None, **more):
    def answer(request):
        if request.url == "https://oauth2.googleapis.com/token":
            return httpx.Response(200, json={"access_token": "granted-token"})
        return httpx.Response(200, json=sample.reply(request, AT).json() | {"selfLink": str(request.url)})

    server = serve(answer)
    origin = Origin(environment={"GOOGLE_APPLICATION_CREDENTIALS": credentials} | (environment or {}))
    provider = replace(PROVIDER, rate=(100, 1))
    done = run_scraper("gcp", provider, now(), settings=Settings(api_root=server.url), origin=origin, **more)
    return done.poll, server.requests


@pytest.mark.parametrize("encoding", [None, "utf-8", "utf-8-sig", "utf-16"])
def test_service_account_logs_in_and_its_recording_replays_without_it(serve, key, account, tmp_path, encoding):
    credentials = json.dumps(account, indent=2)
    if encoding:
        (tmp_path / "key").write_text(credentials, encoding, newline="\r\n")
        credentials = str(tmp_path / "key")
    done, (login, *_, last) = log_in(serve, credentials, record=tmp_path)
    form = dict(parse_qsl(login.content.decode()))
    claims = jwt.decode(form["assertion"], key.public_key(), ["RS256"], audience=str(login.url))
    assert (form["grant_type"], claims["iss"]) == ("urn:ietf:params:oauth:grant-type:jwt-bearer", "robot@example.com")
    assert [scope.rpartition("/")[2] for scope in claims["scope"].split()] == [
        "cloud-billing.readonly",
        "compute.readonly",
    ]
    assert last.url.path == "/compute/v1/projects/project-of-the-key/aggregated/machineTypes"
    assert last.headers["authorization"] == "Bearer granted-token"

    text = (tmp_path / "gcp.json").read_text()
    assert not [secret for secret in ("project-of-the-key", "robot", "granted-token", "PRIVATE") if secret in text]
    recording = load_recording(tmp_path, "gcp")
    replayed = run_scraper("gcp", PROVIDER, AT, origin=Origin(recording.transport(), recording.environment())).poll
    assert (len(done.listings), replayed.listings) == (32, done.listings)


def test_named_project_wins_and_stays_one_segment_of_the_path(serve, account):
    _, requests = log_in(serve, json.dumps(account), {"GOOGLE_CLOUD_PROJECT": "other/project?"})
    assert requests[-1].url.raw_path.startswith(b"/compute/v1/projects/other%2Fproject%3F/aggregated/")


def test_unusable_credentials_are_named(serve, account, tmp_path):
    for credentials, cause in {
        str(tmp_path / "absent.json"): "neither JSON nor a readable file: No such file",
        json.dumps(account)[:-30]: "must give a service account's JSON key",
        json.dumps({"type": "authorized_user"}): "must give a service account's JSON key",
        json.dumps(account | {"private_key": account["private_key"][:900]}): "private_key in",
        json.dumps(account | {"project_id": None}): "Set GOOGLE_CLOUD_PROJECT",
    }.items():
        assert cause in log_in(serve, credentials)[0].failed["poll"]
    assert PROVIDER.missing_keys({}) == ["GOOGLE_APPLICATION_CREDENTIALS"]


def test_missing_extra_is_named(serve, account, monkeypatch):
    monkeypatch.setitem(sys.modules, "google.auth", None)
    assert "pip install google-auth" in log_in(serve, json.dumps(account))[0].failed["poll"]


def table(shared, name, delimiter=","):
    data = (shared / "providers/gcp" / name).read_bytes()
    text = (gzip.decompress(data) if name.endswith(".gz") else data).decode()
    return list(csv.DictReader(text.splitlines(), delimiter=delimiter))


def recorded(shared, name):
    return json.loads((shared / "providers/gcp" / name).read_bytes())


def test_recorded_skus_price_an_a2(shared):
    assert poll([A2], recorded(shared, "skus-a2-2023-03.json")["skus"]).one()["native_price"] == 3.673385


def test_recorded_refusal_is_quoted(shared):
    run = scrape("gcp", lambda _: httpx.Response(400, json=recorded(shared, "error-bad-key.json")), keys=KEYS)
    assert "API key not valid" in run.poll.failed["poll"]


def test_recorded_descriptions_give_one_sku_for_each_charge_of_each_recorded_machine(shared):
    rows = [row for row in table(shared, "sku-descriptions-2022-08.csv.gz") if row["sku_region"] == "europe-west1"]
    # Each gets a made-up rate of its own, so a second match would flag the offer.
    skus = [sku(row["sku_name"], 1 + n / 1000, region="europe-west1") for n, row in enumerate(rows)]
    machines = recorded(shared, "machine-types-europe-west1-b-2021.json")["items"]
    run = poll({"zones/europe-west1-b": machines}, skus)
    names = {machine["name"] for machine in machines if "deprecated" not in machine}
    assert {row["instance_name"] for row in run.rows(spot=False, flags="", country="BE")} == names
    assert {row["instance_name"] for row in run.rows(spot=True, flags="")} == {n for n in names if n[:2] != "m2"}
    assert None not in {row["disk_price"] for row in run.rows()}
    # No commitment covers an M2's premium, or the two smallest machines.
    committed = {name for name in names if name[:2] not in ("m2", "f1", "g1")}
    assert {row["instance_name"] for row in run.rows() if terms(row).keys() == {"12", "36"}} == committed


def test_every_reported_gpu_machine_with_a_sku_gives_its_gpus(shared):
    facts = table(shared, "gpu-machine-types.csv")
    names = {name for fact in facts for name in fact["gpu_sku_names"].split("|") if name}
    skus = [sku(f"{name}{SPOT} running in Iowa", 1) for name in names]
    for family in {fact["core_ram_sku_family"] for fact in facts}:
        skus += host(f"Spot Preemptible {family}")
    machines = [
        machine(f["machine_type"], int(f["vcpus"]), 100, f["guestAcceleratorType"], max(int(float(f["gpu_count"])), 1))
        for f in facts
    ]
    run = poll(machines, [*skus, *FEES])
    assert {r["instance_name"]: values(r, "gpu_name", "gpu_count", "gpu_memory") for r in run.rows()} == {
        f["machine_type"]: (f["gpu_model"], float(f["gpu_count"]), float(f["vram_gb_per_device"]))
        for f in facts
        if f["gpu_sku_names"]
    }
    assert (run.poll.skipped, run.poll.notes) == ([], ["left out the series a4x: no SKUs are known to price them"])
    assert {r["instance_name"]: values(r, "fabric", "fabric_gbps") for r in run.rows() if r["fabric"]} == {
        machine["name"]: (fabric["fabric"], float(fabric["gbit_per_node"]))
        for fabric in csv.DictReader((shared / "cost/interconnect.csv").read_text().splitlines())
        for machine in machines
        if fabric["provider"] == "gcp" and fnmatchcase(machine["name"], fabric["instance"])
    }


def test_every_listed_region_has_a_country(shared):
    regions = {row["ZONE"] for row in table(shared, "machine-types-by-region-2026-08.csv.gz", ";")}
    run = poll({f"zones/{r}-a": [N2] for r in regions}, [s | {"serviceRegions": list(regions)} for s in host("N2")])
    assert {row["region"] for row in run.rows() if row["country"]} == regions


def test_sample_fits_the_vendors_schemas(shared):
    schemas = (
        recorded(shared, "spec-cloudbilling-v1.json")["schemas"] | recorded(shared, "spec-compute-v1.json")["schemas"]
    )

    def strict(node):
        if not isinstance(node, dict):
            return node
        if "$ref" in node:
            return strict(schemas[node["$ref"]])
        closed = {"additionalProperties": False} if "properties" in node else {}
        return closed | {name: strict(value) for name, value in node.items()}

    replies = {
        "skus": "ListSkusResponse",
        "machineTypes": "MachineTypeAggregatedList",
        "acceleratorTypes": "AcceleratorTypeAggregatedList",
    }
    requests = scrape("gcp", lambda request: sample.reply(request, AT), keys=KEYS).requests
    assert len(requests) == 4
    for request in requests:
        schema = strict(schemas[replies[request.url.path.rpartition("/")[2]]])
        jsonschema.Draft7Validator(schema).validate(sample.reply(request, AT).json())
