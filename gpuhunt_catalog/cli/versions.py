from typing import Any

import click

from ..catalog.versions import Version
from .change_table import tally
from .options import format_option, limit_option, open_catalog, reader_options
from .output import Cell, print_records, print_table, say
from .sources import report_loaded

TABLE_LIMIT = 20


@click.command("versions")
@click.argument("providers", nargs=-1, metavar="[PROVIDER]...")
@click.option("--provider", "more", multiple=True, metavar="NAME", help="The same as the argument.")
@limit_option(TABLE_LIMIT)
@format_option
@reader_options
def command(providers: tuple[str, ...], more: tuple[str, ...], limit: int | None, form: str, **options: Any) -> None:
    """The published versions, newest first. Each can be read with --at or --pin, also after `prune`.

    \b
      catalog versions runpod
    """
    catalog, _ = open_catalog(options)
    limit = TABLE_LIMIT if limit is None and form == "table" else limit
    versions = catalog.versions(providers + more or None, limit=limit and limit + 1)
    status = report_loaded(catalog, named=bool(providers or more))
    if form == "table":
        print_table(["PROVIDER", "VERSION", ">OFFERS", "CHANGES"], map(_row, versions[:limit]), wrap=(3,))
    else:
        print_records(form, list(Version.__annotations__), map(vars, versions[:limit]))
    if versions[:limit] != versions:
        say("There are earlier ones. --limit shows more.")
    raise SystemExit(status)


def _row(version: Version) -> list[Cell]:
    source = "" if version.source == "poll" else f"{version.source}: "
    failed = f"; parts failed: {len(version.failed)}" if version.failed else ""
    return [version.provider, version.version, f"{version.offers:,}", source + tally(version.changes) + failed]
