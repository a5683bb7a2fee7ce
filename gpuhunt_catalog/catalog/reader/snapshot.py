"""This module reads one provider's catalog at one version."""

from collections.abc import Collection, Mapping
from contextlib import suppress
from dataclasses import dataclass, field, replace
from datetime import datetime, timedelta

import pyarrow as pa
from msgspec import Struct

from ...ledger.feed_week import hour_of, week_of
from ...model.errors import NotPublishedError, StoreError
from ...model.schema import KINDS, OFFERS, OWN_PART, empty
from ...model.staleness import NEVER_STALE
from ...model.versions import FeedWeek, PartCheck, PollRecord
from ...store.documents import DamagedError, File, Status
from ...store.history import History
from ...store.store import Head, Store, despite_pruning


@dataclass(frozen=True, eq=False, kw_only=True)
class Snapshot:
    """A snapshot is one provider's offers at one version."""

    provider: str
    version: str | None = None
    sequence: int = 0
    hour: int = 0  # The clock hour of its poll, counted from 1970.
    parts: Mapping[str, PartCheck] = field(default_factory=dict)
    rates: Mapping[str, float] = field(default_factory=dict)
    tables: Mapping[str, pa.Table]  # The keys are "gpu" and "cpu", as far as they were asked for.
    regions: Collection[str] = ()  # This and `gpus` have every name that the provider has ever listed.
    gpus: Collection[str] = ()
    stale_after: timedelta
    feed_week: FeedWeek = field(default_factory=FeedWeek)  # The week ends at `hour`.
    sample: bool = False
    imported: bool = False  # True if the provider has only had imports.
    failed: Mapping[str, str] = field(default_factory=dict)  # The parts that its poll failed.
    live_parts: Collection[str] = ()

    @property
    def own(self) -> bool:
        """Return whether this is a team's own list, which is true until it is replaced and is no part of the market."""
        return OWN_PART in self.parts

    @property
    def checked_at(self) -> datetime | None:
        """Return the time at which any part was last complete."""
        return max((check.checked_at for check in self.parts.values()), default=None)


def read_head(store: Store, provider: str, held: Head | None) -> Head:
    """Read a provider's head, and raise if the provider has none."""
    if head := store.head(provider, held.blob if held else None):
        return head
    status = store.status(provider)
    if head := head_or_loss(store, provider, status):
        return head
    cause = f": {status.error.rstrip('.')}" if status.error else ""
    raise NotPublishedError(f"{store.url} has no version of {provider} yet{cause}. Run `catalog doctor {provider}`.")


def head_or_loss(store: Store, provider: str, status: Status) -> Head | None:
    """Return the head of a provider whose head was just found missing, or None if it has never published.

    Raise if the provider has files but no head, because the head was then lost.
    """
    if not status.begun:
        try:
            return store.true_head(provider)
        except StoreError as error:
            if isinstance(error, DamagedError):  # Not every store can be listed.
                raise
    return None


def head_snapshot(store: Store, history: History, kinds: Collection[str], held: Mapping[File, pa.Table]) -> Snapshot:
    """Return the snapshot of the head. `held` has the tables of the files that were read before."""
    manifest, tables = history.manifest, {}
    for kind in kinds:
        if file := manifest.offers.get(kind):
            tables[kind] = held[file] if file in held else store.read_coded(manifest.provider, file)
        else:
            tables[kind] = empty(OFFERS)
    if sum(file.rows for file in manifest.offers.values()) < manifest.poll.offers:
        raise DamagedError(f"The head of {manifest.provider} names fewer offers than it counts.", manifest.provider)
    return _snapshot(history, manifest.poll, manifest.parts, manifest.feed_week, tables)


def past_snapshot(history: History, poll: PollRecord) -> Snapshot:
    """Replay the snapshot of a past version, because `prune` may have removed that version's own files."""
    from ...ledger.replay import replay

    offers = replay(history, poll.sequence)
    checks = history.checks(poll.sequence, offers["part"].unique().to_pylist())
    week = FeedWeek()
    with suppress(DamagedError):  # The week may reach back to damaged files that the offers themselves do not need.
        week = week_of(history.backwards(poll.sequence), history.manifest.feed_week.parts)
    return _snapshot(history, poll, checks, week, by_kind(offers))


def by_kind(offers: pa.Table) -> dict[str, pa.Table]:
    """Split offers into those with a GPU and those without."""
    from ...ledger.arrays import of_kind

    return {kind: of_kind(offers, kind) for kind in KINDS}


def whole(snapshot: Snapshot) -> pa.Table:
    """Return a snapshot's tables as one table in the stored schema."""
    return pa.concat_tables([empty(OFFERS), *(table.cast(OFFERS) for table in snapshot.tables.values())])


def _snapshot(
    history: History, poll: PollRecord, parts: Mapping[str, PartCheck], week: FeedWeek, tables: Mapping[str, pa.Table]
) -> Snapshot:
    manifest = history.manifest
    return Snapshot(
        provider=manifest.provider,
        version=poll.version,
        sequence=poll.sequence,
        hour=hour_of(poll),
        parts=parts,
        rates=poll.rates,
        tables=tables,
        regions=manifest.regions,
        gpus=manifest.gpus,
        stale_after=NEVER_STALE if OWN_PART in parts else timedelta(seconds=manifest.stale_after),
        feed_week=week,
        sample=manifest.sample,
        imported=not manifest.polled,
        failed=poll.failed,
    )


def before_its_first(snapshot: Snapshot) -> Snapshot:
    """Return the empty snapshot that a provider had before its first version."""
    return replace(snapshot, version=None, sequence=0, parts={}, failed={}, tables=dict.fromkeys(KINDS, empty(OFFERS)))


class Published(Struct, frozen=True):
    """This class holds a provider's offers together with its head and its history.

    In a pinned catalog, the offers may be of an older version than the head.
    """

    snapshot: Snapshot
    head: Head
    history: History

    def has(self, kinds: Collection[str]) -> bool:
        """Return whether the offer files of these kinds have been read."""
        return self.snapshot.tables.keys() >= set(kinds)


def read_published(
    store: Store, provider: str, kinds: Collection[str], pin: str | None, held: Published | None
) -> Published:
    """Read a provider's head and its offers, reusing the tables in `held` that are still current."""

    def read(head: Head) -> Published:
        history = History(store, head.manifest)
        poll = history.find(pin) if pin else head.manifest.poll
        if held and held.snapshot.version == poll.version and held.has(kinds):
            return Published(held.snapshot, head, history)
        if poll.sequence != head.manifest.sequence:
            return Published(past_snapshot(history, poll), head, history)
        return Published(head_snapshot(store, history, kinds, {} if pin else _tables_by_file(held)), head, history)

    return despite_pruning(lambda: read_head(store, provider, held.head if held else None), read)


def _tables_by_file(held: Published | None) -> dict[File, pa.Table]:
    if held is None:
        return {}
    return {file: held.snapshot.tables[kind] for kind, file in held.head.manifest.offers.items() if held.has([kind])}
