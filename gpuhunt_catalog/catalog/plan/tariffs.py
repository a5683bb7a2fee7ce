"""This module prices a number of GB under a fee's tiers, for many offers at once."""

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np
from numpy.typing import NDArray

from ...model.fees import FeeDetail

Floats = NDArray[np.float64]
Indices = NDArray[np.intp]

_NUMBERS = ("free", "included", "month_hours", "minimum", "setup")


class Rules:
    """This holds the distinct rules that offers have for one fee. NaN means that a rule does not state the figure."""

    def __init__(self, details: Sequence[FeeDetail]) -> None:
        self.numbers = {
            name: np.array([detail.get(name, np.nan) for detail in details], np.float64) for name in _NUMBERS
        }
        self.estimated = np.array(["estimate" in detail for detail in details], np.bool_)
        self.rentals = [sorted(map(tuple, detail.get("up_to", ()))) for detail in details]
        shares = [detail.get("sustained", (1,)) for detail in details]
        self.sustained = np.array(
            [[own[quarter * len(own) // 4] for own in shares] for quarter in range(4)], np.float64
        )
        # The arrays have a row for each later tier. A tier that an offer lacks starts at infinity.
        deepest = max((len(detail.get("tiers", ())) for detail in details), default=0)
        self.starts, self.prices = np.full((deepest, len(details)), np.inf), np.zeros((deepest, len(details)))
        for column, detail in enumerate(details):
            for row, (start, price) in enumerate(sorted(map(tuple, detail.get("tiers", ())))):
                self.starts[row, column], self.prices[row, column] = start, price


@dataclass(frozen=True)
class Fee:
    """This class holds the price and the tiers of one fee, such as egress, for many offers."""

    price: Floats  # This is the price of a GB in the first paid tier, in the offer's currency. NaN means unknown.
    rate: Floats  # USD for one unit of that currency.
    rules: Rules
    codes: Indices  # This is each offer's index into the rules.

    def rule(self, name: str) -> Floats:
        """Return one figure of the fee's rules, for each offer."""
        return self.rules.numbers[name].take(self.codes)

    def of(self, size: Floats | float) -> Floats:
        """Return the USD for this many paid GB. Each tier changes the price of what lies beyond its start."""
        cost, price = self.price * size, self.price
        for starts, prices in zip(self.rules.starts, self.rules.prices, strict=True):
            if starts.min() >= np.max(size, initial=0):
                break
            later = prices.take(self.codes)
            cost, price = cost + (later - price) * np.maximum(size - starts.take(self.codes), 0), later
        usd: Floats = np.where(np.greater(size, 0), cost * self.rate, 0)
        return usd
