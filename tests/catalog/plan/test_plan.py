"""What a job costs, through `Catalog.plan` and `catalog plan`."""

import csv
import io
import shlex
import statistics
from collections import defaultdict
from datetime import timedelta
from itertools import combinations

import pytest

from gpuhunt_catalog import Quote, UsageError, render
from gpuhunt_catalog.model.gpu_speed import ERRORS, machine_speed
from gpuhunt_catalog.model.times import now
from gpuhunt_catalog.scrape.registry import load_provider
from tests.support.catalogs import listing
from tests.support.programs import catalog, catalog_json, cells


@pytest.fixture
def market(place):
    """Publishes listings as one provider's."""

    def publish(*listings, provider="acme", **more):
        assert place.publish(now(), list(listings), provider, force=True, **more).version

    return publish


def quotes(place, **job):
    return {quote.instance_name: quote for quote in place.catalog().plan(**job)}


def cost(place, part, **job):
    return {name: getattr(quote, f"cost_{part}") for name, quote in quotes(place, **job).items()}


VAST = {"disk_price": 0.20 * 730 / 720, "egress_price": 0.00390625}
VIRGINIA = {"disk_price": 0.08, "egress_price": 0.09, "fee_details": {"egress": {"free": 100}}}


@pytest.mark.parametrize(
    ("provider", "fields", "total"),
    [
        ("runpod", {"price": 23.92}, 1741.97),
        ("aws", {"price": 55.04, **VIRGINIA}, 4420.02),
        ("lambdalabs", {"price": 31.92, "disk_size": 22528}, 2298.24),
        ("vastai", {"price": 17.60, **VAST}, 1326.73),
    ],
)
def test_the_worked_jobs_come_to_their_totals_with_the_scrapers_own_tables(place, market, provider, fields, total):
    market(load_provider(provider).fees.filled(listing(gpu_count=8, **fields)), provider=provider)
    [quote] = catalog_json("plan", "--gpu", "H100:8", "--hours", 72, "--disk", "2000GB", "--egress", "5000GB")
    assert quote["total"] == pytest.approx(total, rel=0.001)
    assert (quote["unknown_costs"], quote["estimated"]) == ([], [])


def test_quotes_come_by_total_and_not_by_price_with_the_sold_out_after_the_rest(place, market):
    market(
        listing("cheap hour", price=1, egress_price=0.1),
        listing("cheap job", price=2, egress_price=0),
        listing("gone", price=0.5, egress_price=0, stock="sold_out"),
    )
    plan = place.catalog().plan(hours=10, egress=1000)
    assert [(quote.instance_name, quote.total) for quote in plan] == [
        ("cheap job", 20),
        ("cheap hour", 110),
        ("gone", 5),
    ]
    assert isinstance(plan[0], Quote) and plan[1:][0] == plan[1]
    assert plan.to_pandas()["total"].tolist() == [20, 110, 5]
    assert "image" in render(plan[0], "docker", image="image")


@pytest.mark.parametrize(
    ("hours", "fields", "billed"),
    [
        (1.01, {}, 1.01),
        (1.01, {"billing_step": 3600}, 2),
        (1.1, {"billing_step": 60}, 1.1),
        (0.1, {"billing_step": 1, "fee_details": {"billing": {"minimum": 3600}}}, 1),
        (0.1, {"fee_details": {"billing": {"minimum": 28800}}}, 8),
        (700, {"billing_step": 3600, "fee_details": {"billing": {"month_hours": 672}}}, 672),
        (740, {"billing_step": 3600, "fee_details": {"billing": {"month_hours": 672}}}, 682),
    ],
)
def test_compute_follows_the_step_the_minimum_and_the_monthly_cap(place, market, hours, fields, billed):
    market(listing(price=2, **fields))
    assert cost(place, "compute", hours=hours, nodes=3) == {"a": pytest.approx(3 * 2 * billed)}


