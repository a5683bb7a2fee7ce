"""This module describes how a poll went, for the summary and for the provider's status."""

from collections.abc import Mapping
from dataclasses import dataclass, field, replace
from datetime import datetime
from typing import Any, Literal

import pyarrow as pa

from ..ledger.guards import Hold
from ..model.errors import CatalogError, StoreError
from ..model.poll import Skip
from ..model.times import CLOCK_SKEW, now
from ..model.words import some
from ..store.documents import DamagedError, Status
from ..store.store import Store

Result = Literal["published", "dry run", "superseded", "not due", "held", "failed"]


@dataclass(frozen=True, kw_only=True)
class Outcome:
    """An outcome says what happened to one poll or import."""

    provider: str
    result: Result = "failed"
    cause: str | None = None  # This says why the whole poll was held, superseded or failed.
    version: str | None = None
    offers: int | None = None
    in_stock: int | None = None
    changes: Mapping[str, int] = field(default_factory=dict)
    change_rows: pa.Table | None = None
    rates: Mapping[str, float] = field(default_factory=dict)
    failed: Mapping[str, str] = field(default_factory=dict)
    skipped: tuple[Skip, ...] = ()
    # For each part that the poll completed, the offers that were set aside because their price is implausible.
    implausible: Mapping[str, tuple[str, ...]] = field(default_factory=dict)
    unknown_gpus: tuple[str, ...] = ()
    notes: tuple[str, ...] = ()
    requests: int = 0
    kept: str | None = None  # This says whether and where a scheduled poll's failing replies were saved.
    # This names a problem that only the operator can fix: "network", "key" or "store".
    blocked_by: str | None = None
    damaged: bool = False  # Whether the poll was blocked by a damaged file, which a repair may mend.

    def failed_with(self, error: CatalogError) -> "Outcome":
        """Return this outcome as the failure that an error caused."""
        blocked_by, damaged = "store" if isinstance(error, StoreError) else None, isinstance(error, DamagedError)
        return replace(self, result="failed", cause=str(error), blocked_by=blocked_by, damaged=damaged)

    @property
    def error(self) -> str | None:
        """Return why the poll was held or failed, or why some of its parts failed, or None."""
        if self.result in ("held", "failed") and self.cause:
            return self.cause
        return "; ".join(f"{parts}: {cause}" for cause, parts in self.failures().items()) or None

    def failures(self) -> dict[str, str]:
        """Return each cause of failure once, with the names of the parts that it failed."""
        parts: dict[str, list[str]] = {}
        for part, cause in self.failed.items():
            parts.setdefault(cause, []).append(part)
        return {cause: some(names, 4) for cause, names in parts.items()}


def report(
    store: Store, outcome: Outcome, at: datetime, held: Hold | None = None, state: Mapping[str, Any] | None = None
) -> Outcome:
    """Write the provider's status. If that fails, say so in the outcome."""

    def change(status: Status) -> Status:
        if outcome.version:
            status = replace(status, version=max(outcome.version, status.version or ""), held=0, held_drops=0)
            implausible = {
                part: offers for part, offers in {**status.implausible, **outcome.implausible}.items() if offers
            }
            status = replace(status, implausible=implausible)
        # Keep the status of a later attempt. An equal time means that this same write landed, but its reply was lost.
        if status.attempted_at and at <= status.attempted_at <= now() + CLOCK_SKEW and not outcome.version:
            return status
        if outcome.result == "held" and held:
            status = replace(status, held=status.held + 1, held_drops=(status.held_drops + 1) * held.ends_if_repeated)
        if outcome.error:
            status = replace(status, last_error=outcome.error[:1000], last_error_at=at)
        return replace(
            status,
            attempted_at=at,
            outcome=outcome.result,
            error=outcome.error and outcome.error[:1000],
            skipped=len(outcome.skipped),
            state=status.state if state is None else state,
        )

    try:
        index = store.index()
        if index and outcome.provider in index.providers and outcome.result != "superseded":
            store.update_status(outcome.provider, change)
    except CatalogError as error:
        if outcome.blocked_by != "store":
            return replace(outcome, failed={**outcome.failed, "status": str(error)})
    return outcome
