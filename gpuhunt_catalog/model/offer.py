"""This module defines an offer as a reader gets it, and the labels that describe an offer."""

import json
from collections.abc import Mapping
from dataclasses import dataclass, field
from datetime import datetime, timedelta
from functools import lru_cache
from typing import TYPE_CHECKING, Any, Literal, NoReturn

from .errors import UsageError
from .fees import FeeDetail
from .fit import Fit
from .listing import UNRENTABLE, Stock
from .odds import chance_of_return
from .times import iso, parse_duration

if TYPE_CHECKING:
    from .change import Change


class FrozenDict(dict[Any, Any]):
    """This mapping cannot be changed. It is a dict, so that it can be pickled and written as JSON."""

    def _refuse(self, *arguments: Any, **keywords: Any) -> NoReturn:
        raise TypeError("An offer cannot be changed.")

    __setitem__ = __delitem__ = __ior__ = clear = pop = popitem = setdefault = update = _refuse

    def __reduce__(self) -> tuple[Any, ...]:
        return FrozenDict, (dict(self),)


@dataclass(frozen=True, slots=True)
class Offer:
    """An offer is one thing that can be rented, at its whole price.

    None means unknown, and sizes are GB of 2^30 bytes.
    """

    id: str
    provider: str
    cloud: str | None  # The underlying cloud of a reseller's offer.
    instance_name: str
    native_key: str | None
    region: str | None
    zone: str | None
    country: str | None
    tier: str | None
    spot: bool
    price: float  # USD an hour.
    price_per_gpu: float | None
    native_price: float
    currency: str
    gpu_name: str | None
    gpu_variant: str | None
    gpu_vendor: str | None
    gpu_count: float
    gpu_memory: float | None  # This is the memory of one GPU or slice.
    cpu: float | None
    cpu_arch: str | None
    memory: float | None
    disk_size: float | None  # None means that the renter chooses the size at launch.
    network_volumes: bool | None
    shared_memory: bool | None
    flags: tuple[str, ...]
    provider_data: Mapping[str, Any] = field(hash=False)
    stock: Stock  # This is the stock as of `checked_at`.
    chance: float | None  # This is the chance of being in stock now.
    hours_in_stock: int | None  # This and `hours_observed` count hours of the last 7 days.
    hours_observed: int | None
    week: str | None  # The last 168 clock hours, oldest first: "y" in stock, "n" sold out, "." not observed.
    first_seen: datetime
    last_in_stock: datetime | None
    retired: bool
    checked_at: datetime
    stale: bool
    live: bool  # True if the provider confirmed the offer for this very query.
    version: str | None  # This is None only for a live offer of a provider that the store lacks.
    # The fields from here on are optional, because not every provider or stored file has them.
    machine_kind: str | None = None  # "vm", "container" or "bare_metal".
    continent: str | None = None  # This is set where the provider names a continent and no country.
    cuda_version: str | None = None  # This is the newest CUDA that a free host's driver runs, such as "12.10".
    stock_count: int | None = None  # This many machines are free.
    disk_price: float | None = None  # USD for a GB beyond `disk_size`, for 730 hours.
    volume_price: float | None = None  # USD for a GB of network volume, for 730 hours.
    egress_price: float | None = None  # USD for a GB out, in the first paid tier.
    ingress_price: float | None = None
    billing_step: float | None = None  # Seconds.
    fabric: str | None = None  # The network between machines: "infiniband", "efa", "roce", ...
    fabric_gbps: float | None = None
    # This maps months of commitment to USD an hour.
    terms: Mapping[int, float] | None = field(default=None, hash=False)
    interruption: str | None = None  # The provider's own band for how often a spot machine is taken back.
    fee_details: Mapping[str, FeeDetail] | None = field(default=None, hash=False)
    # These come from the reader's own configuration and reports.
    list_price: float | None = None  # The provider's public price in USD an hour, where `price` may be your own.
    reported: Literal["offer", "region", "cloud"] | None = None  # The scope of a report that counts it as sold out.
    fit: Fit | None = field(default=None, hash=False)  # How the question's `model` fits this machine.

    def to_json(self) -> str:
        """Return the offer as one JSON object, with the fields of `catalog query --format json`."""
        return json.dumps(record_of(self), default=iso)

    def chance_within(self, span: str | float | timedelta) -> float | None:
        """Return the chance of being in stock at some time within a span such as "6h".

        It is None if the stock is unknown.

        As in every duration, a bare number is seconds.
        """
        hours = parse_duration(span) / timedelta(hours=1)
        if not hours >= 0:
            raise UsageError(f'The span must be a duration above 0, such as 6h, not "{span}".')
        if self.chance is None or self.week is None:
            return None
        back = chance_of_return(self.week, hours)
        if self.stock == "in_stock":
            return round(self.chance + (1 - self.chance) * back, 4)
        return round(max(self.chance, back), 4)


