"""This module keeps a poll's requests and replies for a recording."""

import threading
from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import dataclass

import httpx

from .replies import Reply


@dataclass(frozen=True, eq=False)
class Call:
    """A call is one request with its reply."""

    request: httpx.Request
    reply: Reply


class RequestLog:
    """The log keeps up to `limit` bytes of replies, and as many bytes again of replies that caused a failure."""

    def __init__(self, limit: float) -> None:
        self.calls: list[Call] = []
        self._room = self._room_for_failures = limit
        self._thread = threading.local()

    @property
    def last(self) -> Call | None:
        """Return this thread's latest call. An error in a scraper is nearly always about that call's reply."""
        return getattr(self._thread, "last", None)

    @last.setter
    def last(self, call: Call | None) -> None:
        """Set this thread's latest call."""
        self._thread.last = call

    def add(self, call: Call) -> None:
        """Make the call this thread's latest, and keep it if there is room. Do nothing while the log is paused."""
        if getattr(self._thread, "paused", False):
            return
        self.last = call
        if len(call.reply.content) <= self._room:
            self._room -= len(call.reply.content)
            self.calls.append(call)

    def blame_last(self) -> None:
        """Keep this thread's latest request and reply as the cause of a failure, even if the log is full."""
        call = self.last
        if call and call not in self.calls and len(call.reply.content) <= self._room_for_failures:
            self._room_for_failures -= len(call.reply.content)
            self.calls.append(call)

    @contextmanager
    def paused(self) -> Iterator[None]:
        """Log none of this thread's calls within the block, so that a login is never recorded."""
        self._thread.paused, self.last = True, None
        try:
            yield
        finally:
            self._thread.paused = False
