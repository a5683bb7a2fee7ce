"""This module reads text, numbers and words from a row's cells."""

import re
from collections.abc import Iterable, Mapping
from dataclasses import dataclass, field
from typing import Any

from ...model.cells import from_text

SIZE_UNITS = {"mb": 1 / 1024, "mib": 1 / 1024, "g": 1.0, "gb": 1.0, "gib": 1.0, "tb": 1024.0, "tib": 1024.0}

_NOTHING = {"", "-", "\N{EN DASH}", "\N{EM DASH}", "n/a", "#n/a", "n.a.", "na", "nan", "none", "null"}
_YES, _NO = {"true", "yes", "y", "1"}, {"false", "no", "n", "0"}
_LONGEST_AMOUNT = 60
_AMOUNT = re.compile(r"(?P<before>\D*?) ?(?P<number>[-+]?[\d.,]*\d[.,]?(?:e[-+]?\d+)?) ?(?P<after>\D*)", re.I)
_SPACE_IN_NUMBER = re.compile(r"\s(?<=\d\s)(?=\d{3}\b)")
_GROUPED = re.compile(r"[1-9]\d{0,2}([.,])\d{3}(?:\1\d{3})*")


class CellError(Exception):
    """A cell cannot be read. The message is printed after the number of the line."""


@dataclass(frozen=True)
class Notation:
    """This says how a file writes its numbers."""

    delimiter: str
    decimal_marks: Mapping[str, str]  # This gives the decimal mark of each column whose numbers leave no doubt.
    titles: Mapping[str, str]  # This gives the file's own title for each column.


@dataclass(eq=False, slots=True)
class Row:
    """A row holds some cells and some parsed fields. It stands for all the rows that have the same values."""

    notation: Notation
    cells: Mapping[str, str]
    fields: Mapping[str, Any]
    # These say what was assumed or dropped. Each is printed after a count of rows.
    remarks: list[str] = field(default_factory=list)

    def error(self, column: str, cause: str) -> CellError:
        """Return an error that names a cell's column and value."""
        cell = " ".join(self.cells.get(column, "")[:80].split())
        return CellError(f', {self.notation.titles.get(column, column)}: "{cell}" {cause}')

    def text(self, column: str) -> str | None:
        """Return a cell's text, or None if the cell is empty."""
        return from_text(self.cells.get(column, "")) or None

    def required(self, column: str) -> str:
        """Return a cell's text, and raise if the cell is empty."""
        if not (text := self.text(column)):
            raise CellError(f": {self.notation.titles.get(column, column)} is empty.")
        return text

    def is_blank(self, column: str) -> bool:
        """Return whether a cell has no value."""
        return is_blank(self.cells.get(column, ""))

    def boolean(self, column: str) -> bool | None:
        """Return a cell as true or false, or None if the cell has no value."""
        word = self.cells.get(column, "").lower()
        if word not in _YES | _NO | _NOTHING:
            raise self.error(column, "is neither true nor false.")
        return None if word in _NOTHING else word in _YES

    def number(self, column: str, units: Mapping[str, float] = {}) -> float | None:
        """Return a cell as a number.

        `units` maps each lower-case unit that may stand beside the number to its factor.
        """
        if self.is_blank(column):
            return None
        amount = _amount(self.cells[column])
        unit = (amount["before"] + amount["after"]).lower() if amount else ""
        if not amount or (unit and unit not in units):
            raise self.error(column, "is not a plain number.")
        text, mark = amount["number"], self.notation.decimal_marks.get(column)
        # Use the decimal mark found in another column, unless that would make a price or a size in terabytes a thousand
        # times larger.
        elsewhere = next(iter(self.notation.decimal_marks.values()), None)
        is_small = "price" in column or units.get(unit, 1) > 1
        mark = mark or (elsewhere if elsewhere and (elsewhere in text or not is_small) else None)
        if mark is None and _GROUPED.fullmatch(text) and ("," in text or self.notation.delimiter != ","):
            raise self.error(column, "may have decimals or thousands. Write it with another number of decimal places.")
        mark = mark or "."
        whole, _, fraction = text.partition(mark)
        other = "." if mark == "," else ","
        try:
            if other in whole and not _GROUPED.fullmatch(whole):
                raise ValueError
            whole = whole.replace(other, "")
            return float(f"{whole}.{fraction}" if fraction else whole) * units.get(unit, 1)
        except ValueError:
            raise self.error(column, f'is not a number with "{mark}" as its decimal mark, as the others are.') from None


def is_blank(cell: str) -> bool:
    """Return whether a cell is empty, or holds a word such as `n/a`."""
    return cell.lower() in _NOTHING


def _amount(cell: str) -> re.Match[str] | None:
    """Split a cell into a number and its unit.

    A long cell is refused first, because the pattern takes quadratic time.
    """
    return _AMOUNT.fullmatch(_SPACE_IN_NUMBER.sub("", cell)) if len(cell) <= _LONGEST_AMOUNT else None


def decimal_mark(cells: Iterable[str]) -> str | None:
    """Return the decimal mark of the first number that shows its mark beyond doubt."""
    for amount in filter(None, map(_amount, cells)):
        if (marks := re.findall("[.,]", amount["number"])) and not _GROUPED.fullmatch(amount["number"]):
            return str(marks[-1])
    return None
