from collections.abc import Callable, Collection, Mapping
from functools import partial
from typing import Any

import click

from ..catalog.frame import FIELDS
from ..catalog.results import Offers
from ..model.errors import UnknownNameError, UsageError
from ..model.offer import Offer
from ..model.times import parse_duration
from ..model.words import count
from ..query.engine import SORTS
from ..query.explain import none_in_stock
from .groups import grouped, parse_keys
from .offer_table import print_offers
from .options import filter_options, format_option, limit_option, open_catalog, reader_options, warn_if_future
from .output import print_records, say
from .sources import report_sources

TABLE_LIMIT = 20
_FILE_KEYS = {"gpu": "resources.gpu", "region": "regions", "provider": "backends"}


@click.command("query")
@click.option(
    "-f", "--file", metavar="FILE", help="Take the filters from a dstack, SkyPilot or Akash file. Options override it."
)
@click.option("--group", metavar="NAME", help="Which of the file's groups or services, where they differ.")
@filter_options
@click.option("--sort", type=click.Choice(list(SORTS), case_sensitive=False), default="price", help="Default: price.")
@click.option(
    "--group-by", multiple=True, metavar="KEY", help="The first offer of each gpu, provider, region or country."
)
@limit_option(TABLE_LIMIT)
@click.option("--at", metavar="TIME", help="As of a date, a timestamp, a version, or 3d for three days ago.")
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
      catalog query -f task.dstack.yml
      catalog query --gpu 24GB.. --max-price 1 --min-chance 80% --format json
    """
    config, in_the_past = options["config"], at or options["pin"] or options["offline"]
    catalog, filters = open_catalog(options)
    keys = parse_keys(group_by)
    from_file = _read(file, group, config, overridden=filters)
    warn_if_future("--at", at)
    if limit is None and form == "table":
        limit = TABLE_LIMIT
    if wait and parse_duration(wait) and not in_the_past:
        say(f"Waiting up to {wait} for a match in stock.")
    offers = _ask(partial(catalog.query, sort=sort, at=at, live=live, wait=wait), filters, file, from_file)
    filters = from_file | filters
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
        _print_groups(offers, keys, form, limit)
    else:
        _print(offers[:limit], form)
    if not explain and (form == "table" or "volume" in filters) and (likeliest := offers.likeliest()):
        say(none_in_stock(likeliest))
    if wait and not offers.total:
        say(f"Nothing came in stock within {wait}.")
        status = 1
    raise SystemExit(status)


def _read(file: str | None, group: str | None, config: str | None, overridden: Collection[str]) -> dict[str, Any]:
    """The file's filters, without those that options override."""
    if not file:
        if group:
            raise UsageError("--group picks one of a file's groups, and needs -f. Did you mean --group-by?")
        return {}
    from ..launch.run_file import read_run_file

    run = read_run_file(file, config=config, group=group)
    for note in run.notes:
        say(f"Warning: {note}")
    if run.nodes > 1:
        say(f"Warning: {file} asks for {run.nodes} machines. Each offer, with its price and its stock, is one.")
    if "gpu" in overridden:  # In the file, these are part of `gpu` too.
        overridden = {*overridden, "total_gpu_memory", "compute_capability"}

    def kept(filters: Mapping[str, Any]) -> dict[str, Any]:
        return {name: value for name, value in filters.items() if name not in overridden}

    return kept(run.filters) | {"any_of": [kept(each) for each in run.filters.get("any_of") or ()]}


def _ask(query: Callable[..., Offers], filters: dict[str, Any], file: str | None, from_file: dict[str, Any]) -> Offers:
    while True:
        try:
            return query(**(from_file | filters))
        except UnknownNameError as error:
            if error.filter_name in filters:
                raise
            message = f"{file}, {_FILE_KEYS[error.filter_name]}: {error}"
            others = [place for place in from_file.get("region", ()) if place != error.name]
            # A file may list the regions of clouds that this store lacks.
            if not others or others == from_file["region"]:
                raise UsageError(message) from None
            say(f"Warning: {message}")
            from_file["region"] = others


def _record(offer: Offer) -> dict[str, Any]:
    return {name: getattr(offer, name) for name in FIELDS}


def _print(offers: Offers, form: str) -> None:
    if form != "table":
        print_records(form, FIELDS, map(_record, offers))
        return
    if offers:
        print_offers(list(offers), offers.as_of)
    if offers.total > len(offers):
        say(f"Showing {len(offers)} of {count(offers.total, 'offer')}. --limit shows more.")


def _print_groups(offers: Offers, keys: list[str], form: str, limit: int | None) -> None:
    groups = grouped(offers, keys)
    shown = groups[:limit]
    if form != "table":
        records = (
            {"group": each.name, "group_offers": each.offers, "group_in_stock": each.in_stock} | _record(each.first)
            for each in shown
        )
        print_records(form, ("group", "group_offers", "group_in_stock", *FIELDS), records)
        return
    if shown:
        print_offers([each.first for each in shown], offers.as_of, [(each.name, each.counts) for each in shown])
    if len(groups) > len(shown):
        say(f"Showing {len(shown)} of {count(len(groups), 'group')}. --limit shows more.")
