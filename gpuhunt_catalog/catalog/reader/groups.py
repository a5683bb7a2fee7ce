"""This module groups offers, for `gpus`, `regions` and `query --group-by`."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass
from typing import Any

import numpy as np

from ...model.errors import UsageError, did_you_mean
from ...model.offer import Offer, model_label
from ...query.columns import Columns, Rows
from ...query.values import words
from .frame import View


def _model_name(offer: Offer) -> str:
    if not offer.gpu_count:
        return "no GPU"
    return model_label(offer.gpu_name, offer.gpu_variant, offer.gpu_memory, offer.gpu_count < 1)


def _texts(*names: str) -> Callable[[Columns], list[Any]]:
    return lambda columns: [columns.text(name).codes for name in names]


def _model(columns: Columns) -> list[Any]:
    sizes = [np.nan_to_num(columns.number("gpu_memory")), columns.number("gpu_count") < 1]
    return [*_texts("gpu_name", "gpu_variant")(columns), *sizes]


# Each key has a function for the columns that tell its groups apart, and a function for a group's name.
_KEYS: dict[str, tuple[Callable[[Columns], list[Any]], Callable[[Offer], str]]] = {
    "gpu": (_model, _model_name),
    "family": (_texts("gpu_name"), lambda offer: offer.gpu_name or "no GPU"),
    "provider": (_texts("provider"), lambda offer: offer.provider),
    # Two clouds may share a region's name.
    "region": (_texts("provider", "region"), lambda offer: f"{offer.provider} {offer.region or 'no region'}"),
    "country": (_texts("country"), lambda offer: offer.country or "unknown"),
}


@dataclass(frozen=True)
class Group:
    """A group is the offers that share the values of some keys."""

    name: str
    first: Offer
    offers: int
    in_stock: int
    stock_unknown: int
    members: Callable[[], list[Offer]]


def parse_keys(given: Sequence[str]) -> list[str]:
    """Return the keys that `--group-by` names, and refuse any other."""
    keys = [word.lower() for word in words(given, "thing to group by")]
    for key in keys:
        if key not in _KEYS:
            raise UsageError(f'Cannot group by "{key}".' + (did_you_mean(key, _KEYS) or f" Use {', '.join(_KEYS)}."))
    return keys


def grouped(view: View, rows: Rows, keys: Sequence[str]) -> list[Group]:
    """Return the groups of these rows, in the order of their first offers."""
    keys = parse_keys(keys)
    values = np.stack([column[rows] for key in keys for column in _KEYS[key][0](view.columns)], axis=1)
    _, firsts, numbers = np.unique(values, return_index=True, return_inverse=True, axis=0)
    numbers, order = numbers.ravel(), np.argsort(firsts)
    sizes, in_stock, unknown = (
        np.bincount(numbers, counted[rows]).astype(int).tolist()
        for counted in (np.ones(len(view.columns)), view.frame.in_stock, view.columns.is_null("stock_known"))
    )

    def members_of(number: int) -> Callable[[], list[Offer]]:
        return lambda: view.offers(rows[numbers == number])

    return [
        Group(", ".join(_KEYS[key][1](first) for key in keys), first, sizes[n], in_stock[n], unknown[n], members_of(n))
        for n, first in zip(order.tolist(), view.offers(rows[firsts[order]]), strict=True)
    ]
