"""What `gpus` and `regions` share."""

from collections.abc import Callable, Mapping, Sequence
from typing import TYPE_CHECKING, Any

import pyarrow as pa

from ..catalog.results import Offers
from .options import open_catalog
from .output import Cell, print_records, print_table, say, table_fits
from .sources import report_sources

if TYPE_CHECKING:
    import pandas as pd

Row = Mapping[str, Any]


def print_overview(
    options: dict[str, Any],
    form: str,
    summarise: Callable[[Offers], "pd.DataFrame"],
    headers: Sequence[str],
    cells: Callable[[Row], list[Cell]],
    spare: int = 0,
) -> None:
    """The last `spare` columns are shown only where the terminal has room."""
    catalog, filters = open_catalog(options, reports=True)
    offers = catalog.query(**filters)
    status = report_sources(offers.sources.values(), named="provider" in filters)
    for note in offers.notes():
        say(f"Note: {note}")
    frame = summarise(offers)
    rows = pa.Table.from_pandas(frame).to_pylist()
    if form != "table":
        print_records(form, list(frame.columns), rows)
    elif rows:
        table = list(map(cells, rows))
        shown = len(headers) if table_fits(headers, table) else len(headers) - spare
        print_table(headers[:shown], (row[:shown] for row in table), wrap=(0, 2))
    if not offers:
        say(offers.explain())
    elif not rows:
        say("The matching offers have no GPU, or no region, to be grouped by. `catalog query` lists them.")
    raise SystemExit(status)


def in_stock(row: Row) -> str:
    known = row["offers"] - row["stock_unknown"]
    return f"{row['in_stock']} of {known}" if known else "unknown"
