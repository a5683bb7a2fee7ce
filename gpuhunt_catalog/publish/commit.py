"""Making a version: merge against the head, write the files, swap the head, and start over on a lost race."""

from collections.abc import Callable, Mapping
from dataclasses import dataclass, field
from datetime import datetime, timedelta
from secrets import token_hex
from time import monotonic

import pyarrow as pa
import pyarrow.compute as pc

from ..ledger.arrays import distinct, of_kind
from ..ledger.changes import count_changes
from ..ledger.merge import Merged
from ..model.errors import StoreError
from ..model.schema import KINDS, OFFERS, empty
from ..model.versions import MadeBy, PartCheck, PollRecord
from ..store.blobs import ConflictError
from ..store.compaction import extend
from ..store.documents import File, Manifest
from ..store.history import History
from ..store.store import RACES, Head, PrunedError, Store, back_off, key_of

# `prune` spares an unclaimed file for a day, so a commit must claim its files well within that.
LONGEST_COMMIT = timedelta(hours=6)


@dataclass(frozen=True)
class Base:
    """What a new version builds on."""

    head: Head | None
    offers: pa.Table

    @property
    def manifest(self) -> Manifest | None:
        return self.head.manifest if self.head else None

    @property
    def parts(self) -> Mapping[str, PartCheck]:
        return self.head.manifest.parts if self.head else {}

    @property
    def rates(self) -> Mapping[str, float]:
        return self.head.manifest.rates if self.head else {}

    @property
    def next_sequence(self) -> int:
        return self.head.manifest.sequence + 1 if self.head else 1


@dataclass(frozen=True, kw_only=True)
class Draft:
    """A version before it is written."""

    merged: Merged
    observed_at: datetime
    source: MadeBy
    parts: Mapping[str, PartCheck]  # All of the provider's.
    completed: tuple[str, ...] = ()
    failed: Mapping[str, str] = field(default_factory=dict)
    rates: Mapping[str, float]
    stale_after: timedelta
    sample: bool
    drifts: tuple[str, ...]
    rewrite: bool = False  # Inherit no offers file, even where nothing in it changed.


def read_base(store: Store, provider: str, offers_of: Callable[[Manifest], pa.Table] | None = None) -> Base:
    seen = None
    while True:
        head = store.head_to_write_on(provider)
        if head is None:
            # A killed first commit leaves only first versions behind.
            versions = store.blobs.list(key_of(provider, "versions"))
            later = [key for key in versions if key.endswith(".json") and "/versions/00000001-" not in key]
            if not later:
                return Base(None, empty(OFFERS))
            if (head := store.head(provider)) is None:
                raise StoreError(
                    f"The head of {provider} is missing from {store.url}. Copy {max(later)} to latest.json."
                )
        try:
            return Base(head, (offers_of or store.offers)(head.manifest))
        except PrunedError:
            if head.manifest.version == seen:
                raise
            seen = head.manifest.version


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
    """Publish what `draft_on` makes of the head. None if it declines, by giving None."""
    for attempt in range(RACES):
        draft = draft_on(base)
        if draft is None:
            return None
        try:
            return _write(store, provider, poll_id, base, draft, published_at)
        except StoreError as error:
            # The swap may have succeeded with its reply lost, and then looks like a conflict or a failure.
            try:
                landed, moved = _look_for(store, provider, poll_id, base.next_sequence)
            except StoreError:
                raise error from None
            if landed:
                return landed
            if not isinstance(error, ConflictError) and not (moved and isinstance(error, PrunedError)):
                raise
        back_off(attempt)
        tried = base.next_sequence
        base = read() if read else read_base(store, provider)
        # A swap whose reply timed out can still land late.
        if base.next_sequence > tried and (landed := _look_for(store, provider, poll_id, tried)[0]):
            return landed
    raise StoreError(f"Cannot publish {provider}: other publishers won {RACES} times in a row.")


def _look_for(store: Store, provider: str, poll_id: str, sequence: int) -> tuple[PollRecord | None, bool]:
    """Our own version if it is among the head's ancestors, and whether any has taken that sequence."""
    head = store.head(provider)
    polls = History(store, head.manifest).polls(sequence - 1) if head else []
    return next((poll for poll in polls if poll.poll_id == poll_id), None), bool(polls)


def _write(store: Store, provider: str, poll_id: str, base: Base, draft: Draft, published_at: datetime) -> PollRecord:
    began = monotonic()
    parent, offers = base.manifest, draft.merged.offers
    version = f"{base.next_sequence:08}-{draft.observed_at:%Y%m%dT%H%M%SZ}-{token_hex(3)}"
    current = offers.select(["stock", "gpu_name"]).filter(pc.invert(offers["retired"]))
    record = PollRecord(
        sequence=base.next_sequence,
        version=version,
        poll_id=poll_id,
        source=draft.source,
        observed_at=draft.observed_at,
        published_at=published_at,
        parts=draft.completed,
        failed=dict(draft.failed),
        rates=dict(draft.rates),
        changes=count_changes(draft.merged.changes),
        offers=len(current),
        in_stock=pc.sum(pc.equal(current["stock"], "in_stock"), min_count=0).as_py(),
    )
    files: dict[str, File] = {}
    for kind in KINDS:
        rows = of_kind(offers, kind)
        # Only the parent's files are safe to name: `prune` may be deleting any older one.
        inherited = parent.offers.get(kind) if parent and not draft.rewrite else None
        if inherited and rows.equals(of_kind(base.offers, kind)):
            files[kind] = inherited
        elif len(rows):
            files[kind] = store.write_table(provider, f"offers/{kind}", version, rows)
    history = extend(store, provider, parent, base.offers, record, draft.merged.changes)
    manifest = Manifest(
        provider=provider,
        version=version,
        sequence=record.sequence,
        parent=parent.version if parent else None,
        observed_at=draft.observed_at,
        changed_at=parent.changed_at if parent and not record.changes else draft.observed_at,
        stale_after=draft.stale_after.total_seconds(),
        polled=draft.source == "poll" or bool(parent and parent.polled),
        sample=draft.sample,
        rates=record.rates,
        parts=dict(sorted(draft.parts.items())),
        regions=distinct(offers["region"], offers["zone"]),
        gpus=distinct(offers["gpu_name"]),
        drifts=draft.drifts,
        offers=files,
        checkpoints=history.checkpoints,
        segments=history.segments,
        recent=history.recent,
    )
    if monotonic() - began > LONGEST_COMMIT.total_seconds():
        raise ConflictError("The commit took so long that its files may have been pruned.")
    store.publish(manifest, base.head)
    return manifest.poll
