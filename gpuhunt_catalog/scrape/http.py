"""This module is the HTTP client that all scrapers share. It applies limits, retries, and explains errors."""

import re
import ssl
from collections.abc import Callable, Iterator, Mapping
from dataclasses import dataclass, field
from email.utils import parsedate_to_datetime
from functools import cache
from typing import Any, TypeVar

import httpx
from tenacity import RetryCallState, Retrying, retry_if_exception_type, wait_random_exponential

from ..model.times import now
from ..threads import within
from .pacing import RateLimit
from .replies import GivenUpError, HttpError, NoReplyError, Reply, ScrapeError, ThrottledError, UnreachableError
from .request_log import Call, RequestLog

T = TypeVar("T")

MAX_REPLY_BYTES = 64 << 20
CONNECT_TIMEOUT = 4.0
ATTEMPTS = 4
BACKOFF = wait_random_exponential(multiplier=0.5, max=8)
_PASSING_STATUSES = {408, 425, 429, 500, 502, 503, 504, 520, 521, 522, 523, 524}


@cache
def _tls() -> ssl.SSLContext:
    return httpx.create_ssl_context()


class Client:
    """A client sends one poll's requests. With a `transport` they never reach a network, and are never delayed."""

    def __init__(
        self,
        pace: RateLimit,
        *,
        timeout: float,
        redact: Callable[[str], str],
        request_log: RequestLog,
        api_root: str = "",
        transport: httpx.BaseTransport | None = None,
    ) -> None:
        self.pace = pace
        self.offline = transport is not None
        self.request_log = request_log
        self.requests = 0
        self._timeout = timeout
        self._redact = redact
        self._root = "" if self.offline else api_root.rstrip("/")
        self._unreachable: dict[str, str] = {}
        self._reached: set[str] = set()
        self._client = httpx.Client(transport=transport, verify=True if self.offline else _tls())

    def close(self) -> None:
        """Close the client's connections."""
        self._client.close()

    def route(self, url: str) -> str:
        """Return the URL to which a request is really sent, which differs when CATALOG_API_ROOT is set."""
        if not self._root:
            return url
        # A next-page link may spell out the default port, which httpx drops.
        return f"{self._root}/{str(httpx.URL(url)).removeprefix('https://')}"

    @property
    def lost_a_host(self) -> bool:
        """Return whether any request, even one for an optional extra, gave up on a host as unreachable."""
        return bool(self._unreachable)

    def send(self, request: httpx.Request) -> Reply:
        """Send a request, retrying temporary failures, and return the successful reply or raise ScrapeError."""
        label = f"{request.method} {request.url.host}{request.url.path}"
        if request.url.scheme != "https":
            raise ScrapeError(f"{label}: only https addresses are followed")
        self.request_log.last = None
        retrying = Retrying(
            retry=retry_if_exception_type((UnreachableError, NoReplyError, HttpError)),
            wait=BACKOFF,
            stop=self._gives_up,
            reraise=True,
        )
        try:
            reply = retrying(self._attempt, request, label)
        except HttpError as error:
            self.request_log.add(Call(request, error.reply))
            raise
        except UnreachableError as error:
            if request.url.host not in self._reached:
                self._unreachable[request.url.host] = str(error)
            raise
        self.request_log.add(Call(request, reply))
        return reply

    def within_deadline(self, label: str, work: Callable[[], T]) -> T:
        """Return the result of `work`, or raise GivenUpError if the poll's deadline passes first."""
        if self.offline:
            return work()
        return within(
            self.pace.time_left(), work, GivenUpError(f"{label}: the poll's deadline passed during the reply")
        )

    def _gives_up(self, state: RetryCallState) -> bool:
        error = state.outcome.exception() if state.outcome else None
        if isinstance(error, HttpError) and (
            error.status not in _PASSING_STATUSES or _retry_after(error.reply) >= self.pace.time_left()
        ):
            return True
        # If no host has answered, the network is probably down, and the user should hear so within seconds.
        attempts = 2 if isinstance(error, UnreachableError) and not self._reached else ATTEMPTS
        return self.offline or state.attempt_number >= attempts or state.upcoming_sleep >= self.pace.time_left()

    def _attempt(self, request: httpx.Request, label: str) -> Reply:
        host = request.url.host
        if host in self._unreachable:
            raise GivenUpError(self._unreachable[host])
        if not self.offline and self.pace.time_left() <= 0:
            raise GivenUpError(f"{label}: the poll's deadline has passed")
        if not self.offline and not self.pace.wait_turn():
            raise ThrottledError(f"{label}: no turn left within the rate limit before the poll's deadline")
        self.requests += 1
        try:
            reply = self.within_deadline(label, lambda: self._exchange(request, label))
        except (httpx.ConnectError, httpx.ConnectTimeout, httpx.ProxyError) as error:
            through = " through CATALOG_API_ROOT" if self._root else ""
            raise UnreachableError(f"cannot connect to {host}{through}: {error}") from None
        except httpx.TimeoutException:
            raise NoReplyError(f"{label}: timed out") from None
        except httpx.RequestError as error:
            raise NoReplyError(f"{label}: {error}") from None
        self._reached.add(host)
        if 200 <= reply.status < 300:
            return reply
        if reply.status in _PASSING_STATUSES:
            self.pace.pause(_retry_after(reply))
        raise HttpError(f"{label}: HTTP {reply.status}{self._detail(reply)}", reply)

    def _exchange(self, request: httpx.Request, label: str) -> Reply:
        timeout = max(min(self._timeout, self.pace.time_left()), 0.1)
        with self._client.stream(
            request.method,
            self.route(str(request.url)),
            headers={"user-agent": "gpuhunt-catalog"} | {k: v for k, v in request.headers.items() if k != "host"},
            content=request.content,
            timeout=httpx.Timeout(timeout, connect=min(timeout, CONNECT_TIMEOUT)),
        ) as response:
            content = bytearray()
            for chunk in response.iter_bytes():
                content += chunk
                if len(content) > MAX_REPLY_BYTES:
                    raise ScrapeError(f"{label}: the reply is larger than {MAX_REPLY_BYTES >> 20} MB")
                if self.pace.time_left() <= 0:
                    raise GivenUpError(f"{label}: the poll's deadline passed during the reply")
            return Reply(label, response.status_code, response.headers, bytes(content))

    def _detail(self, reply: Reply) -> str:
        text = " ".join(self._redact(reply.content[:8192].decode(errors="replace")).split())
        wait = f", retry after {seconds:.0f} s" if (seconds := _retry_after(reply)) else ""
        return wait if not text or text.startswith("<") else f"{wait}: {text[:160]}"


