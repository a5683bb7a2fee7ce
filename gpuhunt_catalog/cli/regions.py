from typing import Any

import click

from ..catalog.overviews import regions
from ..model.words import money
from .options import filter_options, format_option, reader_options
from .output import Cell
from .overview import Row, in_stock, print_overview


@click.command("regions")
@filter_options
@format_option
@reader_options
def command(form: str, **options: Any) -> None:
    """Each GPU model in each data center, with stock and volume support: for choosing where a volume should live.

    The past week is that of the model's most often stocked offer there. To ask about one size, add --gpu H100:8.

    \b
      catalog regions --gpu H100:8 --network-volume
    """
    print_overview(options, form, regions, ["REGION", "VOLUMES", "GPU", ">PER GPU", ">IN STOCK", ">PAST WEEK"], _cells)


def _cells(row: Row) -> list[Cell]:
    place = f"{row['provider']} {row['region']}" + (f" ({row['country']})" if row["country"] else "")
    volumes = {True: "yes", False: "no", None: "unknown"}[row["network_volumes"]]
    week = f"{row['hours_in_stock']} of {row['hours_observed']} h" if row["hours_observed"] else ""
    price = ("spot " if row["spot"] else "") + money(row["price_per_gpu"])
    return [place, volumes, row["gpu_name"], price, in_stock(row), week]
