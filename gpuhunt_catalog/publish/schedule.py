"""The scheduled job, and the daemon that repeats it for each provider."""

import logging
import threading
from collections.abc import Callable, Sequence
from dataclasses import replace
from datetime import UTC, datetime, timedelta
from typing import Any

from apscheduler.events import EVENT_JOB_ERROR, EVENT_JOB_MAX_INSTANCES
from apscheduler.executors.pool import ThreadPoolExecutor
from apscheduler.schedulers.background import BackgroundScheduler
from apscheduler.triggers.interval import IntervalTrigger

from ..model.errors import StoreError
from ..model.times import CLOCK_SKEW, now
from ..settings import Settings
from ..store.store import Store
from .collect import collect_one
from .outcome import Outcome
from .prune import prunable

# A cron's runs come early and late. Without slack, one a minute early would cost a whole interval.
_MOST_SLACK = timedelta(minutes=30)
_EXPORT_EVERY = timedelta(minutes=1)


def scheduled_job(store: Store, settings: Settings, name: str, *, only_if_due: bool) -> Outcome:
    """Poll, then prune. A poll that failed is due again at once."""
    interval = settings.interval_of(name)
    try:
        status = store.status(name) if only_if_due else None
    except StoreError as error:
        return Outcome(provider=name, result="failed", cause=str(error), blocked_by="store")
    last = status.attempted_at if status and status.outcome != "failed" else None
    if last and -CLOCK_SKEW < now() - last < interval - min(interval / 2, _MOST_SLACK):
        return Outcome(provider=name, result="not due")
    outcome = collect_one(store, settings, name, now())
    if outcome.version:
        try:
            store.blobs.delete(prunable(store, name, settings.keep_versions, now()))
        except StoreError as error:
            return replace(outcome, failed={**outcome.failed, "prune": str(error)})
    return outcome


class _Anchored(IntervalTrigger):  # type: ignore[misc]
    """Counts each run from the start. APScheduler counts from the last, so that its jitter adds up."""

    def get_next_fire_time(self, previous_fire_time: datetime | None, now: datetime) -> Any:
        return super().get_next_fire_time(None, now + timedelta(microseconds=1))


class Daemon:
    def __init__(
        self,
        store: Store,
        settings: Settings,
        names: Sequence[str],
        *,
        on_outcome: Callable[[Outcome], None],
        on_trouble: Callable[[str, str], None],
        export: Callable[[], object],
    ) -> None:
        self._store, self._settings = store, settings
        self._on_outcome, self._export = on_outcome, export
        self._started: set[str] = set()
        self._unexported = threading.Event()
        self._scheduler = BackgroundScheduler(
            executors={"default": ThreadPoolExecutor(len(names) + 1)},
            job_defaults={"coalesce": True, "max_instances": 1, "misfire_grace_time": None},
            timezone=UTC,
        )
        for name in names:
            interval = settings.interval_of(name)
            jitter = min(settings.jitter, interval / 4).total_seconds()
            trigger = _Anchored(seconds=interval.total_seconds(), jitter=jitter, start_date=now(), timezone=UTC)
            self._scheduler.add_job(self._run, trigger, [name], id=name, next_run_time=now())
        # One export serves all the polls that ended since the last.
        every = min(_EXPORT_EVERY, *map(settings.interval_of, names))
        self._scheduler.add_job(self._export_if_due, "interval", seconds=every.total_seconds(), id="export")

        def listen(event: Any) -> None:
            if error := getattr(event, "exception", None):
                on_trouble(event.job_id, str(error))
            elif event.job_id != "export":
                on_trouble(event.job_id, "the last poll is still running, so this one is left out")

        self._scheduler.add_listener(listen, EVENT_JOB_ERROR | EVENT_JOB_MAX_INSTANCES)
        logging.getLogger("apscheduler").setLevel(logging.CRITICAL)  # `listen` says the same, in the log's format.

    def run_until(self, stop: threading.Event, grace: float) -> bool:
        """Whether the polls under way ended within `grace` seconds of the stop."""
        self._scheduler.start()
        stop.wait()
        stopping = threading.Thread(target=self._scheduler.shutdown, daemon=True)
        stopping.start()
        stopping.join(grace)
        return not stopping.is_alive()

    def _run(self, name: str) -> None:
        # A daemon that keeps being restarted must not poll at every start.
        first = name not in self._started
        self._started.add(name)
        outcome = scheduled_job(self._store, self._settings, name, only_if_due=first)
        if outcome.version:
            self._unexported.set()
        self._on_outcome(outcome)

    def _export_if_due(self) -> None:
        if self._unexported.is_set():
            self._unexported.clear()
            self._export()
