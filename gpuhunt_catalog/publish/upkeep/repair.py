"""This module repairs the index, and a provider's status and head. `rebuild.py` repairs the head's files."""

import uuid
from collections.abc import Callable, Mapping
from contextlib import suppress
from dataclasses import replace
from typing import TypeVar

from ...ledger.merge import Merged
from ...model.schema import CHANGES, OFFERS, empty
from ...model.staleness import STOCK_STALE_AFTER
from ...model.times import EPOCH, now
from ...model.versions import sequence_of, time_of
from ...model.words import count
from ...store.compaction import HistoryFiles, Writer
from ...store.documents import DamagedError, Index, Manifest, Status, Withdrawal, encode
from ...store.history import History
from ...store.store import INDEX, Store, check_writer, key_of
from ..commit import Base, Draft, Lineage, commit
from .rebuild import Rebuild, RepairReport, versions_label
from .recover import recover, table_writers
from .verify import head_faults, index_fault, older_faults
from .versions import publish_upkeep

T = TypeVar("T")


def repair_index(store: Store) -> str | None:
    """Rebuild the index if it is faulty, and return a phrase that says so. Return None if it is sound."""
    if not index_fault(store):
        return None
    found = store.index_of_folders() or Index(())

    def joined(old: Index | None) -> Index:
        return replace(old, providers=tuple(sorted({*old.providers, *found.providers}))) if old else found

    try:
        store.update_index(joined)
    except DamagedError:
        store.blobs.write(INDEX, encode(found))
    return f"the index, from the folders of {count(len(found.providers), 'provider')}"


def repair(
    store: Store, provider: str, *, accept_loss: bool, rates: Mapping[str, float], unattended: bool = False
) -> RepairReport:
    """Rebuild whatever is damaged or lost of one provider. `rates` stand in for exchange rates that were lost."""
    report, key = RepairReport(), key_of(provider, "latest.json")
    status = _unless_damaged(lambda: store.status(provider))
    published = status.version if status else None
    try:
        blob = store.document(key)
    except DamagedError:  # The file is too large to be a manifest, or even to be read for its ETag.
        store.blobs.delete([key])
        blob = None
    stored = _unless_damaged(lambda: store.manifest_in(blob, provider, key)) if blob else None
    head = _true_head(store, provider, stored, published)
    if head:
        check_writer(head)

    if unattended and head is None and table_writers(store, provider, status):
        # A removal or a restore that is under way looks the same, so only a person may decide to rebuild.
        raise DamagedError(f"{store.url} has tables of {provider}, but no manifest.", provider)
    if (head is None or head != stored) and (recovered := recover(store, provider, head, status, rates)):
        first = head.sequence + 1 if head else 1
        report.rebuilt.append(f"{versions_label(first, recovered.sequence)}, from the tables")
        store.blobs.write(key_of(provider, f"versions/{recovered.version}.json"), encode(head := recovered))
    lost_tail = _lost_tail(store, provider, head, published, had_head=blob is not None)
    if lost_tail:
        loss = f"the versions from {lost_tail.after + 1} on, of which no manifest is left"
        if not accept_loss:
            return RepairReport(lost=[loss])
        report.accepted.append(loss)

    if head and head != stored:
        store.blobs.swap(key, encode(head), blob.etag if blob else None)
        report.rebuilt.append(f"the head, from version {head.version}")
    elif blob and not head:
        store.blobs.delete([key])
    _mend_status(store, provider, status, head, report)
    if head:
        if _unless_damaged(lambda: store.version(provider, head.version)) != head:
            store.blobs.write(key_of(provider, f"versions/{head.version}.json"), encode(head))
            report.rebuilt.append("the head's copy among the versions")
        _rebuild_files(store, provider, report, accept_loss, lost_tail)
    elif lost_tail:
        _start_anew(store, provider, lost_tail)
    if not report.lost and status and status.damage:
        store.update_status(provider, lambda status: replace(status, damage=None))
    return report


def _unless_damaged(read: Callable[[], T]) -> T | None:
    with suppress(DamagedError):
        return read()
    return None


