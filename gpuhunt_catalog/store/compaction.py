"""Adding a version to a provider's history, and compacting the day or month before it."""

from dataclasses import dataclass, replace

import pyarrow as pa

from ..model.versions import PollRecord
from .documents import Checkpoint, Entry, File, Manifest, Segment
from .history import History, polls_table
from .store import DamagedError, Store


@dataclass(frozen=True)
class Extended:
    """The three history fields of a manifest."""

    checkpoints: tuple[Checkpoint, ...]
    segments: tuple[Segment, ...]
    recent: tuple[Entry, ...]


def extend(
    store: Store, provider: str, parent: Manifest | None, previous: pa.Table, poll: PollRecord, changes: pa.Table
) -> Extended:
    """Write a version's changes. A day's first version compacts the day before, and a month's the month."""

    def write(folder: str, table: pa.Table) -> File:
        return store.write_table(provider, f"history/{folder}", poll.version, table)

    def write_changes(table: pa.Table) -> File | None:
        # The sort is stable, so one offer's changes in one version keep their order.
        order = [("id", "ascending"), ("sequence", "ascending")]
        return write("changes", table.sort_by(order)) if len(table) else None

    entry = Entry(poll, write_changes(changes))
    if parent is None:
        return Extended((), (), (entry,))
    then, now = parent.observed_at, poll.observed_at
    if then.date() == now.date():
        return Extended(parent.checkpoints, parent.segments, (*parent.recent, entry))

    new_month = (then.year, then.month) != (now.year, now.month)
    kept = tuple(segment for segment in parent.segments if not new_month or segment.span == "month")
    after, history = kept[-1].last if kept else 0, History(store, parent)

    def with_checkpoint() -> tuple[Checkpoint, ...]:
        return (*parent.checkpoints, Checkpoint(parent.sequence, then, write("checkpoints", previous.sort_by("id"))))

    try:
        polls, past = history.polls(after), history.changes(after, parent.sequence)
    except DamagedError as error:
        # Today's offers must not wait for an old file. The checkpoint lets later versions be replayed without it.
        entry = replace(entry, poll=replace(poll, failed={**poll.failed, "history": f"not compacted: {error}"}))
        return Extended(with_checkpoint(), parent.segments, (*parent.recent, entry))
    segment = Segment(
        span="month" if new_month else "day",
        first=after + 1,
        last=parent.sequence,
        start=polls[0].observed_at,
        end=then,
        polls=write("polls", polls_table(polls)),
        changes=write_changes(past),
    )
    return Extended(with_checkpoint() if new_month else parent.checkpoints, (*kept, segment), (entry,))