def can_be_rented(offer: Offer) -> bool:
    """Return whether one such machine is on sale at all, whatever its stock."""
    return not offer.retired and UNRENTABLE.isdisjoint(offer.flags)


def record_of(offer: Offer) -> dict[str, Any]:
    """Return an offer's fields by name, as JSON and CSV have them."""
    return {name: getattr(offer, name) for name in offer.__dataclass_fields__}


@lru_cache(4096)
def terms_in_usd(stored: str | None, rate: float) -> FrozenDict | None:
    """Decode stored terms, and convert their prices to USD."""
    if stored is None:
        return None
    return FrozenDict({int(months): round(price * rate, 6) for months, price in json.loads(stored).items()})


@lru_cache(4096)
def details_in_usd(stored: str | None, rate: float) -> FrozenDict | None:
    """Decode stored fee details, and convert their prices to USD."""
    if stored is None:
        return None
    details = json.loads(stored)
    for detail in details.values():
        for key in detail.keys() & {"tiers", "up_to"}:
            detail[key] = tuple((bound, round(price * rate, 9)) for bound, price in detail[key])
        if "setup" in detail:
            detail["setup"] = round(detail["setup"] * rate, 9)
        if "sustained" in detail:
            detail["sustained"] = tuple(detail["sustained"])
    return FrozenDict({fee: FrozenDict(detail) for fee, detail in details.items()})


def model_label(name: str | None, variant: str | None, memory: float | None, share: bool = False) -> str:
    """Return a label such as `H100 SXM 80GB`."""
    return " ".join(filter(None, [name, variant, f"{memory:g}GB" if memory else None, "share" if share else None]))


def gpu_label(item: "Offer | Change") -> str:
    """Return a label such as `8x H100 SXM 80GB`."""
    if not item.gpu_count:
        return _one_line(f"CPU {item.instance_name}")
    count = f"{item.gpu_count:g}x" if item.gpu_count >= 1 else _share(item.gpu_count)
    return " ".join(
        filter(None, [count, item.gpu_name, item.gpu_variant, (item.gpu_memory and f"{item.gpu_memory:g}GB") or None])
    )


def place_label(item: "Offer | Change") -> str:
    """Return a label such as `runpod EU-RO-1 secure`."""
    words = [item.provider, item.zone or item.region, item.tier, "spot" if item.spot else None]
    return _one_line(" ".join(filter(None, words)))


def _one_line(text: str) -> str:
    """Remove line breaks from a provider's text, because labels go into messages."""
    return " ".join(text.split())


def _share(count: float) -> str:
    parts = round(1 / count)
    return f"1/{parts}" if abs(parts * count - 1) < 0.002 else f"{count:g}x"


def percent(chance: float) -> str:
    """Format a chance. It is never shown as 0% or 100%, because nothing is certain."""
    return "<1%" if chance < 0.01 else ">99%" if chance > 0.99 else f"{chance:.0%}"
