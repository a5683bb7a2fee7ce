"""Each view's figures are the library's, on generated stores and with filters drawn from a seed."""

import random
from datetime import timedelta

import pandas as pd
import pytest

from gpuhunt_catalog.model.offer import percent
from gpuhunt_catalog.model.quote import total_label
from gpuhunt_catalog.model.times import clock_set_to, from_ms, now
from gpuhunt_catalog.model.words import dollars, money
from tests.support.browser import follow, ids, minute, readings
from tests.support.catalogs import Place, listing

pytestmark = pytest.mark.programs

PLACES = [("EU-RO-1", "RO"), ("eu-west", "IE"), ("us-1", "US"), ("jp-1", "JP"), ("far", None), (None, None)]
# Ties, exact halves, and what lies just below a round figure.
PRICES = [0.0625, 0.125, 0.3125, 0.445, 0.5625, 0.9996, 0.29999, 1, 1.005, 2, 2, 2.125, 2.675, 4, 8, 12.375, 0.0437]
CHOICES = {
    "gpu": ["H100", "H100 SXM", "A100", "L4"],
    "count": [1, 2, 8],
    "memory": [24, 41, 80],
    "region": ["europe", "eu", "US", "eu-*", "jp-1,romania", "far"],
    "provider": ["acme", "list", "shop"],
    "market": ["spot", "on-demand"],
    "in-stock": [1],
    "network-volume": [1],
}
ROWS = """rows => rows.map(row =>
  [row.dataset.id, ...["price", "each", "chance"].map(name => row.querySelector(`.${name}`).textContent),
   row.querySelector(".week small")?.textContent ?? ""])"""


def random_store(place, draw):
    for provider, feed in (("acme", True), ("list", False), ("shop", True)):
        machines = []
        for number in range(40):
            region, country = draw.choice(PLACES)
            machines.append({
                "name": f"m{number}", "flags": draw.choice([(), (), (), ("not-offered",)]),
                "gpu": draw.choice(["H100 SXM", "H100 PCIe", "A100 40GB", "A100 80GB", "L4", "Gaudi2"]),
                "gpu_count": draw.choice([0.5, 1, 1, 2, 8]), "region": region, "country": country,
                "price": draw.choice(PRICES), "spot": draw.random() < 0.3,
                "network_volumes": draw.choice([True, False, None]),
            })  # fmt: skip
        for hours in sorted([1, *draw.sample(range(2, 200), 8), *draw.sample(range(200, 1600), 2)], reverse=True):
            stocks = ["in_stock", "sold_out"] if feed else ["unknown"]
            for machine in draw.sample(machines, 5):
                machine["price"] = draw.choice(PRICES)
            rows = [listing(**machine, stock=draw.choice(stocks)) for machine in machines if draw.random() < 0.7]
            place.publish(now() - timedelta(hours=hours / 2), rows, provider, feed=feed, force=True)


def filters_of(state):
    gpu = [state.get("gpu"), "memory" in state and f"{state['memory']}GB..", state.get("count")]
    return {
        "gpu": ":".join(map(str, filter(None, gpu))) or None,
        "region": state.get("region"),
        "provider": state.get("provider"),
        "spot": state["market"] == "spot" if "market" in state else None,
        "in_stock": "in-stock" in state,
        "network_volume": "network-volume" in state,
    }


def row_of(offer):
    chance = "" if offer.chance is None else percent(offer.chance)
    week = f"{offer.hours_in_stock} of {offer.hours_observed} h" if offer.week else ""
    return [offer.id, money(offer.price), money(offer.price_per_gpu), chance, week]


def cell_of(row):
    seen = row.hours_observed if row.hours_observed is not None and str(row.hours_observed) != "<NA>" else 0
    told = f"in stock {row.hours_in_stock} of {seen} h" if seen else "stock not observed"
    return f"{row.gpu_name} in {row.provider} {row.region}: {told}, from {money(row.price_per_gpu)} per GPU"


@pytest.mark.parametrize("seed", range(3))
def test_rows_order_prices_chances_and_cells_are_the_librarys(visit, place, seed):
    draw = random.Random(seed)
    random_store(place, draw)
    at = now() + timedelta(hours=[0.5, 2, 90][seed])
    page, reader, compared = visit(place, at=at), place.catalog(), 0
    for _ in range(25):
        state = {key: draw.choice(values) for key, values in CHOICES.items() if draw.random() < 0.25}
        sort, known_as = draw.choice([("price", "price"), ("each", "price-per-gpu"), ("chance", "chance")])
        offers = reader.query(sort=known_as, as_of=at, **filters_of(state))
        follow(page, **state, sort=sort, rows=999)
        assert page.locator("tr[data-id]").evaluate_all(ROWS) == list(map(row_of, offers)), (state, sort)
        follow(page, **state, view="where")
        state.pop("in-stock", None)  # That view has no such control.
        cells = page.locator(".map a").evaluate_all("cells => cells.map(cell => cell.title)")
        with clock_set_to(at):
            assert sorted(cells) == sorted(map(cell_of, reader.regions(**filters_of(state)).itertuples())), state
        compared += len(cells)
    assert compared > 50


