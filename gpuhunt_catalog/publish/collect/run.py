"""This module chooses the providers, polls them in parallel, and submits each poll."""

import logging
import os
from collections.abc import Callable, Sequence
from dataclasses import dataclass, replace
from datetime import datetime
from pathlib import Path

from ...model.errors import CatalogError, UsageError
from ...model.providers import provider_name
from ...model.times import now
from ...scrape.parts import Memory
from ...scrape.recording import load_recording
from ...scrape.registry import entry_point, load_provider, provider_names
from ...scrape.run import Origin, Scraped, check_options, run_scraper
from ...settings import Settings
from ...store.store import NewerWriterError, Store
from ...threads import in_parallel
from ..commit import read_base
from ..outcome import Outcome, report
from ..submit import Mode, check_time, submit
from .bundle import KEPT_BYTES, kept_failure, write_bundle

_log = logging.getLogger(__name__)


@dataclass(frozen=True)
class Choice:
    """This holds the providers to poll, and the reasons why others must wait."""

    ready: list[str]
    waiting: dict[str, str]  # This maps each provider that cannot be polled to what it needs.


def configured(settings: Settings) -> list[str]:
    """Return the providers that a run polls when none is named, whether or not they have their keys."""
    _check_names(settings)
    names = settings.poll or [name for name in provider_names() if name in settings.providers or not _opt_in(name)]
    return [name for name in dict.fromkeys(names) if settings.provider(name).enabled]


def _check_names(settings: Settings) -> None:
    for name in (*settings.poll, *settings.providers):
        entry_point(name)


def _opt_in(name: str) -> bool:
    try:
        return load_provider(name).opt_in
    except CatalogError:
        return False  # Its poll reports the fault.


def choose(settings: Settings, names: Sequence[str] = (), *, insist: bool = True) -> Choice:
    """Return the providers that can be polled, and those that wait for a key.

    A missing key is an error if the setting `poll` lists the provider. With `insist`, it is also an error if `names`
    does.
    """
    _check_names(settings)
    usual = [] if names else configured(settings)  # That call imports every scraper.
    choice = Choice([], {})
    for name in dict.fromkeys(map(provider_name, names or usual)):
        entry_point(name)
        try:
            provider = load_provider(name)
        except CatalogError:
            choice.ready.append(name)
            continue
        check_options(name, provider, settings)
        if not (missing := ", ".join(provider.missing_keys(os.environ))):
            choice.ready.append(name)
        elif (names and insist) or name in settings.poll:
            raise UsageError(f"{name} cannot be polled without a key: set {missing}.")
        else:
            choice.waiting[name] = f"set {missing}"
    if not names and not settings.poll:
        optional = (name for name in provider_names() if name not in usual and settings.provider(name).enabled)
        choice.waiting.update((name, "name it, after reading its terms") for name in optional)
    return choice


@dataclass(frozen=True)
class Run:
    """This holds the options of one collection."""

    mode: Mode = Mode()
    observed_at: datetime | None = None
    record: Path | None = None
    replay: Path | None = None


def collect(
    store: Store,
    settings: Settings,
    names: Sequence[str],
    run: Run = Run(),
    on_done: Callable[[Outcome], None] = lambda outcome: None,
) -> list[Outcome]:
    """Poll these providers in parallel, and return their outcomes."""
    # Check that the store can take the polls before any provider is asked.
    store.check_kind(store.index(), sample=run.mode.sample)
    origins = {name: (Origin(), run.observed_at) for name in names}
    for name in names if run.replay else ():
        recording = load_recording(run.replay or Path(), name)
        # A replayed poll has the time of its recording, unless the user gives another.
        origins[name] = Origin.of(recording), run.observed_at or recording.observed_at
    for _, at in origins.values():
        check_time(at or now(), run.mode)

    def work(name: str) -> Outcome:
        origin, at = origins[name]
        outcome = collect_one(store, settings, name, at or now(), run.mode, origin=origin, record=run.record)
        on_done(outcome)
        return outcome

    return in_parallel(work, names)


def collect_one(
    store: Store,
    settings: Settings,
    name: str,
    at: datetime,
    mode: Mode = Mode(),
    *,
    origin: Origin = Origin(),
    record: Path | None = None,
    keep_failure: bool = False,
) -> Outcome:
    """Poll one provider, submit the poll, and return the outcome."""
    try:
        if not mode.dry_run:
            store.register_provider(name, sample=mode.sample)
        base = read_base(store, name)
        provider = load_provider(name)
        # A recording holds a whole poll, whatever the store that it is made in or replayed into remembers.
        replayed = origin.state is not None
        parts, status = {} if record or replayed else base.parts, store.status(name)
        if mode.force:  # The parts with offers that were set aside are asked for again, whether or not they are due.
            parts = {part: check for part, check in parts.items() if part not in status.implausible}
        memory = Memory(base.offers, parts, status.state if origin.state is None else origin.state)
        scraped = run_scraper(
            name,
            provider,
            at,
            settings=settings,
            memory=memory,
            last_rates=base.rates,
            origin=origin,
            record=record,
            keep_bytes=KEPT_BYTES if keep_failure else 0,
            saves_state=not mode.dry_run,
        )
    except UsageError:
        raise
    except CatalogError as error:
        _log.debug("%s failed", name, exc_info=True)
        outcome = Outcome(provider=name).failed_with(error)
        return outcome if mode.dry_run or isinstance(error, NewerWriterError) else report(store, outcome, at)
    outcome = submit(store, scraped.poll, settings, mode, base=base, state=None if replayed else scraped.state)
    if keep_failure and (scraped.poll.failed or outcome.result == "held"):
        outcome = replace(outcome, kept=_keep(store, settings, outcome, scraped))
    return replace(outcome, requests=scraped.requests, blocked_by=outcome.blocked_by or _blocked_by(scraped))


def _blocked_by(scraped: Scraped) -> str | None:
    if scraped.no_connection:
        return "network"
    return "key" if not scraped.poll.parts and "key refused" in scraped.troubles.values() else None


def _keep(store: Store, settings: Settings, outcome: Outcome, scraped: Scraped) -> str | None:
    """Save a poll's replies, and return a sentence that says what became of them."""
    path, recording = kept_failure(settings, outcome.provider), scraped.recording()
    if not recording.exchanges:
        return None
    if not store.blobs.remote and path.resolve().is_relative_to(Path(store.url).resolve()):
        return "its replies are not kept, since the cache is inside the store. Move CATALOG_CACHE_DIR."
    try:
        write_bundle(path, settings, {outcome.provider: recording}, {outcome.provider: outcome.error})
    except CatalogError as error:
        return f"its replies are not kept. {error}"
    return f"its replies are kept in {path}"
