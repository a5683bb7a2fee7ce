"""This module adds a version to a provider's history, and compacts the earlier versions."""

from collections.abc import Callable, Iterable, Sequence
from dataclasses import dataclass, replace
from datetime import datetime
from secrets import token_hex
from typing import Literal

import pyarrow as pa

from ..model.schema import CHANGES
from ..model.versions import PollRecord
from ..threads import in_parallel
from .documents import Checkpoint, DamagedError, Entry, File, Gap, Manifest, Segment, Withdrawal
from .history import History, polls_table
from .sorting import Source, sorted_by_id
from .store import Store

# Every manifest repeats the versions that are not compacted yet, so there must be few however often polls come.
MOST_RECENT = 24

Span = Literal["day", "month"]
Piece = Segment | Entry


@dataclass(frozen=True)
class HistoryFiles:
    """This class holds the fields of a manifest that name the files of its history."""

    checkpoints: tuple[Checkpoint, ...] = ()
    segments: tuple[Segment, ...] = ()
    recent: tuple[Entry, ...] = ()
    gaps: tuple[Gap, ...] = ()
    withdrawn: tuple[Withdrawal, ...] = ()

    @classmethod
    def of(cls, manifest: Manifest) -> "HistoryFiles":
        """Return the history fields of a manifest."""
        return cls(manifest.checkpoints, manifest.segments, manifest.recent, manifest.gaps, manifest.withdrawn)


@dataclass(frozen=True)
class Writer:
    """A writer names and writes the history files of one version."""

    store: Store
    provider: str
    version: str

    @classmethod
    def of_new_version(cls, store: Store, provider: str, sequence: int, at: datetime) -> "Writer":
        """Return a writer for a new version, with a new name."""
        return cls(store, provider, f"{sequence:08}-{at:%Y%m%dT%H%M%SZ}-{token_hex(3)}")

    def changes(self, *sources: Source) -> File | None:
        """Write some changes as one file, unless there are none."""
        # The sort is stable, so one offer's changes in one version keep their order.
        return self._write("changes", sorted_by_id(sources, "sequence"), CHANGES) if any(map(len, sources)) else None

    def polls(self, polls: Sequence[PollRecord]) -> File:
        """Write a file of poll records."""
        table = polls_table(polls)
        return self._write("polls", [table], table.schema)

    def segment(self, span: Span, polls: Sequence[PollRecord], changes: File | None) -> Segment:
        """Write the files of a segment, and return the segment."""
        first, last = polls[0], polls[-1]
        files = self.polls(polls), changes
        return Segment(span, first.sequence, last.sequence, first.observed_at, last.observed_at, *files)

    def with_checkpoint(self, past: HistoryFiles, sequence: int, at: datetime, offers: pa.Table) -> HistoryFiles:
        """Write a checkpoint, and return the history with that checkpoint added."""
        if any(checkpoint.sequence == sequence for checkpoint in past.checkpoints):
            return past
        added = Checkpoint(sequence, at, self._write("checkpoints", sorted_by_id([offers]), offers.schema))
        return replace(
            past, checkpoints=tuple(sorted((*past.checkpoints, added), key=lambda checkpoint: checkpoint.sequence))
        )

    def _write(self, folder: str, tables: Iterable[pa.Table], schema: pa.Schema) -> File:
        return self.store.write_tables(self.provider, f"history/{folder}", self.version, tables, schema)


def sequences(piece: Piece) -> tuple[int, int]:
    """Return the first and the last sequence number of a piece of history."""
    return (piece.first, piece.last) if isinstance(piece, Segment) else (piece.poll.sequence, piece.poll.sequence)


