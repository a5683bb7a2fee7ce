"""This module turns an imported file's fields into the table that a poll holds."""

import json
from collections.abc import Callable
from dataclasses import dataclass
from functools import partial
from typing import Any

import numpy as np
import pyarrow as pa
from numpy.typing import NDArray

from ...ledger.arrays import Mask
from ...model.fees import FEE_COLUMNS
from ...model.listing import IDENTIFYING, Listing, id_of, identity_text
from ...model.poll import stored_added, stored_gpu, stored_size
from ...model.providers import cloud_key
from ...model.schema import ADDED, LISTINGS
from ...scrape import FeeTable, Provider
from ...scrape.fees import entries_for
from .cells import Row
from .rows import Fields, Indices, Rows, values_in
from .sheets import SheetColumn

_MACHINE = (
    *("instance_name", "gpu", "gpu_count", "cloud", "tier", "disk_size"),
    *("cpu_arch", "machine_kind", "shared_memory", "network_volumes"),
)
_PLACE = ("region", "country", "continent")
_FEE_KEYS = ("billed_like", "region", "currency", "network_volumes", "cloud")
_FEES = [
    added for added in ADDED if added.money or added.name in ("billing_step", "fabric", "fabric_gbps", "fee_details")
]
_STORED: dict[str, Callable[[Any], Any]] = {
    **dict.fromkeys(("region", "zone", "tier", "native_key", "cloud"), lambda text: text or None),
    **dict.fromkeys(("cpu", "memory", "disk_size"), stored_size),
    "gpu_count": lambda count: round(count or 0, 4),
    "spot": bool,
    "native_price": lambda price: price and round(price, 6),
    "stock": lambda stock: stock or "unknown",
    "flags": lambda flags: flags or "",
    "provider_data": lambda data: data or "{}",
}


@dataclass(frozen=True)
class Listings:
    """This holds the listings of a file, with the row that each listing came from."""

    table: pa.Table
    rows: Indices  # The row of the file that each comes from.
    folds: Mask  # If true, the cheapest listing with this id stands for all of them.
    times: NDArray[np.int64]  # When each was observed, or 0 if the file does not say.


def add_facts(rows: Rows, name: str, scraper: Provider, rate_of: Callable[[str], float | None]) -> None:
    """Fill in each row's missing country, machine details and fees from the scraper's built-in tables."""

    def of_machine(row: Row) -> Fields:
        facts = scraper.facts_of(Listing(price=0, **row.fields))
        return {name: fact for name, fact in facts.items() if name in _MACHINE and row.fields[name] is None}

    def of_place(row: Row) -> Fields:
        region, country, continent = (row.fields[name] for name in _PLACE)
        country = country or (scraper.country_of(region) if region else None)
        facts = scraper.facts_of(Listing(instance_name="", price=0, region=region, country=country))
        return {"country": country, "continent": continent or facts.get("continent")}

    rows.apply(of_machine, fields=_MACHINE)
    rows.apply(of_place, fields=_PLACE)
    if scraper.fees:
        _add_fees(rows, name, scraper.fees, rate_of)


def _add_fees(rows: Rows, cloud: str, table: FeeTable, rate_of: Callable[[str], float | None]) -> None:
    """Fill in fees from a scraper's table. Instances with the same entries are looked up once, to save time."""
    firsts: dict[object, str] = {}

    def billed_like(row: Row) -> Fields:
        name = row.fields["instance_name"]
        return {"billed_like": firsts.setdefault(entries_for(table, name), name)}

    rows.apply(billed_like, fields=["instance_name"])
    rows.apply(partial(_table_fees, cloud, table, rate_of), fields=(*_FEE_KEYS, *(fee.name for fee in _FEES)))


