"""This module finds the files that no kept version names. The head names all history, so history always stays."""

from collections.abc import Iterable
from contextlib import suppress
from datetime import datetime, timedelta

from ...model.versions import PollRecord
from ...store.documents import DamagedError, Manifest
from ...store.history import History
from ...store.store import VERSIONED_KEY, Store, key_of
from .verify import check_files

# A commit in progress has written files that no version names yet.
ORPHANS_SPARED = timedelta(days=1)


def prunable(store: Store, provider: str, keep: timedelta, now: datetime) -> list[str]:
    """Return the keys of the files that can be deleted, with the manifests first.

    A version's files are kept for `keep` after the next version replaced it. A version inherits files only from its
    parent, so an old file is needed only if the oldest kept version names it.

    A repair rebuilds damaged files from the old ones, so this function raises DamagedError unless all the head's files
    are intact.
    """
    # List the files before reading the head, so that nothing written by a later version can be in the list.
    listed = store.blobs.list(key_of(provider, "").rstrip("/"))
    head = check_files(store, provider)
    if head is None:
        return []
    history = History(store, head.manifest)
    kept = _within(history.backwards(), now - keep)
    # An earlier run with a shorter `keep` may have deleted some of these versions.
    left = [poll for poll in kept if key_of(provider, f"versions/{poll.version}.json") in listed]
    oldest = _oldest_readable(store, provider, left)
    if oldest is None:
        return []  # A publisher or another prune is changing the store, so leave the work to the next run.
    needed = {key_of(provider, file.path) for file in (*oldest.files(), *head.manifest.files())}

    names = {key: match for key in listed.keys() - needed if (match := VERSIONED_KEY.search(key))}
    sequences = {int(match[2]) for match in names.values()}
    ancestors = {poll.version for poll in kept}
    for sequence in sorted(sequence for sequence in sequences if sequence < oldest.sequence):
        ancestors.update(poll.version for poll in history.polls(sequence - 1, sequence))
    superseded = [key for key, match in names.items() if match[1] in ancestors and int(match[2]) < oldest.sequence]
    orphans = [key for key, match in names.items() if match[1] not in ancestors]
    orphans += [key for key in listed if key.endswith(".tmp")]
    old_orphans = [key for key in orphans if listed[key] < now - ORPHANS_SPARED]
    return sorted([*superseded, *old_orphans], key=lambda key: (not key.endswith(".json"), key))


def _within(newest_first: Iterable[PollRecord], since: datetime) -> list[PollRecord]:
    """Return the records of the versions that have been the head at some time since `since`."""
    kept = []
    for poll in newest_first:
        kept.append(poll)
        if poll.published_at <= since:
            break
    return kept


def _oldest_readable(store: Store, provider: str, newest_first: list[PollRecord]) -> Manifest | None:
    for poll in reversed(newest_first):
        with suppress(DamagedError):
            return store.version(provider, poll.version)
    return None
