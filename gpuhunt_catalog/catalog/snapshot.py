"""One provider's catalog at one version, and how it is read from a store."""

from collections.abc import Collection, Mapping
from dataclasses import dataclass, field, replace
from datetime import datetime, timedelta

import pyarrow as pa

from ..model.errors import StoreError
from ..model.schema import KINDS, OFFERS, empty
from ..model.versions import PartCheck, PollRecord
from ..store.history import History
from ..store.parquet import coded_from_parquet
from ..store.store import Head, PrunedError, Store


class NotPublishedError(StoreError):
    """The provider has no version yet."""


@dataclass(frozen=True, eq=False, kw_only=True)
class Snapshot:
    provider: str
    version: str | None
    sequence: int
    parts: Mapping[str, PartCheck]
    rates: Mapping[str, float]
    tables: Mapping[str, pa.Table]  # By kind, for the kinds that were asked for.
    regions: Collection[str]  # All that the provider has ever had, as are the GPUs.
    gpus: Collection[str]
    stale_after: timedelta
    sample: bool = False
    failed: Mapping[str, str] = field(default_factory=dict)  # The parts that its poll failed.
    live_parts: Collection[str] = ()

    @property
    def checked_at(self) -> datetime | None:
        return max((check.checked_at for check in self.parts.values()), default=None)


@dataclass(frozen=True)
class Holding:
    """A snapshot, with the head and the store that lead to its history."""

    snapshot: Snapshot
    head: Head
    history: History


def read_holding(store: Store, provider: str, kinds: Collection[str], pin: str | None, held: Holding | None) -> Holding:
    """Reads only what `held` lacks. A file pruned on the way sends it back to the head."""
    seen = None
    while True:
        head = store.head(provider, held.head.blob if held else None)
        if head is None:
            error = store.status(provider).error
            raise NotPublishedError(f"{store.url} has no version of {provider} yet" + (f": {error}" if error else "."))
        history = History(store, head.manifest)
        try:
            return Holding(_read_snapshot(store, history, kinds, pin, held), head, history)
        except PrunedError:
            if head.manifest.version == seen:
                raise
            seen = head.manifest.version


def _read_snapshot(
    store: Store, history: History, kinds: Collection[str], pin: str | None, held: Holding | None
) -> Snapshot:
    manifest = history.manifest
    poll = history.find(pin) if pin else manifest.poll
    if held and held.snapshot.version == poll.version and held.snapshot.tables.keys() >= set(kinds):
        return held.snapshot
    if poll.sequence != manifest.sequence:
        return past_snapshot(history, poll)
    tables = {}
    for kind in kinds:
        file = manifest.offers.get(kind)
        if held and kind in held.snapshot.tables and not pin and held.head.manifest.offers.get(kind) == file:
            tables[kind] = held.snapshot.tables[kind]
        else:
            tables[kind] = (
                coded_from_parquet(store.read_file(manifest.provider, file), OFFERS) if file else empty(OFFERS)
            )
    return _snapshot(history, poll, manifest.parts, tables)


def past_snapshot(history: History, poll: PollRecord) -> Snapshot:
    """Always replayed, since `prune` may have taken the version's own files."""
    from ..ledger.replay import replay

    offers = replay(history, poll.sequence)
    checks = history.checks(poll.sequence, offers["part"].unique().to_pylist())
    return _snapshot(history, poll, checks, by_kind(offers))


def by_kind(offers: pa.Table) -> dict[str, pa.Table]:
    from ..ledger.arrays import of_kind

    return {kind: of_kind(offers, kind) for kind in KINDS}


def whole(snapshot: Snapshot) -> pa.Table:
    """Its tables as one, in the stored schema."""
    return pa.concat_tables([empty(OFFERS), *(table.cast(OFFERS) for table in snapshot.tables.values())])


def _snapshot(
    history: History, poll: PollRecord, parts: Mapping[str, PartCheck], tables: Mapping[str, pa.Table]
) -> Snapshot:
    manifest = history.manifest
    return Snapshot(
        provider=manifest.provider,
        version=poll.version,
        sequence=poll.sequence,
        parts=parts,
        rates=poll.rates,
        tables=tables,
        regions=manifest.regions,
        gpus=manifest.gpus,
        stale_after=timedelta(seconds=manifest.stale_after),
        sample=manifest.sample,
        failed=poll.failed,
    )


def before_its_first(snapshot: Snapshot) -> Snapshot:
    return replace(snapshot, version=None, sequence=0, parts={}, failed={}, tables=dict.fromkeys(KINDS, empty(OFFERS)))
