"""A scraper's view of one poll: its keys, its memory, its client, and the parts that it fills."""

import copy
import math
import time
from collections.abc import Callable, Iterable, Iterator, Mapping
from concurrent.futures import ThreadPoolExecutor
from contextlib import contextmanager
from dataclasses import dataclass, field
from datetime import datetime, timedelta
from functools import cached_property
from typing import Any, TypeVar

import pyarrow as pa
import pyarrow.compute as pc
from pydantic import BaseModel, ValidationError

from ..model.errors import CatalogError
from ..model.listing import Listing
from ..model.poll import ANY_PART, IMPORT_PART, Part, Skip, listings_of, listings_table
from ..model.redaction import REDACTED
from ..model.schema import OFFERS, empty
from ..model.versions import PartCheck
from .http import Api, Client, ScrapeError
from .provider import Provider
from .records import complaint

T = TypeVar("T")
R = TypeVar("R", bound=BaseModel)
Name = str | Callable[[Any], str] | None

SPARE_SECONDS = 40
_FEW_SKIPS = 2  # One record alone never fails a part.


@dataclass(frozen=True)
class Memory:
    """What the store remembers for a scraper, since runners keep nothing."""

    offers: pa.Table = field(default_factory=lambda: empty(OFFERS))
    parts: Mapping[str, PartCheck] = field(default_factory=dict)
    state: Mapping[str, Any] = field(default_factory=dict)


@dataclass(frozen=True)
class Want:
    """What a live query needs. A scraper may ask for less because of it, and need not."""

    min_gpus: float = 0
    max_gpus: float = math.inf
    tier: str | None = None

    def covers(self, gpu_count: float, tier: str | None = None) -> bool:
        return self.min_gpus <= gpu_count <= self.max_gpus and (None in (tier, self.tier) or tier == self.tier)


class _Reader:
    """Reads records one by one, and keeps count of those that it cannot use."""

    def __init__(self, name: str) -> None:
        self.name = name
        self.skipped: list[Skip] = []

    def skip(self, instance_name: str | None, reason: str) -> None:
        """Report a record that gives no offer. Known offers of that name (of any, if None) stay as they are."""
        self.skipped.append(Skip(self.name, reason, instance_name))

    def records(self, model: type[R], items: Iterable[Any], *, name: Name) -> list[R]:
        """The items that fit the model. A few misfits are skipped; mostly misfits mean a new shape, and fail.

        `name` is the key, or a function of the raw item, that gives its offers' `instance_name`.
        """
        records, misfits = [], []
        for item in items:
            try:
                records.append(model.model_validate(item))
            except ValidationError as error:
                misfits.append((_name_of(item, name), complaint(error)))
        if len(misfits) > len(records):
            raise ScrapeError(f"the reply's records have a new shape at {misfits[0][1]}")
        for instance_name, reason in misfits:
            self.skip(instance_name, reason)
        return records


def _name_of(item: Any, name: Name) -> str | None:
    try:
        found = name(item) if callable(name) else item[name]
    except (LookupError, TypeError, AttributeError, ValueError):
        return None
    return found if isinstance(found, str) and found else None


class OpenPart(_Reader):
    """A part being filled. Nothing in it counts unless its `with` block ends without an error."""

    def __init__(self, name: str, memory: Memory) -> None:
        super().__init__(name)
        self._memory = memory
        self._listings: list[Listing] = []
        self._unchanged = False
        # The provider's version of this part. It is stored with the offers, so it never runs ahead of them.
        self.stamp: str | None = None

    def add(self, *listings: Listing) -> None:
        self._listings += listings

    @cached_property
    def known(self) -> list[Listing]:
        """The offers that earlier polls left in this part, less the retired."""
        offers = self._memory.offers
        return listings_of(offers, pc.and_not(pc.equal(offers["part"], self.name), offers["retired"]))

    def known_as(self, instance_name: str) -> list[Listing]:
        """Those of `known` that have this name."""
        return self._known_by_name.get(instance_name, [])

    @cached_property
    def _known_by_name(self) -> dict[str, list[Listing]]:
        named: dict[str, list[Listing]] = {}
        for offer in self.known:
            named.setdefault(offer.instance_name, []).append(offer)
        return named

    def _check_skips(self) -> None:
        """Skips spare their offers, so a part made of little else would pass for checked while they all age."""
        if lost := {skip.instance_name for skip in self.skipped} - {each.instance_name for each in self._listings}:
            spared = sum(offer.instance_name in lost for offer in self.known)
            if len(lost) >= _FEW_SKIPS and (2 * spared > len(self.known) or not self._listings):
                raise ScrapeError(f"most of its records cannot be used: {self.skipped[0].reason}")

    def unchanged(self, stamp: str) -> bool:
        """Note the provider's stamp. If it is the last poll's, the part is confirmed with no rows: add none."""
        last = self._memory.parts.get(self.name)
        self.stamp = stamp
        self._unchanged = last is not None and last.stamp == stamp
        return self._unchanged


