import json
import os
import signal
import threading
from collections.abc import Callable, Sequence
from dataclasses import replace
from functools import partial
from typing import Any

import click

from ..catalog.api import Catalog
from ..model.errors import UsageError
from ..model.providers import provider_name
from ..model.times import iso, now, spoken
from ..publish.collect import choose, configured
from ..publish.outcome import Outcome
from ..publish.schedule import Daemon, scheduled_job, workflow_jobs
from ..query.watches import check_watches
from ..scrape.registry import entry_point, load_provider
from ..settings import Addresses, Settings, load_settings
from ..store.store import Store
from ..threads import side_by_side
from ..watch.watcher import Look, Watcher, beat
from .change_table import tally
from .export import run_configured
from .options import store_options, unattended_config
from .outcomes import details, exit_status, record, summarise
from .output import PARTIAL, one_line, safe_message, say, with_options
from .watch import LookLog, status_of

GRACE_SECONDS = 20


@click.command("schedule")
@click.argument("providers", nargs=-1, metavar="[PROVIDER]...")
@click.option("--once", is_flag=True, help="Run what is due and exit: for cron, Kubernetes and GitHub Actions.")
@click.option("--all", "undue", is_flag=True, help="With --once or --jobs: also the providers that are not due.")
@click.option("--force", is_flag=True, help="With --once: publish what a guard would hold, due or not.")
@click.option("--no-export", is_flag=True, help="Leave out the configuration's exports.")
@click.option("--no-watch", is_flag=True, help="Leave out the configuration's watches and alerts.")
@click.option("--json-logs", is_flag=True, help="Log one JSON object a line.")
@click.option("--matrix", is_flag=True, help="Print the providers and their keys' names as JSON, and exit.")
@click.option("--jobs", is_flag=True, help="Print what is due and has its key, as a JSON list of jobs, and exit.")
@store_options
def command(
    providers: tuple[str, ...],
    once: bool,
    undue: bool,
    force: bool,
    no_export: bool,
    no_watch: bool,
    json_logs: bool,
    matrix: bool,
    jobs: bool,
    store: str | None,
    config: str | None,
) -> None:
    """Keep collecting, each provider at its own interval, with pruning and the configuration's exports and watches.

    Reads schedules/hourly.toml if it is there and no other configuration is named. Stops on SIGTERM or Ctrl-C.

    \b
      catalog schedule --config schedules/hourly.toml
    """
    config = unattended_config(config)
    settings = load_settings(store, config)
    check_watches(settings)
    if matrix:
        click.echo(json.dumps([_job(name) for name in list(map(provider_name, providers)) or configured(settings)]))
        return
    if jobs:
        _print_jobs(settings, providers, only_if_due=not undue)
        return
    if force and not once:
        raise UsageError("--force would turn the guards off for good. Add --once, or use `catalog collect --force`.")

    def log(event: str, text: str, **fields: Any) -> None:
        entry = {"time": iso(now()), "event": event, "message": text, **fields}
        if json_logs:  # Not through `say`, which would put a store's path into the JSON unescaped.
            click.echo(safe_message(json.dumps(entry | {"message": with_options(text)})), err=True)
        else:
            say(f"{entry['time']} {one_line(text)}")

    def log_outcome(outcome: Outcome) -> None:
        summary = f"{outcome.provider} {outcome.result}" + (f": {tally(outcome.changes)}" if outcome.version else "")
        log("poll", "; ".join([summary, *details(outcome)]), **record(outcome))

    def export() -> bool:
        return no_export or run_configured(open_catalog(), settings, partial(log, "export"))

    def announce() -> None:
        if trouble := beat(settings):
            log("trouble", trouble, job="heartbeat")

    def log_look(look: Look) -> None:
        if look.text:
            log("watch", look.text if look.name == "alerts" else look.text.partition("\n")[0], job=look.name)
        look_log.troubles_of(look)

    open_catalog = partial(Catalog, store, config=config, refresh=None, reports=False)
    watched = replace(settings, watches={}, alerts=Addresses()) if no_watch else settings
    watcher, look_log = (
        Watcher(open_catalog(), watched, config, shared=True),
        LookLog(partial(log, "trouble", job="watch")),
    )

    choice, target = choose(settings, providers, insist=not once), Store.open(settings)
    target.check_kind(target.index(), sample=False)
    for name, need in choice.waiting.items():
        log("waiting", f"{name} is not polled: {need}", provider=name)
    if once:
        job = partial(scheduled_job, target, settings, only_if_due=not (undue or force), force=force)
        outcomes = side_by_side(job, choice.ready)
        status, fine = _summary(outcomes, log_outcome if json_logs else None), True
        if any(outcome.version for outcome in outcomes):
            announce()
            fine = export()
        for look in (looks := watcher.look()):
            log_look(look)
        raise SystemExit(status or (0 if fine and not status_of(looks) else PARTIAL))
    if undue:
        log("trouble", "--all does nothing without --once")
    if not choice.ready:
        raise UsageError("There is no provider to poll.")

    stop = threading.Event()
    for number in (signal.SIGTERM, signal.SIGINT):
        signal.signal(number, lambda number, frame: stop.set())
    intervals = ", ".join(f"{name} every {spoken(settings.interval_of(name))}" for name in choice.ready)
    log("started", f"collecting into {target.url}: {intervals}")
    daemon = Daemon(
        target,
        settings,
        choice.ready,
        on_outcome=log_outcome,
        on_trouble=lambda job, text: log("trouble", f"{job}: {text}", job=job),
        export=export,
        beat=announce,
        watch=partial(watcher.begin_looking, log_look),
    )
    finished = daemon.run_until(stop, GRACE_SECONDS)
    log("stopped", "stopped" if finished else "stopped, leaving a poll unfinished")
    if not finished:
        os._exit(0)  # A commit is safe to cut at any point, and Python would wait for the poll's thread.


def _summary(outcomes: list[Outcome], log_outcome: Callable[[Outcome], None] | None) -> int:
    if log_outcome is None:
        return summarise(outcomes)
    for outcome in outcomes:
        log_outcome(outcome)
    return exit_status(outcomes)


def _print_jobs(settings: Settings, providers: Sequence[str], *, only_if_due: bool) -> None:
    """Each is its providers' names, with spaces between."""
    names = list(map(provider_name, providers)) or configured(settings)
    for name in names:
        entry_point(name)
    jobs = workflow_jobs(Store.open(settings), settings, names, only_if_due=only_if_due)
    if idle := [name for name in names if not any(name in job for job in jobs)]:
        say(f"Not due, or without a key: {', '.join(idle)}. `catalog providers` says which need one.")
    click.echo(json.dumps([" ".join(job) for job in jobs]))


def _job(name: str) -> dict[str, Any]:
    """AWS's variables are left out: in the workflow they are the bucket's, and its scraper shares them."""
    return {"provider": name, "keys": [key.name for key in load_provider(name).keys if not key.name.startswith("AWS_")]}
