"""This module reads a CSV file into columns, whether a program, a spreadsheet or a person wrote the file."""

import csv
import io
import re
from array import array
from collections import defaultdict
from collections.abc import Callable, Iterable, Iterator, Sequence
from dataclasses import dataclass
from itertools import count, islice
from pathlib import Path
from typing import Any

import numpy as np
from numpy.typing import NDArray

from ...model.errors import UsageError

Codes = NDArray[np.int32]

# A total row has a label such as these.
TOTAL = re.compile(r"(((grand|sub)[ -]?)?totals?|sum|average)([ :/(].*)?", re.I)
_HEADER_WITHIN = 30  # The header must be within this many lines.
_ROWS_AT_ONCE = 4096
MOST_FAULTS = 20  # This many faults are described in full.


@dataclass(frozen=True)
class SheetColumn:
    """This is a dictionary-coded column, in which each row's value is `values[codes[row]]`."""

    values: list[Any]
    codes: Codes


def numbering() -> defaultdict[Any, int]:
    """Return a dict that gives each new key the next number."""
    return defaultdict(count().__next__)


class Faults:
    """This collects all that is wrong with a file, so that one run reports every fault."""

    def __init__(self, path: Path) -> None:
        self._path = path
        self._told: list[tuple[int, str]] = []
        self.count = 0

    def add(self, line: int, text: str, rows: int = 1) -> None:
        """Add a fault that `rows` rows share. `text` is printed after the line's number."""
        self.count += 1
        more = f" So too in {rows - 1:,} more." if rows > 1 else ""
        self._told.append((line, f"{self._path}, line {line}{text}{more}"))
        if len(self._told) > 100 * MOST_FAULTS:
            self._told = sorted(self._told)[:MOST_FAULTS]

    def lines(self) -> list[str]:
        """Return the first faults in full, and a count of the others."""
        told = [text for _, text in sorted(set(self._told))[:MOST_FAULTS]]
        untold = self.count - MOST_FAULTS
        return [*told, f"{self._path} has {untold:,} more."] if untold > 0 and len(told) == MOST_FAULTS else told


@dataclass(frozen=True)
class Header:
    """This says what a line would mean if it were the file's header."""

    layout: str
    names: Sequence[str]  # These are our names for the columns.
    fault: str | None = None  # This says why the line cannot be the header.
    # This many columns are known. If no line is a valid header, the line with the most is reported.
    recognised: int = 0


class Sheet:
    """A sheet is a table of text.

    Its header is the first line that `recognise` accepts, and that line decides the delimiter.
    """

    def __init__(self, path: Path, data: bytes, recognise: Callable[[Sequence[str]], Header]) -> None:
        self.path = path
        self.faults = Faults(path)
        self.short_totals: list[int] = []  # The lines of the total rows that lack cells.
        text = io.TextIOWrapper(io.BytesIO(data), "utf-8-sig", newline="")
        header_line, self.delimiter, header, titles = self._find_header(text, recognise)
        self.layout, self._header, self._titles = header.layout, list(header.names), list(map(column_name, titles))
        self.titles = {name: title.strip(' "\ufeff') for name, title in zip(self._header, titles, strict=True)}
        named = [name for name in self._header if name]
        for name in named:
            if named.count(name) > 1:
                raise UsageError(f"{path}, line {header_line}: there are two columns called {name}.")
        self._width = self._header.index(named[-1]) + 1
        self.lines = array("i")  # This holds each row's line number.
        self.columns = self._columns(self._records(text, header_line))

    def _find_header(
        self, lines: Iterable[str], recognise: Callable[[Sequence[str]], Header]
    ) -> tuple[int, str, Header, list[str]]:
        nearest = 0, "it has no header that names a price and a GPU, such as instance_name, price, gpu_name, gpu_count"
        for number, line in enumerate(islice(lines, _HEADER_WITHIN), 1):
            splits = {
                mark: next(csv.reader([line[:10_000].rstrip()], delimiter=mark, skipinitialspace=True), [])
                for mark in ",;\t|"
            }
            for delimiter, titles in sorted(splits.items(), key=lambda split: -len(split[1])):
                header = recognise(titles)
                if not header.fault:
                    return number, delimiter, header, titles
                if header.recognised > nearest[0]:
                    nearest = header.recognised, f"the header in line {number} {header.fault}"
        raise UsageError(f"{self.path} cannot be imported: {nearest[1]}.")

    def _records(self, lines: Iterable[str], header_line: int) -> Iterator[list[str]]:
        reader = csv.reader(lines, delimiter=self.delimiter, skipinitialspace=True, strict=True)
        line, last = header_line + 1, self._width - 1
        priced = self._header.index("price") if "price" in self._header else last
        try:
            for record in reader:
                # Nearly every row has all its cells and a price that ends in a digit, and so is no remark or header.
                is_plain = len(record) == last + 1 and record[priced][-1:].isdigit()
                if is_plain or self._is_row(record, line):
                    self.lines.append(line)
                    yield record
                line = header_line + reader.line_num + 1
        except csv.Error as error:
            self.faults.add(line, f": {error}. Is a quote left open or misplaced?")

    def _is_row(self, record: list[str], line: int) -> bool:
        cells = [cell.strip() for cell in record]
        is_remark = cells[:1] != [] and cells[0].startswith("#") and not any(cells[1:])
        if not any(cells) or is_remark or self._is_header(cells):
            return False
        if len(cells) >= self._width and not any(cells[self._width :]):
            return True
        if TOTAL.fullmatch(next(filter(None, cells))):
            self.short_totals.append(line)
        else:
            self.faults.add(
                line,
                f": {len(cells)} cells, where the header has {self._width}. "
                f'Give every cell, and put quotes round one that holds "{self.delimiter}".',
            )
        return False

    def _is_header(self, cells: list[str]) -> bool:
        """Return whether a row repeats the header, as happens when two files were joined."""
        return column_name(cells[0]) == self._titles[0] and list(map(column_name, cells)) == self._titles

    def _columns(self, records: Iterator[list[str]]) -> dict[str, SheetColumn]:
        names = self._header[: self._width]
        numbers, codes = [numbering() for _ in names], [array("i") for _ in names]
        while rows := list(islice(records, _ROWS_AT_ONCE)):
            for index, cells in enumerate(islice(zip(*rows, strict=False), self._width)):
                codes[index].extend(map(numbers[index].__getitem__, cells))
        return {
            name: SheetColumn([cell.strip() for cell in numbers[index]], np.asarray(codes[index], np.int32))
            for index, name in enumerate(names)
            if name
        }


def column_name(text: str) -> str:
    """Return a column's title in lower case, with underscores between the words."""
    return re.sub(r"[\s-]+", "_", text.strip().strip('"\ufeff').strip().lower())
