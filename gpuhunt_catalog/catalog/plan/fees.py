"""This module reads the offers' fees from their columns, as the arrays that `formulas.py` needs."""

import json

import numpy as np

from ...model.fees import FEE_COLUMNS, FeeDetail
from ...query.columns import Columns, Mask, Numbers, Rows
from ...query.own_prices import own_price
from .tariffs import Fee, Rules

# USD for a GB, and for storage a month of it. These stand in when no offer in the catalog charges the fee.
_USUAL_HIGHEST = {"disk": 0.20, "volume": 0.20, "egress": 0.12, "ingress": 0.01}


class Fees:
    """This gives the fees of many offers as arrays. Each fee is worked out when a plan first needs it."""

    def __init__(self, columns: Columns) -> None:
        self._columns = columns

    def rules(self, fee: str) -> Rules:
        """Return a fee's tiers and allowances, for each distinct value of `fee_details`."""
        texts = self._columns.text("fee_details").values
        return self._columns.cached(
            ("rules", fee), lambda: Rules([json.loads(text or "{}").get(fee, FeeDetail()) for text in texts])
        )

    def codes(self, rows: Rows) -> Rows:
        """Return each offer's index into the lists that `rules` returns."""
        return self._columns.text("fee_details").codes[rows]

    def of(self, fee: str, rows: Rows) -> Fee:
        """Return one fee of these offers."""
        number = self._columns.number
        return Fee(number(FEE_COLUMNS[fee])[rows], number("rate")[rows], self.rules(fee), self.codes(rows))

    def estimated(self, fee: str, rows: Rows) -> Mask:
        """Return the offers for which this fee is an estimate."""
        return self.rules(fee).estimated[self.codes(rows)]

    def highest_ordinary(self, fee: str) -> float:
        """Return the rate in USD at which an unknown fee is estimated, which is the dearest provider's median rate.

        The median keeps one odd host or remote region from setting the rate.
        """

        def look_up() -> float:
            prices = self._columns.number(FEE_COLUMNS[fee]) * self._columns.number("rate")
            known = np.flatnonzero(~np.isnan(prices))
            providers = self._columns.text("provider").codes[known]
            medians = [np.median(prices[known[providers == code]]) for code in np.unique(providers)]
            return float(max(medians, default=0)) or _USUAL_HIGHEST[fee]

        return self._columns.cached(("highest", fee), look_up)

    def term_prices(self, months: int) -> Numbers:
        """Return each offer's hourly price under a commitment, in USD, or NaN if it has no such term."""

        def look_up() -> Numbers:
            terms = self._columns.text("terms")
            prices = np.array([json.loads(text or "{}").get(str(months)) for text in terms.values], np.float64)
            return prices[terms.codes] * self._columns.number("rate") * (1 - self._columns.number("discount"))

        return self._columns.cached(f"term of {months}", look_up)

    def hourly_prices(self, rows: Rows, hours: Numbers) -> Numbers:
        """Return the price of an hour for rentals of these lengths, or NaN where no host allows so long a rental."""
        prices, codes = self._columns.number("price")[rows], self.codes(rows)
        for code, steps in enumerate(self.rules("billing").rentals):
            if steps and len(own := np.flatnonzero(codes == code)):
                limits, asked = np.array(steps).T
                native = np.append(asked, np.nan)[np.searchsorted(limits, hours[own])]
                rate, *terms = (self._columns.number(name)[rows[own]] for name in ("rate", "discount", "negotiated"))
                prices[own] = own_price(native * rate, *terms)
        return prices
