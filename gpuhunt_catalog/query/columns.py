"""This module converts Arrow tables to NumPy arrays, one column at a time, as queries need the columns.

Only Arrow's buffers are touched: its own conversions and compute calls would import pandas, which takes
longer than a whole query.
"""

from collections import defaultdict
from collections.abc import Callable, Container, Iterable, Mapping, Sequence
from copy import copy
from itertools import count
from typing import Any, Protocol, TypeVar

import numpy as np
import pyarrow as pa
from msgspec import Struct
from numpy.typing import NDArray

from ..threads import lazy

T = TypeVar("T")
Mask = NDArray[np.bool_]
Rows = NDArray[np.intp]
Numbers = NDArray[np.float64]

_FEW_ROWS = 50
_DTYPES: dict[str, Any] = {"double": np.float64, "float": np.float32, "int8": np.int8, "int32": np.int32}


class Text(Struct, frozen=True, dict=True):
    """This is a dictionary-coded column of text."""

    codes: NDArray[np.intp]
    values: list[Any]  # The list ends with None, which the code -1 selects.

    def where(self, test: Callable[[str], object]) -> Mask:
        """Return the rows whose value passes a test. Each distinct value is tested once, and null never passes."""
        return np.array([*map(test, self.values[:-1]), False], np.bool_).take(self.codes)

    def among(self, values: Container[str]) -> Mask:
        """Return the rows whose value is one of these."""
        return self.where(values.__contains__)

    def is_null(self) -> Mask:
        """Return the rows that have no value."""
        return self.codes < 0

    def take(self, rows: Rows) -> list[Any]:
        """Return the values of these rows."""
        return list(map(self.values.__getitem__, self.codes[rows].tolist()))

    def with_values(self, rows: Rows, words: Sequence[str | None]) -> "Text":
        """Return a copy in which these rows have other values."""
        known, codes = self.values[:-1], self.codes.copy()
        codes[rows] = [-1 if word is None else len(known) + index for index, word in enumerate(words)]
        return Text(codes, [*known, *(word or "" for word in words), None])

    @lazy
    def lowered(self) -> "Text":
        """Return the column in lower case."""
        return Text(self.codes, [value and value.lower() for value in self.values])


class Table(Protocol):
    """A table is anything that gives Arrow columns by name."""

    def __len__(self) -> int: ...
    def column(self, name: str) -> pa.ChunkedArray: ...


class Columns:
    """This reads several tables as one. Numbers, booleans and times in milliseconds are floats, with NaN for null."""

    def __init__(self, tables: Sequence[Table]) -> None:
        self._tables = tables
        self.table_of_row = np.repeat(np.arange(len(tables)), [len(table) for table in tables])
        self._starts = np.cumsum([0, *map(len, tables)])
        self._texts: dict[str, Text] = {}
        self._numbers: dict[str, Numbers] = {}
        self._cache: dict[object, Any] = {}

    def __len__(self) -> int:
        return len(self.table_of_row)

    def text(self, name: str) -> Text:
        """Return a column of text."""
        if name not in self._texts:
            chunks = (
                chunk if pa.types.is_dictionary(chunk.type) else chunk.dictionary_encode()
                for chunk in self._chunks(name)
            )
            self._texts[name] = _merged((chunk.dictionary.to_pylist(), _filled(chunk.indices, -1)) for chunk in chunks)
        return self._texts[name]

    def texts_at(self, name: str, rows: Rows) -> list[Any]:
        """Return a few rows of a text column, without converting the whole column."""
        if name in self._texts or len(rows) > _FEW_ROWS:
            return self.text(name).take(rows)
        tables = self.table_of_row[rows]
        columns = {table: self._tables[table].column(name) for table in set(tables.tolist())}
        places = zip(tables.tolist(), (rows - self._starts[tables]).tolist(), strict=True)
        return [columns[table][row].as_py() for table, row in places]

    def number(self, name: str) -> Numbers:
        """Return a column of numbers."""
        if name not in self._numbers:
            chunks = [_filled(chunk, np.nan) for chunk in self._chunks(name)]
            self._numbers[name] = np.concatenate([np.empty(0), *chunks])
        return self._numbers[name]

    def derive(self, name: str, values: Numbers) -> None:
        """Add a column of numbers that is worked out from other columns."""
        self._numbers[name] = values

    def cached(self, key: object, compute: Callable[[], T]) -> T:
        """Return what `compute` returns, and keep it for as long as these columns live."""
        if key not in self._cache:
            self._cache[key] = compute()
        value: T = self._cache[key]
        return value

    def with_values(
        self, rows: Rows, *, numbers: Mapping[str, Numbers], texts: Mapping[str, Sequence[str | None]]
    ) -> "Columns":
        """Return a copy in which these rows have other values."""
        changed = copy(self)
        changed._numbers, changed._texts = dict(self._numbers), dict(self._texts)
        for name, values in numbers.items():
            changed.derive(name, self.number(name).copy())
            changed.number(name)[rows] = values
        for name, words in texts.items():
            changed._texts[name] = self.text(name).with_values(rows, words)
        return changed

    def taken(self, rows: Rows, texts: Sequence[str], numbers: Sequence[str]) -> "Columns":
        """Return only these rows of these columns, so that the tables can be freed."""
        part = Columns([])
        part._texts = {name: Text(self.text(name).codes[rows], self.text(name).values) for name in texts}
        part._numbers = {name: self.number(name)[rows] for name in numbers}
        return part

    @classmethod
    def joined(cls, parts: Sequence["Columns"], texts: Sequence[str], numbers: Sequence[str]) -> "Columns":
        """Return these columns with the rows of all the parts."""
        whole = cls([])
        for name in texts:
            whole._texts[name] = _merged((part.text(name).values[:-1], part.text(name).codes) for part in parts)
        for name in numbers:
            whole.derive(name, np.concatenate([np.empty(0), *(part.number(name) for part in parts)]))
        return whole

    def is_null(self, name: str) -> Mask:
        """Return the rows in which a column has no value."""
        return self._texts[name].is_null() if name in self._texts else np.isnan(self.number(name))

    def _chunks(self, name: str) -> list[pa.Array]:
        return [chunk for table in self._tables for chunk in table.column(name).chunks if len(chunk)]


def _merged(pieces: Iterable[tuple[list[str], NDArray[Any]]]) -> Text:
    """Join pieces of a column, each of which has its own values and its codes into them."""
    codes = [np.empty(0, np.intp)]
    seen = defaultdict[str, int](count().__next__)  # A value that is new gets the next code.
    for values, own_codes in pieces:
        codes.append(np.array([*map(seen.__getitem__, values), -1]).take(own_codes))
    return Text(np.concatenate(codes), [*seen, None])


def _filled(array: pa.Array, null: float) -> NDArray[Any]:
    validity, data = array.buffers()
    if array.type == pa.bool_():
        values = _bits(data, array)
    else:
        values = np.frombuffer(data, _DTYPES.get(str(array.type), np.int64), array.offset + len(array))[array.offset :]
    return np.where(_bits(validity, array), values, null) if array.null_count else values


def _bits(buffer: pa.Buffer, array: pa.Array) -> NDArray[Any]:
    return np.unpackbits(np.frombuffer(buffer, np.uint8), bitorder="little")[array.offset :][: len(array)]
