"""This module converts between Arrow columns and the NumPy arrays that the ledger computes with."""

from collections.abc import Iterable
from typing import Any

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc
from numpy.typing import NDArray

from ..model.schema import CODED, TIME

Mask = NDArray[np.bool_]
Floats = NDArray[np.float64]
_HASHED_AT_ONCE = 500_000
NEVER = np.iinfo(np.int64).min  # This value stands for a null time.


def mask(column: pa.ChunkedArray | pa.Array) -> Mask:
    """Return a boolean column as an array, with null as false."""
    return np.asarray(column.fill_null(False) if column.null_count else column, dtype=np.bool_)


def numbers(column: pa.ChunkedArray) -> Floats:
    """Return a numeric column as an array, with null as NaN."""
    return np.asarray(column.fill_null(np.nan), dtype=np.float64)


def among(column: pa.ChunkedArray, values: Iterable[str]) -> Mask:
    """Return a mask of the rows whose value is one of `values`."""
    return mask(pc.is_in(column, pa.array(list(values), pa.string())))


def positions(ids: pa.ChunkedArray, within: pa.ChunkedArray) -> NDArray[np.int32]:
    """Return the index at which each id first appears in `within`, or -1 if it does not appear."""
    if 8 * len(ids) < len(within):  # Building a hash table is the slow step, so build it from the shorter column.
        near = np.flatnonzero(mask(pc.is_in(within, ids.combine_chunks())))
        return np.append(near, -1).astype(np.int32)[_found(ids, within.take(near))]
    return _found(ids, within)


def _found(ids: pa.ChunkedArray, within: pa.ChunkedArray) -> NDArray[np.int32]:
    """Return each id's first index in `within`.

    The search goes in pieces, as a hash table takes 100 bytes for each id.
    """
    found = np.full(len(ids), -1, np.int32)
    for start in range(0, len(within), _HASHED_AT_ONCE):
        piece = within.slice(start, _HASHED_AT_ONCE).combine_chunks()
        index = np.asarray(pc.index_in(ids, piece).fill_null(-1))
        np.copyto(found, index + start, where=(found < 0) & (index >= 0))
    return found


def distinct(*columns: pa.ChunkedArray) -> tuple[str, ...]:
    """Return the distinct values of the columns, sorted and without null."""
    return tuple(sorted({value for column in columns for value in column.unique().drop_null().to_pylist()}))


def milliseconds(column: pa.ChunkedArray) -> NDArray[np.int64]:
    """Return a time column as milliseconds since the epoch, with null as `NEVER`."""
    return np.array(column.cast(pa.int64()).fill_null(NEVER), dtype=np.int64)


def times(values: NDArray[Any]) -> pa.Array:
    """Return milliseconds since the epoch as a time column, with `NEVER` as null."""
    return pa.array(values, TIME, mask=values == NEVER)


def differs(old: pa.ChunkedArray, new: pa.ChunkedArray) -> Mask:
    """Return a mask of the rows in which two columns differ. Two nulls count as equal."""
    if old is new or old.equals(new):
        return np.zeros(len(old), np.bool_)
    if old.type == CODED:
        old, new = _codes(old, new)[1:]
    return mask(pc.coalesce(pc.not_equal(old, new), pc.xor(old.is_null(), new.is_null())))


def chosen(where: pa.Array, then: pa.ChunkedArray, otherwise: pa.ChunkedArray) -> pa.ChunkedArray:
    """Return the value of `then` in the rows where `where` is true, and that of `otherwise` in the rest."""
    if then.type != CODED:
        return pc.if_else(where, then, otherwise)
    texts, then_codes, other_codes = _codes(then, otherwise)
    return pa.chunked_array([pa.DictionaryArray.from_arrays(pc.if_else(where, then_codes, other_codes), texts)])


def _codes(one: pa.ChunkedArray, other: pa.ChunkedArray) -> tuple[pa.Array, pa.Array, pa.Array]:
    """Return one dictionary for two dictionary-encoded columns, and each column's indices into it.

    Working on the indices keeps Arrow from decoding the text of every row.
    """
    both = pa.chunked_array([*one.chunks, *other.chunks], CODED).unify_dictionaries().combine_chunks()
    return both.dictionary, both.indices[: len(one)], both.indices[len(one) :]


def with_columns(table: pa.Table, **columns: Any) -> pa.Table:
    """Return the table with the named columns replaced."""
    for name, column in columns.items():
        index = table.schema.get_field_index(name)
        table = table.set_column(index, table.field(index), column)
    return table


def of_kind(offers: pa.Table, kind: str) -> pa.Table:
    """Return the rows of the "gpu" or the "cpu" file. After a merge these are adjacent, so nothing is copied."""
    rows = np.flatnonzero(mask((pc.greater if kind == "gpu" else pc.equal)(offers["gpu_count"], 0)))
    if len(rows) and rows[-1] - rows[0] + 1 == len(rows):
        return offers.slice(rows[0], len(rows))
    return offers.take(rows)


def in_stored_order(ids: pa.ChunkedArray, gpu_counts: pa.ChunkedArray) -> NDArray[np.int64]:
    """Return the indices that sort offers as they are stored: GPU offers first, and each kind by id."""
    keys = pa.table({"cpu_only": pc.equal(gpu_counts, 0), "id": ids})
    return np.asarray(pc.sort_indices(keys, [("cpu_only", "ascending"), ("id", "ascending")]), np.int64)


def same_rows(one: pa.Table, other: pa.Table) -> bool:
    """Return whether two tables hold the same values in the same order."""
    return len(one) == len(other) and not any(differs(one[name], other[name]).any() for name in one.column_names)


def free_after(rows: int) -> None:
    """After work on very many rows, give unused memory back to the system, so that the next step has room."""
    if rows > _HASHED_AT_ONCE:
        pa.default_memory_pool().release_unused()
