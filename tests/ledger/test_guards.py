import re
from collections import defaultdict
from dataclasses import replace

import pyarrow as pa
import pyarrow.parquet as pq
import pytest

from gpuhunt_catalog.ledger.guards import hold
from gpuhunt_catalog.ledger.outliers import without_outliers
from gpuhunt_catalog.model.schema import OFFERS, TIME, empty
from gpuhunt_catalog.model.times import parse_time
from gpuhunt_catalog.settings import Guards, Settings
from tests.support.catalogs import hour, listing, poll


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
    dear = [replace(machine, instance_name=f"dear{machine.instance_name}") for machine in fleet(30, price=20)]
    assert place.publish(1, [*fleet(2), listing("n2", price=200), *dear]).result == "published"


def test_thresholds_come_from_the_configuration(place):
    place.publish(0, fleet(4))
    settings = Settings(guards=Guards(stock_share=0.9, stock_floor=2, believe_after=2))
    assert [place.publish(at, fleet(3), settings=settings).result for at in (1, 2)] == ["held", "published"]


def test_offers_that_turn_unknown_do_not_mask_a_fall_of_the_rest(place):
    place.publish(0, {"x": fleet(30), "y": fleet(6, tier="community")})
    assert place.publish(1, {"x": [], "y": fleet(6, tier="community", stock="unknown")}).result == "held"


@pytest.mark.parametrize(
    ("factor", "unit"), [(100, "in cents"), (1 / 60, "for a minute"), (730, "for a month"), (1 / 3600, "for a second")]
)
def test_a_first_poll_in_the_wrong_unit_is_held_and_the_unit_named(place, factor, unit):
    for at in range(4):
        outcome = place.publish(at, fleet(2, price=2.5 * factor))
        assert (outcome.result, f"may be {unit}" in outcome.cause) == ("held", True)
    assert "`catalog collect acme --force`" in outcome.cause
    assert place.publish(4, fleet(2, price=2.5)).result == "published"


def test_plausibility_goes_by_the_card_its_count_its_market_and_the_dollar(place):
    rows = [
        listing("small", "RTX 3060", price=0.05),
        listing("many", gpu_count=8, price=98),
        listing("slice", "A100", gpu_count=1 / 20, price=0.12),
        listing("spot", spot=True, price=0.15),
        listing("rupees", price=250, currency="INR"),
        listing("unheard of", "Z9000", price=900),
        listing("cpu", None, cpu=1, price=90),
    ]
    outcomes = [place.publish(0, [row], f"cloud{number}", rates={"INR": 0.011}) for number, row in enumerate(rows)]
    assert [outcome.cause for outcome in outcomes] == [None] * len(rows)


@pytest.mark.parametrize("factor", [100, 1 / 60])
def test_prices_that_were_forced_in_may_stay_and_may_come_back_to_sense(place, factor):
    def rows(times):
        return [*fleet(2, price=2 * times), *(listing(f"cpu{n}", None, price=0.1 * times) for n in range(5))]

    place.publish(0, rows(factor), force=True)
    assert [place.publish(at, rows(times)).result for at, times in ((1, factor), (2, 1), (3, factor))] == [
        "published",
        "published",
        "held",
    ]


def mixed(secure=1, community=1, part=1, size=8):
    return {
        "secure": fleet(3, tier="secure", price=2 * secure),
        "community": fleet(40, tier="community", price=2 * community),
        "east": fleet(size, tier="community", region="east", price=2 * part),
    }


@pytest.mark.parametrize("first", [True, False], ids=["first poll", "later poll"])
@pytest.mark.parametrize(("wrong", "named"), [({"secure": 100}, "tier secure"), ({"part": 100}, "part east")])
def test_each_tier_and_each_large_part_is_judged_by_itself(place, first, wrong, named):
    if not first:
        place.publish(0, mixed())
    assert f"of the {named}" in place.publish(1, mixed(**wrong)).cause


def test_a_tier_is_held_for_a_jump_to_plausible_prices_and_a_small_part_is_not(place):
    place.publish(0, mixed(size=7))
    assert "tier secure would move by a factor of 4" in place.publish(1, mixed(secure=4, size=7)).cause
    assert place.publish(2, mixed(part=4, size=7)).result == "published"


