"""This module finds the least vCPUs, memory and disk that a run file asks of one offer."""

from collections.abc import Callable, Mapping
from types import SimpleNamespace
from typing import Any, cast

import pyarrow as pa

from ..model.offer import Offer
from ..model.schema import OFFERS
from ..model.volumes import Volume
from ..query.columns import Columns
from ..query.conditions import Filterable
from ..query.filters import Question
from ..query.ranges import match_range

# The filters that tell a file's alternatives apart by what an offer is, and the columns that they read.
_FILTERS = ("gpu", "provider", "cloud", "region", "instance", "spot")
_COLUMNS = (
    *("gpu_name", "gpu_variant", "gpu_vendor", "gpu_count", "gpu_memory"),
    *("provider", "cloud", "region", "zone", "country", "continent", "instance_name", "spot"),
)


def least_sizes(offer: Offer, filters: Mapping[str, Any], find_volume: Callable[[str], Volume]) -> dict[str, float]:
    """Return the smallest CPU, memory and disk among a run file's alternatives that this offer matches.

    If the offer matches none, return the smallest among all the alternatives.
    """
    choices = [{**filters, **choice} for choice in filters.get("any_of") or [{}]]
    if len(choices) > 1:
        choices = [choice for choice in choices if _fits(offer, choice, find_volume)] or choices
    least = {}
    for key in ("cpu", "memory", "disk"):
        ranges = [match_range(str(choice.get(key))) for choice in choices]
        if (low := min(found[0].low if found else 0 for found in ranges)) > 0:
            least[key] = low
    return least


def _fits(offer: Offer, filters: Mapping[str, Any], find_volume: Callable[[str], Volume]) -> bool:
    row = pa.table({name: pa.array([getattr(offer, name)], OFFERS.field(name).type) for name in _COLUMNS})
    question = Question({name: filters.get(name) for name in _FILTERS} | {"include_retired": True}, find_volume)
    return bool(question.takes(cast(Filterable, SimpleNamespace(columns=Columns([row]))))[0])
