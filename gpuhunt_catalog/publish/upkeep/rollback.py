"""This module publishes an earlier catalog as a new version, and withdraws the versions that cannot stay."""

from contextlib import suppress
from dataclasses import replace
from datetime import datetime

import pyarrow as pa

from ...ledger.merge import restore
from ...ledger.replay import replay
from ...model.errors import NotFoundError, StoreError
from ...model.schema import OFFERS, empty
from ...model.staleness import in_the_future
from ...model.times import CLOCK_SKEW, iso, now
from ...model.versions import PollRecord
from ...store.blobs.dry_run import DryRunBlobs
from ...store.documents import DamagedError, Manifest
from ...store.history import GapError, History
from ...store.store import Store
from ..commit import Draft, read_base
from .salvage import Salvage
from .versions import draft_after, publish_upkeep


def rollback(
    store: Store, provider: str, to: str | datetime | None, *, dry_run: bool = False
) -> tuple[PollRecord | None, Draft, PollRecord | None]:
    """Publish an earlier catalog as a new version.

    The default is the version before the head. If the head is dated in the future, it is the last version that is not.
    Return the restored version's record, the draft and the new version's record. The first is None for the empty
    catalog, and the last is None in a dry run.
    """
    store = Store(DryRunBlobs(store.blobs)) if dry_run else store
    head = read_base(store, provider, lambda manifest: empty(OFFERS)).manifest
    if head is None:
        raise NotFoundError(f"{store.url} has no version of {provider}.")
    history = History(store, head)
    target = _target(store, history, to)
    offers = _offers_at(store, head, target.sequence if target else 0)
    checks = history.checks(target.sequence, offers["part"].unique().to_pylist()) if target else {}

    def draft_on(head: Manifest) -> Draft:
        good = _last_good(store, History(store, head))
        draft = draft_after(store, head, good, _offers_at(store, head, good.sequence if good else 0), now())
        assert draft.history
        sequence = good.sequence + 1 if good else 1
        merged = restore(draft.history.offers, offers, checks, sequence, draft.observed_at)
        rates = {**draft.rates, **(target.rates if target else {})}
        return replace(draft, merged=merged, rates=rates, restores=target.sequence if target else 0)

    published = publish_upkeep(store, provider, draft_on)
    assert published
    draft, record = published
    return target, draft, None if dry_run else record


def _target(store: Store, history: History, to: str | datetime | None) -> PollRecord | None:
    head, good = history.manifest, _last_good(store, history)
    if good != head.poll:
        clock = store.blobs.clock()
        if clock and abs(clock - now()) > CLOCK_SKEW:
            raise StoreError(
                f"This machine says {iso(now())} and the store {iso(clock)}, so it may be this clock that is wrong, "
                "and not the head. Set the clock right."
            )
        if not to:
            return good
    # By default, skip repairs: they change no offer, so there is nothing in them to undo.
    to = to or str(next((poll.sequence for poll in history.backwards() if poll.source != "repair"), 1) - 1)
    target = None
    if isinstance(to, datetime):
        target = history.at(to)
    elif to != "0":
        target = history.find(to)
    if target is None:
        raise NotFoundError(
            f"{head.provider} has no version that early. If even the first is false, put a new poll in its place: "
            f"`catalog collect {head.provider} --force`."
        )
    if in_the_future(target.observed_at, now()):
        raise NotFoundError(f"Version {target.version} is dated in the future. Run `catalog rollback {head.provider}`.")
    return target


def _last_good(store: Store, history: History) -> PollRecord | None:
    """Return the newest version that a new version can follow, or None.

    Times must never fall from one version to the next, so nothing can follow a version dated in the future.
    Nor can anything follow a version whose catalog is part of an accepted loss.
    """
    salvage = Salvage(store, history.manifest)
    for poll in history.backwards():
        if in_the_future(poll.observed_at, now()):
            continue
        try:
            history.check_known(poll.sequence)
        except GapError:
            if salvage.stored_offers(poll.sequence) is None:
                continue
        return poll
    return None


def _offers_at(store: Store, head: Manifest, sequence: int) -> pa.Table:
    if sequence != head.sequence:
        with suppress(DamagedError, GapError):
            return replay(History(store, head), sequence)
    stored = Salvage(store, head).stored_offers(sequence)
    return replay(History(store, head), sequence) if stored is None else stored
