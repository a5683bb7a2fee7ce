"""This module defines the command `catalog versions`."""

from typing import Any

import click

from ...catalog.history.versions import Version
from ..display.change_table import tally
from ..display.output import print_records, say
from ..display.sources import report_loaded
from ..display.table import Column, print_table
from ..options import format_option, limit_option, open_catalog, reader_options, row_limit

TABLE_LIMIT = 20


@click.command("versions")
@click.argument("providers", nargs=-1, metavar="[PROVIDER]...")
@click.option("--provider", "more", multiple=True, metavar="NAME", help="The same as the argument.")
@limit_option(TABLE_LIMIT)
@format_option
@reader_options
def command(providers: tuple[str, ...], more: tuple[str, ...], limit: int | None, form: str, **options: Any) -> None:
    """List the published versions, newest first. --at and --pin can read each version, even after `prune`.

    \b
      catalog versions runpod
    """
    catalog, _ = open_catalog(options)
    limit = row_limit(limit, form, TABLE_LIMIT)
    versions = catalog.versions(providers + more or None, limit=limit and limit + 1)
    status = report_loaded(catalog, named=bool(providers or more))
    if form == "table":
        print_table(_COLUMNS, versions[:limit])
    else:
        print_records(form, list(Version.__annotations__), map(vars, versions[:limit]))
    if versions[:limit] != versions:
        say("There are earlier ones. --limit shows more.")
    raise SystemExit(status)


def _changes(version: Version) -> str:
    source = "" if version.source == "poll" else f"{version.source}: "
    failed = f"; parts failed: {len(version.failed)}" if version.failed else ""
    return source + tally(version.changes) + failed


_COLUMNS: list[Column[Version]] = [
    Column("PROVIDER", lambda version: version.provider),
    Column("VERSION", lambda version: version.version),
    Column("OFFERS", lambda version: f"{version.offers:,}", right=True, drop_order=1),
    Column("CHANGES", _changes),
]
