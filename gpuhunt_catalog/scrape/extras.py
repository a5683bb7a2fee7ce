"""Columns that come from a request of their own, and keep their values while it is not due or fails."""

from collections.abc import Iterable, Sequence
from dataclasses import dataclass, replace
from datetime import datetime, timedelta

from ..model.fees import FEE_COLUMNS, FROM_API
from ..model.listing import Listing, offer_id

_A_DAY = timedelta(hours=23, minutes=30)  # Polls do not start on the minute.


@dataclass(frozen=True)
class Kept:
    columns: Sequence[str]
    part: str | None  # None: all of them.
    failing_since: str | None  # The day of the last fetch that worked, if this one failed.


def is_due(fetched_at: str | None, now: datetime) -> bool:
    return fetched_at is None or not timedelta(0) <= now - datetime.fromisoformat(fetched_at) < _A_DAY


def carried(listings: Iterable[Listing], known: Iterable[Listing], kept: Sequence[Kept]) -> list[Listing]:
    """Each listing with the values that the same offer had before."""
    earlier = {_same_offer(offer): offer for offer in known}
    return [_with_values_of(earlier.get(_same_offer(listing)), listing, kept) for listing in listings]


def _same_offer(listing: Listing) -> tuple[str, str]:
    """A figure in another currency would be another figure."""
    return offer_id("", listing), listing.currency.upper()


def _with_values_of(before: Listing | None, listing: Listing, kept: Sequence[Kept]) -> Listing:
    if before is None:
        return listing
    fees = {column: fee for fee, column in FEE_COLUMNS.items()}
    values, details = {}, dict(listing.fee_details or {})
    for each in kept:
        for column in each.columns:
            detail = (before.fee_details or {}).get(fees.get(column, ""))
            if getattr(listing, column) is not None or (detail and detail.get("source") != FROM_API):
                continue  # A table's figure comes from today's table.
            values[column] = getattr(before, column)
            if detail:
                details[fees[column]] = detail.copy()
                if each.failing_since:
                    details[fees[column]].setdefault("date", each.failing_since)
    return replace(listing, **values, fee_details=details)
