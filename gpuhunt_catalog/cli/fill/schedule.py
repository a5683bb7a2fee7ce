"""This module defines the command `catalog schedule`."""

import json
import os
import threading
from collections.abc import Callable, Sequence
from dataclasses import replace
from datetime import timedelta
from functools import partial
from typing import Any

import click

from ...catalog.api import Catalog
from ...model.errors import StoreError, UsageError
from ...model.times import iso, now, spoken
from ...publish.collect.daemon import RepeatedJob, run_jobs
from ...publish.collect.run import choose
from ...publish.collect.schedule import scheduled_job
from ...publish.outcome import Outcome
from ...publish.upkeep.maintain import Maintenance, maintain_store
from ...publish.upkeep.repair import repair_index
from ...query.watches import check_watches
from ...settings import Addresses, Settings, load_settings
from ...store.branch import Branch
from ...store.store import Store
from ...threads import in_parallel, stop_on_signal
from ...watch.names import check_watched_names
from ...watch.watcher import Watcher, WatchResult, beat
from ..display.change_table import tally
from ..display.job_summary import add_to_summary
from ..display.outcomes import details, exit_status, record, summarise
from ..display.output import PARTIAL, one_line, safe_message, say, with_options
from ..find.watch import WatchLog, status_of
from ..options import store_options, unattended_config
from ..share.export import run_configured
from ..startup import share_one_heap

GRACE_SECONDS = 20


@click.command("schedule")
@click.argument("providers", nargs=-1, metavar="[PROVIDER]...")
@click.option("--once", is_flag=True, help="Run what is due and exit: for cron, Kubernetes and GitHub Actions.")
@click.option("--all", "undue", is_flag=True, help="With --once: also the providers that are not due.")
@click.option("--force", is_flag=True, help="With --once: publish what a guard would hold, due or not.")
@click.option("--no-export", is_flag=True, help="Leave out the configuration's exports.")
@click.option("--no-watch", is_flag=True, help="Leave out the configuration's watches and alerts.")
@click.option("--json-logs", is_flag=True, help="Log one JSON object a line.")
@store_options
def command(
    providers: tuple[str, ...],
    once: bool,
    undue: bool,
    force: bool,
    no_export: bool,
    no_watch: bool,
    json_logs: bool,
    store: str | None,
    config: str | None,
) -> None:
    """Keep collecting, each provider at its own interval, with repairs, pruning, exports and watches.

    Reads schedules/hourly.toml if it is there and no other configuration is named. Stops on SIGTERM or Ctrl-C.

    \b
      catalog schedule --config schedules/hourly.toml
    """
    share_one_heap()
    config = unattended_config(config)
    settings = load_settings(store, config)
    check_watches(settings)
    if force and not once:
        raise UsageError("--force would turn the guards off for good. Add --once, or use `catalog collect --force`.")

    open_catalog = partial(Catalog, store, config=config, refresh=None, reports=False)
    watched = replace(settings, watches={}, alerts=Addresses()) if no_watch else settings
    choice = choose(settings, providers, insist=not once)
    if not once:
        check_watched_names(open_catalog(), watched, choice.ready)
    branch = click.get_current_context().find_object(Branch)
    watcher = Watcher(open_catalog(), watched, config, shared=True, address=branch.address if branch else "")
    run = _Run(settings, watcher, None if no_export else open_catalog, json_logs)
    for name, need in choice.waiting.items():
        run.log("waiting", f"{name} is not polled: {need}", provider=name)
    run.check_store()
    if once:
        raise SystemExit(run.once(choice.ready, only_if_due=not (undue or force), force=force))
    if undue:
        run.log("trouble", "--all does nothing without --once")
    if not choice.ready:
        raise UsageError("There is no provider to poll.")
    if not run.until_stopped(choice.ready, stop_on_signal()):
        os._exit(0)  # A commit is safe to cut at any point, and Python would wait for the poll's thread.


