"""The page's charts, in headless Chromium."""

from datetime import timedelta

import pytest

from gpuhunt_catalog.model.times import now
from gpuhunt_catalog.model.words import money
from tests.support.browser import command_words, follow, minute, readings
from tests.support.catalogs import listing
from tests.support.programs import catalog_json

pytestmark = pytest.mark.programs


def drawn_prices(page, offer, **state):
    follow(page, offer=offer.id, **state)
    return [reading.split()[0] for reading in readings(page, "prices")]


def test_the_change_is_that_of_the_chosen_span(visit, place):
    for hours, price in ((29 * 24, 4), (20 * 24, 3), (7 * 24 + 1, 2), (7 * 24 - 1, 2), (50, 2.6), (1, 2.6)):
        place.publish(now() - timedelta(hours=hours), [listing(price=price)], force=True)
    page, changes = visit(place, "view=market"), {}
    for span in ("Day", "Week", "Month"):
        page.get_by_role("button", name=span).click()
        changes[span] = page.inner_text(".change").split()[0]
        assert catalog_json(*command_words(page))[-1]["index"] == pytest.approx(100 + float(changes[span][:-1]))
    assert changes == {"Day": "0.0%", "Week": "+30.0%", "Month": "-35.0%"}


@pytest.mark.parametrize("view", ["when", "market"])
def test_a_static_page_shows_only_the_controls_that_its_charts_apply(visit, place, view):
    place.publish(now(), [listing()])
    page = visit(place, f"view={view}&gpu=H100+SXM&region=asia&count=8&in-stock=1")
    shown = page.locator("#filters :is(input, select):visible")
    assert shown.evaluate_all("fields => fields.map(field => field.value)") == ["H100", "on-demand"]
    assert page.locator("article").count() == 1 and "asia" not in page.inner_text("#command")
    page.get_by_role("link", name="Find").click()
    assert [page.input_value(field) for field in ("#gpu", "#region")] == ["H100 SXM", "asia"]


def test_every_price_of_an_offer_that_moves_often_is_drawn(visit, place):
    start, prices = now() - timedelta(days=12), [2 + number % 7 / 10 for number in range(144)]
    for number, price in enumerate(prices):
        place.publish(start + timedelta(hours=2 * number), [listing(price=price)], force=True)
    assert drawn_prices(visit(place), place.offers()["a"]) == list(map(money, prices))


def test_a_chart_has_a_gap_where_nothing_was_polled(visit, place):
    start = now() - timedelta(hours=30)
    for hours in (0, 1, 20):
        place.publish(start + timedelta(hours=hours), [listing()])
    page = visit(place, f"offer={place.offers()['a'].id}")
    spans = [[minute(start + timedelta(hours=hours)) for hours in pair] for pair in ((0, 4), (20, 23))]
    assert readings(page, "prices") == [f"$2.00 from {since} to {until}" for since, until in spans]
    assert page.get_attribute("#prices path:not(.band)", "d").count("M") == 2


def test_a_chart_has_each_hours_exchange_rate(visit, place):
    start = now() - timedelta(hours=4)
    for hours, (price, rate) in enumerate([(2, 1.1), (2, 1.2), (3, 1.2), (3, 1.25)]):
        place.publish(start + timedelta(hours=hours), [listing(price=price, currency="EUR")], rates={"EUR": rate})
    assert drawn_prices(visit(place), place.offers()["a"]) == ["$2.20", "$2.40", "$3.60", "$3.75"]


@pytest.fixture
def small_move(visit, place):
    for hours in range(50, 0, -2):
        place.publish(now() - timedelta(hours=hours), [listing(price=2 if hours > 24 else 2.003 + (hours < 3) / 50)])
    return visit(place, f"offer={place.offers()['a'].id}")


def test_a_small_move_looks_small_and_the_axis_has_dates(small_move):
    heights = small_move.evaluate(
        "['#prices path:not(.band)', '#prices svg'].map(part => document.querySelector(part).getBBox().height)"
    )
    assert heights[0] < heights[1] / 8
    yesterday = now() - timedelta(days=1)
    assert f"{yesterday:%b} {yesterday.day}" in small_move.locator("#prices .date").all_text_contents()


def test_values_are_read_by_pointer_and_by_keyboard(small_move):
    chart, said = small_move.locator("#prices"), small_move.locator("#prices figcaption")
    first, second, last = readings(small_move, "prices")
    chart.hover(position={"x": 100, "y": 50})
    assert said.inner_text() == first
    chart.press("ArrowRight")
    assert said.inner_text() == second
    chart.press("End")
    assert said.inner_text() == last
