"""Reading a provider's history, as its manifest leads to it."""

import json
from collections.abc import Iterator, Sequence
from dataclasses import fields
from datetime import datetime

import pyarrow as pa

from ..model.errors import NotFoundError, StoreError
from ..model.schema import CHANGES, OFFERS, POLLS, empty
from ..model.times import from_ms, iso
from ..model.versions import PartCheck, PollRecord
from ..threads import side_by_side
from .documents import File, Manifest, Segment
from .store import Store

_FILES_AT_ONCE = 4
_JSON_COLUMNS = ("failed", "rates", "changes")
_TIME_COLUMNS = ("observed_at", "published_at")


class History:
    def __init__(self, store: Store, manifest: Manifest) -> None:
        self._store = store
        self.manifest = manifest
        self._polls: dict[Segment, list[PollRecord]] = {}
        self._picked: dict[tuple[object, ...], pa.Table] = {}  # The last changes read for some ids.

    def polls(self, after: int = 0, until: int | None = None) -> list[PollRecord]:
        """The records of the versions in a range of sequences, oldest first."""
        until = self.manifest.sequence if until is None else until
        segments = side_by_side(self._polls_of, self._segments(after, until), _FILES_AT_ONCE)
        past = [poll for segment in segments for poll in segment]
        polls = [*past, *(entry.poll for entry in self.manifest.recent)]
        return [poll for poll in polls if after < poll.sequence <= until]

    def backwards(self, until: int | None = None) -> Iterator[PollRecord]:
        """Newest first, reading no further than the caller goes."""
        until = self.manifest.sequence if until is None else until
        yield from (entry.poll for entry in reversed(self.manifest.recent) if entry.poll.sequence <= until)
        for segment in reversed(self._segments(0, until)):
            yield from (poll for poll in reversed(self._polls_of(segment)) if poll.sequence <= until)

    def at(self, time: datetime) -> PollRecord | None:
        """The version that was current at a time, or None before the first."""
        later = [segment.first - 1 for segment in self.manifest.segments if segment.start > time]
        return next((poll for poll in self.backwards(min(later, default=None)) if poll.observed_at <= time), None)

    def find(self, version: str) -> PollRecord:
        """A version, by its name or its sequence number. Only the head's ancestors count."""
        number = version.partition("-")[0]
        if number.isdecimal() and len(number) < 12:
            for poll in self.polls(int(number) - 1, int(number)):
                if version in (poll.version, number):
                    return poll
        provider = self.manifest.provider
        raise NotFoundError(f'{provider} has no version "{version}". `catalog versions {provider}` lists them.')

    def changes(self, after: int, until: int, ids: Sequence[str] | None = None) -> pa.Table:
        """The change rows in a range of sequences, in no order. `ids` must be sorted."""
        import pyarrow.compute as pc

        # A plot and its table ask for the same rows, and a year of them is in some fifty files.
        asked = after, until, *(ids or ())
        if ids and (picked := self._picked.get(asked)) is not None:
            return picked
        files = [segment.changes for segment in self._segments(after, until)]
        files += [entry.changes for entry in self.manifest.recent if after < entry.poll.sequence <= until]
        tables = side_by_side(lambda file: self._read(file, CHANGES, ids), list(filter(None, files)), _FILES_AT_ONCE)
        table = pa.concat_tables([empty(CHANGES), *tables])
        inside = pc.and_(pc.greater(table["sequence"], after), pc.less_equal(table["sequence"], until))
        table = table if pc.all(inside).as_py() else table.filter(inside)
        self._picked = {asked: table} if ids else {}
        return table

    def checkpoint(self, until: int, ids: Sequence[str] | None = None) -> tuple[int, pa.Table]:
        """The latest whole catalog at or before a sequence, with its own. Before any, the empty one."""
        for checkpoint in reversed(self.manifest.checkpoints):
            if checkpoint.sequence <= until:
                return checkpoint.sequence, self._read(checkpoint.offers, OFFERS, ids)
        return 0, empty(OFFERS)

    def checks(self, sequence: int, parts: Sequence[str]) -> dict[str, PartCheck]:
        """When each of these parts had last been complete, as of a version."""
        checks: dict[str, PartCheck] = {}
        pending = set(parts)
        for poll in self.backwards(sequence):
            checks |= dict.fromkeys(pending.intersection(poll.parts), PartCheck(poll.observed_at))
            pending.difference_update(poll.parts)
            if not pending:
                break
        return checks

    def _segments(self, after: int, until: int) -> list[Segment]:
        return [segment for segment in self.manifest.segments if segment.last > after and segment.first <= until]

    def _read(self, file: File, schema: pa.Schema, ids: Sequence[str] | None = None) -> pa.Table:
        return self._store.read_table(self.manifest.provider, file, schema, ids)

    def _polls_of(self, segment: Segment) -> list[PollRecord]:
        if segment not in self._polls:
            polls = _records(self._read(segment.polls, POLLS))
            if [poll.sequence for poll in polls] != list(range(segment.first, segment.last + 1)):
                raise StoreError(f"{self.manifest.provider}'s polls of {iso(segment.start)} do not fit its manifest.")
            self._polls[segment] = polls
        return self._polls[segment]


def polls_table(polls: Sequence[PollRecord]) -> pa.Table:
    texts = (*_JSON_COLUMNS, "parts")
    rows = [vars(poll) | {name: json.dumps(getattr(poll, name)) for name in texts} for poll in polls]
    return pa.Table.from_pylist(rows, schema=POLLS)


def _records(table: pa.Table) -> list[PollRecord]:
    columns = {name: table[name].to_pylist() for name in POLLS.names if name not in _TIME_COLUMNS}
    columns |= {name: list(map(from_ms, table[name].cast(pa.int64()).to_pylist())) for name in _TIME_COLUMNS}
    # A year has 8,760 polls, so a column is parsed at once, and the lists of parts, which repeat, once each.
    columns |= {name: json.loads(f"[{','.join(columns[name])}]") for name in _JSON_COLUMNS}
    parts = {text: tuple(json.loads(text)) for text in set(columns["parts"])}
    columns["parts"] = [parts[text] for text in columns["parts"]]
    return list(map(PollRecord, *(columns[field.name] for field in fields(PollRecord))))
