"""This module holds the formulas for the cost of a job, which work on many offers at once."""

from dataclasses import dataclass

import numpy as np
from numpy.typing import NDArray

from ...model.fees import MONTH_HOURS
from .tariffs import Fee, Floats

_SECONDS = 3600


@dataclass(frozen=True)
class PricedJob:
    """This describes the job to price. Sizes are GB."""

    hours: float
    nodes: int = 1  # This many machines work together as a cluster.
    replicas: int = 1  # The job runs this many independent copies of that cluster.
    volume: float = 0  # GB, as are the two below. All three are for the whole job.
    egress: float = 0
    ingress: float = 0
    term: int = 0  # Months.

    @property
    def machines(self) -> int:
        """Return the number of machines that the job rents."""
        return self.nodes * self.replicas


@dataclass(frozen=True)
class Billing:
    """This holds each offer's price and billing rules. NaN means unknown."""

    price: Floats  # USD an hour, on demand.
    term_price: Floats
    step: Floats  # Seconds, as is the minimum.
    minimum: Floats
    month_hours: Floats
    setup: Floats  # USD, once for each machine.
    sustained: Floats  # Each row is a quarter of a month, with the share of the price that is paid in it.


def compute_cost(job: PricedJob, hours: Floats, billing: Billing) -> Floats:
    """Return the cost of the machines. A term is paid for whole, and the hours beyond the term are on demand."""
    seconds = np.maximum(hours - job.term * MONTH_HOURS, 0) * _SECONDS
    # Without the rounding, 1.1 hours would be 3,960.0000000000005 seconds and be billed one step more.
    stepped = np.ceil((seconds / billing.step).round(9)) * billing.step
    seconds = np.where(np.isnan(billing.step), seconds, stepped)
    if not job.term:
        seconds = np.fmax(seconds, billing.minimum)
    billed = _capped(seconds / _SECONDS, billing.month_hours)
    one = billing.price * (billed if job.term else _sustained(billed, billing.sustained))
    if job.term:
        one += billing.term_price * job.term * MONTH_HOURS
    cost: Floats = job.machines * (one + np.fmax(billing.setup, 0))
    return cost


def storage_cost(size: Floats | float, hours: Floats, fee: Fee) -> Floats:
    """Return the cost of storage. If billing stops before a month ends, the month's price is reached by then."""
    cap = fee.rule("month_hours")
    months = _capped(hours, cap) / np.fmin(cap, MONTH_HOURS)
    cost: Floats = np.where(np.greater(size, 0), fee.of(size) * months, 0)
    return cost


def traffic_cost(size: Floats | float, machines: int, hours: Floats, fee: Fee) -> Floats:
    """Return the cost of traffic that is spread evenly over the job. Tiers and allowances start again each month."""
    free, included = np.fmax(fee.rule("free"), 0), machines * np.fmax(fee.rule("included"), 0)
    accrues_over = np.fmin(fee.rule("month_hours"), MONTH_HOURS)

    def in_a_month(its_hours: Floats | float) -> Floats:
        allowance = free + included * np.minimum(its_hours / accrues_over, 1)
        return fee.of(np.maximum(size * its_hours / hours - allowance, 0))

    months, rest = np.divmod(hours, MONTH_HOURS)
    cost: Floats = np.where(months > 0, months * in_a_month(MONTH_HOURS), 0) + in_a_month(rest)
    return cost


def _sustained(hours: Floats, shares: Floats) -> Floats:
    """Return the hours that are paid for, where an hour costs less the longer a machine has run in a month."""
    quarter = MONTH_HOURS / len(shares)
    if hours.max(initial=0) <= quarter:
        return hours
    months, rest = np.divmod(hours, MONTH_HOURS)
    used = months * quarter + np.clip(rest - quarter * np.arange(len(shares))[:, None], 0, quarter)
    paid: Floats = (used * shares).sum(axis=0)
    return paid


def _capped(hours: Floats, month_hours: Floats) -> Floats:
    """Return the billed hours, given that at most `month_hours` of each month are billed."""
    billed = hours.copy()
    capped: NDArray[np.bool_] = month_hours < MONTH_HOURS
    months, rest = np.divmod(hours[capped], MONTH_HOURS)
    billed[capped] = months * month_hours[capped] + np.minimum(rest, month_hours[capped])
    return billed


def hours_to_pay_off(months: int, term_price: float, price: float) -> float | None:
    """Return the hours of use from which a term costs less than renting on demand, or None if it never does."""
    return months * MONTH_HOURS * term_price / price if term_price < price else None
