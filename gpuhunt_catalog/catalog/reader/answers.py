"""This module gathers an answer from the providers that can be read."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass, replace
from datetime import datetime, timedelta
from typing import TypeVar

from ...model.errors import CatalogError, NotFoundError, NotPublishedError, UnknownNameError, UsageError, did_you_mean
from ...model.providers import ENTRY_POINTS
from ...model.staleness import future_dated, in_the_future, is_stale
from ...model.times import iso
from ...query.filters import Question
from ...settings import Settings
from ...store.store import no_catalog
from ...threads import in_parallel
from .loader import Loaded, Loader
from .points import Resolved, sequence_at
from .results import Source
from .snapshot import Published, Snapshot, before_its_first, past_snapshot

T = TypeVar("T")

_PROVIDERS_AT_ONCE = 2  # Each provider's history is in memory while it is read.


@dataclass(frozen=True)
class ProviderResult:
    """This class holds one provider's offers for an answer, or the error that kept them from being read."""

    provider: str
    snapshot: Snapshot | None
    error: str | None = None
    cached: bool = False
    unpublished: bool = False

    @classmethod
    def of(cls, loaded: Loaded, kinds: Sequence[str] = ()) -> "ProviderResult":
        """Return the result for a provider as it was loaded."""
        return cls(
            loaded.provider,
            loaded.published.snapshot if loaded.published and loaded.has(kinds) else None,
            str(loaded.error) if loaded.error else None,
            cached=loaded.error is not None,
            unpublished=isinstance(loaded.error, NotPublishedError),
        )

    def source(self, moment: datetime) -> Source:
        """Return the `Source` that describes this result at a given time."""
        snapshot = self.snapshot
        if snapshot is None:
            return Source(provider=self.provider, error=self.error, missing=True, unpublished=self.unpublished)
        at = snapshot.checked_at
        return Source(
            provider=self.provider,
            version=snapshot.version,
            checked_at=at,
            age=max(moment - at, timedelta(0)) if at else None,
            stale=at is not None and is_stale(at, snapshot.stale_after, moment),
            stale_at=at + snapshot.stale_after if at else None,
            error=self.error,
            cached=self.cached and bool(snapshot.version),
            live=bool(snapshot.live_parts),
            sample=snapshot.sample,
            failed_parts=tuple(snapshot.failed),
            warning=future_dated(self.provider, at) if at and in_the_future(at, moment) else None,
        )


def load(loader: Loader, named: Sequence[str] | None, kinds: Sequence[str], *, needed: bool = True) -> list[Loaded]:
    """Load the named providers, or all providers. If `needed` is set, raise unless at least one can be read."""
    pin = loader.pin
    for name in named or ():
        if pin is not None and name not in pin:
            raise UsageError(f'The pin has no version of "{name}".{did_you_mean(name, pin)}')
    providers = loader.get(loader.names() if named is None else named, kinds)
    refusals = []
    for loaded in providers:
        try:
            if isinstance(loaded.error, UsageError) or (pin and isinstance(loaded.error, NotFoundError)):
                raise loaded.error
            if named and isinstance(loaded.error, NotPublishedError):
                check_provider(loader, loaded.provider)
        except CatalogError as error:
            # Otherwise a misspelt name would stay among the sources, and be refreshed for ever.
            loader.forget(loaded.provider)
            refusals.append(error)
    if refusals:
        raise refusals[0]
    if needed and named is None and pin is None and not providers:
        raise NotPublishedError(no_catalog(loader.store.url))
    errors = [loaded.error for loaded in providers if loaded.error and not loaded.has(kinds)]
    if needed and errors and len(errors) == len(providers):
        faults = [error for error in errors if not isinstance(error, NotPublishedError)]
        if len(errors) > 1 and not faults:
            raise NotPublishedError(f"No poll into {loader.store.url} has succeeded yet. Run `catalog doctor`.")
        raise (faults or errors)[0].with_traceback(None)
    return providers


def check_provider(loader: Loader, name: str) -> None:
    """Raise if a provider is neither installed nor in the store."""
    from importlib.metadata import entry_points  # The package `scrape` would import httpx and pydantic.

    if name in (installed := entry_points(group=ENTRY_POINTS).names):
        return
    if name not in (stored := loader.names()):
        hint = did_you_mean(name, [*stored, *installed]) or f" The store has {', '.join(stored) or 'none'}."
        raise UnknownNameError(f'No provider is called "{name}".{hint}', "provider")


def consult(
    loader: Loader, providers: list[Loaded], read: Callable[[Published], T]
) -> tuple[dict[str, T], dict[str, str]]:
    """Read each provider's history, and return the results and the errors. Raise only if every provider fails."""

    def attempt(loaded: Loaded) -> T | CatalogError:
        try:
            return loader.consult(loaded, read)
        except (UsageError, NotFoundError):
            raise
        except CatalogError as error:
            return error

    found, errors = {}, {}
    for loaded, result in zip(providers, in_parallel(attempt, providers, _PROVIDERS_AT_ONCE), strict=True):
        if not isinstance(result, CatalogError):
            found[loaded.provider] = result
        elif not isinstance(result, NotPublishedError):  # A provider that has never published has no history.
            errors[loaded.provider] = result
    if errors and not found:
        raise next(iter(errors.values()))
    return found, {name: str(error) for name, error in errors.items()}


def in_the_past(loader: Loader, providers: list[Loaded], point: Resolved) -> list[ProviderResult]:
    """Return each provider's result as of a past point."""

    def as_of(published: Published) -> Snapshot:
        sequence = sequence_at(point, published)
        if sequence == published.snapshot.sequence:
            return published.snapshot
        if sequence == 0:
            return before_its_first(published.snapshot)
        return past_snapshot(published.history, published.history.polls(sequence - 1, sequence)[0])

    past, unread = consult(loader, providers, as_of)
    if past and not any(snapshot.version for snapshot in past.values()):
        if isinstance(point, datetime):
            raise NotFoundError(f"The history does not reach back to {iso(point)}. See `catalog versions`.")
        raise NotFoundError("`at` names none of these providers. See `catalog versions`.")
    return [
        replace(result, snapshot=past.get(result.provider), error=unread.get(result.provider, result.error))
        for result in map(ProviderResult.of, providers)
    ]


def asked_live(settings: Settings, question: Question, results: list[ProviderResult]) -> list[ProviderResult]:
    """Ask the providers again, and return the results with their replies merged in."""
    from .live import ask_live

    replies = ask_live(settings, question, {result.provider: result.snapshot for result in results})

    def with_reply(result: ProviderResult) -> ProviderResult:
        snapshot, failure = replies.get(result.provider, (None, None))
        if snapshot and result.snapshot is None:  # The store's lack of it no longer matters.
            result = ProviderResult(result.provider, snapshot)
        error = f"cannot be asked live: {failure}" if failure else result.error
        return replace(result, snapshot=snapshot or result.snapshot, error=error)

    results = list(map(with_reply, results))
    if any(result.error for result in results) and not any(result.snapshot for result in results):
        raise CatalogError("; ".join(f"{result.provider}: {result.error}" for result in results if result.error))
    return results
