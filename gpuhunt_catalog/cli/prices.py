from collections.abc import Iterator, Mapping, Sequence
from datetime import datetime
from itertools import groupby
from operator import itemgetter
from typing import Any

import click
import pyarrow as pa

from ..model.times import parse_time
from ..model.words import money
from ..query.asking import PERIODS
from .options import declared_options, format_option, open_catalog, price_filter_options, reader_options
from .output import PARTIAL, Cell, minute, print_records, print_table, say, tell, width
from .plot import plot_range
from .sources import report_loaded

Row = Mapping[str, Any]

MOST_CHARTS = 4
MOST_NOTES = 8


@click.command("prices")
@declared_options(PERIODS)
@price_filter_options
@format_option
@reader_options
def command(form: str, **options: Any) -> None:
    """What an hour of one GPU costs, and which way that is going. Each cloud votes with its lowest price.

    On demand, unless --spot.

    \b
      catalog prices --gpu H100,H200,B200 --since 90d
      catalog prices --gpu A100-80GB --region europe --spot --every 1h --format csv
    """
    catalog, filters = open_catalog(options)
    periods = {name: filters.pop(name) for name in PERIODS if name in filters}
    frame = catalog.prices(**periods, **filters)
    status = report_loaded(catalog, named="provider" in filters)
    rows = pa.Table.from_pandas(frame).to_pylist()
    if form != "table":
        print_records(form, list(frame.columns), rows)
    elif rows:
        (_print_votes if "by" in periods else _print_medians)(rows, parse_time(frame.attrs["as_of"]))
        say("Each cloud votes with its lowest price, which also rises when its cheapest offer sells out.")
    if not rows:
        kind = "spot" if filters.get("spot") else "on-demand"
        say(f"No cloud had a fresh {kind} price for whole cards that pass these filters, in any period of that span.")
        say(catalog.query(**{"spot": False, **filters}).explain())
    for name, error in frame.attrs["errors"].items():
        if not catalog.sources()[name].error:
            say(f"Warning: {name} is left out. {error}")
            status = PARTIAL
    notes = frame.attrs["notes"]
    for note in notes[:MOST_NOTES]:
        say(f"Note: {note}")
    if notes[MOST_NOTES:]:
        say(f"Note: and {len(notes) - MOST_NOTES} more like these. Name fewer models with --gpu to see all.")
    raise SystemExit(status)


def _grouped(rows: Sequence[Row], *keys: str) -> Iterator[list[Row]]:
    """Each group stays in order of time."""
    key = itemgetter(*keys)
    return (list(group) for _, group in groupby(sorted(rows, key=key), key))


def _change(first: float, last: float) -> str:
    return f"{last / first - 1:+.1%}"


def _print_medians(rows: Sequence[Row], now: datetime) -> None:
    models = list(_grouped(rows, "gpu_name"))
    table: list[list[Cell]] = []
    for periods in models:
        name, priced = periods[0]["gpu_name"], [period for period in periods if period["clouds"]]
        if len(models) <= MOST_CHARTS and periods[1:]:
            points = [(each["low"], each["median"], each["high"]) if each["clouds"] else None for each in periods]
            for line in (name, *plot_range(points, periods[0]["time"], periods[-1]["time"], width()), ""):
                tell(line)
        first, last = priced[0], priced[-1]
        figures = [money(last[each]) for each in ("median", "low", "high")]
        as_of = "now" if last["time"] == now else minute(last["time"])
        change = [_change(first["median"], last["median"]), minute(first["time"])] if priced[1:] else ["", ""]
        table.append([name, *figures, str(last["clouds"]), as_of, *change])
    print_table(["GPU", ">MEDIAN", ">LOW", ">HIGH", ">CLOUDS", "AS OF", ">CHANGE", "SINCE"], table)
    if len(models) > MOST_CHARTS:
        say(f"USD for an hour of one GPU. Name up to {MOST_CHARTS} models with --gpu for a chart of each.")
    elif len(rows) > len(models):
        say("USD for an hour of one GPU. • median of the clouds; │ their range; · no price")
    else:
        say("USD for an hour of one GPU. There is only one period so far: try --every 1h.")


def _print_votes(rows: Sequence[Row], now: datetime) -> None:
    def cells(votes: list[Row]) -> list[Cell]:
        first, last = votes[0], votes[-1]
        as_of = "now" if last["time"] == now else minute(last["time"])
        change = [_change(first["price"], last["price"]), minute(first["time"])] if votes[1:] else ["", ""]
        return [last["gpu_name"], last["cloud"], money(last["price"]), as_of, *change]

    groups = sorted(_grouped(rows, "gpu_name", "cloud"), key=lambda votes: (votes[-1]["gpu_name"], votes[-1]["price"]))
    print_table(["GPU", "CLOUD", ">PER GPU", "AS OF", ">CHANGE", "SINCE"], map(cells, groups))
