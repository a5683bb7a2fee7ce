"""This module encodes the offers for the page. A column is its distinct values and each row's index into them."""

from array import array
from collections import defaultdict
from collections.abc import Iterable, Iterator, Mapping, Sequence
from itertools import count
from typing import Any

import numpy as np
import pyarrow as pa

from ..catalog.descriptions import depends_on, describe
from ..catalog.reader.fields import build_offers
from ..catalog.reader.results import Offers
from ..model.offer import Offer
from ..model.schema import COUNTERS
from ..model.times import to_ms

_PLAIN = (
    *("id", "provider", "cloud", "instance_name", "region", "zone", "country", "continent", "tier", "version"),
    *("gpu_name", "gpu_variant", "gpu_vendor", "gpu_count", "gpu_memory", "cpu", "memory", "network_volumes"),
    *("price", "price_per_gpu", "list_price", "native_price", "currency", "spot", "stock", "retired", "flags", "week"),
    *("checked_at", "first_seen", "last_in_stock"),
)
# The page shows these fields in the words of `catalog show`.
_IN_WORDS = (
    *("native_key", "speed", "cpu_arch", "disk_size", "shared_memory", "machine_kind", "cuda_version", "stock_count"),
    *("fabric", "fabric_gbps", "interruption", "provider_data"),
    *("disk_price", "volume_price", "egress_price", "ingress_price", "billing_step", "terms"),
)
_MAPPINGS = ("provider_data", "fee_details", "terms")
_BATCH = 1024  # Offers that are in memory at once.


class CodedColumn:
    """This is a dictionary-coded column to which rows are added."""

    def __init__(self) -> None:
        self.codes = defaultdict[Any, int](count().__next__)  # A value that is new gets the next code.
        self.rows = array("I")  # The garbage collector would walk through a list again and again.

    def extend(self, values: Iterable[Any]) -> "CodedColumn":
        """Add rows, and return the column."""
        self.rows.fromlist(list(map(self.codes.__getitem__, values)))
        return self

    def encoded(self, convert: Any = None) -> dict[str, list[Any]]:
        """Return the column as JSON data. The rows are left out where all are the same or all are different."""
        values = [value and convert(value) for value in self.codes] if convert else list(self.codes)
        if len(values) in (1, len(self.rows)):
            return {"values": values}
        return {"values": values, "rows": self.rows.tolist()}


def offer_columns(offers: Offers) -> dict[str, dict[str, list[Any]]]:
    """Return the encoded columns of these offers."""
    columns: dict[str, CodedColumn] = defaultdict(CodedColumn)
    for start in range(0, max(len(offers), 1), _BATCH):
        fields = offers[start : start + _BATCH].field_columns()
        for name in _PLAIN:
            columns[name].extend(fields[name])
        for name, texts in _descriptions(fields):
            columns[name].extend(texts)
    forecast = offers.forecast_columns()
    for name in ("stale_at", "stock_checked_at"):
        columns[name].extend(forecast[name].cast(pa.int64()).to_pylist())
    for counter in COUNTERS:
        columns[counter.name].extend(forecast[counter.name].to_pylist())
    conversions = {
        **dict.fromkeys(("checked_at", "first_seen", "last_in_stock"), to_ms),
        **dict.fromkeys((counter.name for counter in COUNTERS), _shortest),
        "week": _bits,
    }
    return {name: column.encoded(conversions.get(name)) for name, column in columns.items()}


def _descriptions(fields: Mapping[str, Sequence[Any]]) -> Iterator[tuple[str, Iterable[str]]]:
    """Yield each name in `_IN_WORDS` with every row's description. Rows that agree in a field share one description."""
    examples = {name: _first_alike(fields, depends_on(name)) for name in _IN_WORDS}
    rows = list(set().union(*examples.values()))
    built = build_offers(Offer, {name: [values[row] for row in rows] for name, values in fields.items()})
    offers = dict(zip(rows, built, strict=True))
    for name, example_rows in examples.items():
        texts = {row: "\n".join(describe(offers[row], name)) for row in set(example_rows)}
        yield name, map(texts.__getitem__, example_rows)


def _first_alike(fields: Mapping[str, Sequence[Any]], names: Sequence[str]) -> list[int]:
    """Return, for each row, the first row that has the same values. Equal mappings are usually one shared object."""
    keys = zip(*(map(id, fields[name]) if name in _MAPPINGS else fields[name] for name in names), strict=True)
    first_rows: dict[tuple[Any, ...], int] = {}
    return list(map(first_rows.setdefault, keys, count()))


def _shortest(counter: float) -> float:
    """Return the fewest digits that give the stored 32-bit number back, so that the page's chances are exact."""
    return float(str(np.float32(counter)))


def _bits(week: str) -> str:
    """Return the hours observed and the hours in stock as two numbers, with the newest hour in the lowest bit."""
    return " ".join(hex(int(week.translate(str.maketrans(".ny", bits)), 2)) for bits in ("011", "001"))
