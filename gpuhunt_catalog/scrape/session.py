"""This module defines `Scrape`, through which a scraper reads its keys, makes its requests and reports its offers."""

import copy
import math
import threading
import time
from collections.abc import Callable, Iterable, Iterator, Mapping, Sequence
from concurrent.futures import ThreadPoolExecutor
from contextlib import contextmanager
from dataclasses import dataclass, field
from datetime import datetime, timedelta
from functools import partial
from typing import Any, TypeVar

import pyarrow as pa
import pyarrow.compute as pc
from pydantic import ValidationError

from ..model.errors import CatalogError
from ..model.listing import Listing
from ..model.poll import ANY_PART, IMPORT_PART, Part
from ..model.redaction import REDACTED
from ..model.times import iso
from .extras import Kept, carried, is_due
from .fees import with_sources
from .http import Api, Client
from .parts import Memory, OpenPart, PartContents, RecordReader, check_skips, storable_rows
from .provider import Provider
from .records import complaint
from .replies import BadKeyError, HttpError, ScrapeError, Trouble
from .request_log import Call, RequestLog
from .secrets import Secrets
from .stamps import sealed

T = TypeVar("T")

SPARE_SECONDS = 40
# This flag is kept in the state, so that a recording holds it and a replay makes the same requests.
UNSAVED = "not to be saved"


@dataclass(frozen=True)
class Want:
    """This class says what a live query needs. A scraper may use it to ask for less, but does not have to."""

    min_gpus: float = 0
    max_gpus: float = math.inf
    tier: str | None = None

    def covers(self, gpu_count: float, tier: str | None = None) -> bool:
        """Return whether the query may need offers with this GPU count and tier."""
        return self.min_gpus <= gpu_count <= self.max_gpus and (None in (tier, self.tier) or tier == self.tier)


@dataclass(frozen=True)
class Failure:
    """A failure is the error that failed one part."""

    error: Exception
    request: str | None = None  # This names the request whose reply was being read.

    @property
    def trouble(self) -> Trouble:
        """Return the kind of failure. An unexpected exception counts as a changed reply."""
        return self.error.trouble if isinstance(self.error, ScrapeError) else "reply changed"

    @property
    def cause(self) -> str:
        """Return the failure's message, with the request named if its reply was at fault."""
        if isinstance(self.error, ValidationError):
            text = f"the reply has a new shape at {complaint(self.error)}"
        elif isinstance(self.error, CatalogError):
            text = str(self.error)
        else:
            text = f"{type(self.error).__name__} in the scraper: {self.error}"
        if self.request and self.trouble == "reply changed" and not text.startswith(("GET ", "POST ")):
            return f"{self.request}: {text}"
        return text


@dataclass
class Findings:
    """This class collects a poll's complete parts, failures and notes while the scraper runs."""

    complete: dict[str, tuple[Part, pa.Table]] = field(default_factory=dict)
    failures: dict[str, Failure] = field(default_factory=dict)
    notes: list[str] = field(default_factory=list)
    refused_key: str | None = None

    def fail(self, part: str, error: Exception, request_log: RequestLog) -> None:
        """Record that a part failed, and keep the reply that was being read."""
        request_log.blame_last()
        self.failures[part] = Failure(error, request_log.last.reply.label if request_log.last else None)


