from dataclasses import replace

import pytest

from gpuhunt_catalog.settings import Guards, Settings
from tests.support.catalogs import hour, listing


def fleet(size, **fields):
    return [listing(f"n{number}", **fields) for number in range(size)]


@pytest.mark.parametrize(
    "bad",
    [[{"price": 0}], [{"price": -1}], [{"price": float("nan")}], [{"price": float("inf")}], [{}, {"price": 2.5}]],
    ids=str,
)
def test_an_invalid_row_is_set_aside_and_is_not_absent(place, bad):
    place.publish(0, [listing("a"), listing("b")])
    outcome = place.publish(1, [listing("a"), listing("a"), *(listing("b", **fields) for fields in bad)])
    assert [skip.instance_name for skip in outcome.skipped] == ["b"]
    b = place.offers()["b"]
    assert (b.price, b.stock, b.checked_at) == (2, "in_stock", hour(0))


@pytest.mark.parametrize(("before", "after", "result"), [(20, 1, "held"), (20, 2, "published"), (9, 0, "published")])
def test_a_stock_feed_is_held_below_a_tenth_of_at_least_ten(place, before, after, result):
    place.publish(0, fleet(before))
    assert place.publish(1, fleet(after)).result == result


@pytest.mark.parametrize(("before", "after", "result"), [(20, 9, "held"), (20, 10, "published"), (19, 1, "published")])
def test_a_price_list_is_held_on_losing_over_half_of_at_least_twenty(place, before, after, result):
    place.publish(0, fleet(before, stock="unknown"), feed=False)
    assert place.publish(1, fleet(after, stock="unknown"), feed=False).result == result


def test_the_third_such_poll_in_a_row_is_believed(place):
    sizes = [20, 0, 0, 20, 0, 0, 0]
    results = [place.publish(at, fleet(size)).result for at, size in enumerate(sizes)]
    assert results == ["published", "held", "held", "published", "held", "held", "published"]


def test_failed_parts_and_stock_turning_unknown_are_no_fall(place):
    place.publish(0, {"x": fleet(20), "y": [listing("y")]})
    assert place.publish(1, {"y": [listing("y")]}, failed={"x": "HTTP 500"}).result == "published"
    assert place.publish(2, {"x": fleet(20, stock="unknown")}).result == "published"


@pytest.mark.parametrize("factor", [100, 0.3])
def test_only_force_releases_a_jump_in_prices(place, factor):
    place.publish(0, fleet(3))
    head = place.head()
    outcomes = [place.publish(at, fleet(3, price=2 * factor)) for at in range(1, 5)]
    assert {outcome.result for outcome in outcomes} == {"held"}
    assert f"by a factor of {factor}" in outcomes[0].cause
    assert (place.head(), place.store.status("acme").held) == (head, 4)
    assert place.publish(5, fleet(3, price=2 * factor), force=True).result == "published"


def test_one_outlier_or_a_dearer_mix_is_no_jump(place):
    place.publish(0, fleet(3))
    dear = [replace(each, instance_name=f"dear{each.instance_name}") for each in fleet(30, price=90)]
    assert place.publish(1, [*fleet(2), listing("n2", price=200), *dear]).result == "published"


def test_thresholds_come_from_the_configuration(place):
    place.publish(0, fleet(4))
    settings = Settings(guards=Guards(stock_share=0.9, stock_floor=2, believe_after=2))
    assert [place.publish(at, fleet(3), settings=settings).result for at in (1, 2)] == ["held", "published"]


def test_offers_that_turn_unknown_do_not_mask_a_fall_of_the_rest(place):
    place.publish(0, {"x": fleet(30), "y": fleet(6, tier="community")})
    assert place.publish(1, {"x": [], "y": fleet(6, tier="community", stock="unknown")}).result == "held"
