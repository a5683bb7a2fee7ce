"""The answer to a plan."""

from collections.abc import Iterator, Mapping, Sequence
from dataclasses import fields
from typing import Any, Self, overload

import numpy as np

from ..model.fees import MONTH_HOURS
from ..model.gpu_speed import ERRORS, WORKS
from ..model.odds import chance_of_any
from ..model.providers import cloud_key
from ..model.quote import Quote, is_fully_priced
from ..model.words import count
from ..query.columns import Columns, Rows
from ..query.engine import passing, ranks
from ..query.filters import Question, flag
from .fields import made
from .pricing import Pricing
from .results import Offers, Source

QUOTE_FIELDS = tuple(field.name for field in fields(Quote))
_SELL_CLUSTERS_APART = ("runpod", "lambdalabs", "verda")


class Plan(Offers):
    """Quotes, cheapest total first, with the sold-out ones after the rest."""

    def __init__(
        self, pricing: Pricing, question: Question, sources: Mapping[str, Source], fallbacks: int | None
    ) -> None:
        view = pricing.view
        rows = np.flatnonzero(passing(view, question.conditions))
        self._left_out = []
        for condition in pricing.conditions():
            question.conditions.append(condition)
            kept = rows[condition.test(view)[rows]]
            if len(kept) < len(rows):
                self._left_out.append(f"Left out: {count(len(rows) - len(kept), 'offer')} {condition.lacking}.")
            rows = kept
        self._ranked = rows = _by_total(rows, pricing)
        self._pricing = pricing
        if fallbacks:
            rows = _first_of_each_cloud(view.columns, rows)[:fallbacks]
        super().__init__(view, rows, rows, question, sources)

    def _values(self, rows: Rows) -> dict[str, Sequence[Any]]:
        return self._view.values(rows) | self._pricing.values(rows)

    def _made(self, rows: Rows) -> list[Quote]:
        return made(Quote, self._values(rows))

    @overload
    def __getitem__(self, index: int) -> Quote: ...
    @overload
    def __getitem__(self, index: slice) -> Self: ...
    def __getitem__(self, index: int | slice) -> Any:
        return super().__getitem__(index)

    def __iter__(self) -> Iterator[Quote]:
        return self._in_batches(self._rows, self._made)

    def __repr__(self) -> str:
        return super().__repr__().replace(" offers ", " quotes ", 1)

    @property
    def chance(self) -> float | None:
        """That at least one of these quotes is in stock now. Of each cloud, only the likeliest counts."""
        chances = self._view.chances()
        likeliest_first = self._rows[np.argsort(-chances[self._rows], kind="stable")]
        best = chances[_first_of_each_cloud(self._view.columns, likeliest_first)]
        return chance_of_any(best[~np.isnan(best)].tolist())

    def best(self) -> Quote | None:
        """The cheapest that is fully priced and in stock, whatever the limit."""
        rows = self._ranked[self._view.frame.in_stock[self._ranked] & (ranks(self._view.columns)[self._ranked] == 0)]
        rows = rows[~np.isnan(sum(self._pricing.costs(rows).values(), np.zeros(len(rows))))]
        return next(filter(is_fully_priced, self._in_batches(rows, self._made, 16)), None)

    def notes(self) -> list[str]:
        """What was left out or assumed."""
        notes = [*super().notes(), *self._left_out, *self._pricing.billing_notes(self._ranked)]
        job, timing, columns = self._pricing.job, self._pricing.timing, self._view.columns
        providers = set(columns.text("provider").take(self._ranked))
        if discounts := [
            f"{name} {off * 100:g}%" for name, off in self._pricing.discounts.items() if name in providers
        ]:
            notes.append(f"Compute is less your discounts: {', '.join(discounts)}.")
        if job.term:
            notes.append(
                f"A term is paid for whole: {job.term * MONTH_HOURS:,} hours at its own price. Any more are on demand."
            )
            if limits := [flag(name) for name in ("min_price", "max_price") if name in self._question.given]:
                notes.append(f"{' or '.join(limits)} applies to the price on demand, and not to the term's.")
        if timing:
            usual, worst = ERRORS[timing.work]
            notes.append(
                f"Hours are scaled from {timing.label} by speed on paper for {WORKS[timing.work]}, and in proportion "
                f"to the GPUs of all nodes. On single GPUs that was off by a factor of {usual:g}, at worst {worst:g}."
            )
        if (columns.number("spot")[self._ranked] == 1).any():
            notes.append("A spot machine's total is for a run that is never interrupted. --on-demand leaves those out.")
        if job.nodes > 1:
            if columns.text("fabric").is_null()[self._ranked].any():
                notes.append(f"Without a fabric, {job.nodes} single machines are no cluster. --fabric asks for one.")
            if apart := [name for name in _SELL_CLUSTERS_APART if name in providers]:
                notes.append(
                    f"At {', '.join(apart)} these are single machines: clusters are sold apart, and not listed."
                )
            if "vastai" in providers:
                notes.append("At vastai the price is that of the cheapest machine. The others may cost more.")
            if (self._view.frame.in_stock & columns.is_null("stock_count"))[self._ranked].any():
                notes.append(f"Where no count is given, in stock says nothing of {job.nodes} machines at once.")
        return notes


def _by_total(rows: Rows, pricing: Pricing) -> Rows:
    # Offers of one total stay in the order of their rows. Whole numbers sort much faster than by two keys.
    totals, rank = pricing.totals(rows), ranks(pricing.view.columns)[rows]
    if totals.max(initial=0) >= 2**38 / 1e4 or len(rows) >= 2**23:
        return rows[np.lexsort((totals, rank))]
    keys = rank.astype(np.int64) << 61 | (totals * 1e4).round().astype(np.int64) << 23 | np.arange(len(rows))
    return rows.take(np.sort(keys) & (2**23 - 1))


def _first_of_each_cloud(columns: Columns, rows: Rows) -> Rows:
    """In their order. A reseller's offer belongs to its `cloud`."""
    firsts = np.unique(clouds_of(columns)[rows], return_index=True)[1]
    return rows[np.sort(firsts)]


def clouds_of(columns: Columns) -> Rows:
    numbers: dict[str, int] = {}
    provider, cloud = columns.text("provider"), columns.text("cloud")
    own, resold = (
        np.array([numbers.setdefault(cloud_key(name or ""), len(numbers)) for name in text.values])[text.codes]
        for text in (provider, cloud)
    )
    return np.where(cloud.is_null(), own, resold)
