"""Publishing an earlier catalog as a new version."""

import uuid
from dataclasses import replace
from datetime import datetime, timedelta

import pyarrow as pa

from ..ledger.merge import restore
from ..ledger.replay import replay
from ..model.errors import NotFoundError
from ..model.times import now
from ..model.versions import PollRecord
from ..store.documents import Manifest
from ..store.history import History
from ..store.store import DamagedError, Store
from .commit import Base, Draft, commit, read_base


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