class _Run:
    """This does the polls of one `catalog schedule`, and the maintenance, exports and watches that follow the polls."""

    def __init__(
        self, settings: Settings, watcher: Watcher, export_from: Callable[[], Catalog] | None, json_logs: bool
    ) -> None:
        self._settings, self._store = settings, Store.open(settings)
        self._watcher, self._export_from, self._json_logs = watcher, export_from, json_logs
        self._watch_log = WatchLog(partial(self.log, "trouble", job="watch"))

    def log(self, event: str, text: str, **fields: Any) -> None:
        if event in ("trouble", "maintenance", "export"):
            add_to_summary(event.capitalize(), [text])
        entry = {"time": iso(now()), "event": event, "message": text, **fields}
        if self._json_logs:  # `say` would put a store's path into the JSON unescaped.
            click.echo(safe_message(json.dumps(entry | {"message": with_options(text)})), err=True)
        else:
            say(f"{entry['time']} {one_line(text)}")

    def check_store(self) -> None:
        """Raise if the store can take no poll at all, after telling the alerts."""
        try:
            if rebuilt := repair_index(self._store):
                self.log("maintenance", f"rebuilt {rebuilt}")
            self._store.check_kind(self._store.index(), sample=False)
        except StoreError as error:
            self._watcher.store_faults["start"] = str(error)
            self._watcher.check()
            raise

    def once(self, names: Sequence[str], *, only_if_due: bool, force: bool) -> int:
        """Run everything once, and return the exit status."""
        outcomes = in_parallel(partial(self._poll, only_if_due=only_if_due, force=force), names)
        for outcome in outcomes if self._json_logs else ():
            self._log_outcome(outcome)
        status = exit_status(outcomes) if self._json_logs else summarise(outcomes)
        fine = self._maintain()
        # The heartbeat, the exports and the watches must tell only of what was saved.
        if branch := click.get_current_context().find_object(Branch):
            branch.push()
        if any(outcome.version for outcome in outcomes):
            self._beat()
            fine &= self._export()
        for result in (results := self._watcher.check()):
            self._log_watch(result)
        return status or (0 if fine and not status_of(results) else PARTIAL)

    def until_stopped(self, names: Sequence[str], stop: threading.Event) -> bool:
        """Run the polls and the other jobs until `stop` is set. Return whether the running jobs then ended in time."""
        intervals = {name: self._settings.interval_of(name) for name in names}
        listed = ", ".join(f"{name} every {spoken(interval)}" for name, interval in intervals.items())
        self.log("started", f"collecting into {self._store.url}: {listed}")
        polled: set[str] = set()
        unexported, unannounced, has_polled = threading.Event(), threading.Event(), threading.Event()

        def poll(name: str) -> None:
            # A daemon that keeps being restarted must not poll at every start.
            is_first = name not in polled
            polled.add(name)
            outcome = self._poll(name, only_if_due=is_first)
            if outcome.version:
                unexported.set()
                unannounced.set()
            has_polled.set()
            self._log_outcome(outcome)

        def watch() -> None:
            if has_polled.is_set():  # Before that, a new store would be reported as missing.
                self._watcher.begin_checks(self._log_watch)

        overrun = "the last poll is still running, so this one is left out"
        jobs = [RepeatedJob(name, partial(poll, name), interval, overrun) for name, interval in intervals.items()]
        # One export, and one heartbeat, serves all the polls that ended since the last.
        often, hourly = (min(longest, *intervals.values()) for longest in (timedelta(minutes=1), timedelta(hours=1)))
        jobs += [
            RepeatedJob("export", partial(_if_set, unexported, self._export), often),
            RepeatedJob("heartbeat", partial(_if_set, unannounced, self._beat), often),
            RepeatedJob("watch", watch, often),
            RepeatedJob("maintenance", self._maintain, hourly),
        ]
        finished = run_jobs(jobs, stop, jitter=self._settings.jitter, grace=GRACE_SECONDS, on_trouble=self._log_trouble)
        self.log("stopped", "stopped" if finished else "stopped, leaving a poll unfinished")
        return finished

    def _poll(self, name: str, *, only_if_due: bool, force: bool = False) -> Outcome:
        outcome = scheduled_job(self._store, self._settings, name, only_if_due=only_if_due, force=force)
        # Damage is the provider's own trouble, which the alerts read from the store.
        blocked = outcome.blocked_by == "store" and not outcome.damaged
        self._watcher.store_faults[name] = outcome.cause if blocked else outcome.failed.get("status")
        return outcome

    def _maintain(self) -> bool:
        try:
            results = maintain_store(self._store, self._settings)
        except StoreError as error:
            results = [Maintenance("store", error=str(error))]
        for result in results:
            for thing in result.rebuilt:
                self.log("maintenance", f"{result.name}: rebuilt {thing}", provider=result.name)
            if result.error:
                self._log_trouble("maintenance", result.error)
        return not any(result.error for result in results)

    def _export(self) -> bool:
        return not self._export_from or run_configured(self._export_from(), self._settings, partial(self.log, "export"))

    def _beat(self) -> None:
        if trouble := beat(self._settings):
            self.log("trouble", trouble, job="heartbeat")

    def _log_trouble(self, job: str, text: str) -> None:
        self.log("trouble", f"{job}: {text}", job=job)

    def _log_outcome(self, outcome: Outcome) -> None:
        summary = f"{outcome.provider} {outcome.result}" + (f": {tally(outcome.changes)}" if outcome.version else "")
        self.log("poll", "; ".join([summary, *details(outcome)]), **record(outcome))

    def _log_watch(self, result: WatchResult) -> None:
        if result.text:
            self.log(
                "watch", result.text if result.name == "alerts" else result.text.partition("\n")[0], job=result.name
            )
        self._watch_log.troubles_of(result)


def _if_set(due: threading.Event, work: Callable[[], object]) -> None:
    if due.is_set():
        due.clear()
        work()
