"""Reading a CSV file as programs, spreadsheets and people write one."""

import csv
import io
import re
from collections.abc import Collection, Iterator, Mapping, Sequence
from dataclasses import dataclass
from itertools import islice
from pathlib import Path

from ..model.cells import from_text
from ..model.errors import UsageError

_HEADER_WITHIN = 30  # Lines.
_NOTHING = {"", "-", "n/a", "na", "nan", "none", "null"}
_YES, _NO = {"true", "yes", "y", "1"}, {"false", "no", "n", "0"}
_AMOUNT = re.compile(r"(?P<before>\D*?) ?(?P<number>[-+]?[\d.,]*\d[.,]?(?:e[-+]?\d+)?) ?(?P<after>\D*)", re.I)
_GROUPED = re.compile(r"[1-9]\d{0,2}([.,])\d{3}(?:\1\d{3})*")
DOLLARS = {"$": 1.0, "usd": 1.0}
SIZE_UNITS = {"mb": 1 / 1024, "mib": 1 / 1024, "g": 1.0, "gb": 1.0, "gib": 1.0, "tb": 1024.0, "tib": 1024.0}


@dataclass(frozen=True)
class Row:
    sheet: "Sheet"
    line: int
    cells: Mapping[str, str]

    def error(self, column: str, cause: str) -> UsageError:
        return UsageError(f'{self.sheet.path}, line {self.line}, {column}: "{self.cells.get(column, "")[:80]}" {cause}')

    def text(self, column: str) -> str | None:
        return from_text(self.cells.get(column, "")) or None

    def required(self, column: str) -> str:
        if not (text := self.text(column)):
            raise UsageError(f"{self.sheet.path}, line {self.line}: {column} is empty.")
        return text

    def is_blank(self, column: str) -> bool:
        return self.cells.get(column, "").lower() in _NOTHING

    def boolean(self, column: str) -> bool | None:
        word = self.cells.get(column, "").lower()
        if word not in _YES | _NO | _NOTHING:
            raise self.error(column, "is neither true nor false.")
        return None if word in _NOTHING else word in _YES

    def number(self, column: str, units: Mapping[str, float] = {}) -> float | None:
        """`units` are the signs and words that may stand beside it, in lower case, each with its factor."""
        if self.is_blank(column):
            return None
        amount = _AMOUNT.fullmatch(self.cells[column])
        unit = (amount["before"] + amount["after"]).lower() if amount else ""
        if not amount or (unit and unit not in units):
            raise self.error(column, "is not a plain number.")
        text, mark = amount["number"], self.sheet.decimal_marks.get(column)
        # Another column's word is taken, except where it would make a price a thousand times larger.
        elsewhere = next(iter(self.sheet.decimal_marks.values()), None)
        mark = mark or (elsewhere if elsewhere and (elsewhere in text or "price" not in column) else None)
        if mark is None and _GROUPED.fullmatch(text) and ("," in text or self.sheet.delimiter != ","):
            raise self.error(column, "may have decimals or thousands. Write it with another number of decimal places.")
        mark = mark or "."
        whole, _, fraction = text.partition(mark)
        other = "." if mark == "," else ","
        try:
            if other in whole and not _GROUPED.fullmatch(whole):
                raise ValueError
            return float(
                f"{whole.replace(other, '')}.{fraction}" if fraction else whole.replace(other, "")
            ) * units.get(unit, 1)
        except ValueError:
            raise self.error(column, f'is not a number with "{mark}" as its decimal mark, as the others are.') from None


class Sheet:
    """Finds the header, and with it the delimiter and which of `layouts` (name -> required columns) it is."""

    def __init__(self, path: Path, text: str, layouts: Mapping[str, Sequence[str]], numeric: Collection[str]) -> None:
        self.path = path
        lines = io.StringIO(text, newline="")
        header_line, self.delimiter, self.layout, self.columns = self._find_header(lines, layouts)
        named = [name for name in self.columns if name]
        for name in (name for name in named if named.count(name) > 1):
            raise UsageError(f"{path}, line {header_line}: there are two columns called {name}.")
        self.rows = list(self._read(lines, header_line))
        # In each column, the first number that shows its decimal mark beyond doubt.
        firsts = {
            name: next(filter(None, (_decimal_mark(row.cells[name]) for row in self.rows)), None)
            for name in numeric
            if name in self.columns
        }
        self.decimal_marks = {name: mark for name, mark in firsts.items() if mark}

    def _find_header(
        self, lines: Iterator[str], layouts: Mapping[str, Sequence[str]]
    ) -> tuple[int, str, str, list[str]]:
        nearest = 0, "it has no header with instance_name, price, gpu_name and gpu_count, nor gpuhunt's or SkyPilot's"
        for number, line in enumerate(islice(lines, _HEADER_WITHIN), 1):
            for delimiter in ",;\t|":
                columns = [_column_name(name) for name in line[:10_000].split(delimiter)]
                for layout, required in layouts.items():
                    lacking = [name for name in required if name not in columns]
                    if not lacking:
                        return number, delimiter, layout, columns
                    if layout == "own" and (found := len(required) - len(lacking)) > nearest[0]:
                        nearest = found, f"the header in line {number} lacks {', '.join(lacking)}"
        raise UsageError(f"{self.path} cannot be imported: {nearest[1]}.")

    def _read(self, lines: Iterator[str], header_line: int) -> Iterator[Row]:
        reader = csv.reader(lines, delimiter=self.delimiter, skipinitialspace=True, strict=True)
        width = max(index for index, name in enumerate(self.columns) if name) + 1
        line = header_line + 1
        try:
            for record in reader:
                cells = [cell.strip() for cell in record]
                comment = cells[:1] != [] and cells[0].startswith("#") and not any(cells[1:])
                if any(cells) and not comment and not self._is_header(cells):
                    if len(cells) < width or any(cells[width:]):
                        raise UsageError(
                            f"{self.path}, line {line}: {len(cells)} cells, where the header has {width}. "
                            f'Give every cell, and put quotes round one that holds "{self.delimiter}".'
                        )
                    yield Row(self, line, dict(zip(self.columns, cells, strict=False)))
                line = header_line + reader.line_num + 1
        except csv.Error as error:
            raise UsageError(f"{self.path}, line {line}: {error}. Is a quote left open or misplaced?") from None

    def _is_header(self, cells: list[str]) -> bool:
        """As when two files were joined."""
        return _column_name(cells[0]) == self.columns[0] and list(map(_column_name, cells)) == self.columns


def _column_name(text: str) -> str:
    return re.sub(r"[\s-]+", "_", text.strip().strip('"\ufeff').strip().lower())


def _decimal_mark(cell: str) -> str | None:
    amount = _AMOUNT.fullmatch(cell)
    marks = re.findall("[.,]", amount["number"]) if amount and not _GROUPED.fullmatch(amount["number"]) else []
    return marks[-1] if marks else None
