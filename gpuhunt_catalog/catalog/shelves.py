"""Keeping each provider loaded and fresh, without one's trouble reaching another or a refresh blocking a reader."""

import threading
import time
import weakref
from collections.abc import Callable, Collection, Iterable, Mapping
from contextlib import suppress
from typing import TypeVar

from ..model.errors import CatalogError, StoreError
from ..settings import Settings
from ..store.cache import CachedStore
from ..store.store import PrunedError, Store, no_catalog
from .snapshot import Holding, NotPublishedError, read_holding

T = TypeVar("T")


class Shelf:
    """One provider. Readers take `holding`, which a load replaces in one step."""

    def __init__(self, store: Store, provider: str, pin: str | None) -> None:
        self.provider = provider
        self.holding: Holding | None = None
        self.error: CatalogError | None = None  # Of the last load. With a holding, that is an older copy.
        self._store = store
        self._pin = pin
        self._kinds: frozenset[str] = frozenset()  # Asked for so far.
        self._tried: frozenset[str] | None = None
        self._loading = threading.Lock()
        self._changing = threading.Lock()

    def has(self, kinds: Collection[str]) -> bool:
        return self.holding is not None and self.holding.snapshot.tables.keys() >= set(kinds)

    def needs_load(self, kinds: Collection[str]) -> bool:
        """A load that failed is tried again by a refresh, not by every query."""
        return not self.has(kinds) and (self._tried is None or not self._tried.issuperset(kinds))

    def load(self, kinds: Collection[str] = (), patience: float = -1) -> None:
        with self._changing:
            self._kinds = self._kinds.union(kinds)
        if not self._loading.acquire(timeout=patience):
            return
        try:
            kinds = self._kinds
            holding = read_holding(self._store, self.provider, kinds, self._pin, self.holding)
            if isinstance(self._store, CachedStore):
                self._store.remember(holding.head)
            with self._changing:
                # A pin by sequence number becomes one by name, and so can never move.
                self._pin = self._pin and holding.snapshot.version
                self.holding, self.error, self._tried = holding, None, kinds
        except CatalogError as error:
            self.fall_back(error, kinds)
        finally:
            self._loading.release()

    def fall_back(self, error: CatalogError, kinds: Collection[str]) -> None:
        with self._changing:
            if isinstance(self._store, CachedStore) and not self.has(kinds):
                with suppress(CatalogError):
                    self.holding = read_holding(self._store.without_network(), self.provider, kinds, self._pin, None)
            self.error, self._tried = error, frozenset(kinds).union(self._tried or ())

    def consult(self, read: Callable[[Holding], T]) -> T:
        """Read the history. If its files were compacted and pruned since the load, load again."""
        if self.holding is None:
            raise self.error or StoreError(f"{self.provider} is not loaded.")
        try:
            return read(self.holding)
        except PrunedError:
            self.load()
            return read(self.holding)


class Shelves:
    def __init__(self, settings: Settings, *, offline: bool, pin: Mapping[str, str] | None, refresh: float | None):
        self._timeout = settings.timeout.total_seconds()
        self.store = Store.open(settings, self._timeout)
        if self.store.blobs.remote:
            self.store = CachedStore(self.store.blobs, settings.cache_path(), offline=offline)
        self.pin = pin
        self._every = None if offline or pin is not None else refresh
        self._shelves: dict[str, Shelf] = {}
        self._names: tuple[str, ...] | None = None
        self._lock = threading.Lock()
        self._refresher: threading.Thread | None = None
        self._closed = threading.Event()
        weakref.finalize(self, self._closed.set)

    def names(self) -> tuple[str, ...]:
        """The providers in the store, or in the pin."""
        if self.pin is not None:
            return tuple(self.pin)
        if self._names is None:
            try:
                self._names = self._read_names(self.store)
            except StoreError as error:
                if not isinstance(self.store, CachedStore):
                    raise
                try:
                    self._names = self._read_names(self.store.without_network())
                except StoreError:
                    raise error from None
        return self._names

    def _read_names(self, store: Store) -> tuple[str, ...]:
        index = store.index()
        if index is None:
            raise NotPublishedError(no_catalog(store.url))
        return index.providers

    def get(self, providers: Iterable[str], kinds: Collection[str]) -> list[Shelf]:
        with self._lock:
            for name in providers:
                if name not in self._shelves:
                    self._shelves[name] = Shelf(self.store, name, (self.pin and self.pin[name]) or None)
            shelves = [self._shelves[name] for name in providers]
            # Also after a fork, which threads do not survive.
            if self._every and not self._closed.is_set() and not (self._refresher and self._refresher.is_alive()):
                self._refresher = _start(_keep_fresh, weakref.ref(self), self._closed, self._every)
        self._load([shelf for shelf in shelves if shelf.needs_load(kinds)], kinds)
        return shelves

    def refresh(self, providers: Collection[str] | None = None) -> None:
        if self._names is not None:
            with suppress(StoreError):  # Each provider's own load will report it.
                self._names = self._read_names(self.store)
        self._load([shelf for shelf in self.loaded() if providers is None or shelf.provider in providers], ())

    def loaded(self) -> list[Shelf]:
        with self._lock:
            return list(self._shelves.values())

    def close(self) -> None:
        self._closed.set()

    def _load(self, shelves: list[Shelf], kinds: Collection[str]) -> None:
        """Side by side. One that outlasts the timeout is reported, and left to finish by itself."""
        deadline = time.monotonic() + self._timeout
        for shelf, thread in [(shelf, _start(shelf.load, kinds, self._timeout)) for shelf in shelves]:
            # A directory is slow only when it is large, and then it is worth the wait.
            thread.join(max(deadline - time.monotonic(), 0) if self.store.blobs.remote else None)
            if thread.is_alive():
                late = StoreError(f"{self.store.url} did not deliver {shelf.provider} within {self._timeout:g} s.")
                shelf.fall_back(late, kinds)


def _start(work: Callable[..., None], *arguments: object) -> threading.Thread:
    thread = threading.Thread(target=work, args=arguments, daemon=True, name="gpuhunt-catalog")
    thread.start()
    return thread


def _keep_fresh(reference: "weakref.ref[Shelves]", closed: threading.Event, every: float) -> None:
    while not closed.wait(every) and (shelves := reference()):
        shelves.refresh()
        del shelves  # Or an abandoned catalog would never be collected.
