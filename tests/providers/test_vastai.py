"""Rows that are not read from a recording are made up, and so is the server that filters them."""

import json
import random
from dataclasses import replace
from datetime import timedelta, timezone

import httpx
import jsonschema
import pytest
import yaml

from gpuhunt_catalog.scrape.registry import load_provider
from gpuhunt_catalog.scrape.session import Want
from gpuhunt_providers.vastai.sample import matches, row
from tests.support.programs import catalog, catalog_json
from tests.support.scraping import AT, scrape, values

ABSENCE_MEANS = {"bundles: offers[].geolocation": "null: the host has no known place (the notes' table of fields)"}
MIDNIGHT = AT.replace(hour=0)
HOUR = timedelta(hours=1)
QUOTA = {"error": "search_quota_exceeded", "retry_after": 21527, "limit": 20000, "remaining": 0}


class Vast:
    """A market, and the memory that a store would keep between polls of it."""

    def __init__(self, rows, cap=512, says_so=False):
        self.rows, self.cap, self.says_so = rows, cap, says_so
        self.served = 0
        self.queries = []
        self.remembered = None

    def answer(self, request):
        self.queries.append(json.loads(request.content))
        found = matches(self.rows, self.queries[-1])
        self.served += len(found[: self.cap])
        said = {"truncated": len(found) > self.cap} if self.says_so else {}
        return httpx.Response(200, text=json.dumps({"offers": found[: self.cap]} | said))

    def memory(self):
        return self.remembered

    def poll(self, at=AT, answer=None, more=None, **options):
        keys = {"VAST_API_KEY": "made-up-key"}
        run = scrape("vastai", answer or self.answer, keys=keys, at=at, after=self, options=options, **more or {})
        parts = self.remembered.parts if self.remembered else {}
        self.remembered = replace(run.memory(), parts=parts | run.memory().parts)
        return run


def machines(name, number, count=1, usd=0.3, first=1):
    return [row(machine, name, count, usd * count + machine / 10**5) for machine in range(first, first + number)]


def recorded(shared, name="bundles-2026-07-18.json"):
    return json.loads((shared / "providers/vastai" / name).read_bytes())


@pytest.mark.parametrize(
    ("ask", "expected", "mib", "usd", "bid"),
    [
        (44075905, (1, "SXM", 80, 96, "US", "community"), 386908, 1.3067, 1.0),
        (36742500, (8, "SXM", 80, 128, "NL", "secure"), 1031570, 17.60, 8.5333),
        (45055542, (1, "NVL", 94, 192, "RO", "community"), 193145, 1.9867, 0.5333),
    ],
)
def test_recorded_rows_give_their_worked_values(shared, ask, expected, mib, usd, bid):
    run = Vast([row for row in recorded(shared)["offers"] if row["id"] == ask]).poll()
    offer = run.one(spot=False, gpu_name="H100")
    assert values(offer, "gpu_count", "gpu_variant", "gpu_memory", "cpu", "region", "tier") == expected
    assert offer["memory"] == round(mib / 1024, 3)
    assert [round(row["native_price"], 4) for row in (offer, run.one(spot=True))] == [usd, bid]


def test_recorded_bid_above_the_on_demand_price_is_kept(shared):
    run = Vast([row for row in recorded(shared)["offers"] if row["id"] == 33748669]).poll()
    assert [(row["country"], round(row["native_price"], 4)) for row in run.rows()] == [
        ("US", 4.1333),
        ("US", 6.6667),
    ]


def test_recorded_answer_makes_28_groups_each_at_its_cheapest(shared):
    group = {"instance_name": "H100 SXM", "gpu_count": 1, "region": "US", "tier": "community", "spot": False}
    run = Vast(recorded(shared)["offers"]).poll()
    assert (len(run.rows(spot=False)), round(run.one(**group)["native_price"], 4)) == (28, 1.3067)
    verified = Vast(recorded(shared)["offers"]).poll(verified_only=True)
    assert round(verified.one(**group)["native_price"], 4) == 1.7333


