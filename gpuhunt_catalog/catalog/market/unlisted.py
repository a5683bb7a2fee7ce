"""This module finds the times at which an offer was sold out without having a row to say so.

A stock feed lists only what is there. So before an offer's first sighting, and while it was retired, each complete
poll of its feed found it sold out. Without those times, the scarcest offers would look the most reliable.
"""

from collections import defaultdict
from collections.abc import Iterator, Sequence

import numpy as np
import pandas as pd

from ...model.times import to_ms
from ...model.versions import PollRecord
from ...query.columns import Columns, Rows
from .periods import Times, fresh_runs, overlaps


def unlisted_spans(
    columns: Columns,
    rows: Rows,
    listed: pd.DataFrame,
    polls: Sequence[PollRecord],
    fresh_for: int,
    window: tuple[int, int],
) -> Iterator[tuple[Rows, Times, Times]]:
    """Yield the spans in which these offers were sold out while their stock feed did not list them.

    Each item holds rows, starts and ends. `listed` has the spans in which the offers were listed.
    """
    feeds = [(to_ms(poll.observed_at), poll.feeds) for poll in polls if poll.feeds and poll.feeds.parts]
    if not feeds or not len(rows):
        return
    offers, start, end = _gaps(pd.Index(columns.text("id").take(rows)), listed, *window)
    rows, skipped = rows[offers], {name for _, feed in feeds for name in feed.skipped}
    alike = defaultdict(list)
    for number, (part, name) in enumerate(
        zip(*(columns.text(key).take(rows) for key in ("part", "instance_name")), strict=True)
    ):
        alike[part, name if name in skipped else None].append(number)
    for (part, name), numbers in alike.items():
        times = [at for at, feed in feeds if part in feed.parts and name not in feed.skipped]
        gap, _, starts, ends = overlaps(start[numbers], end[numbers], *fresh_runs(times, fresh_for))
        yield rows[numbers][gap], starts, ends


def _gaps(ids: pd.Index, listed: pd.DataFrame, since: int, until: int) -> tuple[Times, Times, Times]:
    """Return the number, the start and the end of each stretch in which one of these offers was not listed."""
    offer = ids.get_indexer(listed["id"].cat.categories)[listed["id"].cat.codes.to_numpy()]
    every, kept = np.arange(len(ids)), offer >= 0
    offer = np.append(every, offer[kept])
    # A gap begins where a listed span ends, and ends where the next one begins.
    start = np.append(np.full(len(ids), since), listed["end"].to_numpy()[kept])
    end = np.append(np.full(len(ids), until), listed["start"].to_numpy()[kept])
    start, end, offer = start[np.lexsort((start, offer))], end[np.lexsort((end, offer))], np.sort(offer)
    return offer[start < end], start[start < end], end[start < end]
