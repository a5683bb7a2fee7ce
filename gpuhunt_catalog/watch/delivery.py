"""This module tells one address whatever it has not been told yet."""

import hashlib
import time
from collections.abc import Callable, Iterator, Sequence
from contextlib import suppress
from typing import Any, Protocol

from ..model.errors import StoreError
from ..model.times import now, to_ms
from .addresses import Address, SendError
from .memory import State, WatchMemory

Message = dict[str, Any]  # A webhook's body. Its "text" is what a person is sent.

_MOST_SECONDS = 30  # This limits the sending in one run of a watch. The remaining messages follow in the next run.


class News(Protocol):
    """This protocol describes things to announce, such as matching offers or failing providers.

    Each thing has a key. The argument `seen` is the stored record of what one address has been told.
    """

    def untold(self, seen: State) -> list[str]:
        """Forget in `seen` what no longer holds, and return the keys of the items to tell, in order."""

    def batches(self, keys: Sequence[str], *, with_data: bool) -> Iterator[Sequence[str]]:
        """Split the items into messages. `with_data` is true for a webhook, which also gets the items' data."""

    def message(self, keys: Sequence[str], longest: int) -> Message:
        """Return the message for these items, with a text of at most `longest` characters."""

    def mark_told(self, keys: Sequence[str], seen: State) -> None:
        """Record in `seen` that the address has been told of these items."""


def take_untold(news: News, memory: WatchMemory, show: Callable[[str], None]) -> None:
    """Show the text of what is new, for the terminal or the log."""
    state = memory.load() or {"seen": {}}
    if keys := news.untold(state["seen"]):
        show(news.message(keys, 100_000)["text"])
        news.mark_told(keys, state["seen"])
    memory.save(state)


def deliver(news: News, address: Address, memory: WatchMemory) -> str | None:
    """Send the address what is new to it, and return what went wrong.

    A message is recorded after it was taken, so a kill loses nothing and at worst repeats a message under its id.
    """
    state = memory.load() or {"seen": {}}
    keys = news.untold(state["seen"])
    # Items that the address refused before go last, in their own messages, so that they delay nothing else.
    was_refused = set(state.get("refused", ()))
    state["refused"] = [key for key in keys if key in was_refused]
    groups = [key for key in keys if key not in was_refused], state["refused"]
    waiting = [batch for group in groups if group for batch in news.batches(group, with_data=address.is_webhook)]
    give_up, trouble = time.monotonic() + _MOST_SECONDS, None
    while waiting and time.monotonic() < give_up:
        batch = waiting.pop(0)
        try:
            address.send(news.message(batch, address.longest_text()) | {"id": _id_of(batch, address, state)})
        except SendError as error:
            if error.too_large and len(batch) > 1:
                waiting[:0] = batch[: len(batch) // 2], batch[len(batch) // 2 :]
                continue
            trouble = f"{address.label} failed: {error}. It will be tried again"
            if not error.refused:
                break
            state["refused"] = sorted({*state["refused"], *batch})
        else:
            news.mark_told(batch, state["seen"])
            state["last_sent"] = to_ms(now())
            with suppress(StoreError):  # The save after the loop reports the error.
                memory.save(state)
    memory.save(state)
    return trouble


def _id_of(keys: Sequence[str], address: Address, state: State) -> str:
    """Return an id for a message. A retry of the same message gets the same id, so that a receiver can drop repeats."""
    return hashlib.sha256(repr([address.mark, state.get("last_sent"), sorted(keys)]).encode()).hexdigest()[:32]


def first_that_fits(texts: Iterator[str], longest: int) -> str:
    """Return the first text that has at most `longest` characters. If none is that short, cut the last one."""
    text = ""
    for text in texts:
        if len(text) <= longest:
            break
    return text[:longest]
