"""This module defines the command `catalog watch`."""

from collections.abc import Callable, Sequence
from functools import partial

import click

from ...catalog.api import Catalog
from ...model.errors import UsageError
from ...model.times import iso, now, parse_duration
from ...settings import load_settings
from ...threads import stop_on_signal, wait_for
from ...watch.addresses import addresses_of
from ...watch.watcher import Watcher, WatchResult
from ..display.output import PARTIAL, say, tell
from ..display.sources import report_loaded
from ..options import store_options, unattended_config


@click.command("watch")
@click.option("--once", is_flag=True, help="Check once and exit.")
@click.option("--test", is_flag=True, help="Send a sample to each address and exit.")
@click.option("--every", default="15s", metavar="DURATION", help="The time between two checks. Default: 15s.")
@click.option("--shared", is_flag=True, help="Remember in the store, as `schedule` does, and not on this machine.")
@store_options
def command(once: bool, test: bool, every: str, shared: bool, store: str | None, config: str | None) -> None:
    """Tell when offers begin to match the configuration's [watches.NAME], and when a provider is in trouble.

    \b
      catalog watch --config examples/watches.toml --once
    """
    config = unattended_config(config)
    settings, pause = load_settings(store, config), parse_duration(every).total_seconds()
    if pause < 1:
        raise UsageError("--every must be at least 1s.")
    if not settings.watches and not addresses_of(settings.alerts):
        if not shared:
            raise UsageError('There is nothing to watch. Give --config a file with [watches.NAME] and gpu = "H100:8".')
        say("Nothing to watch: the configuration has no [watches.NAME] and no [alerts].")
        return
    catalog = Catalog(store, config=config, refresh=None, reports=False)
    watcher = Watcher(catalog, settings, config, shared=shared)
    show = partial(_show, WatchLog(lambda text: say(f"{iso(now())} {text}")))
    results = watcher.test() if test else watcher.check()
    for result in results:
        show(result)
    of_sources = report_loaded(catalog)
    status = status_of(results) or of_sources
    if once or test or status == 2:
        if not status and not any(result.text for result in results):
            say("Nothing new.")
        raise SystemExit(status)

    latest = {result.name: result for result in results}

    def on_result(result: WatchResult) -> None:
        latest[result.name] = result
        show(result)

    stop = stop_on_signal()
    say(f"Watching {catalog.url} every {every}. Ctrl-C stops.")
    while not wait_for(stop, pause):
        watcher.begin_checks(on_result)
    raise SystemExit(status_of(list(latest.values())))


def _show(log: "WatchLog", result: WatchResult) -> None:
    for line in (result.text or "").splitlines():
        tell(line)
    log.troubles_of(result)


class WatchLog:
    """This prints the watches' results, and mentions a lasting trouble only once."""

    def __init__(self, write: Callable[[str], None]) -> None:
        self._write = write
        self._said: dict[str, list[str]] = {}

    def troubles_of(self, result: WatchResult) -> None:
        """Print the troubles of a watch that were not printed last time."""
        lines = [f"{result.name}: {text}" for text in (result.error, *result.troubles, *result.notes) if text]
        for line in lines:
            if line not in self._said.get(result.name, ()):
                self._write(line)
        self._said[result.name] = lines


def status_of(results: Sequence[WatchResult]) -> int:
    """Return the exit status for these results of watches."""
    if any(isinstance(result.error, UsageError) for result in results):
        return 2
    if results and all(result.error for result in results):
        return 1
    return PARTIAL if any(result.error or result.troubles for result in results) else 0