def test_recorded_history_of_94_ids_is_21_offers(shared):
    polls = {}
    for seen in recorded(shared, "offer-history-2026-07-18_08-22.json"):
        polls.setdefault(seen["observed_at"], []).append(seen["record"])
    assert len({offer["id"] for rows in polls.values() for offer in Vast(rows).poll().rows(spot=False)}) == 21


def test_queries_fit_the_vendors_schema(shared):
    spec = yaml.safe_load((shared / "providers/vastai/search-offers-openapi-2026-05-07.yaml").read_bytes())
    body = spec["paths"]["/api/v0/bundles/"]["post"]["requestBody"]["content"]["application/json"]
    schema = body["schema"]
    schema["properties"]["type"]["enum"].append(body["example"]["type"])  # Its own example is not in its list.
    order = schema["properties"]["order"]  # Its description gives the two elements to each entry, not to the list.
    order["items"] |= {bound: order.pop(bound) for bound in ("minItems", "maxItems")}
    vast = Vast(machines("RTX 4090", 70), cap=64)
    vast.poll(verified_only=True, gpu_names=["RTX 4090"])
    assert any("dph_total" in query for query in vast.queries)
    for query in vast.queries:
        jsonschema.validate(query, schema | {"additionalProperties": False})


def test_it_is_polled_only_on_request_and_warns_of_its_terms():
    assert load_provider("vastai").opt_in
    assert "republishing" in load_provider("vastai").terms


def test_each_market_takes_price_and_sizes_from_its_own_cheapest_row():
    run = Vast([row(1, "RTX 4090", 1, 0.3, min_bid=0.25), row(2, "RTX 4090", 1, 0.4, min_bid=0.1, cpu_ram=8192)]).poll()
    assert values(run.one(spot=False), "native_price", "memory") == (0.3, 62.891)
    assert values(run.one(spot=True), "native_price", "memory") == (0.1, 8)
    assert json.loads(run.one(spot=True)["provider_data"]) == {"machine_id": 2, "verification": "verified"}


def test_one_name_in_two_sizes_is_two_offers():
    run = Vast([row(1, "RTX 4090", 1, 0.3), row(2, "RTX 4090", 1, 0.6, gpu_ram=49140)]).poll()
    assert [values(row, "native_key", "gpu_memory") for row in run.rows(spot=False)] == [("24GB", 24), ("48GB", 48)]


@pytest.mark.parametrize(
    ("fields", "expected"),
    [
        ({"geolocation": None}, {"region": None, "country": None}),
        ({"geolocation": "Korea, Republic of, KR"}, {"region": "KR", "country": "KR"}),
        ({"cpu_cores_effective": 0, "cpu_cores": 64, "disk_space": 900}, {"cpu": None, "disk_size": None}),
        ({"gpu_name": "Q RTX 8000", "gpu_ram": 46080}, {"gpu_name": "RTX8000", "gpu_memory": 48}),
        ({"gpu_name": "B300 PC", "gpu_ram": 275040}, {"gpu_name": "B300", "instance_name": "B300 PC"}),
        ({"gpu_name": "H200", "gpu_ram": 143771}, {"gpu_variant": "SXM", "instance_name": "H200"}),
        ({"gpu_name": "H200 NVL", "gpu_ram": 143771}, {"gpu_variant": "NVL"}),
        ({"gpu_name": "CMP 170HX", "gpu_ram": 65536}, {"gpu_name": "CMP170HX", "gpu_memory": 64}),
        ({"gpu_name": "GH200 SXM", "cpu_arch": None}, {"cpu_arch": "arm"}),
        ({"cuda_max_good": 12.4}, {"cuda_version": "12.4", "machine_kind": "container", "cpu_arch": "x86"}),
        ({"cuda_max_good": 13}, {"cuda_version": "13.0"}),
        ({"cuda_max_good": "12.10"}, {"cuda_version": "12.10"}),
        ({"gpu_name": "RX 9999", "gpu_arch": "amd"}, {"gpu_vendor": "amd"}),
    ],
)
def test_fields_are_read_as_vast_means_them(fields, expected):
    offer = Vast([row(1, "RTX 4090", 1, 0.3) | fields]).poll().one(spot=False)
    assert {name: offer[name] for name in expected} == expected


