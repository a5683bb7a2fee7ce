"""Reading and writing a table of machine facts that ships with a scraper."""

import csv
import io
from collections.abc import Iterator, Mapping
from pathlib import Path
from typing import TypeVar

from .records import Record

R = TypeVar("R", bound=Record)


def read_rows(path: Path) -> Iterator[dict[str, str]]:
    """Without comment lines and blank cells."""
    for row in csv.DictReader(line for line in path.read_text("utf-8-sig").splitlines() if not line.startswith("#")):
        yield {column: cell for column, cell in row.items() if cell}


def read_table(path: Path, model: type[R]) -> dict[str, R]:
    """By name."""
    return {row.get("name", ""): model.model_validate(row) for row in read_rows(path)}


def write_table(path: Path, header: str, model: type[Record], rows: Mapping[str, Record]) -> None:
    """In order of name, with defaults left blank. The old table stays until the new one is whole."""
    text = io.StringIO()
    writer = csv.DictWriter(text, list(model.model_fields), lineterminator="\n")
    writer.writeheader()
    writer.writerows(rows[name].model_dump(exclude_defaults=True) for name in sorted(rows))
    draft = path.with_suffix(".new")
    draft.write_text(header + text.getvalue(), "utf-8")
    draft.replace(path)