class Scrape(_Reader):
    """Handed to a provider's `scrape` function. Its own `skip` and `records` speak for every part."""

    def __init__(
        self,
        name: str,
        provider: Provider,
        client: Client,
        *,
        at: datetime,
        environment: Mapping[str, str],
        secrets: dict[str, str],
        memory: Memory,
        options: Mapping[str, Any],
        want: Want,
    ) -> None:
        super().__init__(ANY_PART)
        self.at = at  # The time of the poll. Scrapers never read the clock.
        self.options = options
        self.want = want
        self.state = copy.deepcopy(dict(memory.state))  # Small JSON of the scraper's own, saved even on failure.
        self.offline = client.offline  # A replay or the demo: no other client may be used.
        self._provider_name = name
        self._provider = provider
        self._client = client
        self._environment = environment
        self._secrets = secrets
        self._memory = memory
        self._complete: dict[str, tuple[Part, pa.Table]] = {}
        self._errors: dict[str, Exception] = {}
        self._notes: list[str] = []

    def key(self, name: str) -> str:
        """The value of a declared key, or "" for an optional one that is not set."""
        key = next(key for key in self._provider.keys if key.name == name)
        value = key.value(self._environment) or ""
        # What is neither a file's path nor its content goes into a header.
        if not (value.isascii() and value.isprintable()) and not value.startswith(("/", "~", ".", "{", "-----")):
            raise ScrapeError(f"{name} holds a character that no key has. Copy it again.")
        return value

    def secret(self, value: str) -> str:
        """Keep a value from a reply, such as an account's id, out of messages and recordings."""
        if not value.startswith(REDACTED):
            self._secrets.setdefault(value, f"{REDACTED}-{len(self._secrets):03}")
        return value

    def token(self, log_in: Callable[[], str]) -> str:
        """Get an access token. The login is never recorded, and a replay or the demo does without it."""
        if self.offline:
            return REDACTED
        exchanges, self._client.exchanges = self._client.exchanges, None
        try:
            return self.secret(log_in())
        finally:
            self._client.exchanges = exchanges

    def api(
        self, base: str, *, headers: Mapping[str, str] | None = None, params: Mapping[str, str] | None = None
    ) -> Api:
        return Api(self._client, base, headers or {}, params or {})

    def route(self, url: str) -> str:
        """Where a request for this URL must go, for a client other than ours."""
        return self._client.route(url)

    @contextmanager
    def part(self, name: str, *, stock_feed: bool | None = None) -> Iterator[OpenPart]:
        """Fill one part. An error inside fails that part alone, and the code after the block still runs."""
        part = OpenPart(name, self._memory)
        try:
            yield part
            part._check_skips()
            table = listings_table(self._provider_name, name, part._listings)
        except Exception as error:
            self._errors[name] = error
        else:
            feed = self._provider.reports_stock == "yes" if stock_feed is None else stock_feed
            self._complete[name] = Part(feed, part._unchanged, part.stamp), table
            self.skipped += part.skipped

    def each(self, work: Callable[[T], None], items: Iterable[T]) -> None:
        """Run `work` on each item, side by side within the provider's limits."""
        with ThreadPoolExecutor(self._provider.concurrency) as pool:
            list((map if self.offline else pool.map)(work, items))

    @property
    def known_parts(self) -> list[str]:
        """The parts that earlier polls completed. Complete one that no longer exists with no rows."""
        return [name for name in self._memory.parts if name != IMPORT_PART]

    def age(self, part: str) -> timedelta:
        """The time since a part was last complete: `timedelta.max` if never."""
        last = self._memory.parts.get(part)
        return self.at - last.checked_at if last else timedelta.max

    @property
    def has_spare_time(self) -> bool:
        """Whether to start on a part that can wait for the next poll. A first run should take a minute."""
        return time.monotonic() - self._client.pace.began < SPARE_SECONDS

    def note(self, text: str) -> None:
        """Tell the summary what this poll left out on purpose."""
        self._notes.append(text)


def describe(error: Exception) -> str:
    if isinstance(error, ValidationError):
        return f"the reply has a new shape at {complaint(error)}"
    return str(error) if isinstance(error, CatalogError) else f"{type(error).__name__} in the scraper: {error}"
