"""This module loads each provider's offers, and keeps them up to date in the background.

A provider that cannot be read does not affect the others, and a refresh blocks no reader.
"""

import logging
import os
import threading
import time
import weakref
from collections.abc import Callable, Collection, Iterable, Mapping
from concurrent.futures import Future, wait
from contextlib import suppress
from dataclasses import dataclass, replace
from functools import partial
from typing import TypeVar

from msgspec import Struct

from ...model.errors import CatalogError, NotPublishedError, StoreError
from ...store.blobs.deadline import deadline, time_left, too_slow
from ...store.cache import CachedStore
from ...store.documents import DamagedError, Index
from ...store.store import PrunedError, Store, no_catalog
from ...threads import start
from .snapshot import Published, read_published

T = TypeVar("T")

_PATIENCE = 20  # A load that its caller has given up on may go on for this many times the timeout.

_log = logging.getLogger(__name__)


@dataclass(frozen=True)
class Loaded:
    """This class holds what has been loaded of one provider. A later load replaces the whole object in one step."""

    provider: str
    kinds: frozenset[str] = frozenset()  # These kinds of offers have been asked for so far.
    published: Published | None = None
    error: CatalogError | None = None  # If the last load failed, this is its error, and `published` is an older copy.
    began: float = 0  # This is when the last load began.

    def has(self, kinds: Collection[str]) -> bool:
        """Return whether the offer files of these kinds have been read."""
        return self.published is not None and self.published.has(kinds)


class _Load(Struct, frozen=True):
    kinds: frozenset[str]
    began: float
    future: Future[Loaded]


