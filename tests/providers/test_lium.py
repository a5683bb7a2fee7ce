import json
from datetime import timedelta

import httpx
import pytest

from tests.support.programs import catalog, catalog_json
from tests.support.scraping import AT, scrape, values

ABSENCE_MEANS = {  # Lium promises only `id` and `rent_url` to be non-null. A key that is left out skips the node.
    "nodes: nodes[].country_code": "null: the host has no known place",
    "nodes: nodes[].region": "null: only its country is known",
}
# Made up, as is every reply here that does not come from `shared`.
NODE = {
    "id": "node-a",
    "gpu_model": "B200",
    "gpu_memory_gb": 179,
    "gpu_count": 4,
    "available_gpu_count": 4,
    "min_rentable_gpu_count": 2,
    "price_per_gpu_hour": 5.0,
    "cpu_count": 64,
    "ram_gb": 204,
    "disk_gb": 3000,
    "disk_free_gb": 2000,
    "tier": "secure",
    "country_code": "US",
    "region": "TX",
}


def poll(*nodes, count=None, generated_at=AT, **more):
    feed = {"generated_at": generated_at.isoformat(), "count": count or len(nodes), "nodes": nodes}
    return scrape("lium", lambda request: httpx.Response(200, text=json.dumps(feed)), **more)


def stock(run):
    return {row["gpu_count"]: row["stock"] for row in run.rows()}


@pytest.fixture(scope="module")
def recorded(shared):
    feed = json.loads((shared / "providers/lium/nodes-2026-09-10.json").read_bytes())
    run = scrape("lium", lambda request: httpx.Response(200, json=feed))
    return lambda prefix: [row for row in run.rows() if row["instance_name"].startswith(prefix)]


@pytest.mark.parametrize(
    ("node", "expected"),
    [
        ("ebdfdbe2", (8, "RTX5090", None, 32, 4.0, 384, False, "JP-13", "JP")),
        ("45af0308", (1, "RTX5090", None, 32, 0.5, 24, True, "US-MN", "US")),
        ("6780e503", (8, "A100", "SXM", 80, 9.84, 240, False, "US-VA", "US")),
    ],
)
def test_node_rented_only_whole_is_one_offer(recorded, node, expected):
    [row] = recorded(node)
    columns = "gpu_count", "gpu_name", "gpu_variant", "gpu_memory", "native_price", "cpu", "spot", "region", "country"
    assert values(row, *columns) == expected
    assert values(row, "stock", "tier") == ("in_stock", None)
    assert json.loads(row["provider_data"]) == {"rent_url": f"https://lium.io/browse-pods/{row['instance_name']}"}


def test_shared_node_has_an_offer_for_each_count_with_its_share(recorded):
    rows = recorded("f092246d")
    assert [row["stock"] for row in rows] == ["in_stock"] * 5 + ["sold_out"] * 3
    assert values(rows[0], "gpu_count", "gpu_memory", "native_price", "cpu") == (1, 141, 3.99, 24)
    assert values(rows[0], "gpu_variant", "disk_size") == ("SXM", 183.375)
    assert rows[0]["memory"] == pytest.approx(249.36, abs=0.005)
    assert values(rows[4], "gpu_count", "native_price", "cpu") == (5, 19.95, 120)


def test_rented_nodes_are_asked_for():
    [request] = poll(NODE).requests
    assert request.url == "https://lium.io/api/public/v1/nodes?include_rented=true"


def test_small_host_keeps_four_gigabytes():
    assert values(poll(NODE).one(gpu_count=2), "memory", "disk_size", "gpu_memory") == (100, 1000, 180)


@pytest.mark.parametrize("state", [{"available_gpu_count": 0}, {"available_gpu_count": 1}, {"available_now": False}])
def test_node_with_fewer_free_gpus_than_its_minimum_is_sold_out(state):
    assert stock(poll(NODE | state)) == dict.fromkeys((2, 3, 4), "sold_out")


def test_no_minimum_means_the_whole_node():
    assert stock(poll(NODE | {"min_rentable_gpu_count": None})) == {4: "in_stock"}


def test_count_below_a_raised_minimum_sells_out_at_todays_price():
    run = poll(NODE | {"min_rentable_gpu_count": 3, "price_per_gpu_hour": 6}, after=poll(NODE))
    assert stock(run) == {2: "sold_out", 3: "in_stock", 4: "in_stock"}
    assert values(run.one(gpu_count=2), "native_price", "listed") == (12, False)


def test_fields_that_move_at_every_poll_change_nothing():
    moving = {"uptime_minutes": 7, "reliability_score": 90, "network_upload_mbps": 800}
    assert len(poll(NODE).rows()) == 3
    assert poll(NODE | moving).rows() == poll(NODE).rows()


def test_missing_sizes_and_country_are_unknown():
    row = poll(NODE | dict.fromkeys(("cpu_count", "ram_gb", "disk_free_gb", "country_code"))).one(gpu_count=4)
    assert values(row, "cpu", "memory", "disk_size", "country", "region") == (None,) * 5


