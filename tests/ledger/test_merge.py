from dataclasses import replace

import pytest

from gpuhunt_catalog.model.poll import Part, Skip
from gpuhunt_catalog.publish.submit import submit
from gpuhunt_catalog.settings import Settings
from tests.support.catalogs import Place, hour, listing, poll

A, B = listing("a"), listing("b")
PRICED_A, PRICED_B = listing("a", stock="unknown"), listing("b", stock="unknown")
DAY = 24


def test_absence_from_a_stock_feed_is_a_sell_out(place):
    place.publish(0, [A, B])
    place.publish(1, [A])
    b = place.offers()["b"]
    assert (b.stock, b.last_in_stock, b.checked_at, b.first_seen) == ("sold_out", hour(0), hour(1), hour(0))


@pytest.mark.parametrize(("failed", "days"), [({"y": "HTTP 500"}, 90), ({}, 29)], ids=["failed", "unasked"])
def test_failed_part_keeps_its_offers_in_stock(place, failed, days):
    place.publish(0, {"x": [A], "y": [B]})
    place.publish(days * DAY, {"x": [A]}, failed=failed)
    a, b = place.offers()["a"], place.offers()["b"]
    assert (a.checked_at, b.checked_at, b.stock) == (hour(days * DAY), hour(0), "in_stock")


def test_offers_of_a_part_unasked_for_30_days_retire_without_selling_out(place):
    place.publish(0, {"x": [A], "y": [B]})
    place.publish(30 * DAY, {"x": [A]})
    b = place.offers(include_retired=True)["b"]
    assert (b.retired, b.stock, b.checked_at) == (True, "in_stock", hour(0))


def test_a_stock_feeds_offer_retires_after_30_days_and_can_return(place):
    place.publish(0, [A, B])
    for at in (1, 30 * DAY):
        # Carrying today's price does not count as being listed.
        place.publish(at, [A, replace(B, listed=False, stock="sold_out", price=2.5)])
    assert place.offers()["b"].price == 2.5
    place.publish(30 * DAY + 1, [A])
    assert "b" not in place.offers()
    retired = place.offers(include_retired=True)["b"]
    assert place.catalog().get(retired.id[:6]).retired
    place.publish(40 * DAY, [A, replace(B, price=2.5)])
    assert [kind for _, kind in place.changes(id=retired.id)] == [
        *("added", "repriced", "sold_out", "retired", "returned", "in_stock")
    ]


def test_an_offer_that_is_listed_as_sold_out_never_retires(place):
    for at in (0, 1, 100 * DAY):
        place.publish(at, [replace(A, stock="sold_out")])
    assert not place.offers()["a"].retired


def test_an_unlisted_row_adds_no_offer(place):
    place.publish(0, [A, replace(B, listed=False)])
    assert list(place.offers()) == ["a"]


@pytest.mark.parametrize(("polls", "retired"), [((1, 2, 3, 48), False), ((1, 500), False), ((1, 2, 49), True)])
def test_a_price_list_retires_only_after_48_hours_and_3_polls(place, polls, retired):
    place.publish(0, [PRICED_A, PRICED_B], feed=False)
    for at in polls:
        place.publish(at, [PRICED_A], feed=False)
    b = place.offers(include_retired=True)["b"]
    assert (b.retired, b.stock, b.checked_at, b.chance, b.week) == (retired, "unknown", hour(0), None, None)


def test_a_row_that_a_price_list_loses_and_brings_back_shows_no_change(place):
    for at, listings in enumerate([[PRICED_A, PRICED_B], [PRICED_A], [PRICED_A, PRICED_B]] * 3):
        place.publish(at * DAY, listings, feed=False)
    assert {kind for _, kind in place.changes()} == {"added"}


def test_a_part_that_the_provider_vouches_for_is_confirmed_without_rows(place):
    place.publish(0, [PRICED_A], feed=False)
    for at in (DAY, 2 * DAY, 9 * DAY):
        submit(place.store, replace(poll(at, []), parts={"all": Part(False, unchanged=True)}), Settings())
    assert place.offers()["a"].checked_at == hour(9 * DAY)


