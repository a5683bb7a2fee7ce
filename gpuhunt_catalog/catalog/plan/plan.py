"""This module ranks the quotes for one job, in the order in which a careful engineer would try them."""

from collections.abc import Callable, Iterator, Sequence
from dataclasses import fields, replace
from typing import Any, Self, overload

import numpy as np

from ...model.fees import MONTH_HOURS
from ...model.gpu_speed import ERRORS, WORKS
from ...model.odds import chance_of_any
from ...model.offer import Offer
from ...model.providers import cloud_key
from ...model.quote import Quote
from ...model.words import count, dollars
from ...query.columns import Columns, Mask, Numbers, Rows
from ...query.conditions import ON_DEMAND_BY_DEFAULT, Condition
from ...query.engine import passing, ranks
from ...query.filters import Question, flag
from ..reader.fields import build_offers
from ..reader.frame import View
from ..reader.results import Offers, Sources
from .pricing import Pricing

QUOTE_FIELDS = tuple(field.name for field in fields(Quote))
FAST_FABRIC_GBPS = 100
_SPOT_SAVING_WORTH_TELLING = 0.25


class Plan(Offers):
    """A plan holds the quotes for a job. The first quote is the one to rent."""

    def __init__(
        self,
        pricing: Pricing,
        question: Question,
        needs: Sequence[Condition],
        sources: Sources,
        fallbacks: int | None,
        launchable: Callable[[Offer], bool] | None,
        requests: Numbers | None,
    ) -> None:
        """Rank the matching offers for the job.

        If `requests` gives how many requests each offer can serve at once, the quotes rank by the cost of one request.
        """
        self._requests = requests
        view = pricing.view
        rows = np.flatnonzero(passing(view, question.conditions))
        self._before_needs, self._needs = rows, needs
        self._pricing, self._launchable, self._left_out = pricing, launchable, []
        for condition in needs:
            question.conditions.append(condition)
            kept = rows[condition.test(view)[rows]]
            if len(kept) < len(rows):
                self._left_out.append(f"Left out: {count(len(rows) - len(kept), 'offer')} {condition.lacking}.")
            rows = kept
        self._ranked = rows = self._in_order(rows)
        if fallbacks:
            rows = _first_of_each_cloud(view.columns, rows)[:fallbacks]
        super().__init__(view, rows, rows, question, sources)

    def _in_order(self, rows: Rows) -> Rows:
        """Sort by stock and freshness, then by whether an offer can run the job, and then by `total_high`."""
        view, job = self._pricing.view, self._pricing.job
        total, total_high = self._pricing.totals(rows)
        keys: list[Numbers | Mask] = [view.for_advice()[rows]]
        if self._launchable:
            keys.append(~_tested_by_kind(view, rows, self._launchable))
        if job.nodes > 1:
            keys.append(_fabric_ranks(view.columns)[rows])
        if self._requests is not None:
            keys.append(total_high / self._requests[rows])
        # Among equal totals, a known one comes before a range, and known stock before unknown.
        keys += [total_high, total < total_high, ~view.frame.in_stock[rows]]
        return rows[np.lexsort(keys[::-1])]

    def _values(self, rows: Rows) -> dict[str, Sequence[Any]]:
        return super()._values(rows) | self._pricing.values(rows)

    def _build(self, rows: Rows) -> list[Quote]:
        return build_offers(Quote, self._values(rows))

    @overload
    def __getitem__(self, index: int) -> Quote: ...
    @overload
    def __getitem__(self, index: slice) -> Self: ...
    def __getitem__(self, index: int | slice) -> Any:
        return super().__getitem__(index)

    def __iter__(self) -> Iterator[Quote]:
        return self._in_batches(self._rows, self._build)

    def __repr__(self) -> str:
        return super().__repr__().replace(" offers ", " quotes ", 1)

    @property
    def chance(self) -> float | None:
        """Return the chance that at least one quote is in stock now. Only each cloud's likeliest quote counts."""
        chances = self._view.chances()
        likeliest_first = self._rows[np.argsort(-chances[self._rows], kind="stable")]
        best = chances[_first_of_each_cloud(self._view.columns, likeliest_first)]
        return chance_of_any(best[~np.isnan(best)].tolist())

    def best(self) -> Quote | None:
        """Return the first quote whatever the limit, or None if even that one is sold out or cannot be rented."""
        first = self._ranked[:1]
        return self._build(first)[0] if len(first) and ranks(self._view.columns)[first[0]] == 0 else None

    def notes(self) -> list[str]:
        """Return the notes that a user should read before renting the first quote. `explain` has the assumptions."""
        notes, job = super().notes(), self._pricing.job
        if job.nodes > 1 and len(self._ranked) and _fabric_ranks(self._view.columns)[self._ranked[0]] == 2:
            notes.append(f"The first quote has no fast fabric, so it is {job.nodes} single machines and not a cluster.")
        return [*notes, *filter(None, [self._spot_saving(), self._on_demand_saving()])]

    def _on_demand_saving(self) -> str | None:
        """Return a sentence if the job would cost less with no term, on an offer that may be in stock."""
        pricing, view = self._pricing, self._view
        if not pricing.job.term or not len(self._ranked):
            return None
        on_demand = replace(pricing, job=replace(pricing.job, term=0))
        kept = passing(view, [need for need in self._needs if not need.label.startswith("--term")])
        rows = self._before_needs[(kept & (view.for_advice() == 0))[self._before_needs]]
        if pricing.job.nodes > 1:  # Single machines are no substitute for a cluster.
            rows = rows[_fabric_ranks(view.columns)[rows] <= _fabric_ranks(view.columns)[self._ranked[0]]]
        lowest, committed = on_demand.totals(rows)[1].min(initial=np.inf), pricing.totals(self._ranked[:1])[0][0]
        return f"Without --term, the job would cost less: {dollars(lowest)}." if lowest < committed else None

    def _spot_saving(self) -> str | None:
        conditions = self._question.conditions
        if ON_DEMAND_BY_DEFAULT not in conditions or not len(self._ranked):
            return None
        others = passing(self._view, [condition for condition in conditions if condition is not ON_DEMAND_BY_DEFAULT])
        spot = np.flatnonzero(others & (self._view.columns.number("spot") == 1) & (self._view.for_advice() == 0))
        if self._pricing.job.nodes > 1:  # Single machines are no substitute for a cluster.
            fabrics = _fabric_ranks(self._view.columns)
            spot = spot[fabrics[spot] <= fabrics[self._ranked[0]]]
        if not len(spot):
            return None
        (_, known), (on_demand, on_spot) = self._pricing.totals(np.array([self._ranked[0], self._in_order(spot)[0]]))
        if on_spot >= on_demand * (1 - _SPOT_SAVING_WORTH_TELLING):
            return None
        return (
            f"Spot would be {1 - on_spot / on_demand:.0%} less, at "
            f"{'up to ' if known < on_spot else ''}{dollars(on_spot)}, "
            "if the job can be interrupted: add --spot."
        )

    def explain(self) -> str:
        """Return what each filter removed, and what the totals assume."""
        return "\n".join([super().explain(), *self._left_out, *self._assumptions()]).strip()

    def _assumptions(self) -> Iterator[str]:
        job, timing, columns = self._pricing.job, self._pricing.timing, self._view.columns
        if not len(self._ranked):
            return
        yield from self._pricing.billing_notes(self._ranked)
        if (columns.number("price") != columns.number("list_price"))[self._ranked].any():
            yield "Compute is at your own prices, from the configuration. Each quote has its list_price too."
        if job.term:
            yield (
                f"A term is paid for whole: {job.term * MONTH_HOURS:,} hours at its own price. Any more are on demand."
            )
            if limits := [flag(name) for name in ("min_price", "max_price") if name in self._question.given]:
                yield f"{' or '.join(limits)} applies to the price on demand, and not to the term's."
        if timing:
            usual, worst = ERRORS[timing.work]
            yield (
                f"Hours are scaled from {timing.label} by speed on paper for {WORKS[timing.work]}, and in proportion "
                f"to the GPUs of all nodes. On single GPUs that was off by a factor of {usual:g}, at worst {worst:g}."
            )
        if (columns.number("spot")[self._ranked] == 1).any():
            yield "A spot machine's total is for a run that is never interrupted."
        if job.machines > 1:
            yield (
                f"Each of the {job.machines} machines is priced as the offer. On a marketplace, the others may "
                "cost more."
            )
        total, total_high = self._pricing.totals(self._ranked)
        if (total < total_high).any():
            yield "A range means that a fee is unknown. Its top has that fee at the dearest provider's usual rate."
        yield "Only the disk and the traffic that you name are counted. Taxes and public addresses are not."


