"""This module converts tables to and from Parquet."""

from bisect import bisect_left
from collections import defaultdict
from collections.abc import Iterable, Sequence
from io import BytesIO

import pyarrow as pa
import pyarrow.parquet as pq

from ..model.schema import CODED, OPTIONAL, empty

# History is sorted by id, and groups this small let a reader of one offer pass over the rest.
HISTORY_GROUP_ROWS = 16_384
_GROUP_ROWS = 1 << 18
_SHARED_ROWS = 1 << 16
_THREADS_FROM_BYTES = 1 << 18


def to_parquet(tables: Iterable[pa.Table], schema: pa.Schema, *, history: bool = False) -> tuple[bytes, int]:
    """Return the rows of some tables as one Parquet file, and the number of its rows."""
    sink, size, rows = BytesIO(), HISTORY_GROUP_ROWS if history else _GROUP_ROWS, 0
    statistics = [name for name in ("id", "sequence") if name in schema.names]
    with pq.ParquetWriter(sink, schema, compression="zstd", write_statistics=statistics) as writer:
        for table in tables:
            writer.write_table(_compactly_coded(table), size)
            rows += len(table)
    return sink.getvalue(), rows


def _compactly_coded(table: pa.Table) -> pa.Table:
    """Give each coded column one dictionary, without the texts that no row uses."""
    import pyarrow.compute as pc

    for index, field in enumerate(table.schema):
        if field.type == CODED:
            column = table.column(index).unify_dictionaries().combine_chunks()
            used = pc.dictionary_encode(column.indices)
            coded = pa.DictionaryArray.from_arrays(used.indices, column.dictionary.take(used.dictionary))
            table = table.set_column(index, field, coded)
    return table


def from_parquet(data: bytes, schema: pa.Schema, *, ids: Sequence[str] | None = None) -> pa.Table:
    """Read the columns of `schema`, and ignore any others. `ids`, which must be sorted, picks rows."""
    file = pq.ParquetFile(pa.BufferReader(data))
    if ids is None and file.metadata.num_rows > _GROUP_ROWS:
        return _read_large(file, schema)
    if ids is None:
        table = file.read(schema.names, use_threads=len(data) > _THREADS_FROM_BYTES)
        return pa.table(_columns(table, schema), schema=schema)

    import pyarrow.compute as pc

    id_column = file.schema.names.index("id")

    def may_hold(group: int) -> bool:
        bounds = file.metadata.row_group(group).column(id_column).statistics
        first = bisect_left(ids, bounds.min) if bounds else 0
        return first < len(ids) and (not bounds or ids[first] <= bounds.max)

    groups = list(filter(may_hold, range(file.num_row_groups)))
    wanted = pc.is_in(file.read_row_groups(groups, ["id"], use_threads=False)["id"], pa.array(ids, pa.string()))
    if not pc.any(wanted).as_py():  # Most of the hourly files have none of the ids.
        return empty(schema)
    table = file.read_row_groups(groups, schema.names, use_threads=False).filter(wanted)
    return pa.table(_columns(table, schema), schema=schema)


def _read_large(file: pq.ParquetFile, schema: pa.Schema) -> pa.Table:
    """Read in batches, and let a column's equal batches share their memory, since many columns are constant."""
    chunks: dict[str, list[pa.Array]] = defaultdict(list)
    for batch in file.iter_batches(_SHARED_ROWS, columns=schema.names):
        for name, chunk in zip(batch.schema.names, batch.columns, strict=True):
            earlier = chunks[name]
            earlier.append(earlier[-1] if earlier and earlier[-1].equals(chunk) else chunk)
    table = pa.table({name: pa.chunked_array(own) for name, own in chunks.items()})
    return pa.table(_columns(table, schema), schema=schema)


def coded_from_parquet(data: bytes, schema: pa.Schema) -> pa.Table:
    """Read like `from_parquet`, but leave text dictionary-coded, which is the form that queries use."""
    columns = _columns(_coded_file(data, schema).read(schema.names, use_threads=False), schema, coded=True)
    return pa.Table.from_arrays(columns, schema.names)


