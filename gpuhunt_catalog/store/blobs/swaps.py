"""This module changes an object that other processes may be changing too, and retries after a conflict."""

import random
import time
from collections.abc import Callable
from typing import TypeVar

from ...model.errors import StoreError
from .base import Blob, Blobs, ConflictError

T = TypeVar("T")

MOST_ATTEMPTS = 40


class NameBusyError(ConflictError):
    """The store refused a write because another had just been made to that name. R2 and Google allow one a second."""


def until_no_conflict(what: str, attempt: Callable[[], T]) -> T:
    """Call `attempt` until it raises no ConflictError, and return its result. `what` names the object in an error."""
    import tenacity  # It imports asyncio, which would slow every query.

    def seconds_to_wait(state: tenacity.RetryCallState) -> float:
        if state.outcome and isinstance(state.outcome.exception(), NameBusyError):
            return 1 + random.uniform(0, min(state.attempt_number / 2, 5))
        return random.uniform(0, min(0.01 * 2**state.attempt_number, 1))

    retrying = tenacity.Retrying(
        retry=tenacity.retry_if_exception_type(ConflictError),
        stop=tenacity.stop_after_attempt(MOST_ATTEMPTS),
        wait=seconds_to_wait,
        sleep=pause,
    )
    try:
        return retrying(attempt)
    except tenacity.RetryError:
        raise StoreError(f"Cannot write {what}: other writers came first {MOST_ATTEMPTS} times in a row.") from None


def update(blobs: Blobs, key: str, change: Callable[[Blob | None], bytes | None]) -> None:
    """Replace an object with what `change` makes of it. If `change` returns None, the object stays as it is."""

    def attempt() -> None:
        blob = blobs.read(key)
        if (data := change(blob)) is not None:
            blobs.swap(key, data, blob.etag if blob else None)

    until_no_conflict(f"{blobs.url}/{key}", attempt)


def pause(seconds: float) -> None:
    """Wait between two attempts."""
    time.sleep(seconds)
