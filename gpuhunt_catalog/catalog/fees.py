"""A frame's fees, as the arrays that a job is priced with."""

import json
from dataclasses import dataclass

import numpy as np

from ..cost.tariffs import Fee, Rules
from ..model.fees import FEE_COLUMNS, FeeDetail
from ..query.columns import Columns, Mask, Numbers, Rows
from ..threads import lazy


@dataclass(frozen=True)
class _Column:
    price: Numbers
    rate: Numbers
    codes: Rows
    estimated: Mask


class Fees:
    """Each is worked out for all offers when a plan first asks for it."""

    def __init__(self, columns: Columns) -> None:
        self._columns = columns
        self._details = [json.loads(text or "{}") for text in columns.text("fee_details").values]
        self._rules: dict[str, Rules] = {}
        self._fees: dict[str, _Column] = {}

    def rules(self, fee: str) -> Rules:
        if fee not in self._rules:
            own = [details.get(fee, FeeDetail()) for details in self._details]
            # A second set, for those who borrow a fee: what comes with one machine does not come with another.
            self._rules[fee] = Rules([*own, *(detail | {"included": 0} for detail in own)])
        return self._rules[fee]

    def of(self, fee: str, rows: Rows) -> Fee:
        column = self._column(fee)
        return Fee(column.price[rows], column.rate[rows], self.rules(fee), column.codes[rows])

    def estimated(self, fee: str, rows: Rows) -> Mask:
        return self._column(fee).estimated[rows]

    def term_prices(self, months: int) -> Numbers:
        """In USD, and NaN where an offer lacks that term."""

        def look_up() -> Numbers:
            terms = self._columns.text("terms")
            each = np.array([json.loads(text or "{}").get(str(months)) for text in terms.values], np.float64)
            return each[terms.codes] * self._columns.number("rate")

        return self._columns.derived(f"term of {months}", look_up)

    def _column(self, fee: str) -> _Column:
        if fee not in self._fees:
            price = self._columns.number(FEE_COLUMNS[fee])
            source = self._sources(fee, price)
            borrowed, kinds = source != np.arange(len(source)), len(self._details)
            codes = self._columns.text("fee_details").codes[source] % kinds + borrowed * kinds
            estimated = self.rules(fee).estimated[codes] | borrowed
            self._fees[fee] = _Column(price[source], self._columns.number("rate")[source], codes, estimated)
        return self._fees[fee]

    def _sources(self, fee: str, price: Numbers) -> Rows:
        """The row that gives each its fee: itself, or the cloud's dearest if the fee is known only in other regions."""
        clouds, regions = self._places
        source, known = np.arange(len(price)), np.flatnonzero(~np.isnan(price))
        known = known[np.argsort(price[known] * self._columns.number("rate")[known], kind="stable")]
        dearest = np.full(clouds.max(initial=0) + 1, -1)
        dearest[clouds[known]] = known  # The last one stays.
        borrows = (dearest[clouds] >= 0) & ~np.isin(regions, regions[known])
        if fee == "disk":  # A disk that is included may not be able to grow.
            borrows &= self._columns.is_null("disk_size")
        source[borrows] = dearest[clouds[borrows]]
        return source

    @lazy
    def _places(self) -> tuple[Rows, Rows]:
        """A number for each seller's cloud, and one for each region of it."""
        provider, cloud, region = map(self._columns.text, ("provider", "cloud", "region"))
        clouds = provider.codes * len(cloud.values) + cloud.codes + 1
        return clouds, clouds * len(region.values) + region.codes + 1
