"""`query --group-by`: the first offer of each group, with how many there are."""

from collections.abc import Callable, Iterable, Sequence
from dataclasses import dataclass

from ..model.errors import UsageError, did_you_mean
from ..model.offer import Offer, model_label
from ..query.values import words


def _model(offer: Offer) -> str:
    if not offer.gpu_count:
        return "no GPU"
    return model_label(offer.gpu_name, offer.gpu_variant, offer.gpu_memory, offer.gpu_count < 1)


KEYS: dict[str, Callable[[Offer], str]] = {
    "gpu": _model,
    "provider": lambda offer: offer.provider,
    "region": lambda offer: f"{offer.provider} {offer.region or 'no region'}",  # Two clouds may share a name.
    "country": lambda offer: offer.country or "unknown",
}


@dataclass
class Group:
    name: str
    first: Offer
    offers: int = 0
    in_stock: int | None = None  # None: the stock of none is known.

    @property
    def counts(self) -> str:
        return f"{self.offers:,}" + ("" if self.in_stock is None else f", {self.in_stock:,} in stock")


def parse_keys(given: Sequence[str]) -> list[str]:
    keys = [word.lower() for word in words(given, "thing to group by")]
    for key in keys:
        if key not in KEYS:
            raise UsageError(f'Cannot group by "{key}".' + (did_you_mean(key, KEYS) or f" Use {', '.join(KEYS)}."))
    return keys


def grouped(offers: Iterable[Offer], keys: Sequence[str]) -> list[Group]:
    """In the order of their first offers."""
    groups: dict[str, Group] = {}
    for offer in offers:
        name = ", ".join(KEYS[key](offer) for key in keys)
        group = groups.setdefault(name, Group(name, offer))
        group.offers += 1
        if offer.stock != "unknown":
            group.in_stock = (group.in_stock or 0) + (offer.stock == "in_stock")
    return list(groups.values())
