"""This module defines the command `catalog status`."""

from datetime import timedelta

import click

from ...catalog.api import Catalog
from ...catalog.reader.health import Health
from ...model.times import CLOCK_SKEW, now, parse_duration
from ...model.words import some
from ...settings import Settings, load_settings
from ..display.output import PARTIAL, ago, minute, print_records, say, tell
from ..display.table import Cell, Column, print_table
from ..options import SAMPLE_WARNING, format_option, store_options


@click.command("status")
@click.argument("providers", nargs=-1, metavar="[PROVIDER]...")
@click.option(
    "--max-age",
    metavar="DURATION",
    help="Exit 1 if a provider or a failing part of it is older than this, or one that is configured has never run.",
)
@format_option
@store_options
def command(providers: tuple[str, ...], max_age: str | None, form: str, store: str | None, config: str | None) -> None:
    """Show each provider's last check, last change, last error, held polls and unknown GPUs.

    \b
      catalog status --max-age 3h
    """
    limit = parse_duration(max_age) if max_age else None
    settings, catalog = load_settings(store, config), Catalog(store, config=config, refresh=None)
    healths = catalog.status(providers or None)
    if not providers:
        listed = {health.provider for health in healths}
        awaited = [name for name in settings.poll or settings.providers if _is_polled(name, settings)]
        healths += [Health(provider=name) for name in dict.fromkeys(awaited) if name not in listed]
    _print(healths, form)

    # Nobody polls an imported list, or a provider that has never published and is turned off.
    watched = [
        health
        for health in healths
        if providers
        or (not health.imported and (health.version or health.unreadable or _is_polled(health.provider, settings)))
    ]
    if limit is not None and (late := [health.provider for health in watched if _is_late(health, limit)]):
        say(f"Not checked within {max_age}: {', '.join(late)}. `catalog doctor {' '.join(late)}` says why.")
        raise SystemExit(1)
    lacking = [health for health in healths if health.unreadable or health.damage or (providers and not health.version)]
    raise SystemExit(PARTIAL if lacking else 0)


def _print(healths: list[Health], form: str) -> None:
    if any(health.sample for health in healths):
        say(SAMPLE_WARNING)
    if form == "table":
        print_table(_COLUMNS, healths)
        for health in healths:
            if health.last_error and health.last_error_at:
                tell(f"{health.provider}, {minute(health.last_error_at)}: {health.last_error}")
            if health.implausible:
                force = (
                    "import again with --force"
                    if health.imported
                    else f"run `catalog collect {health.provider} --force`"
                )
                offers = some(health.implausible, 5, "; ")
                tell(f"{health.provider} set aside implausible prices: {offers}. If the prices are right, {force}.")
            if health.unknown_gpus:
                tell(f"{health.provider} has GPUs that our table lacks: {', '.join(health.unknown_gpus)}")
    else:
        print_records(form, list(Health.__annotations__), map(vars, healths))
    for health in healths:
        if health.unreadable:
            say(f"Warning: {health.provider} cannot be read. {health.unreadable}")
        for warning in filter(None, [health.warning, health.damage]):
            say(f"Warning: {warning}")


def _is_polled(name: str, settings: Settings) -> bool:
    return settings.provider(name).enabled and (not settings.poll or name in settings.poll)


def _is_late(health: Health, limit: timedelta) -> bool:
    # A scraper that finds nothing due, as GCP's does between its slow refreshes, is on time.
    last = health.attempted_at if health.outcome == "not due" and health.checked_at else health.checked_at
    last = health.failing_since or last
    return last is None or bool(health.warning) or not -CLOCK_SKEW < now() - last <= limit


def _checked(health: Health) -> Cell:
    checked = ago(health.checked_at, now())
    if health.failing_since:
        checked += f", parts {ago(health.failing_since, now())}"
    return (f"{checked}, stale", "yellow") if health.stale else checked


def _last_poll(health: Health) -> Cell:
    if health.unreadable:
        return "unreadable", "red"
    outcome = "in part" if health.outcome == "published" and health.error else health.outcome or ""
    return outcome, "red" if health.error else ""


_COLUMNS: list[Column[Health]] = [
    Column("PROVIDER", lambda health: health.provider),
    Column("CHECKED", _checked),
    Column("CHANGED", lambda health: ago(health.changed_at, now()), drop_order=1),
    Column("OFFERS", lambda health: None if health.offers is None else f"{health.offers:,}", right=True),
    Column("LAST POLL", _last_poll),
    Column("HELD", lambda health: str(health.held or ""), right=True),
]
