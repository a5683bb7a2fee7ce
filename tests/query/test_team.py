"""A team's policy, its own prices and its own lists."""

import json
from datetime import timedelta

import pandas as pd
import pytest

from gpuhunt_catalog import NotFoundError, UsageError, render
from gpuhunt_catalog.model.times import now
from tests.support.catalogs import listing
from tests.support.programs import catalog, catalog_json

POLICY = '[policy]\nexclude = "vastai"\nany_of = [{ region = "europe" }, { provider = "aws", max_price = 60 }]\n'


@pytest.fixture
def market(place):
    virginia = {"gpu_count": 8, "region": "us-east-1", "country": "US", "egress_price": 0.09}
    aws = [listing("p5.48xlarge", price=56, **virginia), listing("spot", price=30, spot=True, **virginia)]
    place.publish(now(), [*aws, listing("p5e.48xlarge", price=64, **virginia | {"region": "us-west-2"})], "aws")
    place.publish(now(), [listing("ro", price=3), listing("us", price=2, country="US", region="US-1")])
    place.publish(now(), [listing("host", price=1)], "vastai")
    return place


def names(rows):
    return {row["instance_name"] for row in rows}


@pytest.mark.parametrize("command", ["query", "plan --hours 1 --spot --on-demand", "query --include-retired"])
def test_a_policy_binds_every_answer(market, configure, command):
    configure(POLICY)
    assert names(catalog_json(*command.split())) == {"ro", "p5.48xlarge", "spot"}


def test_no_option_or_run_file_widens_a_policy_and_the_explanation_names_it(market, configure, tmp_path):
    configure(POLICY)
    (task := tmp_path / "task.yaml").write_text("resources:\n  any_of: [{infra: vast}]\n  accelerators: H100")
    for words in (["--provider", "vastai"], ["--region", "US-1"], ["-f", task]):
        result = catalog("query", *words)
        assert result.stdout == "" and "configuration's [policy]" in result.stderr


def test_a_policy_binds_an_offer_by_its_id_the_history_and_the_page(market, configure, tmp_path):
    forbidden = market.offers()["host"].id
    configure(POLICY)
    with pytest.raises(NotFoundError, match="policy"):
        market.catalog().get(forbidden)
    assert not names(catalog_json("history")) & {"host", "us"}
    catalog("site", tmp_path / "site")
    assert forbidden not in (tmp_path / "site/index.html").read_text()


def test_a_policy_binds_the_watches(market, configure):
    configure(POLICY + '[watches.w]\ngpu = "H100:1"')
    told = catalog("watch", "--once").stdout
    assert "acme EU-RO-1" in told and "vastai" not in told


@pytest.mark.parametrize(
    ("policy", "message"),
    [('regoin = "eu"', "Did you mean region?"), ('region = "eurpe"', "europe"), ("provider = []", "empty list")],
)
def test_a_wrong_policy_is_an_error_that_names_it(market, configure, policy, message):
    configure(f"[policy]\n{policy}")
    with pytest.raises(UsageError, match=rf"\[policy\].*{message}"):
        market.catalog().query()


def test_a_misspelt_exclusion_in_a_policy_is_pointed_out(market, configure):
    configure('[policy]\nexclude = "vastia"')
    assert "Did you mean vastai?" in catalog("query").stderr


def test_a_discount_counts_in_filters_and_order_and_not_on_spot(market, configure):
    configure("[discounts]\naws = 0.5")
    found = market.catalog().query(provider="aws", max_price=31)
    assert [(offer.price, offer.list_price, offer.price_per_gpu) for offer in found] == [(28, 56, 3.5), (30, 30, 3.75)]
    assert [change.price for change in market.catalog().changes(instance="p5.*", max_price=31)] == [28]
    assert market.catalog().timelines(found[0].id)["aws"][0].price == 28


def test_the_first_rule_that_fits_counts_and_the_offer_keeps_its_fees_and_launch(market, configure):
    listed = render(market.offers()["p5.48xlarge"], "dstack", image="a")
    configure(
        '[discounts]\naws = 0.25\n[[prices]]\nprovider = "aws"\ninstance = "P5*"\nregion = "us-east-*"\nprice = 20'
    )
    plan = market.catalog().plan(hours=10, egress=100, provider="aws")
    assert [quote.total for quote in plan] == [209, 489]
    assert render(plan[0], "dstack", image="a") == listed