def _true_head(store: Store, provider: str, stored: Manifest | None, published: str | None) -> Manifest | None:
    """Return the manifest that `latest.json` should hold."""

    def kept(version: str) -> Manifest | None:
        return _unless_damaged(lambda: store.version(provider, version))

    if stored and not (published and sequence_of(published) > stored.sequence):
        copy = kept(stored.version)
        if copy and copy != stored and len(head_faults(store, copy)) <= len(head_faults(store, stored)):
            check_writer(stored)
            return copy
        return stored
    for name in reversed(store.kept_versions(provider)):
        if stored and sequence_of(name) <= stored.sequence:
            break
        if (manifest := kept(name)) and _may_be_head(store, manifest, published):
            return manifest
    return stored


def _may_be_head(store: Store, manifest: Manifest, published: str | None) -> bool:
    """Return whether a stored manifest can replace a lost head.

    A manifest is written before the head is swapped, so some stored manifests lost a race and were never published.
    """
    if published is None or manifest.sequence < sequence_of(published):
        return True
    sequence = sequence_of(published)
    polls = _unless_damaged(lambda: History(store, manifest).polls(sequence - 1, sequence))
    return bool(polls and polls[0].version == published)


def _lost_tail(
    store: Store, provider: str, head: Manifest | None, published: str | None, *, had_head: bool
) -> Withdrawal | None:
    """Return the versions that are known to have come after the newest readable manifest, or None."""
    known = [published] if published else []
    if head is None:
        known += store.kept_versions(provider)
        known += table_writers(store, provider, _unless_damaged(lambda: store.status(provider)))
    after = head.sequence if head else 0
    if known and sequence_of(last := max(known)) > after:
        return Withdrawal(after, sequence_of(last), head.observed_at if head else EPOCH, time_of(last))
    return Withdrawal(0, 1, EPOCH, now()) if had_head and head is None else None


def _mend_status(
    store: Store, provider: str, status: Status | None, head: Manifest | None, report: RepairReport
) -> None:
    version = head.version if head else None
    if status is None:
        store.blobs.write(key_of(provider, "status.json"), encode(Status(version=version)))
    elif not status.version or sequence_of(status.version) > (head.sequence if head else 0):
        store.update_status(provider, lambda status: replace(status, version=version))
    if status is None or (head and status == Status()):
        report.rebuilt.append("the status, without the last error or the scraper's own state")


def _rebuild_files(
    store: Store, provider: str, report: RepairReport, accept_loss: bool, lost_tail: Withdrawal | None
) -> None:
    attempts: list[Rebuild] = []

    def draft_on(head: Manifest) -> Draft | None:
        attempts.append(Rebuild(store, head, accept_loss=accept_loss))
        return attempts[-1].draft(lost_tail)

    published = publish_upkeep(store, provider, draft_on)
    report.rebuilt += attempts[-1].report.rebuilt if published else []
    report.lost += attempts[-1].report.lost
    report.accepted += attempts[-1].report.accepted

    head = store.head(provider)
    while head and (leftovers := older_faults(store, head.manifest)):
        store.blobs.delete(key_of(provider, path) for path in leftovers)
        report.removed += leftovers


def _start_anew(store: Store, provider: str, lost: Withdrawal) -> None:
    """Commit an empty first version that records the loss. `prune` later deletes the old versions' files."""
    unreadable = store.kept_versions(provider)
    at, nothing, index = now(), empty(OFFERS), store.index()
    draft = Draft(
        merged=Merged(nothing, empty(CHANGES)),
        observed_at=at,
        source="repair",
        parts={},
        rates={},
        stale_after=STOCK_STALE_AFTER,
        sample=bool(index and index.sample),
        drifts=(),
        history=Lineage(Writer.of_new_version(store, provider, 1, at), HistoryFiles(withdrawn=(lost,)), None, nothing),
    )
    store.blobs.delete(key_of(provider, f"versions/{name}.json") for name in unreadable)
    commit(store, provider, uuid.uuid4().hex, lambda base: draft, base=Base(None, nothing), published_at=at)