def test_egress_is_free_within_allowances_and_then_priced_tier_by_tier(place, market):
    tiers = {"free": 100, "tiers": [[10240, 0.085], [51200, 0.07]]}
    plans = {"free": 2000, "included": 15360, "month_hours": 672}
    market(
        listing("tiers", egress_price=0.09, fee_details={"egress": tiers}),
        listing("plan", egress_price=0.01, fee_details={"egress": plans}),
    )
    assert cost(place, "egress", hours=72, egress=90) == {"tiers": 0, "plan": 0}
    assert cost(place, "egress", hours=72, egress=60_100, nodes=2) == pytest.approx(
        {"tiers": 10240 * 0.09 + 40960 * 0.085 + 8800 * 0.07, "plan": (58_100 - 2 * 15360 * 72 / 672) * 0.01}
    )
    # Two months have two allowances, and each begins in the first tier.
    assert cost(place, "egress", hours=1460, egress=20_200)["tiers"] == pytest.approx(20_000 * 0.09)


def test_disk_is_paid_on_each_node_beyond_what_is_included(place, market):
    market(
        listing("chosen", disk_price=0.1),
        listing("enough", disk_size=4000),
        listing("grows", disk_size=500, disk_price=0.2),
        listing("fixed", disk_size=500),
        listing("too small", disk_price=0.1, fee_details={"disk": {"most": 800}}),
        listing("unpriced"),
    )
    assert cost(place, "disk", hours=73, disk=1000, nodes=2) == pytest.approx(
        {"chosen": 20, "enough": 0, "grows": 20, "unpriced": None}
    )
    assert set(place.offers(disk="1000..")) == {"chosen", "enough", "unpriced"}


def test_a_volume_is_one_for_all_nodes_and_only_where_it_can_be_mounted(place, market):
    market(
        listing("tiers", network_volumes=True, volume_price=0.07, fee_details={"volume": {"tiers": [[1000, 0.05]]}}),
        listing("capped", network_volumes=True, volume_price=0.1, fee_details={"volume": {"month_hours": 500}}),
        listing("none", volume_price=0.01),
    )
    assert cost(place, "volume", hours=365, volume_size=3000, nodes=4) == pytest.approx({"tiers": 85, "capped": 219})
    assert cost(place, "volume", hours=600, volume_size=3000)["capped"] == pytest.approx(300)


def test_a_cost_with_no_price_is_named_and_never_taken_for_free(place, market):
    market(listing("unpriced", price=1), listing("priced", price=2, egress_price=0.01, ingress_price=0))
    quote = quotes(place, hours=10, egress=100, ingress="1TB")["unpriced"]
    assert (quote.total, quote.cost_egress, quote.cost_disk) == (10, None, 0)
    assert quote.unknown_costs == ("egress", "ingress")
    rows = cells(catalog("plan", "--hours", 10, "--egress", 100, "--ingress", "1TB"))
    assert {row["TOTAL"] for row in rows} == {f"$10.00-{quote.total_high:.2f}", "$21.00"}


def test_a_fee_of_another_region_is_not_borrowed(place, market):
    market(listing("known", egress_price=0.05), listing("elsewhere", region="JP-1"))
    assert cost(place, "egress", hours=1, egress=100) == {"known": 5, "elsewhere": None}


def test_a_doubtful_billing_step_makes_an_estimate_only_where_it_rounds_up(place, market):
    market(listing(billing_step=3600, fee_details={"billing": {"estimate": "unused time is refunded"}}))
    assert [quotes(place, hours=hours)["a"].estimated for hours in (1.5, 2)] == [("compute",), ()]


def test_a_minimum_charge_is_explained_where_it_matters(place, market):
    market(listing("b", fee_details={"billing": {"minimum": 7200}}), provider="other")
    explained = ["At other a minimum charge" in place.catalog().plan(hours=hours).explain() for hours in (1.5, 2)]
    assert explained == [True, False]