class Scrape(RecordReader):
    """A provider's `scrape` function is handed this object. Its own `skip` and `records` apply to every part."""

    def __init__(
        self,
        name: str,
        provider: Provider,
        client: Client,
        findings: Findings,
        *,
        at: datetime,
        environment: Mapping[str, str],
        secrets: Secrets,
        memory: Memory,
        options: Mapping[str, Any],
        want: Want,
    ) -> None:
        super().__init__(ANY_PART, client.request_log)
        self.at = at  # The time of the poll. Scrapers never read the clock.
        self.options = options
        self.want = want
        self.state = copy.deepcopy(dict(memory.state))  # This is the scraper's own small JSON, saved even on failure.
        self.saves_state = UNSAVED not in memory.state  # False in a live query, a dry run and `doctor`.
        self.offline = client.offline  # True in a replay or the demo, where no other client may be used.
        self._provider_name = name
        self._provider = provider
        self._client = client
        self._findings = findings
        self._environment = environment
        self._secrets = secrets
        self._memory = memory
        self._opened: set[str] = set()
        self._opening = threading.Lock()
        self._kept: list[Kept] = []

    def key(self, name: str) -> str:
        """Return the value of a declared key, or "" for an optional key that is not set."""
        key = next(key for key in self._provider.keys if key.name == name)
        value = key.value(self._environment) or ""
        # A value that is neither a file's path nor a file's content goes into a header, so it must be printable ASCII.
        if not (value.isascii() and value.isprintable()) and not value.startswith(("/", "~", ".", "{", "-----")):
            raise BadKeyError(f"{name} holds a character that no key has. Copy it again.")
        return value

    def secret(self, value: str) -> str:
        """Keep a value from a reply, such as an account's id, out of offers, messages and recordings."""
        self._secrets.add(value)
        return value

    def token(self, log_in: Callable[[], str]) -> str:
        """Get an access token. The login is never recorded, and a replay or the demo does without it."""
        if self.offline:
            return REDACTED
        requests = self._client.requests
        try:
            with self._request_log.paused():
                return self.secret(log_in())
        except ScrapeError as error:
            # OAuth answers a wrong key with a 400. An unreadable key file fails before any request is made.
            refused = error.status == 400 if isinstance(error, HttpError) else self._client.requests == requests
            if refused and error.trouble == "reply changed":
                error.trouble = "key refused"
            raise

    def api(
        self, base: str, *, headers: Mapping[str, str] | None = None, params: Mapping[str, str] | None = None
    ) -> Api:
        """Return an Api for calls under a base URL. The headers and parameters are sent only to that host."""
        return Api(self._client, base, headers or {}, params or {})

    def route(self, url: str) -> str:
        """Return where a request for this URL must go, for a scraper that uses a vendor's own client."""
        return self._client.route(url)

    def within_deadline(self, label: str, work: Callable[[], T]) -> T:
        """Run a call of a vendor's own client, and raise ScrapeError if the poll's deadline passes first."""
        return self._client.within_deadline(label, work)

    @contextmanager
    def part(self, name: str, *, stock_feed: bool | None = None) -> Iterator[OpenPart]:
        """Open one part of the poll for a `with` block to fill.

        An error inside the block fails only that part, and the code after the block still runs.
        """
        self._open(name)
        contents, seal = PartContents(), partial(sealed, scraper=self._provider.scrape)
        part = OpenPart(name, self._request_log, self._memory, contents, seal)
        try:
            yield part
            listings = self._completed(part, contents.listings)
            rows = self._secrets.without_echoes(part, storable_rows(self._provider_name, part, listings))
            check_skips(part, rows)
        except Exception as error:
            self._findings.fail(name, error, self._request_log)
        else:
            feed = self._provider.reports_stock == "yes" if stock_feed is None else stock_feed
            stamp = None if part.stamp is None else seal(part.stamp)
            self._findings.complete[name] = Part(feed, contents.unchanged, stamp), rows
            self.skipped += part.skipped

    def extra(
        self, what: str, fetch: Callable[[], T], *, columns: Sequence[str], part: str | None = None, daily: bool = False
    ) -> T | None:
        """Make an optional request that only fills some columns, such as fees, and return its result or None.

        The columns belong to one part, or to all the parts that end after this call. The result is None if the request
        fails, or if it is `daily` and not due. The scraper then leaves those columns None, and known offers keep their
        earlier values. A failure adds a note, and does not fail the poll.
        """
        fetched, name = self.state.setdefault("extras fetched", {}), f"{what} of {part}" if part else what
        failing_since = None
        # A live query does not know when the last fetch was, and should not wait for one.
        is_live = not self.saves_state and name not in fetched
        due = not is_live and (not daily or is_due(fetched.get(name), self.at))
        if due or self._lacks(columns, part):
            reading = self._request_log.last
            try:
                found = fetch()
            except Exception as error:
                self.note(f"could not fetch the {name}, and kept what was known ({Failure(error).cause})")
                failing_since = fetched.get(name, "")[:10] or None
            else:
                fetched[name] = iso(self.at)
                return found
            finally:
                self._request_log.last = reading  # A later error must not be blamed on the extra's reply.
        self._kept.append(Kept(columns, part, failing_since))
        return None

    def _lacks(self, columns: Sequence[str], part: str | None) -> bool:
        """Return whether these columns are null in every known offer, as happens after a poll by an older release."""
        offers = self._memory.offers.select(["part", *columns])
        if part:
            offers = offers.filter(pc.equal(offers["part"], part))
        return all(offers[column].null_count == len(offers) for column in columns)

    def _completed(self, part: OpenPart, listings: list[Listing]) -> list[Listing]:
        """Fill in the listings' fees and extras, from the API first, then from earlier polls, then from the table."""
        listings = list(map(with_sources, listings))
        if listings and (kept := [extra for extra in self._kept if extra.part in (None, part.name)]):
            listings = carried(listings, part.known, kept)
        return list(map(self._provider.fees.filled, listings)) if self._provider.fees else listings

    def _open(self, name: str) -> None:
        """Record that a part is open.

        Raise if it was opened before, since the second block would replace the first's offers.
        """
        with self._opening:
            if name in self._opened:
                error = ScrapeError(f'the scraper opened the part "{name}" twice. Fill a part in one `with` block.')
                self._request_log.last = None
                self._findings.fail(name, error, self._request_log)
                raise error
            self._opened.add(name)

    def each(self, work: Callable[[T], None], items: Iterable[T]) -> None:
        """Run `work` on each item, in parallel within the provider's limits."""
        failed_on: dict[int, Call | None] = {}

        def run(item: T) -> None:
            try:
                work(item)
            except Exception as error:
                failed_on[id(error)] = self._request_log.last
                raise

        try:
            with ThreadPoolExecutor(self._provider.concurrency) as pool:
                list((map if self.offline else pool.map)(run, items))
        except Exception as error:
            # The error is raised again in this thread, so its reply becomes this thread's latest.
            self._request_log.last = failed_on.get(id(error))
            raise

    @property
    def known_parts(self) -> list[str]:
        """Return the names of the parts that earlier polls completed.

        If such a part no longer exists at the provider, the scraper should complete it with no rows.
        """
        return [name for name in self._memory.parts if name != IMPORT_PART]

    def age(self, part: str) -> timedelta:
        """Return the time since a part was last complete, or `timedelta.max` if it never was."""
        last = self._memory.parts.get(part)
        return self.at - last.checked_at if last else timedelta.max

    @property
    def has_spare_time(self) -> bool:
        """Return whether the poll is still quick enough to fetch a part that could be left for the next poll."""
        return time.monotonic() - self._client.pace.began < SPARE_SECONDS

    def note(self, text: str) -> None:
        """Add a sentence to the poll's summary, such as one on what was left out on purpose."""
        self._findings.notes.append(text)

    def key_refused(self, text: str) -> None:
        """Note that an optional key was refused and the poll went on without it. `doctor` counts that as a fault."""
        self.note(text)
        self._findings.refused_key = text
