"""This module defines the command `catalog export`."""

from collections.abc import Callable, Iterator, Sequence
from typing import Any

import click

from ...catalog.api import Catalog
from ...feeds.exports.gpuhunt import EMPTY, export_gpuhunt
from ...feeds.exports.report import ExportReport
from ...feeds.exports.skypilot import export_skypilot
from ...model.errors import CatalogError
from ...model.words import count
from ...query.filters import Option
from ...query.values import chance
from ...settings import Exports, Settings, load_settings
from ...store.blobs.base import Blobs
from ...store.blobs.open import open_blobs
from ..display.output import PARTIAL, say
from ..display.sources import report_frame, report_sources
from ..options import declared_options, open_catalog, past_filter_options, reader_options


@click.group("export")
def command() -> None:
    """Write a feed for gpuhunt, dstack or SkyPilot, or the history as tables, to a directory or a bucket.

    Every export has list prices, and not your own.

    \b
      catalog export gpuhunt feed
    """


@command.command("gpuhunt")
@click.argument("dest")
@click.option("--min-chance", metavar="CHANCE", help="Let in the sold-out RunPod offers that are at least this likely.")
@reader_options
def gpuhunt(dest: str, min_chance: str | None, **options: Any) -> None:
    """Write DEST/v3/, for gpuhunt 0.1.30+ and dstack. Point GPUHUNT_CATALOG_URL at it.

    \b
      catalog export gpuhunt feed --min-chance 50%
    """
    blobs = open_blobs(dest, load_settings(config=options["config"]).s3)
    catalog, _ = open_catalog(options)
    version, reports = export_gpuhunt(
        catalog.at_list_prices(), blobs, min_chance=None if min_chance is None else chance(min_chance)
    )
    status = _finish(catalog, reports)
    url = "the public https:// address of " * blobs.remote + f"{'file://' * (not blobs.remote)}{blobs.url}/v3"
    say(f"Wrote version {version}. Set GPUHUNT_CATALOG_URL to {url}")
    raise SystemExit(status)


@command.command("skypilot")
@click.argument("dest")
@reader_options
def skypilot(dest: str, **options: Any) -> None:
    """Write DEST/<cloud>/vms.csv. For SkyPilot to use them, DEST is ~/.sky/catalogs/v8.

    \b
      catalog export skypilot ~/.sky/catalogs/v8
    """
    blobs = open_blobs(dest, load_settings(config=options["config"]).s3)
    catalog, _ = open_catalog(options)
    raise SystemExit(_finish(catalog, export_skypilot(catalog.at_list_prices(), blobs)))


@command.command("history")
@click.argument("dest")
@declared_options({"since": Option("TIME", "Default: the beginning."), "until": Option("TIME", "Default: now.")})
@past_filter_options
@reader_options
def history(dest: str, **options: Any) -> None:
    """Write DEST/offers.parquet, and DEST/spans.parquet with each offer's price and stock from a start to an end.

    \b
      catalog export history tables --gpu H100 --since 90d
    """
    blobs = open_blobs(dest, load_settings(config=options["config"]).s3)
    catalog, given = open_catalog(options)
    offers, spans = catalog.at_list_prices().history_tables(**given)
    status = report_frame(catalog, spans, named="provider" in given)
    for name, table in (("offers", offers), ("spans", spans)):
        table.attrs = {}
        blobs.write(f"{name}.parquet", table.to_parquet(index=False, compression="zstd"))
    say(f"Wrote {count(len(offers), 'offer')} and {count(len(spans), 'span')} to {blobs.url}.")
    raise SystemExit(status)


@command.command("configured")
@reader_options
def configured(**options: Any) -> None:
    """Write the feeds and the web page that the configuration's [export] table names.

    \b
      catalog export configured --config schedules/hourly.toml
    """
    settings = load_settings(config=options["config"])
    catalog, _ = open_catalog(options)
    if settings.export == Exports():
        say("Nothing to write: the configuration names no destination under [export].")
    raise SystemExit(0 if run_configured(catalog, settings, say) else PARTIAL)


def run_configured(catalog: Catalog, settings: Settings, log: Callable[[str], None]) -> bool:
    """Write the configured exports, and return whether all succeeded. One export's failure does not stop the next."""
    from ...site.page import write_site

    exports: dict[str, Callable[[Catalog, Blobs], Sequence[ExportReport]]] = {
        "gpuhunt": lambda catalog, blobs: export_gpuhunt(catalog.at_list_prices(), blobs)[1],
        "skypilot": lambda catalog, blobs: export_skypilot(catalog.at_list_prices(), blobs),
        "site": lambda catalog, blobs: [ExportReport("offers", write_site(catalog, blobs))],
    }
    fine = True
    for name, write in exports.items():
        if place := getattr(settings.export, name):
            try:
                blobs = open_blobs(place, settings.s3)
                reports = write(catalog, blobs)
                log(f"{name} to {blobs.url}: {'; '.join(_lines(reports))}")
                fine &= not any(report.unreadable for report in reports)
            except CatalogError as error:
                log(f"{name} failed: {error}")
                fine = False
    return fine


def _finish(catalog: Catalog, reports: Sequence[ExportReport]) -> int:
    status = report_sources(source for source in catalog.sources().values() if not source.unpublished)
    for line in _lines(reports):
        say(line)
    return PARTIAL if any(report.unreadable for report in reports) else status


def _lines(reports: Sequence[ExportReport]) -> Iterator[str]:
    warned: dict[tuple[str, str], list[str]] = {}
    for report in reports:
        if report.warning:
            warned.setdefault((report.instead, report.warning), []).append(report.name)
        if report.rows or report.left_out:
            left_out = ", ".join(f"{number:,} {reason}" for reason, number in report.left_out.most_common())
            yield f"{report.name}: {count(report.rows, 'row')}" + (f" (left out: {left_out})" if left_out else "")
    for (instead, warning), names in warned.items():
        yield f"Warning: {instead} for {', '.join(names)}: {warning}"
    if emptied := [report.name for report in reports if report.instead == EMPTY and not report.rows]:
        yield f"Warning: with this feed, dstack finds no offer on {', '.join(emptied)}."