def _table_fees(cloud: str, table: FeeTable, rate_of: Callable[[str], float | None], row: Row) -> Fields:
    given = {name: value for name, value in row.fields.items() if value is not None}
    if cloud_key(given.get("cloud", cloud)) != cloud:  # The scraper's table is of its own cloud.
        return {}
    details = json.loads(given.pop("fee_details", "{}"))
    currency, given["currency"] = given["currency"], table.currency
    listing = table.filled(Listing(instance_name=given.pop("billed_like"), price=0, fee_details=details, **given))
    fees = {column.name: getattr(listing, column.name) for column in _FEES}
    if currency != table.currency:  # An offer's fees are stored in the offer's own currency.
        theirs, ours = rate_of(table.currency), rate_of(currency)
        if not (theirs and ours):  # The fees then stay unknown, which must not stop the import.
            return {}
        rate, details = theirs / ours, dict(fees["fee_details"] or {})
        for fee, column in FEE_COLUMNS.items():
            if column.endswith("_price") and column not in given and fees[column] is not None:
                fees[column] *= rate
                if tiers := details[fee].get("tiers"):
                    details[fee] = details[fee] | {"tiers": [(bound, price * rate) for bound, price in tiers]}
        fees["fee_details"] = details
    return {column.name: stored_added(column, fees[column.name]) for column in _FEES}


def to_listings(rows: Rows, provider: str, part: str) -> Listings:
    """Return the rows as listings. A row gives one offer for its `price`, and a spot offer for its `spot_price`."""
    rows.apply(lambda row: stored_gpu(row.fields["gpu"], row.fields["gpu_count"]), fields=["gpu", "gpu_count"])
    rows.apply(
        lambda row: {"provider": provider, "part": "/".join(filter(None, [part, row.fields["via"]])), "listed": True},
        fields=["via"],
    )
    price, spot_price, spot = map(rows.field, ("price", "spot_price", "spot"))
    priced, spot_priced = (_where(column, lambda price: price is not None) for column in (price, spot_price))
    priced |= _where(rows.field("stock_only"), bool)
    rows.leave_out(~priced & ~spot_priced, "with no price")
    plain, spots = np.flatnonzero(rows.kept & priced), np.flatnonzero(rows.kept & spot_priced)
    source = np.concatenate([plain, spots])
    doubled = {
        "native_price": SheetColumn(
            [*price.values, *spot_price.values],
            np.concatenate([price.codes[plain], spot_price.codes[spots] + len(price.values)]),
        ),
        "spot": SheetColumn(
            [*spot.values, True], np.concatenate([spot.codes[plain], np.full(len(spots), len(spot.values))])
        ),
    }

    flags, spot_flags = rows.field("flags"), rows.field("spot_flags")
    if any(spot_flags.values):
        codes = np.concatenate([flags.codes[plain], spot_flags.codes[spots] + len(flags.values)])
        doubled["flags"] = SheetColumn([*flags.values, *spot_flags.values], codes)

    def column(name: str) -> SheetColumn:
        return doubled.get(name) or SheetColumn(rows.field(name).values, rows.field(name).codes[source])

    times = np.array([at or 0 for at in rows.field("observed_at").values], np.int64)[column("observed_at").codes]
    arrays = {"id": _ids(provider, [column(name) for name in IDENTIFYING], len(source))}
    for field in LISTINGS:
        if field.name != "id":
            coded, convert = column(field.name), _STORED.get(field.name)
            values = list(map(convert, coded.values)) if convert else coded.values
            arrays[field.name] = pa.array(values, field.type).take(coded.codes)
    return Listings(pa.table(arrays, schema=LISTINGS), source, _where(column("folds"), bool), times)


def _where(column: SheetColumn, test: Callable[[Any], bool]) -> NDArray[np.bool_]:
    return np.array(list(map(test, column.values)), np.bool_)[column.codes]


def _ids(provider: str, identity: list[SheetColumn], length: int) -> pa.Array:
    texts = [SheetColumn([json.dumps(provider)], np.zeros(length, np.int32))]
    for name, column in zip(IDENTIFYING, identity, strict=True):
        values = [value or 0 for value in column.values] if name == "gpu_count" else column.values
        texts.append(SheetColumn(list(map(partial(identity_text, name), values)), column.codes))
    return pa.array(map(id_of, values_in(texts, np.arange(length))), pa.string(), size=length)
