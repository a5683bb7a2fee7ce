"""Our own CSV: what `query --format csv` writes, and how a team lists its own prices."""

import json
import re
from dataclasses import fields
from typing import Any

import pyarrow as pa

from ..model.gpus import Gpu, parse_gpu
from ..model.listing import CPU_ARCHITECTURES, CpuArch, Listing, Stock
from ..model.offer import Offer
from ..model.places import country_code
from ..model.schema import ADDED, Added
from .left_out import LeftOutError
from .sheets import SIZE_UNITS, Row

REQUIRED = ("instance_name", "price", "gpu_name", "gpu_count")
KNOWN = {field.name for field in fields(Offer)} | {"location"}

_STOCK: dict[str, Stock] = {
    **dict.fromkeys(("in_stock", "available", "true", "yes", "1"), "in_stock"),
    **dict.fromkeys(("sold_out", "out_of_stock", "unavailable", "false", "no", "0"), "sold_out"),
    **dict.fromkeys(("unknown", ""), "unknown"),
}
_SIGNS = {"USD": "$", "EUR": "€", "GBP": "£", "INR": "₹"}


def own_listings(row: Row, provider: str, providers_in_file: set[str]) -> list[Listing]:
    source = (row.text("provider") or provider).lower()
    if source != provider and provider in providers_in_file:
        raise LeftOutError("of another provider")
    if row.boolean("retired"):
        raise LeftOutError("retired")
    # In what `query` writes, `price` is in USD, and `currency` belongs to `native_price`.
    currency = (row.text("currency") or "USD").upper() if row.is_blank("native_price") else "USD"
    if not re.fullmatch("[A-Z]{3}", currency):
        raise row.error("currency", "is not a code such as USD or EUR.")
    price = row.number("price", {currency.lower(): 1, _SIGNS.get(currency, ""): 1})
    count = row.number("gpu_count", {"x": 1})
    if price is None:
        raise row.error("price", "is no price.")
    if not count and parse_gpu(row.text("gpu_name") or ""):
        raise row.error("gpu_count", "is no count of GPUs.")
    keys = [source if len(providers_in_file) > 1 and source != provider else None, row.text("native_key")]
    return [
        Listing(
            instance_name=row.required("instance_name"),
            gpu_count=count or 0,
            region=row.text("region") or row.text("location"),
            zone=row.text("zone"),
            tier=(row.text("tier") or "").lower(),
            spot=bool(row.boolean("spot")),
            native_key="/".join(filter(None, keys)),
            price=price,
            currency=currency,
            stock=stock_in(row),
            gpu=_gpu(row, count) if count else None,
            cpu=row.number("cpu"),
            cpu_arch=cpu_arch_in(row),
            memory=row.number("memory", SIZE_UNITS),
            disk_size=row.number("disk_size", SIZE_UNITS),
            country=_country(row),
            cloud=row.text("cloud") or (source if source != provider else None),
            network_volumes=row.boolean("network_volumes"),
            shared_memory=row.boolean("shared_memory"),
            flags=tuple((row.text("flags") or "").split()),
            provider_data=provider_data_in(row),
            **added_in(row),
        )
    ]


def _gpu(row: Row, count: float) -> Gpu:
    each = row.number("gpu_memory", SIZE_UNITS)
    whole = each and each / min(abs(count), 1)  # A slice's memory is its share of the card's.
    gpu = parse_gpu(
        row.text("gpu_name") or "", whole, form=row.text("gpu_variant") or "", vendor=row.text("gpu_vendor")
    )
    if gpu is None:
        raise row.error("gpu_name", f"names no GPU, though gpu_count is {count:g}.")
    if whole and whole > 1.15 * (gpu.memory or 0) and count >= 1:
        raise row.error("gpu_memory", f"is not the memory of one {gpu.name}. Give it for one GPU, or leave it empty.")
    return gpu


def _country(row: Row) -> str | None:
    text = row.text("country")
    code = country_code(text) or (text.upper() if text and re.fullmatch("[A-Za-z]{2}", text) else None)
    if not code and not row.is_blank("country"):
        raise row.error("country", "is no country's code or English name.")
    return code


def added_in(row: Row) -> dict[str, Any]:
    """The columns that the format has gained."""
    return {column.name: _added(row, column) for column in ADDED if not row.is_blank(column.name)}


def _added(row: Row, column: Added) -> Any:
    if column.type != pa.string():
        return row.number(column.name)
    text = row.text(column.name) or ""
    if not column.choices:
        return text
    # In any case, and with spaces, hyphens or underscores alike.
    choices = {re.sub("[^a-z]", "", choice): choice for choice in column.choices}
    if (choice := choices.get(re.sub("[^a-z]", "", text.lower()))) is None:
        raise row.error(column.name, f"is none of {', '.join(column.choices)}.")
    return choice


def stock_in(row: Row) -> Stock:
    word = "" if row.is_blank("stock") else re.sub(r"[\s-]+", "_", row.cells["stock"].lower())
    if word not in _STOCK:
        raise row.error("stock", "is none of in_stock, sold_out and unknown.")
    return _STOCK[word]


def cpu_arch_in(row: Row, column: str = "cpu_arch") -> CpuArch | None:
    if not row.is_blank(column) and row.cells[column].lower() not in CPU_ARCHITECTURES:
        raise row.error(column, "is neither x86 nor arm.")
    return CPU_ARCHITECTURES.get(row.cells.get(column, "").lower())


def provider_data_in(row: Row) -> dict[str, Any]:
    def refuse(constant: str) -> None:
        raise ValueError(constant)

    try:
        data = {} if row.is_blank("provider_data") else json.loads(row.cells["provider_data"], parse_constant=refuse)
    except (ValueError, RecursionError):
        data = None
    if not isinstance(data, dict):
        raise row.error("provider_data", "is not a JSON object.")
    return data