def test_fees_are_stored_in_the_offers_currency_and_shown_in_dollars(place, market):
    details = {"egress": {"tiers": [[100, 0.05]]}}
    offer = listing(currency="EUR", egress_price=0.1, terms={12: 1.0}, fee_details=details)
    market(offer, rates={"EUR": 1.5})
    market(offer, rates={"EUR": 2})
    quote = quotes(place, hours=1, egress=300)["a"]
    assert (quote.egress_price, quote.terms, quote.cost_egress) == (0.2, {12: 2}, 40)
    assert quote.fee_details["egress"]["tiers"] == ((100, 0.1),)
    assert place.changes() == [("a", "added")]


def test_several_nodes_need_as_many_free(place, market):
    market(listing("one", stock_count=1), listing("four", stock_count=4), listing("untold"))
    assert set(quotes(place, hours=1, nodes=2)) == {"four", "untold"}
    assert "1 offer with fewer than 2 machines free" in catalog("plan", "--hours", 1, "--nodes", 2, "--explain").stderr


def test_the_table_of_a_cluster_names_each_fabric(market):
    market(listing("fast", price=3, fabric="infiniband", fabric_gbps=3200), listing("plain"))
    assert [row["FABRIC"] for row in cells(catalog("plan", "--hours", 1, "--nodes", 2))] == ["3200Gbps", "none"]


def test_rdma_says_that_it_is_not_every_kind_of_rdma(place, market):
    market(listing(fabric="infiniband"))
    assert "--fabric rdma,infiniband,roce,efa" in " ".join(place.catalog().query(fabric="rdma").notes())
    assert place.catalog().query(fabric="rdma,infiniband").notes() == []
    assert not place.offers(fabric="gpudirect-tcpx")


def test_an_offer_that_leaves_a_stock_feed_has_none_free(place, market):
    market(listing(stock_count=4), listing("b"))
    market(listing("b"))
    assert place.offers()["a"].stock_count == 0


def test_a_term_is_paid_for_whole_and_hours_beyond_it_are_on_demand(place, market):
    market(listing(price=7.346, terms={12: 42066 / 8760, 3: 8}), listing("no term"))
    assert cost(place, "compute", hours=10, term="1y") == {"a": pytest.approx(42066, abs=0.01)}
    assert cost(place, "compute", hours=8860, term="12mo") == {"a": pytest.approx(42066 + 734.6, abs=0.01)}
    assert [row["PRICE/H"] for row in cells(catalog("plan", "--hours", 1, "--term", "1y"))] == ["$4.80"]


@pytest.mark.parametrize(("hours", "notes"), [(100, ["Without --term, the job would cost less: $600.00."]), (8760, [])])
def test_a_plan_for_a_term_says_when_on_demand_costs_less(place, market, hours, notes):
    market(listing(price=8, terms={12: 5}), listing("no term", price=6), listing("gone", price=1, stock="sold_out"))
    assert place.catalog().plan(hours=hours, term="1y").notes() == notes


def test_show_says_from_when_a_term_pays(place, market):
    market(listing(price=7.346, terms={12: 42066 / 8760, 3: 8}))
    shown = " ".join(catalog("show", place.offers()["a"].id).stdout.split())
    assert "pays from 5,727 hours" in shown and "3mo: $8.00 an hour, which never pays" in shown


def test_a_discount_comes_off_compute_alone(place, market, configure):
    market(listing(price=10, egress_price=0.1))
    market(listing("b", price=9, egress_price=0.1), provider="other")
    configure("[discounts]\nacme = 0.2\naws = 0.5")
    plan = place.catalog().plan(hours=10, egress=100)
    assert [quote.total for quote in plan] == [90, 100]
    assert "Compute is at your own prices" in plan.explain()


