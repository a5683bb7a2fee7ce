"""This module writes the notes for `--model`, which suggest tight machines, a smaller format or several nodes."""

from collections.abc import Iterator

import numpy as np

from ...model.words import count, money
from ...query.columns import Mask
from ...query.engine import passing
from ...query.filters import Question
from .frame import View


def model_notes(view: View, question: Question) -> Iterator[str]:
    """Yield what the sizing assumes, and the options that would give more offers or cheaper ones."""
    if (model := question.model) is None:
        return
    others = passing(view, [condition for condition in question.conditions if condition is not model.condition])
    fitting = others & model.passes(view)
    yield model.assumptions()
    if tight := int((others & model.passes(view, tight=True) & ~fitting).sum()):
        how = "with no memory to spare" if model.task == "serve" else "that would need the leanest setup"
        yield f"--tight adds {count(tight, 'offer')} {how}."
    if not fitting.any() and (nodes := model.fewest_nodes(view.columns, np.flatnonzero(others))):
        yield nodes

    def lowest(offers: Mask) -> float:
        return float(view.columns.number("price")[offers & (view.for_advice() == 0)].min(initial=np.inf))

    for option, smaller in model.in_smaller_formats():
        if (price := lowest(others & smaller.passes(view))) <= lowest(fitting) / 2 and 0 < price < np.inf:
            yield f"With {option}, a machine at {money(price)} an hour would do."
            return
