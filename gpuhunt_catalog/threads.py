"""This module runs calls in parallel, enforces time limits on them, and keeps objects safe across a fork."""

import os
import threading
import time
from collections.abc import Callable, Sequence
from concurrent.futures import Future, wait
from contextvars import copy_context
from typing import Any, Generic, TypeVar

T = TypeVar("T")
R = TypeVar("R")


def in_parallel(work: Callable[[T], R], items: Sequence[T], most: int | None = None) -> list[R]:
    """Run `work` on the items in at most `most` threads, and return the results in order.

    An error or Ctrl-C cancels the calls that have not begun, and does not wait for the others.
    """
    if not items:
        return []
    from concurrent.futures import ThreadPoolExecutor

    pool = ThreadPoolExecutor(most or len(items))
    try:
        # Each call runs in a copy of the caller's context, which holds the caller's deadline.
        futures = [pool.submit(copy_context().run, work, item) for item in items]
        return [future.result() for future in futures]
    finally:
        pool.shutdown(wait=False, cancel_futures=True)


def start(work: Callable[[], R]) -> Future[R]:
    """Start `work` on a daemon thread, so that a call that is abandoned does not keep the program from ending."""
    future: Future[R] = Future()

    def run() -> None:
        try:
            future.set_result(work())
        except BaseException as error:
            future.set_exception(error)

    threading.Thread(target=run, daemon=True, name="gpuhunt-catalog").start()
    return future


def within(seconds: float, work: Callable[[], R], late: Exception) -> R:
    """Return the result of `work`, or raise `late` when the time is up.

    A socket's timeout cannot do this, because every byte that arrives resets it.
    """
    if seconds <= 0:
        raise late
    future = start(work)
    if not wait([future], seconds).done:
        raise late
    return future.result()


def stop_on_signal() -> threading.Event:
    """Return an event that SIGTERM and Ctrl-C set. The main thread must wait for it with `wait_for`."""
    import signal

    stop = threading.Event()
    for number in (signal.SIGTERM, signal.SIGINT):
        signal.signal(number, lambda number, frame: stop.set())
    return stop


def wait_for(stop: threading.Event, seconds: float) -> bool:
    """Wait for an event, and return whether it was set within the time.

    The wait is in short sleeps, because Python runs a signal's handler only when the main thread is awake.
    """
    end = time.monotonic() + seconds
    while not stop.is_set() and (left := end - time.monotonic()) > 0:
        time.sleep(min(left, 0.1))
    return stop.is_set()


class PerProcess(Generic[T]):
    """This class makes a new client after a fork, since two processes on one socket would mix up their replies."""

    def __init__(self, make: Callable[[], T]) -> None:
        self._make = make
        self._clients = {os.getpid(): make()}

    def get(self) -> T:
        """Return this process's client, and make it first if there is none."""
        process = os.getpid()
        return self._clients.get(process) or self._clients.setdefault(process, self._make())


class lazy(Generic[T]):
    """This decorator computes an attribute once and keeps the value.

    `functools.cached_property` does the same under a lock, which a fork can leave held for ever in Python 3.11.
    """

    def __init__(self, compute: Callable[[Any], T]) -> None:
        self._compute = compute

    def __get__(self, instance: Any, owner: type | None = None) -> T:
        if instance is None:  # Tools such as `inspect` and `mock` read the attribute from the class.
            return self  # type: ignore[return-value]
        value: T = vars(instance).setdefault(self._compute.__name__, self._compute(instance))
        return value