def test_the_market_and_the_feeds_stay_at_list_prices(market, configure, tmp_path):
    configure("[discounts]\naws = 0.5")
    assert catalog_json("prices", "--provider", "aws")[-1]["median"] == 7
    catalog("export", "history", tmp_path / "tables", "--instance", "p5.48xlarge")
    assert pd.read_parquet(tmp_path / "tables/offers.parquet").price.tolist() == [56]


@pytest.mark.parametrize(
    ("rule", "message"),
    [("price = 1", "needs the instance"), ("", "either a price or a discount"), ("discount = 20", "share from 0 to 1")],
)
def test_a_wrong_price_rule_is_named(market, configure, rule, message):
    configure(f'[[prices]]\nprovider = "aws"\n{rule}')
    assert message in catalog("query", status=2).stderr


@pytest.fixture
def bring(place, tmp_path):
    def run(rows, *words, provider="lab"):
        (tmp_path / "list.csv").write_text("instance_name,gpu_name,gpu_count,price,stock,region,currency\n" + rows)
        catalog("import", tmp_path / "list.csv", "--provider", provider, *words)

    return run


def test_an_own_list_may_be_free_never_goes_stale_and_is_no_part_of_the_market(market, bring):
    bring("dgx,H100,8,0,in_stock,,\nbox,H100,1,0.01,in_stock,,\n", "--own", "--observed-at", "400d")
    quote = market.catalog().plan(hours=5)[0]
    assert (quote.instance_name, quote.total, quote.stale, quote.chance) == ("dgx", 0, False, 1)
    assert catalog_json("prices")[-1]["low"] == 1
    assert "$0.00" in catalog("plan", "--hours", 1).stdout
    catalog("status", "--max-age", "1h")


def test_the_next_import_replaces_an_own_list_and_keeps_it_own(place, bring):
    bring("dgx,H100,8,0,,,\nbox,H100,1,free,,,\n", "--own", "--observed-at", "1h")
    bring("dgx,H100,8,0,,,\n")
    assert list(place.offers()) == ["dgx"]
    assert not place.catalog().query(as_of=now() + timedelta(days=999))[0].stale


def test_a_deal_belongs_to_its_cloud_and_in_euros_keeps_the_clouds_fees(place, bring, configure):
    configure("[rates]\nEUR = 1.25")
    bring("p5.48xlarge,H100,8,24,,us-east-1,EUR\n", provider="aws-deal")
    [quote] = place.catalog().plan(cloud="aws", hours=1, egress=20_100)
    assert (quote.price, quote.egress_price, quote.fabric) == (30, 0.09, "efa")
    assert quote.cost_egress == pytest.approx(10_240 * 0.09 + 9_760 * 0.085)
    assert json.loads(quote.to_json())["cloud"] == "aws"


def test_a_policys_price_limit_binds_the_change_feed(market, configure):
    configure("[policy]\nmax_price = 2.5")
    assert {change.instance_name for change in market.catalog().changes()} == {"us", "host"}


PRICED_ALTERNATIVES = [{"provider": "aws", "max_price": 60}, {"provider": "acme", "max_price": 2.5}]


@pytest.fixture(params=["in the policy", "in the question"])
def priced_alternatives(request, configure):
    if request.param == "in the question":
        return {"any_of": PRICED_ALTERNATIVES}
    configure('[policy]\nany_of = [{ provider = "aws", max_price = 60 }, { provider = "acme", max_price = 2.5 }]')
    return {}


def test_each_alternatives_price_limit_binds_the_change_feed(market, priced_alternatives):
    market.publish(now(), [listing("ro", price=3.5), listing("us", price=4, country="US", region="US-1")])
    changes = market.catalog().changes(**priced_alternatives)
    expected = [("p5.48xlarge", 56), ("spot", 30), ("us", 2), ("us", 4)]  # The last change takes it past the limit.
    assert sorted((change.instance_name, change.price) for change in changes) == expected


