"""This module defines the command `catalog diff`."""

from collections import Counter
from typing import Any

import click

from ..display.change_table import TABLE_LIMIT, print_changes, tally
from ..display.output import PARTIAL, say
from ..display.sources import report_loaded
from ..options import limit_option, open_catalog, past_filter_options, reader_options, table_options, warn_if_future


@click.command("diff")
@click.argument("old", required=False)
@click.argument("new", required=False)
@limit_option(TABLE_LIMIT)
@past_filter_options
@table_options
@reader_options
def command(old: str | None, new: str | None, limit: int | None, form: str, wide: bool, **options: Any) -> None:
    """Show what differs between two versions or times.

    NEW defaults to the head, and OLD to the version before the head.

    \b
      catalog diff 2d 1d --gpu H100
      catalog diff 3 7 --provider runpod
    """
    catalog, filters = open_catalog(options)
    warn_if_future("OLD", old)
    warn_if_future("NEW", new)
    changes = catalog.diff(old, new, **filters)
    status = report_loaded(catalog, named="provider" in filters)
    for provider, error in changes.errors.items():
        say(f"Warning: {provider} may be left out. {error}")
    print_changes(changes, form, limit, timed=False, wide=wide)
    if changes and form == "table":
        say(f"In all: {tally(Counter(changes.to_arrow()['change'].to_pylist()))}.")
    raise SystemExit(PARTIAL if changes.errors else status)