@pytest.mark.parametrize(
    ("skip", "spared"),
    [(Skip("all", "", "a"), "a"), (Skip("*", "", "a"), "a"), (Skip("all", ""), "ab"), (Skip("other", "", "a"), "")],
)
def test_a_skipped_record_spares_the_offers_that_it_may_be(place, skip, spared):
    place.publish(0, [A, B])
    place.publish(1, [], skipped=[skip])
    expected = {name: ("in_stock", hour(0)) if name in spared else ("sold_out", hour(1)) for name in "ab"}
    assert {name: (offer.stock, offer.checked_at) for name, offer in place.offers().items()} == expected


def test_drift_is_kept_and_not_shown(place):
    place.publish(0, [replace(A, cpu=8, memory=8)])
    place.publish(1, [replace(A, cpu=9, memory=8, provider_data={"free": 3})], drifts=["cpu"])
    place.publish(2, [replace(A, cpu=10, memory=9, country="DE")], drifts=["cpu"])
    assert [(c.change, c.fields) for c in place.catalog().changes()] == [("added", None), ("changed", "memory country")]
    assert place.offers(at=hour(1))["a"].cpu == 9


def test_a_move_in_the_exchange_rate_is_no_repricing(place):
    for at, rate in enumerate((1.1, 1.2)):
        place.publish(at, [replace(A, currency="EUR", price=10)], rates={"EUR": rate})
    assert place.changes() == [("a", "added")]
    assert [place.offers(at=hour(at))["a"].price for at in (0, 1)] == [11, 12]
    assert place.catalog().changes()[0].price == 11


def test_a_poll_no_newer_than_the_head_is_superseded(place):
    place.publish(1, [A])
    outcomes = [place.publish(at, [B]) for at in (0, 1)]
    assert [(outcome.result, outcome.error) for outcome in outcomes] == [("superseded", None)] * 2
    assert list(place.offers()) == ["a"]


def test_zero_sizes_are_unknown_and_a_slice_has_its_share_of_memory(place):
    place.publish(0, [listing("a", "A10", gpu_count=1 / 6, cpu=0, memory=-1, price=0.6)])
    a = place.offers()["a"]
    assert (a.cpu, a.memory, a.gpu_count, a.gpu_memory, round(a.price_per_gpu, 2)) == (None, None, 0.1667, 4, 3.6)


def test_a_retired_offer_ignores_a_row_that_the_reply_did_not_name(place):
    for at, rows in ((0, [listing()]), (1, []), (721, [])):
        place.publish(at, rows)
    place.publish(722, [listing(price=3, stock="sold_out", listed=False)])
    offer = place.offers(include_retired=True)["a"]
    assert (offer.retired, offer.price, offer.checked_at) == (True, 2, hour(721))


def test_an_unchanged_part_vouches_only_for_the_rows_that_were_confirmed(place):
    rows = [listing(name, stock="unknown") for name in ("kept", "skipped", "lost")]
    place.publish(0, rows, feed=False)
    place.publish(1, rows[:1], feed=False, skipped=[Skip("all", "unreadable", "skipped")])
    submit(place.store, replace(poll(2, []), parts={"all": Part(stock_feed=False, unchanged=True)}), Settings())
    assert {name: offer.checked_at for name, offer in place.offers().items()} == {
        "kept": hour(2),
        "skipped": hour(0),
        "lost": hour(0),
    }


def test_a_commit_in_small_pieces_gives_the_same_catalog(tmp_path, monkeypatch):
    def catalog_of(name):
        place = Place(tmp_path / name)
        for at in range(3):
            rows = [
                listing(f"m{n}", price=2 + (n == at), stock=["sold_out", "in_stock"][(n + at) % 2])
                for n in range(at, 30)
            ]
            place.publish(at, rows)
        return place.store.offers(place.head())

    whole = catalog_of("whole")
    for name in ("store.parquet._GROUP_ROWS", "store.parquet._SHARED_ROWS", "ledger.arrays._HASHED_AT_ONCE"):
        monkeypatch.setattr(f"gpuhunt_catalog.{name}", 7)
    assert catalog_of("pieces").to_pylist() == whole.to_pylist()
