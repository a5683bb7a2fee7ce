"""Finding the rows that pass, and putting them in order."""

from collections.abc import Iterable

import numpy as np

from ..model.errors import UsageError, did_you_mean
from .columns import Columns, Mask, Rows
from .conditions import Condition, View

SORTS = ("price", "price-per-gpu", "chance")


def parse_sort(sort: str) -> str:
    name = str(sort).lower().replace("_", "-")
    if name not in SORTS:
        raise UsageError(f'Cannot sort by "{sort}".' + (did_you_mean(name, SORTS) or f" Use {', '.join(SORTS)}."))
    return name


def passing(view: View, conditions: Iterable[Condition]) -> Mask:
    mask = np.ones(len(view.columns), np.bool_)
    for condition in conditions:
        mask &= condition.test(view)
    return mask


def order_by(columns: Columns, column: str) -> Rows:
    """All rows, cheapest first, with the sold-out ones after the rest and the retired ones last."""
    behind = columns.text("stock").among({"sold_out"}) + 2 * columns.number("retired")
    return np.lexsort((columns.number(column), behind))


def likeliest_first(view: View, rows: Rows) -> Rows:
    """Offers whose stock is unknown have no chance to tell, and come last. Ties keep their order."""
    return rows[np.argsort(-view.chances()[rows], kind="stable")]
