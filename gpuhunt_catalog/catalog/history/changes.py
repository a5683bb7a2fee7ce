"""This module turns stored changes into the `Changes` that a reader gets."""

from collections.abc import Iterator, Mapping, Sequence
from dataclasses import fields
from typing import TYPE_CHECKING, overload

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from ...ledger.arrays import among, positions
from ...model.change import Change
from ...model.schema import CHANGES, SHOWN_CHANGES, empty

if TYPE_CHECKING:
    import pandas as pd

FIELDS = [field.name for field in fields(Change)]


class Changes(Sequence[Change]):
    """This is a sequence of changes to offers, oldest first."""

    def __init__(
        self,
        tables: Sequence[pa.Table],
        cursor: Mapping[str, str],
        errors: Mapping[str, str],
        gaps: Mapping[str, str] | None = None,
        removed: Sequence[str] = (),
    ) -> None:
        table = pa.concat_tables([shown(empty(CHANGES), {}), *tables])
        self._table = table.sort_by([(name, "ascending") for name in ("observed_at", "provider", "id")])
        self.cursor = dict(cursor)  # Pass it as `since` to go on from here.
        self.errors = dict(errors)  # These providers could not be read, so the cursor has not moved for them.
        self.gaps = dict(gaps or {})  # This maps a provider to a sentence on its lost or withdrawn changes.
        self.removed = tuple(removed)  # These providers have left the store since the cursor, with all their offers.

    def __len__(self) -> int:
        return len(self._table)

    @overload
    def __getitem__(self, index: int) -> Change: ...
    @overload
    def __getitem__(self, index: slice) -> list[Change]: ...
    def __getitem__(self, index: int | slice) -> Change | list[Change]:
        rows = np.atleast_1d(np.arange(len(self))[index])
        changes = [Change(**row) for row in self._table.take(rows).to_pylist()]
        return changes if isinstance(index, slice) else changes[0]

    def __iter__(self) -> Iterator[Change]:
        return (Change(**row) for batch in self._table.to_batches(4096) for row in batch.to_pylist())

    def to_arrow(self) -> pa.Table:
        """Return the changes as an Arrow table."""
        return self._table

    def to_pandas(self) -> "pd.DataFrame":
        """Return the changes as a DataFrame."""
        frame: pd.DataFrame = self._table.to_pandas()
        return frame


def shown(changes: pa.Table, versions: Mapping[int, tuple[str, Mapping[str, float]]]) -> pa.Table:
    """Return the change rows that users are shown, with their prices in USD.

    `versions` maps each sequence number to the version's name and its exchange rates.
    """
    changes = changes.filter(among(changes["change"], SHOWN_CHANGES))
    version = np.asarray(pc.index_in(changes["sequence"], pa.array(list(versions), pa.int64())), np.int64)
    currencies = sorted({currency for _, rates in versions.values() for currency in rates})
    grid = np.ones((len(versions), len(currencies) + 1))  # USD is not among them, and takes the last column.
    for row, (_, rates) in enumerate(versions.values()):
        grid[row, :-1] = [rates.get(currency, np.nan) for currency in currencies]

    def usd(price: str, currency: str) -> pa.Array:
        rate = grid[version, positions(changes[currency], pa.chunked_array([currencies], pa.string()))]
        prices = (np.asarray(changes[price], np.float64) * rate).round(6)
        return pa.array(prices, mask=np.isnan(prices))

    derived = {
        "price": usd("native_price", "currency"),
        "previous_price": usd("previous_price", "previous_currency"),
        "version": pa.array([name for name, _ in versions.values()], pa.string()).take(version),
    }
    return pa.table({name: derived[name] if name in derived else changes[name] for name in FIELDS})
