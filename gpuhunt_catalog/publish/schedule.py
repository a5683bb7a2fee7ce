"""The scheduled job, and the daemon that repeats it for each provider."""

import logging
import math
import random
import threading
import time
from collections.abc import Callable, Iterator, Sequence
from concurrent.futures import Future, wait
from dataclasses import replace
from datetime import timedelta
from functools import partial

from ..model.errors import CatalogError, StoreError
from ..model.times import CLOCK_SKEW, now
from ..scrape.registry import load_provider
from ..settings import Settings
from ..store.store import Store
from ..threads import side_by_side, start
from .collect import choose, collect_one
from .outcome import Outcome
from .prune import prunable
from .submit import Mode

# A cron's runs come early and late. Without slack, one a minute early would cost a whole interval.
_MOST_SLACK = timedelta(minutes=30)
_EXPORT_EVERY = timedelta(minutes=1)

_log = logging.getLogger(__name__)


def is_due(store: Store, settings: Settings, name: str) -> bool:
    """A poll that failed is due again at once."""
    interval, status = settings.interval_of(name), store.status(name)
    last = status.attempted_at if status.outcome != "failed" else None
    return not (last and -CLOCK_SKEW < now() - last < interval - min(interval / 2, _MOST_SLACK))


def workflow_jobs(store: Store, settings: Settings, names: Sequence[str], *, only_if_due: bool) -> list[list[str]]:
    """The providers that have their keys and are due, by the job that polls them. The quick ones share one.

    One that is bound to fail has its own job, to turn that red and no other.
    """

    def job_of(name: str) -> str | None:
        try:
            if not choose(settings, [name], insist=False).ready or (only_if_due and not is_due(store, settings, name)):
                return None
            return name if load_provider(name).slow else ""
        except CatalogError:
            return name

    jobs: dict[str, list[str]] = {}
    for name, job in zip(names, side_by_side(job_of, names, 8), strict=True):
        if job is not None:
            jobs.setdefault(job, []).append(name)
    return list(jobs.values())


def scheduled_job(store: Store, settings: Settings, name: str, *, only_if_due: bool, force: bool = False) -> Outcome:
    """Poll, then prune."""
    try:
        if only_if_due and not is_due(store, settings, name):
            return Outcome(provider=name, result="not due")
    except StoreError as error:
        return Outcome(provider=name, result="failed", cause=str(error), blocked_by="store")

    def poll() -> Outcome:
        return collect_one(store, settings, name, now(), Mode(force=force), keep_failure=True)

    outcome = poll()
    try:
        store.blobs.delete(pruned := prunable(store, name, settings.keep_versions, now()))
    except StoreError as error:
        if outcome.blocked_by == "store":
            return outcome
        return replace(outcome, failed={**outcome.failed, "prune": str(error)})
    # The disk may have been full.
    return poll() if pruned and outcome.blocked_by == "store" else outcome


def turns(interval: float, jitter: float, clock: Callable[[], float] = time.monotonic) -> Iterator[float]:
    """The seconds to wait before each run. The first is at once.

    They are counted from the start, so that jitter does not add up and missed runs merge into one; and on a clock
    that nobody can set back.
    """
    began = clock()
    yield 0
    while True:
        elapsed = clock() - began
        yield (math.floor(elapsed / interval) + 1) * interval - elapsed + random.uniform(0, jitter)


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
        beat: Callable[[], object] = lambda: None,
        watch: Callable[[], object] = lambda: None,
    ) -> None:
        self._store, self._settings, self._names = store, settings, names
        self._on_outcome, self._on_trouble, self._export = on_outcome, on_trouble, export
        self._beat, self._watch = beat, watch
        self._unexported, self._unannounced = threading.Event(), threading.Event()
        self._running: dict[str, Future[None]] = {}

    def run_until(self, stop: threading.Event, grace: float) -> bool:
        """Whether the polls under way ended within `grace` seconds of the stop."""
        intervals = {name: self._settings.interval_of(name) for name in self._names}
        loops = [
            start(partial(self._repeat, name, partial(self._poll, name), interval, stop))
            for name, interval in intervals.items()
        ]
        # One export, and one heartbeat, serves all the polls that ended since the last.
        every = min(_EXPORT_EVERY, *intervals.values())
        chores = {
            "export": lambda first: _if_set(self._unexported, self._export),
            "heartbeat": lambda first: _if_set(self._unannounced, self._beat),
            "watch": lambda first: self._watch(),
        }
        loops += [start(partial(self._repeat, job, work, every, stop)) for job, work in chores.items()]
        stop.wait()
        wait(loops)
        return not wait(self._running.values(), grace).not_done

    def _repeat(self, job: str, work: Callable[[bool], object], interval: timedelta, stop: threading.Event) -> None:
        jitter = min(self._settings.jitter, interval / 4)
        for number, seconds in enumerate(turns(interval.total_seconds(), jitter.total_seconds())):
            if stop.wait(min(seconds, threading.TIMEOUT_MAX)):
                return
            if job not in self._running or self._running[job].done():
                self._running[job] = start(partial(self._guarded, job, partial(work, number == 0)))
            elif job in self._names:
                self._on_trouble(job, "the last poll is still running, so this one is left out")

    def _guarded(self, job: str, work: Callable[[], object]) -> None:
        try:
            work()
        except Exception as error:
            _log.debug("%s failed", job, exc_info=True)
            self._on_trouble(job, str(error))

    def _poll(self, name: str, first: bool) -> None:
        # A daemon that keeps being restarted must not poll at every start.
        outcome = scheduled_job(self._store, self._settings, name, only_if_due=first)
        if outcome.version:
            self._unexported.set()
            self._unannounced.set()
        self._on_outcome(outcome)


def _if_set(due: threading.Event, work: Callable[[], object]) -> None:
    if due.is_set():
        due.clear()
        work()
