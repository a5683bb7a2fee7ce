"""A host's past bid. It is for a whole order, which may hold several GPUs."""

from dataclasses import dataclass
from typing import Self

from pydantic import Field, model_validator

from gpuhunt_catalog.scrape import CamelRecord, Detail, Record

MOST_UNITS = 10_000  # Far above Akash's limits on an order's GPUs and replicas.


@dataclass(frozen=True)
class Bid:
    price: float  # USD an hour, for one GPU.
    made_at: str | None


class Units(Record):
    val: int = Field(ge=0, le=MOST_UNITS)


class Gpus(Record):
    units: Units


class Resources(Record):
    gpu: Gpus


class Service(Record):
    count: int = Field(ge=0, le=MOST_UNITS)  # Replicas, each with these resources.
    resources: Resources


class Order(Record):
    resources_offer: list[Service]

    @property
    def gpus(self) -> int:
        return sum(service.count * service.resources.gpu.units.val for service in self.resources_offer)

    @model_validator(mode="after")
    def _has_gpus(self) -> Self:
        if not self.gpus:
            raise ValueError("the order has no GPUs")
        return self


class BestBid(CamelRecord):
    hourly_price: float  # USD, for the whole order.
    datetime: Detail[str] = None
    data: Order

    def for_one_gpu(self) -> Bid:
        return Bid(self.hourly_price / self.data.gpus, self.datetime)
