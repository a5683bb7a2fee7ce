"""This module adds up the costs of a job on each offer, and bounds the costs that are unknown."""

from collections.abc import Callable, Iterator, Mapping, Sequence
from dataclasses import dataclass, replace
from typing import TYPE_CHECKING, Any

import numpy as np

from ...model.fees import COSTS, MONTH_HOURS
from ...model.gpu_prices import USUAL_VCPU_PRICE
from ...model.listing import ESTIMATED_PRICE, EXTRAS_MAY_APPLY
from ...model.words import count, some
from ...query.columns import Columns, Mask, Numbers, Rows
from ...query.conditions import Condition, flagged
from ...query.names import of_cloud
from ...query.speeds import speeds
from ..reader.frame import View
from .fees import Fees
from .formulas import Billing, PricedJob, compute_cost, storage_cost, traffic_cost
from .job import Timing

if TYPE_CHECKING:
    from .data_home import DataHome

_MOST_NAMED = 5
# Where a provider bills the disk or the vCPUs at an unknown price, a machine is taken to need this much.
_BOOT_DISK_GB, _VCPUS_PER_GPU = 100, 4


@dataclass(frozen=True)
class Pricing:
    """This class works out the costs of one job on each of a set of offers."""

    view: View
    job: PricedJob
    disk: Numbers  # GB on each machine, for every row: a file's alternatives may ask for different sizes.
    timing: Timing | None
    home: "DataHome | None"
    # The rate of an unknown fee comes from all offers, so that no filter lowers it.
    whole_catalog: Callable[[], Columns]

    @property
    def fees(self) -> Fees:
        """Return the fees of the view's offers."""
        return Fees(self.view.columns)

    def conditions(self, *, keeps_memory: bool, max_hours: float) -> list[Condition]:
        """Return the conditions that the job adds to the filters, such as having enough free machines."""
        job, columns, fees, needed = self.job, self.view.columns, self.fees, []
        if job.machines > 1:
            too_few = self.view.frame.in_stock & (columns.number("stock_count") < job.machines)
            lacking = f"with fewer than {job.machines} machines free at their price"
            needed.append(_needing(f"needing {job.machines} machines", ~too_few, lacking))
        if job.term:
            has_term = ~np.isnan(fees.term_prices(job.term))
            lacking = f"with no price for a term of {count(job.term, 'month')}"
            needed.append(_needing(f"--term {job.term}mo", has_term, lacking))
        if self.timing and keeps_memory:
            memory, gpus = columns.number("gpu_memory"), np.maximum(columns.number("gpu_count"), 1) * job.nodes
            holds_it = (memory >= self.timing.memory) & (memory * gpus >= self.timing.memory * self.timing.count)
            needed.append(_needing(f"the memory of {self.timing.label}", holds_it, "with too little GPU memory"))
        if self.timing:
            needed.append(_needing("--measured-on", ~np.isnan(speeds(columns, self.timing.work)), "of unknown speed"))
        every_row = np.arange(len(columns))
        if max_hours < np.inf:
            in_time = self.hours(every_row) <= max_hours
            needed.append(_needing(f"--max-hours {max_hours:g}", in_time, "that would miss the deadline"))
        if any(fees.rules("billing").rentals):
            allowed = ~np.isnan(fees.hourly_prices(every_row, self.hours(every_row)))
            needed.append(_needing("the length of the job", allowed, "whose hosts allow no rental that long"))
        return needed

    def hours(self, rows: Rows) -> Numbers:
        """Return how long the job takes on each of these offers."""
        if self.timing is None:
            return np.full(len(rows), float(self.job.hours))
        hours: Numbers = self.job.hours * self.timing.speed / speeds(self.view.columns, self.timing.work)[rows]
        return hours / self.job.nodes

    def costs(self, rows: Rows) -> dict[str, Numbers]:
        """Return the costs that were asked for, in USD. NaN is unknown."""
        job, fees, hours = self.job, self.fees, self.hours(rows)
        costs = {"compute": compute_cost(job, hours, self._billing(rows, hours))}
        if (beyond := self._disk_to_buy(rows)).any():
            costs["disk"] = job.machines * storage_cost(beyond, hours, fees.of("disk", rows))
        if job.volume:
            costs["volume"] = storage_cost(job.volume, hours, fees.of("volume", rows))
        if job.egress:
            costs["egress"] = traffic_cost(job.egress, job.machines, hours, fees.of("egress", rows))
        if job.ingress or self.home:
            costs["ingress"] = traffic_cost(self._ingress(rows), job.machines, hours, fees.of("ingress", rows))
        if self.home:
            costs["transfer"] = self.home.costs(self.view.columns, rows)
        return {name: cost.round(6) for name, cost in costs.items()}

    def totals(self, rows: Rows) -> tuple[Numbers, Numbers]:
        """Return the sum of the known costs, and that sum with each unknown cost at the highest ordinary rate."""
        return self._totals(rows, self.costs(rows))

    def _totals(self, rows: Rows, costs: Mapping[str, Numbers]) -> tuple[Numbers, Numbers]:
        known, at_most = np.zeros(len(rows)), np.zeros(len(rows))
        for name, cost in costs.items():
            known += np.fmax(cost, 0)
            if (unknown := np.isnan(cost)).any():
                at_most[unknown] += self._highest(name, rows[unknown])
        extras = self._has_unpriced_extras(rows)
        if extras.any():
            at_most[extras] += self._highest_extras(rows[extras])
        return known.round(6), (known + at_most).round(6)

    def _highest(self, cost: str, rows: Rows) -> Numbers | float:
        rate = Fees(self.whole_catalog()).highest_ordinary("egress" if cost == "transfer" else cost)
        job, months = self.job, self.hours(rows) / MONTH_HOURS
        amounts: dict[str, Numbers | float] = {
            "disk": job.machines * self._disk_to_buy(rows) * months,
            "volume": job.volume * months,
            "egress": job.egress,
            "ingress": self._ingress(rows),
            "transfer": self.home.size if self.home else 0,
        }
        return amounts[cost] * rate

    def _has_unpriced_extras(self, rows: Rows) -> Mask:
        """Return the offers with extras of unknown price. The flag is ignored when the disk has a price."""
        columns = self.view.columns
        return (flagged(columns, EXTRAS_MAY_APPLY) & columns.is_null("disk_price")).take(rows)

    def _highest_extras(self, rows: Rows) -> Numbers:
        number, disk_rate = self.view.columns.number, Fees(self.whole_catalog()).highest_ordinary("disk")
        disk = np.where(self.disk[rows] > 0, 0, _BOOT_DISK_GB * disk_rate / MONTH_HOURS)
        host = np.where(np.isnan(number("cpu")[rows]), number("gpu_count")[rows] * _VCPUS_PER_GPU * USUAL_VCPU_PRICE, 0)
        extras: Numbers = self.job.machines * self.hours(rows) * (disk + host)
        return extras

    def _disk_to_buy(self, rows: Rows) -> Numbers:
        beyond: Numbers = np.maximum(self.disk[rows] - np.fmax(self.view.columns.number("disk_size")[rows], 0), 0)
        return beyond

    def _ingress(self, rows: Rows) -> Numbers:
        """Return the GB that come in from the internet. Data that stays within its own cloud does not count."""
        from_home = np.where(of_cloud(self.view.columns, home.cloud)[rows], 0, home.size) if (home := self.home) else 0
        return np.zeros(len(rows)) + self.job.ingress + from_home

    def _billing(self, rows: Rows, hours: Numbers) -> Billing:
        columns, fees = self.view.columns, self.fees
        rules, codes = fees.rules("billing"), fees.codes(rows)
        full_price = (columns.number("spot")[rows] == 1) | ~columns.is_null("negotiated")[rows]
        return Billing(
            price=fees.hourly_prices(rows, hours),
            term_price=fees.term_prices(self.job.term)[rows] if self.job.term else np.empty(0),
            step=columns.number("billing_step")[rows],
            minimum=rules.numbers["minimum"].take(codes),
            month_hours=rules.numbers["month_hours"].take(codes),
            setup=rules.numbers["setup"].take(codes) * columns.number("rate")[rows],
            sustained=np.where(full_price, 1.0, rules.sustained[:, codes]),
        )

    def _on_a_doubtful_step(self, rows: Rows) -> Mask:
        """Return the offers whose hours were rounded up to a billing step that is itself an estimate."""
        billing = self._billing(rows, hours := self.hours(rows))
        unrounded = compute_cost(self.job, hours, replace(billing, step=np.full(len(rows), np.nan)))
        rounded_up = ~np.isclose(compute_cost(self.job, hours, billing), unrounded)
        doubtful: Mask = self.fees.estimated("billing", rows) & rounded_up
        return doubtful

    def billing_notes(self, rows: Rows) -> Iterator[str]:
        """Yield a sentence for each billing rule that changes the cost of these offers."""
        if self.job.term:
            return
        billing = self._billing(rows, hours := self.hours(rows))

        def where(holds: Mask) -> str:
            provider = self.view.columns.text("provider")
            return some(sorted(provider.values[code] for code in np.unique(provider.codes[rows[holds]])), _MOST_NAMED)

        if (short := billing.minimum > hours * 3600).any():
            yield f"At {where(short)} a minimum charge covers more than the job's hours, and is counted."
        if (unrounded := np.isnan(billing.step) & (hours % 1 > 0)).any():
            yield f"At {where(unrounded)} the billing step is not known, so the hours are not rounded up."
        if (sustained := (billing.sustained.min(axis=0) < 1) & (hours > MONTH_HOURS / 4)).any():
            yield f"At {where(sustained)} the discount for sustained use is counted, from the start of a month."

    def values(self, rows: Rows) -> dict[str, Sequence[Any]]:
        """Return the fields that a quote adds to an offer's."""
        costs = self.costs(rows)
        guessed = flagged(self.view.columns, ESTIMATED_PRICE)
        estimated = {
            "hours": np.full(len(rows), self.timing is not None),
            "compute": guessed[rows] | self._on_a_doubtful_step(rows),
        }
        for name in ("disk", "volume", "egress", "ingress"):
            if name in costs:
                # An included disk costs nothing, whatever more would.
                charged = costs[name] > 0 if name == "disk" else ~np.isnan(costs[name])
                estimated[name] = self.fees.estimated(name, rows) & charged
        total, total_high = self._totals(rows, costs)
        unknown = {name: np.isnan(cost) for name, cost in costs.items()} | {"extras": self._has_unpriced_extras(rows)}
        return {
            "hours": self.hours(rows).round(4).tolist(),
            "total": total.tolist(),
            "total_high": total_high.tolist(),
            **{f"cost_{name}": _or_none(costs.get(name, np.zeros(len(rows)))) for name in COSTS},
            "unknown_costs": _names(unknown),
            "estimated": _names(estimated),
        }


def _needing(label: str, has_it: Mask, lacking: str) -> Condition:
    return Condition(label, lambda view: has_it, lacking=lacking)


def _or_none(costs: Numbers) -> list[float | None]:
    return [None if np.isnan(cost) else cost for cost in costs.tolist()]


def _names(masks: Mapping[str, Mask]) -> list[tuple[str, ...]]:
    """Return, for each row, the names of the masks that hold."""
    rows = zip(*(mask.tolist() for mask in masks.values()), strict=True)
    return [tuple(name for name, holds in zip(masks, row, strict=True) if holds) for row in rows]
