"""This module holds the answer to a query."""

import json
from collections.abc import Callable, Iterator, Sequence
from copy import copy
from dataclasses import dataclass
from datetime import datetime, timedelta
from typing import TYPE_CHECKING, Any, Self, overload

import pyarrow as pa

from ...model.fees import COSTS
from ...model.offer import Offer
from ...model.schema import COUNTERS, TIME
from ...model.words import count
from ...query.columns import Mask, Rows
from ...query.engine import passing
from ...query.explain import explain, likeliest, reading
from ...query.filters import Question
from ...threads import lazy
from .fields import AMOUNTS, BOOLEANS, FEES, FIELDS, PRICES, TIMES, AnyOffer, build_offers
from .frame import View

if TYPE_CHECKING:
    import pandas as pd

    from .groups import Group

_BATCH = 1024
_TYPES = {
    **dict.fromkeys((*AMOUNTS, *FEES, *PRICES, "chance"), pa.float64()),
    **dict.fromkeys((*BOOLEANS, "stale", "live"), pa.bool_()),
    **dict.fromkeys(TIMES, TIME),
    **dict.fromkeys(("hours_in_stock", "hours_observed"), pa.int64()),
    **dict.fromkeys(("hours", "total", "total_high", *(f"cost_{name}" for name in COSTS)), pa.float64()),
    **dict.fromkeys(("flags", "unknown_costs", "estimated"), pa.list_(pa.string())),
}


@dataclass(frozen=True, kw_only=True)
class Source:
    """A source describes the data that one provider gave to an answer: its version, its age and any error."""

    provider: str
    version: str | None = None
    checked_at: datetime | None = None
    age: timedelta | None = None
    stale: bool = False
    error: str | None = None  # This says why the provider could not be read, or could not be asked live.
    missing: bool = False  # Its offers are not in the answer.
    cached: bool = False  # The store could not be read, and an earlier copy answered.
    live: bool = False
    sample: bool = False
    failed_parts: tuple[str, ...] = ()  # These parts failed in the last poll, so their offers are older than the rest.
    stale_at: datetime | None = None  # The data turns stale at this time, unless a poll comes first.
    unpublished: bool = False  # It is missing because no poll of it has succeeded yet.
    warning: str | None = None  # If the data is stale for another reason than its age, this gives the reason.


Sources = Callable[[], dict[str, Source]]  # Most callers never read the sources, so they are built on demand.


