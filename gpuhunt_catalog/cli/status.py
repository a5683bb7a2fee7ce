from datetime import timedelta

import click

from ..model.times import CLOCK_SKEW, now, parse_duration, spoken
from ..settings import load_settings
from ..store.health import Health, read_health
from ..store.store import Store
from .options import format_option, store_options, stored_providers
from .output import PARTIAL, Cell, minute, one_line, print_records, print_table, safe_message, say


@click.command("status")
@click.argument("providers", nargs=-1, metavar="[PROVIDER]...")
@click.option("--max-age", metavar="DURATION", help="Exit 1 if a provider or a failing part of it is older than this.")
@format_option
@store_options
def command(providers: tuple[str, ...], max_age: str | None, form: str, store: str | None, config: str | None) -> None:
    """When each provider was last checked and last changed, its last error, held polls and unknown GPUs."""
    limit = parse_duration(max_age) if max_age else None
    target = Store.open(load_settings(store, config))
    healths = read_health(target, stored_providers(target, providers))
    if form == "table":
        print_table(["PROVIDER", "CHECKED", "CHANGED", ">OFFERS", "LAST POLL", ">HELD"], map(_cells, healths))
        for health in healths:
            if health.last_error and health.last_error_at:
                click.echo(
                    safe_message(f"{health.provider}, {minute(health.last_error_at)}: {one_line(health.last_error)}")
                )
            if health.unknown_gpus:
                click.echo(
                    one_line(f"{health.provider} has GPUs that our table lacks: {', '.join(health.unknown_gpus)}")
                )
    else:
        print_records(form, list(Health.__annotations__), map(vars, healths))
    for health in (health for health in healths if health.unreadable):
        say(f"Warning: {health.provider} cannot be read. {health.unreadable}")
    # Nobody polls an imported list, so it counts only when named.
    watched = [health for health in healths if providers or not health.imported]
    if limit is not None and (late := [health.provider for health in watched if _is_late(health, limit)]):
        say(f"Not checked within {max_age}: {', '.join(late)}.")
        raise SystemExit(1)
    raise SystemExit(PARTIAL if any(health.unreadable for health in healths) else 0)


def _is_late(health: Health, limit: timedelta) -> bool:
    # A scraper that finds nothing due, as GCP's does between its slow refreshes, is on time.
    last = health.attempted_at if health.outcome == "not due" and health.checked_at else health.checked_at
    last = health.failing_since or last
    return last is None or not -CLOCK_SKEW < now() - last <= limit


def _cells(health: Health) -> list[Cell]:
    checked, changed = (f"{spoken(now() - at)} ago" if at else "never" for at in (health.checked_at, health.changed_at))
    if health.failing_since:
        checked += f", parts {spoken(now() - health.failing_since)}"
    outcome = "in part" if health.outcome == "published" and health.error else health.outcome or ""
    return [
        health.provider,
        [(checked + ", stale" * health.stale, "yellow" if health.stale else "")],
        changed,
        "" if health.offers is None else f"{health.offers:,}",
        [("unreadable" if health.unreadable else outcome, "red" if health.error or health.unreadable else "")],
        str(health.held or ""),
    ]
