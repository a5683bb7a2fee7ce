"""This module sums up what can be rented, by GPU model and by data center. The best price comes first."""

from collections.abc import Iterable, Sequence
from typing import Any

import pandas as pd

from ...model.gpu_speed import speeds_of
from ..reader.groups import Group
from ..reader.results import Offers

_GPU_COLUMNS = (
    *("gpu_name", "gpu_variant", "gpu_memory", "share", "gpu_vendor", "price_per_gpu", "provider", "region", "tier"),
    *("spot", "stock", "offers", "in_stock", "stock_unknown", "tflops", "bandwidth", "id", "stale"),
)
_REGION_COLUMNS = (
    *("provider", "region", "country", "network_volumes", "gpu_name", "price_per_gpu", "offers", "in_stock"),
    *("stock_unknown", "chance", "hours_in_stock", "hours_observed", "spot", "id", "stale"),
)
_TYPES = {"network_volumes": "boolean", "hours_in_stock": "Int64", "hours_observed": "Int64"} | dict.fromkeys(
    ("gpu_memory", "price_per_gpu", "chance", "tflops", "bandwidth"), "float64"
)


def gpus(offers: Offers) -> pd.DataFrame:
    """Return a row for each GPU model, with its best offer."""

    def details(group: Group) -> dict[str, Any]:
        offer, is_slice = group.first, group.first.gpu_count < 1
        # An offer that names no variant may be any, so the slowest counts.
        card = None if is_slice else next(iter(speeds_of(offer.gpu_name, offer.gpu_variant, offer.gpu_memory)), None)
        return {"share": is_slice, "tflops": card and card.tflops, "bandwidth": card and card.bandwidth}

    groups = [group for group in offers.groups(["gpu"]) if group.first.gpu_count]
    return _frame(offers, _GPU_COLUMNS, ((group, details(group)) for group in groups))


def regions(offers: Offers) -> pd.DataFrame:
    """Return a row for each GPU family in each region, with its best offer and the week in which any was in stock."""

    def details(group: Group) -> dict[str, Any]:
        has_stock = group.stock_unknown < group.offers
        members = group.members() if has_stock or group.first.network_volumes is not True else [group.first]
        hours = [max(marks) for marks in zip(*(offer.week for offer in members if offer.week), strict=True)]
        return {
            "network_volumes": max((o.network_volumes for o in members if o.network_volumes is not None), default=None),
            "chance": max((offer.chance for offer in members if offer.chance is not None), default=None),
            "hours_in_stock": hours.count("y") if hours else None,
            "hours_observed": len(hours) - hours.count(".") if hours else None,
        }

    groups = [group for group in offers.groups(["region", "family"]) if group.first.gpu_count and group.first.region]
    return _frame(offers, _REGION_COLUMNS, ((group, details(group)) for group in groups))


def _frame(offers: Offers, columns: Sequence[str], groups: Iterable[tuple[Group, dict[str, Any]]]) -> pd.DataFrame:
    """Return a DataFrame with a row for each group.

    A value comes from the group's details if they have it, or else from its counts, or else from its first offer.
    """
    rows = [
        [own[name] if name in own else getattr(group.first, name) for name in columns]
        for own, group in ((vars(group) | details, group) for group, details in groups)
    ]
    frame = pd.DataFrame(rows, columns=list(columns)).astype({name: _TYPES[name] for name in columns if name in _TYPES})
    frame.attrs = {
        "errors": {name: source.error for name, source in offers.sources.items() if source.error},
        "notes": offers.notes(),
        "explanation": "" if offers else offers.explain(),
    }
    return frame
