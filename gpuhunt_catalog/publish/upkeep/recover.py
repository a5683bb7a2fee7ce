"""This module rebuilds a head from a provider's tables, when the manifests that named them are lost.

Every table carries the name of the version that wrote it. Compacted versions have their poll records in a table.
The records of the last day were only in the manifests, so they are worked out from those versions' own tables.
"""

import hashlib
from collections import defaultdict
from collections.abc import Iterator, Mapping, Sequence
from contextlib import suppress
from dataclasses import dataclass, replace
from datetime import datetime, timedelta
from itertools import groupby

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc
import pyarrow.parquet as pq

from ...ledger.arrays import NEVER, among, distinct, mask, milliseconds, of_kind, same_rows
from ...ledger.changes import count_changes
from ...ledger.feed_week import week_of
from ...ledger.replay import replay
from ...model.errors import StoreError
from ...model.poll import IMPORT_PART
from ...model.schema import CHANGES, KINDS, OFFERS, POLLS, STATE, WEEK_HOURS, WRITER, empty
from ...model.staleness import in_the_future, stale_after
from ...model.times import HOUR_MS, from_ms, now, to_ms
from ...model.versions import MadeBy, PollRecord, sequence_of, time_of
from ...store.compaction import HistoryFiles, Writer
from ...store.documents import Checkpoint, DamagedError, Entry, File, Manifest, Status
from ...store.history import GapError, History, poll_records
from ...store.store import VERSIONED_KEY, Store, key_of


@dataclass(frozen=True)
class _Table:
    """This class describes a table that was found in a provider's folder."""

    folder: str  # The folder is one such as "offers/gpu" or "history/polls".
    version: str  # The version that wrote the table.
    file: File
    sequences: frozenset[int]  # The table has changes or poll records for these versions.


def table_writers(store: Store, provider: str, status: Status | None) -> list[str]:
    """Return the names of the versions that wrote a provider's tables.

    The list is empty if the only tables come from a first commit that was killed, since nothing was then lost.
    """
    keys = [key for key in store.blobs.list(key_of(provider, "").rstrip("/")) if key.endswith(".parquet")]
    versions = sorted({match[1] for match in map(VERSIONED_KEY.search, keys) if match})
    never_published = status and status.begun and not status.version
    return [] if never_published and all(sequence_of(name) == 1 for name in versions) else versions


def recover(
    store: Store, provider: str, base: Manifest | None, status: Status | None, rates: Mapping[str, float]
) -> Manifest | None:
    """Rebuild a manifest from the tables that were written after `base`. Return None if there are no such tables."""
    after = base.sequence if base else 0
    published = status.version if status else None
    if published and sequence_of(published) <= after:
        return None  # Any later table is from a commit that never finished.
    if not any(sequence_of(name) > after for name in table_writers(store, provider, status)):
        return None
    tables = [table for table in _intact_tables(store, provider) if not _was_withdrawn(table.version, base)]
    if published:
        tables = [table for table in tables if sequence_of(table.version) <= sequence_of(published)]
    if not any(sequence_of(table.version) > after for table in tables):
        return None
    return _Recovery(store, provider, base, tables, published).manifest(rates)


def _intact_tables(store: Store, provider: str) -> Iterator[_Table]:
    """Yield the tables whose content still matches the hash in their name, oldest first."""
    prefix = key_of(provider, "")
    listed = store.blobs.list(prefix.rstrip("/"))
    matches = [match for match in map(VERSIONED_KEY.search, listed) if match and match[0].endswith(".parquet")]
    for match in sorted(matches, key=lambda match: (int(match[2]), listed[match.string], match[1])):
        key, blob = match.string, store.blobs.read(match.string)
        if blob and key.endswith(f"-{(digest := hashlib.sha256(blob.data).hexdigest())[:12]}.parquet"):
            parquet, path = pq.ParquetFile(pa.BufferReader(blob.data)), key.removeprefix(prefix)
            has_sequences = "sequence" in parquet.schema.names
            sequences = parquet.read(["sequence"])["sequence"].unique().to_pylist() if has_sequences else ()
            file = File(path, digest, len(blob.data), parquet.metadata.num_rows)
            yield _Table(path.rpartition("/")[0], match[1], file, frozenset(sequences))


