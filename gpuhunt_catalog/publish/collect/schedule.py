"""This module decides which providers are due, and runs one provider's scheduled poll."""

from collections.abc import Sequence
from dataclasses import replace
from datetime import timedelta

from ...model.errors import CatalogError, StoreError
from ...model.times import CLOCK_SKEW, now
from ...scrape.registry import entry_point, load_provider
from ...settings import Settings
from ...store.store import Store
from ...threads import in_parallel
from ..outcome import Outcome
from ..submit import Mode
from ..upkeep.maintain import maintain
from .run import choose, collect_one

# A cron's runs come early and late. Without slack, one a minute early would cost a whole interval.
_MOST_SLACK = timedelta(minutes=30)


def is_due(store: Store, settings: Settings, name: str) -> bool:
    """Return whether a provider should be polled now. A poll that failed is due again at once."""
    interval, status = settings.interval_of(name), store.status(name)
    last = status.attempted_at if status.outcome != "failed" else None
    return not (last and -CLOCK_SKEW < now() - last < interval - min(interval / 2, _MOST_SLACK))


def workflow_jobs(store: Store, settings: Settings, names: Sequence[str], *, only_if_due: bool) -> list[str]:
    """Return the providers that have their keys and are due. The slow ones come first, since runners are limited."""

    def rank(name: str) -> int | None:
        try:
            if not choose(settings, [name], insist=False).ready or (only_if_due and not is_due(store, settings, name)):
                return None
            return 0 if load_provider(name).slow else 1
        except CatalogError:
            return 1  # Its own job reports the fault, and turns red.

    for name in names:
        entry_point(name)
    ranks = zip(in_parallel(rank, names, 8), names, strict=True)
    return [name for _, name in sorted((rank, name) for rank, name in ranks if rank is not None)]


def scheduled_job(store: Store, settings: Settings, name: str, *, only_if_due: bool, force: bool = False) -> Outcome:
    """Poll one provider. If a damaged or full store stops the poll, repair or prune the store and poll again."""

    def poll() -> Outcome:
        try:
            if only_if_due and not is_due(store, settings, name):
                return Outcome(provider=name, result="not due")
        except StoreError as error:
            return Outcome(provider=name).failed_with(error)
        return collect_one(store, settings, name, now(), Mode(force=force), keep_failure=True)

    outcome = poll()
    if outcome.blocked_by == "store":
        maintenance = maintain(store, settings, name)
        if maintenance.rebuilt or maintenance.pruned:
            outcome = poll()
            return replace(outcome, notes=(*outcome.notes, *(f"rebuilt {thing}" for thing in maintenance.rebuilt)))
    return outcome
