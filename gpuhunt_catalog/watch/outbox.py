"""What one watch remembers: what it has seen, and the messages that some address has yet to take.

A message is stored together with the sighting that caused it, and only then sent. So a kill loses nothing, and at
worst repeats a message, under the same id.
"""

import gzip
import json
import time
import uuid
import zlib
from collections.abc import Callable, Iterator, Sequence
from datetime import datetime, timedelta
from typing import Any

from ..model.errors import StoreError
from ..model.times import iso, to_ms
from ..model.words import count
from ..store.blobs import Blobs, ConflictError
from ..store.store import RACES, back_off
from ..threads import side_by_side
from .addresses import Address, SendError

State = dict[str, Any]
Message = dict[str, Any]  # A webhook's body, with "text".

KEPT_FOR = timedelta(days=7)  # By then the offers in a message are long gone.
_SECONDS_FOR_A_BACKLOG = 30


class Outbox:
    def __init__(self, blobs: Blobs, name: str, addresses: Sequence[Address]) -> None:
        self._blobs = blobs
        # What was only printed counts as told to no address that the watch gets later.
        self._key = f"watches/{name}.json.gz" if addresses else f"watches/{name}.printed.json.gz"
        self._addresses = addresses
        self._pending: list[dict[str, Any]] = []

    def record(self, look: Callable[[State], Message | None], now: datetime) -> Message | None:
        """`look` brings what was seen up to date, in place, and gives the message that this calls for."""
        message: Message | None = None

        def change(state: State) -> None:
            nonlocal message
            message = look(state["seen"])
            if message:
                message["id"] = uuid.uuid4().hex
                if self._addresses:
                    state["pending"].append({"at": to_ms(now), "taken by": [], "message": message})

        self._update(change)
        return message

    def deliver(self, now: datetime) -> list[str]:
        """Gives what went wrong."""
        troubles = [
            trouble for each in side_by_side(lambda to: list(self._send(to)), self._addresses) for trouble in each
        ]
        if self._pending:
            self._settle(None, None)  # An address may have been taken out of the configuration.
        if old := [each for each in self._pending if each["at"] < to_ms(now - KEPT_FOR)]:
            self._update(lambda state: state.update(pending=[each for each in state["pending"] if each not in old]))
            troubles.append(f"gave up {count(len(old), 'message')}, not taken in {KEPT_FOR.days} days")
        return troubles

    def _send(self, address: Address) -> Iterator[str]:
        """Oldest first. The address is checked even if nothing waits, so that a wrong one shows before it matters."""
        waiting = [each["message"] for each in self._pending if address.mark not in each["taken by"]]
        give_up, left, cause = time.monotonic() + _SECONDS_FOR_A_BACKLOG, len(waiting), ""
        try:
            address.url()
        except SendError as error:
            cause, waiting = str(error), []
        for message in waiting:
            try:
                if time.monotonic() > give_up:
                    raise SendError("it is slow")
                address.send(message)
            except SendError as error:
                cause = str(error)
                if not error.answered:
                    break
            else:
                self._settle(message["id"], address)
                left -= 1
        if cause:
            yield f"{address.label} failed: {cause}" + (
                f"; {count(left, 'message')} will be tried again" if left else ""
            )

    def _settle(self, message_id: str | None, taker: Address | None) -> None:
        """A message waits until each of today's addresses has taken it, so one that was mended still gets it."""
        marks = {address.mark for address in self._addresses}

        def change(state: State) -> None:
            for each in state["pending"]:
                if taker and each["message"]["id"] == message_id:
                    each["taken by"].append(taker.mark)
            state["pending"] = [each for each in state["pending"] if not marks.issubset(each["taken by"])]

        self._update(change)

    def _update(self, change: Callable[[State], None]) -> None:
        for attempt in range(RACES):
            blob = self._blobs.read(self._key)
            state = self._decode(blob.data) if blob else {"format": 1, "seen": {}, "pending": []}
            before = json.dumps(state)
            change(state)
            after = json.dumps(state, default=iso)
            try:
                if after != before:
                    self._blobs.swap(self._key, gzip.compress(after.encode(), 1), blob.etag if blob else None)
            except ConflictError:
                back_off(attempt)
            else:
                self._pending = json.loads(after)["pending"]
                return
        raise StoreError(f"Cannot write {self._blobs.url}/{self._key}: other writers won {RACES} times in a row.")

    def _decode(self, data: bytes) -> State:
        try:
            state: State = json.loads(gzip.decompress(data))
            if state["format"] == 1 and isinstance(state["seen"], dict) and isinstance(state["pending"], list):
                return state
        except (OSError, EOFError, zlib.error, ValueError, KeyError, TypeError):
            pass
        raise StoreError(
            f"{self._blobs.url}/{self._key} is damaged, or a later release's. If you delete it, the watch begins anew."
        )