def _retry_after(reply: Reply) -> float:
    """Return the seconds that a reply asks to wait. Azure's own header also ends in "retry-after"."""
    value = next((value for name, value in reply.headers.items() if name.endswith("retry-after")), "0")
    if re.fullmatch(r"\d+(\.\d+)?", value):
        return float(value)
    try:
        return max((parsedate_to_datetime(value) - now()).total_seconds(), 0)
    except (ValueError, TypeError):
        return 0


@dataclass(frozen=True)
class Api:
    """An Api makes calls under one base URL. Its headers and parameters may hold a key, so go only to that host."""

    _client: Client
    _base: str
    _headers: Mapping[str, str] = field(repr=False)
    _params: Mapping[str, str] = field(repr=False)

    def get(self, path: str = "", params: Mapping[str, Any] | None = None) -> Reply:
        """Send a GET. `path` is appended to the base, unless it is a whole URL, such as a next-page link."""
        return self._send("GET", path, params)

    def post(self, path: str = "", *, json: Any = None, form: Mapping[str, str] | None = None) -> Reply:
        """Send a POST with a JSON or form body. `path` is treated as in `get`."""
        return self._send("POST", path, None, json=json, data=form)

    def pages(
        self,
        path: str,
        params: Mapping[str, Any] | None = None,
        *,
        following: Callable[[Reply], str | Mapping[str, Any] | None],
        most: int = 50,
    ) -> Iterator[Reply]:
        """Yield each page of a list. Raise ScrapeError if a page repeats, or if there are more than `most`.

        `following` gives the next page's link, or the parameters that change for it, or None after the last.
        """
        query, asked = dict(params or {}), []
        while True:
            asked.append((path, query))
            reply = self.get(path, query)
            yield reply
            step = following(reply)
            if not step:
                return
            path, query = (step, {}) if isinstance(step, str) else (path, {**query, **step})
            if (path, query) in asked:
                raise ScrapeError(f"{reply.label}: the pages do not end")
            if len(asked) >= most:
                raise ScrapeError(f"{reply.label}: the list has more than {most} pages")

    def pause(self, seconds: float) -> None:
        """Hold back this provider's next request, where a reply says that the allowance is used up."""
        self._client.pace.pause(seconds)

    def _send(self, method: str, path: str, params: Mapping[str, Any] | None, **body: Any) -> Reply:
        url = httpx.URL(path if re.match(r"\w+://", path) else self._base + path)
        own = url.netloc == httpx.URL(self._base).netloc
        if query := {**(self._params if own else {}), **(params or {})}:
            url = url.copy_merge_params(query)
        return self._client.send(httpx.Request(method, url, headers=dict(self._headers) if own else {}, **body))
