"""This module defines the command `catalog copy`."""

import sys
from collections.abc import Sequence

import click

from ...model.errors import StoreError, UsageError
from ...model.words import count
from ...publish.upkeep.copy import copy_provider, copy_the_rest, providers_to_copy
from ...settings import load_settings
from ...store.store import Store
from ..display.output import PARTIAL, remember_options, say


@click.command("copy")
@click.argument("places", nargs=-1, required=True, metavar="[SOURCE] TARGET")
@click.option("--restore", is_flag=True, help="Copy the other way, from the one place that you name to your store.")
@click.option("--config", metavar="FILE", help="A TOML file. Default: $CATALOG_CONFIG.")
def command(places: Sequence[str], restore: bool, config: str | None) -> None:
    """Copy a store with its whole history, to move it or to back it up. SOURCE defaults to your store.

    Publishers may go on meanwhile. Run the command again to copy what is new, or to resume.

    \b
      catalog copy ~/backups/catalog
      catalog copy s3://my-bucket/catalog gs://my-bucket/catalog
    """
    if len(places) > (1 if restore else 2):
        raise UsageError("Write `catalog copy [SOURCE] TARGET`, or `catalog copy --restore SOURCE`.")
    source, target = (places[0], None) if restore else (None, *places)[-2:]
    origin, destination = (Store.open(load_settings(place, config)) for place in (source, target))
    if source:
        remember_options({"--store": source})
    providers, sizes, failures = providers_to_copy(origin, destination), list[int](), []
    destination.blobs.check_writes()

    def copied() -> str:
        return f"{count(len(sizes), 'file')}, {sum(sizes) / 1e6:,.1f} MB"

    with click.progressbar(providers, file=sys.stderr, item_show_func=lambda name: copied(), label="Copying") as bar:
        for provider in bar:
            try:
                copy_provider(origin, destination, provider, sizes.append)
            except StoreError as error:
                failures.append(f"{provider} was not copied. {error}")
    if not copy_the_rest(origin, destination, sizes.append):
        say(
            f"{origin.url} cannot be listed, so the watches' state and the reports were not copied. For those, copy "
            "from the directory, the bucket or a checkout of the branch behind that address."
        )
    for failure in failures:
        say(failure)
    for provider in sorted(set(index.providers if (index := destination.index()) else ()) - set(providers)):
        say(f"The copy still has {provider}, which was removed from the source.")
    say(f"Copied {count(len(providers) - len(failures), 'provider')} to {destination.url}: {copied()}.")
    if failures:
        raise SystemExit(1 if len(failures) == len(providers) else PARTIAL)
