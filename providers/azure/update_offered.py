"""Rewrites the table of where GPU sizes are offered, from Azure's Resource SKUs."""

import json
import textwrap
from collections import defaultdict
from collections.abc import Iterable
from datetime import UTC, datetime
from pathlib import Path
from typing import BinaryIO

import click
from pydantic import TypeAdapter, ValidationError

from gpuhunt_catalog.scrape import CamelRecord, complaint

from .offered import SIZE_PREFIX, TABLE
from .regions import is_public
from .sizes import read_gpus

HEADER = """\
# The regions in which Azure lists each GPU size. Nothing is known of a region that is not among `checked`.
# Source: Resource SKUs (`az vm list-skus --all`), as one subscription saw it on `day`, restricted sizes included.
# Written by `python -m gpuhunt_providers.azure.update_offered`.
"""


class Sku(CamelRecord):
    resource_type: str
    name: str
    locations: list[str]


@click.command()
@click.argument("reply", type=click.File("rb"))
@click.option("--table", type=click.Path(dir_okay=False, path_type=Path), default=TABLE, help="The file to rewrite.")
@click.option("--date", type=click.DateTime(["%Y-%m-%d"]), help="The day of the reply, if not today.")
def main(reply: BinaryIO, table: Path, date: datetime | None) -> None:
    """Replace the table by what `az vm list-skus --all --output json` prints (- is standard input)."""
    regions_by_size = _listed(reply)
    gpu_sizes = sorted(read_gpus())
    if not any(regions_by_size[size] for size in gpu_sizes):
        raise click.ClickException(f"{reply.name} lists no GPU size. Give the whole output of `az vm list-skus --all`.")
    checked = set().union(*regions_by_size.values())
    alike: dict[frozenset[str], list[str]] = defaultdict(list)
    for size in gpu_sizes:
        alike[frozenset(regions_by_size[size])].append(size.removeprefix(SIZE_PREFIX))
    text = f"{HEADER}day = {date or datetime.now(UTC):%Y-%m-%d}\n{_words('checked', checked)}"
    for regions, sizes in alike.items():
        text += f"\n[[offered]]\n{_words('sizes', sizes)}{_words('regions', regions)}"
    draft = table.with_suffix(".new")
    try:
        draft.write_text(text, "utf-8")
        draft.replace(table)
    except OSError as error:
        raise click.ClickException(str(error)) from None
    click.echo(f"{table}: {len(gpu_sizes)} GPU sizes, checked in {len(checked)} regions.", err=True)


def _listed(reply: BinaryIO) -> defaultdict[str, set[str]]:
    """The public regions of each virtual machine size."""
    try:
        skus = TypeAdapter(list[Sku]).validate_python(json.load(reply))
    except ValidationError as error:
        raise click.ClickException(f"{reply.name} has a new shape at {complaint(error)}.") from None
    except ValueError:
        raise click.ClickException(f"{reply.name} is not JSON. Run az with --output json.") from None
    regions_by_size: defaultdict[str, set[str]] = defaultdict(set)
    for sku in skus:
        if sku.resource_type == "virtualMachines":
            # Azure varies the case of a location.
            regions_by_size[sku.name].update(filter(is_public, map(str.lower, sku.locations)))
    return regions_by_size


def _words(key: str, words: Iterable[str]) -> str:
    line = f'{key} = """{" ".join(sorted(words))}"""'
    return textwrap.fill(line, 120, subsequent_indent="    ") + "\n"


if __name__ == "__main__":
    main()