@pytest.mark.parametrize(
    ("words", "config", "message"),
    [
        ("--hours -3", "", '--hours must be a number above 0 and up to 876,000, not "-3"'),
        ("--hours nan", "", "--hours must be a number"),
        ("--hours 1 --nodes 0", "", "--nodes must be a whole number from 1"),
        ("--hours 1 --fallbacks 1.5", "", "--fallbacks must be a whole number"),
        ("--hours 1 --egress -5TB", "", '"-5TB" is not a valid size for --egress'),
        ("--hours 1 --term 3m", "", "write 3mo"),
        ("--hours 1 --work decode", "", "needs --measured-on"),
        ("--hours 1 --measured-on A100,H100", "", "takes one model"),
        ("--hours 1 --measured-on H10O", "", "Did you mean H100?"),
        ("--hours 1 --measured-on K80", "", "is not known"),
        ("--hours 1 --fabric infinband", "", "Did you mean infiniband?"),
        ("--hours 1", "[discounts]\naws = 20", "discounts.aws is 20"),
        ("--hours 1", "[discounts]\naws = true", "discounts.aws: write a number"),
        ("--hours 1", "[rates]\nEUR = true", "rates.EUR: write a number"),
        ("--hours 1", "[discounts]\naws = 0.1\nAWS = 0.2", "two discounts for aws"),
        ("--hours 1", "[discounts]\nazur = 0.2", "a discount or a price for azur"),
    ],
)
def test_a_wrong_value_is_named(market, configure, words, config, message):
    market(listing())
    configure(config)
    assert message in catalog("plan", *words.split(), status=2).stderr


def test_hours_are_a_number_or_a_duration(place, market):
    market(listing())
    assert {quotes(place, hours=hours)["a"].hours for hours in (72, "72", "3d", timedelta(days=3))} == {72}
    with pytest.raises(UsageError, match="--hours"):
        quotes(place, hours=True)


def test_measured_hours_scale_with_speed_and_count_and_an_unknown_variant_is_the_slowest(place, market):
    cards = {"a100": "A100 SXM 80GB", "sxm": "H100 SXM", "any": "H100", "pcie": "H100 PCIe", "old": "K80"}
    market(*(listing(name, gpu, gpu_count=8) for name, gpu in cards.items()), listing("half", gpu_count=4))
    found = quotes(place, hours=72, measured_on="A100:8", gpu="A100,H100,K80")
    sxm, pcie = (72 * (312 * 2040 / speed) ** 0.5 for speed in (989 * 3350, 756 * 2000))
    assert {name: quote.hours for name, quote in found.items()} == pytest.approx(
        {"a100": 72, "sxm": sxm, "half": 2 * sxm, "any": pcie, "pcie": pcie}, abs=1e-3
    )
    quote = quotes(place, hours=72, measured_on="A100-40GB:8", work="decode", nodes=2)["sxm"]
    assert (quote.hours, quote.estimated) == (pytest.approx(36 * 1560 / 3350, abs=1e-3), ("hours",))


def test_the_stated_error_of_scaling_is_the_measured_one(shared):
    runs = defaultdict(list)
    for row in csv.DictReader((shared / "cost/measured.csv").read_text().splitlines()):
        if (work := row["work"].partition("-")[0]) in ERRORS:
            speed = machine_speed(
                row["gpu_name"], row["variant"] or None, float(row["memory_gb"] or 0) or None, 1, work
            )
            runs[work, row["work"]].append(speed / float(row["value"]))
    for work, stated in ERRORS.items():
        pairs = [pair for (kind, _), speeds in runs.items() if kind == work for pair in combinations(speeds, 2)]
        factors = [max(pair) / min(pair) for pair in pairs]
        assert (statistics.median(factors), max(factors)) == pytest.approx(stated, abs=0.05)


def test_query_sorts_by_price_for_performance_and_marks_a_disk_that_is_extra(place, market):
    market(listing("t4", "T4", price=0.3), listing("h100", price=2, disk_size=900), listing("k80", "K80", price=0.1))
    assert list(place.offers(sort="price-performance")) == ["h100", "t4", "k80"]
    table = catalog("query", "--disk", "500GB..").stdout
    assert "from $0.30" in table and "from $2.00" not in table


