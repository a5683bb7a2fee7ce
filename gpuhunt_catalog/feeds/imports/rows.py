"""This module reads a sheet's rows, a few columns at a time.

A million rows hold few different GPUs, places or sizes. So each rule is given the columns that it needs, and is run
once for each combination of their values, not once for each row.
"""

from collections import Counter
from collections.abc import Callable, Iterator, Mapping, Sequence
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any

import numpy as np
from numpy.typing import NDArray

from ...ledger.arrays import Mask
from ...model.errors import LeftOutError
from .cells import CellError, Notation, Row, decimal_mark
from .sheets import Sheet, SheetColumn, numbering

Fields = Mapping[str, Any]
Indices = NDArray[np.intp]

_NUMERIC = (
    "price",
    "spot_price",
    "spotprice",
    "gpu_count",
    "acceleratorcount",
    "memory",
    "memorygib",
    "gpu_memory",
    "cpu",
    "vcpus",
    "disk_size",
    "disk_price",
    "volume_price",
    "egress_price",
    "ingress_price",
)
_BATCH = 1 << 16


@dataclass
class Account:
    """This counts what became of one file's rows."""

    path: Path
    layout: str
    rows: int
    ignored_columns: list[str]
    imported: int = 0
    dated: bool = False  # The file has an observed_at column, and so holds a history.
    left_out: Counter[str] = field(default_factory=Counter)
    remarks: Counter[str] = field(default_factory=Counter)
    # This gives the first line for each reason and each remark.
    first_line: dict[str, int] = field(default_factory=dict)

    def leave_out(self, reason: str, rows: int, line: int) -> None:
        """Count rows that were left out for a reason."""
        self.left_out[reason] += rows
        self.first_line[reason] = min(self.first_line.get(reason, line), line)

    def remark(self, text: str, rows: int, line: int) -> None:
        """Count rows on which something was assumed."""
        self.remarks[text] += rows
        self.first_line[text] = min(self.first_line.get(text, line), line)


class Rows:
    """This holds a sheet's rows with their parsed fields. A field that was never read is None."""

    def __init__(self, sheet: Sheet, account: Account) -> None:
        self.sheet = sheet
        self.account = account
        self.lines = np.asarray(sheet.lines, np.int32)
        self.kept = np.ones(len(self.lines), np.bool_)  # These rows have not been left out.
        self._sound = np.ones(len(self.lines), np.bool_)  # No fault has been found in these rows so far.
        self._fields: dict[str, SheetColumn] = {}
        marks = {name: decimal_mark(sheet.columns[name].values) for name in _NUMERIC if name in sheet.columns}
        self._notation = Notation(sheet.delimiter, {name: mark for name, mark in marks.items() if mark}, sheet.titles)

    def field(self, name: str) -> SheetColumn:
        """Return one field of all the rows."""
        return self._fields.get(name) or SheetColumn([None], np.zeros(len(self.lines), np.int32))

    def cell(self, name: str, column: str, read: Callable[[Row, str], Any]) -> None:
        """Read a field from one column, if the file has that column."""
        if column in self.sheet.columns:
            self.apply(lambda row: {name: read(row, column)}, cells=[column])

    def having(self, column: str, test: Callable[[str], object]) -> Mask:
        """Return the rows whose cell passes a test. No row passes if the file lacks the column."""
        if (cells := self.sheet.columns.get(column)) is None:
            return np.zeros(len(self.lines), np.bool_)
        return np.array([bool(test(value)) for value in cells.values], np.bool_)[cells.codes]

    def leave_out(self, rows: Mask, reason: str) -> None:
        """Drop these rows, and count them under a reason."""
        if (rows := rows & self.kept).any():
            self.account.leave_out(reason, int(rows.sum()), int(self.lines[rows][0]))
            self.kept &= ~rows

    def apply(
        self,
        rule: Callable[[Row], Fields],
        *,
        cells: Sequence[str] = (),
        fields: Sequence[str] = (),
        among: Mask | None = None,
    ) -> None:
        """Run a rule on the rows, and set the fields that it returns. The rule may raise `LeftOutError` or `CellError`.

        A row that already has a fault is still given to a rule that reads only cells, so that all its faults are found.
        """
        cells = [name for name in cells if name in self.sheet.columns]
        kept = self.kept if among is None else self.kept & among
        rows = np.flatnonzero(kept & self._sound if fields else kept)
        columns = [*(self.sheet.columns[name] for name in cells), *map(self.field, fields)]
        firsts, group_of_row, sizes = _groups(columns, rows)
        # For each field: its different values, and the number of each group's, or -1 where the rule gave none.
        given: dict[str, tuple[dict[Any, int], NDArray[np.int32]]] = {}
        left_out, faulty = np.zeros((2, len(firsts)), np.bool_)
        for group, values in enumerate(values_in(columns, firsts)):
            row = Row(
                self._notation,
                dict(zip(cells, values, strict=False)),
                dict(zip(fields, values[len(cells) :], strict=True)),
            )
            try:
                for name, value in rule(row).items():
                    if name not in given:
                        given[name] = numbering(), np.full(len(firsts), -1, np.int32)
                    given[name][1][group] = given[name][0][value]
            except LeftOutError as reason:
                left_out[group] = True
                self.account.leave_out(str(reason), int(sizes[group]), int(self.lines[firsts[group]]))
            except CellError as error:
                faulty[group] = True
                self.sheet.faults.add(int(self.lines[firsts[group]]), str(error), int(sizes[group]))
            for remark in row.remarks:
                self.account.remark(remark, int(sizes[group]), int(self.lines[firsts[group]]))
        self.kept[rows[left_out[group_of_row]]] = False
        self._sound[rows[faulty[group_of_row]]] = False
        for name, (distinct, numbers) in given.items():
            self._set(name, list(distinct), rows, numbers[group_of_row])

    def _set(self, name: str, values: list[Any], rows: Indices, numbers: NDArray[np.int32]) -> None:
        old = self.field(name)
        codes = old.codes.copy()
        codes[rows[numbers >= 0]] = numbers[numbers >= 0] + len(old.values)
        self._fields[name] = SheetColumn([*old.values, *values], codes)


def _groups(columns: Sequence[SheetColumn], rows: Indices) -> tuple[Indices, Indices, Indices]:
    """Group the rows that agree in all these columns.

    Return each group's first row, each row's group and each group's size.
    """
    keys, most = np.zeros(len(rows), np.int64), 1
    for column in columns:
        if most * len(column.values) >= 1 << 62:
            keys, most = np.unique(keys, return_inverse=True)[1], len(rows)
        keys, most = keys * len(column.values) + column.codes[rows], most * len(column.values)
    _, firsts, groups, sizes = np.unique(keys, return_index=True, return_inverse=True, return_counts=True)
    return rows[firsts], groups, sizes


def values_in(columns: Sequence[SheetColumn], rows: Indices) -> Iterator[tuple[Any, ...]]:
    """Yield the values of these columns for each of these rows."""
    for start in range(0, len(rows), _BATCH):
        batch = rows[start : start + _BATCH]
        picked = [map(column.values.__getitem__, column.codes[batch].tolist()) for column in columns]
        yield from zip(*picked, strict=True) if columns else [()] * len(batch)