def extend(writer: Writer, parent: Manifest, previous: pa.Table, at: datetime) -> tuple[HistoryFiles, list[str]]:
    """Return the history that the next version inherits, and a message for each damaged file that was met.

    `previous` holds the parent's offers. The first version of a day compacts the day before, and the first of a month
    compacts the month before. A full list of recent versions is compacted too.
    """
    past, then = HistoryFiles.of(parent), parent.observed_at

    def with_checkpoint(past: HistoryFiles) -> HistoryFiles:
        return writer.with_checkpoint(past, parent.sequence, then, previous)

    new_month = (then.year, then.month) != (at.year, at.month)
    if then.date() == at.date() and len(parent.recent) < MOST_RECENT:
        return past, []

    kept, pieces = list(parent.segments), list[Piece](parent.recent)
    joins = _joins(parent, at, new_month)
    while kept and joins(kept[-1], parent.sequence - kept[-1].last):
        pieces.insert(0, kept.pop())
    segments, damage = _compact(writer, parent, pieces, "month" if new_month else "day")
    past = replace(past, segments=(*kept, *segments), recent=())
    # Today's offers must not wait for an old file. The checkpoint lets later versions be replayed without it.
    if new_month or (damage and not any(checkpoint.sequence >= max(damage) for checkpoint in past.checkpoints)):
        past = with_checkpoint(past)
    return past, list(damage.values())


def _joins(parent: Manifest, at: datetime, new_month: bool) -> Callable[[Segment, int], bool]:
    """Return a test of whether a segment is merged now, given how many versions follow the segment."""
    day = parent.observed_at.date()
    if new_month:
        return lambda segment, following: segment.span == "day"
    if at.date() != day:
        return lambda segment, following: segment.start.date() == day
    # Merge a segment only when at least as many versions follow it as it holds. A day then has few segments, and each
    # version is rewritten few times.
    return lambda segment, following: segment.start.date() == day and segment.last - segment.first < following


def _compact(
    writer: Writer, parent: Manifest, pieces: Sequence[Piece], span: Span
) -> tuple[list[Segment], dict[int, str]]:
    """Merge pieces of history into as few segments as possible. A piece that cannot be read stays a segment of its own.

    Return the segments, and each unreadable piece's error by its last sequence number. An accepted loss has no error.
    """
    history = History(writer.store, parent)
    damage: dict[int, str] = {}

    def read(piece: Piece) -> tuple[list[PollRecord], list[Source]] | None:
        first, last = sequences(piece)
        if parent.is_lost(piece.changes) or (isinstance(piece, Segment) and parent.is_lost(piece.polls)):
            return None
        try:
            polls = history.polls(first - 1, last)
            if not piece.changes:
                return polls, []
            return polls, [writer.store.read_in_ranges(parent.provider, piece.changes, CHANGES)]
        except DamagedError as error:
            damage[last] = str(error)
            return None

    segments: list[Segment] = []
    polls: list[PollRecord] = []
    files: list[Source] = []

    def close_run() -> None:
        if polls:
            segments.append(writer.segment(span, polls, writer.changes(*files)))
        polls.clear()
        files.clear()

    for piece, content in zip(pieces, in_parallel(read, pieces, 4), strict=True):
        if content:
            polls += content[0]
            files += content[1]
            continue
        close_run()
        if isinstance(piece, Segment):
            segments.append(replace(piece, span=span))
        else:
            segments.append(writer.segment(span, [piece.poll], piece.changes))
    close_run()
    return segments, damage


def cut(writer: Writer, manifest: Manifest, last: int) -> HistoryFiles:
    """Return the history up to a version, without the later versions."""
    past, history = HistoryFiles.of(manifest), History(writer.store, manifest)
    segments = [segment for segment in past.segments if segment.last <= last]
    for segment in past.segments:
        if segment.first <= last < segment.last:
            changes = writer.changes(history.changes(segment.first - 1, last))
            segments.append(writer.segment("day", history.polls(segment.first - 1, last), changes))
    return replace(
        past,
        checkpoints=tuple(checkpoint for checkpoint in past.checkpoints if checkpoint.sequence <= last),
        segments=tuple(segments),
        recent=tuple(entry for entry in past.recent if entry.poll.sequence <= last),
        gaps=tuple(gap for gap in past.gaps if gap.last <= last),
    )
