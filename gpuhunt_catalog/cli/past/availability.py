"""This module defines the command `catalog availability`."""

import math
from collections.abc import Mapping, Sequence
from datetime import timedelta
from operator import itemgetter
from typing import Any

import click
import pyarrow as pa

from ...model.times import spoken
from ...model.words import count, money
from ...query.asking import AVAILABILITY
from ..display.output import is_terminal, minute, print_records, say, width
from ..display.sources import report_frame
from ..display.table import Column, print_table
from ..options import declared_options, open_catalog, past_filter_options, reader_options, table_options

Row = Mapping[str, Any]

_HEADERS = {"id": "ID", "gpu_name": "GPU", "provider": "PROVIDER", "cloud": "CLOUD", "region": "REGION"}
_LEVELS = "_▁▂▃▄▅▆▇█"
_BAR_WIDTH = 20


@click.command("availability")
@declared_options(AVAILABILITY)
@past_filter_options
@table_options
@reader_options
def command(form: str, wide: bool, **options: Any) -> None:
    """Show for how much of the time some matching offer was in stock, and how long sell-outs last.

    \b
      catalog availability --gpu H100:8 --since 14d
      catalog availability --gpu H100 --by region
      catalog availability --gpu B200 --every hour-of-day --timezone Europe/Berlin
    """
    catalog, given = open_catalog(options)
    frame = catalog.availability(**given)
    status = report_frame(catalog, frame, named="provider" in given)
    rows, keys = pa.Table.from_pandas(frame).to_pylist(), [name for name in frame.columns if name in _HEADERS]
    if form != "table":
        print_records(form, list(frame.columns), rows)
    elif rows and keys and is_terminal() and not wide:
        _print_groups(rows, keys)
    elif rows:
        _print_periods(rows, keys, wide)
    if not rows:
        say(frame.attrs["explanation"])
    raise SystemExit(status)


def _print_periods(rows: Sequence[Row], keys: Sequence[str], wide: bool) -> None:
    bar = Column[Row](
        "IN STOCK", lambda row: ("█" * math.ceil((row["available"] or 0) * _BAR_WIDTH), "green"), drop_order=1
    )
    columns = [
        Column[Row]("TIME", lambda row: row["time"] if isinstance(row["time"], str) else minute(row["time"])),
        *(Column[Row](_HEADERS[key], itemgetter(key)) for key in keys),
        Column[Row]("AVAILABLE", lambda row: _percent(row["available"]), right=True),
        *([bar] if is_terminal() else []),
        Column[Row]("OBSERVED", lambda row: _percent(row["observed"]), right=True),
        Column[Row]("OFFERS", lambda row: f"{row['offers']:,}", right=True, drop_order=3),
        Column[Row]("LOW", lambda row: _price(row["low"]), right=True),
        Column[Row]("MEDIAN", lambda row: _price(row["median"]), right=True, drop_order=2),
        *(_sell_out_columns() if keys else []),
    ]
    print_table(columns, rows, wide=wide)
    if not keys:
        say(f"Prices are for one GPU and hour, while in stock. {_describe_sell_outs(rows[0])}")


def _print_groups(rows: Sequence[Row], keys: Sequence[str]) -> None:
    """Print one line for each group, the most available first, with a small chart of its periods."""
    periods: dict[Any, list[Row]] = {}
    for row in rows:
        periods.setdefault(itemgetter(*keys)(row), []).append(row)
    room = max(width() - 55 - 14 * len(keys), 10)
    groups: list[Row] = [{**own[-1], "available": _mean(own), "chart": _chart(own, room)} for own in periods.values()]
    columns = [
        *(Column[Row](_HEADERS[key], itemgetter(key)) for key in keys),
        Column[Row]("AVAILABLE", lambda row: _percent(row["available"]), right=True),
        Column[Row]("OVER TIME", lambda row: (row["chart"], "green")),
        *_sell_out_columns(),
    ]
    print_table(columns, sorted(groups, key=lambda group: -(group["available"] or 0)))
    say("A dot is a time that was not observed. --wide gives the figures of each period.")


def _mean(periods: Sequence[Row]) -> float | None:
    observed = sum(row["observed_hours"] for row in periods)
    return sum(row["observed_hours"] * (row["available"] or 0) for row in periods) / observed if observed else None


def _chart(periods: Sequence[Row], room: int) -> str:
    step = math.ceil(len(periods) / room)
    shares = (_mean(periods[first : first + step]) for first in range(0, len(periods), step))
    return "".join("·" if share is None else _LEVELS[math.ceil(round(share, 4) * 8)] for share in shares)


def _sell_out_columns() -> list[Column[Row]]:
    return [
        Column("SELL-OUTS", lambda row: f"{row['sell_outs']:,}", right=True, drop_order=5),
        Column("ONGOING", lambda row: f"{row['sell_outs_ongoing']:,}", right=True, drop_order=6),
        Column("HALF END IN", lambda row: _length(row["sell_out_median_hours"]), right=True, drop_order=4),
        Column("90% END IN", lambda row: _length(row["sell_out_p90_hours"]), right=True, drop_order=7),
    ]


def _describe_sell_outs(row: Row) -> str:
    if not row["sell_outs"]:
        return "No sell-out was observed."
    text = f"{count(row['sell_outs'], 'sell-out')}, with {row['sell_outs_ongoing']} still going on."
    median, most = _length(row["sell_out_median_hours"]), _length(row["sell_out_p90_hours"])
    if not median:
        return f"{text} Too few have ended to tell how long one lasts."
    return f"{text} Half end within {median}" + (f", and 90% within {most}." if most else ".")


def _length(hours: float | None) -> str | None:
    return None if hours is None else spoken(timedelta(minutes=round(hours * 60)))


def _percent(share: float | None) -> str | None:
    return None if share is None else f"{share:.0%}"


def _price(price: float | None) -> str | None:
    return None if price is None else money(price)