def _fabric_ranks(columns: Columns) -> Numbers:
    """Return 0 for a fast fabric, 1 for a kind that is usually fast but has no known speed, and 2 for the rest."""
    speed = columns.number("fabric_gbps")
    likely = np.isnan(speed) & columns.text("fabric").where(lambda kind: kind != "ethernet")
    return np.select([speed >= FAST_FABRIC_GBPS, likely], [0.0, 1.0], 2.0)


def _tested_by_kind(view: View, rows: Rows, test: Callable[[Offer], bool]) -> Mask:
    """Return which rows pass a slow test, by testing one offer of each type of machine.

    Whether a launcher takes a machine does not depend on the machine's region.
    """
    text, number = view.columns.text, view.columns.number
    keys: list[Any] = [text(name).codes for name in ("provider", "instance_name", "native_key", "tier", "flags")]
    keys += [number("gpu_count"), number("spot"), text("region").is_null(), text("country").is_null()]
    _, firsts, kinds = np.unique(np.stack([key[rows] for key in keys], axis=1), True, True, axis=0)
    return np.array(list(map(test, view.offers(rows[firsts]))), np.bool_)[kinds.ravel()]


def _first_of_each_cloud(columns: Columns, rows: Rows) -> Rows:
    """Return the first of these rows for each cloud, in their order. A reseller's offer belongs to its `cloud`."""
    numbers: dict[str, int] = {}
    provider, cloud = columns.text("provider"), columns.text("cloud")
    own, resold = (
        np.array([numbers.setdefault(cloud_key(name or ""), len(numbers)) for name in text.values])[text.codes]
        for text in (provider, cloud)
    )
    firsts = np.unique(np.where(cloud.is_null(), own, resold)[rows], return_index=True)[1]
    return rows[np.sort(firsts)]