class Offers(Sequence[Offer]):
    """This is the sequence of matching offers. Each offer is built only when it is read."""

    def __init__(self, view: View, rows: Rows, matches: Rows, question: Question, sources: Sources) -> None:
        self._view = view
        self._rows = rows
        self._question = question
        self._matches = matches
        self.total = len(matches)  # This counts the matches before any limit.
        self._sources = sources

    @lazy
    def sources(self) -> dict[str, Source]:
        """Return a `Source` for each provider that was asked."""
        return self._sources()

    def __len__(self) -> int:
        return len(self._rows)

    @overload
    def __getitem__(self, index: int) -> Offer: ...
    @overload
    def __getitem__(self, index: slice) -> Self: ...
    def __getitem__(self, index: int | slice) -> Offer | Self:
        if isinstance(index, slice):
            part = copy(self)
            part._rows = self._rows[index]  # noqa: SLF001
            return part
        return self._build(self._rows[[index]])[0]

    def __iter__(self) -> Iterator[Offer]:
        return self._in_batches(self._rows, self._build)

    def _values(self, rows: Rows) -> dict[str, Sequence[Any]]:
        values = self._view.values(rows)
        if model := self._question.model:
            values["fit"] = model.fits(self._view.columns, rows)
        return values

    def _build(self, rows: Rows) -> Sequence[Offer]:
        return build_offers(Offer, self._values(rows))

    @staticmethod
    def _in_batches(rows: Rows, make: Callable[[Rows], Sequence[AnyOffer]], size: int = _BATCH) -> Iterator[AnyOffer]:
        for start in range(0, len(rows), size):
            yield from make(rows[start : start + size])

    def __repr__(self) -> str:
        return f"<{len(self)} offers from {', '.join(self.sources) or 'no provider'}>"

    @property
    def as_of(self) -> datetime:
        """Return the time for which ages and chances are worked out."""
        return self._view.now

    @property
    def pin(self) -> dict[str, str]:
        """Return the version of each provider that answered, for `Catalog(pin=...)` or `changes(since=...)`."""
        return {name: source.version for name, source in self.sources.items() if source.version}

    def where(self, kept: Mask) -> Self:
        """Return the offers for which an array of booleans is true."""
        part = copy(self)
        part._rows = self._rows[kept]  # noqa: SLF001
        return part

    def ids(self) -> list[str]:
        """Return the offers' ids, without building the offers."""
        return self._view.columns.text("id").take(self._rows)

    def field_columns(self) -> dict[str, Sequence[Any]]:
        """Return each field's name with its value in every offer, without building the offers."""
        return self._values(self._rows)

    def to_arrow(self, *, forecast: bool = False) -> pa.Table:
        """Return the offers as an Arrow table. `provider_data`, `terms` and `fee_details` are JSON text.

        `forecast=True` adds the columns from which `stale` and `chance` can be worked out for a later time. Those are
        `stale_at`, `stock_checked_at` and the four counters of stock. It also adds each offer's `part`.
        """
        values = self.field_columns()
        for name in ("provider_data", "terms", "fee_details", "fit"):
            values[name] = [None if value is None else json.dumps(value) for value in values[name]]
        names = [*FIELDS, *(name for name in values if name not in FIELDS)]
        columns = {name: pa.array(values[name], _TYPES.get(name, pa.string())) for name in names}
        return pa.table(columns | self.forecast_columns() if forecast else columns)

    def forecast_columns(self) -> dict[str, pa.Array]:
        """Return only the columns that `to_arrow(forecast=True)` adds."""
        number, rows = self._view.columns.number, self._rows
        times = {"stale_at": self._view.frame.fresh_until, "stock_checked_at": number("stock_checked_at")}
        return {
            **{
                name: pa.array(ms[rows].round(), from_pandas=True).cast(pa.int64()).cast(TIME)
                for name, ms in times.items()
            },
            **{counter.name: pa.array(number(counter.name)[rows], from_pandas=True) for counter in COUNTERS},
            "part": pa.array(self._view.columns.text("part").take(rows), pa.string()),
        }

    def to_pandas(self) -> "pd.DataFrame":
        """Return the offers as a DataFrame."""
        frame: pd.DataFrame = self.to_arrow().to_pandas()
        return frame

    def explain(self) -> str:
        """Return how `gpu` was read, what each filter removed, and for an empty result the nearest misses."""
        lines = [reading(self._question)] if "gpu" in self._question.given else []
        lines += [f"{name} is left out: {source.error}" for name, source in self.sources.items() if source.missing]
        lines += explain(self._view, self._question, self._view.frame.order("price"), self._view.offers)
        if (model := self._question.model) and len(self._rows) and (fit := self[0].fit):
            lines.append(model.sums(fit))
        return "\n".join(lines)

    def reading(self) -> str:
        """Return a sentence on which models, memory sizes and counts the filter `gpu` selects."""
        return reading(self._question)

    def notes(self) -> list[str]:
        """Return what the filters assumed, and which names in the filters match nothing here."""
        notes = [*self._view.notes, *self._question.remarks(self._view)]
        if self._question.model:
            from .model_notes import model_notes

            notes += model_notes(self._view, self._question)
        if reported := self._reported():
            notes.append(f"After a failed launch, a report counts {count(reported, 'offer')} here as sold out.")
        return notes

    def _reported(self) -> int:
        """Return the number of offers that would match if they had not been reported."""
        frame = self._view.frame
        if not len(frame.reported):
            return 0
        conditions = [
            condition
            for condition in self._question.conditions
            if not (condition.needs and condition.needs[1] == "stock")
        ]
        return int(passing(self._view, conditions)[list(frame.reported)].sum())

    def groups(self, keys: Sequence[str]) -> "list[Group]":
        """Return the matches in groups, in the order of each group's first offer.

        The keys may be `gpu`, `provider`, `region` and `country`.
        """
        from .groups import grouped

        return grouped(self._view, self._matches, keys)

    def likeliest(self) -> Offer | None:
        """Return the offer that is likeliest to be back, if every match is sold out."""
        return likeliest(self._view, self._matches, self._view.offers)
