"""Taking a poll or an import through the guards and the merge to the store."""

from collections.abc import Mapping
from dataclasses import dataclass, replace
from datetime import datetime, timedelta
from typing import Any

import pyarrow.compute as pc

from ..ledger.arrays import distinct
from ..ledger.changes import count_changes
from ..ledger.guards import Hold, hold, set_aside
from ..ledger.merge import Merged, merge
from ..model.errors import StoreError, UsageError
from ..model.gpu_table import FAMILIES
from ..model.poll import IMPORT_PART, Part, Poll
from ..model.times import CLOCK_SKEW, iso, now
from ..model.versions import PartCheck
from ..settings import Settings
from ..store.documents import Manifest
from ..store.store import Store
from .commit import Base, Draft, commit, read_base
from .outcome import Outcome, report

# How old a provider's news may grow before it is called stale, unless it is polled less often than that.
STOCK_STALE_AFTER = timedelta(hours=3)
PRICES_STALE_AFTER = timedelta(hours=36)


@dataclass(frozen=True)
class Mode:
    dry_run: bool = False
    force: bool = False
    sample: bool = False


def check_time(at: datetime, mode: Mode) -> None:
    if at > now() + CLOCK_SKEW and not mode.force:
        raise UsageError(
            f"{iso(at)} is in the future, and every poll until then would be superseded. If it is meant, add --force."
        )


def check_import(head: Manifest | None) -> None:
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
    """Raises only for wrong usage: a fault of the store is an outcome too. `state` is the scraper's, to be saved."""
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
            store.enrol(poll.provider, sample=mode.sample)
        if poll.parts:
            attempt.drops_before = store.status(poll.provider).held_drops
            base = base or read_base(store, poll.provider)
            record = commit(store, poll.provider, poll.id, attempt.draft, base=base, published_at=published_at or now())
            if record:
                attempt.outcome = replace(
                    attempt.outcome, result="published", cause=None, version=record.version, failed=record.failed
                )
    except StoreError as error:
        attempt.outcome = replace(attempt.outcome, result="failed", cause=str(error), blocked_by="store")
    return attempt.outcome if mode.dry_run else report(store, attempt.outcome, poll.observed_at, attempt.hold, state)


@dataclass
class _Attempt:
    """One poll's way to a draft. A lost race takes it that way again, against the new head."""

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
            if parent.observed_at > now() + CLOCK_SKEW:
                raise StoreError(
                    f"The head is dated {iso(parent.observed_at)}, in the future, and would supersede every poll. "
                    "If this clock is right, copy an earlier version to latest.json and delete status.json."
                )
            cause = f"the head is of {iso(parent.observed_at)}, and this is no newer"
            if poll.source == "import":
                cause += ". Nothing is imported: go from the oldest file to the newest, or name another --provider"
            self.outcome = replace(self.outcome, result="superseded", cause=cause, changes={}, change_rows=None)
            return None
        if IMPORT_PART in base.parts and poll.source == "poll" and not poll.failed:
            # Imported offers that the scraper never lists age out, as rows that a price list has lost.
            poll = replace(poll, parts={**poll.parts, IMPORT_PART: Part(stock_feed=False)})

        merged = merge(base.offers, base.parts, poll, base.next_sequence)
        self.hold = None if self.mode.force else hold(base.offers, merged.offers, poll, self.settings.guards)
        if self.hold and self.hold.believable and self.drops_before + 1 >= self.settings.guards.believe_after:
            self.hold = None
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
            stale_after=max(
                STOCK_STALE_AFTER if has_stock else PRICES_STALE_AFTER, 3 * self.settings.interval_of(poll.provider)
            ),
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
            way_out = "If that is right, use --force."
            if self.hold.believable:
                way_out = f"{self.settings.guards.believe_after} such polls in a row are believed, or use --force."
            cause = f"{self.hold.reason}. {way_out}"
            return replace(outcome, result="held", cause=cause)
        return replace(outcome, result="dry run")
