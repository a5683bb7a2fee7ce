"""One job, priced on the offers of one view."""

from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass, replace
from typing import Any

import numpy as np

from ..cost.job import Billing, Job, compute_cost, storage_cost, traffic_cost
from ..model.fees import COSTS
from ..model.listing import ESTIMATED_PRICE
from ..model.words import count, some
from ..query.columns import Mask, Numbers, Rows
from ..query.conditions import Condition
from ..query.speeds import speeds
from .frame import View
from .jobs import Timing

_MOST_NAMED = 5
_BATCH = 12_000  # Arrays of this length stay in the processor's cache, which halves the time.


@dataclass(frozen=True)
class Pricing:
    view: View
    job: Job
    disk: Numbers  # GB on each node, for every row: a file's alternatives may ask for different sizes.
    timing: Timing | None
    discounts: Mapping[str, float]

    def conditions(self) -> list[Condition]:
        """What an offer needs for this job, beyond the filters."""
        job, columns, needed = self.job, self.view.columns, []
        if job.nodes > 1:
            too_few = self.view.frame.in_stock & (columns.number("stock_count") < job.nodes)
            needed.append(
                _needing(f"--nodes {job.nodes}", ~too_few, f"with fewer than {job.nodes} machines free at their price")
            )
        if job.term:
            has_it = ~np.isnan(self.view.frame.fees.term_prices(job.term))
            needed.append(
                _needing(f"--term {job.term}mo", has_it, f"with no price for a term of {count(job.term, 'month')}")
            )
        if self.timing:
            known = ~np.isnan(speeds(columns, self.timing.work))
            needed.append(_needing("--measured-on", known, "of unknown speed"))
        return needed

    def hours(self, rows: Rows) -> Numbers:
        if self.timing is None:
            return np.full(len(rows), float(self.job.hours))
        hours: Numbers = self.job.hours * self.timing.speed / speeds(self.view.columns, self.timing.work)[rows]
        return hours / self.job.nodes

    def costs(self, rows: Rows) -> dict[str, Numbers]:
        """Those that were asked for, in USD. NaN is unknown."""
        job, fees, hours = self.job, self.view.frame.fees, self.hours(rows)
        costs = {"compute": compute_cost(job, hours, self._billing(rows))}
        beyond = np.maximum(self.disk[rows] - np.fmax(self.view.columns.number("disk_size")[rows], 0), 0)
        if beyond.any():
            costs["disk"] = job.nodes * storage_cost(beyond, hours, fees.of("disk", rows))
        if job.volume:
            costs["volume"] = storage_cost(job.volume, hours, fees.of("volume", rows))
        for name, size in (("egress", job.egress), ("ingress", job.ingress)):
            if size:
                costs[name] = traffic_cost(size, job.nodes, hours, fees.of(name, rows))
        return {name: cost.round(6) for name, cost in costs.items()}

    def _billing(self, rows: Rows) -> Billing:
        columns, fees = self.view.columns, self.view.frame.fees
        rules, codes = fees.rules("billing").numbers, columns.text("fee_details").codes[rows]
        provider = columns.text("provider")
        return Billing(
            price=columns.number("price")[rows],
            term_price=fees.term_prices(self.job.term)[rows] if self.job.term else np.empty(0),
            step=columns.number("billing_step")[rows],
            minimum=rules["minimum"].take(codes),
            month_hours=rules["month_hours"].take(codes),
            discount=np.array([self.discounts.get(name, 0.0) for name in provider.values]).take(provider.codes[rows]),
        )

    def _on_a_doubtful_step(self, rows: Rows) -> Mask:
        """Whether the hours were rounded up to a billing step that is itself an estimate."""
        hours, billing = self.hours(rows), self._billing(rows)
        unrounded = compute_cost(self.job, hours, replace(billing, step=np.full(len(rows), np.nan)))
        doubtful = self.view.frame.fees.rules("billing").estimated[self.view.columns.text("fee_details").codes[rows]]
        on_it: Mask = doubtful & ~np.isclose(compute_cost(self.job, hours, billing), unrounded)
        return on_it

    def billing_notes(self, rows: Rows) -> Iterator[str]:
        if self.job.term:
            return
        hours, billing = self.hours(rows), self._billing(rows)

        def where(holds: Mask) -> str:
            provider = self.view.columns.text("provider")
            return some(sorted(provider.values[code] for code in np.unique(provider.codes[rows[holds]])), _MOST_NAMED)

        if (short := billing.minimum > hours * 3600).any():
            yield f"At {where(short)} a minimum charge covers more than the job's hours, and is counted."
        if (unrounded := np.isnan(billing.step) & (hours % 1 > 0)).any():
            yield f"At {where(unrounded)} the billing step is not known, so the hours are not rounded up."

    def totals(self, rows: Rows) -> Numbers:
        batches = np.array_split(rows, len(rows) // _BATCH + 1)
        return np.concatenate([_total(self.costs(batch)) for batch in batches])

    def values(self, rows: Rows) -> dict[str, Sequence[Any]]:
        """The fields that a quote adds to an offer's."""
        costs = self.costs(rows)
        guessed = self.view.columns.text("flags").where(lambda flags: ESTIMATED_PRICE in flags.split())
        estimated = {
            "hours": np.full(len(rows), self.timing is not None),
            "compute": guessed[rows] | self._on_a_doubtful_step(rows),
        }
        for name in COSTS[1:]:
            if name in costs:
                # An included disk costs nothing, whatever more would.
                charged = costs[name] > 0 if name == "disk" else ~np.isnan(costs[name])
                estimated[name] = self.view.frame.fees.estimated(name, rows) & charged
        return {
            "hours": self.hours(rows).round(4).tolist(),
            "total": _total(costs).tolist(),
            **{f"cost_{name}": _or_none(costs.get(name, np.zeros(len(rows)))) for name in COSTS},
            "unknown_costs": _names({name: np.isnan(cost) for name, cost in costs.items()}),
            "estimated": _names(estimated),
        }


def _needing(label: str, has_it: Mask, lacking: str) -> Condition:
    return Condition(label, lambda view: has_it, lacking=lacking)


def _total(costs: Mapping[str, Numbers]) -> Numbers:
    total = np.zeros(len(costs["compute"]))
    for cost in costs.values():
        total += np.fmax(cost, 0)  # An unknown cost adds nothing.
    return total.round(6)


def _or_none(costs: Numbers) -> list[float | None]:
    return [None if np.isnan(cost) else cost for cost in costs.tolist()]


def _names(masks: Mapping[str, Mask]) -> list[tuple[str, ...]]:
    """For each row, the names of the masks that hold."""
    rows = zip(*(mask.tolist() for mask in masks.values()), strict=True)
    return [tuple(name for name, holds in zip(masks, row, strict=True) if holds) for row in rows]
