"""A scraper's dated table of fees and fabrics, for what its API does not tell."""

import tomllib
from collections.abc import Iterable, Sequence
from dataclasses import replace
from fnmatch import fnmatchcase
from functools import lru_cache
from pathlib import Path
from typing import Any

from pydantic import BaseModel, ConfigDict, NonNegativeFloat, PositiveFloat, ValidationError

from ..model.fees import API, FEE_COLUMNS, FeeDetail
from ..model.listing import Listing
from ..threads import lazy
from .records import complaint
from .replies import ScrapeError


class _Strict(BaseModel):
    model_config = ConfigDict(extra="forbid", frozen=True, defer_build=True, allow_inf_nan=False)


class _Entry(_Strict):
    source: str
    date: str
    instances: tuple[str, ...] = ("*",)  # Globs.


class _Fee(_Entry):
    regions: tuple[str, ...] = ()  # Those that the source speaks of. None: it names no region.
    estimate: str | None = None
    month_hours: PositiveFloat | None = None


class _Price(_Fee):
    price: NonNegativeFloat
    tiers: tuple[tuple[PositiveFloat, NonNegativeFloat], ...] = ()
    free: PositiveFloat | None = None
    most: PositiveFloat | None = None


class _Billing(_Fee):
    step: PositiveFloat
    minimum: PositiveFloat | None = None


class _Fabric(_Entry):
    kind: str
    gbps: PositiveFloat | None = None


class _Table(_Strict):
    currency: str = "USD"
    disk: tuple[_Price, ...] = ()
    volume: tuple[_Price, ...] = ()
    egress: tuple[_Price, ...] = ()
    ingress: tuple[_Price, ...] = ()
    billing: tuple[_Billing, ...] = ()
    fabric: tuple[_Fabric, ...] = ()


class FeeTable:
    """A TOML file, read when it is first needed. docs/adding-a-provider.md describes it."""

    def __init__(self, path: Path) -> None:
        self._path = path
        self._fees_of = lru_cache(4096)(self._look_up)

    @lazy
    def _table(self) -> _Table:
        try:
            return _Table.model_validate(tomllib.loads(self._path.read_text("utf-8-sig")))
        except ValidationError as error:
            raise ScrapeError(f"{self._path.name} is wrong at {complaint(error)}") from None
        except (OSError, ValueError) as error:
            raise ScrapeError(f"{self._path.name} cannot be read: {error}") from None

    def filled(self, listing: Listing) -> Listing:
        """With the table's figures where it has none of its own."""
        values: dict[str, Any] = {}
        details = dict(listing.fee_details or {})
        known = self._fees_of(listing.instance_name, listing.region, listing.currency.upper())
        for fee, (figure, detail) in known.items():
            if getattr(listing, FEE_COLUMNS[fee]) is None and not (
                fee == "volume" and listing.network_volumes is False
            ):
                values[FEE_COLUMNS[fee]] = figure
                details[fee] = detail | details.get(fee, FeeDetail())
        if listing.fabric is None and (fabrics := _for_instance(self._table.fabric, listing.instance_name)):
            values |= {"fabric": fabrics[0].kind, "fabric_gbps": fabrics[0].gbps}
        return replace(listing, **values, fee_details=details) if values else listing

    def _look_up(self, instance: str, region: str | None, currency: str) -> dict[str, tuple[float, FeeDetail]]:
        found: dict[str, tuple[float, FeeDetail]] = {}
        for fee in ("disk", "volume", "egress", "ingress", "billing"):
            if not (entries := _for_instance(getattr(self._table, fee), instance)):
                continue
            here = [each for each in entries if not each.regions or _named(region or "", each.regions)]
            entry = (here or entries)[0]
            detail = entry.model_dump(exclude={"instances", "regions", "price", "step"}, exclude_defaults=True)
            if not here:
                reasons = [f"known only for {entry.regions[0]}", entry.estimate]
                detail["estimate"] = "; ".join(filter(None, reasons))
            if fee == "billing":
                found[fee] = entry.step, detail
            # A price in another currency would move with the rate. Nothing is nothing in any.
            elif currency == self._table.currency or not (entry.price or entry.tiers):
                found[fee] = entry.price, detail
        return found


def _for_instance(entries: Sequence[Any], instance: str) -> list[Any]:
    return [entry for entry in entries if _named(instance, entry.instances)]


def _named(name: str, globs: Iterable[str]) -> bool:
    return any(fnmatchcase(name, glob) for glob in globs)


def with_sources(listing: Listing, source: FeeDetail = FeeDetail(source=API)) -> Listing:
    """Each figure that names no source of its own gets this one."""
    details = listing.fee_details or {}
    unnamed = [
        fee
        for fee, column in FEE_COLUMNS.items()
        if getattr(listing, column) not in (None, {}) and "source" not in details.get(fee, ())
    ]
    if not unnamed:
        return listing
    return replace(listing, fee_details={**details, **{fee: source | details.get(fee, FeeDetail()) for fee in unnamed}})
