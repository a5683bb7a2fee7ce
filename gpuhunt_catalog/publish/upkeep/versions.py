"""This module drafts and commits the versions that come from a rollback or a repair, and not from a poll."""

import uuid
from collections.abc import Callable
from dataclasses import replace
from datetime import datetime, timedelta

import pyarrow as pa

from ...ledger.merge import Merged
from ...model.errors import NotFoundError
from ...model.schema import CHANGES, OFFERS, empty
from ...model.times import EPOCH, now
from ...model.versions import PollRecord, sequence_of
from ...store.compaction import Writer, cut
from ...store.documents import Manifest, Withdrawal
from ...store.history import History
from ...store.store import Store, key_of
from ..commit import Base, Draft, Lineage, commit, read_base


def draft_after(store: Store, head: Manifest, parent: PollRecord | None, offers: pa.Table, at: datetime) -> Draft:
    """Return a draft that keeps the parent's offers unchanged, and withdraws any versions after that parent."""
    at = max(at, parent.observed_at + timedelta(milliseconds=1)) if parent else at
    last = parent.sequence if parent else 0
    writer = Writer.of_new_version(store, head.provider, last + 1, at)
    past, checks = cut(writer, head, last), head.parts
    if last < head.sequence:
        withdrawal = Withdrawal(last, head.sequence, parent.observed_at if parent else EPOCH, head.observed_at)
        past = replace(past, withdrawn=(*past.withdrawn, withdrawal))
        checks = History(store, head).checks(last, list(head.parts))
    return Draft(
        merged=Merged(offers, empty(CHANGES)),
        observed_at=at,
        source="rollback",
        # Drop the stamps, so that the next poll fetches every part again.
        parts={name: replace(check, stamp=None) for name, check in checks.items()},
        rates=parent.rates if parent else {},
        stale_after=timedelta(seconds=head.stale_after),
        sample=head.sample,
        drifts=head.drifts,
        inherits=False,
        withdraws=head.sequence - last,
        history=Lineage(writer, past, parent, offers),
    )


def publish_upkeep(
    store: Store, provider: str, draft_on: Callable[[Manifest], Draft | None]
) -> tuple[Draft, PollRecord] | None:
    """Publish a rollback or a repair, and update the provider's status. Return the draft and its record, or None."""
    drafts: list[Draft] = []
    withdrawn: list[str] = []

    def read() -> Base:
        return read_base(store, provider, lambda manifest: empty(OFFERS))

    def prepare(base: Base) -> Draft | None:
        if base.manifest is None:
            raise NotFoundError(f"{store.url} has no version of {provider}.")
        if (draft := draft_on(base.manifest)) is None:
            return None
        drafts.append(draft)
        if (sequence := draft.sequence_on(base)) <= base.manifest.sequence:
            withdrawn[:] = [name for name in store.kept_versions(provider) if sequence_of(name) >= sequence]
            # Update the status first, or a crash after the swap would leave a head that seems to have gone backwards.
            parent = draft.history.parent if draft.history else None
            store.update_status(provider, lambda status: replace(status, version=parent.version if parent else None))
        return draft

    record = commit(store, provider, uuid.uuid4().hex, prepare, base=read(), published_at=now(), read=read)
    if record is None:
        return None
    store.update_status(provider, lambda status: replace(status, version=max(record.version, status.version or "")))
    # Delete the withdrawn manifests, or a repair could take one of them for a lost head.
    store.blobs.delete(key_of(provider, f"versions/{name}.json") for name in withdrawn)
    return drafts[-1], record
