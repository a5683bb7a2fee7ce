"""The replies to UpCloud's four calls."""

from typing import Any, Literal

from pydantic import ConfigDict, Field, NonNegativeFloat, NonNegativeInt, PositiveFloat

from gpuhunt_catalog.scrape import Detail, Record


class Zone(Record):
    id: str
    public: Literal["yes", "no"]


class Zones(Record):
    zone: list[Zone] = Field(min_length=1)


class ZoneReply(Record):
    zones: Zones


class Plan(Record):
    name: str
    current_offering: str = "yes"
    gpu_amount: NonNegativeInt | None = None
    gpu_model: str | None = None
    core_number: Detail[float] = None
    memory_amount: Detail[float] = None  # MiB.
    storage_size: Detail[float] = None  # GB. 0: the disk is chosen at launch, and billed on top.

    @property
    def has_gpus(self) -> bool:
        return self.name.startswith("GPU-") or bool(self.gpu_amount)

    @property
    def spot(self) -> bool:
        return self.name.startswith("GPU-SPOT-")


class Plans(Record):
    plan: list[Any] = Field(min_length=1)


class PlanReply(Record):
    plans: Plans


class Item(Record):
    amount: PositiveFloat  # The units that the price is for.
    price: NonNegativeFloat  # Cents: for an hour, or for traffic.


class ZonePrices(Record):
    """Every key but `name` is an item's."""

    model_config = ConfigDict(extra="allow")
    __pydantic_extra__: dict[str, Detail[Item]]

    name: str

    def has(self, item: str) -> bool:
        return item in self.__pydantic_extra__

    def price_of(self, item: str) -> float | None:
        """Of one unit, in whole units of the currency."""
        found = self.__pydantic_extra__.get(item)
        return found.price / found.amount / 100 if found else None


class Prices(Record):
    currency: str = Field(pattern="^[A-Za-z]{3}$")  # The account's.
    zone: list[ZonePrices] = Field(min_length=1)


class PriceReply(Record):
    prices: Prices


class Free(Record):
    amount: NonNegativeInt  # It is not known whether this counts servers or GPUs, so it is no stock count.


class Devices(Record):
    gpu_plans: dict[str, Free] | None = None
