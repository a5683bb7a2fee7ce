"""Verifying a provider's history, and rolling it back."""

import uuid
from collections.abc import Iterator
from dataclasses import replace
from datetime import datetime, timedelta

import numpy as np
import pyarrow as pa

from ..ledger.changes import differs
from ..ledger.merge import restore
from ..ledger.replay import apply, replay
from ..model.errors import NotFoundError, StoreError
from ..model.poll import PollRecord
from ..model.schema import COUNTERS, OFFERS, empty
from ..model.times import now
from ..store.documents import File, Manifest
from ..store.history import History
from ..store.store import DamagedError, PrunedError, Store
from .commit import Base, Draft, commit, read_base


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


def rollback(
    store: Store, provider: str, to: str | datetime | None, *, dry_run: bool = False
) -> tuple[PollRecord, Draft, PollRecord | None]:
    """Publish an earlier catalog (by default the head's parent) as a new version.

    Gives the version restored, the draft, and the new version unless this is a dry run.
    """

    def offers_of(manifest: Manifest) -> pa.Table:
        try:
            return store.offers(manifest)
        except DamagedError:  # So that a rollback can mend it.
            return replay(History(store, manifest), manifest.sequence)

    def read() -> Base:
        return read_base(store, provider, offers_of)

    base = read()
    if base.manifest is None:
        raise NotFoundError(f"{store.url} has no version of {provider}.")
    history = History(store, base.manifest)
    to = to or str(base.manifest.sequence - 1)
    target = history.at(to) if isinstance(to, datetime) else history.find(to) if to != "0" else None
    if target is None:
        raise NotFoundError(f"{provider} has no version that early.")
    offers = replay(history, target.sequence)
    checks = history.checks(target.sequence, offers["part"].unique().to_pylist())
    drafts = []

    def draft_on(base: Base) -> Draft | None:
        assert base.manifest
        at = max(now(), base.manifest.observed_at + timedelta(milliseconds=1))
        draft = Draft(
            merged=restore(base.offers, offers, checks, base.next_sequence, at),
            observed_at=at,
            source="rollback",
            # Without their stamps, so that the next poll fetches every part again.
            parts={name: replace(check, stamp=None) for name, check in base.parts.items()},
            rates={**base.rates, **target.rates},
            stale_after=timedelta(seconds=base.manifest.stale_after),
            sample=base.manifest.sample,
            drifts=base.manifest.drifts,
            rewrite=True,
        )
        drafts.append(draft)
        return None if dry_run else draft

    record = commit(store, provider, uuid.uuid4().hex, draft_on, base=base, published_at=now(), read=read)
    if record:
        store.update_status(provider, lambda status: replace(status, version=max(record.version, status.version or "")))
    return target, drafts[-1], record
