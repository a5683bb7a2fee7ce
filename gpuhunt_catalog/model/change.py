"""What a reader is told of one change to an offer."""

from dataclasses import dataclass
from datetime import datetime


@dataclass(frozen=True, slots=True)
class Change:
    """One thing that happened to an offer, with the offer as that left it."""

    observed_at: datetime
    change: str  # "added", "returned", "repriced", "in_stock", "sold_out", "changed" or "retired".
    id: str
    provider: str
    instance_name: str
    gpu_name: str | None
    gpu_variant: str | None
    gpu_count: float
    gpu_memory: float | None
    region: str | None
    zone: str | None
    tier: str | None
    spot: bool
    stock: str
    price: float  # USD an hour, at the exchange rate of that time.
    previous_price: float | None  # On "repriced".
    fields: str | None  # On "changed": which, separated by spaces.
    version: str