@pytest.mark.parametrize(
    "fault",
    [
        {"price_per_gpu_hour": None},
        {"available_gpu_count": None},
        {"tier": None},
        {"gpu_model": "unknown"},
        {"gpu_count": 10**9},
        {"min_rentable_gpu_count": 5},
    ],
)
def test_node_that_lacks_what_an_offer_needs_is_skipped_by_id(fault):
    run = poll(NODE, NODE | {"id": "node-b"} | fault)
    assert [skip.instance_name for skip in run.poll.skipped] == ["node-b"]
    assert {row["instance_name"] for row in run.rows()} == {"node-a"}


def test_cut_or_empty_feed_is_a_failure():
    assert "lists 1 nodes and counts 2" in poll(NODE, count=2).poll.failed["nodes"]
    assert "lists 0 nodes" in poll().poll.failed["nodes"]


def test_stale_feed_is_reported():
    assert poll(NODE, generated_at=AT - timedelta(minutes=2)).poll.notes == []
    [note] = poll(NODE, generated_at=AT - timedelta(hours=3)).poll.notes
    assert note == "the feed is stale: Lium last rebuilt it at 2026-12-01T09:00:00+00:00"


def test_disk_is_a_share_of_what_is_free_and_its_moves_are_no_news():
    run = poll(NODE | {"disk_free_gb": 600})
    assert (run.one(gpu_count=3)["disk_size"], run.poll.drifts) == (450, ("disk_size",))


@pytest.mark.parametrize(("model", "variant"), [("H200", "SXM"), ("H200 NVL", "NVL"), ("H100", None)])
def test_bare_h200_is_the_sxm(model, variant):
    assert poll(NODE | {"gpu_model": model, "gpu_memory_gb": None}).one(gpu_count=4)["gpu_variant"] == variant


@pytest.mark.parametrize(
    ("fields", "arch"),
    [
        ({"cpu_model": "Intel(R) Xeon(R) Platinum 8468"}, "x86"),
        ({"cpu_model": "AMD EPYC 9654 96-Core Processor"}, "x86"),
        ({"gpu_model": "GH200", "cpu_model": "Neoverse-V2"}, "arm"),
        ({}, None),
    ],
)
def test_offer_is_a_container_with_its_hosts_architecture_and_cuda(fields, arch):
    row = poll(NODE | {"cuda_driver": "12.10"} | fields).one(gpu_count=4)
    assert values(row, "machine_kind", "cpu_arch", "cuda_version") == ("container", arch, "12.10")


@pytest.mark.parametrize(
    ("fault", "column"),
    [
        ({"cuda_driver": "580.65.06"}, "cuda_version"),
        ({"cuda_driver": True}, "cuda_version"),
        ({"ram_gb": float("inf")}, "memory"),
        ({"cpu_count": "many"}, "cpu"),
        ({"disk_free_gb": [9]}, "disk_size"),
    ],
)
def test_fault_in_a_detail_costs_only_that_value(fault, column):
    node = NODE | {"cuda_driver": "12.8"}
    assert poll(node | fault).rows() == [row | {column: None} for row in poll(node).rows()]


@pytest.mark.parametrize("field", ["min_rentable_gpu_count", "country_code", "region"])
def test_field_that_may_be_null_may_not_be_left_out_nor_be_null_everywhere(field):
    without = {name: value for name, value in NODE.items() if name != field} | {"id": "node-b"}
    assert [skip.instance_name for skip in poll(NODE, without).poll.skipped] == ["node-b"]
    run = poll(*(NODE | {"id": name, field: None} for name in "abcd"))
    assert f"{field} is null in every node" in run.poll.failed["nodes"]


@pytest.mark.parametrize("odd", [{"price_per_gpu_hour": 1e305}, {"gpu_memory_gb": 1e305}, {"region": "\ud83d"}])
def test_absurd_node_costs_no_other(odd):
    assert len(poll(NODE, NODE | {"id": "node-b"} | odd).rows(instance_name="node-a")) == 3


def test_imported_rows_get_what_the_scraper_knows(place, tmp_path):
    (path := tmp_path / "list.csv").write_text(
        "instance_name,gpu_name,gpu_count,region,price\na,H100,1,jp-13,2\nb,GH200,1,US-TX,3\n"
    )
    catalog("import", path, "--provider", "lium")
    found = [values(offer, "machine_kind", "country", "cpu_arch") for offer in catalog_json("query", "--gpu", "0..")]
    assert found == [("container", "JP", None), ("container", "US", "arm")]


def test_recorded_node_with_five_free_gpus_counts_the_rentals_that_fit(recorded):
    assert [row["stock_count"] for row in recorded("f092246d")] == [5, 2, 1, 1, 1, 0, 0, 0]


@pytest.mark.parametrize(
    ("state", "counts"),
    [
        ({}, [2, 1, 1]),
        ({"available_gpu_count": 3}, [1, 1, 0]),
        ({"available_now": False}, [0, 0, 0]),
        ({"available_gpu_count": 10**400}, [2, 1, 1]),
        ({"min_rentable_gpu_count": 4}, [0, 0, 1]),
    ],
)
def test_stock_count_is_how_many_such_rentals_the_host_has_room_for(state, counts):
    assert [row["stock_count"] for row in poll(NODE | state, after=poll(NODE)).rows()] == counts


def test_only_the_volume_and_the_billing_step_are_known():
    row = poll(NODE).one(gpu_count=2)
    assert row["volume_price"] / 730 == pytest.approx(0.00005)
    assert values(row, "billing_step", "disk_price", "egress_price", "ingress_price") == (1, None, None, None)
