"""This module closes a connection whose client has stopped sending or reading, which uvicorn would leave open."""

import asyncio

from uvicorn.protocols.http.h11_impl import H11Protocol

# This is longer than the 60 s of most proxies, because a request is lost if the server closes just as it is sent.
KEEP_ALIVE_SECONDS = 75
PATIENCE_SECONDS = 10.0  # A client has this long to send its request, and to read any more of its reply.


class TimedConnection(H11Protocol):
    """This connection closes itself when its client stalls."""

    def connection_made(self, transport: asyncio.Transport) -> None:  # type: ignore[override]
        super().connection_made(transport)
        self._awaits_request = True  # False between a reply and the first byte of the next request.
        self._unread = 0
        self._timer = self.loop.call_later(PATIENCE_SECONDS, self._check)

    def data_received(self, data: bytes) -> None:
        if not self._awaits_request:
            self._awaits_request = True
            self._restart_timer()
        super().data_received(data)

    def on_response_complete(self) -> None:
        self._awaits_request = False
        super().on_response_complete()

    def connection_lost(self, exc: Exception | None) -> None:
        self._timer.cancel()
        super().connection_lost(exc)

    def _restart_timer(self) -> None:
        self._timer.cancel()
        self._timer = self.loop.call_later(PATIENCE_SECONDS, self._check)

    def _check(self) -> None:
        unread, unread_before = self.transport.get_write_buffer_size(), self._unread
        self._unread = unread
        is_answering = self.cycle is not None and not self.cycle.response_complete
        if 0 < unread_before <= unread or (self._awaits_request and not is_answering and not unread):
            self.transport.abort()
        else:
            self._restart_timer()
