"""This module carries a column's values over from the last poll when the column's own request is not due or fails."""

from collections.abc import Iterable, Sequence
from dataclasses import dataclass, replace
from datetime import datetime, timedelta

from ..model.fees import FEE_COLUMNS, FROM_API
from ..model.listing import Listing, offer_id

_A_DAY = timedelta(hours=23, minutes=30)  # This is under 24 hours, because polls do not start exactly on time.


@dataclass(frozen=True)
class Kept:
    """This class names the columns whose earlier values are kept, because they were not fetched in this poll."""

    columns: Sequence[str]
    part: str | None  # None means every part.
    failing_since: str | None  # If this fetch failed, this is the day of the last one that worked.


def is_due(fetched_at: str | None, now: datetime) -> bool:
    """Return whether a daily fetch is due. A last fetch that is dated in the future counts as due."""
    return fetched_at is None or not timedelta(0) <= now - datetime.fromisoformat(fetched_at) < _A_DAY


def carried(listings: Iterable[Listing], known: Iterable[Listing], kept: Sequence[Kept]) -> list[Listing]:
    """Return the listings, with their empty kept columns filled from the same offers' earlier values."""
    earlier = {_same_offer(offer): offer for offer in known}
    return [_with_values_of(earlier.get(_same_offer(listing)), listing, kept) for listing in listings]


def _same_offer(listing: Listing) -> tuple[str, str]:
    """Return a key for matching offers. It includes the currency, since a fee holds only in its own currency."""
    return offer_id("", listing), listing.currency.upper()


def _with_values_of(before: Listing | None, listing: Listing, kept: Sequence[Kept]) -> Listing:
    if before is None:
        return listing
    fees = {column: fee for fee, column in FEE_COLUMNS.items()}
    values, details = {}, dict(listing.fee_details or {})
    for extra in kept:
        for column in extra.columns:
            detail = (before.fee_details or {}).get(fees.get(column, ""))
            if getattr(listing, column) is not None or (detail and detail.get("source") != FROM_API):
                continue  # The listing's own figure wins, and a figure from the fee table is looked up again.
            values[column] = getattr(before, column)
            if detail:
                details[fees[column]] = detail.copy()
                if extra.failing_since:
                    details[fees[column]].setdefault("date", extra.failing_since)
    return replace(listing, **values, fee_details=details)