def price_readings(rows):
    return [
        f"{minute(row.time)}: median {money(row.median)}, {money(row.low)} to {money(row.high)} at "
        f"{row.clouds} cloud{'s' * (row.clouds != 1)}, index {row.index:.1f}"
        for row in rows[rows["clouds"] > 0].itertuples(index=False)
    ]


def stock_reading(row, span):
    words = "not observed" if pd.isna(row.available) else f"in stock {row.available:.0%} of the time"
    time = f"{row.time:%b} {row.time.day}" if span == "month" else minute(row.time)
    return f"{time}: {({0: 'sold out', 1: 'in stock'}).get(row.available, words)}"


def compare_charts(page, reader, state, span):
    """Compare the Market and When views with the library, and return the number of values that were compared."""
    since, every = {"day": (1, "1h"), "week": (7, "1h"), "month": (30, "1d")}[span]
    follow(page, **state, view="market", span=span)
    until = from_ms(page.evaluate("chartsFor(applied(readLink().chosen)).reply.until"))
    asked = {"since": until - timedelta(days=since), "until": until, "every": every, **filters_of(state)}
    prices, stock = reader.prices(**asked), reader.availability(**asked, by="gpu")
    models = "cards => cards.map(card => card.dataset.model)"
    assert sorted(page.locator("article").evaluate_all(models)) == sorted(set(prices["gpu_name"])), state
    for name, rows in prices.groupby("gpu_name"):
        assert readings(page, f"prices-{name}") == price_readings(rows), (state, span)
        if rows["compared_offers"].any():
            change = page.text_content(f"[data-model={name}] .change").partition("%")[0]
            assert float(change) == pytest.approx(rows["index"].iloc[-1] - 100, abs=0.051)
    follow(page, **state, view="when", span=span)
    assert sorted(page.locator("article").evaluate_all(models)) == sorted(set(stock["gpu_name"])), state
    for name, rows in stock.groupby("gpu_name"):
        drawn = rows if "gpu" in state and span == "week" else rows.dropna(subset="available")
        assert readings(page, f"stock-{name}") == [stock_reading(row, span) for row in drawn.itertuples()], (
            state,
            span,
        )
    if "gpu" in state and len(prices):
        lows = [f"{minute(row.time)}: {money(row.low)}" for row in prices.dropna(subset="low").itertuples()]
        assert readings(page, "lowest") == lows
    return len(prices) + len(stock)


def compare_offer_prices(page, reader, draw):
    _, spans = reader.history_tables(since="30d")
    for offer_id in draw.sample(sorted(set(spans["id"])), 6):
        follow(page, offer=offer_id)
        prices = spans.loc[spans["id"] == offer_id, "price"].dropna().map(money)
        drawn = pd.Series([reading.split()[0] for reading in readings(page, "prices")])
        assert list(drawn[drawn != drawn.shift()]) == list(prices[prices != prices.shift()])


def test_a_static_pages_charts_are_the_librarys(visit, place):
    draw = random.Random(3)
    random_store(place, draw)
    page, reader = visit(place), place.catalog()
    states = [{}, {"market": "spot"}, {"gpu": "H100"}, {"gpu": "A100", "market": "spot"}]
    assert sum(compare_charts(page, reader, state, span) for state in states for span in ("day", "week", "month")) > 500
    compare_offer_prices(page, reader, draw)


def compare_plan(page, reader, state, draw):
    job = {"hours": draw.choice([1, 72, "3d"]), "nodes": draw.choice([1, 2]), "egress": draw.choice(["", "5TB"])}
    follow(page, **state, **job, view="plan", rows=200)
    plan = reader.plan(**{name: value for name, value in job.items() if value}, **filters_of(state))
    assert ids(page) == plan.ids(), (state, job)
    assert page.locator(".total").all_text_contents() == list(map(total_label, plan))
    computes = [text.split(" · ")[0] for text in page.locator(".costs").all_text_contents()]
    assert computes == [f"Compute {dollars(quote.cost_compute)}" for quote in plan]
    return len(plan)


@pytest.mark.parametrize("kind", ["directory", "minio"])
def test_a_served_pages_views_are_the_librarys_under_any_filters(served, place, bucket, kind):
    draw, place = random.Random(kind), place if kind == "directory" else Place(bucket(kind))
    random_store(place, draw)
    page, reader, values, quotes = served(place), place.catalog(), 0, 0
    for _ in range(8):
        state = {key: draw.choice(choices) for key, choices in CHOICES.items() if draw.random() < 0.25}
        follow(page, **state, rows=999)
        assert ids(page) == reader.query(**filters_of(state)).ids()
        quotes += compare_plan(page, reader, state, draw)
        state.pop("in-stock", None)
        values += compare_charts(page, reader, state, draw.choice(["day", "week", "month"]))
    assert values > 100 and quotes > 10
    compare_offer_prices(page, reader, draw)