def _was_withdrawn(version: str, base: Manifest | None) -> bool:
    if in_the_future(time_of(version), now()):
        return True
    return base is not None and any(withdrawal.covers(version) for withdrawal in base.withdrawn)


class _Recovery:
    """This class puts a provider's history together again from its tables."""

    def __init__(
        self, store: Store, provider: str, base: Manifest | None, tables: Sequence[_Table], published: str | None
    ) -> None:
        self._store, self._provider, self._base, self._tables = store, provider, base, tables
        self._last = max(sequence_of(table.version) for table in tables)
        # The base's own segments stay as they are. Every later version is put into a new segment.
        self._first = base.segments[-1].last + 1 if base and base.segments else 1
        self._records = {
            poll.sequence: poll
            for table in tables
            if table.folder == "history/polls"
            for poll in poll_records(self._read(table, POLLS))
        }
        self._records |= {entry.poll.sequence: entry.poll for entry in base.recent} if base else {}
        self._names = _winners(tables) | {sequence: poll.version for sequence, poll in self._records.items()}
        if published and any(table.version == published for table in tables):
            self._names[sequence_of(published)] = published
        self._writer = Writer(store, provider, self._names[self._last])
        self._offer_files = self._latest_offer_files()
        self._offers = pa.concat_tables(
            [empty(OFFERS), *(store.read_table(provider, file, OFFERS) for file in self._offer_files.values())]
        )

    def manifest(self, known_rates: Mapping[str, float]) -> Manifest:
        polls = self._polls(known_rates)
        draft = self._manifest_of(polls, self._past(polls))
        history = History(self._store, draft)
        offers, files = self._offers, self._offer_files
        with suppress(DamagedError, GapError):
            replayed = replay(history, self._last)
            # The counters of stock must follow from the recovered records, in which a poll without tables has no
            # time. If anything else differs, the stored offers stand, and `Rebuild` reports the lost history.
            if _agrees(replayed, offers) and not same_rows(replayed, offers):
                offers, version = replayed, self._writer.version
                rows = {kind: of_kind(offers, kind) for kind in KINDS}
                files = {
                    kind: self._store.write_table(self._provider, f"offers/{kind}", version, table)
                    for kind, table in rows.items()
                    if len(table)
                }
        current = offers.filter(~mask(offers["retired"]))
        poll = replace(polls[-1], offers=len(current), in_stock=int(among(current["stock"], ["in_stock"]).sum()))
        feeds = distinct(offers["part"].filter(offers["stock_checked_at"].is_valid()))
        return replace(
            draft,
            offers=files,
            recent=(replace(draft.recent[0], poll=poll),),
            regions=distinct(offers["region"], offers["zone"]),
            gpus=distinct(offers["gpu_name"]),
            parts=history.checks(self._last, distinct(offers["part"])),
            feed_week=week_of(reversed(polls), feeds),
        )

    def _read(self, table: _Table, schema: pa.Schema) -> pa.Table:
        return self._store.read_table(self._provider, table.file, schema)

    def _is_from_ancestor(self, table: _Table) -> bool:
        return self._names.get(sequence_of(table.version)) == table.version

    def _latest_offer_files(self) -> dict[str, File]:
        ours = [table for table in self._tables if self._is_from_ancestor(table)]
        latest = {kind: table.file for table in ours for kind in KINDS if table.folder == f"offers/{kind}"}
        return {kind: latest[kind] for kind in KINDS if kind in latest}

    def _changes(self, first: int, last: int) -> pa.Table:
        """Return the change rows of a range of versions, each from the latest table that has that version."""
        holders = {
            sequence: table
            for table in self._tables
            if table.folder == "history/changes" and self._is_from_ancestor(table)
            for sequence in table.sequences
            if first <= sequence <= last
        }
        wanted = defaultdict(list)
        for sequence, table in holders.items():
            wanted[table].append(sequence)
        parts = [
            self._read(table, CHANGES).filter(pc.field("sequence").isin(sequences))
            for table, sequences in wanted.items()
        ]
        return pa.concat_tables([empty(CHANGES), *parts])

    def _polls(self, known_rates: Mapping[str, float]) -> list[PollRecord]:
        rates = self._rates(known_rates)
        polls: list[PollRecord] = []
        at = self._base.observed_at if self._base else min(time_of(table.version) for table in self._tables)
        for sequence in range(self._first, self._last + 1):
            poll = self._records.get(sequence) or self._inferred(sequence, at, polls[-1].rates if polls else {}, rates)
            polls.append(poll)
            at = poll.observed_at
        return polls

    def _rates(self, known_rates: Mapping[str, float]) -> dict[str, float]:
        """Return a rate for each currency of the offers: a recorded one, the configuration's, or another provider's."""
        rates = dict(known_rates)
        for poll in sorted(self._records.values(), key=lambda poll: poll.sequence):
            rates |= poll.rates
        needed = set(distinct(self._offers["currency"])) - {"USD"}
        index = self._store.index()
        for other in index.providers if index and needed - rates.keys() else ():
            with suppress(StoreError):
                head = self._store.head(other)
                rates = {**(head.manifest.rates if head else {}), **rates}
        if lacking := sorted(needed - rates.keys()):
            raise StoreError(
                f"The exchange rate of {lacking[0]} was lost with the manifests. Write it under [rates] in the "
                f"configuration, such as {lacking[0]} = 1.08, and repair again."
            )
        return {currency: rates[currency] for currency in needed}

    def _inferred(
        self, sequence: int, previous: datetime, last_rates: Mapping[str, float], rates: Mapping[str, float]
    ) -> PollRecord:
        """Work out a lost poll record from the version's tables. A version without tables gets a placeholder."""
        name, rates = self._names.get(sequence), {**rates, **last_rates}
        changes = self._changes(sequence, sequence)
        at = changes["observed_at"][0].as_py() if len(changes) else name and self._time_of(name)
        if not at:
            stand_in = f"{sequence:08}-{previous:%Y%m%dT%H%M%SZ}-000000"
            return PollRecord(sequence, stand_in, "", "lost", previous, previous, (), {}, rates, {}, 0, 0)
        at = max(from_ms(to_ms(at)), previous)
        confirmed = changes["part"].filter(changes["last_checked"].is_null())
        parts = tuple(sorted({*distinct(confirmed), *self._feeds_seen_at(at)}))
        name = name or f"{sequence:08}-{at:%Y%m%dT%H%M%SZ}-000000"
        source: MadeBy = "import" if parts == (IMPORT_PART,) else "poll"
        return PollRecord(sequence, name, "", source, at, at, parts, {}, rates, count_changes(changes), 0, 0)

    def _time_of(self, version: str) -> datetime:
        """Return a version's time. Its name has whole seconds, and its offers may have the milliseconds."""
        at = time_of(version)
        for table in self._tables:
            if table.version == version and table.folder.startswith("offers/"):
                checked = milliseconds(self._read(table, OFFERS)["stock_checked_at"]).max()
                at = max(at, from_ms(checked)) if checked != NEVER else at
        return at

    def _feeds_seen_at(self, at: datetime) -> set[str]:
        """Return the parts that told stock in the hour of a poll, according to the offers' weeks."""
        checked = milliseconds(self._offers["stock_checked_at"])
        since = np.flatnonzero(checked >= to_ms(at))
        weeks, parts = (self._offers[name].take(since).to_pylist() for name in ("week", "part"))
        hours_ago = (checked[since] // HOUR_MS - to_ms(at) // HOUR_MS).tolist()
        return {
            part
            for part, week, ago in zip(parts, weeks, hours_ago, strict=True)
            if ago < WEEK_HOURS and week[-1 - ago] != "."
        }

    def _past(self, polls: Sequence[PollRecord]) -> HistoryFiles:
        past = HistoryFiles.of(self._base) if self._base else HistoryFiles()
        segments = list(past.segments)
        for month, group in groupby(polls[:-1], lambda poll: f"{poll.observed_at:%Y-%m}"):
            month_polls = list(group)
            changes = self._writer.changes(self._changes(month_polls[0].sequence, month_polls[-1].sequence))
            is_over = month < f"{polls[-1].observed_at:%Y-%m}"
            segments.append(self._writer.segment("month" if is_over else "day", month_polls, changes))
        # A poll's checkpoint is the catalog of its parent. A repair's may be of any version, and is left out.
        by_sequence = {poll.sequence: poll for poll in polls}
        checkpoints = {checkpoint.sequence: checkpoint for checkpoint in past.checkpoints}
        for table in self._tables:
            writer, parent = (by_sequence.get(sequence_of(table.version) - back) for back in (0, 1))
            is_checkpoint = table.folder == "history/checkpoints" and self._is_from_ancestor(table)
            if is_checkpoint and writer and parent and writer.source != "repair":
                checkpoints.setdefault(parent.sequence, Checkpoint(parent.sequence, parent.observed_at, table.file))
        return replace(
            past,
            segments=tuple(segments),
            recent=(Entry(polls[-1], self._writer.changes(self._changes(self._last, self._last))),),
            checkpoints=tuple(checkpoints[sequence] for sequence in sorted(checkpoints)),
            gaps=tuple(gap if gap.last < self._first else replace(gap, files=()) for gap in past.gaps),
        )

    def _manifest_of(self, polls: Sequence[PollRecord], past: HistoryFiles) -> Manifest:
        base, index, last = self._base, self._store.index(), polls[-1]
        has_stock = not among(self._offers["stock"], ["unknown"]).all()
        changed = [poll.observed_at for poll in polls if poll.changes]
        return Manifest(
            provider=self._provider,
            version=last.version,
            sequence=last.sequence,
            parent=polls[-2].version if len(polls) > 1 else None,
            observed_at=last.observed_at,
            changed_at=max(changed, default=base.changed_at if base else last.observed_at),
            stale_after=base.stale_after if base else stale_after(has_stock, timedelta(0)).total_seconds(),
            polled=distinct(self._offers["part"]) != (IMPORT_PART,),
            sample=bool(index and index.sample),
            rates=last.rates,
            parts={},
            regions=(),
            gpus=(),
            drifts=base.drifts if base else (),
            offers={},
            min_writer=WRITER,
            **vars(past),
        )


def _winners(tables: Sequence[_Table]) -> dict[int, str]:
    """Return the name of the version that was published under each sequence number, judging by the tables' names.

    Two versions can share a number. If the first was killed, the later one was published. If one lost a race, it
    published the same poll again under the next number, and so it is not the winner.
    """
    names = dict.fromkeys(table.version for table in tables)
    polls = {(sequence_of(name), time_of(name)) for name in names}
    lost_a_race = {name for name in names if (sequence_of(name) + 1, time_of(name)) in polls}
    return {sequence_of(name): name for name in sorted(names, key=lambda name: name not in lost_a_race)}


def _agrees(replayed: pa.Table, stored: pa.Table) -> bool:
    """Return whether each stored offer is as the replay has it. A lost table of offers leaves fewer to compare."""
    replayed = replayed.filter(among(replayed["id"], stored["id"].to_pylist()))
    return same_rows(replayed.select(STATE.names), stored.select(STATE.names))