def test_one_tiers_return_to_sense_excuses_no_jump_in_another(place):
    place.publish(0, mixed(secure=100), force=True)
    assert place.publish(1, mixed(community=4, part=4)).result == "held"
    assert place.publish(2, mixed()).result == "published"


@pytest.mark.parametrize(("feed", "size", "result"), [(True, 20, "held"), (True, 19, "published"), (False, 20, "held")])
def test_a_large_part_that_empties_is_held_though_the_rest_stands(place, feed, size, result):
    rest = fleet(100, region="west")
    place.publish(0, {"west": rest, "east": fleet(size)}, feed=feed)
    assert place.publish(1, {"west": rest, "east": []}, feed=feed).result == result


def test_a_tier_that_sells_out_is_held_though_the_other_stands(place):
    rest = fleet(100, tier="community")
    place.publish(0, [*rest, *fleet(10, tier="secure")])
    assert "offers of the tier secure in stock would fall from 10 to 0" in place.publish(1, rest).cause


def test_across_a_change_of_currency_prices_are_compared_in_dollars(place):
    place.publish(0, fleet(3, price=2))
    assert "factor of 0.22" in place.publish(1, fleet(3, price=40, currency="INR"), rates={"INR": 0.011}).cause
    assert place.publish(2, fleet(3, price=180, currency="INR"), rates={"INR": 0.011}).result == "published"


@pytest.mark.parametrize(
    "bad",
    [
        {"price": 1e305},
        {"memory": float("inf")},
        {"cpu": float("nan")},
        {"disk_size": 1e300},
        {"gpu_count": float("inf")},
        {"machine_kind": "pod"},
    ],
    ids=str,
)
def test_an_absurd_value_sets_its_row_aside_and_sells_nothing_out(place, bad):
    place.publish(0, [listing("a"), listing("b")])
    assert [skip.instance_name for skip in place.publish(1, [listing("a"), listing("b", **bad)]).skipped] == ["b"]
    assert [(offer.price, offer.stock) for offer in place.offers().values()] == [(2, "in_stock")] * 2


def test_no_recorded_series_is_held_and_none_of_its_prices_is_set_aside(shared):
    polls = 0
    for path in (shared / "data/history").glob("*.parquet"):
        series = defaultdict(lambda: defaultdict(list))
        for row in pq.read_table(path).to_pylist():
            series[row["via"]][parse_time(row["observed_at"])].append(row)
        for via, by_time in series.items():
            offers, prices = empty(OFFERS), {}
            for at, rows in sorted(by_time.items()):
                parts = defaultdict(list)
                for row in rows:
                    parts[row["provider"]].append(recorded_listing(row, prices, per_gpu="30min" in path.name))
                made = poll(at, parts)
                # Every poll of a series lists all its offers, so it is its own merge.
                merged = made.listings.append_column("retired", pa.repeat(False, len(rows)))
                merged = merged.append_column("missing_since", pa.nulls(len(rows), TIME))
                held = hold(offers, merged, made, Guards(), {})
                assert held is None, (path.name, via, at)
                assert without_outliers(made, offers, Guards(), {})[1] == {}
                offers, polls = merged, polls + 1
    assert polls > 1000


def recorded_listing(row, prices, per_gpu):
    key = repr([row[name] for name in ("provider", "instance", "region", "gpu_count", "spot")])
    prices[key] = row["price"] or prices.get(key)  # It is null while sold out, and in one file always.
    model = re.search(r"[ABHL]\d{2,3}S?|RTX.?\d{4}", row["instance"].upper()) if prices[key] else None
    return listing(
        key,
        model and model[0],
        gpu_count=(1 if per_gpu else row["gpu_count"] or 1) if model else 0,
        price=prices[key] or 1,
        spot=bool(row["spot"]),
        stock="in_stock" if row["stock"] else "sold_out",
    )


def test_prices_that_were_forced_in_are_no_licence_for_the_next_jump(place):
    def rows(cpu_price):
        return [*fleet(2, price=200), *(listing(f"cpu{n}", None, price=cpu_price) for n in range(5))]

    place.publish(0, rows(0.1), force=True)
    assert place.publish(1, rows(10)).result == "held"
