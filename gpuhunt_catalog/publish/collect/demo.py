"""This module makes a sample catalog by running the real scrapers, merge and store over made-up replies."""

from collections.abc import Callable
from datetime import datetime, timedelta

from ...model.errors import CatalogError
from ...model.times import now
from ...scrape.registry import provider_names
from ...scrape.run import Origin
from ...scrape.sample import Sample, load_sample
from ...settings import Settings
from ...store.store import Store
from ..submit import Mode
from .run import collect_one

HOURS = 49  # The demo covers just over two days, so that `--at 2d` finds a catalog.
_LONGEST_INTERVAL = 12  # Hours. A cloud that is polled only once must still turn stale.


def plan_demo(store: Store) -> list[tuple[str, Sample, datetime]]:
    """Return the polls that bring the store up to now. A second run carries on from the first."""
    store.check_kind(store.index(), sample=True)
    end, polls = now(), []
    for name in provider_names():
        if (sample := load_sample(name)) and sample.every_hours:
            head = store.head(name)
            ages = range(0, HOURS, sample.every_hours)
            times = [end - timedelta(hours=hours) for hours in reversed(ages)]
            since = head.manifest.observed_at + timedelta(minutes=30) if head else times[0]
            polls += [(name, sample, at) for at in times if at >= since]
    return polls


def run_demo(store: Store, polls: list[tuple[str, Sample, datetime]], on_poll: Callable[[], None]) -> None:
    """Run these polls into the store."""
    for name, sample, at in polls:
        origin = Origin(sample.transport(at), sample.environment)
        settings = Settings(interval=timedelta(hours=min(sample.every_hours or 1, _LONGEST_INTERVAL)))
        outcome = collect_one(store, settings, name, at, Mode(force=True, sample=True), origin=origin)
        if outcome.error:
            raise CatalogError(f"The demo's poll of {name} failed: {outcome.error}")
        on_poll()