class Loader:
    """A loader reads providers on demand, and refreshes them in the background."""

    def __init__(self, store: Store, timeout: float, *, pin: Mapping[str, str] | None, refresh: float | None):
        self.store, self.timeout = store, timeout
        self.pin = pin
        self._every = refresh if pin is None else None
        self._names: tuple[str, ...] | None = None
        self._loaded: dict[str, Loaded] = {}
        self._closed = False
        self.forget_threads()
        _LOADERS.add(self)

    def forget_threads(self) -> None:
        """Reset the lock and the running loads.

        A forked process has no threads, and may inherit the lock while it is held.
        """
        self._lock = threading.Lock()
        self._loads: dict[str, _Load] = {}
        self._stop_refreshing: threading.Event | None = None

    def names(self) -> tuple[str, ...]:
        """Return the providers in the store, or in the pin."""
        if self.pin is not None:
            return tuple(self.pin)
        if self._names is None:
            try:
                self._names = self._read_names()
            except StoreError:
                with suppress(StoreError):
                    if isinstance(self.store, CachedStore):
                        self._names = _index_of(self.store.without_network()).providers
                if self._names is None:
                    raise
        return self._names

    def get(self, providers: Collection[str], kinds: Collection[str]) -> list[Loaded]:
        """Return these providers, and load any that lack the files of these kinds."""
        self._keep_fresh()
        held = {name: self._loaded.get(name) or Loaded(name) for name in providers}
        # A load that failed is left to the next refresh, unless there will be none or nothing else can answer.
        again = self.pin is not None or not any(loaded.has(kinds) for loaded in held.values())
        lacking = [loaded for loaded in held.values() if not loaded.has(kinds)]
        due = [loaded.provider for loaded in lacking if again or not loaded.began or not loaded.kinds.issuperset(kinds)]
        return list((held | self._load(due, kinds, share=True)).values())

    def refresh(self, providers: Collection[str] | None = None) -> None:
        """Read the heads of these providers again, or of all the providers that are loaded."""
        with deadline(self.timeout):
            names = [loaded.provider for loaded in self.loaded() if providers is None or loaded.provider in providers]
            loads = {name: self._begin(name, (), share=False) for name in names}
            if self._names is not None:
                with suppress(StoreError):  # Each provider's own load reports it.
                    self._names = self._read_names()
            self._await(loads)

    def _read_names(self) -> tuple[str, ...]:
        """Return the store's providers. One that vanished without being removed stays, so that its loss is reported."""
        index = _index_of(self.store)
        held = (loaded.provider for loaded in self.loaded() if loaded.published)
        return tuple(sorted({*index.providers, *(name for name in held if name not in index.removed)}))

    def cache_history(self) -> None:
        """Cache the history of a remote store. A file that cannot be fetched now is left for the next call."""
        for loaded in self.loaded():
            if isinstance(self.store, CachedStore) and loaded.published and not loaded.error:
                with suppress(StoreError), deadline(_PATIENCE * self.timeout):
                    self.store.fetch_missing(loaded.published.head.manifest)

    def forget(self, provider: str) -> None:
        """Drop all that is held of a provider."""
        with self._lock:
            self._loaded.pop(provider, None)
            self._loads.pop(provider, None)

    def loaded(self) -> list[Loaded]:
        """Return the providers that are held now."""
        return list(self._loaded.copy().values())

    def consult(self, loaded: Loaded, read: Callable[[Published], T]) -> T:
        """Return what `read` finds in a provider's history.

        If a file has been pruned since the load, load and read again.
        """
        if loaded.published is None:
            raise loaded.error or StoreError(f"{loaded.provider} is not loaded.")
        try:
            return read(loaded.published)
        except PrunedError:
            again = self._load([loaded.provider], (), share=False)[loaded.provider]
        if again.error:  # The load's error explains better why the file is gone.
            raise again.error
        return read(again.published or loaded.published)

    def close(self) -> None:
        """Stop refreshing in the background."""
        self._closed = True
        if self._stop_refreshing:
            self._stop_refreshing.set()

    def _load(self, providers: Iterable[str], kinds: Collection[str], *, share: bool) -> dict[str, Loaded]:
        return self._await({name: self._begin(name, kinds, share=share) for name in providers})

    def _begin(self, provider: str, kinds: Collection[str], *, share: bool) -> _Load:
        """Start a load. With `share`, reuse a running load if it reads these kinds and is not overdue."""
        with self._lock:
            load, held, now = (
                self._loads.get(provider),
                self._loaded.get(provider) or Loaded(provider),
                time.monotonic(),
            )
            under_way = load and not load.future.done() and now - load.began < self.timeout
            if not (share and load and under_way and load.kinds.issuperset(kinds)):
                wanted = replace(held, kinds=held.kinds.union(kinds, load.kinds if load else ()), began=now)
                load = self._loads[provider] = _Load(wanted.kinds, now, start(lambda: self._keep(self._read(wanted))))
            return load

    def _await(self, loads: Mapping[str, _Load]) -> dict[str, Loaded]:
        """Wait for these loads, and return their results.

        A load that outlasts the call's deadline gives an error for now, and is left to finish in the background.
        """
        if loads:  # A directory is slow only when it is large, and then it is worth the wait.
            wait([load.future for load in loads.values()], time_left() if self.store.blobs.remote else None)
        found = {}
        for name, load in loads.items():
            if load.future.done():
                found[name] = load.future.result()
            else:
                # The error is dated just before the load, so that the load's result still replaces it.
                held = replace(self._loaded.get(name) or Loaded(name), kinds=load.kinds, began=load.began - 1e-6)
                found[name] = self._keep(self._fall_back(held, too_slow(self.store.url, name)))
        return found

    def _keep(self, loaded: Loaded) -> Loaded:
        """Store a load's result, unless a load that began later has already ended. Return the result that stands."""
        with self._lock:
            held = self._loaded.get(loaded.provider)
            if held is None or held.began <= loaded.began:
                self._loaded[loaded.provider] = loaded
            return self._loaded[loaded.provider]

    def _read(self, held: Loaded) -> Loaded:
        try:
            with deadline(_PATIENCE * self.timeout):
                published = self._read_from(self.store, held)
            if isinstance(self.store, CachedStore) and not self.store.offline:
                past = published.snapshot.version != published.head.manifest.version
                self.store.remember(published.head, held.kinds, pinned=past)
        except Exception as error:
            _log.debug("%s cannot be read", held.provider, exc_info=True)
            unexpected = DamagedError(f"{held.provider} cannot be read ({error!r}).", held.provider)
            return self._fall_back(held, error if isinstance(error, CatalogError) else unexpected)
        return replace(held, published=published, error=None)

    def _read_from(self, store: Store, held: Loaded) -> Published:
        pin = self.pin and self.pin[held.provider]
        if pin and held.published:  # A pin by sequence number becomes one by name, and so can never move.
            pin = held.published.snapshot.version
        return read_published(store, held.provider, held.kinds, pin or None, held.published)

    def _fall_back(self, held: Loaded, error: CatalogError) -> Loaded:
        """Return the provider's data after a failed load, which is the copy in memory or else the copy in the cache.

        A provider that was removed from the store gets neither.
        """
        if isinstance(error, NotPublishedError) and self._was_removed(held.provider):
            return replace(held, published=None, error=error)
        if isinstance(error, NotPublishedError) and held.published:
            error = StoreError(f"{held.provider} has vanished from {self.store.url}. Was that moved, or unmounted?")
        if isinstance(self.store, CachedStore) and not held.has(held.kinds):
            for head in self.store.kept_heads(held.provider):
                with suppress(CatalogError):
                    published = self._read_from(self.store.without_network(head), held)
                    return replace(held, published=published, error=None if self.store.offline else error)
        return replace(held, error=error)

    def _was_removed(self, provider: str) -> bool:
        with suppress(StoreError), deadline(self.timeout):
            return provider not in self._read_names()
        return False

    def _keep_fresh(self) -> None:
        if self._every and not self._closed and not self._stop_refreshing:
            with self._lock:
                if not self._stop_refreshing:
                    self._stop_refreshing = stop = threading.Event()
                    weakref.finalize(self, stop.set)
                    # After a fork, what is held may be as old as the worker has been idle.
                    age = time.monotonic() - min((loaded.began for loaded in self.loaded()), default=time.monotonic())
                    start(partial(_refresh_every, weakref.ref(self), stop, self._every, self._every - age))


def _index_of(store: Store) -> Index:
    index = store.index()
    if index is None:
        raise NotPublishedError(no_catalog(store.url))
    return index


def _refresh_every(reference: "weakref.ref[Loader]", stop: threading.Event, every: float, first: float) -> None:
    while not stop.wait(first) and (loader := reference()):
        loader.refresh()
        first = every
        del loader  # Otherwise an abandoned catalog would never be collected.


def _after_fork() -> None:
    for loader in _LOADERS:
        loader.forget_threads()


_LOADERS: "weakref.WeakSet[Loader]" = weakref.WeakSet()
if hasattr(os, "register_at_fork"):
    os.register_at_fork(after_in_child=_after_fork)
