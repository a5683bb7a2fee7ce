"""This module declares the options that several commands share."""

import os
from collections.abc import Callable, Collection, Iterable, Mapping
from contextlib import suppress
from functools import partial
from pathlib import Path
from typing import TYPE_CHECKING, Any, TypeVar

import click

from ..model.errors import CatalogError, UsageError, did_you_mean
from ..model.providers import provider_name
from ..model.staleness import in_the_future
from ..model.times import iso, now, parse_time
from .completion import complete
from .display.output import is_terminal, remember_options, say

if TYPE_CHECKING:
    from ..catalog.api import Catalog
    from ..query.filters import Option
    from ..store.store import Store

F = TypeVar("F", bound=Callable[..., Any])

DEFAULT_CONFIG = "schedules/hourly.toml"
SAMPLE_WARNING = "SAMPLE DATA: these offers are made up, by `catalog demo`."


def _remember(context: click.Context, parameter: click.Parameter, value: str | None) -> str | None:
    if value:
        remember_options({parameter.opts[0]: value})
    return value


def _not_binary_in_a_terminal(context: click.Context, parameter: click.Parameter, value: str) -> str:
    if value == "parquet" and is_terminal():
        raise UsageError("Parquet is not text. Send it to a file, as in --format parquet > offers.parquet.")
    return value


_store = click.option(
    "--store",
    metavar="PLACE",
    help=(
        "A directory, or an s3://, gs://, az://, github:// or https:// address. Default: $CATALOG_STORE, or your data "
        "directory."
    ),
    callback=_remember,
)
_config = click.option("--config", metavar="FILE", help="A TOML file. Default: $CATALOG_CONFIG.", callback=_remember)
format_option = click.option(
    "--format",
    "form",
    type=click.Choice(["table", "json", "csv", "parquet"], case_sensitive=False),
    default="table",
    help="Default: table.",
    callback=_not_binary_in_a_terminal,
)
dry_run_option = click.option("--dry-run", is_flag=True, help="Print the diff, and write nothing.")
force_option = click.option("--force", is_flag=True, help="Publish what a guard would hold.")
_offline = click.option("--offline", is_flag=True, help="Answer from the cache, without asking a remote store.")
_pin = click.option("--pin", multiple=True, metavar="PROVIDER=VERSION", help="Read these versions and no others.")


def table_options(command: F) -> F:
    """Add `--format` and `--wide` to a command."""
    return format_option(click.option("--wide", is_flag=True, help="Show every column of the table.")(command))


def row_limit(limit: int | None, form: str, in_a_terminal: int) -> int | None:
    """Return how many rows to print. A pipe or a file gets all of them."""
    return in_a_terminal if limit is None and form == "table" and is_terminal() else limit


def store_options(command: F) -> F:
    """Add `--store` and `--config` to a command."""
    return _store(_config(command))


def reader_options(command: F) -> F:
    """Add the options of a command that only reads the store."""
    return _offline(_pin(store_options(command)))


def limit_option(in_a_table: int, what: str = "Show at most this many") -> Callable[[F], F]:
    """Return a decorator that adds `--limit`."""
    text = f"{what}. Default: {in_a_table} in a terminal, otherwise all."
    return click.option("--limit", type=click.IntRange(0), metavar="N", help=text)


def declared_options(options: "Mapping[str, Option]", *, required: Collection[str] = ()) -> Callable[[F], F]:
    """Return a decorator that adds these declared options."""

    def declare(command: F) -> F:
        for name, option in reversed(list(options.items())):
            flag = "--" + name.replace("_", "-")
            command = click.option(
                flag,
                metavar=option.metavar,
                help=option.help,
                required=name in required,
                multiple=option.form == "repeated",
            )(command)
        return command

    return declare


def filter_options(command: F, hidden: Collection[str] = ()) -> F:
    """Add an option for each filter to a command."""
    from ..query.filters import OPTIONS, flag

    for name, option in reversed(OPTIONS.items()):
        declare = partial(click.option, help=option.help, hidden=name in hidden)
        if option.form == "switch":
            command = declare(flag(name), name, is_flag=True, default=None)(command)
        elif option.form != "library only":
            command = declare(
                flag(name),
                metavar=option.metavar,
                multiple=option.form == "repeated",
                shell_complete=complete if name in ("gpu", "region", "provider") else None,
            )(command)
    return command


def past_filter_options(command: F) -> F:
    """Add the filters' options to a command about the past.

    Those that apply only to the present are hidden from the help.
    """
    return filter_options(command, hidden=("min_chance", "include_retired"))


def unattended_config(config: str | None) -> str | None:
    """Return the configuration for a long-running command. The default is the project's own file, if that exists."""
    named = config or os.environ.get("CATALOG_CONFIG")
    return config if named or not Path(DEFAULT_CONFIG).is_file() else DEFAULT_CONFIG


def open_catalog(options: dict[str, Any], *, reports: bool = False) -> tuple["Catalog", dict[str, Any]]:
    """Open the catalog that the `reader_options` name, and return the other options as filters."""
    from ..catalog.api import Catalog

    pins = [pin.strip() for given in options.pop("pin") for pin in given.split(",")]
    if wrong := [pin for pin in pins if "=" not in pin]:
        raise UsageError(f'"{wrong[0]}" is not a pin. Write PROVIDER=VERSION, as `catalog versions` lists them.')
    pinned = {provider_name(name): version for name, version in (pin.split("=", 1) for pin in pins)}
    if len(pinned) < len(set(pins)):
        raise UsageError("--pin names a provider twice. Give one version of each.")
    catalog = Catalog(
        options.pop("store"),
        config=options.pop("config"),
        offline=options.pop("offline"),
        pin=pinned or None,
        refresh=None,
        reports=reports,
    )
    return catalog, {name: value for name, value in options.items() if value is not None and value != ()}


def warn_if_future(option: str, text: str | None) -> None:
    """Warn if an option names a time in the future."""
    with suppress(UsageError):  # It may be a version. The catalog judges it.
        if text and in_the_future(at := parse_time(text), now()):
            say(f"Warning: {option} {iso(at)} is in the future, and the catalog knows nothing later than now.")


def stored_providers(store: "Store", named: Iterable[str]) -> list[str]:
    """Return the named providers, which the store must have, or else all of the store's providers."""
    from ..store.store import ROOT, no_catalog

    index, named = store.index(), list(map(provider_name, named))
    if index is None:
        raise CatalogError(no_catalog(store.url))
    if index.sample:
        say(SAMPLE_WARNING)
    for name in named:
        if name not in index.providers and name not in store.blobs.folders(ROOT):
            hint = did_you_mean(name, index.providers) or f" It has {', '.join(index.providers) or 'none'}."
            raise UsageError(f'{store.url} has no provider called "{name}".{hint}')
    return list(named or index.providers)
