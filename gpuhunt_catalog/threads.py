"""Running calls side by side."""

from collections.abc import Callable, Sequence
from typing import TypeVar

T = TypeVar("T")
R = TypeVar("R")


def side_by_side(work: Callable[[T], R], items: Sequence[T], most: int | None = None) -> list[R]:
    """The results, in order. An error or Ctrl-C drops the calls not yet begun, and waits for none."""
    if not items:
        return []
    from concurrent.futures import ThreadPoolExecutor  # It brings in logging, which a query does without.

    pool = ThreadPoolExecutor(most or len(items))
    try:
        return list(pool.map(work, items))
    finally:
        pool.shutdown(wait=False, cancel_futures=True)