def test_malformed_row_is_skipped_by_name():
    run = Vast([row(1, "L4", 1, 0.3), row(2, "L40", 1, 0.3, gpu_ram=None)]).poll()
    assert ([skip.instance_name for skip in run.poll.skipped], len(run.rows())) == (["L40"], 2)


def test_host_is_neither_published_nor_recorded(tmp_path):
    run = Vast([row(1, "L4", 1, 0.3, host_id=987654, public_ipaddr="192.0.2.7")]).poll(more={"record": tmp_path})
    text = (tmp_path / "vastai.json").read_text() + str(run.rows()) + str(run.scraped.state)
    assert "987654" not in text
    assert "192.0.2.7" not in text


def test_name_that_is_no_longer_listed_is_completed_empty_and_a_new_one_is_found():
    vast = Vast(machines("L4", 2))
    vast.poll()
    vast.rows = machines("B200", 1)
    run = vast.poll(AT + HOUR)
    assert run.poll.parts["L4/1"].stock_feed
    assert {row["part"] for row in run.rows()} == {"B200/1"}


@pytest.mark.parametrize(("cap", "says_so"), [(512, False), (64, False), (200, True)])
def test_cut_answer_is_continued_to_its_end(cap, says_so):
    vast = Vast([*machines("RTX 4090", 600), row(900, "H200", 1, 3.0)], cap, says_so)
    run = vast.poll()
    assert run.one(instance_name="H200", spot=False)["native_price"] == 3
    assert run.scraped.state["rows"] == vast.served < 620
    assert max(query["limit"] for query in vast.queries) == 512


def test_cut_answer_that_cannot_be_continued_fails():
    run = Vast([row(machine, "L4", 1, 0.3) for machine in range(600)]).poll()
    assert "no further in price" in run.poll.failed["search/1"]
    unsorted = {"offers": machines("L4", 3)[::-1], "truncated": True}
    run = Vast([]).poll(answer=lambda request: httpx.Response(200, json=unsorted))
    assert "not in order" in run.poll.failed["search/1"]
    assert not run.poll.parts


def test_slice_cut_off_by_the_budget_says_nothing_and_is_noted():
    vast = Vast([*machines("RTX 4090", 300), *machines("H200", 3, count=8)])
    run = vast.poll(MIDNIGHT, daily_rows=800)
    assert {row["part"] for row in run.rows()} == {"H200/5+"}
    assert "RTX 4090/1" not in run.poll.parts
    assert "RTX 4090/1" in run.poll.notes[0]
    assert (vast.served, run.poll.failed) == (100, {})


