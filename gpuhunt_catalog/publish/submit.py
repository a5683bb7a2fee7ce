"""This module takes a poll or an import through the guards and the merge, and into the store."""

import logging
from collections.abc import Mapping
from dataclasses import dataclass, replace
from datetime import datetime
from typing import Any

import pyarrow.compute as pc

from ..ledger.arrays import distinct, free_after
from ..ledger.changes import count_changes
from ..ledger.guards import Hold, hold
from ..ledger.merge import Merged, feed_report, merge
from ..ledger.outliers import without_outliers
from ..ledger.validity import set_aside
from ..model.errors import StoreError, UsageError
from ..model.gpu_table import FAMILIES
from ..model.poll import IMPORT_PART, Part, Poll
from ..model.schema import OWN_PART
from ..model.staleness import NEVER_STALE, future_dated, in_the_future, stale_after
from ..model.times import iso, now
from ..model.versions import PartCheck
from ..settings import Settings
from ..store.documents import Manifest
from ..store.store import NewerWriterError, Store
from .commit import Base, Draft, commit, read_base
from .outcome import Outcome, report


@dataclass(frozen=True)
class Mode:
    """A mode says whether a poll is a dry run, overrides the guards, or holds sample data."""

    dry_run: bool = False
    force: bool = False
    sample: bool = False


def check_time(at: datetime, mode: Mode) -> None:
    """Refuse a time in the future, unless --force is given."""
    if in_the_future(at, now()) and not mode.force:
        raise UsageError(
            f"{iso(at)} is in the future, and every poll until then would fail. If it is meant, add --force."
        )


def check_import(head: Manifest | None) -> None:
    """Refuse an import into a provider that has been polled."""
    if head and head.polled:
        raise UsageError(
            f"{head.provider} has been polled, and a file could sell out or retire what the polls found. "
            f"Import it under another name, such as --provider {head.provider}-imported."
        )


def submit(
    store: Store,
    poll: Poll,
    settings: Settings,
    mode: Mode = Mode(),
    *,
    base: Base | None = None,
    state: Mapping[str, Any] | None = None,
    published_at: datetime | None = None,
) -> Outcome:
    """Publish a poll unless a guard holds it, save the scraper's `state`, and return the outcome.

    Only wrong usage raises an error. A fault of the store is reported in the outcome.
    """
    poll = set_aside(poll)
    attempt = _Attempt(
        poll,
        settings,
        mode,
        Outcome(
            provider=poll.provider,
            result="failed" if poll.failed else "not due",
            failed=poll.failed,
            skipped=tuple(poll.skipped),
            unknown_gpus=tuple(name for name in distinct(poll.listings["gpu_name"]) if name not in FAMILIES),
            notes=tuple(poll.notes),
        ),
    )
    try:
        if not mode.dry_run:
            store.register_provider(poll.provider, sample=mode.sample)
        if poll.parts:
            attempt.drops_before = store.status(poll.provider).held_drops
            base = base or read_base(store, poll.provider)
            record = commit(store, poll.provider, poll.id, attempt.draft, base=base, published_at=published_at or now())
            if record and record.sequence == 1:  # The provider may have been removed since it was enrolled above.
                store.register_provider(poll.provider, sample=mode.sample)
            if record:
                attempt.outcome = replace(
                    attempt.outcome, result="published", cause=None, version=record.version, failed=record.failed
                )
    except StoreError as error:
        logging.getLogger(__name__).debug("%s cannot be published", poll.provider, exc_info=True)
        attempt.outcome = attempt.outcome.failed_with(error)
        if isinstance(error, NewerWriterError):
            return attempt.outcome
    return attempt.outcome if mode.dry_run else report(store, attempt.outcome, poll.observed_at, attempt.hold, state)