def test_fallbacks_are_the_best_quote_of_each_cloud_with_the_chance_of_any(place):
    for hours_ago, free in [(3, False), (2, True)]:
        at, stock = now() - timedelta(hours=hours_ago), "in_stock" if free else "sold_out"
        place.publish(at, [listing("a1", price=1, stock=stock), listing("a2", price=1.5)])
        place.publish(
            at, [listing("resold", price=1.2, cloud="Acme"), listing("b", price=3, cloud="b", stock=stock)], "shop"
        )
    place.publish(now(), [listing("c", price=4, stock="unknown"), listing("d", price=5, cloud="d")], "list")
    plan = place.catalog().plan(hours=1, fallbacks=3)
    assert [quote.instance_name for quote in plan] == ["a1", "b", "c"]
    one = plan[0].chance
    assert one < plan.chance < 1 - (1 - one) ** 2
    assert "not counting 1 of unknown stock" in catalog("plan", "--hours", 1, "--fallbacks", 3).stderr
    assert "Only 4 clouds" in catalog("plan", "--hours", 1, "--fallbacks", 9).stderr


def test_a_run_file_gives_nodes_and_disk_and_the_advice_can_be_run(market, tmp_path):
    market(listing("NVIDIA H100 80GB HBM3", tier="secure", disk_price=0.73, provider_data={}), provider="runpod")
    (file := tmp_path / "my task.yml").write_text(
        "type: task\nnodes: 2\nimage: x\ncommands: [train]\nresources: {gpu: H100, disk: 100GB}"
    )
    [quote] = csv.DictReader(io.StringIO(catalog("plan", "-f", file, "--hours", 10, "--format", "csv").stdout))
    assert (quote["cost_compute"], quote["cost_disk"]) == ("40.0", "2.0")
    command = catalog("plan", "-f", file, "--hours", 10).stderr.split("`")[-2]
    assert "train" in catalog(*shlex.split(command)[1:]).stdout


@pytest.mark.parametrize("disk", ["..2TB", "1TB..2TB", "500"])
def test_the_advice_runs_whatever_form_the_disk_has_and_says_what_it_leaves_out(market, disk):
    market(listing(disk_price=0.1, network_volumes=True, volume_price=0.1))
    said = catalog("plan", "--hours", 1, "--disk", disk, "--nodes", 2, "--volume-size", 10).stderr
    assert "no launcher joins 2 machines" in said
    catalog(*shlex.split(said.split("`")[-2])[1:])


def test_the_advice_says_where_to_rent_what_no_launcher_takes(market):
    market(listing(disk_price=0.1), provider="scaleway")
    said = catalog("plan", "--hours", 1, "--disk", "2TB").stderr
    assert f"Rent the first at {load_provider('scaleway').console}" in said
    rendered = catalog(*shlex.split(said.split("`")[-2])[1:])
    assert rendered.stdout.endswith(" IMAGE\n") and "Warning" not in rendered.stderr


def test_the_advice_knows_that_a_container_runs_no_docker(market):
    market(listing(machine_kind="container"), provider="salad")
    assert "and give it the settings of" in catalog("plan", "--hours", 1).stderr


def test_a_query_for_one_size_of_disk_says_that_it_leaves_out_larger_ones(place, market):
    market(listing("chosen"), listing("large", disk_size=9000))
    assert "For at least, write --disk 2TB.." in catalog("query", "--disk", "2TB").stderr
    assert [place.catalog().query(disk=disk).notes() for disk in ("2TB..", "1TB..2TB", 9000)] == [[]] * 3


def test_each_alternative_pays_for_its_own_disk(place, market):
    market(listing("l4", "L4", disk_price=0.73), listing("h100", disk_price=0.73))
    either = [{"gpu": "L4", "disk": 100}, {"gpu": "H100", "disk": 500}]
    assert cost(place, "disk", hours=10, any_of=either) == pytest.approx({"l4": 1, "h100": 5})


@pytest.mark.parametrize(("gpu", "disk"), [("NVIDIA L4", 500), ("NVIDIA H100 80GB HBM3", 4000)])
def test_render_gives_the_disk_of_the_alternative_that_the_plan_paid_for(place, market, tmp_path, gpu, disk):
    market(listing(gpu, gpu, tier="secure", disk_price=0.73, provider_data={}), provider="runpod")
    (file := tmp_path / "task.yaml").write_text(
        "run: train\nresources:\n  image_id: docker:x\n  any_of:\n"
        "  - {accelerators: L4, disk_size: 500}\n  - {accelerators: H100, disk_size: 4000}"
    )
    result = catalog("plan", "-f", file, "--hours", 1)
    assert cells(result)[0]["TOTAL"] == f"${2 + disk / 1000:.2f}"
    assert f"disk_size: {disk}\n" in render(place.offers()[gpu], "skypilot", file=file)