def test_hourly_polls_stay_in_budget_all_day_and_reach_every_slice():
    draw, rows = random.Random(1), []
    for rank in range(1, 9):
        for count in (1, 2, 8):
            rows += machines(f"RTX {rank}000", 120 // rank // count, count, rank / 10, first=len(rows) + 1)
    vast = Vast(rows)
    for day in range(2):
        vast.served, read, busy = 0, set(), []
        for hour in range(24):
            vast.rows = [row for row in rows if draw.random() < 0.9]
            run = vast.poll(MIDNIGHT + (day * 24 + hour) * HOUR, daily_rows=1200)
            assert run.scraped.state["rows"] == vast.served <= 150 + 1050 * hour / 24
            assert not run.poll.failed
            read |= {row["part"] for row in run.rows()}
            busy += [hour] * bool(run.rows())
        assert len(read) == 24
        assert busy[-1] >= 20


def test_daily_poll_at_midnight_gets_half_of_the_budget():
    vast = Vast(machines("RTX 4090", 300))
    vast.poll(MIDNIGHT, daily_rows=1000)
    assert "RTX 4090/1" in vast.poll(MIDNIGHT + 24 * HOUR, daily_rows=1000).poll.parts


def test_slice_too_large_for_the_budget_holds_up_no_other():
    vast = Vast([*machines("RTX 4090", 200), *machines("H200", 2, first=500)])
    vast.poll()
    for day in (1, 2):
        run = vast.poll(AT + day * 24 * HOUR, daily_rows=100)
        assert {row["part"] for row in run.rows()} == {"H200/1"}
        assert "too large for the option daily_rows, and may never be read: RTX 4090/1" in run.poll.notes


def test_rows_are_counted_by_the_utc_day_also_when_a_search_fails():
    vast = Vast(machines("L4", 5, count=8))

    def answer(request):
        if json.loads(request.content)["num_gpus"]["gte"] == 1:
            raise httpx.ReadTimeout("made-up timeout")
        return vast.answer(request)

    run = vast.poll(answer=answer)
    assert (list(run.poll.failed), run.scraped.state["rows"]) == (["search/1"], 5 + 512)
    assert vast.poll((AT + HOUR).astimezone(timezone(13 * HOUR))).scraped.state["rows"] == 522
    assert vast.poll(AT - 24 * HOUR).scraped.state["rows"] == 527
    assert vast.poll(AT + 12 * HOUR).scraped.state["rows"] == 5


@pytest.mark.parametrize(("body", "hours"), [(QUOTA, 6), ({"error": "search_quota_exceeded"}, 12)])
def test_used_up_quota_is_not_asked_again_before_its_reset(body, hours):
    vast = Vast(machines("L4", 1))
    refused = vast.poll(answer=lambda request: httpx.Response(429, json=body))
    assert (len(refused.requests), list(refused.poll.failed), refused.poll.parts) == (1, ["search/5+"], {})
    waiting = vast.poll(AT + (hours - 1) * HOUR)
    assert waiting.requests == []
    assert "quota is used up until 2026-12-0" in waiting.poll.notes[0]
    assert len(vast.poll(AT + hours * HOUR).rows()) == 2


def test_burst_limit_does_not_close_the_day():
    vast = Vast(machines("L4", 1))
    assert vast.poll(answer=lambda request: httpx.Response(429, text="API requests too frequent")).poll.failed
    assert len(vast.poll(AT + HOUR).rows()) == 2


def test_404_points_at_the_key():
    run = Vast([]).poll(answer=lambda request: httpx.Response(404, json={"msg": "Invalid user key"}))
    assert "check VAST_API_KEY" in run.poll.failed["search/1"]


@pytest.mark.parametrize("names", [["RTX 4090", "H10O"], ["RTX_4090 ", "H10O"], "RTX 4090, H10O"])
def test_option_narrows_the_names_and_one_that_finds_nothing_is_noted(names):
    vast = Vast([*machines("RTX 4090", 1), *machines("L4", 9, first=2)])
    run = vast.poll(gpu_names=names)
    assert ({row["instance_name"] for row in run.rows()}, vast.served) == ({"RTX 4090"}, 1)
    assert run.poll.notes[0].startswith("no offers for H10O:")


@pytest.mark.parametrize("option", [{"daily_rows": 0}, {"daily_rows": True}, {"gpu_names": [4090]}])
def test_bad_option_is_named_before_any_request(option):
    run = Vast([]).poll(**option)
    assert f"providers.vastai.options.{next(iter(option))}" in run.poll.failed["poll"]
    assert run.requests == []


def test_live_query_asks_only_for_the_counts_that_it_wants():
    vast = Vast([*machines("H200", 1, count=8), *machines("L4", 9, first=2)])
    run = vast.poll(more={"want": Want(min_gpus=8, max_gpus=8)})
    assert (sorted(run.poll.parts), vast.served, run.poll.notes) == (["H200/5+", "other/5+"], 1, [])


def test_cuda_is_that_of_the_machine_which_has_the_price():
    rows = [row(1, "L4", 1, 0.3, cuda_max_good=12.2), row(2, "L4", 1, 0.4, min_bid=0.1, cuda_max_good=13.1)]
    assert [row["cuda_version"] for row in Vast(rows).poll().rows()] == ["12.2", "13.1"]


@pytest.mark.parametrize(
    ("fault", "column"),
    [
        *(({"cuda_max_good": odd}, "cuda_version") for odd in (None, True, 0, 1e305, float("inf"), [12.8])),
        ({"cpu_ram": float("inf")}, "memory"),
        ({"cpu_cores_effective": "many"}, "cpu"),
        ({"cpu_arch": 64, "gpu_arch": 7}, "cpu_arch"),
    ],
)
def test_fault_in_a_detail_costs_only_that_value(fault, column):
    clean = row(1, "L4", 1, 0.3)
    assert Vast([clean | fault]).poll().rows() == [row | {column: None} for row in Vast([clean]).poll().rows()]


@pytest.mark.parametrize(
    "fault", [{"hosting_type": None}, {"gpu_ram": True}, {"dph_base": "low"}, {"geolocation": 7}, {"id": None}]
)
def test_group_is_not_repriced_or_sold_out_when_its_cheapest_row_is_skipped(fault):
    others = [row(2, "L4", 1, 0.4), row(3, "L4", 2, 0.8), row(4, "L40", 1, 0.9)]
    run = Vast([row(1, "L4", 1, 0.3) | fault, *others]).poll()
    assert {values(row, "instance_name", "gpu_count") for row in run.rows()} == {("L4", 2), ("L40", 1)}
    assert {skip.instance_name for skip in run.poll.skipped} == {"L4"}


def test_skipped_row_that_is_dearer_or_of_another_group_costs_no_offer():
    good = [row(1, "L4", 1, 0.3), row(2, "L4", 1, 0.35)]
    bad = [row(3, "L4", 1, 0.4, hosting_type=None), row(4, "L4", 1, 0.1, gpu_ram=None, geolocation=", JP")]
    assert Vast(good + bad).poll().rows() == Vast(good).poll().rows()


def test_row_without_a_bid_costs_only_the_spot_offer():
    run = Vast([row(1, "L4", 1, 0.3, min_bid=None), row(2, "L4", 1, 0.4)]).poll()
    assert values(run.one(), "spot", "native_price") == (False, 0.3)
    assert {skip.instance_name for skip in run.poll.skipped} == {"L4"}


def test_answer_in_which_no_row_has_a_place_is_a_failure():
    run = Vast([machine | {"geolocation": None} for machine in machines("L4", 20)]).poll()
    assert "geolocation" in run.poll.failed["search/1"]


@pytest.mark.parametrize("odd", [{"dph_base": 1e305}, {"gpu_ram": float("inf")}, {"gpu_name": "L40\ud83d"}])
def test_absurd_row_costs_no_other_and_can_be_stored(odd):
    run = Vast([row(1, "L4", 1, 0.3), row(2, "L40", 1, 0.9) | odd]).poll()
    assert (len(run.rows(instance_name="L4")), run.poll.failed) == (2, {})
    assert all(part.isprintable() for part in [*run.poll.parts, *run.scraped.state["sizes"]])


def test_absurd_wait_closes_the_day():
    run = Vast([]).poll(answer=lambda request: httpx.Response(429, json=QUOTA | {"retry_after": -1e305}))
    assert run.scraped.state["closed_until"] == "2026-12-02T00:00:00+00:00"


def test_imported_rows_get_what_the_scraper_knows(place, tmp_path):
    (path := tmp_path / "list.csv").write_text(
        "instance_name,gpu_name,gpu_count,region,price\nL4,L4,1,us-texas,0.3\nGH200 SXM,GH200,1,JP,2\n"
    )
    catalog("import", path, "--provider", "vastai")
    found = [
        values(offer, "machine_kind", "country", "network_volumes", "cpu_arch")
        for offer in catalog_json("query", "--gpu", "0..")
    ]
    assert found == [("container", "US", False, None), ("container", "JP", False, "arm")]


def test_recorded_offer_has_the_fees_of_the_worked_job(shared):
    offer = Vast(recorded(shared)["offers"]).poll().one(gpu_count=8, region="NL", spot=False)
    costs = [72 * offer["native_price"], 2000 * offer["disk_price"] * 72 / 730, 5000 * offer["egress_price"]]
    assert [round(cost, 2) for cost in (*costs, sum(costs))] == [1267.20, 40.00, 19.53, 1326.73]
    assert values(offer, "ingress_price", "billing_step", "volume_price") == (0.002604167, 1, None)
    assert json.loads(offer["fee_details"])["disk"] == {"most": 8270, "source": "the provider's API"}


def test_fees_are_those_of_the_machine_which_has_the_price():
    cheapest = row(1, "L4", 1, 0.3, storage_cost=0.72, inet_up_cost=0.01, inet_down_cost=0.02, disk_space=100)
    least_bid = row(2, "L4", 1, 0.4, min_bid=0.1, storage_cost=0, inet_up_cost=0, inet_down_cost=0, disk_space=900)
    offers = Vast([cheapest, least_bid]).poll().rows()
    names = ("disk_price", "egress_price", "ingress_price", "volume_price", "stock_count")
    assert [values(offer, *names) for offer in offers] == [(0.73, 0.01, 0.02, None, None), (0, 0, 0, None, None)]
    assert [json.loads(offer["fee_details"])["disk"]["most"] for offer in offers] == [100, 900]


@pytest.mark.parametrize("odd", [None, True, -1, 1e305, float("inf"), "dear"])
def test_fees_that_cannot_be_read_are_unknown_and_cost_no_offer(odd):
    fees = dict.fromkeys(("storage_cost", "inet_up_cost", "inet_down_cost", "disk_space"), odd)
    offer = Vast([row(1, "L4", 1, 0.3, **fees)]).poll().one(spot=False)
    assert values(offer, "native_price", "disk_price", "egress_price", "ingress_price") == (0.3, None, None, None)
    assert list(json.loads(offer["fee_details"])) == ["billing"]


def test_other_fees_of_another_cheapest_machine_are_no_news():
    first = Vast([row(1, "L4", 1, 0.3)]).poll()
    second = Vast([row(2, "L4", 1, 0.3, inet_down_cost=0.03, cuda_max_good=12.8)]).poll()
    before, after = first.one(spot=False), second.one(spot=False)
    moved = {name for name in before if before[name] != after[name]}
    assert {"disk_price", "egress_price", "ingress_price"} <= moved <= set(second.poll.drifts)


@pytest.fixture
def market(serve, place, monkeypatch):
    """On loopback, with more rows than a run that is not counted may fetch."""
    monkeypatch.setenv("VAST_API_KEY", "made-up-key")
    monkeypatch.setattr("gpuhunt_providers.vastai.search.SECONDS_APART", 0)
    vast = Vast([*machines("H200", 3, count=8, usd=3), *machines("RTX 4090", 700, first=10)])
    serve(vast.answer)
    return vast


@pytest.mark.parametrize("command", ["query --live --provider vastai", "collect vastai --dry-run", "doctor vastai"])
@pytest.mark.parametrize("polled_before", [False, True])
def test_run_that_saves_no_count_fetches_at_most_500_rows(market, command, polled_before):
    if polled_before:
        catalog("collect", "vastai", "--observed-at", "1m")
        assert market.served > 700
        market.served = 0
    catalog(*command.split())
    assert 3 <= market.served <= 500


def test_cap_on_a_run_that_saves_no_count_is_an_option_and_is_said():
    vast = Vast(machines("RTX 4090", 60))
    run = vast.poll(more={"saves_state": False}, uncounted_rows=50)
    assert (vast.served, run.rows()) == (50, [])
    assert "at most 50 rows (the option uncounted_rows)" in run.poll.notes[0]


def test_slice_beyond_that_cap_holds_up_no_other():
    vast = Vast([*machines("A10", 600), *machines("L4", 2, first=700)])
    vast.poll()
    run = vast.poll(AT + HOUR, more={"saves_state": False})
    assert {row["part"] for row in run.rows()} == {"L4/1"}
    assert not [note for note in run.poll.notes if "too large" in note]


def test_live_query_that_the_cap_leaves_with_nothing_says_why(market):
    result = catalog("query", "--live", "--provider", "vastai", "--gpu", "RTX4090:1", status=1)
    assert "uncounted_rows" in result.stderr


@pytest.mark.parametrize(("recorded_as", "replayed_as"), [(["--dry-run"], []), ([], ["--dry-run"])])
def test_replay_asks_what_its_recording_asked(market, tmp_path, recorded_as, replayed_as):
    catalog("collect", "vastai", "--record", tmp_path / "tape", *recorded_as)
    catalog("collect", "vastai", "--replay", tmp_path / "tape", *replayed_as)
