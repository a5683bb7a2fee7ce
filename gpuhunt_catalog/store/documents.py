"""This module defines the JSON documents of format v2, which are the manifest, the status and the index.

They are dataclasses that msgspec checks, because importing pydantic would slow every query.
"""

import json
import math
import re
from collections.abc import Mapping
from dataclasses import dataclass, field
from datetime import datetime
from typing import Any, Literal, TypeVar

import msgspec

from ..model.errors import StoreError
from ..model.schema import FORMAT
from ..model.times import iso
from ..model.versions import VERSION_NAME, FeedWeek, Instant, PartCheck, PollRecord, sequence_of, time_of

T = TypeVar("T")

_CENTURY = 100 * 366 * 86400  # Seconds.


class DamagedError(StoreError):
    """A document cannot be read, or a file is not what its manifest says."""

    def __init__(self, fault: str, provider: str | None = None) -> None:
        command = " ".join(filter(None, ["catalog verify", provider, "--repair"]))
        super().__init__(f"{fault} Run `{command}`.")
        self.fault = fault
        self._provider = provider

    def __reduce__(self) -> tuple[Any, ...]:
        return type(self), (self.fault, self._provider)


@dataclass(frozen=True)
class File:
    """This names a Parquet file, with its hash and its size."""

    path: str  # The path is relative to the provider's folder.
    sha256: str
    size: int
    rows: int

    def __post_init__(self) -> None:
        if not re.fullmatch(r"(offers|history)(/\w[\w.-]*)+", self.path):
            raise ValueError(f"{self.path!r} is not a path within a provider's folder")


@dataclass(frozen=True)
class Entry:
    """An entry is one recent version in a manifest, with its poll's record and its file of changes."""

    poll: PollRecord
    changes: File | None


@dataclass(frozen=True)
class Segment:
    """A segment holds the poll records and the changes of many consecutive versions, such as a day's, in two files."""

    span: Literal["day", "month"]
    first: int
    last: int
    start: Instant
    end: Instant
    polls: File
    changes: File | None


@dataclass(frozen=True)
class Checkpoint:
    """A checkpoint is the whole catalog at one version. One is written at each month's end, and after a fault."""

    sequence: int
    observed_at: Instant
    offers: File


@dataclass(frozen=True)
class Gap:
    """A gap is a range of versions whose changes were lost, and whose loss the operator has accepted.

    No past catalog can be rebuilt from the gap's start until the next checkpoint.
    """

    first: int
    last: int
    start: Instant
    end: Instant
    # The manifest still names the lost files, so that a repair can use them if a backup brings them back.
    files: tuple[str, ...]

    @property
    def span(self) -> str:
        """Describe the gap's time in words."""
        return f"of {iso(self.start)}" if self.start == self.end else f"from {iso(self.start)} to {iso(self.end)}"


@dataclass(frozen=True)
class Withdrawal:
    """A withdrawal names versions that a rollback or a repair took out of the history.

    Later versions reuse their sequence numbers.
    """

    after: int  # This is the sequence number of the last good version.
    last: int
    start: Instant
    end: Instant

    def covers(self, version: str) -> bool:
        """Return whether a version is one of those that were withdrawn."""
        if not VERSION_NAME.fullmatch(version) or not self.after < sequence_of(version) <= self.last:
            return False
        return self.start.replace(microsecond=0) <= time_of(version) <= self.end


