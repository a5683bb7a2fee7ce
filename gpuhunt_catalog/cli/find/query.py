"""This module defines the command `catalog query`."""

from collections.abc import Callable, Sequence
from dataclasses import replace
from functools import partial
from typing import Any

import click

from ...catalog.reader.fields import FIELDS
from ...catalog.reader.results import Offers
from ...model.offer import Offer, record_of
from ...model.times import parse_duration
from ...query.asking import AT
from ...query.engine import SORTS, SortKey
from ...query.explain import none_in_stock
from ..display.offer_table import offer_columns
from ..display.output import print_records, say
from ..display.sources import report_sources
from ..display.table import Column, print_table
from ..options import (
    declared_options,
    filter_options,
    limit_option,
    open_catalog,
    reader_options,
    row_limit,
    table_options,
    warn_if_future,
)
from ..run_files import file_options, read_file

TABLE_LIMIT = 20


@click.command("query")
@file_options
@filter_options
@click.option("--sort", type=click.Choice(list(SORTS), case_sensitive=False), default="price", help="Default: price.")
@click.option(
    "--group-by", multiple=True, metavar="KEY", help="The first offer of each gpu, provider, region or country."
)
@limit_option(TABLE_LIMIT)
@declared_options({"at": AT})
@click.option("--live", is_flag=True, help="Ask the providers again. Nothing is published.")
@click.option("--wait", metavar="DURATION", help="Return as soon as a match is in stock. Exit 1 if none comes.")
@click.option("--explain", is_flag=True, help="Say what each filter removed.")
@table_options
@reader_options
def command(
    file: str | None,
    group: str | None,
    sort: SortKey,
    group_by: tuple[str, ...],
    limit: int | None,
    at: str | None,
    live: bool,
    wait: str | None,
    explain: bool,
    form: str,
    wide: bool,
    **options: Any,
) -> None:
    """List the offers that fit, cheapest first, with the sold-out ones after the rest.

    \b
      catalog query --gpu A100 --region EU-RO-1
      catalog query --gpu H100:8 --region europe --network-volume
      catalog query -f examples/task.sky.yaml
      catalog query --gpu 24GB.. --max-price 1 --min-chance 80% --format json
    """
    config, in_the_past = options["config"], at or options["pin"] or options["offline"]
    catalog, filters = open_catalog(options, reports=True)
    from_file = read_file(file, group, config, overridden=filters)
    if (machines := from_file.nodes * from_file.replicas) > 1:
        say(f"Warning: {file} asks for {machines} machines, and each offer is one. `catalog plan` prices all.")
    warn_if_future("--at", at)
    limit = row_limit(limit, form, TABLE_LIMIT)
    if wait and parse_duration(wait) and not in_the_past:
        say(f"Waiting up to {wait} for a match in stock.")
    offers = from_file.ask(partial(catalog.query, sort=sort, at=at, live=live, wait=wait), filters)
    filters = from_file.filters | filters
    disk_asked = any("disk" in own for own in (filters, *filters.get("any_of", ())))
    columns_of = partial(offer_columns, now=offers.as_of, sort=sort, disk_asked=disk_asked)
    status = report_sources(offers.sources.values(), named="provider" in filters)
    if live and not any(source.live or source.error for source in offers.sources.values()):
        say("Warning: no provider was asked live. One without stock to report is asked only if --provider names it.")

    if explain or not offers.total:
        say(offers.explain())
    notes = offers.notes()
    if group_by:
        total, shown = _print_groups(offers, group_by, form, limit, columns_of, wide)
    else:
        total, shown = offers.total, len(offers[:limit])
        if form != "table":
            print_records(form, FIELDS, map(record_of, offers[:limit]))
        elif rows := list(offers[:limit]):
            print_table(columns_of(rows), rows, wide=wide)
    if form == "table" and shown < total:
        notes.insert(0, f"These are the first {shown} of {total:,}. --limit shows more.")
    if notes:
        say(" ".join(notes))
    if not explain and (form == "table" or "volume" in filters) and (likeliest := offers.likeliest()):
        say(none_in_stock(likeliest))
    if wait and not offers.total:
        say(f"Nothing came in stock within {wait}.")
        status = 1
    raise SystemExit(status)


def _print_groups(
    offers: Offers,
    keys: Sequence[str],
    form: str,
    limit: int | None,
    columns_of: Callable[[Sequence[Offer]], list[Column[Offer]]],
    wide: bool,
) -> tuple[int, int]:
    """Return how many groups there are, and how many were printed."""
    groups = offers.groups(keys)
    shown = {group.first: group for group in groups[:limit]}

    def in_stock(first: Offer) -> int | None:
        return shown[first].in_stock if shown[first].stock_unknown < shown[first].offers else None

    if form != "table":
        records = (
            {"group": group.name, "group_offers": group.offers, "group_in_stock": in_stock(first)} | record_of(first)
            for first, group in shown.items()
        )
        print_records(form, ("group", "group_offers", "group_in_stock", *FIELDS), records)
    elif shown:
        # The other keys are among the offer's own columns.
        country = [Column[Offer]("COUNTRY", lambda first: first.country)] if "country" in ",".join(keys).lower() else []
        columns = [
            *country,
            *(replace(column, wide=True) if column.drop_order > 1 else column for column in columns_of(list(shown))),
            Column[Offer]("OFFERS", lambda first: f"{shown[first].offers:,}", right=True, drop_order=2),
            Column[Offer](
                "IN STOCK",
                lambda first: None if in_stock(first) is None else f"{in_stock(first):,}",
                right=True,
                drop_order=3,
            ),
        ]
        print_table(columns, shown, wide=wide)
    return len(groups), len(shown)
