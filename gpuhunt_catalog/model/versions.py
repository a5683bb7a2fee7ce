"""What a version records of its poll and its parts."""

from collections.abc import Mapping
from dataclasses import dataclass
from datetime import datetime
from typing import Literal

MadeBy = Literal["poll", "import", "rollback"]


@dataclass(frozen=True)
class PartCheck:
    checked_at: datetime
    stamp: str | None = None


@dataclass(frozen=True)
class PollRecord:
    """The history's entry for one version."""

    sequence: int
    version: str
    poll_id: str
    source: MadeBy
    observed_at: datetime
    published_at: datetime
    parts: tuple[str, ...]
    failed: Mapping[str, str]
    rates: Mapping[str, float]
    changes: Mapping[str, int]  # Kind -> count.
    offers: int  # Not retired.
    in_stock: int
