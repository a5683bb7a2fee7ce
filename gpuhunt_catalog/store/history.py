"""This module reads a provider's history from the files that its manifest names."""

import json
from collections.abc import Iterator, Sequence
from dataclasses import fields
from datetime import datetime
from functools import partial

import msgspec
import pyarrow as pa

from ..model.errors import NotFoundError, StoreError
from ..model.schema import CHANGES, OFFERS, POLLS, empty
from ..model.times import from_ms, iso
from ..model.versions import VERSION_NAME, FeedReport, PartCheck, PollRecord
from ..threads import in_parallel
from .documents import DamagedError, File, Gap, Manifest, Segment
from .parquet import CodedFile
from .store import Store

_FILES_AT_ONCE = 4
_JSON_COLUMNS = ("failed", "rates", "changes")
_TIME_COLUMNS = ("observed_at", "published_at")


class GapError(StoreError):
    """The version cannot be rebuilt, because the history before it was lost."""


def describe_gap(provider: str, gap: Gap) -> str:
    """Say which of a provider's history was lost."""
    return f"The history of {provider} {gap.span} was lost"


class History:
    """This class reads one provider's poll records, changes and checkpoints.

    Where history was lost, the changes are skipped and each poll record is a placeholder with the source "lost".
    """

    def __init__(self, store: Store, manifest: Manifest) -> None:
        self._store = store
        self.manifest = manifest
        self._polls: dict[Segment, list[PollRecord]] = {}
        # This caches the changes that were last read for a list of ids.
        self._picked: dict[tuple[object, ...], pa.Table] = {}

    def polls(self, after: int = 0, until: int | None = None) -> list[PollRecord]:
        """Return the poll records in a range of sequence numbers, oldest first."""
        until = self.manifest.sequence if until is None else until
        segments = in_parallel(self._polls_of, self._segments(after, until), _FILES_AT_ONCE)
        past = [poll for segment in segments for poll in segment]
        polls = [*past, *(entry.poll for entry in self.manifest.recent)]
        return [poll for poll in polls if after < poll.sequence <= until]

    def backwards(self, until: int | None = None) -> Iterator[PollRecord]:
        """Yield the poll records, newest first, and read each file only when it is reached."""
        until = self.manifest.sequence if until is None else until
        yield from (entry.poll for entry in reversed(self.manifest.recent) if entry.poll.sequence <= until)
        for segment in reversed(self._segments(0, until)):
            yield from (poll for poll in reversed(self._polls_of(segment)) if poll.sequence <= until)

    def at(self, time: datetime) -> PollRecord | None:
        """Return the version that was current at a time, or None before the first version."""
        later = [segment.first - 1 for segment in self.manifest.segments if segment.start > time]
        return next((poll for poll in self.backwards(min(later, default=None)) if poll.observed_at <= time), None)

    def find(self, version: str) -> PollRecord:
        """Return the poll record of a version that is given by its name or its number.

        Raise if the history has no such version.
        """
        number = version.partition("-")[0]
        if number.isdecimal() and len(number) < 12:
            for poll in self.polls(int(number) - 1, int(number)):
                if version in (poll.version, number) or (poll.source == "lost" and VERSION_NAME.fullmatch(version)):
                    return poll
        provider = self.manifest.provider
        if self.withdrawn_after(version) is not None:
            raise NotFoundError(
                f"Version {version} of {provider} was withdrawn. `catalog versions {provider}` lists the rest."
            )
        raise NotFoundError(f'{provider} has no version "{version}". `catalog versions {provider}` lists them.')

    def has(self, version: str) -> bool:
        """Return whether the version is the head or one of its ancestors."""
        try:
            self.find(version)
        except NotFoundError:
            return False
        return True

    def withdrawn_after(self, version: str) -> int | None:
        """If this version was withdrawn, return the sequence number of the last good version before it.

        Otherwise return None.
        """
        withdrawals = self.manifest.withdrawn
        for number, withdrawal in enumerate(withdrawals):
            if withdrawal.covers(version):
                return min(later.after for later in withdrawals[number:])
        return None

    def gaps(self, after: int, until: int) -> list[Gap]:
        """Return the gaps that overlap a range of sequence numbers."""
        return [gap for gap in self.manifest.gaps if gap.last > after and gap.first <= until]

    def stretches(self, after: int, until: int) -> Iterator[tuple[int, int]]:
        """Yield the parts of a range of versions that lost history does not affect, as pairs of sequence numbers."""
        for gap in self.gaps(0, until):
            if gap.first - 1 > after:
                yield after, gap.first - 1
            later = (checkpoint.sequence for checkpoint in self.manifest.checkpoints if checkpoint.sequence >= gap.last)
            after = max(after, min(later, default=until))
        if after < until:
            yield after, until

    def changes(
        self, after: int, until: int, ids: Sequence[str] | None = None, schema: pa.Schema = CHANGES
    ) -> pa.Table:
        """Return the change rows in a range of sequence numbers, in no order. `ids` must be sorted."""
        import pyarrow.compute as pc

        # A plot and its table ask for the same rows, and a year of them is in some fifty files.
        asked = after, until, len(schema), *(ids or ())
        if ids and (picked := self._picked.get(asked)) is not None:
            return picked
        files = self._files_of_changes(after, until)
        tables = in_parallel(lambda file: self._read(file, schema, ids), files, _FILES_AT_ONCE)
        table = pa.concat_tables([empty(schema), *tables])
        inside = pc.and_(pc.greater(table["sequence"], after), pc.less_equal(table["sequence"], until))
        table = table if pc.all(inside).as_py() else table.filter(inside)
        self._picked = {asked: table} if ids else {}
        return table

    def states(self, checkpoint: int, until: int) -> list[CodedFile]:
        """Return the file of a checkpoint and the files of the changes after it, to be read column by column.

        The checkpoint's rows have no `sequence`, and the last file may hold versions after `until`.
        """
        files = [point.offers for point in self.manifest.checkpoints if point.sequence == checkpoint]
        files += self._files_of_changes(checkpoint, until)
        read = partial(self._store.read_file, self.manifest.provider)
        return [CodedFile(data, CHANGES) for data in in_parallel(read, files, _FILES_AT_ONCE)]

    def _files_of_changes(self, after: int, until: int) -> list[File]:
        lost = self.manifest.is_lost
        files = [segment.changes for segment in self._segments(after, until) if not lost(segment.polls)]
        files += [entry.changes for entry in self.manifest.recent if after < entry.poll.sequence <= until]
        return [file for file in files if file and not lost(file)]

    def check_known(self, sequence: int) -> None:
        """Raise if this version cannot be rebuilt, because history is missing since the previous checkpoint."""
        start = max(
            (checkpoint.sequence for checkpoint in self.manifest.checkpoints if checkpoint.sequence <= sequence),
            default=0,
        )
        if sequence and self.polls(sequence - 1, sequence)[0].source == "lost":
            start = sequence - 1
        for gap in self.gaps(start, sequence) if start < sequence else ():
            later = [
                checkpoint.observed_at for checkpoint in self.manifest.checkpoints if checkpoint.sequence >= gap.last
            ]
            until = f" until after {iso(later[0])}" if later else ""
            raise GapError(f"{describe_gap(self.manifest.provider, gap)}, so its catalog is unknown from then{until}.")

    def checkpoint(self, until: int, ids: Sequence[str] | None = None) -> tuple[int, pa.Table]:
        """Return the sequence number and the offers of the latest checkpoint at or before a version.

        If there is no such checkpoint, return 0 and an empty table.
        """
        for checkpoint in reversed(self.manifest.checkpoints):
            if checkpoint.sequence <= until:
                return checkpoint.sequence, self._read(checkpoint.offers, OFFERS, ids)
        return 0, empty(OFFERS)

    def checks(self, sequence: int, parts: Sequence[str]) -> dict[str, PartCheck]:
        """Return when each of these parts had last been complete, as of a version."""
        checks: dict[str, PartCheck] = {}
        pending = set(parts)
        for poll in self.backwards(sequence):
            checks |= dict.fromkeys(pending.intersection(poll.parts), PartCheck(poll.observed_at))
            pending.difference_update(poll.parts)
            if not pending:
                break
        if gaps := self.gaps(0, sequence):  # Their polls' records may have been lost.
            checks |= dict.fromkeys(pending, PartCheck(gaps[0].start))
        return checks

    def _segments(self, after: int, until: int) -> list[Segment]:
        return [segment for segment in self.manifest.segments if segment.last > after and segment.first <= until]

    def _read(self, file: File, schema: pa.Schema, ids: Sequence[str] | None = None) -> pa.Table:
        return self._store.read_table(self.manifest.provider, file, schema, ids)

    def _polls_of(self, segment: Segment) -> list[PollRecord]:
        if segment not in self._polls:
            lost = self.manifest.is_lost(segment.polls)
            polls = _stand_ins(segment, self.manifest) if lost else poll_records(self._read(segment.polls, POLLS))
            if [poll.sequence for poll in polls] != list(range(segment.first, segment.last + 1)):
                provider = self.manifest.provider
                raise DamagedError(f"{provider}'s polls of {iso(segment.start)} do not fit its manifest.", provider)
            self._polls[segment] = polls
        return self._polls[segment]


