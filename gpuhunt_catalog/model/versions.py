"""This module defines what a version records about its poll and its parts."""

import re
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field
from datetime import UTC, datetime
from typing import Annotated, Literal

import msgspec

from .errors import UsageError

Instant = Annotated[datetime, msgspec.Meta(tz=True)]  # A stored time must name its time zone.
MadeBy = Literal["poll", "import", "rollback", "repair", "lost"]


@dataclass(frozen=True)
class PartCheck:
    """This class records when a part was last complete, and the provider's stamp for it at that time."""

    checked_at: Instant
    stamp: str | None = None


@dataclass(frozen=True)
class FeedReport:
    """A feed report says which stock feeds a poll read completely.

    A stock feed lists only what is in stock, so a reader can tell from the report that an offer was sold out even
    before the offer's first row.
    """

    parts: tuple[str, ...] = ()  # These feeds were complete, so any offer that they lacked was sold out.
    skipped: tuple[str, ...] = ()  # Offers with these instance names were skipped, and may not have been sold out.
    returned: tuple[str, ...] = ()  # These are the ids of the retired offers that the feeds listed again.


@dataclass(frozen=True)
class FeedWeek:
    """A feed week sums up the feed reports of the 168 hours up to a version.

    Each value is a hexadecimal number with one bit for each hour, and the lowest bit is the latest hour.
    """

    parts: Mapping[str, str] = field(default_factory=dict)
    skipped: Mapping[str, str] = field(default_factory=dict)
    returned: Mapping[str, str] = field(default_factory=dict)


@dataclass(frozen=True)
class PollRecord:
    """A poll record is the history's entry for one version."""

    sequence: int
    version: str
    poll_id: str
    source: MadeBy
    observed_at: Instant
    published_at: Instant
    parts: tuple[str, ...]
    failed: Mapping[str, str]
    rates: Mapping[str, float]
    changes: Mapping[str, int]  # This maps each kind of change to its count.
    offers: int  # This counts the offers that are not retired.
    in_stock: int
    feeds: FeedReport | None = None  # This is None in a record that release 0.1.0 wrote.
    restores: int | None = None  # For a rollback, the sequence of the version whose catalog it brought back.


def undone_sequences(polls: Sequence[PollRecord]) -> set[int]:
    """Return the sequences of the versions that a later rollback took back. `polls` must be oldest first."""
    undone: set[int] = set()
    for poll in reversed(polls):
        if poll.source == "rollback" and poll.sequence not in undone:
            # Releases before 0.3.0 did not record the target, but every rollback goes back at least one version.
            restored = poll.sequence - 2 if poll.restores is None else poll.restores
            undone.update(range(restored + 1, poll.sequence))
    return undone


VERSION_NAME = re.compile(r"(\d{8,})-(\d{8}T\d{6}Z)-[0-9a-f]+")


def sequence_of(version: str) -> int:
    """Return the sequence number with which a version's name begins."""
    return int(version.partition("-")[0])


def time_of(version: str) -> datetime:
    """Return the time in a version's name, which is in whole seconds."""
    try:
        return datetime.strptime(version.split("-")[1], "%Y%m%dT%H%M%SZ").replace(tzinfo=UTC)
    except ValueError:
        raise UsageError(f'"{version}" is not a version: its date is invalid. `catalog versions` lists them.') from None