@dataclass(frozen=True, kw_only=True)
class Manifest:
    """A manifest describes one version of one provider. docs/format.md lists its keys."""

    provider: str
    version: str
    sequence: int
    parent: str | None
    observed_at: Instant
    changed_at: Instant
    stale_after: float  # Seconds.
    polled: bool  # This is False while the provider has only had imports.
    sample: bool
    rates: Mapping[str, float]
    parts: Mapping[str, PartCheck]
    regions: tuple[str, ...]  # The zones are included.
    gpus: tuple[str, ...]
    drifts: tuple[str, ...]  # Changes to these columns are not shown.
    offers: Mapping[str, File]  # The keys are "gpu" and "cpu", for the kinds that have offers.
    checkpoints: tuple[Checkpoint, ...]
    segments: tuple[Segment, ...]
    recent: tuple[Entry, ...]  # The last entry is this version's own.
    # A manifest of release 0.1.0 lacks the keys from here on.
    min_writer: int = 0
    feed_week: FeedWeek = field(default_factory=FeedWeek)
    gaps: tuple[Gap, ...] = ()
    withdrawn: tuple[Withdrawal, ...] = ()

    def __post_init__(self) -> None:
        if not self.recent or self.poll.version != self.version or self.poll.sequence != self.sequence:
            raise ValueError("its recent polls do not end with its own")
        if not 0 <= self.stale_after <= 3 * _CENTURY:
            raise ValueError(f"its stale_after is {self.stale_after:g} seconds")
        if not all(0 < rate < math.inf for rate in (*self.rates.values(), *self.poll.rates.values())):
            raise ValueError("one of its rates is not a positive number")
        for masks in vars(self.feed_week).values():
            if not all(re.fullmatch("[0-9a-f]{1,42}", mask) for mask in masks.values()):
                raise ValueError("its feed_week is not in hexadecimal")

    @property
    def poll(self) -> PollRecord:
        """Return the record of the poll that made this version."""
        return self.recent[-1].poll

    @property
    def checked_at(self) -> datetime:
        """Return the time at which any part was last complete."""
        return max((check.checked_at for check in self.parts.values()), default=self.observed_at)

    def files(self) -> list[File]:
        """Return every file that the manifest names."""
        named = [
            *self.offers.values(),
            *(checkpoint.offers for checkpoint in self.checkpoints),
            *(file for segment in self.segments for file in (segment.polls, segment.changes)),
            *(entry.changes for entry in self.recent),
        ]
        return [file for file in named if file]

    def is_lost(self, file: File | None) -> bool:
        """Return whether the loss of a file has been accepted."""
        return file is not None and any(file.path in gap.files for gap in self.gaps)


@dataclass(frozen=True, kw_only=True)
class Status:
    """The status records a provider's last attempt to publish, whatever its outcome."""

    attempted_at: Instant | None = None
    outcome: str | None = None
    error: str | None = None  # This is the error of the last attempt.
    last_error: str | None = None  # This is the latest error of any attempt.
    last_error_at: Instant | None = None
    held: int = 0  # This many polls in a row were held.
    held_drops: int = 0  # This many of those polls were held for a fall in stock or in rows.
    skipped: int = 0
    version: str | None = None  # The last published version tells a lost head from a provider that never had one.
    state: Mapping[str, Any] = field(default_factory=dict)  # The scraper keeps whatever it likes here.
    # This is set before a provider's first tables are written, so that a killed first commit is not taken for lost
    # manifests.
    begun: bool = False
    # For each part of a poll, the offers that were set aside because their price is implausible.
    implausible: Mapping[str, tuple[str, ...]] = field(default_factory=dict)
    verified_at: Instant | None = None  # This is when the schedule last checked the provider's files.
    damage: str | None = None  # That check found this damage and could not mend it.

    def __post_init__(self) -> None:
        if self.version and not VERSION_NAME.fullmatch(self.version):
            raise ValueError("its version is not a version's name")


@dataclass(frozen=True)
class Index:
    """The index lists the store's providers."""

    providers: tuple[str, ...]
    sample: bool = False
    removed: tuple[str, ...] = ()  # These providers were removed on purpose. Any other that disappears was lost.


def encode(document: Manifest | Status | Index) -> bytes:
    """Return a document as JSON."""
    return json.dumps({"format": FORMAT, **vars(document)}, default=_plain, separators=(",", ":")).encode()


def _plain(value: Any) -> Any:
    return iso(value) if isinstance(value, datetime) else vars(value)


def decode(kind: type[T], data: bytes, where: str, provider: str | None = None) -> T:
    """Parse a document, and ignore the keys that this release does not know."""
    try:
        document = json.loads(data)
        if document["format"] > FORMAT:
            raise StoreError(
                f"{where} is in format v{document['format']}, and this release reads v{FORMAT}. "
                "Upgrade gpuhunt-catalog."
            )
        return msgspec.convert(document, kind)
    except (ValueError, KeyError, TypeError, RecursionError) as error:
        cause = f"it lacks {error}" if isinstance(error, KeyError) else error
        raise DamagedError(f"{where} is damaged: {cause}.", provider) from None
