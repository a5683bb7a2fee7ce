"""This module holds one part of a poll while a scraper fills it, and sets aside what cannot be used."""

from collections.abc import Callable, Iterable, Mapping
from dataclasses import dataclass, field
from functools import cached_property
from typing import Any, TypeVar

import pyarrow as pa
import pyarrow.compute as pc
from pydantic import BaseModel, ValidationError

from ..model.listing import Listing
from ..model.poll import Skip, listings_of, listings_table
from ..model.schema import OFFERS, empty
from ..model.versions import PartCheck
from .records import complaint
from .replies import ScrapeError
from .request_log import RequestLog

R = TypeVar("R", bound=BaseModel)
Name = str | Callable[[Any], str] | None

_FEW_SKIPS = 2  # One record alone never fails a part.
_UNSTORABLE = (ValueError, TypeError, OverflowError, pa.ArrowException)


@dataclass(frozen=True)
class Memory:
    """This class holds what earlier polls left for a scraper: its offers, its parts' times and its state."""

    offers: pa.Table = field(default_factory=lambda: empty(OFFERS))
    parts: Mapping[str, PartCheck] = field(default_factory=dict)
    state: Mapping[str, Any] = field(default_factory=dict)


class RecordReader:
    """This class validates records one by one, and keeps a list of those that it cannot use."""

    def __init__(self, name: str, request_log: RequestLog) -> None:
        self.name = name
        self.skipped: list[Skip] = []
        self._request_log = request_log

    def skip(self, instance_name: str | None, reason: str) -> None:
        """Report a record that gives no offer. Known offers of that name (of any, if None) stay as they are."""
        # A name that is itself damaged could belong to any offer.
        named = isinstance(instance_name, str) and instance_name.isprintable()
        self.skipped.append(Skip(self.name, reason, instance_name if named else None))
        self._request_log.blame_last()

    def records(self, model: type[R], items: Iterable[Any], *, name: Name) -> list[R]:
        """Return the items that fit the model, and skip the rest. If most do not fit, raise ScrapeError.

        `name` is the key, or a function of the raw item, that gives its offers' `instance_name`.
        """
        records, invalid = [], []
        for item in items:
            try:
                records.append(model.model_validate(item))
            except ValidationError as error:
                invalid.append((item, error))
        if len(invalid) > len(records):
            raise ScrapeError(f"the reply's records have a new shape at {complaint(invalid[0][1], model)}")
        for item, failure in invalid:
            self.skip(_name_of(item, name), complaint(failure, model))
        return records


def _name_of(item: Any, name: Name) -> str | None:
    try:
        found = name(item) if callable(name) else item[name]
    except (LookupError, TypeError, AttributeError, ValueError):
        return None
    return found if isinstance(found, str) and found else None


@dataclass
class PartContents:
    """This class holds what a scraper has put into a part so far."""

    listings: list[Listing] = field(default_factory=list)
    unchanged: bool = False


class OpenPart(RecordReader):
    """A scraper fills an open part. Nothing in the part counts unless its `with` block ends without an error."""

    def __init__(
        self, name: str, request_log: RequestLog, memory: Memory, contents: PartContents, seal: Callable[[str], str]
    ) -> None:
        super().__init__(name, request_log)
        self._memory = memory
        self._contents = contents
        self._seal = seal
        # The stamp is the provider's version of this part. It is stored with the offers, so it is never newer than they
        # are.
        self.stamp: str | None = None

    def add(self, *listings: Listing) -> None:
        """Add listings to the part."""
        self._contents.listings += listings

    @cached_property
    def known(self) -> list[Listing]:
        """Return the offers that earlier polls left in this part, except the retired ones."""
        offers = self._memory.offers
        return listings_of(offers, pc.and_not(pc.equal(offers["part"], self.name), offers["retired"]))

    def known_as(self, instance_name: str) -> list[Listing]:
        """Return the known offers that have this instance name."""
        return self._known_by_name.get(instance_name, [])

    @cached_property
    def _known_by_name(self) -> dict[str, list[Listing]]:
        named: dict[str, list[Listing]] = {}
        for offer in self.known:
            named.setdefault(offer.instance_name, []).append(offer)
        return named

    def unchanged(self, stamp: str) -> bool:
        """Return whether the provider's version of this part, such as an ETag, is the same as at the last poll.

        If it is, the part's known offers are confirmed as they are, and the scraper must add no listings.
        """
        last = self._memory.parts.get(self.name)
        self.stamp = stamp
        self._contents.unchanged = last is not None and last.stamp == self._seal(stamp)
        return self._contents.unchanged


def storable_rows(provider: str, part: OpenPart, listings: list[Listing]) -> pa.Table:
    """Return the listings as a table, skipping any that cannot be stored, such as one with invalid Unicode."""
    try:
        return listings_table(provider, part.name, listings)
    except _UNSTORABLE:
        if len(listings) == 1:
            part.skip(listings[0].instance_name, "it holds broken text, or a value that is not a number")
            return listings_table(provider, part.name, [])
    # Splitting in halves finds one bad listing among many thousands in a few steps.
    halves = listings[: len(listings) // 2], listings[len(listings) // 2 :]
    return pa.concat_tables(storable_rows(provider, part, half) for half in halves)


def check_skips(part: OpenPart, rows: pa.Table) -> None:
    """Raise ScrapeError if most of a part's records were skipped.

    The offers of a skipped record stay as they are, so such a part would look checked while its offers grew old.
    """
    if not part.skipped:
        return
    lost = {skip.instance_name for skip in part.skipped} - set(rows["instance_name"].to_pylist())
    if len(lost) >= _FEW_SKIPS:
        spared = sum(offer.instance_name in lost for offer in part.known)
        if 2 * spared > len(part.known) or not len(rows):
            raise ScrapeError(f"most of its records cannot be used: {part.skipped[0].reason}")
