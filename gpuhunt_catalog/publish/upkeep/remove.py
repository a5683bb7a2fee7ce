"""This module removes a provider from a store."""

from contextlib import suppress
from dataclasses import replace

from ...store.documents import DamagedError, Index
from ...store.store import Store, check_writer, key_of


def files_of(store: Store, provider: str) -> list[str]:
    """Return the keys of all of a provider's files. Refuse if its head needs a newer release to write on it."""
    with suppress(DamagedError):
        if head := store.head(provider):
            check_writer(head.manifest)
    return list(store.blobs.list(key_of(provider, "").rstrip("/")))


def remove(store: Store, provider: str) -> int:
    """Delete a provider's files, and return how many there were.

    The index is updated last, so after an interruption the provider is still listed and can be removed again.
    """

    def order(key: str) -> int:
        """Return a file's place in the order of deletion, which never leaves a head whose files are missing."""
        if key.endswith("/status.json") or "/versions/" in key:
            return 0
        return 1 if key.endswith("/latest.json") else 2

    def without(index: Index | None) -> Index:
        index = index or store.index_of_folders() or Index(())
        providers = tuple(name for name in index.providers if name != provider)
        return replace(index, providers=providers, removed=tuple(sorted({*index.removed, provider})))

    deleted = 0
    while keys := files_of(store, provider):  # Repeat, because a poll may have written more files meanwhile.
        store.blobs.delete(sorted(keys, key=order))
        deleted += len(keys)
    store.update_index(without)
    return deleted