@dataclass
class _Attempt:
    """An attempt turns one poll into a draft. After a lost race, it does so again against the new head."""

    poll: Poll
    settings: Settings
    mode: Mode
    outcome: Outcome
    drops_before: int = 0
    hold: Hold | None = None

    def draft(self, base: Base) -> Draft | None:
        poll, parent = self.poll, base.manifest
        if poll.source == "import":
            check_import(parent)
        if parent and poll.observed_at <= parent.observed_at:
            if in_the_future(parent.observed_at, now()):
                raise StoreError(future_dated(poll.provider, parent.observed_at))
            cause = f"the head is of {iso(parent.observed_at)}, and this is no newer"
            if poll.source == "import":
                cause += ". Nothing is imported: go from the oldest file to the newest, or name another --provider"
            self.outcome = replace(self.outcome, result="superseded", cause=cause, changes={}, change_rows=None)
            return None
        if (imported := [name for name in base.parts if name.partition("/")[0] == IMPORT_PART]) and (
            poll.source == "poll" and not poll.failed
        ):
            # Imported offers that the scraper never lists age out, as rows that a price list has lost.
            poll = replace(poll, parts={**poll.parts, **dict.fromkeys(imported, Part(stock_feed=False))})

        merged = merge(base.offers, base.parts, poll, base.next_sequence)
        own = OWN_PART in poll.parts  # A team's own prices need not be like the market's.
        unguarded = self.mode.force or own
        if not unguarded:
            self.hold = hold(base.offers, merged.offers, poll, self.settings.guards, base.rates)
        if self.hold and self.hold.ends_if_repeated and self.drops_before + 1 >= self.settings.guards.believe_after:
            self.hold = None
        # Outliers are set aside after the guards, so that a poll with mostly wrong prices is held whole, with the
        # likely unit named.
        if not self.hold:
            free_after(len(merged.offers))
            trusted, implausible = (
                (poll, {}) if unguarded else without_outliers(poll, base.offers, self.settings.guards, base.rates)
            )
            if implausible:
                poll, merged = trusted, merge(base.offers, base.parts, trusted, base.next_sequence)
            implausible = dict.fromkeys(poll.parts, ()) | implausible
            self.outcome = replace(self.outcome, skipped=tuple(poll.skipped), implausible=implausible)
        free_after(len(merged.offers))
        rates = {**base.rates, **poll.rates}
        self.outcome = replace(self._counted(merged), rates=rates)
        if self.hold or self.mode.dry_run:
            return None
        has_stock = pc.any(pc.not_equal(merged.offers["stock"], "unknown")).as_py()
        checks = {name: PartCheck(poll.observed_at, part.stamp) for name, part in poll.parts.items()}
        return Draft(
            merged=merged,
            observed_at=poll.observed_at,
            source=poll.source,
            parts={**base.parts, **checks},
            completed=tuple(poll.parts),
            failed=poll.failed,
            rates=rates,
            stale_after=NEVER_STALE if own else stale_after(has_stock, self.settings.interval_of(poll.provider)),
            feeds=feed_report(poll, merged.changes),
            sample=self.mode.sample,
            drifts=tuple(poll.drifts),
        )

    def _counted(self, merged: Merged) -> Outcome:
        stock = merged.offers["stock"].filter(pc.invert(merged.offers["retired"]))
        known = pc.any(pc.not_equal(stock, "unknown")).as_py()
        outcome = replace(
            self.outcome,
            offers=len(stock),
            in_stock=pc.sum(pc.equal(stock, "in_stock")).as_py() if known else None,
            changes=count_changes(merged.changes),
            change_rows=merged.changes,
        )
        if self.hold:
            force = f"run `catalog collect {self.poll.provider} --force`"
            way_out = f"If that is right, {'add --force' if self.poll.source == 'import' else force}."
            if self.hold.ends_if_repeated:
                way_out = f"{self.settings.guards.believe_after} such polls in a row are believed. {way_out}"
            cause = f"{self.hold.reason}. {way_out}"
            return replace(outcome, result="held", cause=cause)
        return replace(outcome, result="dry run")
