"""This module defines the command `catalog regions`."""

from typing import Any

import click

from ...catalog.api import Catalog
from ...model.words import money
from ..display.offer_table import past_week, seller, yes_or_no
from ..display.overview import Row, in_stock, print_overview
from ..display.table import Column
from ..options import filter_options, reader_options, table_options

_COLUMNS: list[Column[Row]] = [
    Column("PROVIDER", lambda row: seller(row["provider"], None, None, row["spot"])),
    Column("REGION", lambda row: row["region"]),
    Column("COUNTRY", lambda row: row["country"], drop_order=2),
    Column("GPU", lambda row: (row["gpu_name"], "bold")),
    Column("PER GPU", lambda row: money(row["price_per_gpu"]), right=True),
    Column("VOLUMES", lambda row: yes_or_no(row["network_volumes"])),
    Column("IN STOCK", lambda row: ("stale", "yellow") if row["stale"] else in_stock(row), right=True),
    Column("PAST WEEK", lambda row: past_week(row["hours_in_stock"], row["hours_observed"]), right=True, drop_order=1),
    Column("ID", lambda row: row["id"], wide=True),
]


@click.command("regions")
@filter_options
@table_options
@reader_options
def command(form: str, wide: bool, **options: Any) -> None:
    """List each GPU model in each data center, for choosing where a volume should live.

    The past week counts the hours in which any of the matching offers there was in stock.

    \b
      catalog regions --gpu H100:8 --network-volume
    """
    print_overview(Catalog.regions, _COLUMNS, form, wide, options)
