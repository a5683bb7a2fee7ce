"""This module reads a file that has an `observed_at` column as a series of polls."""

from collections.abc import Iterator
from dataclasses import replace
from datetime import datetime

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from ...ledger.arrays import distinct, positions, with_columns
from ...model.errors import UsageError
from ...model.poll import Part, Poll
from ...model.times import from_ms, parse_time, to_ms
from .cells import Row


def time_in(row: Row, column: str) -> int:
    """Return a cell's time in milliseconds."""
    try:
        return to_ms(parse_time(datetime.fromisoformat(row.required(column).upper().removesuffix(" UTC"))))
    except (ValueError, UsageError):
        raise row.error(column, "is not a time such as 2026-07-25T14:00:00Z.") from None


def with_known_prices(table: pa.Table, times: np.ndarray, stored: pa.Table) -> pa.Table:
    """Give each row that has no price the last one that its offer had, or else the offer's first later one."""
    if not table["native_price"].null_count:
        return table
    names = ["id", "native_price", "currency"]
    both = pa.concat_tables([stored.select(names), table.select(names)])
    offer, priced = positions(both["id"], both["id"]), np.asarray(both["native_price"].is_valid())
    order = np.lexsort((np.append(np.zeros(len(stored)), times), offer))
    place = np.arange(len(order))
    before = np.maximum.accumulate(np.where(priced[order], place, 0))
    after = np.minimum.accumulate(np.where(priced[order], place, len(order) - 1)[::-1])[::-1]
    source = place
    for candidate in (after, before):
        source = np.where(priced[order[candidate]] & (offer[order[candidate]] == offer[order]), candidate, source)
    filled = both.take(order[source][np.argsort(order)][len(stored) :])
    return with_columns(table, native_price=filled["native_price"], currency=filled["currency"])


def polls_by_time(whole: Poll, times: np.ndarray) -> Iterator[Poll]:
    """Yield one poll for each time, oldest first. A part that has no row at a time is left out of that poll."""
    for at in np.unique(times).tolist():
        rows = pc.take(whole.listings, np.flatnonzero(times == at))
        parts = dict.fromkeys(distinct(rows["part"]), Part(stock_feed=False))
        yield replace(whole, observed_at=from_ms(at), listings=rows, parts=parts, skipped=(), id=f"{whole.id}{at}")
