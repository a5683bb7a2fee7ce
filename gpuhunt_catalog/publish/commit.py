"""This module commits a version: it writes the files, swaps the head, and starts over if it loses a race."""

from collections.abc import Callable, Mapping
from contextlib import suppress
from dataclasses import dataclass, field, replace
from datetime import datetime, timedelta
from itertools import chain
from time import monotonic

import pyarrow as pa
import pyarrow.compute as pc

from ..ledger.arrays import distinct, of_kind, same_rows
from ..ledger.changes import count_changes
from ..ledger.feed_week import advanced, hour_of, week_of
from ..ledger.merge import Merged
from ..model.errors import StoreError
from ..model.schema import KINDS, OFFERS, WRITER, empty
from ..model.versions import FeedReport, FeedWeek, MadeBy, PartCheck, PollRecord, sequence_of
from ..store.blobs.base import ConflictError
from ..store.blobs.swaps import until_no_conflict
from ..store.compaction import HistoryFiles, Writer, extend
from ..store.documents import DamagedError, Entry, File, Manifest
from ..store.history import History
from ..store.store import Head, PrunedError, Store, despite_pruning

# `prune` spares a file that no version names for a day, so a commit must finish well within that time.
LONGEST_COMMIT = timedelta(hours=6)


@dataclass(frozen=True)
class Base:
    """A base is the current version on which a commit builds: its head and its offers."""

    head: Head | None
    offers: pa.Table

    @property
    def manifest(self) -> Manifest | None:
        """Return the head's manifest, or None before the first version."""
        return self.head.manifest if self.head else None

    @property
    def parts(self) -> Mapping[str, PartCheck]:
        """Return when each of the head's parts was last complete."""
        return self.head.manifest.parts if self.head else {}

    @property
    def rates(self) -> Mapping[str, float]:
        """Return the head's exchange rates."""
        return self.head.manifest.rates if self.head else {}

    @property
    def next_sequence(self) -> int:
        """Return the sequence number that the next version gets."""
        return self.head.manifest.sequence + 1 if self.head else 1


@dataclass(frozen=True)
class Lineage:
    """A lineage holds the parent version and the history that a new version inherits."""

    writer: Writer  # This writes files under the new version's name.
    past: HistoryFiles
    parent: PollRecord | None
    offers: pa.Table  # These are the parent's offers.


@dataclass(frozen=True, kw_only=True)
class Draft:
    """A draft is a version that has not been written yet."""

    merged: Merged
    observed_at: datetime
    source: MadeBy
    parts: Mapping[str, PartCheck]  # These are all of the provider's parts, not only this poll's.
    completed: tuple[str, ...] = ()
    failed: Mapping[str, str] = field(default_factory=dict)
    rates: Mapping[str, float]
    stale_after: timedelta
    sample: bool
    drifts: tuple[str, ...]
    feeds: FeedReport = FeedReport()
    inherits: bool = True  # If true, the parent's file of offers is reused when nothing in it changed.
    history: Lineage | None = None  # A repaired or shortened history replaces the head's.
    withdraws: int = 0  # This is the number of versions that the shortened history drops.
    restores: int | None = None  # For a rollback, the sequence of the version that it brings back.

    def sequence_on(self, base: Base) -> int:
        """Return the sequence number that the draft gets when it is committed on `base`."""
        return sequence_of(self.history.writer.version) if self.history else base.next_sequence


def read_base(store: Store, provider: str, offers_of: Callable[[Manifest], pa.Table] | None = None) -> Base:
    """Read a provider's head and offers, and try again if the head was replaced and pruned meanwhile."""
    read = offers_of or store.offers
    return despite_pruning(
        lambda: store.head_to_write_on(provider),
        lambda head: Base(head, read(head.manifest) if head else empty(OFFERS)),
    )


def commit(
    store: Store,
    provider: str,
    poll_id: str,
    draft_on: Callable[[Base], Draft | None],
    *,
    base: Base,
    published_at: datetime,
    read: Callable[[], Base] | None = None,
) -> PollRecord | None:
    """Publish a new version, and return its poll record.

    `draft_on` drafts the version from the current head, or returns None to publish nothing. It is called again with the
    newer head if another publisher commits first.
    """
    tried = 0  # The sequence number of the last attempt.

    def attempt() -> PollRecord | None:
        nonlocal base, tried
        if tried:
            base = read() if read else read_base(store, provider)
            # A swap whose reply timed out can still land late.
            if base.next_sequence > tried and (landed := _look_for(store, provider, poll_id, tried)[0]):
                return landed
        if (draft := draft_on(base)) is None:
            return None
        tried = draft.sequence_on(base)
        try:
            return _write(store, provider, poll_id, base, draft, published_at)
        except StoreError as error:
            # The swap may have succeeded with its reply lost, and then looks like a conflict or a failure.
            try:
                landed, moved = _look_for(store, provider, poll_id, tried)
            except StoreError as unreadable:
                raise (unreadable if isinstance(error, ConflictError) else error) from None
            if landed:
                return landed
            if moved and isinstance(error, PrunedError):
                raise ConflictError("Another publisher replaced the head, and pruned its files.") from None
            raise

    return until_no_conflict(f"the head of {provider}", attempt)


