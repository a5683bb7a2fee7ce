"""This module sets aside single offers with implausible prices, which the guards on whole polls let through."""

from collections.abc import Mapping
from dataclasses import replace

import numpy as np
import pyarrow as pa

from ..model.poll import Poll, Skip
from ..model.words import money
from ..settings import Guards
from .arrays import Floats, Mask, mask, numbers, positions
from .plausibility import in_usd, times_usual

IMPLAUSIBLE = "its price is implausible"
_COMPARED = ["id", "retired", "native_price", "currency"]
_MOST_NAMED = 20  # A report names at most this many offers of one part.


def without_outliers(
    poll: Poll, previous: pa.Table, limits: Guards, old_rates: Mapping[str, float]
) -> tuple[Poll, dict[str, tuple[str, ...]]]:
    """Return the poll with its implausibly priced offers skipped, and descriptions of those offers by part."""
    rows, rates = poll.listings, {**old_rates, **poll.rates}
    price, last_price = in_usd(rows, rates), _last_prices(rows, previous, rates)
    outliers = _outliers(rows, rates, price / last_price, limits)
    if not outliers.any():
        return poll, {}
    named: dict[str, list[str]] = {}
    skipped = list(poll.skipped)
    for row, usd, last in zip(rows.filter(outliers).to_pylist(), price[outliers], last_price[outliers], strict=True):
        skipped.append(Skip(row["part"], IMPLAUSIBLE, row["instance_name"], row["id"]))
        gpus = f"{row['gpu_count']:g}x {row['gpu_name']}" if row["gpu_count"] else "CPU only"
        was = "" if np.isnan(last) else f", was {money(last)}"
        what = ", ".join(filter(None, [gpus, row["region"]]))
        named.setdefault(row["part"], []).append(f"{row['instance_name']} ({what}) at {money(usd)} an hour{was}")
    # Without its stamp, the part is fetched again at the next poll, and so is judged again.
    parts = {name: replace(part, stamp=None) if name in named else part for name, part in poll.parts.items()}
    poll = replace(poll, listings=rows.filter(~outliers), skipped=skipped, parts=parts)
    return poll, {part: _first_few(offers) for part, offers in named.items()}


def _last_prices(rows: pa.Table, previous: pa.Table, rates: Mapping[str, float]) -> Floats:
    """Return each offer's published price at today's exchange rate, or NaN for an offer that is new."""
    previous = previous.select(_COMPARED)
    prices = np.where(mask(previous["retired"]), np.nan, in_usd(previous, rates))
    last: Floats = np.append(prices, np.nan)[positions(rows["id"], previous["id"])]
    return last


def _outliers(rows: pa.Table, rates: Mapping[str, float], moved: Floats, limits: Guards) -> Mask:
    """Return the offers whose price is far from their own last price, or from what such a card usually costs.

    `moved` is each price divided by the offer's last price, or NaN for a new offer.
    """
    usual = times_usual(rows, rates)
    # A card may come with few vCPUs or with very many, so only a high price is measured against those too.
    too_cheap = usual < 1 / limits.implausible_ratio
    # Hosts on a marketplace do ask for 20 times the usual price, and a high price misleads nobody into renting.
    too_dear = times_usual(rows, rates, with_vcpus=True) > 2 * limits.implausible_ratio
    # An absurd price that the head already has was forced in, and is not questioned at every poll.
    accepted = _factor(moved) <= limits.price_ratio
    absurd = (numbers(rows["gpu_count"]) > 0) & (too_cheap | too_dear) & ~accepted
    comes_back = _factor(usual) < _factor(usual / moved)
    outliers: Mask = absurd | ((_factor(moved) > limits.offer_ratio) & ~comes_back)
    return outliers


def _factor(ratio: Floats) -> Floats:
    """Return how far a ratio is from 1, in either direction."""
    factor: Floats = np.maximum(ratio, 1 / ratio)
    return factor


def _first_few(offers: list[str]) -> tuple[str, ...]:
    more = len(offers) - _MOST_NAMED
    return (*offers[:_MOST_NAMED], f"and {more:,} more") if more > 0 else tuple(offers)
