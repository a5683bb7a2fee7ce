"""Running calls side by side, and giving up on one."""

import threading
from collections.abc import Callable, Sequence
from concurrent.futures import Future, wait
from typing import TypeVar

T = TypeVar("T")
R = TypeVar("R")


def side_by_side(work: Callable[[T], R], items: Sequence[T], most: int | None = None) -> list[R]:
    """The results, in order. An error or Ctrl-C drops the calls not yet begun, and waits for none."""
    if not items:
        return []
    from concurrent.futures import ThreadPoolExecutor

    pool = ThreadPoolExecutor(most or len(items))
    try:
        return list(pool.map(work, items))
    finally:
        pool.shutdown(wait=False, cancel_futures=True)


def start(work: Callable[[], R]) -> Future[R]:
    """On a thread that does not keep the program from ending, so that it can be left to end by itself."""
    future: Future[R] = Future()

    def run() -> None:
        try:
            future.set_result(work())
        except BaseException as error:
            future.set_exception(error)

    threading.Thread(target=run, daemon=True, name="gpuhunt-catalog").start()
    return future


def within(seconds: float, work: Callable[[], R], late: Exception) -> R:
    """Raises `late` when the time is up. A socket's timeout cannot do that: each byte that drips in resets it."""
    if seconds <= 0:
        raise late
    future = start(work)
    if not wait([future], seconds).done:
        raise late
    return future.result()
