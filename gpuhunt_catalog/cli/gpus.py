from typing import Any

import click

from ..catalog.overviews import gpus
from .options import filter_options, format_option, reader_options
from .output import Cell, money
from .overview import Row, in_stock, print_overview


@click.command("gpus")
@filter_options
@format_option
@reader_options
def command(form: str, **options: Any) -> None:
    """Each GPU model: its lowest price per GPU (of the offers not sold out, if any), where, and the stock there.

    The last column counts the offers of every provider whose stock is known.
    """
    headers = ["GPU", ">PER GPU", "WHERE", "STOCK\nTHERE", ">ALL\nOFFERS", ">ALL IN\nSTOCK"]
    print_overview(options, form, gpus, headers, _cells)


def _cells(row: Row) -> list[Cell]:
    model = [
        row["gpu_name"],
        row["gpu_variant"],
        row["gpu_memory"] and f"{row['gpu_memory']:g}GB",
        "share" * row["share"],
    ]
    where = [row["provider"], row["region"], row["tier"], "spot" * row["spot"]]
    model_text, where_text = (" ".join(filter(None, words)) for words in (model, where))
    stock = row["stock"].replace("_", " ")
    return [model_text, money(row["price_per_gpu"]), where_text, stock, f"{row['offers']:,}", in_stock(row)]