def _stand_ins(segment: Segment, manifest: Manifest) -> list[PollRecord]:
    def stand_in(sequence: int) -> PollRecord:
        at = segment.end if sequence == segment.last else segment.start
        version = f"{sequence:08}-{at:%Y%m%dT%H%M%SZ}-000000"
        return PollRecord(sequence, version, "", "lost", at, at, (), {}, manifest.rates, {}, 0, 0)

    return [stand_in(sequence) for sequence in range(segment.first, segment.last + 1)]


def polls_table(polls: Sequence[PollRecord]) -> pa.Table:
    """Return poll records as a table."""
    texts = (*_JSON_COLUMNS, "parts", "feeds")
    rows = [vars(poll) | {name: json.dumps(getattr(poll, name), default=vars) for name in texts} for poll in polls]
    return pa.Table.from_pylist(rows, schema=POLLS)


def poll_records(table: pa.Table) -> list[PollRecord]:
    """Return the rows of a table as poll records."""
    columns = {name: table[name].to_pylist() for name in POLLS.names if name not in _TIME_COLUMNS}
    columns |= {name: list(map(from_ms, table[name].cast(pa.int64()).to_pylist())) for name in _TIME_COLUMNS}
    # A year has 8,760 polls, so a column is parsed at once, and the lists of parts, which repeat, once each.
    columns |= {name: json.loads(f"[{','.join(columns[name])}]") for name in _JSON_COLUMNS}
    for name, kind in (("parts", tuple[str, ...]), ("feeds", FeedReport | None)):
        decoded = {text: msgspec.json.decode(text or "null", type=kind) for text in set(columns[name])}
        columns[name] = list(map(decoded.get, columns[name]))
    return list(map(PollRecord, *(columns[field.name] for field in fields(PollRecord))))
