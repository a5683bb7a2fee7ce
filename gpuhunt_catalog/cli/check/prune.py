"""This module defines the command `catalog prune`."""

import click

from ...model.errors import StoreError
from ...model.times import now, parse_duration
from ...model.words import count
from ...publish.upkeep.prune import prunable
from ...settings import load_settings
from ...store.store import Store
from ..display.output import PARTIAL, one_line, say
from ..options import store_options, stored_providers


@click.command("prune")
@click.argument("providers", nargs=-1, metavar="[PROVIDER]...")
@click.option("--keep", metavar="DURATION", help="How long to keep a replaced version's files. Default: 7d.")
@click.option("--dry-run", is_flag=True, help="List the files, and remove none. Do this first.")
@store_options
def command(providers: tuple[str, ...], keep: str | None, dry_run: bool, store: str | None, config: str | None) -> None:
    """Remove the files of long-superseded versions, and those that a failed commit left over a day ago.

    The history stays whole, so every past catalog can still be queried. Safe beside publishers and readers.

    \b
      catalog prune --dry-run
    """
    settings = load_settings(store, config)
    target, kept_for = Store.open(settings), parse_duration(keep or settings.keep_versions)
    names, failures = stored_providers(target, providers), 0
    for name in names:
        try:
            keys = prunable(target, name, kept_for, now())
            target.blobs.delete([] if dry_run else keys)
        except StoreError as error:
            say(f"{name}: {error}")
            failures += 1
            continue
        for key in keys if dry_run else ():
            click.echo(one_line(key))
        say(f"{name}: {'would remove' if dry_run else 'removed'} {count(len(keys), 'file')}.")
    raise SystemExit(0 if not failures else 1 if failures == len(names) else PARTIAL)
