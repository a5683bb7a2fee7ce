"""How many rows a poll may fetch. The count lives in the scraper's state, and starts anew at 00:00 UTC."""

from datetime import UTC, datetime, timedelta
from typing import Any

DAY = timedelta(days=1)
# The share of the day's rows that is open at midnight. The rest opens evenly through the day.
LEAST_ADVANCE = 1 / 8
MOST_ADVANCE = 1 / 2  # For polls that are half a day or more apart.


class Budget:
    def __init__(self, state: dict[str, Any], at: datetime, daily: int, cap: int | None) -> None:
        """`cap` is for a run whose state is not saved: its rows are missing from every later count."""
        self.daily = daily
        self.cap = cap
        self.assured = int(daily * MOST_ADVANCE)  # What any schedule can save up for one search.
        self._state = state
        self._at = at.astimezone(UTC)
        self._midnight = self._at.replace(hour=0, minute=0, second=0, microsecond=0)
        # A poll dated before the last one must not wipe the count.
        if state.get("day", "") < (today := self._at.date().isoformat()):
            state.update(day=today, rows=0)
        gap = self._at - datetime.fromisoformat(state.get("polled_at", self._at.isoformat()))
        state["polled_at"] = self._at.isoformat()
        advance = min(max(gap / DAY, LEAST_ADVANCE), MOST_ADVANCE)
        self._open = int(daily * (advance + (1 - advance) * ((self._at - self._midnight) / DAY)))
        if cap is not None:
            self._open = min(self._open, self.spent + cap)

    @property
    def spent(self) -> int:
        return int(self._state["rows"])

    @property
    def left(self) -> int:
        """For this poll."""
        return max(self._open - self.spent, 0)

    def spend(self, rows: int) -> None:
        self._state["rows"] += rows

    def close(self, seconds: float | None) -> None:
        """Vast says that the account's own quota is used up, for so long or else until midnight."""
        until = self._at + timedelta(seconds=min(seconds, DAY.total_seconds())) if seconds else self._midnight + DAY
        self._state["closed_until"] = until.isoformat()

    @property
    def closed_until(self) -> datetime | None:
        until = datetime.fromisoformat(self._state.get("closed_until", self._at.isoformat()))
        return until if until > self._at else None