def test_an_empty_plan_says_which_need_emptied_it(market):
    market(listing())
    result = catalog("plan", "--hours", 1, "--term", "3y", "--fallbacks", 2)
    assert not result.stdout and "--term 36mo removed the last 1 offer" in result.stderr


def test_an_imported_list_gives_fees_as_people_type_them_and_they_survive_a_round_trip(place, tmp_path):
    (path := tmp_path / "p.csv").write_text(
        "instance_name,price,gpu_name,gpu_count,disk_price,egress_price,billing_step,stock_count,fabric,terms\n"
        "box,$2,H100,1,$0.10,free,1 min,4,InfiniBand,3mo: 1.9; 1y: 1.5\n"
    )
    catalog("import", path, "--provider", "ours")
    path.write_text(catalog("query", "--format", "csv").stdout)
    catalog("import", path, "--provider", "ours", "--store", tmp_path / "again")
    names = ("disk_price", "egress_price", "ingress_price", "billing_step", "stock_count", "fabric", "terms")
    for store in (place.url, tmp_path / "again"):
        [offer] = catalog_json("query", "--store", store)
        assert [offer[name] for name in names] == [0.1, 0, None, 60, 4, "infiniband", {"3": 1.9, "12": 1.5}]


@pytest.mark.parametrize(
    ("column", "cell"),
    [
        ("egress_price", "-1"),
        ("stock_count", "1.5"),
        ("billing_step", "0"),
        ("terms", "cheap"),
        ("fee_details", '"{""egress"": {""tiers"": 3}}"'),
    ],
)
def test_an_imported_fee_that_cannot_be_is_refused_with_its_line(place, tmp_path, column, cell):
    (path := tmp_path / "p.csv").write_text(f"instance_name,price,gpu_name,gpu_count,{column}\nbox,2,H100,1,{cell}\n")
    assert f"line 2, {column}" in catalog("import", path, "--provider", "ours", status=2).stderr


def test_an_import_of_a_known_cloud_gets_its_table_and_show_gives_source_and_date(place, tmp_path):
    (path := tmp_path / "p.csv").write_text("instance_name,price,gpu_name,gpu_count,egress_price\nbox,2,H100,1,0.5\n")
    catalog("import", path, "--provider", "runpod")
    shown = " ".join(catalog("show", place.offers()["box"].id).stdout.split())
    assert "disk_price $0.10 a GB a month disk_price from RunPod's docs, 2026-08-20" in shown
    assert "egress_price $0.50 a GB egress_price from the imported list" in shown


def test_imported_instances_get_the_fabric_of_their_own_type(place, tmp_path):
    names = ("Standard_ND40rs_v2", "Standard_NC24rs_v3", "Standard_NC6s_v3", "Standard_NC12s_v3", "other")
    rows = [f"{name},2,V100,1,{region}" for name in names for region in ("eastus", "westus")]
    (path := tmp_path / "p.csv").write_text("\n".join(["instance_name,price,gpu_name,gpu_count,region", *rows]))
    catalog("import", path, "--provider", "azure")
    for region in ("eastus", "westus"):
        offers = place.offers(region=region)
        assert [offers[name].fabric for name in names] == ["infiniband", "rdma", "ethernet", "ethernet", None]


@pytest.mark.parametrize("zone", ["aws:us-east-1a", "gcp:us-central1-a"])
def test_data_in_a_zone_costs_what_it_does_in_the_zones_region(place, market, zone):
    market(listing())
    by_zone, by_region = (cost(place, "transfer", hours=1, data=f"{home}:2TB") for home in (zone, zone.rstrip("-a")))
    assert by_zone == by_region and by_zone["a"] > 100
