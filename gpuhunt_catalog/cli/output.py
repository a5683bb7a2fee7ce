"""Writing data to stdout as a table, JSON or CSV, and everything else to stderr."""

import csv
import json
import os
import re
import shlex
import shutil
import sys
import textwrap
from collections.abc import Iterable, Mapping, Sequence
from datetime import datetime
from itertools import zip_longest
from typing import Any

import click
from rich.cells import cell_len, chop_cells

from ..model.cells import as_text
from ..model.redaction import secrets_in, without_secrets
from ..model.times import iso

PARTIAL = 3  # The exit status of "done in part".

_STYLES: dict[str, dict[str, Any]] = {"bold": {"bold": True}, "dim": {"dim": True}}  # Any other is a colour.
_GAP = 2  # Between columns.
_LEAST_WIDTH = 72  # Any narrower, and an id would be folded.
# Escape codes, and the marks that reverse the direction of text.
_CONTROLS = re.compile("[\x00-\x08\x0b-\x1f\x7f-\x9f\u202a-\u202e\u2066-\u2069]")

# A command that a message names as the way out, and that acts on a store.
_WAY_OUT = re.compile(
    r"`(catalog (?:collect|doctor|prune|remove|render|report|rollback|status|verify|versions)\b[^`]*)`"
)
_options: dict[str, str] = {}

Cell = str | Sequence[tuple[str, str]]  # Text, or lines that each have a style.


def inert(text: str) -> str:
    return _CONTROLS.sub("\N{REPLACEMENT CHARACTER}", text)


def one_line(text: str) -> str:
    return inert(re.sub("[\n\t]", " ", text))


def remember_options(options: Mapping[str, str] | None) -> None:
    """Those that chose the store, which a command that is pasted from a message needs too. None forgets them."""
    if options is None:
        _options.clear()
    else:
        _options.update(options)


def with_options(text: str) -> str:
    def completed(command: re.Match[str]) -> str:
        lacking = (f" {name} {shlex.quote(value)}" for name, value in _options.items() if name not in command[1])
        return f"`{command[1]}{''.join(lacking)}`"

    return _WAY_OUT.sub(completed, text)


def safe_message(text: str) -> str:
    return inert(without_secrets(text, secrets_in(os.environ)))


def say(text: str) -> None:
    click.echo(safe_message(with_options(text)), err=True)


def tell(line: str) -> None:
    """A line of a report, which is data, and may quote an error."""
    click.echo(safe_message(with_options(one_line(line))))


def width() -> int:
    return shutil.get_terminal_size().columns


def dollars(amount: float) -> str:
    """A sum. Cents say nothing of a large one."""
    return f"${amount:,.0f}" if amount >= 1000 else f"${amount:,.2f}"


def minute(time: datetime) -> str:
    return f"{time:%Y-%m-%d %H:%M}"


def print_table(headers: Sequence[str], rows: Iterable[Sequence[Cell]], *, wrap: Sequence[int] = ()) -> None:
    """A header that begins with ">" is aligned right. Only the columns in `wrap` give way to a narrow terminal."""
    rows = list(rows)
    widths = _narrowed(_texts(headers, rows), wrap)
    titles = [header.lstrip(">").split("\n") for header in headers]
    heading = [[(line, "bold") for line in [""] * (max(map(len, titles)) - len(title)) + title] for title in titles]
    # Not rich's own tables, which take a fifth of a query's time to import and lay out.
    printed = []
    for row in (heading, *rows):
        cells = [
            _padded(cell, size, header.startswith(">")) for cell, size, header in zip(row, widths, headers, strict=True)
        ]
        for parts in zip_longest(*cells):
            printed.append((" " * _GAP).join(part or " " * size for part, size in zip(parts, widths, strict=True)))
    click.echo("\n".join(printed), color=_wants_colour())


def _padded(cell: Cell, size: int, right: bool) -> list[str]:
    """Its lines, wrapped, styled and filled out to the width."""
    padded = []
    for text, style in _lines(cell):
        text = one_line(text)
        parts = [text] if cell_len(text) <= size else textwrap.wrap(text, size, break_on_hyphens=False)
        for line in (line for part in parts for line in chop_cells(part, size) or [""]):  # Some letters are two wide.
            filling = " " * (size - cell_len(line))
            styled = click.style(line, **_STYLES.get(style, {"fg": style})) if style else line
            padded.append(filling + styled if right else styled + filling)
    return padded


def _wants_colour() -> bool | None:
    """None leaves it to whether the output is a terminal."""
    if os.environ.get("NO_COLOR") or os.environ.get("TERM") == "dumb":
        return False
    return True if os.environ.get("FORCE_COLOR") else None


def table_fits(headers: Sequence[str], rows: Sequence[Sequence[Cell]]) -> bool:
    """Whether the terminal holds it with no cell wrapped."""
    return _excess([_widest(column) for column in _texts(headers, rows)]) <= 0


def _lines(cell: Cell) -> Sequence[tuple[str, str]]:
    return [(cell, "")] if isinstance(cell, str) else cell


def _texts(headers: Sequence[str], rows: Sequence[Sequence[Cell]]) -> list[list[str]]:
    """The lines of each column."""
    return [
        [*header.lstrip(">").split("\n"), *(one_line(line) for row in rows for line, _ in _lines(row[index]))]
        for index, header in enumerate(headers)
    ]


def _widest(texts: Iterable[str]) -> int:
    return max(map(cell_len, texts), default=0)


def _excess(widths: Sequence[int]) -> int:
    return sum(widths) + _GAP * (len(widths) - 1) - max(width(), _LEAST_WIDTH)


def _narrowed(columns: Sequence[Sequence[str]], wrap: Sequence[int]) -> list[int]:
    """Columns give way between words, the widest first. A word is broken only if that is not enough."""
    room = max(width(), _LEAST_WIDTH)
    widths = [min(_widest(column), room) for column in columns]
    longest_words = {index: _widest(" ".join(columns[index]).split()) for index in wrap}
    for least in (longest_words, dict.fromkeys(wrap, 1)):
        while _excess(widths) > 0 and (yielding := [index for index in wrap if widths[index] > least[index]]):
            widths[max(yielding, key=widths.__getitem__)] -= 1
    return widths


def print_data(text: str) -> None:
    """For a file or another program, and so in UTF-8 whatever the terminal's encoding."""
    _as_utf8()
    sys.stdout.write(text)


def _as_utf8() -> None:
    if reconfigure := getattr(sys.stdout, "reconfigure", None):
        reconfigure(encoding="utf-8", errors="replace")


def print_records(form: str, names: Sequence[str], records: Iterable[Mapping[str, Any]]) -> None:
    if form == "json":
        opening = "[\n"
        for record in records:
            sys.stdout.write(opening + json.dumps({name: record[name] for name in names}, default=iso))
            opening = ",\n"
        sys.stdout.write("[]\n" if opening == "[\n" else "\n]\n")
    else:
        _as_utf8()
        writer = csv.writer(sys.stdout, lineterminator="\n")
        writer.writerow(names)
        writer.writerows([_csv_cell(record[name]) for name in names] for record in records)


def _csv_cell(value: Any) -> Any:
    if isinstance(value, bool | Mapping):
        return json.dumps(value)
    if isinstance(value, datetime):
        return iso(value)
    if isinstance(value, list | tuple):
        value = " ".join(value)
    if isinstance(value, str):
        return as_text(inert(value))
    return value
