"""What the page is given. It works out ages and chances itself, at the time it is viewed."""

import math
from collections.abc import Sequence
from datetime import timedelta
from typing import Any, get_args

import pyarrow as pa

from ..catalog.api import Catalog
from ..catalog.results import Offers
from ..model.listing import Continent
from ..model.places import GROUPS, PLACES
from ..model.schema import COUNTERS
from ..model.times import to_ms

PRICE_WINDOW = timedelta(days=30)
MOST_PRICES = 48  # For one offer, spread over the window. A spot price may move every hour.

_TEXTS = (
    *("id", "provider", "cloud", "instance_name", "region", "zone", "country", "continent", "tier"),
    *("gpu_name", "gpu_variant", "stock"),
)
_NUMBERS = (
    *("price", "price_per_gpu", "gpu_count", "gpu_memory", "cpu", "memory", "spot", "network_volumes"),
    *("checked_at", "stock_checked_at", "first_seen", "stale_at"),
    *(field.name for field in COUNTERS),
)


def page_data(catalog: Catalog, offers: Offers) -> dict[str, Any]:
    """The offers keep the query's order. A column is its distinct values and each row's index into them."""
    table = offers.to_arrow(forecast=True)
    columns: dict[str, list[Any]] = {name: table[name].to_pylist() for name in _TEXTS}
    for name in _NUMBERS:
        values = table[name] if pa.types.is_floating(table[name].type) else table[name].cast(pa.int64())
        columns[name] = [_short(value, 6 if name.startswith("price") else 4) for value in values.to_pylist()]
    columns["flags"] = [" ".join(flags) for flags in table["flags"].to_pylist()]
    columns["week"] = [week and _bits(week) for week in table["week"].to_pylist()]
    return {
        "written_at": to_ms(offers.as_of),
        "sample": any(source.sample for source in offers.sources.values()),
        "count": len(table),
        "columns": {name: _coded(values) for name, values in columns.items()},
        "prices": _prices(catalog, offers),
        "prices_since": to_ms(offers.as_of - PRICE_WINDOW),
        "places": {key: sorted(codes) for key, codes in PLACES.items()},
        "continents": {name: sorted(GROUPS[name]) for name in get_args(Continent)},
        "providers": _providers(catalog, offers),
    }


def _short(value: float | None, digits: int) -> float | None:
    if value is None:
        return None
    return round(value, digits) if value % 1 else int(value)


def _coded(values: Sequence[Any]) -> dict[str, list[Any]]:
    codes: dict[Any, int] = {}
    rows = [codes.setdefault(value, len(codes)) for value in values]
    return {"values": list(codes), "rows": rows}


def _bits(week: str) -> str:
    """The hours observed and the hours in stock, as two numbers with the newest hour in the lowest bit."""
    return " ".join(hex(int(week.translate(str.maketrans(".ny", bits)), 2)) for bits in ("011", "001"))


def _prices(catalog: Catalog, offers: Offers) -> dict[str, list[tuple[int, float]]]:
    """For each repriced offer: from when it had which price."""
    import pyarrow.compute as pc

    since = offers.as_of - PRICE_WINDOW
    changes = catalog.changes(since, offers.pin).to_arrow()
    changes = changes.filter(pc.and_(pc.equal(changes["change"], "repriced"), pc.greater(changes["gpu_count"], 0)))
    steps: dict[str, list[tuple[int, float]]] = {}
    columns = changes["id"], changes["observed_at"].cast("int64"), changes["previous_price"], changes["price"]
    for offer_id, at, before, after in zip(*(column.to_pylist() for column in columns), strict=True):
        steps.setdefault(offer_id, [(to_ms(since), before)]).append((at, after))
    return {offer_id: own[: -1 : math.ceil(len(own) / MOST_PRICES)] + own[-1:] for offer_id, own in steps.items()}


def _providers(catalog: Catalog, offers: Offers) -> list[dict[str, Any]]:
    providers = []
    for health in catalog.status(list(offers.sources)):
        source = offers.sources[health.provider]
        error = source.error or source.warning or health.unreadable or health.last_error
        providers.append(
            {
                "name": health.provider,
                "checked_at": source.checked_at and to_ms(source.checked_at),
                "stale_at": source.stale_at and to_ms(source.stale_at),
                "failing": bool(source.error or health.error),
                "held": health.held,
                # The page may be shown to people who should not learn where the store is.
                "error": error and error.replace(catalog.url, "the store"),
                "error_at": health.last_error_at and to_ms(health.last_error_at),
            }
        )
    return providers
