"""Between Arrow columns and the NumPy arrays that the ledger computes with."""

from collections.abc import Iterable
from typing import Any

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc
from numpy.typing import NDArray

from ..model.schema import TIME

Mask = NDArray[np.bool_]
Floats = NDArray[np.float64]
NEVER = np.iinfo(np.int64).min  # A null time.


def mask(column: pa.ChunkedArray | pa.Array) -> Mask:
    """A boolean column, with null as false."""
    return np.asarray(column.fill_null(False) if column.null_count else column, dtype=np.bool_)


def numbers(column: pa.ChunkedArray) -> Floats:
    """With null as NaN."""
    return np.asarray(column.fill_null(np.nan), dtype=np.float64)


def among(column: pa.ChunkedArray, values: Iterable[str]) -> Mask:
    return mask(pc.is_in(column, pa.array(list(values), pa.string())))


def positions(ids: pa.ChunkedArray, within: pa.ChunkedArray) -> NDArray[np.int32]:
    """Where each id stands in `within`, or -1."""
    return np.asarray(pc.index_in(ids, within.combine_chunks()).fill_null(-1), dtype=np.int32)


def distinct(*columns: pa.ChunkedArray) -> tuple[str, ...]:
    """Sorted, and without null."""
    return tuple(sorted({value for column in columns for value in column.unique().drop_null().to_pylist()}))


def milliseconds(column: pa.ChunkedArray) -> NDArray[np.int64]:
    return np.array(column.cast(pa.int64()).fill_null(NEVER), dtype=np.int64)


def times(values: NDArray[Any]) -> pa.Array:
    return pa.array(values, TIME, mask=values == NEVER)


def with_columns(table: pa.Table, **columns: Any) -> pa.Table:
    for name, column in columns.items():
        index = table.schema.get_field_index(name)
        table = table.set_column(index, table.field(index), column)
    return table


def of_kind(offers: pa.Table, kind: str) -> pa.Table:
    """The rows of the "gpu" or the "cpu" file."""
    wanted = mask((pc.greater if kind == "gpu" else pc.equal)(offers["gpu_count"], 0))
    return offers if wanted.all() else offers.filter(wanted)
