"""When news is too old, or too new, to go by."""

from datetime import datetime, timedelta

from .times import CLOCK_SKEW, iso

STOCK_STALE_AFTER = timedelta(hours=3)
PRICES_STALE_AFTER = timedelta(hours=36)  # Also for an offer of unknown stock among others that have it.


def stale_after(has_stock: bool, interval: timedelta) -> timedelta:
    return max(STOCK_STALE_AFTER if has_stock else PRICES_STALE_AFTER, 3 * interval)


def in_the_future(at: datetime, now: datetime) -> bool:
    return at > now + CLOCK_SKEW


def is_stale(checked_at: datetime, limit: timedelta, now: datetime) -> bool:
    """Nobody knows how old news from the future is."""
    return now - checked_at > limit or in_the_future(checked_at, now)


def future_dated(provider: str, at: datetime) -> str:
    return (
        f"The head of {provider} is dated {iso(at)}, in the future. "
        f"If this machine's clock is right, run `catalog rollback {provider}`."
    )
