"""This module defines a poll: what one scraper or import saw at one time, in parts that succeed or fail whole."""

import json
import uuid
from collections.abc import Iterable, Mapping, Sequence
from dataclasses import dataclass, field
from datetime import datetime
from functools import cache
from typing import Any

import pyarrow as pa

from .fees import checked_details
from .gpus import Gpu
from .listing import Listing, offer_id
from .schema import ADDED, LISTINGS, Added
from .versions import MadeBy

IMPORT_PART = "import"
ANY_PART = "*"
WHOLE_POLL = "poll"  # A failure outside any part is recorded under this name.


@dataclass(frozen=True)
class Part:
    """A part is a piece of a poll, such as one region, that is complete or fails as a whole."""

    stock_feed: bool  # If true, an offer that the part lacks is sold out. If false, the part is a price list.
    unchanged: bool = False  # The provider says that the part is as it was at the last poll, so it holds no rows.
    stamp: str | None = None


@dataclass(frozen=True)
class Skip:
    """A skip is a record that could not be used. The offers that it may stand for do not count as absent."""

    part: str
    reason: str
    instance_name: str | None = None  # If the name is None, the record may stand for any offer of the part.
    id: str | None = None  # If set, the record stands for this one offer.


@dataclass(frozen=True)
class Poll:
    """A poll holds what one scraper or import saw of one provider at one time."""

    provider: str
    observed_at: datetime
    listings: pa.Table  # The table has only the rows of complete parts.
    parts: Mapping[str, Part]
    failed: Mapping[str, str] = field(default_factory=dict)  # This maps each failed part to the cause.
    skipped: Sequence[Skip] = ()
    notes: Sequence[str] = ()  # These tell the summary what was left out on purpose.
    rates: Mapping[str, float] = field(default_factory=dict)  # USD for one unit of a currency.
    drifts: Sequence[str] = ()  # Changes to these columns are logged, but are not shown.
    source: MadeBy = "poll"
    id: str = field(default_factory=lambda: uuid.uuid4().hex)


def listings_table(provider: str, part: str, listings: Iterable[Listing]) -> pa.Table:
    """Return one part's listings as a table in the stored form."""
    listings = list(listings)
    # Most listings share one of a few long mappings of fees, and each of those is written out once.
    shared = {id(listing.fee_details): listing.fee_details for listing in listings}
    texts = {key: stored_json_column(checked_details(details or {})) for key, details in shared.items()}
    rows = [_row(provider, part, listing) | {"fee_details": texts[id(listing.fee_details)]} for listing in listings]
    return pa.Table.from_pylist(rows, schema=LISTINGS)


def _row(provider: str, part: str, listing: Listing) -> dict[str, Any]:
    return {
        "id": offer_id(provider, listing),
        "provider": provider,
        "instance_name": listing.instance_name,
        "gpu_count": round(listing.gpu_count, 4),
        "region": listing.region or None,
        "zone": listing.zone or None,
        "tier": listing.tier or None,
        "spot": listing.spot,
        "native_key": listing.native_key or None,
        "part": part,
        "native_price": round(listing.price, 6),
        "currency": listing.currency.upper(),
        "stock": listing.stock,
        **stored_gpu(listing.gpu, listing.gpu_count),
        "cpu": stored_size(listing.cpu),
        "cpu_arch": listing.cpu_arch,
        "memory": stored_size(listing.memory),
        "disk_size": stored_size(listing.disk_size),
        "country": listing.country.upper() if listing.country else None,
        "cloud": listing.cloud or None,
        "network_volumes": listing.network_volumes,
        "shared_memory": listing.shared_memory,
        "flags": " ".join(sorted(set(listing.flags))),
        "provider_data": stored_json(listing.provider_data),
        **{
            column.name: stored_added(column, getattr(listing, column.name))
            for column in ADDED
            if column.name != "fee_details"
        },
        "listed": listing.listed,
    }


def stored_gpu(gpu: Gpu | None, count: float) -> dict[str, Any]:
    """Return the stored GPU columns. For a fraction of a card, the memory is that fraction of the card's."""
    gpu = gpu if count else None
    return {
        "gpu_name": gpu and gpu.name,
        "gpu_variant": gpu and gpu.variant,
        "gpu_vendor": gpu and gpu.vendor,
        "gpu_memory": round(gpu.memory * min(count, 1), 2) if gpu and gpu.memory else None,
    }


def stored_size(value: float | None) -> float | None:
    """Return a size as it is stored. An API's 0 or -1 means unknown. NaN is kept, for the validity check to find."""
    return None if value is None or value <= 0 else round(value, 3)


def stored_added(column: Added, value: Any) -> Any:
    """Return the value of an added column as it is stored: money is rounded, and a mapping becomes JSON."""
    if value is None:
        return None
    if column.name == "terms":
        if not all(months == int(months) > 0 and price > 0 for months, price in value.items()):
            raise ValueError("a term must have a whole number of months and a positive price")
        value = {int(months): round(price, 6) for months, price in value.items()}
    if column.mapping:
        return stored_json_column(value)
    return round(value, 9) if column.money else value


def stored_json_column(value: Mapping[Any, Any]) -> str | None:
    """Return a mapping as compact JSON with sorted keys, or None if it is empty."""
    return json.dumps(value, sort_keys=True, allow_nan=False, separators=(",", ":")) if value else None


def stored_json(data: Mapping[str, Any]) -> str:
    """Return `provider_data` as JSON with sorted keys. Raise ValueError for NaN or invalid Unicode."""
    if not data:
        return "{}"
    text = json.dumps(dict(data), sort_keys=True, allow_nan=False)
    if "\\ud" in text:
        # This raises on a lone surrogate, which an escape would hide.
        json.dumps(dict(data), ensure_ascii=False).encode()
    return text


_VERBATIM = (
    *("instance_name", "gpu_count", "region", "zone", "tier", "spot", "native_key", "currency", "stock"),
    *("cpu", "cpu_arch", "memory", "disk_size", "country", "cloud", "network_volumes", "shared_memory"),
    *(column.name for column in ADDED if not column.mapping),
)
_CONVERTED = (
    *("native_price", "gpu_name", "gpu_variant", "gpu_vendor", "gpu_memory", "flags", "provider_data"),
    *("terms", "fee_details"),
)


def listings_of(table: pa.Table, wanted: pa.ChunkedArray) -> list[Listing]:
    """Convert the stored offers that `wanted` selects back into listings."""
    details_of = cache(json.loads)  # Most offers share one of a few long texts.
    return [
        Listing(
            **{name: row[name] for name in _VERBATIM},
            price=row["native_price"],
            gpu=_whole_gpu(row),
            flags=tuple(row["flags"].split()),
            provider_data=json.loads(row["provider_data"]),
            terms=row["terms"] and {int(months): price for months, price in json.loads(row["terms"]).items()},
            fee_details=row["fee_details"] and details_of(row["fee_details"]),
        )
        for row in table.select([*_VERBATIM, *_CONVERTED]).filter(wanted).to_pylist()
    ]


def _whole_gpu(row: Mapping[str, Any]) -> Gpu | None:
    if not row["gpu_name"]:
        return None
    memory = row["gpu_memory"] and row["gpu_memory"] / min(row["gpu_count"], 1)
    return Gpu(row["gpu_name"], row["gpu_variant"], row["gpu_vendor"], memory)
