"""This module turns stored columns into the fields of an `Offer`."""

import json
from collections.abc import Mapping, Sequence
from dataclasses import fields
from functools import partial
from typing import Any, TypeVar

import pyarrow as pa

from ...model.offer import FrozenDict, Offer, details_in_usd, terms_in_usd
from ...model.schema import ADDED
from ...model.times import from_ms
from ...query.columns import Columns, Rows

AnyOffer = TypeVar("AnyOffer", bound=Offer)

FIELDS = tuple(field.name for field in fields(Offer))
TEXTS = (
    *("id", "provider", "cloud", "instance_name", "native_key", "region", "zone", "country", "tier", "currency"),
    *("gpu_name", "gpu_variant", "gpu_vendor", "cpu_arch", "stock"),
    *(column.name for column in ADDED if column.type == pa.string() and not column.mapping),
)
AMOUNTS = (
    *("gpu_count", "gpu_memory", "cpu", "memory", "disk_size"),
    *(column.name for column in ADDED if column.type == pa.float64() and not column.money),
)
FEES = tuple(column.name for column in ADDED if column.money)
PRICES = ("price", "price_per_gpu", "native_price", "list_price")
BOOLEANS = ("spot", "network_volumes", "shared_memory", "retired")
TIMES = ("first_seen", "last_in_stock", "checked_at")
HOURLY_FIELDS = tuple(name for name in FIELDS if name not in ("chance", "stale", "reported", "fit"))

_NO_DATA = FrozenDict()


def static_values(columns: Columns, versions: Sequence[str | None], rows: Rows) -> dict[str, Sequence[Any]]:
    """Return, for these rows, the fields that do not depend on the time of the question."""
    texts = partial(columns.texts_at, rows=rows)

    def numbers(name: str) -> list[float]:
        return columns.number(name)[rows].tolist()  # type: ignore[no-any-return]

    # NaN is the one value that differs from itself.
    values: dict[str, Sequence[Any]] = {name: texts(name) for name in TEXTS}
    values |= {name: [v if v == v else None for v in numbers(name)] for name in PRICES}
    values |= {name: [None if v != v else v if v % 1 else int(v) for v in numbers(name)] for name in AMOUNTS}
    values |= {name: [v == 1 if v == v else None for v in numbers(name)] for name in BOOLEANS}
    rates = numbers("rate")
    for name in FEES:
        values[name] = [round(v * rate, 9) if v == v else None for v, rate in zip(numbers(name), rates, strict=True)]
    for name in TIMES:
        times = {ms: from_ms(ms) for ms in set(numbers(name)) if ms == ms}
        values[name] = list(map(times.get, numbers(name)))
    return values | {
        "terms": [
            terms_in_usd(terms, rate * (1 - discount))
            for terms, rate, discount in zip(texts("terms"), rates, numbers("discount"), strict=True)
        ],
        "fee_details": list(map(details_in_usd, texts("fee_details"), rates)),
        "flags": [tuple(flags.split()) for flags in texts("flags")],
        "provider_data": [
            _NO_DATA if data == "{}" else FrozenDict(json.loads(data)) for data in texts("provider_data")
        ],
        "live": [live == 1 for live in numbers("live")],
        "version": [versions[table] for table in columns.table_of_row[rows].tolist()],
    }


def build_offers(kind: type[AnyOffer], values: Mapping[str, Sequence[Any]]) -> list[AnyOffer]:
    """Build one offer or quote for each row of these columns."""
    # The offers are filled one field at a time, since a frozen class's `__init__` would take as long as the query.
    offers = [object.__new__(kind) for _ in values["id"]]
    for name, column in values.items():
        list(map(getattr(kind, name).__set__, offers, column))
    return offers
