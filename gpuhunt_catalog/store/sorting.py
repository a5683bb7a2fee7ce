"""This module sorts history by id, one range of ids at a time, so that a month of changes is never decoded at once."""

import math
from collections.abc import Iterator, Sequence
from itertools import pairwise
from typing import TypeAlias

import pyarrow as pa
import pyarrow.compute as pc

from .parquet import RangedFile

Source: TypeAlias = pa.Table | RangedFile

_ROWS_AT_ONCE = 1 << 15
_SAMPLES_PER_RANGE = 32
_AFTER_EVERY_ID = chr(0x10FFFF)


def sorted_by_id(sources: Sequence[Source], *later_keys: str) -> Iterator[pa.Table]:
    """Yield the rows of all the sources in order, as one or more tables. Equal rows keep the sources' order."""
    keys = [(name, "ascending") for name in ("id", *later_keys)]
    for low, high in pairwise(["", *_boundaries(sources), _AFTER_EVERY_ID]):
        if low:
            pa.default_memory_pool().release_unused()  # The allocator would keep what the earlier ranges have freed.
        tables = (source.around(low, high) if isinstance(source, RangedFile) else source for source in sources)
        rows = (
            table.filter(pc.and_(pc.greater_equal(table["id"], low), pc.less(table["id"], high))) for table in tables
        )
        yield pa.concat_tables(rows).sort_by(keys)


def _boundaries(sources: Sequence[Source]) -> list[str]:
    """Return ids that divide the rows about evenly. An id is a hash, so the largest source is typical of them all."""
    ranges = math.ceil(sum(map(len, sources)) / _ROWS_AT_ONCE)
    if ranges < 2:
        return []
    ids, samples = max(sources, key=len).column("id"), ranges * _SAMPLES_PER_RANGE
    sample = sorted(ids.take([number * len(ids) // samples for number in range(samples)]).to_pylist())
    return sorted(set(sample[_SAMPLES_PER_RANGE::_SAMPLES_PER_RANGE]))
