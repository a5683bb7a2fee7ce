from functools import partial
from typing import Any

import click

from ..catalog.fields import FIELDS
from ..catalog.results import Offers
from ..model.offer import record_of
from ..model.times import parse_duration
from ..model.words import count
from ..query.asking import AT
from ..query.engine import SORTS
from ..query.explain import none_in_stock
from .groups import grouped, parse_keys
from .offer_table import Look, print_offers
from .options import (
    declared_options,
    filter_options,
    format_option,
    limit_option,
    open_catalog,
    reader_options,
    warn_if_future,
)
from .output import print_records, say
from .run_files import file_options, read_file
from .sources import report_sources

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
@format_option
@reader_options
def command(
    file: str | None,
    group: str | None,
    sort: str,
    group_by: tuple[str, ...],
    limit: int | None,
    at: str | None,
    live: bool,
    wait: str | None,
    explain: bool,
    form: str,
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
    keys = parse_keys(group_by)
    from_file = read_file(file, group, config, overridden=filters)
    if from_file.nodes > 1:
        say(f"Warning: {file} asks for {from_file.nodes} machines, and each offer is one. `catalog plan` prices all.")
    warn_if_future("--at", at)
    if limit is None and form == "table":
        limit = TABLE_LIMIT
    if wait and parse_duration(wait) and not in_the_past:
        say(f"Waiting up to {wait} for a match in stock.")
    offers = from_file.ask(partial(catalog.query, sort=sort, at=at, live=live, wait=wait), filters)
    filters = from_file.filters | filters
    look = Look(
        disk_asked=any("disk" in each for each in (filters, *filters.get("any_of", ()))),
        by_speed=sort == "price-performance",
    )
    status = report_sources(offers.sources.values(), named="provider" in filters)
    if live and not any(source.live or source.error for source in offers.sources.values()):
        say("Warning: no provider was asked live. One without stock to report is asked only if --provider names it.")

    for note in offers.notes():
        say(f"Note: {note}")
    if explain or not offers.total:
        say(offers.explain())
    elif form == "table" and "gpu" in filters:
        say(offers.reading())
    if keys:
        _print_groups(offers, keys, form, limit, look)
    else:
        _print(offers[:limit], form, look)
    if not explain and (form == "table" or "volume" in filters) and (likeliest := offers.likeliest()):
        say(none_in_stock(likeliest))
    if wait and not offers.total:
        say(f"Nothing came in stock within {wait}.")
        status = 1
    raise SystemExit(status)


def _print(offers: Offers, form: str, look: Look) -> None:
    if form != "table":
        print_records(form, FIELDS, map(record_of, offers))
        return
    if offers:
        print_offers(list(offers), offers.as_of, look)
    if offers.total > len(offers):
        say(f"Showing {len(offers)} of {count(offers.total, 'offer')}. --limit shows more.")


def _print_groups(offers: Offers, keys: list[str], form: str, limit: int | None, look: Look) -> None:
    groups = grouped(offers, keys)
    shown = groups[:limit]
    if form != "table":
        records = (
            {"group": each.name, "group_offers": each.offers, "group_in_stock": each.in_stock} | record_of(each.first)
            for each in shown
        )
        print_records(form, ("group", "group_offers", "group_in_stock", *FIELDS), records)
        return
    if shown:
        print_offers([each.first for each in shown], offers.as_of, look, [(each.name, each.counts) for each in shown])
    if len(groups) > len(shown):
        say(f"Showing {len(shown)} of {count(len(groups), 'group')}. --limit shows more.")
