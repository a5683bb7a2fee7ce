"""The column engine agrees with a naive filter, row by row."""

import math
import random
from fnmatch import fnmatch

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from gpuhunt_catalog import UsageError
from tests.support.catalogs import Place, hour, listing

CAPABILITY = {"A10": 8.6, "A100": 8.0, "H100": 9.0}
PLACES = [("EU-RO-1", "RO"), ("EUR-IS-1", "IS"), ("US-CA-2", "US"), ("CA-MTL-1", "CA"), (None, None), ("earth", None)]
GROUPS = {"eu": {"RO"}, "europe": {"RO", "IS"}, "ca": {"CA"}, "iceland": {"IS"}}
AT = hour(801)


@pytest.fixture(scope="module")
def made(tmp_path_factory):
    place, pick = Place(tmp_path_factory.mktemp("store")), random.Random(7).choice
    for provider in ("acme", "zeta"):
        rows = []
        for number in range(200):
            gpu, (region, country) = (
                pick([None, "A10", "A100", "A100 80GB", "H100 SXM", "H100 NVL", "MI300X"]),
                pick(PLACES),
            )
            rows.append(
                listing(
                    f"n{number}", gpu, gpu_count=pick([0.5, 1, 2, 8]) if gpu else 0, region=region, country=country,
                    price=pick([0.5, 1, 2, 4, 8]), currency=pick(["USD", "EUR"]), spot=pick([True, False]),
                    cpu=pick([None, 2, 8]), memory=pick([None, 8, 80]), disk_size=pick([None, 8, 80]),
                    tier=pick([None, "secure", "community"]), network_volumes=pick([None, True, False]),
                    stock=pick(["in_stock", "sold_out", "unknown"]), shared_memory=pick([None, True, False]),
                )
            )  # fmt: skip
        for at, size in ((0, 200), (1, 180), (798, 150), (799, 170)):
            place.publish(at, rows[:size], provider, rates={"EUR": 1.25 if provider == "acme" else 2})
    catalog = place.catalog()
    return catalog, list(catalog.query(gpu="0..", include_retired=True, at=AT))


def ranges(*ends):
    end = st.sampled_from(ends)
    return st.one_of(
        end.map(lambda n: (n, n)), end.map(lambda n: (n, math.inf)), st.tuples(end, end).map(sorted).map(tuple)
    )


def spelled(bounds, unit=""):
    low, high = bounds
    return f"{low}{unit}" if low == high else f"{low}{unit}..{'' if high == math.inf else f'{high}{unit}'}"


def within(value, bounds):
    return value is not None and bounds[0] <= value <= bounds[1]


def in_place(offer, name):
    return offer.country in GROUPS.get(name, ()) or fnmatch((offer.region or "").lower(), name)


NAIVE = {
    "names": (st.lists(st.sampled_from(["A10", "A100", "H100"]), min_size=1, max_size=2), lambda o, v: o.gpu_name in v),
    "count": (ranges(0.5, 1, 2, 8), lambda o, v: within(o.gpu_count, v)),
    "vram": (ranges(24, 80, 94), lambda o, v: within(o.gpu_memory, v)),
    "region": (
        st.lists(st.sampled_from([*GROUPS, "eu*", "earth", "*-1"]), min_size=1, max_size=2),
        lambda o, v: any(in_place(o, name) for name in v),
    ),
    "provider": (st.sampled_from(["acme", "zeta"]), lambda o, v: o.provider == v),
    "cpu": (ranges(2, 8), lambda o, v: within(o.cpu, v)),
    "memory": (ranges(8, 80), lambda o, v: within(o.memory, v)),
    "disk": (ranges(8, 80), lambda o, v: o.disk_size is None or within(o.disk_size, v)),
    "total_gpu_memory": (ranges(40, 160), lambda o, v: within(o.gpu_memory and o.gpu_memory * max(o.gpu_count, 1), v)),
    "compute_capability": (st.sampled_from([8.0, 8.6, 9.0]), lambda o, v: CAPABILITY.get(o.gpu_name, 0) >= v),
    "max_price": (st.sampled_from([1, 2.5, 4]), lambda o, v: o.price <= v),
    "spot": (st.booleans(), lambda o, v: o.spot == v),
    "tier": (st.sampled_from(["secure", "community"]), lambda o, v: o.tier == v),
    "network_volume": (st.booleans(), lambda o, v: not v or o.network_volumes),
    "shm_size": (st.sampled_from([8, 16]), lambda o, v: o.shared_memory and (o.memory or 0) >= v),
    "in_stock": (st.booleans(), lambda o, v: not v or o.stock == "in_stock"),
    "min_chance": (st.sampled_from([0, 0.5, 0.7]), lambda o, v: o.chance is not None and o.chance >= v),
}
SORT_KEYS = {
    "price": lambda o: (o.retired, o.stock == "sold_out", o.price),
    "price-per-gpu": lambda o: (o.retired, o.stock == "sold_out", o.price_per_gpu),
    "chance": lambda o: (1 if o.chance is None else -o.chance, o.retired, o.stock == "sold_out", o.price),
}


@settings(max_examples=250)
@given(st.data(), st.lists(st.sampled_from(list(NAIVE)), max_size=4), st.booleans(), st.sampled_from(list(SORT_KEYS)))
def test_the_engine_agrees_with_a_naive_filter(made, data, names, retired, sort):
    catalog, everything = made
    drawn = {name: data.draw(NAIVE[name][0]) for name in names}
    expected = [
        offer
        for offer in everything
        if offer.gpu_count
        and (retired or not offer.retired)
        and all(NAIVE[name][1](offer, v) for name, v in drawn.items())
    ]
    filters = {name: spelled(v, "GB" * (name == "vram")) if isinstance(v, tuple) else v for name, v in drawn.items()}
    gpu = [",".join(filters.pop("names", [])), filters.pop("vram", ""), filters.pop("count", "")]
    found = list(
        catalog.query(gpu=":".join(filter(None, gpu)) or None, include_retired=retired, sort=sort, at=AT, **filters)
    )
    assert set(found) == set(expected)
    assert list(map(SORT_KEYS[sort], found)) == sorted(map(SORT_KEYS[sort], expected))


def test_machine_kind_takes_any_spelling_and_counts_the_unknown(place):
    place.publish(0, [listing(str(kind), machine_kind=kind) for kind in ("vm", "container", "bare_metal", None)])
    assert sorted(place.offers(machine_kind="VM,bare-metal")) == ["bare_metal", "vm"]
    assert "For 1 of them the kind of machine is unknown" in place.catalog().query(machine_kind="vm").explain()
    with pytest.raises(UsageError, match="Did you mean container"):
        place.offers(machine_kind="containr")


def test_an_offer_with_only_a_continent_is_found_by_that_and_by_no_smaller_place(place):
    place.publish(0, [listing(name, region=None, country=None, continent=name) for name in ("europe", "south-america")])
    found = {name: list(place.offers(region=name)) for name in ("europe", "americas", "eu", "norway")}
    assert found == {"europe": ["europe"], "americas": ["south-america"], "eu": [], "norway": []}
