import pickle
from datetime import timedelta
from itertools import pairwise

import pytest

from benchmarks.forecast import backtest
from gpuhunt_catalog import UsageError
from tests.support.catalogs import hour, listing


def by_the_formula(polls, asked_at):
    """The model of docs/format.md, in plain arithmetic."""
    flips, hours = {True: 0.0, False: 0.0}, {True: 0.0, False: 0.0}
    for (then, was), (at, state) in pairwise(polls):
        for counters in (flips, hours):
            for key in counters:
                counters[key] *= 0.5 ** ((at - then) / 24)
        hours[was] += min(at - then, 3)
        flips[was] += state != was
    up, down = ((flips[state] + 0.25) / (hours[state] + 1) for state in (False, True))
    share = up / (up + down)
    return share + (polls[-1][1] - share) * min(max(1 - up - down, 0), 1) ** (asked_at - polls[-1][0])


@pytest.mark.parametrize("later", [0, 0.5, 6, 100])
def test_chance_follows_the_formula_over_uneven_polls(place, later):
    polls = [(0, True), (1, True), (2.9, False), (12, False), (13, False), (30, True), (31.5, True)]
    for at, free in polls:
        place.publish(at, [listing()] if free else [])
    chance = place.offers(at=hour(31.5 + later))["a"].chance
    assert chance == pytest.approx(by_the_formula(polls, 31.5 + later), abs=1e-4)


def test_the_week_tells_sold_out_from_not_observed_and_slides_with_time(place):
    for at, free in [(0, True), (1, False), (4.2, True), (4.8, False), (5, False)]:
        place.publish(at, [listing()] if free else [])
    offer = place.offers(at=hour(7))["a"]
    assert (offer.week, offer.hours_in_stock, offer.hours_observed) == ("." * 160 + "yn..yn..", 2, 4)
    offer = place.offers(at=hour(169))["a"]
    assert (offer.week, offer.hours_in_stock, offer.hours_observed) == ("..yn" + "." * 164, 1, 2)


def test_an_offer_that_often_came_back_is_likelier_to_be_back_and_likelier_the_longer_one_waits(place):
    for at in range(12):
        free = {"flaps": at % 2 == 0, "gone": at == 0, "there": True}
        place.publish(
            at, [listing(name, stock="in_stock" if is_free else "sold_out") for name, is_free in free.items()]
        )
    place.publish(11, [listing("listed", stock="unknown")], "other", feed=False)
    offers = place.offers(at=hour(11))
    flaps, gone, there = (offers[name].chance_within("6h") for name in ("flaps", "gone", "there"))
    assert 0.1 < gone < 0.3 < 0.8 < flaps < there == 1
    assert 0 == offers["gone"].chance_within(0) < offers["gone"].chance_within("1h") < gone
    assert offers["listed"].chance_within("6h") is None
    assert pickle.loads(pickle.dumps(offers["gone"])).chance_within(timedelta(hours=6)) == gone
    with pytest.raises(UsageError, match="Write a number and a unit"):
        offers["gone"].chance_within("6")


@pytest.mark.parametrize("name", ["offers-by-region-hourly", "gpu-types-hourly", "provider-gpu-30min"])
def test_on_recorded_stock_chance_beats_the_last_state_and_the_odds_come_true(shared, name):
    scores = backtest(shared / f"data/history/{name}.parquet")
    assert scores.now[1].gain >= 0.15
    assert scores.now[6].gain >= 0.25
    assert 0 < scores.back[6].worst() <= 5
    assert 0 < scores.any_there.worst() <= 5