def test_each_alternatives_price_limit_binds_the_past(market, priced_alternatives):
    market.publish(now(), [listing("ro", price=2.25), listing("us", price=4, country="US", region="US-1")])
    spans = market.catalog().past(advice=False, **priced_alternatives).spans()
    assert sorted(spans["price"]) == [2, 2.25, 30, 56]


def test_an_alternatives_price_limit_binds_the_changes_of_one_offer(place, configure):
    for price in (3.5, 3, 2.4):
        place.publish(now(), [listing(price=price)])
    configure('[policy]\nany_of = [{ provider = "aws" }, { max_price = 2.5 }]')
    reader = place.catalog()
    assert [change.price for change in reader.changes(id=reader.query()[0].id)] == [2.4]


def test_an_alternative_may_ask_for_changes_of_what_is_in_stock(place):
    place.publish(now(), [listing("there"), listing("gone", stock="sold_out"), listing("any", stock="sold_out")])
    changes = place.catalog().changes(any_of=[{"in_stock": True}, {"instance": "any"}])
    assert {change.instance_name for change in changes} == {"there", "any"}


def test_an_alternative_for_free_offers_lets_no_priced_change_pass(market):
    changes = market.catalog().changes(any_of=[{"max_price": 0}, {"provider": "vastai"}])
    assert [change.instance_name for change in changes] == ["host"]


def test_the_past_tests_an_alternative_on_what_the_offer_was_at_the_time(place):
    place.publish(now() - timedelta(hours=2), [listing(price=2, cpu=32)])
    place.publish(now() - timedelta(hours=1), [listing(price=2.1, cpu=8)])

    def prices(*alternatives):
        return place.catalog().past(any_of=alternatives).spans()["price"].tolist()

    assert prices({"cpu": "16..", "max_price": 100}) == [2]
    assert prices({"cpu": "16..", "max_price": 1}, {"cpu": "..8", "max_price": 5}) == [2.1]


@pytest.mark.parametrize("limit", ["max_price = 30", 'any_of = [{ provider = "aws", max_price = 30 }]'])
def test_the_past_holds_the_teams_own_price_to_the_policys_limit_and_shows_the_list_price(market, configure, limit):
    configure(f"[discounts]\naws = 0.5\n[policy]\n{limit}")
    assert market.catalog().past(provider="aws").spans()["price"].tolist() == [56]


def test_a_policys_filter_on_stock_binds_the_changes_and_the_past(place, configure):
    place.publish(now(), [listing("cheap", price=1), listing("dear", price=9, stock="sold_out")])
    configure("[policy]\nany_of = [{ in_stock = true }, { max_price = 2 }]")
    assert [change.price for change in place.catalog().changes()] == [1]
    assert place.catalog().past().spans()["price"].tolist() == [1]


def test_a_policy_of_offers_in_stock_still_tells_that_one_has_gone(place, configure):
    place.publish(now() - timedelta(hours=2), [listing("stays"), listing("goes")])
    cursor = place.catalog().query().pin
    place.publish(now(), [listing("stays")])
    everything = [change.change for change in place.catalog().changes(cursor)]
    configure("[policy]\nin_stock = true")
    assert [change.change for change in place.catalog().changes(cursor)] == everything != []


def test_a_timeline_refuses_an_alternatives_price_limit(market):
    with pytest.raises(UsageError, match="Leave out --max-price"):
        market.catalog().timelines(any_of=PRICED_ALTERNATIVES)


@pytest.mark.parametrize("filters", [{"min_chance": 0.5}, {"any_of": [{"min_chance": 0.5}]}])
def test_the_past_refuses_a_chance(market, filters):
    with pytest.raises(UsageError, match="says nothing of the past"):
        market.catalog().past(**filters)


def test_a_misspelt_provider_in_the_policy_is_refused(market, configure):
    configure('[policy]\nexclude = ["vastaii"]')
    assert "Did you mean vastai?" in catalog("query", "--provider", "vastai", status=2).stderr


def test_one_price_for_machines_of_several_sizes_is_refused(place, configure):
    place.publish(now(), [listing(gpu_count=count, price=2 * count) for count in (1, 4)])
    configure('[[prices]]\nprovider = "acme"\ninstance = "a"\nprice = 1.0')
    assert "Give it a gpu_count" in catalog("query", status=2).stderr
