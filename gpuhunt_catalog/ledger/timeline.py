"""What each poll saw of a set of offers."""

from collections.abc import Sequence
from dataclasses import dataclass
from datetime import datetime

import numpy as np
import pyarrow as pa

from ..model.schema import NOT_OBSERVED, WAS_IN_STOCK, WAS_SOLD_OUT
from ..model.versions import PollRecord
from .arrays import positions
from .replay import Walk


@dataclass(frozen=True)
class Sighting:
    observed_at: datetime
    price: float  # The lowest, in USD an hour. Of the offers not sold out, if there is one.
    in_stock: int | None  # None where the poll told the stock of none.


def sightings(base: pa.Table, changes: pa.Table, polls: Sequence[PollRecord]) -> list[Sighting]:
    """One for each poll that confirmed at least one of the offers."""
    walk = Walk(base, changes)
    price = np.asarray(walk.states["native_price"])
    currencies = walk.states["currency"].unique()
    currency = positions(walk.states["currency"], pa.chunked_array([currencies]))
    names = currencies.to_pylist()
    found, last = [], None
    for poll, moment in zip(polls, walk.moments(polls), strict=True):
        rows = moment.rows[moment.checked]
        if not len(rows):
            continue
        if (seen := (rows.tobytes(), poll.rates)) != last:  # Most polls find an offer as it was.
            last, marks = seen, moment.after[moment.checked]
            usd = price[rows] * np.array([poll.rates.get(name, 1.0) for name in names])[currency[rows]]
            open_ = marks != WAS_SOLD_OUT
            lowest = float((usd[open_] if open_.any() else usd).min())
            in_stock = int((marks == WAS_IN_STOCK).sum()) if (marks != NOT_OBSERVED).any() else None
        found.append(Sighting(poll.observed_at, lowest, in_stock))
    return found