class RangedFile:
    """This is a Parquet file that is read in ascending ranges of ids. Only the latest range is kept in memory."""

    def __init__(self, data: bytes, schema: pa.Schema) -> None:
        self._file, self._schema = pq.ParquetFile(pa.BufferReader(data)), schema
        self._empty = self._read([])  # This raises if the file lacks a column.
        metadata, id_column = self._file.metadata, self._file.schema.names.index("id")
        self._bounds = [
            metadata.row_group(group).column(id_column).statistics for group in range(metadata.num_row_groups)
        ]
        self._groups: dict[int, pa.Table] = {}
        for group in range(metadata.num_row_groups):  # Damage must show now, while the file can still be set aside.
            self._read([group])

    def __len__(self) -> int:
        return int(self._file.metadata.num_rows)

    def column(self, name: str) -> pa.ChunkedArray:
        """Return one whole column."""
        return self._file.read([name], use_threads=False).column(name)

    def around(self, low: str, high: str) -> pa.Table:
        """Return the row groups that may have an id from `low` to `high`."""
        needed = [
            group
            for group, bounds in enumerate(self._bounds)
            if not (bounds and bounds.has_min_max) or (bounds.max >= low and bounds.min < high)
        ]
        self._groups = {group: self._groups.get(group) or self._read([group]) for group in needed}
        return pa.concat_tables([self._empty, *self._groups.values()])

    def _read(self, groups: list[int]) -> pa.Table:
        table = self._file.read_row_groups(groups, self._schema.names, use_threads=False)
        return pa.table(_columns(table, self._schema), schema=self._schema)


class CodedFile:
    """This is a dictionary-coded Parquet file whose columns are read only when they are needed."""

    def __init__(self, data: bytes, schema: pa.Schema) -> None:
        self._data, self._file, self._schema = data, _coded_file(data, schema), schema
        self._rows, self._kept = int(self._file.metadata.num_rows), None

    def __len__(self) -> int:
        return self._rows

    def keep_between(self, name: str, low: float, high: float) -> None:
        """Leave out the rows whose value in a column is outside a range."""
        import pyarrow.compute as pc

        values = self.column(name)
        kept = pc.and_(pc.greater_equal(values, low), pc.less_equal(values, high))
        if not pc.all(kept, min_count=0).as_py():
            self._rows, self._kept = pc.sum(kept).as_py(), kept

    def column(self, name: str) -> pa.ChunkedArray:
        """Return a column. A column that the file lacks is all null."""
        if name not in self._file.schema.names:
            return pa.chunked_array([pa.nulls(len(self), self._schema.field(name).type)])
        if self._kept is None:
            return self._file.read([name], use_threads=False).column(name)
        # Coding a million ids is slow, and most of their rows are about to be left out.
        file = pq.ParquetFile(pa.BufferReader(self._data), metadata=self._file.metadata) if name == "id" else self._file
        kept = file.read([name], use_threads=False).column(name).filter(self._kept)
        # Decoding drops the dictionary's entries for the rows that are left out.
        return kept.cast(pa.string()) if self._schema.field(name).type == pa.string() else kept


def _coded_file(data: bytes, schema: pa.Schema) -> pq.ParquetFile:
    metadata = pq.read_metadata(pa.BufferReader(data))
    text = {field.name for field in schema if field.type == pa.string()}.intersection(metadata.schema.names)
    return pq.ParquetFile(pa.BufferReader(data), metadata=metadata, read_dictionary=text)


def _columns(table: pa.Table, schema: pa.Schema, *, coded: bool = False) -> list[pa.ChunkedArray]:
    """Return the columns of a schema. A column that was added to the format after the file was written is all null."""
    columns = dict(zip(table.column_names, table.columns, strict=True))
    for field in schema:
        if field.name not in columns:
            if field.name not in OPTIONAL:
                raise ValueError(f"it has no column {field.name}")
            kind = pa.dictionary(pa.int32(), field.type) if coded and field.type == pa.string() else field.type
            columns[field.name] = pa.chunked_array([pa.nulls(len(table), kind)])
    return [columns[name] for name in schema.names]
