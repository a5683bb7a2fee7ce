"""This module prints a table with one header line and one line for each row."""

import os
import sys
from collections.abc import Callable, Iterable, Sequence
from dataclasses import dataclass
from typing import Any, Generic, TypeVar

import click
from rich.cells import cell_len, set_cell_size

from .output import is_terminal, one_line, width

T = TypeVar("T")
Cell = str | tuple[str, str] | None  # A text, or a text and its style.

_STYLES: dict[str, dict[str, Any]] = {"bold": {"bold": True}, "dim": {"dim": True}}  # Any other is a colour.
_GAP = "  "
_SHORTEST_CUT = 12  # Characters, which an id has.


@dataclass(frozen=True)
class Column(Generic[T]):
    """This describes one column of a table."""

    header: str
    cell: Callable[[T], Cell]
    right: bool = False  # Figures are aligned to the right.
    drop_order: int = (
        0  # In a narrow terminal, the column with the highest number is dropped first. 0 is never dropped.
    )
    wide: bool = False  # It is shown only with --wide.


def print_table(columns: Sequence[Column[T]], rows: Iterable[T], *, wide: bool = False) -> None:
    """Print rows as a table.

    A narrow terminal loses spare columns before any value is cut, and a pipe loses nothing.
    """
    rows = list(rows)
    shown = [column for column in columns if wide or not column.wide]
    cells = {column: [(column.header, "bold"), *(_styled(column.cell(row)) for row in rows)] for column in shown}
    widths = {column: max(cell_len(text) for text, _ in cells[column]) for column in shown}

    def excess() -> int:
        return sum(widths.values()) + len(_GAP) * (len(widths) - 1) - width()

    if not wide and (is_terminal() or "COLUMNS" in os.environ):
        spare = {column: widths.pop(column) for column in shown if column.drop_order}
        for column in sorted(spare, key=lambda column: column.drop_order):
            if excess() + len(_GAP) + spare[column] <= 0:
                widths[column] = spare[column]
        widths = {column: widths[column] for column in shown if column in widths}
    # The last column is left whole, since it can run on without moving any other.
    cuttable = [column for column in list(widths)[:-1] if not column.right]
    while not wide and is_terminal() and excess() > 0 and cuttable:
        widest = max(cuttable, key=widths.__getitem__)
        if widths[widest] <= _SHORTEST_CUT or widths[widest] < widths[list(widths)[-1]]:
            break
        widths[widest] -= 1
    lines = zip(
        *([_padded(*cell, size, column.right) for cell in cells[column]] for column, size in widths.items()),
        strict=True,
    )
    # rich's own tables would add a fifth to a query's time.
    click.echo("\n".join(_GAP.join(line).rstrip() for line in lines), color=_wants_colour(), file=sys.stdout)


def _styled(cell: Cell) -> tuple[str, str]:
    """Return a cell's text and style. An empty cell gets a dash, so that a program can still count the columns."""
    text, style = cell if isinstance(cell, tuple) else (cell, "")
    return one_line(text or "-"), style


def _padded(text: str, style: str, size: int, right: bool) -> str:
    if cell_len(text) > size:
        text = set_cell_size(text, size - 1) + "\N{HORIZONTAL ELLIPSIS}"
    filling = " " * (size - cell_len(text))
    styled = click.style(text, **_STYLES.get(style, {"fg": style})) if style else text
    return filling + styled if right else styled + filling


def _wants_colour() -> bool | None:
    """Return whether the environment asks for colour, or None to use colour only in a terminal."""
    if os.environ.get("NO_COLOR") or os.environ.get("TERM") == "dumb":
        return False
    return True if os.environ.get("FORCE_COLOR") else None
