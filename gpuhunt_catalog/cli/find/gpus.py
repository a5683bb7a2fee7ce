"""This module defines the command `catalog gpus`."""

from typing import Any

import click

from ...catalog.api import Catalog
from ...model.offer import model_label
from ...model.words import money
from ..display.offer_table import seller
from ..display.overview import Row, in_stock, print_overview
from ..display.table import Column
from ..options import filter_options, reader_options, table_options

_COLUMNS: list[Column[Row]] = [
    Column(
        "GPU", lambda row: (model_label(row["gpu_name"], row["gpu_variant"], row["gpu_memory"], row["share"]), "bold")
    ),
    Column("PER GPU", lambda row: money(row["price_per_gpu"]), right=True),
    Column("PROVIDER", lambda row: seller(row["provider"], None, row["tier"], row["spot"])),
    Column("REGION", lambda row: row["region"], drop_order=1),
    Column("STOCK", lambda row: "stale" if row["stale"] else row["stock"].replace("_", " ")),
    Column("OFFERS", lambda row: f"{row['offers']:,}", right=True, drop_order=3),
    Column("IN STOCK", in_stock, right=True, drop_order=2),
    Column("TFLOPS", lambda row: row["tflops"] and f"{row['tflops']:,.0f}", right=True, wide=True),
    Column("GB/S", lambda row: row["bandwidth"] and f"{row['bandwidth']:,.0f}", right=True, wide=True),
    Column("ID", lambda row: row["id"], wide=True),
]


@click.command("gpus")
@filter_options
@table_options
@reader_options
def command(form: str, wide: bool, **options: Any) -> None:
    """List each GPU model with its best offer, and how many of the model's offers are in stock.

    The offers are on demand and whole cards, unless you ask for others.

    \b
      catalog gpus --region europe
    """
    print_overview(Catalog.gpus, _COLUMNS, form, wide, options)
