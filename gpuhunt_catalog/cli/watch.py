import signal
import threading
from collections.abc import Callable, Sequence

import click

from ..catalog.api import Catalog
from ..model.errors import UsageError
from ..model.times import iso, now, parse_duration
from ..settings import load_settings
from ..watch.addresses import addresses_of
from ..watch.watcher import Look, Watcher
from .options import store_options, unattended_config
from .output import PARTIAL, say, tell
from .sources import report_loaded


@click.command("watch")
@click.option("--once", is_flag=True, help="Look once and exit.")
@click.option("--test", is_flag=True, help="Send a sample to each address and exit.")
@click.option("--every", default="15s", metavar="DURATION", help="Between two looks. Default: 15s.")
@click.option("--shared", is_flag=True, help="Remember in the store, as `schedule` does, and not on this machine.")
@store_options
def command(once: bool, test: bool, every: str, shared: bool, store: str | None, config: str | None) -> None:
    """Tell when offers begin to match the configuration's [watches.NAME], and when a provider is in trouble.

    \b
      catalog watch --config watches.toml --once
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
    watcher = Watcher(catalog, settings, shared=shared)
    if test:
        raise SystemExit(status_of(_shown(watcher.test(), set())))

    said: set[str] = set()
    looks = _shown(watcher.look(), said)
    status = status_of(looks) or report_loaded(catalog)
    if once or status == 2:
        if not status and not any(look.text for look in looks):
            say("Nothing new.")
        raise SystemExit(status)
    stop = threading.Event()
    for number in (signal.SIGTERM, signal.SIGINT):
        signal.signal(number, lambda number, frame: stop.set())
    say(f"Watching {catalog.url} every {every}. Ctrl-C stops.")
    while not stop.wait(pause):
        looks = _shown(watcher.look(), said)
    raise SystemExit(status_of(looks))


def _shown(looks: list[Look], said: set[str]) -> list[Look]:
    for look in looks:
        for line in (look.text or "").splitlines():
            tell(line)
    say_troubles(looks, said, lambda text: say(f"{iso(now())} {text}"))
    return looks


def say_troubles(looks: Sequence[Look], said: set[str], log: Callable[[str], None]) -> None:
    """`said` holds those of the last look, so that a lasting one is said once."""
    troubles = [f"{look.name}: {each}" for look in looks for each in (look.error, *look.troubles) if each]
    for trouble in troubles:
        if trouble not in said:
            log(trouble)
    said.clear()
    said.update(troubles)


def status_of(looks: Sequence[Look]) -> int:
    if any(isinstance(look.error, UsageError) for look in looks):
        return 2
    if looks and all(look.error for look in looks):
        return 1
    return PARTIAL if any(look.error or look.troubles for look in looks) else 0
