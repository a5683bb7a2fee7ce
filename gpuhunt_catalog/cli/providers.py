import os
import textwrap
from typing import Any

import click

from ..model.errors import CatalogError
from ..publish.collect import configured
from ..scrape.registry import load_provider, provider_names
from ..settings import load_settings
from .options import format_option, store_options
from .output import PARTIAL, Cell, print_records, print_table, say, width

_NAMES = (
    "provider",
    "title",
    "ready",
    "keys",
    "optional_keys",
    "missing_keys",
    "reports_stock",
    "checked_against",
    "terms",
)


@click.command("providers")
@format_option
@store_options
def command(form: str, store: str | None, config: str | None) -> None:
    """The clouds that can be polled: the keys that each needs, whether it reports stock, and how it was checked.

    \b
      catalog providers
    """
    usual, rows, status = configured(load_settings(store, config)), [], 0
    for name in provider_names():
        try:
            provider = load_provider(name)
        except CatalogError as error:
            say(f"Warning: {error}")
            status = PARTIAL
            continue
        missing = provider.missing_keys(os.environ)
        rows.append(
            vars(provider)
            | {
                "provider": name,
                "ready": name in usual and not missing,
                "keys": [key.name for key in provider.keys if key.required],
                "optional_keys": [key.name for key in provider.keys if not key.required and key.gives],
                "missing_keys": missing,
            }
        )
    if form == "table":
        print_table(
            ["PROVIDER", "POLLED", "STOCK", "KEYS, WITH OPTIONAL ONES IN ( )\nCHECKED AGAINST"],
            map(_cells, rows),
            wrap=(3,),
        )
    else:
        print_records(form, _NAMES, rows)
    say("No scraper has been run against its live API.")
    for row in rows:
        if row["terms"]:
            say(textwrap.fill(f"{row['title']}: {row['terms']}", width(), subsequent_indent="  "))
    if any(row["terms"] for row in rows):
        say("Keep the bucket private, and read the current terms.")
    raise SystemExit(status)


def _cells(row: dict[str, Any]) -> list[Cell]:
    keys = " ".join([*row["keys"], *(f"({name})" for name in row["optional_keys"])]) or "no key"
    polled = "yes" if row["ready"] else "by name" if row["opt_in"] else "needs key" if row["missing_keys"] else "off"
    return [row["provider"], polled, row["reports_stock"], [(keys, ""), (row["checked_against"], "dim")]]
