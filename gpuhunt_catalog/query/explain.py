"""This module says how the filters led to a result, and which offers nearly matched."""

from collections.abc import Callable, Sequence
from functools import reduce

import numpy as np

from ..model.offer import Offer, gpu_label, percent, place_label
from ..model.words import count
from .columns import Mask, Rows
from .conditions import Condition, Filterable
from .filters import Question

_MISSES_EACH = 2


def reading(question: Question) -> str:
    """Return a sentence on how `--gpu` was read, because dstack and SkyPilot read `A100` differently."""
    return "Read --gpu as: " + "; or ".join(choice.describe() for choice in question.gpus) + "."


def explain(
    view: Filterable, question: Question, order: Rows, offers_at: Callable[[Rows], Sequence[Offer]]
) -> list[str]:
    """Return lines on what each filter removed, and for an empty result on the nearest misses."""
    masks = [condition.test(view) for condition in question.conditions]
    left = np.ones(len(view.columns), np.bool_)
    lines = []
    for condition, mask in zip(question.conditions, masks, strict=True):
        removed, left = left & ~mask, left & mask
        if removed.any() or not left.any():
            lines += _step(view, condition, removed, int(left.sum()))
        if not left.any():
            return [*lines, *_namesakes(view, question), *_misses(question.conditions, masks, order, offers_at)]
    best = likeliest(view, np.flatnonzero(left), offers_at)
    return [*lines, none_in_stock(best)] if best else lines


def likeliest(view: Filterable, rows: Rows, offers_at: Callable[[Rows], Sequence[Offer]]) -> Offer | None:
    """Return the offer that is likeliest to be back, or None unless all these rows are sold out."""
    if not len(rows) or not view.columns.text("stock").among({"sold_out"})[rows].all():
        return None
    return offers_at(rows[np.argsort(-view.chances()[rows].round(2), kind="stable")[:1]])[0]


def none_in_stock(likeliest: Offer) -> str:
    """Say that nothing is in stock, and name the likeliest offer."""
    return f"None is in stock. The likeliest: {describe(likeliest)}."


def _step(view: Filterable, condition: Condition, removed: Mask, left: int) -> list[str]:
    number = int(removed.sum())
    if left:
        line = f"{condition.label[0].upper()}{condition.label[1:]} removed {count(number, 'offer')} and left {left:,}."
    else:
        line = (
            f"No offer matches: {condition.label} removed the last {count(number, 'offer')}."
            if number
            else "There are no offers."
        )
    if condition.needs and (unknown := int((removed & condition.lacks_value(view)).sum())):
        line += f" For {unknown:,} of them the {condition.needs[1]} is unknown, which fails a filter."
    return [line, condition.note] if condition.note else [line]


def _namesakes(view: Filterable, question: Question) -> list[str]:
    """Suggest a card whose name differs by its last letter from one that the catalog lacks, such as A10G for A10."""
    present = view.columns.text("gpu_name").values[:-1]
    lines = []
    for wanted in dict.fromkeys(choice.name for choice in question.gpus if choice.name):
        for name in sorted(present) if wanted not in present else ():
            shorter, longer = sorted((name, wanted), key=len)
            if longer[:-1] == shorter and longer[-1].isalpha():
                lines.append(f"There is no {wanted} here, but there is the {name}, another card: --gpu {name}.")
    return lines


def _misses(
    conditions: Sequence[Condition], masks: Sequence[Mask], order: Rows, offers_at: Callable[[Rows], Sequence[Offer]]
) -> list[str]:
    """Describe the best offers among those that fail the fewest filters."""
    failures = sum((~mask).astype(np.int8) for mask in masks)
    possible = reduce(
        np.logical_and, (mask for condition, mask in zip(conditions, masks, strict=True) if condition.essential)
    )
    if not possible.any():
        return []
    nearest = order[(possible & (failures == np.min(failures, where=possible, initial=len(masks))))[order]]
    shown: dict[str, list[int]] = {}
    for row in nearest[:5000].tolist():
        failed = " and ".join(
            condition.label for condition, mask in zip(conditions, masks, strict=True) if not mask[row]
        )
        if len(rows := shown.setdefault(failed, [])) < _MISSES_EACH:
            rows.append(row)
    return [
        line
        for failed, rows in list(shown.items())[:4]
        for line in (f"Nearest, but for {failed}:", *(f"  {describe(offer)}" for offer in offers_at(np.array(rows))))
    ]


def describe(offer: Offer) -> str:
    """Describe an offer in one line."""
    stock = "retired" if offer.retired else offer.stock.replace("_", " ").replace("unknown", "stock unknown")
    if offer.chance is not None:
        week = f"in stock {offer.hours_in_stock} of {offer.hours_observed} h this week"
        stock += f", {percent(offer.chance)} chance now, {week}"
    return f"{gpu_label(offer)}, {place_label(offer)}, ${offer.price:,.2f}/h, {stock}"
