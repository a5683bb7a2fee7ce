"""This module defines the command `catalog prices`."""

from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass
from itertools import groupby
from operator import itemgetter
from typing import Any

import click
import pyarrow as pa

from ...catalog.market.prices import index_change
from ...model.words import money
from ...query.asking import PERIODS
from ..display.output import is_terminal, minute, print_records, say, tell, width
from ..display.plot import plot_line
from ..display.sources import report_frame
from ..display.table import Column, print_table
from ..options import declared_options, open_catalog, past_filter_options, reader_options, table_options

Row = Mapping[str, Any]
MOST_CHARTS = 4


@dataclass(frozen=True)
class _Series:
    """A series holds the periods of one GPU model, or of one seller's price for that model."""

    periods: Sequence[Row]
    first: Row  # The first and the last period that have a price.
    last: Row

    @property
    def change(self) -> str | None:
        return index_change(self.periods)


@click.command("prices")
@declared_options(PERIODS)
@past_filter_options
@table_options
@reader_options
def command(form: str, wide: bool, **options: Any) -> None:
    """Show what an hour of one GPU costs, and how the prices of the same offers have changed.

    The median is over the clouds' lowest prices. The offers are on demand, unless you give --spot.

    \b
      catalog prices --gpu H100,H200,B200 --since 90d
      catalog prices --gpu A100-80GB --region europe --spot --every 1h --format csv
    """
    catalog, filters = open_catalog(options)
    periods = {name: filters.pop(name) for name in PERIODS if name in filters}
    frame = catalog.prices(**periods, **filters)
    status = report_frame(catalog, frame, named="provider" in filters)
    rows = pa.Table.from_pandas(frame).to_pylist()
    if form != "table":
        print_records(form, list(frame.columns), rows)
    elif rows:
        _print(rows, periods.get("by", "").lower(), wide)
    if not rows:
        say("No cloud had a fresh price that passes these filters, in any period of that span.")
        if explanation := catalog.gpus(**filters).attrs["explanation"]:
            say(explanation)
    raise SystemExit(status)


def _series(rows: Sequence[Row], keys: Sequence[str], price: str) -> Iterator[_Series]:
    key = itemgetter(*keys)
    for _, group in groupby(sorted(rows, key=key), key):
        periods = list(group)
        priced = [period for period in periods if period[price] is not None]
        yield _Series(periods, priced[0], priced[-1])


def _print(rows: Sequence[Row], by: str, wide: bool) -> None:
    def price(header: str, name: str) -> Column[_Series]:
        return Column(header, lambda series: money(series.last[name]), right=True)

    end = max(row["time"] for row in rows)
    if by:
        table = sorted(
            _series(rows, ["gpu_name", by], "price"),
            key=lambda s: (s.last["gpu_name"], s.last["time"] < end, s.last["price"]),
        )
        figures = [Column[_Series](by.upper(), lambda series: series.last[by]), price("PER GPU", "price")]
    else:
        table = list(_series(rows, ["gpu_name"], "median"))
        figures = [price(name.upper(), name) for name in ("median", "low", "high")]
        figures.append(Column("CLOUDS", lambda series: str(series.last["clouds"]), right=True))
    if not by and is_terminal() and len(table) <= MOST_CHARTS:
        for series in table:
            if series.change:
                title = f"{series.last['gpu_name']}: prices of the same offers, where the first period is 100"
                points = [(period["time"], period["index"]) for period in series.periods]
                for line in (title, *plot_line(points, width(), "{:.1f}".format, least_range=10), ""):
                    tell(line)
    all_current = all(series.last["time"] == end for series in table)
    columns = [
        Column[_Series]("GPU", lambda series: (series.last["gpu_name"], "bold")),
        *figures,
        Column[_Series]("CHANGE", lambda series: series.change, right=True),
        Column[_Series]("SINCE", lambda series: minute(series.first["time"]), drop_order=1),
        Column[_Series]("AS OF", lambda series: minute(series.last["time"]), wide=all_current),
        Column[_Series]("COMPARED", lambda series: f"{series.periods[-1]['compared_offers']:,} offers", wide=True),
    ]
    print_table(columns, table, wide=wide)
    thin = not by and any(series.change and series.periods[-1]["compared_clouds"] < 3 for series in table)
    say(
        "Prices are for one GPU and hour. CHANGE compares each offer with itself."
        + " Under three clouds, it is thin evidence." * thin
    )
