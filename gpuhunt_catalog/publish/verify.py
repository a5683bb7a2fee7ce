"""Checking a provider's files against their hashes, and its history against its head."""

from collections.abc import Iterator
from dataclasses import replace

import numpy as np
import pyarrow as pa

from ..ledger.changes import differs
from ..ledger.replay import apply
from ..model.errors import StoreError
from ..model.schema import COUNTERS, OFFERS, empty
from ..store.documents import File, Manifest
from ..store.history import History
from ..store.store import PrunedError, Store
from .commit import read_base


def verify(store: Store, provider: str) -> tuple[Manifest | None, list[str]]:
    """The head, and what is wrong with it, its history or the older versions still kept."""
    manifest = None
    try:
        while True:
            head = read_base(store, provider, lambda manifest: empty(OFFERS)).head
            if head is None:
                return None, []
            manifest = head.manifest
            faults = list(dict.fromkeys([*_file_faults(store, manifest), *_replay_faults(store, manifest)]))
            # Beside a publisher and `prune`, a former head may lose its files while it is being read.
            if not faults or (again := store.head(provider)) is None or again.manifest.version == manifest.version:
                return manifest, faults
    except StoreError as error:
        return manifest, [str(error)]


def _file_faults(store: Store, head: Manifest) -> Iterator[str]:
    provider = head.provider
    checked: set[File] = set()
    manifest: Manifest | None = head
    try:
        if store.version(provider, head.version) != head:
            yield f"latest.json differs from versions/{head.version}.json: one of them was altered or lost."
        while manifest:
            for file in set(manifest.files()) - checked:
                checked.add(file)
                try:
                    store.read_file(provider, file)
                except StoreError as error:
                    if manifest is head or not isinstance(error, PrunedError):
                        yield str(error) + (
                            "" if manifest is head else " Only older versions use it: `prune --keep 0` removes them."
                        )
            manifest = store.version(provider, manifest.parent) if manifest.parent else None
    except StoreError as error:
        yield str(error)


def _replay_faults(store: Store, head: Manifest) -> Iterator[str]:
    """Replay from the very start, a month at a time, comparing with each checkpoint and then the head."""
    history = History(store, head)
    offers, done = empty(OFFERS), 0
    try:
        for sequence in [*(checkpoint.sequence for checkpoint in head.checkpoints), head.sequence]:
            polls = history.polls(done, sequence)
            if [poll.sequence for poll in polls] != list(range(done + 1, sequence + 1)):
                yield f"The history lacks some of the versions from {done + 1} to {sequence}."
                return
            offers, done = apply(offers, history.changes(done, sequence), polls), sequence
            stored = store.offers(head) if sequence == head.sequence else history.checkpoint(sequence)[1]
            if difference := _difference(offers, stored.sort_by("id")):
                yield f"The history does not replay to version {sequence}: {difference}."
    except StoreError as error:
        yield str(error)
        return
    logged = history.checks(head.sequence, list(head.parts))
    if logged != {name: replace(check, stamp=None) for name, check in head.parts.items()}:
        yield "The head's times for its parts are not those in its history."


def _difference(replayed: pa.Table, stored: pa.Table) -> str | None:
    if len(replayed) != len(stored):
        return f"{len(replayed)} offers against {len(stored)}"
    for field in OFFERS:
        ours, theirs = replayed[field.name], stored[field.name]
        if field in COUNTERS:  # The last digit of a power may differ from one machine to the next.
            wrong = ~np.isclose(np.asarray(ours), np.asarray(theirs), rtol=1e-4, atol=1e-6, equal_nan=True)
        else:
            wrong = differs(ours, theirs)
        if wrong.any():
            return f"{field.name} differs for {wrong.sum()} offers"
    return None
