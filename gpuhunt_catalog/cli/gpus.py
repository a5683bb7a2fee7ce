from typing import Any

import click

from ..catalog.overviews import gpus
from ..model.offer import model_label
from ..model.words import money
from .options import filter_options, format_option, reader_options
from .output import Cell
from .overview import Row, in_stock, print_overview


@click.command("gpus")
@filter_options
@format_option
@reader_options
def command(form: str, **options: Any) -> None:
    """Each GPU model: its lowest price per GPU (of the offers not sold out, if any), where, and the stock there.

    "All in stock" counts the offers of every provider whose stock is known. A wide terminal adds speeds.

    \b
      catalog gpus --on-demand --region europe
    """
    headers = ["GPU", ">PER GPU", "WHERE", "STOCK\nTHERE", ">ALL\nOFFERS", ">ALL IN\nSTOCK", ">TFLOPS", ">GB/S"]
    print_overview(options, form, gpus, headers, _cells, spare=2)


def _cells(row: Row) -> list[Cell]:
    model_text = model_label(row["gpu_name"], row["gpu_variant"], row["gpu_memory"], row["share"])
    where_text = " ".join(filter(None, [row["provider"], row["region"], row["tier"], "spot" if row["spot"] else None]))
    stock = row["stock"].replace("_", " ")
    speed = [f"{row[name]:,.0f}" if row[name] else "" for name in ("tflops", "bandwidth")]
    return [model_text, money(row["price_per_gpu"]), where_text, stock, f"{row['offers']:,}", in_stock(row), *speed]
