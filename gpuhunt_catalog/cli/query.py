from typing import Any

import click

from ..catalog.frame import FIELDS
from ..model.errors import UnknownNameError, UsageError
from ..model.times import parse_duration
from ..model.words import count
from ..query.engine import SORTS
from ..query.explain import none_in_stock
from .offer_table import print_offers
from .options import filter_options, format_option, limit_option, open_catalog, reader_options
from .output import print_records, say
from .sources import report_sources

TABLE_LIMIT = 20
_FILE_KEYS = {"gpu": "resources.gpu", "region": "regions", "provider": "backends"}


@click.command("query")
@click.option("-f", "--file", metavar="FILE", help="Take the filters from a dstack configuration. Options override it.")
@filter_options
@click.option("--sort", type=click.Choice(list(SORTS), case_sensitive=False), default="price", help="Default: price.")
@limit_option(TABLE_LIMIT)
@click.option("--at", metavar="TIME", help="As of a date, a timestamp, a version, or 3d for three days ago.")
@click.option("--live", is_flag=True, help="Ask the providers again. Nothing is published.")
@click.option("--wait", metavar="DURATION", help="Return as soon as a match is in stock. Exit 1 if none comes.")
@click.option("--explain", is_flag=True, help="Say what each filter removed.")
@format_option
@reader_options
def command(
    file: str | None,
    sort: str,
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
    from_file = _read(file, config) if file else {}
    if limit is None and form == "table":
        limit = TABLE_LIMIT
    if wait and parse_duration(wait) and not in_the_past:
        say(f"Waiting up to {wait} for a match in stock.")
    if "gpu" in filters:  # In the file, these are part of `gpu` too.
        from_file |= {"total_gpu_memory": None, "compute_capability": None}
    while True:
        try:
            offers = catalog.query(sort=sort, limit=limit, at=at, live=live, wait=wait, **(from_file | filters))
            break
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
    filters = from_file | filters
    status = report_sources(offers.sources.values(), named="provider" in filters)
    if live and not any(source.live or source.error for source in offers.sources.values()):
        say("Warning: no provider was asked live. One without stock to report is asked only if --provider names it.")

    if explain or not offers.total:
        say(offers.explain())
    elif form == "table" and "gpu" in filters:
        say(offers.reading())
    if form != "table":
        print_records(form, FIELDS, ({name: getattr(offer, name) for name in FIELDS} for offer in offers))
    else:
        if offers:
            print_offers(list(offers), offers.as_of)
        if offers.total > len(offers):
            say(f"Showing {len(offers)} of {count(offers.total, 'offer')}. --limit shows more.")
    if not explain and (form == "table" or "volume" in filters) and (likeliest := offers.likeliest()):
        say(none_in_stock(likeliest))
    if wait and not offers.total:
        say(f"Nothing came in stock within {wait}.")
        status = 1
    raise SystemExit(status)


def _read(file: str, config: str | None) -> dict[str, Any]:
    from ..launch.run_file import read_run_file

    run = read_run_file(file, config=config)
    for note in run.notes:
        say(f"Warning: {note}")
    return dict(run.filters)