def _look_for(store: Store, provider: str, poll_id: str, sequence: int) -> tuple[PollRecord | None, bool]:
    """Look for a poll whose commit reported an error, since the commit may have succeeded all the same.

    Return the poll's record or None, and whether any version has taken its sequence number.
    """
    head = store.head(provider)
    polls = History(store, head.manifest).polls(sequence - 1) if head else []
    return next((poll for poll in polls if poll.poll_id == poll_id), None), bool(polls)


def _write(store: Store, provider: str, poll_id: str, base: Base, draft: Draft, published_at: datetime) -> PollRecord:
    began = monotonic()
    head, offers = base.manifest, draft.merged.offers
    if head is None:
        store.update_status(provider, lambda status: replace(status, begun=True))
    history, damage = (draft.history, []) if draft.history else _extended(store, provider, base, draft.observed_at)
    writer, past, parent = history.writer, history.past, history.parent

    current = offers.select(["stock", "gpu_name"]).filter(pc.invert(offers["retired"]))
    record = PollRecord(
        sequence=sequence_of(writer.version),
        version=writer.version,
        poll_id=poll_id,
        source=draft.source,
        observed_at=draft.observed_at,
        published_at=published_at,
        parts=draft.completed,
        failed={**draft.failed, **({"history": f"compacted around a fault: {damage[0]}"} if damage else {})},
        rates=dict(draft.rates),
        changes=count_changes(draft.merged.changes),
        offers=len(current),
        in_stock=pc.sum(pc.equal(current["stock"], "in_stock"), min_count=0).as_py(),
        feeds=draft.feeds,
        restores=draft.restores,
    )
    files = _offer_files(writer, base, draft)
    past = replace(past, recent=(*past.recent, Entry(record, writer.changes(draft.merged.changes))))
    manifest = Manifest(
        provider=provider,
        version=record.version,
        sequence=record.sequence,
        parent=parent.version if parent else None,
        observed_at=draft.observed_at,
        changed_at=min(head.changed_at, draft.observed_at) if head and not record.changes else draft.observed_at,
        stale_after=draft.stale_after.total_seconds(),
        polled=draft.source == "poll" or bool(head and head.polled),
        sample=draft.sample,
        rates=record.rates,
        parts=dict(sorted(draft.parts.items())),
        regions=distinct(offers["region"], offers["zone"]),
        gpus=distinct(offers["gpu_name"]),
        drifts=draft.drifts,
        offers=files,
        min_writer=WRITER,
        feed_week=_feed_week(store, head, record),
        **vars(past),
    )
    if monotonic() - began > LONGEST_COMMIT.total_seconds():
        raise ConflictError("The commit took so long that its files may have been pruned.")
    store.publish(manifest, base.head)
    return record


def _extended(store: Store, provider: str, base: Base, at: datetime) -> tuple[Lineage, list[str]]:
    writer, parent = Writer.of_new_version(store, provider, base.next_sequence, at), base.manifest
    past, damage = extend(writer, parent, base.offers, at) if parent else (HistoryFiles(), [])
    return Lineage(writer, past, parent.poll if parent else None, base.offers), damage


def _offer_files(writer: Writer, base: Base, draft: Draft) -> dict[str, File]:
    files = {}
    for kind in KINDS:
        rows = of_kind(draft.merged.offers, kind)
        # Only the parent's files are safe to name: `prune` may be deleting any older one.
        inherited = base.manifest.offers.get(kind) if base.manifest and draft.inherits else None
        if inherited and same_rows(rows, of_kind(base.offers, kind)):
            files[kind] = inherited
        elif len(rows):
            files[kind] = writer.store.write_table(writer.provider, f"offers/{kind}", writer.version, rows)
    return files


def _feed_week(store: Store, head: Manifest | None, record: PollRecord) -> FeedWeek:
    report = record.feeds or FeedReport()
    if head and head.min_writer and head.sequence == record.sequence - 1:
        return advanced(head.feed_week, hour_of(record) - hour_of(head.poll), report)
    if head:  # The head has no feed week, or has one that runs past the new version's parent.
        with suppress(DamagedError):
            earlier = History(store, head).backwards(record.sequence - 1)
            return week_of(chain([record], earlier), {*report.parts, *head.feed_week.parts})
    return advanced(FeedWeek(), 0, report)
