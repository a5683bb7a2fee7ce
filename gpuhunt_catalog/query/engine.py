"""This module finds the rows that pass the filters, and puts the rows in order."""

from collections.abc import Callable, Iterable
from typing import Literal

import numpy as np
from msgspec import Struct

from ..model.errors import UsageError, did_you_mean
from ..model.listing import UNRENTABLE
from .columns import Columns, Mask, Numbers, Rows
from .conditions import Condition, Filterable, flagged
from .speeds import speeds

SortKey = Literal[
    "price",
    "price-per-gpu",
    "price_per_gpu",
    "price-performance",
    "price_performance",
    "price-per-request",
    "price_per_request",
    "chance",
]


class Sort(Struct, frozen=True):
    """A sort orders all rows by one column, lowest first. A function may then reorder the matching rows."""

    column: str  # That order does not depend on the time, so it is cached for later queries.
    then: Callable[[Filterable, Rows], Rows] = lambda view, rows: rows  # This function reorders the matching rows.


def _likeliest_first(view: Filterable, rows: Rows) -> Rows:
    """Sort rows by their chance. Offers of unknown stock come last, and ties keep their order."""
    return rows[np.lexsort((-view.chances()[rows], unrentable(view.columns)[rows]))]


PER_REQUEST = Sort("price")  # The question's model then decides the order.
SORTS = {
    "price": Sort("price"),
    "price-per-gpu": Sort("price_per_gpu"),
    "price-performance": Sort("price_per_speed"),
    "price-per-request": PER_REQUEST,
    "chance": Sort("price", _likeliest_first),
}


def parse_sort(sort: str) -> Sort:
    """Return the sort that `--sort` names."""
    name = str(sort).lower().replace("_", "-")
    if name not in SORTS:
        raise UsageError(f'Cannot sort by "{sort}".' + (did_you_mean(name, SORTS) or f" Use {', '.join(SORTS)}."))
    return SORTS[name]


def passing(view: Filterable, conditions: Iterable[Condition]) -> Mask:
    """Return the rows that pass every condition."""
    mask = np.ones(len(view.columns), np.bool_)
    for condition in conditions:
        mask &= condition.test(view)
    return mask


def ranks(columns: Columns) -> Numbers:
    """Return each offer's group in any list, in which lower numbers come first.

    The group is 0 for an offer that may be in stock, 1 if it is sold out or cannot be rented, and more if it is
    retired.
    """
    behind: Numbers = (columns.text("stock").among({"sold_out"}) | unrentable(columns)) + 2 * columns.number("retired")
    return behind


def unrentable(columns: Columns) -> Mask:
    """Return the rows with a flag that says that they cannot be rented."""
    return flagged(columns, *UNRENTABLE)


def order_by(columns: Columns, column: str) -> Rows:
    """Return all the rows sorted by a column, with the sold-out offers and then the retired ones at the end."""
    if column == "price_per_speed":
        return np.lexsort((columns.number("price") / speeds(columns, "train"), ranks(columns)))
    return np.lexsort((columns.number(column), ranks(columns)))
